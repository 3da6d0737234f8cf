"""LIME (Ribeiro et al., 2016): a local linear surrogate of the model around each case, with its fidelity."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import combinations

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from auditfolio.experiments.context import Case, Context, NotApplicable, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.lime import Weighed
from auditfolio.specs.settings import Settings

POOL_ROWS = 5000
# The probability that a perturbed sample keeps each of the case's values. lime's own sampler redraws every
# feature, and so fits the whole table rather than the case's neighbourhood.
KEEP_PROBABILITY = 0.8
# A run draws enough samples for its terms, within what a slow model can score.
DRAWS_PER_TERM = 5
MIN_DRAWS = 800
MAX_DRAWS = 4000
# lime's default for tables, times the root of the number of features.
KERNEL_WIDTH = 0.75
# The ridge penalty. A term is in few samples, so lime's default of 1 would shrink it by several per cent.
PENALTY = 0.1
RUNS = 5
# Stability is the overlap between the runs' top features, taking this many from each.
TOP_FEATURES = 3
POOR_FIT = 0.5
# Scores that differ by less than this share of their scale are the same but for rounding.
FLAT = 1e-9
# The term of a value that equals the case's own.
UNCHANGED = -1


def run(context: Context[Settings]) -> Result:
    """Return each case's LIME feature weights, with the surrogate's fidelity and its stability across runs.

    Raises NotApplicable if there are no cases or the model cannot be called.
    """
    context.need_model()
    if not context.cases:
        raise NotApplicable("There are too few held-out rows to build a composite case.")
    pool = context.sample(POOL_ROWS)
    bins = [
        Bins.of(column, values) for column, values in zip(context.dataset.features, pool.x.T, strict=True)
    ]
    return Result([finding for case in context.cases for finding in _findings(context, case, pool, bins)])


def _findings(context: Context[Settings], case: Case, pool: Rows, bins: list[Bins]) -> Iterator[Finding]:
    """Yield a case's feature weights, the surrogate's fidelity (R²), and the stability across runs.

    Weights and fidelity are means over the runs, and a fidelity under POOR_FIT has the verdict `poor`.
    Stability is the mean share of their top features that two runs have in common.
    """
    weights, fidelities = _explain(context, case.x, pool, bins)
    runs = Design(np.arange(RUNS))
    for index, feature_bins in enumerate(bins):
        detail = Weighed(state=feature_bins.state(feature_bins.codes(case.x[[index]])[0]), against="average")
        weight = intervals.mean(weights[:, index], runs)
        yield weight.finding("weight", row=case.row, feature=feature_bins.column.name, detail=detail)
    fidelity = intervals.mean(fidelities, runs).clipped(0, 1)
    yield fidelity.finding("fidelity", row=case.row, verdict="poor" if fidelity.value < POOR_FIT else None)
    top_features = [set(np.argsort(-np.abs(run_weights))[:TOP_FEATURES]) for run_weights in weights]
    overlap = np.mean([len(one & other) / len(one) for one, other in combinations(top_features, 2)])
    yield Finding(metric="stability", row=case.row, value=float(overlap), n=RUNS)


def _explain(
    context: Context[Settings], case_x: np.ndarray, pool: Rows, bins: list[Bins]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the feature weights, of shape (RUNS, features), and each run's R², of shape (RUNS,).

    A weight is the effect of the case's own value against the pool's average. Each R² is measured on the next
    run's samples, which the surrogate was not fitted to, and is at least 0. If the predictions do not vary
    around the case, every weight is 0 and every R² is 1.
    """
    terms, shares = _terms(case_x, pool, bins)
    features, term_count = shares.shape
    shape = RUNS, int(np.clip(DRAWS_PER_TERM * term_count, MIN_DRAWS, MAX_DRAWS)), features
    rng = context.rng()
    donors = pool.design.draw(shape, rng)
    kept = rng.random(shape) < KEEP_PROBABILITY
    perturbed = np.where(kept, case_x, pool.x[donors, np.arange(features)])
    scores = context.model.predict(perturbed.reshape(-1, features)).reshape(RUNS, -1)
    if not term_count or np.ptp(scores) < FLAT * context.model.output.scale:
        return np.zeros((RUNS, features)), np.ones(RUNS)
    drawn = np.where(kept, UNCHANGED, terms[donors, np.arange(features)])
    distances = np.sqrt((drawn != UNCHANGED).sum(2))

    def kernel(distance: np.ndarray) -> np.ndarray:
        return np.exp(-((distance / KERNEL_WIDTH) ** 2) / features / 2)

    def one_hot(run: int) -> np.ndarray:
        indicators = np.zeros((shape[1], term_count + 1))
        np.put_along_axis(indicators, drawn[run], 1, axis=1)
        # UNCHANGED marks the spare last column.
        return indicators[:, :-1]

    weights = []
    fidelities = []
    for run in range(RUNS):
        surrogate = _fit_surrogate(one_hot(run), scores[run], distances[run], kernel)
        next_run = (run + 1) % RUNS
        weights.append(-shares @ surrogate.coef_)
        r2 = r2_score(
            scores[next_run], surrogate.predict(one_hot(next_run)), sample_weight=kernel(distances[next_run])
        )
        fidelities.append(max(r2, 0))
    return np.array(weights), np.array(fidelities)


def _fit_surrogate(
    design: np.ndarray, scores: np.ndarray, distances: np.ndarray, kernel: Callable[[np.ndarray], np.ndarray]
) -> Ridge:
    """Return LIME's local surrogate: a ridge regression weighted by the kernel of each sample's distance.

    The lime package is optional, because it brings Matplotlib and scikit-image. It makes the same fit.
    """
    surrogate = Ridge(PENALTY)
    if not find_spec("lime"):
        # lime hands the matrix on in column order, which decides the last digits of the sums.
        return surrogate.fit(np.asfortranarray(design), scores, sample_weight=kernel(distances))
    from lime.lime_base import LimeBase

    LimeBase(kernel).explain_instance_with_data(
        design, scores[:, None], distances, 0, design.shape[1], "none", surrogate
    )
    return surrogate


def _terms(case_x: np.ndarray, pool: Rows, bins: list[Bins]) -> tuple[np.ndarray, np.ndarray]:
    """Return the term of each value in the pool, and the weighted share of the pool that has each term.

    The shapes are (rows, features) and (features, terms). A term is one bin of one feature. A value equal to
    the case's own, or missing in both, is UNCHANGED. A bin that holds no other value gets no term.
    """
    starts = np.cumsum([0, *map(len, bins)])[:-1]
    states = (
        np.column_stack(
            [feature_bins.codes(values) for feature_bins, values in zip(bins, pool.x.T, strict=True)]
        )
        + starts
    )
    differs = (pool.x != case_x) & ~(np.isnan(pool.x) & np.isnan(case_x))
    terms = np.full(pool.x.shape, UNCHANGED)
    seen, terms[differs] = np.unique(states[differs], return_inverse=True)
    weights = pool.design.relative
    counts = [
        np.bincount(feature_terms[feature_terms != UNCHANGED], weights[feature_terms != UNCHANGED], len(seen))
        for feature_terms in terms.T
    ]
    return terms, np.array(counts) / len(pool)
