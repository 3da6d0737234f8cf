"""The `Booster` objects of LightGBM and XGBoost."""

from __future__ import annotations

import json
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np

from ...errors import UserError
from .base import Adapter, real_names
from .offsets import OffsetRows, with_base_margin
from .source import ModelSource


class LightGbmBooster(Adapter):
    """A LightGBM Booster, whose `predict` gives its scores."""

    @property
    def names(self) -> list[str]:
        return real_names(self.native.feature_name())

    @property
    def takes_array(self) -> bool:
        return not self.names


class XgboostBooster(Adapter):
    """A Booster does not keep the marker of missing values, and does not stop at its best round by itself."""

    forgets_missing_marker = True

    def __init__(self, native: Any, source: ModelSource) -> None:
        """Take the marker of missing values, and the trees to use, from the study.

        A Booster with rounds after its best one is truncated there if the study says `trees: best`. Without
        that setting, `_default_trees` decides or raises UserError. `notes` records the choice.
        """
        super().__init__(native)
        self.missing = source.missing if isinstance(source.missing, float) else np.nan
        if not np.isnan(self.missing):
            self.notes.append(f"It treats {self.missing:g} as a missing value, as the study says.")
        rounds = native.num_boosted_rounds()
        best = int(native.attr("best_iteration") or -1) + 1
        if 0 < best < rounds:
            if (source.trees or _default_trees(native, source, best)) == "best":
                self.native = native[:best]
                self.notes.append(f"It uses its first {best:,} of {rounds:,} rounds, up to the best one.")
            else:
                self.notes.append(f"It uses all {rounds:,} rounds, though the best was round {best:,}.")

    @property
    def names(self) -> list[str]:
        return list(self.native.feature_names or [])

    @property
    def takes_array(self) -> bool:
        return not self.names

    def raw_output(self, rows: Any, base_margin: np.ndarray | None = None) -> Any:
        """Return the Booster's predictions, with `self.missing` as the marker of missing values.

        A `base_margin` replaces the Booster's own intercept.
        """
        import xgboost

        matrix = xgboost.DMatrix(rows, missing=self.missing, base_margin=base_margin, enable_categorical=True)
        return self.native.predict(matrix)

    def raw_output_with_offset(self, rows: OffsetRows) -> Any:
        return with_base_margin(self.native, partial(self.raw_output, rows.rows), rows)


def _default_trees(booster: Any, source: ModelSource, best: int) -> str:
    """Return "best" or "all" for a Booster that has rounds after its best one, or raise UserError."""
    # XGBClassifier predicts with the trees up to the best round, and marks the files that it saves.
    if booster.attr("scikit_learn"):
        return "best"
    # The build stops if production used the others.
    if source.production_scores:
        return "all"
    raise UserError(
        f"early stopping found round {best:,} of its {booster.num_boosted_rounds():,} the best, and a "
        "Booster does not show which trees you predict with. Set trees: all if you call its predict as it "
        "is, or trees: best if you pass iteration_range or predict with XGBClassifier or XGBRegressor."
    )


def columns_fitted_with_missing_values(adapter: Adapter, values: np.ndarray) -> list[int]:
    """Return the indices of the columns that an XGBoost Booster seems to have seen missing values in.

    The evidence is that a column's splits default to both sides, or that a column of 0 and 1 in `values` is
    never split between those. Columns without a numeric split are never returned. The indices are in
    ascending order. A linear booster gives none.
    """
    booster = json.loads(adapter.native.save_raw("json"))["learner"]["gradient_booster"]
    # A DART booster wraps an ordinary one.
    booster = booster.get("gbtree", booster)
    conditions = defaultdict(list)
    default_sides = defaultdict(set)
    for tree in booster.get("model", {}).get("trees", []):
        for node, column in enumerate(tree["split_indices"]):
            if tree["left_children"][node] >= 0 and tree["split_type"][node] == 0:
                conditions[column].append(tree["split_conditions"][node])
                default_sides[column].add(tree["default_left"][node])
    found = []
    for column in sorted(conditions):
        # Without missing values, all splits default to one side, and a 0/1 column is split between 0 and 1.
        is_binary = np.isin(values[:, column], (0, 1)).all()
        splits_outside = is_binary and not any(1e-6 <= value <= 1 for value in conditions[column])
        if splits_outside or len(default_sides[column]) > 1:
            found.append(column)
    return found
