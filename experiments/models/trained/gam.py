"""A generalised additive model: a linear spline for each number, and a term for each level."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.additive import Additive
from auditfolio.experiments.models.trained.training import FastForm, Fit, best_of
from auditfolio.experiments.stats.logistic import logistic

KNOTS = 9
MAX_LEVELS = 30
MAX_CELLS = 10_000_000
# Factoring the Hessian costs the cube of the terms.
MOST_TO_FACTOR = 600


@dataclass(frozen=True)
class Shape:
    """A feature's shape function: `terms` at `points`, and `missing` for NaN.

    Numbers are interpolated between the points. A category's other levels get 0.
    """

    is_category: bool
    points: np.ndarray
    terms: np.ndarray
    missing: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Return the feature's term for each value, or `missing` for NaN.

        A number is interpolated between the points, and is constant beyond them. A level that is not among
        the points gives 0, as does any known value if there are no points.
        """
        terms = np.interp(values, self.points, self.terms) if len(self.points) else np.zeros(len(values))
        if self.is_category:
            terms = terms * np.isin(values, self.points)
        return np.where(np.isnan(values), self.missing, terms)


@dataclass(frozen=True)
class Shapes:
    """Encodes rows as each feature's additive term, rows by features."""

    shapes: tuple[Shape, ...]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([shape(values) for shape, values in zip(self.shapes, x.T, strict=True)])


def fit(dataset: Dataset, seed: int) -> Fit:
    """Fit the model with three ridge penalties, and return the best fit on the validation rows.

    A large table is sampled, to keep the design matrix near MAX_CELLS.
    """
    features = dataset.features
    train = dataset.train
    points = [_points(column, values) for column, values in zip(features, train.x.T, strict=True)]
    rows = train.at_most(MAX_CELLS // (sum(map(len, points)) + 1), seed)
    bases = [_basis(*parts) for parts in zip(features, points, rows.x.T, strict=True)]
    design = np.hstack(bases)
    ends = np.cumsum([basis.shape[1] for basis in bases])

    def penalised(penalty: float) -> Fit:
        if dataset.is_amount:
            # A step of a standardised target is far smaller than one of log-odds.
            model = Ridge(penalty / 10).fit(design, rows.y, rows.weights)
        else:
            solver = "newton-cholesky" if design.shape[1] <= MOST_TO_FACTOR else "newton-cg"
            model = logistic(design, rows.y, penalty, solver, rows.weights)
        coefficients = model.coef_.ravel()
        shapes = []
        for column, at, weights in zip(features, points, np.split(coefficients, ends[:-1]), strict=True):
            terms = _basis(column, at, np.append(at, np.nan)) @ weights
            shapes.append(Shape(column.is_category, at, terms[:-1], float(terms[-1])))
        encode = Shapes(tuple(shapes))

        def margin(x: np.ndarray) -> np.ndarray:
            return (
                np.hstack([_basis(*parts) for parts in zip(features, points, x.T, strict=True)])
                @ coefficients
            )

        description = f"a sum of {len(features)} curves, fitted on {len(rows):,} rows"
        return Fit(margin, description, FastForm(encode, Additive()), states_row_count=True)

    return best_of(map(penalised, (100 / 3, 10 / 3, 1 / 3)), dataset)


def _points(column: Column, values: np.ndarray) -> np.ndarray:
    """Return a category's common codes, or a number's knots at publishable quantiles, in ascending order.

    There are at most MAX_LEVELS codes or KNOTS knots. A number with no values or no publishable range has
    none.
    """
    if column.is_category:
        return np.sort(np.array(column.common[:MAX_LEVELS], float))
    known = values[~np.isnan(values)]
    if np.isnan(column.low) or not len(known):
        return np.array([])
    return np.unique(column.publishable(np.quantile(known, np.linspace(0.01, 0.99, KNOTS), method="nearest")))


def _basis(column: Column, points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return a feature's design matrix: an indicator per level or a ramp per pair of knots, then one for NaN.

    With ramps, the penalty flattens the curve. A missing number is placed at the middle knot.
    """
    is_missing = np.isnan(values)
    if column.is_category or not len(points):
        return np.column_stack([values[:, None] == points, is_missing]).astype(float)
    filled = np.where(is_missing, points[len(points) // 2], values)
    return np.column_stack([np.clip((filled[:, None] - points[:-1]) / np.diff(points), 0, 1), is_missing])
