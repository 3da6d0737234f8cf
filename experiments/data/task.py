"""What is predicted. The code that reads, splits and explains rows knows a target only through this."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.results.artifacts import Outcome, Role
from auditfolio.study import Target

if TYPE_CHECKING:
    from auditfolio.experiments.stats.measures import Measure

# The fewest rows of each outcome that a part of the table needs.
MIN_OF_EACH_OUTCOME = 3


class Labels(NamedTuple):
    # 0 or 1, an amount, or a class's place; NaN for a row that has none.
    values: pd.Series
    outcome: Outcome
    column: Column
    # The target's values that count as positive.
    positives: list[str]
    # Why rows are not to be audited at all, and which. Other rows without a value have no outcome yet.
    unwanted: dict[str, np.ndarray]


class Kind(NamedTuple):
    """Rows that a reader should see one of."""

    role: Role
    rows: np.ndarray
    # Tells kinds with one role apart.
    name: str = ""


class Task(Protocol):
    @property
    def target(self) -> Target: ...

    @property
    def dtype(self) -> type:
        """Of `Rows.y`."""

    @property
    def measures(self) -> tuple["Measure", ...]:
        """Of how good a model's scores are, the main one first. There are none without an outcome."""

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Raises UserError where the target column does not suit the task."""

    def strata(self, y: np.ndarray, people: np.ndarray) -> np.ndarray:
        """A code for each row, equal within a person. A split takes the same share of each."""

    def shortage(self, y: np.ndarray, outcome: Outcome, is_held_out: bool) -> str | None:
        """What the outcomes of one part of the table lack, as a clause and then the cure; None if nothing."""

    def kinds_of_case(self, rows: Rows, scores: np.ndarray, decisions: np.ndarray | None) -> list[Kind]: ...

    def facts(self, column: Column, y: Any, decision: Any, is_real: bool) -> dict[str, Any]:
        """The fields of a `Person` that tell their outcome. A composite has only what its members share."""

    def favourable(self, decisions: np.ndarray) -> np.ndarray | None:
        """Which decisions are good for the person. None where the study does not say."""
