"""Paired comparisons, against DeLong's test written from its definition, SciPy and statsmodels."""

import html

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from statsmodels.stats.contingency_tables import mcnemar

from auditfolio.experiments.engine.execution import jobs
from support import Found, build_findings, command, opened, write_study

MODELS = [{"name": name, "scores": name, "threshold": 0.4} for name in ("old", "new")]


def scored(rows=1500, noise=0.5, seed=0):
    """Two models' scores, rounded so that they have ties. The old model's noise is 1."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    old, new = (expit(x + size * rng.normal(size=rows) - 0.5).round(2) for size in (1, noise))
    y = rng.random(rows) < expit(1.5 * x - 0.5)
    return pd.DataFrame({"y": y.astype(int), "old": old, "new": new, "sex": rng.choice(["F", "M"], rows)})


def compared(table, **domain):
    audit = opened(table, models=MODELS, analyses=["comparison"], **domain)
    return Found(jobs.analyse(audit.blank("new", "comparison"), audit.context("new", "comparison")).findings)


def delong(y, first, second):
    """The difference of two AUCs and its standard error, from every pair of a positive and a negative."""
    wins = [(np.sign(scores[y][:, None] - scores[~y]) + 1) / 2 for scores in (first, second)]
    covariance = sum(np.cov([each.mean(axis) for each in wins]) / wins[0].shape[1 - axis] for axis in (0, 1))
    contrast = np.array([1, -1])
    return wins[0].mean() - wins[1].mean(), np.sqrt(contrast @ covariance @ contrast)


@pytest.mark.parametrize(
    ("rows", "noise", "verdict"), [(1500, 0.5, "better"), (400, 1, "inconclusive"), (900, 3, "worse")]
)
def test_the_auc_difference_is_delongs(rows, noise, verdict):
    table = scored(rows, noise)
    value, error = delong(table["y"].to_numpy() == 1, table["new"].to_numpy(), table["old"].to_numpy())
    found = compared(table).one("auc_difference")
    assert (found.group, found.verdict) == ("old", verdict)
    assert found.value == pytest.approx(value)
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * error, rel=0.02)


def test_the_brier_difference_is_a_paired_t_test_and_lower_is_better():
    table = scored()
    new, old = ((table[name] - table["y"]) ** 2 for name in ("new", "old"))
    found = compared(table).one("brier_difference")
    assert found.interval == pytest.approx(tuple(stats.ttest_rel(new, old).confidence_interval()), abs=2e-4)
    assert found.value < 0 and found.verdict == "better"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("metric", "outcome"), [("true_positive_rate", 1), ("specificity", 0)])
def test_a_rate_differs_when_mcnemars_test_says_so(seed, metric, outcome):
    table = scored(seed=seed)
    rows = table[table["y"] == outcome]
    new, old = ((rows[name] >= 0.4) == outcome for name in ("new", "old"))
    found = compared(table).one(f"{metric}_difference")
    p_value = mcnemar(pd.crosstab(new, old), exact=False, correction=False).pvalue
    assert found.value == pytest.approx(new.mean() - old.mean())
    assert (found.verdict != "inconclusive") == (p_value < 0.05)


def test_repeated_rows_of_one_person_add_no_certainty():
    table = scored(600).assign(person=range(600))
    repeated = pd.concat([table] * 4)
    once, four_times = compared(table, id="person"), compared(repeated, id="person")
    for metric in ("auc", "brier", "true_positive_rate", "specificity"):
        assert four_times.one(f"{metric}_difference").interval == pytest.approx(
            once.one(f"{metric}_difference").interval, abs=0.003
        )
    losses = (repeated["new"] - repeated["y"]) ** 2 - (repeated["old"] - repeated["y"]) ** 2
    clustered = sm.OLS(losses.to_numpy(), np.ones(len(losses))).fit(
        cov_type="cluster", cov_kwds={"groups": repeated["person"]}
    )
    assert four_times.one("brier_difference").interval == pytest.approx(
        tuple(clustered.conf_int()[0]), abs=3e-4
    )


def test_the_reclassified_shares_are_counted_by_outcome_and_group():
    table = scored()
    gained = (table["new"] >= 0.4) & (table["old"] < 0.4)
    found = compared(table, sensitive=["sex"])
    assert found.one("newly_flagged", at="all", feature=None).value == pytest.approx(gained.mean())
    assert found.one("newly_flagged", at="positives").value == pytest.approx(gained[table["y"] == 1].mean())
    assert found.one("newly_flagged", group="F").value == pytest.approx(gained[table["sex"] == "F"].mean())


@pytest.mark.parametrize(
    ("margin", "interval", "status"), [(-0.1, True, 0), (-0.03, True, 1), (-0.03, False, 0)]
)
def test_a_gate_on_the_interval_tests_non_inferiority(tmp_path, margin, interval, status):
    table = scored(400, 1, seed=1)
    value, error = delong(table["y"].to_numpy() == 1, table["new"].to_numpy(), table["old"].to_numpy())
    assert -0.1 < value - 1.96 * error < -0.03 < value
    gate = {"analysis": "comparison", "metric": "auc_difference", "min": margin, "interval": interval}
    write_study(tmp_path, table, {"gates": [gate]}, models=MODELS, analyses=["comparison"])
    build_findings(tmp_path)
    assert command("check", tmp_path) == status


def test_a_withheld_difference_is_shown_as_that_of_the_rounded_rates(tmp_path):
    """The new model flags 28 more positives, and clears only 2 negatives."""
    y = np.arange(800) < 400
    old = np.isin(np.arange(800), np.r_[:200, 400:500])
    new = old ^ np.isin(np.arange(800), np.r_[200:228, 400:402])
    table = pd.DataFrame({"y": y * 1, "old": old * 1, "new": new * 1})
    models = [{"name": name, "decisions": name} for name in ("old", "new")]
    write_study(tmp_path, table, models=models, analyses=["performance", "comparison"])
    assert command("build", tmp_path) == 0
    page = html.unescape((tmp_path / "build/site/results/d/comparison.html").read_text(encoding="utf-8"))
    # 228 and 200 of the 400 positives.
    assert "about +7 points" in page and "57% against 50%" in page
    assert "an exact comparison would reveal" in page
