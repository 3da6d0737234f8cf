"""The model's decisions for held-out rows once a feature is set, and means of them with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals


@dataclass(frozen=True)
class World:
    """Held-out rows under one intervention. `flagged` has a line for each draw, and a column for each row."""

    rows: np.ndarray
    flagged: np.ndarray
    # For each column that was drawn, the held-out row that lent each value. Shaped like `flagged`.
    donors: tuple[np.ndarray, ...] = ()

    def among(self, rows: np.ndarray) -> "World":
        """`rows` must be some of its own, which must be sorted."""
        places = np.searchsorted(self.rows, rows)
        return World(rows, self.flagged[:, places], tuple(lent[:, places] for lent in self.donors))


def rescore(responses: Responses, name: str, rows: np.ndarray, values: np.ndarray) -> World:
    """Sets a column to `values`, draws by rows, redraws what it causes, and asks the model.

    Calls of one shape share their random numbers, so that two worlds differ only by the intervention.
    """
    context = responses.context
    dataset, model, x = context.dataset, context.model, context.dataset.test.x[rows]
    if responding := responses.responding([name]):
        names = {*dataset.feature_names, *responses.observed}
        columns = {other: np.tile(dataset.values(other)[rows], len(values)) for other in names}
        columns[name] = values.ravel()
        quantiles = context.rng().spawn(1)[0].random((len(responding), values.size))
        donors = responses.redraw(columns, dict(zip(responding, quantiles, strict=True)))
        flagged = model.decide(np.column_stack([columns[feature] for feature in dataset.feature_names]))
        return World(
            rows, flagged.reshape(values.shape), tuple(lent.reshape(values.shape) for lent in donors)
        )
    if name not in model.inputs:
        return World(rows, np.broadcast_to(model.decisions[rows], values.shape))
    feature = dataset.feature_names.index(name)
    return World(rows, model.decide_with(x, feature, values, model.predict_with(x, feature, values)))


def mean_over(worlds: Sequence[World], terms: Sequence[np.ndarray], design: Design) -> intervals.Estimate:
    """The mean of the sum of `terms`, one for each world and shaped like its decisions.

    A person sways it as a row and as a donor, and the interval counts both. `people` covers all held-out
    rows.
    """
    rows, draws = worlds[0].rows, len(terms[0])
    by_row = np.sum([term.mean(0) for term in terms], axis=0)
    influence = np.zeros(len(design))
    influence[rows] = by_row - by_row.mean()
    used = np.bincount(rows, minlength=len(design)) > 0
    for world, term in zip(worlds, terms, strict=True):
        for lent in world.donors:
            influence += np.bincount(lent.ravel(), (term - term.mean(0)).ravel(), len(design)) / (draws - 1)
            used[lent] = True
    found = intervals.from_influence(by_row.mean(), influence[used] * used.sum() / len(rows), design[used])
    return intervals.Estimate(found.value, found.low, found.high, len(rows))
