"""Match a supplied multiclass model's classes with the table's. A wrong match would spoil every figure."""

from itertools import combinations

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.parsing.spelling import NO_LABEL, fold
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.data.task import MIN_OF_EACH_OUTCOME
from auditfolio.experiments.models.multiclass import renamed_classes
from auditfolio.experiments.models.supplied.decoding import (
    INVERTED_AUC,
    MIN_AUC_TO_GUESS,
    known_outcomes,
    normalised_label,
    normalised_labels,
)
from auditfolio.experiments.models.supplied.wrapper import Supplied
from auditfolio.experiments.stats import intervals
from auditfolio.findings import RARE
from auditfolio.study import ModelSettings


def table_classes(table: Table) -> list[str]:
    """Return the target's normalised labels, rare ones included, in the order of a LabelEncoder.

    They are sorted as numbers if all are numbers, and otherwise as text. Values that mean no label are left
    out.
    """
    values = table.cells.category(str(table.cells.domain.target.column))
    labels = pd.Series([label for label in values.dropna().unique() if fold(label) not in NO_LABEL])
    numbers = pd.to_numeric(labels, errors="coerce")
    sort_keys = labels if numbers.hasnans else numbers
    return [fold(label) for label in labels[sort_keys.sort_values().index]]


def own_classes(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, predicted: np.ndarray | None, table: Table
) -> tuple[str, ...]:
    """Return the model's normalised label for each column of `answer`, or the labels that it may predict.

    It prefers the classes that the model lists, then its output's column names, then the commonest of
    `predicted` where each column is highest. If that leaves gaps, the study's or the table's classes are used
    if they agree with it. Otherwise all columns are numbered from 0.

    A model that gives only labels gets codes from 0, if they fit or the study lists its `classes`. Otherwise,
    or if `classes` is a mapping, it gets its own labels, the table's and any mapped ones, sorted.
    """
    labels = table_classes(table)
    stated = supplied.settings.classes
    if listed := supplied.adapter.classes:
        return tuple(map(normalised_label, listed))
    if answer.ndim == 1:
        # It may give other labels for other rows.
        seen = set(normalised_labels(answer)[0])
        codes = _codes(len(stated if isinstance(stated, list) else labels))
        if isinstance(stated, dict):
            return tuple(sorted({*seen, *map(fold, stated), *labels}))
        return codes if stated or seen <= set(codes) else tuple(sorted({*seen, *labels}))
    if named := supplied.column_names(frame[:1]):
        return tuple(map(normalised_label, named))
    codes = _codes(answer.shape[1])
    if predicted is None:
        return codes
    found, indices = normalised_labels(predicted)
    label_by_column = (
        pd.Series(np.array(found)[indices]).groupby(answer.argmax(1)).agg(lambda words: words.mode()[0])
    )
    if label_by_column.nunique() == len(codes):
        return tuple(label_by_column)
    for words in (codes, tuple(map(fold, stated or [])), tuple(labels)):
        if len(words) == len(codes) and all(
            words[column] == word for column, word in label_by_column.items()
        ):
            return words
    return codes


def table_names(
    words: tuple[str, ...], own_scores: np.ndarray, settings: ModelSettings, table: Table
) -> tuple[list[str], list[str]]:
    """Return the table's normalised name for each of the model's labels, and sentences for the model card.

    A class that the table lacks keeps its own name. Classes numbered from 0 are matched by their scores,
    unless the study sets `classes`. If the table has the same numbers, they are kept unless the scores show
    another order. Raises UserError if the match is in doubt.
    """
    labels = table_classes(table)
    domain = table.cells.domain
    names = renamed_classes(list(words), settings, domain)
    if settings.classes or words != _codes(len(words)):
        # A model that gives only labels is known to have those that it gave.
        is_present = own_scores[:, : len(words)].any(0) | (own_scores.shape[1] == len(words))
        own = {word: name for word, name, is_own in zip(words, names, is_present, strict=True) if is_own}
        stated = settings.classes or {}
        stated_labels = words if isinstance(stated, list) else tuple(map(fold, stated))
        _check_spelling(
            [name for word, name in own.items() if name != word or word not in stated_labels],
            [*own.values()],
            table,
        )
        notes = ["Its classes are matched with the table's as the study says."] if stated else []
        return names, notes
    if set(names) == set(labels) and _is_sorted_as_text(names, own_scores, table):
        return sorted(names), [
            "Its classes are only numbered. Its scores show that they follow the table's in their order as "
            "text, in which 10 comes before 2."
        ]
    if set(names) == set(labels) and not _looks_inverted(names, own_scores, table):
        return names, []
    ordered = [fold(name) for name in table.cells.settings(table.rows.column.name).order]
    for guess in (names if set(labels) <= set(names) else [], labels, ordered, sorted(labels)):
        if len(guess) == len(words) and _is_confirmed_by_auc(guess, own_scores, table):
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
    """Raise UserError if the model and the table each have a class that the other lacks.

    They may be one class under two names. Of the model's `names`, only the `doubtful` ones count. The table's
    pooled rare class is ignored.
    """
    labels = table_classes(table)
    unknown = [name for name in doubtful if name not in labels]
    unmatched = [level for level in table.rows.column.levels if level != RARE and fold(level) not in names]
    if unknown and unmatched:
        raise UserError(
            f"the table lacks its classes {quote_cells(*unknown[:8])}, and it lacks the table's "
            f"{quote_cells(*unmatched[:8])}. Give it classes: {{ITS NAME: THE TABLE'S NAME}}, with each of "
            "those; one that the table truly lacks keeps its name."
        )


def _columns(names: list[str], table: Table) -> dict[int, int]:
    """Map the index of each of the Dataset's classes that is in `names` to its column of scores."""
    levels = enumerate(map(fold, table.rows.column.levels))
    return {index: names.index(level) for index, level in levels if level in names}


def _is_confirmed_by_auc(names: list[str], own_scores: np.ndarray, table: Table) -> bool:
    """Whether, with its columns so named, the model clearly separates every pair of classes.

    Any other match would have some pair the wrong way round. False if fewer than two classes match the
    table's, or if one of them has fewer than MIN_OF_EACH_OUTCOME held-out rows.
    """
    known, y, design = known_outcomes(table)
    scores = own_scores[known]
    columns = _columns(names, table)

    def tells_apart(one: int, other: int) -> bool:
        rows = np.flatnonzero((y == one) | (y == other))
        difference = scores[rows, columns[one]] - scores[rows, columns[other]]
        return intervals.auc(y[rows] == one, difference, design[rows]).low > MIN_AUC_TO_GUESS

    enough = len(columns) > 1 and all((y == index).sum() >= MIN_OF_EACH_OUTCOME for index in columns)
    return enough and all(tells_apart(*pair) for pair in combinations(columns, 2))


def _is_sorted_as_text(names: list[str], own_scores: np.ndarray, table: Table) -> bool:
    """Whether the model's columns follow the numbers `names` as ImageFolder sorts folders: 0, 1, 10, 2.

    That order must be clearly more accurate, so it is False if the two orders are the same. If neither is
    clearly better, a model of images raises UserError, and any other gives False.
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


def _looks_inverted(names: list[str], own_scores: np.ndarray, table: Table) -> bool:
    """Whether, with its columns so named, some class's one-vs-rest AUC is clearly below INVERTED_AUC.

    Classes with fewer than MIN_OF_EACH_OUTCOME held-out rows are not tested.
    """
    known, y, design = known_outcomes(table)
    return any(
        intervals.auc(y == index, own_scores[known, column], design).high < INVERTED_AUC
        for index, column in _columns(names, table).items()
        if (y == index).sum() >= MIN_OF_EACH_OUTCOME
    )
