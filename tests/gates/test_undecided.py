"""A gate, and the home page, pass a model only on evidence."""

import html
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

from auditfolio.cli import main
from auditfolio.gates import Gate, evaluate
from support import (
    CLASSES,
    HIRING,
    analyse,
    build_findings,
    command,
    flat,
    hires,
    loan_risk,
    loans,
    write_study,
)

FAIRNESS = {"analysis": "fairness", "verdict": "disparity"}
SUSPECT = {"analysis": "performance", "verdict": "suspect"}
SCORES = [{"name": "m", "scores": "p"}]


def judged(gate, table, **domain):
    findings = [finding.flat() for finding in analyse(gate["analysis"], table, **domain)]
    return evaluate(Gate(**gate), findings, {"d": {gate["analysis"]: ["m"]}})


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows).round(3), "sex": rng.choice(["F", "M"], rows)})
    table["p"] = expit(2 * table.x).round(4)
    return table.assign(y=(rng.random(rows) < table.p).astype(int))


@pytest.mark.parametrize(
    ("groups", "status", "passes_with"),
    [
        ([("F", 300, 1000), ("M", 310, 1000)], "passed", None),
        ([("F", 8, 40), ("M", 27, 60)], "undecided", ["F"]),
        ([("F", 30, 100), ("M", 33, 110)], "undecided", ["F"]),
        ([("F", 300, 1000), ("M", 310, 1000), ("X", 4, 12)], "undecided", ["X"]),
        # The small group is the best treated, and only its own size keeps the others' ratios open.
        ([("F", 300, 1000), ("M", 310, 1000), ("X", 20, 50)], "undecided", ["X"]),
        # Groups that are too small to report, or that name nobody, need no decision.
        ([("F", 300, 1000), ("M", 310, 1000), ("X", 1, 7), ("Prefer not to say", 5, 20)], "passed", None),
        ([("F", 150, 1000), ("M", 300, 1000)], "breached", None),
    ],
)
def test_each_named_group_must_rule_out_twice_the_tolerance(groups, status, passes_with):
    result = judged(FAIRNESS, hires(*groups), **HIRING)
    assert (result.status, result.passes_with) == (status, passes_with)
    if passes_with:
        assert (
            judged(FAIRNESS | {"allow_undecided": passes_with}, hires(*groups), **HIRING).status == "passed"
        )
        assert judged(FAIRNESS | {"allow_undecided": "other"}, hires(*groups), **HIRING).status == "undecided"


def test_to_allow_a_lack_of_evidence_allows_no_breach_and_no_unmatched_gate():
    table, gate = hires(("F", 0, 25), ("M", 500, 1000)), FAIRNESS | {"allow_undecided": True}
    assert judged(gate, table, **HIRING).status == "breached"
    assert judged(gate | {"feature": "age"}, table, **HIRING).status == "unmatched"


@pytest.mark.parametrize(
    ("given", "read"), [("true", True), ("false", False), ("1", ["1"]), ("yes", ["yes"])]
)
def test_only_true_allows_everything(given, read):
    assert Gate(**FAIRNESS, allow_undecided=given).allow_undecided == read


def test_small_crossings_hold_up_only_a_gate_that_asks_about_them():
    table = hires(("F", 600, 2000), ("M", 600, 2000))
    table["site"] = np.random.default_rng(0).choice(list("abcd"), len(table))
    domain = HIRING | {"sensitive": ["sex", "site"]}
    assert judged(FAIRNESS, table, **domain).status == "passed"
    assert judged(FAIRNESS | {"feature": "sex × site"}, table.head(900), **domain).status == "undecided"


def test_an_attribute_whose_groups_are_all_too_small_does_not_pass_beside_another():
    table = hires(("F", 600, 2000), ("M", 600, 2000))
    table["origin"] = np.where(np.arange(len(table)) < 6, "abroad", "home")
    result = judged(FAIRNESS, table, **HIRING | {"sensitive": ["sex", "origin"]})
    assert (result.status, result.passes_with) == ("undecided", ["(rare values)"])


def test_impact_ratios_need_a_favourable_outcome():
    table, domain = hires(("F", 300, 1000), ("M", 310, 1000)), HIRING | {"target": {}}
    result = judged(FAIRNESS, table, **domain)
    assert result.status == "undecided" and "positive_is" in result.undecided[0].text
    assert judged(FAIRNESS | {"metric": "group_fairness"}, table, **domain).status == "passed"


def test_a_group_that_the_held_out_rows_lack_is_not_passed():
    test = people(3000)
    earlier = people(300, seed=1).assign(sex="X")
    result = judged(FAIRNESS, earlier, test_data=test, models=SCORES, sensitive=["sex"])
    assert (result.status, result.passes_with) == ("undecided", ["X"])


def test_a_gross_looking_gap_in_errors_is_not_passed_for_lack_of_outcomes():
    """Selection is equal, but 34 of 40 positive men are found, and 21 of 40 positive women."""

    def group(sex, found):
        cells = [(1, 1)] * found + [(1, 0)] * (40 - found) + [(0, 1)] * (300 - found)
        return [(sex, *cell) for cell in cells + [(0, 0)] * (1000 - len(cells))]

    def status(found_among_women):
        table = pd.DataFrame(group("M", 34) + group("F", found_among_women), columns=["sex", "y", "d"])
        models = [{"name": "m", "decisions": "d", "positive_class": 1}]
        return judged(FAIRNESS, table, models=models, sensitive=["sex"]).status

    assert [status(34), status(21)] == ["passed", "undecided"]


def test_the_rows_needed_are_those_that_would_confirm_the_observed_gap():
    def tests(times):
        table = hires(("F", 8 * times, 40 * times), ("M", 27 * times, 60 * times))
        return analyse("fairness", table, **HIRING).where(group="F")

    for metric in ("group_fairness", "impact_ratio"):
        detail = tests(1).one(metric).detail
        assert (detail.times_the_rows, detail.would_confirm) == (2, True)
        assert tests(2).one(metric).verdict == "disparity"


def figure(**fields):
    return {"domain": "d", "model": "m", "analysis": "fairness", "metric": "false_positive_rate"} | fields


@pytest.mark.parametrize(
    ("other", "status"),
    [
        (figure(value=0.2, low=0.1, high=0.35, n=60), "passed"),
        (figure(value=0.0, low=0.0, high=0.17, n=20, verdict="too_few"), "passed"),
        (figure(value=0.2, low=0.05, high=0.45, n=20, verdict="too_few"), "undecided"),
        (figure(n=4, verdict="too_few"), "undecided"),
        (figure(withheld=True), "undecided"),
        (figure(value=0.2, low=0.15, high=0.25, n=600, set_aside=12), "undecided"),
        (figure(value=0.2, low=0.1, high=0.35, n=60, verdict="from_a_later_release"), "undecided"),
        (figure(value=0.5, low=0.3, high=0.7, n=20, verdict="too_few"), "breached"),
    ],
)
def test_a_limit_does_not_pass_a_group_that_it_cannot_judge(other, status):
    gate = Gate(analysis="fairness", metric="false_positive_rate", max=0.3)
    findings = [figure(group="a", value=0.1, low=0.08, high=0.12, n=900), other | {"group": "b"}]
    assert evaluate(gate, flat(findings), {"d": {"fairness": ["m"]}}).status == status


@pytest.mark.parametrize(
    ("decide", "rows", "status"),
    [
        (lambda table: table.x > 0, 2000, "passed"),
        # It trails a constant answer in accuracy, but it is useful.
        (lambda table: table.x > 2, 2000, "passed"),
        (lambda table: table.x < 0, 2000, "breached"),
        (lambda table: table.index % 2 == 0, 2000, "undecided"),
        (lambda table: np.where(table.index % 20 == 0, table.y, table.index % 4 < 2), 40_000, "undecided"),
        (lambda table: table.y, 24, "undecided"),
    ],
)
def test_decisions_must_be_clearly_better_than_guessing(decide, rows, status):
    table = people(rows)
    table["d"] = np.asarray(decide(table)).astype(int)
    models = [{"name": "m", "decisions": "d", "positive_class": 1}]
    assert judged(SUSPECT, table, models=models).status == status


@pytest.mark.parametrize(
    ("recalls", "positive", "status"),
    [
        ((0.8, 0.7, 0.7), "c", "passed"),
        # It favours the rare classes on purpose, and so trails the commonest class.
        ((0.4, 0.75, 0.75), "c", "passed"),
        # It is right for 22% of the rows, where the commonest class has 57%.
        ((0.05, 0.15, 0.95), None, "breached"),
        ((0.9, 0.9, 0), "c", "breached"),
        ((0.9, 0.9, 0), None, "undecided"),
    ],
)
def test_a_classifier_of_several_classes_must_beat_guessing_and_pick_each(recalls, positive, status):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 3000, p=[0.57, 0.27, 0.16])
    mistaken = (y + 2) % 3 if recalls[2] else np.where(y == 0, 1, 0)
    picked = np.where(rng.random(3000) < np.array(recalls)[y], y, mistaken)
    table = pd.DataFrame({"y": np.array(list("abc"))[y], "d": np.array(list("abc"))[picked]})
    target = CLASSES | {"positive": positive}
    assert judged(SUSPECT, table, target=target, models=[{"name": "m", "decisions": "d"}]).status == status


@pytest.mark.parametrize("outlier", [2e7, 1e12])
def test_an_outlier_neither_hides_a_gap_nor_lends_a_model_its_r2(outlier):
    table = people(3000)
    table["y"] = np.exp(10.8 + 0.3 * table.x + np.random.default_rng(1).normal(0, 0.15, 3000))
    fair = table.assign(p=np.exp(10.8 + 0.3 * table.x))
    fair.loc[0, ["y", "p"]] = outlier
    domain = {"target": {"column": "y", "task": "regression"}, "models": SCORES, "sensitive": ["sex"]}
    assert judged(FAIRNESS, fair, **domain).status == "passed"

    unfair = fair.assign(p=fair.p.mask((fair.sex == "F") & (fair.index > 0), 0.8 * fair.p))
    means = unfair[1:].groupby("sex").p.mean()
    gap = analyse("fairness", unfair, **domain).one("prediction_gap")
    assert gap.verdict == "disparity" and gap.detail.capped_rows == 1
    assert abs(gap.value) == pytest.approx(means["M"] - means["F"], rel=0.02)
    # Beside the capped means, the plain mean outcome would give away the extreme row.
    outcomes = [one for one in analyse("fairness", unfair, **domain) if one.metric == "mean_outcome"]
    assert outcomes and all(one.value is None for one in outcomes)

    useless = fair.assign(p=fair.p.mask(fair.index > 0, table.y.mean()))
    assert analyse("performance", useless, **domain).one("r2").value > 0.9
    assert (
        judged({"analysis": "performance", "metric": "r2", "min": 0.1}, useless, **domain).status
        == "undecided"
    )


@pytest.mark.parametrize(
    ("pending", "collapses", "status"),
    [(0, False, "passed"), (0.2, False, "passed"), (0.2, True, "undecided"), (1, False, "undecided")],
)
def test_pending_outcomes_pass_only_if_those_that_are_known_rule_out_a_collapse(pending, collapses, status):
    table, rng = people(8000), np.random.default_rng(1)
    table["month"] = np.repeat([f"2024-{month:02d}" for month in range(1, 9)], 1000)
    late = table.month == "2024-08"
    if collapses:
        table.loc[late, "p"] = rng.permutation(table.p[late])
    table["y"] = table.y.mask(late & (rng.random(8000) < pending))
    gate = {"analysis": "stability", "verdict": "drifted", "metric": "auc"}
    result = judged(gate, table, models=SCORES, time="month")
    assert (result.status, result.passes_with) == (status, ["2024-08"] if status == "undecided" else None)


def test_check_reports_every_gate_and_its_advice_works(tmp_path, capsys):
    unmatched = FAIRNESS | {"feature": "age"}
    breached = {"analysis": "performance", "metric": "selection_rate", "max": 0.1}
    table = hires(("F", 8, 40), ("M", 27, 60))

    def checked(*gates):
        write_study(tmp_path, table, {"gates": list(gates)}, **HIRING)
        build_findings(tmp_path)
        capsys.readouterr()
        return command("check", tmp_path), capsys.readouterr().out

    status, report = checked(unmatched, breached, FAIRNESS, SUSPECT)
    assert status == 1
    assert re.findall(r"^[A-Z]{4,}", report, re.M) == ["UNMATCHED", "BREACHED", "UNDECIDED", "PASSED"]
    assert checked(unmatched, SUSPECT)[0] == checked(FAIRNESS, SUSPECT)[0] == 2
    offered = yaml.safe_load(re.search(r"allow_undecided: .*", report)[0])
    assert checked(FAIRNESS | offered, SUSPECT)[0] == 0


def home(folder, table, **domain):
    write_study(folder, table, **domain)
    return html.unescape(build_findings(folder).files["index.md"].decode())


@pytest.mark.parametrize(
    ("table", "analyses", "says"),
    [
        (people(4000), ["performance", "fairness"], "audit found no problem"),
        (people(4000).assign(p=people(4000, 1).p), ["performance"], "better than guessing"),
        (people(4000).assign(p=lambda table: table.p / 3), ["performance"], "The audit found 2 problems"),
        (people(24), ["performance"], "The audit is undecided"),
        (people(120), ["performance", "fairness"], "one group is treated much worse"),
        (people(4000), ["fairness"], "better than guessing"),
    ],
)
def test_the_home_page_says_no_problem_only_on_evidence(tmp_path, table, analyses, says):
    page = home(
        tmp_path, table, models=[SCORES[0] | {"threshold": 0.5}], sensitive=["sex"], analyses=analyses
    )
    assert says in page
    assert ("no problem" in page.lower()) == ("no problem" in says)


def test_the_home_page_tells_of_decisions_that_slight_noise_flips(tmp_path):
    (tmp_path / "jagged.py").write_text(
        "import numpy as np\n\ndef model(rows):\n"
        "    return 1 / (1 + np.exp(-2 * rows.x - 2 * np.sin(60 * rows.x)))\n"
    )
    models = [{"name": "m", "python": "jagged:model"}]
    page = home(tmp_path, people(2000)[["x", "y"]], models=models, analyses=["performance", "robustness"])
    assert "The model changes many decisions under slight noise" in page and "no problem" not in page.lower()
    smooth = analyse("robustness", loans(), loan_risk).where("noise_flips")
    assert smooth and not any(finding.verdict for finding in smooth)


def test_a_group_without_outcomes_is_not_passed_on_its_decisions_alone():
    table = people(6000)
    table["y"] = table.y.mask(table.sex == "F")
    result = judged(FAIRNESS, table, models=SCORES, sensitive={"sex": {"reference": "M"}})
    assert (result.status, result.passes_with) == ("undecided", ["F"])


@pytest.mark.parametrize(("offers", "status"), [(0, "undecided"), (7, "passed")])
def test_a_confidential_audit_does_not_pass_a_tiny_group_that_is_plainly_harmed(offers, status):
    table = hires(("F", 1600, 2000), ("M", 1600, 2000), ("X", offers, 9))
    assert judged(FAIRNESS, table, publish={"exact": True}, **HIRING).status == status


@pytest.mark.parametrize(
    ("limits", "status"),
    [
        ({"max": 0.05}, "undecided"),
        ({"max": 0.05, "allow_undecided": True}, "undecided"),
        ({"max": 0.05, "min": -0.05}, "breached"),
        ({"max": 0.05, "min": -1}, "passed"),
        ({"max": 0.25}, "passed"),
    ],
)
def test_a_large_negative_difference_does_not_slip_under_a_lone_max(limits, status):
    table = hires(("F", 557, 1835), ("M", 1198, 2691))
    gate = {"analysis": "fairness", "metric": "group_fairness", **limits}
    assert judged(gate, table, **HIRING).status == status


@pytest.mark.parametrize(("shift", "status"), [(0.1, "passed"), (-0.67, "breached")])
def test_predictions_that_are_all_far_too_low_are_suspect_whatever_their_r2(shift, status):
    table = people(2000)
    table["y"] = table.x + np.random.default_rng(1).normal(0, 0.2, 2000)
    domain = {"target": {"column": "y", "task": "regression"}, "models": SCORES}
    assert judged(SUSPECT, table.assign(p=table.x + shift), **domain).status == status


@pytest.mark.parametrize(("collapses", "status"), [(False, 0), (True, 1)])
def test_with_a_time_the_default_gates_catch_a_late_collapse(tmp_path, monkeypatch, collapses, status):
    monkeypatch.chdir(tmp_path)
    table = people(4000).drop(columns="sex").assign(quarter=np.repeat([f"2024-Q{n}" for n in "1234"], 1000))
    table["p"] = table.p.mask((table.quarter == "2024-Q4") & collapses, 1 - table.p)
    table.to_csv("t.csv", index=False)
    assert main(["init", "t.csv", "--target", "y", "--scores", "p", "--set", "time=quarter"]) == 0
    build_findings(tmp_path, "--analysis=performance", "--analysis=stability", "--analysis=shortcuts")
    assert command("check", tmp_path) == status


def test_check_tells_of_problems_that_no_gate_covers(tmp_path, capsys):
    write_study(tmp_path, hires(("F", 150, 1000), ("M", 300, 1000)), {"gates": [SUSPECT]}, **HIRING)
    build_findings(tmp_path)
    assert command("check", tmp_path) == 0
    assert "Problems that no gate covers: 2" in capsys.readouterr().out
