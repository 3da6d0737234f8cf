"""What users stored with a release must open whole. The samples stand for their files: never remake them."""

import re
import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest

from auditfolio.cli import main
from support import build_findings, command

FORMAT_2 = Path(__file__).parent / "format_2"


def test_artifacts_of_format_2_render_to_the_same_findings(tmp_path, capsys):
    shutil.copytree(FORMAT_2 / "artifacts", tmp_path / "build/artifacts")
    assert command("render", tmp_path) == 0
    assert main(["diff", str(FORMAT_2 / "findings.json"), str(tmp_path / "build/site/findings.json")]) == 0
    assert "Nothing changed" in capsys.readouterr().out


@pytest.mark.parametrize("path", sorted(FORMAT_2.glob("alternatives/*.joblib")), ids=lambda path: path.stem)
def test_a_saved_alternative_of_format_2_still_makes_its_predictions(path):
    """The release that saved the alternatives recorded their predictions for the first 200 loans."""
    expected = pd.read_csv(FORMAT_2 / "alternatives/predictions.csv")
    rows = pd.read_csv(FORMAT_2 / "loans.csv").head(len(expected))
    model = joblib.load(path)
    assert model.predict_proba(rows)[:, 1] == pytest.approx(expected[f"{path.stem} probability"], abs=1e-9)
    assert model.predict(rows).tolist() == expected[f"{path.stem} decision"].tolist()


def test_a_lone_site_of_format_2_passes_no_gate_without_evidence(tmp_path, capsys):
    (tmp_path / "build/site").mkdir(parents=True)
    shutil.copy(FORMAT_2 / "findings.json", tmp_path / "build/site")
    shutil.copy(FORMAT_2 / "audit.yml", tmp_path)
    assert command("check", tmp_path) == 1
    statuses = re.findall(r"^[A-Z]{4,}", capsys.readouterr().out, re.MULTILINE)
    assert statuses == ["PASSED", "BREACHED", "UNDECIDED"]


def test_a_study_of_format_2_builds_over_its_old_artifacts_and_with_its_old_findings(tmp_path):
    shutil.copytree(FORMAT_2, tmp_path, dirs_exist_ok=True)
    shutil.copytree(FORMAT_2 / "artifacts", tmp_path / "build/artifacts")
    (tmp_path / "build/artifacts/.auditfolio").touch()
    with (tmp_path / "audit.yml").open("a", encoding="utf-8") as study:
        study.write("history: [findings.json]\n")
    draft = build_findings(tmp_path, "--analysis", "performance", "--analysis", "fairness")
    assert not draft.failed and "history.md" in draft.files
    assert [result.status for result in draft.gates] == ["passed", "breached", "undecided"]


def test_column_settings_saved_in_format_2_have_the_newer_fields():
    reader = joblib.load(FORMAT_2 / "alternatives/1-sex-blind.joblib").reader
    assert {settings.personal for settings in reader.columns.values()} == {None}
