"""A package adds an analysis and a model through entry points, and edits nothing of ours."""

import html
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import loans, published, write_study


def test_a_package_adds_an_analysis_and_a_model(tmp_path):
    package = (
        shutil.copytree(Path(__file__).parents[1] / "extension", tmp_path / "installed") / "audit_extras"
    )
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(package.parent), *sys.path]),
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def call(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "auditfolio", *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        redone = [
            line.partition("] ")[2].partition(":")[0] for line in done.stderr.splitlines() if "] " in line
        ]
        return done.returncode, redone, done.stdout + done.stderr

    def page(name):
        return html.unescape((tmp_path / "build/site" / name).read_text(encoding="utf-8"))

    gates = [{"analysis": "workload", "verdict": "overloaded"}]
    analyses = ["performance", "partial_dependence", "what_if", "workload"]
    write_study(
        tmp_path,
        loans(),
        {"gates": gates},
        models=["neighbours"],
        analyses=analyses,
        capacity=0.1,
        publish={"model": True},
    )
    assert call("build", "--jobs", "1")[0] == 0
    found = published(tmp_path)
    flagged = found.one("flagged", analysis="workload")
    assert (flagged["value"], flagged["capacity"]) == (found.one("selection_rate")["value"], 0.1)
    assert found.one("auc")["value"] > 0.7 and found.where("mean_prediction")
    sentence = f"Nearest neighbours flags {flagged['value']:.0%}"
    assert sentence in page("results/d/workload.html") and sentence in page("index.html")
    status, _, said = call("check")
    assert status == 1 and sentence in said

    with (package / "run.py").open("a") as source:
        source.write("# Edited.\n")
    assert call("check")[0] == 2
    assert call("run", "--jobs", "1")[:2] == (0, ["d / neighbours / workload"])

    (package / "view.py").write_text("def describe(finding, words): return 1 / 0\nanswer = describe\n")
    status, redone, said = call("build", "--jobs", "1")
    assert (status, redone) == (1, []) and "ZeroDivisionError" in said
    assert published(tmp_path).one("status", analysis="workload")["verdict"] == "failed"
    assert "AUC" in page("results/d/performance.html") and call("check")[0] == 1
