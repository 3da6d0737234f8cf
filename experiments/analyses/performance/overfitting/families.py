"""What the leakage test compares in each family of tasks. A multiclass model is tested on one class."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.design import Design
from auditfolio.specs.tasks import Family

# A lead in AUC is large if it is significantly over the first, or over the second while it halves the
# rival's shortfall from an AUC of 1.
FAR_LEAD = 0.08
CLEAR_LEAD = 0.03
# A regression often ranks almost perfectly, so there this lead is large if it leaves a twentieth of the
# shortfall. An honest model with more rows can leave a fifth.
SLIGHT_LEAD = 0.01


@dataclass(frozen=True)
class LeakageFamily:
    """How the outcomes are ranked and learnt, and the limits on a model's lead in AUC."""

    # From the outcomes and their design to the booleans of which the AUC is taken.
    binary_outcome: Callable[[np.ndarray, Design], np.ndarray]
    # From the outcomes to what the rivals are fitted to, and LightGBM's objective for that.
    target: Callable[[np.ndarray], np.ndarray]
    objective: str
    # A forest that was fitted on five sixths of the rows reaches this AUC.
    near_perfect_auc: float
    # From this AUC, twice as far from 1, a large lead is doubted even if the rival had a handicap.
    doubtful_auc: float
    # A lead over this is large if it leaves a twentieth of the shortfall. Infinite where no such rule holds.
    slight_lead: float
    # A lead must exceed the control's by this much before it is doubted.
    min_excess: float


BINARY = LeakageFamily(
    binary_outcome=lambda y, _: y,
    target=lambda y: y,
    objective="binary",
    near_perfect_auc=0.95,
    doubtful_auc=0.9,
    slight_lead=math.inf,
    min_excess=CLEAR_LEAD,
)
REGRESSION = LeakageFamily(
    binary_outcome=lambda y, design: y > design.median(y),
    # Ranks keep more information than a median split, and are robust to outliers.
    target=lambda y: rankdata(y) / len(y),
    objective="regression",
    near_perfect_auc=0.98,
    doubtful_auc=0.96,
    slight_lead=SLIGHT_LEAD,
    min_excess=SLIGHT_LEAD,
)
FAMILIES: dict[Family, LeakageFamily] = {"binary": BINARY, "regression": REGRESSION}


def family_of(dataset: Dataset) -> LeakageFamily:
    """Return the LeakageFamily of a binary or regression dataset."""
    return FAMILIES[dataset.task_spec.family]
