"""Calibrate a model that was fitted to images or texts, and set its threshold, on the validation rows."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.media import Images, Media
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.classes import classifier
from auditfolio.experiments.models.decision import Threshold, matching_threshold
from auditfolio.experiments.models.media.model import Inputs, Judged, MediaModel, NoNetwork, batches
from auditfolio.experiments.models.model import Model
from auditfolio.results.artifacts import ModelCard
from auditfolio.specs.registry import MODELS
from auditfolio.study import ModelSettings

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network

# It keeps the calibration finite where the validation rows are all told apart.
PENALTY = 0.01


@dataclass(frozen=True)
class MediaFit:
    """`logits` gives a column for each of the Dataset's classes; for a yes-or-no outcome, no and then yes."""

    logits: Callable[[Inputs], np.ndarray]
    description: str
    # Of a model of images: the shape that it takes. Of a network: the module that gives those logits.
    shape: Shape | None = None
    module: Any = None


@dataclass(frozen=True)
class Trained(MediaModel):
    fit: MediaFit
    media: Media
    shape: Shape | None
    # What the logits are multiplied by, and what is then added to each.
    slope: float = 1
    offsets: tuple[float, ...] = (0.0,)
    # None where it picks among classes.
    threshold: float | None = None

    def read(self, places: np.ndarray) -> Inputs:
        if isinstance(self.media, Images):
            assert self.shape
            return self.media.read(places, self.shape)
        return self.media.read(places)

    def judge_batch(self, inputs: Inputs) -> Judged:
        chances = softmax(self.slope * self.fit.logits(inputs) + self.offsets, axis=1)
        return Judged(
            chances, chances.argmax(1) if self.threshold is None else (chances[:, 1] >= self.threshold) * 1
        )

    def network(self) -> "Network":
        if self.fit.module is None:
            raise NoNetwork("It needs a neural network, and this model is none.")
        import torch

        from auditfolio.experiments.models.media.network import Network

        return Network(self.fit.module, torch.as_tensor, tuple(range(len(self.offsets))))


def class_count(dataset: Dataset) -> int:
    return len(dataset.outcome.levels) if dataset.task == "multiclass" else 2


def train(settings: ModelSettings, dataset: Dataset, seed: int) -> Model:
    assert dataset.media
    fit: MediaFit = importlib.import_module(MODELS[settings.name].fit_module).fit(dataset, seed)
    model, validation = Trained(fit, dataset.media, fit.shape), dataset.validation
    logits = np.concatenate([fit.logits(model.read(part)) for part in batches(validation.places, fit.shape)])
    slope, offsets = _calibration(logits, validation)
    model = replace(model, slope=slope, offsets=offsets)
    card = ModelCard(
        name=settings.name,
        label=MODELS[settings.name].label,
        description=fit.description,
        supplied=False,
        reads=dataset.media.column,
    )
    held_out = model.judge_rows(dataset.test.places).chances
    if dataset.task == "multiclass":
        return replace(classifier(card, (), held_out), media=model)
    card.threshold = settings.threshold
    if card.threshold is None:
        scores = softmax(slope * logits + offsets, axis=1)[:, 1]
        card.threshold = matching_threshold(scores, validation.y, validation.design)
    decides = replace(model, threshold=card.threshold)
    return Model(card, None, Threshold(card.threshold), (), held_out[:, 1], media=decides)


def _calibration(logits: np.ndarray, rows: Rows) -> tuple[float, tuple[float, ...]]:
    """Temperature scaling with an offset for each class, which for two classes is Platt's."""
    truth, weights = np.eye(logits.shape[1])[rows.y.astype(int)], rows.design.relative[:, None]

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        slope = np.exp(terms[0])
        logs = log_softmax(slope * logits + terms[1:], axis=1)
        residuals = weights * (np.exp(logs) - truth)
        gradient = np.append(slope * (residuals * logits).sum(), residuals.sum(0))
        return -(weights * truth * logs).sum() + PENALTY * terms @ terms, gradient + 2 * PENALTY * terms

    terms = minimize(loss, np.zeros(1 + logits.shape[1]), jac=True, method="L-BFGS-B").x
    return float(np.exp(terms[0])), tuple(terms[1:].tolist())
