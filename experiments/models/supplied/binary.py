"""Decode a supplied binary classifier: which class is positive, and on what scale its scores lie."""

from dataclasses import dataclass, replace
from typing import Any, Literal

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
from auditfolio.experiments.models.output import PROBABILITY, Output
from auditfolio.experiments.models.supplied.decoding import (
    INVERTED_AUC,
    MAX_LOG_ODDS,
    MIN_AUC_TO_GUESS,
    VerifiedPredictions,
    are_probabilities,
    as_numbers,
    known_outcomes,
    normalised_label,
    normalised_labels,
    predicted_labels,
    probe,
    rows_sum_to_one,
)
from auditfolio.experiments.models.supplied.threshold import (
    ASSUMED_THRESHOLD,
    Cut,
    check_assumed_threshold,
    implied_cut,
)
from auditfolio.experiments.models.supplied.wrapper import Supplied
from auditfolio.experiments.stats import intervals

# How the positive class is known: the study or the table's labels state it; it follows the convention that
# 1 or "yes" is positive; or it is a guess, which the AUC must confirm.
Source = Literal["stated", "convention", "guessed"]


@dataclass(frozen=True)
class BinaryDecoder:
    """The OutputDecoder of a binary classifier."""

    # The indices of the model's classes that count as positive.
    positive: tuple[int, ...]
    # The model's class labels, normalised by `normalised_label`. Empty if it neither lists nor predicts any.
    labels: tuple[str, ...] = ()
    # The model gives labels and no scores.
    only_labels: bool = False
    # The model gives scores, and its own `predict` gives the decisions.
    decides: bool = False
    # For raw scores: 1 if they rise towards the positive class, and -1 if they fall. 0 for probabilities.
    sign: int = 0
    # The Platt slope and intercept that turn raw scores into log-odds. None if no outcomes are known.
    scale: tuple[float, float] | None = None
    # The classes' scores come from separate sigmoids, so they need not add up to 1.
    are_independent: bool = False
    # It is a softmax of images or texts, whose own decision is its most probable class.
    is_softmax_network: bool = False
    unit = 1.0

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        """Return for each row the positive classes' probability, the raw score, or 0 or 1 for a label.

        Several positive classes are summed, or give their maximum if the scores are independent. Raises
        UserError for an unknown label, a number that is not finite, or malformed probabilities.
        """
        if self.only_labels:
            return self.decisions(answer).astype(float)
        answer = as_numbers(answer)
        if self.sign:
            return answer
        answer = np.column_stack([1 - answer, answer]) if answer.ndim == 1 else answer
        if not are_probabilities(answer) or answer.shape[1] <= max(self.positive):
            raise UserError(
                "it gave a number outside 0 to 1, or too few columns. It must give probabilities."
            )
        if self.are_independent:
            return answer[:, self.positive].max(1)
        if not rows_sum_to_one(answer):
            raise UserError("its columns do not add up to 1. It must give a probability for each class.")
        return answer[:, self.positive].sum(1).clip(0, 1)

    def outputs(self, own_scores: Any) -> Any:
        """Return scores that rise towards the positive class. Raw scores are Platt-scaled or signed."""
        if self.scale:
            slope, intercept = self.scale
            return expit(slope * own_scores + intercept)
        return (self.sign or 1) * own_scores

    def decisions(self, labels: np.ndarray) -> np.ndarray:
        """Return whether each predicted label is positive. Raises UserError for an unknown label."""
        distinct, codes = normalised_labels(labels)
        if unknown := [word for word in distinct if word not in self.labels]:
            raise UserError(
                f"it predicts {quote_cells(unknown[0])}, which is none of its classes. Give it a threshold, "
                "to decide by its scores."
            )
        return np.array([self.labels.index(word) in self.positive for word in distinct])[codes]

    def model(self, verified: VerifiedPredictions) -> Model:
        """Return the Model, and record its threshold and the kind of its scores in `verified.card`.

        If no threshold reproduces its own decisions, the card gets none, and the rule's is only approximate.
        A fast form is tried only for probabilities with a threshold.
        """
        card = verified.card
        caller = verified.caller
        scores = verified.scores
        cut = self._cut(verified)
        on_own_scale = bool(self.sign and not self.scale)
        card.is_probability = not (self.sign or self.only_labels)
        card.has_scores = not (self.only_labels and not verified.dataset.has_outcome)
        card.is_reversed = on_own_scale and self.sign < 0
        if cut:
            # Adding 0 keeps a cut at zero from reading as -0.
            card.threshold = (-cut.value if card.is_reversed else cut.value) + 0.0
            card.is_strict = cut.is_strict
        if on_own_scale:
            card.spread = verified.dataset.test.design.variance(scores) ** 0.5 or 1
        output = Output(scale=2 * card.spread) if card.spread else PROBABILITY
        # Without a cut, the cases nearest to the line are still those whose scores rank there.
        threshold = cut.lowest if cut else float(np.quantile(scores, 1 - np.mean(verified.decisions)))
        fast = None
        if cut and not self.sign:
            fast = verified.fast(LOGISTIC, 1 if self.positive == (1,) else -1)
        close_call = CLOSE_CALL * output.scale
        rule: Threshold
        if self.decides:
            rule = OwnPredict(threshold, caller.decide, verified.decisions, bool(fast), close_call=close_call)
        else:
            rule = Threshold(threshold, close_call=close_call)
        return Model(card, caller, rule, tuple(card.inputs), scores, fast, output)

    def _cut(self, verified: VerifiedPredictions) -> Cut | None:
        """Return the decision threshold on the scale of `outputs`.

        For a model that decides, it is inferred from held-out and shuffled rows, and is None if none fits.
        Otherwise it is the study's, converted to that scale, or 0.5 for probabilities and a raw 0 for a
        decision function. Raises UserError if other raw scores have none, if one for probabilities lies
        outside 0 to 1, or if 0.5 does not suit the outcome's rate.
        """
        caller = verified.caller
        adapter = caller.supplied.adapter
        settings = caller.supplied.settings
        if self.decides:
            altered = probe(verified.dataset)
            usual = 0.5 if adapter.threshold is None else adapter.threshold
            return implied_cut(
                np.append(verified.scores, caller(altered)),
                np.append(verified.decisions, caller.decide(altered)),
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
        if stated is None:
            if not self.is_softmax_network:
                check_assumed_threshold(verified.scores, verified.dataset)
            return Cut(0.5)
        return Cut(1 - stated if settings.higher_is == "negative" else stated)


def find_decoder(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, table: Table
) -> tuple[BinaryDecoder, list[str]]:
    """Return the decoder of a binary model's output, and sentences for the model card.

    `answer` is the model's output for `frame`, the held-out rows. Unless the positive class is stated, it is
    checked against the known outcomes. Raises UserError if it cannot be established. It also does so if
    `higher_is: negative` is set for labels, or for several columns of scores.
    """
    adapter = supplied.adapter
    settings = supplied.settings

    only_labels = _gives_only_labels(supplied, answer)
    predicted: np.ndarray | None = answer
    if not only_labels:
        predicted = predicted_labels(supplied, frame, "Give it a threshold, to decide by its scores.")
    is_decision_function = adapter.method == "decision_function"
    notes = [_decision_source_note(predicted is not None, settings.threshold, is_decision_function)]

    labels = _class_labels(supplied.classes, predicted, answer)
    has_class_names = bool(labels and (supplied.classes or only_labels or set(labels) <= table_labels(table)))
    classes = labels if has_class_names else numbered_classes(answer, supplied)
    positive, source = positive_indices(classes, supplied, table)
    if settings.label is not None and source == "guessed":
        # The study has named this output, so only outcomes that run against it cast doubt on it.
        source = "convention"
    decoder = BinaryDecoder(
        positive,
        labels,
        only_labels=only_labels,
        decides=predicted is not None and not only_labels,
        are_independent=adapter.has_independent_scores and answer.ndim > 1,
        is_softmax_network=supplied.medium != "table"
        and answer.ndim > 1
        and not adapter.has_independent_scores,
    )

    if not only_labels and _gives_raw_scores(supplied, answer):
        decoder, scale_note = _for_raw_scores(decoder, supplied, answer, table)
        notes.append(scale_note)
        if not is_decision_function:
            # Such a score belongs to no class, so `higher_is` alone gives its direction.
            source = "stated"
    elif settings.higher_is == "negative":
        if answer.ndim > 1 or only_labels:
            raise UserError("higher_is applies only to a single score. Name a class with positive_class.")
        decoder = replace(decoder, positive=(0,))
        source = "stated"

    if source != "stated":
        _check_positive_class(decoder, source, classes if has_class_names else None, answer, table)
        notes += _assumption_notes(classes[positive[0]], source, table)
    return decoder, notes


def numbered_classes(answer: np.ndarray, supplied: Supplied) -> tuple[str, ...]:
    """Return the labels of classes that have no names: "0" and "1".

    If the study sets `positive_class`, any further columns of `answer` are numbered too, so that it can name
    them.
    """
    count = answer.shape[1] if answer.ndim > 1 and supplied.settings.positive_classes else 2
    return tuple(map(str, range(count)))


def _gives_only_labels(supplied: Supplied, answer: np.ndarray) -> bool:
    """Whether `answer` is a class label for each row, judging by its dtype and the method that gave it.

    It must be one-dimensional, and either text or the `predict` of a model that lists its classes. So 0 and 1
    from a plain function count as scores.
    """
    if answer.ndim != 1:
        return False
    adapter = supplied.adapter
    is_text = answer.dtype.kind in "OUS"
    return is_text or (adapter.method == "predict" and supplied.classes is not None)


def _gives_raw_scores(supplied: Supplied, answer: np.ndarray) -> bool:
    """Whether the numbers in `answer` are scores on an arbitrary scale, and not probabilities.

    A decision function's always are. Other output is if it has one number per row, and some lie outside 0 to
    1.
    """
    if supplied.adapter.method == "decision_function":
        return True
    return answer.ndim == 1 and not are_probabilities(answer)


def _for_raw_scores(
    decoder: BinaryDecoder, supplied: Supplied, answer: np.ndarray, table: Table
) -> tuple[BinaryDecoder, str]:
    """Return a copy of `decoder` with the direction of the scores, and a sentence for the model card.

    A decision function rises towards the second class, and any other score towards the positive one.
    `higher_is: negative` reverses either. If any held-out outcomes are known, the copy also gets Platt
    scaling. Raises UserError for several columns of scores.
    """
    if answer.ndim > 1:
        raise UserError(
            "its decision_function has a column for each class. Supply one that gives probabilities."
        )
    # A decision function rises towards the model's second class. Any other score is taken to rise.
    rises_by_default = decoder.positive == (1,) or supplied.adapter.method != "decision_function"
    rising = rises_by_default if supplied.settings.higher_is == "positive" else not rises_by_default
    decoder = replace(decoder, sign=1 if rising else -1)

    known, y, design = known_outcomes(table)
    if not known.any():
        ending = "." if rising else ", with the sign reversed so that higher is more positive."
        return decoder, "Its scores are not probabilities, and stay on their own scale" + ending
    scale = _directed_scaling(decoder.own_scores(answer), known, y, design, rising)
    note = (
        "Its scores are not probabilities. The pages convert them to probabilities by Platt scaling, a "
        "logistic curve fitted to the held-out rows, which changes neither decisions nor rankings."
    )
    return replace(decoder, scale=scale), note


def _check_positive_class(
    decoder: BinaryDecoder, source: Source, classes: tuple[str, ...] | None, answer: np.ndarray, table: Table
) -> None:
    """Raise UserError if the held-out AUC fails to confirm a guess, or refutes a convention.

    A guess needs the AUC's whole interval above MIN_AUC_TO_GUESS. A convention fails only if all of it is
    below INVERTED_AUC. `classes` is None if the model names none. Without known outcomes, nothing is checked.
    """
    known, y, design = known_outcomes(table)
    if not known.any():
        return
    scores = decoder.outputs(decoder.own_scores(answer))
    auc = intervals.auc(y, scores[known], design)
    guess_is_unproven = source == "guessed" and auc.low <= MIN_AUC_TO_GUESS
    looks_inverted = source != "guessed" and auc.high < INVERTED_AUC
    if guess_is_unproven or looks_inverted:
        raise UserError(_ambiguity_message(classes, decoder.positive[0], auc.value, table))


def _assumption_notes(positive_class: str, source: Source, table: Table) -> list[str]:
    """Return a sentence for the model card if the positive class is an assumption, and otherwise none.

    It is one if it is guessed, or if it is a convention and some held-out rows have no outcome. A guess is
    called confirmed only if there were outcomes to check it against.
    """
    known, _, _ = known_outcomes(table)
    if source == "guessed" and known.any():
        return [
            f"Its class {positive_class} is treated as the positive outcome, which its scores clearly "
            "confirm."
        ]
    # Censored rows leave enough outcomes, of either decision, to check the direction.
    if not (known.all() or table.rows.outcome.horizon):
        basis = "by convention" if source == "convention" else "as a guess"
        return [
            f"Its class {positive_class} is taken to mean “{table.rows.outcome.positive}”, {basis}. "
            "If that is wrong, every difference between groups is reversed. Set positive_class to be sure."
        ]
    return []


def _decision_source_note(are_own: bool, threshold: float | None, is_decision_function: bool) -> str:
    """Return a sentence for the model card on where the decisions come from.

    That is the model's own `predict` if `are_own`, or else the study's `threshold`, or else the usual one.
    """
    if are_own:
        return "Its decisions come from its own predict method."
    if threshold is not None:
        return f"Its decisions come from the study's threshold of {threshold:g}, and not from the model."
    if is_decision_function:
        return "It gives only a decision function, and the study sets no threshold, so 0 is assumed."
    return ASSUMED_THRESHOLD


def _ambiguity_message(classes: tuple[str, ...] | None, guess: int, auc: float, table: Table) -> str:
    """Return the error message that asks for `positive_class`. `classes` is None if the model names none."""
    outcome = f"“{table.rows.outcome.definition}”"
    if classes is None:
        return (
            f"it names no classes, and its scores do not show that they are the probability of {outcome} "
            f"(read that way, their AUC is {auc:.2f}). Set positive_class: 1 if they are, or 0 if they are "
            "the opposite's."
        )
    return (
        f"its classes ({quote_cells(*classes)}) are not the table's labels, and its scores do not show that "
        f"class {classes[guess]} means {outcome} (read that way, their AUC is {auc:.2f}). Set "
        "positive_class to the class that does."
    )


def table_labels(table: Table) -> set[str]:
    """Return the target column's normalised labels; none if it is absent or the outcome is derived."""
    target = table.cells.domain.target
    if target.is_derived or not target.column:
        return set()
    return set(map(fold, table.cells.category(target.column).cat.categories))


def _class_labels(
    classes: list[Any] | None, predicted: np.ndarray | None, answer: np.ndarray
) -> tuple[str, ...]:
    """Return the model's normalised class labels; none if it neither lists nor predicts any.

    Without `classes`, they come from `predicted`. Yes and no always give both labels, no first. Others are
    sorted if the model gives only labels. Otherwise they are ordered by rising mean score, and UserError is
    raised unless there are two.
    """
    if classes is not None:
        return tuple(map(normalised_label, classes))
    if predicted is None:
        return ()
    words = pd.Series(predicted).map(normalised_label)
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
    scores = answer if answer.ndim == 1 else answer[:, -1]
    mean_scores = pd.Series(scores).groupby(words).mean()
    return tuple(mean_scores.sort_values().index)


def positive_indices(
    classes: tuple[str, ...], supplied: Supplied, table: Table
) -> tuple[tuple[int, ...], Source]:
    """Return the sorted indices of the positive classes, and how they are known.

    They are "stated" if `positive_class` names them, or if all classes are labels of the table and some are
    positive. Classes of no and yes, in that order, follow the "convention" if the table's labels are also
    such, or are absent: the positive one is the table's. Otherwise yes is "guessed". Failing those, any
    classes that are among the table's positive labels are "guessed". Raises UserError if there are none, or
    if `positive_class` names an unknown class.
    """
    if named := supplied.settings.positive_classes:
        indices = {classes.index(find(each, classes, "positive_class")) for each in named}
        return tuple(sorted(indices)), "stated"
    labels = table_labels(table)
    positive_labels = set(map(fold, table.rows.positives))
    matching = tuple(index for index, label in enumerate(classes) if label in positive_labels)
    if matching and set(classes) <= labels:
        return matching, "stated"
    if len(classes) == 2 and classes[0] in NO and classes[1] in YES:
        if labels <= YES | NO:
            index = 0 if positive_labels & NO else 1
            return (index,), "convention"
        # An encoder numbers labels in their sorted order, so `1` and `2` become 0 and 1.
        return (1,), "guessed"
    if matching:
        return matching, "guessed"
    multi_label_advice = ""
    if supplied.medium != "table" and supplied.adapter.stated_activation is None:
        multi_label_advice = " If each output has a sigmoid of its own, name one under label instead."
    if not table.cells.domain.target.column:
        raise UserError(
            f"with no outcome, nothing shows which of its classes ({quote_cells(*classes[:8])}) means "
            f"“{table.rows.outcome.positive}”. Set positive_class to it.{multi_label_advice}"
        )
    raise UserError(
        f"none of its classes ({quote_cells(*classes[:8])}) is the positive label. Set positive_class (init: "
        f"--positive-class) to one.{multi_label_advice}"
    )


def _directed_scaling(
    scores: np.ndarray, known: np.ndarray, y: np.ndarray, design: Design, rising: bool
) -> tuple[float, float]:
    """Return the slope and intercept of Platt scaling, fitted to the rows that `known` marks.

    The slope has the sign that `rising` gives, even if the outcomes run against it. Its size is bounded, so
    that the curve is never flat and does not round to 0 or 1.
    """
    # Imported here, since scikit-learn's linear models take long to import.
    from auditfolio.experiments.stats.scaling import platt_scaling, standardised

    standard, centre, spread = standardised(scores)
    fitted_slope, intercept = platt_scaling(standard[known], y, design.relative)
    size = min(max(abs(fitted_slope), 0.1), MAX_LOG_ODDS / max(np.abs(standard).max(), 1))
    slope = size / spread * (1 if rising else -1)
    return float(slope), float(intercept - slope * centre)
