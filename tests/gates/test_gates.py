import json

import joblib
import pytest

from auditfolio.cli import main
from auditfolio.commands.diff import HEADINGS
from auditfolio.gates import Gate, evaluate
from support import command, flat, loan_pipeline, loan_risk, loans, published, write_study

DOMAIN = {
    "models": [{"name": "vendor", "scores": "score"}],
    "sensitive": ["job"],
    "analyses": ["performance", "fairness", "shapley"],
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gated")
    gates = [{"analysis": "fairness", "verdict": "disparity"}]
    write_study(folder, loans(3000).assign(score=loan_risk), {"gates": gates}, **DOMAIN)
    assert command("build", folder) == 0
    return folder


@pytest.mark.parametrize(
    ("gate", "status", "message"),
    [
        ({"analysis": "performance", "metric": "auc", "min": 0.7}, 0, "PASSED performance auc: at least 0.7"),
        ({"analysis": "performance", "metric": "auc", "min": 0.95}, 1, "vendor has an AUC of"),
        ({"analysis": "performance", "metric": "lift", "at": 1, "min": 1.5}, 0, "lift (at 1): at least 1.5"),
        ({"analysis": "performance", "metric": "lift", "at": 10, "min": 1.5}, 1, "decile 10"),
        (
            {"analysis": "performance", "metric": "lift", "at": 11, "min": 1.5},
            2,
            "No finding has the at '11'",
        ),
        ({"analysis": "performance", "metric": "gini", "min": 50}, 2, "write 50% as 0.5"),
        ({"analysis": "fairness", "metric": "selection_rate", "max": 30}, 2, "write 30% as 0.3"),
        ({"analysis": "performance", "metric": "brier", "max": 0.01}, 1, "BREACHED"),
        ({"analysis": "fairness", "verdict": "disparity"}, 1, "job “none”"),
        (
            {"analysis": "fairness", "verdict": "disparity", "group": "self-employed"},
            0,
            "findings checked: 6",
        ),
        ({"analysis": "performance", "metric": "aucc", "min": 0.7}, 2, "Did you mean 'auc'"),
        (
            {"analysis": "fairness", "verdict": "disparity", "feature": "sex"},
            2,
            "matches no computed finding",
        ),
        ({"analysis": "fairness", "verdict": "disparity", "metric": "precision"}, 2, "no verdict"),
        ({"analysis": "fairness", "verdict": "disparty"}, 2, "Did you mean 'disparity'"),
        ({"analysis": "performance", "metric": "status", "min": 5}, 2, "no value to limit"),
        ({"analysis": "shapley", "metric": "mean_absolute", "max": 1}, 2, "Only scores"),
        ({"analysis": "recourse", "metric": "coverage", "min": 0.5}, 2, "matches no computed finding"),
    ],
)
def test_check(built, capsys, gate, status, message):
    write_study(built, loans(3000).assign(score=loan_risk), {"gates": [gate]}, **DOMAIN)
    assert command("check", built) == status
    assert message in "".join(capsys.readouterr())


def test_the_site_says_that_a_gate_is_breached(built):
    assert "verdict breached" in (built / "build/site/index.html").read_text(encoding="utf-8")


def test_diff_tells_change_from_noise(built, tmp_path, capsys):
    findings = published(built)
    for finding, shift in ((findings.one("auc"), -0.1), (findings.one("accuracy"), 0.002)):
        finding.update({name: finding[name] + shift for name in ("value", "low", "high")})
    findings.one("group_fairness", group="none").update(verdict="inconclusive")
    findings.one("brier").update(metric="<b>|new")
    old, new = built / "build/site/findings.json", tmp_path / "new.json"
    new.write_text(json.dumps({"format": 1, "findings": findings}))
    assert main(["diff", str(old), str(new), "--markdown"]) == 0
    sections = {block.partition(":")[0]: block for block in capsys.readouterr().out.split("### ")}
    assert "/ AUC" in sections["Changed by more than the margin of error"]
    assert "/ accuracy" in sections[HEADINGS["same_rows"]] and "Within the margin of error" not in sections
    assert "disparity →" in sections["Verdicts that changed"]
    assert "/ Brier score" in sections["Only in the old audit"]
    assert "&#60;b&#62;&#124;new" in sections["Only in the new audit"]
    assert main(["diff", str(old), str(old)]) == 0 and "Nothing changed" in capsys.readouterr().out
    assert main(["diff", str(old), str(built / "audit.yml")]) == 2


def finding(metric, model="m", analysis="fairness", **fields):
    return {"domain": "d", "model": model, "analysis": analysis, "metric": metric} | fields


FAIR = finding("group_fairness", value=0.0, verdict="within_tolerance")
DUE = {"d": {"fairness": ["m", "other"], "shortcuts": [None, "m"], "ale": ["m"]}}


@pytest.mark.parametrize(
    ("gate", "findings", "status"),
    [
        ({}, [FAIR, FAIR | {"model": "other"}], "passed"),
        ({}, [FAIR], "unmatched"),
        ({"model": "m"}, [FAIR], "passed"),
        ({}, [FAIR, FAIR | {"model": "other", "verdict": "too_few"}], "undecided"),
        ({}, [FAIR, finding("selection_rate", "other", value=0.3)], "unmatched"),
        ({}, [FAIR, finding("status", "other", verdict="not_applicable")], "unmatched"),
        ({}, [FAIR, finding("status", "other", verdict="failed")], "breached"),
        (
            {"analysis": "shortcuts", "verdict": "suspect", "model": "m"},
            [finding("leak", None, "shortcuts", value=1.0, verdict="suspect")],
            "breached",
        ),
        (
            {"analysis": "shortcuts", "verdict": "suspect", "model": "m"},
            [finding("leak_checks", None, "shortcuts", value=4)],
            "passed",
        ),
        (
            {"analysis": "shortcuts", "verdict": "suspect"},
            [finding("auc_lost", "m", "shortcuts", value=0.1)],
            "unmatched",
        ),
        (
            {"analysis": "ale", "verdict": "contradicted"},
            [finding("importance", "m", "ale", value=0.1)],
            "unmatched",
        ),
    ],
)
def test_a_gate_passes_only_on_what_could_have_breached_it_for_every_model(gate, findings, status):
    assert (
        evaluate(Gate(**{"analysis": "fairness", "verdict": "disparity"} | gate), flat(findings), DUE).status
        == status
    )


@pytest.mark.parametrize(
    ("of_images", "status"),
    [
        ([], "unmatched"),
        ([finding("detectable_region", "net", "shortcuts", value=0.2)], "passed"),
        ([finding("region", "net", "shortcuts", value=0.4, verdict="suspect")], "breached"),
    ],
)
def test_one_gate_asks_a_table_for_leaks_and_a_network_for_marks(of_images, status):
    findings = [finding("leak_checks", None, "shortcuts", value=4)]
    findings += [item | {"domain": "scans"} for item in of_images]
    due = DUE | {"scans": {"shortcuts": ["net"]}}
    assert evaluate(Gate(analysis="shortcuts", verdict="suspect"), flat(findings), due).status == status


def test_check_refuses_a_build_whose_table_model_or_code_has_changed(tmp_path, capsys):
    source = (
        "import pathlib\n"
        "model = lambda rows: rows.amount / float(pathlib.Path(__file__).with_name('scale').read_text())"
    )
    (tmp_path / "scoring.py").write_text(source)
    (tmp_path / "scale").write_text("6000")
    joblib.dump(loan_pipeline(loans(seed=1)), tmp_path / "m.joblib")
    models = [
        {"name": "saved", "file": "m.joblib"},
        {"name": "coded", "python": "scoring:model", "threshold": 0.5},
    ]
    gates = [{"analysis": "performance", "metric": "auc", "min": 0.6}]
    write_study(tmp_path, loans(), {"gates": gates}, models=models, analyses=["performance"])
    assert command("build", tmp_path) == 0
    for name, cause in {
        "table.csv": "the table",
        "m.joblib": "the model saved",
        "scoring.py": "scoring.py",
        "scale": "its own code",
    }.items():
        assert command("check", tmp_path) == 0
        content = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(content + (b"0" if name == "scale" else b"\n"))
        assert command("check", tmp_path) == 2 and cause in capsys.readouterr().err
        (tmp_path / name).write_bytes(content)
    (tmp_path / "table.csv").unlink()
    assert command("check", tmp_path) == 2 and "is not here" in capsys.readouterr().err


def test_a_gate_names_its_open_tests_and_leads_with_who_is_harmed():
    gate, due = Gate(analysis="fairness", verdict="disparity"), {"d": {"fairness": ["m"]}}

    def findings(*tests):
        shared = {"domain": "d", "model": "m", "analysis": "fairness", "feature": "s", "value": 0.5}
        return flat(shared | dict(zip(("metric", "group", "verdict"), test, strict=True)) for test in tests)

    verdicts = ["inconclusive", "too_few", "within_tolerance"]
    tests = [("group_fairness", "a", verdict) for verdict in verdicts]
    result = evaluate(gate, findings(*tests, ("selection_rate", "a", "too_few")), due)
    assert result.status == "undecided" and result.undecided == findings(*tests[:2])
    assert evaluate(gate, findings(tests[2]), due).status == "passed"
    failed = findings(("group_fairness", "favoured", "disparity"), ("impact_ratio", "harmed", "disparity"))
    assert evaluate(gate, failed, due).breaches[0].group == "harmed"
