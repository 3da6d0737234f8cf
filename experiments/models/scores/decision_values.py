"""Name the values of a column of decisions, and check that the study has not reversed their meaning."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.data.parsing.spelling import NO, YES, find, fold, past_participle, words_in
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.study import ModelSettings

APPROVAL = {"approve", "approved", "approval", "accept", "accepted", "grant", "granted", "hire", "hired"}
REFUSAL = {"decline", "declined", "deny", "denied", "denial", "refuse", "refused", "reject", "rejected"}
# A longer list of values is no name for a decision.
MOST_NAMED = 3


def names_of(values: pd.Series, decisions: np.ndarray, people: np.ndarray) -> tuple[str, str]:
    """Return display names for the positive and the negative decision. Values of few people are not named.

    A side with no common value, or more than MOST_NAMED, is "other than" the other side. If neither has a
    name, they are "positive COLUMN" and "negative COLUMN". A yes or no takes the column's past participle if
    it has one, as in "not approved", and other codes read "COLUMN is 1".
    """
    column = str(values.name)

    def name(side: np.ndarray) -> str | None:
        counts = pd.Series(people[side]).groupby(values.to_numpy()[side]).nunique()
        common = [str(value) for value in counts.index[counts >= MIN_PEOPLE]]
        if not 0 < len(common) <= MOST_NAMED:
            return None
        has_rare_values = len(common) < len(counts)
        text = " or ".join([*common, "a rare value"] if has_rare_values else common)
        if fold(text) in YES | NO and (word := past_participle(column)):
            return word if fold(text) in YES else f"not {word}"
        # A code says nothing without its column.
        is_code = any(fold(value) in YES | NO or sum(map(str.isalpha, value)) < 2 for value in common)
        return f"{column} is {text}" if is_code else text

    positive = name(decisions)
    negative = name(~decisions)
    if positive:
        return positive, negative or f"other than {positive}"
    if negative:
        return f"other than {negative}", negative
    return f"positive {column}", f"negative {column}"


def check_sides(
    settings: ModelSettings, values: pd.Series, positives: Sequence[str], positive_is: str | None, rows: Rows
) -> None:
    """Raise UserError if the decision that counts as bad for the person seems to be the good one.

    Every harmed group would otherwise be shown as the favoured one. The model's `favourable` settles it if
    set. Otherwise the evidence is words of approval or refusal, and which side has outcomes. Nothing is
    checked without `positive_is`.
    """
    if positive_is is None:
        return
    column = str(settings.decisions)
    levels = list(values.cat.categories)
    is_good = positive_is == "good"
    good = [level for level in levels if (level in positives) == is_good]
    bad = [level for level in levels if level not in good]
    good_senses = {_sense(level, column) for level in good}
    bad_senses = {_sense(level, column) for level in bad}
    approval_counts_as_bad = 1 in bad_senses and 1 not in good_senses
    refusal_counts_as_good = -1 in good_senses and not (1 in good_senses or -1 in bad_senses)
    if settings.favourable is not None:
        if find(settings.favourable, levels, "favourable") in good:
            return
        why = "the model's favourable says otherwise"
    elif approval_counts_as_bad or refusal_counts_as_good:
        why = f"{'its name says' if set(map(fold, levels)) <= YES | NO else 'the words say'} otherwise"
    elif rows.unseen(values.isin(positives).to_numpy()) == is_good:
        why = "its rows are the ones that have an outcome, as the approved do"
    else:
        return
    others = [level for level in levels if level not in positives]
    advice = f"Set the model's positive_class (init: --positive-class) to {quote_cells(*others[:8])}"
    advice += f", the decision that expects the {positive_is} outcome, or correct positive_is."
    if not (others and rows.labelled.any()):
        advice = f"Set positive_is (init: --positive-is) to {'bad' if is_good else 'good'}."
    if good and settings.favourable is None:
        advice += f" If the study is right as it is, give the model favourable: {quote_cells(good[0])}."
    raise UserError(
        f"{quote_cells(*bad[:8]) if bad else 'an empty cell'} in {column!r} would count as bad for the "
        f"person, yet {why}. That would reverse who is harmed. {advice}"
    )


def may_be_opposite(column: str, loaded: Loaded) -> bool:
    """Whether a yes in `column` may predict a no in the target, as with `approved` and `default`.

    It may if the column's name means approval or refusal, and the target's does not mean the same. False
    without a binary outcome, or if the study sets `positive_is`, since `check_sides` then tests this.
    """
    dataset = loaded.dataset
    if not dataset.has_binary_outcome or loaded.rows.outcome.positive_is:
        return False
    return _sense_of_words(column) not in (0, _sense_of_words(dataset.target))


def _sense(value: str, column: str) -> int:
    """Return 1 if this value of `column` plainly means approval, -1 for refusal, and otherwise 0.

    A yes takes the sense of the column's name, and a no takes the opposite.
    """
    if fold(value) in YES | NO:
        return _sense_of_words(column) * (1 if fold(value) in YES else -1)
    return _sense_of_words(value)


def _sense_of_words(text: str) -> int:
    """Return 1 if `text` plainly means approval, -1 for refusal, and otherwise 0.

    A negation reverses a text of two words, such as "not approved", and makes a longer one 0.
    """
    words = words_in(text)
    sense = bool(APPROVAL & set(words)) - bool(REFUSAL & set(words))
    if not {"not", "no", "non"} & set(words):
        return sense
    # "Not approved" is plain, and "approved but not accepted" is not.
    return -sense if len(words) == 2 else 0
