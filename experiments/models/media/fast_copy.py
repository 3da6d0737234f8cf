"""A faster copy of a large network, with a measured bound on its error.

It runs on a GPU if PyTorch has one, or else in bfloat16 if the processor has instructions for that. Either
changes a few decisions, so those near the threshold must be put to the network itself.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from auditfolio.experiments.models.media.network import Network, frozen_copy
from auditfolio.experiments.user_code import USER_FAULTS

# A smaller network gains too little.
MIN_WEIGHTS = 5_000_000
# A copy is used only if the root mean square error of its log-odds is at most this share of their spread.
MAX_RELATIVE_ERROR = 0.1
# The bound on the error is this multiple of its root mean square, and at least MIN_BOUND.
BOUND_IN_ERRORS = 4
MIN_BOUND = 0.01
CPU = torch.device("cpu")


class Format(NamedTuple):
    """Where, and in what precision, a copy runs."""

    device: torch.device
    dtype: torch.dtype


class FastCopy(NamedTuple):
    """A copy of a network, which takes and returns the same types as the original."""

    network: Network
    # No log-odds of the copy is expected to be further than this from the original's.
    bound: float


def formats() -> Iterator[Format]:
    """Yield the faster formats that this machine offers, with the fastest first."""
    if torch.accelerator.is_available() and (device := torch.accelerator.current_accelerator()):
        yield Format(device, torch.float32)
    if getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)():
        yield Format(CPU, torch.bfloat16)


def fast_copy(
    network: Network, example: Any, errors_of: Callable[[Network], Any], spread: float
) -> FastCopy | None:
    """Return a copy in the first of the `formats` that is accurate enough. None for a small network.

    `example` is a batch of the network's inputs. `errors_of` returns a copy's errors in log-odds on a sample,
    in which the true log-odds have the standard deviation `spread`.
    """
    if network.parameter_count < MIN_WEIGHTS:
        return None
    for choice in formats():
        # In bfloat16, any probability over 0.998 is 1, and its log-odds are lost.
        if network.gives_probabilities and choice.dtype == torch.bfloat16:
            continue
        with suppress(*USER_FAULTS), torch.no_grad():
            candidate = _converted(network, example, choice)
            error = float(torch.as_tensor(errors_of(candidate)).square().mean().sqrt())
            if error <= MAX_RELATIVE_ERROR * spread:
                return FastCopy(candidate, max(MIN_BOUND, BOUND_IN_ERRORS * error))
    return None


def _converted(network: Network, example: Any, to: Format) -> Network:
    """Return a frozen copy in this format. Its batch normalisations are folded, unless that changes it."""
    folded = replace(network, module=frozen_copy(network.module))
    before = _fold_batch_norms(folded, example)
    is_unchanged = before is None or torch.allclose(folded.logits(example), before, 1e-3, 1e-3)
    module = folded.module if is_unchanged else frozen_copy(network.module)
    module.to(to.device, to.dtype)
    # In bfloat16, plain matrix products are faster than the fused attention that Hugging Face models use.
    if to.dtype == torch.bfloat16 and (set_attention := getattr(module, "set_attn_implementation", None)):
        set_attention("eager")
    converted = replace(network, module=module, to_module=partial(_moved, to))
    # Convolutions are far faster with the channels last, but a module that calls `view` cannot take that.
    try:
        module.to(memory_format=torch.channels_last)
        converted.logits(example)
    except USER_FAULTS:
        module.to(memory_format=torch.contiguous_format)
    return converted


def _moved(to: Format, prepared: Any) -> Any:
    """Return a tensor, or a mapping of tensors, in this format. Integers keep their type."""
    if isinstance(prepared, Mapping):
        return {name: _moved(to, part) for name, part in prepared.items()}
    return prepared.to(to.device, to.dtype if prepared.is_floating_point() else None)


def _fold_batch_norms(network: Network, example: Any) -> torch.Tensor | None:
    """Merge each batch normalisation into the convolution whose output it takes, changing the module.

    That is wrong if the convolution's output is also used elsewhere. So it returns the example's logits from
    before the change, to compare with, or None if the module has no batch normalisation.
    """
    if not any(type(layer) is nn.BatchNorm2d for layer in network.module.modules()):
        return None
    names = {layer: name for name, layer in network.module.named_modules()}
    calls: list[tuple[nn.Module, Any, Any]] = []
    with ExitStack() as hooks:
        for layer in names:
            if type(layer) in (nn.Conv2d, nn.BatchNorm2d):
                hooks.enter_context(layer.register_forward_hook(lambda *call: calls.append(call)))
        before = network.logits(example)
    called = [layer for layer, _, _ in calls]
    sources = {id(output): layer for layer, _, output in calls if isinstance(layer, nn.Conv2d)}
    for norm, inputs, _ in calls:
        convolution = sources.get(id(inputs[0]))
        is_pair = isinstance(norm, nn.BatchNorm2d) and norm.track_running_stats and convolution is not None
        if is_pair and called.count(norm) == called.count(convolution) == 1:
            network.module.set_submodule(names[convolution], fuse_conv_bn_eval(convolution, norm))
            network.module.set_submodule(names[norm], nn.Identity())
    return before
