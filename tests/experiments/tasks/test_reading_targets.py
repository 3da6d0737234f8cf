"""Each kind of target, weights, and rows without an outcome, from the table to the Dataset."""

import numpy as np
import pandas as pd
import pytest

from auditfolio.errors import UserError
from support import AMOUNT, CLASSES, NO_OUTCOME, grades, loan_risk, loans, opened, prices

DECIDED = [{"name": "panel", "decisions": "hired"}]
SCORED = [{"name": "scores", "scores": "score"}]


def hiring(words=("no", "yes")):
    table = loans().rename(columns={"y": "hired"})
    return table.assign(hired=np.array(words, object)[table.hired])


@pytest.mark.parametrize(
    ("words", "settings"),
    [
        (("no", "yes"), {}),
        (("FALSE", "TRUE"), {}),
        ((None, "x"), {"positive_class": "X"}),
        (("Rejected", "Offer"), {"positive_class": "offer"}),
    ],
)
def test_a_column_of_decisions_is_audited_as_it_stands(words, settings):
    audit = opened(hiring(words), target=NO_OUTCOME, models=[DECIDED[0] | settings])
    assert audit.models["panel"].decisions.tolist() == loans().y.astype(bool).tolist()
    assert "hired" not in audit.dataset.feature_names
    assert not audit.dataset.test.labelled.any()


def test_which_decision_is_positive_is_never_guessed():
    with pytest.raises(UserError, match="needs positive_class"):
        opened(hiring(("Rejected", "Offer")), target=NO_OUTCOME, models=DECIDED)


def test_someone_with_no_decision_yet_is_not_counted_as_refused():
    table = hiring()
    table.loc[:99, "hired"] = None
    audit = opened(table, target=NO_OUTCOME, models=DECIDED)
    assert audit.models["panel"].decisions.tolist() == loans().y[100:].astype(bool).tolist()
    assert audit.card.counts.left_out == {"hired is empty": 100}


@pytest.mark.parametrize("higher_is", ["positive", "negative"])
def test_scores_with_no_outcome_or_threshold_are_cut_at_their_median(higher_is):
    table = loans().drop(columns="y").assign(score=lambda table: (100 * loan_risk(table)).round())
    audit = opened(table, target=NO_OUTCOME, models=[SCORED[0] | {"higher_is": higher_is}])
    beyond = (
        table.score > table.score.median() if higher_is == "positive" else table.score <= table.score.median()
    )
    assert audit.models["scores"].decisions.tolist() == beyond.tolist()
    assert "median" in audit.card.outcome.positive


@pytest.mark.parametrize("models", [SCORED, ["lightgbm"]])
def test_rows_without_an_outcome_are_audited_and_change_no_other_rows_part(models):
    table = loans().assign(score=loan_risk, key=range(1200))
    table["y"] = table.y.where(table.score < 0.6)
    partly, only = (
        opened(rows, models=models, id="key").loaded for rows in (table, table.dropna(subset="y"))
    )
    test = partly.dataset.test
    assert partly.ids[test.labelled].tolist() == only.ids.tolist()
    assert np.array_equal(partly.dataset.train.y, only.dataset.train.y)
    share = (~test.labelled).sum() / table.y.isna().sum()
    assert share == 1 if models == SCORED else 0.18 < share < 0.32
    assert partly.counts.mean == pytest.approx(table.y.mean())


def test_a_stray_line_with_no_outcome_is_no_applicant():
    table = pd.concat([loans(), pd.DataFrame({"age": ["see the note"], "amount": [100]})])
    assert opened(table).card.counts.left_out == {"y is empty": 1}


def test_amounts_are_read_as_people_write_them():
    table = prices()
    audit = opened(table.assign(y=table.y.map("${:,.2f}".format)), target=AMOUNT)
    assert audit.card.counts.mean == pytest.approx(table.y.mean())
    assert audit.dataset.spread == pytest.approx(table.y.std(ddof=0))


@pytest.mark.parametrize(("rare", "classes", "gone"), [(["X", "Y", "Z"], 4, 0), (["X"], 3, 8)])
def test_classes_of_few_people_are_never_named(rare, classes, gone):
    table = grades()
    table.loc[: 8 * len(rare) - 1, "y"] = rare * 8
    card = opened(table, target=CLASSES).card
    assert card.outcome.classes == ["A", "B", "C", "(rare values)"][:classes]
    assert sum(card.counts.left_out.values()) == gone
    assert not any(f'"{name}"' in card.model_dump_json() for name in rare)


def test_scores_for_each_class_may_come_in_any_order():
    table = grades().assign(
        a=0.2, b=lambda table: np.where(table.age > 40, 0.7, 0.1), c=lambda table: 0.8 - table.b
    )
    models = [{"name": "m", "scores": {"c": "c", "A": "a", "B": "b"}}]
    model = opened(table, target=CLASSES, models=models).models["m"]
    assert np.allclose(model.held_out[:, :3], table[["a", "b", "c"]])
    assert model.decisions.tolist() == np.where(table.age > 40, 1, 2).tolist()


@pytest.mark.parametrize(
    ("table", "domain", "message"),
    [
        (loans(), {"target": NO_OUTCOME}, "nothing can be trained"),
        (loans(), {"target": {"positive": "1"}}, "Name the outcome under column"),
        (hiring(), {"target": "hired", "models": DECIDED}, "cannot also be the outcome"),
        (prices(), {"target": "y"}, "Set target.task to regression"),
        (prices(), {"target": AMOUNT | {"above": 5}}, "set aim"),
        (prices(), {"target": CLASSES}, "set task: regression"),
        (loans(), {"target": AMOUNT}, "too few for regression"),
        (loans(), {"target": CLASSES}, "two values"),
        (grades(), {"target": CLASSES | {"positive_is": "good"}}, "list under positive"),
        (grades(), {"target": CLASSES | {"positive": ["A", "B", "C"]}}, "every class"),
        (loans().assign(w=[-1] + [1] * 1199), {"weights": "w"}, "first in row 2"),
    ],
)
def test_a_study_that_does_not_suit_its_task_is_told_why(table, domain, message):
    with pytest.raises(UserError, match=message):
        opened(table, **domain)


def test_weights_are_no_feature_and_rows_that_weigh_nothing_are_left_out():
    table = loans().assign(w=np.tile([0, 1, 3], 400))
    audit = opened(table, weights="w")
    assert "w" not in audit.dataset.feature_names
    assert audit.card.counts.left_out == {"w is 0": 400}
    assert audit.card.counts.mean == pytest.approx(np.average(table.y, weights=table.w))
