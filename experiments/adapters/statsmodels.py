"""The results of a statsmodels fit, such as OLS, a GLM, Logit or MNLogit."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .base import Adapter
from .design_matrix import design_matrix, variables_in
from .offsets import OffsetRows, times_exposure


class Statsmodels(Adapter):
    """A statsmodels fit. One with a formula picks its own columns, and any other gets its design matrix."""

    @property
    def _has_formula(self) -> bool:
        return getattr(self.native.model, "formula", None) is not None

    @property
    def _design_names(self) -> list[str]:
        """The names of the design matrix's columns. Empty with a formula, and after `remove_data`."""
        return [] if self._has_formula else list(self.native.model.exog_names or [])

    @property
    def _constant(self) -> int | None:
        """The index of the column that `add_constant` or patsy added, or None.

        It is found by the name `const` or `Intercept`. Without such a list of names, it is the index that
        statsmodels recorded.
        """
        if not self._design_names:
            index = self.native.model.data.const_idx
            return None if index is None else int(index)
        names = self._design_names
        return next((names.index(name) for name in ("const", "Intercept") if name in names), None)

    @property
    def takes_array(self) -> bool:
        """Whether it has no formula, and was fitted on an array or no longer records its columns' names."""
        if not self._design_names:
            return not self._has_formula
        are_invented = all(re.fullmatch(r"const|x\d+", name) for name in self._design_names)
        return are_invented and type(self.native.model.data).__name__ != "PandasData"

    @property
    def names(self) -> list[str]:
        """The names of the design matrix's columns, without the constant. Empty for a formula or an array."""
        if self.takes_array:
            return []
        return [name for index, name in enumerate(self._design_names) if index != self._constant]

    @property
    def source_names(self) -> list[str]:
        return variables_in(self.names)

    @property
    def required_offsets(self) -> list[str]:
        """Which of "exposure" and "offset" it was fitted with, in that order.

        One that has no effect does not count: an offset of all zeros, or an exposure of all ones.
        """
        model = self.native.model
        fitted_with = {name: getattr(model, name, None) for name in ("exposure", "offset")}
        return [name for name, values in fitted_with.items() if values is not None and np.any(values)]

    def column_names(self, rows: Any) -> list[Any]:
        """Return the classes of an MNLogit, whose columns are only numbered. Other models have none."""
        return list(getattr(self.native.model, "_ynames_map", {}).values())

    def raw_output(self, rows: Any) -> Any:
        return self.native.predict(self._exog(rows))

    def raw_output_with_offset(self, rows: OffsetRows) -> Any:
        """Return the predictions with each row's exposure and offset applied.

        The exposure is passed to `predict` if the model was fitted with one. So it is if the model was fitted
        with an offset and none is given, since that offset is taken for the exposure's logarithm. Otherwise
        the exposure multiplies the predictions.
        """
        exog = self._exog(rows.rows)
        if "exposure" in self.required_offsets:
            return self.native.predict(exog, **rows.keywords)
        if rows.offset is None and "offset" not in self.required_offsets:
            return times_exposure(self.native.predict(exog), rows)
        if rows.offset is None:
            # Its author took the logarithm of the exposure, and passed that as the offset.
            return self.native.predict(exog, exposure=rows.exposure)
        return times_exposure(self.native.predict(exog, offset=rows.offset), rows)

    def _exog(self, rows: Any) -> Any:
        """Return what `predict` takes: the rows for a formula, or the design matrix with its constant.

        If the rows hold the source columns of patsy terms, the design matrix is rebuilt from those. For a
        model that no longer records its names, the constant is added only if a column is lacking.
        """
        if self._has_formula:
            return rows
        if self.names and set(self.names) != set(rows.columns) and self.source_names:
            rows = design_matrix(self.names, rows)
        matrix = np.asarray(rows, float)
        width = len(self.native.params)
        if self._constant is not None and (self._design_names or matrix.shape[1] < width):
            matrix = np.insert(matrix, self._constant, 1, axis=1)
        return matrix
