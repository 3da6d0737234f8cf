"""The interface of fast forms: rows are encoded once, and only what a changed feature touches is redone.

A margin is a model's raw output, before calibration and the link function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import expit, logit

Encoder = Callable[[np.ndarray], np.ndarray]
Scorer = Callable[[np.ndarray], np.ndarray]
# `walk(end, orders)` changes each start row into the encoded row `end`, step by step, and returns margins of
# shape (starts, steps + 1). Column c of start i takes the end's value in step `orders[i, c]`, counted from 0.
Walk = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Like a Walk from the background rows, but it takes the end row's index and the step of each feature, and
# returns scores.
RowWalk = Callable[[int, np.ndarray], np.ndarray]
BATCH = 50_000
# Rows whose working state is kept between features; more are taken in parts of this size.
PART = 30_000


class Form(Protocol):
    """A model over encoded columns, each of which depends on one feature."""

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        """Return the margin of each encoded row."""

    def prepare(self, encoded: np.ndarray) -> Any:
        """Return the state that `replaced` can reuse for these rows."""

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """Return the margins of the prepared rows with one feature replaced, of the shape of `codes`.

        `columns` are the feature's encoded columns, and `table` has a row of them for each of its values.
        `own` (rows) indexes each row's current value in `table`, and `codes` (rows by replacements) its new
        ones.
        """

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        """Return the Walk of `steps` steps from the encoded rows `starts`."""


def in_batches(scorer: Scorer, x: np.ndarray, size: int = BATCH) -> np.ndarray:
    """Return the output of `scorer` for `x`, computed `size` rows at a time. No rows give an empty array.

    `scorer` must give one value per row. Booleans and integers come back as floats.
    """
    return np.concatenate(
        [np.empty(0), *(scorer(x[start : start + size]) for start in range(0, len(x), size))]
    )


def differs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return whether the arrays differ, element by element. NaN equals NaN."""
    return np.asarray((one != other) & ~(np.isnan(one) & np.isnan(other)))


@dataclass(frozen=True)
class Link:
    """An inverse link function: the sigmoid, or with a `floor`, the identity clipped to floor and ceiling."""

    floor: float | None = None
    ceiling: float = np.inf

    def __call__(self, margins: np.ndarray) -> np.ndarray:
        """Return the sigmoid of `margins` if there is no floor; otherwise clip them to floor and ceiling."""
        if self.floor is None:
            return np.asarray(expit(margins))
        return np.asarray(np.clip(margins, self.floor, self.ceiling))

    def margin(self, output: float) -> float:
        """Return the least margin that gives this output or more; -inf at or below the floor.

        The ceiling is ignored. For the sigmoid, `output` is first clipped to between 0 and 1.
        """
        if self.floor is None:
            return float(logit(np.clip(output, 0, 1)))
        return output if output > self.floor else -np.inf


LOGISTIC = Link()
# For a margin that is already a probability, as a random forest's vote is.
VOTE = Link(0, 1)


class Fast(Protocol):
    """A scorer that can quickly rescore rows with some features changed. See FastScorer."""

    @property
    def own(self) -> "FastScorer":
        """The underlying FastScorer: itself, or a class's one-vs-rest scorer before normalisation."""

    def __call__(self, x: np.ndarray) -> np.ndarray: ...

    def replaced(self, x: np.ndarray, feature: int, values: np.ndarray) -> np.ndarray: ...

    def walks(self, x: np.ndarray, pool: np.ndarray) -> Callable[[np.ndarray], RowWalk]: ...


class FastScorer:
    """Scores a Dataset's rows as `link(slope * form.margins(encode(x)) + intercept)`."""

    def __init__(
        self, encode: Encoder, form: Form, slope: float = 1, intercept: float = 0, link: Link = LOGISTIC
    ) -> None:
        self.encode = encode
        self.form = form
        self.slope = slope
        self.intercept = intercept
        self.link = link
        # The bits of the last rows given to `replaced`, and the form's state for them.
        self._last: tuple[np.ndarray, Any] | None = None

    @property
    def own(self) -> "FastScorer":
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.output(self.form.margins(self._encoded(x)))

    def replaced(self, x: np.ndarray, feature: int, values: np.ndarray) -> np.ndarray:
        """Return the scores of `x` with the column `feature` replaced, of shape (len(values), len(x)).

        `x` must be float64 and have at least one row. `values` has one column, or one for each row of `x`.
        Work on `x` is cached for the next call.
        """
        if len(x) > PART:
            whole = np.broadcast_to(values, (len(values), len(x)))
            parts = [slice(start, start + PART) for start in range(0, len(x), PART)]
            return np.hstack([self.replaced(x[part], feature, whole[:, part]) for part in parts])
        if self._last is None or not np.array_equal(self._last[0], x.view(np.int64)):
            self._last = x.view(np.int64).copy(), self.form.prepare(self._encoded(x))
        distinct, codes = np.unique(np.concatenate([x[:, feature], values.ravel()]), return_inverse=True)
        columns, table = self._encoded_values(x[0], feature, distinct)
        current_codes = codes[: len(x)]
        new_codes = np.broadcast_to(codes[len(x) :].reshape(values.shape), (len(values), len(x)))
        return self.output(
            self.form.replaced(self._last[1], columns, table, current_codes, new_codes.T.copy()).T
        )

    def walks(self, x: np.ndarray, pool: np.ndarray) -> Callable[[np.ndarray], RowWalk]:
        """Return a function from the indices of a background in `pool` to its walk towards any row of `x`."""
        ends = self._encoded(x)
        starts = self._encoded(pool)
        feature_of = np.zeros(ends.shape[1], int)
        for feature, values in enumerate(np.vstack([x, pool]).T):
            feature_of[self._encoded_values(x[0], feature, np.unique(values))[0]] = feature

        def starting_at(background: np.ndarray) -> RowWalk:
            walk = self.form.walker(starts[background], x.shape[1])
            return lambda row, orders: self.output(walk(ends[row], orders[:, feature_of].copy()))

        return starting_at

    def _encoded_values(
        self, row: np.ndarray, feature: int, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the encoded columns that vary with these values of a feature, and a row for each value.

        The columns are given as indices, and the rows hold only those columns. Other features are held at
        their values in `row`.
        """
        rows = np.tile(row, (len(values), 1))
        rows[:, feature] = values
        encoded = self._encoded(rows)
        columns = np.flatnonzero(differs(encoded, encoded[0]).any(0))
        return columns, encoded[:, columns].copy()

    def _encoded(self, x: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.encode(x), float)

    def output(self, margins: np.ndarray) -> np.ndarray:
        """Return the scores for these margins."""
        return self.link(self.slope * margins + self.intercept)
