"""The one interface behind which every model stands."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from auditfolio.experiments.models.decision import OwnPredict, Threshold
from auditfolio.experiments.models.fast.scorer import Fast, Scorer, in_batches
from auditfolio.experiments.models.output import CHANCE, Output
from auditfolio.results.artifacts import ModelCard

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.model import MediaModel


@dataclass(frozen=True)
class Model:
    """Rows of a Dataset in; an output, and a decision, out."""

    card: ModelCard
    # None when only a column of scores was supplied.
    scorer: Scorer | None
    # None for an amount that has no aim.
    rule: Threshold | None
    inputs: tuple[str, ...]
    # The held-out rows' scores; higher is always more positive.
    scores: np.ndarray
    fast: Fast | None = None
    output: Output = CHANCE
    # Where it is one of several outputs: an order of the held-out rows that all of them share.
    order: np.ndarray | None = None
    # Of a model that reads images or texts. It has no `scorer`, and no `inputs` among the columns.
    media: "MediaModel | None" = None

    @property
    def ranking(self) -> np.ndarray:
        """What to stratify a background by, so that every output of a model gets the same one."""
        return self.scores if self.order is None else self.order

    @property
    def threshold(self) -> float:
        assert self.rule
        return self.rule.threshold

    @property
    def decisions(self) -> np.ndarray:
        assert self.rule
        return self.rule.held_out(self.scores)

    def predict(self, x: np.ndarray) -> np.ndarray:
        assert self.scorer
        scores = in_batches(self.fast or self.scorer, x)
        if self.rule and self.fast and self.fast is not self.scorer:
            close = np.abs(scores - self.threshold) < self.rule.close_call
            scores[close] = in_batches(self.scorer, x[close])
        return scores

    def decide(self, x: np.ndarray) -> np.ndarray:
        assert self.rule
        if self.fast and isinstance(self.rule, OwnPredict):
            # It puts close calls to the model itself, so their exact scores are not needed.
            return self.rule.decide(x, partial(in_batches, self.fast))
        return self.rule.decide(x, self.predict)

    def decide_with(self, x: np.ndarray, feature: int, values: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The decisions that go with the `scores` that `predict_with` gave for the same arguments."""
        assert self.rule
        decisions = scores >= self.threshold
        if self.card.supplied or isinstance(self.rule, OwnPredict):
            decisions = decisions.astype(self.decisions.dtype)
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
