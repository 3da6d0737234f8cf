import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from auditfolio.cli import main
from auditfolio.study_file import load_study
from support import loans, published

INIT = ["init", "my loans.csv", "--target", "status: now", "--positive", "no", "--sensitive", "AGE"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.get_dummies(loans(), columns=["job"]).rename(
        columns={"y": "status: now", "amount": "amount, #"}
    )
    table = table.assign(patient_id=table.index // 2 + 5000).replace({"status: now": {1: "no", 0: "yes"}})
    table.to_csv("my loans.csv", index=False)


def test_the_study_builds_unchanged_and_does_not_guess_what_is_good(tmp_path):
    assert main(INIT) == 0
    domain = load_study("audit.yml").domains["my loans"]
    assert (domain.id, domain.target.positive, domain.target.positive_is) == ("patient_id", ["no"], None)
    assert domain.sensitive["AGE"].bands and len(domain.columns["job"].one_hot) == 3
    assert (
        main(["build", "--jobs", "1", "--model", "xgboost", "--analysis", "fairness", "--analysis", "lewis"])
        == 0
    )
    assert "positive_is" in published(tmp_path).one("impact_ratio")["text"]


def test_the_suggestions_work_when_uncommented():
    assert main(INIT) == 0
    text = re.sub(
        r"# (actions:|  (sex|income|'amount))", r"\1", Path("audit.yml").read_text(encoding="utf-8")
    )
    Path("audit.yml").write_text(text, encoding="utf-8")
    domain = load_study("audit.yml").domains["my loans"]
    assert list(domain.sensitive) == ["AGE", "sex"] and set(domain.actions) == {"income", "amount, #"}


def test_it_never_overwrites(capsys):
    Path("audit.yml").write_text("mine")
    assert main([*INIT, "--github"]) == 2
    assert Path("audit.yml").read_text() == "mine" and not Path(".github").exists()


def test_a_setting_settles_what_is_ambiguous(capsys):
    Path("my loans.csv").write_text(Path("my loans.csv").read_text(), encoding="utf-16")
    assert main(INIT) == 2 and "--set" in capsys.readouterr().err and not Path("audit.yml").exists()
    assert main([*INIT, "--set", "encoding=utf-16"]) == 0


def test_the_workflow_builds_checks_and_then_publishes():
    assert main([*INIT, "--github"]) == 0
    jobs = yaml.safe_load(Path(".github/workflows/audit.yml").read_text())["jobs"]
    commands = [step["run"] for step in jobs["audit"]["steps"] if "run" in step]
    assert commands[1] == "auditfolio build" and commands[2].startswith("auditfolio check --markdown")
    assert jobs["publish"]["needs"] == "audit"


def test_the_workflow_keeps_nothing_of_a_build_that_breached_its_gates():
    assert main(["init", "--github"]) == 0
    steps = yaml.safe_load(Path(".github/workflows/audit.yml").read_text())["jobs"]["audit"]["steps"]
    gates = next(place for place, step in enumerate(steps) if "auditfolio check" in step.get("run", ""))
    before, after = (
        [step["uses"].partition("@")[0] for step in part if "uses" in step]
        for part in (steps[:gates], steps[gates:])
    )
    assert before == ["actions/checkout", "actions/setup-python", "actions/cache/restore"]
    assert after == ["actions/cache/save", "actions/upload-pages-artifact"]
    # Only a named bash fails a pipe whose first command failed.
    assert steps[gates]["shell"] == "bash"
    assert not re.search(r"always\(|cancelled\(|failure\(|continue-on-error", str(steps))
    assert steps[gates - 1]["env"].keys() == {"KAGGLE_API_TOKEN", "KAGGLE_USERNAME", "KAGGLE_KEY"}


def test_the_tutorial_runs_as_written(tmp_path):
    tutorial = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    steps = re.findall(r"`([\w.]+)`:\n\n```(?:python|yaml)\n(.*?)```|```sh\n(.*?)```", tutorial, re.DOTALL)
    for name, content, commands in steps:
        if name:
            Path(name).write_text(content, encoding="utf-8")
        for line in commands.splitlines():
            expected = 1 if "# exits with 1" in line else 0
            done = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)
            assert done.returncode == expected, line + done.stdout + done.stderr
    found = published(tmp_path)
    assert {item["analysis"] for item in found.where("status", verdict="not_applicable")} == {
        "baselines",
        "robustness",
    }
    assert not found.where(verdict="failed")
    assert found.where("plan", model="production") and found.where(feature="afam", verdict="disparity")
    assert Path(".github/workflows/audit.yml").exists()
