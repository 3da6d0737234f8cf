"""What counts as an error in each task, how much is expected, and when a slice has significantly more."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import expected_outcomes

# The whole interval must lie this far above what is expected: every fitted model is a little off somewhere.
# For regression it is a share of the usual error.
MARGIN = 0.02
REGRESSION_MARGIN = 0.2
# The usual error is a linear spline of the prediction, with up to so many pieces of so many people each.
MAX_PIECES = 8
PEOPLE_PER_PIECE = 100
# Nowhere is the usual error taken for less than this part of its mean.
MIN_USUAL = 0.1
# A wider slice than the weak one is often chosen. In trials that costs about as
# much as this factor on the standard error.
DILUTION = 1.2


@dataclass(frozen=True)
class Errors(ABC):
    """The observed and the expected error of each held-out row that has an outcome."""

    observed: np.ndarray
    expected: np.ndarray
    design: Design

    @property
    @abstractmethod
    def metric(self) -> str:
        """The name of the metric that is the mean error in a slice."""

    @property
    @abstractmethod
    def detectable_metric(self) -> str:
        """The name of the metric that is the search's minimum detectable excess."""

    @property
    @abstractmethod
    def large(self) -> float:
        """The excess that a search must be able to find, or else be inconclusive."""

    @property
    @abstractmethod
    def unit(self) -> float:
        """The typical size of one error, which scales the search's statistics."""

    @property
    @abstractmethod
    def sizes(self) -> np.ndarray:
        """The increasing grid of excesses from which the minimum detectable one is chosen."""

    @property
    @abstractmethod
    def allowance(self) -> np.ndarray:
        """How far each row's error may exceed the expected one without counting."""

    @property
    @abstractmethod
    def variance(self) -> np.ndarray:
        """The variance of each row's error under the null hypothesis."""

    @abstractmethod
    def is_significant(self, rows: np.ndarray, alpha: float) -> bool:
        """Return whether the errors of these rows significantly exceed what is expected and allowed."""

    @abstractmethod
    def sampling(self, inside: np.ndarray, tested: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the standard error, and the distance down to the lower bound, for each excess in `sizes`.

        `inside` is a mask of the slice's rows, and `tested` has the indices of those that confirm it.
        """

    @property
    def metric_sign(self) -> int:
        """1 if a larger error raises `metric`, and −1 if it lowers it."""
        return 1

    @property
    def overall(self) -> float:
        """The excess of errors over all rows, which is miscalibration and so is not held against a slice."""
        return 0

    @property
    def absorption(self) -> float:
        """How much the limit rises for each unit of extra error among rows with similar scores."""
        return 1

    @cached_property
    def surplus(self) -> np.ndarray:
        """Each row's error beyond the expected one, the overall excess and the allowance."""
        return np.asarray(self.observed - self.expected - self.overall - self.allowance)


class WrongDecisions(Errors):
    """Classification errors: whether each decision is wrong, and the probability expected for that."""

    metric = "error_rate"
    detectable_metric = "detectable_excess"
    # This doubles the errors of a good model.
    large = 0.15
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

    def is_significant(self, rows: np.ndarray, alpha: float) -> bool:
        allowed = self.design[rows].mean(self.expected[rows]) + self.overall + MARGIN
        return bool(intervals.Rate.of(self.observed[rows], self.design[rows]).estimate(alpha).low > allowed)

    def sampling(self, inside: np.ndarray, tested: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Return binomial standard errors and exact margins. A margin is infinite at a rate of 1 or more.

        Both arrays have an entry for each of `sizes`. The rate is the expected one `inside` the slice, plus
        the overall excess and that size. The `tested` rows give the sample size.
        """
        rates = self.design[inside].mean(self.expected[inside]) + self.overall + self.sizes
        n = intervals.Rate.of(self.observed[tested], self.design[tested]).effective_n
        capped = np.minimum(rates, 1 - 1e-6)
        margin = capped - special.betaincinv(capped * n, n - capped * n + 1, alpha / 2)
        return np.sqrt(capped * (1 - capped) / n), np.where(rates < 1, margin, np.inf)


@dataclass(frozen=True)
class RegressionErrors(Errors):
    """Regression errors of one kind.

    `sign` is 1 for predictions that are too high, −1 for too low, and 0 for absolute errors. `usual` is the
    mean absolute error at each row's prediction.
    """

    usual: np.ndarray
    sign: int

    absorption = 1 + REGRESSION_MARGIN

    @property
    def metric(self) -> str:
        return "bias" if self.sign else "mae"

    @property
    def detectable_metric(self) -> str:
        return f"detectable_{self.metric}"

    @property
    def metric_sign(self) -> int:
        return self.sign or 1

    @property
    def large(self) -> float:
        return self.unit

    @cached_property
    def unit(self) -> float:
        return float(self.design.mean(self.usual))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.arange(1, 101) / 20 * self.unit

    @cached_property
    def allowance(self) -> np.ndarray:
        return REGRESSION_MARGIN * self.usual

    @cached_property
    def variance(self) -> np.ndarray:
        return self.usual**2 * self.design.variance((self.observed - self.expected) / self.usual)

    def is_significant(self, rows: np.ndarray, alpha: float) -> bool:
        """Whether the rows' mean surplus is significantly over 0, by a one-sided t-test at `alpha` / 2."""
        error, people = intervals.standard_error(self.surplus[rows], self.design[rows])
        margin = special.stdtrit(max(people - 1, 1), 1 - alpha / 2) * error
        return bool(self.design[rows].mean(self.surplus[rows]) > margin)

    def sampling(self, inside: np.ndarray, tested: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """Return standard errors inflated by DILUTION, and their margins from Student's t.

        They grow with the excess for absolute errors, and are constant for a bias. Both arrays have an entry
        for each of `sizes`, and the margins are one-sided at `alpha` / 2.
        """
        error, people = intervals.standard_error(self.surplus[tested], self.design[tested])
        # Larger errors also vary more, while a bias only shifts them.
        growth = (not self.sign) * self.sizes / self.design[inside].mean(self.usual[inside])
        errors = DILUTION * max(error, 1e-9 * self.unit) * (1 + growth)
        return errors, special.stdtrit(max(people - 1, 1), 1 - alpha / 2) * errors


def wrong_decisions(model: Model, test: Rows) -> WrongDecisions:
    """Return which labelled rows a classifier gets wrong, and the probability expected for each.

    That comes from its probabilities, or from its scores in a binary task. Otherwise it is the error rate of
    the rows with the same decision.
    """
    known = test.labelled
    decisions = model.decisions[known]
    design = test.outcome_design[known]
    wrong = decisions != test.y[known]
    if isinstance(model, Classifier) and model.card.is_probability:
        return WrongDecisions(wrong, 1 - model.scores[known], design)
    if isinstance(model, Classifier) or not model.card.has_scores:
        # All that is known of a row is its decision, so it is held to the others with that decision.
        peers = np.unique(decisions, return_inverse=True)[1]
        rates = np.bincount(peers, wrong * design.relative) / np.bincount(peers, design.relative)
        return WrongDecisions(wrong, rates[peers], design)
    probabilities = expected_outcomes(model.scores, model.card.is_probability, test)[known]
    return WrongDecisions(wrong, np.where(decisions, 1 - probabilities, probabilities), design)


def regression_errors(model: Model, test: Rows) -> list[RegressionErrors]:
    """Return a regression model's three kinds of error: too high, too low, and absolute.

    They cover the labelled rows. What is expected of a row is fitted from the errors at similar predictions,
    and is never negative.
    """
    known = test.labelled
    predictions = model.scores[known]
    design = test.design[known]
    errors = predictions - test.y[known]
    bias, size = (_linear_spline_fit(values, predictions, design) for values in (errors, np.abs(errors)))
    # A model without errors still has those of rounding.
    usual = np.maximum(size, max(MIN_USUAL * design.mean(np.abs(errors)), 1e-6 * model.output.scale))
    # A slice that is right on average is unbiased, even if all others are biased the other way.
    signed = [
        RegressionErrors(sign * errors, np.maximum(sign * bias, 0), design, usual, sign) for sign in (1, -1)
    ]
    return [*signed, RegressionErrors(np.abs(errors), usual, design, usual, 0)]


def pieces(design: Design) -> int:
    """Return the number of spline pieces that the effective number of people supports."""
    return int(np.clip(design.effective_people // PEOPLE_PER_PIECE, 1, MAX_PIECES))


def _linear_spline_fit(values: np.ndarray, predictions: np.ndarray, design: Design) -> np.ndarray:
    """Return the fitted values of a weighted linear spline of `values` on `predictions`.

    Unlike bins, it follows errors that keep growing within the top bin.
    """
    knots = design.quantile(predictions, np.arange(pieces(design)) / pieces(design))
    hinges = np.maximum(predictions[:, None] - knots, 0) / (predictions.std() or 1)
    basis = np.column_stack([np.ones(len(values)), hinges])
    root = np.sqrt(design.relative)
    return np.asarray(basis @ np.linalg.lstsq(basis * root[:, None], values * root)[0])
