"""Train TabNet with jax and optax."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.network import Network
from auditfolio.experiments.models.fast.scorer import in_batches
from auditfolio.experiments.models.fast.tabnet_network import (
    STEPS,
    WIDTH,
    Array,
    Backend,
    Weights,
    forward,
    initial_weights,
)
from auditfolio.experiments.models.trained.encoding import SmoothEncoding
from auditfolio.experiments.models.trained.training import FastForm, Fit, best_of

BATCH = 256
SPARSITY = 1e-3
MAX_ROUNDS = 150
PATIENCE = 15
# A running average of the weights is far steadier than the weights, above all on small tables.
AVERAGING = 0.98


OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.01, weight_decay=0.05))
JAX = Backend(jnp, jax.lax.while_loop, jax.lax.stop_gradient)


@dataclass(frozen=True)
class Margin:
    encode: SmoothEncoding
    weights: Weights

    def __call__(self, x: np.ndarray) -> np.ndarray:
        owners = self.encode.owners
        return in_batches(lambda part: forward(self.weights, part, owners).margins, self.encode(x), 1024)


@partial(jax.jit, static_argnames=("owners", "is_amount"))
def _run_round(state: Any, x: Array, y: Array, owners: tuple[int, ...], is_amount: bool) -> Any:
    """Compiled once for all the classes of a table."""

    def loss(weights: Weights, x: Array, y: Array) -> Array:
        margins, masks, _ = forward(weights, x, np.array(owners), JAX)
        entropy = sum(-(mask * jnp.log(mask + 1e-9)).sum(1).mean() for mask in masks) / STEPS
        errors = optax.l2_loss(margins, y) if is_amount else optax.sigmoid_binary_cross_entropy(margins, y)
        return errors.mean() + SPARSITY * entropy

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        weights, average, moments = state
        updates, moments = OPTIMISER.update(jax.grad(loss)(weights, *batch), moments, weights)
        weights = optax.apply_updates(weights, updates)
        return (weights, optax.incremental_update(weights, average, 1 - AVERAGING), moments), None

    return jax.lax.scan(step, state, (x, y))[0]


def fit(dataset: Dataset, seed: int) -> Fit:
    rng = np.random.default_rng(seed)
    encode = SmoothEncoding.fit(dataset)
    owners, train, validation = encode.owners, dataset.train, dataset.validation
    x, y = encode(train.x).astype(np.float32), train.y.astype(np.float32)
    batches = int(np.clip(len(x) // BATCH, 10, 200))

    def validation_error(margin: Margin) -> float:
        margins, y = margin(validation.x), validation.y
        errors = (margins - y) ** 2 if dataset.is_amount else np.logaddexp(0, np.where(y, -1, 1) * margins)
        return float(validation.design.mean(errors))

    def descend() -> Fit:
        weights, mean = initial_weights(len(dataset.features), len(owners), rng), train.design.mean(y)
        weights["output"][1][:] = mean if dataset.is_amount else np.log(mean / (1 - mean))
        state = weights, weights, OPTIMISER.init(weights)
        best, lowest, stale = Margin(encode, weights), np.inf, 0
        for _ in range(MAX_ROUNDS):
            drawn = train.design.draw((batches, BATCH), rng)
            state = _run_round(state, x[drawn], y[drawn], tuple(owners.tolist()), dataset.is_amount)
            margin = Margin(encode, jax.tree.map(lambda array: np.asarray(array, float), state[1]))
            error = validation_error(margin)
            best, lowest, stale = (margin, error, 0) if error < lowest - 1e-5 else (best, lowest, stale + 1)
            if stale == PATIENCE:
                break
        description = f"a network of {STEPS} attentive steps, each {WIDTH} units wide"
        return Fit(best, description, FastForm(encode, Network(best.weights, owners)))

    # Small tables are cheap to fit, and more at the mercy of the starting weights.
    return best_of((descend() for _ in range(4 if len(x) < 10_000 else 1)), dataset)
