"""A supplied model gives, through auditfolio, the scores that it gives when called directly."""

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditfolio.errors import UserError
from support import Rule, loan_pipeline, loan_risk, loans, opened, supplied

TABLE = loans(600).rename(columns={"amount": "loan amount"}).assign(owner=lambda table: table.age % 2 == 0)
TEXT = TABLE.drop(columns="y")
# Not in alphabetical order, so that codes guessed from the table would be wrong.
TYPED = TEXT.astype({"job": pd.CategoricalDtype(["self-employed", "none", "employed"]), "sex": "category"})
ORDERED = TYPED.assign(job=TYPED.job.cat.as_ordered())
WORDS = TABLE.y.map({1: "default", 0: "repaid"})


def linear():
    encode = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")),
            ["job", "sex"],
        ),
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
    )
    return make_pipeline(encode, LogisticRegression())


def boosted():
    return lightgbm.LGBMClassifier(n_estimators=20, min_data_per_group=5, verbosity=-1, n_jobs=1)


MODELS = {
    "pipeline": (linear, TEXT),
    "calibrated": (lambda: CalibratedClassifierCV(linear(), cv=2), TEXT),
    "histogram": (lambda: HistGradientBoostingClassifier(max_iter=20), TYPED),
    "lightgbm": (boosted, TYPED),
    "lightgbm, ordered": (boosted, ORDERED),
    "xgboost": (lambda: xgboost.XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1), TYPED),
}


def scores(table, model, **domain):
    return opened(table, models=[model], **domain).models["model"].scores


@pytest.mark.parametrize("name", MODELS)
def test_columns_order_types_and_spellings_are_those_it_was_fitted_on(name):
    make, frame = MODELS[name]
    model = make().fit(frame, TABLE.y)
    saved = (
        TABLE.assign(job=TABLE.job.str.upper(), extra=TABLE.age % 5).iloc[:, ::-1].rename(columns=str.title)
    )
    assert scores(saved, supplied(model)) == pytest.approx(model.predict_proba(frame)[:, 1])


@pytest.mark.parametrize(
    ("name", "file", "save"),
    [
        ("pipeline", "m.joblib", joblib.dump),
        ("pipeline", "m.skops", skops.io.dump),
        ("xgboost", "m.json", lambda model, path: model.save_model(path)),
        ("xgboost", "m.ubj", lambda model, path: model.get_booster().save_model(path)),
        ("lightgbm", "m.txt", lambda model, path: model.booster_.save_model(path)),
    ],
)
def test_saved_models(tmp_path, name, file, save):
    make, frame = MODELS[name]
    model = make().fit(frame, TABLE.y)
    save(model, tmp_path / file)
    assert scores(TABLE, {"name": "model", "file": str(tmp_path / file)}) == pytest.approx(
        model.predict_proba(frame)[:, 1]
    )


def test_a_skops_file_with_foreign_code_must_be_trusted_by_name(tmp_path):
    skops.io.dump(Rule(np.sign), tmp_path / "m.skops")
    with pytest.raises(UserError, match=r"trusted: \['support.Rule'\]"):
        scores(TABLE, {"name": "model", "file": str(tmp_path / "m.skops")})


def test_string_classes_with_the_positive_one_first():
    model = linear().fit(TEXT, WORDS)
    found = scores(TABLE.assign(y=WORDS), supplied(model), target={"column": "y", "positive": "default"})
    assert found == pytest.approx(model.predict_proba(TEXT)[:, 0])


def test_classes_encoded_the_other_way_round_are_not_misread():
    model, table = linear().fit(TEXT, 1 - TABLE.y), TABLE.assign(y=WORDS)
    target = {"column": "y", "positive": "default"}
    with pytest.raises(UserError, match="positive_class"):
        scores(table, supplied(model), target=target)
    found = scores(table, supplied(model, positive_class=0), target=target)
    assert found == pytest.approx(model.predict_proba(TEXT)[:, 0])


@pytest.mark.parametrize("labels", [("repaid", "default"), (1, 2)])
def test_encoded_classes_of_a_weak_model_must_be_named(labels):
    table, target = (
        TABLE.assign(y=TABLE.y.map(dict(enumerate(labels)))),
        {"column": "y", "positive": labels[1]},
    )
    weak, strong = LogisticRegression().fit(TABLE[["age"]], TABLE.y), linear().fit(TEXT, TABLE.y)
    with pytest.raises(UserError, match="positive_class"):
        scores(table, supplied(weak), target=target)
    assert scores(table, supplied(strong), target=target) == pytest.approx(strong.predict_proba(TEXT)[:, 1])


def test_a_model_fitted_on_an_array_needs_its_columns_listed():
    frame = TABLE[["age", "loan amount"]]
    model = LogisticRegression().fit(frame.to_numpy(), TABLE.y)
    with pytest.raises(UserError, match="in order, under features"):
        scores(TABLE, supplied(model))
    assert scores(TABLE, supplied(model), features=list(frame)) == pytest.approx(
        model.predict_proba(frame.to_numpy())[:, 1]
    )


def test_a_table_coded_differently_is_refused():
    with pytest.raises(UserError, match="fitted with 'sex' holding"):
        scores(TABLE.replace({"F": "female", "M": "male"}), supplied(linear().fit(TEXT, TABLE.y)))
    with pytest.raises(UserError, match="needs a column 'amount'"):
        scores(TABLE, supplied(loan_pipeline(loans())))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda frame: 1 / 0, "ZeroDivisionError"),
        (lambda frame: np.full((len(frame), 2), np.nan), "NaN"),
        (lambda frame: np.full((3, 2), 0.5), r"shape \(3, 2\)"),
        (lambda frame: np.full((len(frame), 2), 0.9), "add up"),
    ],
)
def test_a_model_that_misbehaves_is_named(answer, message):
    model = Rule(loan_risk)
    model.predict_proba = answer
    with pytest.raises(UserError, match=f"The model 'model'.*{message}"):
        scores(loans(), supplied(model))


def test_approvals_are_not_taken_for_predictions_of_the_outcome():
    table = loans().assign(approved=lambda rows: (rows.amount < 3000) * 1)
    with pytest.raises(UserError, match="needs positive_class"):
        opened(table, target="y", models=[{"name": "m", "decisions": "approved"}])
    audit = opened(table, target="y", models=[{"name": "m", "decisions": "approved", "positive_class": 0}])
    assert audit.models["m"].decisions.mean() == pytest.approx(1 - table.approved.mean())


@pytest.mark.parametrize("is_column", [True, False])
@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (0.7, 1.6), (-1, 0)])
def test_a_threshold_far_from_the_outcomes_rate_is_not_assumed(is_column, slope, intercept):
    """A calibrated score of a rare outcome, an inflated one, and one of an outcome that nearly all have."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(-2.5, 1.1, 4000).round(3)})
    table["y"] = (np.sign(slope) * (table.x + rng.logistic(size=len(table))) > 0) * 1

    def risk(frame):
        return 1 / (1 + np.exp(-slope * frame.x - intercept))

    def audited(**settings):
        entry = {"name": "model", "scores": "p", **settings} if is_column else supplied(risk, **settings)
        return opened(table.assign(p=risk), models=[entry], features=["x"]).models["model"]

    # Too many get each decision for the check of nearly constant decisions to apply.
    assert 0.01 < (risk(table) >= 0.5).mean() < 0.99
    with pytest.raises(UserError, match=r"0\.5 would flag .* Set threshold"):
        audited()
    assert (audited(threshold=0.5).decisions == (risk(table) >= 0.5)).all()


def test_the_card_says_when_the_threshold_of_a_column_is_assumed():
    for settings, is_said in (({}, True), ({"threshold": 0.5}, False)):
        audit = opened(loans().assign(p=loan_risk), models=[{"name": "m", "scores": "p", **settings}])
        assert ("0.5 is assumed" in str(audit.models["m"].card.checks)) == is_said
