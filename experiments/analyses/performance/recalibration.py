"""The calibration slope and intercept: logistic regressions of the outcome on the predicted log-odds."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.score_sums import offer_score_sum
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.performance import CALIBRATION_MARGINS, DECILES, MISCALIBRATED
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import MIN_ROWS, NOT_APPLICABLE

# Probabilities are clipped to this distance from 0 and 1, where the log-odds are infinite.
MIN_PROBABILITY = 1e-6
# Probabilities are far off if their expected calibration error reaches the first, or else the second as a
# share of the rarer outcome's rate.
LARGE_ERROR = 0.05
LARGE_RELATIVE_ERROR = 0.25


def figures(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the calibration slope and intercept, or nothing if the scores are not probabilities.

    Each is `miscalibrated` only if its whole interval is beyond its margin and the expected calibration error
    is large too. Both are withheld if figures by score are. The slope is also withheld if the privacy
    accounts refuse its sum. It is `not_applicable` if the scores are constant or separate the outcomes.
    """
    if not context.model.card.is_probability:
        return
    test = context.dataset.test
    disclosure = context.disclosure
    log_odds = logit(context.model.scores.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))
    rows = disclosure.outcome_rows
    y = test.y[rows]
    judged_log_odds = log_odds[rows]
    design = test.design[rows]
    release = disclosure.everyone.outcomes
    slope, intercept = (withheld(Finding(metric=f"calibration_{name}")) for name in ("slope", "intercept"))
    if release and disclosure.everyone.by_score:
        # The intercept follows from the total of the outcomes. The slope also sums the positives' log-odds.
        fitted = context.once(
            ("intercept", len(y)), lambda: _coefficient(y, np.ones((len(y), 1)), judged_log_odds, design)
        )
        intercept = fitted.finding(intercept.metric, **set_aside(release))
        if offer_score_sum(disclosure.accounts(), release, log_odds, test.y):
            slope = context.once(("slope", len(y)), lambda: _slope(y, judged_log_odds, design)).updated(
                **set_aside(release)
            )
    is_far_off = _is_far_off(y, context.model.scores[rows], design)
    for finding in (slope, intercept):
        lowest, highest = CALIBRATION_MARGINS[finding.metric]
        low, high = finding.interval
        is_beyond_margin = high < lowest or low > highest
        yield finding.updated(verdict=MISCALIBRATED.name) if is_far_off and is_beyond_margin else finding


def _is_far_off(y: np.ndarray, probabilities: np.ndarray, design: Design) -> bool:
    """Whether the expected calibration error over the deciles is large, on enough rows to tell.

    The slope alone would not do, since a few probabilities of nearly 0 or 1 can move it a long way.
    """
    if len(y) < MIN_ROWS:
        return False
    decile = np.searchsorted(np.quantile(probabilities, np.arange(1, DECILES) / DECILES), probabilities)
    error = np.abs(np.bincount(decile, design.relative * (y - probabilities))).sum() / design.relative.sum()
    rate = design.mean(y)
    return bool(error >= min(LARGE_ERROR, LARGE_RELATIVE_ERROR * min(rate, 1 - rate)))


def _slope(y: np.ndarray, log_odds: np.ndarray, design: Design) -> Finding:
    """Return the calibration slope, which is not applicable if the scores are constant or separate `y`."""
    if log_odds[y].min() >= log_odds[~y].max() or log_odds[~y].min() >= log_odds[y].max():
        why = "The probabilities are constant or separate the outcomes fully, so they have no slope."
        return Finding(metric="calibration_slope", verdict=NOT_APPLICABLE.name, text=why)
    terms = np.column_stack([np.ones(len(y)), log_odds - design.mean(log_odds)])
    return _coefficient(y, terms, np.zeros(len(y)), design).finding("calibration_slope")


def _coefficient(y: np.ndarray, terms: np.ndarray, offset: np.ndarray, design: Design) -> intervals.Estimate:
    """Fit a logistic regression with an offset, and return its last coefficient with a sandwich interval.

    `terms` has shape (rows, terms). scikit-learn is not used because it takes no offset.
    """
    scales = np.sqrt(design.mean(terms.T**2))
    terms = terms / scales
    weights = design.relative / len(y)

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        margin = offset + terms @ coefficients
        return weights @ (np.logaddexp(0, margin) - y * margin), (weights * (expit(margin) - y)) @ terms

    def hessian(coefficients: np.ndarray) -> np.ndarray:
        probabilities = expit(offset + terms @ coefficients)
        return np.asarray((terms.T * weights * probabilities * (1 - probabilities)) @ terms)

    start = np.zeros(len(scales))
    best = minimize(loss_and_gradient, start, method="trust-exact", jac=True, hess=hessian, tol=1e-9).x
    influence = (y - expit(offset + terms @ best)) * (terms @ np.linalg.pinv(hessian(best))[-1])
    return intervals.from_influence(best[-1] / scales[-1], influence / scales[-1], design)
