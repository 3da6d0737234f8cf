"""Normalise text, to tell when two spellings name the same column or category."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, suggest_cell

YES = {"1", "yes", "true", "y", "t"}
NO = {"0", "-1", "no", "false", "n", "f"}
# What R, pandas and spreadsheets write for an empty cell.
EMPTY = {"na", "n/a", "#n/a", "nan", "null", "<na>"}
NO_LABEL = {*EMPTY, "?"}
# pandas' reader also turns these into missing values.
READ_AS_MISSING = {*EMPTY, "none"}
# In a column of numbers these can only mean "no value". In a column of words they are categories.
NO_NUMBER = {*READ_AS_MISSING, "n.a.", "nat", "?", "-", "–", "—", ".", "\\n"}
# What is said of someone who has a yes in a column of this name.
DONE = {
    "call": "called", "callback": "called back", "hire": "hired", "offer": "offered", "select": "selected",
    "interview": "interviewed", "shortlist": "shortlisted", "admit": "admitted", "admission": "admitted",
    "approve": "approved", "approval": "approved", "accept": "accepted", "promotion": "promoted",
    "reject": "rejected", "deny": "denied", "decline": "declined", "refuse": "refused", "flag": "flagged",
}  # fmt: skip
_ACCENTS = re.compile("[\u0300-\u036f]")


def tidy(text: object) -> str:
    """Return the text in Unicode NFC, without invisible characters and with single spaces."""
    return " ".join(re.sub("[\u200b\ufeff\x1a]", "", unicodedata.normalize("NFC", str(text))).split())


def as_text(cell: object) -> str:
    """Return a cell as tidy text, with whole floats written as integers."""
    if isinstance(cell, float):
        return str(int(cell) if cell.is_integer() else cell)
    return tidy(cell)


def fold(text: object) -> str:
    """Return a comparison key that ignores letter case, stray spaces and the `.0` of a whole number."""
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", unicodedata.normalize("NFKC", tidy(text)).casefold())


def without_accents(text: str) -> str:
    """Return the text without accents, and with ligatures and full-width letters as plain letters."""
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def loosely(name: str) -> str:
    """Return a comparison key for column names: as `fold`, with underscores as spaces."""
    return fold(name.replace("_", " "))


def words_in(name: str) -> list[str]:
    """Return the lower-case ASCII words of a snake_case or camelCase name, without digits."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def past_participle(name: str) -> str | None:
    """Return a decision column's past participle, such as "called" for `call` or `is_called`, or None.

    Any single word that ends in "ed" is taken for one. Other words must be in DONE.
    """
    word = re.sub(r"^(is|was)[_ ]", "", name.lower())
    return word if re.fullmatch(r"[a-z]+ed", word) else DONE.get(word)


def cell_codes(cells: pd.Series) -> np.ndarray:
    """Return a code for each cell. In an object column types matter: 1 is not True, nor is None NaN."""
    return pd.factorize(cells.map(repr) if cells.dtype == object else cells, use_na_sentinel=False)[0]


def find(value: str, known: Iterable[str], setting: str) -> str:
    """Return the spelling of `value` among `known`: itself if present, or else one that folds alike.

    Raises UserError, naming `setting` and suggesting a similar value, if there is none.
    """
    known = list(known)
    spellings = {fold(option): option for option in known}
    if fold(value) not in spellings:
        raise UserError(f"{setting}: the table has no {value!r}. {suggest_cell(value, known)}")
    return value if value in known else spellings[fold(value)]


def column_for(name: str, columns: Iterable[str]) -> str | None:
    """Return the column that matches `name` exactly, or else loosely, or None.

    A loose match ignores letter case and stray spaces, and takes underscores as spaces. The first one wins.
    """
    columns = list(columns)
    if name in columns:
        return name
    return next((column for column in columns if loosely(column) == loosely(name)), None)


def is_code(value: str) -> bool:
    """Whether a value is a number or a word for yes or no, and so makes a poor label."""
    return value.removeprefix("-").isdecimal() or fold(value) in YES | NO
