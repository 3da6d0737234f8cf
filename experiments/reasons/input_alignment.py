"""Pass new rows to a supplied model with their raw values.

A Dataset has no code for a value that the audited table lacks. So here a row is an index into each raw
column. That is enough to mix it with background rows, and the model gets the actual values.
"""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.raw_frame import new_levels, parsed
from auditfolio.experiments.data.parsing.spelling import cell_codes, column_for
from auditfolio.experiments.data.readers.naming import is_among
from auditfolio.experiments.data.selection.rows import ChosenRows, Table
from auditfolio.experiments.data.selection.split import TEST, TRAIN
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.experiments.models.supplied.alignment import align_input
from auditfolio.experiments.models.supplied.decoding import Caller
from auditfolio.experiments.models.supplied.frames import Cast, Constant, Frames, Lookup, Taken
from auditfolio.experiments.progress import say
from auditfolio.experiments.reasons.new_rows import NewRows


class InputAlignment:
    """New rows and background rows, in the columns, types and spellings that a supplied model expects.

    `names` lists the features that get a Shapley value. Several of the model's inputs may belong to one.
    """

    def __init__(self, caller: Caller, new: NewRows, rows: ChosenRows, background: np.ndarray) -> None:
        """Convert the new rows to the model's inputs. Raises UserError if a needed column is missing.

        An input that changed no audited score is filled in instead, with a warning unless it is the target.
        `background` holds coded rows, with shape (rows, features).
        """
        self.caller = caller
        self.new = new
        self.rows = rows
        self.background = caller.frames(background)
        # Keyed by the model's name for an input: its column in the table, its feature, and its values.
        self.columns: dict[Hashable, str] = {}
        self.features: dict[Hashable, str] = {}
        self.values: dict[Hashable, pd.Series] = {}
        for key, converter in caller.frames.inputs.items():
            name = column_for(str(key), new.raw) or str(key)
            self.columns[key] = name
            self.features[key] = converter.column.name if isinstance(converter, Cast | Lookup) else name
            self.values[key] = self._as_audited(key).reset_index(drop=True)
        self.names = list(dict.fromkeys(self.features.values()))

    def _as_audited(self, key: Hashable) -> pd.Series:
        """Return the new rows' values of one model input, in the audited type and spelling.

        Unseen categories stay as they are written. An input that changed no audited score is passed raw or,
        if it is missing, filled in, with a warning unless it is the target. Raises UserError if any other is
        missing, or if a number has an ambiguous percent sign.
        """
        name = self.columns[key]
        converter = self.caller.frames.inputs[key]
        new = self.new
        if isinstance(converter, Constant):
            if name in new.raw:
                return new.raw[name]
            if not is_among(name, [new.cells.domain.target.column]):
                say(
                    f"Warning: {new.name} has no column {name!r}. It changed no audited score, so it is "
                    "filled in."
                )
            return converter(np.empty(len(new)))
        assert isinstance(converter, Cast | Lookup)
        if name not in new.raw:
            raise UserError(f"it needs a column {name!r}, which {new.name} lacks.")
        values = new.raw[name]
        feature = converter.column.name
        is_same_kind = _kind(values) == _kind(self.background[key])
        if is_same_kind and not converter.column.is_category:
            return values
        unseen = new.unseen(feature)
        if converter.column.kind == "number" and _kind(self.background[key]) == "number":
            # Called only to raise an error for a percent sign, whose meaning it will not guess.
            parsed(name, values, new.cells)
        coded = new.values(feature)
        # The converter reads one column of a feature matrix.
        x = np.broadcast_to(coded[:, None], (len(new), converter.index + 1))
        converted = converter(x).set_axis(values.index)
        keep_raw = unseen | (np.isnan(coded) & (is_same_kind | converted.notna().to_numpy()))
        if keep_raw.any():
            raw_values = values if is_same_kind else new.cells.ids(feature)
            return converted.astype(object).mask(keep_raw, raw_values.astype(object)).infer_objects()
        return converted

    def part(self, rows: slice) -> tuple[Caller, np.ndarray, np.ndarray]:
        """Return a caller that takes rows of indices, and the background and the new `rows` in that form.

        Both arrays have shape (rows, len(names)).
        """
        values = self._aligned_values(rows)
        feature_of = {key: self.names.index(name) for key, name in self.features.items()}
        x = np.empty((len(next(iter(values.values()))), len(self.names)))
        for index in range(len(self.names)):
            # Equal values get one index, so that a step which changes nothing is not scored.
            codes = np.zeros(len(x), np.int64)
            for key in (key for key in feature_of if feature_of[key] == index):
                codes = pd.factorize(codes * len(x) + cell_codes(values[key]))[0]
            x[:, index] = np.unique(codes, return_index=True)[1][codes]
        frames = Frames({key: Taken(feature_of[key], values[key]) for key in feature_of})
        return replace(self.caller, frames=frames), x[: len(self.background)], x[len(self.background) :]

    def _aligned_values(self, rows: slice) -> dict[Hashable, pd.Series]:
        """Return each input's values for the background and then `rows`, aligned as in a build."""
        new = self.new
        n_background = len(self.background)
        raw = pd.DataFrame(
            {
                name: _joined(self.background[key], self.values[key][rows])
                for key, name in self.columns.items()
            }
        )
        written = {
            name: pd.concat(
                [self.background[key].astype(object), new.cells.table[name].iloc[rows]], ignore_index=True
            )
            for key, name in self.columns.items()
            if name in new.cells.table and (_kind(raw[name]) == "text" or raw[name].dtype == "category")
        }
        # `align_input` tries the model on held-out rows, which here are the background's.
        chosen = replace(self.rows, parts=np.where(np.arange(len(raw)) < n_background, TEST, TRAIN))
        info = TableInfo(original_names={name: key for key, name in self.columns.items()})
        cells = Cells(pd.DataFrame(written, raw.index), new.cells.domain, info)
        aligned, _ = align_input(self.caller.supplied, Table(cells, raw, chosen, {}))
        return {key: aligned.values.get(name, raw[name]) for key, name in self.columns.items()}


def _kind(values: pd.Series) -> str:
    """Return a coarse type, such as "number", "text" or a date with its time zone, for comparing columns.

    It is inferred from the categories, or from the first 100 known values. Mixed values count as text. Any
    other type keeps pandas' inferred name, such as "boolean" or "empty".
    """
    known = values.cat.categories if values.dtype == "category" else values.dropna()[:100]
    kind = types.infer_dtype(known)
    if kind in ("integer", "floating", "mixed-integer-float"):
        return "number"
    if kind == "datetime64":
        return f"date in {getattr(values.dtype, 'tz', None)}"
    return "text" if kind in ("string", "mixed", "mixed-integer") else kind


def _joined(audited: pd.Series, new: pd.Series) -> pd.Series:
    """Concatenate audited and new values under a fresh index.

    An audited categorical keeps its order, which a model may rely on, and gains any new categories at its
    end. If only `new` is categorical, it is converted to plain values.
    """
    if audited.dtype == "category":
        more = new_levels(audited, new)
        audited = audited.cat.add_categories(more) if len(more) else audited
        new = new.astype(object).astype(audited.dtype)
    elif new.dtype == "category":
        new = new.astype(object).infer_objects()
    return pd.concat([audited, new], ignore_index=True)
