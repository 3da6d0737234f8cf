import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from auditfolio.experiments.analyses.recourse.search import search, together
from support import LOAN_QUESTIONS, analyse, loan_risk, loans

FIRST = {"explain": [1], "publish": {"rows": True}}
ACTIONS = {"s": {"direction": "up", "step": 1, "cost": 3}, "h": {"direction": "up", "step": 1, "cost": 2.5}}


def margin(frame):
    return expit(-2.1 + frame.s + 0.6 * frame.h)


def grid():
    table = pd.DataFrame(list(itertools.product(range(6), repeat=2)) * 12, columns=["s", "h"])
    return table.assign(y=margin(table) > 0.5)


def test_known_answer():
    plans = analyse("recourse", grid(), margin, actions=ACTIONS, **FIRST).where("plan")
    assert [(plan.changes, plan.value) for plan in plans] == [
        ({"s": 1, "h": 2}, 8),
        ({"s": 3}, 9),
        ({"h": 4}, 10),
    ]
    assert plans[0].detail.proven_cheapest


def test_plans_aim_at_the_favourable_decision():
    bad = {"column": "y", "positive_is": "bad"}
    table = grid().assign(y=lambda table: ~table.y)
    found = analyse("recourse", table, lambda frame: 1 - margin(frame), actions=ACTIONS, target=bad, **FIRST)
    assert found.where("plan")[0].changes == {"s": 1, "h": 2}


def test_none_within_these_limits():
    found = analyse("recourse", grid(), margin, actions={"s": {"direction": "down"}}, **FIRST)
    assert not found.where("plan") and found.one("no_plan").detail.proven
    assert found.one("coverage").value == 0


def test_plans_as_published_turn_the_decision_and_coverage_is_what_brute_force_gives():
    table = loans(800)
    actions = LOAN_QUESTIONS["actions"] | {"income": {"direction": "up", "step": 7.3, "cost": 2}}
    domain = {"target": {"column": "y", "positive_is": "bad"}, "publish": {"rows": True}}
    plans = analyse("recourse", table, loan_risk, actions=actions, **domain).where("plan")
    assert len(plans) >= 6
    for plan in plans:
        assert loan_risk(table.iloc[[int(plan.row) - 1]].assign(**plan.changes)).item() < 0.5
    found = analyse(
        "recourse", table, loan_risk, actions={"job": {"to": ["employed"]}}, sensitive=["sex"], **domain
    )
    refused = table[loan_risk(table) >= 0.5]
    helped = loan_risk(refused.assign(job="employed")) < 0.5
    assert found.one("coverage", group=None).value == pytest.approx(helped.mean())
    assert found.one("coverage", group="F").value == pytest.approx(helped[refused.sex == "F"].mean())


def test_a_minimum_sufficiency_drops_plans_that_the_response_undoes():
    # Raising s lowers h.
    table = pd.DataFrame(
        {"s": [0, 1] * 100, "h": [1, 0] * 100, "k": [0, 0, 1, 1] * 50, "y": [0, 0, 1, 1] * 50}
    )
    domain = {"actions": {"s": {"cost": 1}, "k": {"cost": 5}}, "graph": ["s -> h"], **FIRST}

    def model(frame):
        return frame.s + frame.h + 2 * frame.k >= 2

    plans = analyse("recourse", table, model, **domain).where("plan")
    assert [(plan.changes, plan.detail.sufficiency) for plan in plans] == [({"s": 1}, 0), ({"k": 1}, 1)]
    assert analyse("recourse", table, model, min_sufficiency=0.5, **domain).one("plan").changes == {"k": 1}


@given(
    st.integers(0, 10_000),
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.sampled_from([10, 100, 10_000]),
)
def test_the_search_agrees_with_brute_force_on_any_model(seed, sizes, budget):
    rng = np.random.default_rng(seed)
    costs = [np.append(0, np.sort(rng.integers(1, 9, size - 1))) for size in sizes]
    table = rng.random(sizes) < rng.choice([0.01, 0.2])
    table[(0,) * len(sizes)] = False

    def wins(combinations):
        return (yield combinations)

    searches = [search(costs, wins, wanted, budget, rng) for wanted in (1, 3)]
    _, found = together(searches, lambda combinations: table[tuple(combinations.T)])
    prices = [
        sum(cost[option] for cost, option in zip(costs, winner, strict=True)) for winner in np.argwhere(table)
    ]
    assert found.proven or budget < table.size
    if found.proven:
        assert found.costs[:1] == sorted(prices)[:1]
    assert found.costs == sorted(found.costs)
    assert len({tuple(plan > 0) for plan in found.combinations}) == len(found.combinations)
    for plan in found.combinations:
        parts = set(itertools.product(*({0, option} for option in plan)))
        assert [part for part in parts if table[part]] == [tuple(plan)]
