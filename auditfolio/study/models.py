"""An entry of a domain's `models`."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from auditfolio.errors import suggest
from auditfolio.results.artifacts import slug
from auditfolio.schema import ImportPath, Section, Text, Texts, short_for
from auditfolio.specs.registry import BASELINES, MODELS, models_for
from auditfolio.specs.spec import MEDIUM_WORDS, Medium
from auditfolio.specs.tasks import TASK_SPECS, TaskSpec


class ModelSettings(Section):
    """One model to audit.

    With only a `name`, auditfolio trains it. To supply your own, give one of `python`, `file`, `huggingface`,
    `scores` and `decisions`, or the last two together. [Models](models.md) has examples.
    """

    name: Text
    """The name of a model that auditfolio trains, or your own name for a supplied model."""

    python: ImportPath | None = None
    """A fitted model or a scoring function to import, as `module:name`."""

    file: Text | None = None
    """The path of a saved model."""

    environment: Text | None = None
    """The [virtual environment or interpreter](environments.md) in which the model runs."""

    exposure: Text | None = None
    """The column of [exposures](models.md#exposure-and-offset), which multiplies the model's expected value.
    """

    offset: Text | None = None
    """The column of offsets, which is added to the model's linear predictor. `none` confirms that boosted
    trees take neither an offset nor an exposure.
    """

    fitted_on: Literal["counts", "rates"] | None = None
    """For XGBoost with a log link and an [exposure](models.md#exposure-and-offset): `counts` if it was fitted
    with a `base_margin`, or `rates` if it had none. By default the outcomes decide, where they can.
    """

    head: Text | None = None
    """The index or key of the output to audit, if the model [returns several](models.md#several-outputs)."""

    label: Text | None = None
    """The index or name of the label to audit, in a [multi-label model](models.md#multi-label-models) of
    images or texts.
    """

    softmax: bool | None = None
    """Set it to `true` to confirm that the model's logits [belong to a
    softmax](models.md#softmax-or-sigmoids).
    """

    huggingface: Text | None = None
    """A Hugging Face classifier of images or texts: its name on the hub, or its folder."""

    preprocess: ImportPath | None = None
    """For [images and texts](images-and-text.md#models), a `module:function` that turns a batch of inputs
    into what the model takes.
    """

    pixels: Literal["0-1", "0-255", "signed", "imagenet"] | None = None
    """The scale on which a model of images takes its pixels. The default is `0-1`, or `0-255` for a model
    that takes bytes. `signed` runs from −1 to 1, and `imagenet` is normalised with ImageNet's means and
    standard deviations. With no outcome, the audit cannot test `0-1`, and stops to ask for the scale.
    """

    scores: Text | dict[Text, Text] | None = None
    """The column that holds the model's scores or predictions. For a multiclass task, map each class to its
    column.
    """

    decisions: Text | None = None
    """The column that holds the decisions that were made."""

    threshold: float | None = None
    """The decision threshold: the score from which [the decision](models.md#its-decisions) is positive."""

    higher_is: Literal["positive", "negative"] = "positive"
    """The outcome that a higher score points to. Set it to `negative` if low scores mean the positive
    outcome.
    """

    positive_class: Text | list[Text] | None = None
    """The model's own label for the positive outcome, or a list of such labels."""

    favourable: Text | None = None
    """The value of [`decisions`](models.md#scores-or-decisions-alone) that is good for the person. Set it if
    the build stops because the column seems to say otherwise.
    """

    classes: list[Text] | dict[Text, Text] | None = None
    """The table's name for each of the model's [classes](models.md#classes): a list in the model's order, or
    a mapping from the model's own names.
    """

    predicts: Literal["amount", "log", "log1p", "log10"] | None = None
    """The scale of a [regression model's predictions](models.md#amounts). `amount` means the target's own
    units.
    """

    trusted: Texts = []
    """Types that a skops file may hold, besides those of scikit-learn, XGBoost and LightGBM."""

    production_scores: Text | None = None
    """A column of the scores that the model gave in production. The build stops unless the model reproduces
    them.
    """

    missing: float | Literal["empty"] | None = None
    """For an [XGBoost `Booster`](models.md#xgboost-boosters), what marked a missing value in training. The
    default is `empty`.
    """

    trees: Literal["all", "best"] | None = None
    """For an XGBoost `Booster`, whether to use all of its trees or to stop at the best round of early
    stopping. It is required if there are later rounds, unless the model has `production_scores` (then the
    default is `all`) or XGBoost's scikit-learn interface saved the file (then it is `best`).
    """

    @property
    def supplied(self) -> bool:
        """Whether the user supplies it, as a model or as columns. Otherwise auditfolio trains it."""
        return self.is_callable or self.is_columns

    @property
    def is_callable(self) -> bool:
        """Whether it is supplied as a model that can score new rows."""
        return bool(self.python or self.file or self.huggingface)

    @property
    def is_columns(self) -> bool:
        """Whether it is supplied only as columns of scores or decisions."""
        return bool(self.scores or self.decisions)

    @property
    def score_columns(self) -> list[str]:
        """The columns under `scores`: none, one, or one for each class."""
        return [self.scores] if isinstance(self.scores, str) else [*(self.scores or {}).values()]

    @property
    def offset_columns(self) -> dict[str, str]:
        """The columns that it names under `exposure` and `offset`, by those keys."""
        named = {"exposure": self.exposure, "offset": None if self.offset == "none" else self.offset}
        return {key: column for key, column in named.items() if column}

    @property
    def positive_classes(self) -> list[str]:
        """`positive_class` as a list, which is empty if it is not set."""
        return [self.positive_class] if isinstance(self.positive_class, str) else self.positive_class or []

    def mistake_for(self, task: TaskSpec, medium: Medium) -> str | None:
        """Return a message that says why these settings do not suit the task and medium, or None.

        Only the first mistake is reported. A trained model needs an outcome, and must support the medium and
        any regression. `huggingface`, `preprocess`, `pixels`, `label`, `softmax`, `exposure` and `offset`
        each suit only some media. `scores` must be a mapping for multiclass and one column otherwise.
        Regression takes no `decisions`, and keys that belong to another task are refused.
        """
        if not self.supplied and (reads := MODELS[self.name].medium) != medium:
            fix = (
                f"Name their column under {reads}"
                if medium == "table"
                else f"List {' or '.join(models_for(medium))}"
            )
            return f"it reads {MEDIUM_WORDS[reads]}. {fix}"
        if medium == "table" and (self.huggingface or self.preprocess):
            return (
                "huggingface and preprocess are for images and texts. Name their column under image or text"
            )
        if medium == "table" and (self.label is not None or self.softmax):
            return (
                "label and softmax are for a model of images or texts. For a table, wrap the model in a "
                "function that returns the score to audit"
            )
        if medium != "table" and self.offset_columns:
            return "exposure and offset are for a model of a table"
        if self.pixels and (medium != "image" or self.huggingface):
            return "pixels is for a model of images that has no processor of its own"
        if not task.has_outcome and not self.supplied:
            return "with no outcome, nothing can be trained. Give it decisions, scores, file or python"
        if task.is_regression and not self.supplied and not MODELS[self.name].learns_amounts:
            return "it does not support regression"
        if self.scores and isinstance(self.scores, dict) != task.is_multiclass:
            return (
                "give scores a column for each class, as in {A: probability_a, B: probability_b}, or "
                "give its decisions"
                if task.is_multiclass
                else "scores must be one column"
            )
        if task.is_regression and self.decisions:
            return "name the column of its predictions under scores"
        given = self.model_dump(include=_TASK_MODEL_KEYS, exclude_defaults=True)
        if unsuited := [key for key in given if key not in task.model_keys]:
            return f"{', '.join(unsuited)} does not apply to {task.phrase}"
        return None

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if the model's settings conflict, whatever the task.

        A supplied model needs exactly one source, though scores may come with decisions, and may not have a
        baseline's name. Any other must be one that auditfolio trains, with any threshold from 0 to 1. Keys
        that are for another kind of model are refused.
        """
        if self.supplied:
            self._need_one_of("python", "file", "huggingface", "scores" if self.scores else "decisions")
            if self.decisions and (self.is_callable or self.threshold is not None):
                raise ValueError("a column of decisions needs no threshold, file or python")
            if slug(self.name) in BASELINES:
                raise ValueError(f"{self.name!r} is the name of a baseline. Give your model another")
        elif self.name not in MODELS:
            raise ValueError(
                f"{self.name!r} is not a model that auditfolio trains. {suggest(self.name, MODELS)} "
                "A model of your own needs file, python, scores or decisions"
            )
        if self.higher_is == "negative" and not self.supplied:
            raise ValueError("higher_is applies only to a supplied model or its scores")
        if self.predicts and not self.supplied:
            raise ValueError("predicts applies only to a supplied model or its scores")
        if self.classes and not (self.is_callable or (self.decisions and isinstance(self.classes, dict))):
            raise ValueError(
                "classes is for a model under file or python; or for decisions, as in {0: A, 1: B}"
            )
        if self.fitted_on and not self.offset_columns:
            raise ValueError("fitted_on applies only to a model with an exposure or an offset")
        for key in _CALLABLE_KEYS:
            if getattr(self, key) is not None and not self.is_callable:
                raise ValueError(f"{key} applies only to a model under file or python")
        if not self.supplied and self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError("a model gives probabilities, so its threshold must lie between 0 and 1")
        return self

    @model_validator(mode="after")
    def _check_label(self) -> Self:
        """Raise ValueError if `label` comes with `softmax`, or with a `positive_class` other than 0 or 1."""
        if self.label is not None and self.softmax:
            raise ValueError("give either label, for independent sigmoids, or softmax")
        if self.label is not None and self.positive_classes not in ([], ["0"], ["1"]):
            raise ValueError(
                "label already names the output. Remove positive_class, or set it to 0 if the positive "
                "outcome is that label's absence"
            )
        return self


# The keys that only a model under file, python or huggingface takes.
_CALLABLE_KEYS = (
    "environment",
    "exposure",
    "head",
    "label",
    "missing",
    "offset",
    "pixels",
    "preprocess",
    "production_scores",
    "softmax",
    "trees",
)
# The keys of a model that suit only some tasks.
_TASK_MODEL_KEYS = {key for task in TASK_SPECS.values() for key in task.model_keys}

ListedModel = Annotated[ModelSettings, short_for("name", ModelSettings)]
