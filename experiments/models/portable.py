"""A model that auditfolio has made, in a form that its user can keep, call and audit."""

from dataclasses import dataclass

import cloudpickle
import numpy as np
import pandas as pd

from auditfolio.experiments.data.reader import Reader
from auditfolio.experiments.models.fast.scorer import Scorer, in_batches
from auditfolio.findings import Cell


@dataclass(frozen=True, repr=False)
class Portable:
    """A scikit-learn-like classifier of DataFrames that hold `feature_names_in_`, as the table does."""

    # What it is, to follow “a supplied”; and what its model card must say.
    kind: str
    notes: list[str]
    reader: Reader
    inputs: list[str]
    score: Scorer
    # The lowest score that is flagged.
    threshold_score: float
    # Scores, rising, and the chance that each stands for.
    scale: tuple[np.ndarray, np.ndarray]
    # The table's own labels for the negative outcome and the positive.
    labels: tuple[Cell, Cell]

    def __repr__(self) -> str:
        return " ".join([f"<auditfolio {self.kind}>", *self.notes])

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([source for name in self.inputs for source in self.reader.sources(name)], object)

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.labels)

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        chance = np.interp(self._scores(frame), *self.scale)
        return np.column_stack([1 - chance, chance])

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.classes_[(self._scores(frame) >= self.threshold_score).astype(int)]

    def pickled(self) -> bytes:
        """What `joblib.load` opens."""
        return bytes(cloudpickle.dumps(self))

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"Give it a DataFrame with the columns {', '.join(self.feature_names_in_)}.")
        return in_batches(self.score, self.reader(frame, self.inputs))
