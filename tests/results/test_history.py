"""`history`, and the changes with which `diff` opens."""

import html
import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest

from auditfolio.cli import main
from auditfolio.commands.diff import diff
from auditfolio.results.provenance import Provenance
from auditfolio.results.provenance_changes import provenance_changes
from auditfolio.site_builder.output.render import draft_site
from support import MARKUP, build_findings, command, flat, loan_pipeline, loan_risk, loans, write_study

FORMAT_1 = Path(__file__).parents[1] / "format_1"
GATES = [{"analysis": "performance", "metric": "auc", "min": 0.6}]


def figure(metric, value, margin=0.02, analysis="performance", **fields):
    address = {"domain": "d", "model": "m", "analysis": analysis, "metric": metric}
    return address | {"value": value, "low": value - margin, "high": value + margin} | fields


def gap(value, verdict, group="F", **fields):
    fields = {
        "feature": "sex",
        "group": group,
        "reference": "M",
        "verdict": verdict,
        "text": "A gap.",
    } | fields
    return figure("group_fairness", value, analysis="fairness", **fields)


def opening(old, new):
    heading, lines = diff(flat(old), flat(new), {"d": "refused"}).sections[0]
    assert heading == "What matters most"
    return lines


def test_a_large_move_leads_whatever_else_changed():
    old = [*(gap(0, "inconclusive", str(i)) for i in range(50)), figure("selection_rate", 0.21)]
    new = [*(gap(0.001, "within_tolerance", str(i)) for i in range(50)), figure("selection_rate", 0.38)]
    assert opening(old, new) == ["For m, the share predicted “refused” rose from 21% to 38%."]
    renamed = [finding | {"model": "v2"} for finding in new]
    assert opening(old, renamed) == [
        "For v2 (before, m), the share predicted “refused” rose from 21% to 38%."
    ]


def test_one_of_many_gaps_must_pass_more_than_its_own_noise():
    old = [gap(0, None, str(i)) for i in range(50)]
    new = [gap(0.035, None, "0"), *old[1:]]
    assert opening(old, new)[0].startswith("No main figure")
    assert "grew from 0 to +4 points" in opening(old[:1], new[:1])[0]
    assert opening(old[:1], [gap(0.3, None, "0", reference="X")])[0].startswith("No main figure")


@pytest.mark.parametrize(
    ("now", "start"),
    [
        ([gap(0.0, "within_tolerance")], "No longer a problem."),
        ([gap(-0.09, "inconclusive")], "No longer detected, but not ruled out."),
        ([gap(-0.09, None)], "No longer detected, but not ruled out."),
        ([], "No longer reported, because it was either solved or not tested."),
    ],
)
def test_only_a_problem_that_was_judged_again_is_called_solved(now, start):
    assert opening([gap(-0.1, "disparity")], now)[0].startswith(start)
    is_noise = bool(now) and now[0]["verdict"] != "within_tolerance"
    assert opening(now, [gap(-0.1, "disparity")])[0].startswith(
        "Now counted as a problem." if is_noise else "New problem."
    )


def table_of(**figures):
    return [
        {"domain": "d", "analysis": "data", "metric": name, "value": value} for name, value in figures.items()
    ]


def test_a_drift_that_fell_under_the_limit_is_not_cleared():
    drift = figure("selection_rate", 0.4, analysis="stability", at="2025-Q4")
    assert opening([drift | {"verdict": "drifted"}], [drift])[0].startswith(
        "No longer detected, but not ruled out."
    )


@pytest.mark.parametrize(
    ("before", "after", "rate", "is_news"),
    [
        (0.5, 0.49, 0.3, True),
        (620, 640, 0.3, True),
        (0.312345, 0.323456, 0.2, False),
        (0.312345, 0.412345, 0.3, False),
        (0.312345, 0.412345, 0.2, True),
    ],
)
def test_a_changed_threshold_leads_and_a_wobble_does_not(before, after, rate, is_news):
    old, new = (
        [figure("threshold", cut) | {"low": None, "high": None}, figure("selection_rate", share)]
        for cut, share in ((before, 0.3), (after, rate))
    )
    assert opening(old, new)[0].startswith("For m, the threshold changed from") == is_news


def test_a_fall_on_the_same_rows_is_not_noise():
    rows = table_of(held_out_rows=500, base_rate=0.276)
    old, new = ([figure("auc", value, 0.04)] for value in (0.84, 0.79))
    assert opening(old + rows, new + rows) == [
        "For m, the AUC fell from 0.84 to 0.79, on what seem to be the same rows."
    ]
    assert "Within the margin of error" not in diff(flat(old + rows), flat(new + rows)).format(False)
    assert opening(old + rows, [figure("auc", 0.83, 0.04), *rows])[0].startswith("No main figure")
    others = table_of(held_out_rows=500, base_rate=0.28)
    assert opening(old + rows, new + others)[0].startswith("No main figure")
    assert "Within the margin of error" in diff(flat(old + rows), flat(new + others)).format(False)


def test_with_no_outcome_nothing_is_predicted():
    old, new = ([figure("selection_rate", value), *table_of(held_out_rows=500)] for value in (0.2, 0.4))
    assert "the share decided “refused”" in opening(old, new)[0]


def study(folder, history, **domain):
    table = loans(2000).assign(score=loan_risk)
    table["day"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(2000) % 365, "D")
    table.loc[table.day >= "2025-07-01", "job"] = MARKUP
    models = [{"name": "m", "scores": "score", "threshold": 0.3}]
    domain = {"models": models, "analyses": ["performance"]} | domain
    write_study(folder, table, {"history": history, "gates": GATES}, **domain)
    return (table.score >= 0.3).mean()


def earlier(path, *findings):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"format": 2, "findings": findings}), encoding="utf-8")


def page(folder, name):
    return html.unescape(draft_site(folder / "build/artifacts").files[name].decode())


def test_the_site_shows_the_trend_and_never_a_stale_one(tmp_path, capsys):
    earlier(tmp_path / "spring/findings.json", figure("selection_rate", 0.07))
    private = (
        figure("prediction", 0.5, analysis="shapley", row="Ann Smith"),
        figure("auc", 0.7, domain="other"),
    )
    earlier(last := tmp_path / "summer/findings.json", figure("selection_rate", 0.21), *private)
    rate = study(
        tmp_path,
        ["spring/findings.json", "summer/findings.json"],
        time="day",
        analyses=["performance", "stability"],
    )
    assert command("build", tmp_path) == command("check", tmp_path) == 0
    manifest = json.loads((tmp_path / "build/artifacts/manifest.json").read_text(encoding="utf-8"))
    kept = [(audit["name"], audit["findings"]) for audit in manifest["history"]]
    assert kept == [
        ("spring", [figure("selection_rate", 0.07)]),
        ("summer", [figure("selection_rate", 0.21)]),
    ]
    for name in ("index.html", "history.html", "results/d/stability.html"):
        text = (tmp_path / "build/site" / name).read_text(encoding="utf-8")
        assert "<img src=x" not in text and 'history.html"' in text
        assert (
            "drifted in 2025-Q3" if "stability" in name else f"rose from 21% to {rate:.0%}"
        ) in html.unescape(text)

    earlier(last, figure("selection_rate", 0.11))
    assert command("check", tmp_path) == 2 and "history changed" in capsys.readouterr().err
    assert command("run", tmp_path) == 0
    assert command("check", tmp_path) == 2 and "older than its artifacts" in capsys.readouterr().err
    last.unlink()
    assert "rose from 11%" in page(tmp_path, "history.md")


def test_a_higher_threshold_does_not_read_as_good_news(tmp_path):
    study(tmp_path, [])
    assert command("build", tmp_path) == 0
    shutil.copy(tmp_path / "build/site/findings.json", tmp_path / "last.json")
    study(tmp_path, ["last.json"], models=[{"name": "m", "scores": "score", "threshold": 0.5}])
    assert command("run", tmp_path) == 0
    scores = pd.read_csv(tmp_path / "table.csv").query("y == 1").score
    text = page(tmp_path, "history.md")
    assert "(“last”), the threshold changed from 0.3 to 0.5" in text
    assert f"missed rose from {(scores < 0.3).mean():.0%} to {(scores < 0.5).mean():.0%}" in text


def test_an_audit_in_the_first_format(tmp_path):
    shutil.copy(FORMAT_1 / "findings.json", tmp_path / "first.json")
    study(tmp_path, "first.json")
    assert command("run", tmp_path) == 0
    stored = json.loads((FORMAT_1 / "findings.json").read_text(encoding="utf-8"))["findings"]
    auc = next(
        item["value"] for item in stored if (item["analysis"], item["metric"]) == ("performance", "auc")
    )
    assert f"<td>{auc:.2f}" in page(tmp_path, "history.md")


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (["gone.json"], "there is no file"),
        (["table.csv"], "is not a findings.json"),
        (["other.json"], "none of this study's domains"),
        (["other.json", "./other.json"], "listed twice"),
        (["build/site/findings.json"], "List a copy"),
    ],
)
def test_a_wrong_file_stops_the_run_before_any_work(tmp_path, capsys, history, message):
    earlier(tmp_path / "other.json", figure("auc", 0.7, domain="other"))
    study(tmp_path, history)
    assert command("build", tmp_path) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "build").exists()


AUC_GATE = GATES[0]
FAIR_GATE = {"analysis": "fairness", "verdict": "disparity"}


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ([AUC_GATE], [AUC_GATE | {"min": 0.55}], "loosened"),
        ([AUC_GATE], [AUC_GATE | {"model": "m"}], "loosened"),
        ([FAIR_GATE], [FAIR_GATE | {"allow_undecided": ["F"]}], "undecided for F"),
        ([FAIR_GATE | {"allow_undecided": ["F"]}], [FAIR_GATE | {"allow_undecided": True}], "loosened"),
        ([AUC_GATE, FAIR_GATE], [AUC_GATE], "removed"),
        ([AUC_GATE], [FAIR_GATE, AUC_GATE | {"min": 0.7}], None),
        ([FAIR_GATE | {"feature": "sex", "allow_undecided": True}], [FAIR_GATE], None),
    ],
)
def test_a_gate_that_asks_less_is_told(before, after, says):
    changes = provenance_changes(*(Provenance(domains={}, gates=gates) for gates in (before, after)))
    assert [says in change for change in changes] == ([True] if says else [])


def test_diff_and_the_site_lead_with_a_loosened_gate_and_a_changed_model_or_table(tmp_path, capsys):
    def audit(seed, minimum, **study):
        joblib.dump(loan_pipeline(loans(seed=seed)), tmp_path / "m.joblib")
        domain = {"models": [{"name": "m", "file": "m.joblib"}], "analyses": ["performance"]}
        tolerance = {"difference": 0.05 * seed}
        gates = [AUC_GATE | {"min": minimum}]
        write_study(tmp_path, loans(seed=seed + 5), {"gates": gates, **study}, tolerance=tolerance, **domain)
        return build_findings(tmp_path)

    audit(1, 0.7)
    shutil.copy(tmp_path / "build/site/findings.json", tmp_path / "last.json")
    draft = audit(2, 0.6, history=["last.json"])
    capsys.readouterr()
    assert main(["diff", str(tmp_path / "last.json"), str(tmp_path / "build/site/findings.json")]) == 0
    printed = capsys.readouterr().out.splitlines()
    expected = [
        "A gate was loosened",
        "tolerance.difference was loosened",
        "model m changed",
        "table changed",
    ]
    assert all(text in line for text, line in zip(expected, printed[3:7], strict=True))
    assert len(printed) < 40
    for name in ("index.md", "history.md"):
        assert all(text in html.unescape(draft.files[name].decode()) for text in expected)


@given(st.integers(200, 3000), st.integers(0, 150), st.integers(0, 150))
def test_a_change_on_the_same_rows_does_not_lead_if_mcnemar_finds_nothing(rows, gained, lost):
    before = rows // 2
    gained, lost = min(gained, before // 2), min(lost, before // 2)
    assume(gained != lost and binomtest(gained, gained + lost).pvalue > 0.25)

    def accuracy(right):
        low, high = binomtest(right, rows).proportion_ci()
        found = figure("accuracy", right / rows) | {"low": low, "high": high}
        return [found, *table_of(held_out_rows=rows, base_rate=0.3)]

    assert opening(accuracy(before), accuracy(before + gained - lost))[0].startswith("No main figure")


def test_no_group_is_both_cleared_and_not():
    other_test = {"metric": "equal_opportunity"}
    old = [gap(-0.2, "disparity"), gap(-0.2, "disparity") | other_test]
    (line,) = opening(old, [gap(0, "within_tolerance"), gap(-0.15, "inconclusive") | other_test])
    assert line.startswith("No longer detected, but not ruled out.")
    (line,) = opening(old, [gap(0, "within_tolerance"), old[1]])
    assert "No longer" not in line and "shrank from −20 to 0" in line


def test_diff_uses_the_labels_of_the_study_and_the_standard_names_of_tests(tmp_path, capsys):
    table = loans(2000).assign(score=loan_risk)
    columns = {"job": {"label": "employment", "names": {"none": "unemployed"}}}
    paths = []
    for threshold in (0.3, 0.9):
        models = [{"name": "m", "scores": "score", "threshold": threshold}]
        write_study(tmp_path, table, models=models, analyses=["fairness"], sensitive=["job"], columns=columns)
        assert command("build", tmp_path) == 0
        paths.append(str((tmp_path / "build/site/findings.json").rename(tmp_path / f"{threshold}.json")))
    capsys.readouterr()
    assert main(["diff", *paths, "--all"]) == 0
    printed = capsys.readouterr().out
    assert "d / m / fairness / demographic parity difference / employment / unemployed: " in printed
    assert "/ calibration within groups /" in printed
    assert not [raw for raw in ("job", "“none”", "/ none", "_") if raw in printed]
