"""What counts as an error in each task, how much of it is expected, and when a slice surely has more."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.classes import Classifier
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import expected_outcomes

# The whole interval must lie this far above what is expected: every fitted model is a little off somewhere.
# For an amount it is a share of the usual error.
MARGIN, AMOUNT_MARGIN = 0.02, 0.2
# The usual error follows the prediction in a line of up to so many pieces, each with so many rows.
MAX_PIECES, ROWS_A_PIECE = 8, 100
# Nowhere is the usual error taken for less than this part of its mean.
LEAST_USUAL = 0.1
# A wider slice than the weak one is often chosen. In trials that costs about as
# much as this factor on the standard error.
DILUTION = 1.2


@dataclass(frozen=True)
class Errors(ABC):
    """Of the held-out rows that have an outcome."""

    observed: np.ndarray
    expected: np.ndarray
    design: Design

    @property
    @abstractmethod
    def unit(self) -> float:
        """About the size of one error."""

    @property
    @abstractmethod
    def sizes(self) -> np.ndarray:
        """The excesses, rising, from which the detectable one is taken."""

    @property
    @abstractmethod
    def allowance(self) -> np.ndarray:
        """How far beyond what is expected each row may go."""

    @property
    @abstractmethod
    def variance(self) -> np.ndarray:
        """Of each row's error, where nothing is amiss."""

    @abstractmethod
    def surely_exceed(self, rows: np.ndarray, alpha: float) -> bool: ...

    @abstractmethod
    def sampling(self, inside: np.ndarray, tested: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """For each of `sizes` in a slice: the standard error in its `tested` rows, and how far below the
        estimate the interval ends."""

    @property
    def overall(self) -> float:
        """What the model misjudges everywhere is a matter of calibration, and no slice's fault."""
        return 0

    @property
    def absorption(self) -> float:
        """How far the bar rises with the errors at like scores."""
        return 1

    @cached_property
    def surplus(self) -> np.ndarray:
        return np.asarray(self.observed - self.expected - self.overall - self.allowance)


class WrongDecisions(Errors):
    unit = 1
    sizes = np.arange(1, 100) / 100

    @cached_property
    def overall(self) -> float:
        return max(0.0, float(self.design.mean(self.observed - self.expected)))

    @cached_property
    def allowance(self) -> np.ndarray:
        return np.full(len(self.design), MARGIN)

    @cached_property
    def variance(self) -> np.ndarray:
        return np.maximum(self.expected * (1 - self.expected), 0.01)

    def surely_exceed(self, rows: np.ndarray, alpha: float) -> bool:
        allowed = self.design[rows].mean(self.expected[rows]) + self.overall + MARGIN
        return bool(intervals.Rate.of(self.observed[rows], self.design[rows]).estimate(alpha).low > allowed)

    def sampling(self, inside: np.ndarray, tested: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        rates = self.design[inside].mean(self.expected[inside]) + self.overall + self.sizes
        n = intervals.Rate.of(self.observed[tested], self.design[tested]).effective_n
        held = np.minimum(rates, 1 - 1e-6)
        margin = held - special.betaincinv(held * n, n - held * n + 1, alpha / 2)
        return np.sqrt(held * (1 - held) / n), np.where(rates < 1, margin, np.inf)


@dataclass(frozen=True)
class Misses(Errors):
    """An amount's errors in one direction: `sign` is 1 for predictions that are too high, −1 for those too
    low, and 0 for their size either way. `usual` is the mean size at such a prediction."""

    usual: np.ndarray
    sign: int

    absorption = 1 + AMOUNT_MARGIN

    @cached_property
    def unit(self) -> float:
        return float(self.design.mean(self.usual))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.arange(1, 101) / 20 * self.unit

    @cached_property
    def allowance(self) -> np.ndarray:
        return AMOUNT_MARGIN * self.usual

    @cached_property
    def variance(self) -> np.ndarray:
        return self.usual**2 * self.design.variance((self.observed - self.expected) / self.usual)

    def surely_exceed(self, rows: np.ndarray, alpha: float) -> bool:
        error, people = intervals.standard_error(self.surplus[rows], self.design[rows])
        margin = special.stdtrit(max(people - 1, 1), 1 - alpha / 2) * error
        return bool(self.design[rows].mean(self.surplus[rows]) > margin)

    def sampling(self, inside: np.ndarray, tested: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        error, people = intervals.standard_error(self.surplus[tested], self.design[tested])
        # Larger errors also vary more, while a lean only moves them.
        errors = (
            DILUTION
            * max(error, 1e-9 * self.unit)
            * (1 + (not self.sign) * self.sizes / self.design[inside].mean(self.usual[inside]))
        )
        return errors, special.stdtrit(max(people - 1, 1), 1 - alpha / 2) * errors


def wrong_decisions(model: Model, test: Rows) -> WrongDecisions:
    known = test.labelled
    decisions, design = model.decisions[known], test.design[known]
    wrong = decisions != test.y[known]
    if isinstance(model, Classifier) and model.card.is_probability:
        return WrongDecisions(wrong, 1 - model.scores[known], design)
    if isinstance(model, Classifier) or not model.card.has_scores:
        # All that is known of a row is its decision, so it is held to the others with that decision.
        peers = np.unique(decisions, return_inverse=True)[1]
        rates = np.bincount(peers, wrong * design.relative) / np.bincount(peers, design.relative)
        return WrongDecisions(wrong, rates[peers], design)
    chances = expected_outcomes(model.scores, model.card.is_probability, test)[known]
    return WrongDecisions(wrong, np.where(decisions, 1 - chances, chances), design)


def misses(model: Model, test: Rows) -> list[Misses]:
    """Too high, too low, and too large."""
    known = test.labelled
    predictions, design = model.scores[known], test.design[known]
    errors = predictions - test.y[known]
    lean, size = (_usual(values, predictions, design) for values in (errors, np.abs(errors)))
    # A model without errors still has those of rounding.
    usual = np.maximum(size, max(LEAST_USUAL * design.mean(np.abs(errors)), 1e-6 * model.output.scale))
    # A slice that is right on average does not lean, though all others may lean the other way.
    leans = [Misses(sign * errors, np.maximum(sign * lean, 0), design, usual, sign) for sign in (1, -1)]
    return [*leans, Misses(np.abs(errors), usual, design, usual, 0)]


def pieces(design: Design) -> int:
    return int(np.clip(design.effective_people // ROWS_A_PIECE, 1, MAX_PIECES))


def _usual(values: np.ndarray, predictions: np.ndarray, design: Design) -> np.ndarray:
    """A broken line, not bands: errors that grow with the prediction do so within the top band too."""
    knots = design.quantile(predictions, np.arange(pieces(design)) / pieces(design))
    hinges = np.maximum(predictions[:, None] - knots, 0) / (predictions.std() or 1)
    basis, root = np.column_stack([np.ones(len(values)), hinges]), np.sqrt(design.relative)
    return np.asarray(basis @ np.linalg.lstsq(basis * root[:, None], values * root)[0])
