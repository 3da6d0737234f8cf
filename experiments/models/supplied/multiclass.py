"""Decode the output of a supplied multiclass classifier."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.fast.scorer import Scorer
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import class_indices, classifier
from auditfolio.experiments.models.supplied.class_names import own_classes, table_classes, table_names
from auditfolio.experiments.models.supplied.decoding import (
    MAX_LOG_ODDS,
    Caller,
    VerifiedPredictions,
    are_probabilities,
    as_numbers,
    normalised_labels,
    predicted_labels,
    rows_sum_to_one,
)
from auditfolio.experiments.models.supplied.wrapper import Supplied


@dataclass(frozen=True)
class MulticlassDecoder:
    """The OutputDecoder of a multiclass classifier.

    `own_scores` has a column for each of the model's classes, and `outputs` one for each of the Dataset's.
    """

    # The model's normalised class labels, in the order of its columns.
    words: tuple[str, ...]
    # Each label's index among the Dataset's classes; and last, the index for any other label.
    class_indices: tuple[int, ...] = ()
    # The width of `outputs`: the Dataset's classes, and one more for classes that the table lacks.
    columns: int = 0
    # The model gives labels and no scores.
    only_labels: bool = False
    # The model gives scores, and its own `predict` gives the decisions.
    decides: bool = False
    # The softmax temperature for raw scores. None for probabilities.
    temperature: float | None = None
    unit = 1.0

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        """Return probabilities, rows by the model's classes.

        Labels are one-hot encoded, with a last column for others. Raw scores go through a softmax. Raises
        UserError for a wrong number of columns, or for malformed probabilities.
        """
        if self.only_labels:
            return np.eye(len(self.words) + 1)[self._own_indices(answer)]
        answer = as_numbers(answer)
        if answer.shape[1:] != (len(self.words),):
            raise UserError(f"it has {len(self.words)} classes, and must give a column for each.")
        if self.temperature:
            return np.asarray(softmax(answer / self.temperature, axis=1))
        if not (are_probabilities(answer) and rows_sum_to_one(answer)):
            raise UserError(
                "its columns must be probabilities that add up to 1. Or let it give only its labels."
            )
        return answer

    def outputs(self, own_scores: np.ndarray) -> np.ndarray:
        return np.asarray(own_scores @ np.eye(self.columns)[list(self.class_indices[: own_scores.shape[1]])])

    def decisions(self, labels: np.ndarray) -> np.ndarray:
        return np.array(self.class_indices)[self._own_indices(labels)]

    def most_probable(self, own_scores: np.ndarray) -> np.ndarray:
        """Return the Dataset's index of each row's most probable class, chosen before any are pooled."""
        return np.asarray(np.array(self.class_indices)[own_scores.argmax(1)])

    def _own_indices(self, labels: np.ndarray) -> np.ndarray:
        """Return each label's index in `words`; an unknown label comes after them all."""
        distinct, codes = normalised_labels(labels)
        indices = {word: index for index, word in enumerate(self.words)}
        return np.asarray(np.array([indices.get(word, len(indices)) for word in distinct])[codes])

    def model(self, verified: VerifiedPredictions) -> Model:
        """Return the Classifier, and record the kind of its scores in `verified.card`.

        It predicts by the model's own `predict` if that `decides`, and otherwise by the most probable class.
        """
        card = verified.card
        caller = verified.caller
        card.is_probability = not (self.only_labels or self.temperature)
        card.has_scores = not self.only_labels
        picked = verified.decisions if self.decides else self.most_probable(verified.own_scores)
        return classifier(card, tuple(card.inputs), verified.scores, caller, picked, picker(caller))


def picker(caller: Caller) -> Scorer:
    """Return a function that gives each row's predicted class, by the model's `predict` or else by argmax."""
    assert isinstance(caller.decoder, MulticlassDecoder)
    return caller.decide if caller.decoder.decides else partial(_pick, caller.decoder, caller)


def _pick(decoder: MulticlassDecoder, caller: Caller, x: np.ndarray) -> np.ndarray:
    return decoder.most_probable(caller.own_scores(x))


def find_decoder(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, table: Table
) -> tuple[MulticlassDecoder, list[str]]:
    """Return the decoder of a multiclass model's output, and sentences for the model card.

    `answer` is the model's output for `frame`, the held-out rows. One value per row must be a class label, or
    UserError is raised. It is also raised if the classes cannot be matched with the table's, or if the model
    mostly predicts labels outside its classes, or scores pairs of classes. A decision function is converted
    by a softmax, with a temperature that keeps it from saturating.
    """
    only_labels = answer.ndim == 1
    if only_labels:
        _check_labels(supplied, answer, table)
    predicted = answer if only_labels else predicted_labels(supplied, frame)
    labels = own_classes(supplied, frame, answer, predicted, table)
    decoder = MulticlassDecoder(
        labels, only_labels=only_labels, decides=predicted is not None and not only_labels
    )
    notes = ["It gives only scores, so its decision is taken to be its most probable class."]
    if predicted is not None:
        notes = ["Its decisions come from its own predict method."]
        found, codes = normalised_labels(predicted)
        if (is_unknown := ~np.isin(found, labels)[codes]).mean() > 0.5:
            raise UserError(
                "it mostly predicts values that are not among its classes: "
                f"{quote_cells(predicted[is_unknown][0])}."
            )
    if supplied.adapter.method == "decision_function":
        if supplied.adapter.compares_pairs:
            raise UserError("its scores are for pairs of classes. Set its decision_function_shape to 'ovr'.")
        decoder = replace(
            decoder, temperature=max(1, np.ptp(as_numbers(answer), axis=1).max() / MAX_LOG_ODDS)
        )
        notes.append(
            "Its scores are not probabilities. The pages convert them with a softmax, which "
            "changes no decision."
        )
    names, match_notes = table_names(labels, decoder.own_scores(answer), supplied.settings, table)
    if lacking := len(set(names) - set(table_classes(table))):
        match_notes.append(f"The table lacks {lacking} of its {len(names)} classes.")
    # No table has a class without a name.
    indices = class_indices(table.rows.column, [*names, ""])
    decoder = replace(
        decoder, class_indices=tuple(indices.tolist()), columns=len(table.rows.column.levels) + 1
    )
    return decoder, notes + match_notes


def _check_labels(supplied: Supplied, answer: np.ndarray, table: Table) -> None:
    """Raise UserError unless `answer`, which has one value per row, holds class labels.

    It refuses the output of a scoring method, missing values, and fractions unless all values are among the
    table's classes.
    """
    if supplied.adapter.method in ("predict_proba", "decision_function"):
        raise UserError(
            "it gives one score for each row, as for two classes. It must give one for each class."
        )
    if pd.isna(answer).any():
        raise UserError("it gave NaN. It must pick a class for every row.")
    if (
        answer.dtype.kind == "f"
        and (answer % 1).any()
        and set(normalised_labels(answer)[0]) - set(table_classes(table))
    ):
        raise UserError(
            "it gives one number for each row, and the study's target has several classes. Supply a "
            "classifier, or set target.task to regression."
        )
