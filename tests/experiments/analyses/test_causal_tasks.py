"""Errors, LEWIS and recourse for amounts, classes, no outcome, partial outcomes and weights."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.errors.regression import Regression
from auditfolio.experiments.analyses.recourse.planner import Planner
from auditfolio.experiments.context import Case
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.engine.execution import jobs
from support import (
    AMOUNT,
    CLASSES,
    NO_OUTCOME,
    Found,
    Rule,
    analyse,
    artifact,
    assert_refuted,
    grades,
    loans,
    opened,
    prices,
)

pytestmark = pytest.mark.xdist_group("dowhy")
SCORES = [{"name": "m", "scores": "score"}]
BOTH = "necessity_and_sufficiency"
OVER = [{"kind": "over_prediction", "treatment": "t"}]
MISSED = [{"kind": "false_negative", "treatment": "t"}]


def with_formula(analysis, table, formula, **domain):
    """The findings for a model of an amount that is a formula of x and t."""
    audit = opened(
        table.assign(score=formula(table.x, table.t)), models=SCORES, analyses=[analysis], **domain
    )
    x, t = map(audit.dataset.feature_names.index, "xt")
    model = replace(audit.models["m"], scorer=lambda rows: formula(rows[:, x], rows[:, t]))
    return Found(
        jobs.analyse(
            audit.blank("m", analysis), replace(audit.context("m", analysis), audited=model)
        ).findings
    )


def trained(analysis, table, **domain):
    audit = opened(table, models=["lightgbm"], analyses=[analysis], **domain)
    audit.models["lightgbm"] = jobs.train(
        audit.settings["lightgbm"], audit.dataset, 0, audit.domain.target.aim
    )
    audit.choose_cases()
    context = audit.context("lightgbm", analysis)
    return context, Found(jobs.analyse(audit.blank("lightgbm", analysis), context).findings)


def confounded(lift=0, n=3000):
    """An amount that t raises by `lift`, with weights that go with x."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    t = (rng.random(n) < expit(x)) * 1
    weights = np.exp(x / 2) * rng.uniform(0.5, 1.5, n)
    return pd.DataFrame({"x": x, "t": t, "w": weights, "y": 10 * x + lift * t + rng.normal(0, 4, n)})


def test_rescored_amounts_are_what_the_model_says_of_the_weighted_rows_with_an_outcome():
    table = confounded()
    table.loc[::5, "y"] = np.nan
    study = {"target": AMOUNT, "weights": "w", "graph": ["x -> t", "x -> y"], "errors": OVER}
    found = with_formula("errors", table, lambda x, t: 10 * x + 3 * t * (x > 0), **study)
    known = table.dropna()
    without, change = 10 * known.x - known.y, 3 * (known.x > 0)
    for kind, sign, verdict in (("over", 1, "raises"), ("under", -1, "lowers")):
        true = np.average((sign * (without + change)).clip(0) - (sign * without).clip(0), weights=known.w)
        effect = found.one(f"{kind}_prediction_effect")
        assert (effect.value, effect.n, effect.verdict) == (pytest.approx(true), len(known), verdict)
    beside = found.one("observed_effect")
    assert beside.low < found.one("over_prediction_effect").value < beside.high
    assert_refuted(found, [beside.value, beside.value, 0], 0.15)


def test_a_model_is_blamed_for_ignoring_a_real_effect_and_not_for_following_it():
    study = {"target": AMOUNT, "graph": ["x -> t"], "errors": OVER, "exclude": ["w"]}
    follows = with_formula("errors", confounded(20), lambda x, t: 10 * x + 20 * t, **study)
    assert {follows.one(f"{kind}_prediction_effect").verdict for kind in ("over", "under")} == {
        "inconclusive"
    }
    assert follows.one("rescored_effect").value > 5 and follows.one("rescored_effect").verdict is None
    ignores = with_formula("errors", confounded(20), lambda x, t: 10 * x, **study).one(
        "under_prediction_effect"
    )
    # Normal noise of 4 is too low by 4 / √(2π) on average.
    assert ignores.low < 20 - 4 / np.sqrt(2 * np.pi) < ignores.high and ignores.verdict == "raises"


def test_a_weighted_slope_agrees_with_statsmodels():
    table = confounded(n=400)
    design = Design(np.arange(400), table.w.to_numpy())
    ours = Regression(table.x.to_numpy(), table.y.to_numpy(), table[["t"]].to_numpy(), design.relative)
    stock = sm.WLS(table.y, table[["x", "t"]].assign(one=1), table.w).fit(cov_type="HC3")
    estimate = ours.estimate(design)
    assert [estimate.low, estimate.high] == pytest.approx(stock.conf_int().loc["x"].tolist(), abs=0.01)


@pytest.mark.parametrize(
    ("table", "target", "question", "message"),
    [
        (prices, AMOUNT, {"kind": "false_negative"}, "over_prediction or under_prediction"),
        (loans, "y", {"kind": "over_prediction"}, "false_negative or false_positive"),
        (loans, "y", {"kind": "false_negative", "output": "1"}, "output names a class"),
        (grades, CLASSES, {"kind": "false_negative", "output": "Z"}, "errors.output"),
        (loans, NO_OUTCOME, {"kind": "false_negative"}, "with no outcome"),
    ],
)
def test_a_question_that_does_not_suit_the_task_is_refused(table, target, question, message):
    models = {"models": [{"name": "m", "scores": "age"}]} if target is NO_OUTCOME else {}
    with pytest.raises(UserError, match=message):
        opened(table(), target=target, errors=[question | {"treatment": "amount"}], **models)


def test_errors_of_each_class_or_of_the_one_named():
    question = {"kind": "false_negative", "treatment": "amount", "per": 1000}
    study = {"target": CLASSES, "graph": ["age -> amount"], "errors": [question, question | {"output": "C"}]}
    context, found = trained("errors", grades(4000), **study)
    assert {item.output for item in found.where(question=2)} == {"C"}
    test, raised = context.dataset.test, context.dataset.test.x.copy()
    raised[:, context.dataset.feature_names.index("amount")] += 1000
    for place, name in enumerate(context.dataset.outcome.levels):
        then, now = ((context.model.decide(x) != place)[test.y == place].mean() for x in (raised, test.x))
        assert found.one("false_negative_effect", output=name, question=1).value == pytest.approx(
            then - now, abs=0.01
        )


def test_errors_rest_on_rows_with_an_outcome_and_need_both_decisions():
    def chance(frame):
        return expit(frame.x + frame.t)

    table = confounded().assign(y=lambda table: (table.y > 0) * 1.0)
    study = {"graph": ["x -> t"], "errors": MISSED, "weights": "w"}
    some = table.assign(y=table.y.where(table.index % 3 > 0))
    negative = some[some.y == 0]
    true = np.average((negative.x >= -1) & (negative.x < 0), weights=negative.w)
    assert analyse("errors", some, chance, **study).one("false_positive_effect").value == pytest.approx(true)
    declined = artifact("errors", table.assign(y=table.y.where(chance(table) >= 0.5)), chance, **study)
    assert declined.status == "not_applicable" and "cannot be tested" in declined.reason


@pytest.mark.parametrize("callable_model", [True, False])
def test_weights_count_as_copies_of_rows(callable_model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(2, size=4000) for name in "zty"})
    table["m"] = (rng.random(4000) < 0.2 + 0.4 * table.t) * 1
    table["w"] = 1 + 3 * table.m * table.t + table.z
    model = Rule(lambda frame: frame.m * frame.z, ["m", "z"])
    study = {"graph": ["z -> t -> m"], "errors": MISSED}
    if callable_model:
        study["model"] = model
    else:
        table["score"], study["models"] = model.formula(table) * 1.0, SCORES
    copies = table.loc[table.index.repeat(table.w)].drop(columns="w")
    for analysis, metric in (("lewis", BOTH), ("errors", "false_negative_effect")):
        weighted, copied, plain = (
            analyse(analysis, rows, **study, **more).one(metric, feature="t", row=None)
            for rows, more in ((table, {"weights": "w"}), (copies, {}), (table.drop(columns="w"), {}))
        )
        assert weighted.value == pytest.approx(copied.value, abs=0.025 if callable_model else 1e-3)
        assert abs(weighted.value - plain.value) > 0.1 and weighted.n == plain.n


def test_lewis_with_no_outcome_from_a_model_or_from_its_decisions():
    table = pd.DataFrame(list(itertools.product((0, 1), range(4))) * 100, columns=["t", "x"])
    study = {"target": NO_OUTCOME, "graph": ["x -> t"], "sensitive": ["x"]}
    called = analyse("lewis", table, lambda frame: frame.t + frame.x >= 3, **study)
    decided = table.assign(hired=(table.t + table.x >= 3) * 1)
    recorded = analyse("lewis", decided, models=[{"name": "m", "decisions": "hired"}], **study)
    assert [found.one(BOTH, feature="t", row=None, group=None).value for found in (called, recorded)] == [
        0.25,
        0.25,
    ]


@pytest.mark.parametrize("side", ["good", "bad"])
def test_lewis_for_an_amount_is_about_reaching_the_aim(side):
    table, target = confounded(), AMOUNT | {"aim": 5, "positive_is": side}
    found = with_formula(
        "lewis", table, lambda x, t: 10 * x + 8 * t, target=target, graph=["t -> y"], weights="w"
    )
    score = found.one(BOTH, feature="t")
    assert score.value == pytest.approx(np.average(table.x.between(-0.3, 0.5), weights=table.w))
    assert ("above" in score.detail.better.stored()) == (side == "good")


@pytest.mark.parametrize("analysis", ["lewis", "recourse"])
@pytest.mark.parametrize(
    ("table", "target", "keys"),
    [
        (prices, AMOUNT, "target.aim and target.positive_is"),
        (grades, CLASSES, "target.positive and target.positive_is"),
    ],
)
def test_the_reason_says_once_what_to_set(analysis, table, target, keys):
    study = {"graph": ["age -> amount"], "actions": {"amount": {}}, "models": ["gam"]}
    result = artifact(analysis, table(500), target=target, **study)
    assert result.status == "not_applicable" and result.reason.count(keys) == 1 and not result.outputs


@pytest.mark.parametrize(
    ("table", "target"),
    [
        (prices, AMOUNT | {"aim": 160, "positive_is": "good"}),
        (prices, AMOUNT | {"aim": 80, "positive_is": "bad"}),
        (grades, CLASSES | {"positive": ["A", "B"], "positive_is": "good"}),
        (grades, CLASSES | {"positive": ["B", "C"], "positive_is": "bad"}),
    ],
)
def test_plans_and_weighted_coverage_are_what_brute_force_gives(table, target):
    steps, is_amount = {"amount": 100, "age": 1}, "aim" in target
    study = {
        "actions": {name: {"step": step} for name, step in steps.items()},
        "max_cost": 20,
        "weights": "w",
    }
    rows = table().assign(w=lambda table: table.amount**2)
    context, found = trained("recourse", rows, target=target, plausible_plans=False, **study)
    dataset, model = context.dataset, context.model
    places = [dataset.feature_names.index(name) for name in steps]

    def wins(x):
        if is_amount:
            positive = model.scorer(x) >= target["aim"]
        else:
            positive = np.isin(
                np.array(dataset.outcome.levels)[model.scorer.all(x).argmax(1)], target["positive"]
            )
        return positive == (target["positive_is"] == "good")

    moves = np.array(
        [pair for pair in itertools.product(range(-20, 21), repeat=2) if np.abs(pair).sum() <= 20]
    )

    def least(row):
        x = np.tile(row, (len(moves), 1))
        x[:, places] += moves * [*steps.values()]
        inside = [
            (x[:, place] == row[place])
            | (x[:, place] >= dataset.features[place].low) & (x[:, place] <= dataset.features[place].high)
            for place in places
        ]
        return (np.abs(moves).sum(1) * 1.0)[wins(x) & np.all(inside, 0)].min(initial=np.inf)

    assert found.where("plan")
    for plan in found.where("plan"):
        start = next(case.x for case in context.cases if case.row == plan.row)
        x = start.copy()
        x[[dataset.feature_names.index(name) for name in plan.changes]] = [*plan.changes.values()]
        assert wins(np.array([start, x])).tolist() == [False, True]
        assert plan.detail.rank > 1 or (plan.value, plan.detail.proven_cheapest) == (least(start), True)
        if is_amount:
            assert [plan.detail.before, plan.detail.after] == pytest.approx(
                model.scorer(np.array([start, x]))
            )
    refused = dataset.test.take(~wins(dataset.test.x))
    costs = np.array([least(row) for row in refused.x])
    helped, coverage = np.isfinite(costs), found.one("coverage")
    assert (
        coverage.value == pytest.approx(np.average(helped, weights=refused.weights))
        and coverage.detail.exhaustive
    )
    middle = np.quantile(costs[helped], 0.5, weights=refused.weights[helped], method="inverted_cdf")
    assert found.one("median_cost").value == middle
    if is_amount:
        # With room for one combination, only the search over the trees can prove anything.
        plans = Planner(context).plans([Case("", row, {}) for row in refused.x], 1, 1)
        assert [own[0][1] if own else np.inf for own, proven in plans if proven] == costs.tolist()


def test_recourse_with_no_outcome():
    table = pd.DataFrame(list(itertools.product(range(6), repeat=2)) * 12, columns=["s", "h"])
    actions = {"s": {"direction": "up", "step": 1, "at_most": 2}}
    found = analyse(
        "recourse", table, lambda frame: frame.s >= 4, target=NO_OUTCOME, actions=actions, sensitive=["h"]
    )
    assert found.one("coverage", group=None).value == 0.5 and all(
        plan.changes == {"s": 4} for plan in found.where("plan")
    )
