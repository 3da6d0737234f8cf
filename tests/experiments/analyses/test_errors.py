import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from auditfolio.experiments.analyses.errors.regression import Regression
from auditfolio.experiments.data.design import Design
from support import Rule, analyse, artifact, assert_refuted, loan_risk, loans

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
    assert_refuted(found, [0.0537, 0.0537, 0], 0.02)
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
    for metric in ("false_negative_effect", "false_positive_effect", "false_negative_effect_all_rows"):
        assert (found.one(metric).value, found.one(metric).verdict) == (0, "no_effect")
    beside = found.one("observed_effect")
    assert (beside.value, beside.verdict) == (pytest.approx(0, abs=0.01), None)
    scores = {"models": [{"name": "m", "scores": "score"}], "graph": ["t -> y"], "errors": QUESTION}
    found = analyse("errors", table.assign(score=expit(2 * table.x)), **scores)
    assert found.one("false_negative_effect").verdict == "inconclusive"
    everyone = found.one("false_negative_effect_all_rows")
    assert everyone.verdict == "raises" and everyone.detail.adjusted == ["x"]


def risk(frame):
    return expit(frame.x + 0.4 * frame.dose + frame.t.map({"A": 1, "B": 0, "C": -1}).astype(float) - 0.7)


@settings(max_examples=3, deadline=None)
@given(st.integers(0, 10_000))
def test_effects_are_what_the_model_says_of_changed_rows(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=2000), "dose": rng.integers(4, size=2000)})
    table["t"] = np.where(
        table.x + rng.normal(size=2000) > 0, "A", rng.choice(["B", "C"], 2000, p=[0.8, 0.2])
    )
    table["y"] = rng.random(2000) < risk(table)
    questions = {"t": QUESTION, "dose": [{"kind": "false_positive", "treatment": "dose", "per": 2}]}

    def flagged(**changes):
        return (risk(table.assign(**changes)) >= 0.5) * 1

    others = table.t[table.t != "A"].value_counts(normalize=True)
    untreated = flagged().where(table.t != "A", sum(share * flagged(t=t) for t, share in others.items()))
    turns = {
        "t": (flagged(t="A") - untreated, 0.005),
        "dose": (flagged(dose=table.dose + 2) - flagged(), 1e-9),
    }
    for name, (turn, error) in turns.items():
        found = analyse("errors", table, risk, graph=["x -> t", "dose -> y"], errors=questions[name])
        missed, false = (found.one(f"false_{kind}_effect", feature=name) for kind in ("negative", "positive"))
        # Those who turn can be a published band of scores but for a few, and then people are set aside.
        kept = np.random.default_rng(0).permutation(2000) >= (missed.set_aside or 0)
        true = -turn[kept & table.y].mean(), turn[kept & ~table.y].mean()
        assert (missed.value, false.value) == pytest.approx(true, abs=error)
        assert (missed.verdict, false.verdict, missed.n) == ("lowers", "raises", table.y[kept].sum())


def test_an_effect_passes_through_what_the_treatment_causes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"t": rng.choice(["A", "B"], 4000), "y": rng.random(4000) < 0.5})
    table["m"] = (rng.random(4000) < np.where(table.t == "A", 0.7, 0.2)) * 1
    study = {"model": Rule(lambda frame: frame.m, ["m"]), "errors": QUESTION}
    effect = analyse("errors", table, graph=["t -> m"], **study).one("false_negative_effect")
    # The interval is at least as wide as what 4,000 donors can tell of the two rates.
    assert effect.low < -0.5 < effect.high and 0.05 < effect.high - effect.low < 0.08
    hidden = analyse("errors", table, graph=["t -> m", "u -> t", "u -> m"], unobserved=["u"], **study)
    assert hidden.one("false_negative_effect").verdict == "not_identified"


def test_the_outcomes_of_a_few_whose_decision_turns_are_not_given_away():
    table = pd.DataFrame({"x": np.arange(1000), "t": ["A", "B"] * 500, "y": np.arange(1000) % 3 == 0})
    found = analyse(
        "errors", table, lambda frame: frame.x + 4 * (frame.t == "A") > 500, graph=["t -> y"], errors=QUESTION
    )
    assert found.one("false_negative_effect").withheld and found.one("false_positive_effect").withheld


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
    ours = Regression(dose, outcome, confounders, np.ones(400))
    stock = sm.OLS(outcome, np.column_stack([dose, np.ones(400), confounders])).fit()
    assert ours.effect == pytest.approx(stock.params[0])
    assert np.sqrt((ours.influence**2).sum()) / 400 == pytest.approx(stock.HC3_se[0])
    f = stock.tvalues[0] / stock.df_resid**0.5
    assert ours.robustness == pytest.approx(((f**4 + 4 * f**2) ** 0.5 - f**2) / 2)


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.booleans(), st.sampled_from([0, 3, 40]))
@example(7028, True, 40)
def test_the_summary_that_refuters_get_gives_the_same_effect(seed, binary, columns):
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
    whole = Regression(treatment, outcome, confounders, np.ones(1500))
    fresh = whole.estimate(Design(np.arange(1500)))
    summarised = Regression(treatment, outcome, whole.summary(), whole.weights).effect
    assert summarised == pytest.approx(fresh.value, abs=(fresh.high - fresh.low) / 100)
