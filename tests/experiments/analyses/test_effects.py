"""ALE, interactions, ICE bundles and Shapley dependence."""

import numpy as np
import pandas as pd
import pytest

from support import analyse, artifact, bit_rule, bits


def twins():
    rng = np.random.default_rng(0)
    a = rng.random(3000)
    return pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.01, 3000), "y": rng.random(3000) < a})


def test_ale_is_right_where_partial_dependence_is_wrong():
    def model(frame):
        # The second term is nothing wherever the data lie.
        return 0.1 + 0.2 * frame.a + 0.6 * np.clip(abs(frame.a - frame.b) - 0.15, 0, 1)

    found = analyse("ale", twins(), model, threshold=0.5)
    effects = found.where("effect", feature="a")
    assert [point.value for point in effects] == pytest.approx(
        [0.2 * (point.at - 0.5) for point in effects], abs=0.004
    )
    assert max(abs(point.value) for point in found.where("effect", feature="b")) < 1e-9
    assert found.one("dependence_gap", feature="b").verdict == "differs"
    assert not analyse("ale", twins(), lambda frame: 0.1 + 0.2 * frame.a, threshold=0.5).where(
        "dependence_gap"
    )


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        (lambda frame: frame.a, "consistent"),
        (lambda frame: (frame.a - 0.3) ** 2, "contradicted"),
        (lambda frame: 0.5, "inconclusive"),
    ],
)
def test_expectations(model, verdict):
    found = analyse("ale", twins(), model, threshold=0.5, expect={"a": "rises"}).one("expectation")
    assert found.verdict == verdict
    assert verdict != "contradicted" or found.detail.to == pytest.approx(0.3, abs=0.04)


def test_interaction_known_answer():
    found = analyse("interactions", bits(), bit_rule, features=list("abc"))
    assert found.one("strength", feature="a", group="b").value == pytest.approx(0.1)
    assert found.one("strength", feature="a", group="c").value == pytest.approx(0, abs=1e-9)


def test_ice_bundles_show_what_the_average_hides():
    bundles = artifact("partial_dependence", bits(10), bit_rule).plot["bundles"]["a"]
    assert bundles == [[0, 0.2]] * 5 + [[0, 0.6]] * 5


def test_shapley_dependence():
    found = analyse("shapley", bits(10), lambda frame: 0.2 + 0.6 * frame.a)
    assert [point.value for point in found.where("mean_contribution", feature="a")] == pytest.approx(
        [-0.3, 0.3]
    )
