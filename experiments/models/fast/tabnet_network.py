"""TabNet's forward pass (Arik and Pfister, 2021), written once for numpy and for jax.

jax trains it. numpy scores it meanwhile, because jit compiles again for every new number of rows.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

STEPS = 3
WIDTH = 8
# Above 1, a feature that one step used stays available to later steps.
RELAXATION = 1.5

Array = Any
# A matrix and its biases.
Layer = tuple[Array, ...]
Weights = dict[str, Any]


class Backend(NamedTuple):
    """An array library, NumPy or jax.numpy, with the control flow that `forward` needs from it."""

    xp: ModuleType
    while_loop: Callable[..., Any]
    scan: Callable[..., Any]
    stop_gradient: Callable[[Array], Array]


def _while_loop(condition: Callable[[Any], Any], step: Callable[[Any], Any], state: Any) -> Any:
    """Do what `jax.lax.while_loop` does, in plain Python."""
    while condition(state):
        state = step(state)
    return state


def _scan(step: Callable[[Any, Any], Any], state: Any, inputs: Any) -> Any:
    """Do what `jax.lax.scan` does, in plain Python, for tuples of inputs and outputs."""
    outputs = []
    for each in zip(*inputs, strict=True):
        state, output = step(state, each)
        outputs.append(output)
    return state, tuple(map(np.array, zip(*outputs, strict=True)))


NUMPY = Backend(np, _while_loop, _scan, lambda array: array)


class Pass(NamedTuple):
    """The result of a forward pass."""

    margins: Array
    # For each step: its mask over the features, and what it adds to the decision.
    masks: Array
    outputs: Array


def initial_weights(features: int, columns: int, rng: np.random.Generator) -> Weights:
    """Return float32 starting weights for this many features and encoded columns.

    The matrices are normal, scaled by fan-in, and the biases are 0. Attention starts almost even.
    """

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


def forward(weights: Weights, x: Array, feature_of: np.ndarray, backend: Backend = NUMPY) -> Pass:
    """Return TabNet's margins for the encoded rows `x`, with each step's feature masks and outputs.

    `feature_of` gives the index of each column's feature.
    """
    xp = backend.xp

    def dense(layer: Layer, inputs: Array) -> Array:
        return inputs @ layer[0] + layer[1]

    def glu(layer: Layer, inputs: Array) -> Array:
        both = dense(layer, inputs)
        return both[:, : 2 * WIDTH] * (0.5 + 0.5 * xp.tanh(0.5 * both[:, 2 * WIDTH :]))

    def transform(inputs: Array, own: Layer) -> Array:
        hidden = glu(weights["shared"][0], inputs)
        for layer in (weights["shared"][1], own):
            hidden = (hidden + glu(layer, hidden)) * 0.5**0.5
        return hidden

    def step(state: tuple[Array, Array], layers: Layer) -> Any:
        hidden, prior = state
        mask = sparsemax(prior * dense(layers[:2], hidden[:, WIDTH:]) / features**0.5, backend)
        # A mask sums to 1. Scaling it up does the work of the paper's batch normalisation.
        hidden = transform(x * mask[:, feature_of] * (features / 2), layers[2:])
        return (hidden, prior * (RELAXATION - mask)), (mask, xp.maximum(hidden[:, :WIDTH], 0))

    features = int(feature_of.max()) + 1
    start = transform(x, weights["own"][0]), xp.ones((len(x), features), x.dtype)
    # A scan is compiled once for all steps, where a loop would be for each.
    layers = [
        xp.stack(part)
        for each in (weights["attention"], weights["own"][1:])
        for part in zip(*each, strict=True)
    ]
    masks, outputs = backend.scan(step, start, layers)[1]
    return Pass(dense(weights["output"], outputs.sum(0))[:, 0], masks, outputs)


def sparsemax(z: Array, backend: Backend = NUMPY) -> Array:
    """Return each row's Euclidean projection onto the probability simplex.

    It uses Michelot's method, since sorting is slow under jit.
    """
    xp = backend.xp
    fixed = backend.stop_gradient(z)

    def cut(values: Array, support: Array) -> Array:
        return ((values * support).sum(1, keepdims=True) - 1) / support.sum(1, keepdims=True)

    def narrow(state: tuple[Array, Array]) -> tuple[Array, Array]:
        support = state[0] & (fixed >= cut(fixed, state[0]))
        return support, (support != state[0]).any()

    support, _ = backend.while_loop(lambda state: state[1], narrow, (xp.ones(z.shape, bool), xp.array(True)))
    # Rounding can leave a member of the support just below zero, whose logarithm would wreck the weights.
    return xp.maximum(z - cut(z, support), 0) * support
