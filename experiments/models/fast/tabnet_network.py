"""TabNet's forward pass (Arik and Pfister, 2021), written once for numpy and for jax.

jax trains it. numpy scores it meanwhile, because jit compiles again for every new number of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from auditfolio.experiments.models.fast.scorer import in_batches
from auditfolio.experiments.models.trained.encoding import SmoothEncoding

STEPS = 3
WIDTH = 8
# Above 1, a feature that one step used stays available to later steps.
RELAXATION = 1.5

Array = Any
Weights = dict[str, Any]


class Pass(NamedTuple):
    log_odds: Array
    # For each step: its mask over the features, and what it adds to the decision.
    masks: list[Array]
    outputs: list[Array]


def initial_weights(features: int, columns: int, rng: np.random.Generator) -> Weights:
    def layer(inputs: int, outputs: int, scale: float = 1.0) -> tuple[Array, Array]:
        matrix = rng.normal(0, scale / np.sqrt(inputs), (inputs, outputs))
        return matrix.astype(np.float32), np.zeros(outputs, np.float32)

    return {
        "shared": [layer(columns, 4 * WIDTH), layer(2 * WIDTH, 4 * WIDTH)],
        "own": [layer(2 * WIDTH, 4 * WIDTH) for _ in range(STEPS + 1)],
        # Attention starts almost even: sparsemax passes no gradient to a feature that it has dropped.
        "attention": [layer(WIDTH, features, 0.1) for _ in range(STEPS)],
        "output": layer(WIDTH, 1),
    }


def forward(
    weights: Weights, x: Array, owners: np.ndarray, xp: ModuleType, sparsemax: Callable[[Array], Array]
) -> Pass:
    """`owners` gives each column's feature."""

    def dense(layer: tuple[Array, Array], inputs: Array) -> Array:
        return inputs @ layer[0] + layer[1]

    def glu(layer: tuple[Array, Array], inputs: Array) -> Array:
        both = dense(layer, inputs)
        return both[:, : 2 * WIDTH] * (0.5 + 0.5 * xp.tanh(0.5 * both[:, 2 * WIDTH :]))

    def transform(inputs: Array, step: int) -> Array:
        hidden = glu(weights["shared"][0], inputs)
        for layer in (weights["shared"][1], weights["own"][step]):
            hidden = (hidden + glu(layer, hidden)) * 0.5**0.5
        return hidden

    features = int(owners.max()) + 1
    hidden = transform(x, 0)
    prior, masks, outputs = 1.0, [], []
    for step in range(STEPS):
        mask = sparsemax(prior * dense(weights["attention"][step], hidden[:, WIDTH:]) / features**0.5)
        prior = prior * (RELAXATION - mask)
        # A mask sums to 1. Scaling it up does the work of the paper's batch normalisation.
        hidden = transform(x * mask[:, owners] * (features / 2), step + 1)
        outputs.append(xp.maximum(hidden[:, :WIDTH], 0))
        masks.append(mask)
    return Pass(dense(weights["output"], sum(outputs))[:, 0], masks, outputs)


def sparsemax(z: np.ndarray) -> np.ndarray:
    """The nearest point of the probability simplex, for each row."""
    ordered = np.sort(z, axis=1)[:, ::-1]
    cut = ((np.cumsum(ordered, axis=1) - 1) / np.arange(1, z.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(z - cut, 0)


@dataclass(frozen=True)
class Margin:
    encode: SmoothEncoding
    weights: Weights

    def __call__(self, x: np.ndarray) -> np.ndarray:
        owners = self.encode.owners
        return in_batches(
            lambda part: forward(self.weights, part, owners, np, sparsemax)[0], self.encode(x), 1024
        )
