"""Names and ids are told from ordinary categories and numbers."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.personal.identifiers import Personal, why_personal
from auditfolio.study import ColumnSettings, Domain
from support import command, loan_risk, loans, opened, supplied, write_study

PEOPLE = [f"{first} {last}" for first in ("Ada", "Bo", "Chen") for last in ("Okafor", "de Vries")]


def reason_for(name, cells, **settings):
    """Type the cells as a build does, and return why the column is personal."""
    domain = Domain.model_construct(columns={name: ColumnSettings(**settings)})
    table = Cells(pd.DataFrame({name: cells}), domain)
    return why_personal(name, table.typed(name), table)


def repeated(values):
    """Return a column of text in which 50 rows share each of the values, which `|` separates."""
    return values.split("|") * 50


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
    assert reason_for(name, category(PEOPLE))


@pytest.mark.parametrize(
    "levels", [[f"Dr. {name}" for name in PEOPLE], ["ada@example.org", "bo@example.org"]]
)
def test_titles_and_addresses_are_names_under_any_heading(levels):
    assert reason_for("x", category(levels))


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
    assert not reason_for(name, category(levels))


def test_a_repeated_serial_number_is_an_id_and_a_count_is_not():
    numbers = pd.Series(np.random.default_rng(0).integers(10**6, 10**7, 300).repeat(8), dtype=float)
    assert reason_for("tax_number", numbers) and not reason_for("balance", numbers)
    assert not reason_for("visit_number", numbers % 300)


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    "values",
    [
        "Priya Raman|Colm Feeney|Dana Whitlock",
        "Gregory Hausen|Lisa Cuddon|James Wilton",
        "Bettina Kraus|Hal Jorgens",
        "Anke Rehbein|Uwe Strunk|Jan Wolpert",
        "Raman, Priya|Feeney, Colm|Whitlock, Dana",
        "Raman Priya|Kowalski Piotr|Schmidt Anke",
        "J. Smith|M. R. Garcia|K Patel",
        "Smith, J.|Garcia, M.R.|Patel K",
        "Priya R.|Colm F.|Dana W.",
        "priya.raman|colm.feeney|dana.whitlock",
        "Priya Raman (1041)|Colm Feeney (2210)|Unassigned|Unknown|N/A",
        "Dr Okafor|Mrs Brindlecombe",
        "Jennifer|Ahmed|Susan|Piotr",
        "Smith|Johnson|Brown|White|Garcia|Nguyen",
        "Sarah White|James Black|Emma Green",
        "José García López|María del Carmen Ruiz|Jean-Luc Moreau|Anouk van der Berg",
        "Иван Петров|Ольга Смирнова|Сергей Кузнецов",
        "王伟|李娜|张敏|刘洋",
        "김민준|이서연|박지훈",
    ],
)
def test_names_are_found_under_any_heading_and_in_any_letter_case(values, case):
    assert reason_for("x", repeated(case(values))) == Personal.NAMES


@pytest.mark.parametrize(
    "values",
    [
        "+44 7700 900123|+44 7700 900456|+44 7700 900789",
        "+447700900123|+447700900456",
        "+34 612 345 678|+34 699 111 222",
        "0049 30 901820|0049 89 1234567",
        "+44 (0)20 7946 0958|+1-202-555-0143",
        "07700900123|07700900456",
        "020 7946 0958|0161 496 0123",
        "(415) 555-0132|415-555-0199 x12|415.555.0111",
        "06 12 34 56 78|01.23.45.67.89",
        "0176/12345678|030 / 901820|(089) 1234567",
        "0612345678|0687654321|0645127893",
        "4152638890|2127364410|3125829047",
        "447911123456|447400123987|491761234567",
        "9876543210|9812345678|8899776655|7012345678|9445566778|9900112233",
    ],
)
def test_phone_numbers_are_found_even_where_they_read_as_numbers(values):
    assert reason_for("x", repeated(values)) == Personal.PHONE_NUMBERS


def test_a_heading_settles_plain_digits():
    numbers = [7700900123, 7700900456, None] * 50
    assert reason_for("Teléfono", numbers) == Personal.PHONE_NUMBERS
    assert reason_for("mobile_revenue", numbers) is None
    assert reason_for("x", repeated("4152638890|2127364410|3125829047"), type="number") is None


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    "values",
    [
        "12 Larch Close, Leeds|7 Quarry Rd, Hull|3 Elm Way, York",
        "1600 Pennsylvania Ave NW|350 5th Avenue|221B Baker Street",
        "Flat 2, 14 Orchard Mews|Apt 4 90 Mill Lane|PO Box 123",
        "Gilman Dr W, Seattle, WA 98119|Quarry Road, Hull HU1 2AB",
        "Hauptstraße 5, 10115 Berlin|Berliner Str. 12|Lindenweg 3a",
        "12, rue de la Paix|3 bis avenue Foch, Paris",
        "Calle Mayor 5|Via Roma, 10|Rua Augusta 24|ul. Długa 7",
        "Keizersgracht 123|Storgatan 3|Nørregade 7",
        "Travessa do Carmo 4|Glorieta de Bilbao 1|Studio 7 Davies Avenue",
    ],
)
def test_street_addresses_are_found_in_any_letter_case(values, case):
    assert reason_for("x", repeated(case(values))) == Personal.ADDRESSES


@pytest.mark.parametrize("heading", ["x", "name", "shipped_to"])
@pytest.mark.parametrize(
    "values",
    [
        "White|Black|Asian|Hispanic",
        "White|Black|Brown|Green|Grey|Rose|Violet",
        "New York|North Carolina|West Virginia",
        "Georgia|Virginia|Washington|Montana",
        "Jordan|Chad|Georgia|India|Israel",
        "Sierra Leone|Sri Lanka|Costa Rica|El Salvador",
        "Charlotte|Austin|Madison|Houston|Florence",
        "San Diego|Santa Barbara|St. Louis|Los Angeles",
        "Austin, TX|Madison, WI|Charlotte, NC",
        "April|May|June|August",
        "Europe|Asia|Africa|America|Oceania",
        "Baker|Cook|Nurse|Driver|Carpenter",
        "Christian|Muslim|Hindu|Jewish",
        "Ford|Mercedes|Lincoln|Honda|Tesla",
        "metformin|insulin|lisinopril",
        "2 wheel drive|4 wheel drive",
        "2024-01-31|2024-02-29|2024-03-31",
        "31.01.2024|01.02.2024|05.03.2024",
        "01/31/2024 10:30|02/29/2024 11:45",
        "1 250 000|12 400 000|3 100 500",
        "+1250000|-3400000|+12500000",
        "1700000000|1700086400|1700172800",
        "2500000000|3100000000|4150000000",
        "98101-1234|10001-0001|60601-5678",
        "0002-3227-30|0071-0155-23|50090-1234-0",
        "978-0-306-40615-7|978-3-16-148410-0",
        "V57|250.83|E909|428",
    ],
)
def test_ordinary_values_are_not_personal(heading, values):
    assert reason_for(heading, repeated(values)) is None


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("x", "Capitol Hill|Queen Anne|Beacon Hill|Ballard|Rainier Valley"),
        ("x", "Thomas Jefferson High School|Lincoln Elementary|John Adams Academy"),
        ("x", "Higher education|Lower secondary"),
        ("x", "Ford Focus|Toyota Corolla|Alfa Romeo|Aston Martin"),
        ("x", "Cherry Coke|Ginger Ale|Olive Oil|Basil Pesto"),
        ("x", "White British|Black African|Black Caribbean|White Irish"),
        ("county", "Jefferson|Franklin|Adams|Clark|Monroe"),
        ("product_name", "Billy|Ivar|Malm|Markus"),
        ("tract", "6037101110|6037101122|6037101210"),
    ],
)
def test_things_that_resemble_people_are_not_personal(heading, values):
    assert reason_for(heading, repeated(values)) is None


@given(
    locale=st.sampled_from(["en_US", "en_GB", "en_IN", "de_DE", "fr_FR", "es_ES", "it_IT", "nl_NL", "pl_PL"]),
    form=st.sampled_from(["{first} {last}", "{last}, {first}", "{first[0]}. {last}", "{first}"]),
    case=st.sampled_from([str, str.lower, str.upper]),
    size=st.integers(12, 300),
    seed=st.integers(0, 2**16),
)
def test_generated_names_are_found_in_every_form(locale, form, case, size, seed):
    fake = Faker(locale)
    fake.seed_instance(seed)
    names = [case(form.format(first=fake.first_name(), last=fake.last_name())) for _ in range(size)]
    assert reason_for("x", names * 10) == Personal.NAMES


@given(
    digits=st.floats(3, 12), spread=st.floats(0.2, 2), size=st.integers(20, 500), seed=st.integers(0, 2**16)
)
def test_generated_amounts_are_not_phone_numbers(digits, spread, size, seed):
    amounts = np.random.default_rng(seed).lognormal(digits * np.log(10), spread, size).round()
    assert reason_for("x", amounts.repeat(10)) is None


def with_assignees():
    return loans().assign(assignee=["Priya Raman", "Colm Feeney", "Dana Whitlock"] * 400)


def test_the_log_and_the_card_say_why_a_column_is_left_out(capsys):
    assert opened(with_assignees()).card.columns_left_out == {"assignee": "it looks like people's names"}
    log = capsys.readouterr().err
    assert "leaving out 'assignee'" in log and "personal: false" in log and "Priya" not in log


@pytest.mark.parametrize(
    "use", [{"sensitive": ["assignee"]}, {"target": {"column": "assignee", "task": "multiclass"}}]
)
def test_a_refusal_names_the_setting_that_lifts_it(use):
    with pytest.raises(UserError, match=r"people's names.*set personal: false for 'assignee' under columns"):
        opened(with_assignees(), **use)
    audit = opened(with_assignees(), columns={"assignee": {"personal": False}}, **use)
    assert len(audit.loaded.dataset.column("assignee").common) == 3


def test_a_column_that_is_not_personal_does_not_join_rows_into_people():
    table = loans().assign(name=[f"plan {number}" for number in range(40)] * 30)
    assert opened(table).card.counts.people_by == ["name"]
    audit = opened(table, columns={"name": {"personal": False}})
    assert not audit.card.counts.people_by and "name" in audit.dataset.feature_names


def test_a_column_marked_as_personal_is_left_out():
    card = opened(loans(), columns={"job": {"personal": True}}).card
    assert card.columns_left_out == {"job": "the study marks it as personal"}


def test_a_column_marked_as_personal_is_withheld_where_a_model_reads_it(tmp_path):
    table = loans(400).assign(amount=lambda rows: rows.amount + 0.125)
    write_study(
        tmp_path,
        table,
        models=[supplied(loan_risk)],
        columns={"job": {"personal": True}, "amount": {"personal": True}},
        analyses=["performance", "partial_dependence"],
    )
    assert command("run", tmp_path) == 0
    text = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("build/artifacts/**/*.json"))
    assert '"job"' in text and "self-employed" not in text and "00.125" not in text


def test_the_target_cannot_be_marked_as_personal():
    with pytest.raises(UserError, match="'y' cannot be personal"):
        opened(loans(), columns={"y": {"personal": True}})
