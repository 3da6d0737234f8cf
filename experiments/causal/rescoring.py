"""The model's answers for held-out rows once a feature is set, and means of them with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals


@dataclass(frozen=True)
class World:
    """Held-out rows under one intervention. `answers` has a line for each draw, and a column for each row."""

    rows: np.ndarray
    answers: np.ndarray
    # For each column that was drawn, the held-out row that lent each value. Shaped like `answers`.
    donors: tuple[np.ndarray, ...] = ()

    def among(self, rows: np.ndarray) -> "World":
        """`rows` must be some of its own, which must be sorted."""
        places = np.searchsorted(self.rows, rows)
        return World(rows, self.answers[:, places], tuple(lent[:, places] for lent in self.donors))


def rescore(
    responses: Responses, name: str, rows: np.ndarray, values: np.ndarray, decide: bool = True
) -> World:
    """Sets a column to `values`, draws by rows, redraws what it causes, and asks the model for its decisions,
    or else for its outputs.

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
        ask = model.decide if decide else model.predict
        answers = ask(np.column_stack([columns[feature] for feature in dataset.feature_names]))
        return World(
            rows, answers.reshape(values.shape), tuple(lent.reshape(values.shape) for lent in donors)
        )
    if name not in model.inputs:
        return World(rows, np.broadcast_to((model.decisions if decide else model.scores)[rows], values.shape))
    feature = dataset.feature_names.index(name)
    scores = model.predict_with(x, feature, values)
    return World(rows, model.decide_with(x, feature, values, scores) if decide else scores)


def mean_over(worlds: Sequence[World], terms: Sequence[np.ndarray], design: Design) -> intervals.Estimate:
    """The mean of the sum of `terms`, one for each world and shaped like its answers.

    A person sways it as a row and as a donor, and the interval counts both. `design` covers all held-out
    rows.
    """
    rows, draws = worlds[0].rows, len(terms[0])
    by_row = np.sum([term.mean(0) for term in terms], axis=0)
    value, weights, influence = design[rows].mean(by_row), design[rows].relative, np.zeros(len(design))
    influence[rows] = weights * (by_row - value)
    used = np.bincount(rows, minlength=len(design)) > 0
    for world, term in zip(worlds, terms, strict=True):
        for lent in world.donors:
            swayed = weights * (term - term.mean(0)) / (draws - 1)
            influence += np.bincount(lent.ravel(), swayed.ravel(), len(design))
            used[lent] = True
    # The interval weighs each influence, and these hold their weights already.
    unweighted = influence[used] / design[used].relative * used.sum() / len(rows)
    found = intervals.from_influence(value, unweighted, design[used])
    return intervals.Estimate(found.value, found.low, found.high, len(rows))
