"""Infer which rows belong to the same person, where the study names no `id`.

Merging two people only widens intervals and hides more, while splitting one into ten inflates a model's
performance and exposes that person. So rows are joined on modest evidence.
"""

import numpy as np
import pandas as pd

from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import cell_codes, words_in
from auditfolio.experiments.data.personal.identifiers import names_a_person, names_an_id
from auditfolio.experiments.data.table_info import DICOM_PATIENT

MAX_ROWS = 200_000
# A value that more of the rows share is a category or a placeholder, and no person.
MAX_SHARE = 0.1
# An id that is not called a person's may be a shop's or a ward's, unless it has few rows to a value.
MAX_ROWS_AN_ID = 20
MAX_ROWS_A_NAME = 50
# Pairs of rows that share a value, below which their agreement means little.
MIN_PAIRS = 50
# Cohen's kappa between pairs of rows, from which they agree moderately, and almost perfectly.
ALIKE = 0.5
SAME = 0.9


def person_columns(cells: Cells, rows: np.ndarray) -> list[str]:
    """Return the columns that together identify people who recur among the indices `rows`, or [].

    The patient of DICOM files is used even if nobody recurs. The table's own columns are preferred only if
    they find fewer people, as where an anonymiser gave each file its own id. It returns [] if the study says
    that its people are distinct.
    """
    if cells.domain.has_distinct_people:
        return []
    inferred = _inferred_columns(cells, rows)
    if DICOM_PATIENT not in cells.table:
        return inferred
    table = cells.table.iloc[rows]
    if inferred and _count_people(table[inferred]) < _count_people(table[[DICOM_PATIENT]]):
        return inferred
    return [DICOM_PATIENT]


def _count_people(ids: pd.DataFrame) -> int:
    """Return the number of distinct rows, counting each that is wholly blank as a person of its own."""
    is_anonymous = np.all([_is_blank(ids[name]) for name in ids], axis=0)
    return len(ids[~is_anonymous].drop_duplicates()) + int(is_anonymous.sum())


def _inferred_columns(cells: Cells, rows: np.ndarray) -> list[str]:
    """Return the table's own columns that identify people who recur among the indices `rows`, or [].

    It tries a column named like a person, then an id within which another column is constant, then columns
    whose repeated values predict the outcome. The target, weights, scores and columns with `personal: false`
    are never chosen. At most MAX_ROWS rows are examined.
    """
    domain = cells.domain
    table = cells.table.iloc[_sample_rows(cells.table, rows)]
    impersonal = {name for name, settings in domain.columns.items() if settings.personal is False}
    never_people = {domain.target.column, domain.target.duration, domain.weights, *domain.score_columns}
    codes = _column_codes(table, skip=never_people | {*domain.strata, DICOM_PATIENT})
    repeating = [
        name
        for name, column_codes in codes.items()
        if name not in impersonal and _could_be_people(column_codes)
    ]
    rows_each = {name: len(table) / len(np.unique(codes[name])) for name in repeating}
    if named := [name for name in repeating if _is_personal(name, rows_each[name])]:
        # An id is surer than a name.
        return [max(named, key=names_an_id)]
    for name in filter(names_an_id, repeating):
        if rows_each[name] <= MAX_ROWS_AN_ID and any(
            _is_constant_within(codes[other], codes[name]) for other in codes if other != name
        ):
            return [name]
    if not (outcome_column := domain.target.column or next(iter(domain.score_columns), None)):
        return []
    return _quasi_id_columns(table, codes, repeating, cell_codes(table[outcome_column]))


def _column_codes(table: pd.DataFrame, skip: set[str | None]) -> dict[str, np.ndarray]:
    """Return the codes of each column's cells, with -1 where blank, except for the columns in `skip`."""
    return {
        name: np.where(_is_blank(table[name]), -1, cell_codes(table[name]))
        for name in table
        if name not in skip
    }


def _quasi_id_columns(
    table: pd.DataFrame, codes: dict[str, np.ndarray], repeating: list[str], outcome: np.ndarray
) -> list[str]:
    """Return the `repeating` columns whose joint values recur in most rows and fix the outcome, or [].

    If one of them without fractions distinguishes as many people as all together, only it is returned. At
    least two columns must each pass `_is_quasi_identifier`.
    """
    quasi_ids = [name for name in repeating if _is_quasi_identifier(table[name], codes[name], outcome)]
    if len(quasi_ids) < 2:
        return []
    joint_codes = cell_codes(pd.util.hash_pandas_object(table[quasi_ids], index=False))
    # Where most rows stand alone, those that agree do so by chance: two loans of one size.
    repeated_share = (np.bincount(joint_codes)[joint_codes] > 1).mean()
    if repeated_share < 0.5 or _kappa(outcome, *_pairs(joint_codes)) < SAME:
        return []
    sufficient = [name for name in quasi_ids if len(np.unique(codes[name])) == joint_codes.max() + 1]
    return [name for name in sufficient if not _has_fractions(table[name])][:1] or quasi_ids


def _sample_rows(table: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    """Return at most MAX_ROWS of the indices `rows`, keeping each id's rows together where possible.

    In a table that is sorted by date, the first rows alone would repeat nobody. Rows that are few enough are
    returned unchanged. If no column that is named like an id repeats, the first are taken. A column is also
    passed over if one of its values fills over MAX_SHARE of a sample. The order of `rows` is kept.
    """
    if len(rows) <= MAX_ROWS:
        return rows
    ids = [name for name in table if names_a_person(name) or names_an_id(name)]
    for name in sorted(ids, key=lambda name: not names_a_person(name)):
        codes = cell_codes(table[name].iloc[rows])
        if 1 < np.bincount(codes).max() <= MAX_SHARE * MAX_ROWS:
            return np.asarray(rows[np.sort(np.argsort(codes, kind="stable")[:MAX_ROWS])])
    return rows[:MAX_ROWS]


def _is_personal(name: str, rows_each: float) -> bool:
    """Whether a column of this name, with `rows_each` rows per value, identifies people.

    A bare `name` or `id` does so with at most MAX_ROWS_A_NAME rows per value, since more suggest namesakes or
    shops. Any other name is judged by `names_a_person` alone.
    """
    words = words_in(name)
    if words in (["name"], ["id"]):
        return rows_each <= MAX_ROWS_A_NAME
    return names_a_person(name)


def _has_fractions(cells: pd.Series) -> bool:
    """Whether any cell is a number with a fractional part."""
    return bool((pd.to_numeric(cells.astype(object), errors="coerce").dropna() % 1 != 0).any())


def _is_blank(cells: pd.Series) -> np.ndarray:
    """Return a mask of the cells that are missing or empty strings."""
    return (cells.isna() | cells.astype(object).isin([""])).to_numpy()


def _could_be_people(codes: np.ndarray) -> bool:
    """Whether most rows have a code (-1 is missing), and some code repeats but none is common.

    A code is common if over MAX_SHARE of the rows have it.
    """
    counts = np.bincount(codes[codes >= 0])
    return bool(counts.sum() > len(codes) / 2 and 1 < counts.max() <= MAX_SHARE * len(codes))


def _pairs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the rows that repeat a code, and of the previous row with that code. Skips -1."""
    order = np.argsort(codes, kind="stable")
    same = (codes[order[1:]] == codes[order[:-1]]) & (codes[order[1:]] >= 0)
    return order[1:][same], order[:-1][same]


def _kappa(codes: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Return Cohen's kappa of `codes` between the rows `first` and `second`.

    Chance agreement comes from the frequencies in all of `codes`, where -1 counts as a value. It is 0 for
    fewer than MIN_PAIRS pairs, or if all codes are equal.
    """
    expected_agreement = ((np.bincount(codes + 1) / len(codes)) ** 2).sum()
    if len(first) < MIN_PAIRS or expected_agreement == 1:
        return 0.0
    return float(((codes[first] == codes[second]).mean() - expected_agreement) / (1 - expected_agreement))


def _is_constant_within(codes: np.ndarray, ids: np.ndarray) -> bool:
    """Whether a column is nearly always the same in the rows of an id, as a sex or a height is.

    Agreement is measured by `_kappa`, so it is False for too few pairs, or for a column with only one value.
    """
    return _kappa(codes, *_pairs(ids)) >= SAME


def _is_quasi_identifier(cells: pd.Series, codes: np.ndarray, outcome: np.ndarray) -> bool:
    """Whether rows that share a value share their outcome, though rows with adjacent values do not.

    Such a column acts as an id, not as a smooth predictor. It needs over MIN_PAIRS distinct values.
    """
    kappa = _kappa(outcome, *_pairs(codes))
    if kappa < ALIKE:
        return False
    firsts = np.unique(codes, return_index=True)[1]
    texts = cells.iloc[firsts].astype(str).fillna("")
    numbers = pd.to_numeric(texts.str.replace(r"[^\d.eE-]", "", regex=True), errors="coerce")
    order = firsts[np.lexsort((texts.to_numpy(str), numbers.to_numpy(float)))]
    return len(order) > MIN_PAIRS and _kappa(outcome, order[1:], order[:-1]) < kappa / 2
