"""The common interface of all models, whether trained, supplied, or given only as columns of predictions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from auditfolio.experiments.models.decision import OwnPredict, Threshold
from auditfolio.experiments.models.fast.scorer import Fast, Scorer, in_batches
from auditfolio.experiments.models.output import PROBABILITY, Output
from auditfolio.results.artifacts import ModelCard

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.model import MediaModel


@dataclass(frozen=True)
class Model:
    """Gives a score and a decision for rows of a Dataset, and holds those of the held-out rows."""

    card: ModelCard
    # None when only a column of scores was supplied.
    scorer: Scorer | None
    # None for a regression whose study sets no aim.
    rule: Threshold | None
    inputs: tuple[str, ...]
    # The held-out rows' scores; higher is always more positive.
    scores: np.ndarray
    # A quicker equivalent of `scorer`, if there is one.
    fast: Fast | None = None
    output: Output = PROBABILITY
    # For a one-vs-rest view of a multiclass model: a sort key of the held-out rows, shared by all views.
    order: np.ndarray | None = None
    # Set for a model of images or texts, which has no `scorer`, and no `inputs` among the columns.
    media: "MediaModel | None" = None

    @property
    def ranking(self) -> np.ndarray:
        """A key for each held-out row by which to stratify a background. All outputs of a model share it."""
        return self.scores if self.order is None else self.order

    @property
    def threshold(self) -> float:
        assert self.rule
        return self.rule.threshold

    @property
    def decisions(self) -> np.ndarray:
        """The decision for each held-out row."""
        assert self.rule
        return self.rule.held_out(self.scores)

    def without_code(self) -> Self:
        """Return a copy with only the held-out results, which can go to a worker without the user's code."""
        rule = replace(self.rule, predict=None) if isinstance(self.rule, OwnPredict) else self.rule
        return replace(self, scorer=None, rule=rule, fast=None, media=None)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Return a score for each row, by the fast form if any. The model must have a `scorer`.

        Fast scores within `rule.close_call` of the threshold are replaced by the model's own.
        """
        assert self.scorer
        scores = in_batches(self.fast or self.scorer, x)
        if self.rule and self.fast and self.fast is not self.scorer:
            close = np.abs(scores - self.threshold) < self.rule.close_call
            scores[close] = in_batches(self.scorer, x[close])
        return scores

    def decide(self, x: np.ndarray) -> np.ndarray:
        """Return a decision for each row: a boolean, or for a Classifier the index of a class.

        The model must have a `rule`, and be able to score new rows.
        """
        assert self.rule
        if self.fast and isinstance(self.rule, OwnPredict):
            # It puts close calls to the model itself, so their exact scores are not needed.
            return self.rule.decide(x, partial(in_batches, self.fast))
        return self.rule.decide(x, self.predict)

    def decide_with(self, x: np.ndarray, feature: int, values: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the decisions for the `scores` that `predict_with` gave for the same arguments.

        The threshold decides, except where a supplied or self-deciding model's score leaves the decision in
        doubt. Those changed rows are put to `decide`.
        """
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
        """Return the scores of `x` with the column `feature` replaced, of shape (len(values), len(x)).

        Each entry of `values` is one value for all rows, or an array with one for each row. Unlike `predict`,
        it does not rescore a fast form's close calls.
        """
        values = np.asarray(values, float).reshape(len(values), -1)
        if self.fast:
            return self.fast.replaced(np.ascontiguousarray(x), feature, values)
        # Score each distinct pair of a row and a value only once.
        current = x[:, feature]
        distinct, codes = np.unique(
            np.vstack([current, np.broadcast_to(values, (len(values), len(x)))]), return_inverse=True
        )
        needed, indices = np.unique(
            np.arange(len(x)) * len(distinct) + codes.reshape(-1, len(x))[1:], return_inverse=True
        )

        def score(part: np.ndarray) -> np.ndarray:
            rows = x[part // len(distinct)]
            rows[:, feature] = distinct[part % len(distinct)]
            return self.predict(rows)

        return in_batches(score, needed)[indices].reshape(len(values), len(x))
