"""Supplied regressors, models of several classes, and models with no outcome, against their own calls."""

import json

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from auditfolio.errors import UserError
from auditfolio.site_builder.text.words import Words
from support import (
    AMOUNT,
    CLASSES,
    NO_OUTCOME,
    Found,
    command,
    grades,
    loan_risk,
    loans,
    opened,
    prices,
    supplied,
    true_grades,
    true_price,
    write_study,
)

pytestmark = pytest.mark.xdist_group("libraries")
PRICES, GRADES, LOANS = prices(500).fillna(30), grades(900).fillna(30), loans(500).fillna(30)
# At round amounts, two classes tie.
GRADES["amount"] += 7
NUMBERS, ABC = ["income", "amount", "age"], np.array(["A", "B", "C"])
CODES = GRADES.y.map({"A": 0, "B": 1, "C": 2})


def fitted(model, table, y=None):
    steps = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["job"]), (StandardScaler(), NUMBERS)
    )
    return make_pipeline(steps, model).fit(table.drop(columns="y"), table.y if y is None else y)


def audited(model, table, target, domain=None, **settings):
    is_file = hasattr(model, "is_file")
    entry = {"name": "model", "file": str(model)} if is_file else supplied(model, wrap=False)
    audit = opened(table, target=target, models=[entry | settings], **domain or {})
    return audit.models["model"], audit.dataset


def changed(table, dataset):
    """The same changed rows, as a frame and as the Dataset holds them."""
    x = dataset.test.x.copy()
    x[:, dataset.feature_names.index("amount")] = table.amount[::-1]
    return table.assign(amount=table.amount.to_numpy()[::-1]).drop(columns="y", errors="ignore"), x


REGRESSORS = {
    "linear": (LinearRegression(), True),
    "in logs": (TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp), False),
    "xgboost": (xgboost.XGBRegressor(n_estimators=15, n_jobs=1), True),
    "xgboost, poisson": (xgboost.XGBRegressor(n_estimators=15, n_jobs=1, objective="count:poisson"), False),
    "lightgbm": (lightgbm.LGBMRegressor(n_estimators=15, objective="l1", verbosity=-1, n_jobs=1), True),
    "histogram": (ensemble.HistGradientBoostingRegressor(max_iter=15), True),
    "histogram, gamma": (ensemble.HistGradientBoostingRegressor(max_iter=15, loss="gamma"), False),
    "boosting": (ensemble.GradientBoostingRegressor(n_estimators=15), True),
    "forest": (ensemble.RandomForestRegressor(5, max_depth=5, random_state=0), True),
}


@pytest.mark.parametrize(
    ("name", "unit"), [*((name, 1) for name in REGRESSORS), ("xgboost", 1e6), ("forest", 1e-6)]
)
def test_a_regressor_gives_its_own_predictions_for_real_and_changed_rows(name, unit):
    table, (learner, is_fast) = PRICES.assign(y=PRICES.y * unit), REGRESSORS[name]
    own = fitted(learner, table)
    model, dataset = audited(own, table, AMOUNT | {"aim": 120 * unit})
    frame, x = changed(table, dataset)
    assert model.scores == pytest.approx(own.predict(table.drop(columns="y")), rel=1e-9)
    assert model.predict(x) == pytest.approx(own.predict(frame), rel=1e-5)
    assert (model.decide(x) == (own.predict(frame) >= 120 * unit)).all()
    assert bool(model.fast) == is_fast


@pytest.mark.filterwarnings("ignore")
def test_saved_regressors(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import catboost
    import mlflow
    import skl2onnx

    x, y = PRICES[NUMBERS].astype("float32"), PRICES.y
    cat = catboost.CatBoostRegressor(
        20, loss_function="Tweedie:variance_power=1.5", learning_rate=0.3, thread_count=1
    )
    cat.set_params(verbose=0, allow_writing_files=False).fit(x, y).save_model(tmp_path / "m.cbm")
    (boosted := xgboost.XGBRegressor(n_estimators=10, n_jobs=1).fit(x, y)).save_model(tmp_path / "m.json")
    light = lightgbm.LGBMRegressor(n_estimators=10, verbosity=-1, n_jobs=1).fit(x, y)
    light.booster_.save_model(tmp_path / "m.txt")
    line = make_pipeline(make_column_transformer((StandardScaler(), NUMBERS)), LinearRegression()).fit(x, y)
    (tmp_path / "m.onnx").write_bytes(skl2onnx.to_onnx(line, x[:1]).SerializeToString())
    mlflow.sklearn.save_model(line, tmp_path / "flow", pip_requirements=[])
    (ols := smf.ols("y ~ amount + age", PRICES).fit()).save(tmp_path / "m.pickle")
    owners = {"m.cbm": cat, "m.json": boosted, "m.txt": light, "m.onnx": line, "flow": line, "m.pickle": ols}
    for file, own in owners.items():
        model, _ = audited(tmp_path / file, PRICES, AMOUNT)
        assert model.scores == pytest.approx(np.asarray(own.predict(x)), rel=1e-5), file
        assert model.rule is None


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda frame: np.log(true_price(frame)), "look like its logarithm"),
        (lambda frame: np.log10(true_price(frame)), "look like its logarithm"),
        (lambda frame: true_price(frame) / 10, "another unit"),
        (lambda frame: true_price(frame) * 100, "another unit"),
        (lambda frame: (true_price(frame) - 123) / 36, "another scale"),
        (loan_risk, "like a classifier's probabilities"),
        (fitted(LogisticRegression(), PRICES, PRICES.y > 120), "it is a classifier"),
        (true_grades, "3 numbers for each row"),
    ],
)
def test_what_does_not_predict_the_amount_is_refused(model, message):
    with pytest.raises(UserError, match=message):
        audited(model, PRICES, AMOUNT)


def test_a_poor_regressor_is_audited_and_a_logarithm_is_undone_when_the_study_says_so():
    for poor in (lambda frame: 0.6 * true_price(frame), lambda frame: 240 - true_price(frame)):
        assert audited(poor, PRICES, AMOUNT)[0].scores == pytest.approx(poor(PRICES))
    model, _ = audited(lambda frame: np.log1p(true_price(frame)), PRICES, AMOUNT, predicts="log1p")
    assert model.scores == pytest.approx(true_price(PRICES))
    with pytest.raises(UserError, match="may not be the log of it"):
        audited(lambda frame: np.log10(true_price(frame)), PRICES, AMOUNT, predicts="log")
    assert audited(loan_risk, PRICES, AMOUNT, predicts="amount")[0].scores == pytest.approx(loan_risk(PRICES))


def test_a_column_of_predictions_must_be_in_the_targets_units_too():
    table, entry = PRICES.assign(guess=np.log(true_price(PRICES))), {"name": "m", "scores": "guess"}
    with pytest.raises(UserError, match=r"The model 'm'.*its logarithm"):
        opened(table, target=AMOUNT, models=[entry])
    model = opened(table, target=AMOUNT, models=[entry | {"predicts": "log"}]).models["m"]
    assert model.scores == pytest.approx(true_price(PRICES))


def test_a_regressor_is_held_to_the_same_proof():
    with pytest.raises(UserError, match="asked again"):
        audited(lambda frame: true_price(frame) + frame.age.mean(), PRICES, AMOUNT)
    table = PRICES.assign(live=true_price(PRICES).round(1))
    assert "equal production's" in str(
        audited(true_price, table, AMOUNT, production_scores="live")[0].card.checks
    )
    with pytest.raises(UserError, match="differ from 'live'"):
        audited(lambda frame: true_price(frame) + 1, table, AMOUNT, production_scores="live")


def picks(model, dataset, x=None):
    return np.array([*dataset.outcome.levels, "other"])[model.decisions if x is None else model.decide(x)]


@pytest.mark.parametrize("learner", [LogisticRegression(), KNeighborsClassifier(2), LinearSVC(), SVC()])
def test_a_classifier_keeps_its_picks_and_ties_in_any_order_of_classes(learner):
    own = fitted(learner, GRADES)
    model, dataset = audited(own, GRADES, CLASSES, {"columns": {"y": {"order": ["C", "A", "B"]}}})
    frame, x = changed(GRADES, dataset)
    assert (picks(model, dataset) == own.predict(GRADES)).all()
    assert (picks(model, dataset, x) == own.predict(frame)).all()
    assert model.card.is_probability == hasattr(own, "predict_proba")
    if model.card.is_probability:
        assert model.outputs([(0,)])[0].predict(x) == pytest.approx(own.predict_proba(frame)[:, 2])


class Cautious:
    classes_ = ABC

    def predict_proba(self, frame):
        return true_grades(frame)

    def predict(self, frame):
        return np.where(frame.age < 25, "C", ABC[true_grades(frame).argmax(1)])


def test_a_predict_that_is_not_the_likeliest_class_decides():
    model, dataset = audited(Cautious(), GRADES, CLASSES)
    frame, x = changed(GRADES, dataset)
    assert "age" in model.inputs
    assert (model.outputs([(2,)])[0].decide(x) == (Cautious().predict(frame) == "C")).all()


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (true_grades, {}),
        (lambda frame: true_grades(frame)[:, [2, 0, 1]], {"classes": ["C", "A", "B"]}),
        (lambda frame: pd.DataFrame(true_grades(frame), columns=ABC).iloc[:, ::-1], {}),
        (lambda frame: ABC[true_grades(frame).argmax(1)], {}),
        (lambda frame: true_grades(frame).argmax(1), {}),
        (lambda frame: 2 - true_grades(frame).argmax(1), {"classes": ["C", "B", "A"]}),
        (
            lambda frame: np.array(["lo", "B", "hi"])[true_grades(frame).argmax(1)],
            {"classes": {"lo": "A", "hi": "C"}},
        ),
    ],
)
def test_functions_of_chances_or_labels(function, settings):
    model, dataset = audited(function, GRADES, CLASSES, **settings)
    frame, x = changed(GRADES, dataset)
    assert (picks(model, dataset, x) == ABC[true_grades(frame).argmax(1)]).all()


@pytest.mark.parametrize("order", [(0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)])
@pytest.mark.parametrize("table", [GRADES, GRADES.assign(y=CODES + 1)])
def test_numbered_classes_in_any_other_order_are_refused(order, table):
    with pytest.raises(UserError, match="only numbered"):
        audited(lambda frame: true_grades(frame)[:, order], table, CLASSES)


def test_codes_are_not_taken_for_the_classes_one_to_three():
    table, own = GRADES.assign(y=CODES + 1), fitted(LogisticRegression(), GRADES, CODES)
    assert (audited(own, table, CLASSES)[0].decisions == own.predict(GRADES)).all()
    with pytest.raises(UserError, match="only numbered"):
        audited(LogisticRegression().fit(GRADES[["age"]], CODES), table, CLASSES)
    table, entry = table.assign(pick=own.predict(GRADES)), {"name": "m", "decisions": "pick"}
    with pytest.raises(UserError, match="numbers the classes from 0"):
        opened(table, target=CLASSES, models=[entry])
    named = opened(table, target=CLASSES, models=[entry | {"classes": {0: 1, 1: 2, 2: 3}}])
    assert (named.models["m"].decisions == table.pick).all()


def test_an_empty_decision_among_classes_is_missing_although_only_one_class_is_picked():
    table = GRADES.assign(pick=np.where(GRADES.age > 40, "A", ""))
    model = opened(table, target=CLASSES, models=[{"name": "m", "decisions": "pick"}]).models["m"]
    assert len(model.decisions) == (table.age > 40).sum()


def test_classes_that_the_table_lacks_or_merges():
    own, table = fitted(LogisticRegression(), GRADES, GRADES.y.mask(GRADES.age > 62, "D")), GRADES
    model, dataset = audited(own, table, CLASSES)
    assert (picks(model, dataset) == pd.Series(own.predict(table)).replace("D", "other")).all()
    assert model.held_out == pytest.approx(own.predict_proba(table))
    table = table.assign(y=table.y.mask(table.age > 62, "D"))
    model, dataset = audited(own, table, CLASSES, {"columns": {"y": {"merge": {"low": ["C", "D"]}}}})
    assert (picks(model, dataset) == pd.Series(own.predict(table)).replace(["C", "D"], "low")).all()


@pytest.mark.filterwarnings("ignore")
def test_saved_classifiers(tmp_path):
    import catboost
    import skl2onnx

    x = GRADES[NUMBERS].astype("float32")
    cat = catboost.CatBoostClassifier(10, thread_count=1, verbose=0, allow_writing_files=False).fit(
        x, GRADES.y
    )
    cat.save_model(tmp_path / "m.cbm")
    (boosted := xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(x, CODES)).save_model(tmp_path / "m.json")
    light = lightgbm.LGBMClassifier(n_estimators=10, verbosity=-1, n_jobs=1).fit(x, GRADES.y)
    light.booster_.save_model(tmp_path / "m.txt")
    line = make_pipeline(make_column_transformer((StandardScaler(), NUMBERS)), LogisticRegression())
    line.fit(x, GRADES.y)
    for zipmap in (True, False):
        graph = skl2onnx.to_onnx(line, x[:1], options={"zipmap": zipmap})
        (tmp_path / f"{zipmap}.onnx").write_bytes(graph.SerializeToString())
    owners = {"m.cbm": cat, "m.json": boosted, "m.txt": light, "True.onnx": line, "False.onnx": line}
    for file, own in owners.items():
        model, _ = audited(tmp_path / file, GRADES, CLASSES)
        assert model.held_out[:, :3] == pytest.approx(own.predict_proba(x), abs=1e-5), file
    logit = sm.MNLogit(GRADES.y, sm.add_constant(GRADES[NUMBERS])).fit(disp=0)
    assert audited(logit, GRADES, CLASSES)[0].held_out[:, :3] == pytest.approx(logit.predict())


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (true_price, {}, "set target.task to regression"),
        (fitted(SVC(decision_function_shape="ovo"), GRADES), {}, "pairs of classes"),
        (lambda frame: 2 * true_grades(frame), {}, "add up to 1"),
        (
            lambda frame: np.array(["lo", "B", "C"])[true_grades(frame).argmax(1)],
            {},
            "lacks its classes 'lo'",
        ),
        (true_grades, {"classes": ["A", "B"]}, "lists 2 classes, and the model has 3"),
        (true_grades, {"classes": ["A", "B", "Cc"]}, "lacks the table's 'C'"),
        (fitted(LogisticRegression(), GRADES, GRADES.y.replace("C", "poor")), {}, "lacks its classes 'poor'"),
    ],
)
def test_what_is_no_model_of_these_classes_is_refused(model, settings, message):
    with pytest.raises(UserError, match=message):
        audited(model, GRADES, CLASSES, **settings)


def test_with_no_outcome_the_positive_class_is_named_or_conventional():
    table, own = (
        LOANS.drop(columns="y"),
        fitted(LogisticRegression(), LOANS, LOANS.y.map({0: "pass", 1: "hire"})),
    )
    with pytest.raises(UserError, match="Set positive_class"):
        audited(own, table, NO_OUTCOME)
    model, _ = audited(own, table, NO_OUTCOME, positive_class="hire")
    assert (model.decisions == (own.predict(table) == "hire")).all()
    model, _ = audited(fitted(LogisticRegression(), LOANS), table, NO_OUTCOME)
    assert "Its class 1 is taken to mean “selected”, by convention." in str(model.card.checks)


def test_with_no_outcome_scores_stay_on_their_own_scale():
    table, own = LOANS.drop(columns="y"), fitted(LinearSVC(), LOANS)
    model, _ = audited(own, table, NO_OUTCOME)
    assert model.scores == pytest.approx(own.decision_function(table)) and model.card.threshold == 0
    assert (model.decisions == own.predict(table)).all()

    def points(frame):
        return (850 - 500 * loan_risk(frame)).round()

    model, dataset = audited(points, table, NO_OUTCOME, threshold=600, higher_is="negative")
    frame, x = changed(table, dataset)
    assert (model.scores == -points(table)).all() and (model.decide(x) == (points(frame) <= 600)).all()
    assert (model.card.threshold, model.card.is_reversed, model.card.is_probability) == (600, True, False)


def test_scores_on_their_own_scale_are_not_worded_as_chances():
    model = supplied(lambda frame: 300 + 5 * frame.age, wrap=False, threshold=600)
    audit = opened(LOANS.drop(columns="y"), target=NO_OUTCOME, models=[model])
    audit.list_models()
    assert Words(audit.card).output.number(410) in ("410", "410.0")


@pytest.mark.parametrize("other", ["Y", "yes."])
def test_another_spelling_of_a_yes_is_not_counted_as_a_no(other):
    table = LOANS.assign(y=LOANS.y.map({0: "no", 1: "yes"}).mask(LOANS.age < 25, other))
    with pytest.raises(UserError, match="would count as negative"):
        opened(table, target=NO_OUTCOME, models=[{"name": "m", "decisions": "y", "positive_class": "yes"}])


def test_scores_become_chances_by_the_weighted_rows_that_have_an_outcome():
    table = LOANS.assign(w=1 + 3 * LOANS.y, y=LOANS.y.where(LOANS.age < 60))
    model, _ = audited(lambda frame: 100 * loan_risk(frame), table, "y", {"weights": "w"}, threshold=50)
    known = table.dropna()
    assert np.average(model.scores[known.index], weights=known.w) == pytest.approx(
        np.average(known.y, weights=known.w), abs=1e-3
    )


def test_an_approval_is_not_taken_to_predict_a_bad_outcome():
    table = LOANS.assign(approved=loan_risk(LOANS) < 0.5)
    with pytest.raises(UserError, match="positive_class"):
        opened(
            table,
            target={"column": "y", "positive_is": "bad"},
            models=[{"name": "m", "decisions": "approved"}],
        )


def test_a_saved_classifier_goes_to_a_worker(tmp_path):
    joblib.dump(own := fitted(LogisticRegression(), GRADES), tmp_path / "m.joblib")
    models = [{"name": "m", "file": "m.joblib"}]
    write_study(tmp_path, GRADES, target=CLASSES, models=models, analyses=["partial_dependence"])
    assert command("run", tmp_path) == 0
    stored = (tmp_path / "build/artifacts/d/m/partial_dependence.json").read_text(encoding="utf-8")
    point = Found(json.loads(stored)["findings"]).where("mean_prediction", feature="age", output="B")[0]
    assert point["value"] == pytest.approx(own.predict_proba(GRADES.assign(age=point["at"]))[:, 1].mean())
