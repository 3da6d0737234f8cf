"""What joining `test_data` and calling `prepare` add to reading a table."""

import sys

import pandas as pd
import pytest

from auditfolio.errors import UserError
from auditfolio.experiments.data.readers.tables import fetch_all
from auditfolio.experiments.user_code import forget_imports
from auditfolio.study import Domain
from support import opened, supplied

TABLE = pd.DataFrame({"n": range(40), "fee": [2.5, 1250.5] * 20, "y": [0, 1] * 20})
CSV = TABLE.to_csv(index=False)
PREPARE = """
calls = []

def double(table):
    calls.append(table.fee.dtype == float)
    return table.assign(twice=table.fee / 0.5)

def fail(table):
    calls.append(table.fee.dtype == float)
    raise ValueError(f"call {len(calls)}")
"""


def fetched(folder, **settings):
    return fetch_all(Domain.model_validate({"data": "t.csv", "target": "y"} | settings), folder, None)[0]


@pytest.mark.parametrize(
    "content",
    [CSV + "Total,,\n", CSV + "1,2\n", CSV.replace("\n", "\nunits,dollars,flag\n", 1)],
    ids=["totals", "short row", "second header"],
)
def test_a_message_names_the_setting_that_skips_rows_of_that_table(tmp_path, content):
    (tmp_path / "t.csv").write_text(CSV)
    (tmp_path / "skip_rows.csv").write_text(content)
    with pytest.raises(UserError, match=r"^skip_rows\.csv: .* with skip_rows: \["):
        fetched(tmp_path, data="skip_rows.csv")
    with pytest.raises(UserError, match=r"^skip_rows\.csv: .* with test_skip_rows: \["):
        fetched(tmp_path, test_data="skip_rows.csv")


def test_rows_of_a_typed_test_table_cannot_be_skipped(tmp_path):
    (tmp_path / "t.csv").write_text(CSV)
    TABLE.to_parquet(tmp_path / "t.parquet")
    with pytest.raises(UserError, match=r"^t\.parquet: test_skip_rows is for text files"):
        fetched(tmp_path, test_data="t.parquet", test_skip_rows=[2])


def test_joined_tables_are_parsed_as_data_and_named_as_test_data(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False, sep=";")
    (tmp_path / "test.csv").write_text(CSV.replace("fee", " fee"))
    info = fetched(tmp_path, test_data="test.csv").info
    assert (info.separator, info.original_names["fee"]) == (";", " fee")


@pytest.mark.parametrize(("setting", "value"), [("weights", "fee"), ("features", ["n", "fee"])])
def test_the_separator_is_remembered_once_rows_are_chosen(setting, value):
    table = TABLE.assign(fee=["2.500", "1.250"] * 20).to_csv(index=False, sep=";")
    with pytest.raises(UserError, match="'fee' does not show whether the separator"):
        opened(table, lambda frame: 0.5, **{setting: value})


@pytest.fixture
def prepare(tmp_path):
    """A function that returns the raw frame of a table for a supplied model, with a function of PREPARE."""
    (tmp_path / "counting.py").write_text(PREPARE)

    def prepare(table, function):
        table.to_csv(tmp_path / "t.csv", index=False)
        return fetched(tmp_path, prepare=f"counting:{function}", models=[supplied(lambda frame: 0.5)]).raw

    yield prepare
    forget_imports()


IN_DOLLARS = TABLE.assign(fee=TABLE.fee.map("${:,.2f}".format))


@pytest.mark.parametrize(("table", "calls"), [(TABLE, [True]), (IN_DOLLARS, [False, True])])
def test_prepare_is_called_again_only_if_it_failed_and_text_can_be_parsed(prepare, table, calls):
    assert prepare(table, "double").twice.tolist() == (2 * TABLE.fee).tolist()
    assert sys.modules["counting"].calls == calls
    sys.modules["counting"].calls.clear()
    with pytest.raises(UserError, match="prepare: counting:fail raised ValueError"):
        prepare(table, "fail")
    assert sys.modules["counting"].calls == calls
