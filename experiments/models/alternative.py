"""A model that auditfolio has made, in a form that its user can keep, call and audit."""

import pickle
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditfolio import pickling
from auditfolio.errors import ModelCrashed, UserError
from auditfolio.experiments.data.reader import Reader
from auditfolio.experiments.models.fast.scorer import Scorer, in_batches
from auditfolio.findings import Cell

# Scores may differ by this much between machines, since some models compute in 32 bits.
TOLERANCE = 1e-5


class Reference(NamedTuple):
    """Synthetic rows of a Dataset, and the scores that the model gave them when it was saved."""

    rows: list[list[float]]
    scores: list[float]


@dataclass(frozen=True, repr=False)
class Portable:
    """A scikit-learn-style binary classifier of raw DataFrames with the columns `feature_names_in_`."""

    # A noun phrase that can follow “a supplied”.
    kind: str
    # Sentences that its model card must show.
    notes: list[str]
    reader: Reader
    inputs: list[str]
    score: Scorer
    # The lowest score that is flagged.
    threshold_score: float
    # The calibration curve: increasing scores, and the probability for each.
    scale: tuple[np.ndarray, np.ndarray]
    # The table's own labels for the negative outcome and the positive.
    labels: tuple[Cell, Cell]
    # None in a file of format 2.
    reference: Reference | None = None

    def __repr__(self) -> str:
        return " ".join([f"<auditfolio {self.kind}>", *self.notes])

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([source for name in self.inputs for source in self.reader.sources(name)], object)

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.labels)

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        probability = np.interp(self._scores(frame), *self.scale)
        return np.column_stack([1 - probability, probability])

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        return self.classes_[(self._scores(frame) >= self.threshold_score).astype(int)]

    def verify(self) -> None:
        """Raise UserError unless it still gives the scores that were saved with it.

        Nothing is checked if it was saved without reference scores.
        """
        if self.reference is None:
            return
        scores = self._scores_of(np.array(self.reference.rows))
        agrees = np.isclose(scores, self.reference.scores, TOLERANCE, TOLERANCE)
        if not agrees.all():
            raise UserError(
                "this alternative no longer gives the scores that were saved with it, for "
                f"{(~agrees).sum()} of {len(agrees)} synthetic rows. A library, or a model that it calls, "
                "has changed. Use it with the versions that saved it; to audit it, name those under "
                "environment."
            )

    def pickled(self) -> bytes:
        """Return the bytes of a file that `joblib.load` can open."""
        return pickle.dumps(self)

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the uncalibrated scores of a raw frame. It runs `verify` first, until that has passed once.

        Raises TypeError for anything but a DataFrame.
        """
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"Give it a DataFrame with the columns {', '.join(self.feature_names_in_)}.")
        if "_is_verified" not in vars(self):
            self.verify()
            vars(self)["_is_verified"] = True
        return self._scores_of(self.reader(frame, self.inputs))

    def _scores_of(self, x: np.ndarray) -> np.ndarray:
        """Return the uncalibrated scores of a Dataset's rows. Raises RuntimeError if the model crashes."""
        try:
            return in_batches(self.score, x)
        except ModelCrashed as crash:
            raise RuntimeError(str(crash)) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it under permanent names, whichever pickler is used."""
        arguments = {field.name: getattr(self, field.name) for field in fields(self)}
        return pickling.restore, ("Portable", pickling.dumps(arguments))
