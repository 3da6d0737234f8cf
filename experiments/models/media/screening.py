"""Predict with a network's fast copy, and put the decisions that it leaves in doubt to the model itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.fast_copy import FastCopy, fast_copy
from auditfolio.experiments.models.media.model import Inputs, Predictions, batches
from auditfolio.experiments.models.media.network import Network
from auditfolio.experiments.models.media.wrapper import by_length

# Changed inputs may have larger errors than the sample did, so one in this many is always checked.
CHECK_EVERY = 32
# From logits, as `Network.logits` gives them, to the model's predictions.
Decode = Callable[[np.ndarray], Predictions]


@dataclass(frozen=True)
class Screen:
    """A fast copy of a model's network, with how to turn its logits into the model's predictions."""

    copy: FastCopy
    decode: Decode
    shape: Shape | None

    @classmethod
    def of(
        cls, network: Network, decode: Decode, shape: Shape | None, sample: Inputs, exact: Predictions
    ) -> "Screen | None":
        """Return a screen, or None if no copy is both faster and close to the `exact` predictions."""
        found = fast_copy(
            network,
            _as_input(sample[:2], shape),
            lambda copy: _errors(decode(_logits(copy, sample, shape)), exact),
            spread=float(exact.log_odds_of(np.full(len(sample), exact.decisions[0])).std()),
        )
        return cls(found, decode, shape) if found else None

    def predict(self, inputs: Inputs, judge: Callable[[Inputs], Predictions]) -> Predictions:
        """Return the copy's predictions, or those of `judge` if the GPU runs out of memory."""
        logits = self._logits_if_they_fit(inputs)
        return judge(inputs) if logits is None else self.decode(logits)

    def _logits_if_they_fit(self, inputs: Inputs) -> np.ndarray | None:
        try:
            return _logits(self.copy.network, inputs, self.shape)
        except torch.OutOfMemoryError:
            return None

    def confirmed(self, inputs: Inputs, judge: Callable[[Inputs], Predictions]) -> Predictions:
        """Return the copy's predictions, with those of `judge` wherever its error could change the decision.

        A few other inputs are checked too. If the copy exceeds its bound on any, `judge` predicts for all.
        """
        if (logits := self._logits_if_they_fit(inputs)) is None:
            return judge(inputs)
        predictions = self.decode(logits)
        is_own_class = np.array(self.copy.network.classes) == predictions.decisions[:, None]
        weakened = self.decode(logits - self.copy.bound * is_own_class)
        is_checked = np.arange(1, len(logits) + 1) % CHECK_EVERY == 0
        close = np.flatnonzero(is_checked | (weakened.decisions != predictions.decisions))
        if not len(close):
            return predictions
        exact = judge(inputs[close] if self.shape else [inputs[index] for index in close])
        if np.abs(_errors(predictions.take(close), exact)).max() > self.copy.bound:
            return judge(inputs)
        predictions.chances[close] = exact.chances
        predictions.decisions[close] = exact.decisions
        return predictions


def _as_input(inputs: Inputs, shape: Shape | None) -> Inputs:
    return torch.tensor(inputs) if shape else inputs


def _logits(network: Network, inputs: Inputs, shape: Shape | None) -> np.ndarray:
    """Return the network's logits as 64-bit floats, computed in batches."""

    def call(batch: Inputs) -> np.ndarray:
        with torch.no_grad():
            return np.asarray(network.logits(_as_input(batch, shape)).double().numpy())

    return (
        np.concatenate([call(batch) for batch in batches(inputs, shape)])
        if shape
        else by_length(call, inputs)
    )


def _errors(screened: Predictions, exact: Predictions) -> np.ndarray:
    """Return the error in the log-odds of each exact decision."""
    return np.asarray(screened.log_odds_of(exact.decisions) - exact.log_odds_of(exact.decisions))
