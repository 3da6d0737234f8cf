"""Whether the models, their decisions and their inputs stay the same from period to period."""

from typing import Literal

from auditfolio.findings import Detail, Number
from auditfolio.specs.details import State
from auditfolio.specs.settings import WithTime
from auditfolio.specs.spec import COULD_MISS, EVERY_TASK, Analysis, GrossFault, Metric, Topic, Unit, Verdict

# Stands for a period, as what a PSI or a change is measured from.
TRAINING = "the training rows"


class Step(Detail):
    """A change between two segments of periods, each given by its first and last."""

    earlier: tuple[str, str]
    later: tuple[str, str]
    # The earliest and the latest period in which it may have begun.
    began: tuple[str, str]
    # None where a distribution changed only its shape.
    way: Literal["higher", "lower"] | None = None
    # The mean of the published figures in each segment; for an input, the share of the rows in `state`.
    before: Number = None
    after: Number = None
    state: State | None = None


class InPeriod(Detail):
    """The detail of a figure for one period."""

    # For a difference: the reference group.
    reference: str | None = None
    # Of a PSI: the period that it is measured from, or TRAINING; and its 95th percentile under no drift.
    baseline: str | None = None
    by_chance: Number = None
    # Only in the period in which a change begins.
    step: Step | None = None


DRIFTED = Verdict("drifted", "problem", "a significant change begins here, and is large enough to matter")
SLIGHT = Verdict("slight", "notice", "a significant but small change begins here")
RETURNED = Verdict("returned", "notice", "from here it is back at about its first level")
UNJUDGED = Verdict("inconclusive", "open", "too few of the period's outcomes are known to measure the errors")
# For each measure, the findings that say whether a large change in it could have been missed.
WITNESSES = {
    "selection_rate": ("detectable_change",),
    "mean_prediction": ("detectable_change",),
    "auc": ("detectable_auc", "unjudged_period"),
    "accuracy": ("unjudged_period",),
    "mae": ("unjudged_period",),
    "bias": ("unjudged_period",),
    # A table need have no inputs.
    "psi": ("rows", "detectable_psi"),
}


def _by_period(name: str, unit: Unit, meaning: str, of_table: bool = False) -> Metric[InPeriod]:
    """Declare a metric that is reported for each period and tested for a change.

    Its verdicts are DRIFTED, SLIGHT and RETURNED, and its witnesses come from WITNESSES. `meaning` gets a
    prefix that says that `at` is a period.
    """
    return Metric(
        name,
        unit,
        f"`at` a period: {meaning}",
        (DRIFTED, SLIGHT, RETURNED),
        InPeriod,
        of_table,
        witnesses=WITNESSES.get(name, ()),
    )


SPEC = Analysis(
    "stability",
    (
        _by_period("selection_rate", Unit.SHARE, "rows flagged, or given the class in `output`"),
        _by_period("mean_prediction", Unit.OUTPUT, "the mean prediction of a regression"),
        Metric(
            "outcome_rate", Unit.SHARE, "`at` a period: the actual rate, which is not tested", detail=InPeriod
        ),
        _by_period("auc", Unit.NUMBER, "area under the ROC curve"),
        _by_period(
            "accuracy", Unit.SHARE, "decisions that are right, for classes or where there are no scores"
        ),
        _by_period("mae", Unit.OUTPUT, "mean absolute error"),
        _by_period("bias", Unit.OUTPUT_CHANGE, "the mean probability or prediction, minus the mean outcome"),
        _by_period("selection_gap", Unit.SHARE_CHANGE, "a `group`'s selection rate minus the reference's"),
        _by_period("prediction_gap", Unit.OUTPUT_CHANGE, "the same for the mean prediction, with no aim"),
        _by_period("score_psi", Unit.NUMBER, "population stability index of the score, against `baseline`"),
        _by_period("psi", Unit.NUMBER, "the same, of a `feature`", of_table=True),
        Metric(
            "unjudged_period",
            Unit.NUMBER,
            "no figure: the errors are not measured `at` this period",
            (UNJUDGED,),
        ),
        Metric("rows", Unit.COUNT, "`at` a period: its held-out rows", of_table=True),
        Metric(
            "detectable_change",
            Unit.OUTPUT_CHANGE,
            "the change in the selection rate or mean prediction that is found with 80% power",
            (COULD_MISS,),
        ),
        Metric("detectable_auc", Unit.NUMBER, "the same for the AUC", (COULD_MISS,)),
        Metric(
            "detectable_psi", Unit.NUMBER, "the same for an input, as a PSI", (COULD_MISS,), of_table=True
        ),
    ),
    WithTime,
    order=15,
    topic=Topic.PERFORMANCE,
    needs=frozenset({"groups"}),
    tasks=EVERY_TASK,
    outputs=("whole",),
    on_table=True,
    has_check=True,
    only_with="time",
    gross_faults=(GrossFault("drifted", "that the results changed greatly over time"),),
    evidence_needed=(
        "To pass, every period needs enough rows and known outcomes to rule out a large change. Wait for the "
        "outcomes, or set a longer time.every."
    ),
)
