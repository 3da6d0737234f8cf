"""Every trained model learns amounts and classes, and heeds weights."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score

from auditfolio.experiments.engine.execution import jobs
from auditfolio.specs.registry import models_for
from support import AMOUNT, CLASSES, grades, loan_risk, loans, opened, prices, true_grades, true_price

# With at most eight leaves, they need only learn most of what there is.
COARSE = ("tree", "rules")


def fitted(table, kind, **domain):
    audit = opened(table, models=[kind], analyses=["performance"], **domain)
    model = jobs.train(audit.settings[kind], audit.dataset, 0)
    return model, table.iloc[audit.dataset.test.places], audit.dataset.test.x


@pytest.mark.parametrize("kind", models_for("table"))
def test_an_amount_is_predicted_in_its_own_units(kind):
    model, rows, x = fitted(prices(), kind, target=AMOUNT)
    assert r2_score(true_price(rows), model.scores) > (0.5 if kind in COARSE else 0.96)
    assert np.allclose(model.predict(x), model.scores)


def test_a_count_is_never_predicted_below_zero():
    table = prices().assign(y=lambda table: (table.y - 130).clip(0))
    assert fitted(table, "gam", target=AMOUNT)[0].scores.min() == 0


@pytest.mark.parametrize("kind", models_for("table"))
def test_the_chances_of_classes_add_up_and_are_nearly_the_true_ones(kind):
    model, rows, x = fitted(grades(), kind, target=CLASSES)
    assert np.allclose(model.held_out.sum(1), 1)
    blind = np.tile(rows.y.value_counts(normalize=True).sort_index(), (len(rows), 1))
    worst, ours, best = (log_loss(rows.y, chances) for chances in (blind, model.held_out, true_grades(rows)))
    assert (worst - ours) / (worst - best) > (0.5 if kind in COARSE else 0.75)
    assert np.array_equal(model.decide(x), model.held_out.argmax(1))


def test_some_classes_against_the_rest_are_a_model_like_any_other():
    whole, _, x = fitted(grades(), "lightgbm", target=CLASSES)
    changed = x.copy()
    changed[:, 1] = 5000
    chances = whole.scorer.probabilities(changed)
    for members, model in zip([(0,), (1, 2)], whole.outputs([(0,), (1, 2)]), strict=True):
        scores = model.predict_with(x, 1, np.array([5000]))
        assert np.allclose(scores[0], chances[:, members].sum(1))
        decided = model.decide_with(x, 1, np.array([5000]), scores)[0]
        assert np.array_equal(decided, np.isin(chances.argmax(1), members))


@pytest.mark.parametrize("kind", models_for("table"))
@pytest.mark.parametrize("is_amount", [False, True])
def test_rows_that_weigh_almost_nothing_teach_almost_nothing(kind, is_amount):
    table = (prices if is_amount else loans)(2400).assign(w=np.tile([1, 0.001], 1200))
    table.loc[1::2, "y"] = (240 if is_amount else 1) - table.y[1::2]
    model, rows, _ = fitted(table, kind, weights="w", **({"target": AMOUNT} if is_amount else {}))
    assert r2_score((true_price if is_amount else loan_risk)(rows), model.scores) > (
        0.4 if kind in COARSE else 0.75
    )
