"""A private copy of the audited network, which the methods may hook and randomise."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import torch
from torch.nn.functional import interpolate
from torch.utils.flop_counter import FlopCounterMode

from auditfolio.experiments.adapters.pytorch import forward
from auditfolio.experiments.analyses.saliency.mapper import NoMap
from auditfolio.experiments.models.media.network import Network, frozen_copy
from auditfolio.experiments.user_code import USER_FAULTS

# A preprocess that cannot be traced must leave a pattern this well correlated with itself.
MIN_ALIGNMENT = 0.9
BATCH_NORMS = torch.nn.BatchNorm1d, torch.nn.BatchNorm2d, torch.nn.SyncBatchNorm


class HookedNetwork:
    """A frozen copy of a network for attribution. Raises NoMap if it takes more than one tensor.

    Methods work on preprocessed `inputs`, so the preprocess need not be differentiable.
    """

    def __init__(self, network: Network, example: np.ndarray, fast: Network | None = None) -> None:
        """Copy the network's module, leaving the original unchanged. `example` is a batch of one image.

        `fast` is any fast copy of the network, for `fast_logits`.

        The copy is run on the example, and uses the channels-last memory format if it can. Raises NoMap
        unless the preprocess gives a single tensor, alone or in a mapping.
        """
        self.network = network
        self.example = example
        self._fast = fast
        self.module = frozen_copy(network.module)
        prepared = network.prepare(torch.tensor(example))
        self.key = next(iter(prepared)) if isinstance(prepared, Mapping) else None
        if not isinstance(prepared, torch.Tensor) and (self.key is None or len(prepared) > 1):
            raise NoMap("The network takes more than one tensor, so its input is not simply the image.")
        self._try_channels_last()

    def _try_channels_last(self) -> None:
        """Switch the module to the channels-last memory format, unless that fails or changes its output.

        Convolutions and pooling are far faster in it, but a module that calls `view` cannot take it. On
        failure, `self.module` is replaced by a fresh copy of the original.
        """
        inputs = self.inputs(self.example)
        usual = self.logits(inputs)
        with suppress(*USER_FAULTS):
            self.module.to(memory_format=torch.channels_last)
            if torch.allclose(self.logits(torch.cat([inputs, inputs])), usual, rtol=1e-3, atol=1e-3):
                return
        self.module = frozen_copy(self.network.module)

    def _prepare(self, images: torch.Tensor) -> torch.Tensor:
        """Return the preprocessed images as one tensor, still attached to the graph."""
        prepared = self.network.prepare(images)
        return prepared[self.key] if self.key else prepared

    def inputs(self, images: np.ndarray) -> torch.Tensor:
        """Return the preprocessed images, detached from the graph."""
        return self._prepare(torch.tensor(images)).detach()

    def raw_output(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return the module's raw output, before it is converted to logits."""
        # TorchScript would fuse the steps that LRP must see.
        with torch.jit.optimized_execution(False):
            return forward(self.module, self._as_argument(inputs), self.network.head)

    def logits(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.network.as_logits(self.raw_output(inputs))

    def fast_logits(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return the logits of any fast copy. They suit methods whose sampling error outweighs its error."""
        if self._fast is None:
            return self.logits(inputs)
        return self._fast.as_logits(self._fast.raw_output(self._as_argument(inputs)))

    def _as_argument(self, inputs: torch.Tensor) -> torch.Tensor | dict[str, torch.Tensor]:
        """Return a copy of the inputs as the module takes them, since it may change them in place."""
        return {self.key: inputs.clone()} if self.key else inputs.clone()

    def contrasts(self, inputs: torch.Tensor, decisions: np.ndarray) -> torch.Tensor:
        """Return the weights on the logits that give the log-odds of each image's decision."""
        # With two classes, the rival is known without calling the network.
        has_two_classes = len(self.network.classes) == 2
        logits = inputs.new_zeros(len(inputs), 2) if has_two_classes else self.fast_logits(inputs)
        return self.network.contrasts(logits, decisions)

    @staticmethod
    def with_gradient(logits: torch.Tensor) -> torch.Tensor:
        """Return `logits` unchanged. Raises NoMap if they have no gradient."""
        if not logits.requires_grad:
            raise NoMap("The network passes no gradient back from its answer, as under torch.no_grad.")
        return logits

    def margin(self, logits: torch.Tensor, decisions: np.ndarray) -> torch.Tensor:
        """Return the sum of the decisions' log-odds, as a scalar to differentiate."""
        return (self.with_gradient(logits) * self.network.contrasts(logits, decisions)).sum()

    @property
    def flops(self) -> int:
        """The floating-point operations for one image, or 0 if none are of a kind that can be counted."""
        with FlopCounterMode(display=False) as counter:
            self.logits(self.inputs(self.example))
        return int(counter.get_total_flops())

    def randomise(self, seed: int) -> None:
        """Randomise the copy in place: redraw weights at their own scale, and shuffle biases and scales.

        The result depends only on `seed`. Batch-norm statistics are then estimated again. Raises NoMap if
        the copy has no parameters.
        """
        generator = torch.Generator().manual_seed(seed)
        parameters = list(self.module.parameters())
        if not parameters:
            raise NoMap("The network's weights are frozen into it, so they cannot be randomised.")
        for parameter, trained in zip(parameters, self.network.module.parameters(), strict=True):
            original = trained.detach()
            if parameter.ndim > 1:
                scale = original.square().mean().sqrt()
                parameter.copy_(torch.randn(parameter.shape, generator=generator) * scale)
            elif parameter.ndim:
                parameter.copy_(original[torch.randperm(len(parameter), generator=generator)])
        self._renormalise()
        # No new fast copy is made, since its rounding would make the test easier to pass.
        self._fast = None

    def _renormalise(self) -> None:
        """Re-estimate the batch-norm statistics, since under the old ones a deep network would overflow.

        They are overwritten in the copy, from the example and the probe pattern. The layers are left in
        evaluation mode with a momentum of 1. A network with no batch norm is unchanged.
        """
        norms = [part for part in self.module.modules() if isinstance(part, BATCH_NORMS)]
        if not norms:
            return
        for norm in norms:
            norm.train().momentum = 1.0
        self.raw_output(self.inputs(np.concatenate([self.example, self._pattern.numpy()])))
        for norm in norms:
            norm.eval()

    def on_image(self, attributions: torch.Tensor) -> np.ndarray:
        """Map attributions shaped like the inputs to N × H × W, summed over channels.

        They are traced back through any crop or resizing if the preprocess is affine and differentiable.
        Otherwise they are only resized, and NoMap is raised if the preprocess moves pixels.
        """
        attributions = attributions.detach()
        shape = self.example.shape[1:]
        if self._gain is not None:
            images = torch.zeros(len(attributions), *shape, requires_grad=True)
            shares = torch.where(self._gain == 0, 0, attributions / self._gain)
            return torch.autograd.grad(self._prepare(images.clone()), images, shares)[0].sum(1).numpy()
        if not self._keeps_alignment:
            raise NoMap(
                "The preprocess moves or crops pixels in a way that cannot be traced, so a map could not be "
                "laid on the image. Write it in PyTorch, or crop the images beforehand."
            )
        return _resized(attributions.sum(1, keepdim=True).float(), shape[1:])[:, 0].numpy()

    def grid_on_image(self, grids: torch.Tensor, inputs: torch.Tensor) -> np.ndarray:
        """Upsample coarse N × h × w maps that cover the inputs, and map them to N × H × W."""
        upsampled = interpolate(grids[:, None], inputs.shape[2:], mode="bilinear")
        return self.on_image(upsampled.expand_as(inputs) / inputs.shape[1])

    @cached_property
    def _pattern(self) -> torch.Tensor:
        """A fixed, smooth random image for probing the preprocess."""
        coarse = torch.rand(1, 1, 8, 8, generator=torch.Generator().manual_seed(0))
        return _resized(coarse, self.example.shape[2:]).expand(self.example.shape).clone()

    @cached_property
    def _gain(self) -> torch.Tensor | None:
        """How far each input rises from a black image to a white one.

        None unless the preprocess is affine and differentiable.
        """
        with suppress(*USER_FAULTS):
            pattern = self._pattern.clone().requires_grad_()
            whole = self._prepare(pattern.clone())
            black, half, white = (self.inputs(x.numpy()) for x in _shades(self._pattern))
            tolerance = 1e-4 * float((white - black).abs().max())
            if whole.requires_grad and torch.allclose((black + whole) / 2, half, atol=tolerance):
                return white - black
        return None

    @cached_property
    def _keeps_alignment(self) -> bool:
        """Whether the preprocess leaves each part of the image where it was, apart from resizing.

        It is judged by the correlation of a probe pattern, and is False if the inputs are not N × C × H × W.
        """
        seen = self.inputs(self._pattern.numpy()).float()
        if seen.ndim != 4:
            return False
        pair = _resized(seen[:, :1], self.example.shape[2:]), self._pattern[:, :1]
        return bool(
            torch.corrcoef(torch.stack([each.flatten() for each in pair]))[0, 1].abs() > MIN_ALIGNMENT
        )


def _shades(pattern: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Return a black image, the pattern at half brightness, and a white image."""
    return torch.zeros_like(pattern), pattern / 2, torch.ones_like(pattern)


def _resized(maps: torch.Tensor, size: tuple[int, ...]) -> torch.Tensor:
    return interpolate(maps, size, mode="bilinear", antialias=True)
