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
        return World(rows, self.answers[:, places], tuple(lent.take(places, axis=1) for lent in self.donors))


def rescore(
    responses: Responses, name: str, rows: np.ndarray, values: np.ndarray, decide: bool = True
) -> World:
    """The one world of `rescore_each` in which the column has these `values`, draws by rows."""
    return rescore_each(responses, name, rows, values[None], decide)[0]


def rescore_each(
    responses: Responses, name: str, rows: np.ndarray, values: np.ndarray, decide: bool = True
) -> list[World]:
    """Sets a column to `values`, worlds by draws by rows, redraws what it causes, and asks the model for its
    decisions, or else for its outputs.

    Worlds of one shape share their random numbers, so that they differ only by the intervention.
    """
    context = responses.context
    dataset, model = context.dataset, context.model
    donors = []
    if responding := responses.responding([name]):
        changed, tiled = values.reshape(len(values), -1), np.tile(rows, values.shape[1])
        kept = {*dataset.feature_names, *responses.observed} - {name, *responding}
        lent = dict.fromkeys(kept, np.broadcast_to(tiled, changed.shape))
        columns = {other: np.broadcast_to(dataset.values(other)[tiled], changed.shape) for other in kept}
        columns[name] = changed
        quantiles = context.rng().spawn(1)[0].random((len(responding), len(tiled)))
        responses.redraw(columns, lent, dict(zip(responding, quantiles, strict=True)))
        donors = [lent[other].reshape(values.shape) for other in responding]
        answers = (model.decide if decide else model.predict)(responses.rows(columns)).reshape(values.shape)
    elif name in model.inputs:
        x, feature, lines = dataset.test.x[rows], dataset.feature_names.index(name), np.vstack([*values])
        scores = model.predict_with(x, feature, lines)
        answers = (model.decide_with(x, feature, lines, scores) if decide else scores).reshape(values.shape)
    else:
        answers = np.broadcast_to((model.decisions if decide else model.scores)[rows], values.shape)
    return [World(rows, own, tuple(each[at] for each in donors)) for at, own in enumerate(answers)]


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
        if not world.donors:
            continue
        swayed = (weights * (term - term.mean(0)) / (draws - 1)).ravel()
        for lent in world.donors:
            influence += np.bincount(lent.ravel(), swayed, len(design))
            used[lent] = True
    # The interval weighs each influence, and these hold their weights already.
    unweighted = influence[used] / design[used].relative * used.sum() / len(rows)
    found = intervals.from_influence(value, unweighted, design[used])
    return intervals.Estimate(found.value, found.low, found.high, len(rows))
