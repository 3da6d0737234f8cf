"""Layer-wise relevance propagation by the basic rule, as input times a modified gradient (Ancona et al.).

The rules act on operations and not on modules, so a module may be used twice or work in place, and a skip
connection shares relevance by what each branch adds. An operation with no rule is refused.
"""

import re
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
from auditfolio.experiments.analyses.saliency.mapper import NoMap

# By the names of autograd's nodes. For these the rule is the gradient.
RESHAPES = re.compile(
    "Alias|AsStrided|Cat|Clone|Expand|Index|Permute|Repeat|ReshapeAlias|Select|Slice|Split(WithSizes)?|"
    "Squeeze|Stack|T|ToCopy|Transpose|Unbind|Unsqueeze|(Unsafe)?View"
)
LINEAR = re.compile(
    "AccumulateGrad|Add|Sub|Rsub|Neg|Sum|Mean|(Adaptive)?(Avg|Max)Pool.D(WithIndices)?|Amax|Max|Maximum|"
    "(Constant|Reflection|Replication)Pad.*|Upsample.*|Relu|LeakyRelu|PreluKernel|Flip|Roll"
)
# Linear only while one factor is constant.
PRODUCTS = re.compile("Mul|Mm|Bmm|Mv|Convolution")
LAST_STEPS = re.compile("Softmax|LogSoftmax|Sigmoid")
# They are 0 at 0, and hand their relevance on unchanged.
ACTIVATIONS = {"celu", "elu", "gelu", "hardswish", "hardtanh", "mish", "relu6", "selu", "silu", "tanh"}


class _PassThrough(TorchFunctionMode):
    """Makes each activation's gradient its output divided by its input, so relevance passes unchanged."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Call `function`, giving the ACTIVATIONS a gradient of output over input, or 0 at an input of 0."""
        name = getattr(function, "__name__", "")
        kwargs = kwargs or {}
        if name.removesuffix("_") not in ACTIVATIONS or not args:
            return function(*args, **kwargs)
        before = args[0].detach()
        ratio = torch.where(before == 0, 0, function(before.clone(), *args[1:], **kwargs) / before)
        return args[0].mul_(ratio) if name.endswith("_") or kwargs.get("inplace") else args[0] * ratio


def lrp(hooked: HookedNetwork, images: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Return N × H × W relevances for the decisions. Raises NoMap if an operation has no rule.

    They are signed, and equal gradient times input with the activations passed through. NoMap is also raised
    if the network gives no gradient, or the map cannot be laid on the image.
    """
    inputs = hooked.inputs(images).requires_grad_()
    with _PassThrough():
        raw_output = hooked.raw_output(inputs)
    margin = hooked.margin(hooked.network.as_logits(raw_output), decisions)
    if unsupported := _unsupported_operations(raw_output.grad_fn):
        raise NoMap(f"It has no rule for these steps of the network: {', '.join(unsupported)}.")
    return hooked.on_image(inputs * torch.autograd.grad(margin, inputs)[0])


def _unsupported_operations(last: Any) -> list[str]:
    """Return the sorted descriptions of the operations with no LRP rule in the autograd graph of `last`.

    A closing softmax or sigmoid is allowed, since the log-odds undo it.
    """
    while RESHAPES.fullmatch(_name(last)) and len(_sources(last)) == 1:
        last = _sources(last)[0]
    # The log-odds undo a closing softmax or sigmoid.
    waiting = _sources(last) if LAST_STEPS.fullmatch(_name(last)) else [last]
    seen = set(waiting)
    unsupported = set()
    while waiting:
        node = waiting.pop()
        if not _has_rule(node):
            unsupported.add(_in_words(_name(node)))
        waiting += (fresh := set(_sources(node)) - seen)
        seen |= fresh
    return sorted(unsupported)


def _has_rule(node: Any) -> bool:
    """Return whether the gradient of an autograd node equals its LRP rule.

    It does for reshapes and piecewise linear operations. A product needs a constant factor, a division a
    constant divisor, and batch normalisation fixed statistics.
    """
    name = _name(node)
    varies = [source is not None for source, _ in node.next_functions]
    if name.endswith("BatchNorm") or "BatchNormLegit" in name:
        return not getattr(node, "_saved_training", False)
    if name == "Div":
        return not any(varies[1:])
    if name == "Addmm":
        return sum(varies[1:]) < 2
    if PRODUCTS.fullmatch(name):
        return sum(varies) < 2
    return bool(RESHAPES.fullmatch(name) or LINEAR.fullmatch(name))


def _sources(node: Any) -> list[Any]:
    """Return the autograd nodes that feed `node`."""
    return [source for source, _ in node.next_functions if source is not None]


def _name(node: Any) -> str:
    """Return the name of an autograd node's operation, such as "Mul" for MulBackward0."""
    return re.sub(r"Backward\d*$", "", type(node).__name__)


def _in_words(name: str) -> str:
    """Return an operation's name in lower-case words for the site.

    Every product or division is "a product of two signals", and every kind of attention is "attention".
    """
    if PRODUCTS.fullmatch(name) or name in ("Div", "Addmm"):
        return "a product of two signals"
    if "Attention" in name:
        return "attention"
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removeprefix("Native")).lower()
