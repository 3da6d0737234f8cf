"""Run a large network in bfloat16 while a search is screening, where the processor makes that faster.

That changes a few decisions, so whatever such a search finds must be confirmed outside the block.
"""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from auditfolio.experiments.user_code import USER_FAULTS

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network

# A smaller network gains too little.
MIN_WEIGHTS = 5_000_000
# The largest error in a logit that screening tolerates, as a share of the logits' range or of 1.
MAX_ERROR = 0.2


def screening_precision(network: "Network", sample: Any) -> AbstractContextManager[Any]:
    """Return a reusable context in which the network runs in bfloat16, or one that changes nothing.

    It is the former only if the network is large, the processor has bfloat16 instructions, and the logits for
    `sample`, a tensor of a few images, stay close to the exact ones.
    """
    import torch

    weights = sum(part.numel() for part in network.module.parameters())
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    if weights < MIN_WEIGHTS or not has_instructions:
        return nullcontext()
    reduced = torch.autocast("cpu", torch.bfloat16)
    with suppress(*USER_FAULTS), torch.no_grad():
        exact = network.logits(sample)
        with reduced:
            error = (network.logits(sample).float() - exact).abs().max()
        if error <= MAX_ERROR * max(1, float(exact.max() - exact.min())):
            return reduced
    return nullcontext()
