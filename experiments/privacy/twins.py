"""Find twins: models so alike that the differences between their figures could describe a few people."""

from collections.abc import Sequence

import numpy as np

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.model import Model
from auditfolio.privacy_limits import MIN_PEOPLE

# Scores this close differ only by rounding error.
SAME_SCORE = 1e-12


def twins_among(earlier: Sequence[Model], model: Model, dataset: Dataset) -> tuple[Model, ...]:
    """Return the model's twins among the earlier models, and their own earlier twins, in the same order."""
    if dataset.is_multiclass:
        return ()
    found: list[Model] = []
    for other in reversed(earlier):
        if any(_are_twins(other, later, dataset.test.people) for later in (model, *found)):
            found.insert(0, other)
    return tuple(found)


def rescores_few(model: Model, other: Model, people: np.ndarray) -> bool:
    """Whether the models' scores differ for at least one person, but for fewer than MIN_PEOPLE."""
    return 0 < len(np.unique(people[_rescored(model, other)])) < MIN_PEOPLE


def _are_twins(model: Model, other: Model, people: np.ndarray) -> bool:
    """Whether the models' scores, or else their decisions, differ for fewer than MIN_PEOPLE."""
    differences = [_rescored(model, other)]
    if model.rule and other.rule:
        differences.append(model.decisions != other.decisions)
    return any(len(np.unique(people[differs])) < MIN_PEOPLE for differs in differences)


def _rescored(model: Model, other: Model) -> np.ndarray:
    return ~np.isclose(model.scores, other.scores, rtol=SAME_SCORE, atol=0)
