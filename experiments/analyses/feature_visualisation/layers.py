"""Finds layers on a network's trunk, and reads their activations. No hook outlives the call that set it.

The trunk is the part of the network that every path from the input to the logits passes through.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.network import Network

# How far along the trunk each lies. A transformer's very last patches no longer reach its decision.
DEPTHS = {"early": 0.15, "middle": 0.5, "late": 0.85}
# The batch size of the pass that traces the network.
TRACE_BATCH = 2


@dataclass(frozen=True)
class Site:
    """The input or output of a named module, on one of its calls in a forward pass (counted from 1)."""

    name: str
    is_input: bool
    call: int


@dataclass(frozen=True)
class Layer:
    """A site to visualise. `depth` is a key of DEPTHS."""

    depth: str
    site: Site
    has_channels_last: bool

    def arranged(self, values: torch.Tensor) -> torch.Tensor:
        """Return the layer's values with shape (images, channels, positions)."""
        values = values.movedim(-1, 1) if self.has_channels_last else values
        return values.reshape(*values.shape[:2], -1)


class _Reached(Exception):
    """Raised by a hook to stop the forward pass once the wanted layer is reached."""


@contextmanager
def watching(
    network: Network, see: Callable[[Site, torch.Tensor], None], names: set[str] | None = None
) -> Iterator[None]:
    """Hook the named modules, or all if None, so that `see` gets their inputs and outputs in one pass.

    Of several inputs or outputs it gets only the first, and only if that is a tensor. TorchScript modules are
    skipped. Later in-place operations may overwrite the tensors that it gets.
    """
    calls: Counter[tuple[str, bool]] = Counter()

    def hook(name: str, is_input: bool, _: Any, *passed: Any) -> None:
        values = passed[-1][0] if isinstance(passed[-1], tuple | list) and passed[-1] else passed[-1]
        if isinstance(values, torch.Tensor):
            calls[name, is_input] += 1
            see(Site(name, is_input, calls[name, is_input]), values)

    with ExitStack() as hooks:
        for name, module in network.module.named_modules():
            # TorchScript takes no hooks.
            if (names is None or name in names) and not isinstance(module, torch.jit.ScriptModule):
                hooks.enter_context(module.register_forward_pre_hook(partial(hook, name, True)))
                hooks.enter_context(module.register_forward_hook(partial(hook, name, False)))
        yield


def activations(network: Network, layer: Layer, images: torch.Tensor) -> torch.Tensor:
    """Return the layer's activations, of shape (images, channels, positions), running no later layer."""
    found = []

    def see(site: Site, values: torch.Tensor) -> None:
        if site == layer.site:
            found.append(values)
            raise _Reached

    with watching(network, see, {layer.site.name}), suppress(_Reached):
        network.logits(images)
    return layer.arranged(found[0])


def choose_layers(network: Network, shape: Shape) -> list[Layer]:
    """Return up to three layers on the trunk (early, middle and late), so none in a residual branch.

    Flat layers are candidates only if there are fewer than three spatial ones. With two candidates there is
    no middle layer, and with one only an early layer. With none, as for TorchScript, the list is empty.
    """
    stages = _stages(network, shape)
    feature_maps = [(site, sizes) for site, sizes in stages if len(sizes) > 2]
    stages = feature_maps if len(feature_maps) >= len(DEPTHS) else stages
    depths = {0: [], 1: ["early"], 2: ["early", "late"]}.get(len(stages), list(DEPTHS))
    layers = []
    for depth in depths:
        site, sizes = stages[round(DEPTHS[depth] * (len(stages) - 1))]
        has_channels_last = len(sizes) == 3 or (
            len(sizes) == 4 and shape.height == shape.width and sizes[1] == sizes[2] != sizes[3]
        )
        layers.append(Layer(depth, site, has_channels_last))
    return layers


def _stages(network: Network, shape: Shape) -> list[tuple[Site, torch.Size]]:
    """Return the first trunk site, and its shape, after each block of weights but the last (the logits).

    That site is before the ReLU, where an inactive unit still has a gradient. If a BatchNorm2d follows it on
    the trunk, that module's output is used instead.
    """
    seen: list[tuple[Site, torch.Size, Any]] = []
    images = torch.full((TRACE_BATCH, *shape), 0.5, requires_grad=True)
    with watching(network, lambda site, values: seen.append((site, values.shape, values.grad_fn))):
        logits = network.logits(images)
    trunk = _trunk(logits, images)
    modules = dict(network.module.named_modules())
    stages: list[tuple[Site, torch.Size]] = []
    follows_new_weights = False
    stages_before_last_weights = 0
    for site, sizes, node in seen:
        module = modules[site.name]
        has_weights = any(part.ndim > 1 for part in module.parameters(recurse=False))
        if not site.is_input and has_weights and node is not None:
            follows_new_weights = True
            stages_before_last_weights = len(stages)
        if node not in trunk or not 2 <= len(sizes) <= 4 or sizes[0] != TRACE_BATCH:
            continue
        # A skip connection would show this node again, after the weights of its branch.
        trunk.remove(node)
        if follows_new_weights:
            stages.append((site, sizes))
        # Batch normalisation can flip a channel's sign, so the stage is read after it.
        elif stages and not site.is_input and isinstance(module, torch.nn.BatchNorm2d):
            stages[-1] = site, sizes
        follows_new_weights = False
    return stages[:stages_before_last_weights]


def _trunk(logits: torch.Tensor, images: torch.Tensor) -> set[Any]:
    """Return the nodes of the autograd graph that lie on every path from the images to the logits."""
    sources: dict[Any, list[Any]] = {}
    # Each step that depends on the images, numbered after all that it draws on.
    ranks: dict[Any, int] = {}
    stack = [(logits.grad_fn, False)]
    while stack:
        node, is_done = stack.pop()
        if is_done:
            if getattr(node, "variable", None) is images or any(each in ranks for each in sources[node]):
                ranks[node] = len(ranks)
        elif node not in sources:
            sources[node] = [each for each, _ in node.next_functions if each is not None]
            stack += [(node, True), *((each, False) for each in sources[node])]
    trunk = set()
    earliest_source = len(ranks)
    for node in reversed(ranks):
        if earliest_source >= ranks[node]:
            trunk.add(node)
        earliest_source = min([earliest_source, *(ranks[each] for each in sources[node] if each in ranks)])
    return trunk
