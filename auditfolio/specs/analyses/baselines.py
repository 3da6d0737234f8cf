"""Whether an interpretable model would perform as well."""

from auditfolio.findings import Detail, Number
from auditfolio.specs.details import Condition
from auditfolio.specs.spec import TABLES, TOO_FEW, WITH_OUTCOME, Analysis, Metric, Topic, Unit, Verdict


class Part(Detail):
    """A leaf of the tree, or a rule of the list."""

    conditions: list[Condition]
    # The share of the held-out rows in it, and the model's probability or prediction for them.
    support: float
    chance: Number


GAINS = (
    Verdict("better", "notice", "the model is significantly better than the baseline"),
    Verdict("worse", "notice", "it is significantly worse"),
    Verdict("inconclusive", "open", "neither"),
)
LEAF = Metric[Part](
    "leaf", Unit.OUTPUT, "the actual rate, or mean, in a leaf of the tree", (TOO_FEW,), Part, of_table=True
)
RULE = Metric[Part]("rule", Unit.OUTPUT, "the same under a rule of the list", (TOO_FEW,), Part, of_table=True)

SPEC = Analysis(
    "baselines",
    (
        Metric("auc_gain", Unit.NUMBER, "the model's AUC minus that of the baseline in `group`", GAINS),
        Metric("auc", Unit.NUMBER, "of the baseline in `group`", of_table=True),
        Metric(
            "rmse_gain", Unit.OUTPUT_CHANGE, "in regression, the baseline's RMSE minus the model's", GAINS
        ),
        Metric("rmse", Unit.OUTPUT_CHANGE, "of the baseline in `group`", of_table=True),
        Metric(
            "accuracy_gain",
            Unit.SHARE_CHANGE,
            "in multiclass, the model's accuracy minus the baseline's",
            GAINS,
        ),
        Metric("accuracy", Unit.SHARE, "of the baseline in `group`", of_table=True),
        Metric(
            "spread",
            Unit.NUMBER,
            "standard deviation of a feature's additive term, in log-odds or in the target's units",
            of_table=True,
        ),
        Metric("shape", Unit.NUMBER, "that term, `at` a value", of_table=True),
        LEAF,
        RULE,
    ),
    order=30,
    topic=Topic.PERFORMANCE,
    media=TABLES,
    needs=frozenset({"baselines", "groups"}),
    tasks=WITH_OUTCOME,
    outputs=("whole", "each"),
    on_table=True,
)
