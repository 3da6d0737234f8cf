"""Score held-out rows under an intervention on one column, and average the results with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.stats import intervals


@dataclass(frozen=True)
class World:
    """The model's answers (draws, rows) for the held-out indices `rows` under one intervention."""

    rows: np.ndarray
    answers: np.ndarray
    # For each column that was drawn, the index of each value's donor. Shaped like `answers`.
    donors: tuple[np.ndarray, ...] = ()

    def among(self, rows: np.ndarray) -> "World":
        """Return the world restricted to `rows`, which must be among its own. Its own must be sorted."""
        indices = np.searchsorted(self.rows, rows)
        return World(
            rows, self.answers[:, indices], tuple(donors.take(indices, axis=1) for donors in self.donors)
        )


def rescore(
    responses: Responses, name: str, rows: np.ndarray, values: np.ndarray, decide: bool = True
) -> World:
    """Return `rescore_each` for a single world, whose `values` have shape (draws, rows)."""
    return rescore_each(responses, name, rows, values[None], decide)[0]


def rescore_each(
    responses: Responses, name: str, rows: np.ndarray, values: np.ndarray, decide: bool = True
) -> list[World]:
    """Intervene on the column `name`, redraw its descendants, and return each world's predictions.

    `values` has shape (worlds, draws, rows). The answers are decisions if `decide`, and otherwise scores.
    Worlds of one shape share their random numbers, so that they differ only by the intervention. Only
    descendants that can affect the model are redrawn. If there are none and the model does not read `name`,
    every world repeats the stored predictions.
    """
    context = responses.context
    dataset = context.dataset
    model = context.model
    donors = []
    if responding := responses.responding([name]):
        changed = values.reshape(len(values), -1)
        tiled = np.tile(rows, values.shape[1])
        kept = {*dataset.feature_names, *responses.observed} - {name, *responding}
        donor_rows = dict.fromkeys(kept, np.broadcast_to(tiled, changed.shape))
        columns = {other: np.broadcast_to(dataset.values(other)[tiled], changed.shape) for other in kept}
        columns[name] = changed
        quantiles = context.rng().spawn(1)[0].random((len(responding), len(tiled)))
        responses.redraw(columns, donor_rows, dict(zip(responding, quantiles, strict=True)))
        donors = [donor_rows[other].reshape(values.shape) for other in responding]
        respond = model.decide if decide else model.predict
        answers = respond(responses.rows(columns)).reshape(values.shape)
    elif name in model.inputs:
        x = dataset.test.x[rows]
        feature = dataset.feature_names.index(name)
        stacked = np.vstack([*values])
        scores = model.predict_with(x, feature, stacked)
        answers = (model.decide_with(x, feature, stacked, scores) if decide else scores).reshape(values.shape)
    else:
        answers = np.broadcast_to((model.decisions if decide else model.scores)[rows], values.shape)
    return [
        World(rows, world_answers, tuple(column_donors[index] for column_donors in donors))
        for index, world_answers in enumerate(answers)
    ]


def mean_over(worlds: Sequence[World], terms: Sequence[np.ndarray], design: Design) -> intervals.Estimate:
    """Return the mean of the sum of `terms`, of which there is one per world, shaped like its answers.

    The interval counts a person's influence both as a row and as a donor. `design` covers all held-out rows.
    The worlds must have the same rows, and at least two draws if they have donors. `n` counts only the rows.
    """
    rows = worlds[0].rows
    draws = len(terms[0])
    by_row = np.sum([term.mean(0) for term in terms], axis=0)
    value = design[rows].mean(by_row)
    weights = design[rows].relative
    influence = np.zeros(len(design))
    influence[rows] = weights * (by_row - value)
    used = np.bincount(rows, minlength=len(design)) > 0
    for world, term in zip(worlds, terms, strict=True):
        if not world.donors:
            continue
        donor_influence = (weights * (term - term.mean(0)) / (draws - 1)).ravel()
        for donors in world.donors:
            influence += np.bincount(donors.ravel(), donor_influence, len(design))
            used[donors] = True
    # The interval weighs each influence, and these hold their weights already.
    unweighted = influence[used] / design[used].relative * used.sum() / len(rows)
    estimate = intervals.from_influence(value, unweighted, design[used])
    return intervals.Estimate(estimate.value, estimate.low, estimate.high, len(rows))
