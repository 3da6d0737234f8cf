"""A support vector machine with an RBF kernel: exact on small tables, approximated on large ones."""

from collections.abc import Iterator

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.kernels import KernelSum
from auditfolio.experiments.models.trained.encoding import SmoothEncoding
from auditfolio.experiments.models.trained.estimators import EstimatorMargin
from auditfolio.experiments.models.trained.training import FastForm, Fit, best_of

EXACT_UP_TO = 2500
LANDMARKS = 300
MAX_ROWS = 60_000
# Multiples of 1 / columns, the usual kernel coefficient for standardised data.
WIDTHS = (0.1, 0.3, 1.0)


def fit(dataset: Dataset, seed: int) -> Fit:
    encode = SmoothEncoding.fit(dataset)
    rows = dataset.train.at_most(MAX_ROWS, seed)
    x = encode(rows.x)
    # Support vectors are training rows.
    exact = len(x) <= EXACT_UP_TO and not dataset.for_publication
    fits = _exact(encode, x, rows.y) if exact else _approximate(encode, x, rows.y, seed)
    return best_of(fits, dataset.validation)


def _exact(encode: SmoothEncoding, x: np.ndarray, y: np.ndarray) -> Iterator[Fit]:
    for gamma in np.array(WIDTHS) / x.shape[1]:
        for penalty in (0.3, 1, 3):
            svm = SVC(C=penalty, gamma=gamma, class_weight="balanced").fit(x, y)
            description = f"an exact RBF kernel with {len(svm.support_):,} support vectors"
            form = KernelSum(svm.support_vectors_, svm.dual_coef_[0], gamma)
            yield Fit(EstimatorMargin(encode, svm), description, FastForm(encode, form))


def _approximate(encode: SmoothEncoding, x: np.ndarray, y: np.ndarray, seed: int) -> Iterator[Fit]:
    # Spread as the rows are, but none of them.
    spread = np.atleast_2d(np.cov(x.T)) + 1e-3 * np.eye(x.shape[1])
    centres = np.random.default_rng(seed).multivariate_normal(x.mean(0), spread, LANDMARKS, method="cholesky")
    description = f"an RBF kernel approximated at {LANDMARKS} landmarks, fitted on {len(x):,} rows"
    for gamma in np.array(WIDTHS) / x.shape[1]:
        kernel = Nystroem(gamma=gamma, n_components=LANDMARKS, random_state=seed).fit(centres)
        mapped = kernel.transform(x)
        for penalty in (0.1, 1):
            svm = LinearSVC(C=penalty, class_weight="balanced", dual=False, tol=1e-3).fit(mapped, y)
            form = KernelSum(kernel.components_, kernel.normalization_.T @ svm.coef_[0], gamma)
            yield Fit(
                EstimatorMargin(encode, make_pipeline(kernel, svm)), description, FastForm(encode, form)
            )
