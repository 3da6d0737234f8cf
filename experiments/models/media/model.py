"""The common interface of all models of images or texts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from auditfolio.experiments.data.media.pixels import Shape

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network

# Images as an array, N × C × H × W from 0 to 1; or a list of texts.
Inputs = Any
T = TypeVar("T")
# A batch holds about this many pixels, or this many texts.
BATCH_PIXELS = 400_000
BATCH_TEXTS = 2048
# The outputs of this many batches are kept apart before they are joined.
KEPT_PARTS = 16
# A probability of zero has no logarithm.
MIN_PROBABILITY = 1e-12
# A 64-bit probability cannot be closer than this to 1 without being 1.
RESOLUTION = 1e-16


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

    def log_odds_of(self, decisions: np.ndarray) -> np.ndarray:
        """Return the log-odds of those classes. They are finite, even for a probability of 0 or 1."""
        probabilities = self.chances.astype(float)
        is_own = np.arange(probabilities.shape[1]) == decisions[:, None]
        own, rest = ((probabilities * side).sum(1).clip(RESOLUTION) for side in (is_own, ~is_own))
        return np.asarray(np.log(own / rest))

    def take(self, indices: np.ndarray | slice) -> "Predictions":
        return Predictions(self.chances[indices], self.decisions[indices])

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

    def fast_network(self) -> "Network":
        """Return the network, or a copy that is faster and less exact. Raises NoNetwork as `network` does."""
        return self.network()

    @property
    def parameter_count(self) -> int:
        """The number of the network's parameters, or 0 if they cannot be counted."""
        try:
            return self.network().parameter_count
        except NoNetwork:
            return 0

    @property
    def screening_error(self) -> float:
        """A bound on the error in the log-odds that `screen` gives. It is 0 if they are exact."""
        return 0

    def judge(self, inputs: Inputs) -> Predictions:
        """Return the predictions for one or more inputs, computed in batches."""
        return Predictions.joined([self.predict_batch(batch) for batch in batches(inputs, self.shape)])

    def screen(self, inputs: Inputs) -> Predictions:
        """Return predictions that may be faster than those of `judge`, and less exact. They only guide."""
        return self.judge(inputs)

    def screen_and_confirm(self, inputs: Inputs) -> Predictions:
        """Return the decisions of `judge`, with probabilities that may be only as exact as `screen` gives."""
        return self.judge(inputs)

    def predict_rows(self, places: np.ndarray) -> Predictions:
        """Return the predictions for the rows with these `Rows.places`, loaded in batches."""
        parts = (self.predict_batch(self.read(batch)) for batch in batches(places, self.shape))
        return gathered(parts, Predictions.joined)


def gathered(parts: Iterable[T], join: Callable[[list[T]], T]) -> T:
    """Return `join` of all the parts, which are joined a few at a time as they arrive.

    Many small arrays would keep the allocator from reusing the memory that lies between them.
    """
    kept: list[T] = []
    for part in parts:
        kept = [join([*kept, part])] if len(kept) == KEPT_PARTS else [*kept, part]
    return join(kept)


def batches(items: Any, shape: Shape | None) -> Iterator[Any]:
    """Yield slices of `items`, of a size that suits images of `shape`, or texts if it is None."""
    size = max(1, BATCH_PIXELS // (shape.height * shape.width)) if shape else BATCH_TEXTS
    return (items[start : start + size] for start in range(0, len(items), size))
