"""Gates are judged on exact figures, which only the private folder or a confidential audit holds."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml
from fairlearn import metrics as fairlearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn import metrics

from auditfolio.cli import main
from support import (
    HIRING,
    LOAN_QUESTIONS,
    Found,
    analyse,
    build_findings,
    command,
    hires,
    loan_risk,
    loans,
    published,
    supplied,
    write_study,
)

SCORES = [{"name": "m", "scores": "p"}]
LIMIT = {"analysis": "fairness", "metric": "false_positive_rate", "max": 0.3}
EXACT = {"exact": True}
DOMAIN = {"models": SCORES, "sensitive": ["age"], "analyses": ["fairness"]}


def nearly_all_flagged():
    """All but eight of the old are flagged, so their error rates cannot be published."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": np.repeat(["old", "young", "middle"], [600, 1200, 1200])})
    table["p"] = expit(rng.normal(size=3000) - 2).round(3)
    table["y"] = (rng.random(3000) < table.p).astype(int)
    table.loc[8:599, "p"] = 0.9
    old_negatives = table[(table.age == "old") & (table.y == 0)]
    return table, (old_negatives.p >= 0.5).mean()


def text_of(folder):
    return "\n".join(path.read_text(errors="ignore") for path in folder.rglob("*") if path.is_file())


def test_a_withheld_figure_breaches_a_limit_and_stays_private(tmp_path, capsys):
    table, rate = nearly_all_flagged()
    write_study(tmp_path, table, {"gates": [LIMIT]}, **DOMAIN)
    assert command("build", tmp_path) == 0
    assert published(tmp_path).one("false_positive_rate", group="old")["withheld"]
    assert command("check", tmp_path) == 1

    out = tmp_path / "build"
    private = json.loads((out / "private/d/m/fairness.json").read_text())["findings"]
    assert Found(private).one("false_positive_rate", group="old")["value"] == pytest.approx(rate)
    assert (out / "private/.gitignore").read_text() == "*\n"
    public = "".join(
        [*capsys.readouterr(), text_of(out / "artifacts"), (out / "site/index.html").read_text()]
    )
    public += (out / "site/findings.json").read_text()
    assert "beyond the limit" in public
    assert f"{rate:.8f}"[:8] not in public and f"{rate:.1%}" not in public

    # A gate that is edited after the build is judged on the same exact figures.
    write_study(tmp_path, table, {"gates": [LIMIT | {"max": float(rate) + 0.005}]}, **DOMAIN)
    assert command("check", tmp_path) == 0
    shutil.rmtree(out / "private")
    assert command("check", tmp_path) == 2 and "not in the private folder" in capsys.readouterr().out


def test_a_build_from_cached_artifacts_measures_again_what_its_gates_need(tmp_path):
    table, _ = nearly_all_flagged()
    write_study(tmp_path, table, {"gates": [LIMIT | {"max": 1}]}, **DOMAIN)
    assert command("run", tmp_path) == 0
    for name in ("private", "cache"):
        shutil.rmtree(tmp_path / "build" / name)
    write_study(tmp_path, table, {"gates": [LIMIT]}, **DOMAIN)
    build_findings(tmp_path)
    assert command("check", tmp_path) == 1


def test_a_slow_analysis_gets_exact_figures_once_a_gate_needs_them(tmp_path):
    domain = {"models": [supplied(loan_risk)], "analyses": ["recourse"], **LOAN_QUESTIONS}
    write_study(tmp_path, loans(), **domain)
    build_findings(tmp_path)
    gate = {"analysis": "recourse", "metric": "coverage", "min": 0.999999, "feature": "sex"}
    write_study(tmp_path, loans(), {"gates": [gate]}, **domain)
    assert command("check", tmp_path) == 2
    build_findings(tmp_path)
    assert (tmp_path / "build/private/d/model/recourse.json").exists()


def test_a_breach_by_a_few_people_does_not_name_them(tmp_path, capsys):
    gate = {"analysis": "fairness", "metric": "selection_rate", "max": 0.9}
    write_study(tmp_path, hires(("F", 30, 100), ("M", 30, 100), ("X", 4, 4)), {"gates": [gate]}, **HIRING)
    draft = build_findings(tmp_path)
    assert command("check", tmp_path) == 1
    assert "rare" not in capsys.readouterr().out and "group" not in draft.gates[0].breaches[0].record


def test_a_lone_site_is_checked_by_its_stored_verdicts(tmp_path, capsys):
    table, _ = nearly_all_flagged()
    write_study(tmp_path, table, {"gates": [LIMIT]}, **DOMAIN)
    build_findings(tmp_path)
    for name in ("artifacts", "private", "cache"):
        shutil.rmtree(tmp_path / "build" / name)

    def checked(table, gate, **domain):
        write_study(tmp_path, table, {"gates": [gate]}, **DOMAIN | domain)
        return command("check", tmp_path), "".join(capsys.readouterr())

    assert checked(table, LIMIT)[0] == 1
    for arguments, domain, cause in [
        ((table, LIMIT | {"max": 1}), {}, "built without this gate"),
        ((table.assign(p=1 - table.p), LIMIT), {}, "the table under data changed"),
        ((table, LIMIT), {"tolerance": {"difference": 0.2}}, "its settings changed"),
    ]:
        status, said = checked(*arguments, **domain)
        assert status == 2 and cause in said
    write_study(tmp_path, table, {"gates": [LIMIT]}, **DOMAIN)
    (tmp_path / "table.csv").unlink()
    assert command("check", tmp_path) == 1 and "was not compared" in capsys.readouterr().out


@settings(max_examples=10)
@given(st.integers(60, 900), st.integers(1, 9), st.sampled_from([1, 2, 6]), st.integers(0, 2**32))
def test_exact_figures_equal_those_of_scikit_learn_scipy_and_fairlearn(rows, few, decimals, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"sex": rng.choice(["F", "M"], rows), "p": rng.beta(2, 2, rows).round(decimals)})
    table["y"] = (rng.random(rows) < table.p).astype(int)
    table.loc[: few - 1, "sex"] = "X"
    domain = {"models": SCORES, "sensitive": ["sex"], "publish": EXACT}
    overall, by_group = (analyse(name, table, **domain) for name in ("performance", "fairness"))
    y, p, flagged = table.y, table.p, table.p >= 0.5
    for metric, expected in {
        "auc": metrics.roc_auc_score(y, p),
        "brier": metrics.brier_score_loss(y, p),
        "accuracy": metrics.accuracy_score(y, flagged),
        "precision": metrics.precision_score(y, flagged),
        "true_positive_rate": metrics.recall_score(y, flagged),
        "false_positives": metrics.confusion_matrix(y, flagged)[0, 1],
        "ks": ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic,
    }.items():
        assert overall.one(metric).value == pytest.approx(expected, abs=1e-12)
    frame = fairlearn.MetricFrame(
        metrics=fairlearn.selection_rate, y_true=y, y_pred=flagged * 1, sensitive_features=table.sex
    )
    for group, expected in frame.by_group.items():
        assert by_group.one("selection_rate", group=group).value == pytest.approx(expected, abs=1e-12)
    assert not any(item.withheld or item.set_aside or item.reference_set_aside for item in overall + by_group)


@pytest.fixture(scope="module")
def confidential(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confidential")
    table = loans(900)
    table.loc[:2, "sex"] = "X"
    table["month"] = np.resize(["2025-01", "2025-02", "2025-03"], 900)
    (folder / "notes.md").write_text("---\ntitle: Notes\n---\n# Notes\n")
    study = {"gates": [LIMIT | {"max": 0.01}], "site": {"pages": ["notes.md"]}}
    models = [supplied(loan_risk)]
    write_study(folder, table, study, models=models, publish=EXACT, time="month", **LOAN_QUESTIONS)
    assert command("build", folder) == 0
    return folder


def test_no_analysis_of_a_confidential_audit_withholds_or_sets_aside(confidential):
    findings = published(confidential)
    assert findings.where(group="X", analysis="fairness", metric="selection_rate")[0]["n"] == 3
    assert not [item for item in findings if {"withheld", "set_aside", "reference_set_aside"} & set(item)]


def test_every_page_of_a_confidential_audit_is_marked_and_git_ignores_it(confidential):
    out = confidential / "build"
    pages = [*(out / "site").rglob("*.html"), *(out / "plots").rglob("*.html")]
    assert len(pages) > 30 and all("Confidential" in page.read_text(encoding="utf-8") for page in pages)
    assert 'class="confidential"' in (out / "site/notes/notes.html").read_text(encoding="utf-8")
    for name in ("site", "plots", "pages", "artifacts"):
        assert (out / name / ".gitignore").read_text() == "*\n"


def test_a_confidential_audit_reaches_no_log_in_ci_and_no_public_history(
    confidential, tmp_path, monkeypatch, capsys
):
    findings = str(confidential / "build/site/findings.json")
    write_study(tmp_path, loans().assign(p=loan_risk), {"history": [findings]}, models=SCORES)
    assert command("run", tmp_path) == 2 and "confidential" in capsys.readouterr().err
    monkeypatch.setenv("CI", "true")
    assert command("check", confidential) == 1 and "%" not in capsys.readouterr().out
    assert main(["diff", findings, findings]) == 2
    monkeypatch.setenv("GITHUB_WORKFLOW_REF", "owner/repository/.github/workflows/audit.yml@refs/heads/main")
    assert command("run", confidential) == 2 and "may publish it" in capsys.readouterr().err


def test_the_generated_workflow_keeps_and_publishes_only_a_public_build(confidential, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--github"]) == 0
    jobs = yaml.safe_load((tmp_path / ".github/workflows/audit.yml").read_text())["jobs"]
    steps = jobs["audit"]["steps"]
    leaving = [step for step in steps if any(word in step.get("uses", "") for word in ("save", "upload"))]
    assert len(leaving) == 2 and all(
        "steps.audience.outputs.public == 'true'" in step["if"] for step in leaving
    )
    assert {step["with"]["path"] for step in leaving} == {"build/artifacts", "build/site"}
    assert "needs.audit.outputs.public == 'true'" in jobs["publish"]["if"]

    script = next(step["run"] for step in steps if step.get("id") == "audience")
    for folder, expected in ((confidential, ""), (tmp_path, "public=true\n")):
        (output := tmp_path / "output").write_text("")
        subprocess.run(["bash", "-ec", script], cwd=folder, env={"GITHUB_OUTPUT": str(output)}, check=True)
        assert output.read_text() == expected
