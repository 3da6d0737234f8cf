"""Hand new rows to a supplied model as their owner holds them.

A Dataset has no code for a value that the audited table lacks. So here a row is a place in each of the
owner's columns, which is enough to mix it with background rows, and the model gets the very values.
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.raw_frame import parsed
from auditfolio.experiments.data.parsing.spelling import cell_codes, column_for
from auditfolio.experiments.data.readers.naming import is_among
from auditfolio.experiments.data.selection.rows import ChosenRows, Table
from auditfolio.experiments.data.selection.split import TEST, TRAIN
from auditfolio.experiments.models.supplied.frames import Cast, Constant, Frames, Lookup, Taken
from auditfolio.experiments.models.supplied.intake import take_in
from auditfolio.experiments.models.supplied.reading import Caller
from auditfolio.experiments.progress import say
from auditfolio.experiments.reasons.new_rows import NewRows


class InputAlignment:
    def __init__(self, caller: Caller, new: NewRows, rows: ChosenRows, background: np.ndarray) -> None:
        self.caller, self.new, self.rows, self.background = caller, new, rows, caller.frames(background)
        # By the model's name for a column: the table's, the user's column that it is part of, and its values.
        self.columns: dict[Hashable, str] = {}
        self.players: dict[Hashable, str] = {}
        self.values: dict[Hashable, pd.Series] = {}
        for own, made in caller.frames.inputs.items():
            self.columns[own] = name = column_for(str(own), new.own) or str(own)
            self.players[own] = made.column.name if isinstance(made, Cast | Lookup) else name
            self.values[own] = self._as_audited(own).reset_index(drop=True)
        self.names = list(dict.fromkeys(self.players.values()))

    def _as_audited(self, own: Hashable) -> pd.Series:
        """The owner's values, in the audited type and with each audited level in its audited spelling."""
        name, made, new = self.columns[own], self.caller.frames.inputs[own], self.new
        if isinstance(made, Constant):
            if name in new.own:
                return new.own[name]
            if not is_among(name, [new.cells.domain.target.column]):
                say(
                    f"Warning: {new.name} has no column {name!r}. It moved no audited score, so it is filled "
                    "in."
                )
            return made(np.empty(len(new)))
        assert isinstance(made, Cast | Lookup)
        if name not in new.own:
            raise UserError(f"it needs a column {name!r}, which {new.name} lacks.")
        values, feature = new.own[name], made.column.name
        is_alike = _kind(values) == _kind(self.background[own])
        if is_alike and not made.column.is_category:
            return values
        unseen = new.unseen(feature)
        if made.column.kind == "number" and _kind(self.background[own]) == "number":
            # For its refusal to guess what a percent sign means.
            parsed(name, values, new.cells)
        coded = new.values(feature)
        written = made(np.broadcast_to(coded[:, None], (len(new), made.index + 1))).set_axis(values.index)
        if (odd := unseen | (np.isnan(coded) & (is_alike | written.notna().to_numpy()))).any():
            own_values = values if is_alike else new.cells.ids(feature)
            return written.astype(object).mask(odd, own_values.astype(object)).infer_objects()
        return written

    def part(self, rows: slice) -> tuple[Caller, np.ndarray, np.ndarray]:
        """A caller that takes rows as places; and, as such, the background and some of the new rows."""
        values = self._mended(rows)
        owners = {own: self.names.index(player) for own, player in self.players.items()}
        x = np.empty((len(next(iter(values.values()))), len(self.names)))
        for index in range(len(self.names)):
            # Equal values get one place, so that a step which changes nothing is not scored.
            codes = np.zeros(len(x), np.int64)
            for own in (own for own in owners if owners[own] == index):
                codes = pd.factorize(codes * len(x) + cell_codes(values[own]))[0]
            x[:, index] = np.unique(codes, return_index=True)[1][codes]
        frames = Frames({own: Taken(owners[own], values[own]) for own in owners})
        return replace(self.caller, frames=frames), x[: len(self.background)], x[len(self.background) :]

    def _mended(self, rows: slice) -> dict[Hashable, pd.Series]:
        """The background and then these rows, through the intake of a build."""
        new, size = self.new, len(self.background)
        own = pd.DataFrame(
            {
                name: _joined(self.background[key], self.values[key][rows])
                for key, name in self.columns.items()
            }
        )
        own.attrs = {"spelt": {name: key for key, name in self.columns.items()}}
        written = {
            name: pd.concat(
                [self.background[key].astype(object), new.cells.table[name].iloc[rows]], ignore_index=True
            )
            for key, name in self.columns.items()
            if name in new.cells.table and (_kind(own[name]) == "text" or own[name].dtype == "category")
        }
        # The intake tries the model on held-out rows, which here are the background's.
        chosen = replace(self.rows, parts=np.where(np.arange(len(own)) < size, TEST, TRAIN))
        cells = Cells(pd.DataFrame(written, own.index), new.cells.domain)
        intake, _ = take_in(self.caller.supplied, Table(cells, own, chosen, {}))
        return {key: intake.values.get(name, own[name]) for key, name in self.columns.items()}


def _kind(values: pd.Series) -> str:
    known = values.cat.categories if values.dtype == "category" else values.dropna()[:100]
    kind = types.infer_dtype(known)
    if kind in ("integer", "floating", "mixed-integer-float"):
        return "number"
    if kind == "datetime64":
        return f"date in {getattr(values.dtype, 'tz', None)}"
    return "text" if kind in ("string", "mixed", "mixed-integer") else kind


def _joined(audited: pd.Series, new: pd.Series) -> pd.Series:
    """Categories keep their type and their order, which a model may rely on."""
    if audited.dtype == "category":
        more = pd.Index(new.dropna().unique().tolist()).difference(audited.cat.categories, sort=False)
        audited = audited.cat.add_categories(more) if len(more) else audited
        new = new.astype(object).astype(audited.dtype)
    elif new.dtype == "category":
        new = new.astype(object).infer_objects()
    return pd.concat([audited, new], ignore_index=True)
