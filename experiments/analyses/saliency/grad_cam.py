"""Grad-CAM, and the choice of its layer."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
from auditfolio.experiments.analyses.saliency.mapper import NoMap

# A coarser layer is used only if there is no other.
FINE_SIDE = 4
# A transformer puts at most this many class and register tokens before its patches.
EXTRA_TOKENS = 8


@dataclass(frozen=True)
class Layer:
    name: str
    # Its class.
    kind: str
    # Which of its uses in one pass, from 0.
    call: int
    grid: tuple[int, int]
    has_tokens: bool

    def as_grid(self, output: torch.Tensor) -> torch.Tensor:
        """N × channels × h × w."""
        return output[:, -math.prod(self.grid) :].mT.unflatten(2, self.grid) if self.has_tokens else output


def token_grid(tokens: int, height: int, width: int) -> tuple[int, int] | None:
    """The rows and columns of square patches that the last of these tokens are, if they can be."""
    for patches in range(tokens, max(3, tokens - EXTRA_TOKENS - 1), -1):
        rows = round(math.sqrt(patches * height / width))
        if rows and patches % rows == 0 and height // rows == width // (patches // rows):
            return rows, patches // rows
    return None


def choose_layer(specimen: HookedNetwork) -> Layer:
    """The last layer that is laid out like the image, and on which the answer depends.

    In a transformer that is a normalisation of the tokens: with a class token, the one before the last
    attention, since no patch matters after it.
    """
    if isinstance(specimen.module, torch.jit.ScriptModule):
        raise NoMap("TorchScript hides a network's layers. Supply the module itself.")
    inputs, modules = specimen.inputs(specimen.example), dict(specimen.module.named_modules())
    names = [name for name, module in modules.items() if name and "Pool" not in type(module).__name__]
    with _recorded(specimen, names) as outputs:
        margin = specimen.margin(specimen.logits(inputs.requires_grad_()), np.zeros(1, int))
    found: list[Layer] = []
    seen = [(name, call, output) for (name, call), output in outputs.items() if inputs.ndim == 4]
    gradients = torch.autograd.grad(margin, [item[2] for item in seen], allow_unused=True) if seen else []
    for (name, call, output), gradient in zip(seen, gradients, strict=True):
        kind = type(modules[name]).__name__
        has_tokens = output.ndim == 3 and kind.endswith(("LayerNorm", "RMSNorm"))
        grid = token_grid(output.shape[1], *inputs.shape[2:]) if has_tokens else _grid(output, inputs)
        if grid and gradient is not None and len(output) == 1:
            layer = Layer(name, kind, call, grid, has_tokens)
            found += [layer] * bool(not has_tokens or layer.as_grid(gradient).any())
    if not found:
        raise NoMap("No layer of this network can be found that is laid out like the image.")
    return max(reversed(found), key=lambda layer: (layer.has_tokens, min(layer.grid) >= FINE_SIDE))


def grad_cam(specimen: HookedNetwork, layer: Layer, images: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    inputs = specimen.inputs(images)
    with _recorded(specimen, [layer.name]) as outputs:
        margin = specimen.margin(specimen.logits(inputs), decisions)
    output = outputs[layer.name, layer.call]
    weights = layer.as_grid(torch.autograd.grad(margin, output)[0]).mean((2, 3), keepdim=True)
    return specimen.grid_on_image((weights * layer.as_grid(output.detach())).sum(1).relu(), inputs)


def _grid(output: torch.Tensor, inputs: torch.Tensor) -> tuple[int, int] | None:
    if output.ndim != 4 or min(output.shape[2:]) < 2:
        return None
    (rows, columns), (height, width) = output.shape[2:], inputs.shape[2:]
    return (rows, columns) if 2 / 3 <= (rows / columns) / (height / width) <= 3 / 2 else None


@contextmanager
def _recorded(specimen: HookedNetwork, names: list[str]) -> Iterator[dict[tuple[str, int], torch.Tensor]]:
    """Each output of these layers, by name and use, in the order in which they finish."""
    outputs: dict[tuple[str, int], torch.Tensor] = {}
    calls = dict.fromkeys(names, 0)

    def record(name: str, module: Any, arguments: Any, output: Any) -> Any:
        if not (isinstance(output, torch.Tensor) and output.is_floating_point()):
            return None
        kept = output if output.requires_grad else output.detach().requires_grad_()
        outputs[name, calls[name]] = kept
        calls[name] += 1
        # The next step may work in place.
        return kept.clone()

    with ExitStack() as hooks:
        for name in names:
            hooks.enter_context(
                specimen.module.get_submodule(name).register_forward_hook(partial(record, name))
            )
        yield outputs
