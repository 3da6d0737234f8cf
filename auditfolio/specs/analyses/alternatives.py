"""Less discriminatory alternatives: models that reduce a disparity cheaply, without a sensitive column."""

from typing import Literal

from pydantic import Field

from auditfolio.findings import Detail
from auditfolio.specs.analyses.fairness import Tolerances
from auditfolio.specs.spec import TABLES, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict
from auditfolio.specs.tasks import tasks_of

Rate = Literal["selection_rate", "true_positive_rate", "false_positive_rate"]
Kind = Literal["blind", "without_proxies", "other_model", "refit", "reweighted", "corrected"]


class Narrowing(Tolerances):
    narrow: Rate | None = None
    """The rate whose difference between groups a less discriminatory alternative should reduce. The default
    is the first of these that has a disparity.
    """


class Search(Detail):
    """The audited model's largest difference in `rate`, between its `highest` and `lowest` groups."""

    rate: Rate
    groups: list[str]
    highest: str
    lowest: str
    # False where the only disparity is that the model reads the column.
    has_gap: bool
    tried: int
    # How many of the held-out rows were spent on fitting and choosing.
    spent: int
    accuracy: float


class Unsearched(Detail):
    """Why no alternative was searched for."""

    why: Literal["too_few", "other_tests", "no_inputs"]


class Alternative(Detail):
    """One alternative model: how it was made, and the disparity that remains."""

    kind: Kind
    # The model that it is made from, where that is not the audited one; and the proxies that it does not
    # read.
    base: str | None = None
    without: list[str] = Field(default_factory=list)
    # Of a corrected score: the share of the difference that it was set to close.
    strength: float | None = None
    # The difference that remains.
    gap: float
    # Where it was saved, from the output folder.
    file: str | None = None
    # It is the one to look at first. It infers the group only if every confirmed alternative does.
    is_best: bool = False


class Shift(Detail):
    """The detail of a change in one group's rate."""

    # The share of the group that the audited model flags, or catches, or wrongly flags.
    before: float


NARROWER = Verdict(
    "narrower", "notice", "on rows that were not used to choose it, the difference is significantly smaller"
)
UNPROVEN = Verdict("inconclusive", "open", "the difference is not shown to be smaller")
GAP = Metric[Search | Unsearched](
    "gap",
    Unit.SHARE_CHANGE,
    "the audited model's largest difference between a sensitive `feature`'s groups, on the confirming rows",
    (TOO_FEW,),
    Search | Unsearched,
)
GAP_CHANGE = Metric[Alternative](
    "gap_change",
    Unit.SHARE_CHANGE,
    "the change in that difference, with the alternative `at`",
    (NARROWER, UNPROVEN),
    Alternative,
    witnesses=("gap",),
)
RATE_CHANGE = Metric[Shift](
    "rate_change",
    Unit.SHARE_CHANGE,
    "the change in a `group`'s rate, with the best alternative",
    detail=Shift,
)

SPEC = Analysis(
    "alternatives",
    (
        GAP,
        GAP_CHANGE,
        Metric(
            "accuracy_change",
            Unit.SHARE_CHANGE,
            "the change in accuracy with the alternative `at`, at the same selection rate",
        ),
        Metric("auc_change", Unit.NUMBER, "the change in AUC with the alternative `at`"),
        RATE_CHANGE,
        Metric(
            "favourable_change",
            Unit.SHARE_CHANGE,
            "the change in a `group`'s share of favourable decisions, with the best alternative",
        ),
    ),
    Narrowing,
    order=115,
    topic=Topic.FAIRNESS,
    media=TABLES,
    needs=frozenset({"groups", "baselines", "peers", "files"}),
    tasks=tasks_of("binary"),
    is_slow=True,
    follows=("fairness",),
    libraries=("lightgbm",),
)
