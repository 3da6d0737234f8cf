"""TabNet's forward pass, compiled. It scores only the rows that a change really changes."""

from typing import Any

import numba
import numpy as np

from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.scorer import Walk
from auditfolio.experiments.models.fast.tabnet_network import RELAXATION, Weights

compiled = compiler(fastmath={"contract"}, error_model="numpy")
# Rows are scored side by side, a unit to a line, so that every loop runs over neighbouring memory.
LANES = 64


class Network:
    """The Form of TabNet. `owners` gives the index of each encoded column's feature."""

    def __init__(self, weights: Weights, owners: np.ndarray) -> None:
        """Keep TabNet's `weights`, and pack a 64-bit copy. `owners` gives each encoded column's feature."""
        self.weights = weights
        self.owners = owners

        def layer(pair: Any) -> np.ndarray:
            """Return a layer as one matrix, outputs by inputs, with the biases as its last column."""
            return np.ascontiguousarray(np.vstack(pair).T, float)

        self.layers: Any = (
            *map(layer, weights["shared"]),
            np.array([layer(pair) for pair in weights["own"]]),
            np.array([layer(pair) for pair in weights["attention"]]),
            layer(weights["output"])[0],
        )

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        return np.asarray(_forward(encoded, self.owners, RELAXATION, *self.layers))

    def prepare(self, encoded: np.ndarray) -> Any:
        return encoded, self.margins(encoded)

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        encoded, unchanged = state
        margins = np.repeat(unchanged[:, None], codes.shape[1], axis=1)
        for start in range(0, len(encoded), 256):
            rows, lines = np.nonzero(codes[start : start + 256] != own[start : start + 256, None])
            rows += start
            distinct, indices = np.unique(rows * len(table) + codes[rows, lines], return_inverse=True)
            changed = encoded[distinct // len(table)]
            changed[:, columns] = table[distinct % len(table)]
            margins[rows, lines] = self.margins(changed)[indices]
        return margins

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        def walk(end: np.ndarray, orders: np.ndarray) -> np.ndarray:
            moves = np.zeros((len(starts), steps + 1), bool)
            rows, columns = np.nonzero(starts != end)
            moves[:, 0] = moves[rows, orders[rows, columns] + 1] = True
            rows, done = np.nonzero(moves)
            margins = self.margins(np.where(orders[rows] < done[:, None], end, starts[rows]))
            return margins[np.cumsum(moves) - 1].reshape(moves.shape)

        return walk


@numba.njit(inline="always")
def _sigmoid(value: float) -> float:
    """Return the sigmoid to within 1e-12, by arithmetic alone, which the compiler can vectorise."""
    small = -min(max(value, -40.0), 40.0) / 128
    power = 1 + small * (
        1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24 + small * (1 / 120 + small / 720))))
    )
    for _ in range(7):
        power *= power
    return 1 / (1 + power)


@compiled
def _glu(
    layer: np.ndarray, inputs: np.ndarray, both: np.ndarray, hidden: np.ndarray, kept: float, scale: float
) -> None:
    """Apply a gated linear unit in place: `hidden = (kept * hidden + GLU(inputs)) * scale`.

    `both` is scratch space. The last row of `hidden`, the constant input of the biases, is untouched.
    """
    np.dot(layer, inputs, both)
    size = both.size // 2
    flat, out = both.reshape(-1), hidden.reshape(-1)
    values, gates = flat[:size], flat[size:]
    for index in range(size):
        out[index] = (kept * out[index] + values[index] * _sigmoid(gates[index])) * scale


@compiled
def _sparsemax(z: np.ndarray) -> None:
    """Replace each column of `z` (features by LANES) with its sparsemax, in place."""
    cut, total, count = np.full(LANES, -np.inf), np.empty(LANES), np.empty(LANES)
    moving = True
    while moving:
        total[:], count[:] = -1, 0
        for feature in range(len(z)):
            for lane in range(LANES):
                inside = 1.0 if z[feature, lane] > cut[lane] else 0.0
                total[lane] += inside * z[feature, lane]
                count[lane] += inside
        moving = False
        for lane in range(LANES):
            moving |= total[lane] / count[lane] > cut[lane]
            cut[lane] = max(cut[lane], total[lane] / count[lane])
    for feature in range(len(z)):
        for lane in range(LANES):
            z[feature, lane] = max(z[feature, lane] - cut[lane], 0.0)


@compiled
def _forward(
    encoded: np.ndarray,
    owners: np.ndarray,
    relaxation: float,
    first: np.ndarray,
    second: np.ndarray,
    own: np.ndarray,
    attention: np.ndarray,
    output: np.ndarray,
) -> np.ndarray:
    """Return the margins that `tabnet_network.forward` gives, computed LANES rows at a time."""
    columns, features, width = len(owners), attention.shape[1], len(output) - 1
    margins = np.full(len(encoded), output[-1])
    x, masked, hidden = (
        np.zeros((columns, LANES)),
        np.ones((columns + 1, LANES)),
        np.ones((2 * width + 1, LANES)),
    )
    both, mask, prior = np.empty((4 * width, LANES)), np.empty((features, LANES)), np.empty((features, LANES))
    for start in range(0, len(encoded), LANES):
        rows = min(LANES, len(encoded) - start)
        for lane in range(rows):
            for column in range(columns):
                x[column, lane] = masked[column, lane] = encoded[start + lane, column]
        prior[:] = 1 / np.sqrt(features)
        for step in range(len(own)):
            if step:
                np.dot(attention[step - 1], hidden[width:], mask)
                for feature in range(features):
                    for lane in range(LANES):
                        mask[feature, lane] *= prior[feature, lane]
                _sparsemax(mask)
                for feature in range(features):
                    for lane in range(LANES):
                        prior[feature, lane] *= relaxation - mask[feature, lane]
                for column in range(columns):
                    share = mask[owners[column]]
                    for lane in range(LANES):
                        masked[column, lane] = x[column, lane] * share[lane] * (features / 2)
            _glu(first, masked, both, hidden, 0.0, 1.0)
            _glu(second, hidden, both, hidden, 1.0, np.sqrt(0.5))
            _glu(own[step], hidden, both, hidden, 1.0, np.sqrt(0.5))
            for unit in range(width if step else 0):
                for lane in range(rows):
                    margins[start + lane] += output[unit] * max(hidden[unit, lane], 0.0)
    return margins
