"""A support vector machine with an RBF kernel: exact on small tables, approximated on large ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import SVC, SVR

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.models.fast.kernels import KernelSum
from auditfolio.experiments.models.trained.encoding import SmoothEncoding
from auditfolio.experiments.models.trained.estimators import EstimatorMargin
from auditfolio.experiments.models.trained.squared_hinge import SquaredHinge
from auditfolio.experiments.models.trained.training import FastForm, Fit, best_of

EXACT_UP_TO = 2500
LANDMARKS = 300
MAX_ROWS = 60_000
# Multiples of 1 / columns, the usual kernel coefficient for standardised data.
WIDTHS = (0.1, 0.3, 1.0)
# The epsilon of support vector regression, in standard deviations of the target.
TUBE = 0.1


@dataclass(frozen=True)
class KernelMargin:
    """Gives the margins of a linear SVM on Nyström features."""

    encode: SmoothEncoding
    kernel: Nystroem
    coefficients: np.ndarray
    intercept: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.kernel.transform(self.encode(x)) @ self.coefficients + self.intercept)


def fit(dataset: Dataset, seed: int) -> Fit:
    """Return the best SVM on the validation rows, from a grid of kernel widths and penalties.

    The kernel is exact for up to EXACT_UP_TO rows, unless the model is to be published, since support vectors
    are real rows. Otherwise it is approximated, on at most MAX_ROWS rows.
    """
    encode = SmoothEncoding.fit(dataset)
    rows = dataset.train.at_most(MAX_ROWS, seed)
    x = encode(rows.x)
    # Support vectors are training rows, so a model that will be published must not have any.
    exact = len(x) <= EXACT_UP_TO and not dataset.for_publication
    if exact:
        return best_of(_exact(encode, x, rows, dataset.is_amount), dataset)
    return best_of(_approximate(encode, x, rows, dataset.is_amount, seed), dataset)


def _exact(encode: SmoothEncoding, x: np.ndarray, rows: Rows, is_amount: bool) -> Iterator[Fit]:
    """Yield a fit of scikit-learn's SVC or SVR for each kernel width and penalty.

    A classifier gives both classes the same total weight.
    """
    learner = partial(SVR, epsilon=TUBE) if is_amount else partial(SVC, class_weight="balanced")
    for gamma in np.array(WIDTHS) / x.shape[1]:
        for penalty in (0.3, 1, 3):
            svm = learner(C=penalty, gamma=gamma).fit(x, rows.y, rows.weights)
            description = f"an exact RBF kernel with {len(svm.support_):,} support vectors"
            form = KernelSum(svm.support_vectors_, svm.dual_coef_[0], gamma)
            yield Fit(EstimatorMargin(encode, svm), description, FastForm(encode, form))


def _approximate(
    encode: SmoothEncoding, x: np.ndarray, rows: Rows, is_amount: bool, seed: int
) -> Iterator[Fit]:
    """Yield a fit of a linear SVM on Nyström features for each kernel width and penalty.

    The landmarks are synthetic, so that no real row is kept. A classifier gives both classes the same total
    weight.
    """
    weights = np.ones(len(x)) if rows.weights is None else rows.weights
    if is_amount:
        low = rows.y - TUBE
        high = rows.y + TUBE
    else:
        low = np.where(rows.y, 1, -np.inf)
        high = np.where(rows.y, np.inf, -1)
        # Both classes get the same total weight.
        class_totals = np.bincount(rows.y, weights, minlength=2)
        weights = weights * (class_totals.sum() / (2 * class_totals))[rows.y * 1]
    # The landmarks are drawn from a Gaussian fitted to the rows, so that none is a real row.
    covariance = np.atleast_2d(np.cov(x.T)) + 1e-3 * np.eye(x.shape[1])
    centres = np.random.default_rng(seed).multivariate_normal(
        x.mean(0), covariance, LANDMARKS, method="cholesky"
    )
    description = f"an RBF kernel approximated at {LANDMARKS} landmarks, fitted on {len(x):,} rows"
    for gamma in np.array(WIDTHS) / x.shape[1]:
        kernel = Nystroem(gamma=gamma, n_components=LANDMARKS, random_state=seed).fit(centres)
        svm = SquaredHinge(np.column_stack([kernel.transform(x), np.ones(len(x))]), low, high, weights)
        for penalty in (0.1, 1):
            *coefficients, intercept = svm.solve(penalty)
            form = KernelSum(kernel.components_, kernel.normalization_.T @ coefficients, gamma)
            margin = KernelMargin(encode, kernel, np.array(coefficients), intercept)
            yield Fit(margin, description, FastForm(encode, form), states_row_count=True)
