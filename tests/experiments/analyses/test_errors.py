import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from auditfolio.experiments.analyses.errors.refits import Refits
from auditfolio.experiments.analyses.errors.regression import Regression
from support import Rule, analyse, artifact, loan_risk, loans

pytestmark = pytest.mark.xdist_group("dowhy")
QUESTION = [{"kind": "false_negative", "treatment": "t", "treated": "A"}]


def kidney_stones():
    """A success stands for a false negative. Some negative rows make it a binary problem."""
    cells = [
        ("small", "A", 81, 87),
        ("small", "B", 234, 270),
        ("large", "A", 192, 263),
        ("large", "B", 55, 80),
    ]
    rows = [(size, t, float(place >= hits), 1) for size, t, hits, total in cells for place in range(total)]
    return pd.DataFrame(rows + [("small", "B", 0.0, 0)] * 10, columns=["size", "t", "score", "y"])


def test_known_answer():
    common = {"models": [{"name": "m", "scores": "score"}], "errors": QUESTION}
    found = analyse("errors", kidney_stones(), graph=["size -> t"], **common)
    effect = found.one("false_negative_effect")
    assert (effect.value, effect.n, effect.detail.adjusted) == (
        pytest.approx(0.0537, abs=5e-5),
        700,
        ["size"],
    )
    assert [check.verdict for check in found.where("refuter")] == ["steady", "steady", "steady", None]
    raw = analyse("errors", kidney_stones(), graph=["t -> size"], **common)
    assert raw.one("false_negative_effect").value == pytest.approx(-0.0457, abs=5e-5)


def test_a_randomised_treatment_that_only_raises_the_label_causes_no_errors():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=30000), "t": rng.choice(["A", "B"], 30000)})
    table["y"] = rng.random(len(table)) < expit(2 * table.x + 2 * (table.t == "A") - 1)
    model = Rule(lambda frame: expit(2 * frame.x), ["x"])
    found = analyse("errors", table, model, graph=["t -> y", "x -> y"], errors=QUESTION)
    positive = table[table.y]
    assert -(positive.x < 0).groupby(positive.t).mean().diff().iloc[-1] > 0.14
    assert found.one("false_negative_effect").value == pytest.approx(0, abs=0.01)
    assert found.one("false_negative_effect").verdict == "inconclusive"
    everyone = found.one("false_negative_effect_all_rows")
    assert everyone.verdict == "raises" and everyone.detail.adjusted == []


def test_what_cannot_be_estimated_is_a_stated_result():
    def verdict(table, **domain):
        found = analyse("errors", table, models=[{"name": "m", "scores": "score"}], errors=QUESTION, **domain)
        return found.one("false_negative_effect").verdict

    table = kidney_stones()
    assert verdict(table, graph=["u -> t", "t -> y", "u -> y"], unobserved=["u"]) == "not_identified"
    assert verdict(table.assign(size=table.t), graph=["size -> t"]) == "no_overlap"
    assert verdict(table.assign(score=1.0), graph=["size -> t"]) == "too_few"
    assert artifact("errors", loans(), loan_risk).status == "not_applicable"


def test_a_slope_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    confounders = rng.normal(size=(400, 3))
    dose = confounders[:, 0] + rng.normal(size=400)
    outcome = 0.3 * dose + confounders.sum(1) + rng.normal(size=400) * (1 + dose**2) ** 0.5
    ours = Regression(dose, outcome, confounders)
    stock = sm.OLS(outcome, np.column_stack([dose, np.ones(400), confounders])).fit()
    assert ours.effect == pytest.approx(stock.params[0])
    assert np.sqrt((ours.influence**2).sum()) / 400 == pytest.approx(stock.HC3_se[0])
    f = stock.tvalues[0] / stock.df_resid**0.5
    assert ours.robustness == pytest.approx(((f**4 + 4 * f**2) ** 0.5 - f**2) / 2)


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.booleans(), st.integers(0, 1), st.sampled_from([0, 3, 40]))
def test_a_refit_gives_what_a_fresh_regression_gives(seed, binary, added, columns):
    rng = np.random.default_rng(seed)
    confounders = np.where(rng.random((1500, columns)) < rng.random(columns) ** 3, 1.0, 0)
    # A copy of a column, as two features often give.
    confounders = np.hstack([confounders, confounders[:, :1]])
    push = confounders @ rng.normal(0, 0.5, confounders.shape[1])
    treatment = (
        (rng.random(1500) < expit(push - push.mean())) * 1.0
        if binary
        else 1e4 * (push + rng.normal(size=1500))
    )
    outcome = (rng.random(1500) < expit(push + treatment / treatment.std())) * 1.0
    rows, more = rng.permutation(1500)[:1200], rng.normal(size=(1200, added))
    fresh = Regression(treatment[rows], outcome[rows], np.hstack([confounders[rows], more])).estimate(rows)
    refitted = Refits(confounders).effect(rows, treatment[rows], outcome[rows], more)
    assert refitted == pytest.approx(fresh.value, abs=(fresh.high - fresh.low) / 100)
