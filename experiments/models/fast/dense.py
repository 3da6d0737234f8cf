"""The fast form of a linear model or a multilayer perceptron.

The first layer is a sum over columns, so changing a feature only shifts its pre-activations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.scorer import Walk, in_batches

compiled = compiler(fastmath={"reassoc", "contract"})
# By scikit-learn's names. Each works in place.
ACTIVATIONS: dict[str, Callable[[np.ndarray], Any]] = {
    "identity": lambda units: units,
    "relu": lambda units: np.maximum(units, 0, out=units),
    "tanh": lambda units: np.tanh(units, out=units),
    "logistic": lambda units: expit(units, out=units),
}
# So many of the first layer's values stay in the processor's cache.
BLOCK = 40_000


@dataclass(frozen=True)
class Dense:
    """The Form of dense layers, each given as weights and biases. The last has one unit: the margin."""

    layers: tuple[tuple[np.ndarray, np.ndarray], ...]
    activation: str = "identity"

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        return in_batches(
            lambda part: self._later_layers(self.prepare(part)), encoded, self._rows_per_block(1)
        )

    def prepare(self, encoded: np.ndarray) -> Any:
        weights, biases = self.layers[0]
        return encoded @ weights + biases

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        shifts = table @ self.layers[0][0][columns]

        def margins(rows: np.ndarray) -> np.ndarray:
            units = shifts[codes[rows]]
            units += (state[rows] - shifts[own[rows]])[:, None]
            return self._later_layers(units)

        return in_batches(margins, np.arange(len(state)), self._rows_per_block(codes.shape[1])).reshape(
            codes.shape
        )

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        first = self.prepare(starts)

        def walk(end: np.ndarray, orders: np.ndarray) -> np.ndarray:
            def margins(rows: np.ndarray) -> np.ndarray:
                return self._later_layers(
                    _along(first[rows], end - starts[rows], orders[rows], self.layers[0][0], steps)
                )

            return in_batches(margins, np.arange(len(starts)), self._rows_per_block(steps + 1)).reshape(
                -1, steps + 1
            )

        return walk

    def _rows_per_block(self, lines: int) -> int:
        """Return how many rows fit in the processor's cache, if each is scored in `lines` variants."""
        return max(1, BLOCK // (lines * len(self.layers[0][1])))

    def _later_layers(self, units: np.ndarray) -> np.ndarray:
        """Return flat margins from the first layer's pre-activations (last axis), which it overwrites."""
        units = units.reshape(-1, units.shape[-1])
        for weights, biases in self.layers[1:]:
            units = ACTIVATIONS[self.activation](units) @ weights
            units += biases
        return units.ravel()


@compiled
def _along(
    first: np.ndarray, changes: np.ndarray, orders: np.ndarray, weights: np.ndarray, steps: int
) -> np.ndarray:
    """Return the first layer's pre-activations along a Walk, of shape (starts, steps + 1, units)."""
    units = np.zeros((len(first), steps + 1, first.shape[1]))
    for row in range(len(first)):
        units[row, 0] = first[row]
        for column, change in enumerate(changes[row]):
            if change:
                jump = units[row, orders[row, column] + 1]
                for unit in range(len(jump)):
                    jump[unit] += change * weights[column, unit]
        for step in range(steps):
            for unit in range(first.shape[1]):
                units[row, step + 1, unit] += units[row, step, unit]
    return units
