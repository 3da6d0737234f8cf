"""Necessity and sufficiency from the model's own decisions, with each row put in both states."""

import numpy as np

from auditfolio.experiments.analyses.lewis.contrasts import BETTER, SCORES, WORSE, Contrast, effective_count
from auditfolio.experiments.causal.rescoring import World, mean_over, rescore_each
from auditfolio.experiments.causal.responses import Bounds, Responses
from auditfolio.experiments.stats import intervals

# Of the descendants, for each row. More would narrow the bounds a little, at as many times the cost.
DRAWS = 4


class Rescored:
    """The scores of one contrast: exact if the feature causes no other input, and else bounds."""

    def __init__(self, responses: Responses, contrast: Contrast) -> None:
        self._context, self._arms = responses.context, contrast.arms
        self.redrawn = responses.responding([contrast.name])
        rows, shape = contrast.rows, (DRAWS if self.redrawn else 1, 1)
        moved = [contrast.states.moved_to(state, rows) for state in (contrast.better, contrast.worse)]
        self._worlds = rescore_each(
            responses, contrast.name, rows, np.array([np.tile(own, shape) for own in moved])
        )

    def scores(self, rows: np.ndarray) -> dict[str, tuple[Bounds, int]]:
        """Each score that has rows to ask about, with their number."""
        context, arms = self._context, self._arms[rows]
        accepted, result = context.favourable(context.model.decisions), {}
        better, worse = rows[arms == BETTER], rows[arms == WORSE]
        askable = better[accepted[better]], worse[~accepted[worse]], rows
        for score, among, asked in zip(SCORES, (better, worse, rows), askable, strict=True):
            if len(asked) and (found := self._drawn(score, among) if self.redrawn else self._exact(asked)):
                result[score] = found, len(asked)
        return result

    def _in_both(self, rows: np.ndarray) -> tuple[list[World], np.ndarray, np.ndarray]:
        """The two worlds, who is accepted in the better, and who is refused in the worse."""
        worlds = [world.among(rows) for world in self._worlds]
        with_it, without = (self._context.favourable(world.answers) for world in worlds)
        return worlds, with_it * 1.0, ~without * 1.0

    def _exact(self, rows: np.ndarray) -> Bounds:
        _, gains, loses = self._in_both(rows)
        share = intervals.rate((gains * loses)[0] == 1, self._context.dataset.test.design[rows])
        return Bounds(share.value, share.value, share.low, share.high)

    def _drawn(self, score: str, rows: np.ndarray) -> Bounds | None:
        """Fréchet's bounds for each row, max(0, gains + loses - 1) and min(gains, loses), summed.

        Which side of a max or min counts is settled by the row's other draws, so noise cannot narrow them.
        """
        worlds, gains, loses = self._in_both(rows)
        design, nothing = self._context.dataset.test.design, np.zeros(gains.shape)
        base = dict(zip(SCORES, ((gains, nothing), (nothing, loses), (nothing + 1, nothing)), strict=True))[
            score
        ]
        own = design[rows]
        if not (whole := float(own.mean(base[0] + base[1]).mean())):
            return None
        other_gains, other_loses = (side.sum(0) - side for side in (gains, loses))
        helps, gains_less = other_gains + other_loses >= DRAWS - 1, other_gains <= other_loses
        ends = []
        for terms in ((helps * gains, helps * (loses - 1)), (gains_less * gains, ~gains_less * loses)):
            value = float(own.mean(terms[0] + terms[1]).mean()) / whole
            # The delta method for a ratio; and an exact interval, since a share of 0 or 1 shows no spread.
            error = mean_over(
                worlds, [term - value * part for term, part in zip(terms, base, strict=True)], design
            )
            exact = intervals.clopper_pearson(np.clip(value, 0, 1), whole * effective_count(own))
            limits = min(value + error.low / whole, exact[0]), max(value + error.high / whole, exact[1])
            ends.append(np.clip([value, *limits], 0, 1).tolist())
        (lower, low, least_high), (upper, _, high) = ends
        return Bounds(lower, max(lower, upper), low, max(least_high, high))
