"""`auditfolio explain`, against the model called directly."""

import itertools
import math
import os

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditfolio.experiments.models.fast.tabulated import Tabulated
from auditfolio.experiments.reasons import refusals
from auditfolio.experiments.reasons.shapley_values import shapley_values_of
from support import (
    AMOUNT,
    CLASSES,
    NO_OUTCOME,
    Rule,
    command,
    grades,
    loan_risk,
    loans,
    prices,
    supplied,
    write_study,
)

INPUTS = ["income", "amount", "age", "job", "sex"]
REASONS, SIZES = ([f"{kind}_{rank}" for rank in (1, 2, 3, 4)] for kind in ("reason", "size"))
_numbers = itertools.count()


def explained(folder, *options, rows=None, suffix=".csv"):
    to = folder / f"reasons{next(_numbers)}.csv"
    if rows is not None:
        path = folder / f"new{suffix}"
        rows.to_parquet(path) if suffix == ".parquet" else rows.to_csv(path, index=False)
        options += ("--rows", str(path))
    assert command("explain", folder, "--to", str(to), *options) == 0
    return pd.read_csv(to, converters={"score": float})


def refused_with(folder, capsys, *options, to="reasons.csv"):
    assert command("explain", folder, "--to", str(folder / to), *options) == 2
    assert not list(folder.rglob("*.part"))
    return capsys.readouterr().err


def assert_principal(line, names, towards_refusal):
    values = pd.Series(towards_refusal, names).sort_values(ascending=False)
    due = values[values >= 0.01 * values.clip(0).sum()][:4]
    assert line[REASONS].dropna().tolist() == due.index.tolist()
    assert line[SIZES].dropna().tolist() == pytest.approx(due.tolist(), abs=1e-4)


def enumerated(margin, background, row):
    """Shapley values from every coalition of the frame's columns."""
    names, sets = list(background), list(itertools.product((False, True), repeat=background.shape[1]))
    own = row.iloc[[0] * len(background)].set_axis(background.index)
    frames = [background.assign(**own[list(itertools.compress(names, chosen))]) for chosen in sets]
    worth = dict(zip(sets, margin(pd.concat(frames)).reshape(len(sets), -1).mean(1), strict=True))
    return [
        sum(
            (worth[(*chosen[:at], True, *chosen[at + 1 :])] - worth[chosen])
            / (len(names) * math.comb(len(names) - 1, sum(chosen)))
            for chosen in sets
            if not chosen[at]
        )
        for at in range(len(names))
    ]


def fitted(kind, table):
    """The model, and how its owner makes its frame."""
    if kind == "pipeline":
        encode = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), ["job", "sex"]),
            (SimpleImputer(add_indicator=True), ["income", "amount", "age"]),
        )
        model = make_pipeline(encode, GradientBoostingClassifier(n_estimators=25, random_state=0))
        return model.fit(table[INPUTS], table.y), lambda rows: rows[INPUTS]

    def frame(rows):
        levels = {name: pd.CategoricalDtype(sorted(set(table[name]))) for name in ("job", "sex")}
        known = {name: rows[name].where(rows[name].isin(table[name])).astype(levels[name]) for name in levels}
        return rows[INPUTS].assign(**known)

    if kind == "xgboost":
        model = xgboost.XGBClassifier(n_estimators=15, max_depth=4, enable_categorical=True)
    else:
        model = lightgbm.LGBMClassifier(n_estimators=25, verbose=-1, min_data_per_group=10)
    return model.fit(frame(table), table.y), frame


@pytest.mark.parametrize("kind", ["pipeline", "lightgbm", "xgboost"])
def test_supplied_trees_get_exact_reasons_for_held_out_and_new_rows(tmp_path, kind):
    table, new = loans(500), loans(60, seed=5).drop(columns="y")
    model, frame = fitted(kind, loans(seed=1))
    write_study(tmp_path, table, models=[supplied(model)])
    new.loc[:14, "job"], new.loc[10:24, "amount"], new.loc[25:29, "job"] = "pirate", np.nan, np.nan
    # The build mends a spelling that the model has never seen.
    respelt = new.assign(sex=new.sex.str.lower() + " ", other=1).iloc[:, ::-1]
    background = frame(table)[model.predict(frame(table)) == 0]
    for rows, found in (
        (table, explained(tmp_path)),
        (new, explained(tmp_path, "--allow", "job", rows=respelt)),
    ):
        refused = np.flatnonzero(model.predict(frame(rows)) == 1)
        assert found.row.tolist() == (refused + 1).tolist()
        assert found.score.tolist() == model.predict_proba(frame(rows))[refused, 1].tolist()
        assert set(found.method + " " + found.unit) == {"exact log-odds"}
        for at in range(8):
            due = enumerated(
                lambda x: logit(model.predict_proba(x)[:, 1]), background, frame(rows).iloc[[refused[at]]]
            )
            assert_principal(found.iloc[at], INPUTS, due)


@pytest.mark.parametrize("method", ["exact", "sampled"])
def test_a_scorecard_is_explained_without_error_against_each_background(tmp_path, monkeypatch, method):
    if method == "sampled":
        monkeypatch.setattr(refusals, "additive_unit", lambda *_: None)
    table = loans(100)
    write_study(tmp_path, table, models=[supplied(loan_risk)])
    risk = loan_risk(table)
    terms = pd.DataFrame(
        {
            "income": -1.6 * np.log(table.income.fillna(25)),
            "amount": table.amount / 1500,
            "job": 1.2 * (table.job == "none"),
        }
    )
    found = explained(tmp_path, "--against", "everyone")
    assert set(found.method) == {method}
    for _, line in found.iterrows():
        assert_principal(line, terms.columns, terms.iloc[line.row - 1] - terms.mean())
    nearest = risk[risk < 0.5].nlargest(math.ceil((risk < 0.5).sum() / 10)).index
    for _, line in explained(tmp_path, "--against", "borderline").iterrows():
        assert_principal(line, terms.columns, terms.iloc[line.row - 1] - terms.loc[nearest].mean())


@pytest.mark.parametrize("base_log_odds", [0, -12])
def test_a_function_with_an_interaction_is_not_taken_for_additive(tmp_path, base_log_odds):
    def risk(rows):
        return expit(base_log_odds + rows.a + rows.b + 0.5 * (rows.a > 1) * (rows.b < -1))

    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)).round(2), columns=["a", "b"])
    table["y"] = (table.a + table.b > 0) * 1
    write_study(tmp_path, table, models=[supplied(risk, threshold=float(expit(base_log_odds)))])
    assert set(explained(tmp_path).method) == {"sampled"}


def test_a_32_bit_logistic_regression_is_explained_in_log_odds_though_a_probability_rounds_to_1(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)).round(2), columns=["a", "b"])
    table.loc[0, "a"] = 20
    table["y"] = (table.a + table.b > 0) * 1
    write_study(tmp_path, table, models=[supplied(lambda rows: expit(rows.a + rows.b).astype("float32"))])
    found = explained(tmp_path)[1:]
    assert set(found.method + " " + found.unit) == {"exact log-odds"}
    terms = table[["a", "b"]]
    for _, line in found.iterrows():
        assert_principal(line, ["a", "b"], terms.iloc[line.row - 1] - terms[table.a + table.b < 0].mean())


def test_a_new_row_that_meets_a_hidden_rule_is_sampled_from_the_model(tmp_path):
    def margin(rows):
        return (rows.a + rows.b + 3 * (rows.a > 3) * (rows.b > 0)).to_numpy()

    table = pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (100, 2)).round(2), columns=["a", "b"])
    table["y"] = (margin(table) > 0) * 1
    write_study(tmp_path, table, models=[supplied(lambda rows: expit(margin(rows)))])
    new = pd.DataFrame({"a": [1.5, 3.5, 3.5], "b": [1.0, 1.0, -1.0]})
    found = explained(tmp_path, "--against", "everyone", "--allow", "a", "--allow", "b", rows=new)
    assert found.method.tolist() == ["exact", "sampled", "sampled"]
    for index, line in found.iterrows():
        assert_principal(line, ["a", "b"], enumerated(margin, table[["a", "b"]], new.iloc[[index]]))


def test_a_softmax_of_additive_margins_gets_the_reasons_of_the_model_itself(tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(100, 2)).round(2), columns=["a", "b"])
    y = np.array(["low", "middle", "high"])[
        np.digitize(x.a + x.b / 2 + rng.normal(size=100) / 2, [-0.5, 0.5])
    ]
    model = LogisticRegression().fit(x, y)
    target = {"column": "y", "task": "multiclass", "positive": ["high"], "positive_is": "bad"}
    write_study(tmp_path, x.assign(y=y), target=target, models=[supplied(model)])
    found = explained(tmp_path, "--against", "everyone")
    assert len(found) == (model.predict(x) == "high").sum() and set(found.unit) == {"log-odds"}
    for _, line in found.iterrows():
        due = enumerated(lambda rows: logit(model.predict_proba(rows)[:, 0]), x, x.iloc[[line.row - 1]])
        assert_principal(line, ["a", "b"], due)


def test_a_linear_model_gets_exact_reasons(tmp_path):
    table = loans(300).dropna().reset_index(drop=True)
    encode = make_column_transformer((OneHotEncoder(), ["job", "sex"]), remainder=StandardScaler())
    model = make_pipeline(encode, LogisticRegression()).fit(table[INPUTS], table.y)
    write_study(tmp_path, table, models=[supplied(model)])
    found, is_refused = explained(tmp_path), model.predict(table[INPUTS]) == 1
    assert set(found.method + " " + found.unit) == {"exact log-odds"}
    due = enumerated(model.decision_function, table[INPUTS][~is_refused], table[INPUTS][is_refused][:1])
    assert_principal(found.iloc[0], INPUTS, due)


def test_rows_on_which_the_fast_form_errs_are_sampled_from_the_model(tmp_path, monkeypatch):
    model, _ = fitted("lightgbm", loans(seed=1))
    write_study(tmp_path, loans(100), models=[supplied(model)])
    exact, encode = explained(tmp_path), Tabulated.__call__

    def erring(*arguments):
        monkeypatch.setattr(Tabulated, "__call__", lambda *given: encode(*given) * 0)
        return shapley_values_of(*arguments)

    monkeypatch.setattr(refusals, "shapley_values_of", erring)
    found = explained(tmp_path)
    assert set(found.method) == {"sampled"}
    assert found.size_1.to_numpy() == pytest.approx(exact.size_1.to_numpy(), abs=0.05)


def test_the_background_follows_the_weights(tmp_path):
    table = pd.DataFrame({"a": [0, 1, 4] * 40, "w": [9, 1, 5] * 40, "y": [0, 0, 1] * 40})
    write_study(tmp_path, table, weights="w", models=[supplied(lambda rows: expit(rows.a - 2))])
    assert explained(tmp_path).size_1.to_numpy() == pytest.approx(4 - 0.1)


def test_a_rule_in_predict_is_the_reason_where_the_score_would_pass(tmp_path):
    class Policy(Rule):
        def predict(self, frame):
            return ((loan_risk(frame) >= 0.5) | (frame.age < 25)).astype(int)

    table = loans(200)
    write_study(tmp_path, table, models=[supplied(Policy(loan_risk))])
    found = explained(tmp_path, rows=table).set_index("row")
    assert (found.index - 1).tolist() == np.flatnonzero(Policy(None).predict(table)).tolist()
    young = found[found.score < 0.3]
    assert len(young) and set(young.reason_1 + " " + young.unit) == {"age decision"}


def test_another_format_gives_the_model_the_audited_types(tmp_path):
    table = loans(120).assign(
        zip=np.resize(["02139", "K1A", "10001"], 120),
        since=pd.date_range("2020-01-01", periods=120),
        owns=np.resize([True, False], 120),
    )

    def risk(rows):
        assert rows.owns.dtype == bool
        more = rows.zip.isin(["02139", "00501"]) + rows.since.dt.day / 30 - rows.owns
        return expit(logit(loan_risk(rows)) + more)

    table.to_parquet(tmp_path / "table.parquet")
    write_study(tmp_path, table, data="table.parquet", models=[supplied(risk)])
    new = table[:40].assign(
        zip=np.resize(["02139", "00501", "10001"], 40), since=table.since + pd.Timedelta(days=400)
    )
    written = new.assign(amount=new.amount.map("${:,}".format), owns=new.owns * 1).drop(columns="y")
    found = explained(tmp_path, "--allow", "zip", rows=written)
    assert found.score.tolist() == pytest.approx(risk(new)[risk(new) >= 0.5].tolist(), abs=1e-12)


def test_a_one_hot_set_is_one_reason_and_a_score_keeps_its_scale(tmp_path):
    table = pd.get_dummies(loans(200), columns=["job"], dtype=int)

    def points(rows):
        return 700 - 90 * rows.job_none + 20 * rows.job_employed - rows.amount / 100

    model = supplied(points, wrap=False, threshold=640, higher_is="negative")
    members = [name for name in table if name.startswith("job_")]
    write_study(tmp_path, table, models=[model], columns={"job": {"one_hot": members}})
    for found in (explained(tmp_path), explained(tmp_path, rows=table.drop(columns="y"))):
        assert found.score.tolist() == points(table)[points(table) <= 640].tolist()
        assert set(found.reason_1[table.job_none.to_numpy()[found.row - 1] == 1]) == {"job"}


@pytest.mark.parametrize("name", ["lightgbm", "gam"])
def test_a_trained_model_is_the_builds_and_new_rows_fare_as_held_out_ones(
    tmp_path, capsys, monkeypatch, name
):
    table = loans().assign(person=lambda rows: [f"p{number}" for number in rows.index])
    write_study(tmp_path, table, id="person", models=[name], analyses=["thresholds"])
    fresh = explained(tmp_path)
    assert "Fitting" in capsys.readouterr().err and not (tmp_path / "build").exists()
    assert command("run", tmp_path) == 0
    capsys.readouterr()
    assert explained(tmp_path).equals(fresh) and "Fitting" not in capsys.readouterr().err
    assert set(fresh.method) == {"exact"} and set(fresh.reason_1) >= {"income", "amount"}
    monkeypatch.setattr(refusals, "PART_CELLS", 0)
    monkeypatch.setattr(refusals, "SLOW_PART", 333)
    shouted = table.assign(job=table.job.str.upper()).drop(columns="y")
    again = explained(tmp_path, rows=shouted, suffix=".parquet").set_index("person").loc[fresh.person]
    pd.testing.assert_frame_equal(again.reset_index(), fresh)
    alone = explained(
        tmp_path, rows=table[:1].assign(job="pirate", income=5, amount=5900).drop(columns="person")
    )
    assert alone.row.tolist() == [1] and "'job' has a value" in capsys.readouterr().err
    assert "no column 'age'" in refused_with(tmp_path, capsys, "--rows", str(without(tmp_path, table, "age")))


def without(folder, table, name):
    table.drop(columns=name).to_csv(folder / "less.csv", index=False)
    return folder / "less.csv"


def test_amounts_classes_and_no_outcome(tmp_path):
    write_study(tmp_path, prices(), target=AMOUNT | {"aim": 100, "positive_is": "good"}, models=["lightgbm"])
    found = explained(tmp_path)
    assert (found.score < 100).all() and set(found.method + " " + found.unit) == {"exact score"}
    assert found.reason_1.isin(["amount", "age"]).all() and found.size_1.median() > 10

    write_study(
        tmp_path, grades(), target=CLASSES | {"positive": ["C"], "positive_is": "bad"}, models=["gam"]
    )
    found = explained(tmp_path, rows=grades(40))
    assert (found.score > 1 / 3).all() and found.reason_1.isin(["amount", "job"]).all() and len(found)

    table = loans(60).drop(columns="y")
    write_study(
        tmp_path,
        table,
        target=NO_OUTCOME,
        sensitive=["sex"],
        models=[supplied(loan_risk, threshold=0.2, positive_class=1)],
    )
    assert explained(tmp_path).row.tolist() == (np.flatnonzero(loan_risk(table) < 0.2) + 1).tolist()


def test_a_supplied_regressor_is_exact_in_its_own_units(tmp_path):
    table, new = prices(300), prices(30, seed=3)[INPUTS[:3]]
    model = lightgbm.LGBMRegressor(n_estimators=20, verbose=-1).fit(table[INPUTS[:3]], table.y * 1000)
    target = AMOUNT | {"aim": 130_000, "positive_is": "bad"}
    write_study(tmp_path, table.assign(y=table.y * 1000), target=target, models=[supplied(model)])
    found, background = explained(tmp_path, rows=new), table[INPUTS[:3]]
    assert found.score.tolist() == [amount for amount in model.predict(new) if amount >= 130_000]
    assert set(found.method) == {"exact"}
    due = enumerated(
        model.predict, background[model.predict(background) < 130_000], new.iloc[[found.row[0] - 1]]
    )
    assert_principal(found.iloc[0], INPUTS[:3], due)


def test_a_supplied_classifier_refuses_those_whom_it_puts_in_no_good_class(tmp_path):
    table, new = grades(300), grades(30, seed=3)[["amount", "age"]]
    model = LogisticRegression(max_iter=1000).fit(table[["amount", "age"]], table.y)
    target = CLASSES | {"positive": ["A", "B"], "positive_is": "good"}
    write_study(tmp_path, table, target=target, models=[supplied(model)])
    found, refused = explained(tmp_path, rows=new), model.predict(new) == "C"
    assert found.score.tolist() == pytest.approx(model.predict_proba(new)[refused, :2].sum(1).tolist())
    assert set(found.reason_1) == {"amount"}


def test_plans_are_the_cheapest_that_win(tmp_path):
    table = loans(300)
    actions = {"amount": {"direction": "down", "step": 500, "at_most": 1000}}
    write_study(tmp_path, table, models=[supplied(loan_risk)], actions=actions, plausible_plans=False)
    new = table[:80].assign(job=table.job.mask(table.index < 20, "pirate"))
    found = explained(tmp_path, "--plans", "--allow", "job", rows=new)
    assert set(found.plan_status) == {"cheapest", "none within the limits", "not sought"}
    for line in found[found.row > 20].itertuples():
        row = new.iloc[[line.row - 1]]
        amounts = [row.amount.item() - less for less in (500, 1000)]
        wins = [amount for amount in amounts if loan_risk(row.assign(amount=amount)).item() < 0.5]
        if wins and wins[0] >= table.amount.nsmallest(10).max():
            assert line.plan == f"amount to {wins[0]}"
        else:
            assert line.plan_status == "none within the limits"


@pytest.mark.parametrize("kind", ["pipeline", "function"])
@pytest.mark.parametrize("spelling", [("Y", "N"), (" YES", "No"), (True, False), (1, 0)])
def test_another_spelling_reaches_the_model_as_the_audited_one(tmp_path, capsys, kind, spelling):
    table = loans(200).assign(job=lambda rows: np.where(rows.job == "none", "yes", "no"))
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["job"]))
    pipeline = make_pipeline(encode, LogisticRegression(class_weight="balanced")).fit(table[["job"]], table.y)
    model = pipeline if kind == "pipeline" else lambda rows: 0.1 + 0.8 * (rows.job != "no")
    write_study(tmp_path, table, models=[supplied(model, threshold=None if kind == "pipeline" else 0.5)])
    new = table[:50].assign(job=np.where(table.job[:50] == "yes", *spelling))
    found = explained(tmp_path, rows=new)
    assert found.row.tolist() == (np.flatnonzero(table.job[:50] == "yes") + 1).tolist()
    assert set(found.reason_1 + " " + found.value_1) == {"job yes"}
    rates = (table.job[:50] == "yes").mean(), (table.job == "yes").mean()
    assert "({:.1%}, against {:.1%} in the audit)".format(*rates) in capsys.readouterr().out


@pytest.mark.parametrize("model", ["supplied", "gam"])
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("amount", lambda rows: rows.amount * 100, "'amount' is outside its audited range"),
        ("income", lambda rows: rows.income / 12, "'income' is outside its audited range"),
        ("debt", lambda rows: rows.debt * 100, "'debt' is outside its audited range"),
        ("income", np.nan, "'income' is blank in"),
        ("job", np.nan, "'job' is blank in"),
        ("job", lambda rows: rows.job.replace("self-employed", "own"), "'own'. Expected: 'employed', 'self-"),
    ],
)
def test_a_column_unlike_the_audited_one_stops_it(tmp_path, capsys, model, name, change, message):
    table = loans(300).assign(debt=lambda rows: rows.age * (rows.index % 4 == 0))
    scorecard = supplied(lambda rows: loan_risk(rows) * (1 - rows.debt / 10_000))
    write_study(tmp_path, table, models=[scorecard if model == "supplied" else model])
    new = table[:60].assign(**{name: change})
    new.to_csv(tmp_path / "odd.csv", index=False)
    said = refused_with(
        tmp_path, capsys, "--rows", str(tmp_path / "odd.csv"), "--allow", "amount" if name == "job" else "job"
    )
    assert message in said and f'--allow "{name}"' in said and not (tmp_path / "reasons.csv").exists()
    if model == "gam":
        for options, rows in ((["--allow", name], new), ([], new[new[name] != table[name][:60]][:1])):
            explained(tmp_path, *options, rows=rows)
            assert f"Warning: {name!r}" in capsys.readouterr().err


def test_what_was_usual_in_the_audit_stops_nothing(tmp_path):
    both = loans(340).assign(
        income=lambda rows: rows.income.where(rows.index % 3 == 0),
        town=[f"t{number if number % 3 == 0 else 0}" for number in range(340)],
    )
    write_study(
        tmp_path, both[:300], models=[supplied(lambda rows: loan_risk(rows) / (1 + (rows.town != "t0")))]
    )
    assert len(explained(tmp_path, rows=both[300:]))


def test_a_refusal_without_a_reason_is_counted_in_a_warning(tmp_path, capsys):
    # The threshold refuses some whose only feature is better than the average.
    model = supplied(lambda rows: rows.amount / 6000, threshold=0.2)
    write_study(tmp_path, loans(300), models=[model], features=["amount"])
    without_reason = explained(tmp_path, "--against", "everyone").reason_1.isna().sum()
    printed = capsys.readouterr()
    assert without_reason > 0
    assert f"of {without_reason}, who have no reason" in printed.out + printed.err


def test_each_reason_comes_with_the_persons_value(tmp_path):
    table = loans(150)
    table.loc[:2, "job"] = "rare"

    def risk(rows):
        return loan_risk(
            rows.assign(income=rows.income.fillna(8), job=np.where(rows.job == "employed", "", "none"))
        )

    write_study(tmp_path, table, models=[supplied(risk)])
    new = table[::-1].assign(job=table.job.mask(table.index.isin([3, 4, 5, 6]), "=pirate"))
    for rows, found in ((table, explained(tmp_path)), (new, explained(tmp_path, rows=new))):
        for rank in (1, 2, 3, 4):
            for row, name, value in found[["row", f"reason_{rank}", f"value_{rank}"]].to_numpy():
                if pd.isna(name):
                    assert pd.isna(value)
                elif pd.isna(due := rows[name].iloc[row - 1]):
                    assert value == "(missing)"
                else:
                    assert value == due.replace("=", "'=") if name == "job" else float(value) == due
        assert {"(missing)", "rare"} <= {*found.value_1, *found.value_2}


def test_a_plan_that_only_plausibility_bars_is_told_from_none(tmp_path):
    table = loans(300).assign(price=lambda rows: rows.amount + rows.age)
    model = supplied(lambda rows: expit((rows.amount - 2050) / 1000 + rows.price / 1e9))
    actions = {"amount": {"direction": "down", "step": 100, "at_most": 3000}}
    write_study(tmp_path, table, models=[model], actions=actions)
    found = explained(tmp_path, "--plans")
    amounts = table.amount.to_numpy()[found.row - 1]
    assert set(found.plan_status[amounts > 5000]) == {"none within the limits"}
    assert set(found.plan_status[amounts <= 5000]) == {"cheapest", "none plausible"}


@pytest.mark.parametrize(("line", "due"), [(0.3, "0.2941"), (0.294099999, "0.294099998")])
def test_a_plans_number_is_short_and_still_wins(tmp_path, line, due):
    table = pd.DataFrame({"ratio": [0.1, 0.2, 0.394099998474] * 20, "y": [0, 0, 1] * 20})
    model = supplied(lambda rows: 0.1 + 0.8 * (rows.ratio > line))
    write_study(tmp_path, table, models=[model], actions={"ratio": {"direction": "down", "step": 0.1}})
    assert set(explained(tmp_path, "--plans").plan) == {f"ratio to {due}"}


@pytest.mark.parametrize(
    ("domain", "options", "message"),
    [
        ({"target": "y"}, [], "target.positive_is"),
        ({"target": AMOUNT | {"positive_is": "good"}}, [], "target.aim"),
        ({"target": CLASSES}, [], "target.positive "),
        ({"models": [{"name": "m", "scores": "age"}]}, [], "need the model itself"),
        ({}, [], "Name one with --model"),
        ({}, ["--model", "lightgmb"], "Did you mean 'lightgbm'"),
        ({}, ["--domain", "e"], "--domain: the study has no 'e'"),
        ({}, ["--plans"], "under actions"),
        ({"models": [supplied(loan_risk)]}, ["--rows", "absent.csv"], "no table absent.csv"),
    ],
)
def test_what_is_lacking_is_named(tmp_path, capsys, domain, options, message):
    write_study(tmp_path, loans(100), **domain)
    assert message in refused_with(tmp_path, capsys, *options)
    assert not (tmp_path / "reasons.csv").exists()


def test_it_never_lands_where_a_build_publishes_or_over_a_file(tmp_path, capsys):
    write_study(tmp_path, loans(100), {"site": {"pages": ["notes"]}}, models=[supplied(loan_risk)])
    for name in ("build/site/deep", "other/site", "served", "notes"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "other/site/.auditfolio").touch()
    for link, target in {"in": "build/site/deep", "build/site/out": "served", "dangling": "nowhere"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    folders = ["build/site", "build/plots", "build/cache", "other/site", "served/../build/site", "notes"]
    for folder in [*folders, "in", "in/..", "build/site/out", "served"]:
        assert "publishes or replaces" in refused_with(tmp_path, capsys, to=f"{folder}/reasons.csv"), folder
    for name in ("table.csv", "dangling"):
        assert "never overwritten" in refused_with(tmp_path, capsys, to=name)
    assert "written as CSV" in refused_with(tmp_path, capsys, to="reasons.xlsx")
    assert "no folder" in refused_with(tmp_path, capsys, to="absent/reasons.csv")
    assert not list(tmp_path.rglob("reasons.csv"))


@pytest.mark.parametrize("fault", ["interrupted", "taken"])
def test_a_run_that_cannot_finish_leaves_nothing(tmp_path, monkeypatch, fault):
    def parts(_):
        yield [[1, 0.5]]
        assert not to.exists()
        if fault == "interrupted":
            raise KeyboardInterrupt
        to.write_text("theirs")

    to = tmp_path / "reasons.csv"
    write_study(tmp_path, loans(100), models=[supplied(loan_risk)])
    monkeypatch.setattr(refusals.Refusals, "__iter__", parts)
    assert command("explain", tmp_path, "--to", str(to)) == (130 if fault == "interrupted" else 2)
    assert not list(tmp_path.glob("*.part"))
    assert not to.exists() if fault == "interrupted" else to.read_text() == "theirs"


def test_the_file_is_private_and_starts_no_formula(tmp_path, capsys):
    table = loans(100).assign(key=lambda rows: [f"=A{number}" for number in rows.index])
    model = supplied(lambda rows: loan_risk(rows.rename(columns={"@job": "job"})))
    write_study(tmp_path, table.rename(columns={"job": "@job"}), id="key", models=[model], sensitive=["@job"])
    found = explained(tmp_path)
    assert found.key.str.startswith("'=A").all() and "'@job" in set(found.reason_1)
    assert "sensitive column '@job' is a reason" in capsys.readouterr().out
    (path,) = tmp_path.glob("reasons*.csv")
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600


def test_reasons_have_both_the_name_and_the_label_of_their_column(tmp_path, capsys):
    labels = {"job": "employment status", "amount": "size of the loan"}
    write_study(
        tmp_path,
        loans(300),
        models=[supplied(loan_risk)],
        columns={name: {"label": label} for name, label in labels.items()},
        sensitive=["job"],
        actions={"amount": {"direction": "down", "step": 500}},
        plausible_plans=False,
    )
    found = explained(tmp_path, "--plans")
    assert {"job", "amount", "income"} <= set(found[REASONS].stack())
    for rank in (1, 2, 3, 4):
        assert found[f"label_{rank}"].equals(found[f"reason_{rank}"].replace(labels))
    assert set(found.plan.dropna().str.partition(" to ")[0]) == {"size of the loan"}
    assert "sensitive column 'employment status' is a reason" in capsys.readouterr().out
