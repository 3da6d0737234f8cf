"""Leaks and proxies in the table, and what a model leans on."""

from typing import Literal

from auditfolio.findings import Cell, Detail
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.spec import TOO_FEW, Analysis, Metric, Unit, Verdict


class Leak(Detail):
    kind: Literal["column", "row_order", "duplicates"]


class PureState(Detail):
    """A level, a code or a gap with which one outcome all but never occurs."""

    kind: Literal["category", "missingness"]
    # The outcome's rate over all rows.
    usual: float


class OfAttribute(Detail):
    attribute: str


class BetweenGroups(OfAttribute):
    reference: str


class GroupsSearched(Detail):
    groups_left_out: int


class Filled(Detail):
    filled_with: Cell


LEAKS = Verdict("suspect", "problem", "it may give the outcome away")
STANDS_IN = Verdict("suspect", "problem", "it tells the group with an AUC surely over 0.7")

LEAK = Metric[Leak | PureState](
    "leak",
    Unit.NUMBER,
    "an AUC or a share, by its `kind`",
    (LEAKS,),
    Leak | PureState,
    of_table=True,
    witnesses=("leak_checks", "auc_alone"),
)
PROXY = Metric[OfAttribute](
    "proxy",
    Unit.NUMBER,
    "the AUC with which `feature` tells `group`",
    (STANDS_IN,),
    OfAttribute,
    of_table=True,
    witnesses=("reveals",),
    keys=("attribute",),
)
REVEALS = Metric[OfAttribute](
    "reveals",
    Unit.NUMBER,
    "the same, for a feature that is no proxy",
    detail=OfAttribute,
    of_table=True,
    keys=("attribute",),
)
PROXY_CHECKS = Metric[GroupsSearched](
    "proxy_checks",
    Unit.COUNT,
    "features searched for proxies of `group`",
    detail=GroupsSearched,
    of_table=True,
)
SCORE_GAP = Metric[BetweenGroups](
    "score_gap",
    Unit.OUTPUT_CHANGE,
    "a group's mean score less the reference's",
    detail=BetweenGroups,
    keys=("attribute",),
)
CARRIES = Metric[BetweenGroups](
    "carries", Unit.OUTPUT_CHANGE, "a feature's part of that gap", detail=BetweenGroups, keys=("attribute",)
)

SPEC = Analysis(
    "shortcuts",
    (
        LEAK,
        Metric("auc_alone", Unit.NUMBER, "the AUC of one feature", of_table=True),
        Metric("leak_checks", Unit.COUNT, "features searched for leaks", (TOO_FEW,), of_table=True),
        PROXY,
        REVEALS,
        Metric(
            "revealed_together",
            Unit.NUMBER,
            "the AUC with which all other features tell `group`",
            of_table=True,
        ),
        PROXY_CHECKS,
        SCORE_GAP,
        CARRIES,
        Metric("auc_lost", Unit.NUMBER, "when `feature` is not available", detail=Filled),
        Metric("decisions_changed", Unit.SHARE, "likewise", detail=Filled),
    ),
    WithEffort,
    order=120,
    needs=frozenset({"groups"}),
    on_table=True,
    libraries=("lightgbm", "shap"),
)
