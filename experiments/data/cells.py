"""Give each column of a table its type: number, date or category."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError
from auditfolio.experiments.data import numbers
from auditfolio.experiments.data.dates import look_like_dates, read_dates
from auditfolio.experiments.data.spelling import NO_NUMBER, as_text, fold
from auditfolio.study import ColumnSettings, Domain


class Cells:
    """A table whose columns are typed when asked for, so that a flaw in an unused column stops nothing."""

    def __init__(self, table: pd.DataFrame, domain: Domain) -> None:
        self.table = table
        self.domain = domain

    def typed(self, name: str) -> pd.Series:
        """Floats, datetimes or a categorical."""
        cells, settings = self.table[name], self._settings(name)
        if settings.type == "category" or settings.merge or settings.order or types.is_bool_dtype(cells):
            return self.category(name)
        if types.is_datetime64_any_dtype(cells):
            return pd.to_datetime(cells, utc=True).dt.tz_localize(None)
        if isinstance(cells.dtype, pd.CategoricalDtype) and not settings.type:
            return self.category(name)
        return self._measured(name, settings.type)

    def number(self, name: str) -> pd.Series:
        return self._measured(name, "number")

    def category(self, name: str) -> pd.Series:
        """Spellings that differ only in letter case or spaces are one category, under the commonest."""
        codes, texts = self._texts(name)
        merged = {fold(old): new for new, olds in self._settings(name).merge.items() for old in olds}
        counts = np.bincount(codes[codes >= 0], minlength=len(texts))
        folded = [None if pd.isna(text) else fold(text) for text in texts]
        spellings = {fold(new): new for new in merged.values()}
        for place in np.argsort(-counts, kind="stable").tolist():
            if (key := folded[place]) is not None and key not in merged:
                spellings.setdefault(key, texts.iat[place])
        keys = [fold(merged[key]) if key in merged else key for key in folded]
        levels = {key: code for code, key in enumerate(sorted({key for key in keys if key is not None}))}
        lookup = np.array([levels.get(key or "", -1) for key in keys] + [-1])
        values = pd.Categorical.from_codes(lookup[codes], [spellings[key] for key in levels])
        return pd.Series(values, self.table.index, name=name)

    def ids(self, name: str) -> pd.Series:
        """As typed, since ids that differ in letter case can be different people."""
        codes, texts = self._texts(name)
        return _spread(texts, codes, self.table.index)

    def loosely_typed(self) -> pd.DataFrame:
        """For a `prepare` function: numbers and dates where a whole column reads as such, else text."""
        columns = {}
        for name in self.table:
            columns[name] = self.ids(name)
            with suppress(UserError):
                if name != self.domain.id and (typed := self.typed(name)).dtype != "category":
                    columns[name] = typed
        return pd.DataFrame(columns)

    def _settings(self, name: str) -> ColumnSettings:
        return self.domain.columns.get(name) or ColumnSettings()

    def _marks(self, name: str) -> set[str]:
        return {"", *map(fold, self.domain.missing + self._settings(name).missing)}

    def _texts(self, name: str) -> tuple[np.ndarray, pd.Series]:
        """Each distinct cell once, as tidy text or NaN, and which of them each row has."""
        codes, distinct = pd.factorize(self.table[name])
        if types.is_string_dtype(distinct) and distinct.str.fullmatch(r"[!-~]*").all():
            texts = pd.Series(distinct, dtype=str)
            # For plain text this is `fold`, and far quicker.
            folded = texts.str.lower()
        else:
            texts = pd.Series([as_text(cell) for cell in distinct], dtype=str)
            folded = texts.map(fold).astype(str)
        whole = folded.str.replace(r"^(-?\d+)(?:\.0+|,00?)$", r"\1", regex=True)
        return codes, texts.mask(whole.isin(self._marks(name)))

    def _measured(self, name: str, kind: str | None) -> pd.Series:
        cells = self.table[name]
        if types.is_numeric_dtype(cells) and kind != "date":
            values = cells.astype(float)
            self._refuse(name, np.isinf(values.to_numpy()), "numbers")
            return values.mask(values.isin(pd.to_numeric(list(self._marks(name)), errors="coerce")))
        codes, texts = self._texts(name)
        texts = texts.mask(texts.str.lower().isin(NO_NUMBER))
        present = texts.dropna()
        rows = pd.Series(np.bincount(codes[codes >= 0], minlength=len(texts)))[present.index]
        if kind == "date" or (not kind and rows[look_like_dates(present)].sum() > rows.sum() / 2):
            values, what = read_dates(present, name, self.domain.day_first, self.domain.first_year), "dates"
        else:
            read = numbers.readings(present)
            if not kind and not _are_amounts(present, rows, read["."].notna() | read[","].notna()):
                return self.category(name)
            values, what = read[self._decimal_mark(name, present, read)], "numbers"
        self._refuse(name, np.isin(codes, values.index[values.isna()]), what)
        return _spread(values.reindex(texts.index), codes, self.table.index).rename(name)

    def _refuse(self, name: str, wrong: np.ndarray, what: str) -> None:
        if wrong.any():
            first = int(wrong.argmax())
            raise UserError(
                f"Column {name!r} holds {what}, but row {self.table.index[first]} has "
                f"{str(self.table[name].iat[first])!r} (cells like it: {wrong.sum():,}). Correct the cell, "
                f"list the value under missing, or set type: category for {name!r} under columns."
            )

    def _decimal_mark(self, name: str, texts: pd.Series, read: dict[str, pd.Series]) -> str:
        if mark := self.domain.decimal or numbers.evident_mark(read):
            return mark
        two_ways = texts[read["."].notna() & read[","].notna() & (read["."] != read[","])]
        if two_ways.empty:
            return "."
        if len(self._marks_in_use) == 1:
            return next(iter(self._marks_in_use))
        if self.table.attrs.get("separator") != ";" and not two_ways.str.contains(",").any():
            return "."
        raise UserError(
            f"Column {name!r} does not show whether the separator in {two_ways.iloc[0]!r} marks decimals or "
            'thousands. Set decimal: "." or decimal: "," to the decimal mark that the file uses.'
        )

    @cached_property
    def _marks_in_use(self) -> set[str]:
        """The decimal marks that the table's other columns of numbers leave no doubt about."""
        marks = set()
        for name in self.table:
            if types.is_string_dtype(self.table[name]):
                texts = self._texts(name)[1].dropna().head(1000)
                read = numbers.readings(texts)
                if (mark := numbers.evident_mark(read)) and read[mark].count() > 0.9 * len(texts):
                    marks.add(mark)
        return marks


def _spread(distinct: pd.Series, codes: np.ndarray, index: pd.Index) -> pd.Series:
    return pd.Series(distinct.array.take(codes, allow_fill=True), index)


def _are_amounts(texts: pd.Series, rows: pd.Series, numeric: pd.Series) -> bool:
    """False for words, for codes such as 01234 or V57, and for short scales such as 0, 1, 2, 3+."""
    # Padding gives codes one length. A stray 05 among amounts does not make them codes.
    if texts.empty or (
        texts.str.fullmatch(r"0\d+").any() and texts.str.len().nunique() == 1 and texts.str.len().max() > 2
    ):
        return False
    if (~numeric).sum() >= 5 and texts[~numeric].str.fullmatch(r"[A-Za-z]{1,3}\d[\w.]*").all():
        return False
    share = rows[numeric].sum() / rows.sum()
    return bool(share > 0.5 and (numeric.sum() > 12 or share > 0.98 or rows[~numeric].sum() < 3))
