"""Copy a black-box model that proves to be additive, as a scorecard or a logistic regression is.

Such a model's margin is a sum of one term for each column. Changing one column of one row reveals that
column's terms, so the copy costs one call for each distinct value. It is used only where it is seen to agree
with the model.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, softmax

from auditfolio.experiments.models.fast.scorer import BATCH, Scorer
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import ClassProbability

# Probabilities are kept this far from 0 and 1, where log-odds are infinite.
EDGE = 1e-12
# A row is checked in this many mixes with background rows.
MIXES = 32
# The copy may differ by this much in log-odds, and by the rounding of a 32-bit probability.
LOG_ODDS_TOLERANCE = 1e-4
FLOAT32_ROUNDING = 3e-7
# Libraries that add in 32 bits differ from our sums by less than this share of an output's scale.
ROUNDING = 1e-5


@dataclass(frozen=True)
class Margins:
    """The margins in which a model may be additive, and how they give the score that is explained."""

    # From rows to margins, of shape (rows, margins), and from those to the score of each row.
    of_rows: Scorer
    to_score: Callable[[np.ndarray], np.ndarray]
    # From scores to how far a copy may be from each.
    tolerance: Callable[[np.ndarray], np.ndarray | float]

    @classmethod
    def of(cls, model: Model, unit: str) -> "Margins":
        """Return the model's margins in the `unit` "log-odds" or "score".

        A multiclass model in log-odds has a margin for each class, as in a softmax. Otherwise the only margin
        is the score itself.
        """
        scorer = model.scorer
        if unit == "score":
            tolerance = ROUNDING * model.output.scale
            return cls(lambda x: model.predict(x)[:, None], np.ravel, lambda _: tolerance)
        if not isinstance(scorer, ClassProbability):
            return cls(lambda x: finite_logit(model.predict(x))[:, None], np.ravel, _log_odds_tolerance)

        def of_rows(x: np.ndarray) -> np.ndarray:
            logarithms = np.log(scorer.all(x).clip(np.finfo(float).tiny))
            return np.asarray(logarithms - logarithms[:, :1])

        def to_score(margins: np.ndarray) -> np.ndarray:
            # Reducing over the first axis is several times faster than over a short last one.
            return finite_logit(softmax(np.ascontiguousarray(margins.T), 0)[list(scorer.members)].sum(0))

        return cls(of_rows, to_score, _log_odds_tolerance)

    def in_batches(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([self.of_rows(x[start : start + BATCH]) for start in range(0, len(x), BATCH)])


def finite_logit(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(logit(probabilities.clip(EDGE, 1 - EDGE)))


def _log_odds_tolerance(log_odds: np.ndarray) -> np.ndarray:
    # The second factor is the slope of the log-odds in the probability.
    return np.asarray(LOG_ODDS_TOLERANCE + FLOAT32_ROUNDING * (2 + 2 * np.cosh(log_odds)))


@dataclass(frozen=True)
class AdditiveCopy:
    """An additive model for the values in some rows. It scores those values by their `codes`."""

    margins: Margins
    # The rows, with each value replaced by its index in `values` and `terms`.
    codes: np.ndarray
    values: np.ndarray
    # The shapes are (values, margins) and (margins,).
    terms: np.ndarray
    intercept: np.ndarray

    @classmethod
    def of(cls, margins: Margins, background: np.ndarray, x: np.ndarray) -> "AdditiveCopy":
        """Return the copy for the rows of `background`, followed by those of `x`. It is not yet checked."""
        rows = np.vstack([background, x])
        # Log-odds are measured most exactly near 0.
        of_background = margins.in_batches(background)
        nearest = np.abs(of_background).sum(1).argmin()
        codes = np.empty(rows.shape, np.intp)
        values = np.empty(0)
        terms = []
        for column in range(rows.shape[1]):
            distinct, indices = np.unique(rows[:, column], return_inverse=True)
            changed = np.tile(background[nearest], (len(distinct), 1))
            changed[:, column] = distinct
            codes[:, column] = len(values) + indices
            values = np.append(values, distinct)
            terms.append(margins.in_batches(changed) - of_background[nearest])
        return cls(margins, codes, values, np.concatenate(terms), of_background[nearest])

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """Return the score of each row of codes, which may be given as floats."""
        by_column = codes.astype(np.intp).T
        return self.margins.to_score(self.intercept + self.terms.take(by_column, 0).sum(0))

    def walks(self, codes: np.ndarray, background: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return the scores as each row of codes in `background` turns into each row of `codes`.

        `positions` gives each column's index in each background row's order of changes. The shape is (rows,
        background, columns + 1).
        """
        order = np.argsort(positions, axis=1)
        before = self.terms[np.take_along_axis(background.astype(np.intp), order, 1)]
        steps = np.empty((len(codes), len(background), order.shape[1] + 1, len(self.intercept)))
        steps[:, :, 0] = self.intercept + before.sum(1)
        steps[:, :, 1:] = self.terms[codes.astype(np.intp)][:, order] - before
        margins = steps.cumsum(2)
        return self.margins.to_score(margins.reshape(-1, len(self.intercept))).reshape(margins.shape[:-1])

    def agrees(self, codes: np.ndarray) -> np.ndarray:
        """Return whether the model itself gives each row of codes the same score."""
        own = self.margins.to_score(self.margins.in_batches(self.values[codes]))
        return np.asarray(np.abs(self(codes) - own) <= self.margins.tolerance(own))

    def agrees_along_mixes(self, background: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Return whether the copy agrees on each row of codes, and on its mixes with rows of `background`.

        Every row gets the same mixes, so that its result does not depend on the others.
        """
        rng = np.random.default_rng(0)
        is_own = rng.random((MIXES, codes.shape[1])) < rng.random((MIXES, 1))
        is_own[0] = True
        mixed = np.where(is_own, codes[:, None], rng.choice(background, MIXES))
        return np.asarray(self.agrees(mixed.reshape(-1, codes.shape[1])).reshape(-1, MIXES).all(1))


def additive_unit(model: Model, probe: np.ndarray) -> str | None:
    """Return "log-odds" or "score" if a copy in that unit agrees with the model on every row of `probe`.

    It is None if neither does, or if the model has a fast form and so needs no copy.
    """
    if model.fast:
        return None
    for unit in ("log-odds", "score") if model.output.span == 1 else ("score",):
        copy = AdditiveCopy.of(Margins.of(model, unit), probe, probe[:0])
        if copy.agrees(copy.codes).all():
            return unit
    return None
