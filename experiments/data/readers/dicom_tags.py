"""Turn the tags of a table's DICOM files into columns: the patient, sex, age, site and scanner."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.dicom import is_dicom, read_dataset
from auditfolio.experiments.data.readers.naming import is_among
from auditfolio.experiments.data.table_info import DICOM_PATIENT, TableInfo
from auditfolio.study import Domain

# No other tag is read.
TAGS = [
    "PatientID",
    "IssuerOfPatientID",
    "StudyInstanceUID",
    "PatientSex",
    "PatientAge",
    "PatientBirthDate",
    "StudyDate",
    "InstitutionName",
    "Manufacturer",
    "ManufacturerModelName",
]
# What anonymisers write in place of an id.
PLACEHOLDER = (
    r"(?i)[\W_0x]*|anon(ym(ous|i[sz]ed))?|unknown|none|null|n/?a|no.?id|(patient.?)?id|removed|redacted"
    r"|de.?identified"
)
# An id that more of the files share is a placeholder too, if they differ in sex or date of birth.
MAX_SHARE = 0.1
UNITS_PER_YEAR = {"": 1, "Y": 1, "M": 12, "W": 365.25 / 7, "D": 365.25}
MAX_AGE = 120
# Anonymisers write this date of birth, or an earlier one.
PLACEHOLDER_BIRTH = pd.Timestamp("1901-01-01")


def with_dicom_tags(table: pd.DataFrame, info: TableInfo, domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Return the table with columns from its DICOM files' tags, and its info with their names.

    The image column must hold absolute paths, or contents. A column is added only if some file has a value
    for it and the table has none of its name. DICOM_PATIENT is left out if the study says who its people are.
    Raises UserError if there are DICOM files and pydicom is not installed.
    """
    assert domain.image
    records = [_read_tags(cell) for cell in table[domain.image.column]]
    if not any(records):
        return table, info
    tags = pd.DataFrame(records, columns=TAGS, dtype=str).fillna("")
    columns = {
        "sex": tags["PatientSex"].str.upper(),
        "age": _ages(tags),
        "site": tags["InstitutionName"],
        "scanner": (tags["Manufacturer"] + " " + tags["ManufacturerModelName"]).str.strip(),
    }
    if not (domain.id or domain.has_distinct_people):
        columns[DICOM_PATIENT] = _patients(tags)
    added = {
        name: values.mask(values == "").array
        for name, values in columns.items()
        if (values.notna() & (values != "")).any() and not is_among(name, [*table, *info.unread_columns])
    }
    return table.assign(**added), replace(info, has_dicom=True, tag_columns=tuple(added))


def _read_tags(cell: Any) -> dict[str, str]:
    """Return each of TAGS as text, with "" for one that is absent or malformed.

    It is {} for a cell that is no readable DICOM file. A missing or damaged one is reported when its pixels
    are read, since the study may leave its row out. Raises UserError if pydicom is needed and not installed.
    """
    try:
        if not (isinstance(cell, Path | bytes) and is_dicom(cell)):
            return {}
        dataset = read_dataset(cell, only=TAGS)
    except UserError:
        raise
    # pydicom raises many kinds of error for a damaged file.
    except Exception:
        return {}
    tags = dict.fromkeys(TAGS, "")
    for keyword in TAGS:
        with suppress(Exception):
            tags[keyword] = str(dataset.get(keyword) or "").strip()
    return tags


def _patients(tags: pd.DataFrame) -> pd.Series:
    """Return a digest for each file that is equal for one patient's files, or "" if nothing says whose it is.

    A patient is an id with its issuer. A file without an issuer takes that of the other files with its id, if
    they agree. A file without a usable id goes by its study, which is one patient's examination.
    """
    ids = tags["PatientID"]
    issuers = tags["IssuerOfPatientID"].mask(tags["IssuerOfPatientID"] == "")
    by_id = issuers.groupby(ids)
    issuers = issuers.fillna(by_id.transform("first").where(by_id.transform("nunique") == 1)).fillna("")
    studies = tags["StudyInstanceUID"].mask(_is_placeholder(tags["StudyInstanceUID"], tags), "")
    keys = (issuers + "\\" + ids).mask(_is_placeholder(ids, tags), studies)
    # The ids themselves never enter the table.
    return keys.map(lambda key: key and "p" + hashlib.sha256(key.encode(errors="replace")).hexdigest())


def _is_placeholder(ids: pd.Series, tags: pd.DataFrame) -> pd.Series:
    """Return a mask of the ids that identify nobody.

    They are blank, a word such as ANONYMOUS, the only id in the set, or a common id of different people.
    """
    is_word = ids.str.fullmatch(PLACEHOLDER)
    if ids[~is_word].nunique() == 1:
        return pd.Series(True, ids.index)
    traits = tags[["PatientSex", "PatientBirthDate"]]
    has_several_people = (traits.mask(traits == "").groupby(ids).transform("nunique") > 1).any(axis=1)
    is_common = ids.groupby(ids).transform("size") > MAX_SHARE * len(ids)
    return is_word | (is_common & has_several_people)


def _ages(tags: pd.DataFrame) -> pd.Series:
    """Return each age in years, from PatientAge or else as the completed years from birth to the study.

    It is NaN if neither gives an age of up to MAX_AGE.
    """
    born, examined = (
        pd.to_datetime(tags[name].str.replace(r"\D", "", regex=True), format="%Y%m%d", errors="coerce")
        for name in ("PatientBirthDate", "StudyDate")
    )
    is_before_birthday = examined.dt.month * 100 + examined.dt.day < born.dt.month * 100 + born.dt.day
    years = examined.dt.year - born.dt.year - is_before_birthday
    from_dates = years.where((born > PLACEHOLDER_BIRTH) & (born < examined))
    stated = tags["PatientAge"].map(_years).astype(float)
    ages = stated.where(stated <= MAX_AGE, from_dates)
    return ages.where(ages <= MAX_AGE)


def _years(age: str) -> float | None:
    """Return an age such as `045Y` or `006M` in years, or None if it is malformed. A bare number is years."""
    match = re.fullmatch(r"(\d+) ?([DWMY]?)", age.upper())
    return round(int(match[1]) / UNITS_PER_YEAR[match[2]], 2) if match else None
