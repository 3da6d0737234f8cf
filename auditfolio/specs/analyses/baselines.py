"""Whether a model that people can read would do as well."""

from auditfolio.findings import Detail, Number
from auditfolio.specs.details import Condition
from auditfolio.specs.spec import TOO_FEW, Analysis, Metric, Topic, Unit, Verdict


class Part(Detail):
    """A leaf of the tree, or a rule of the list."""

    conditions: list[Condition]
    # The share of the held-out rows in it, and the model's chance for them.
    support: float
    chance: Number


GAINS = (
    Verdict("better", "notice", "the model is surely better than the baseline"),
    Verdict("worse", "notice", "it is surely worse"),
    Verdict("inconclusive", "open", "neither"),
)
LEAF = Metric[Part](
    "leaf", Unit.SHARE, "the real rate in a leaf of the tree", (TOO_FEW,), Part, of_table=True
)
RULE = Metric[Part](
    "rule", Unit.SHARE, "the real rate under a rule of the list", (TOO_FEW,), Part, of_table=True
)

SPEC = Analysis(
    "baselines",
    (
        Metric("auc_gain", Unit.NUMBER, "the model's AUC less that of the baseline in `group`", GAINS),
        Metric("auc", Unit.NUMBER, "of the baseline in `group`", of_table=True),
        Metric(
            "spread",
            Unit.NUMBER,
            "standard deviation of a feature's additive term, in log-odds",
            of_table=True,
        ),
        Metric("shape", Unit.NUMBER, "that term, `at` a value", of_table=True),
        LEAF,
        RULE,
    ),
    order=30,
    topic=Topic.PERFORMANCE,
    needs=frozenset({"baselines", "groups"}),
    on_table=True,
)
