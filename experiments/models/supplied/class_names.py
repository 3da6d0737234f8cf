"""Which of the table's classes each of a supplied model's is. A wrong match would make every figure wrong."""

from itertools import combinations

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.parsing.spelling import NO_LABEL, fold
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.data.task import MIN_OF_EACH_OUTCOME
from auditfolio.experiments.models.classes import renamed_classes
from auditfolio.experiments.models.supplied.carrier import Supplied
from auditfolio.experiments.models.supplied.reading import (
    BACKWARDS,
    EVIDENT,
    known_outcomes,
    word_for,
    words_for,
)
from auditfolio.experiments.stats import intervals
from auditfolio.findings import RARE
from auditfolio.study import ModelSettings


def table_classes(table: Table) -> list[str]:
    """Folded, with the rare ones, and in the order in which an encoder would number them."""
    values = table.cells.category(str(table.cells.domain.target.column))
    labels = pd.Series([label for label in values.dropna().unique() if fold(label) not in NO_LABEL])
    numbers = pd.to_numeric(labels, errors="coerce")
    return [fold(label) for label in labels[(labels if numbers.hasnans else numbers).sort_values().index]]


def own_classes(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, predicted: np.ndarray | None, table: Table
) -> tuple[str, ...]:
    """The model's words for its columns, or for its labels. Columns that have none are numbered from 0."""
    labels, stated = table_classes(table), supplied.settings.classes
    if listed := supplied.adapter.classes:
        return tuple(map(word_for, listed))
    if answer.ndim == 1:
        # It may give other labels for other rows.
        seen, codes = set(words_for(answer)[0]), _codes(len(stated if isinstance(stated, list) else labels))
        if isinstance(stated, dict):
            return tuple(sorted({*seen, *map(fold, stated), *labels}))
        return codes if stated or seen <= set(codes) else tuple(sorted({*seen, *labels}))
    if named := supplied.column_names(frame[:1]):
        return tuple(map(word_for, named))
    codes = _codes(answer.shape[1])
    if predicted is None:
        return codes
    found, places = words_for(predicted)
    usual = pd.Series(np.array(found)[places]).groupby(answer.argmax(1)).agg(lambda words: words.mode()[0])
    if usual.nunique() == len(codes):
        return tuple(usual)
    for words in (codes, tuple(map(fold, stated or [])), tuple(labels)):
        if len(words) == len(codes) and all(words[column] == word for column, word in usual.items()):
            return words
    return codes


def table_names(
    words: tuple[str, ...], own_scores: np.ndarray, settings: ModelSettings, table: Table
) -> tuple[list[str], list[str]]:
    """The table's name for each of the model's `words`, folded. Also sentences for the model card."""
    labels, domain = table_classes(table), table.cells.domain
    names = renamed_classes(list(words), settings, domain)
    if settings.classes or words != _codes(len(words)):
        # A model that gives only labels is known to have those that it gave.
        has = own_scores[:, : len(words)].any(0) | (own_scores.shape[1] == len(words))
        own = {word: name for word, name, is_own in zip(words, names, has, strict=True) if is_own}
        stated = settings.classes or {}
        vouched = words if isinstance(stated, list) else tuple(map(fold, stated))
        _check_spelling(
            [name for word, name in own.items() if name != word or word not in vouched],
            [*own.values()],
            table,
        )
        return names, ["Its classes are matched with the table's as the study says."] * bool(stated)
    if set(names) == set(labels) and _is_sorted_as_text(names, own_scores, table):
        return sorted(names), [
            "Its classes are only numbered. Its scores show that they follow the table's in their order as "
            "text, in which 10 comes before 2."
        ]
    if set(names) == set(labels) and not _is_backwards(names, own_scores, table):
        return names, []
    ordered = [fold(name) for name in table.cells.settings(table.rows.column.name).order]
    for guess in (names if set(labels) <= set(names) else [], labels, ordered, sorted(labels)):
        if len(guess) == len(words) and _is_evident(guess, own_scores, table):
            return guess, [
                "Its classes are only numbered. Its scores clearly show which is which in the table."
            ]
    raise UserError(
        f"its {len(words)} classes are only numbered, from 0, and its scores do not show which is which of "
        f"{quote_cells(*table.rows.column.levels[:8])}. List the table's name for each, in the model's "
        "order, under its classes. For a LabelEncoder, that is its classes_."
    )


def _codes(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _check_spelling(doubtful: list[str], names: list[str], table: Table) -> None:
    """A class that only the model has, beside one that only the table has, may be one class with two
    names."""
    labels = table_classes(table)
    strange = [name for name in doubtful if name not in labels]
    unmatched = [level for level in table.rows.column.levels if level != RARE and fold(level) not in names]
    if strange and unmatched:
        raise UserError(
            f"the table lacks its classes {quote_cells(*strange[:8])}, and it lacks the table's "
            f"{quote_cells(*unmatched[:8])}. Give it classes: {{ITS NAME: THE TABLE'S NAME}}, with each of "
            "those; one that the table truly lacks keeps its name."
        )


def _columns(names: list[str], table: Table) -> dict[int, int]:
    """For each of the Dataset's classes but the pooled one, its column."""
    levels = enumerate(map(fold, table.rows.column.levels))
    return {place: names.index(level) for place, level in levels if level in names}


def _is_evident(names: list[str], own_scores: np.ndarray, table: Table) -> bool:
    """Any other match would have some pair of classes the wrong way round, so every pair is tested."""
    known, y, design = known_outcomes(table)
    scores, columns = own_scores[known], _columns(names, table)

    def tells_apart(one: int, other: int) -> bool:
        rows = np.flatnonzero((y == one) | (y == other))
        lead = scores[rows, columns[one]] - scores[rows, columns[other]]
        return intervals.auc(y[rows] == one, lead, design[rows]).low > EVIDENT

    enough = len(columns) > 1 and all((y == place).sum() >= MIN_OF_EACH_OUTCOME for place in columns)
    return enough and all(tells_apart(*pair) for pair in combinations(columns, 2))


def _is_sorted_as_text(names: list[str], own_scores: np.ndarray, table: Table) -> bool:
    """Whether the model's columns follow the numbers `names` as ImageFolder sorts folders: 0, 1, 10, 2.

    Raises UserError for a model of images whose scores do not show which order it has.
    """
    if sorted(names) == names:
        return False
    known, y, design = known_outcomes(table)
    picked = own_scores[known, : len(names)].argmax(1)

    def is_right(order: list[str]) -> np.ndarray:
        columns = _columns(order, table)
        return np.array([columns.get(outcome, -1) for outcome in y.tolist()]) == picked

    gain = intervals.mean(is_right(sorted(names)) * 1.0 - is_right(names), design)
    # Twice the usual interval, since a wrong order would make every figure wrong.
    margin = 2 * (gain.high - gain.value)
    if abs(gain.value) > margin:
        return gain.value > 0
    if table.cells.domain.image:
        raise UserError(
            f"its {len(names)} classes are only numbered, and its scores do not show whether they run 0, 1, "
            "2 or, as ImageFolder sorts folders, 0, 1, 10. List them in the model's order, under its "
            "classes."
        )
    return False


def _is_backwards(names: list[str], own_scores: np.ndarray, table: Table) -> bool:
    known, y, design = known_outcomes(table)
    return any(
        intervals.auc(y == place, own_scores[known, column], design).high < BACKWARDS
        for place, column in _columns(names, table).items()
        if (y == place).sum() >= MIN_OF_EACH_OUTCOME
    )
