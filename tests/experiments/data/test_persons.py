"""Repeated people are found without an `id`, and shops, regions and strong features are not taken for
them."""

import numpy as np
import pandas as pd
import pytest

from auditfolio.experiments.data.selection import persons
from support import analyse, loans, opened


def visits(name, labels=None, each=8):
    """200 people, whose outcome is a coin tossed once."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(
        {
            name: rng.permutation(900)[:200] + 5000 if labels is None else labels,
            "height": rng.normal(170, 9, 200).round(1),
            "weight": rng.normal(80, 15, 200).round(1),
            "y": rng.integers(2, size=200),
        }
    )
    table = people.loc[people.index.repeat(each)].sample(frac=1, random_state=0)
    return table.assign(pulse=rng.normal(70, 9, len(table)).round())


@pytest.mark.parametrize("name", ["patient", "CustomerID", "member_no", "pid", "k7"])
def test_a_column_that_tells_people_apart_is_found_and_is_no_feature(name):
    card = opened(visits(name)).card
    assert (card.counts.people, card.counts.people_by) == (200, [name]) and name in card.columns_left_out


def test_people_with_no_column_of_their_own_are_known_by_their_traits():
    table = visits("k7").drop(columns="k7")
    assert opened(table).card.counts.people == 200
    assert analyse("performance", table, models=["lightgbm"]).one("auc").value < 0.7


def test_names_are_people_even_where_outcomes_vary():
    table = visits("full name", [f"Person {number}" for number in range(200)])
    assert opened(table.assign(y=np.arange(len(table)) % 2)).card.counts.people == 200


def test_regions_amounts_that_decide_and_row_numbers_in_both_tables_are_not_people():
    rng = np.random.default_rng(0)
    region, price = rng.integers(150, size=1200), rng.integers(200, size=1200)
    table = loans().assign(
        region=region, region_income=rng.normal(size=150)[region], customer_age=region % 50
    )
    assert opened(table).card.counts.people is None
    assert opened(table.assign(price=price, fee=price * 2, y=price > 100)).card.counts.people is None
    both = opened(
        loans().assign(customer_id=range(1200)), test_data=loans(300, 1).assign(customer_id=range(300))
    )
    assert (both.card.counts.test, both.card.counts.train + both.card.counts.validation) == (300, 1200)


def test_an_arrow_backed_frame_has_the_same_people():
    assert opened(visits("patient").convert_dtypes(dtype_backend="pyarrow")).card.counts.people == 200


def test_namesakes_and_staff_are_not_the_people_and_the_search_can_be_stopped():
    rng = np.random.default_rng(0)
    table = loans().assign(
        name=rng.choice(list("ABCDEFGHIJKLMNOPQRS"), 1200), doctor=rng.integers(30, size=1200)
    )
    assert opened(table).card.counts.people is None
    assert opened(visits("patient"), one_row_per_person=True).card.counts.people is None


@pytest.mark.parametrize("name", ["patient", "account_no"])
def test_people_are_found_where_the_first_rows_of_a_long_table_repeat_nobody(monkeypatch, name):
    monkeypatch.setattr(persons, "MAX_ROWS", 200)
    table = visits(name)
    by_date = table.iloc[np.argsort(table.groupby(name).cumcount().to_numpy(), kind="stable")]
    assert opened(by_date).card.counts.people == 200
