"""A model whose encoded columns simply add up."""

from typing import Any

import numpy as np

from auditfolio.experiments.models.fast.scorer import Walk


class Additive:
    """The Form whose margin is the sum of the encoded columns."""

    def margins(self, encoded: np.ndarray) -> np.ndarray:
        return encoded.sum(1)

    def prepare(self, encoded: np.ndarray) -> Any:
        return encoded.sum(1)

    def replaced(
        self, state: Any, columns: np.ndarray, table: np.ndarray, own: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        terms = table.sum(1)
        return state[:, None] + (terms[codes] - terms[own, None])

    def walker(self, starts: np.ndarray, steps: int) -> Walk:
        def walk(end: np.ndarray, orders: np.ndarray) -> np.ndarray:
            jumps = np.zeros((len(starts), steps + 1))
            jumps[:, 0] = starts.sum(1)
            np.add.at(jumps, (np.arange(len(starts))[:, None], orders + 1), end - starts)
            return np.cumsum(jumps, axis=1)

        return walk
