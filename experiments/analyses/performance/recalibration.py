"""The calibration slope and intercept: logistic regressions of the outcome on the chances' log-odds."""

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
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import NOT_APPLICABLE

# A chance of 0 or 1 has no log-odds, so none is taken to be nearer to them than this.
LEAST_CHANCE = 1e-6


def figures(context: Context[Settings]) -> Iterator[Finding]:
    if not context.model.card.is_probability:
        return
    test, disclosure = context.dataset.test, context.disclosure
    log_odds, rows = logit(context.model.scores.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)), disclosure.judged
    y, x, design, release = test.y[rows], log_odds[rows], test.design[rows], disclosure.everyone.outcomes
    slope, intercept = (withheld(Finding(metric=f"calibration_{name}")) for name in ("slope", "intercept"))
    if release and disclosure.everyone.by_score:
        # The intercept follows from the total of the outcomes. The slope also sums the positives' log-odds.
        fitted = context.once(("intercept", len(y)), lambda: _coefficient(y, np.ones((len(y), 1)), x, design))
        intercept = fitted.finding(intercept.metric, **set_aside(release))
        if offer_score_sum(disclosure.accounts(), release, log_odds, test.y):
            slope = context.once(("slope", len(y)), lambda: _slope(y, x, design)).updated(
                **set_aside(release)
            )
    yield from (slope, intercept)


def _slope(y: np.ndarray, x: np.ndarray, design: Design) -> Finding:
    if x[y].min() >= x[~y].max() or x[~y].min() >= x[y].max():
        why = "The chances are all alike, or part the outcomes fully, so there is no calibration slope."
        return Finding(metric="calibration_slope", verdict=NOT_APPLICABLE.name, text=why)
    terms = np.column_stack([np.ones(len(y)), x - design.mean(x)])
    return _coefficient(y, terms, np.zeros(len(y)), design).finding("calibration_slope")


def _coefficient(y: np.ndarray, terms: np.ndarray, offset: np.ndarray, design: Design) -> intervals.Estimate:
    """Of the last term, with a sandwich interval. scikit-learn's regression takes no offset."""
    scales = np.sqrt(design.mean(terms.T**2))
    terms, weights = terms / scales, design.relative / len(y)

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        margin = offset + terms @ coefficients
        return weights @ (np.logaddexp(0, margin) - y * margin), (weights * (expit(margin) - y)) @ terms

    def curvature(coefficients: np.ndarray) -> np.ndarray:
        chances = expit(offset + terms @ coefficients)
        return np.asarray((terms.T * weights * chances * (1 - chances)) @ terms)

    start = np.zeros(len(scales))
    best = minimize(loss, start, method="trust-exact", jac=True, hess=curvature, tol=1e-9).x
    influence = (y - expit(offset + terms @ best)) * (terms @ np.linalg.pinv(curvature(best))[-1])
    return intervals.from_influence(best[-1] / scales[-1], influence / scales[-1], design)
