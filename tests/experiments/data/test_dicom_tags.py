"""The people and the columns that come from DICOM tags."""

import numpy as np
import pandas as pd
import pytest
from dicom_files import UID_ROOT, dicom, hospital, write
from media import blobs
from media_files import opened_in, saved

from auditfolio.experiments.data.readers.tables import fetch_all
from auditfolio.experiments.data.table_info import DICOM_PATIENT
from auditfolio.study import Domain


def table_of(folder, *files, **columns):
    """The table that is read for files with these tags."""
    for row, tags in enumerate(files):
        write(dicom(np.zeros((2, 2), np.uint8), **tags), folder / f"{row}.dcm")
    names = [f"{row}.dcm" for row in range(len(files))]
    pd.DataFrame({"image": names, "y": 0} | columns).to_csv(folder / "t.csv", index=False)
    domain = Domain.model_validate({"data": "t.csv", "image": "image", "target": "y"})
    return fetch_all(domain, folder, None)[0].table


def test_ages_are_in_years(tmp_path):
    dates = {"PatientBirthDate": "19600615", "StudyDate": "20200614"}
    table = table_of(
        tmp_path,
        *({"PatientAge": age} for age in ("045Y", "006M", "026W", "073D", "51", "old")),
        dates,
        dates | {"StudyDate": "20200615"},
        dates | {"PatientAge": "030Y"},
        dates | {"PatientAge": "999Y"},
        dates | {"PatientBirthDate": "19000101"},
        dates | {"PatientBirthDate": "20200614"},
    )
    expected = [45, 0.5, 0.5, 0.2, 51, np.nan, 59, 60, 30, 59, np.nan, np.nan]
    assert np.array_equal(table["age"], expected, equal_nan=True)


def test_a_column_needs_its_tag_and_gives_way_to_the_tables_own(tmp_path):
    tags = {"PatientSex": "F", "Manufacturer": "Acme", "ManufacturerModelName": "X1", "InstitutionName": ""}
    table = table_of(tmp_path, tags, {"Manufacturer": "Acme"}, Sex=["woman", "man"])
    assert list(table) == ["image", "y", "Sex", "scanner"]
    assert table["scanner"].tolist() == ["Acme X1", "Acme"]


def test_an_id_belongs_to_its_issuer(tmp_path):
    pairs = [("1", "A"), ("1", "B"), ("1", "A"), ("2", "A"), ("2", ""), ("", "A"), ("Anonymous", "A")]
    table = table_of(tmp_path, *({"PatientID": id, "IssuerOfPatientID": issuer} for id, issuer in pairs))
    assert pd.factorize(table[DICOM_PATIENT])[0].tolist() == [0, 1, 0, 2, 2, -1, -1]


@pytest.mark.parametrize(
    ("tags", "people"),
    [
        (lambda row: {}, 60),
        (lambda row: {"PatientID": ""}, 120),
        (lambda row: {"PatientID": "P1", "PatientSex": "", "PatientBirthDate": ""}, 120),
        (lambda row: {"PatientID": "P1", "StudyInstanceUID": UID_ROOT}, None),
        (lambda row: {"PatientID": "", "StudyInstanceUID": f"{UID_ROOT}.{row // 3}"}, 40),
        (lambda row: {"PatientID": "TRIAL"} if row < 40 else {}, 80),
    ],
)
def test_a_placeholder_id_merges_nobody(tmp_path, tags, people):
    hospital(tmp_path / "scans", tags=tags)
    audit = opened_in(tmp_path, "scans", target={"column": "label", "positive": "ill"})
    assert audit.card.counts.people == people
    assert len(np.unique(audit.dataset.test.people)) == (people or 120)


@pytest.mark.parametrize(
    ("column", "study", "people"),
    [("who", {"id": "who"}, 30), ("patient_id", {}, 30), ("who", {"one_row_per_person": True}, None)],
)
def test_the_study_and_a_coarser_column_overrule_the_tags(tmp_path, column, study, people):
    table = hospital(tmp_path / "scans").assign(**{column: np.arange(120) // 4})
    table.to_csv(tmp_path / "table.csv", index=False)
    assert opened_in(tmp_path, **study).card.counts.people == people


def test_an_index_other_formats_and_files_that_are_left_out_do_no_harm(tmp_path):
    table = hospital(tmp_path / "scans", suffix=".IMA")
    write(dicom(np.zeros((2, 2), np.uint8)), tmp_path / "scans/DICOMDIR")
    assert opened_in(tmp_path, "scans", target={"column": "label", "positive": "ill"}).card.counts.read == 120
    (tmp_path / "bad.dcm").write_bytes(b"damaged")
    lost = pd.DataFrame({"image": ["bad.dcm", "absent.dcm"], "y": 0, "state": "lost"})
    pd.concat([table, saved(blobs(10, seed=1), tmp_path), lost]).to_csv(tmp_path / "table.csv", index=False)
    assert opened_in(tmp_path, leave_out={"state": ["lost"]}).card.counts.people == 70
