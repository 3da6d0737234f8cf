"""The schema of a study file."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    create_model,
    field_validator,
    model_validator,
)

from auditfolio.errors import suggest
from auditfolio.gates import Acceptance, Gate
from auditfolio.results.artifacts import slug
from auditfolio.schema import ImportPath, RowNumbers, Section, Text, Texts, one_or_many, short_for
from auditfolio.specs.registry import ANALYSES, BASELINES, DEFAULT_MODELS, MODELS, models_for
from auditfolio.specs.settings import Settings, WithGraph, WithPublish, WithStrata, WithTime
from auditfolio.specs.spec import MEDIUM_WORDS, Analysis, Medium
from auditfolio.specs.tasks import BINARY, NO_OUTCOME, TASK_SPECS, TASKS_WITH_TARGET, TaskName, TaskSpec

WEB_ADDRESS = r"^https?://\S+$"
AnalysisName: Any = Literal[tuple(ANALYSES)]
TargetTask: Any = Literal[TASKS_WITH_TARGET]


class Source(Section):
    """Where a table comes from."""

    file: Text | None = None
    rdatasets: str | None = Field(None, pattern=r"^[^/]+/[^/]+$")
    url: str | None = None
    kaggle: str | None = None
    also_named: Texts = []
    sha256: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError unless exactly one of `file` and `rdatasets` is given."""
        self._need_one_of("file", "rdatasets")
        return self


class Target(Section):
    """With no column, there is no outcome, and only decisions are audited."""

    column: Text | None = None
    task: TargetTask = BINARY.name
    positive: Texts | None = None
    negative: Texts | None = None
    above: float | Literal["mean", "median"] | None = None
    positive_is: Literal["good", "bad"] | None = None
    label: Text | None = None
    negative_label: Text | None = None
    unit: Text | None = None
    aim: float | None = None
    # A time-to-event outcome: the columns of the event and of the follow-up time, and the time by which the
    # event must occur. The event is also the `column`.
    event: Text | None = None
    duration: Text | None = None
    horizon: float | None = Field(None, gt=0)
    # The values of `event` after which the event of interest can no longer occur.
    competing: Texts = []

    @property
    def is_derived(self) -> bool:
        """Whether a binary outcome is computed from the column, so that its values are not the classes."""
        return self.above is not None or self.horizon is not None

    @model_validator(mode="before")
    @classmethod
    def _take_event_as_column(cls, given: Any) -> Any:
        """Return the input with its `event` as its `column`. Raises ValueError if it names another one."""
        if not (isinstance(given, dict) and given.get("event")):
            return given
        if given.get("column") not in (None, given["event"]):
            raise ValueError("give either column or event")
        return given | {"column": given["event"]}

    @property
    def kind(self) -> TaskName:
        """The task, or "no_outcome" if there is no target column."""
        return self.task if self.column else NO_OUTCOME.name

    @property
    def task_spec(self) -> TaskSpec:
        return TASK_SPECS[self.kind]

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if a key does not suit the task, or conflicts with another.

        `above` excludes `positive` and `negative`. A multiclass target with `positive_is` must also list its
        `positive` classes. A time-to-event outcome needs all of its keys.
        """
        self._check_time_to_event()
        if self.above is not None and (self.positive or self.negative):
            raise ValueError("give either above, or positive and negative values")
        task = self.task_spec
        allowed = task.target_keys | ({"unit"} if self.horizon else set())
        for key in self.model_dump(exclude_defaults=True, exclude={"column", "label", "positive_is"}):
            if key not in allowed:
                raise ValueError(f"{key} does not apply to {task.phrase}. {task.target_advice}")
        if task.is_multiclass and self.positive_is and not self.positive:
            raise ValueError(f"list under positive the classes that are {self.positive_is} for the person")
        return self

    def _check_time_to_event(self) -> None:
        """Raise ValueError if a time-to-event outcome lacks one of its keys, or is also cut by `above`."""
        if not (self.event or self.duration or self.horizon or self.competing):
            return
        needed = {
            "event, the column that says whether the event occurred": self.column,
            "duration, the column of follow-up times": self.duration,
            "horizon, the time by which the event must occur, in the unit of duration": self.horizon,
        }
        if missing := [key for key, value in needed.items() if not value]:
            raise ValueError(f"a time-to-event outcome also needs {missing[0]}")
        if self.duration == self.column:
            raise ValueError("event and duration must be two different columns")
        if self.above is not None:
            raise ValueError("above does not apply to a time-to-event outcome. Remove it")


class ColumnSettings(Section):
    type: Literal["number", "category", "date"] | None = None
    label: Text | None = None
    unit: Text | None = None
    missing: Texts = []
    merge: dict[Text, Texts] = {}
    names: dict[Text, Text] = {}
    order: Texts = []
    one_hot: Texts = []
    percent: Literal["fraction", "points"] | None = None
    # Whether the column identifies people. None leaves it to the rules in
    # experiments/data/personal/identifiers.py.
    personal: bool | None = None


# One entry of `models`: a model that auditfolio trains, a supplied model, or columns of its outputs.
class ModelSettings(Section):
    name: Text
    python: ImportPath | None = None
    file: Text | None = None
    # The virtual environment, or the interpreter, in which the model runs.
    environment: Text | None = None
    # Columns: one that multiplies its expected value, and one that is added to its linear predictor.
    exposure: Text | None = None
    offset: Text | None = None
    # The index or key of the output to audit, among several.
    head: Text | None = None
    # The index or name of the label to audit, among independent sigmoid outputs.
    label: Text | None = None
    # Confirms that its logits are of classes that exclude one another.
    softmax: bool | None = None
    # For images and texts: a model's name on the hub, or its folder; and a function of a batch of inputs.
    huggingface: Text | None = None
    preprocess: ImportPath | None = None
    # The scale on which it takes pixels.
    pixels: Literal["0-1", "0-255", "signed", "imagenet"] | None = None
    # A column, or with several classes a column for each.
    scores: Text | dict[Text, Text] | None = None
    decisions: Text | None = None
    threshold: float | None = None
    higher_is: Literal["positive", "negative"] = "positive"
    positive_class: Text | list[Text] | None = None
    # The value of `decisions` that is good for the person, where the column seems to say otherwise.
    favourable: Text | None = None
    # The table's name for each of its classes: in the model's order, or by the model's own name.
    classes: list[Text] | dict[Text, Text] | None = None
    predicts: Literal["amount", "log", "log1p", "log10"] | None = None
    trusted: Texts = []
    production_scores: Text | None = None
    missing: float | Literal["empty"] | None = None
    trees: Literal["all", "best"] | None = None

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
        named = {"exposure": self.exposure, "offset": self.offset}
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


class ImageColumn(Section):
    column: Text
    # The height and width to which every image is brought. One number stands for both.
    size: Annotated[list[Annotated[int, Field(ge=4, le=2048)]], one_or_many(int)] = Field([], max_length=2)
    # How many bits of a 16-bit image are in use.
    bits: int | None = Field(None, ge=8, le=16)
    # The values of black and of white in a 16-bit image, such as a CT slice.
    window: tuple[float, float] | None = None
    # What lies behind transparent pixels. With "ignored", the alpha channel is dropped.
    background: Literal["white", "black", "ignored"] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if `window` is given with `bits`, or its second value is not the higher."""
        if self.window and self.bits:
            raise ValueError("give either bits or window")
        if self.window and self.window[0] >= self.window[1]:
            raise ValueError("window is the value of black and then the higher value of white")
        return self


class Split(Section):
    by: Text | None = None
    test_from: Text | None = None
    # Rows are held out at random, although the study has a `time`.
    random: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError unless exactly one of `by` and `random` is given, or if `test_from` lacks `by`."""
        self._need_one_of("by", "random")
        if self.random and self.test_from:
            raise ValueError("test_from needs by, the column to split by")
        return self


# The settings of one sensitive attribute.
class Sensitive(Section):
    # The reference group of the differences.
    reference: Text | None = None
    # The reference group of the impact ratios.
    yardstick: Text | None = None
    may_use: bool = False
    # The edges at which a numeric attribute is cut into groups.
    bands: Annotated[list[float], one_or_many(float)] = []

    @field_validator("bands")
    @classmethod
    def _sort(cls, bands: list[float]) -> list[float]:
        return sorted(set(bands))


# A Domain inherits every analysis's settings. Only the most derived classes can be listed as its bases.
if TYPE_CHECKING:

    class _AnalysisKeys(Settings): ...

else:
    _KINDS = dict.fromkeys(spec.settings for spec in ANALYSES.values())
    _LEAVES = [
        kind for kind in _KINDS if not any(other is not kind and issubclass(other, kind) for other in _KINDS)
    ]
    _AnalysisKeys = create_model("AnalysisKeys", __base__=tuple(_LEAVES))


class Domain(_AnalysisKeys, WithStrata, WithTime, WithGraph, WithPublish):
    """One table, its models, and the questions to ask of them. Each analysis's spec adds its own keys."""

    data: Annotated[Source, short_for("file", Source)]
    target: Annotated[Target, short_for("column", Target)]
    test_data: Annotated[Source, short_for("file", Source)] | None = None
    image: Annotated[ImageColumn, short_for("column", ImageColumn)] | None = None
    text: Text | None = None
    title: Text | None = None
    description: str | None = None
    intended_use: str | None = None
    credit: str | None = None
    link: str | None = Field(None, pattern=WEB_ADDRESS)
    rows_are: str = "rows"
    encoding: str = "utf-8"
    # False where the quotation marks in a text file are part of its cells.
    quoting: bool | None = None
    sheet: Text | None = None
    header: Texts = []
    skip_rows: RowNumbers = []
    test_skip_rows: RowNumbers = []
    rename: dict[int, Text] = {}
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    first_year: int | None = Field(None, ge=1700, le=2100)
    missing: Texts = []
    prepare: ImportPath | None = None
    leave_out: dict[Text, Texts] = {}
    split: Annotated[Split, short_for("by", Split)] | None = None
    id: Text | None = None
    weights: Text | None = None
    counts: Text | None = None
    one_row_per_person: bool = False
    decision_per: Literal["row", "person"] | None = None
    empty_decisions: Literal["negative"] | None = None
    features: Texts | None = Field(None, min_length=1)
    exclude: Texts = []
    columns: dict[Text, ColumnSettings] = {}
    models: Annotated[list[ListedModel], one_or_many(ListedModel)] = Field(
        [ModelSettings(name=name) for name in DEFAULT_MODELS], min_length=1
    )
    sensitive: dict[Text, Sensitive] = {}
    explain: Texts = []
    analyses: Annotated[list[AnalysisName], one_or_many(AnalysisName)] = Field(list(ANALYSES), min_length=1)

    @property
    def medium(self) -> Medium:
        """What the models read: columns of the table, images or texts."""
        if self.image:
            return "image"
        return "text" if self.text else "table"

    @property
    def media_column(self) -> str | None:
        """The column of images or texts, or None for tabular models."""
        return self.image.column if self.image else self.text

    def spec(self, analysis: str) -> Analysis:
        """Return the analysis's spec, in its variant for this domain's medium."""
        return ANALYSES[analysis].for_medium(self.medium)

    @property
    def all_supplied(self) -> bool:
        return all(model.supplied for model in self.models)

    @property
    def split_column(self) -> str | None:
        """The column whose latest rows the study asks to hold out, if it names one."""
        return self.split.by if self.split else None

    @property
    def has_distinct_people(self) -> bool:
        """Whether the study says that no person has several rows, so that none are sought."""
        return self.one_row_per_person or bool(self.counts)

    @property
    def hidden_from_trained(self) -> list[str]:
        """The sensitive columns without `may_use`, which no trained model may read.

        There are none if the study lists `features`, or if all of its models are supplied.
        """
        if self.features or self.all_supplied:
            return []
        return [name for name, settings in self.sensitive.items() if not settings.may_use]

    @property
    def calls_a_model(self) -> bool:
        """Whether any model is supplied as a callable model."""
        return any(model.is_callable for model in self.models)

    @property
    def passes_columns_to_model(self) -> bool:
        """Whether columns of the table are passed to a supplied model."""
        return self.calls_a_model and not self.media_column

    @property
    def score_columns(self) -> list[str]:
        """The columns that hold any model's scores, decisions or production scores.

        They are in the models' order, and a column that is used twice is listed twice.
        """
        return [
            name
            for model in self.models
            for name in (*model.score_columns, model.decisions, model.production_scores)
            if name
        ]

    @property
    def offset_columns(self) -> list[str]:
        """The columns that hold any model's exposure or offset."""
        return list(dict.fromkeys(name for model in self.models for name in model.offset_columns.values()))

    @property
    def key_column(self) -> str:
        """The column that identifies the header row: the target, or else the first one named, or ""."""
        candidates = (self.target.column, *self.score_columns, self.media_column, *self.sensitive, self.id)
        return next(filter(None, candidates), "")

    @property
    def cuts_at_median(self) -> bool:
        """Whether scores are cut at their median, because there is no outcome, decision or threshold.

        It is True only if every model is a column of scores with neither decisions nor a threshold.
        """
        return not self.target.column and all(
            model.scores and not model.decisions and model.threshold is None for model in self.models
        )

    @property
    def suited_analyses(self) -> list[str]:
        """The analyses to run: those that the study lists, or else all that suit the domain.

        A listed one is kept even if it does not suit the task, so that the site says why.
        """
        listed = "analyses" in self.model_fields_set
        return [name for name in self.analyses if listed or self._suits(ANALYSES[name])]

    def _suits(self, spec: Analysis) -> bool:
        """Whether the analysis suits the task and the medium, and any key that it requires is set."""
        has_key = bool(not spec.only_with or getattr(self, spec.only_with))
        return self.target.kind in spec.tasks and self.medium in spec.media and has_key

    @property
    def due(self) -> dict[str, list[str | None]]:
        """For each suited analysis, the models that it is to run on. None stands for the table, and is first.

        An analysis with `only_model` runs only on that trained model. One with nothing to run on is left out.
        """
        due: dict[str, list[str | None]] = {}
        for name in self.suited_analyses:
            only_model = ANALYSES[name].only_model
            candidates = self.models[1:] if "first" in ANALYSES[name].needs else self.models
            models = [
                model.name
                for model in candidates
                if not only_model or (model.name == only_model and not model.supplied)
            ]
            due[name] = [None, *models] if self.spec(name).on_table else [*models]
        return {name: models for name, models in due.items() if models}

    @cached_property
    def settings(self) -> dict[str, Settings]:
        """For each analysis, the keys that it has declared, and no other."""
        return {
            name: spec.settings(**{key: getattr(self, key) for key in spec.settings.model_fields})
            for name, spec in ANALYSES.items()
        }

    @property
    def has_own_prepare(self) -> bool:
        """Whether `prepare` names the user's own function, and not one of auditfolio's."""
        return bool(self.prepare and not self.prepare.startswith("auditfolio."))

    @property
    def runs_users_code(self) -> bool:
        """Whether an audit calls a supplied model or the user's `prepare` function."""
        return self.calls_a_model or self.has_own_prepare

    def named_columns(self) -> dict[str, str]:
        """Return the columns that the analyses' settings name, each with the key that names it."""
        return {name: key for each in self.settings.values() for name, key in each.named_columns().items()}

    def needed_features(self) -> dict[str, str]:
        """Return the columns that the analyses need as features, each with the key that names it."""
        return {name: key for each in self.settings.values() for name, key in each.needed_features().items()}

    @model_validator(mode="before")
    @classmethod
    def _allow_empty_target(cls, given: Any) -> Any:
        """Read an empty `target:` as a target with no column, which means that there is no outcome."""
        if isinstance(given, dict) and given.get("target", "") is None:
            return given | {"target": {}}
        return given

    @model_validator(mode="before")
    @classmethod
    def _default_to_medium(cls, given: Any) -> Any:
        """Return the input with default `models` and `rows_are`, if it is a domain of images or texts.

        Only keys that are absent or None are filled in, and in a copy.
        """
        if not isinstance(given, dict):
            return given
        media: tuple[Medium, ...] = ("image", "text")
        for medium in media:
            if not given.get(medium):
                continue
            defaults = {"models": models_for(medium, "default"), "rows_are": MEDIUM_WORDS[medium]}
            given = given | {key: value for key, value in defaults.items() if given.get(key) is None}
        return given

    @field_validator("sensitive", mode="before")
    @classmethod
    def _allow_list(cls, given: Any) -> Any:
        """Accept one name or a list of names, as sensitive columns with default settings."""
        names = [given] if isinstance(given, str) else given
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return dict.fromkeys(names)
        return given

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str) -> str:
        """Return the name unchanged. Raises ValueError unless Python knows it as a text encoding."""
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(
                f"{encoding!r} is not a known encoding. Try utf-8, cp1252, latin-1 or utf-16"
            ) from None
        return encoding

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError for the first conflict between the domain's settings.

        Among the conflicts are models with like names, a column with two incompatible uses, a personal column
        that the site must report on, and a model that does not suit the task. `split` excludes `test_data`,
        but a mix of supplied and trained models needs it. `explain` needs `publish.rows`. Each analysis's own
        settings are validated too, and may not need a sensitive column that no model reads.
        """
        _need_distinct("models", [model.name for model in self.models])
        for name in (self.target.column, self.media_column, *self.score_columns):
            if name in self.columns and self.columns[name].personal:
                raise ValueError(
                    f"{name!r} cannot be personal, since the site must report on a target, scores, "
                    "decisions, images and texts. Remove personal: true"
                )
        if self.split and self.test_data:
            raise ValueError("give either split or test_data")
        self._check_media()
        if self.target.column in self.sensitive:
            raise ValueError("the target cannot be a sensitive column")
        other_uses = (*self.sensitive, *self.strata, *self.score_columns, self.id, self.weights, self.counts)
        if self.target.duration and self.target.duration in other_uses:
            raise ValueError(f"target.duration: {self.target.duration!r} has another use")
        if self.target.column in self.strata:
            raise ValueError("the target cannot be among the strata")
        if self.weights and self.weights in (self.target.column, self.id, *self.score_columns):
            raise ValueError(f"weights: {self.weights!r} has another use. Name the column of weights")
        if self.time and self.time.column == self.target.column:
            raise ValueError(f"time: {self.time.column!r} is the target. Name the column that dates the rows")
        if self.empty_decisions and self.target.task_spec.is_multiclass:
            raise ValueError("empty_decisions is for yes-or-no decisions. Use leave_out")
        self._check_counts()
        if self.decision_per == "person" and (
            self.target.column or not self.models[0].decisions or self.models[1:]
        ):
            raise ValueError("decision_per: person is for one column of decisions that have no outcome")
        if self.target.column in [model.decisions for model in self.models if model.decisions]:
            raise ValueError(
                f"{self.target.column!r} holds decisions, so it cannot also be the outcome that they are "
                "tested against. Remove target.column"
            )
        for model in self.models:
            if mistake := model.mistake_for(self.target.task_spec, self.medium):
                raise ValueError(f"the model {model.name!r}: {mistake}")
        if self.explain and not self.publish.rows:
            raise ValueError("explain shows real people, so it needs publish: {rows: true}")
        # Validators of one name hide each other in this class, so each analysis's are run on its own keys.
        _ = self.settings
        if len({model.supplied for model in self.models}) > 1 and not self.test_data:
            raise ValueError(
                "a supplied model may have been fitted on rows of data, which would make it look better "
                "than the trained models. Give test_data that no model has seen, or list only supplied "
                "models"
            )
        for name, key in self.needed_features().items():
            if name in self.hidden_from_trained and not self.calls_a_model:
                raise ValueError(
                    f"{key} names {name!r}, which trained models do not read because it is sensitive. To let "
                    "them, list it under features, or give it may_use: true"
                )
        return self

    def _check_media(self) -> None:
        """Raise ValueError if `image` or `text` conflicts with another setting.

        They exclude each other, regression, `graph`, `errors`, `actions` and `expect`. Their column cannot
        also be the target, the id, the weights or sensitive.
        """
        if self.image and self.text:
            raise ValueError("give either image or text")
        for key in ("graph", "errors", "actions", "expect"):
            if self.media_column and getattr(self, key):
                raise ValueError(f"{key} is for models of columns, and these read {self.medium}s. Remove it")
        if self.media_column and self.target.task_spec.is_regression:
            raise ValueError(
                "only classifiers of images and texts are audited. Make the target binary with "
                "target.above, or remove the key image or text and audit the predictions under scores"
            )
        other_uses = (self.target.column, self.id, self.weights, *self.sensitive)
        if self.media_column and self.media_column in other_uses:
            raise ValueError(
                f"{self.medium}: {self.media_column!r} has another use. Name the column of {self.medium}s"
            )

    def _check_counts(self) -> None:
        """Raise ValueError if `counts` names a column with another use, or conflicts with another setting.

        It excludes `id`, `image`, `text` and `explain`, which need one person in each row.
        """
        if not self.counts:
            return
        decisions = [model.decisions for model in self.models]
        other_uses = (self.target.column, self.weights, *self.score_columns, *decisions, *self.sensitive)
        if self.counts in other_uses:
            raise ValueError(f"counts: {self.counts!r} has another use. Name the column of frequencies")
        for key in ("id", "image", "text", "explain"):
            if getattr(self, key):
                raise ValueError(f"under counts a row stands for several people, so {key} does not apply")


class Site(Section):
    """The author's own pages, templates and MkDocs settings."""

    introduction: Text | None = None
    pages: dict[Text, Texts] = {}
    references: Texts = []
    repository: str | None = Field(None, pattern=WEB_ADDRESS)
    templates: Text | None = None
    mkdocs: dict[str, Any] = {}

    @field_validator("pages", mode="before")
    @classmethod
    def _allow_list(cls, given: Any) -> Any:
        """Accept a list of files, and title each page by its file's capitalised stem.

        Raises ValueError if two get the same title. Anything but a list passes through.
        """
        if not isinstance(given, list):
            return given
        pages = {Path(str(name)).stem.capitalize(): name for name in given}
        if len(pages) < len(given):
            raise ValueError("two pages have one name. Give each a title, as in Policy: policy.md")
        return pages

    @field_validator("mkdocs")
    @classmethod
    def _restore_types(cls, given: Any) -> Any:
        """Convert strings to booleans and integers, recursively, since a study's values are read as text.

        Only true, false and runs of digits are converted. Negative numbers, decimals and keys stay strings.
        """
        if isinstance(given, dict):
            return {key: cls._restore_types(value) for key, value in given.items()}
        if isinstance(given, list):
            return [cls._restore_types(value) for value in given]
        if isinstance(given, str) and given.isdecimal():
            return int(given)
        if isinstance(given, str):
            return {"true": True, "false": False}.get(given.lower(), given)
        return given


class ReportSettings(Section):
    """The parts of the report that a study can replace."""

    # A YAML file that maps a regulation's items to the evidence, in place of the EU AI Act's Annex IV.
    mapping: Text | None = None
    # The titles under `site.pages` whose pages the report includes. None stands for all.
    pages: Texts | None = None
    # The roles that sign.
    signatures: Texts | None = None


class Study(Section):
    domains: dict[Text, Domain] = Field(min_length=1)
    title: Text = "Model audit"
    seed: int = Field(0, ge=0)
    site: Site = Site()
    report: ReportSettings = ReportSettings()
    gates: list[Gate] = []
    accepted: list[Acceptance] = []
    # Earlier findings.json files, oldest first.
    history: Texts = []
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """The folder that the study's paths are relative to."""
        return self._folder

    @property
    def is_confidential(self) -> bool:
        """Whether any domain reports exact figures, so that the site must not be published."""
        return any(domain.publish.exact for domain in self.domains.values())

    @property
    def due(self) -> dict[str, dict[str, list[str | None]]]:
        """For each domain and analysis, the models that it is to run on. None stands for the table."""
        return {name: domain.due for name, domain in self.domains.items()}

    def digest(self, domain: str) -> str:
        """Return a hash of the seed and of the domain's non-default settings.

        The order of the domain's own keys does not affect it, but the order within each setting does.
        """
        given = self.domains[domain].model_dump(mode="json", exclude_defaults=True)
        # Installing a package can reorder a domain's keys. The order within each is the author's, and counts.
        settings = json.dumps(sorted(given.items()))
        return hashlib.sha256(f"{self.seed}{settings}".encode()).hexdigest()[:32]

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError if two domains' names have the same slug, or another section has a mistake."""
        _need_distinct("domains", list(self.domains))
        for title in self.report.pages or []:
            if title not in self.site.pages:
                raise ValueError(
                    f"report.pages: site.pages has no {title!r}. {suggest(title, self.site.pages)}"
                )
        for key in ("gates", "accepted"):
            for number, selector in enumerate(getattr(self, key), 1):
                if selector.mistake:
                    raise ValueError(f"{key}[{number}]: {selector.mistake}")
        return self


def _need_distinct(what: str, names: list[str]) -> None:
    """Raise ValueError if two names have the same slug, since their files would collide."""
    seen: dict[str, str] = {}
    for name in names:
        if slug(name) in seen:
            raise ValueError(f"the {what} {seen[slug(name)]!r} and {name!r} need names that differ more")
        seen[slug(name)] = name
