"""Tell which rows and columns of a sheet of text, under its header, are data."""

import re

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing import numbers
from auditfolio.experiments.data.parsing.spelling import NO_NUMBER
from auditfolio.experiments.data.readers.naming import is_among, name_columns, renamed
from auditfolio.experiments.data.readers.skip_rows import SkipRowsError
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain

_TOTAL = r"\s*(grand |sub-? ?)?(totals?|sum|summe|gesamt|average|mean)( \(.*\)| amount| result)?:?\s*"


def named_width(header: list[str], domain: Domain) -> int:
    """How many columns there are up to the last that has a name."""
    return max(index for index, name in enumerate(renamed(header, domain), 1) if name.strip())


def tidy_table(
    header: list[str], body: pd.DataFrame, domain: Domain, overflow_advice: str
) -> tuple[pd.DataFrame, TableInfo, dict[str, int]]:
    """Return the data rows under named columns, their info, and each name's column index.

    `body` is indexed by row number and has no blank rows. Its columns are labelled by index, and only unnamed
    ones may be absent. Raises UserError for a second header, a totals row, or a row that is too long, in
    which case `overflow_advice` ends the message. Repeated headers, notes under the table, `skip_rows` and
    unnamed columns are dropped.
    """
    named = named_width(header, domain)
    rows = _data_rows(header[:named], body, domain)
    body = body if len(rows) == len(body) else body.loc[rows]
    if (overflowing := _filled(body.loc[:, body.columns >= named]).any(axis=1)).any():
        raise UserError(
            f"row {overflowing.idxmax()} has more cells than the header has names. {overflow_advice}"
        )
    empty = [index for index in body if not _any_filled(body[index])]
    table, info, indices = name_columns(body, header[:named], domain, empty)
    _refuse_second_header(table, domain)
    _refuse_totals(table, body.drop(columns=empty))
    return table, info, indices


def _filled(cells: pd.DataFrame) -> pd.DataFrame:
    """Return a mask of the cells that are not blank."""
    return pd.DataFrame({index: column.str.strip() != "" for index, column in cells.items()}, cells.index)


def _any_filled(cells: pd.Series) -> bool:
    return bool(cells.iat[0].strip() or (cells.str.strip() != "").any())


def _data_rows(header: list[str], body: pd.DataFrame, domain: Domain) -> pd.Index:
    """Return the row numbers, without repeated headers, the study's `skip_rows` and notes under the table.

    A negative number in `skip_rows` counts from the last row. Notes are sought only under three or more
    columns. Raises UserError if no row remains.
    """
    repeats = body.index
    for index in reversed(body.columns[body.columns < len(header)]):
        if len(repeats):
            repeats = repeats[body.loc[repeats, index].str.strip() == header[index].strip()]
    rows = body.index.difference(repeats)
    rows = rows.difference(
        [rows[number] if -len(rows) <= number < 0 else number for number in domain.skip_rows]
    )
    while len(rows) and len(header) > 2 and _is_note(body.loc[rows[-1]].tolist()):
        rows = rows[:-1]
    if not len(rows):
        raise UserError("it has a header but no rows.")
    return rows


def _is_note(row: list[str]) -> bool:
    """Whether a row's only filled cell holds several words, or only punctuation."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) == 1 and bool(re.search(r"\w[ :]+\w|^\W+$", cells[0]))


def _numbers(cells: pd.Series) -> pd.DataFrame:
    """Return the cells parsed as numbers, with a column for each decimal mark."""
    return pd.DataFrame(numbers.readings(cells.str.strip()))


def _refuse_second_header(table: pd.DataFrame, domain: Domain) -> None:
    """Raise UserError if the first row has words, and no numbers, above columns of numbers.

    It takes two such columns, or one if the row's target is also blank or unique. Only the first 50 rows are
    examined. A column needs at least five numbers under its first cell. A number at the top of any such
    column clears the row.
    """
    words = 0
    for name in table:
        cells = table[name].head(50).str.strip()
        cells = cells[~cells.str.lower().isin(["", *NO_NUMBER, *map(str.lower, domain.missing)])]
        numeric = _numbers(cells).notna().any(axis=1)
        if table.index[0] in numeric and len(numeric) > 5 and numeric.iloc[1:].all():
            if numeric.iloc[0]:
                return
            words += 1
    # `prepare` may be what makes the target.
    target = next((table[name] for name in table if is_among(name, [domain.key_column])), None)
    odd_target = target is not None and (not target.iloc[0].strip() or (target == target.iloc[0]).sum() == 1)
    if words > 1 or (words and odd_target):
        row = table.index[0]
        if domain.header:
            what = "a header row"
            advice = "Remove header from the study"
        else:
            what = "a second header row"
            advice = "Keep one header row"
        raise SkipRowsError(
            lambda key: (
                f"row {row} looks like {what}: it has words above columns of numbers. {advice}, "
                f"or leave this one out with {key}: [{row}]."
            )
        )


def _refuse_totals(table: pd.DataFrame, used: pd.DataFrame) -> None:
    """Raise UserError if a row looks like totals, by its label or by summing the rows above.

    `used` is the same rows with every column that is not empty. A label such as "Total" counts only in the
    first three columns, if it is rare, and if its rows have blanks or it is only in the last. Only the last
    row is tested as a sum, and only in a table of over 10 rows.
    """
    last = table.index[-1]
    suspects = []
    for name in table.columns[:3]:
        says_total = table.index[table[name].str.fullmatch(_TOTAL, case=False)]
        # A real category of that name is common, and its rows are as full as any.
        if 0 < len(says_total) <= max(1, len(table) / 20):
            has_blanks = ~_filled(used.loc[says_total]).all(axis=1)
            if has_blanks.all() or list(says_total) == [last]:
                suspects += list(says_total)
    if not suspects and len(table) > 10 and any(_ends_in_its_sum(table[name]) for name in _end_high(table)):
        suspects = [last]
    if suspects:
        rows = sorted(map(int, set(suspects)))
        raise SkipRowsError(
            lambda key: (
                f"row {rows[0]} looks like a totals row, not a case. Delete it, or leave it out with "
                f"{key}: {rows[:20]} (-1 is the last row)."
            )
        )


def _end_high(table: pd.DataFrame) -> pd.Index:
    """Return the columns whose last number is over twice the magnitude of any in the 11 rows above it.

    Only those are worth adding up. Either decimal mark may show it.
    """
    tail = table.tail(12)
    read = _numbers(pd.Series(tail.to_numpy().ravel(), dtype=str))
    values = read.abs().to_numpy().reshape(*tail.shape, -1)
    return table.columns[(values[-1] > 2 * np.fmax.reduce(values[:-1])).any(axis=1)]


def _ends_in_its_sum(cells: pd.Series) -> bool:
    """Whether the last cell is the sum of those above it, of which more than five are positive.

    Either decimal mark may be used, and cells that are no numbers are skipped. The sum may be off by 0.01%.
    """
    values = _numbers(cells)
    above = values.iloc[:-1]
    return bool((np.isclose(above.sum(), values.iloc[-1], rtol=1e-4) & ((above > 0).sum() > 5)).any())
