"""Activation maximisation: gradient ascent from noise, on images parameterised by their Fourier spectrum."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from auditfolio.experiments.data.media.pixels import Shape

# From a batch of images to one number for each, which is to be maximised.
Objective = Callable[[torch.Tensor], torch.Tensor]
# Left, top, right and bottom, in pixels.
Box = tuple[int, int, int, int]

# Each picture has a fixed contrast, so that it is spent where it does most. A bold one can reach black and
# white all over.
CONTRAST = 0.5
BOLD_CONTRAST = 1.0
# The standard deviation, in pixels, of the blur that keeps speckle out of all but the bold.
BLUR = 1.0
# Colour is scaled down relative to lightness, since it varies less in photographs.
COLOUR = 0.35
INITIAL_SCALE = 0.02
LEARNING_RATE = 0.05
# A picture is jittered by up to this share of its side, so one of 12 pixels or fewer is not.
JITTER = 1 / 24
# A pixel is in the receptive field if its gradient is at least this share of the largest.
MIN_GRADIENT_SHARE = 0.03


@dataclass(frozen=True)
class ActivationMaximiser:
    """Optimises images of one shape to maximise an objective, in `steps` steps of Adam."""

    shape: Shape
    is_grey: bool
    steps: int
    rng: np.random.Generator
    # For an early layer, whose patterns are a few pixels wide.
    is_bold: bool = False

    def receptive_fields(self, responses: Callable[[torch.Tensor], torch.Tensor], count: int) -> list[Box]:
        """Return the bounding box of the effective receptive field of each of `count` positions.

        `responses` maps `count` images to shape (count, channels), reading each at its own position. A box is
        (left, top, right, bottom), with the last two exclusive. It is the whole image if the position has no
        gradient.
        """
        sensitivity = torch.zeros(count, *self.shape[1:])
        # One draw can miss a pixel that pooling or a ReLU has cut off.
        for _ in range(4):
            images = (0.5 + 0.2 * self._normal(count, *self.shape)).clamp(0, 1).requires_grad_()
            values = responses(images)
            gradient = torch.autograd.grad((values * self._normal(*values.shape)).sum(), images)[0]
            sensitivity += gradient.nan_to_num().abs().sum(1)
        boxes = []
        for each in sensitivity:
            rows, columns = torch.where(each >= MIN_GRADIENT_SHARE * each.max())
            boxes.append((int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1))
        return boxes

    def maximise(self, objective: Objective, boxes: list[Box]) -> torch.Tensor:
        """Return an optimised image for each box, grey outside it, in 256 levels from 0 to 1.

        The shape is (boxes, channels, height, width). `objective` maps such a batch to one value for each
        image, which gradient ascent raises from a random start.
        """
        channels = 1 if self.is_grey else self.shape.channels
        spectra = [
            (
                INITIAL_SCALE * self._normal(channels, bottom - top, (right - left) // 2 + 1, 2)
            ).requires_grad_()
            for left, top, right, bottom in boxes
        ]
        optimiser = torch.optim.Adam(spectra, LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        for _ in range(self.steps):
            images = [
                self._jittered(self._image(*each), each[1]) for each in zip(spectra, boxes, strict=True)
            ]
            # Not `backward`, which would leave gradients on the audited module.
            gradients = torch.autograd.grad(-objective(torch.stack(images)).sum(), spectra)
            for spectrum, gradient in zip(spectra, gradients, strict=True):
                spectrum.grad = torch.nn.functional.normalize(gradient.nan_to_num(), dim=(0, 1, 2, 3))
            optimiser.step()
            schedule.step()
        finished = torch.stack([self._image(*each) for each in zip(spectra, boxes, strict=True)])
        return (finished.detach() * 255).round() / 255

    def _image(self, spectrum: torch.Tensor, box: Box) -> torch.Tensor:
        """Return the full-size image of a spectrum, placed in `box` on grey, from 0 to 1.

        It has a fixed contrast and muted colours, and is blurred unless `is_bold`. Scaling by 1 / frequency
        favours shapes over speckle.
        """
        left, top, right, bottom = box
        height = bottom - top
        width = right - left
        frequency = torch.hypot(torch.fft.fftfreq(height)[:, None], torch.fft.rfftfreq(width))
        scaled = torch.view_as_complex(spectrum) / frequency.clamp(min=2 / max(height, width))
        pixels = torch.fft.irfft2(scaled, (height, width))
        pixels = pixels if self.is_bold else _blurred(pixels)
        pixels = torch.lerp(pixels.mean(0, keepdim=True), pixels, COLOUR)
        contrast = BOLD_CONTRAST if self.is_bold else CONTRAST
        pixels = torch.tanh(contrast * pixels / pixels.square().mean().sqrt())
        margins = left, self.shape.width - right, top, self.shape.height - bottom
        return (0.5 + 0.5 * torch.nn.functional.pad(pixels, margins)).expand(*self.shape)

    def _jittered(self, image: torch.Tensor, box: Box) -> torch.Tensor:
        """Return the image shifted by a few random pixels, in proportion to the size of `box`.

        It is unchanged if the box's shorter side is 12 pixels or fewer. Its size stays the same, since the
        edge pixels are repeated.
        """
        left, top, right, bottom = box
        if not (reach := round(JITTER * min(right - left, bottom - top))):
            return image
        down, across = self.rng.integers(2 * reach + 1, size=2).tolist()
        padded = torch.nn.functional.pad(image, (reach,) * 4, "replicate")
        return padded[:, down : down + self.shape.height, across : across + self.shape.width]

    def _normal(self, *sizes: int) -> torch.Tensor:
        return torch.as_tensor(self.rng.standard_normal(sizes, np.float32))


def _blurred(pixels: torch.Tensor) -> torch.Tensor:
    """Return `pixels`, of shape (channels, height, width), with a Gaussian blur of BLUR pixels.

    The kernel is not normalised, so the values grow, though less at the edges. It works in pixel space, since
    in the spectrum each edge would bleed into the opposite one.
    """
    down, across = (
        torch.exp(-0.5 * ((line[:, None] - line) / BLUR) ** 2) for line in map(torch.arange, pixels.shape[1:])
    )
    return down @ pixels @ across
