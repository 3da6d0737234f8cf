"""Give each column of a table its type: number, date or category."""

import math
from contextlib import suppress
from functools import cached_property
from numbers import Number

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.parsing import numbers
from auditfolio.experiments.data.parsing.dates import look_like_dates, numbers_as_dates, read_dates
from auditfolio.experiments.data.parsing.spelling import NO_NUMBER, as_text, fold
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import ColumnSettings, Domain

INFINITY = r"[+-]?inf(?:inity)?"


class Cells:
    """A table whose columns are typed on demand, so that a flaw in an unused column stops nothing."""

    def __init__(self, table: pd.DataFrame, domain: Domain, info: TableInfo | None = None) -> None:
        self.table = table
        self.domain = domain
        self.info = info or TableInfo()
        # Typing a column asks for its texts several times in a row.
        self._last_texts: dict[str, tuple[np.ndarray, pd.Series]] = {}

    def select(self, rows: np.ndarray, columns: list[str] | slice = slice(None)) -> "Cells":
        """Return the rows that the mask marks, in these columns. They are typed without the others."""
        return Cells(self.table.loc[rows, columns], self.domain, self.info)

    def typed(self, name: str) -> pd.Series:
        """Return a column as floats, datetimes or a categorical. Raises UserError if a cell does not fit.

        The study's `type` decides, and otherwise the cells do. Booleans, and columns with `merge` or `order`,
        are always categories. Numbers such as 19840131 may be read as dates. Dates are in UTC, without a
        zone.
        """
        quantity = self._quantity(name)
        return self.category(name) if quantity is None else quantity

    def _quantity(self, name: str) -> pd.Series | None:
        """Return a column as floats or datetimes, or None if it is a category.

        Booleans, and columns with `merge` or `order`, are always categories. So is a pandas categorical,
        unless the study gives it a `type`. Numbers that read as dates become dates, unless the type is
        `number`. Raises UserError if a cell does not parse. Datetimes are returned as naive UTC.
        """
        cells = self.table[name]
        settings = self.settings(name)
        if settings.type == "category" or settings.merge or settings.order or types.is_bool_dtype(cells):
            return None
        if types.is_datetime64_any_dtype(cells):
            return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
        if isinstance(cells.dtype, pd.CategoricalDtype) and not settings.type:
            return None
        values = self._parse(name, settings.type)
        return values if values is None or settings.type == "number" else numbers_as_dates(values, name)

    def number(self, name: str) -> pd.Series:
        """Return a column as finite floats, with NaN where missing. Raises UserError for any other cell."""
        values = self._parse(name, "number")
        assert values is not None
        self._refuse(name, np.isinf(values.to_numpy()), "numbers")
        return values

    def category(self, name: str) -> pd.Series:
        """Return a column as a categorical, after the study's `merge`.

        Spellings that differ only in letter case or spaces are one level, named by the commonest. Empty cells
        and the study's `missing` values are NaN, but a marker such as NA is otherwise a level. Whole numbers
        sort first, and the other levels alphabetically.
        """
        codes, texts = self._texts(name)
        merges = self.merges(name)
        folded = [None if pd.isna(text) else fold(text) for text in texts]
        counts = np.bincount(codes[codes >= 0], minlength=len(texts))
        spellings = _level_spellings(texts, folded, counts, merges)
        keys = [fold(merges[key]) if key in merges else key for key in folded]
        levels = {key: code for code, key in enumerate(_in_order({key for key in keys if key is not None}))}
        lookup = np.array([levels.get(key or "", -1) for key in keys] + [-1])
        values = pd.Categorical.from_codes(lookup[codes], [spellings[key] for key in levels])
        return pd.Series(values, self.table.index, name=name)

    def ids(self, name: str) -> pd.Series:
        """Return a column as tidy text, with NaN for empty cells and the study's `missing` values.

        Letter case is kept, since it can tell ids apart. Whole floats are written as integers.
        """
        codes, texts = self._texts(name)
        return _spread(texts, codes, self.table.index)

    def loosely_typed(self) -> pd.DataFrame:
        """Return the table for `prepare`: numbers or dates where a whole column parses, else text.

        The id column is never parsed, and stays text. The column of images or texts passes through unchanged.
        A cell that does not parse raises no error. Booleans and other categories become text, even if they
        are written as numbers.
        """
        columns = {}
        for name in self.table:
            if name == self.domain.media_column:
                columns[name] = self.table[name]
                continue
            with suppress(UserError):
                if name != self.domain.id and (quantity := self._quantity(name)) is not None:
                    columns[name] = quantity
                    continue
            columns[name] = self.ids(name)
        return pd.DataFrame(columns)

    def settings(self, name: str) -> ColumnSettings:
        """Return the study's settings for a column, or the defaults."""
        return self.domain.columns.get(name) or ColumnSettings()

    def merges(self, name: str) -> dict[str, str]:
        """Return the study's `merge` for a column, as a map from each folded old level to its new one."""
        return {fold(old): new for new, olds in self.settings(name).merge.items() for old in olds}

    def listed_as_missing(self, name: str) -> np.ndarray:
        """Whether each row has a value that the study lists under `missing`.

        The list for all columns counts, and so does this column's own. A null cell is never marked.
        """
        if not self._missing_markers(name):
            return np.zeros(len(self.table), bool)
        codes, texts = self._texts_without(name, self._missing_markers(name))
        return np.append(texts.isna(), False)[codes]

    def has_percent_signs(self, name: str) -> bool:
        return bool(self._texts(name)[1].str.contains("%").any())

    def decimal_mark(self, name: str) -> str:
        """The mark that the column's numbers are written with; a point where that is unclear.

        The study's `decimal` decides if it is set. A column that does not show its mark follows the other
        columns.
        """
        texts = self._texts(name)[1].dropna()
        try:
            return self._decimal_mark(name, texts, numbers.readings(texts))
        except UserError:
            return "."

    def _missing_markers(self, name: str) -> set[str]:
        """Return the folded missing-value markers that the study lists for a column."""
        return set(map(fold, self.domain.missing + self.settings(name).missing))

    def _distinct(self, name: str) -> tuple[np.ndarray, pd.Index]:
        """Return each row's code (-1 if null) and the distinct cells, as `pd.factorize` does.

        If some cell is unhashable, such as a list, all are compared and returned as text.
        """
        try:
            return pd.factorize(self.table[name])
        # Lists and the like.
        except TypeError:
            return pd.factorize(self.table[name].map(str, na_action="ignore"))

    def _texts(self, name: str) -> tuple[np.ndarray, pd.Series]:
        """Return each row's code, and the distinct cells as tidy text: NaN if empty or listed as missing.

        A null cell has the code -1. The result for the latest column is cached on `self` and shared, so it
        must not be changed.
        """
        if name not in self._last_texts:
            self._last_texts = {name: self._texts_without(name, {"", *self._missing_markers(name)})}
        return self._last_texts[name]

    def _texts_without(self, name: str, marks: set[str]) -> tuple[np.ndarray, pd.Series]:
        """Return each row's code, and the distinct cells as tidy text: NaN for those among `marks`.

        `marks` must be folded. A whole number among them also matches a cell with zero decimals, such as
        `-99.0`.
        """
        codes, distinct = self._distinct(name)
        if types.is_string_dtype(distinct) and distinct.str.fullmatch(r"[!-~]*").all():
            texts = pd.Series(distinct, dtype=str)
            # For plain text this is `fold`, and far quicker.
            folded = texts.str.lower()
        else:
            texts = pd.Series([as_text(cell) for cell in distinct], dtype=str)
            # The text of a float is folded already.
            folded = texts if types.is_float_dtype(distinct) else texts.map(fold).astype(str)
        if any(mark[-1:].isdigit() for mark in marks):
            folded = folded.str.replace(r"^(-?\d+)(?:\.0+|,00?)$", r"\1", regex=True)
        return codes, texts.mask(folded.isin(marks))

    def _parse(self, name: str, kind: str | None) -> pd.Series | None:
        """Parse a column as numbers or dates, by `kind` or else by what most of its cells look like.

        Returns None if `kind` is None and the cells look like categories. The study's `missing` values, and
        markers such as NA or `-`, are missing. Percentages are divided by 100 only under `percent: fraction`.
        Raises UserError if another cell does not parse, or if the format is ambiguous. A column of numeric
        dtype is returned as floats unless `kind` is "date".
        """
        cells = self.table[name]
        if types.is_numeric_dtype(cells) and kind != "date":
            values = cells.astype(float)
            return values.mask(values.isin(pd.to_numeric(list(self._missing_markers(name)), errors="coerce")))
        codes, texts = self._texts(name)
        texts = texts.mask(texts.str.lower().isin(NO_NUMBER))
        present = texts.dropna()
        rows = pd.Series(np.bincount(codes[codes >= 0], minlength=len(texts)))[present.index]
        if kind == "date" or (not kind and rows[look_like_dates(present)].sum() > rows.sum() / 2):
            values = read_dates(present, name, self.domain.day_first, self.domain.first_year)
            what = "dates"
        else:
            read = self._readings(name, present)
            if not kind and not _are_quantities(present, rows, read["."].notna() | read[","].notna()):
                return None
            values = read[self._decimal_mark(name, present, read)]
            what = "numbers"
            if self.settings(name).percent == "fraction":
                values = values.mask(present.str.contains("%"), (values / 100).round(15))
        self._refuse(name, np.isin(codes, values.index[values.isna()]), what)
        return _spread(values.reindex(texts.index), codes, self.table.index).rename(name)

    def _readings(self, name: str, texts: pd.Series) -> dict[str, pd.Series]:
        """As `numbers.readings`, but infinity is a number, and a cell that is a number stays that number.

        `texts` must be indexed by position among the column's distinct cells.
        """
        exact = texts[texts.str.fullmatch(INFINITY, case=False)].astype(float)
        if self.table[name].dtype == object:
            cells = pd.Series(self._distinct(name)[1], dtype=object)[texts.index]
            is_number = [isinstance(cell, Number) and not isinstance(cell, bool) for cell in cells]
            exact = cells[is_number].astype(float).combine_first(exact)
        read = numbers.readings(texts)
        for values in read.values():
            values.loc[exact.index] = exact
        return read

    def _refuse(self, name: str, wrong: np.ndarray, what: str) -> None:
        """Raise UserError, quoting the first such cell, if the mask `wrong` marks any row."""
        if wrong.any():
            first = int(wrong.argmax())
            raise UserError(
                f"Column {name!r} holds {what}, but row {self.table.index[first]} has "
                f"{quote_cells(self.table[name].iat[first])} (cells like it: {wrong.sum():,}). Correct the "
                f"cell, list the value under missing, or set type: category for {name!r} under columns."
            )

    def _decimal_mark(self, name: str, texts: pd.Series, read: dict[str, pd.Series]) -> str:
        """Return the decimal mark, going by the study, then this column, then the other columns.

        It is a point if the choice changes no value. If nothing settles it, `1.250` is also read with a
        point, except in a workbook or a file with semicolons. Raises UserError there, and for `1,250`
        anywhere.
        """
        if mark := self.domain.decimal or numbers.evident_mark(read):
            return mark
        ambiguous = texts[read["."].notna() & read[","].notna() & (read["."] != read[","])]
        if ambiguous.empty:
            return "."
        if len(self._decimal_marks_in_use) == 1:
            return next(iter(self._decimal_marks_in_use))
        # Semicolons, and numbers that a spreadsheet kept as text, are signs of another locale.
        doubtful = self.info.separator == ";" or self.info.is_workbook
        if not doubtful and not ambiguous.str.contains(",").any():
            return "."
        raise UserError(
            f"Column {name!r} does not show whether the separator in {quote_cells(ambiguous.iloc[0])} marks "
            'decimals or thousands. Set decimal: "." or decimal: "," to the decimal mark that the file uses.'
        )

    @cached_property
    def _decimal_marks_in_use(self) -> set[str]:
        """The decimal marks that the table's text columns leave no doubt about. It may be empty.

        A column counts if over 90% of its first 1,000 distinct texts parse as numbers under its evident mark.
        """
        marks = set()
        for name in self.table:
            if types.is_string_dtype(self.table[name]):
                texts = self._texts(name)[1].dropna().head(1000)
                read = numbers.readings(texts)
                if (mark := numbers.evident_mark(read)) and read[mark].count() > 0.9 * len(texts):
                    marks.add(mark)
        return marks


def _level_spellings(
    texts: pd.Series, folded: list[str | None], counts: np.ndarray, merges: dict[str, str]
) -> dict[str, str]:
    """Return each level's spelling by its folded form: the study's for a merged one, or else the commonest.

    `folded` (None if missing) and `counts` have an entry for each of the distinct `texts`.
    """
    spellings = {fold(new): new for new in merges.values()}
    for index in np.argsort(-counts, kind="stable").tolist():
        if (key := folded[index]) is not None and key not in merges:
            spellings.setdefault(key, texts.iat[index])
    return spellings


def _in_order(levels: set[str]) -> list[str]:
    """Sort levels: whole numbers first and by value, then the rest alphabetically."""
    return sorted(levels, key=lambda level: (int(level), level) if level.isdecimal() else (math.inf, level))


def _spread(distinct: pd.Series, codes: np.ndarray, index: pd.Index) -> pd.Series:
    """Return each row's value from the `distinct` values and its code, with a missing value for -1."""
    return pd.Series(distinct.array.take(codes, allow_fill=True), index)


def _are_quantities(texts: pd.Series, rows: pd.Series, numeric: pd.Series) -> bool:
    """Whether a column holds quantities, and not words, codes such as 01234, or a scale such as 0, 1, 2, 3+.

    For each of the distinct `texts`, `rows` is its count and `numeric` is whether it parses as a number. Most
    rows must parse. With 12 or fewer distinct numbers, all but 2% of the rows, or all but two, must parse. It
    is False for no texts, for zero-padded codes of one length, and if the texts that do not parse are five or
    more codes such as V45.
    """
    # Padding gives codes one length. A stray 05 among quantities does not make them codes.
    if texts.empty or (
        texts.str.fullmatch(r"0\d+").any() and texts.str.len().nunique() == 1 and texts.str.len().max() > 2
    ):
        return False
    if (~numeric).sum() >= 5 and texts[~numeric].str.fullmatch(r"[A-Za-z]{1,3}\d[\w.]*").all():
        return False
    share = rows[numeric].sum() / rows.sum()
    return bool(share > 0.5 and (numeric.sum() > 12 or share > 0.98 or rows[~numeric].sum() < 3))
