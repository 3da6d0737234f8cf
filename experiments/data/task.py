"""The interface of a prediction task, through which rows are read, split and explained."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from auditfolio.experiments.data.censoring import FollowUp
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
    """The target column as `Task.read` parses it."""

    # 0 or 1, a regression target, or a class index; NaN for a row that has none.
    values: pd.Series
    outcome: Outcome
    column: Column
    # The target's values that count as positive.
    positives: list[str]
    # Why rows are not to be audited at all, and which. Other rows without a value have no outcome yet.
    unwanted: dict[str, np.ndarray]
    # Only for a time-to-event outcome.
    follow_up: FollowUp | None = None


class Kind(NamedTuple):
    """A set of rows, such as the false positives, from which one example case is shown."""

    role: Role
    rows: np.ndarray
    # Tells kinds with one role apart.
    name: str = ""


class Task(Protocol):
    """What differs between kinds of target, such as binary, multiclass and regression."""

    @property
    def target(self) -> Target: ...

    @property
    def dtype(self) -> type:
        """The dtype of `Rows.y`."""

    @property
    def measures(self) -> tuple["Measure", ...]:
        """The performance metrics, the main one first.

        There are none for a multiclass target, or without an outcome.
        """

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Parse the target column. Raises UserError if it does not suit the task."""

    def strata(self, y: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Return each row's stratum for a stratified split. One person's rows share a stratum."""

    def shortage(self, y: np.ndarray, outcome: Outcome, is_held_out: bool) -> str | None:
        """Return what one part's outcomes lack, as a clause and then the fix; None if they suffice."""

    def kinds_of_case(self, rows: Rows, scores: np.ndarray, decisions: np.ndarray | None) -> list[Kind]:
        """Return the sets of rows from which example cases are chosen."""

    def facts(self, column: Column, y: Any, decision: Any, is_real: bool) -> dict[str, Any]:
        """Return the fields of a `Person` that give their outcome.

        A composite has only what its members share.
        """

    def favourable(self, decisions: np.ndarray) -> np.ndarray | None:
        """Return a mask of the decisions that are good for the person, or None if the study does not say."""
