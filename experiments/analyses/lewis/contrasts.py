"""The two states of a feature that LEWIS compares."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.rescoring import rescore_each
from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats.univariate import halves
from auditfolio.findings import MISSING, RARE
from auditfolio.specs.settings import WithGraph

SCORES = ("necessity", "sufficiency", "necessity_and_sufficiency")
WORSE, BETTER, NEITHER = range(3)
MIN_ROWS = 20
# The most rows that are rescored to rank the states, and to score a feature whose descendants must be drawn.
RANKED_ON = 500
MAX_DRAWN = 3000


@dataclass(frozen=True)
class States:
    """A feature's held-out values, and the code of the state (category or range) that each is in."""

    bins: Bins
    values: np.ndarray
    codes: np.ndarray
    design: Design
    _middles: dict[int, float] = field(default_factory=dict)

    def middle(self, state: int) -> float:
        """Return the value that stands for a state: the category itself, or the median of the range.

        A median is rounded and clipped so that it may be published. The value is cached.
        """
        if state not in self._middles:
            inside = self.codes == state
            column = self.bins.column
            middle = self.design[inside].quantile(self.values[inside], 0.5)
            self._middles[state] = float(middle if column.is_category else column.publishable(middle))
        return self._middles[state]

    def moved_to(self, state: int, rows: np.ndarray) -> np.ndarray:
        """Return the rows' values once moved to `state`. Those already in it keep their own."""
        return np.where(self.codes[rows] == state, self.values[rows], self.middle(state))


@dataclass(frozen=True)
class Contrast:
    """Two states of a feature, and the held-out rows on which to score them."""

    states: States
    better: int
    worse: int
    rows: np.ndarray
    # What is held fixed where the model cannot be called.
    adjusted: list[str]

    @property
    def name(self) -> str:
        return self.states.bins.column.name

    @cached_property
    def arms(self) -> np.ndarray:
        """For each held-out row, whether it is in the BETTER state, the WORSE, or NEITHER."""
        codes = self.states.codes
        return np.select([codes == self.better, codes == self.worse], [BETTER, WORSE], NEITHER)


def choose(responses: Responses, name: str, adjusted: list[str]) -> Contrast | None:
    """Return the contrast between the states with the highest and the lowest rate of acceptance.

    The rates come from rescoring or, if the model cannot be called, from a regression on `adjusted`. Returns
    None without two states that are common enough; missing and pooled rare values never count. With more than
    two states, the pair is chosen on half of the people and scored on the rest. If descendants must be drawn,
    it is scored on a sample.
    """
    context = responses.context
    values = context.dataset.values(name)
    design = context.dataset.test.design
    bins = Bins.of(context.dataset.column(name), values)
    codes = bins.codes(values)
    states = States(bins, values, codes, design)

    def common(*parts: np.ndarray) -> list[int]:
        """Return the named states that have at least MIN_ROWS rows in each of these sets of indices."""
        named = [code for code in np.unique(codes) if bins.state(code).value not in (MISSING, RARE)]
        return [code for code in named if all((codes[part] == code).sum() >= MIN_ROWS for part in parts)]

    choosing = scoring = np.arange(len(codes))
    if len(common(scoring)) > 2:
        first_half = halves(design.people, context.rng())
        choosing = np.flatnonzero(first_half)
        scoring = np.flatnonzero(~first_half)
    if context.model.scorer and responses.responding([name]):
        sample = _at_most(context, scoring, MAX_DRAWN)
        # A rare state can need every row.
        scoring = sample if len(common(choosing, sample)) >= 2 else scoring
    if len(candidates := common(choosing, scoring)) < 2:
        return None
    if context.model.scorer:
        rows = _at_most(context, choosing, RANKED_ON)
        worlds = rescore_each(
            responses, name, rows, np.array([[states.moved_to(code, rows)] for code in candidates])
        )
        rates = np.array([design[rows].mean(context.favourable(world.answers[0])) for world in worlds])
    else:
        rows = choosing[np.isin(codes[choosing], candidates)]
        confounders = adjustment_matrix(context.dataset, adjusted, rows)
        terms = np.column_stack([codes[rows, None] == candidates, confounders])
        weighted = terms * design[rows].relative[:, None]
        accepted = context.favourable(context.model.decisions)[rows]
        rates = np.linalg.lstsq(weighted.T @ terms, accepted @ weighted, rcond=1e-10)[0][: len(candidates)]
    ranked = np.argsort(rates.round(9), kind="stable")
    return Contrast(states, candidates[ranked[-1]], candidates[ranked[0]], scoring, adjusted)


def effective_count(design: Design) -> float:
    """Return the number of rows, discounted for unequal weights."""
    return len(design) * design.effective_people / design.head_count


def _at_most(context: Context[WithGraph], rows: np.ndarray, count: int) -> np.ndarray:
    """Return a sorted random sample of at most `count` of these indices."""
    return np.sort(context.rng().permutation(rows)[:count])
