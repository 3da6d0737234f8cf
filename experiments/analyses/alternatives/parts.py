"""Splits the rows into those for fitting, choosing and confirming alternatives."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Rows
from auditfolio.specs.analyses.alternatives import Narrowing

MAX_FITTED = 30_000
MAX_CHOSEN_ON = 20_000
# The share of the held-out people on whom to choose: with training rows to fit on, and without.
SPENT = 1 / 3
SPENT_ON_BOTH = 1 / 2


@dataclass(frozen=True)
class Parts:
    """The three sets of rows. No person in `confirming` is in either of the others."""

    # None where there are no training rows. Learners are then fitted on `choosing`, fold by fold.
    fitting: Rows | None
    choosing: Rows
    # The audited model's decisions for the `choosing` rows.
    flagged: np.ndarray
    # A mask of the held-out rows that are left to confirm on.
    confirming: np.ndarray


def parts_of(context: Context[Narrowing]) -> Parts:
    """Return the rows on which alternatives are fitted, chosen and confirmed.

    They are fitted on training rows, and `fitting` is None if those lack one of the outcomes. They are chosen
    on validation rows, and confirmed on all held-out rows. For a supplied model, they are instead chosen on
    up to a third of the held-out people (half if there are no rows to fit on), and confirmed on the rest.
    Large sets of rows for fitting or choosing are sampled.
    """
    dataset = context.dataset
    model = context.model
    rng = context.rng()
    fitting = dataset.train.at_most(MAX_FITTED, rng) if len(np.unique(dataset.train.y)) > 1 else None
    if not model.card.supplied:
        choosing = dataset.validation.at_most(MAX_CHOSEN_ON, rng)
        return Parts(fitting, choosing, model.decide(choosing.x), np.ones(len(dataset.test), bool))
    # A supplied model may have been fitted on any earlier row, and would look too good there.
    people = np.unique(dataset.test.people)
    if fitting:
        share = min(SPENT, MAX_CHOSEN_ON / len(dataset.test))
    else:
        share = min(SPENT_ON_BOTH, 2 * MAX_CHOSEN_ON / len(dataset.test))
    spent = np.isin(dataset.test.people, rng.permutation(people)[: round(share * len(people))])
    return Parts(fitting, dataset.test.take(spent), model.decisions[spent], ~spent)
