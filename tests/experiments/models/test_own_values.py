"""A supplied model is handed its owner's values, and the audit's scores and decisions are the model's own."""

import datetime
import decimal
import io

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from auditfolio.errors import UserError
from support import Rule, analyse, loan_pipeline, loan_risk, loans, opened, supplied

TABLE = loans(600)


def model_of(table, entry, **domain):
    audit = opened(table, models=[entry if isinstance(entry, dict) else supplied(entry)], **domain)
    return audit.models["model"], audit.dataset


def pick(*levels):
    return lambda rng, n: rng.choice(np.array(levels, object), n)


COLUMNS = {
    "letter case": pick("a", "A", "b", "B "),
    "spaces": pick(" clerk", " nurse", "nurse"),
    "leading zeros": pick("02139", "10001", "00501"),
    "marks": pick("?", "None", "NA", "", "-", "yes"),
    "codes": pick(1, 2, 10, 11),
    "flags": pick(True, False),
    "flags with gaps": pick(True, False, None),
    "amounts": lambda rng, n: rng.normal(size=n),
    "amounts with gaps": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.integers(9, size=n)),
    "money": lambda rng, n: [f"${amount:,}" for amount in rng.choice([90, 1250, 40000], n)],
    "words among numbers": pick("1", "2", "3", "3.0", "many"),
    "times": pick("2024-01-05T23:15:00-08:00", "2024-01-06T07:15:00Z", "2024-03-01T01:00:00+01:00"),
}
LEARNERS = [
    lambda: LogisticRegression(),
    lambda: KNeighborsClassifier(4),
    lambda: RandomForestClassifier(4, max_depth=4, random_state=0),
    lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.3),
    lambda: lightgbm.LGBMClassifier(n_estimators=5, verbosity=-1, n_jobs=1),
    lambda: LinearSVC(),
]


def as_text(frame):
    return frame.map(repr)


@settings(max_examples=60)
@given(
    st.integers(0, 10_000),
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=3),
    st.sampled_from(LEARNERS),
    st.booleans(),
    st.sampled_from([",", ";", "\t"]),
)
def test_any_table_and_pipeline_give_the_models_own_scores_and_decisions(
    seed, kinds, learner, opaque, separator
):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"c{place}": COLUMNS[kind](rng, 300) for place, kind in enumerate(kinds)})
    effect = sum(rng.normal(0, 2, 300)[pd.factorize(table[name].map(repr))[0]] for name in table)
    table = table.assign(
        serial=rng.permutation(300) + 10**8, y=1 * (effect + rng.normal(size=300) > np.median(effect))
    )
    text = table.to_csv(index=False, sep=separator)
    frame = pd.read_csv(io.StringIO(text), sep=separator).drop(columns="y")
    numbers = [name for name in frame if name != "serial" and frame[name].dtype == float]
    encode = make_pipeline(
        FunctionTransformer(as_text if opaque else None), OneHotEncoder(handle_unknown="ignore")
    )
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (encode, [name for name in frame if name not in (*numbers, "serial")]),
        sparse_threshold=0,
    )
    fitted = make_pipeline(steps, learner()).fit(frame, table.y)
    model, dataset = model_of(text, fitted)
    assert (model.decisions == fitted.predict(frame)).all()
    assert (model.decide(dataset.test.x) == fitted.predict(frame)).all()
    if hasattr(fitted, "predict_proba"):
        assert model.predict(dataset.test.x) == pytest.approx(fitted.predict_proba(frame)[:, 1], abs=1e-5)
    else:
        assert (
            np.corrcoef(np.log(model.scores / (1 - model.scores)), fitted.decision_function(frame))[0, 1]
            > 0.9999
        )
    assert "serial" not in dataset.feature_names
    event(f"{len(dataset.features)} features")


def test_a_parquet_files_types_reach_the_model_in_real_and_altered_rows():
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(400 * 24, size=600), "h")
    table = TABLE.astype({"age": "int16", "amount": "Int64", "income": "float32"}).assign(
        job=pd.Categorical(TABLE.job, ["none", "self-employed", "employed", "unused"], ordered=True),
        seen=pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + days,
        day=[datetime.date(2020, 1, 1) + datetime.timedelta(int(day)) for day in days.days],
        fee=[decimal.Decimal(int(cents)) / 100 for cents in rng.integers(100, 900, 600)],
        owner=TABLE.age > 40,
    )
    table.to_parquet(file := io.BytesIO())
    wanted = pd.read_parquet(file).drop(columns="y")

    def model(frame):
        assert frame.dtypes.to_dict() == wanted.dtypes.to_dict()
        assert {type(cell) for cell in (*frame.day, *frame.fee)} == {datetime.date, decimal.Decimal}
        since = [(day - datetime.date(2020, 1, 1)).days for day in frame.day]
        parts = frame.age / 1000 + frame.job.cat.codes / 10 + frame.seen.dt.hour / 1000 + frame.owner / 10
        return parts + frame.fee.map(float) / 100 + np.array(since) / 10_000

    found = analyse(
        "partial_dependence", file.getvalue(), model, threshold=0.5, data="t.parquet", effort={"rows": 100}
    )
    fees = found.where("mean_prediction", feature="fee")
    assert np.diff([point.value for point in fees]) == pytest.approx(
        np.diff([point.at for point in fees]) / 100
    )
    days = found.where("mean_prediction", feature="day")
    elapsed = np.diff([np.datetime64(point.at) for point in days]).astype(float)
    assert np.diff([point.value for point in days]) == pytest.approx(elapsed / 10_000)


def test_a_model_that_parses_its_own_text_is_asked_in_that_text():
    table = TABLE.assign(
        amount=TABLE.amount.map("${:,}".format),
        opened=pd.date_range("2020-01-13", periods=600).strftime("%d/%m/%Y"),
    )

    def model(frame):
        assert frame.amount.str.startswith("$").all()
        year = pd.to_datetime(frame.opened, format="%d/%m/%Y").dt.year
        return frame.amount.str.replace("[$,]", "", regex=True).astype(float) / 1e4 + 0.1 * (year - 2020)

    audited, dataset = model_of(table, model)
    assert dataset.feature_names == ["amount", "opened"] and "No cell had to be corrected" in str(
        audited.card.checks
    )
    assert audited.predict(np.array([[1234.0, 19000.0]])) == pytest.approx([0.1234 + 0.2])


def test_text_is_parsed_only_for_a_model_that_cannot_take_it_and_the_card_counts_it():
    fitted = loan_pipeline(TABLE)
    saved = TABLE.assign(
        amount=TABLE.amount.map("${:,.2f}".format), job=TABLE.job.mask(TABLE.index < 7, TABLE.job.str.upper())
    )
    model, _ = model_of(saved.to_csv(index=False, na_rep="?"), fitted)
    assert model.scores == pytest.approx(fitted.predict_proba(TABLE)[:, 1])
    assert f"7 in job, {TABLE.income.isna().sum()} in income, 600 in amount" in str(model.card.checks)


@pytest.mark.parametrize(("setting", "scale"), [("fraction", 100), ("points", 1)])
def test_percent_signs_need_a_setting(setting, scale):
    frame = pd.DataFrame({"rate": TABLE.age / scale})
    fitted, table = LogisticRegression().fit(frame, TABLE.y), TABLE.assign(rate=TABLE.age.map("{}%".format))
    with pytest.raises(UserError, match=r"columns\.rate\.percent"):
        model_of(table, fitted)
    model, _ = model_of(table, fitted, columns={"rate": {"percent": setting}})
    assert model.scores == pytest.approx(fitted.predict_proba(frame)[:, 1])


def test_missing_merge_and_prepare_come_first(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "readying.py").write_text("def ready(t): return t.assign(low=t.sex == ' F', twice=t.age * 2)")
    table = TABLE.fillna(-1).assign(sex=" " + TABLE.sex)

    def model(frame):
        assert frame.twice.dtype == np.int64
        return 0.1 * frame.income.isna() + 0.2 * (frame.job == "working") + 0.4 * frame.low

    columns = {"income": {"missing": -1}, "job": {"merge": {"working": ["employed", "self-employed"]}}}
    audited, _ = model_of(table, model, columns=columns, prepare="readying:ready")
    assert audited.scores == pytest.approx(
        0.1 * TABLE.income.isna() + 0.2 * (TABLE.job != "none") + 0.4 * (TABLE.sex == "F")
    )


def test_a_spelling_that_the_model_tells_apart_is_a_level_of_its_own_but_one_group():
    table = TABLE.assign(sex=TABLE.sex.mask(TABLE.index % 3 == 0, TABLE.sex.str.lower()))
    told = opened(table, lambda frame: 0.2 + 0.5 * (frame.sex == "F"), sensitive=["sex"]).loaded.dataset
    assert set(told.column("sex").levels) == {"F", "f", "M", "m"} and told.groupings[0].labels == ("F", "M")
    alike = opened(table, lambda frame: 0.2 + 0.5 * (frame.sex.str.upper() == "F")).dataset
    assert alike.column("sex").levels == ("F", "M")


def test_infinities_reach_the_model_and_no_small_change_undoes_them():
    table = TABLE.assign(income=TABLE.income.mask(TABLE.age > 60, np.inf).mask(TABLE.age < 25, -np.inf))

    def model(frame):
        return 0.3 + 0.4 * (frame.income == np.inf) - 0.2 * (frame.income == -np.inf)

    assert model_of(table, model)[0].scores == pytest.approx(model(table))
    assert {item.value for item in analyse("robustness", table, model)} == {0}


class Overruled:
    """Refuses everyone who has no job, whatever their score."""

    def predict_proba(self, frame):
        return np.column_stack([1 - loan_risk(frame), loan_risk(frame)])

    def predict(self, frame):
        return np.where((loan_risk(frame) > 0.7) | (frame.sex == "F") & (frame.age < 30), "refuse", "grant")


def test_decisions_that_are_no_cut_of_the_scores_are_the_models_own_in_every_analysis():
    model, dataset = model_of(TABLE, Overruled())
    assert (model.decisions == (Overruled().predict(TABLE) == "refuse")).all()
    assert model.card.threshold is None and {"sex", "age"} < set(dataset.feature_names)
    flips = analyse("fairness", TABLE, Overruled(), sensitive=["sex"]).one("causal_discrimination")
    assert flips.value == pytest.approx(((TABLE.age < 30) & (loan_risk(TABLE) <= 0.7)).mean())
    cut, _ = model_of(TABLE, supplied(Overruled(), threshold=0.4))
    assert (cut.decisions == (loan_risk(TABLE) >= 0.4)).all()


def test_the_card_gives_the_threshold_that_the_decisions_imply():
    frame = TABLE[["age", "amount"]]
    tuned = FixedThresholdClassifier(LogisticRegression(), threshold=0.237).fit(frame, TABLE.y)
    assert model_of(TABLE, tuned)[0].card.threshold == 0.237
    ties = model_of(TABLE, KNeighborsClassifier(4).fit(frame, TABLE.y))[0].card
    assert (ties.threshold, ties.is_strict) == (0.5, True)


def test_a_column_that_is_handed_but_not_used_is_no_feature_and_can_be_the_id():
    table = TABLE.assign(applicant=np.arange(600) + 70001)
    fitted = make_pipeline(make_column_transformer((StandardScaler(), ["amount"])), LogisticRegression())
    fitted.fit(table, table.y)
    for given_table, settings_ in ((table, {"id": "applicant"}), (table.drop(columns="age"), {})):
        model, dataset = model_of(given_table, fitted, **settings_)
        assert dataset.feature_names == model.card.inputs == ["amount"]
    with pytest.raises(UserError, match="reads 'applicant', which cannot be a feature, because it is the id"):
        model_of(table, Rule(lambda frame: frame.applicant % 2, ["applicant"]), id="applicant")


def test_a_column_that_decides_for_one_row_in_thousands_is_an_input():
    table = loans(9000)
    table.loc[8000, ["amount", "sex"]] = 9999, "M"
    model, _ = model_of(
        table,
        supplied(
            lambda frame: frame.amount / 2e4 + 0.4 * (frame.amount > 9000) * (frame.sex == "F"), threshold=0.5
        ),
    )
    assert model.inputs == ("amount", "sex")


def dummies(frame):
    return np.column_stack([frame.ward == code for code in range(1, 9)]) * 1.0


@pytest.mark.parametrize(
    "encode",
    [make_column_transformer((OneHotEncoder(), ["ward"])), FunctionTransformer(dummies)],
)
def test_whole_numbers_that_the_model_takes_as_codes_are_a_category(encode):
    table = TABLE.assign(ward=TABLE.age % 8 + 1)
    fitted = make_pipeline(encode, LogisticRegression()).fit(table[["ward"]], table.y)
    assert model_of(table, fitted)[1].column("ward").levels == tuple("12345678")
    trees = HistGradientBoostingClassifier(max_iter=5).fit(table[["ward"]], table.y)
    assert model_of(table, trees)[1].column("ward").kind == "number"


@pytest.mark.parametrize(
    "formula",
    [
        lambda frame: expit((frame.amount - frame.amount.mean()) / frame.amount.std()),
        lambda frame: np.random.default_rng().random(len(frame)),
        lambda frame: np.linspace(0, 1, len(frame)),
    ],
)
def test_a_model_whose_answer_is_not_the_rows_alone_is_refused(formula):
    with pytest.raises(UserError, match=r"different scores .* in another order"):
        model_of(TABLE, formula)


def test_the_build_stops_if_the_audits_rows_would_be_scored_otherwise(monkeypatch):
    from auditfolio.experiments.models.supplied import usage

    monkeypatch.setattr(usage, "_tells_apart", lambda *_: False)
    table = TABLE.assign(sex=TABLE.sex.mask(TABLE.index == 40, "f"))
    with pytest.raises(
        UserError, match=r"other scores than its own for 1 held-out rows, first row 42.*'sex'"
    ):
        model_of(table, lambda frame: frame.age / 200 + 0.5 * (frame.sex == "F"))


def test_production_scores_are_compared_as_far_as_they_were_rounded():
    table = TABLE.assign(live=loan_risk(TABLE).round(3).mask(TABLE.index < 50))
    model, dataset = model_of(table, supplied(loan_risk, production_scores="live"))
    assert "all 550 rows" in str(model.card.checks) and "live" not in dataset.feature_names
    table.loc[100, "live"] += 0.002
    with pytest.raises(UserError, match="differ from 'live' in 1 of 550 held-out rows, first row 102"):
        model_of(table, supplied(loan_risk, production_scores="live"))
    with pytest.raises(UserError, match="the other class's"):
        model_of(TABLE.assign(live=1 - loan_risk(TABLE)), supplied(loan_risk, production_scores="live"))


def test_a_selector_by_type_sees_whole_numbers_as_whole():
    steps = make_column_transformer((StandardScaler(), make_column_selector(dtype_include="int64")))
    fitted = make_pipeline(steps, LogisticRegression()).fit(TABLE.drop(columns="y"), TABLE.y)
    assert model_of(TABLE, fitted)[0].inputs == ("amount", "age")
