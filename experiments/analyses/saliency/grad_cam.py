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
from auditfolio.specs.plots.saliency import GradCamLayer

# A coarser layer is used only if there is no other.
FINE_SIDE = 4
# A transformer puts at most this many class and register tokens before its patches.
EXTRA_TOKENS = 8


@dataclass(frozen=True)
class Layer:
    """A layer whose output is a spatial grid, or a sequence of patch tokens that forms one."""

    name: str
    # The name of the module's class.
    kind: str
    # Which of its uses in one pass, from 0.
    call: int
    grid: tuple[int, int]
    has_tokens: bool

    def as_grid(self, output: torch.Tensor) -> torch.Tensor:
        """Return the layer's output as N × channels × h × w, without any class or register tokens."""
        return output[:, -math.prod(self.grid) :].mT.unflatten(2, self.grid) if self.has_tokens else output

    def stored(self) -> GradCamLayer:
        return GradCamLayer(
            name=self.name, kind=self.kind, call=self.call, grid=self.grid, has_tokens=self.has_tokens
        )


def token_grid(tokens: int, height: int, width: int) -> tuple[int, int] | None:
    """Return the (rows, columns) of square patches that the last tokens can form on the image, or None.

    The largest grid is chosen. It has at least four patches, and leaves at most EXTRA_TOKENS tokens over.
    """
    for patches in range(tokens, max(3, tokens - EXTRA_TOKENS - 1), -1):
        rows = round(math.sqrt(patches * height / width))
        if rows and patches % rows == 0 and height // rows == width // (patches // rows):
            return rows, patches // rows
    return None


def choose_layer(hooked: HookedNetwork) -> Layer:
    """Return the last layer that is laid out like the image and affects the output, other than pooling.

    A normalisation of a transformer's tokens is preferred, and then a grid of at least FINE_SIDE a side. With
    a class token that is the one before the last attention, since no patch matters after it. Raises NoMap if
    there is no such layer, or the network is TorchScript or gives no gradient.
    """
    if isinstance(hooked.module, torch.jit.ScriptModule):
        raise NoMap("TorchScript hides a network's layers. Supply the module itself.")
    inputs = hooked.inputs(hooked.example)
    modules = dict(hooked.module.named_modules())
    names = [name for name, module in modules.items() if name and "Pool" not in type(module).__name__]
    with _recorded(hooked, names) as outputs:
        margin = hooked.margin(hooked.logits(inputs.requires_grad_()), np.zeros(1, int))
    candidates: list[Layer] = []
    seen = [(name, call, output) for (name, call), output in outputs.items() if inputs.ndim == 4]
    gradients = torch.autograd.grad(margin, [item[2] for item in seen], allow_unused=True) if seen else []
    for (name, call, output), gradient in zip(seen, gradients, strict=True):
        kind = type(modules[name]).__name__
        has_tokens = output.ndim == 3 and kind.endswith(("LayerNorm", "RMSNorm"))
        grid = token_grid(output.shape[1], *inputs.shape[2:]) if has_tokens else _grid(output, inputs)
        if grid and gradient is not None and len(output) == 1:
            layer = Layer(name, kind, call, grid, has_tokens)
            if not has_tokens or layer.as_grid(gradient).any():
                candidates.append(layer)
    if not candidates:
        raise NoMap("No layer of this network can be found that is laid out like the image.")
    return max(reversed(candidates), key=lambda layer: (layer.has_tokens, min(layer.grid) >= FINE_SIDE))


def grad_cam(hooked: HookedNetwork, layer: Layer, images: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Return N × H × W Grad-CAM maps of the decisions at `layer` (Selvaraju et al., 2017).

    Negative evidence is clipped to 0, and the maps are not normalised.
    """
    inputs = hooked.inputs(images)
    with _recorded(hooked, [layer.name]) as outputs:
        margin = hooked.margin(hooked.logits(inputs), decisions)
    output = outputs[layer.name, layer.call]
    weights = layer.as_grid(torch.autograd.grad(margin, output)[0]).mean((2, 3), keepdim=True)
    return hooked.grid_on_image((weights * layer.as_grid(output.detach())).sum(1).relu(), inputs)


def _grid(output: torch.Tensor, inputs: torch.Tensor) -> tuple[int, int] | None:
    """Return the (rows, columns) of a feature map with about the input's aspect ratio, or None.

    An output that is not four-dimensional, or has a side of 1, also gives None.
    """
    if output.ndim != 4 or min(output.shape[2:]) < 2:
        return None
    rows, columns = output.shape[2:]
    height, width = inputs.shape[2:]
    return (rows, columns) if 2 / 3 <= (rows / columns) / (height / width) <= 3 / 2 else None


@contextmanager
def _recorded(hooked: HookedNetwork, names: list[str]) -> Iterator[dict[tuple[str, int], torch.Tensor]]:
    """Record the named layers' outputs within the block, by (name, call), in the order that they finish.

    Only floating-point tensors are recorded, and their calls count from 0. Each is made to take gradients,
    and the network goes on with a copy.
    """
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
                hooked.module.get_submodule(name).register_forward_hook(partial(record, name))
            )
        yield outputs
