"""Work is done once, and never kept past a change to what it rests on."""

import os
import subprocess
import sys

import joblib
import pytest

from auditfolio.experiments.user_code import foreign_code
from support import command, loan_pipeline, loan_risk, loans, published, write_study

QUICK = {"models": ["lightgbm"], "analyses": ["performance", "fairness"], "sensitive": ["sex"]}
SCORING = """
import pathlib
import weights

class Model:
    def predict_proba(self, frame):
        shift = float(pathlib.Path(__file__).with_name("shift.txt").read_text())
        return (frame["amount"] * weights.SLOPE + shift).to_numpy()

model = Model()
"""


def work(folder, capsys, *options):
    capsys.readouterr()
    assert command("run", folder, *options) == 0
    lines = capsys.readouterr().err.splitlines()
    return sorted(line.partition("] ")[2].partition(":")[0] for line in lines if "] " in line)


def test_only_what_changed_is_done_again(tmp_path, capsys):
    # With the features listed, another sensitive column leaves the model as it is.
    quick = QUICK | {"features": ["income", "amount", "age"]}
    write_study(tmp_path, loans(), **quick)
    everything = work(tmp_path, capsys)
    assert everything == ["d / lightgbm", "d / lightgbm / fairness", "d / lightgbm / performance"]
    assert work(tmp_path, capsys) == []
    write_study(tmp_path, loans(), {"title": "Another"}, **quick, columns={"age": {"label": "years"}})
    assert work(tmp_path, capsys) == []
    write_study(tmp_path, loans(), **quick | {"sensitive": ["job"]})
    # What may be published of the totals depends on the groups.
    assert work(tmp_path, capsys) == everything[1:]
    write_study(tmp_path, loans(), **quick | {"sensitive": ["job"]}, tolerance={"ratio": 0.9})
    assert work(tmp_path, capsys) == ["d / lightgbm / fairness"]
    write_study(tmp_path, loans().replace({"age": {20: 21}}), **quick | {"sensitive": ["job"]})
    assert work(tmp_path, capsys) == everything


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_change_to_a_models_code_or_to_a_file_it_reads_is_seen(tmp_path, jobs):
    (tmp_path / "scoring.py").write_text(SCORING)
    models = [{"name": "m", "python": "scoring:model", "threshold": 0.5}]
    write_study(tmp_path, loans(), models=models, analyses=["partial_dependence"], features=["amount"])
    for slope, shift in ((1e-4, 0.1), (2e-5, 0.1), (2e-5, 0.3)):
        (tmp_path / "weights.py").write_text(f"SLOPE = {slope:.5f}")
        (tmp_path / "shift.txt").write_text(str(shift))
        assert command("build", tmp_path, "--jobs", jobs) == 0
        point = published(tmp_path).where("mean_prediction")[3]
        assert point["value"] == pytest.approx(point["at"] * slope + shift)


def test_a_new_model_file_is_seen(tmp_path, capsys):
    write_study(tmp_path, loans(), models=[{"name": "m", "file": "m.joblib"}], analyses=["performance"])
    for seed in (1, 2):
        joblib.dump(loan_pipeline(loans(seed=seed)), tmp_path / "m.joblib")
        assert work(tmp_path, capsys) == ["d / m / performance"]
        assert work(tmp_path, capsys) == []


def test_a_saved_model_of_the_users_own_class_is_asked_again(tmp_path):
    (tmp_path / "scoring.py").write_text(SCORING)
    (tmp_path / "weights.py").write_text("SLOPE = 1e-5")
    save = "import pickle, scoring; pickle.dump(scoring.model, open('m.pkl', 'wb'))"
    subprocess.run([sys.executable, "-B", "-c", save], cwd=tmp_path, check=True)
    models = [{"name": "m", "file": "m.pkl", "threshold": 0.5}]
    write_study(tmp_path, loans(), models=models, analyses=["performance"])
    for shift, flagged in ((0.1, 0), (0.8, 1)):
        (tmp_path / "shift.txt").write_text(str(shift))
        assert command("build", tmp_path) == 0
        assert published(tmp_path).one("selection_rate")["value"] == flagged


def test_a_pipeline_of_library_parts_is_vouched_for_by_its_file():
    assert not foreign_code(loan_pipeline(loans()))


def test_a_partial_run_keeps_another_domain_only_while_it_is_current(tmp_path):
    domain = {"target": "y", "models": [{"name": "m", "scores": "score"}], "analyses": ["performance"]}
    study = {"domains": {"one": domain | {"data": "table.csv"}, "two": domain | {"data": "two.csv"}}}
    write_study(tmp_path, loans().assign(score=loan_risk), study)
    loans(seed=1).assign(score=loan_risk).to_csv(tmp_path / "two.csv")

    def domains(*options):
        assert command("build", tmp_path, *options) == 0
        return {finding["domain"] for finding in published(tmp_path)}

    assert domains() == domains("--domain", "one") == {"one", "two"}
    loans(seed=2).assign(score=loan_risk).to_csv(tmp_path / "two.csv")
    assert domains("--domain", "one") == {"one"}


def test_a_partial_run_fits_only_what_it_needs_and_a_later_run_the_rest(tmp_path, capsys):
    write_study(tmp_path, loans(), models=["tree", "lightgbm"], analyses=["performance", "baselines"])
    assert work(tmp_path, capsys, "--model", "tree", "--analysis", "performance") == [
        "d / tree",
        "d / tree / performance",
    ]
    assert "d / gam" in work(tmp_path, capsys)
    (tmp_path / "build/cache/d/lightgbm.model").unlink()
    write_study(tmp_path, loans(), models=["tree", "lightgbm"], analyses=["performance"])
    assert work(tmp_path, capsys, "--model", "tree") == []
    assert "d / lightgbm" in work(tmp_path, capsys)


def test_help_a_study_error_and_an_unchanged_run_import_no_learning_library(tmp_path):
    write_study(tmp_path, loans(), **QUICK)
    (tmp_path / "wrong.yml").write_text("domain: 1")
    start = [sys.executable, "-X", "importtime", "-m", "auditfolio"]
    subprocess.run([*start, "run", "--jobs", "1"], cwd=tmp_path, capture_output=True, check=True)
    for arguments in (["--help"], ["build", "wrong.yml"], ["run"]):
        done = subprocess.run(
            [*start, *arguments], cwd=tmp_path, capture_output=True, text=True, env=os.environ
        )
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "auditfolio.cli" in imported
        assert not imported & {
            "pandas",
            "sklearn",
            "scipy",
            "numba",
            "lightgbm",
            "xgboost",
            "jax",
            "shap",
            "dowhy",
        }
