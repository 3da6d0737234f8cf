"""The one interface behind which every model stands."""

from dataclasses import dataclass

import numpy as np

from auditfolio.artifacts import ModelCard
from auditfolio.experiments.fast.scorer import FastScorer, Scorer, in_batches


@dataclass(frozen=True)
class Model:
    """Rows of a Dataset in, probabilities of the positive outcome out."""

    card: ModelCard
    # None when only a column of scores was supplied.
    scorer: Scorer | None
    threshold: float
    inputs: tuple[str, ...]
    # The held-out rows' scores; higher is always more positive.
    scores: np.ndarray
    fast: FastScorer | None = None

    @property
    def decisions(self) -> np.ndarray:
        return self.scores >= self.threshold

    def predict(self, x: np.ndarray) -> np.ndarray:
        assert self.scorer
        scores = in_batches(self.fast or self.scorer, x)
        # A fast form can differ from a supplied model in the sixth decimal, so close calls go to the model.
        if self.fast and self.fast is not self.scorer:
            close = np.abs(scores - self.threshold) < 1e-4
            scores[close] = in_batches(self.scorer, x[close])
        return scores

    def decide(self, x: np.ndarray) -> np.ndarray:
        return self.predict(x) >= self.threshold

    def predict_with(self, x: np.ndarray, feature: int, values: np.ndarray) -> np.ndarray:
        """Scores of `x` with one feature replaced, for each line of `values`: one value, or one a row."""
        values = np.asarray(values, float).reshape(len(values), -1)
        if self.fast:
            return self.fast.replaced(np.ascontiguousarray(x), feature, values)
        # Even a closed model need not score a row twice.
        own = x[:, feature]
        distinct, codes = np.unique(
            np.vstack([own, np.broadcast_to(values, (len(values), len(x)))]), return_inverse=True
        )
        needed, places = np.unique(
            np.arange(len(x)) * len(distinct) + codes.reshape(-1, len(x))[1:], return_inverse=True
        )

        def score(part: np.ndarray) -> np.ndarray:
            rows = x[part // len(distinct)]
            rows[:, feature] = distinct[part % len(distinct)]
            return self.predict(rows)

        return in_batches(score, needed)[places].reshape(len(values), len(x))
