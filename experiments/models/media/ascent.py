"""Helpers for the methods that optimise an image by gradient ascent, such as activation maximisation."""

from collections.abc import Mapping

import numpy as np
import torch

from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.model import NoNetwork
from auditfolio.experiments.models.media.network import Network
from auditfolio.experiments.user_code import USER_FAULTS

# A weight of a usual network is used once for about this many pixels.
PIXELS_FOR_A_USE = 250
# However few its weights, a network spends about this much on a pixel.
LEAST_FOR_A_PIXEL = 1000


def log_odds(network: Network, logits: torch.Tensor, decisions: np.ndarray) -> torch.Tensor:
    """Return each row's log-odds of its decision against all others.

    Unlike a probability, it never saturates.
    """
    is_decision = torch.as_tensor(np.array(network.classes) == decisions[:, None])
    own, rest = (logits.masked_fill(side, -torch.inf).logsumexp(1) for side in (~is_decision, is_decision))
    return own - rest


def need_gradients(network: Network, shape: Shape) -> None:
    """Raise NoNetwork unless a gradient reaches the pixels of two grey images of this shape.

    Any error in the network counts as a missing gradient.
    """
    images = torch.full((2, *shape), 0.5, requires_grad=True)
    try:
        torch.autograd.grad(network.logits(images).sum(), images)
    except USER_FAULTS:
        raise NoNetwork(
            "No gradient reaches the pixels: the module or its preprocess has a step that PyTorch cannot "
            "follow back, such as one in NumPy or PIL."
        ) from None


def operations(network: Network, shape: Shape) -> float:
    """Estimate the multiplications that one image costs, from the numbers of weights and of input pixels.

    Each pixel costs LEAST_FOR_A_PIXEL, plus the number of weights over PIXELS_FOR_A_USE. The pixels are
    counted before and after preprocessing a blank image, and the larger number is used.
    """
    prepared = network.prepare(torch.zeros(1, *shape))
    prepared = prepared.get("pixel_values") if isinstance(prepared, Mapping) else prepared
    pixels = shape.height * shape.width
    if isinstance(prepared, torch.Tensor):
        pixels = max(pixels, prepared.numel() // 3)
    return float(pixels * (network.parameter_count / PIXELS_FOR_A_USE + LEAST_FOR_A_PIXEL))
