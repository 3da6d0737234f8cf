"""The columns that hold a supplied model's exposure and offset."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.base import Adapter
from auditfolio.experiments.adapters.offsets import OffsetRows
from auditfolio.experiments.data.load import held_out_numbers
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.study import ModelSettings

# An exposure of zero has no logarithm.
MIN_EXPOSURE = 1e-12
MEANINGS = {"exposure": "multiplies its prediction", "offset": "is added to its linear predictor"}


class OffsetColumns(NamedTuple):
    """The names of the exposure and offset columns in the model's input frame."""

    # By "exposure" or "offset".
    names: dict[str, Hashable]
    # Those of them that are not also inputs of the model.
    extra: list[Hashable]
    # The model was fitted on rates. Only XGBoost is called differently for that.
    on_rates: bool = False

    def attach(self, rows: Any, frame: pd.DataFrame) -> OffsetRows:
        """Return `rows` with the frame's exposure and offset. An exposure is raised to at least MIN_EXPOSURE.

        `rows` are the frame's inputs, in the form that the model takes.
        """
        values = {key: frame[name].to_numpy(float) for key, name in self.names.items()}
        exposure = np.maximum(values["exposure"], MIN_EXPOSURE) if "exposure" in values else None
        return OffsetRows(rows, exposure, values.get("offset"), self.on_rates)


def with_offsets(
    names: dict[str, Hashable], settings: ModelSettings
) -> tuple[dict[str, Hashable], OffsetColumns | None]:
    """Return `names` extended by the exposure and offset columns, and their OffsetColumns.

    `names` gives the model's name for each of the table's columns, and is not changed. If the study names
    neither column, the result is `names` and None.
    """
    columns = settings.offset_columns
    if not columns:
        return names, None
    extra: dict[str, Hashable] = {column: column for column in columns.values() if column not in names}
    extended = names | extra
    own_names = {key: extended[column] for key, column in columns.items()}
    return extended, OffsetColumns(own_names, list(extra.values()))


def check_offsets(adapter: Adapter, settings: ModelSettings, table: Table) -> list[str]:
    """Raise UserError if the model needs an exposure or offset that the study does not name.

    Either key may stand for the other. It is also raised if a named column is not finite in a held-out row,
    or an exposure is negative. Returns a sentence for the model card on each column.
    """
    columns = settings.offset_columns
    # The logarithm of an exposure can serve as an offset, so either key may stand for the other.
    if len(adapter.required_offsets) > len(columns):
        key = next(key for key in adapter.required_offsets if key not in columns)
        raise UserError(
            f"it was fitted with an {key}, and would give wrong predictions without one. Name that column "
            f"under {key}, as in {key}: COLUMN."
            + (
                " If its offset is the logarithm of a column, name that under exposure."
                if key == "offset"
                else ""
            )
        )
    for key, column in columns.items():
        values = held_out_numbers(table, column)
        is_valid = np.isfinite(values) & ((values >= 0) | (key == "offset"))
        if not is_valid.all():
            fault = "missing or negative" if key == "exposure" else "missing"
            raise UserError(
                f"{key}: {column!r} is {fault} in {(~is_valid).sum():,} held-out rows, first row "
                f"{table.row_numbers[~is_valid][0]}. Complete them, or leave them out."
            )
    return [f"The column {column} is its {key}, which {MEANINGS[key]}." for key, column in columns.items()]
