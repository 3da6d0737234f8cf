"""Find the layers on a network's trunk, and read them. No hook outlives the call that set it."""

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
TRACED = 2


@dataclass(frozen=True)
class Site:
    """What goes into a module, or comes out of it, on one of its calls."""

    name: str
    is_input: bool
    call: int


@dataclass(frozen=True)
class Layer:
    depth: str
    site: Site
    has_channels_last: bool

    def arranged(self, values: torch.Tensor) -> torch.Tensor:
        """As images × channels × places."""
        values = values.movedim(-1, 1) if self.has_channels_last else values
        return values.reshape(*values.shape[:2], -1)


class _Reached(Exception):
    """The rest of the network need not run."""


@contextmanager
def watching(
    network: Network, see: Callable[[Site, torch.Tensor], None], names: set[str] | None = None
) -> Iterator[None]:
    """For one pass, `see` is shown what enters and leaves these modules, or all. Later steps may overwrite
    it."""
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
    """Images × channels × places. The network runs only as far as the layer."""
    found = []

    def see(site: Site, values: torch.Tensor) -> None:
        if site == layer.site:
            found.append(values)
            raise _Reached

    with watching(network, see, {layer.site.name}), suppress(_Reached):
        network.logits(images)
    return layer.arranged(found[0])


def choose_layers(network: Network, shape: Shape) -> list[Layer]:
    """Up to three, through each of which everything passes: so never one inside a residual branch."""
    stages = _stages(network, shape)
    maps = [(site, sizes) for site, sizes in stages if len(sizes) > 2]
    stages = maps if len(maps) >= len(DEPTHS) else stages
    depths = {0: [], 1: ["early"], 2: ["early", "late"]}.get(len(stages), list(DEPTHS))
    layers = []
    for depth in depths:
        site, sizes = stages[round(DEPTHS[depth] * (len(stages) - 1))]
        is_last = len(sizes) == 3 or (
            len(sizes) == 4 and shape.height == shape.width and sizes[1] == sizes[2] != sizes[3]
        )
        layers.append(Layer(depth, site, is_last))
    return layers


def _stages(network: Network, shape: Shape) -> list[tuple[Site, torch.Size]]:
    """The first place on the trunk after each run of weights but the last, which gives the logits.

    That is before the ReLU, where a unit that is off still has a gradient.
    """
    seen: list[tuple[Site, torch.Size, Any]] = []
    images = torch.full((TRACED, *shape), 0.5, requires_grad=True)
    with watching(network, lambda site, values: seen.append((site, values.shape, values.grad_fn))):
        logits = network.logits(images)
    trunk, modules = _trunk(logits, images), dict(network.module.named_modules())
    stages: list[tuple[Site, torch.Size]] = []
    is_new, followed = False, 0
    for site, sizes, node in seen:
        module = modules[site.name]
        weighs = any(part.ndim > 1 for part in module.parameters(recurse=False))
        if not site.is_input and weighs and node is not None:
            is_new, followed = True, len(stages)
        if node not in trunk or not 2 <= len(sizes) <= 4 or sizes[0] != TRACED:
            continue
        # A shortcut shows it again, after the weights of its branch.
        trunk.remove(node)
        if is_new:
            stages.append((site, sizes))
        # It can turn a channel's sign.
        elif stages and not site.is_input and isinstance(module, torch.nn.BatchNorm2d):
            stages[-1] = site, sizes
        is_new = False
    return stages[:followed]


def _trunk(logits: torch.Tensor, images: torch.Tensor) -> set[Any]:
    """The steps of the autograd graph that lie on every path from the images to the logits."""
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
    trunk, reach = set(), len(ranks)
    for node in reversed(ranks):
        if reach >= ranks[node]:
            trunk.add(node)
        reach = min([reach, *(ranks[each] for each in sources[node] if each in ranks)])
    return trunk
