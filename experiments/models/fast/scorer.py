"""Encode once, and let a form of the model redo only what a changed feature touches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import expit, logit

Encoder = Callable[[np.ndarray], np.ndarray]
Scorer = Callable[[np.ndarray], np.ndarray]
# From an end row and `turns` to margins, starts by steps + 1. Column c of start i becomes the end's after
# step `turns[i, c]`.
Walk = Callable[[np.ndarray, np.ndarray], np.ndarray]
# From a row's place and each feature's turn to scores, as the background rows become that row.
RowWalk = Callable[[int, np.ndarray], np.ndarray]
BATCH = 50_000
# Rows whose working state is kept between features; more are taken in parts of this size.
PART = 30_000


class Form(Protocol):
    """A model over encoded columns, each of which depends on one feature."""

    def margins(self, encoded: np.ndarray) -> np.ndarray: ...

    def prepare(self, encoded: np.ndarray) -> Any:
        """What `replaced` can reuse for these rows."""

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """Margins, rows by lines, with `columns` taken from `table[codes]`. Now they are `table[own]`."""

    def walker(self, starts: np.ndarray, steps: int) -> Walk: ...


def in_batches(scorer: Scorer, x: np.ndarray, size: int = BATCH) -> np.ndarray:
    return np.concatenate(
        [np.empty(0), *(scorer(x[start : start + size]) for start in range(0, len(x), size))]
    )


def differs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Cell by cell, where two gaps are alike."""
    return np.asarray((one != other) & ~(np.isnan(one) & np.isnan(other)))


@dataclass(frozen=True)
class Link:
    """From a scaled margin to an output: a chance, or with a `floor` an amount that is no lower."""

    floor: float | None = None
    ceiling: float = np.inf

    def __call__(self, margins: np.ndarray) -> np.ndarray:
        return np.asarray(
            expit(margins) if self.floor is None else np.clip(margins, self.floor, self.ceiling)
        )

    def margin(self, output: float) -> float:
        """The least that gives this output or more."""
        if self.floor is None:
            return float(logit(np.clip(output, 0, 1)))
        return output if output > self.floor else -np.inf


LOGISTIC = Link()
# The margin is itself a chance, as a forest's vote is.
VOTE = Link(0, 1)


class Fast(Protocol):
    """An output that is quick to score again. See FastScorer."""

    @property
    def own(self) -> "FastScorer":
        """Itself; or for one class, the model of that class against the rest, before chances are scaled."""

    def __call__(self, x: np.ndarray) -> np.ndarray: ...

    def replaced(self, x: np.ndarray, feature: int, values: np.ndarray) -> np.ndarray: ...

    def walks(self, x: np.ndarray, pool: np.ndarray) -> Callable[[np.ndarray], RowWalk]: ...


class FastScorer:
    def __init__(
        self, encode: Encoder, form: Form, slope: float = 1, intercept: float = 0, link: Link = LOGISTIC
    ) -> None:
        self.encode, self.form, self.slope, self.intercept, self.link = encode, form, slope, intercept, link
        self._last: tuple[np.ndarray, Any] | None = None

    @property
    def own(self) -> "FastScorer":
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": None}

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.output(self.form.margins(self._encoded(x)))

    def replaced(self, x: np.ndarray, feature: int, values: np.ndarray) -> np.ndarray:
        """`values` has a line for each set of replacements: one value, or one for each row."""
        if len(x) > PART:
            whole = np.broadcast_to(values, (len(values), len(x)))
            parts = [slice(start, start + PART) for start in range(0, len(x), PART)]
            return np.hstack([self.replaced(x[part], feature, whole[:, part]) for part in parts])
        if self._last is None or not np.array_equal(self._last[0], x.view(np.int64)):
            self._last = x.view(np.int64).copy(), self.form.prepare(self._encoded(x))
        distinct, codes = np.unique(np.concatenate([x[:, feature], values.ravel()]), return_inverse=True)
        columns, table = self._owned(x[0], feature, distinct)
        own, lines = (
            codes[: len(x)],
            np.broadcast_to(codes[len(x) :].reshape(values.shape), (len(values), len(x))),
        )
        return self.output(self.form.replaced(self._last[1], columns, table, own, lines.T.copy()).T)

    def walks(self, x: np.ndarray, pool: np.ndarray) -> Callable[[np.ndarray], RowWalk]:
        """A function of the places of some background rows in `pool`, which gives their walk to rows of
        `x`."""
        ends, starts = self._encoded(x), self._encoded(pool)
        owners = np.zeros(ends.shape[1], int)
        for feature, values in enumerate(np.vstack([x, pool]).T):
            owners[self._owned(x[0], feature, np.unique(values))[0]] = feature

        def starting_at(background: np.ndarray) -> RowWalk:
            walk = self.form.walker(starts[background], x.shape[1])
            return lambda row, turns: self.output(walk(ends[row], turns[:, owners].copy()))

        return starting_at

    def _owned(self, row: np.ndarray, feature: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The encoded columns that these values of a feature move, and what each value makes of them."""
        rows = np.tile(row, (len(values), 1))
        rows[:, feature] = values
        encoded = self._encoded(rows)
        columns = np.flatnonzero(differs(encoded, encoded[0]).any(0))
        return columns, encoded[:, columns].copy()

    def _encoded(self, x: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.encode(x), float)

    def output(self, margins: np.ndarray) -> np.ndarray:
        return self.link(self.slope * margins + self.intercept)
