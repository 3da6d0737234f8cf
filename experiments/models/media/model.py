"""The common interface of all models of images or texts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.precision import screening_precision

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network

# Images as an array, N × C × H × W from 0 to 1; or a list of texts.
Inputs = Any
# A batch holds about this many pixels, or this many texts.
BATCH_PIXELS = 400_000
BATCH_TEXTS = 2048


class NoNetwork(Exception):
    """The model's gradients or layers are not available. The message says why, as a sentence for the site."""


class Predictions(NamedTuple):
    """Predictions: probabilities (inputs by classes), and the index of each input's predicted class.

    Classes are in the Dataset's order; for a binary outcome, negative and then positive.
    """

    chances: np.ndarray
    decisions: np.ndarray

    def probability_of(self, decisions: np.ndarray) -> np.ndarray:
        """Return each input's probability of the class that `decisions` gives for it."""
        return self.chances[np.arange(len(decisions)), decisions]

    @classmethod
    def joined(cls, parts: list["Predictions"]) -> "Predictions":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class MediaModel(ABC):
    """Loads the images or texts of a Dataset's rows, and predicts for those or for altered ones."""

    # The shape of the images that it takes. None for texts.
    shape: Shape | None

    @abstractmethod
    def read(self, places: np.ndarray) -> Inputs:
        """Return the inputs of the rows with these `Rows.places`.

        Ask for a batch at a time, to save memory.
        """

    @abstractmethod
    def predict_batch(self, inputs: Inputs) -> Predictions:
        """Return the predictions for one batch of inputs."""

    @abstractmethod
    def network(self) -> "Network":
        """Return the model as a Network. Raises NoNetwork unless it is a usable PyTorch module."""

    def screening(self, sample: np.ndarray) -> AbstractContextManager[Any]:
        """Return a reusable context in which predictions may be faster and less exact.

        `sample` holds a few images to check that on. See `precision.screening_precision`.
        """
        try:
            network = self.network()
        except NoNetwork:
            return nullcontext()
        import torch

        return screening_precision(network, torch.tensor(sample))

    def judge(self, inputs: Inputs) -> Predictions:
        """Return the predictions for one or more inputs, computed in batches."""
        return Predictions.joined([self.predict_batch(batch) for batch in batches(inputs, self.shape)])

    def predict_rows(self, places: np.ndarray) -> Predictions:
        """Return the predictions for the rows with these `Rows.places`, loaded in batches."""
        return Predictions.joined(
            [self.predict_batch(self.read(batch)) for batch in batches(places, self.shape)]
        )


def batches(items: Any, shape: Shape | None) -> Iterator[Any]:
    """Yield slices of `items`, of a size that suits images of `shape`, or texts if it is None."""
    size = max(1, BATCH_PIXELS // (shape.height * shape.width)) if shape else BATCH_TEXTS
    return (items[start : start + size] for start in range(0, len(items), size))
