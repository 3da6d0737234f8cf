"""Accepted findings, and gates on whole intervals."""

import json
import shutil
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import text

from auditfolio.cli import main
from auditfolio.gates import Acceptance, Gate, evaluate, in_force, without_lapsed
from support import HIRING, build_findings, command, flat, hires, write_study

TODAY = date.today()
OWNER = {"reason": "The roles differ.", "by": "Head of hiring", "until": str(TODAY)}
DISPARITY = {"analysis": "fairness", "verdict": "disparity"}
RATIO = {"analysis": "fairness", "metric": "impact_ratio"}
PARITY = {"analysis": "fairness", "metric": "group_fairness"}
DUE = {"d": {"performance": ["m"]}}
AUC = {"domain": "d", "model": "m", "analysis": "performance", "metric": "auc", "n": 500}


def study(folder, accepted, gate=DISPARITY):
    """Women's impact ratio is 0.6."""
    table = hires(("F", 300, 1000), ("M", 500, 1000))
    entries = [OWNER | each for each in accepted]
    write_study(folder, table, {"gates": [gate], "accepted": entries}, **HIRING, analyses=["fairness"])


@pytest.mark.parametrize(
    ("gate", "accepted", "status", "said"),
    [
        (DISPARITY, {"analysis": "fairness", "feature": "sex"}, 0, "ACCEPTED fairness (feature sex)"),
        (DISPARITY, {"analysis": "fairness", "until": str(TODAY - timedelta(1))}, 1, "ACCEPTANCE EXPIRED"),
        (DISPARITY, {"analysis": "fairness", "feature": "age"}, 1, "ACCEPTANCE UNMATCHED"),
        (DISPARITY, {"analysis": "performance"}, 1, "ACCEPTANCE UNMATCHED"),
        (DISPARITY, RATIO, 1, "accepted findings: 1"),
        (RATIO | {"min": 0.8}, RATIO | {"min": 0.55}, 0, "while at least 0.55"),
        (RATIO | {"min": 0.8}, RATIO | {"min": 0.65}, 1, "ACCEPTANCE EXCEEDED"),
        (PARITY | {"verdict": "disparity"}, PARITY | {"max": 0.15}, 1, "ACCEPTANCE EXCEEDED"),
        (PARITY | {"verdict": "disparity"}, PARITY | {"min": -0.15}, 1, "ACCEPTANCE EXCEEDED"),
        (PARITY | {"verdict": "disparity"}, PARITY | {"max": 0.25}, 0, "ACCEPTED"),
        (RATIO | {"min": 0.5}, RATIO | {"group": "M"}, 0, "ACCEPTANCE UNMATCHED"),
    ],
)
def test_an_acceptance_counts_only_within_its_date_scope_and_limits(
    tmp_path, capsys, gate, accepted, status, said
):
    study(tmp_path, [accepted], gate)
    build_findings(tmp_path)
    assert command("check", tmp_path) == status
    assert said in capsys.readouterr().out


def test_check_gives_the_figures_of_an_acceptance_without_limits_and_says_how_to_bound_it(tmp_path, capsys):
    study(tmp_path, [{"analysis": "fairness"}])
    build_findings(tmp_path)
    assert command("check", tmp_path) == 0
    said = capsys.readouterr().out
    assert "write an entry for each metric, with min or max" in said
    assert "impact_ratio is 0.6" in said and "group_fairness is 0.2" in said
    study(tmp_path, [RATIO | {"min": 0.55}, PARITY | {"max": 0.25}])
    assert command("check", tmp_path) == 0
    assert "no limit" not in capsys.readouterr().out


def test_an_accepted_finding_stays_visible(tmp_path):
    study(tmp_path, [{"analysis": "fairness"}])
    draft = build_findings(tmp_path)
    assert [finding for finding in draft.findings if finding.verdict == "disparity"]
    for page in text(tmp_path, "index", "report"):
        assert "only because findings were accepted" in page and "The audit found 1 problem" in page
        assert "The roles differ." in page
    assert f"Accepted by Head of hiring until {TODAY}" in text(tmp_path, "results/d/fairness")[0]


@pytest.mark.parametrize("has_artifacts", [True, False])
def test_an_acceptance_lapses_without_a_new_build(tmp_path, monkeypatch, has_artifacts):
    class Tomorrow(date):
        @classmethod
        def today(cls):
            return TODAY + timedelta(1)

    study(tmp_path, [{"analysis": "fairness"}])
    build_findings(tmp_path)
    if not has_artifacts:
        shutil.rmtree(tmp_path / "build/artifacts")
    assert command("check", tmp_path) == 0
    with monkeypatch.context() as later:
        later.setattr("auditfolio.commands.check.date", Tomorrow)
        assert command("check", tmp_path) == 1
    study(tmp_path, [])
    assert command("check", tmp_path) == 1


def test_a_new_acceptance_counts_at_once_and_diff_reports_it(tmp_path, capsys):
    study(tmp_path, [])
    build_findings(tmp_path)
    shutil.copy(tmp_path / "build/site/findings.json", tmp_path / "old.json")
    study(tmp_path, [{"analysis": "fairness"}])
    assert command("check", tmp_path) == 0
    build_findings(tmp_path)
    new = tmp_path / "build/site/findings.json"
    assert json.loads(new.read_text(encoding="utf-8"))["accepted"][0]["acceptance"]["by"] == "Head of hiring"
    assert main(["diff", str(tmp_path / "old.json"), str(new)]) == 0
    assert "A finding was accepted by Head of hiring" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("accepted", "message"),
    [
        ({"analysis": "fairness", "verdict": "failed"}, "cannot be accepted"),
        ({"analysis": "fairness", "metric": "status"}, "cannot be accepted"),
        ({"analysis": "fairness", "min": 0.5}, "need a metric"),
        ({"analysis": "fairness", "by": " "}, "by"),
        ({"analysis": "fairness", "until": None}, "until"),
        ({"analysis": "fairness", "until": "31/12/2027"}, "until"),
        (RATIO | {"min": 0.9, "max": 0.5}, "is above max"),
    ],
)
def test_a_malformed_acceptance_is_refused(tmp_path, capsys, accepted, message):
    study(tmp_path, [accepted])
    assert command("run", tmp_path) == 2
    assert message in capsys.readouterr().err


def test_no_acceptance_covers_a_failed_analysis():
    failed = flat([AUC | {"metric": "status", "verdict": "failed"}])
    gate = Gate(analysis="performance", metric="auc", min=0.7)
    assert evaluate(gate, failed, DUE, [Acceptance(analysis="performance", **OWNER)]).status == "breached"


def test_one_models_acceptance_does_not_cover_a_leak_in_the_table():
    leak = flat(
        [{"domain": "d", "analysis": "shortcuts", "metric": "leak", "verdict": "suspect", "value": 1}]
    )
    gate = Gate(analysis="shortcuts", verdict="suspect")
    due = {"d": {"shortcuts": [None]}}
    statuses = [
        evaluate(gate, leak, due, [Acceptance(analysis="shortcuts", model=model, **OWNER)]).status
        for model in ("m", None)
    ]
    assert statuses == ["breached", "passed"]


def test_an_accepted_breach_by_a_small_group_cannot_be_found_by_elimination(tmp_path):
    # X and Z are common enough to be named, but only four of each are held out.
    earlier = hires(("M", 250, 500), ("X", 10, 20), ("Z", 10, 20)).assign(year=1)
    table = pd.concat([earlier, hires(("M", 500, 1000), ("X", 4, 4), ("Z", 2, 4)).assign(year=2)])
    gates = [{"analysis": "fairness", "metric": "selection_rate", "max": 0.9}]
    study = {"gates": gates, "accepted": [OWNER | {"analysis": "fairness"}]}
    write_study(tmp_path, table, study, **HIRING, split={"by": "year", "test_from": 2})
    (waiver,) = build_findings(tmp_path).gates[0].waivers
    assert [finding.group for finding in waiver.breaches + waiver.undecided] == [None, None]


@given(
    values=st.lists(st.sampled_from([None, 0.55, 0.65, 0.9]), min_size=1, max_size=3),
    terms=st.lists(st.tuples(st.sampled_from([None, 0.5, 0.6]), st.integers(-1, 1)), max_size=3),
)
def test_a_lapsed_acceptance_is_the_same_as_none(values, terms):
    findings = flat([AUC | {"value": value, "at": index} for index, value in enumerate(values)])
    gate = Gate(analysis="performance", metric="auc", min=0.7)
    accepted = [
        Acceptance(
            analysis="performance", metric="auc", min=limit, **OWNER | {"until": TODAY + timedelta(days)}
        )
        for limit, days in terms
    ]
    counting = in_force(accepted, TODAY)
    lapsed = without_lapsed(evaluate(gate, findings, DUE, accepted), counting)
    assert lapsed.status == evaluate(gate, findings, DUE, counting).status


@pytest.mark.parametrize(
    ("limits", "figures", "status"),
    [
        ({"min": 0.7}, {"value": 0.8, "low": 0.7, "high": 0.9}, "passed"),
        ({"min": 0.7}, {"value": 0.8, "low": 0.69, "high": 0.9}, "breached"),
        ({"max": 0.85}, {"value": 0.8, "low": 0.7, "high": 0.9}, "breached"),
        ({"min": 0.7}, {"value": 0.8}, "undecided"),
        ({"max": 0.85}, {"value": 0.8, "low": 0.7}, "undecided"),
        ({"min": 0.7}, {"value": 0.6}, "breached"),
        ({"min": 0.9, "max": 0.7}, {"value": 0.8}, "unmatched"),
    ],
)
def test_a_gate_on_the_interval_needs_all_of_it(limits, figures, status):
    gate = Gate(analysis="performance", metric="auc", interval=True, **limits)
    assert evaluate(gate, flat([AUC | figures]), DUE).status == status
