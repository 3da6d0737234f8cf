"""The fast form of an RBF kernel machine.

The kernel is a product over columns, so changing a feature only rescales each term.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.scorer import Walk, in_batches

compiled = compiler(fastmath={"reassoc", "contract"})


@dataclass(frozen=True)
class KernelSum:
    """The Form whose margin is the sum over centres of `weight * exp(-gamma * |x - centre|²)`."""

    centres: np.ndarray
    weights: np.ndarray
    gamma: float

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        # Small batches keep the kernel matrix in the processor's cache.
        return in_batches(lambda part: self._terms(part).sum(1), encoded, 128)

    def prepare(self, encoded: np.ndarray) -> Any:
        return self._terms(encoded)

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        return np.asarray(_replaced(state, self._kernels(table, self.centres[:, columns]), own, codes))

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        distinct = [np.unique(values, return_inverse=True) for values in starts.T]
        offsets = np.cumsum([0, *(len(values) for values, _ in distinct)])
        codes = np.column_stack([codes for _, codes in distinct]) + offsets[:-1]
        columns = np.repeat(np.arange(starts.shape[1]), np.diff(offsets))
        values = np.concatenate([values for values, _ in distinct])[:, None]
        terms = self._terms(starts)
        inverses = np.exp(self.gamma * (values - self.centres.T[columns]) ** 2)

        def walk(end: np.ndarray, orders: np.ndarray) -> np.ndarray:
            factors = np.exp(-self.gamma * (end - self.centres) ** 2).T.copy()
            changed = np.where(starts == end, -1, codes)
            return np.asarray(_along(terms.copy(), inverses, factors, changed, orders, steps))

        return walk

    def _terms(self, encoded: np.ndarray) -> np.ndarray:
        """Return the weighted kernel values, rows by centres."""
        terms = self._kernels(encoded, self.centres)
        terms *= self.weights
        return terms

    def _kernels(self, encoded: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Return the RBF kernel matrix, rows by centres, from one matrix product."""
        rows = np.column_stack([encoded, (encoded**2).sum(1), np.ones(len(encoded))])
        exponents = rows @ (
            self.gamma * np.column_stack([2 * centres, -np.ones(len(centres)), -(centres**2).sum(1)]).T
        )
        return np.exp(exponents, out=exponents)


@compiled
def _replaced(terms: np.ndarray, factors: np.ndarray, own: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return margins as `Form.replaced` does. `factors` is the feature's kernel factor, values by centres."""
    margins, without = np.empty(codes.shape), np.empty(terms.shape[1])
    inverses = 1 / factors
    for row in range(len(terms)):
        unchanged = 0.0
        for centre in range(len(without)):
            unchanged += terms[row, centre]
            without[centre] = terms[row, centre] * inverses[own[row], centre]
        for line, code in enumerate(codes[row]):
            total = 0.0
            for centre in range(0 if code == own[row] else len(without)):
                total += without[centre] * factors[code, centre]
            margins[row, line] = unchanged if code == own[row] else total
    return margins


@compiled
def _along(
    terms: np.ndarray,
    inverses: np.ndarray,
    factors: np.ndarray,
    codes: np.ndarray,
    orders: np.ndarray,
    steps: int,
) -> np.ndarray:
    """Return the margins of a Walk, and overwrite `terms`. A code of -1 marks a column that does not change.

    Each step divides out a column's old kernel factor, by `inverses`, and multiplies in the end's `factors`.
    """
    margins = np.empty((len(terms), steps + 1))
    for row in range(len(terms)):
        current = terms[row]
        margins[row] = current.sum()
        for column in np.argsort(orders[row]):
            if codes[row, column] >= 0:
                code, total = codes[row, column], 0.0
                for centre in range(len(current)):
                    current[centre] *= inverses[code, centre] * factors[column, centre]
                    total += current[centre]
                margins[row, orders[row, column] + 1 :] = total
    return margins
