"""The one interface behind which every model stands."""

from dataclasses import dataclass

import numpy as np

from auditfolio.artifacts import ModelCard
from auditfolio.experiments.models.decision import CLOSE_CALL, Threshold
from auditfolio.experiments.models.fast.scorer import FastScorer, Scorer, in_batches
from auditfolio.experiments.models.output import CHANCE, Output


@dataclass(frozen=True)
class Model:
    """Rows of a Dataset in; an output, and a decision, out."""

    card: ModelCard
    # None when only a column of scores was supplied.
    scorer: Scorer | None
    rule: Threshold
    inputs: tuple[str, ...]
    # The held-out rows' scores; higher is always more positive.
    scores: np.ndarray
    fast: FastScorer | None = None
    output: Output = CHANCE

    @property
    def threshold(self) -> float:
        return self.rule.threshold

    @property
    def decisions(self) -> np.ndarray:
        return self.rule.held_out(self.scores)

    def predict(self, x: np.ndarray) -> np.ndarray:
        assert self.scorer
        scores = in_batches(self.fast or self.scorer, x)
        if self.fast and self.fast is not self.scorer:
            close = np.abs(scores - self.threshold) < CLOSE_CALL
            scores[close] = in_batches(self.scorer, x[close])
        return scores

    def decide(self, x: np.ndarray) -> np.ndarray:
        return self.rule.decide(x, self.predict)

    def decide_with(self, x: np.ndarray, feature: int, values: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The decisions that go with the `scores` that `predict_with` gave for the same arguments."""
        decisions = scores >= self.threshold
        if self.card.supplied:
            lines, rows = np.nonzero(self.rule.in_doubt(scores))
            new = np.broadcast_to(np.reshape(values, (len(values), -1)), scores.shape)

            def decide(part: np.ndarray) -> np.ndarray:
                changed = x[rows[part]]
                changed[:, feature] = new[lines[part], rows[part]]
                return self.decide(changed)

            decisions[lines, rows] = in_batches(decide, np.arange(len(rows)))
        return decisions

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
