import itertools

import numpy as np
import pandas as pd
import pytest

from support import analyse, artifact

SCORES = ("necessity", "sufficiency", "necessity_and_sufficiency")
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


def test_known_answer():
    scores = overall(analyse("lewis", population(), rule, graph=GRAPH), "X")
    assert [score.value for score in scores] == pytest.approx([71 / 141, 327 / 425, 0.54])
    assert [score.upper for score in scores] == pytest.approx([0.650, 0.859, 0.64], abs=5e-4)
    assert all(score.low < score.value and score.upper < score.high for score in scores)


def test_known_answer_when_the_confounder_is_ignored():
    scores = overall(analyse("lewis", population(), rule, graph=["X -> M"]), "X")
    assert [score.value for score in scores] == pytest.approx([0.823, 0.819, 0.696], abs=5e-4)


def test_the_favourable_decision_follows_the_study():
    bad = {"column": "y", "positive_is": "bad"}
    necessity = overall(analyse("lewis", population(), rule, graph=GRAPH, target=bad), "X")[0]
    assert (necessity.value, necessity.detail.better.stored()) == (pytest.approx(327 / 425), {"up_to": 0})
    assert artifact("lewis", population(), rule, graph=GRAPH, target="y").status == "not_applicable"


def test_within_a_group_and_for_one_person():
    table = population()
    row = table.query("Z == 1 and X == 0 and M == 0 and W == 0").index[0] + 1
    found = analyse(
        "lewis", table, rule, graph=GRAPH, sensitive=["Z"], explain=[int(row)], publish={"rows": True}
    )
    # With Z = 1, X lifts P(M) from 0.3 to 0.8, which matters where W = 0.
    assert found.one(SCORES[2], feature="X", group="1").value == pytest.approx(0.5 * 0.7)
    assert found.one("sufficiency", feature="W", row=str(row)).value == 1
    assert found.one("sufficiency", feature="X", row=str(row)).value == pytest.approx(0.5 / 0.7, abs=0.1)


def test_noise_with_many_levels_scores_near_zero():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"noise": rng.choice(list("abcdefghijklmnopqrst"), 2000), "x": rng.random(2000)})
    table["y"] = table.x > 0.5
    scores = [
        overall(analyse("lewis", table, lambda frame: frame.x, graph=["noise -> y"], seed=seed), "noise")[2]
        for seed in range(8)
    ]
    assert np.mean([score.value for score in scores]) < 0.07
    assert all(score.low == 0 for score in scores)
