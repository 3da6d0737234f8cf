"""Numbers as people write them: 1,250.50 and 1.250,50, with money and percent signs."""

import numpy as np
import pandas as pd

_SIGNS = r"(?i)US\$|R\$|[$€£¥₹₩%]|\b(?:USD|EUR|GBP|CHF)\b"
_UNSIGNED = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_PLAIN = "[+-]?" + _UNSIGNED
_WRITTEN = {
    ".": r"[+-]?(?:(?:[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|" + _UNSIGNED + ")",
    ",": r"[+-]?(?:[1-9]\d{0,2}(?:[.' ]\d{3})+(?:,\d*)?|(?:\d+,?\d*|,\d+)(?:[eE][+-]?\d+)?)",
}


def readings(texts: pd.Series) -> dict[str, pd.Series]:
    """Parse the texts under each decimal mark, keyed by "." and ",". NaN marks a text that does not parse.

    Currency and percent signs are dropped, so `12%` gives 12. Brackets or a trailing minus make a number
    negative. Infinity gives NaN. Thousands may be separated by the other mark, a space or an apostrophe.
    """
    if texts.str.fullmatch(_PLAIN).all():
        return {".": _finite(texts), ",": _read(texts, ",")}
    if texts.str.contains(r"\d").any():
        texts = texts.str.replace(_SIGNS, "", regex=True).str.strip().str.replace("’", "'")
        texts = texts.str.replace("^[−–] ?|^- ", "-", regex=True)
        texts = texts.str.replace(r"^\( ?(.*\d) ?\)$", r"-\1", regex=True)
        texts = texts.str.replace(r"^(.*\d)-$", r"-\1", regex=True)
    return {mark: _read(texts, mark) for mark in _WRITTEN}


def _read(texts: pd.Series, mark: str) -> pd.Series:
    """Parse the texts with `mark` as the decimal mark, giving NaN where they do not fit it.

    Thousands separators are accepted, but currency and percent signs must already be removed.
    """
    valid = texts[texts.str.fullmatch(_WRITTEN[mark])]
    grouping = "[,' ]" if mark == "." else "[.' ]"
    return _finite(valid.str.replace(grouping, "", regex=True).str.replace(",", ".")).reindex(texts.index)


def _finite(plain: pd.Series) -> pd.Series:
    """Return plain numerals as floats, with NaN for those that overflow."""
    values = plain.astype(float)
    return values.where(np.isfinite(values))


def evident_mark(read: dict[str, pd.Series]) -> str | None:
    """Return the decimal mark under which more texts parse, or None for a tie. `read` is from `readings`."""
    point = read["."].count()
    comma = read[","].count()
    if point == comma:
        return None
    return "." if point > comma else ","
