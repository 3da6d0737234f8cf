"""From noise to the picture that excites something most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from auditfolio.experiments.data.media.pixels import Shape

# From a batch of images to one number for each, which is to be raised.
Objective = Callable[[torch.Tensor], torch.Tensor]
# Left, top, right and bottom, in pixels.
Box = tuple[int, int, int, int]

# Each picture has a fixed contrast, so that it is spent where it does most. A bold one can reach black and
# white all over.
CONTRAST, BOLD_CONTRAST = 0.5, 1.0
# The standard deviation, in pixels, of the blur that keeps speckle out of all but the bold.
BLUR = 1.0
# Colour is dearer than lightness, as it is in photographs.
COLOUR = 0.35
START, RATE = 0.02, 0.05
# A picture is shaken by up to this share of its side, so one of 12 pixels or fewer is not.
JITTER = 1 / 24
# A pixel is in the receptive field if its gradient is at least this share of the largest.
FAINT = 0.03


@dataclass(frozen=True)
class ActivationMaximiser:
    shape: Shape
    is_grey: bool
    steps: int
    rng: np.random.Generator
    # For an early layer, whose patterns are a few pixels wide.
    is_bold: bool = False

    def field(self, responses: Callable[[torch.Tensor], torch.Tensor], count: int) -> list[Box]:
        """The effective receptive field of `count` places. `responses` gives a row of channels for each."""
        heat = torch.zeros(count, *self.shape[1:])
        # One draw can miss a pixel that pooling or a ReLU has cut off.
        for _ in range(4):
            images = (0.5 + 0.2 * self._normal(count, *self.shape)).clamp(0, 1).requires_grad_()
            values = responses(images)
            gradient = torch.autograd.grad((values * self._normal(*values.shape)).sum(), images)[0]
            heat += gradient.nan_to_num().abs().sum(1)
        boxes = []
        for each in heat:
            rows, columns = torch.where(each >= FAINT * each.max())
            boxes.append((int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1))
        return boxes

    def paint(self, objective: Objective, boxes: list[Box]) -> torch.Tensor:
        """An 8-bit image for each box, grey outside it."""
        channels = 1 if self.is_grey else self.shape.channels
        spectra = [
            (START * self._normal(channels, bottom - top, (right - left) // 2 + 1, 2)).requires_grad_()
            for left, top, right, bottom in boxes
        ]
        optimiser = torch.optim.Adam(spectra, RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        for _ in range(self.steps):
            images = [self._shaken(self._image(*each), each[1]) for each in zip(spectra, boxes, strict=True)]
            # Not `backward`, which would leave gradients on the audited module.
            gradients = torch.autograd.grad(-objective(torch.stack(images)).sum(), spectra)
            for spectrum, gradient in zip(spectra, gradients, strict=True):
                spectrum.grad = torch.nn.functional.normalize(gradient.nan_to_num(), dim=(0, 1, 2, 3))
            optimiser.step()
            schedule.step()
        finished = torch.stack([self._image(*each) for each in zip(spectra, boxes, strict=True)])
        return (finished.detach() * 255).round() / 255

    def _image(self, spectrum: torch.Tensor, box: Box) -> torch.Tensor:
        """Each frequency is scaled by its inverse, which favours shapes over speckle."""
        left, top, right, bottom = box
        height, width = bottom - top, right - left
        frequency = torch.hypot(torch.fft.fftfreq(height)[:, None], torch.fft.rfftfreq(width))
        scaled = torch.view_as_complex(spectrum) / frequency.clamp(min=2 / max(height, width))
        pixels = torch.fft.irfft2(scaled, (height, width))
        pixels = pixels if self.is_bold else _blurred(pixels)
        pixels = torch.lerp(pixels.mean(0, keepdim=True), pixels, COLOUR)
        contrast = BOLD_CONTRAST if self.is_bold else CONTRAST
        pixels = torch.tanh(contrast * pixels / pixels.square().mean().sqrt())
        margins = left, self.shape.width - right, top, self.shape.height - bottom
        return (0.5 + 0.5 * torch.nn.functional.pad(pixels, margins)).expand(*self.shape)

    def _shaken(self, image: torch.Tensor, box: Box) -> torch.Tensor:
        left, top, right, bottom = box
        if not (reach := round(JITTER * min(right - left, bottom - top))):
            return image
        down, across = self.rng.integers(2 * reach + 1, size=2).tolist()
        padded = torch.nn.functional.pad(image, (reach,) * 4, "replicate")
        return padded[:, down : down + self.shape.height, across : across + self.shape.width]

    def _normal(self, *sizes: int) -> torch.Tensor:
        return torch.as_tensor(self.rng.standard_normal(sizes, np.float32))


def _blurred(pixels: torch.Tensor) -> torch.Tensor:
    """Not in the spectrum, where each edge would bleed into the opposite one."""
    down, across = (
        torch.exp(-0.5 * ((line[:, None] - line) / BLUR) ** 2) for line in map(torch.arange, pixels.shape[1:])
    )
    return down @ pixels @ across
