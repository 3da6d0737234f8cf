"""Marked values are planted in a table, and every published file is searched for them."""

import base64
import html
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditfolio.errors import UserError
from support import LOAN_QUESTIONS, command, loan_risk, loans, opened, published, supplied, write_study

pytestmark = pytest.mark.xdist_group("built")
EXTREMES = [987651.25 + place for place in range(9)]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("SECRETPATH")
    table = loans(2000)
    table["person"] = [f"SECRETID{number}" for number in range(len(table))]
    table["note"] = [f"SECRETNOTE {number} about a client" for number in range(len(table))]
    table["account"] = 7700000000 + np.arange(len(table)) * 7919
    table["exact"] = np.random.default_rng(1).normal(500, 100, len(table)).round(6)
    table.loc[:8, ["job", "sex"]] = "SECRETJOB", "SECRETSEX"
    table.loc[20:28, "income"] = EXTREMES
    # Many rows, but one person.
    table.loc[40:59, ["job", "person"]] = "SECRETREGULAR", "SECRETID40"
    questions = LOAN_QUESTIONS | {"actions": LOAN_QUESTIONS["actions"] | {"income": {"direction": "up"}}}
    write_study(folder, table, id="person", models=["svm", "lightgbm"], **questions)
    assert command("build", folder) == 0
    files = [
        path for part in ("site", "plots") for path in (folder / "build" / part).rglob("*") if path.is_file()
    ]
    ours = [path for path in files if not {"javascripts", "stylesheets", "plotly.min.js"} & set(path.parts)]
    return (
        folder,
        table,
        html.unescape("\n".join(path.read_bytes().decode("utf-8", "ignore") for path in ours)),
    )


def test_no_id_text_rare_category_or_path_is_published(planted):
    _, _, text = planted
    assert "self-employed" in text
    assert not re.findall(r"SECRET\w+", text, re.IGNORECASE)


def test_no_extreme_number_or_real_value_is_published(planted):
    _, table, text = planted
    numbers = {float(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}
    for packed in re.findall(r'"bdata": ?"([^"]+)"', text):
        numbers |= set(np.frombuffer(base64.b64decode(packed)).tolist())
    assert not [number for number in numbers if 987_000 < number < 988_000]
    assert not numbers & set(table.account)
    # The tenth smallest and tenth largest may be named.
    assert numbers & set(table.exact) <= {table.exact.nsmallest(10).max(), table.exact.nlargest(10).min()}


def test_explained_people_are_composites(planted):
    folder, _, text = planted
    assert all(finding["row"].startswith("composite") for finding in published(folder) if "row" in finding)
    assert "This is a composite, not a real case" in text


def artifacts_text(folder):
    return "\n".join(
        path.read_text(encoding="utf-8") for path in (folder / "build/artifacts").rglob("*.json")
    )


@pytest.mark.parametrize("asker", ["model", "features", "type", "graph"])
def test_an_identifier_or_a_name_stays_off_the_site_whoever_asks_for_it(tmp_path, asker):
    rng = np.random.default_rng(0)
    table = loans(600).assign(
        tax_number=rng.integers(10**8, 10**9, 600), first_name=rng.choice(["Zebedee", "Quintilla"], 600)
    )

    def model(frame):
        return 0.8 * loan_risk(frame) + frame.tax_number / 1e10 + 0.1 * (frame.first_name == "Zebedee")

    asked = {
        "model": {"models": [supplied(model)]},
        "features": {"features": ["amount", "tax_number", "first_name"]},
        "type": {"columns": {"tax_number": {"type": "number"}, "first_name": {"type": "category"}}},
        "graph": {"graph": ["tax_number -> amount", "first_name -> amount"]},
    }[asker]
    write_study(tmp_path, table, effort={"rows": 40}, **{"models": ["lightgbm"]} | asked)
    assert command("run", tmp_path) == 0
    text = artifacts_text(tmp_path)
    assert "tax_number" in text and not re.search(r"Zebedee|Quintilla|(?<![\w.])[1-9]\d{8}(?![\da-f])", text)


def test_names_cannot_be_sensitive():
    with pytest.raises(UserError, match="looks like people's names"):
        opened(loans().assign(surname=["Aa", "Bb"] * 600), sensitive=["surname"])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y%m%d", "%Y-%m-%d %H:%M"])
@pytest.mark.parametrize("days", [40, 18000])
def test_no_date_that_few_people_share_is_published(tmp_path, spelling, days):
    later = np.random.default_rng(0).integers(days * 24, size=300)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(later, "h")
    table = loans(300).assign(born=born.strftime(spelling), y=later % 7 * 4000 * days / 18000 < later / 24)
    write_study(tmp_path, table, models=["lightgbm"], graph=["born -> amount"], effort={"rows": 40})
    assert command("run", tmp_path) == 0
    text = artifacts_text(tmp_path)
    dates = set(re.findall(r'"(19\d\d-\d\d-\d\d)', text))
    assert dates and all(date.endswith("-01") for date in dates)
    assert not any(day in text for day in born.strftime("%Y%m%d") if not day.endswith("01"))


def test_days_that_many_share_are_shown():
    days = pd.Timestamp("2024-03-04") + pd.to_timedelta(np.arange(1200) % 5, "D")
    card = opened(loans().assign(seen=days)).card.columns[-1]
    assert [bar.label for bar in card.bars] == [f"2024-03-0{day}" for day in range(4, 9)]


@given(st.integers(0, 1000), st.integers(3, 5))
@settings(max_examples=15)
def test_no_composite_equals_a_row_that_few_people_share(seed, values):
    table = pd.DataFrame(np.random.default_rng(seed).integers(values, size=(500, 4)), columns=list("abcd"))
    audit = opened(table.assign(y=np.arange(500) % 2), lambda frame: frame.sum(axis=1) / (4 * values))
    audit.choose_cases()
    for person in audit.card.people:
        assert not 0 < (table == pd.Series(person.values)).all(axis=1).sum() < 10


def raises(frame):
    raise ValueError(f"cannot score {frame.job.iloc[0]}")


def warns_then_fails_later(frame):
    warnings.warn(f"odd value {frame.job.iloc[0]}", stacklevel=1)
    return raises(frame) if len(frame) == 40 else loan_risk(frame)


SECRETS = loans(300).assign(job="SECRET", y=lambda table: table.y.map({0: "SECRET no", 1: "SECRET yes"}))
NAMED = {"column": "y", "positive": "SECRET yes"}


@pytest.mark.parametrize(
    ("changes", "domain"),
    [
        ({"age": ["SECRET", *range(299)]}, {}),
        ({"age": ["03/04/2024", "05/06/2024", "SECRET"] * 100}, {}),
        ({"y": ["SECRET a", "SECRET b", "SECRET c"] * 100}, {"target": "y"}),
        ({}, {"target": {"column": "y", "positive_is": "good"}}),
        ({}, {"target": {"column": "y", "positive": "maybe"}}),
        ({}, {"leave_out": {"job": "retired"}}),
        ({"sex": ["SECRET F", "SECRET M"] * 150}, {"sensitive": {"sex": {"reference": "W"}}}),
        ({}, {"models": [supplied(raises)]}),
        (
            {},
            {"models": [supplied(warns_then_fails_later)], "analyses": "robustness", "effort": {"rows": 40}},
        ),
    ],
)
def test_a_ci_log_quotes_no_cell(tmp_path, monkeypatch, capsys, recwarn, changes, domain):
    monkeypatch.setenv("CI", "true")
    write_study(tmp_path, SECRETS.assign(**changes), **{"target": NAMED, "models": ["rules"]} | domain)
    assert command("run", tmp_path) in (1, 2)
    said = "".join(capsys.readouterr()) + "".join(str(warning.message) for warning in recwarn)
    assert "not shown in CI" in said and "SECRET" not in said and "2024" not in said
