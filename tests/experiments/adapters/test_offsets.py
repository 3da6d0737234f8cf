"""A model with an exposure or an offset gives, through auditfolio, what its owner gets by passing those."""

import sys

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from scipy.special import expit
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from auditfolio.errors import UserError
from support import AMOUNT, command, opened, published, supplied, write_study

pytestmark = pytest.mark.xdist_group("libraries")


def claims(n=1500):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=n).round(3), "z": rng.normal(size=n).round(3)})
    table["years"] = rng.uniform(0.2, 2, n).round(2)
    table["log_years"] = np.log(table.years)
    table["sex"] = rng.choice(["F", "M"], n)
    return table.assign(y=rng.poisson(table.years * np.exp(1 + 0.4 * table.x)))


TABLE = claims()
X = TABLE[["x", "z"]]
EXPOSURE = {"exposure": "years"}
OFFSET = {"offset": "log_years"}
POISSON = sm.families.Poisson()


def statsmodels_glm(**offsets):
    model = smf.glm("y ~ x + z", TABLE, family=POISSON, **offsets).fit()
    return model, model.fittedvalues


def statsmodels_poisson():
    model = sm.Poisson(TABLE.y, sm.add_constant(X), exposure=TABLE.years).fit(disp=0)
    return model, model.predict()


def xgboost_pipeline():
    model = make_pipeline(StandardScaler(), xgboost.XGBRegressor(n_estimators=20, objective="count:poisson"))
    model.fit(X, TABLE.y, xgbregressor__base_margin=TABLE.log_years)
    return model, model.predict(X, base_margin=TABLE.log_years)


def xgboost_booster():
    matrix = xgboost.DMatrix(X, TABLE.y, base_margin=TABLE.log_years)
    model = xgboost.train({"objective": "count:poisson"}, matrix, 30)
    return model, model.predict(matrix)


def lightgbm_regressor():
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=40, verbose=-1)
    model.fit(X, TABLE.y, init_score=TABLE.log_years)
    return model, np.exp(model.predict(X, raw_score=True) + TABLE.log_years)


def catboost_regressor():
    pool = catboost.Pool(X, TABLE.y, baseline=TABLE.log_years)
    model = catboost.CatBoostRegressor(40, 0.2, loss_function="Poisson", verbose=0, allow_writing_files=False)
    return model.fit(pool), model.predict(pool)


def model_of_rates():
    model = PoissonRegressor().fit(X.to_numpy(), TABLE.y / TABLE.years, sample_weight=TABLE.years)
    return model, model.predict(X.to_numpy()) * TABLE.years


def function():
    def model(rows, offset):
        return np.exp(1 + 0.4 * rows["x"] + offset)

    return model, model(X, TABLE.log_years)


FITS = {
    "GLM with an exposure": (lambda: statsmodels_glm(exposure=TABLE.years), [EXPOSURE, OFFSET]),
    "GLM with an offset": (lambda: statsmodels_glm(offset=TABLE.log_years), [OFFSET, EXPOSURE]),
    "Poisson": (statsmodels_poisson, [EXPOSURE]),
    "function": (function, [OFFSET]),
    "XGBoost pipeline": (xgboost_pipeline, [EXPOSURE, OFFSET]),
    "XGBoost Booster": (xgboost_booster, [EXPOSURE, OFFSET]),
    "LightGBM": (lightgbm_regressor, [EXPOSURE, OFFSET]),
    "CatBoost": (catboost_regressor, [EXPOSURE, OFFSET]),
    "rates": (model_of_rates, [EXPOSURE]),
}


def audited(model, settings, table=TABLE, target=AMOUNT):
    entry = supplied(model, wrap=False, **settings)
    return opened(table, models=[entry], target=target, features=["x", "z"]).models["model"]


@pytest.mark.parametrize("name", FITS)
def test_the_predictions_are_the_owners(name):
    fit, every_settings = FITS[name]
    model, own = fit()
    for settings in every_settings:
        found = audited(model, settings)
        assert found.scores == pytest.approx(np.asarray(own), rel=1e-5)
        assert found.fast is None and set(settings.values()) <= set(found.inputs)


@pytest.mark.parametrize("name", list(FITS)[:4])
def test_a_model_that_shows_its_need_is_refused_without_the_setting(name):
    fit, ((key,), *_) = FITS[name]
    with pytest.raises(UserError, match=f"fitted with an {key}.*under {key}"):
        audited(fit()[0], {})


def test_a_classifier_with_an_offset_decides_with_it():
    table = TABLE.assign(y=(TABLE.y > 2) * 1)
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(X, table.y, init_score=table.log_years)
    own = expit(model.predict(X, raw_score=True) + table.log_years)
    found = audited(model, OFFSET, table, "y")
    assert found.scores == pytest.approx(own) and (found.decisions == (own > 0.5)).all()
    with pytest.raises(UserError, match="it is a classifier"):
        audited(model, EXPOSURE, table, "y")


def test_an_offset_of_zero_leaves_lightgbms_own_predictions_whatever_its_link_settings():
    table = TABLE.assign(log_years=0.0)
    regressor = lightgbm.LGBMRegressor(n_estimators=20, reg_sqrt=True, verbose=-1).fit(X, table.y)
    assert audited(regressor, OFFSET, table).scores == pytest.approx(regressor.predict(X))
    table = table.assign(y=(table.y > 2) * 1)
    classifier = lightgbm.LGBMClassifier(n_estimators=20, sigmoid=0.5, verbose=-1).fit(X, table.y)
    assert audited(classifier, OFFSET, table, "y").scores == pytest.approx(classifier.predict_proba(X)[:, 1])


def test_what_cannot_be_applied_is_refused():
    model, _ = model_of_rates()
    with pytest.raises(UserError, match="link function is not known"):
        audited(model, OFFSET)
    with pytest.raises(UserError, match="missing or negative in 1 held-out rows, first row 5"):
        audited(model, EXPOSURE, TABLE.assign(years=TABLE.years.mask(TABLE.index == 3)))
    with pytest.raises(UserError, match=r"exposure: table\.csv has no column 'yeers'"):
        audited(model, {"exposure": "yeers"})


def test_every_analysis_and_new_rows_use_the_exposure_in_another_environment(tmp_path):
    model, own = statsmodels_poisson()
    joblib.dump(model, tmp_path / "m.joblib")
    models = [{"name": "m", "file": "m.joblib", "environment": sys.executable, **EXPOSURE}]
    target = AMOUNT | {"aim": 3, "positive_is": "bad"}
    write_study(tmp_path, TABLE, target=target, models=models, sensitive=["sex"], effort={"rows": 100})
    assert command("build", tmp_path) == 0
    assert published(tmp_path).one("mae", analysis="performance")["value"] == pytest.approx(
        np.abs(own - TABLE.y).mean(), rel=1e-3
    )
    TABLE[:200].drop(columns="y").to_csv(tmp_path / "new.csv", index=False)
    reasons = tmp_path / "reasons.csv"
    assert command("explain", tmp_path, "--rows", str(tmp_path / "new.csv"), "--to", str(reasons)) == 0
    assert len(pd.read_csv(reasons)) == (own[:200] >= 3).sum()


def xgboost_fit(fitted_on, rate, objective="count:poisson", **parameters):
    """A table of claims at about this yearly rate, a model of it, and the model's own predictions."""
    table = TABLE.assign(y=np.random.default_rng(1).poisson(TABLE.years * rate * np.exp(0.4 * TABLE.x)))
    model = xgboost.XGBRegressor(n_estimators=40, max_depth=2, objective=objective, n_jobs=1, **parameters)
    if fitted_on == "rates":
        model.fit(X, table.y / table.years, sample_weight=table.years)
        return table, model, model.predict(X) * table.years.to_numpy()
    model.fit(X, table.y, base_margin=table.log_years)
    return table, model, model.predict(X, base_margin=table.log_years)


@pytest.mark.parametrize("fitted_on", ["rates", "counts"])
@pytest.mark.parametrize(("rate", "objective"), [(0.35, "count:poisson"), (3, "reg:tweedie")])
def test_xgboost_is_scored_as_it_was_fitted(fitted_on, rate, objective):
    table, model, own = xgboost_fit(fitted_on, rate, objective)
    for native, settings in ((model, EXPOSURE), (model.get_booster(), EXPOSURE), (model, OFFSET)):
        found = audited(native, settings, table)
        assert found.scores == pytest.approx(own, rel=1e-5)
        assert f"fitted on {fitted_on}" in str(found.card.checks)


@pytest.mark.parametrize("fitted_on", ["rates", "counts"])
def test_xgboost_needs_a_setting_where_drift_could_explain_the_difference(fitted_on):
    table, model, own = xgboost_fit(fitted_on, 0.75, subsample=0.5)
    with pytest.raises(UserError, match="Set fitted_on to counts or to rates"):
        audited(model, EXPOSURE, table)
    for settings in ({"fitted_on": fitted_on}, {"production_scores": "live"}):
        found = audited(model, EXPOSURE | settings, table.assign(live=own))
        assert found.scores == pytest.approx(own, rel=1e-5)


def test_xgboost_that_started_from_its_intercept_needs_no_setting():
    table, model, own = xgboost_fit("rates", 0.75)
    assert audited(model, EXPOSURE, table).scores == pytest.approx(own, rel=1e-5)


def test_an_underfitted_xgboost_of_counts_is_not_taken_for_a_good_one_of_rates():
    table, model, own = xgboost_fit("counts", 0.35, learning_rate=0.01)
    assert own.mean() > 2 * table.y.mean()
    with pytest.raises(UserError, match="Set fitted_on"):
        audited(model, EXPOSURE, table)


def test_lightgbm_and_catboost_fitted_on_rates_keep_their_intercept():
    for model in (
        lightgbm.LGBMRegressor(objective="poisson", n_estimators=20, verbose=-1),
        catboost.CatBoostRegressor(20, 0.2, loss_function="Poisson", verbose=0, allow_writing_files=False),
    ):
        model.fit(X, TABLE.y / TABLE.years, sample_weight=TABLE.years)
        for settings in (EXPOSURE, OFFSET):
            assert audited(model, settings).scores == pytest.approx(model.predict(X) * TABLE.years, rel=1e-5)


@pytest.mark.parametrize("name", ["XGBoost pipeline", "XGBoost Booster", "LightGBM", "CatBoost"])
def test_boosted_trees_are_refused_if_the_table_shows_an_unnamed_exposure(name):
    model, _ = FITS[name][0]()
    with pytest.raises(UserError, match="set exposure: years"):
        audited(model, {})


@pytest.mark.parametrize(
    "kind", [lightgbm.LGBMClassifier, lightgbm.LGBMRegressor, xgboost.XGBClassifier, xgboost.XGBRegressor]
)
def test_an_unnamed_offset_is_found_under_other_links(kind):
    rng = np.random.default_rng(2)
    table = TABLE.assign(prior=rng.normal(-1, 1, len(TABLE)))
    y = table.prior + table.x + rng.logistic(size=len(table))
    is_regression = "Regressor" in kind.__name__
    table["y"] = y if is_regression else (y > 0) * 1
    model = kind(n_estimators=20, max_depth=2, n_jobs=1, verbosity=0)
    model.fit(X, table.y, **{"base_margin" if "XGB" in kind.__name__ else "init_score": table.prior})
    with pytest.raises(UserError, match="set offset: prior"):
        audited(model, {}, table, AMOUNT if is_regression else "y")


def test_the_study_can_say_that_there_is_no_offset():
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=20, verbose=-1).fit(X, TABLE.y)
    assert audited(model, {"offset": "none"}).scores == pytest.approx(model.predict(X))


def test_a_bias_or_an_omitted_feature_is_not_taken_for_an_offset():
    rng = np.random.default_rng(3)
    noise = {f"noise {mean}": rng.normal(mean, 0.1, len(TABLE)) for mean in (-2, -1.5, -1, 0.4, 1.5)}
    table = TABLE.assign(**noise, omitted=rng.normal(size=len(TABLE)))
    table["y"] = table.x + table.omitted + rng.logistic(size=len(table))
    regressor = lightgbm.LGBMRegressor(n_estimators=20, verbose=-1).fit(X, table.y)
    assert audited(regressor, {}, table).scores == pytest.approx(regressor.predict(X))
    rival = table.assign(y=table.y + 10, rival=table.x + table.omitted + 10)
    weaker = xgboost.XGBRegressor(n_estimators=20, max_depth=2, n_jobs=1).fit(X, rival.y)
    assert audited(weaker, {}, rival).scores == pytest.approx(weaker.predict(X))
    table["y"] = (table.y > 2) * 1
    weighted = lightgbm.LGBMClassifier(n_estimators=20, class_weight="balanced", verbose=-1).fit(X, table.y)
    assert audited(weighted, {}, table, "y").scores == pytest.approx(weighted.predict_proba(X)[:, 1])
    table["y"] = rng.poisson(np.exp(1 + 0.4 * table.x))
    drifted = lightgbm.LGBMRegressor(objective="poisson", n_estimators=20, verbose=-1).fit(X, table.y / 1.5)
    assert audited(drifted, {}, table).scores == pytest.approx(drifted.predict(X))


def test_a_sum_of_catboost_models_is_audited():
    model = catboost.CatBoostRegressor(10, verbose=0, allow_writing_files=False).fit(X, TABLE.y)
    total = catboost.sum_models([model, model], [0.5, 0.5])
    assert audited(total, {}, TABLE.drop(columns=["years", "log_years"])).scores == pytest.approx(
        total.predict(X)
    )
