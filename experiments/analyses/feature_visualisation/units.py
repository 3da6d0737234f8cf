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

# A unit favours a decision if over this share of its absolute gradient, across the images, is positive.
ONE_WAY = 0.75
# A transformer has at most this many tokens that are not patches, and they come first.
EXTRA_TOKENS = 5


@dataclass(frozen=True)
class Unit:
    """One channel at one spatial position of a layer."""

    channel: int
    position: int
    # The decision whose odds rise with it. None where that depends on the image.
    towards: int | None


class Tally:
    """Running sums of one layer's activations and gradients over images, of shape (channels, positions)."""

    def __init__(self) -> None:
        self.count = 0
        self.total: Any = 0
        self.squares: Any = 0
        # By decision: the sums of the gradients of its log-odds, and of their absolute values.
        self.gradient_sums: dict[int, Any] = {}
        self.absolute_sums: dict[int, Any] = {}
        self.has_tokens = False

    def add_values(self, values: torch.Tensor) -> None:
        """Add a batch of activations, of shape (images, channels, positions)."""
        self.count += len(values)
        self.total += values.double().sum(0)
        self.squares += values.double().square().sum(0)

    def add_gradients(self, decision: int, gradients: torch.Tensor) -> None:
        """Add a batch of gradients of one decision's log-odds, shaped like the activations."""
        self.gradient_sums[decision] = self.gradient_sums.get(decision, 0) + gradients.sum(0)
        self.absolute_sums[decision] = self.absolute_sums.get(decision, 0) + gradients.abs().sum(0)

    def leading(self, count: int) -> list[Unit]:
        """Return up to `count` units, at most one per channel, with the most important first.

        Importance is the activation's standard deviation times the absolute gradient of the log-odds. A unit
        with none is left out. A transformer's class and register tokens count only if no patch matters.
        """
        deviation = (self.squares / self.count - (self.total / self.count) ** 2).clamp(min=0).sqrt()
        importance = (deviation * sum(self.absolute_sums.values())).nan_to_num()
        extra = importance.shape[1] - math.isqrt(importance.shape[1]) ** 2
        if self.has_tokens and extra <= EXTRA_TOKENS and importance[:, extra:].any():
            importance[:, :extra] = 0
        peak, positions = importance.max(1)
        channels = peak.argsort(descending=True, stable=True)[:count].tolist()
        return [self._unit(channel, int(positions[channel])) for channel in channels if peak[channel] > 0]

    def _unit(self, channel: int, position: int) -> Unit:
        """Return the Unit, with the decision that it consistently favours, if any.

        That is the decision with the largest summed gradient, provided that more than ONE_WAY of its absolute
        gradient is positive.
        """
        decision = max(
            self.gradient_sums, key=lambda each: float(self.gradient_sums[each][channel, position])
        )
        net, size = (
            float(sums[decision][channel, position]) for sums in (self.gradient_sums, self.absolute_sums)
        )
        return Unit(channel, position, decision if net > (2 * ONE_WAY - 1) * size else None)


def tally(
    network: Network, layers: list[Layer], decisions: list[int], images: Iterable[np.ndarray]
) -> dict[Layer, Tally]:
    """Return each layer's Tally over the batches of `images`, with gradients for these decisions.

    With no layers, the result is empty and no image is read. For a binary network, `decisions` is ignored and
    both are tallied.
    """
    tallies = {layer: Tally() for layer in layers}
    edges: dict[Layer, Any] = {}
    by_site = {layer.site: layer for layer in layers}
    is_binary = set(network.classes) == {0, 1}

    def see(site: Site, values: torch.Tensor) -> None:
        if layer := by_site.get(site):
            tallies[layer].has_tokens = values.ndim == 3
            tallies[layer].add_values(layer.arranged(values.detach()))
            edges[layer] = torch.autograd.graph.get_gradient_edge(values)

    if not layers:
        return tallies
    for batch in images:
        with watching(network, see, {site.name for site in by_site}):
            logits = network.logits(torch.tensor(batch, requires_grad=True))
        for decision in [1] if is_binary else decisions:
            total_log_odds = log_odds(network, logits, np.full(len(batch), decision)).sum()
            gradients = torch.autograd.grad(total_log_odds, list(edges.values()), retain_graph=True)
            for layer, gradient in zip(edges, gradients, strict=True):
                tallies[layer].add_gradients(decision, layer.arranged(gradient))
                if is_binary:
                    tallies[layer].add_gradients(0, -layer.arranged(gradient))
    return tallies
