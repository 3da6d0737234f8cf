"""Paired comparisons of each model with the study's first, on the same rows."""

from typing import Literal

from auditfolio.findings import Detail, Number
from auditfolio.specs.spec import EVERY_TASK, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict

# Which rows a share of reclassified rows is taken among.
Among = Literal["all", "positives", "negatives"]


class Sides(Detail):
    """The two figures of a difference, on the same rows."""

    own: Number = None
    first: Number = None


VERDICTS = (
    Verdict("better", "pass", "the model is significantly better than the first"),
    Verdict("worse", "notice", "it is significantly worse"),
    Verdict("inconclusive", "open", "neither, which does not show that they are equally good"),
    TOO_FEW,
)


def _difference(name: str, unit: Unit, meaning: str, is_fraction: bool = True) -> Metric[Sides]:
    """Declare the paired difference in a metric of `performance`."""
    meaning = f"`model` minus the first model, which `group` names: {meaning}"
    return Metric(f"{name}_difference", unit, meaning, VERDICTS, Sides, is_fraction=is_fraction)


DIFFERENCES = (
    _difference("auc", Unit.NUMBER, "the AUC (DeLong's test)"),
    _difference("true_positive_rate", Unit.SHARE_CHANGE, "sensitivity"),
    _difference("specificity", Unit.SHARE_CHANGE, "specificity"),
    _difference("brier", Unit.NUMBER, "the Brier score, of which lower is better"),
    _difference("rmse", Unit.OUTPUT_CHANGE, "the RMSE, of which lower is better", is_fraction=False),
    _difference("mae", Unit.OUTPUT_CHANGE, "the mean absolute error", is_fraction=False),
)
_WHOSE = "among `at` (all, positives or negatives), overall or in a sensitive `group`"
RECLASSIFIED = (
    Metric[Detail]("newly_flagged", Unit.SHARE, f"rows that only `model` flags, {_WHOSE}", (TOO_FEW,)),
    Metric[Detail]("no_longer_flagged", Unit.SHARE, f"rows that only the first flags, {_WHOSE}", (TOO_FEW,)),
)

SPEC = Analysis(
    "comparison",
    (*DIFFERENCES, *RECLASSIFIED),
    order=14,
    topic=Topic.PERFORMANCE,
    needs=frozenset({"groups", "first"}),
    tasks=EVERY_TASK,
    outputs=("positive",),
    evidence_needed=(
        "To pass, each interval must rule out a large loss: 0.05 of AUC, 10 points of a rate, or a tenth of "
        "the first model's error. To set your own margin, give the gate a min or max, and interval: true."
    ),
)
