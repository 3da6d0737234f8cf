"""Attention rollout (Abnar and Zuidema), read from the operations so that any transformer serves."""

import math
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from auditfolio.experiments.analyses.saliency.grad_cam import token_grid
from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
from auditfolio.experiments.analyses.saliency.mapper import NoMap


class _AttentionRecorder(TorchFunctionMode):
    """Keeps each layer's attention, averaged over its heads."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: list[torch.Tensor] = []

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Return the result of `function`, and append its weights to `layers` if it computes attention."""
        kwargs = kwargs or {}
        result = function(*args, **kwargs)
        if function is functional.scaled_dot_product_attention and len(args) > 2:
            # With the identity for its values it gives its own weights, under any mask and scale.
            keys = args[1]
            identity = torch.eye(keys.shape[-2], dtype=keys.dtype).expand(*keys.shape[:-1], -1)
            self._keep(function(*args[:2], identity, *args[3:], **kwargs))
        elif function is functional.multi_head_attention_forward:
            self._keep(function(*args, **kwargs | {"need_weights": True})[1])
        elif getattr(function, "__name__", "") == "softmax" and _is_attention(result):
            self._keep(result)
        return result

    def _keep(self, weights: torch.Tensor) -> None:
        """Append one layer's attention to `layers` as N × queries × keys, averaged over any heads."""
        self.layers.append(weights.mean(1) if weights.ndim == 4 else weights)


def _is_attention(weights: torch.Tensor) -> bool:
    """Return whether a softmax's output looks like self-attention: square, with rows that sum to 1."""
    is_square = weights.ndim in (3, 4) and weights.shape[-1] == weights.shape[-2] > 1
    return is_square and torch.allclose(weights.sum(-1), weights.new_ones(()), atol=1e-3)


def attention_of(hooked: HookedNetwork, inputs: torch.Tensor) -> list[torch.Tensor]:
    """Return each layer's attention (N × queries × keys), or [] if the network has none."""
    with _AttentionRecorder() as recorder:
        hooked.raw_output(inputs)
    return recorder.layers


def rollout(hooked: HookedNetwork, images: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Return N × H × W: the attention that reaches the class token, or the mean token if there is none.

    `decisions` is ignored. Raises NoMap unless all layers attend over the same grid of patches. The network
    must have attention. Each layer counts as half attention and half residual connection.
    """
    inputs = hooked.inputs(images)
    layers = attention_of(hooked, inputs)
    tokens = layers[0].shape[-1]
    grid = token_grid(tokens, *inputs.shape[2:]) if inputs.ndim == 4 else None
    if not grid or any(layer.shape != (len(images), tokens, tokens) for layer in layers):
        raise NoMap("Its layers do not all attend over the same grid of patches, so they cannot be chained.")
    patches = math.prod(grid)
    flow = torch.eye(tokens)[:1] if tokens > patches else torch.full((1, tokens), 1 / tokens)
    for layer in reversed(layers):
        flow = (flow @ layer.float() + flow) / 2
    return hooked.grid_on_image(flow[:, 0, -patches:].unflatten(1, grid), inputs)
