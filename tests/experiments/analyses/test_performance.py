import joblib
import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier

from support import Found, analyse, artifact, loan_risk, loans


def test_figures_agree_with_scikit_learn():
    table = loans()
    scores = loan_risk(table)
    result = artifact("performance", table, loan_risk)
    found, flagged = Found(result.findings), scores >= 0.5
    assert found.one("auc").value == pytest.approx(metrics.roc_auc_score(table.y, scores))
    assert found.one("brier").value == pytest.approx(metrics.brier_score_loss(table.y, scores))
    assert found.one("accuracy").value == pytest.approx(metrics.accuracy_score(table.y, flagged))
    assert found.one("precision").value == pytest.approx(metrics.precision_score(table.y, flagged))
    cells = ("true_negatives", "false_positives", "false_negatives", "true_positives")
    assert [found.one(cell).value for cell in cells] == metrics.confusion_matrix(
        table.y, flagged
    ).ravel().tolist()
    stock = {
        tuple(point)
        for point in np.round(metrics.roc_curve(table.y, scores, drop_intermediate=False)[:2], 9).T
    }
    ours = np.round([result.plot["false_positive_rate"], result.plot["true_positive_rate"]], 9).T
    assert len(ours) > 30 and {tuple(point) for point in ours} <= stock


def test_one_decision_for_all_is_the_first_finding():
    found = analyse("performance", loans(), lambda frame: loan_risk(frame) / 10, threshold=0.5)
    assert (found[0].metric, found[0].value) == ("one_decision", 0)
    assert found.one("precision").value is None


def test_scores_that_run_the_other_way_and_are_no_probabilities():
    table = loans()
    table["credit"] = (850 - 500 * loan_risk(table)).round()
    model = {"name": "vendor", "scores": "credit", "threshold": 600, "higher_is": "negative"}
    found = analyse("performance", table, models=[model])
    assert found.one("auc").value == pytest.approx(metrics.roc_auc_score(table.y, -table.credit))
    assert found.one("selection_rate").value == pytest.approx((table.credit <= 600).mean())
    assert not found.where("brier") and not found.where("calibration")


@pytest.mark.parametrize("seen", [True, False])
def test_a_model_judged_on_its_training_rows_is_suspect(tmp_path, seen):
    table, fitted_on = (loans(1500, seed)[["amount", "age", "y"]] for seed in (0, 0 if seen else 1))
    forest = RandomForestClassifier(40, random_state=0).fit(fitted_on.drop(columns="y"), fitted_on.y)
    joblib.dump(forest, tmp_path / "forest.joblib")
    models = [{"name": "forest", "file": str(tmp_path / "forest.joblib")}]
    assert (analyse("performance", table, models=models).one("auc_lead").verdict == "suspect") == seen
