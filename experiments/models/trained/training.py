"""Fit a model on the training rows; calibrate it and set its threshold on the validation rows."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from auditfolio.artifacts import ModelCard
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.models.decision import Threshold
from auditfolio.experiments.models.fast.scorer import Encoder, FastScorer, Form, Scorer, in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats.logistic import logistic
from auditfolio.specs.registry import MODELS
from auditfolio.study import ModelSettings

# Beyond these, more rows cost far more time than they add to the model.
MAX_TRAINING_ROWS = 300_000
MAX_STOPPING_ROWS = 75_000


# A fast form is checked on this many rows, to this share of the margins' range.
CHECKED_ROWS, TOLERANCE = 300, 1e-4


@dataclass(frozen=True)
class FastForm:
    encode: Encoder
    form: Form

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.form.margins(np.ascontiguousarray(self.encode(x), float))


@dataclass(frozen=True)
class Fit:
    """`margin` takes a Dataset's rows, and rises with the chance of the positive outcome, on any scale."""

    margin: Scorer
    description: str
    # The same margin, give or take a constant, in a form that rescores changed rows quickly.
    fast: FastForm | None = None

    def margins(self, x: np.ndarray) -> np.ndarray:
        return in_batches(self.fast or self.margin, x)


@dataclass(frozen=True)
class Calibrated:
    margin: Scorer
    slope: float
    intercept: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return expit(self.slope * self.margin(x) + self.intercept)


def train(settings: ModelSettings, dataset: Dataset, seed: int) -> Model:
    return calibrate(settings, fit_kind(settings.name, dataset, seed), dataset)


def fit_kind(name: str, dataset: Dataset, seed: int) -> Fit:
    used = replace(
        dataset,
        train=dataset.train.at_most(MAX_TRAINING_ROWS, seed),
        validation=dataset.validation.at_most(MAX_STOPPING_ROWS, seed),
    )
    fit: Fit = importlib.import_module(MODELS[name].fit_module).fit(used, seed)
    if fit.fast:
        x = used.validation.x[:CHECKED_ROWS]
        margins = fit.margin(x)
        if not np.ptp(fit.fast(x) - margins) <= TOLERANCE * (1 + np.ptp(margins)):
            raise ArithmeticError(f"The fast form of {name} does not give its margins.")
    if len(used.train) < len(dataset.train) and "fitted on" not in fit.description:
        return replace(fit, description=f"{fit.description}, fitted on {len(used.train):,} rows")
    return fit


def calibrate(settings: ModelSettings, fit: Fit, dataset: Dataset) -> Model:
    """Platt scaling, which keeps the order of the scores and adds no steps to their curves."""
    validation = dataset.validation
    margins = fit.margins(validation.x)
    centre, spread = margins.mean(), margins.std() or 1.0
    platt = logistic(((margins - centre) / spread)[:, None], validation.y, penalty=0.01)
    slope = float(platt.coef_[0, 0] / spread)
    intercept = float(platt.intercept_[0] - slope * centre)
    fast = FastScorer(fit.fast.encode, fit.fast.form, slope, intercept) if fit.fast else None
    scorer = fast or Calibrated(fit.margin, slope, intercept)
    threshold = settings.threshold
    if threshold is None:
        threshold = matching_threshold(in_batches(scorer, validation.x), int(validation.y.sum()))
    card = ModelCard(
        name=settings.name,
        label=MODELS[settings.name].label,
        description=fit.description,
        supplied=False,
        threshold=threshold,
        inputs=dataset.feature_names,
    )
    return Model(
        card,
        scorer,
        Threshold(threshold),
        tuple(dataset.feature_names),
        in_batches(scorer, dataset.test.x),
        fast,
    )


def best_of(fits: Iterable[Fit], validation: Rows) -> Fit:
    return max(fits, key=lambda fit: roc_auc_score(validation.y, fit.margins(validation.x)))


def matching_threshold(scores: np.ndarray, positives: int) -> float:
    """The cut that flags as nearly `positives` rows as ties allow, halfway between two scores."""
    distinct, counts = np.unique(scores, return_counts=True)
    if len(distinct) == 1:
        return float(distinct[0])
    flagged = len(scores) - np.cumsum(counts)[:-1]
    below = np.abs(flagged - positives).argmin()
    return float(distinct[below : below + 2].mean())
