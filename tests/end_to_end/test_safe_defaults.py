"""Defaults that a study file, `init` and the API share, because they all pass through the study's schema."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from auditfolio.cli import main
from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.no_answer import is_no_answer
from auditfolio.experiments.engine.execution import jobs
from auditfolio.study_file import load_study
from support import HIRING, analyse, artifact, hires, loans, opened, supplied


@pytest.mark.parametrize(
    ("domain", "reads_sex"),
    [
        ({"sensitive": ["sex"]}, False),
        ({"sensitive": {"sex": {"may_use": True}}}, True),
        ({"sensitive": ["sex"], "features": ["sex", "age"]}, True),
    ],
)
def test_trained_models_read_a_sensitive_column_only_if_the_study_asks(domain, reads_sex):
    dataset = opened(loans(), **domain).loaded.dataset
    assert ("sex" in dataset.feature_names) == reads_sex and dataset.groupings[0].name == "sex"


def test_an_action_on_a_sensitive_column_does_not_let_it_in_unasked():
    with pytest.raises(UserError, match="list it under features"):
        opened(loans(), sensitive={"age": {"bands": [40]}}, actions={"age": {"direction": "up"}})


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "svm", "tabnet", "gam", "tree", "rules"])
def test_nor_do_they_read_one_because_a_supplied_model_does(kind):
    def table(seed):
        rows = loans(800, seed)
        return rows.assign(y=rows.y | (rows.sex == "F") & (rows.age > 35))

    biased = supplied(lambda rows: expit(rows.amount / 3000 - 2 + (rows.sex == "F")))
    audit = opened(table(0), test_data=table(1), models=[biased, kind], sensitive=["sex"], exclude=["income"])
    model = jobs.train(audit.settings[kind], audit.dataset, 0)
    x, index = audit.dataset.test.x, audit.dataset.feature_names.index("sex")
    swapped = x.copy()
    swapped[:, index] = 1 - x[:, index]
    assert "sex" not in model.card.inputs and model.scores.std() > 0
    assert model.predict(swapped) == pytest.approx(model.scores, abs=1e-6)


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days.dt.date,
        lambda days: days.dt.strftime("%Y-%m"),
        lambda days: days.dt.to_period("Q").astype(str),
        lambda days: days.dt.year,
    ],
)
def test_with_a_time_trained_models_are_tested_on_the_latest_rows(spell):
    rng = np.random.default_rng(0)
    days = pd.Series(pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 2190, 1200), "D"))
    table = loans().assign(when=spell(days).mask(days.index < 5))
    dataset = opened(table, time="when").dataset
    earlier = np.setdiff1d(np.concatenate([dataset.train.places, dataset.validation.places]), range(5))
    assert days[dataset.test.places].min() > days[earlier].max() and 0.2 < len(dataset.test) / 1200 < 0.4
    at_random = opened(table, time="when", split={"random": True}).dataset
    assert days[at_random.test.places].min() < days.quantile(0.1)


def frequencies(table):
    return table.value_counts().reset_index(name="n")


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(10, 400), st.integers(10, 900)), min_size=2, max_size=4))
def test_a_table_of_counts_gives_the_findings_of_its_people(cells):
    table = hires(*((f"g{index}", offers, offers + rest) for index, (offers, rest) in enumerate(cells)))
    domain = HIRING | {"publish": {"exact": True}}
    counted = analyse("fairness", frequencies(table), counts="n", **domain)
    for found, expected in zip(counted, analyse("fairness", table, **domain), strict=True):
        assert found.flat() == expected.flat()


@pytest.mark.parametrize("text", ['F,offer,"1,198"', "F,offer,1.198", "F,offer,1198", "F,offer,1198.0"])
def test_a_separator_in_a_count_marks_thousands(text):
    table = f"sex,status,n\n{text}\nF,no,2\nM,offer,0\nM,no,300\n"
    assert opened(table, counts="n", **HIRING).card.counts.used == 1500


def test_counted_people_are_neither_a_leak_nor_one_person():
    table = frequencies(loans(6000)[["job", "sex", "y"]]).sort_values("y")
    leaks = artifact("shortcuts", table, on_table=True, counts="n", models=["lightgbm"]).findings
    assert not [finding for finding in leaks if finding.verdict == "suspect"]
    card = opened(table, counts="n").card
    assert (card.counts.used, card.counts.people) == (6000, None)
    assert [column.name for column in card.columns] == ["job", "sex"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["F", "no", 2.5], "whole number"),
        (["F", "no", -1], "whole number"),
        (["F", "no", None], "whole number"),
        (["F", "no", 1e12], "limit"),
        (["F", "Total", 40], "count their people twice"),
    ],
)
def test_wrong_counts_are_refused(row, message):
    table = pd.DataFrame(
        [["F", "offer", 40], ["M", "offer", 50], row, ["M", "no", 60]], columns=["sex", "status", "n"]
    )
    with pytest.raises(UserError, match=message):
        opened(table, counts="n", **HIRING)


@pytest.mark.parametrize("weights", [["--weights", "n"], []])
def test_init_asks_whether_whole_numbers_for_each_combination_are_counts(
    tmp_path, monkeypatch, capsys, weights
):
    monkeypatch.chdir(tmp_path)
    table = hires(("F", 300, 1000), ("M", 310, 1000))
    table["site"] = np.resize(list("abcde"), 2000)
    frequencies(table).to_csv("t.csv", index=False)
    init = ["init", "t.csv", "--decision", "status", "--positive", "offer", "--sensitive", "sex"]
    assert main([*init, *weights]) == 2 and "--counts n" in capsys.readouterr().err
    assert main([*init, *weights, "--not-counts"]) == 0
    Path("audit.yml").unlink()
    assert main([*init, "--counts", "n"]) == 0
    assert load_study("audit.yml").domains["t"].counts == "n"


def log_of_stages(stages):
    """A quarter of each sex gets an offer."""
    rows = [
        (10_000 + person, "MF"[person % 2], status)
        for person in range(1200)
        for status in [*stages["MF"[person % 2]], "no" if person // 2 % 4 else "offer"]
    ]
    return pd.DataFrame(rows, columns=["candidate_id", "sex", "status"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "stages",
    [
        {"F": ["applied"], "M": ["applied", "screen", "panel"]},
        {"F": ["applied", "screen"], "M": ["applied", "screen"]},
        {"F": [], "M": ["no"]},
    ],
)
def test_a_log_of_stages_is_counted_by_person_or_not_at_all(stages):
    table = log_of_stages(stages)
    with pytest.raises(UserError, match=r"candidate_id.*decision_per: person"):
        opened(table, **HIRING)
    rates = analyse("fairness", table, decision_per="person", **HIRING).where("selection_rate")
    assert [(rate.value, rate.n) for rate in rates] == [(0.25, 600)] * 2
    assert opened(table, decision_per="row", **HIRING).card.counts.used == len(table)


def test_separate_decisions_about_one_person_need_no_setting():
    table = hires(("F", 900, 3000), ("M", 900, 3000))
    table["candidate_id"] = table.sex + (table.groupby("sex").cumcount() // 3).astype(str)
    assert opened(table, **HIRING).card.counts.people == 2000


@pytest.mark.parametrize(
    "value",
    [
        "Prefer not to say",
        "PREFER NOT TO ANSWER",
        "prefer_not_to_say",
        "I don’t wish to answer",
        "I do not want to disclose",
        "Decline to self-identify",
        "Choose not to disclose",
        "Rather not say",
        "Patient refused",
        "Declined",
        "Not stated",
        "Undisclosed",
        "Unknown/Invalid",
        "Race Not Available",
        "Information not provided by applicant in mail, Internet, or telephone application",
        "Don't know",
        "Keine Angabe",
        "Je préfère ne pas répondre",
        "Prefiero no decirlo",
        "N/A",
    ],
)
def test_a_refusal_to_answer_names_no_group(value):
    assert is_no_answer(value)


@pytest.mark.parametrize(
    "value",
    [
        "Not Hispanic or Latino",
        "Non-binary",
        "Prefer to self-describe",
        "Other",
        "None",
        "No religion",
        "Not married",
        "No, I do not have a disability",
        "I am not a protected veteran",
        "I do not identify as disabled",
        "Does not identify as Indigenous",
        "Asian, not specified",
        "NA",
    ],
)
def test_an_answer_stays_a_group(value):
    assert not is_no_answer(value)


def test_those_who_refuse_to_answer_are_never_the_reference():
    table = hires(("F", 200, 1000), ("M", 200, 1000), ("Prefer not to say", 900, 1500), ("Declined", 30, 50))
    found = analyse("fairness", table, **HIRING)
    assert found.one("impact_ratio", group="F").value == found.one("impact_ratio", group="M").value == 1
    assert found.one("selection_rate", group="unknown").n == 1550


@pytest.mark.parametrize("threshold", [{}, {"threshold": 3}])
def test_tied_ratings_give_one_ratio_whichever_way_the_study_describes_them(threshold):
    sizes = {"M": [50, 50, 100, 150, 150], "F": [50, 50, 250, 75, 75]}
    ratings = [
        (sex, rating) for sex in sizes for rating, size in enumerate(sizes[sex], 1) for _ in range(size)
    ]
    table = pd.DataFrame(ratings, columns=["sex", "p"])
    for positive_is, higher_is in (("good", "positive"), ("bad", "negative")):
        models = [{"name": "m", "scores": "p", "higher_is": higher_is, **threshold}]
        found = analyse(
            "fairness", table, target={"positive_is": positive_is}, models=models, sensitive=["sex"]
        )
        assert found.one("scoring_impact_ratio", group="F").value == pytest.approx(150 / 300)
        assert threshold or found.one("impact_ratio", group="F").value == pytest.approx(150 / 300)


@pytest.mark.parametrize("may_use", [False, True])
def test_what_reveals_a_column_that_models_may_use_is_no_proxy(may_use):
    table = loans(2000)
    table["menopause"] = (table.age > 50).astype(int)
    sensitive = {"age": {"bands": [50], "may_use": may_use}}
    findings = artifact("shortcuts", table, on_table=True, sensitive=sensitive, models=["lightgbm"]).findings
    suspects = [finding.feature for finding in findings if finding.verdict == "suspect"]
    assert suspects == ([] if may_use else ["menopause"])


def test_empty_decisions_that_are_mostly_of_one_group_are_not_dropped_unasked():
    table = hires(("F", 200, 1000), ("M", 500, 1000))
    refused_women = (table.sex == "F") & (table.status == "no")
    uneven = table.assign(status=table.status.mask(refused_women & (refused_women.cumsum() <= 600)))
    with pytest.raises(UserError, match="empty_decisions: negative"):
        opened(uneven, **HIRING)
    for setting, ratio in (
        ({"empty_decisions": "negative"}, 0.4),
        ({"leave_out": {"status": ["", "NA"]}}, 1),
    ):
        found = analyse("fairness", uneven, **setting, **HIRING).where("selection_rate")
        assert found.one(group="F").value / found.one(group="M").value == pytest.approx(ratio)
    even = table.assign(status=table.status.mask(np.arange(2000) % 4 == 0))
    assert opened(even, **HIRING).card.counts.used == 1500
