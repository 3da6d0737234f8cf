"""Fit a model on the training rows; calibrate it and set its threshold on the validation rows."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.scorer import (
    Encoder,
    FastScorer,
    Form,
    Link,
    Scorer,
    in_batches,
)
from auditfolio.experiments.models.media import trained
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Normalised, classifier, normalise
from auditfolio.experiments.models.trained.blinding import Blinded, FeatureMask
from auditfolio.experiments.models.trained.objectives import objective_of
from auditfolio.experiments.stats.scaling import standardised
from auditfolio.results.artifacts import ModelCard
from auditfolio.specs.registry import MODELS
from auditfolio.study import ModelSettings

# Beyond these, more rows cost far more time than they add to the model.
MAX_TRAINING_ROWS = 300_000
MAX_STOPPING_ROWS = 75_000

# A fast form is checked on this many rows.
CHECKED_ROWS = 300
# Its errors may vary by this share of the margins' range.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class FastForm:
    """An encoder and a Form, which together give a model's margins quickly."""

    encode: Encoder
    form: Form

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.form.margins(np.ascontiguousarray(self.encode(x), float))


@dataclass(frozen=True)
class Fit:
    """A fitted model, before calibration.

    `margin` takes a Dataset's rows, and rises with the probability of the positive outcome, on any scale. For
    a regression, it predicts the standardised target that it was fitted to.
    """

    margin: Scorer
    description: str
    # The same margin, give or take a constant, in a form that rescores changed rows quickly.
    fast: FastForm | None = None
    # Whether `description` already says how many rows it was fitted on.
    states_row_count: bool = False

    def margins(self, x: np.ndarray) -> np.ndarray:
        return in_batches(self.fast or self.margin, x)


@dataclass(frozen=True)
class Calibrated:
    """A scorer that applies a linear map and a link function to a margin."""

    margin: Scorer
    slope: float
    intercept: float
    link: Link

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.link(self.slope * self.margin(x) + self.intercept)


def train(settings: ModelSettings, dataset: Dataset, seed: int, aim: float | None = None) -> Model:
    """Return the calibrated Model of the kind `settings.name`. A multiclass one is fitted one-vs-rest.

    `aim` is the threshold of a regression, if it has one. A dataset of images or texts goes to
    `media.trained.train`.
    """
    if dataset.media:
        return trained.train(settings, dataset, seed)
    if not dataset.is_multiclass:
        return calibrate(settings, fit_kind(settings.name, dataset, seed), dataset, aim)
    parts = []
    for index in range(len(dataset.outcome.levels)):
        against_rest = dataset.of_classes((index,))
        fit = fit_kind(settings.name, against_rest, seed)
        parts.append((fit.description, _calibrated_scorer(fit, against_rest)))
    probabilities = Normalised(tuple(scorer for _, scorer in parts))
    description = f"a model for each of {len(parts)} classes against the rest, such as {parts[0][0]}"
    held_out = np.column_stack([in_batches(part, dataset.test.x) for part in probabilities.parts])
    card = _card(settings, description, dataset)
    return classifier(card, tuple(card.inputs), normalise([*held_out.T]), probabilities)


def fit_kind(name: str, dataset: Dataset, seed: int) -> Fit:
    """Fit the registered kind of model `name`, on a sample if the table is large.

    A regression target is standardised first. Raises ArithmeticError if the fast form disagrees with the
    model. The margins ignore the features in `hidden_from_trained`. If rows were sampled, the description
    says how many.
    """
    used = replace(
        dataset,
        train=dataset.train.at_most(MAX_TRAINING_ROWS, seed),
        validation=dataset.validation.at_most(MAX_STOPPING_ROWS, seed),
    )
    used = objective_of(used).for_fitting(used)
    fit = _fit_without_hidden(name, used, seed)
    if fit.fast:
        x = used.validation.x[:CHECKED_ROWS]
        margins = fit.margin(x)
        if not np.ptp(fit.fast(x) - margins) <= TOLERANCE * (1 + np.ptp(margins)):
            raise ArithmeticError(f"The fast form of {name} does not give its margins.")
    if len(used.train) < len(dataset.train) and not fit.states_row_count:
        description = f"{fit.description}, fitted on {len(used.train):,} rows"
        return replace(fit, description=description, states_row_count=True)
    return fit


def _fit_without_hidden(name: str, dataset: Dataset, seed: int) -> Fit:
    """Return a fit whose margins do not depend on the features in `dataset.hidden_from_trained`."""
    fit_model: Callable[[Dataset, int], Fit] = importlib.import_module(MODELS[name].fit_module).fit
    if not dataset.hidden_from_trained:
        return fit_model(dataset, seed)
    mask = FeatureMask.of(dataset)
    fit = fit_model(mask.on_training_rows(dataset), seed)
    if MODELS[name].ignores_constants:
        return fit
    fast = fit.fast and FastForm(Blinded(fit.fast.encode, mask), fit.fast.form)
    return Fit(Blinded(fit.margin, mask), fit.description, fast, fit.states_row_count)


def calibrate(settings: ModelSettings, fit: Fit, dataset: Dataset, aim: float | None = None) -> Model:
    """Return the binary or regression Model of a fit, calibrated on the validation rows.

    Unless the study sets a binary threshold, it is the one that matches the validation rows' base rate.
    """
    scorer = _calibrated_scorer(fit, dataset)
    return objective_of(dataset).model(
        _card(settings, fit.description, dataset), scorer, dataset, settings, aim
    )


def _calibrated_scorer(fit: Fit, dataset: Dataset) -> Scorer:
    """Return the fit's scorer after Platt scaling, or for a regression after a least-squares line.

    It is calibrated on the validation rows, and is a FastScorer if the fit has a fast form.
    """
    rows = dataset.validation
    standard, centre, spread = standardised(fit.margins(rows.x))
    objective = objective_of(dataset)
    standard_slope, standard_intercept = objective.scaling(standard, rows)
    link = objective.link(dataset)
    slope = standard_slope / spread
    intercept = standard_intercept - slope * centre
    if fit.fast:
        return FastScorer(fit.fast.encode, fit.fast.form, float(slope), float(intercept), link)
    return Calibrated(fit.margin, slope, intercept, link)


def _card(settings: ModelSettings, description: str, dataset: Dataset) -> ModelCard:
    """Return a trained model's card, whose inputs are the features less those in `hidden_from_trained`."""
    return ModelCard(
        name=settings.name,
        label=MODELS[settings.name].label,
        description=description,
        supplied=False,
        inputs=[name for name in dataset.feature_names if name not in dataset.hidden_from_trained],
    )


def best_of(fits: Iterable[Fit], dataset: Dataset) -> Fit:
    """Return the fit with the best validation AUC, or for a regression the least variance of residuals."""
    rows = dataset.validation
    objective = objective_of(dataset)
    return max(fits, key=lambda fit: objective.performance(fit.margins(rows.x), rows))
