import pandas as pd
import pytest

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.dates import read_dates
from support import loans, opened

SPELLINGS = ["31/01/{}", "1-31-{} 09:30", "31-Jan-{}", "31st January {}", "Jan 31, {}", "Mon, 31.01.{}"]


def years(spelling, written, column="opened", first_year=None):
    texts = pd.Series([spelling.format(year) for year in written])
    dates = read_dates(texts, column, None, first_year)
    assert set(dates.dt.strftime("%m-%d")) == {"01-31"}
    return dates.dt.year.tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_two_digit_years_fall_in_the_hundred_years_from_first_year(spelling):
    assert years(spelling, ["30", "52", "00", "29", "1901"], "dob", 1930) == [1930, 1952, 2000, 2029, 1901]
    assert years(spelling, ["69", "99", "00", "34", "1952"]) == [1969, 1999, 2000, 2034, 1952]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("year", "column"),
    [("35", "opened"), ("68", "opened"), ("20", "DOB"), ("85", "dateOfBirth"), ("85", "born_on")],
)
def test_an_unclear_century_is_refused(spelling, year, column):
    with pytest.raises(UserError, match=f"{column}.*century.*first_year"):
        years(spelling, ["99", year], column)


def test_a_name_that_only_contains_such_a_word_is_not_about_birth():
    assert years("31/01/{}", ["20"], "adobe_airborne") == [2020]


@pytest.mark.parametrize("date", ["03/04/2024", "Wed 03/04/2024", "31/01/52"])
def test_a_ci_log_quotes_no_date(monkeypatch, date):
    monkeypatch.setenv("CI", "true")
    with pytest.raises(UserError, match="not shown in CI") as raised:
        read_dates(pd.Series([date]), "opened", None, None)
    assert "/" not in str(raised.value)


def test_a_spreadsheets_day_numbers_are_dates_only_under_a_dates_name():
    table = loans().assign(start_date=[45322, 45323] * 600, paid_to_date=[45322, 45323] * 600)
    dataset = opened(table).dataset
    assert [dataset.column(name).kind for name in ("start_date", "paid_to_date")] == ["date", "number"]
    assert dataset.column("start_date").cell(dataset.values("start_date").min()) == "2024-01-31"
