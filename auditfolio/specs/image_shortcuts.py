"""The metrics of `shortcuts` for models that read images."""

from typing import Literal

from auditfolio.findings import Detail
from auditfolio.specs.spec import COULD_MISS, Metric, Unit, Verdict


class Region(Detail):
    """A fixed region of the image that decides predictions."""

    # Left, top, right and bottom, in pixels of the image as the model takes it. The last two are exclusive.
    box: tuple[int, int, int, int]
    # That image's width and height.
    frame: tuple[int, int]
    # The share of decisions that change when the band around the box is swapped instead.
    surroundings: float
    # The mean fall in a decision's log-odds under the box and under the band. Set if that confirms the box.
    shifts: tuple[float, float] | None = None


class MovingMark(Detail):
    """A patch that decides predictions wherever it is pasted."""

    # The decision that it brings about, by its index among the classes; or 0 for no and 1 for yes.
    decision: int
    # The same share for the next most deciding patch of each image.
    ordinary: float


class Cost(Detail):
    """A performance measure before and after a region is painted over."""

    measure: Literal["recall", "specificity", "accuracy"]
    before: float
    after: float


class Searched(Detail):
    """The sample sizes behind the search's minimum detectable effect."""

    # The images on which regions were chosen, and all that are held out. `n` counts all that were used.
    chosen_on: int
    held_out: int
    # The size that is found beside the part of the image that the model reads most, if any is.
    where_busiest: float | None


class Told(Detail):
    """How well a cue tells the label without the content of the image."""

    # The class that it tells best from the rest, by its index; 1 for a binary outcome.
    label: int


class Reliance(Detail):
    """What happens to the decisions when a cue is changed, and to the performance when it is removed."""

    # The class whose decision is followed, by its index; 1 for a binary outcome.
    label: int
    # The share of decisions that flip when the cue comes from an image with the same decision.
    control: float | None = None
    # The difference is not even over the image, so it is taken for the content and has no verdict.
    is_content: bool = False
    # The model's AUC for that class, as it is and with each image's cue taken from a random one.
    auc: float | None = None
    auc_without: float | None = None
    # For the border: the AUC with the middle three quarters of each side hidden.
    auc_without_middle: float | None = None


class WithinLevels(Detail):
    """The model's AUC for a class over all images, to compare with that within a column's levels."""

    label: int
    auc: float


DECIDES = Verdict("suspect", "problem", "the model relies on a small part of the image: ask an expert why")
MAY_DECIDE = Verdict("inconclusive", "open", "it may rely on a small part, but more images must confirm it")

REGION = Metric[Region](
    "region",
    Unit.SHARE,
    "decisions that flip when the `box` is swapped between images with different decisions; `at` numbers it",
    (DECIDES, MAY_DECIDE),
    Region,
    witnesses=("detectable_region",),
)
MOVING_MARK = Metric[MovingMark](
    "moving_mark",
    Unit.SHARE,
    "images that flip to another's decision when its strongest patch is pasted in at a random position",
    (DECIDES, MAY_DECIDE),
    MovingMark,
    witnesses=("detectable_moving_mark",),
    keys=("decision",),
)
REGION_COST = Metric[Cost](
    "region_cost",
    Unit.SHARE_CHANGE,
    "the `measure` that is lost when the region numbered `at` is painted over",
    detail=Cost,
    keys=("measure",),
)
DETECTABLE_REGION = Metric[Searched](
    "detectable_region",
    Unit.SHARE,
    "the share of decisions that a mark must flip to be confirmed four times in five",
    (COULD_MISS,),
    Searched,
)
DETECTABLE_MOVING_MARK = Metric[Detail](
    "detectable_moving_mark", Unit.SHARE, "the same, for a mark that moves", (COULD_MISS,)
)

GIVES_AWAY = Verdict("suspect", "problem", "the way that the images were made gives the label away")
MAY_GIVE_AWAY = Verdict("inconclusive", "open", "it may give the label away, but more images must confirm it")
USES_CUE = Verdict("suspect", "problem", "the model relies on how the images were made, or on their border")
MAY_USE_CUE = Verdict("inconclusive", "open", "it may rely on the cue, but more images must confirm it")

ACQUISITION = Metric[Told](
    "acquisition",
    Unit.NUMBER,
    "the AUC with which a cue alone tells the label. `at` is dimensions, border, brightness, contrast, "
    "sharpness, noise or colour; or `feature` is a column of strata",
    (GIVES_AWAY, MAY_GIVE_AWAY),
    Told,
    is_fraction=True,
)
BORDER = Metric[Reliance](
    "border",
    Unit.SHARE,
    "decisions that flip when the outer sixteenth comes from an image with another decision",
    (USES_CUE, MAY_USE_CUE),
    Reliance,
)
CUE_RELIANCE = Metric[Reliance](
    "cue_reliance",
    Unit.SHARE,
    "decisions that flip when the cue `at` is matched to that of an image with another decision",
    (USES_CUE, MAY_USE_CUE),
    Reliance,
)
AUC_WITHIN = Metric[WithinLevels](
    "auc_within",
    Unit.NUMBER,
    "the model's AUC among images that share a level of `feature`",
    (Verdict("suspect", "problem", "it is clearly 0.1 or more below the AUC over all images"),),
    WithinLevels,
    is_fraction=True,
)

MARK_METRICS = (REGION, MOVING_MARK, REGION_COST, DETECTABLE_REGION, DETECTABLE_MOVING_MARK)
CUE_METRICS = (ACQUISITION, BORDER, CUE_RELIANCE, AUC_WITHIN)
IMAGE_METRICS = (*MARK_METRICS, *CUE_METRICS)

# The usual names of a column that says where or how an image was made, and the most values that it may have.
SOURCE_COLUMNS = ("site", "hospital", "institution", "centre", "center", "scanner", "manufacturer", "device")
MAX_SOURCES = 50
