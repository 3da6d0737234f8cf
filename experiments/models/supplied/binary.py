"""A supplied model of yes or no: which class is positive, and on what scale its scores lie."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.parsing.spelling import NO, YES, find, fold
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.decision import CLOSE_CALL, OwnPredict, Threshold
from auditfolio.experiments.models.fast.scorer import LOGISTIC
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.output import CHANCE, Output
from auditfolio.experiments.models.supplied.carrier import Supplied
from auditfolio.experiments.models.supplied.reading import (
    BACKWARDS,
    EVIDENT,
    MAX_LOG_ODDS,
    VerifiedPredictions,
    add_up,
    are_chances,
    as_numbers,
    known_outcomes,
    predicted_labels,
    probe,
    word_for,
    words_for,
)
from auditfolio.experiments.models.supplied.threshold import Cut, implied_cut
from auditfolio.experiments.stats import intervals


@dataclass(frozen=True)
class YesOrNo:
    # Which of the model's classes are positive, by place.
    positive: tuple[int, ...]
    # The model's own words for its classes, folded, where it gives labels.
    labels: tuple[str, ...] = ()
    # Its scores are labels; or its `predict` gives the decisions.
    only_labels: bool = False
    decides: bool = False
    # For scores that are no probabilities: 1 if they rise towards the positive class, and -1 if they fall.
    sign: int = 0
    # The slope and intercept that turn those into log-odds. There are none without outcomes.
    scale: tuple[float, float] | None = None
    # Its classes' scores come from separate sigmoids.
    are_independent: bool = False
    unit = 1.0

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        """On the model's own scale: the positive classes' probability, or its one number."""
        if self.only_labels:
            return self.decisions(answer).astype(float)
        answer = as_numbers(answer)
        if self.sign:
            return answer
        answer = np.column_stack([1 - answer, answer]) if answer.ndim == 1 else answer
        if not are_chances(answer) or answer.shape[1] <= max(self.positive):
            raise UserError(
                "it gave a number outside 0 to 1, or too few columns. It must give probabilities."
            )
        if self.are_independent:
            return answer[:, self.positive].max(1)
        if not add_up(answer):
            raise UserError("its columns do not add up to 1. It must give a probability for each class.")
        return answer[:, self.positive].sum(1).clip(0, 1)

    def outputs(self, own_scores: Any) -> Any:
        return (
            expit(self.scale[0] * own_scores + self.scale[1]) if self.scale else (self.sign or 1) * own_scores
        )

    def decisions(self, labels: np.ndarray) -> np.ndarray:
        found, codes = words_for(labels)
        if strange := [word for word in found if word not in self.labels]:
            raise UserError(
                f"it predicts {quote_cells(strange[0])}, which is none of its classes. Give it a threshold, "
                "to decide by its scores."
            )
        return np.array([self.labels.index(word) in self.positive for word in found])[codes]

    def model(self, proven: VerifiedPredictions) -> Model:
        card, caller, scores, cut = proven.card, proven.caller, proven.scores, self._cut(proven)
        on_own_scale = bool(self.sign and not self.scale)
        card.is_probability = not (self.sign or self.only_labels)
        card.has_scores = not (self.only_labels and proven.dataset.task == "no_outcome")
        card.is_reversed = on_own_scale and self.sign < 0
        if cut:
            # Adding 0 keeps a cut at zero from reading as -0.
            card.threshold = (-cut.value if card.is_reversed else cut.value) + 0.0
            card.is_strict = cut.is_strict
        if on_own_scale:
            card.spread = proven.dataset.test.design.variance(scores) ** 0.5 or 1
        output = Output(scale=2 * card.spread) if card.spread else CHANCE
        # Without a cut, the cases nearest to the line are still those whose scores rank there.
        threshold = cut.lowest if cut else float(np.quantile(scores, 1 - np.mean(proven.decisions)))
        fast = proven.fast(LOGISTIC, 1 if self.positive == (1,) else -1) if cut and not self.sign else None
        close_call = CLOSE_CALL * output.scale
        rule = (
            OwnPredict(threshold, caller.decide, proven.decisions, bool(fast), close_call=close_call)
            if self.decides
            else Threshold(threshold, close_call=close_call)
        )
        return Model(card, caller, rule, tuple(card.inputs), scores, fast, output)

    def _cut(self, proven: VerifiedPredictions) -> Cut | None:
        """On the scale of its outputs. None where the model's own decisions are no cut of its scores."""
        caller, adapter, settings = (
            proven.caller,
            proven.caller.supplied.adapter,
            proven.caller.supplied.settings,
        )
        if self.decides:
            altered, usual = probe(proven.dataset), 0.5 if adapter.threshold is None else adapter.threshold
            return implied_cut(
                np.append(proven.scores, caller(altered)),
                np.append(proven.decisions, caller.decide(altered)),
                [self.outputs(usual), self.outputs(0)] if self.sign else [usual, 0.5, 1 - usual],
            )
        stated = settings.threshold
        if self.sign:
            if stated is None and adapter.method != "decision_function":
                raise UserError(
                    "its scores lie outside 0 to 1, so it needs a threshold. If a higher score means the "
                    "negative outcome, also set higher_is: negative."
                )
            return Cut(float(self.outputs(stated or 0)))
        if stated is not None and not 0 <= stated <= 1:
            raise UserError("it gives probabilities, so its threshold must lie between 0 and 1.")
        return Cut(0.5 if stated is None else 1 - stated if settings.higher_is == "negative" else stated)


def learn(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, table: Table
) -> tuple[YesOrNo, list[str]]:
    adapter, settings = supplied.adapter, supplied.settings
    known, y, design = known_outcomes(table)
    only_labels = answer.ndim == 1 and (
        answer.dtype.kind in "OUS" or (adapter.method == "predict" and adapter.classes is not None)
    )
    predicted = (
        answer
        if only_labels
        else predicted_labels(supplied, frame, "Give it a threshold, to decide by its scores.")
    )
    words = _class_words(adapter.classes, predicted, answer)
    are_named = words and (adapter.classes or only_labels or set(words) <= _table_labels(table))
    classes = words if are_named else ("0", "1")
    positive, source = positive_places(classes, supplied, table)
    reading = YesOrNo(positive, words, only_labels, predicted is not None and not only_labels)
    reading = replace(reading, are_independent=adapter.has_independent_scores)
    notes = [_whose_decisions(predicted is not None, settings.threshold)]
    if not only_labels and (
        adapter.method == "decision_function" or (answer.ndim == 1 and not are_chances(answer))
    ):
        if answer.ndim > 1:
            raise UserError(
                "its decision_function has a column for each class. Supply one that gives probabilities."
            )
        rising = (positive == (1,) or adapter.method != "decision_function") == (
            settings.higher_is == "positive"
        )
        reading = replace(reading, sign=1 if rising else -1)
        if known.any():
            reading = replace(reading, scale=_scale(reading.own_scores(answer), known, y, design, rising))
            notes.append(
                "Its scores are no probabilities. The pages show each as a chance, through a logistic curve "
                "fitted to the held-out rows, which changes no decision and no ranking."
            )
        else:
            notes.append(
                "Its scores are no probabilities, and stay on their own scale"
                + ("." if rising else ", with the sign turned so that higher is more positive.")
            )
        source = source if adapter.method == "decision_function" else "stated"
    elif settings.higher_is == "negative":
        if answer.ndim > 1 or only_labels:
            raise UserError("higher_is applies only to a single score. Name a class with positive_class.")
        reading, source = replace(reading, positive=(0,)), "stated"
    if source != "stated" and known.any():
        auc = intervals.auc(y, reading.outputs(reading.own_scores(answer))[known], design)
        if auc.low <= EVIDENT if source == "guessed" else auc.high < BACKWARDS:
            raise UserError(_ambiguity(classes if are_named else None, positive[0], auc.value, table))
    if source == "guessed":
        notes.append(
            f"Its class {classes[positive[0]]} is taken for the positive outcome, as its scores clearly show."
        )
    elif source == "convention" and not known.all():
        notes.append(
            f"Its class {classes[positive[0]]} is taken to mean “{table.rows.outcome.positive}”, by "
            "convention. If that is wrong, every gap is the other way round; positive_class settles it."
        )
    return reading, notes


def _whose_decisions(are_own: bool, threshold: float | None) -> str:
    if are_own:
        return "Its decisions are its own."
    if threshold is not None:
        return f"Its decisions come from the study's threshold of {threshold:g}, and not from the model."
    return "It gives only scores, and the study sets no threshold, so the usual one is assumed."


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


def _table_labels(table: Table) -> set[str]:
    target = table.cells.domain.target
    return (
        set()
        if target.above is not None or not target.column
        else set(map(fold, table.cells.category(target.column).cat.categories))
    )


def _class_words(
    classes: list[Any] | None, predicted: np.ndarray | None, answer: np.ndarray
) -> tuple[str, ...]:
    """Where the model lists no classes, its labels are put in order by the scores that go with them."""
    if classes is not None:
        return tuple(map(word_for, classes))
    if predicted is None:
        return ()
    words = pd.Series(predicted).map(word_for)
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


def positive_places(
    classes: tuple[str, ...], supplied: Supplied, table: Table
) -> tuple[tuple[int, ...], str]:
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
    if not table.cells.domain.target.column:
        raise UserError(
            f"with no outcome, nothing shows which of its classes ({quote_cells(*classes[:8])}) means "
            f"“{table.rows.outcome.positive}”. Set positive_class to it."
        )
    raise UserError(
        f"none of its classes ({quote_cells(*classes[:8])}) is the positive label. Set positive_class (init: "
        "--positive-class) to one."
    )


def _scale(
    scores: np.ndarray, known: np.ndarray, y: np.ndarray, design: Design, rising: bool
) -> tuple[float, float]:
    """Platt scaling that keeps the model's direction, even where the `known` outcomes run against it."""
    from auditfolio.experiments.stats.logistic import logistic

    centre, spread = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / spread
    platt = logistic(standard[known, None], y, penalty=0.01, weights=design.relative)
    size = min(max(abs(platt.coef_[0, 0]), 0.1), MAX_LOG_ODDS / max(np.abs(standard).max(), 1))
    slope = size / spread * (1 if rising else -1)
    return float(slope), float(platt.intercept_[0] - slope * centre)
