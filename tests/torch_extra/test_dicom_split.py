"""The split of DICOM files by patient, for a network that is trained on them."""

import numpy as np
from dicom_files import SITES, hospital
from media_files import opened_in

from auditfolio.experiments.data.table_info import DICOM_PATIENT


def test_a_patient_stays_on_one_side_of_the_split(tmp_path):
    hospital(tmp_path / "scans", 200, suffix="").to_csv(tmp_path / "table.csv", index=False)
    audit = opened_in(tmp_path, models=["cnn"], sensitive=["sex"], strata=["site", "scanner"])
    parts = audit.loaded.rows.parts
    assert len(set(parts)) == 3 and np.array_equal(parts[::2], parts[1::2])
    assert audit.card.counts.people_by == [DICOM_PATIENT] and DICOM_PATIENT in audit.card.columns_left_out
    assert set(audit.loaded.dataset.strata[0].labels) == set(SITES)


def test_a_patient_in_both_tables_is_not_trained_on(tmp_path):
    table = hospital(tmp_path / "scans", 200, tags=lambda row: {"InstitutionName": ""} if row > 140 else {})
    table[:141].to_csv(tmp_path / "table.csv", index=False)
    table[141:].to_csv(tmp_path / "test.csv", index=False)
    audit = opened_in(tmp_path, models=["cnn"], test_data="test.csv")
    assert np.flatnonzero(~audit.loaded.rows.kept).tolist() == [140]
