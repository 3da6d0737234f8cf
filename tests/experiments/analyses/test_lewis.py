import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import analyse, artifact

SCORES = ("necessity", "sufficiency", "necessity_and_sufficiency")
# By hand, from the four combinations of Z and W.
LOWER, UPPER = (71 / 141, 327 / 425, 0.54), (538 / 846, 682 / 850, 0.61)
GRAPH = ["Z -> X", "Z -> M", "X -> M", "W -> y"]


def rule(frame):
    return frame.Z + frame.X + 2 * frame.M + 2 * frame.W >= 3


def population():
    u = np.array(list(itertools.product(np.arange(10) / 10 + 0.05, repeat=4))).T
    z = u[0] < 0.5
    x = u[1] < 0.2 + 0.6 * z
    table = pd.DataFrame({"Z": z, "X": x, "M": u[2] < 0.2 + 0.5 * x + 0.1 * z, "W": u[3] < 0.3}).astype(int)
    return table.assign(y=rule)


def overall(found, feature):
    return [found.one(score, feature=feature, group=None, row=None) for score in SCORES]


def from_scores(**domain):
    table = population().assign(score=lambda table: rule(table) * 1.0)
    return analyse("lewis", table, models=[{"name": "m", "scores": "score"}], **domain)


def test_known_answer():
    scores = overall(from_scores(graph=GRAPH), "X")
    assert [score.value for score in scores] == pytest.approx(LOWER)
    assert [score.upper for score in scores] == pytest.approx(UPPER)
    assert all(score.low < score.value and score.upper < score.high for score in scores)


def test_an_input_that_the_graph_leaves_out_is_held_fixed():
    scores = overall(from_scores(graph=["X -> M"]), "X")
    assert [score.value for score in scores] == pytest.approx(LOWER)
    assert scores[0].detail.adjusted == ["W", "Z"]


def test_drawn_descendants_give_the_known_bounds():
    scores = overall(analyse("lewis", population(), rule, graph=GRAPH), "X")
    assert [score.value for score in scores] == pytest.approx(LOWER, abs=0.03)
    for score, lower, upper in zip(scores, LOWER, UPPER, strict=True):
        assert score.low < lower and upper < score.high < upper + 0.1 and score.detail.redrawn == ["M"]


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 10_000), st.sampled_from([0, 0.5, 1.5]))
def test_a_feature_that_causes_no_input_is_scored_exactly(seed, weight):
    def model(frame):
        return frame.x + weight * frame.a > 0.3

    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=800), "y": rng.random(800) < 0.5})
    table["a"] = (table.x + rng.normal(size=800) > 0) * 1
    turned, accepted = model(table.assign(a=1)) & ~model(table.assign(a=0)), model(table)
    true = [
        turned[accepted & (table.a == 1)].mean(),
        turned[~accepted & (table.a == 0)].mean(),
        turned.mean(),
    ]
    scores = overall(analyse("lewis", table, model, graph=["a -> y"]), "a")
    assert [score.value for score in scores] == [score.upper for score in scores] == pytest.approx(true)


def test_a_hidden_cause_behind_a_parent_is_not_taken_for_an_effect():
    rng = np.random.default_rng(0)
    z, x, m = (np.arange(3000) % 2 ^ (rng.random(3000) < flips) for flips in (0, 0.2, 0.1))
    table = pd.DataFrame({"Z": z, "X": x, "M": m, "y": m})
    graph = ["u -> Z -> X -> M", "u -> M"]
    score = overall(analyse("lewis", table, lambda frame: frame.M, graph=graph, unobserved=["u"]), "X")[2]
    assert score.value < 0.04 and score.low == 0


def test_the_favourable_decision_follows_the_study():
    bad = {"column": "y", "positive_is": "bad"}
    necessity = overall(from_scores(graph=GRAPH, target=bad), "X")[0]
    assert (necessity.value, necessity.detail.better.stored()) == (pytest.approx(327 / 425), {"up_to": 0})
    assert artifact("lewis", population(), rule, graph=GRAPH, target="y").status == "not_applicable"


def test_within_a_group_and_for_one_person():
    table = population()
    row = table.query("Z == 1 and X == 0 and M == 0 and W == 0").index[0] + 1
    found = analyse(
        "lewis", table, rule, graph=GRAPH, sensitive=["Z"], explain=[int(row)], publish={"rows": True}
    )
    # With Z = 1, X lifts P(M) from 0.3 to 0.8, which matters where W = 0.
    assert found.one(SCORES[2], feature="X", group="1").value == pytest.approx(0.5 * 0.7, abs=0.03)
    within = from_scores(graph=GRAPH, sensitive=["Z"]).one(SCORES[2], feature="X", group="1")
    assert within.value == pytest.approx(0.5 * 0.7)
    assert found.one("sufficiency", feature="W", row=str(row)).value == 1
    assert found.one("sufficiency", feature="X", row=str(row)).value == pytest.approx(0.5 / 0.7, abs=0.1)


def test_noise_with_many_levels_scores_near_zero():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"noise": rng.choice(list("abcdefghijklmnopqrst"), 2000), "x": rng.random(2000)})
    table["y"] = table.x > 0.5
    study = {"models": [{"name": "m", "scores": "x"}], "graph": ["noise -> y"]}
    scores = [overall(analyse("lewis", table, seed=seed, **study), "noise")[2] for seed in range(8)]
    assert np.mean([score.value for score in scores]) < 0.07
    assert all(score.low == 0 for score in scores)
