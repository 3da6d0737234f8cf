"""Necessity and sufficiency from the model's own decisions, with each row put in both states."""

import numpy as np

from auditfolio.experiments.analyses.lewis.contrasts import BETTER, SCORES, WORSE, Contrast, effective_count
from auditfolio.experiments.causal.rescoring import World, mean_over, rescore_each
from auditfolio.experiments.causal.responses import Bounds, Responses
from auditfolio.experiments.stats import intervals

# Draws of the descendants for each row. More would narrow the bounds a little, at a proportional cost.
DRAWS = 4


class Rescored:
    """The scores of one contrast: exact if the feature causes no other input, and else bounds."""

    def __init__(self, responses: Responses, contrast: Contrast) -> None:
        """Rescore the contrast's rows at once, in its better state and in its worse.

        `redrawn` names the inputs that respond to the feature. If there are any, each row gets DRAWS draws.
        """
        self._context = responses.context
        self._arms = contrast.arms
        self.redrawn = responses.responding([contrast.name])
        rows = contrast.rows
        shape = (DRAWS if self.redrawn else 1, 1)
        moved = [contrast.states.moved_to(state, rows) for state in (contrast.better, contrast.worse)]
        self._worlds = rescore_each(
            responses, contrast.name, rows, np.array([np.tile(own, shape) for own in moved])
        )

    def scores(self, rows: np.ndarray) -> dict[str, tuple[Bounds, int]]:
        """Return the bounds on each score, and its number of rows. A score with no denominator is left out.

        `rows` must be among the contrast's. Necessity counts those accepted in the better state, and
        sufficiency those refused in the worse. The two bounds are equal unless other inputs are redrawn.
        """
        context = self._context
        arms = self._arms[rows]
        accepted = context.favourable(context.model.decisions)
        result = {}
        better = rows[arms == BETTER]
        worse = rows[arms == WORSE]
        denominators = better[accepted[better]], worse[~accepted[worse]], rows
        for score, among, in_denominator in zip(SCORES, (better, worse, rows), denominators, strict=True):
            if not len(in_denominator):
                continue
            bounds = self._drawn(score, among) if self.redrawn else self._exact(in_denominator)
            if bounds:
                result[score] = bounds, len(in_denominator)
        return result

    def _in_both(self, rows: np.ndarray) -> tuple[list[World], np.ndarray, np.ndarray]:
        """Return the two worlds, who is accepted in the better, and who is refused in the worse.

        The last two are 0 or 1, with shape (draws, rows).
        """
        worlds = [world.among(rows) for world in self._worlds]
        with_it, without = (self._context.favourable(world.answers) for world in worlds)
        return worlds, with_it * 1.0, ~without * 1.0

    def _exact(self, rows: np.ndarray) -> Bounds:
        """Return the share of these rows that are accepted in the better state and refused in the worse.

        Both bounds are that weighted share. It uses only the first draw, so no input may be redrawn.
        """
        _, gains, loses = self._in_both(rows)
        share = intervals.rate((gains * loses)[0] == 1, self._context.dataset.test.design[rows])
        return Bounds(share.value, share.value, share.low, share.high)

    def _drawn(self, score: str, rows: np.ndarray) -> Bounds | None:
        """Return a score's Fréchet bounds, or None if its denominator is 0.

        For each row they are max(0, gains + loses - 1) and min(gains, loses). The row's other draws decide
        which side of the max or min counts, so that noise cannot narrow the bounds.
        """
        worlds, gains, loses = self._in_both(rows)
        design = self._context.dataset.test.design
        zeros = np.zeros(gains.shape)
        # Each score's denominator, as one term for each world.
        denominators = (gains, zeros), (zeros, loses), (zeros + 1, zeros)
        denominator_terms = denominators[SCORES.index(score)]
        row_design = design[rows]
        if not (denominator := float(row_design.mean(denominator_terms[0] + denominator_terms[1]).mean())):
            return None
        other_gains, other_loses = (side.sum(0) - side for side in (gains, loses))
        helps = other_gains + other_loses >= DRAWS - 1
        gains_less = other_gains <= other_loses
        ends = []
        for terms in ((helps * gains, helps * (loses - 1)), (gains_less * gains, ~gains_less * loses)):
            value = float(row_design.mean(terms[0] + terms[1]).mean()) / denominator
            # The delta method for a ratio; and an exact interval, since a share of 0 or 1 shows no spread.
            error = mean_over(
                worlds,
                [term - value * part for term, part in zip(terms, denominator_terms, strict=True)],
                design,
            )
            exact = intervals.clopper_pearson(np.clip(value, 0, 1), denominator * effective_count(row_design))
            limits = (
                min(value + error.low / denominator, exact[0]),
                max(value + error.high / denominator, exact[1]),
            )
            ends.append(np.clip([value, *limits], 0, 1).tolist())
        (lower, low, least_high), (upper, _, high) = ends
        return Bounds(lower, max(lower, upper), low, max(least_high, high))
