"""Find whose rows are whose, where the study names no `id`.

Taking two people for one only widens intervals and hides more, while taking one for ten flatters a model and
gives that person away. So rows are joined on modest evidence.
"""

import numpy as np
import pandas as pd

from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import cell_codes, words_in
from auditfolio.experiments.data.personal.identifiers import names_a_person, names_an_id

MAX_ROWS = 200_000
# A value that more of the rows share is a category or a placeholder, and no person.
MAX_SHARE = 0.1
# An id that is not called a person's may be a shop's or a ward's, unless it has few rows to a value.
MAX_ROWS_AN_ID = 20
MAX_ROWS_A_NAME = 50
# Pairs of rows that share a value, below which their agreement means little.
MIN_PAIRS = 50
# Cohen's kappa of the outcome between two rows that share one column's value, and several columns'.
ALIKE, SAME = 0.5, 0.9


def person_columns(cells: Cells, rows: np.ndarray) -> list[str]:
    """Columns whose values, taken together, tell one person's repeated `rows` from another's; or none."""
    domain = cells.domain
    if domain.has_distinct_people:
        return []
    table = cells.table.iloc[_tried(cells.table, rows)]
    answers = {domain.target.column, domain.weights, *domain.score_columns}
    impersonal = {name for name, settings in domain.columns.items() if settings.personal is False}
    codes = {name: cell_codes(table[name]) for name in table if name not in answers}
    codes = {name: np.where(_is_blank(table[name]), -1, found) for name, found in codes.items()}
    repeating = [name for name, found in codes.items() if name not in impersonal and _could_be_people(found)]
    rows_each = {name: len(table) / len(np.unique(codes[name])) for name in repeating}
    if named := [name for name in repeating if _is_personal(name, rows_each[name])]:
        # An id is surer than a name.
        return [max(named, key=names_an_id)]
    for name in filter(names_an_id, repeating):
        if rows_each[name] <= MAX_ROWS_AN_ID and any(
            _is_a_trait(codes[other], codes[name]) for other in codes if other != name
        ):
            return [name]
    if not (answer := domain.target.column or next(iter(domain.score_columns), None)):
        return []
    outcome = cell_codes(table[answer])
    marks = [name for name in repeating if _is_memorable(table[name], codes[name], outcome)]
    if len(marks) < 2:
        return []
    together = cell_codes(pd.util.hash_pandas_object(table[marks], index=False))
    # Where most rows stand alone, those that agree do so by chance: two loans of one size.
    if (np.bincount(together)[together] > 1).mean() < 0.5 or _kappa(outcome, *_pairs(together)) < SAME:
        return []
    alone = [name for name in marks if len(np.unique(codes[name])) == together.max() + 1]
    return [name for name in alone if not _is_measured(table[name])][:1] or marks


def _tried(table: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Of a long table, all rows of some ids: in one that is sorted by date, the first rows repeat nobody."""
    if len(rows) <= MAX_ROWS:
        return rows
    ids = [name for name in table if names_a_person(name) or names_an_id(name)]
    for name in sorted(ids, key=lambda name: not names_a_person(name)):
        codes = cell_codes(table[name].iloc[rows])
        if 1 < np.bincount(codes).max() <= MAX_SHARE * MAX_ROWS:
            return np.asarray(rows[np.sort(np.argsort(codes, kind="stable")[:MAX_ROWS])])
    return rows[:MAX_ROWS]


def _is_personal(name: str, rows_each: float) -> bool:
    """Many rows to a bare `name` are namesakes, and many to a bare `id` are a shop's."""
    words = words_in(name)
    if words in (["name"], ["id"]):
        return rows_each <= MAX_ROWS_A_NAME
    return names_a_person(name)


def _is_measured(cells: pd.Series) -> bool:
    return bool((pd.to_numeric(cells.astype(object), errors="coerce").dropna() % 1 != 0).any())


def _is_blank(cells: pd.Series) -> np.ndarray:
    return (cells.isna() | cells.astype(object).isin([""])).to_numpy()


def _could_be_people(codes: np.ndarray) -> bool:
    counts = np.bincount(codes[codes >= 0])
    return bool(counts.sum() > len(codes) / 2 and 1 < counts.max() <= MAX_SHARE * len(codes))


def _pairs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row that has an earlier one with its code, and that earlier row."""
    order = np.argsort(codes, kind="stable")
    same = (codes[order[1:]] == codes[order[:-1]]) & (codes[order[1:]] >= 0)
    return order[1:][same], order[:-1][same]


def _kappa(codes: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    chance = ((np.bincount(codes + 1) / len(codes)) ** 2).sum()
    if len(first) < MIN_PAIRS or chance == 1:
        return 0.0
    return float(((codes[first] == codes[second]).mean() - chance) / (1 - chance))


def _is_a_trait(codes: np.ndarray, ids: np.ndarray) -> bool:
    """Whether a column is the same in all rows of an id, as a sex or a height is."""
    return _kappa(codes, *_pairs(ids)) >= SAME


def _is_memorable(cells: pd.Series, codes: np.ndarray, outcome: np.ndarray) -> bool:
    """Rows that share a value share their outcome, though rows with the next value do not."""
    alike = _kappa(outcome, *_pairs(codes))
    if alike < ALIKE:
        return False
    firsts = np.unique(codes, return_index=True)[1]
    texts = cells.iloc[firsts].astype(str).fillna("")
    numbers = pd.to_numeric(texts.str.replace(r"[^\d.eE-]", "", regex=True), errors="coerce")
    order = firsts[np.lexsort((texts.to_numpy(str), numbers.to_numpy(float)))]
    return len(order) > MIN_PAIRS and _kappa(outcome, order[1:], order[:-1]) < alike / 2
