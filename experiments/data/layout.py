"""Find the table in a sheet of text: its header, and which rows and columns are data."""

import re
import statistics

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, suggest
from auditfolio.experiments.data import numbers
from auditfolio.experiments.data.spelling import NO_NUMBER, loosely, tidy
from auditfolio.study import Domain

Head = list[list[str]]
_TOTAL = r"\s*(grand |sub-? ?)?(totals?|sum|summe|gesamt|average|mean)( \(.*\)| amount| result)?:?\s*"


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_wide(row: list[str], head: Head) -> bool:
    """A title has far fewer cells than the rows under it."""
    return _filled(row) >= max(
        2, 0.6 * statistics.median_high([_filled(line) for line in head if _filled(line) > 1] or [0])
    )


def header_in(head: Head, domain: Domain) -> int | None:
    """The first full row that names the target."""
    target = loosely(domain.target.column)
    skipped = {number - 1 for number in domain.skip_rows}
    for above, row in enumerate(head):
        if above not in skipped and target in map(loosely, _renamed(row, domain)) and _is_wide(row, head):
            return above
    return None


def find_header(heads: dict[str, Head], domain: Domain) -> tuple[str, int]:
    """Which reading of the file (a separator, or a sheet) holds the table, and how many rows are above it."""
    found = [(key, above) for key, head in heads.items() if (above := header_in(head, domain)) is not None]
    if found:
        return max(found, key=lambda place: _filled(heads[place[0]][place[1]]))
    guesses = [next((row for row in head if _is_wide(row, head)), []) for head in heads.values()]
    if not (names := [tidy(name) for name in max(guesses, key=_filled, default=[]) if name.strip()]):
        raise UserError("it holds no table with a header and two or more columns.")
    target = domain.target.column
    raise UserError(f"no header row has the target column {target!r}. {suggest(target, names)}")


def tidy_table(header: list[str], body: pd.DataFrame, header_row: int, domain: Domain) -> pd.DataFrame:
    body.index = pd.RangeIndex(header_row + 1, header_row + 1 + len(body))
    filled = pd.DataFrame({place: cells.str.strip() != "" for place, cells in body.fillna("").items()})
    named = max(place for place, name in enumerate(header) if name.strip()) + 1
    if (
        body.shape[1] == len(header) + 1 == named + 1
        and filled[named].mean() > 0.5
        and _are_row_names(body[0])
    ):
        # R leaves the row names out of the header.
        header, named = ["", *header], named + 1
    repeats_header = body[named - 1] == header[named - 1]
    repeats_header[repeats_header] = (body.loc[repeats_header].iloc[:, :named] == header[:named]).all(axis=1)
    rows = body.index[filled.any(axis=1) & ~repeats_header]
    rows = rows.difference(
        [rows[number] if -len(rows) <= number < 0 else number for number in domain.skip_rows]
    )
    # A note under the table is one cell of words.
    while (
        len(rows)
        and named > 2
        and filled.loc[rows[-1]].sum() == 1
        and re.search(r"\w[ :]+\w|^\W+$", "".join(body.loc[rows[-1]].fillna("")).strip())
    ):
        rows = rows[:-1]
    if not len(rows):
        raise UserError("it has a header but no rows.")
    body, filled = (body, filled) if len(rows) == len(body) else (body.loc[rows], filled.loc[rows])
    if (overflowing := filled.iloc[:, named:].any(axis=1)).any():
        raise too_many_cells(int(overflowing.idxmax()))
    table = name_columns(body.iloc[:, :named].fillna(""), header[:named], domain, filled.any().to_numpy())
    _refuse_second_header(table, header_row, domain)
    _refuse_totals(table, ~filled.iloc[:, :named].loc[:, filled.any()].all(axis=1))
    return table


def too_many_cells(row: int) -> UserError:
    return UserError(
        f"row {row} has more cells than the header has names. Put quotation marks around a value that holds "
        "the separator, or name the extra column."
    )


def _are_row_names(cells: pd.Series) -> bool:
    return bool(cells[cells != ""].is_unique)


def _renamed(names: list[str], domain: Domain) -> list[str]:
    return [domain.rename.get(place, name) for place, name in enumerate(names, 1)]


def name_columns(
    table: pd.DataFrame, names: list[str], domain: Domain, used: np.ndarray | None = None
) -> pd.DataFrame:
    """Drops columns without a name: empty ones, and saved indexes."""
    places: dict[str, int] = {}
    unnamed = {}
    for place, name in enumerate(map(tidy, _renamed(names, domain))):
        if not name or re.fullmatch(r"Unnamed: [\d.]+", name, re.IGNORECASE):
            if used is None or used[place]:
                unnamed[f"column {place + 1}"] = "it has no name, like a saved index"
        elif name in places:
            raise UserError(
                f"columns {places[name] + 1} and {place + 1} are both named {name!r}. Give one another "
                f"name, in the file or with rename: {{{place + 1}: NEW NAME}}."
            )
        else:
            places[name] = place
    table = table.iloc[:, list(places.values())].set_axis(list(places), axis=1)
    table.attrs = {"unnamed": unnamed}
    return table


def _numbers(cells: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(numbers.readings(cells.str.strip()))


def _refuse_second_header(table: pd.DataFrame, header_row: int, domain: Domain) -> None:
    """A first row with words, and no numbers, above columns of numbers."""
    words = 0
    for name in table:
        cells = table[name].head(50).str.strip()
        cells = cells[~cells.str.lower().isin(["", *NO_NUMBER, *map(str.lower, domain.missing)])]
        numeric = _numbers(cells).notna().any(axis=1)
        if table.index[0] in numeric and len(numeric) > 5 and numeric.iloc[1:].all():
            if numeric.iloc[0]:
                return
            words += 1
    target = next(table[name] for name in table if loosely(name) == loosely(domain.target.column))
    if words > 1 or (words and (not target.iloc[0].strip() or (target == target.iloc[0]).sum() == 1)):
        row = table.index[0]
        raise UserError(
            f"row {row} looks like a second header row under row {header_row}: it has words above columns of "
            f"numbers. Keep one header row, or leave this one out with skip_rows: [{row}]."
        )


def _refuse_totals(table: pd.DataFrame, has_gaps: pd.Series) -> None:
    last = table.index[-1]
    suspects = []
    for name in table.columns[:3]:
        says_total = table.index[table[name].str.fullmatch(_TOTAL, case=False)]
        # A real category of that name is common, and its rows are as full as any.
        if len(says_total) <= max(1, len(table) / 20):
            suspects += [
                row
                for row in says_total
                if (has_gaps[row] and has_gaps[says_total].all()) or (row == last and len(says_total) == 1)
            ]
    if not suspects and len(table) > 10 and any(_ends_in_its_sum(table[name]) for name in table):
        suspects = [last]
    if suspects:
        rows = sorted(map(int, set(suspects)))
        raise UserError(
            f"row {rows[0]} looks like a totals row, not a case. Delete it, or leave it out with skip_rows: "
            f"{rows[:20]} (-1 is the last row)."
        )


def _ends_in_its_sum(cells: pd.Series) -> bool:
    tail = _numbers(cells.tail(12)).abs()
    if not (tail.iloc[-1] > 2 * tail.iloc[:-1].max()).any():
        return False
    values = _numbers(cells)
    above = values.iloc[:-1]
    return bool((np.isclose(above.sum(), values.iloc[-1], rtol=1e-4) & ((above > 0).sum() > 5)).any())
