"""A supplied model of several classes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.classes import class_places, classifier
from auditfolio.experiments.models.fast.scorer import Scorer
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied.carrier import Supplied
from auditfolio.experiments.models.supplied.class_names import own_classes, table_classes, table_names
from auditfolio.experiments.models.supplied.reading import (
    MAX_LOG_ODDS,
    Caller,
    VerifiedPredictions,
    add_up,
    are_chances,
    as_numbers,
    predicted_labels,
    words_for,
)


@dataclass(frozen=True)
class Classes:
    """Its own scores have a column for each of its classes, and its outputs one for each of the Dataset's."""

    # Its own words for its classes, in the order of its columns.
    words: tuple[str, ...]
    # Where each stands among the Dataset's classes; and last, where any other label does.
    places: tuple[int, ...] = ()
    columns: int = 0
    only_labels: bool = False
    decides: bool = False
    # What scores that are no probabilities are divided by, for the softmax.
    temperature: float | None = None
    unit = 1.0

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        if self.only_labels:
            return np.eye(len(self.words) + 1)[self._own_places(answer)]
        answer = as_numbers(answer)
        if answer.shape[1:] != (len(self.words),):
            raise UserError(f"it has {len(self.words)} classes, and must give a column for each.")
        if self.temperature:
            return np.asarray(softmax(answer / self.temperature, axis=1))
        if not (are_chances(answer) and add_up(answer)):
            raise UserError("its columns must be chances that add up to 1. Or let it give only its labels.")
        return answer

    def outputs(self, own_scores: np.ndarray) -> np.ndarray:
        return np.asarray(own_scores @ np.eye(self.columns)[list(self.places[: own_scores.shape[1]])])

    def decisions(self, labels: np.ndarray) -> np.ndarray:
        return np.array(self.places)[self._own_places(labels)]

    def likeliest(self, own_scores: np.ndarray) -> np.ndarray:
        """Among its own classes, before any are pooled or put in another order."""
        return np.asarray(np.array(self.places)[own_scores.argmax(1)])

    def _own_places(self, labels: np.ndarray) -> np.ndarray:
        found, codes = words_for(labels)
        places = {word: place for place, word in enumerate(self.words)}
        return np.asarray(np.array([places.get(word, len(places)) for word in found])[codes])

    def model(self, proven: VerifiedPredictions) -> Model:
        card, caller = proven.card, proven.caller
        card.is_probability, card.has_scores = (
            not (self.only_labels or self.temperature),
            not self.only_labels,
        )
        picked = proven.decisions if self.decides else self.likeliest(proven.own_scores)
        return classifier(card, tuple(card.inputs), proven.scores, caller, picked, picker(caller))


def picker(caller: Caller) -> Scorer:
    """The class that the model picks for each row."""
    assert isinstance(caller.reading, Classes)
    return caller.decide if caller.reading.decides else partial(_pick, caller.reading, caller)


def _pick(reading: Classes, caller: Caller, x: np.ndarray) -> np.ndarray:
    return reading.likeliest(caller.own_scores(x))


def learn(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, table: Table
) -> tuple[Classes, list[str]]:
    only_labels = answer.ndim == 1
    if only_labels:
        _check_labels(supplied, answer, table)
    predicted = answer if only_labels else predicted_labels(supplied, frame)
    words = own_classes(supplied, frame, answer, predicted, table)
    reading = Classes(words, only_labels=only_labels, decides=predicted is not None and not only_labels)
    notes = ["It gives only scores, so its decision is taken to be its likeliest class."]
    if predicted is not None:
        notes = ["Its decisions are its own."]
        found, codes = words_for(predicted)
        if (strange := ~np.isin(found, words)[codes]).mean() > 0.5:
            raise UserError(
                f"it mostly predicts what is none of its classes: {quote_cells(predicted[strange][0])}."
            )
    if supplied.adapter.method == "decision_function":
        if supplied.adapter.compares_pairs:
            raise UserError("its scores are for pairs of classes. Set its decision_function_shape to 'ovr'.")
        reading = replace(
            reading, temperature=max(1, np.ptp(as_numbers(answer), axis=1).max() / MAX_LOG_ODDS)
        )
        notes.append(
            "Its scores are no probabilities. The pages show them as shares of 1, through a softmax, which "
            "changes no decision."
        )
    names, said = table_names(words, reading.own_scores(answer), supplied.settings, table)
    if lacking := len(set(names) - set(table_classes(table))):
        said.append(f"The table lacks {lacking} of its {len(names)} classes.")
    # No table has a class without a name.
    places = class_places(table.rows.column, [*names, ""])
    reading = replace(reading, places=tuple(places.tolist()), columns=len(table.rows.column.levels) + 1)
    return reading, notes + said


def _check_labels(supplied: Supplied, answer: np.ndarray, table: Table) -> None:
    if supplied.adapter.method in ("predict_proba", "decision_function"):
        raise UserError(
            "it gives one score for each row, as for two classes. It must give one for each class."
        )
    if pd.isna(answer).any():
        raise UserError("it gave NaN. It must pick a class for every row.")
    if (
        answer.dtype.kind == "f"
        and (answer % 1).any()
        and set(words_for(answer)[0]) - set(table_classes(table))
    ):
        raise UserError(
            "it gives an amount or one chance, and the study's target has several classes. Supply a "
            "classifier, or set target.task to regression."
        )
