"""Which columns identify people, and so may never be shown."""

import re
from enum import StrEnum

import numpy as np
import pandas as pd

from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import NO_NUMBER, as_text, without_accents, words_in
from auditfolio.experiments.data.personal.contact_details import are_addresses, are_emails, are_phone_numbers
from auditfolio.experiments.data.personal.person_names import are_names, are_places_or_words
from auditfolio.experiments.data.table_info import DICOM_PATIENT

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
# These only lower the evidence that the values must give.
_MORE_ROLES = (
    "assignee|assigned|reporter|operator|clerk|staff|worker|salesperson|seller|buyer|player|senator|name|by"
    "|(sach)?bearbeiter(in)?|berater(in)?|mitarbeiter(in)?|arzt|kunde|vorname|nachname|nom|prenom|conseiller"
    "|medecin|responsable|nombre|apellidos?|medico|asesor|cliente|nome|cognome|naam|voornaam|achternaam"
)
_ROLE = re.compile(f"{_SUBJECTS}|{_OTHERS}|{_MORE_ROLES}")
_SUBJECT = re.compile(_SUBJECTS)
_PERSON = re.compile(f"{_SUBJECTS}|{_OTHERS}")
_FULL_NAME = r"[A-ZÀ-Þ][\w'’.-]*,?( [\w'’.()-]+){0,3} [A-ZÀ-Þ(][\w'’.()-]*"
_TITLE = r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof)\b\.? [A-ZÀ-Þ]"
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
# A column's values are represented by this many distinct ones, which bounds the cost.
SAMPLE_SIZE = 200
# The sample of a column of numbers comes from this many rows.
SAMPLED_ROWS = 5000
SMALLEST_PHONE_NUMBER = 1e6
_PLACEHOLDERS = {*NO_NUMBER, "unknown", "unassigned", "other", "missing", "not applicable", "not given"}


class Personal(StrEnum):
    """Why a column may not be shown. Each value completes "The column is left out because"."""

    DECLARED = "the study marks it as personal"
    IDENTIFIER = "it looks like an identifier"
    NAMES = "it looks like people's names"
    PHONE_NUMBERS = "it looks like phone numbers"
    ADDRESSES = "it looks like street addresses"
    EMAILS = "it looks like email addresses"


def how_to_overrule(name: str) -> str:
    """Return the instruction that makes a column publishable, for the end of a message."""
    return f"set personal: false for {name!r} under columns"


def names_an_id(name: str) -> bool:
    """Whether a column name suggests an id of anything, such as `order_id` or `account_no`."""
    words = words_in(name)
    return bool(set(words) & (_ID | _PERSONAL_ID) or set(words[-1:]) & _NUMBERED)


def names_a_person(name: str) -> bool:
    """Whether a column of this name has a value for each person: `patient`, `customer_id`, `full_name`.

    Personal identifiers such as `ssn` or `email` count too. Other roles, such as `doctor`, do not. Nor do a
    bare `id` and attributes such as `customer_age`.
    """
    words = words_in(name)
    rest = {word for word in words if not _SUBJECT.fullmatch(re.sub(r"(id|name|no)$", "", word))}
    if rest < set(words):
        return rest <= _ID | _NUMBERED | _PERSONAL_ID | {"name", "full"}
    return rest in ({"name"}, {"full", "name"}, {"fullname"}) or bool(
        rest & _PERSONAL_ID and rest <= _PERSONAL_ID | _NUMBERED | {"address"}
    )


def why_personal(name: str, typed: pd.Series, cells: Cells) -> Personal | None:
    """Return why a column of `cells` identifies people, or None if it does not. `typed` holds its values.

    The study's `personal` setting overrules all evidence, in either direction. Numbers can only be phone
    numbers or identifiers, and dates are never personal unless declared so.
    """
    if name == DICOM_PATIENT:
        return Personal.IDENTIFIER
    settings = cells.settings(name)
    if settings.personal is not None:
        return Personal.DECLARED if settings.personal else None
    declared_number = settings.type == "number"
    heading = words_in(without_accents(name))
    if isinstance(typed.dtype, pd.CategoricalDtype):
        if reason := _why_categories_are_personal(heading, typed):
            return reason
    elif are_phone_numbers(_long_integers(typed, cells.table[name]), heading, declared_number):
        return Personal.PHONE_NUMBERS
    return Personal.IDENTIFIER if _is_identifier(name, typed, declared_number) else None


def _why_categories_are_personal(heading: list[str], typed: pd.Series) -> Personal | None:
    """Return the kind of personal data that a categorical's values look like, or None.

    It tests a sample of the commonest levels, and returns the first match among emails, phone numbers,
    addresses and names. The `heading` can be enough for names. Ids are not tested here.
    """
    values = _commonest_levels(typed)
    if are_emails(values):
        return Personal.EMAILS
    if are_phone_numbers(values, heading, declared_number=False):
        return Personal.PHONE_NUMBERS
    if are_addresses(values):
        return Personal.ADDRESSES
    if _is_labelled_as_names(heading, typed) or are_names(values, heading, _is_role(heading)):
        return Personal.NAMES
    return None


def _commonest_levels(typed: pd.Series) -> list[str]:
    """Return a sample of the levels. It takes the commonest, since those are the ones that a site shows.

    It holds at most SAMPLE_SIZE. Unused levels, and placeholders such as "unknown", are left out.
    """
    counts = typed.value_counts(sort=False)
    levels = map(str, counts[counts > 0].nlargest(SAMPLE_SIZE).index)
    return [level for level in levels if level.lower() not in _PLACEHOLDERS]


def _long_integers(typed: pd.Series, written: pd.Series) -> list[str]:
    """Return a sample of a column of long integers as `written`, since parsing drops a leading + or 0.

    It holds up to SAMPLE_SIZE distinct values from the first rows. It is empty unless those rows are all
    whole numbers, and some reach SMALLEST_PHONE_NUMBER.
    """
    if not pd.api.types.is_float_dtype(typed):
        return []
    values = typed.to_numpy(float)
    rows = np.flatnonzero(np.isfinite(values))[:SAMPLED_ROWS]
    if not (values[rows] >= SMALLEST_PHONE_NUMBER).any() or (values[rows] % 1 != 0).any():
        return []
    firsts = rows[~pd.Series(values[rows]).duplicated().to_numpy()][:SAMPLE_SIZE]
    return [as_text(cell).removesuffix(".0") for cell in written.iloc[firsts]]


def _is_role(heading: list[str]) -> bool:
    """Return whether the heading is like `doctor` or `handled_by`, but not like `type_of_customer`.

    A bare `name` counts, but a longer heading that ends in it, such as `doctor_name`, does not.
    """
    if not heading or set(heading) & _ABOUT or (heading[-1] == "name" and len(heading) > 1):
        return False
    return bool(_ROLE.fullmatch(heading[-1]))


def _is_identifier(name: str, typed: pd.Series, declared_number: bool) -> bool:
    """Return whether a column is an id, going by its name and its distinct values.

    `declared_number` (the study's `type: number`) overrules the evidence of the values, but never of the
    name. Dates never count.
    """
    known = typed.dropna()
    if isinstance(typed.dtype, pd.CategoricalDtype):
        return _is_categorical_identifier(name, known)
    return pd.api.types.is_float_dtype(typed) and _is_numeric_identifier(name, known, declared_number)


def _is_categorical_identifier(name: str, known: pd.Series) -> bool:
    """Return whether a column is named like a person or a serial number, and has enough distinct values.

    A heading such as `customer_id` or `loan_officer` needs MIN_DISTINCT values. A serial number needs over
    MIN_IDS, and over one for every 20 rows.
    """
    words = words_in(name)
    distinct = known.nunique()
    many = distinct > max(MIN_IDS, len(known) / 20)
    personal = (names_a_person(name) or _ends_in_person(words)) and distinct >= MIN_DISTINCT
    serial = set(words) & _ID or set(words[-1:]) & _SERIAL
    return personal or bool(many and serial)


def _is_numeric_identifier(name: str, known: pd.Series, declared_number: bool) -> bool:
    """Return whether varied whole numbers are named like an id, number the rows, or are long unique codes.

    It is False for any fraction, or for fewer than MIN_DISTINCT values. A name like an id needs over MIN_IDS
    values, nearly unique ones, or long codes, unless it names a person. For a `declared_number`, the values
    alone never suffice. A name that ends like a serial number needs over MIN_IDS values, none below
    MIN_SERIAL. Long codes have one length, of at least eight digits.
    """
    words = words_in(name)
    distinct = known.nunique()
    if distinct < MIN_DISTINCT or (known % 1 != 0).any():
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


def _ends_in_person(words: list[str]) -> bool:
    """Return whether the heading is like `loan_officer` or `next_of_kin`, but not like `type_of_customer`."""
    *whose, last = words or [""]
    return bool(_PERSON.fullmatch(last)) and (last == "kin" or not set(whose) & _ABOUT)


def _is_labelled_as_names(words: list[str], values: pd.Series) -> bool:
    """Return whether the heading, or a title such as Dr, marks the values as names that no list need hold.

    A heading such as `surname` or `customer_name` is enough, and so is a title in most levels. Under `name`,
    `handled_by` or a role such as `doctor`, the levels must also be capitalised like full names, and not be
    places or ordinary words. A role also needs at least three levels, none of which contains the role's word,
    as `Loyal Customer` does.
    """
    levels = values.cat.remove_unused_categories().cat.categories.astype(str)
    if set(words) & _NAMES or levels.str.contains(_TITLE).sum() > len(levels) / 2:
        return True
    *whose, last = words or [""]
    if last == "name" and whose:
        # `applicant_ethnicity_name` is an ethnicity's name.
        return whose[-1] in {*_NAME_PARTS, "full"} or bool(_PERSON.fullmatch(whose[-1]))
    are_full_names = levels.str.fullmatch(_FULL_NAME).sum() > 0.8 * len(levels)
    if last in ("by", "to", "name"):
        return bool(are_full_names) and not are_places_or_words(_commonest_levels(values))
    if not _ends_in_person(words):
        return False
    # `Loyal Customer` is a kind of customer.
    are_kinds = levels.str.contains(last, case=False).any() or len(levels) < 3
    return bool(are_full_names and not are_kinds) and not are_places_or_words(_commonest_levels(values))
