"""Activation maximisation: inputs that are optimised for a network's units and decisions."""

from auditfolio.findings import Detail
from auditfolio.specs.settings import WithEffort, WithPublish
from auditfolio.specs.spec import EVERY_TASK, Analysis, Metric, Topic, Unit, Verdict
from auditfolio.specs.tasks import tasks_of


class VisualisationSettings(WithEffort, WithPublish):
    pass


class Optimised(Detail):
    """The detail of an optimised input's activation."""

    # How many standard deviations of the real images' activations it lies above their mean.
    deviations: float | None


class OfUnit(Optimised):
    """The detail of an input that is optimised for one channel of a layer."""

    # The module that the unit enters or leaves.
    layer: str
    # The class, or yes or no, whose odds rise with it. None where that depends on the image.
    towards: str | None
    # Its receptive field (left, top, right, bottom), and the image's width and height, in pixels.
    box: tuple[int, int, int, int]
    size: tuple[int, int]


class OfDecision(Optimised):
    """The detail of an input that is optimised for one decision."""

    # The model gives the picture the decision that it was made for.
    is_given: bool


WEAK = Verdict("weak", "open", "the synthetic image is no stronger than real ones, so do not interpret it")

UNIT = Metric[OfUnit](
    "unit_activation",
    Unit.SHARE,
    "held-out images that activate channel `at` of the layer `group` less than its optimised input does",
    (WEAK,),
    OfUnit,
)
DECISION = Metric[OfDecision](
    "decision_activation", Unit.SHARE, "the same, for the odds of the decision `at`", (WEAK,), OfDecision
)

SPEC = Analysis(
    "feature_visualisation",
    (UNIT, DECISION),
    VisualisationSettings,
    order=105,
    topic=Topic.GLOBAL,
    tasks=EVERY_TASK - tasks_of("regression"),
    media=frozenset({"image"}),
    outputs=("whole",),
)
