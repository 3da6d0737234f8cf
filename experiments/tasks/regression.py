"""Regression. With `target.aim`, the decision is whether the prediction reaches that value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column, describe
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.task import Kind, Labels
from auditfolio.experiments.stats.measures import R2, RMSE
from auditfolio.experiments.tasks.binary import favourable
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import Outcome
from auditfolio.study import Target

# A split takes the same share from each of this many bins of the outcome, if each has enough people.
STRATA = 10
# A kind of case is this share of the rows: the lowest predictions, say, or the largest errors.
KIND_SHARE = 0.25


@dataclass(frozen=True)
class Regression:
    """The `Task` for a numeric target."""

    target: Target
    dtype = float
    measures = (RMSE, R2)

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Return the target's numbers as labels. Raises UserError if fewer than three are distinct.

        A missing value gives NaN, and no row is unwanted. Any other cell that is no finite number raises
        UserError too.
        """
        target = self.target
        name = str(self.target.column)
        values = cells.number(name)
        settings = cells.settings(name)
        if (distinct := values.nunique()) < 3:
            raise UserError(
                f"target: {name!r} has {distinct} different numbers, which is too few for regression. "
                "Remove task: regression, or choose another column."
            )
        label = target.label or settings.label or name
        unit = target.unit or settings.unit
        aim = "" if target.aim is None else " ".join(filter(None, (f"{target.aim:,.10g}", unit)))
        outcome = Outcome(
            task=target.kind,
            column=name,
            label=label,
            unit=unit,
            aim=target.aim,
            positive=f"{label} of {aim} or more" if aim else f"high {label}",
            negative=f"{label} under {aim}" if aim else f"low {label}",
            definition=name,
            positive_is=target.positive_is,
        )
        return Labels(
            values, outcome, describe(values, name, people, [], cells.domain.publish.rows)[0], [], {}
        )

    def strata(self, y: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Return each row's stratum for the split: the quantile bin of its person's mean outcome.

        There are up to STRATA bins, and fewer in a small table.
        """
        means = pd.Series(y).groupby(people).transform("mean")
        count = int(np.clip(len(np.unique(people)) // (4 * MIN_PEOPLE), 1, STRATA))
        return np.searchsorted(means.quantile(np.arange(1, count) / count), means)

    def shortage(self, y: np.ndarray, outcome: Outcome, is_held_out: bool) -> str | None:
        """Return a message if the outcome is constant, and otherwise None."""
        if len(np.unique(y)) > 1:
            return None
        return f"all have the same {outcome.column}. Check the target, or add more rows."

    def kinds_of_case(self, rows: Rows, scores: np.ndarray, decisions: np.ndarray | None) -> list[Kind]:
        """Return masks of the low, middle and high predictions, and of the largest errors on each side.

        Each holds about KIND_SHARE of the rows, and they can overlap. The masks of errors hold only labelled
        rows whose error has that sign. All five are returned, even if empty, with over-prediction before
        under-prediction.
        """
        score_rank, error_rank = (
            pd.Series(values).rank(method="first", pct=True).to_numpy()
            for values in (scores, np.where(rows.labelled, scores - rows.y, np.nan))
        )
        return [
            Kind("low", score_rank <= KIND_SHARE),
            Kind("middle", np.abs(score_rank - 0.5) <= KIND_SHARE / 2),
            Kind("high", score_rank > 1 - KIND_SHARE),
            Kind("over_predicted", (error_rank > 1 - KIND_SHARE) & (scores > rows.y)),
            Kind("under_predicted", (error_rank <= KIND_SHARE) & (scores < rows.y)),
        ]

    def facts(self, column: Column, y: Any, decision: Any, is_real: bool) -> dict[str, Any]:
        """Return the fields of a `Person` that give the true value. A composite has none."""
        return {"actual": column.cell(y)} if is_real else {}

    def favourable(self, decisions: np.ndarray) -> np.ndarray | None:
        return favourable(self.target, decisions)
