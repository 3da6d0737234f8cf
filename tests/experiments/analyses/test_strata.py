"""Results by stratum and differences within strata, against scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import berkeley
from hypothesis import given
from hypothesis import strategies as st
from reading import every_claim, faults_of, published, text
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.proportion import proportion_confint

from auditfolio.experiments.stats.random_effects import pool
from support import AMOUNT, CLASSES, analyse, build_findings, command, grades, prices, write_study

SCORES = [{"name": "m", "scores": "score", "threshold": 0.3}]
ADMISSIONS = {
    "target": {"positive_is": "good", "label": "admitted"},
    "models": [{"name": "m", "decisions": "Admit", "positive_class": "Admitted"}],
    "sensitive": ["Gender"],
    "strata": ["Dept"],
}


def sites(separations, rows=600, seed=0):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(separations)), rows)
    y = rng.random(len(site)) < 0.3
    score = expit(rng.normal(size=len(site)) + y * np.array(separations)[site] - 1.3)
    return pd.DataFrame({"site": [f"s{code}" for code in site], "y": y.astype(int), "score": score})


def test_the_pooled_auc_is_withheld_with_the_aucs_behind_it(monkeypatch):
    monkeypatch.setattr("auditfolio.experiments.privacy.disclosure.offer_group_auc", lambda *_: False)
    found = analyse("strata", sites([1.0, 1.3, 0.8], seed=99), models=SCORES, strata=["site"])
    pooled = found.one("pooled_auc")
    assert pooled.withheld and pooled.value is None and pooled.detail.strata == 3


def test_each_site_has_the_figures_of_its_own_rows():
    table = sites([1.0, 1.3, 0.8])
    found = analyse("strata", table, models=SCORES, strata=["site"])
    for site, rows in table.groupby("site"):
        flagged = rows["score"] >= 0.3
        expected = {
            "auc": metrics.roc_auc_score(rows["y"], rows["score"]),
            "brier": metrics.brier_score_loss(rows["y"], rows["score"]),
            "true_positive_rate": metrics.recall_score(rows["y"], flagged),
            "specificity": metrics.recall_score(rows["y"], flagged, pos_label=0),
            "precision": metrics.precision_score(rows["y"], flagged),
            "npv": metrics.precision_score(rows["y"], flagged, pos_label=0),
            "calibration_slope": smf.logit("y ~ x", rows.assign(x=logit(rows["score"])))
            .fit(disp=0)
            .params["x"],
        }
        for metric, value in expected.items():
            assert found.one(metric, feature="site", group=site).value == pytest.approx(value, abs=1e-5)
        specificity = found.one("specificity", group=site)
        exact = proportion_confint(round(specificity.value * specificity.n), specificity.n, method="wilson")
        assert specificity.interval == pytest.approx(exact, abs=0.004)


@given(st.lists(st.tuples(st.floats(-2, 2), st.floats(0.01, 0.5)), min_size=3, max_size=12))
def test_the_pooled_mean_and_tau_are_those_of_statsmodels(strata):
    estimates, variances = np.array(strata).T
    expected = combine_effects(estimates, variances, method_re="pm")
    pooled = pool(estimates, variances)
    assert pooled.mean == pytest.approx(expected.mean_effect_re, abs=1e-4)
    assert pooled.tau**2 == pytest.approx(max(expected.tau2, 0), abs=1e-4)
    assert pooled.prediction[0] <= pooled.confidence[0] < pooled.confidence[1] <= pooled.prediction[1]


def test_a_weak_site_is_found_and_widens_the_interval_for_a_new_one():
    alike, mixed = (
        analyse("strata", sites(separations), models=SCORES, strata=["site"])
        for separations in ([1.2] * 6, [1.2] * 5 + [0.2])
    )
    assert not alike.where(verdict="weak")
    assert [finding.group for finding in mixed.where(verdict="weak")] == ["s5"]
    assert mixed.one("new_stratum_auc").low < 0.62 < 0.7 < alike.one("new_stratum_auc").low


def test_two_sites_give_no_interval_for_a_new_one():
    expected = analyse("strata", sites([1, 1]), models=SCORES, strata=["site"]).one("new_stratum_auc")
    assert (expected.verdict, expected.value) == ("too_few", None)


@pytest.mark.parametrize(("count", "status"), [(1, "undecided"), (2, "passed")])
def test_no_site_is_cleared_of_being_weak_without_another_to_compare(tmp_path, count, status):
    gates = [{"analysis": "strata", "verdict": "weak"}]
    write_study(tmp_path, sites([1.2] * count), {"gates": gates}, models=SCORES, strata=["site"])
    assert build_findings(tmp_path).gates[0].status == status


@pytest.mark.parametrize(("rows", "status"), [(2000, "passed"), (100, "undecided")])
def test_a_site_is_cleared_of_miscalibration_only_on_enough_rows(tmp_path, rows, status):
    table = sites([1, 1], rows=2000)[: 2000 + rows]
    # By Bayes' rule, this is the true probability.
    table["score"] = expit(logit(table["score"]) + 1.3 - 0.5 + logit(0.3))
    gates = [{"analysis": "strata", "verdict": "miscalibrated"}]
    write_study(tmp_path, table, {"gates": gates}, models=SCORES, strata=["site"], analyses=["strata"])
    (result,) = build_findings(tmp_path).gates
    assert (result.status, result.passes_with) == (status, None if status == "passed" else ["s1"])


@pytest.mark.parametrize(("separation", "rows", "status"), [(1.2, 600, "passed"), (0.6, 60, "undecided")])
def test_a_small_site_that_may_be_weak_does_not_pass(tmp_path, separation, rows, status):
    table = sites([1.2] * 3 + [separation])[: 1800 + rows]
    gates = [{"analysis": "strata", "verdict": "weak"}]
    write_study(tmp_path, table, {"gates": gates}, models=SCORES, strata=["site"], analyses=["strata"])
    (result,) = build_findings(tmp_path).gates
    assert (result.status, result.passes_with) == (status, None if status == "passed" else ["s3"])
    (page,) = text(tmp_path, "results/d/strata")
    assert ("has an AUC that may be lower in site “s3”" in page) == (status == "undecided")


def test_the_interval_for_a_new_site_never_leaves_out_a_weak_one():
    table = sites([1.2] * 4 + [-0.5], rows=300)
    # Three of the last site's rows have a score of their own, so that its AUC would reveal their outcomes.
    last = table["site"] == "s4"
    table.loc[last, "score"] = np.where(table.loc[last, "score"] > 0.15, 0.25, 0.1)
    table.loc[table.index[-3:], "score"] = 0.9
    public, exact = (
        analyse("strata", table, models=SCORES, strata=["site"], publish={"exact": is_exact})
        for is_exact in (False, True)
    )
    shown = public.one("new_stratum_auc")
    assert exact.one("new_stratum_auc").low < 0.4
    assert shown.withheld or shown.interval == pytest.approx(exact.one("new_stratum_auc").interval, abs=0.02)


def test_no_verdict_is_given_on_fewer_than_ten_people_with_many_rows():
    table = sites([1.2] * 3).assign(person=range(1800), sex="M")
    few = sites([1.2], rows=120).assign(site="s3", person=5000 + np.arange(120) % 6, score=0.95, sex="F")
    table = pd.concat([table, few, few.assign(site="s0")])
    settings = {"models": SCORES, "strata": ["site"], "id": "person", "sensitive": ["sex"]}
    found = [*analyse("strata", table, **settings).where(group="s3"), *analyse("fairness", table, **settings)]
    assert {finding.verdict for finding in found if finding.group in ("s3", "F")} <= {None, "too_few"}


def test_the_berkeley_difference_vanishes_within_departments(tmp_path):
    counts = berkeley()
    write_study(tmp_path, counts, counts="Freq", **ADMISSIONS)
    assert command("run", tmp_path) == 0
    people = counts.loc[counts.index.repeat(counts["Freq"])]
    people = people.assign(
        admitted=1.0 * (people["Admit"] == "Admitted"), woman=1.0 * (people["Gender"] == "Female")
    )
    # The Mantel-Haenszel difference is the coefficient of a linear model with an effect for each stratum.
    model = smf.ols("admitted ~ woman + Dept", people).fit(cov_type="HC2")
    adjusted = published(tmp_path).one("adjusted_difference", group="Female")
    assert adjusted["value"] == pytest.approx(model.params["woman"])
    assert [adjusted["low"], adjusted["high"]] == pytest.approx(
        list(model.conf_int().loc["woman"]), abs=0.002
    )
    assert published(tmp_path).one("group_fairness", group="Female")["value"] == pytest.approx(
        -0.1416, abs=1e-4
    )
    for page in text(tmp_path, "results/d/fairness", "report"):
        assert "vanishes within the same Dept" in page and "but that difference vanishes within" in page


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ({"easy": (0.9, 0.7), "hard": (0.3, 0.1)}, "reverses within the same Dept"),
        ({"easy": (0.6, 0.8), "hard": (0.5, 0.7)}, "remains within the same Dept"),
    ],
)
def test_the_page_says_what_becomes_of_the_difference(tmp_path, rates, said):
    applicants = {"easy": (200, 1000), "hard": (1000, 200)}
    rows = [
        (department, gender, decision, round(size * share))
        for department in rates
        for gender, size, rate in zip(
            ("Female", "Male"), applicants[department], rates[department], strict=True
        )
        for decision, share in (("Admitted", rate), ("Rejected", 1 - rate))
    ]
    write_study(
        tmp_path, pd.DataFrame(rows, columns=["Dept", "Gender", "Admit", "n"]), counts="n", **ADMISSIONS
    )
    assert command("run", tmp_path) == 0
    assert said in text(tmp_path, "results/d/fairness")[0]


@pytest.mark.parametrize(("table", "target", "metric"), [(prices, AMOUNT, "rmse"), (grades, CLASSES, "auc")])
def test_other_tasks_have_strata_and_comparisons(tmp_path, table, target, metric):
    analyses = ["performance", "strata", "comparison", "fairness"]
    settings = {"strata": ["job"], "sensitive": ["sex"], "models": ["xgboost", "svm"], "analyses": analyses}
    write_study(tmp_path, table(4000), target=target, **settings)
    assert command("run", tmp_path) == 0
    findings = published(tmp_path)
    assert {finding.get("group") for finding in findings.where(metric, analysis="strata")} == set(
        table()["job"]
    )
    assert findings.where(f"{metric}_difference", model="svm", group="xgboost")
    claims = every_claim(tmp_path / "build/artifacts")
    assert not [fault for results, claim in claims for fault in faults_of(results, claim)]
