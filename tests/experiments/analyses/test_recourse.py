import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.recourse import trees
from auditfolio.experiments.analyses.recourse.planner import Planner
from auditfolio.experiments.analyses.recourse.search import FIRST_BATCH, search, together
from auditfolio.experiments.context import Case
from support import LOAN_QUESTIONS, analyse, loan_risk, loans, opened, supplied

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
    domain["plausible_plans"] = False

    def model(frame):
        return frame.s + frame.h + 2 * frame.k >= 2

    plans = analyse("recourse", table, model, **domain).where("plan")
    assert [(plan.changes, plan.detail.sufficiency) for plan in plans] == [({"s": 1}, 0), ({"k": 1}, 1)]
    assert analyse("recourse", table, model, min_sufficiency=0.5, **domain).one("plan").changes == {"k": 1}


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"actions": ACTIONS | {"h": ACTIONS["h"] | {"at_most": 1}}}, [{"s": 2, "h": 1}, {"s": 3}]),
        ({"actions": ACTIONS, "max_cost": 9}, [{"s": 1, "h": 2}, {"s": 3}]),
        ({"actions": ACTIONS, "max_cost": 7.9}, []),
    ],
)
def test_limits_on_a_change_and_on_a_plan(limits, expected):
    found = analyse("recourse", grid(), margin, **limits, **FIRST)
    assert [plan.changes for plan in found.where("plan")] == expected
    assert expected or found.one("no_plan").detail.proven


def purchases():
    """Each loan is 80% to 100% of its price. The first is 8,000 of 10,000."""
    rng = np.random.default_rng(0)
    price = np.append(10_000, rng.integers(20, 200, 2999) * 100)
    loan = np.append(8000, (price[1:] * rng.uniform(0.8, 1, 2999)).round())
    return pd.DataFrame({"price": price, "loan": loan, "y": np.arange(3000) % 2})


@pytest.mark.parametrize(
    ("action", "plausible", "expected"),
    [
        ({}, True, []),
        ({}, False, [{"loan": 4000}]),
        ({"moves": "price"}, True, [{"loan": 4000, "price": 5000}]),
        ({"moves": "price", "at_most": "50%"}, True, [{"loan": 4000, "price": 5000}]),
        ({"moves": "price", "at_most": "49%"}, True, []),
    ],
)
def test_a_loan_is_not_halved_unless_its_price_is(action, plausible, expected):
    actions = {"loan": {"direction": "down", "step": 1000, **action}}
    domain = {"actions": actions, "plausible_plans": plausible, "effort": {"rows": 30}, **FIRST}
    found = analyse(
        "recourse",
        purchases(),
        lambda frame: expit((4500 - frame.loan) / 999),
        threshold=0.5,
        features=["price", "loan"],
        **domain,
    )
    assert [plan.changes for plan in found.where("plan")] == expected


def test_tied_columns_may_change_together():
    actions = {name: {"direction": "down", "step": 500} for name in ("loan", "price")}
    found = analyse(
        "recourse",
        purchases(),
        lambda frame: expit((4200 - frame.loan) / 999),
        threshold=0.5,
        actions=actions,
        effort={"rows": 30},
        **FIRST,
    )
    # 4,000 is 80% to 100% of its price.
    assert found.one("plan").changes in [{"loan": 4000, "price": price} for price in (4500, 5000)]


def test_a_category_is_open_only_to_those_like_its_members_whatever_their_group():
    table = pd.DataFrame({"age": np.arange(1200) % 60 + 20, "y": np.arange(1200) % 7 < 3})
    table["job"] = np.where(table.age >= 65, "retired", np.where(np.arange(1200) // 60 % 2, "clerk", "none"))

    def coverage(only_from=None, **domain):
        actions = {"job": {"to": "clerk", "only_from": only_from}}
        found = analyse(
            "recourse",
            table,
            lambda frame: frame.job == "clerk",
            actions=actions,
            features=["age", "job"],
            **domain,
        )
        return found.one("coverage", group=None).value

    working_age = pytest.approx((table.job == "none").sum() / (table.job != "clerk").sum())
    assert coverage() == coverage("none", plausible_plans=False) == working_age
    assert coverage(sensitive={"age": {"bands": [40]}}) == 1


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"amount": {"moves": "job"}}, "cannot scale"),
        ({"amount": {"moves": "incme"}}, "income"),
        ({"amount": {"moves": "income"}, "income": {}}, "changed twice"),
        ({"amount": {"step": 500, "at_most": 100}}, "less than one step"),
        ({"amount": {"at_most": "half"}}, "such as 30%"),
        ({"amount": {"only_from": 500}}, "for categories"),
        ({"job": {"at_most": 1}}, "needs a direction"),
    ],
)
def test_actions_that_make_no_sense_are_refused(actions, message):
    with pytest.raises(UserError, match=message):
        analyse("recourse", loans(300), loan_risk, actions=actions)


@pytest.fixture(scope="module")
def forest():
    """Trees of over 64 leaves, on tied columns with gaps."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(12, size=(600, 4)), columns=list("abcd")).astype(float)
    table["b"] = (table.a + rng.integers(-2, 3, 600)).clip(0, 11)
    table.loc[::9, "d"] = np.nan
    y = rng.random(600) < 0.5
    model = HistGradientBoostingClassifier(max_iter=8, max_leaf_nodes=90, min_samples_leaf=2).fit(table, y)
    return table.assign(y=y), model


@pytest.mark.parametrize("positive_is", ["good", "bad"])
def test_trees_give_the_plans_that_trying_everything_gives(forest, positive_is):
    table, model = forest
    actions = {
        name: {"step": 1, "cost": cost, "at_most": 3}
        for name, cost in zip("abcd", (1, 2, 1.5, 3), strict=True)
    }
    target, threshold = {"column": "y", "positive_is": positive_is}, 0.7 if positive_is == "good" else 0.3
    audit = opened(
        table, models=[supplied(model, threshold=threshold)], actions=actions, target=target, max_cost=7
    )
    planner = Planner(audit.context("model", "recourse"))
    cases = [
        Case("", row, {}) for row in audit.dataset.test.x[:80] if not planner.context.accepts(row[None])[0]
    ]
    assert planner.trees and planner.joint

    def least(budget):
        return [(plans[0][1] if plans else None, proven) for plans, proven in planner.plans(cases, 1, budget)]

    pruned = least(FIRST_BATCH)
    planner.trees = None
    assert pruned == least(7**4) and {cost is None for cost, _ in pruned} == {True, False}


def test_a_plan_does_not_depend_on_who_else_is_searched(forest, monkeypatch):
    table, model = forest
    monkeypatch.setattr(trees, "WORDS_AT_ONCE", 2000)
    actions = {name: {"step": 1, "at_most": 3} for name in "abc"} | {"c": {"step": 2, "moves": "d"}}
    audit = opened(table, models=[supplied(model, threshold=0.7)], actions=actions)
    planner = Planner(audit.context("model", "recourse"))
    cases = [Case("", row, {}) for row in audit.dataset.test.x[:50]]
    alone = [planner.plans([case], 2, 1000)[0] for case in cases]
    assert any(plans for plans, _ in alone)
    np.testing.assert_equal(planner.plans(cases, 2, 1000), alone)


def test_a_search_of_trees_that_gives_up_says_so(forest, monkeypatch):
    table, model = forest
    monkeypatch.setattr(trees, "MAX_WORK", 0)
    domain = {"models": [supplied(model, threshold=0.99)], "effort": {"rows": 30}}
    found = analyse("recourse", table, actions={name: {"step": 1} for name in "abc"}, **domain)
    assert not found.one("coverage").detail.exhaustive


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

    searches = [search(costs, wins, wanted, budget, lambda: rng) for wanted in (1, 3)]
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
