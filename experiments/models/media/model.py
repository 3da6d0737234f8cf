"""The one interface behind which every model of images or texts stands."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from auditfolio.experiments.data.media.pixels import Shape

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network

# Images as an array, N × C × H × W from 0 to 1; or a list of texts.
Inputs = Any
# A batch holds about this many pixels, or this many texts.
BATCH_PIXELS, BATCH_TEXTS = 400_000, 2048


class NoNetwork(Exception):
    """Its message says why, as a sentence for the site."""


class Judged(NamedTuple):
    """By the places of the Dataset's classes; for a yes-or-no outcome, no and then yes."""

    chances: np.ndarray
    decisions: np.ndarray

    def chance_of(self, decisions: np.ndarray) -> np.ndarray:
        return self.chances[np.arange(len(decisions)), decisions]

    @classmethod
    def joined(cls, parts: list["Judged"]) -> "Judged":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class MediaModel(ABC):
    """It reads the inputs of a Dataset's rows as it takes them, and judges any inputs."""

    # Of the images that it takes. None for texts.
    shape: Shape | None

    @abstractmethod
    def read(self, places: np.ndarray) -> Inputs:
        """The inputs of the rows with these `Rows.places`. Ask for a batch at a time."""

    @abstractmethod
    def judge_batch(self, inputs: Inputs) -> Judged: ...

    @abstractmethod
    def network(self) -> "Network":
        """Raises NoNetwork unless it is a PyTorch module."""

    def judge(self, inputs: Inputs) -> Judged:
        """One or more inputs, which may have been changed."""
        return Judged.joined([self.judge_batch(batch) for batch in batches(inputs, self.shape)])

    def judge_rows(self, places: np.ndarray) -> Judged:
        return Judged.joined([self.judge_batch(self.read(batch)) for batch in batches(places, self.shape)])


def batches(items: Any, shape: Shape | None) -> Iterator[Any]:
    """Of inputs or places, as many at a time as suit images of this shape, or texts."""
    size = max(1, BATCH_PIXELS // (shape.height * shape.width)) if shape else BATCH_TEXTS
    return (items[start : start + size] for start in range(0, len(items), size))
