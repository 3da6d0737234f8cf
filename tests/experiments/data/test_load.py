import numpy as np
import pandas as pd
import pytest

from auditfolio.errors import UserError
from auditfolio.site_builder.text.words import Words
from support import LOAN_QUESTIONS, Rule, analyse, loan_risk, loans, opened, supplied


def test_awkward_names_work_in_dowhy():
    names = {"income": "distance, km", "amount": "a[0]", "age": "x:y", "job": "class", "sex": "größe"}
    back = {new: old for old, new in names.items()}
    found = analyse(
        "errors",
        loans().rename(columns=names),
        lambda frame: (
            0.98 * loan_risk(frame.rename(columns=back)) + frame["x:y"] / 1e4 + (frame["größe"] == "F") / 100
        ),
        graph=["x:y -> class", "größe -> class", "class -> distance, km -> a[0]"],
        errors=[{"kind": "false_negative", "treatment": "class", "treated": "none"}],
    )
    assert found.one("false_negative_effect", feature="class").verdict == "lowers"
    observed = found.one("observed_effect", feature="class")
    assert observed.value < 0 and observed.detail.adjusted == ["größe", "x:y"]


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "yes"), (False, True), (1, 2), (0.0, 1.0), ("repaid", "default")]
)
def test_labels_of_any_spelling_and_the_site_says_which_is_positive(no, yes):
    table = loans()
    audit = opened(table.assign(y=table.y.map({0: no, 1: yes})), target="y")
    assert (audit.card.counts.positive, audit.card.outcome.definition) == (table.y.sum(), f"y is {yes}")


def test_a_third_value_and_empty_labels_are_counted_and_named():
    table = loans().astype({"y": str})
    table.loc[:19, "y"], table.loc[20:24, "y"] = "pending", ""
    with pytest.raises(UserError, match=r"'pending' \(20 rows\).*target\.negative"):
        opened(table, target={"column": "y", "positive": 1})
    counts = opened(table, target={"column": "y", "positive": 1, "negative": 0}).card.counts
    assert counts.left_out == {"y is pending": 20, "y is empty": 5}


def test_none_and_na_stay_categories_and_booleans_are_two_levels():
    table = loans().assign(
        country=["NA", "None", "ZA"] * 400, flag=[True, False] * 600, size=["1", "2", "3+"] * 400
    )
    dataset = opened(table).dataset
    assert dataset.column("country").levels == ("NA", "None", "ZA")
    assert dataset.column("flag").levels == ("False", "True")
    assert dataset.column("size").levels == ("1", "2", "3+")


def test_one_cell_of_text_in_a_number_column_is_named():
    table = loans().astype({"income": object})
    table.loc[40, "income"] = "about 30000"
    with pytest.raises(UserError, match="'income' holds numbers, but row 42 has 'about 30000'"):
        opened(table)
    assert (
        opened(table, columns={"income": {"missing": "about 30000"}}).dataset.column("income").kind
        == "number"
    )


def test_ids_text_and_constants_are_left_out_and_a_date_is_a_number():
    rng = np.random.default_rng(0)
    table = loans().assign(
        customer_id=rng.permutation(10**6)[:1200],
        reference=[f"AB-{number}" for number in range(1200)],
        note=[f"called on day {number % 700}" for number in range(1200)],
        same=1,
        nothing="",
        opened=pd.date_range("2020-01-01", periods=1200),
    )
    card = opened(table).card
    assert list(card.columns_left_out) == ["customer_id", "reference", "note", "same", "nothing"]
    assert (card.columns[-1].name, card.columns[-1].kind) == ("opened", "date")


def test_a_category_that_only_held_out_rows_have_is_scored_and_counted():
    test = loans(300, seed=1)
    test.loc[:11, "job"] = "retired"
    assert (
        next(column for column in opened(loans(), test_data=test).card.columns if column.name == "job").unseen
        == 12
    )
    assert analyse("performance", loans(), test_data=test, models=["xgboost"]).one("auc").n == 300


def test_a_category_of_200_levels_is_one_feature_and_shows_its_largest():
    rng = np.random.default_rng(0)
    table = loans(6000).assign(
        branch=[f"b{number}" for number in rng.choice(200, 6000, p=np.linspace(2, 1, 200) / 300)]
    )
    found = analyse(
        "partial_dependence", table, loan_risk, features=list(table.drop(columns="y")), effort={"rows": 50}
    )
    sizes = table.branch.value_counts()
    shown = [point.at for point in found.where("mean_prediction", feature="branch")]
    assert len(shown) == 20 and sizes[shown].min() == sizes.iloc[19]
    assert len(found.where("importance")) == 6


def test_one_hot_columns_are_one_feature_and_no_row_gets_two_jobs():
    table = pd.get_dummies(loans(), columns=["job"], dtype=int)
    members = ["job_employed", "job_none", "job_self-employed"]

    def model(frame):
        assert (frame[members].sum(axis=1) == 1).all()
        return 0.2 + 0.5 * frame["job_none"]

    found = analyse("partial_dependence", table, model, columns={"job": {"one_hot": members}})
    points = {point.at: point.value for point in found.where("mean_prediction", feature="job")}
    assert points == pytest.approx({"employed": 0.2, "none": 0.7, "self-employed": 0.2})


def test_merging_leaving_out_and_missing_marks():
    table = loans().fillna(-999)
    settings = {"job": {"merge": {"working": ["employed", "SELF-EMPLOYED"]}}, "income": {"missing": -999}}
    audit = opened(table, columns=settings, leave_out={"age": [20, 21]}, exclude="sex")
    kept = table[table.age > 21]
    assert audit.dataset.column("job").levels == ("none", "working")
    assert audit.card.columns[0].missing == (kept.income == -999).sum()
    assert sum(audit.card.counts.left_out.values()) == len(table) - len(kept)
    assert audit.card.columns_left_out == {"sex": "the study excludes it"}


def test_a_split_by_time_holds_out_the_latest_rows():
    table = loans().assign(opened=pd.date_range("2020-01-01", periods=1200))
    assert opened(table, split="opened").dataset.values("amount").tolist() == table.amount[900:].tolist()
    later = opened(table, split={"by": "opened", "test_from": "2023-01-01"})
    assert (
        len(later.dataset.test) == (table.opened >= "2023").sum()
        and "opened" not in later.dataset.feature_names
    )


def test_a_supplied_model_is_not_judged_on_rows_that_are_also_in_data():
    table = loans()
    counts = opened(
        table[:1000], test_data=table[900:], models=["svm", supplied(Rule(loan_risk))]
    ).card.counts
    assert (counts.test, list(counts.left_out.values())) == (200, [100])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensitive": ["age"]}, "bands"),
        ({"sensitive": {"sex": {"reference": "W"}}}, "sensitive.sex.reference: the table has no 'W'"),
        ({"features": ["income", "y"]}, "it is the target"),
        ({"actions": {"amount": {"step": 0.5}}}, "whole"),
        ({"actions": {"job": {"to": "employd"}}}, "Did you mean 'employed'"),
        ({"actions": {"job": {"direction": "up"}}}, "order"),
        (LOAN_QUESTIONS | {"graph": ["age -> incme"]}, "graph: .* Did you mean 'income'"),
        (LOAN_QUESTIONS | {"graph": ["age -> income"]}, "'job' is not in the graph"),
        ({"explain": [5000], "publish": {"rows": True}}, "no held-out row"),
    ],
)
def test_a_setting_that_does_not_fit_the_table_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        opened(loans(), **settings)


@pytest.mark.parametrize(
    ("cell", "mark"), [("-99,00", "-99"), ("-99", "-99,00"), ("weiß nicht", "Weiß nicht")]
)
def test_a_mark_for_missing_matches_however_it_is_spelt(cell, mark):
    lines = [f"{cell if row < 30 else f'{row},25'};{row % 2}" for row in range(200)]
    audit = opened("\n".join(["amount;y", *lines]), missing=[mark])
    assert (audit.card.columns[0].kind, audit.card.columns[0].missing) == ("number", 30)


def test_a_number_cell_is_not_parsed_again_beside_text_with_decimal_commas():
    table = pd.DataFrame({"dose": [3.125, "1,5"] * 30, "ward": [3.125, 2.5] * 30, "y": [0, 0, 1] * 20})
    dataset = opened(lambda path: table.to_excel(path, index=False), lambda frame: 0.5, data="t.xlsx").dataset
    assert [dataset.values(name)[:2].tolist() for name in ("dose", "ward")] == [[3.125, 1.5], [3.125, 2.5]]


def test_names_apply_to_a_column_of_numbers():
    table = loans().replace({"sex": {"F": 1, "M": 2}})
    words = Words(opened(table, sensitive=["sex"], columns={"sex": {"names": {1: "women", 2: "men"}}}).card)
    assert (words.group("sex", "1"), words.value("sex", 2)) == ("women", "men")
