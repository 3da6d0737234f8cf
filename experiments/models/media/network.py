"""A PyTorch module, for the methods that need its gradients or its layers."""

import copy
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from auditfolio.experiments.adapters.pytorch import forward
from auditfolio.experiments.models.media.model import MIN_PROBABILITY


@dataclass(frozen=True)
class Network:
    """A PyTorch module, with how to prepare its inputs and how to read its outputs as logits."""

    # In evaluation mode. It is the audited model itself: copy it before changing it.
    module: torch.nn.Module
    # From a tensor of images from 0 to 1, or a list of texts, to what `module` takes.
    prepare: Callable[[Any], Any]
    # For each column of `logits`, the index of the Dataset's class that it stands for.
    classes: tuple[int, ...]
    gives_probabilities: bool = False
    # Set only for a Hugging Face model of texts.
    tokenizer: Any = None
    # The index or key of the output to explain, if the module has several.
    head: str | None = None
    # The column of that output to explain, if the module is multi-label.
    label: int | None = None
    # Set only for a fast copy: moves prepared inputs to its device and precision.
    to_module: Callable[[Any], Any] | None = None

    @property
    def parameter_count(self) -> int:
        return sum(part.numel() for part in self.module.parameters())

    def logits(self, inputs: Any) -> torch.Tensor:
        """Return logits, inputs by the module's own classes. A single output becomes two columns."""
        return self.as_logits(self.raw_output(self.prepare(inputs)))

    def raw_output(self, prepared: Any) -> torch.Tensor:
        """Return the module's output for prepared inputs. A fast copy's is in 32 bits, and on the CPU."""
        if self.to_module:
            return forward(self.module, self.to_module(prepared), self.head).float().cpu()
        return forward(self.module, prepared, self.head)

    def as_logits(self, answer: torch.Tensor) -> torch.Tensor:
        """Return the module's raw output as logits with at least two columns.

        A single output, or the column `label`, is taken as the second of two classes. Probabilities are
        raised to at least MIN_PROBABILITY, and become their logarithms.
        """
        answer = answer.reshape(len(answer), -1)
        if self.label is not None:
            answer = answer[:, self.label, None]
        if answer.shape[1] == 1:
            answer = torch.cat([1 - answer if self.gives_probabilities else 0 * answer, answer], 1)
        return answer.clamp(min=MIN_PROBABILITY).log() if self.gives_probabilities else answer

    def contrasts(self, logits: torch.Tensor, decisions: np.ndarray) -> torch.Tensor:
        """Return weights of the shape of `logits`: 1 for each row's decision, -1 for its chief rival, else 0.

        The two are the module's most probable class among those that stand for the decision, and among the
        rest. The weighted sum of the logits is the log-odds between them.
        """
        agrees = torch.as_tensor(np.array(self.classes) == decisions[:, None])
        own, rival = (logits.detach().masked_fill(side, -torch.inf).argmax(1) for side in (~agrees, agrees))
        one_hot = torch.nn.functional.one_hot
        return (one_hot(own, logits.shape[1]) - one_hot(rival, logits.shape[1])).to(logits.dtype)


def frozen_copy(module: torch.nn.Module) -> torch.nn.Module:
    """Return a deep copy of the module whose weights take no gradients."""
    copied = copy.deepcopy(module)
    for parameter in copied.parameters():
        # The copies of a TorchScript module's weights are not leaves of the graph.
        parameter.detach_()
    return copied


def in_single_precision(network: Network) -> Network:
    """Return a new Network with a 32-bit copy of the module, since 16-bit gradients would be too coarse.

    Its `prepare` also converts floating-point tensors to 32 bits. The original module is unchanged.
    """

    def prepare(inputs: Any) -> Any:
        prepared = network.prepare(inputs)
        if isinstance(prepared, MutableMapping):
            prepared.update({name: _widened(part) for name, part in prepared.items()})
        return _widened(prepared)

    return replace(network, module=copy.deepcopy(network.module).float(), prepare=prepare)


def _widened(part: Any) -> Any:
    return part.float() if isinstance(part, torch.Tensor) and part.is_floating_point() else part
