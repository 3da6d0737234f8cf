"""Calibrate a model that was fitted to images or texts, and set its threshold, on the validation rows."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.media import Images, Media
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.decision import Threshold, matching_threshold
from auditfolio.experiments.models.media.model import Inputs, MediaModel, NoNetwork, Predictions, batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import classifier
from auditfolio.experiments.stats.scaling import temperature_scaling
from auditfolio.results.artifacts import ModelCard
from auditfolio.specs.registry import MODELS
from auditfolio.study import ModelSettings

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network


@dataclass(frozen=True)
class MediaFit:
    """A fitted model of images or texts, before calibration.

    `logits` gives a column for each of the Dataset's classes; for a binary outcome, negative and then
    positive.
    """

    logits: Callable[[Inputs], np.ndarray]
    description: str
    # The shape of the images that it takes. None for texts.
    shape: Shape | None = None
    # The PyTorch module that gives the logits, if it is a network.
    module: Any = None


@dataclass(frozen=True)
class Trained(MediaModel):
    """The MediaModel of a model that auditfolio has trained, with its calibration and threshold."""

    fit: MediaFit
    media: Media
    shape: Shape | None
    # What the logits are multiplied by, and what is then added to each.
    slope: float = 1
    offsets: tuple[float, ...] = (0.0,)
    # None for a multiclass model, which predicts the most probable class.
    threshold: float | None = None

    def read(self, places: np.ndarray) -> Inputs:
        if isinstance(self.media, Images):
            assert self.shape
            return self.media.read(places, self.shape)
        return self.media.read(places)

    def predict_batch(self, inputs: Inputs) -> Predictions:
        """Return calibrated probabilities, and decisions by any threshold, or else by argmax."""
        probabilities = softmax(self.slope * self.fit.logits(inputs) + self.offsets, axis=1)
        if self.threshold is None:
            return Predictions(probabilities, probabilities.argmax(1))
        return Predictions(probabilities, (probabilities[:, 1] >= self.threshold).astype(int))

    def network(self) -> "Network":
        """Return the module as a Network with uncalibrated logits. Raises NoNetwork if there is none."""
        if self.fit.module is None:
            raise NoNetwork("It needs a neural network, and this model is not one.")
        import torch

        from auditfolio.experiments.models.media.network import Network

        return Network(self.fit.module, torch.as_tensor, tuple(range(len(self.offsets))))


def class_count(dataset: Dataset) -> int:
    return len(dataset.outcome.levels) if dataset.is_multiclass else 2


def train(settings: ModelSettings, dataset: Dataset, seed: int) -> Model:
    """Train a model of the kind `settings.name`, and return the Model, which predicts through its `media`.

    It is calibrated by temperature scaling on the weighted validation rows. Unless the study sets a binary
    threshold, it is the one that matches their base rate. A multiclass model predicts its most probable
    class.
    """
    assert dataset.media
    fit: MediaFit = importlib.import_module(MODELS[settings.name].fit_module).fit(dataset, seed)
    model = Trained(fit, dataset.media, fit.shape)
    validation = dataset.validation
    logits = np.concatenate([fit.logits(model.read(part)) for part in batches(validation.places, fit.shape)])
    slope, offsets = temperature_scaling(logits, validation.y, validation.design.relative)
    model = replace(model, slope=slope, offsets=offsets)
    card = ModelCard(
        name=settings.name,
        label=MODELS[settings.name].label,
        description=fit.description,
        supplied=False,
        reads=dataset.media.column,
        checks=list(dataset.media.rendering.dicom_notes) if isinstance(dataset.media, Images) else [],
    )
    held_out = model.predict_rows(dataset.test.places).chances
    if dataset.is_multiclass:
        return replace(classifier(card, (), held_out), media=model)
    card.threshold = settings.threshold
    if card.threshold is None:
        scores = softmax(slope * logits + offsets, axis=1)[:, 1]
        card.threshold = matching_threshold(scores, validation.y, validation.design)
    with_threshold = replace(model, threshold=card.threshold)
    return Model(card, None, Threshold(card.threshold), (), held_out[:, 1], media=with_threshold)
