"""A PyTorch module, for the methods that need its gradients or its layers."""

import copy
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from auditfolio.experiments.adapters.pytorch import forward

# A chance of zero has no logarithm.
LEAST_CHANCE = 1e-12


@dataclass(frozen=True)
class Network:
    # In evaluation mode. It is the audited model itself: copy it before changing it.
    module: torch.nn.Module
    # From a tensor of images from 0 to 1, or a list of texts, to what `module` takes.
    prepare: Callable[[Any], Any]
    # For each column of `logits`, the place of the Dataset's class that it stands for.
    classes: tuple[int, ...]
    gives_chances: bool = False
    # Of a Hugging Face model of texts.
    tokenizer: Any = None
    # The index or key of the output to explain, if the module has several.
    head: str | None = None

    def logits(self, inputs: Any) -> torch.Tensor:
        """A row for each input, with a column for each of the module's own classes, and at least two."""
        return self.as_logits(forward(self.module, self.prepare(inputs), self.head))

    def as_logits(self, answer: torch.Tensor) -> torch.Tensor:
        answer = answer.reshape(len(answer), -1)
        if answer.shape[1] == 1:
            answer = torch.cat([1 - answer if self.gives_chances else 0 * answer, answer], 1)
        return answer.clamp(min=LEAST_CHANCE).log() if self.gives_chances else answer

    def contrasts(self, logits: torch.Tensor, decisions: np.ndarray) -> torch.Tensor:
        """Weights whose product with the logits, summed, is each decision's log-odds against its chief rival.

        The two are the module's likeliest own class among those that stand for the decision, and among the
        rest.
        """
        agrees = torch.as_tensor(np.array(self.classes) == decisions[:, None])
        own, rival = (logits.detach().masked_fill(side, -torch.inf).argmax(1) for side in (~agrees, agrees))
        one_hot = torch.nn.functional.one_hot
        return (one_hot(own, logits.shape[1]) - one_hot(rival, logits.shape[1])).to(logits.dtype)


def in_single_precision(network: Network) -> Network:
    """With a 32-bit copy of a 16-bit module, whose own gradients would be too coarse."""

    def prepare(inputs: Any) -> Any:
        prepared = network.prepare(inputs)
        if isinstance(prepared, MutableMapping):
            prepared.update({name: _widened(part) for name, part in prepared.items()})
        return _widened(prepared)

    return replace(network, module=copy.deepcopy(network.module).float(), prepare=prepare)


def _widened(part: Any) -> Any:
    return part.float() if isinstance(part, torch.Tensor) and part.is_floating_point() else part
