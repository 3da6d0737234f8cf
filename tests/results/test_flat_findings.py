import json

import pytest

from auditfolio.findings import Finding, FlatFinding, known_fields
from auditfolio.results.artifacts import EarlierAudit, read_findings


def test_a_misspelt_field_is_an_error_and_an_absent_one_is_none():
    finding = Finding(metric="auc", verdict="suspect").flat()
    assert finding.verdict == "suspect" and finding.value is None
    with pytest.raises(AttributeError, match="verdcit"):
        _ = finding.verdcit
    with pytest.raises(AttributeError, match="verdcit"):
        known_fields(finding, ["verdcit"])
    with pytest.raises(TypeError, match="verdcit"):
        finding.updated(verdcit="passed")


def test_every_field_of_a_finding_can_be_read_from_its_record():
    assert set(Finding.model_fields) - set(FlatFinding.__annotations__) == {"detail"}


def test_unknown_details_and_the_order_of_keys_survive_reading_and_writing(tmp_path):
    record = {"metric": "wobble", "model": None, "value": 1, "record": [1, 2], "is": None, "verdict": "shaky"}
    path = tmp_path / "findings.json"
    path.write_text(json.dumps({"format": 3, "findings": [record]}), encoding="utf-8")
    audit = EarlierAudit(name="last", findings=read_findings(path).findings)
    written = audit.model_dump_json(exclude_none=True)
    assert json.dumps(record, separators=(",", ":")) in written
    assert EarlierAudit.model_validate_json(written) == audit
