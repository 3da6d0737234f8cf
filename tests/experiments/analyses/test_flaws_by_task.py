"""Shortcuts, slices and robustness beyond a yes-or-no outcome, and with weights and missing outcomes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from auditfolio.experiments.analyses import robustness, shortcuts
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import classifier
from auditfolio.experiments.models.output import regression_output
from auditfolio.results.artifacts import ModelCard
from support import (
    AMOUNT,
    CLASSES,
    NO_OUTCOME,
    Found,
    analyse,
    artifact,
    grades,
    loan_risk,
    loans,
    opened,
    prices,
    true_grades,
    true_price,
)

PRICES, GRADES = prices(4000), grades(4000)
NOISE = np.random.default_rng(5).normal(size=4000)
SLICE = (PRICES.job == "self-employed") & (PRICES.sex == "M")
SCORES = [{"name": "m", "scores": "score"}]
CHANCES = [{"name": "m", "scores": {name: name for name in "ABC"}}]


def leaks(table, target):
    found = analyse("shortcuts", table, on_table=True, target=target).where("leak")
    return [(item.detail.kind, item.feature, item.output) for item in found]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (PRICES, []),
        (PRICES.assign(guess=PRICES.y + 18 * NOISE), []),
        (PRICES.assign(tax=np.exp(-PRICES.y / 30) * 1000), [("column", "tax", None)]),
        (
            PRICES.assign(start=900 * NOISE, end=900 * NOISE + PRICES.y),
            [("sum", "start", None), ("sum", "end", None)],
        ),
        (PRICES.sort_values("y"), [("row_order", None, None)]),
        (pd.concat([PRICES, PRICES[:800]]), [("duplicates", None, None)]),
    ],
    ids=["clean", "strong", "column", "difference", "order", "duplicates"],
)
def test_leaks_of_an_amount(table, expected):
    assert leaks(table, AMOUNT) == expected


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (GRADES, []),
        (GRADES.assign(job=GRADES.job.mask((GRADES.y != "C") & (NOISE > 1), "clerk")), []),
        (
            GRADES.assign(job=GRADES.job.mask((GRADES.y == "C") & (NOISE > 1), "shut")),
            [("category", "job", "C")],
        ),
        (GRADES.assign(fee=4 * (GRADES.y == "B") + NOISE), [("column", "fee", "B")]),
    ],
    ids=["clean", "a level that lacks a class", "level", "column"],
)
def test_leaks_of_classes(table, expected):
    assert leaks(table, CLASSES) == expected


def test_a_copy_of_the_class_is_one_leak():
    found = analyse("shortcuts", GRADES.assign(copy=GRADES.y), on_table=True, target=CLASSES)
    assert found.one("leak").detail.other_classes == 2


def test_weights_count_as_repeated_rows_in_a_rank_correlation():
    table = PRICES.assign(w=1 + 4 * (PRICES.amount.between(2000, 4000)), score=120 + NOISE)
    found = analyse("shortcuts", table, on_table=True, target=AMOUNT, weights="w", models=SCORES)
    repeated = table.loc[table.index.repeat(table.w)]
    assert found.one("correlation_alone", feature="amount").value == pytest.approx(
        spearmanr(repeated.amount, repeated.y).statistic
    )


def test_with_no_outcome_only_proxies_and_decisions_are_reported():
    table = (
        loans(2000).drop(columns="y").assign(height=lambda table: 13 * (table.sex == "M") + 7 * NOISE[:2000])
    )
    domain = {"target": NO_OUTCOME, "sensitive": ["sex"], "features": list(table)}
    of_table = analyse("shortcuts", table, loan_risk, on_table=True, **domain)
    assert of_table.one("proxy").feature == "height" and not of_table.where("leak_checks")
    metrics = {item.metric for item in analyse("shortcuts", table, loan_risk, **domain)}
    assert metrics == {"score_gap", "carries", "decisions_changed"}


def test_a_missing_outcome_is_no_leak_error_or_drift():
    table = loans(6000).assign(score=loan_risk)
    table = table.assign(y=table.y.where(table.score < 0.5), band=np.where(table.score < 0.5, "in", "out"))
    assert not analyse("shortcuts", table, on_table=True, models=SCORES).where("leak")
    assert not analyse("robustness", table.drop(columns="score"), on_table=True).where(verdict="drifted")
    found = analyse("slices", table, models=SCORES, sensitive=["sex"])
    assert found.one("one_sided").verdict == "inconclusive" and not found.where(verdict="weak")
    assert not found.where("group_error_rate")
    decided = table.assign(score=table.score >= 0.5)
    recorded = {
        "models": [{"name": "m", "decisions": "score"}],
        "target": {"column": "y", "positive_is": "bad"},
    }
    assert artifact("slices", decided, **recorded).status == "not_applicable"


def slices_of_amount(y, **domain):
    table = PRICES.assign(score=true_price, y=y, w=1 + 3 * (PRICES.age > 45))
    return analyse("slices", table, target=AMOUNT, models=SCORES, **domain)


def test_errors_that_grow_with_the_prediction_are_no_weak_slice():
    assert not slices_of_amount(true_price(PRICES) * (1 + 0.1 * NOISE)).where(verdict="weak")


def test_a_slice_that_leans_is_found_with_its_sign_and_size():
    found = slices_of_amount(PRICES.y + 15 * SLICE).one(verdict="weak")
    assert (found.metric, found.group) == ("bias", "job = self-employed and sex = M")
    assert found.low < -15 < found.high


def test_a_slice_with_larger_errors_is_found():
    found = slices_of_amount(true_price(PRICES) + NOISE * (10 + 20 * SLICE)).one(verdict="weak")
    assert (found.metric, found.group) == ("mae", "job = self-employed and sex = M")
    assert found.low < 30 * (2 / np.pi) ** 0.5 < found.high


def test_errors_by_group_are_weighted():
    found, women = slices_of_amount(PRICES.y, sensitive=["sex"], weights="w"), PRICES[PRICES.sex == "F"]
    assert found.one("group_mae", group="F").value == pytest.approx(
        mean_absolute_error(women.y, true_price(women), sample_weight=1 + 3 * (women.age > 45))
    )


def test_wrong_picks_beyond_the_chances_are_found():
    table = GRADES.assign(**dict(zip("ABC", true_grades(GRADES).T, strict=True)))
    assert not analyse("slices", table, target=CLASSES, models=CHANCES).where(verdict="weak")
    spoilt = table.assign(y=table.y.mask(SLICE, table[list("ABC")].idxmin(axis=1)))
    found = analyse("slices", spoilt, target=CLASSES, models=CHANCES).one("error_rate")
    assert (found.group, found.value) == ("job = self-employed and sex = M", 1)


PLANE = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (500, 2)), columns=["a", "b"])
CARD = ModelCard(name="m", label="m", description="", supplied=False)


def context_of(table, target, column, **domain):
    models = [{"name": "m", column: "said"}]
    audit = opened(table.assign(said=table.y), target=target, models=models, publish={"rows": True}, **domain)
    return audit.context("m", "shortcuts")


def test_a_linear_amount_moves_and_loses_what_its_slopes_say():
    def line(x):
        return 1000 * x[:, 0] - 3000 * x[:, 1]

    table = PLANE.assign(y=line(PLANE.to_numpy()) + NOISE[:500], side=np.where(PLANE.b > 0, "up", "down"))
    context = context_of(table, AMOUNT, "scores", sensitive=["side"], features=["a", "b"])
    x = context.dataset.test.x
    model = Model(CARD, line, None, ("a", "b"), line(x), output=regression_output(context.dataset))
    context = replace(context, audited=model)
    moved, leant = Found(robustness.run(context).findings), Found(shortcuts.run(context).findings)
    assert moved.one("worst_move", at=0.02).value == pytest.approx(0.02 * x.std(0) @ [1000, 3000], rel=0.005)
    assert not moved.where("noise_flips") and not leant.where("decisions_changed")
    gap = leant.one("carries", feature="b")
    assert abs(gap.value) == pytest.approx(3000, rel=0.1) and gap.value * leant.one("score_gap").value > 0
    lost, rows = leant.one("rmse_added", feature="a"), context.sample(context.settings.effort.rows)
    without = 1000 * lost.detail.filled_with - 3000 * rows.x[:, 1]
    before, after = (root_mean_squared_error(rows.y, scores) for scores in (line(rows.x), without))
    assert lost.value == pytest.approx(after - before)


def test_the_search_finds_every_flip_among_three_classes():
    def chances(x):
        level = x[:, 0] - 3 * x[:, 1]
        return softmax(np.column_stack([-level - 1, 0 * level, level - 1]), axis=1)

    context = context_of(PLANE.assign(y=list("ABCA") * 125), CLASSES, "decisions")
    x = context.dataset.test.x
    model = classifier(CARD, ("a", "b"), chances(x), chances)
    for worst in Found(robustness.run(replace(context, audited=model)).findings).where("worst_flips"):
        near = np.abs(np.abs(x @ [1, -3]) - 1) < worst.at * x.std(0) @ [1, 3]
        assert worst.value == pytest.approx(near.mean(), abs=0.011)


@pytest.mark.parametrize(
    ("table", "target", "shifted"),
    [(prices, AMOUNT, lambda y: y + 30), (grades, CLASSES, lambda y: y.mask(NOISE[:1000] > 0.3, "A"))],
    ids=["amount", "classes"],
)
def test_drift_in_the_target(table, target, shifted):
    later = table(1000, 7)
    for held_out, expected in ((later, []), (later.assign(y=shifted(later.y)), ["y"])):
        found = analyse("robustness", table(2000), on_table=True, target=target, test_data=held_out)
        assert [item.feature for item in found.where(verdict="drifted")] == expected
