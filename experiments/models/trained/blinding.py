"""Keep sensitive features from a trained model, where a supplied model in the same study reads them."""

from dataclasses import dataclass, replace

import numpy as np

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.points import typical
from auditfolio.experiments.models.fast.scorer import Scorer


@dataclass(frozen=True)
class FeatureMask:
    """Sets the hidden features of any rows to constants."""

    indices: list[int]
    constants: list[float]

    @classmethod
    def of(cls, dataset: Dataset) -> "FeatureMask":
        """Return the mask that sets each of `dataset.hidden_from_trained` to its typical training value."""
        indices = [dataset.feature_names.index(name) for name in dataset.hidden_from_trained]
        return cls(
            indices, [typical(dataset.features[index], dataset.train.x[:, index]) for index in indices]
        )

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return a copy of `x` in which each hidden feature is set to its constant."""
        blinded = x.copy()
        blinded[:, self.indices] = self.constants
        return blinded

    def on_training_rows(self, dataset: Dataset) -> Dataset:
        """Return a copy of the Dataset with its training and validation rows masked.

        The held-out rows are unchanged.
        """
        train = replace(dataset.train, x=self(dataset.train.x))
        validation = replace(dataset.validation, x=self(dataset.validation.x))
        return replace(dataset, train=train, validation=validation)


@dataclass(frozen=True)
class Blinded:
    """A scorer or an encoder that sees only blinded rows."""

    function: Scorer
    mask: FeatureMask

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.function(self.mask(x))
