"""Have PyTorch run a network's matrix products with oneDNN, which computes the same values faster.

By default it gives linear layers to MKL, and on one thread 1 × 1 convolutions too. On AMD processors, that
takes twice as long. It gives any dilated convolution to oneDNN, and dilating a 1 × 1 kernel has no effect.
"""

from __future__ import annotations

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import MethodType
from typing import Any

X86 = ("x86_64", "AMD64")
# A smaller linear layer, or one that is given fewer rows, gains nothing.
MIN_WEIGHTS = 100_000
MIN_ROWS = 64


@contextmanager
def faster_layers(module: Any) -> Iterator[None]:
    """Reroute the module's 32-bit linear layers and 1 × 1 convolutions within the block, on x86 only."""
    import torch

    with ExitStack() as restore:
        for layer in module.modules() if platform.machine() in X86 else []:
            is_plain = type(layer) in (torch.nn.Conv2d, torch.nn.Linear) and "forward" not in vars(layer)
            if not (is_plain and _is_ordinary(layer.weight)):
                continue
            if isinstance(layer, torch.nn.Linear):
                if layer.weight.numel() >= MIN_WEIGHTS:
                    layer.forward = MethodType(_linear_as_convolution, layer)
                    restore.callback(delattr, layer, "forward")
            elif layer.kernel_size == layer.dilation == (1, 1):
                layer.dilation = (2, 2)
                restore.callback(setattr, layer, "dilation", (1, 1))
        yield


def _is_ordinary(weight: Any) -> bool:
    """Whether a weight is a dense 32-bit tensor on the CPU. A quantised one is of a subclass."""
    import torch

    is_dense = type(weight) is torch.nn.Parameter and weight.layout == torch.strided
    return bool(is_dense and weight.dtype == torch.float32 and weight.device.type == "cpu")


def _linear_as_convolution(layer: Any, input: Any) -> Any:
    """Return the output of a linear layer, computed as a convolution over an image that is one pixel wide."""
    from torch.nn import functional

    if input.is_nested or input.numel() < MIN_ROWS * layer.in_features:
        return functional.linear(input, layer.weight, layer.bias)
    image = input.reshape(1, -1, 1, input.shape[-1]).permute(0, 3, 1, 2)
    output = functional.conv2d(image, layer.weight[:, :, None, None], layer.bias, dilation=2)
    return output.permute(0, 2, 3, 1).reshape(*input.shape[:-1], layer.out_features).contiguous()
