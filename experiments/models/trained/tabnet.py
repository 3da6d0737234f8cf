"""Train TabNet with jax and optax."""

from dataclasses import dataclass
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


JAX = Backend(jnp, jax.lax.while_loop, jax.lax.stop_gradient)


@dataclass(frozen=True)
class Margin:
    encode: SmoothEncoding
    weights: Weights

    def __call__(self, x: np.ndarray) -> np.ndarray:
        owners = self.encode.owners
        return in_batches(lambda part: forward(self.weights, part, owners).log_odds, self.encode(x), 1024)


def fit(dataset: Dataset, seed: int) -> Fit:
    rng = np.random.default_rng(seed)
    encode = SmoothEncoding.fit(dataset)
    owners = encode.owners
    x, y = encode(dataset.train.x).astype(np.float32), dataset.train.y.astype(np.float32)
    validation = dataset.validation
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.01, weight_decay=0.05))
    batches = int(np.clip(len(x) // BATCH, 10, 200))

    def loss(weights: Weights, x: Array, y: Array) -> Array:
        log_odds, masks, _ = forward(weights, x, owners, JAX)
        entropy = sum(-(mask * jnp.log(mask + 1e-9)).sum(1).mean() for mask in masks) / STEPS
        return optax.sigmoid_binary_cross_entropy(log_odds, y).mean() + SPARSITY * entropy

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        weights, average, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(weights, *batch), moments, weights)
        weights = optax.apply_updates(weights, updates)
        return (weights, optax.incremental_update(weights, average, 1 - AVERAGING), moments), None

    run_round = jax.jit(lambda state, x, y: jax.lax.scan(step, state, (x, y))[0])

    def descend() -> Fit:
        weights = initial_weights(len(dataset.features), len(owners), rng)
        weights["output"][1][:] = np.log(y.mean() / (1 - y.mean()))
        state = weights, weights, optimiser.init(weights)
        best, lowest, stale = Margin(encode, weights), np.inf, 0
        for _ in range(MAX_ROUNDS):
            drawn = rng.integers(len(x), size=(batches, BATCH))
            state = run_round(state, x[drawn], y[drawn])
            margin = Margin(encode, jax.tree.map(lambda array: np.asarray(array, float), state[1]))
            error = np.logaddexp(0, np.where(validation.y, -1, 1) * margin(validation.x)).mean()
            best, lowest, stale = (margin, error, 0) if error < lowest - 1e-5 else (best, lowest, stale + 1)
            if stale == PATIENCE:
                break
        description = f"a network of {STEPS} attentive steps, each {WIDTH} units wide"
        return Fit(best, description, FastForm(encode, Network(best.weights, owners)))

    # Small tables are cheap to fit, and more at the mercy of the starting weights.
    return best_of((descend() for _ in range(4 if len(x) < 10_000 else 1)), validation)
