"""Which columns identify people, and so may never be shown."""

import re

import numpy as np
import pandas as pd

from auditfolio.experiments.data.spelling import words_in

# Whom rows are about, and who else may be named in one.
_SUBJECTS = (
    "patient|person|individual|customer|client|user|member|applicant|subject|host|employee|student|borrower"
    "|candidate|participant|respondent|defendant|claimant|cust|owner|holder|cardholder|policyholder|tenant"
)
_OTHERS = (
    "doctor|physician|surgeon|nurse|clinician|therapist|officer|manager|supervisor|agent|broker|underwriter"
    "|adviser|advisor|rep|representative|teacher|instructor|judge|attorney|lawyer|reviewer|interviewer"
    "|recruiter|caseworker|author|contact|spouse|guardian|parent|mother|father|kin|guarantor|cosigner"
    "|beneficiary|landlord|driver|analyst|handler|assessor|approver|adjuster|examiner|inspector|counsellor"
    "|counselor|pharmacist|dentist|midwife|coach|consultant|technician"
)
_SUBJECT, _PERSON = re.compile(_SUBJECTS), re.compile(f"{_SUBJECTS}|{_OTHERS}")
_FULL_NAME = r"[A-ZÀ-Þ][\w'’.-]*,?( [\w'’.()-]+){0,3} [A-ZÀ-Þ(][\w'’.()-]*"
_TITLE_OR_ADDRESS = r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\b\.? [A-ZÀ-Þ]|\w@[\w-]+\.\w"
_ID = {"id", "uuid", "guid", "rownames", "rowid", "idx", "nbr", "pid", "uid", "eid"}
_PERSONAL_ID = {"ssn", "mrn", "nino", "passport", "iban", "email", "phone", "telephone", "username"}
# These mark an id only as a name's last word: `tax_number`, but not `number_of_visits`.
_SERIAL = {"no", "nr", "num", "number", "ref", "key", "account"}
_NUMBERED = _SERIAL | {"code", "index", "row"}
# With one of these, a name is about a person and does not hold one: `type_of_customer`.
_ABOUT = {"of", "per", "is", "has", "with"}
_NAME_PARTS = {"first", "last", "given", "family", "middle", "maiden", "nick"}
_NAMES = {"surname", "forename", "firstname", "lastname", "nickname", "fname", "lname"}
# Fewer values than this are a scale or a flag, such as `has_phone`.
MIN_DISTINCT = 20
# An id with fewer values than this is a code, such as `admission_type_id`.
MIN_IDS = 100
# Smaller numbers under a name such as `visit_number` may be counts.
MIN_SERIAL = 1000


def names_an_id(name: str) -> bool:
    words = words_in(name)
    return bool(set(words) & (_ID | _PERSONAL_ID) or set(words[-1:]) & _NUMBERED)


def names_a_person(name: str) -> bool:
    """Whether a column of this name has a value for each person: `patient`, `customer_id`, `full_name`."""
    words = words_in(name)
    rest = {word for word in words if not _SUBJECT.fullmatch(re.sub(r"(id|name|no)$", "", word))}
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
        serial = set(words) & _ID or set(words[-1:]) & _SERIAL
        return _holds_names(words, known) or personal or bool(many and serial)
    if not pd.api.types.is_float_dtype(typed) or distinct < MIN_DISTINCT or (known % 1 != 0).any():
        return False
    if names_a_person(name) or (set(words) & _ID and distinct > MIN_IDS):
        return True
    if set(words[-1:]) & _SERIAL and distinct > MIN_IDS and known.min() >= MIN_SERIAL:
        return True
    long_codes = known.min() >= 1e7 and len(f"{known.min():.0f}") == len(f"{known.max():.0f}")
    if distinct < 0.95 * len(known):
        return bool(names_an_id(name) and long_codes)
    counts_rows = distinct == len(known) and np.ptp(known) < 1.2 * len(known)
    return names_an_id(name) or bool(not declared_number and (counts_rows or long_codes))


def _holds_names(words: list[str], values: pd.Series) -> bool:
    """Even a name that many share, such as a first name, is a name."""
    levels = values.cat.remove_unused_categories().cat.categories.astype(str)
    if set(words) & _NAMES or levels.str.contains(_TITLE_OR_ADDRESS).sum() > len(levels) / 2:
        return True
    *whose, last = words or [""]
    if last == "name" and whose:
        # `applicant_ethnicity_name` is an ethnicity's name.
        return whose[-1] in {*_NAME_PARTS, "full"} or bool(_PERSON.fullmatch(whose[-1]))
    are_full_names = levels.str.fullmatch(_FULL_NAME).sum() > 0.8 * len(levels)
    if last in ("by", "to", "name"):
        return bool(are_full_names)
    if not _PERSON.fullmatch(last) or (set(whose) & _ABOUT and last != "kin"):
        return False
    # `Loyal Customer` is a kind of customer.
    are_kinds = levels.str.contains(last, case=False).any() or len(levels) < 3
    return len(levels) >= MIN_DISTINCT or bool(are_full_names and not are_kinds)
