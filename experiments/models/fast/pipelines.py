"""Build the fast form of a supplied model: trees, a linear model or a multilayer perceptron.

The model may follow pipeline steps that transform each column on its own.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from auditfolio.experiments.models.fast import trees
from auditfolio.experiments.models.fast.dense import Dense
from auditfolio.experiments.models.fast.leaf_sets import LEAF
from auditfolio.experiments.models.fast.scorer import LOGISTIC, VOTE, FastScorer, Link
from auditfolio.experiments.models.fast.tabulated import Tabulated

COLUMN_WISE = {
    "Binarizer", "KBinsDiscretizer", "MaxAbsScaler", "MinMaxScaler", "MissingIndicator", "OneHotEncoder",
    "OrdinalEncoder", "PowerTransformer", "QuantileTransformer", "RobustScaler", "SimpleImputer",
    "StandardScaler", "TargetEncoder",
}  # fmt: skip
LINEAR = {
    "ElasticNet", "ElasticNetCV", "HuberRegressor", "Lasso", "LassoCV", "LinearRegression",
    "LogisticRegression", "LogisticRegressionCV", "Ridge", "RidgeCV",
}  # fmt: skip
VOTERS = ("sklearn.RandomForestClassifier", "sklearn.ExtraTreesClassifier", "sklearn.DecisionTreeClassifier")
SEARCHES = ("sklearn.GridSearchCV", "sklearn.RandomizedSearchCV")
AGREEMENT = 5e-6


@dataclass(frozen=True)
class Encoding:
    """Encodes a Dataset's rows by the pipeline's own steps, and keeps the columns that the model uses."""

    frame: Callable[[np.ndarray], Any]
    steps: Any
    used: np.ndarray
    precision: type
    # The value of an entry that a sparse matrix does not store.
    absent: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the `used` encoded columns as a dense array of the dtype `precision`.

        Entries that a sparse matrix does not store become `absent`, and pandas categories become their codes.
        """
        encoded = self.frame(x) if self.steps is None else self.steps.transform(self.frame(x))
        if sparse.issparse(encoded):
            stored = encoded.tocsc()[:, self.used].tocoo()
            dense = np.full(stored.shape, self.absent, float)
            dense[stored.row, stored.col] = stored.data
        elif isinstance(encoded, pd.DataFrame):
            dense = np.column_stack([_numbers(encoded.iloc[:, index]) for index in self.used])
        else:
            dense = np.asarray(encoded)[:, self.used]
        return dense.astype(self.precision)


def _numbers(cells: pd.Series) -> np.ndarray:
    """Return a column as floats, with NaN for missing values. A categorical column gives its codes."""
    return (cells.cat.codes.where(cells.notna()) if cells.dtype == "category" else cells).to_numpy(float)


def fast_form(
    estimator: Any,
    frame: Callable[[np.ndarray], Any],
    plain: Callable[[np.ndarray], np.ndarray],
    sign: int,
    probe: np.ndarray,
    link: Link = LOGISTIC,
    unit: float = 1,
) -> FastScorer | None:
    """Return a FastScorer, or None unless every part is supported and it agrees with the model on `probe`.

    `frame` builds the estimator's input from a Dataset's rows, and `plain` scores them by the model itself.
    `sign` is -1 if the score falls as the margin rises. `unit` is the size of a large change in the score. A
    grid or random search stands for its best estimator. Random forests and single trees that classify ignore
    `link`. An AttributeError, KeyError or ValueError while reading or calling the model also gives None.
    """
    if _kind(estimator) in SEARCHES:
        estimator = getattr(estimator, "best_estimator_", estimator)
    is_pipeline = _kind(estimator) == "sklearn.Pipeline"
    steps = estimator[:-1] if is_pipeline and len(estimator) > 1 else None
    model = estimator[-1] if is_pipeline else estimator
    link = VOTE if _kind(model) in VOTERS else link
    try:
        if steps is not None and not _is_column_wise(steps):
            return None
        if dense := _dense(model):
            every = np.arange(len(dense.layers[0][0]))
            scorer = FastScorer(
                Tabulated(Encoding(frame, steps, every, float, 0), probe), dense, sign, link=link
            )
        else:
            # A Forest's sums are exact only for leaves near 1, and dividing by a power of two loses nothing.
            slope = sign * 2.0 ** round(math.log2(unit))
            read, precision, absent = _read(model)
            forest = trees.flatten(read, abs(slope))
            columns = forest.nodes.column
            used = np.union1d([0], columns[columns != LEAF])
            columns[columns != LEAF] = np.searchsorted(used, columns[columns != LEAF])
            scorer = FastScorer(
                Tabulated(Encoding(frame, steps, used, precision, absent), probe), forest, slope, link=link
            )
        scores = plain(probe)
        margins = scorer.form.margins(np.ascontiguousarray(scorer.encode(probe), float))
    # A private attribute that a library has renamed costs speed, not the audit.
    except (trees.Unsupported, AttributeError, KeyError, ValueError):
        return None
    middle = np.abs(scores - 0.5).argmin()
    scorer.intercept = float(link.margin(scores[middle]) - scorer.slope * margins[middle])
    return scorer if np.abs(scorer(probe) - scores).max() <= AGREEMENT * unit else None


def _kind(thing: Any) -> str:
    """Return a name such as `sklearn.Pipeline` for the exact class, since a subclass may do anything."""
    return f"{type(thing).__module__.partition('.')[0]}.{type(thing).__name__}"


def _is_column_wise(step: Any) -> bool:
    """Whether each output column of a pipeline step is known to depend on only one input column.

    Only scikit-learn's own classes count: those in COLUMN_WISE, an identity FunctionTransformer, and
    pipelines and ColumnTransformers of such steps. None and strings such as "drop" count too.
    """
    if step is None or isinstance(step, str):
        return True
    match _kind(step).split("."):
        case ["sklearn", "Pipeline"]:
            return all(_is_column_wise(part) for _, part in step.steps)
        case ["sklearn", "ColumnTransformer"]:
            return all(_is_column_wise(part) for _, part, _ in step.transformers_)
        case ["sklearn", "FunctionTransformer"]:
            return step.func is None
        case [library, name]:
            return library == "sklearn" and name in COLUMN_WISE
    return False


def _dense(model: Any) -> Dense | None:
    """Return the Form of a scikit-learn linear model or perceptron with one output; otherwise None.

    Only the exact classes in LINEAR, MLPClassifier and MLPRegressor count, and no subclass.
    """
    library, name = _kind(model).split(".")
    if library == "sklearn" and name in LINEAR:
        dense = Dense(((np.atleast_2d(model.coef_).T.astype(float), np.atleast_1d(model.intercept_)),))
    elif library == "sklearn" and name in ("MLPClassifier", "MLPRegressor"):
        layers = zip(model.coefs_, model.intercepts_, strict=True)
        dense = Dense(tuple((weights.astype(float), biases) for weights, biases in layers), model.activation)
    else:
        return None
    return dense if dense.layers[-1][0].shape[1] == 1 else None


def _read(model: Any) -> tuple[Iterator[trees.Tree], type, float]:
    """Return the model's trees, the dtype in which they compare, and the value of an absent sparse entry.

    It reads XGBoost, LightGBM and CatBoost models, and scikit-learn's gradient boosting, forests and single
    trees. Raises Unsupported for any other kind, or an XGBoost estimator whose `missing` is not NaN. Reading
    the trees may raise it later too. An early-stopped XGBoost estimator is cut at its best iteration.
    """
    match _kind(model):
        case "xgboost.XGBClassifier" | "xgboost.XGBRegressor" if np.isnan(model.missing):
            booster = model.get_booster()
            kept = booster[: booster.best_iteration + 1] if hasattr(booster, "best_iteration") else booster
            return trees.xgboost_trees(kept), np.float32, np.nan
        case "xgboost.Booster":
            return trees.xgboost_trees(model), np.float32, np.nan
        case "lightgbm.LGBMClassifier" | "lightgbm.LGBMRegressor" | "lightgbm.Booster":
            return trees.lightgbm_trees(getattr(model, "booster_", model)), float, 0
        case "catboost.CatBoostClassifier" | "catboost.CatBoostRegressor" | "catboost.CatBoost":
            return trees.catboost_trees(model), np.float32, 0
        case "sklearn.HistGradientBoostingClassifier" | "sklearn.HistGradientBoostingRegressor":
            return trees.histogram_trees(model), float, 0
        case "sklearn.GradientBoostingClassifier" | "sklearn.GradientBoostingRegressor":
            return trees.gradient_boosting_trees(model), np.float32, 0
        case kind if kind.replace("Regressor", "Classifier") in VOTERS:
            return trees.averaged_trees(getattr(model, "estimators_", [model])), np.float32, 0
    raise trees.Unsupported
