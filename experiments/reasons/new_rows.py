"""A table of new rows, read as the audited one was."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.one_hot import source_columns
from auditfolio.experiments.data.reader import encode
from auditfolio.experiments.data.readers.naming import is_among
from auditfolio.experiments.data.readers.tables import Fetched, fetch
from auditfolio.findings import MISSING
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.study import Domain, Sensitive, Source, Target


class NewRows:
    """A table of new rows, whose columns are coded on demand as the audited Dataset codes them."""

    def __init__(self, path: Path, domain: Domain, folder: Path, dataset: Dataset, needed: list[str]) -> None:
        """Read the table at `path`. Raises UserError unless it has the `needed` columns."""
        fetched = _fetch(path, domain, folder, needed)
        self.name = path.name
        self.dataset = dataset
        self.cells = Cells(fetched.table, domain, fetched.info)
        self.raw = fetched.raw
        self._encoded: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self.cells.table)

    def ids(self) -> np.ndarray | None:
        """Return each row's id, or None if the table has no id column. A missing id becomes "row N".

        N counts from 1. The result is also None if the study names no `id`.
        """
        name = self.cells.domain.id
        if name not in self.cells.table or not name:
            return None
        ids = self.cells.ids(name).to_numpy(object, copy=True)
        missing = np.flatnonzero(pd.isna(ids))
        ids[missing] = [f"row {index + 1}" for index in missing]
        return ids

    def values(self, name: str) -> np.ndarray:
        """Return a column coded as in the Dataset. An unseen category becomes a rare one, or else NaN."""
        return self._column(name)[0]

    def unseen(self, name: str) -> np.ndarray:
        """Return a mask of the rows with a category that the audited table lacks."""
        return self._column(name)[1]

    def cells_of(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return a column's display values at `rows`: as audited if possible, or else as written.

        Rare categories are named. If the table lacks the column, every value is MISSING.
        """
        if name not in self.cells.table:
            return np.full(len(rows), MISSING, object)
        cells = np.empty(len(rows), object)
        as_written = np.ones(len(rows), bool)
        if name in self.dataset.feature_names:
            cells = display_values(self.dataset.column(name), self.values(name)[rows])
            as_written = self.unseen(name)[rows]
        if as_written.any():
            cells[as_written] = self.cells.ids(name).iloc[rows[as_written]].fillna(MISSING).to_numpy(object)
        return cells

    def _column(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's coded values and its mask of unseen categories, cached.

        An unseen category gets the code from `_rare_level`. Raises UserError if the column cannot be coded.
        """
        if name not in self._encoded:
            column = self.dataset.column(name)
            try:
                values, unseen = encode(column, self.cells)
            except UserError as error:
                raise UserError(f"{self.name}: {error}") from None
            if unseen.any():
                values[unseen] = self._rare_level(column)
            self._encoded[name] = values, unseen
        return self._encoded[name]

    def _rare_level(self, column: Column) -> float:
        """Return the code of the rarest category in training, if it has fewer than MIN_PEOPLE rows there.

        Otherwise, or for a column that is no categorical feature, return NaN. The code can stand in for an
        unseen category, since trained models treat all rare ones alike.
        """
        if column not in self.dataset.features or not column.levels:
            return np.nan
        trained = self.dataset.train.x[:, self.dataset.features.index(column)]
        counts = np.bincount(trained[~np.isnan(trained)].astype(int), minlength=len(column.levels))
        return float(counts.argmin()) if counts.min() < MIN_PEOPLE else np.nan


def display_values(column: Column, values: np.ndarray) -> np.ndarray:
    """Return display values as `Column.cell` does, but naming rare categories. For private files only."""
    named = replace(column, common=tuple(range(len(column.levels))))
    distinct, codes = np.unique(values, return_inverse=True)
    return np.array([named.cell(value) for value in distinct.tolist()], object)[codes]


def _fetch(path: Path, domain: Domain, folder: Path, needed: list[str]) -> Fetched:
    """Read the new table in the first of `_layouts` that has the `needed` columns.

    It needs no target, scores or decisions, and the study's `skip_rows` does not apply. Raises UserError if
    the file is missing or no layout works.
    """
    if not path.exists():
        raise UserError(f"--rows: there is no table {path}.")
    # The reader finds the header row by the first column that a study names, so that must be a needed one.
    first = source_columns(needed, domain)[:1]
    no_columns = dict.fromkeys(("scores", "decisions", "production_scores"))
    unlabelled = domain.model_copy(
        update={
            "target": Target(),
            "sensitive": dict.fromkeys(first, Sensitive()),
            "models": [model.model_copy(update=no_columns) for model in domain.models],
            "skip_rows": [],
            "strata": [],
        }
    )
    source = Source(file=str(path.absolute()))
    wanted = dict.fromkeys(needed, "--rows")
    failures = []
    for layout in _layouts(domain):
        try:
            return fetch(source, unlabelled.model_copy(update=layout), folder, None, wanted)
        except UserError as error:
            failures.append(error)
    raise failures[0 if domain.encoding == "utf-8" else 1]


def _layouts(domain: Domain) -> list[dict[str, Any]]:
    """Return the distinct reading options to try, in order.

    They are: a plain file, the audited file's layout, that without its target, and a plain file on any sheet.
    """
    audited = domain.model_dump(include={"encoding", "header", "quoting", "rename", "sheet"})
    plain: dict[str, Any] = audited | {"encoding": "utf-8", "header": [], "quoting": None, "rename": {}}
    header = [
        name for name in domain.header if not is_among(name, [domain.target.column, domain.target.duration])
    ]
    layouts = [plain, audited, audited | {"header": header}, plain | {"sheet": None}]
    return [layout for index, layout in enumerate(layouts) if layout not in layouts[:index]]
