"""The rows on which alternatives are fitted, chosen and confirmed. No person is in the last and another."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Rows
from auditfolio.specs.analyses.alternatives import Narrowing

MAX_FITTED = 30_000
MAX_CHOSEN_ON = 20_000
# The share of the held-out people on whom to choose: with training rows to fit on, and without.
SPENT, SPENT_ON_BOTH = 1 / 3, 1 / 2


@dataclass(frozen=True)
class Parts:
    # None where there are no training rows. Learners are then fitted on `choosing`, fold by fold.
    fitting: Rows | None
    choosing: Rows
    # The audited model's decisions for those.
    flagged: np.ndarray
    # Marks the held-out rows that are left to confirm on.
    confirming: np.ndarray


def parts_of(context: Context[Narrowing]) -> Parts:
    dataset, model, rng = context.dataset, context.model, context.rng()
    fitting = dataset.train.at_most(MAX_FITTED, rng) if len(np.unique(dataset.train.y)) > 1 else None
    if not model.card.supplied:
        choosing = dataset.validation.at_most(MAX_CHOSEN_ON, rng)
        return Parts(fitting, choosing, model.decide(choosing.x), np.ones(len(dataset.test), bool))
    # A supplied model may have been fitted on any earlier row, and would look too good there.
    people = np.unique(dataset.test.people)
    share = min(
        SPENT if fitting else SPENT_ON_BOTH, (1 if fitting else 2) * MAX_CHOSEN_ON / len(dataset.test)
    )
    spent = np.isin(dataset.test.people, rng.permutation(people)[: round(share * len(people))])
    return Parts(fitting, dataset.test.take(spent), model.decisions[spent], ~spent)
