"""Choose the units that matter most to the decisions on real images."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from auditfolio.experiments.analyses.feature_visualisation.layers import Layer, Site, watching
from auditfolio.experiments.models.media.ascent import log_odds
from auditfolio.experiments.models.media.network import Network

# A unit pushes towards a decision if at least this share of its push, over the images, is that way.
ONE_WAY = 0.75
# A transformer has at most this many tokens that are no patches, and they come first.
EXTRA_TOKENS = 5


@dataclass(frozen=True)
class Unit:
    """One channel at one place."""

    channel: int
    place: int
    # The decision whose odds rise with it. None where that depends on the image.
    towards: int | None


class Tally:
    """Sums over the images for each channel and place of one layer."""

    def __init__(self) -> None:
        self.count = 0
        self.total: Any = 0
        self.squares: Any = 0
        # By decision: the gradients of its log-odds, and their sizes.
        self.pushes: dict[int, Any] = {}
        self.sizes: dict[int, Any] = {}
        self.has_tokens = False

    def add_values(self, values: torch.Tensor) -> None:
        self.count += len(values)
        self.total += values.double().sum(0)
        self.squares += values.double().square().sum(0)

    def add_gradients(self, decision: int, gradients: torch.Tensor) -> None:
        self.pushes[decision] = self.pushes.get(decision, 0) + gradients.sum(0)
        self.sizes[decision] = self.sizes.get(decision, 0) + gradients.abs().sum(0)

    def leading(self, count: int) -> list[Unit]:
        """By how far a usual change in each moves the log-odds; at most one of a channel."""
        spread = (self.squares / self.count - (self.total / self.count) ** 2).clamp(min=0).sqrt()
        weight = (spread * sum(self.sizes.values())).nan_to_num()
        extra = weight.shape[1] - math.isqrt(weight.shape[1]) ** 2
        if self.has_tokens and extra <= EXTRA_TOKENS and weight[:, extra:].any():
            weight[:, :extra] = 0
        most, places = weight.max(1)
        channels = most.argsort(descending=True, stable=True)[:count].tolist()
        return [self._unit(channel, int(places[channel])) for channel in channels if most[channel] > 0]

    def _unit(self, channel: int, place: int) -> Unit:
        decision = max(self.pushes, key=lambda each: float(self.pushes[each][channel, place]))
        net, size = (float(sums[decision][channel, place]) for sums in (self.pushes, self.sizes))
        return Unit(channel, place, decision if net > (2 * ONE_WAY - 1) * size else None)


def tally(
    network: Network, layers: list[Layer], decisions: list[int], images: Iterable[np.ndarray]
) -> dict[Layer, Tally]:
    """`images` come a batch at a time."""
    tallies, edges = {layer: Tally() for layer in layers}, {}
    by_site, is_pair = {layer.site: layer for layer in layers}, set(network.classes) == {0, 1}

    def see(site: Site, values: torch.Tensor) -> None:
        if layer := by_site.get(site):
            tallies[layer].has_tokens = values.ndim == 3
            tallies[layer].add_values(layer.arranged(values.detach()))
            edges[layer] = torch.autograd.graph.get_gradient_edge(values)

    for batch in images if layers else ():
        with watching(network, see, {site.name for site in by_site}):
            logits = network.logits(torch.tensor(batch, requires_grad=True))
        for decision in [1] if is_pair else decisions:
            lead = log_odds(network, logits, np.full(len(batch), decision)).sum()
            gradients = torch.autograd.grad(lead, list(edges.values()), retain_graph=True)
            for layer, gradient in zip(edges, gradients, strict=True):
                tallies[layer].add_gradients(decision, layer.arranged(gradient))
                if is_pair:
                    tallies[layer].add_gradients(0, -layer.arranged(gradient))
    return tallies
