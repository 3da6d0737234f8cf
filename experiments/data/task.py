"""What is predicted. The code that reads, splits and explains rows knows a target only through this."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from auditfolio.artifacts import Outcome
from auditfolio.experiments.data.cells import Cells


class Labels(NamedTuple):
    # NaN for a row that has none.
    values: pd.Series
    outcome: Outcome
    # The target's values that count as positive.
    positives: list[str]
    # Why rows have no label, and how many.
    unlabelled: dict[str, int]


class Task(Protocol):
    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Raises UserError where the target column does not suit the task."""

    def strata(self, y: np.ndarray, people: np.ndarray) -> np.ndarray:
        """A code for each row, equal within a person. A split takes the same share of each."""

    def loss(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Of each row; lower is better."""

    def kinds_of_case(self, y: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        """The rows of each kind that a reader should see one of."""

    def favourable(self, decisions: np.ndarray) -> np.ndarray | None:
        """Which decisions are good for the person. None where the study does not say."""
