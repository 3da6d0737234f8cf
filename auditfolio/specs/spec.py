"""The classes with which an analysis or a trained model declares itself, and the shared verdicts."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from pydantic import TypeAdapter

from auditfolio.findings import Detail
from auditfolio.specs.settings import Settings
from auditfolio.specs.tasks import TASK_SPECS, TASKS_WITH_TARGET, TaskName, tasks_of
from auditfolio.verdicts import VerdictName

D = TypeVar("D", covariant=True)

# A figure that rests on fewer rows gets no pass.
MIN_ROWS = 30
# A disparity is a gross fault if it is this many times the tolerance.
GROSS_FACTOR = 2

EVERY_TASK = frozenset(TASK_SPECS)
WITH_OUTCOME = frozenset(TASKS_WITH_TARGET)

# What a domain's models read.
Medium = Literal["table", "image", "text"]
MEDIUM_WORDS: dict[Medium, str] = {"table": "columns", "image": "images", "text": "texts"}
TABLES: frozenset[Medium] = frozenset({"table"})


class Unit(StrEnum):
    """The unit of a metric's values."""

    SHARE = "share"
    SHARE_CHANGE = "difference of shares"
    OUTPUT = "the model's output"
    OUTPUT_CHANGE = "change in the output"
    ERROR_CHANGE = "difference of shares, or of errors in the target's units"
    RATIO = "ratio"
    COUNT = "count"
    NUMBER = "number"


class Topic(StrEnum):
    """The headings under which the site lists the analyses, in order."""

    PERFORMANCE = "Performance"
    GLOBAL = "Global explanations"
    LOCAL = "Local explanations"
    COUNTERFACTUALS = "Counterfactuals and recourse"
    ERRORS = "False positives and negatives (FP, FN)"
    FAIRNESS = "Fairness"
    FLAWS = "Flaws"
    OTHER = "Other checks"


Tone = Literal["problem", "notice", "open", "pass"]


@dataclass(frozen=True)
class Verdict:
    """A conclusion that a finding can carry, such as `disparity`."""

    # The word that findings and gates use.
    name: VerdictName
    # On the site, a `problem` is red, a `pass` green, an `open` question dashed, and a `notice` plain.
    tone: Tone
    # Its published definition.
    meaning: str
    # False if it means that the test could not be run, so that no gate passes on it.
    is_judgement: bool = True


TOO_FEW = Verdict("too_few", "open", "there are too few rows or people to test", is_judgement=False)
COULD_MISS = Verdict("inconclusive", "open", "the search could have missed a large one")
NOT_APPLICABLE = Verdict(
    "not_applicable", "open", "it cannot be done here; `text` says why", is_judgement=False
)
FAILED = Verdict("failed", "problem", "it stopped with an error, or its page could not be made", False)


@dataclass(frozen=True)
class Metric(Generic[D]):
    """One kind of figure that an analysis reports."""

    # The word that findings and gates use.
    name: str
    # The unit of its values.
    unit: Unit
    # Its published definition.
    meaning: str
    # The verdicts that its findings can have. A finding may also have none. If one of these is a pass, having
    # none means that the finding was not judged.
    verdicts: tuple[Verdict, ...] = ()
    # The type of its findings' extra fields: a subclass of `Detail`, or a union of them.
    detail: Any = Detail
    # It is about the table, and so has no model.
    of_table: bool = False
    # Only a variant for images or texts reports it, so a gate does not ask it of a table's model.
    of_media: bool = False
    # For a metric that is reported only when something is found: the metrics whose findings show that the
    # search was run.
    witnesses: tuple[str, ...] = ()
    # The fields of the detail that `diff` needs, besides the standard fields, to match a finding across
    # audits.
    keys: tuple[str, ...] = ()
    # It is at most 1 although it is not a share, and is often quoted in percent.
    is_fraction: bool = False
    # Its `at` moves with the scores, so `diff` matches its findings by their order.
    at_moves: bool = False
    # When it is found, the other findings are moot, so it is listed before them.
    comes_first: bool = False
    # A low value is a harm to its `group`, so a breached gate leads with the lowest.
    is_shortfall: bool = False

    @cached_property
    def details(self) -> TypeAdapter[D]:
        """The validator that parses a stored detail into the declared type."""
        return TypeAdapter(self.detail)

    def verdict(self, name: str | None) -> Verdict | None:
        """Return the metric's verdict of this name, or None if it has none."""
        return next((verdict for verdict in self.verdicts if verdict.name == name), None)


STATUS: Metric[Detail] = Metric("status", Unit.NUMBER, "why there is no result", (NOT_APPLICABLE, FAILED))


@dataclass(frozen=True)
class Lead:
    """A metric that is followed from audit to audit, and whose changes `diff` reports first."""

    # The metric's name.
    metric: str
    # Its name within a sentence. `{positive}` stands for the positive decision, `{feature}` for the feature,
    # and `{predicted}` for that word, or for "decided" where there is no outcome.
    called: str
    # The size of a typical large change.
    large: float = 0.15
    # Whether `large` is a fraction of the figure.
    is_relative: bool = False
    # It is reported as 1 minus the figure, and `called` names that.
    is_complement: bool = False
    # It is set and not measured, so a change in it is reported first, as a cause of the others.
    is_setting: bool = False


@dataclass(frozen=True)
class GrossFault:
    """A fault that must be ruled out, as by a gate on this verdict, before a page says "no problem"."""

    # The verdict that reports the fault.
    verdict: VerdictName
    # The fault in words. It completes "the evidence cannot rule out …".
    clause: str
    # The metric that it concerns, or None for all that have the verdict.
    metric: str | None = None
    # The tasks in which it must be ruled out.
    tasks: frozenset[TaskName] = EVERY_TASK
    # The media in which it must be ruled out.
    media: frozenset[Medium] = frozenset(MEDIUM_WORDS)
    # It also counts as not ruled out if the study does not run the analysis.
    is_essential: bool = False


@dataclass(frozen=True)
class Analysis:
    """The declaration of an analysis: its metrics, its settings, and the studies that it suits."""

    # The identifier that studies, gates and findings use.
    name: str
    # Every metric that it can report.
    metrics: tuple[Metric[Any], ...]
    # The keys that it adds to a domain. It sees only these, so a change to another key cannot leave its
    # results stale.
    settings: type[Settings] = Settings
    # Where it stands among the analyses, lowest first.
    order: int = 1000
    # The heading under which the site lists it.
    topic: Topic = Topic.OTHER
    # The module that defines `run(context)`. A built-in analysis leaves it empty.
    run: str = ""
    # The module that puts its findings into words. A built-in analysis leaves it empty.
    view: str = ""
    # What it is given besides the features. `cases` are the people to explain, and `baselines` the
    # interpretable models. `groups` are the sensitive groups, with the columns that are not features.
    # `inputs` are the features that the audited models read, `peers` are those models, and `first` is the
    # first of them. `files` lets it save models as files. An analysis that needs `first` runs only on the
    # other models.
    needs: frozenset[Literal["cases", "baselines", "groups", "inputs", "peers", "first", "files"]] = field(
        default_factory=frozenset
    )
    # The tasks that it suits. It is left out of other studies.
    tasks: frozenset[TaskName] = tasks_of("binary", "multiclass")
    # What the models must read for it to suit them. One that needs only scores suits all.
    media: frozenset[Medium] = frozenset(MEDIUM_WORDS)
    # For these media it is a different method, with its own run, view, templates and method page, which are
    # named `NAME_MEDIUM`.
    variants: frozenset[Medium] = frozenset()
    # The medium of a variant. auditfolio sets it, in `for_medium`.
    variant: Medium | None = None
    # With several classes, it runs on these: the `whole` classifier; `each` class against the rest; the
    # study's `positive` classes against the rest, or each class if it names none.
    outputs: tuple[Literal["whole", "each", "positive"], ...] = ("each",)
    # Analyses whose findings for the same model it is given. It must have their settings and needs.
    follows: tuple[str, ...] = ()
    # It also runs once for the table, with no model.
    on_table: bool = False
    # Its `run` module defines `check`, which refuses settings that do not suit the table before any work is
    # done.
    has_check: bool = False
    # It is started before the others, so that no core is left waiting for it at the end. Its exact figures
    # are computed only if a gate needs them.
    is_slow: bool = False
    # It suits only this trained model.
    only_model: str | None = None
    # It is left out of a domain that does not set this key, with no page and no open question.
    only_with: str | None = None
    # Distributions whose version its results depend on.
    libraries: tuple[str, ...] = ()
    # The metrics that the History page follows, and whose changes `diff` reports first.
    leads: tuple[Lead, ...] = ()
    # The faults that must be ruled out before the home page says "no problem".
    gross_faults: tuple[GrossFault, ...] = ()
    # How little a gate on it checks where there is no outcome. It continues a sentence after "so".
    without_outcome: str = ""
    # What `check` says is missing when a gate on one of its verdicts is undecided.
    evidence_needed: str = (
        "To pass, the analysis must be able to rule out a gross fault, which takes more rows."
    )

    def for_medium(self, medium: Medium) -> "Analysis":
        """Return the variant for this medium, or the spec itself if it has none.

        A variant does not run on the table, whose columns its models do not read.
        """
        return replace(self, variant=medium, on_table=False) if medium in self.variants else self

    @property
    def stem(self) -> str:
        """The name of its modules and templates: NAME, or NAME_MEDIUM for a variant."""
        return f"{self.name}_{self.variant}" if self.variant else self.name

    @property
    def run_module(self) -> str:
        return self.run or f"auditfolio.experiments.analyses.{self.stem}"

    @property
    def view_module(self) -> str:
        return self.view or f"auditfolio.site_builder.views.{self.stem}"

    @cached_property
    def by_name(self) -> dict[str, Metric[Any]]:
        """Its metrics by name, including STATUS."""
        return {metric.name: metric for metric in (*self.metrics, STATUS)}


@dataclass(frozen=True)
class TrainedModel:
    """The declaration of a model that auditfolio trains."""

    # The identifier that a study lists under `models`.
    name: str
    # Its name on the site.
    label: str
    # The module that defines `fit(dataset, seed)`. A built-in model leaves it empty.
    fit: str = ""
    # A `default` is audited unless the study lists its models; a `baseline` is fitted for comparison.
    role: Literal["default", "baseline", "optional"] = "optional"
    # Where it stands among the models, lowest first.
    order: int = 1000
    # What it reads. For a table, `fit` returns a `Fit`. For images or texts, it returns a `MediaFit`.
    medium: Medium = "table"
    # It supports regression. Multiclass needs only a binary learner, which is fitted one-vs-rest.
    learns_amounts: bool = False
    # A feature that is constant in the training rows has no effect on any of its predictions.
    ignores_constants: bool = False
    # Slow models are started first, so that no core waits at the end.
    is_slow: bool = False
    # Distributions whose version its results depend on.
    libraries: tuple[str, ...] = ()

    @property
    def fit_module(self) -> str:
        return self.fit or f"auditfolio.experiments.models.trained.{self.name}"


# The findings that every site states of its tables. They come from the manifest, and have no `run`.
DATA = Analysis(
    "data",
    (
        Metric("rows", Unit.COUNT, "the rows in use", of_table=True),
        Metric("held_out_rows", Unit.COUNT, "the rows that models are tested on", of_table=True),
        Metric("base_rate", Unit.SHARE, "the share of the rows in use that are positive", of_table=True),
        Metric("mean", Unit.OUTPUT, "the mean of a regression target, over the rows in use", of_table=True),
        Metric(
            "rows_with_outcome",
            Unit.COUNT,
            "the held-out rows that have one, where some lack it",
            of_table=True,
        ),
        Metric(
            "effective_rows", Unit.COUNT, "the held-out rows' effective number, under weights", of_table=True
        ),
    ),
    leads=(
        Lead("held_out_rows", "the number of rows tested"),
        Lead("base_rate", "the actual rate of {positive}"),
        Lead("mean", "the actual mean"),
    ),
)
