"""Cache a pipeline's encoding of each value, since one call to it costs as much as a million look-ups."""

import numpy as np
import pandas as pd

from auditfolio.experiments.models.fast.scorer import Encoder, differs

# No more is learnt once the tables hold this many numbers.
MAX_NUMBERS = 5_000_000
# This many of a feature's values are tried, to find the encoded columns that depend on it.
TRIED = 200


class Tabulated:
    """A cache with exactly the output of `encode`, each of whose columns must depend on one feature.

    The rows `x` are used to find which columns depend on which feature.
    """

    def __init__(self, encode: Encoder, x: np.ndarray) -> None:
        """Call `encode` on variants of the first row of `x`, to learn which columns each feature moves.

        The variants take their values from `x`, which must not be empty. The cache starts empty.
        """
        self.encode = encode
        tried = [_spread(np.unique(values)) for values in x.T]
        counts = [len(values) for values in tried]
        ends = np.cumsum(counts)
        # Copies of the first row, each with one feature set to one of its tried values.
        rows = np.tile(x[0], (sum(counts), 1))
        changed_features = np.repeat(np.arange(len(tried)), counts)
        rows[np.arange(len(rows)), changed_features] = np.concatenate(tried)
        self._usual = encode(x[:1])[0]
        moved = differs(encode(rows), self._usual)
        self._columns = [np.flatnonzero(part.any(0)) for part in np.split(moved, ends[:-1])]
        # No value that was tried moves these, so a value that does cannot be traced to its feature.
        self._still = ~moved.any(0)
        # For each feature: its known values as bits, sorted; and a line for each column that it moves.
        self._keys = [np.empty(0, np.int64) for _ in tried]
        self._tables = [np.empty((len(columns), 0), self._usual.dtype) for columns in self._columns]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return `encode(x)` from the cache, after adding any new values. `x` must have at least one row.

        If the new values cannot be cached, `encode` is called on all of `x`.
        """
        codes, bits = zip(*map(pd.factorize, np.ascontiguousarray(x.T, float).view(np.int64)), strict=True)
        new = [
            np.setdiff1d(each, keys, assume_unique=True) for each, keys in zip(bits, self._keys, strict=True)
        ]
        if any(map(len, new)) and not self._learn(new, x[0]):
            return self.encode(x)
        encoded = np.repeat(self._usual[:, None], len(x), axis=1)
        for columns, keys, table, distinct, indices in zip(
            self._columns, self._keys, self._tables, bits, codes, strict=True
        ):
            encoded[columns] = table[:, np.searchsorted(keys, distinct)].take(indices, axis=1)
        return encoded.T

    def _learn(self, new: list[np.ndarray], row: np.ndarray) -> bool:
        """Encode and store each feature's `new` values (as bits) in one call, and return True.

        Returns False, and stores nothing, if the cache is full or a value moves a column of unknown origin.
        """
        if sum(table.size for table in self._tables) > MAX_NUMBERS:
            return False
        rows = np.tile(row, (max(map(len, new)), 1))
        for feature, bits in enumerate(new):
            rows[: len(bits), feature] = bits.view(float)
        encoded = self.encode(rows)
        if differs(encoded[:, self._still], self._usual[self._still]).any():
            return False
        for feature, bits in enumerate(new):
            keys = np.append(self._keys[feature], bits)
            table = np.hstack([self._tables[feature], encoded[: len(bits), self._columns[feature]].T])
            order = np.argsort(keys, kind="stable")
            self._keys[feature] = keys[order]
            self._tables[feature] = table[:, order]
        return True


def _spread(values: np.ndarray) -> np.ndarray:
    """Return up to TRIED evenly spaced elements of `values`."""
    return values[np.unique(np.linspace(0, len(values) - 1, TRIED).round().astype(int))]
