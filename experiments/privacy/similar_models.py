"""Find models so alike that the differences between their figures could describe a few people."""

from collections.abc import Sequence

import numpy as np

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.privacy_limits import MIN_PEOPLE

# Scores this close differ only by rounding error.
SAME_SCORE = 1e-12


def twins_among(earlier: Sequence[Model], model: Model, people: np.ndarray) -> list[int]:
    """Return the indices of the model's twins among the earlier models.

    Two models are twins if their scores, or else their decisions, differ for fewer than MIN_PEOPLE.
    """

    def is_twin(other: Model) -> bool:
        differences = [_rescored(model, other)]
        if model.rule and other.rule:
            differences.append(model.decisions != other.decisions)
        return any(len(np.unique(people[differs])) < MIN_PEOPLE for differs in differences)

    return [index for index, other in enumerate(earlier) if is_twin(other)]


def changes_few(model: Model, other: Model, dataset: Dataset) -> bool:
    """Whether the two models' mean errors would differ by a sum over 1 to MIN_PEOPLE - 1 people.

    Binary decisions do not count, since the ledger holds their sums.
    """
    differences = [_rescored(model, other)] if _has_scores(model, dataset) else []
    if dataset.is_multiclass:
        differences.append(model.decisions != other.decisions)
    return any(_is_few(dataset.test.people[differs]) for differs in differences)


def local_changes(
    model: Model, earlier: Sequence[Model], dataset: Dataset, groups: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Return a mask of the rescored rows for each earlier model that differs for only a few of some group.

    `groups` holds each group's row indices.
    """
    people = dataset.test.people
    masks = [_rescored(model, other) for other in earlier if _has_scores(model, dataset)]
    return [mask for mask in masks if any(_is_few(people[rows[mask[rows]]]) for rows in groups)]


def _has_scores(model: Model, dataset: Dataset) -> bool:
    return model.card.has_scores or dataset.is_amount


def _is_few(people: np.ndarray) -> bool:
    return 0 < len(np.unique(people)) < MIN_PEOPLE


def _rescored(model: Model, other: Model) -> np.ndarray:
    """Return a mask of the held-out rows whose score, or whose probability of any class, differs."""
    differs = ~np.isclose(model.scores, other.scores, rtol=SAME_SCORE, atol=0)
    if isinstance(model, Classifier) and isinstance(other, Classifier):
        # Either may have further columns, for classes that the table lacks.
        shared = min(model.held_out.shape[1], other.held_out.shape[1])
        own, theirs = (each.held_out[:, :shared] for each in (model, other))
        differs |= ~np.isclose(own, theirs, rtol=SAME_SCORE, atol=0).all(1)
    return differs
