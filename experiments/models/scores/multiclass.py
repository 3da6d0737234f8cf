"""The Model of columns of class probabilities, of a column of predicted classes, or of both."""

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import class_indices, classifier, renamed_classes
from auditfolio.results.artifacts import ModelCard
from auditfolio.study import Domain, ModelSettings

# Probabilities that were saved with two decimals miss 1 by this much for each class.
ROUNDING = 0.005


def build(
    settings: ModelSettings, loaded: Loaded, domain: Domain, card: ModelCard, inputs: tuple[str, ...]
) -> Model:
    """Return the Classifier of a column of probabilities per class, of a column of decisions, or of both.

    Without decisions, the most probable class is predicted. Without scores, the predicted class gets the
    probability 1. Raises UserError if the scores are not probabilities that add up to 1, or if the classes
    cannot be matched with the table's. Without scores, it also clears `card.is_probability`. The
    probabilities have a last column for classes that the table lacks.
    """
    dataset = loaded.dataset
    picked = None
    if settings.decisions:
        values = loaded.decisions[settings.decisions]
        labels = renamed_classes(list(values.cat.categories), settings, domain)
        if not settings.classes and _are_codes(labels, dataset.outcome.levels):
            raise UserError(
                f"{settings.decisions!r} numbers the classes from 0, and {dataset.target!r} does not. Give "
                f"it the table's name for each, as in classes: {{0: A, 1: B, 2: C}}."
            )
        picked = class_indices(dataset.outcome, labels)[values.cat.codes]
    count = len(dataset.outcome.levels) + 1
    if not isinstance(settings.scores, dict):
        card.is_probability = False
        return classifier(card, inputs, np.eye(count)[picked], picked=picked)
    given = np.column_stack([loaded.scores[column] for column in settings.scores.values()])
    if given.min() < 0 or np.abs(given.sum(1) - 1).max() > ROUNDING * given.shape[1] + 1e-9:
        raise UserError(
            "its scores must be probabilities that add up to 1 in each row. List a column for every class, "
            "or give only its decisions."
        )
    indices = class_indices(dataset.outcome, renamed_classes(list(settings.scores), settings, domain))
    picked = indices[given.argmax(1)] if picked is None else picked
    return classifier(
        card, inputs, given / given.sum(1, keepdims=True) @ np.eye(count)[indices], picked=picked
    )


def _are_codes(labels: list[str], classes: tuple[str, ...]) -> bool:
    """Whether `labels` are all whole numbers and include "0", which the table's `classes` lack.

    Codes 0 to 2 for the classes 1 to 3 would otherwise pass for two of them and an unknown one.
    """
    return "0" in labels and "0" not in classes and all(label.isdecimal() for label in labels)
