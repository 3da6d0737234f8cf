import pytest
from sklearn.inspection import partial_dependence

from support import analyse, artifact, bit_rule, bits, loan_pipeline, loan_risk, loans


def test_known_answer():
    found = analyse("partial_dependence", bits(), bit_rule, features=list("abc"), effort={"rows": 8000})
    for feature, expected in {"a": [0.15, 0.55], "b": [0.20, 0.50], "c": [0.35, 0.35]}.items():
        assert [point.value for point in found.where("mean_prediction", feature=feature)] == pytest.approx(
            expected
        )
    assert found.one("importance", feature="a").value == pytest.approx(0.4 / 2**0.5)
    assert found.one("importance", feature="c").value == pytest.approx(0)


def test_a_category_has_a_quarter_of_its_range_as_importance():
    found = analyse("partial_dependence", loans(), lambda frame: 0.2 + 0.4 * (frame["job"] == "none"))
    assert found.one("importance", feature="job").value == pytest.approx(0.1)


def test_agrees_with_scikit_learn_on_a_fitted_pipeline():
    model, table = loan_pipeline(loans(seed=1)), loans(600)
    found = analyse("partial_dependence", table, model)
    rows = table.drop(columns="y").astype({"amount": float, "age": float, "job": object})
    for feature in ("income", "amount", "job"):
        points = [
            point for point in found.where("mean_prediction", feature=feature) if point.at != "(missing)"
        ]
        grid = {feature: [point.at for point in points]}
        stock = partial_dependence(model, rows, [feature], custom_values=grid, method="brute")
        assert [point.value for point in points] == pytest.approx(stock["average"][0], abs=1e-9)


def test_missing_is_a_point_and_whole_numbers_stay_whole():
    table = loans()
    found = analyse("partial_dependence", table, loan_risk)
    gap = found.one("mean_prediction", feature="income", at="(missing)")
    assert gap.value == pytest.approx(loan_risk(table.assign(income=float("nan"))).mean())
    assert all(isinstance(point.at, int) for point in found.where("mean_prediction", feature="age"))


def test_correlated_features_are_named():
    table = loans().assign(months=lambda frame: frame.age * 12 + frame.amount % 7)
    found = analyse("partial_dependence", table, loan_risk, features=list(table.drop(columns="y")))
    assert found.one("importance", feature="age").detail.correlated_with == "months"
    assert found.one("importance", feature="job").detail.stored() == {}


def test_scores_alone_say_why_they_cannot_be_explained():
    result = artifact(
        "partial_dependence", loans().assign(s=loan_risk), models=[{"name": "v", "scores": "s"}]
    )
    assert result.status == "not_applicable" and "Only scores" in result.reason
