"""How a supplied model's answers are read: which class is positive, and on what scale its scores lie."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.rows import Table
from auditfolio.experiments.data.spelling import NO, YES, as_text, find, fold
from auditfolio.experiments.models.supplied.carrier import ModelRaised, Supplied
from auditfolio.experiments.stats import intervals

# An AUC surely above the first shows which class is positive. One surely below the second refutes a
# convention.
EVIDENT, BACKWARDS = 0.6, 0.45
# Beyond these log-odds, different margins would round to one chance.
MAX_LOG_ODDS = 30


@dataclass(frozen=True)
class Reading:
    # Which of the model's classes are positive, by place.
    positive: tuple[int, ...]
    # The model's own words for its classes, folded, where it gives labels.
    labels: tuple[str, ...] = ()
    # Its scores are labels; or its `predict` gives the decisions.
    only_labels: bool = False
    decides: bool = False
    # The slope and intercept that turn scores that are no probabilities into log-odds.
    scale: tuple[float, float] | None = None

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        """On the model's own scale: the positive classes' probability, or its one number."""
        if self.only_labels:
            return self.decisions(answer).astype(float)
        if answer.dtype.kind not in "fiub" or not np.isfinite(answer).all():
            raise UserError("it gave NaN, or something that is no number. It must score every row.")
        answer = answer.astype(float)
        if self.scale:
            return answer
        answer = np.column_stack([1 - answer, answer]) if answer.ndim == 1 else answer
        if not _are_chances(answer) or answer.shape[1] <= max(self.positive):
            raise UserError(
                "it gave a number outside 0 to 1, or too few columns. It must give probabilities."
            )
        if np.abs(answer.sum(1) - 1).max() > 0.02:
            raise UserError("its columns do not add up to 1. It must give a probability for each class.")
        return answer[:, self.positive].sum(1).clip(0, 1)

    def chances(self, own_scores: Any) -> Any:
        return expit(self.scale[0] * own_scores + self.scale[1]) if self.scale else own_scores

    def decisions(self, labels: np.ndarray) -> np.ndarray:
        codes, distinct = pd.factorize(labels.ravel(), use_na_sentinel=False)
        found = [_word(label) for label in distinct]
        if strange := [word for word in found if word not in self.labels]:
            raise UserError(
                f"it predicts {quote_cells(strange[0])}, which is none of its classes. Give it a threshold, "
                "to decide by its scores."
            )
        return np.array([self.labels.index(word) in self.positive for word in found])[codes]


def learn_reading(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, table: Table
) -> tuple[Reading, list[str]]:
    """From its `answer` to the held-out `frame`. Also sentences for the model card."""
    adapter, settings = supplied.adapter, supplied.settings
    known = table.rows.labelled[table.rows.held_out]
    y, people = (values[table.rows.held_out][known] for values in (table.rows.y, table.rows.people))
    only_labels = answer.ndim == 1 and (
        answer.dtype.kind in "OUS" or (adapter.method == "predict" and adapter.classes is not None)
    )
    predicted = answer if only_labels else _predicted(supplied, frame)
    words = _class_words(adapter.classes, predicted, answer)
    are_named = words and (adapter.classes or only_labels or set(words) <= _table_labels(table))
    classes = words if are_named else ("0", "1")
    positive, source = _positive(classes, supplied, table)
    reading = Reading(positive, words, only_labels, predicted is not None and not only_labels)
    notes = []
    if not only_labels and (
        adapter.method == "decision_function" or (answer.ndim == 1 and not _are_chances(answer))
    ):
        if answer.ndim > 1:
            raise UserError(
                "its decision_function has a column for each class. Supply one that gives probabilities."
            )
        rising = (positive == (1,) or adapter.method != "decision_function") == (
            settings.higher_is == "positive"
        )
        reading = replace(reading, scale=(1 if rising else -1, 0))
        reading = replace(reading, scale=_scale(reading.own_scores(answer)[known], y, rising))
        notes.append(
            "Its scores are no probabilities. The pages show each as a chance, through a logistic curve "
            "fitted to the held-out rows, which changes no decision and no ranking."
        )
        source = source if adapter.method == "decision_function" else "stated"
    elif settings.higher_is == "negative":
        if answer.ndim > 1 or only_labels:
            raise UserError("higher_is applies only to a single score. Name a class with positive_class.")
        reading, source = replace(reading, positive=(0,)), "stated"
    if source != "stated" and known.any():
        auc = intervals.auc(y, reading.chances(reading.own_scores(answer))[known], Design(people))
        if auc.low <= EVIDENT if source == "guessed" else auc.high < BACKWARDS:
            raise UserError(_ambiguity(classes if are_named else None, positive[0], auc.value, table))
    if source == "guessed":
        notes.append(
            f"Its class {classes[positive[0]]} is taken for the positive outcome, as its scores clearly show."
        )
    return reading, notes


def _ambiguity(classes: tuple[str, ...] | None, guess: int, auc: float, table: Table) -> str:
    outcome = f"“{table.rows.outcome.definition}”"
    if classes is None:
        return (
            f"it names no classes, and its scores do not show that they are the chance of {outcome} (read "
            f"so, their AUC is {auc:.2f}). Set positive_class: 1 if they are, or 0 if they are the "
            "opposite's."
        )
    return (
        f"its classes ({quote_cells(*classes)}) are not the table's labels, and its scores do not show that "
        f"class {classes[guess]} means {outcome} (read so, their AUC is {auc:.2f}). Set positive_class to "
        "the class that does."
    )


def _word(label: Any) -> str:
    return fold(as_text(float(label) if isinstance(label, np.floating) else label))


def _are_chances(answer: np.ndarray) -> bool:
    return not ((answer < -1e-6) | (answer > 1 + 1e-6)).any()


def _table_labels(table: Table) -> set[str]:
    target = table.cells.domain.target
    return (
        set()
        if target.above is not None or not target.column
        else set(map(fold, table.cells.category(target.column).cat.categories))
    )


def _predicted(supplied: Supplied, frame: pd.DataFrame) -> np.ndarray | None:
    """Its own decisions; None where the study sets a threshold, or its `predict` only gives scores again."""
    if supplied.settings.threshold is not None or not supplied.adapter.decides:
        return None
    try:
        labels = supplied.labels(frame)
    except ModelRaised as error:
        raise UserError(
            f"its predict failed: {error} Give it a threshold, to decide by its scores."
        ) from None
    are_scores = labels.ndim > 1 or (labels.dtype.kind == "f" and (labels % 1 != 0).any())
    return None if are_scores else labels


def _class_words(
    classes: list[Any] | None, predicted: np.ndarray | None, answer: np.ndarray
) -> tuple[str, ...]:
    """Where the model lists no classes, its labels are put in order by the scores that go with them."""
    if classes is not None:
        return tuple(map(_word, classes))
    if predicted is None:
        return ()
    words = pd.Series(predicted).map(_word)
    if set(words) <= YES | NO:
        return tuple(
            next((word for word in words.unique() if word in side), usual)
            for side, usual in ((NO, "0"), (YES, "1"))
        )
    if predicted is answer:
        return tuple(sorted(set(words)))
    if words.nunique() != 2:
        raise UserError(
            "its predict does not give two classes. Give it a threshold, to decide by its scores."
        )
    return tuple(
        pd.Series(answer if answer.ndim == 1 else answer[:, -1]).groupby(words).mean().sort_values().index
    )


def _positive(classes: tuple[str, ...], supplied: Supplied, table: Table) -> tuple[tuple[int, ...], str]:
    """The positive classes' places, and whether they are `stated`, follow a `convention`, or are
    `guessed`."""
    if named := supplied.settings.positive_classes:
        return tuple(
            sorted({classes.index(find(each, classes, "positive_class")) for each in named})
        ), "stated"
    labels, wanted = _table_labels(table), set(map(fold, table.rows.positives))
    if (matching := tuple(index for index, word in enumerate(classes) if word in wanted)) and set(
        classes
    ) <= labels:
        return matching, "stated"
    if len(classes) == 2 and classes[0] in NO and classes[1] in YES:
        if labels <= YES | NO:
            return (int(not wanted & NO),), "convention"
        # An encoder numbers labels in their sorted order, so `1` and `2` become 0 and 1.
        return (1,), "guessed"
    if matching:
        return matching, "guessed"
    raise UserError(
        f"none of its classes ({quote_cells(*classes[:8])}) is the positive label. Set positive_class to one."
    )


def _scale(scores: np.ndarray, y: np.ndarray, rising: bool) -> tuple[float, float]:
    """Platt scaling that keeps the model's direction, even where the outcomes run against it."""
    from auditfolio.experiments.stats.logistic import logistic

    centre, spread = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / spread
    platt = logistic(standard[:, None], y, penalty=0.01)
    size = min(max(abs(platt.coef_[0, 0]), 0.1), MAX_LOG_ODDS / max(np.abs(standard).max(), 1))
    slope = size / spread * (1 if rising else -1)
    return float(slope), float(platt.intercept_[0] - slope * centre)
