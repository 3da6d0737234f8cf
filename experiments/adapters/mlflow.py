"""A model that MLflow has saved."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from .base import Adapter, real_names


def load_pyfunc(folder: Path) -> Any:
    """Load an MLflow model as a pyfunc, with MLflow's telemetry off unless the user has set it."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.pyfunc

    return mlflow.pyfunc.load_model(str(folder.resolve()))


class Pyfunc(Adapter):
    """An MLflow model whose only flavour is `python_function`."""

    @property
    def _schema(self) -> Any:
        return self.native.metadata.get_input_schema()

    @property
    def names(self) -> list[str]:
        schema = self._schema
        return real_names(schema.input_names()) if schema and schema.has_input_names() else []

    @property
    def takes_array(self) -> bool:
        return bool(self._schema and self._schema.is_tensor_spec() and not self.names)

    def raw_output(self, rows: Any) -> Any:
        return super().raw_output(self._in_signature_types(rows))

    def _in_signature_types(self, rows: Any) -> Any:
        """Return the rows with their numbers cast to the types in the model's signature.

        MLflow refuses to narrow a number, and a text file does not record a column's number of bits. Values
        for an integer column are rounded. Such a column is left unchanged if it has missing values, or would
        overflow.
        """
        if self.takes_array:
            return np.asarray(rows, self._schema.inputs[0].type)
        if not (self.names and hasattr(rows, "columns")):
            return rows
        converted = {}
        for column in self._schema.inputs:
            dtype = column.type.to_numpy() if hasattr(column.type, "to_numpy") else column.type
            values = rows.get(column.name)
            if values is None or getattr(dtype, "kind", "O") not in "if" or values.dtype.kind not in "iuf":
                continue
            if dtype.kind == "f":
                converted[column.name] = values.astype(dtype)
            elif values.notna().all() and values.abs().max() <= np.iinfo(dtype).max:
                # An analysis may ask about a value between two integers.
                converted[column.name] = values.round().astype(dtype)
        return rows.assign(**converted)
