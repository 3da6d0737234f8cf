"""Censored outcomes, against lifelines and scikit-survival, on the Rotterdam and GBSG cohorts."""

import numpy as np
import pandas as pd
import pytest
from cohorts import FEATURES, FIVE_YEARS, HORIZON, breast_cancer
from hypothesis import given
from hypothesis import strategies as st
from lifelines import AalenJohansenFitter, CoxPHFitter, KaplanMeierFitter, WeibullAFTFitter
from reading import every_claim, faults_of, published, text
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

from auditfolio.errors import UserError
from auditfolio.experiments.data.censoring import FollowUp, censoring_weights
from support import analyse, build_findings, command, opened, supplied, write_study

RISKS = [{"name": "m", "scores": "risk", "threshold": 0.5}]
EXACT = {"exact": True}
# Two patients leave on the last day. They are event-free at the horizon, but scikit-survival would drop them.
JUST_BEFORE = [HORIZON - 0.5]


@pytest.fixture(scope="module")
def cohorts():
    return breast_cancer()


@pytest.fixture(scope="module")
def gbsg(cohorts):
    """The external cohort, with the risks of a Cox model that was fitted on Rotterdam."""
    rotterdam, gbsg = cohorts
    cox = CoxPHFitter().fit(rotterdam, "days", "event")
    return gbsg.assign(risk=1 - cox.predict_survival_function(gbsg, times=[HORIZON]).iloc[0])


def kaplan_meier_risk(table, horizon=HORIZON):
    return 1 - KaplanMeierFitter().fit(table["days"], table["event"]).predict(horizon)


def survival(table):
    return Surv.from_arrays(table["event"] == 1, table["days"])


@given(st.lists(st.tuples(st.integers(1, 8), st.booleans()), min_size=1, max_size=30))
def test_the_weighted_rate_of_events_is_the_kaplan_meier_risk_whatever_the_ties(rows):
    table = pd.DataFrame([*rows, (9, False)], columns=["days", "event"])
    horizon = 6
    time = table["days"].clip(upper=horizon).to_numpy(float)
    weights = censoring_weights(
        FollowUp(time, ~table["event"].to_numpy() & (time < horizon), horizon), 0 * time + 1
    )
    has_event = table["event"] & (table["days"] <= horizon)
    assert weights.mean() == pytest.approx(1)
    assert np.average(has_event, weights=weights) == pytest.approx(kaplan_meier_risk(table, horizon))


def test_the_auc_and_brier_score_are_those_of_scikit_survival(gbsg):
    found = analyse("performance", gbsg, target=FIVE_YEARS, models=RISKS, publish=EXACT)
    outcomes = survival(gbsg)
    auc = cumulative_dynamic_auc(outcomes, outcomes, gbsg["risk"], JUST_BEFORE)[0][0]
    brier = brier_score(outcomes, outcomes, 1 - gbsg["risk"], JUST_BEFORE)[1][0]
    assert found.one("auc").value == pytest.approx(auc, abs=0.001)
    assert found.one("brier").value == pytest.approx(brier, abs=0.001)


def test_the_operating_point_is_weighted_by_lifelines_estimate_of_censoring(gbsg):
    models = [RISKS[0] | {"threshold": 0.4}]
    found = analyse("performance", gbsg, target=FIVE_YEARS, models=models, publish=EXACT)
    y = (gbsg["event"] == 1) & (gbsg["days"] <= HORIZON)
    is_known = y | (gbsg["days"] >= HORIZON)
    # Half a day puts each event before any censoring on the same day.
    uncensored = KaplanMeierFitter().fit(gbsg["days"] - gbsg["event"] / 2, 1 - gbsg["event"])
    weights = is_known / uncensored.predict(gbsg["days"].clip(upper=HORIZON) - 0.25).to_numpy()
    flagged = gbsg["risk"] >= 0.4
    rates = {"precision": (y, flagged), "npv": (~y, ~flagged)}
    rates |= {"true_positive_rate": (flagged, y), "specificity": (~flagged, ~y)}
    for metric, (hits, among) in rates.items():
        assert found.one(metric).value == pytest.approx(np.average(hits[among], weights=weights[among]))
    ppv = found.one("precision")
    assert ppv.low < kaplan_meier_risk(gbsg[flagged]) < ppv.high < y[flagged & is_known].mean()
    assert found.one("selection_rate").value == pytest.approx(flagged.mean())


def test_censoring_is_estimated_within_each_cohort(cohorts):
    table = pd.concat([part.assign(cohort=name) for name, part in zip("RG", cohorts, strict=True)])
    table["risk"] = table["nodes"].rank(pct=True) * 0.9
    found = analyse("strata", table, target=FIVE_YEARS, models=RISKS, strata=["cohort"], publish=EXACT)
    for name, rows in table.groupby("cohort"):
        assert found.one("base_rate", group=name).value == pytest.approx(kaplan_meier_risk(rows))


def test_groups_with_the_same_censoring_leave_the_overall_figures_alone(gbsg):
    plain, grouped = (
        analyse("performance", gbsg, target=FIVE_YEARS, models=RISKS, publish=EXACT, **groups)
        for groups in ({}, {"strata": ["size"], "sensitive": ["meno"]})
    )
    assert [grouped.one(metric).value for metric in ("auc", "specificity")] == pytest.approx(
        [plain.one(metric).value for metric in ("auc", "specificity")]
    )


def test_a_sensitive_groups_rate_is_its_own_kaplan_meier_risk(gbsg):
    found = analyse("fairness", gbsg, target=FIVE_YEARS, models=RISKS, publish=EXACT, sensitive=["hormon"])
    for value, rows in gbsg.groupby("hormon"):
        assert found.one("base_rate", group=str(value)).value == pytest.approx(kaplan_meier_risk(rows))


def test_a_site_with_short_follow_up_has_no_outcome_figures_but_its_events_count_overall(cohorts, tmp_path):
    table = cohorts[0].assign(site=lambda rows: np.where(rows.index % 3, "long", "short"))
    is_cut = (table["site"] == "short") & (table["days"] > 1500)
    table = table.assign(days=table["days"].mask(is_cut, 1500), event=table["event"].mask(is_cut, 0))
    table["risk"] = table["nodes"].rank(pct=True) * 0.9
    gates = [{"analysis": "strata", "metric": "auc", "min": 0.5}]
    settings = {"target": FIVE_YEARS, "models": RISKS, "strata": ["site"], "sensitive": ["site"]}
    write_study(tmp_path, table, {"gates": gates}, **settings)
    draft = build_findings(tmp_path)
    findings = published(tmp_path)
    assert findings.one("base_rate", analysis="data")["value"] == pytest.approx(kaplan_meier_risk(table))
    of_outcomes = [
        findings.where(metric, group="short") for metric in ("auc", "precision", "base_rate", "npv")
    ]
    assert all(found and all(each.get("value") is None for each in found) for found in of_outcomes)
    assert findings.one("selection_rate", analysis="strata", group="short")["value"]
    assert not findings.where(verdict="disparity") and draft.gates[0].status == "undecided"


def test_a_model_that_was_fitted_in_days_refuses_a_horizon_in_years(cohorts):
    rotterdam, gbsg = cohorts
    models = [supplied(CoxPHFitter().fit(rotterdam, "days", "event"))]
    with pytest.raises(UserError, match="another unit of time"):
        opened(gbsg.assign(days=gbsg["days"] / 365), target=FIVE_YEARS | {"horizon": 5}, models=models)


def test_a_competing_event_gives_the_aalen_johansen_risk():
    rng = np.random.default_rng(0)
    times = rng.exponential([2000, 3000, 2500], (1500, 3))
    status = np.array(["relapse", "died", "left"])[times.argmin(1)]
    table = pd.DataFrame({"days": times.min(1), "event": status, "risk": rng.random(1500)})
    target = FIVE_YEARS | {"positive": "relapse", "competing": "died"}
    fitted = AalenJohansenFitter(calculate_variance=False).fit(table["days"], (times.argmin(1) + 1) % 3, 1)
    counts = opened(table, target=target, models=RISKS).loaded.counts
    assert counts.mean == pytest.approx(fitted.predict(HORIZON), abs=0.001)


def risks_of_scikit_survival(model, rows):
    return [1 - curve(HORIZON) for curve in model.predict_survival_function(rows[FEATURES])]


@pytest.mark.parametrize("name", ["cox", "stratified", "weibull", "pipeline", "forest"])
def test_a_survival_model_is_audited_at_its_own_risk_for_the_horizon(cohorts, name):
    rotterdam, gbsg = cohorts
    if name in ("pipeline", "forest"):
        forest = RandomSurvivalForest(5, min_samples_leaf=50, random_state=0)
        model = forest if name == "forest" else make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis())
        expected = risks_of_scikit_survival(model.fit(rotterdam[FEATURES], survival(rotterdam)), gbsg)
    else:
        fitter = (
            WeibullAFTFitter()
            if name == "weibull"
            else CoxPHFitter(strata=["hormon"] * (name != "cox") or None)
        )
        model = fitter.fit(rotterdam, "days", "event")
        expected = 1 - model.predict_survival_function(gbsg, times=[HORIZON]).iloc[0].sort_index()
    audit = opened(gbsg, target=FIVE_YEARS, models=[supplied(model)])
    np.testing.assert_allclose(audit.models["model"].scores, expected, atol=1e-6)


def test_a_model_that_only_ranks_has_an_auc_and_no_calibration(cohorts):
    rotterdam, gbsg = cohorts
    svm = make_pipeline(StandardScaler(), FastSurvivalSVM(random_state=0))
    svm.fit(rotterdam[FEATURES], survival(rotterdam))
    found = analyse(
        "performance", gbsg, target=FIVE_YEARS, models=[supplied(svm, threshold=0)], publish=EXACT
    )
    auc = cumulative_dynamic_auc(survival(gbsg), survival(gbsg), svm.predict(gbsg[FEATURES]), JUST_BEFORE)[0][
        0
    ]
    assert found.one("auc").value == pytest.approx(auc, abs=0.001)
    assert not found.where("brier")


@pytest.mark.parametrize(
    ("change", "target", "message"),
    [
        ({}, {"horizon": 5000}, "nobody was followed for as long as 5,000"),
        ({}, {"horizon": 5}, "no event occurred by 5"),
        ({}, {"horizon": None}, "also needs horizon"),
        ({}, {"duration": None}, "also needs duration"),
        ({"days": lambda table: table["days"] - 100}, {}, "is negative or infinite"),
        ({"event": lambda table: table["event"] + 1}, {}, "say with positive which value"),
    ],
)
def test_an_unclear_outcome_is_refused(gbsg, change, target, message):
    with pytest.raises(UserError, match=message):
        opened(gbsg.assign(**change), target=FIVE_YEARS | target, models=RISKS)


def test_every_analysis_runs_on_a_censored_outcome_and_no_model_reads_the_time(cohorts, tmp_path):
    write_study(
        tmp_path,
        cohorts[0],
        target=FIVE_YEARS,
        models=["xgboost", "svm"],
        sensitive={"age": {"bands": [55]}},
        strata=["hormon"],
        graph=["age -> meno -> hormon", "size -> nodes"],
        errors=[{"kind": "false_negative", "treatment": "hormon", "treated": 1}],
        actions={"hormon": {}},
        effort={"rows": 40, "grid": 4, "repeats": 2},
    )
    assert command("run", tmp_path) == 0
    findings = published(tmp_path)
    assert not findings.where("status", verdict="failed") and not findings.where(feature="days")
    assert findings.one("base_rate", analysis="data")["value"] == pytest.approx(
        kaplan_meier_risk(cohorts[0]), abs=0.005
    )
    assert "censored before 1,826 days" in text(tmp_path, "index")[0]
    claims = every_claim(tmp_path / "build/artifacts")
    assert not [fault for results, claim in claims for fault in faults_of(results, claim)]
