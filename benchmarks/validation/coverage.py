"""Whether stated intervals cover the truth."""

from collections.abc import Iterator
from functools import partial

from benchmarks.validation.audits import Trial, found, population
from benchmarks.validation.populations import SETTINGS, truth

COVERED = {
    "AUC": ("performance", ["auc"], None),
    "rates": ("performance", ["selection_rate", "true_positive_rate", "precision"], None),
    "permutation importance": ("permutation_importance", ["auc_drop", "brier_rise"], "x"),
    "dependence importance": ("partial_dependence", ["importance"], "t"),
}


def covered(name: str, seed: int) -> Iterator[Trial]:
    audit, known = population(name, seed), truth(SETTINGS[name].intercept, SETTINGS[name].threshold)
    for label, (analysis, metrics, feature) in COVERED.items():
        for item in found(audit, "true", analysis):
            if item.metric in metrics and item.feature == feature and item.low is not None:
                yield f"covers: {label}", item.low <= known[item.metric] <= item.high


TRIALS = {name: partial(covered, name) for name in SETTINGS}
