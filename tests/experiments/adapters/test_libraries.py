"""Each library's saved model gives, through auditfolio, what it gives through its own library."""

import hashlib

import joblib
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from auditfolio.errors import UserError
from support import analyse, command, loan_risk, loans, opened, published, supplied, write_study

pytestmark = pytest.mark.xdist_group("libraries")
TABLE = (
    loans(600).fillna(30).rename(columns={"amount": "loan amount"}).assign(ward=lambda table: table.age % 7)
)
FRAME, NUMBERS = TABLE.drop(columns="y"), ["income", "loan amount", "age"]
WORDS = TABLE.y.map({1: "default", 0: "repaid"})


def pipeline(model=None):
    steps = make_column_transformer((OneHotEncoder(), ["job", "sex"]), (StandardScaler(), NUMBERS))
    return make_pipeline(steps, model or LogisticRegression())


def audited(path, table=TABLE, settings=None, **domain):
    entry = {"name": "model", "file": str(path)} | (settings or {})
    return opened(table, models=[entry], **domain).models["model"]


def assert_same(model, scores, decisions):
    assert model.scores == pytest.approx(np.asarray(scores), abs=1e-6)
    assert (model.decisions == np.asarray(decisions)).all()


@pytest.mark.parametrize("file", ["m.cbm", "m.json", "m.joblib"])
def test_catboost_keeps_its_column_order_and_its_threshold(tmp_path, file):
    import catboost

    model = catboost.CatBoostClassifier(15, cat_features=["job", "sex", "ward"], thread_count=1)
    model.set_params(verbose=0, allow_writing_files=False).fit(FRAME, TABLE.y).set_probability_threshold(0.3)
    if file == "m.joblib":
        joblib.dump(model, tmp_path / file)
    else:
        model.save_model(str(tmp_path / file), format=file[2:])
    found = audited(tmp_path / file, TABLE.iloc[:, ::-1], features=list(FRAME)[::-1])
    assert_same(found, model.predict_proba(FRAME)[:, 1], model.predict(FRAME))
    assert found.card.threshold == pytest.approx(0.3)
    assert found.card.digests == {file: hashlib.sha256((tmp_path / file).read_bytes()).hexdigest()}


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_an_input_for_each_column_and_words_for_classes(tmp_path, zipmap):
    import skl2onnx

    model = pipeline().fit(FRAME.drop(columns="ward"), WORDS)
    example = FRAME.drop(columns="ward")[:1].astype(dict.fromkeys(NUMBERS, "float32"))
    (tmp_path / "m.onnx").write_bytes(
        skl2onnx.to_onnx(model, example, options={"zipmap": zipmap}).SerializeToString()
    )
    found = audited(tmp_path / "m.onnx", TABLE.assign(y=WORDS), target={"column": "y", "positive": "default"})
    assert_same(found, model.predict_proba(FRAME)[:, 0], model.predict(FRAME) == "default")


def test_onnx_with_one_matrix_goes_to_workers(tmp_path):
    import skl2onnx

    x = FRAME[NUMBERS].to_numpy("float32")
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, TABLE.y)
    (tmp_path / "m.onnx").write_bytes(skl2onnx.to_onnx(model, x[:1]).SerializeToString())
    entry = {"name": "m", "file": "m.onnx"}
    write_study(tmp_path, TABLE, models=[entry], features=NUMBERS, analyses=["partial_dependence"])
    assert command("build", tmp_path, "--jobs", "2") == 0
    point = published(tmp_path).where("mean_prediction", feature="age")[0]
    x[:, 2] = point["at"]
    assert point["value"] == pytest.approx(model.predict_proba(x)[:, 1].mean(), abs=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_mlflow_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    class Scorecard(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return (model_input["age"] / 100).to_numpy()

    model = pipeline().fit(FRAME, TABLE.y)
    mlflow.sklearn.save_model(model, tmp_path / "pipeline", pip_requirements=[])
    assert_same(audited(tmp_path / "pipeline"), model.predict_proba(FRAME)[:, 1], model.predict(FRAME))
    signature = mlflow.models.infer_signature(FRAME[["age", "job"]])
    mlflow.pyfunc.save_model(
        tmp_path / "own", python_model=Scorecard(), signature=signature, pip_requirements=[]
    )
    assert_same(audited(tmp_path / "own"), TABLE.age / 100, TABLE.age >= 50)


def test_statsmodels_with_a_formula_a_frame_or_an_array(tmp_path):
    design = sm.add_constant(FRAME[NUMBERS])
    fits = [
        (smf.logit("y ~ np.log(income) + job + C(ward)", TABLE).fit(disp=0), {}),
        (sm.GLM(TABLE.y, design, sm.families.Binomial()).fit(), {}),
        (sm.Probit(TABLE.y.to_numpy(), design.to_numpy()).fit(disp=0), {"features": NUMBERS}),
    ]
    for fit, domain in fits:
        audit = opened(TABLE, models=[supplied(fit)], **domain)
        assert_same(audit.models["model"], fit.predict(), fit.predict() >= 0.5)
    smf.logit("y ~ income + job + C(ward)", TABLE).fit(disp=0).save(tmp_path / "m.pickle")
    saved = opened(TABLE, models=[{"name": "model", "file": str(tmp_path / "m.pickle")}]).dataset
    assert [(column.name, column.kind) for column in saved.features] == [
        ("income", "number"),
        ("job", "category"),
        ("ward", "category"),
    ]


@pytest.mark.parametrize("learner", [SVC(), LinearSVC()])
@pytest.mark.parametrize("positive", ["default", "repaid"])
def test_a_decision_function_keeps_its_ranking_and_decisions_and_gets_no_brier_score(learner, positive):
    model = pipeline(learner).fit(FRAME, WORDS)
    found = analyse("performance", TABLE.assign(y=WORDS), model, target={"column": "y", "positive": positive})
    assert found.one("auc").value == pytest.approx(roc_auc_score(WORDS, model.decision_function(FRAME)))
    assert found.one("selection_rate").value == pytest.approx((model.predict(FRAME) == positive).mean())
    assert not found.where("brier")


def test_plain_functions_of_chances_points_or_labels():
    table = loans(600)

    def model(function, **settings):
        return opened(table, models=[supplied(function, wrap=False, **settings)]).models["model"]

    def points(frame):
        return (850 - 500 * loan_risk(frame)).round()

    assert_same(model(loan_risk), loan_risk(table), loan_risk(table) >= 0.5)
    with pytest.raises(UserError, match="needs a threshold"):
        model(points)
    scorecard = model(points, threshold=600, higher_is="negative")
    assert (scorecard.decisions == (points(table) <= 600)).all()
    assert roc_auc_score(table.y, scorecard.scores) == pytest.approx(roc_auc_score(table.y, -points(table)))
    rule = model(lambda frame: np.where(frame.amount > 4000, "deny", "grant"), positive_class="deny")
    assert_same(rule, 1.0 * (table.amount > 4000), table.amount > 4000)


def test_category_encoders_and_a_sampler_get_the_spellings_that_they_learnt():
    import category_encoders
    from imblearn.pipeline import make_pipeline as with_sampler
    from imblearn.under_sampling import RandomUnderSampler

    encoder = category_encoders.TargetEncoder(cols=["job", "sex", "ward"])
    for model in (
        make_pipeline(encoder, StandardScaler(), LogisticRegression()).fit(FRAME, TABLE.y),
        with_sampler(RandomUnderSampler(random_state=0), *pipeline()).fit(FRAME, TABLE.y),
    ):
        audit = opened(TABLE.assign(job=TABLE.job.str.upper()), model)
        assert_same(audit.models["model"], model.predict_proba(FRAME)[:, 1], model.predict(FRAME))


def test_an_early_stopped_booster_needs_to_be_told_its_trees(tmp_path):
    x, rest = FRAME[NUMBERS], [(FRAME[NUMBERS][400:], TABLE.y[400:])]
    model = xgboost.XGBClassifier(early_stopping_rounds=10, n_jobs=1)
    booster = model.fit(x[:400], TABLE.y[:400], eval_set=rest, verbose=False).get_booster()
    every_tree, best = booster.predict(xgboost.DMatrix(x)), model.predict_proba(x)[:, 1]
    assert np.abs(every_tree - best).max() > 0.05
    booster.save_model(tmp_path / "booster.json")
    model.save_model(tmp_path / "classifier.json")
    with pytest.raises(UserError, match=r"Set trees: all .* or trees: best"):
        opened(TABLE, booster)
    with pytest.raises(UserError, match=r"Set trees: all .* or trees: best"):
        audited(tmp_path / "booster.json")
    live = {"production_scores": "live"}
    with pytest.raises(UserError, match="check missing and trees"):
        audited(tmp_path / "booster.json", TABLE.assign(live=best), live)
    for found, wanted, said in (
        (audited(tmp_path / "booster.json", TABLE.assign(live=every_tree), live), every_tree, "uses all"),
        (audited(tmp_path / "booster.json", settings={"trees": "all"}), every_tree, "uses all"),
        (audited(tmp_path / "booster.json", settings={"trees": "best"}), best, "uses its first"),
        (audited(tmp_path / "classifier.json"), best, "uses its first"),
    ):
        assert found.scores == pytest.approx(wanted) and said in str(found.card.checks) and found.fast


@pytest.mark.parametrize("mark", [0, -999])
def test_a_booster_whose_gaps_were_marked_otherwise_needs_its_setting(tmp_path, mark):
    table = TABLE[["age", "y"]].assign(
        jobless=1 * (TABLE.job == "none"), income=TABLE.income.mask(TABLE.y.eq(1) & TABLE.age.gt(50), mark)
    )
    x = table.drop(columns="y").to_numpy()
    rows = (
        xgboost.DMatrix(x, table.y, missing=mark) if mark else xgboost.DMatrix(sparse.csr_array(x), table.y)
    )
    booster = xgboost.train({"objective": "binary:logistic", "nthread": 1}, rows, 15)
    booster.save_model(tmp_path / "m.json")
    table, features = table.assign(live=booster.predict(rows)), ["age", "jobless", "income"]
    for settings, message in (({}, "missing: 0"), ({"production_scores": "live"}, "differ from 'live'")):
        with pytest.raises(UserError, match=message):
            audited(tmp_path / "m.json", table, settings, features=features)
    found = audited(
        tmp_path / "m.json", table, {"missing": mark, "production_scores": "live"}, features=features
    )
    assert found.scores == pytest.approx(table.live)
