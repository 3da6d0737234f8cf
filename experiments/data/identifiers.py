"""Which columns identify people, and so may never be shown."""

import re

import numpy as np
import pandas as pd

from auditfolio.experiments.data.spelling import words_in

_PERSON = re.compile(
    r"patient|person|customer|client|user|member|applicant|subject|host|employee|student|borrower|candidate"
    r"|participant|respondent|defendant|claimant|cust|doctor|physician|officer|owner"
)
_ID = {"id", "uuid", "guid", "rownames", "rowid", "idx", "nbr", "pid", "uid", "eid"}
_PERSONAL_ID = {"ssn", "mrn", "nino", "passport", "iban", "email", "phone", "telephone", "username"}
# These mark an id only as a name's last word: `tax_number`, but not `number_of_visits`.
_NUMBERED = {"no", "nr", "num", "number", "code", "ref", "key", "index", "account", "row"}
_NAME_PARTS = {"first", "last", "given", "family", "middle", "maiden", "nick"}
_NAMES = {"surname", "forename", "firstname", "lastname", "nickname", "fname", "lname"}
# Fewer values than this are a scale or a flag, such as `has_phone`.
MIN_DISTINCT = 20
# An id with fewer values than this is a code, such as `admission_type_id`.
MIN_IDS = 100


def names_an_id(name: str) -> bool:
    words = words_in(name)
    return bool(set(words) & (_ID | _PERSONAL_ID) or set(words[-1:]) & _NUMBERED)


def names_a_person(name: str) -> bool:
    """Whether a column of this name has a value for each person: `patient`, `customer_id`, `full_name`."""
    words = words_in(name)
    rest = {word for word in words if not _PERSON.fullmatch(re.sub(r"(id|name|no)$", "", word))}
    if rest < set(words):
        return rest <= _ID | _NUMBERED | _PERSONAL_ID | {"name", "full"}
    return rest in ({"name"}, {"full", "name"}, {"fullname"}) or bool(
        rest & _PERSONAL_ID and rest <= _PERSONAL_ID | _NUMBERED | {"address"}
    )


def identifies(name: str, typed: pd.Series, declared_number: bool) -> bool:
    """By its name and its values. `type: number` overrules the values' look, but never the name."""
    words, known = words_in(name), typed.dropna()
    distinct = known.nunique()
    if isinstance(typed.dtype, pd.CategoricalDtype):
        many = distinct > max(MIN_IDS, len(known) / 20)
        personal = names_a_person(name) and distinct >= MIN_DISTINCT
        return _holds_names(words) or personal or (many and bool(set(words) & _ID))
    if not pd.api.types.is_float_dtype(typed) or distinct < MIN_DISTINCT or (known % 1 != 0).any():
        return False
    if names_a_person(name) or (set(words) & _ID and distinct > MIN_IDS):
        return True
    long_codes = known.min() >= 1e7 and len(f"{known.min():.0f}") == len(f"{known.max():.0f}")
    if distinct < 0.95 * len(known):
        return bool(names_an_id(name) and long_codes)
    counts_rows = distinct == len(known) and np.ptp(known) < 1.2 * len(known)
    return names_an_id(name) or bool(not declared_number and (counts_rows or long_codes))


def _holds_names(words: list[str]) -> bool:
    """Even a name that many share, such as a first name, is a name."""
    whose = any(word in _NAME_PARTS or _PERSON.fullmatch(word) for word in words)
    return bool(set(words) & _NAMES) or (words[-1:] == ["name"] and whose)
