"""A domain of a study, and the checks that span its sections."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from auditfolio.schema import ImportPath, RowNumbers, Text, Texts, one_or_many, short_for
from auditfolio.specs.registry import ANALYSES, DEFAULT_MODELS, models_for
from auditfolio.specs.settings import Settings, WithGraph, WithPublish, WithStrata, WithTime
from auditfolio.specs.spec import MEDIUM_WORDS, Analysis, Medium
from auditfolio.study.checks import WEB_ADDRESS, need_distinct
from auditfolio.study.models import ListedModel, ModelSettings
from auditfolio.study.table import ColumnSettings, ImageColumn, Sensitive, Source, Split
from auditfolio.study.target import Target

AnalysisName: Any = Literal[tuple(ANALYSES)]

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
    """A domain is one table, with its models and the questions to ask of them."""

    data: Annotated[Source, short_for("file", Source)]
    """The table: its path, or a mapping that says where it comes from. [Tables](tables.md) lists the formats.
    """

    target: Annotated[Target, short_for("column", Target)]
    """The outcome that the models predict: its column, or a mapping."""

    test_data: Annotated[Source, short_for("file", Source)] | None = None
    """A second table, which holds the test set (the held-out rows). It excludes `split`. A study needs it if
    it has both supplied and trained models.
    """

    image: Annotated[ImageColumn, short_for("column", ImageColumn)] | None = None
    """The column of [images](images-and-text.md) that the models read, or a mapping that also says how to
    read them.
    """

    text: Text | None = None
    """The column of [texts](images-and-text.md) that the models read."""

    title: Text | None = None
    """The domain's heading on the site. The default is its name."""

    description: str | None = None
    """What the table holds, in your own words."""

    intended_use: str | None = None
    """What the models are for. The model cards and the report quote it."""

    credit: str | None = None
    """Who made the table."""

    link: str | None = Field(None, pattern=WEB_ADDRESS)
    """The web address of the table's own page."""

    rows_are: str = "rows"
    """A plural noun for the rows, such as `patients`. For images and texts, the default is `images` or
    `texts`.
    """

    encoding: str = "utf-8"
    """The character encoding of a text file, such as `cp1252`."""

    quoting: bool | None = None
    """Set it to `false` if the quotation marks in a text file are part of its cells."""

    sheet: Text | None = None
    """The sheet of a workbook to read. The default is the one that has the target column."""

    header: Texts = []
    """The names of all the columns, for a text file or sheet that has no header row."""

    skip_rows: RowNumbers = []
    """Rows to drop from a text file or sheet, by their numbers in a spreadsheet. The last row is `-1`."""

    test_skip_rows: RowNumbers = []
    """The same as `skip_rows`, for `test_data`."""

    rename: dict[int, Text] = {}
    """New names for columns, by their position from 1, as in `{7: fee}`."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark. It is needed only if the numbers could be read in both ways."""

    day_first: bool | None = None
    """Set it to `true` if `03/04/2024` is in April, and to `false` if it is in March."""

    first_year: int | None = Field(None, ge=1700, le=2100)
    """Two-digit years are placed in the hundred years that start with this one."""

    missing: Texts = []
    """Values that stand for a missing value in every column."""

    prepare: ImportPath | None = None
    """Your own preprocessing, as `module:function`. The function takes a DataFrame and returns one."""

    leave_out: dict[Text, Texts] = {}
    """Rows to drop, by their values in a column, as in `{status: [withdrawn, ""]}`. Here `""` is an empty
    cell.
    """

    split: Annotated[Split, short_for("by", Split)] | None = None
    """How to choose the [test set](tables.md#the-split): a column whose latest rows are held out, or a
    mapping.
    """

    id: Text | None = None
    """The column that identifies a person who may have several rows. Without it, auditfolio [looks for
    repeated people](tables.md#repeated-people).
    """

    weights: Text | None = None
    """The column of [sampling weights](tables.md#weights)."""

    counts: Text | None = None
    """The column of [frequency weights](tables.md#counts), which says how many people each row stands for."""

    one_row_per_person: bool = False
    """Set it to `true` to turn off the search for repeated people."""

    decision_per: Literal["row", "person"] | None = None
    """Whether to count each row or each person once, where people have [several recorded
    decisions](tables.md#a-row-for-each-stage).
    """

    empty_decisions: Literal["negative"] | None = None
    """Set it to `negative` to count an [empty decision](tables.md#rows-without-a-decision) as the negative
    one.
    """

    features: Texts | None = Field(None, min_length=1)
    """The columns that the models read. The default is what the supplied models read, or else every usable
    column that is not sensitive.
    """

    exclude: Texts = []
    """Columns that are not features. They can still be sensitive attributes."""

    columns: dict[Text, ColumnSettings] = {}
    """Settings for single columns, by their names."""

    models: Annotated[list[ListedModel], one_or_many(ListedModel)] = Field(
        [ModelSettings(name=name) for name in DEFAULT_MODELS], min_length=1
    )
    """The models to audit. Each is the name of a [model that auditfolio trains](models.md#trained-models), or
    a mapping. By default, auditfolio trains its usual models for tables, images or texts.
    """

    sensitive: dict[Text, Sensitive] = {}
    """The sensitive (protected) attributes, whose groups are compared. Give a list of columns, or map each
    column to its settings.
    """

    explain: Texts = []
    """The people who get local explanations, by their `id` or else by row number from 1. It needs
    `publish.rows`. Under `test_data` or `split`, they must be in the test set.
    """

    analyses: Annotated[list[AnalysisName], one_or_many(AnalysisName)] = Field(list(ANALYSES), min_length=1)
    """The analyses to run, of those in [Findings](findings.md#metrics-and-verdicts). By default, all that
    suit the domain are run.
    """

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
        need_distinct("models", [model.name for model in self.models])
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
