"""What the methods that climb a network's gradients to an image have in common."""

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
    """Of each row's decision against all the others. Unlike a chance, it does not saturate."""
    agrees = torch.as_tensor(np.array(network.classes) == decisions[:, None])
    own, rest = (logits.masked_fill(side, -torch.inf).logsumexp(1) for side in (~agrees, agrees))
    return own - rest


def need_gradients(network: Network, shape: Shape) -> None:
    """Raises NoNetwork unless a gradient reaches the pixels."""
    images = torch.full((2, *shape), 0.5, requires_grad=True)
    try:
        torch.autograd.grad(network.logits(images).sum(), images)
    except USER_FAULTS:
        raise NoNetwork(
            "No gradient reaches the pixels: the module or its preprocess has a step that PyTorch cannot "
            "follow back, such as one in NumPy or PIL."
        ) from None


def operations(network: Network, shape: Shape) -> float:
    """Roughly the multiplications that one image costs, from the weights and the pixels that it is handed."""
    handed = network.prepare(torch.zeros(1, *shape))
    handed = handed.get("pixel_values") if isinstance(handed, Mapping) else handed
    pixels = shape.height * shape.width
    if isinstance(handed, torch.Tensor):
        pixels = max(pixels, handed.numel() // 3)
    weights = sum(part.numel() for part in network.module.parameters())
    return float(pixels * (weights / PIXELS_FOR_A_USE + LEAST_FOR_A_PIXEL))
