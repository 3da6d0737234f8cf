"""What users stored with a release must open whole. The samples stand for their files: never remake them."""

import json
import pickletools
import re
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import joblib
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditfolio import pickling
from auditfolio.cli import main
from auditfolio.errors import UserError
from auditfolio.results import stored_names
from auditfolio.site_builder.output.render import draft_site
from auditfolio.specs.registry import MODELS
from support import build_findings, command, loan_pipeline, loans, opened, write_study

FORMAT_2 = Path(__file__).parents[1] / "format_2"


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


def test_a_supplied_model_in_an_alternative_of_format_2_is_audited_under_file(tmp_path):
    """It holds a scikit-learn pipeline, in an adapter whose module has moved."""
    path = FORMAT_2 / "alternatives/supplied-blind.joblib"
    expected = pd.read_csv(FORMAT_2 / "alternatives/predictions.csv")
    rows = pd.read_csv(FORMAT_2 / "loans.csv").head(len(expected))
    model = opened(rows, models=[{"name": "m", "file": str(path)}]).models["m"]
    assert model.scores == pytest.approx(expected["supplied-blind probability"], abs=1e-9)


def test_a_new_alternative_proves_that_it_still_gives_its_scores(tmp_path, monkeypatch):
    table = loans().fillna(30)
    table["y"] |= (table["sex"] == "F") & (table["age"] > 45)
    x = table.drop(columns="y")
    encode = make_column_transformer((OneHotEncoder(), ["job", "sex"]), remainder=StandardScaler())
    joblib.dump(make_pipeline(encode, LogisticRegression()).fit(x, table["y"]), tmp_path / "m.joblib")
    models = [{"name": "m", "file": "m.joblib"}]
    write_study(tmp_path, table, models=models, sensitive=["sex"], analyses=["alternatives"])
    assert command("run", tmp_path) == 0
    (path,) = (tmp_path / "build/alternatives").rglob("*-blind*.joblib")
    saved = [{"name": "alternative", "file": str(path)}]
    # An upgrade of scikit-learn, which at first changes no prediction.
    monkeypatch.setattr(sklearn, "__version__", "9.0.0")
    assert "for 50 synthetic rows" in str(opened(table, models=saved).models["alternative"].card.checks)
    decision_function = LogisticRegression.decision_function
    monkeypatch.setattr(
        LogisticRegression, "decision_function", lambda *given: 1.1 * decision_function(*given)
    )
    with pytest.raises(UserError, match=r"no longer gives the scores.*environment"):
        opened(table, models=saved)
    with pytest.raises(UserError, match="no longer gives the scores"):
        joblib.load(path).predict(x)


def import_paths_in(data):
    """Our modules that a pickle names, in itself or in the pickles that it holds as bytes."""
    found = set()
    for _, argument, _ in pickletools.genops(data):
        if isinstance(argument, bytes) and argument.startswith(b"\x80\x05\x95"):
            found |= import_paths_in(argument)
        elif isinstance(argument, str) and argument.startswith("auditfolio."):
            found.add(argument)
    return found


@pytest.mark.parametrize("name", stored_names.LOCATIONS)
def test_each_permanent_name_leads_to_where_its_class_is_defined(name):
    location = stored_names.LOCATIONS[name]
    thing = resolve_name(location)
    assert f"{thing.__module__}:{thing.__qualname__}" == location
    if name in stored_names.RENAMED_FIELDS:
        assert thing.__setstate__ is pickling.restore_fields


def test_a_new_alternative_of_any_model_names_no_module_that_may_move(tmp_path):
    table = loans(2400)
    table["y"] |= (table["sex"] == "F") & (table["age"] > 45)
    table[1200:].to_csv(tmp_path / "test.csv", index=False)
    joblib.dump(loan_pipeline(table[:1200]), tmp_path / "m.joblib")
    trained = [name for name, spec in MODELS.items() if spec.medium == "table"]
    write_study(
        tmp_path,
        table[:1200],
        test_data="test.csv",
        models=[{"name": "m", "file": "m.joblib"}, *trained],
        features=["income", "amount", "age", "job", "sex"],
        sensitive=["sex"],
        analyses=["alternatives"],
    )
    assert command("run", tmp_path) == 0
    paths = list((tmp_path / "build/alternatives").rglob("*.joblib"))
    assert len({path.parent for path in paths}) == len(trained) + 1
    for path in paths:
        assert import_paths_in(path.read_bytes()) == {"auditfolio.pickling"}, path


def test_a_saved_alternative_opens_after_its_classes_have_moved_and_its_fields_are_renamed(
    tmp_path, monkeypatch
):
    expected = pd.read_csv(FORMAT_2 / "alternatives/predictions.csv")
    rows = pd.read_csv(FORMAT_2 / "loans.csv").head(len(expected))
    joblib.dump(joblib.load(FORMAT_2 / "alternatives/1-sex-blind.joblib"), tmp_path / "saved.joblib")
    (tmp_path / "moved_code.py").write_text(
        "from auditfolio.pickling import restore_fields\n"
        "class WithConstants:\n"
        "    __setstate__ = restore_fields\n"
        "    def __call__(self, x):\n"
        "        x[:, list(self.constants)] = list(self.constants.values())\n"
        "        return self.score(x)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(stored_names.LOCATIONS, "Held", "moved_code:WithConstants")
    monkeypatch.setitem(stored_names.RENAMED_FIELDS, "Held", {"values": "constants"})
    model = joblib.load(tmp_path / "saved.joblib")
    assert type(model.score).__name__ == "WithConstants"
    assert model.predict_proba(rows)[:, 1] == pytest.approx(expected["1-sex-blind probability"], abs=1e-9)


def test_an_alternative_of_format_2_opens_in_a_program_that_imports_only_joblib():
    code = (
        "import joblib, pandas, sys; "
        "print(sum(joblib.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[2], nrows=200))))"
    )
    files = [FORMAT_2 / "alternatives/supplied-blind.joblib", FORMAT_2 / "loans.csv"]
    printed = subprocess.run([sys.executable, "-c", code, *files], capture_output=True, check=True).stdout
    expected = pd.read_csv(FORMAT_2 / "alternatives/predictions.csv")
    assert int(printed) == expected["supplied-blind decision"].sum()


def test_an_alternative_from_a_later_version_is_refused_with_advice():
    with pytest.raises(UserError, match="Upgrade auditfolio"):
        pickling.restore("NotYetWritten", pickling.dumps({}))


def test_artifacts_in_a_folder_that_is_named_after_a_windows_device_still_render(tmp_path):
    shutil.copytree(FORMAT_2 / "artifacts", artifacts := tmp_path / "build/artifacts")
    for path in artifacts.rglob("*.json"):
        path.write_text(
            re.sub(r'"prices(["/])', r'"aux\1', path.read_text(encoding="utf-8")), encoding="utf-8"
        )
    (artifacts / "prices").rename(artifacts / "aux")
    findings = draft_site(artifacts).findings
    earlier = json.loads((FORMAT_2 / "findings.json").read_text(encoding="utf-8"))["findings"]
    count = sum(finding["domain"] == "prices" for finding in earlier)
    assert sum(finding.domain == "aux" for finding in findings) == count > 20
