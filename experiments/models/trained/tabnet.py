"""Train TabNet with jax and optax."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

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
# On a small table, compiling takes longer than training. XLA's options come and go with its versions.
QUICK_COMPILING = {"xla_backend_optimization_level": 1, "xla_cpu_use_fusion_emitters": False}


OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.01, weight_decay=0.05))
JAX = Backend(jnp, jax.lax.while_loop, jax.lax.scan, jax.lax.stop_gradient)


@dataclass(frozen=True)
class Margin:
    """Gives TabNet's margins for a Dataset's rows, by the NumPy forward pass."""

    encode: SmoothEncoding
    weights: Weights

    def __call__(self, x: np.ndarray) -> np.ndarray:
        owners = self.encode.owners
        return in_batches(lambda part: forward(self.weights, part, owners).margins, self.encode(x), 1024)


def _layers(weights: Array, owners: tuple[int, ...]) -> Weights:
    """Unflatten one vector of all weights into layers. The optimiser is far quicker on one vector."""
    shapes, tree = jax.tree.flatten(initial_weights(max(owners) + 1, len(owners), np.random.default_rng(0)))
    ends = np.cumsum([each.size for each in shapes])
    parts = (
        weights[end - each.size : end].reshape(each.shape) for each, end in zip(shapes, ends, strict=True)
    )
    return dict(jax.tree.unflatten(tree, parts))


def _is_known(option: str) -> bool:
    """Whether this version of XLA accepts the compiler option."""
    try:
        jax.jit(lambda: 0, compiler_options={option: QUICK_COMPILING[option]}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


@cache
def _compiled_round() -> Any:
    """Return `_run_round` under jit. It is cached, so that all classes of a table share one compilation."""
    options = {option: value for option, value in QUICK_COMPILING.items() if _is_known(option)}
    return jax.jit(_run_round, static_argnames=("owners", "is_amount"), compiler_options=options)


def _run_round(state: Any, x: Array, y: Array, owners: tuple[int, ...], is_amount: bool) -> Any:
    """Take one optimiser step per batch, and return the new (weights, their average, optimiser state).

    `x` has the shape (batches, rows, columns), and `owners` gives each column's feature.
    """

    def loss(weights: Weights, x: Array, y: Array) -> Array:
        margins, masks, _ = forward(weights, x, np.array(owners), JAX)
        entropy = -(masks * jnp.log(masks + 1e-9)).sum(2).mean()
        errors = optax.l2_loss(margins, y) if is_amount else optax.sigmoid_binary_cross_entropy(margins, y)
        return errors.mean() + SPARSITY * entropy

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        weights, average, moments = state
        gradient = ravel_pytree(jax.grad(loss)(_layers(weights, owners), *batch))[0]
        updates, moments = OPTIMISER.update(gradient, moments, weights)
        weights = optax.apply_updates(weights, updates)
        return (weights, optax.incremental_update(weights, average, 1 - AVERAGING), moments), None

    return jax.lax.scan(step, state, (x, y))[0]


def fit(dataset: Dataset, seed: int) -> Fit:
    """Fit TabNet with early stopping. Below 10,000 training rows, return the best of four random starts."""
    rng = np.random.default_rng(seed)
    encode = SmoothEncoding.fit(dataset)
    owners = encode.owners
    train = dataset.train
    validation = dataset.validation
    x = encode(train.x).astype(np.float32)
    y = train.y.astype(np.float32)
    batches = int(np.clip(len(x) // BATCH, 10, 200))

    validation_x = np.ascontiguousarray(encode(validation.x), float)
    static_owners = tuple(owners.tolist())

    def validation_error(margin: Margin) -> float:
        margins = Network(margin.weights, owners).margins(validation_x)
        y = validation.y
        errors = (margins - y) ** 2 if dataset.is_amount else np.logaddexp(0, np.where(y, -1, 1) * margins)
        return float(validation.design.mean(errors))

    def descend() -> Fit:
        weights = initial_weights(len(dataset.features), len(owners), rng)
        mean = train.design.mean(y)
        weights["output"][1][:] = mean if dataset.is_amount else np.log(mean / (1 - mean))
        start = np.concatenate([each.ravel() for each in jax.tree.leaves(weights)])
        state = start, start, OPTIMISER.init(start)
        best = Margin(encode, weights)
        lowest_error = np.inf
        rounds_without_gain = 0
        for _ in range(MAX_ROUNDS):
            drawn = train.design.draw((batches, BATCH), rng)
            state = _compiled_round()(state, x[drawn], y[drawn], static_owners, dataset.is_amount)
            margin = Margin(encode, _layers(np.asarray(state[1], float), static_owners))
            error = validation_error(margin)
            if error < lowest_error - 1e-5:
                best = margin
                lowest_error = error
                rounds_without_gain = 0
            else:
                rounds_without_gain += 1
            if rounds_without_gain == PATIENCE:
                break
        description = f"a network of {STEPS} attentive steps, each {WIDTH} units wide"
        return Fit(best, description, FastForm(encode, Network(best.weights, owners)))

    # Small tables are cheap to fit, and more at the mercy of the starting weights.
    return best_of((descend() for _ in range(4 if len(x) < 10_000 else 1)), dataset)
