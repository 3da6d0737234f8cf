"""Names and ids are told from ordinary categories and numbers."""

import numpy as np
import pandas as pd
import pytest

from auditfolio.experiments.data.identifiers import identifies

PEOPLE = [f"{first} {last}" for first in ("Ada", "Bo", "Chen") for last in ("Okafor", "de Vries")]


def category(levels):
    return pd.Series(levels * 50, dtype="category")


@pytest.mark.parametrize(
    "name",
    [
        "loan_officer",
        "attending_physician",
        "account_holder_name",
        "emergency_contact",
        "approved_by",
        "next_of_kin",
        "name",
        "credit_analyst",
    ],
)
def test_a_few_full_names_under_a_role_are_names(name):
    assert identifies(name, category(PEOPLE), False)


@pytest.mark.parametrize(
    "levels", [[f"Dr. {name}" for name in PEOPLE], ["ada@example.org", "bo@example.org"]]
)
def test_titles_and_addresses_are_names_under_any_heading(levels):
    assert identifies("x", category(levels), False)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("applicant_ethnicity_name", ["Hispanic Or Latino", "Not Hispanic"]),
        ("owner_occupancy_name", ["Owner-occupied", "Rented"]),
        ("customer", ["Loyal Customer", "New Customer", "Lapsed Customer"]),
        ("type_of_client", ["Small Business", "Home Office", "Large Firm"]),
        ("customer_state", ["New York", "New Mexico", "North Dakota"]),
        ("referred_by", ["Friend", "Web Search", "Advert"]),
    ],
)
def test_categories_about_a_person_are_not_names(name, levels):
    assert not identifies(name, category(levels), False)


def test_a_repeated_serial_number_is_an_id_and_a_count_is_not():
    numbers = pd.Series(np.random.default_rng(0).integers(10**6, 10**7, 300).repeat(8), dtype=float)
    assert identifies("tax_number", numbers, False) and not identifies("balance", numbers, False)
    assert not identifies("visit_number", numbers % 300, False)
