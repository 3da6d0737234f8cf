"""Fit a model on the training rows; calibrate it and set its threshold on the validation rows."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from auditfolio.artifacts import ModelCard
from auditfolio.catalogue import TRAINED
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.models.fast.scorer import Encoder, FastScorer, Form, Scorer, in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.study import ModelSettings

# Beyond these, more rows cost far more time than they add to the model.
MAX_TRAINING_ROWS = 300_000
MAX_STOPPING_ROWS = 75_000


@dataclass(frozen=True)
class Fit:
    """The form's margin rises with the chance of the positive outcome, on any scale."""

    encode: Encoder
    form: Form
    description: str
    # The same margin from the library's own code, to check the form against.
    reference: Scorer

    def margin(self, x: np.ndarray) -> np.ndarray:
        return self.form.margins(np.ascontiguousarray(self.encode(x), float))


def train(settings: ModelSettings, dataset: Dataset, seed: int) -> Model:
    return calibrate(settings, fit_kind(settings.name, dataset, seed), dataset)


def fit_kind(name: str, dataset: Dataset, seed: int) -> Fit:
    used = replace(
        dataset,
        train=dataset.train.at_most(MAX_TRAINING_ROWS, seed),
        validation=dataset.validation.at_most(MAX_STOPPING_ROWS, seed),
    )
    fit: Fit = importlib.import_module(f"{__package__}.{name}").fit(used, seed)
    if len(used.train) < len(dataset.train) and "fitted on" not in fit.description:
        return replace(fit, description=f"{fit.description}, fitted on {len(used.train):,} rows")
    return fit


def calibrate(settings: ModelSettings, fit: Fit, dataset: Dataset) -> Model:
    """Platt scaling, which keeps the order of the scores and adds no steps to their curves."""
    validation = dataset.validation
    margins = in_batches(fit.margin, validation.x)
    centre, spread = margins.mean(), margins.std() or 1.0
    platt = logistic(((margins - centre) / spread)[:, None], validation.y, penalty=0.01)
    slope = float(platt.coef_[0, 0] / spread)
    scorer = FastScorer(fit.encode, fit.form, slope, float(platt.intercept_[0] - slope * centre))
    threshold = settings.threshold
    if threshold is None:
        threshold = matching_threshold(in_batches(scorer, validation.x), int(validation.y.sum()))
    card = ModelCard(
        name=settings.name,
        label=TRAINED[settings.name],
        description=fit.description,
        supplied=False,
        threshold=threshold,
        inputs=dataset.feature_names,
    )
    return Model(
        card, scorer, threshold, tuple(dataset.feature_names), in_batches(scorer, dataset.test.x), scorer
    )


def logistic(x: np.ndarray, y: np.ndarray, penalty: float, solver: str = "lbfgs") -> LogisticRegression:
    """The ridge penalty is set through the rows' weights, as its parameter's name varies with the version."""
    return LogisticRegression(solver=solver).fit(x, y, sample_weight=np.full(len(y), 1 / penalty))


def best_of(fits: Iterable[Fit], validation: Rows) -> Fit:
    return max(fits, key=lambda fit: roc_auc_score(validation.y, in_batches(fit.margin, validation.x)))


def matching_threshold(scores: np.ndarray, positives: int) -> float:
    """The cut that flags as nearly `positives` rows as ties allow, halfway between two scores."""
    distinct, counts = np.unique(scores, return_counts=True)
    if len(distinct) == 1:
        return float(distinct[0])
    flagged = len(scores) - np.cumsum(counts)[:-1]
    below = np.abs(flagged - positives).argmin()
    return float(distinct[below : below + 2].mean())
