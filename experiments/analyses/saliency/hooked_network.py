"""A private copy of the audited network, which the methods may hook and randomise."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import torch
from torch.nn.functional import interpolate
from torch.utils.flop_counter import FlopCounterMode

from auditfolio.experiments.adapters.pytorch import forward
from auditfolio.experiments.analyses.saliency.mapper import NoMap
from auditfolio.experiments.models.media.network import Network
from auditfolio.experiments.user_code import USER_FAULTS

# A preprocess that cannot be traced must leave a pattern this well correlated with itself.
IN_PLACE = 0.9
BATCH_NORMS = torch.nn.BatchNorm1d, torch.nn.BatchNorm2d, torch.nn.SyncBatchNorm


class HookedNetwork:
    """Methods work on `inputs`, which is what the module takes, so a preprocess need have no gradient."""

    def __init__(self, network: Network, example: np.ndarray) -> None:
        """`example` is a batch of one image."""
        self.network, self.example = network, example
        self.module = _frozen_copy(network.module)
        prepared = network.prepare(torch.tensor(example))
        self.key = next(iter(prepared)) if isinstance(prepared, Mapping) else None
        if not isinstance(prepared, torch.Tensor) and (self.key is None or len(prepared) > 1):
            raise NoMap("The network takes more than one tensor, so its input is not simply the image.")
        self._lay_channels_last()

    def _lay_channels_last(self) -> None:
        """Convolutions and pooling are far faster so, but a module that calls `view` cannot take it."""
        inputs = self.inputs(self.example)
        usual = self.logits(inputs)
        with suppress(*USER_FAULTS):
            self.module.to(memory_format=torch.channels_last)
            if torch.allclose(self.logits(torch.cat([inputs, inputs])), usual, rtol=1e-3, atol=1e-3):
                return
        self.module = _frozen_copy(self.network.module)

    def _prepare(self, images: torch.Tensor) -> torch.Tensor:
        prepared = self.network.prepare(images)
        return prepared[self.key] if self.key else prepared

    def inputs(self, images: np.ndarray) -> torch.Tensor:
        return self._prepare(torch.tensor(images)).detach()

    def answer(self, inputs: torch.Tensor) -> torch.Tensor:
        # A module may change its input in place, and TorchScript would fuse the steps that LRP must see.
        with torch.jit.optimized_execution(False):
            prepared = {self.key: inputs.clone()} if self.key else inputs.clone()
            return forward(self.module, prepared, self.network.head)

    def logits(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.network.as_logits(self.answer(inputs))

    def contrasts(self, inputs: torch.Tensor, decisions: np.ndarray) -> torch.Tensor:
        return self.network.contrasts(self.logits(inputs), decisions)

    @staticmethod
    def with_gradient(logits: torch.Tensor) -> torch.Tensor:
        if not logits.requires_grad:
            raise NoMap("The network passes no gradient back from its answer, as under torch.no_grad.")
        return logits

    def margin(self, logits: torch.Tensor, decisions: np.ndarray) -> torch.Tensor:
        """The sum of the decisions' log-odds."""
        return (self.with_gradient(logits) * self.network.contrasts(logits, decisions)).sum()

    @property
    def flops(self) -> int:
        """For one image. 0 if its operations are of no kind that can be counted."""
        with FlopCounterMode(display=False) as counter:
            self.logits(self.inputs(self.example))
        return int(counter.get_total_flops())

    def randomise(self, seed: int) -> None:
        """Weights are drawn afresh at their own scale. Biases and scales are shuffled."""
        generator, parameters = torch.Generator().manual_seed(seed), list(self.module.parameters())
        if not parameters:
            raise NoMap("The network's weights are frozen into it, so they cannot be randomised.")
        for parameter in parameters:
            if parameter.ndim > 1:
                scale = parameter.square().mean().sqrt()
                parameter.copy_(torch.randn(parameter.shape, generator=generator) * scale)
            elif parameter.ndim:
                parameter.copy_(parameter[torch.randperm(len(parameter), generator=generator)])
        self._renormalise()

    def _renormalise(self) -> None:
        """Under the old weights' batch statistics, a deep network's signal would overflow."""
        norms = [part for part in self.module.modules() if isinstance(part, BATCH_NORMS)]
        if not norms:
            return
        for norm in norms:
            norm.train().momentum = 1.0
        self.answer(self.inputs(np.concatenate([self.example, self._pattern.numpy()])))
        for norm in norms:
            norm.eval()

    def on_image(self, credit: torch.Tensor) -> np.ndarray:
        """From a figure for each number of the inputs to N × H × W, back through any crop or resizing."""
        credit, shape = credit.detach(), self.example.shape[1:]
        if self._gain is not None:
            images = torch.zeros(len(credit), *shape, requires_grad=True)
            shares = torch.where(self._gain == 0, 0, credit / self._gain)
            return torch.autograd.grad(self._prepare(images.clone()), images, shares)[0].sum(1).numpy()
        if not self._stays_in_place:
            raise NoMap(
                "The preprocess moves or crops pixels in a way that cannot be traced, so a map could not be "
                "laid on the image. Write it in PyTorch, or crop the images beforehand."
            )
        return _resized(credit.sum(1, keepdim=True).float(), shape[1:])[:, 0].numpy()

    def grid_on_image(self, grids: torch.Tensor, inputs: torch.Tensor) -> np.ndarray:
        """The same from N × h × w, which covers the inputs."""
        spread = interpolate(grids[:, None], inputs.shape[2:], mode="bilinear")
        return self.on_image(spread.expand_as(inputs) / inputs.shape[1])

    @cached_property
    def _pattern(self) -> torch.Tensor:
        coarse = torch.rand(1, 1, 8, 8, generator=torch.Generator().manual_seed(0))
        return _resized(coarse, self.example.shape[2:]).expand(self.example.shape).clone()

    @cached_property
    def _gain(self) -> torch.Tensor | None:
        """How far each input rises from a black image to a white; None unless the preprocess is affine and
        has a gradient."""
        with suppress(*USER_FAULTS):
            pattern = self._pattern.clone().requires_grad_()
            whole = self._prepare(pattern.clone())
            black, half, white = (self.inputs(x.numpy()) for x in _shades(self._pattern))
            tolerance = 1e-4 * float((white - black).abs().max())
            if whole.requires_grad and torch.allclose((black + whole) / 2, half, atol=tolerance):
                return white - black
        return None

    @cached_property
    def _stays_in_place(self) -> bool:
        seen = self.inputs(self._pattern.numpy()).float()
        if seen.ndim != 4:
            return False
        pair = _resized(seen[:, :1], self.example.shape[2:]), self._pattern[:, :1]
        return bool(torch.corrcoef(torch.stack([each.flatten() for each in pair]))[0, 1].abs() > IN_PLACE)


def _frozen_copy(module: torch.nn.Module) -> torch.nn.Module:
    copied = copy.deepcopy(module)
    for parameter in copied.parameters():
        # The copies of a TorchScript module's weights are not leaves of the graph.
        parameter.detach_()
    return copied


def _shades(pattern: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return torch.zeros_like(pattern), pattern / 2, torch.ones_like(pattern)


def _resized(maps: torch.Tensor, size: tuple[int, ...]) -> torch.Tensor:
    return interpolate(maps, size, mode="bilinear", antialias=True)
