"""A file as people save it gives the clean file's Dataset, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import zipfile

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.numbers import readings
from auditfolio.experiments.data.readers import limits
from support import loans, opened

TABLE = loans(300).assign(opened=pd.date_range("2020-01-01", periods=300, freq="3D"))
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()
NAMED = {"features": ["income", "amount", "age", "job", "sex", "opened"]}


def fingerprint(table, **domain):
    return joblib.hash(opened(table, **domain).dataset)


def edited(**columns):
    return TABLE.assign(**columns).to_csv(index=False)


def dated(pattern):
    return edited(opened=TABLE.opened.dt.strftime(pattern))


def every_third(cells, change):
    return cells.where(TABLE.index % 3 > 0, cells.map(change))


def with_title(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Loans", startrow=3, startcol=1, index=False)
        book.sheets["Loans"]["A1"] = "Loans, 2020"


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/loans.csv", CLEAN)
        archive.writestr("__MACOSX/._loans.csv", "junk")


def zipped_workbook(path):
    TABLE.to_excel(content := io.BytesIO(), index=False)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("loans.xlsx", content.getvalue())
        archive.writestr("README.txt", "About the loans")


def zipped_parquet(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("loans.parquet", TABLE.to_parquet())


def in_parts(path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    TABLE[:100].to_parquet(path / "part-0.snappy.parquet")
    TABLE[100:].to_parquet(path / "part-1.snappy.parquet")


def streamed(path):
    table = pa.Table.from_pandas(TABLE)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table, 70)


ORDINARY = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "sep line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces before quotes": TABLE.to_csv(index=False, quoting=1).replace(",", ", "),
    "aligned with spaces": TABLE.to_string(index=False),
    "r's write.table": TABLE.to_csv(sep=" ", na_rep="NA", quoting=2, index_label=False),
    "title": "Loans, by y\nExported today,,,,,,\n\n" + CLEAN,
    "empty rows": "\n".join([HEADER, "", *LINES[:9], ",,,,,,", "  ", *LINES[9:], ",,,,,,", ""]),
    "empty columns": "\n".join(f",{line},," for line in [HEADER, *LINES]),
    "saved index": TABLE.to_csv(),
    "index saved twice": TABLE.reset_index(names="Unnamed: 0").to_csv(),
    "r row names": "\n".join([HEADER, *(f"{number},{line}" for number, line in enumerate(LINES))]),
    "repeated header": "\n".join([HEADER, *LINES[:100], HEADER, *LINES[100:]]),
    "note below": CLEAN + "\nSource: the loan book\n",
    "category case and spaces": edited(job=every_third(TABLE.job, lambda job: f" {job.upper()} ")),
    "money": edited(amount=TABLE.amount.map("${:,.2f}".format)),
    "euros": TABLE.assign(
        amount=[f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")) for amount in TABLE.amount]
    ).to_csv(index=False, sep=";", decimal=","),
    "thousands": edited(amount=TABLE.amount.map("{:,}".format)),
    "percent": edited(age=TABLE.age.map("{}%".format)),
    "NA for a number": TABLE.to_csv(index=False, na_rep="NA"),
    "dates as numbers": dated("%Y%m%d"),
    "labels as floats": edited(y=TABLE.y.astype(float)),
    "labels as words": edited(y=every_third(TABLE.y.map({1: "yes", 0: "no"}), str.title)),
    "labels as booleans": edited(y=TABLE.y.astype(bool)),
    **{
        pattern: dated(pattern)
        for pattern in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%Y/%m/%d 00:00")
    },
}
CONTAINERS = {
    "t.csv.gz": gzip.compress(CLEAN.encode()),
    "t.zip": zipped,
    "t.parquet": lambda path: TABLE.astype({"age": "Int64", "job": "category"}).to_parquet(path),
    "t.xlsx": with_title,
    "t.csv.bz2": bz2.compress(CLEAN.encode()),
    "T.CSV.XZ": lzma.compress(CLEAN.encode()),
    "t.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "workbook.zip": zipped_workbook,
    "parquet.zip": zipped_parquet,
    "t.parquet.gzip": TABLE.to_parquet(compression="gzip"),
    "t.parquet.snappy": TABLE.to_parquet(),
    "t.parquet.gz": gzip.compress(TABLE.to_parquet()),
    "t.feather": TABLE.to_feather,
    "t.arrow": streamed,
    "folder": in_parts,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_reads_as_the_clean_one(name):
    assert fingerprint(ORDINARY[name]) == fingerprint(CLEAN)


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_format_reads_as_the_csv(name):
    assert fingerprint(CONTAINERS[name], data=name) == fingerprint(CLEAN)


def test_headers_in_another_case_take_the_studys_spelling():
    shouting = "\n".join([HEADER.upper().replace(",", " , "), *LINES])
    assert fingerprint(shouting, **NAMED) == fingerprint(CLEAN, **NAMED)


def test_the_clean_file_reads_as_pandas_reads_it():
    dataset = opened(CLEAN, lambda frame: 0.5).dataset
    assert dataset.values("income") == pytest.approx(TABLE.income.to_numpy(), nan_ok=True)
    assert [dataset.column("job").cell(code) for code in dataset.values("job")] == TABLE.job.tolist()
    assert dataset.values("opened")[:2].tolist() == [18262, 18265]


FIRST_DAYS = pd.to_datetime({"year": 2020, "month": TABLE.index % 12 + 1, "day": TABLE.index % 11 + 1})
WHOLE = TABLE.drop(columns="income")
OLD = pd.Series(pd.date_range("1952-01-01", periods=300, freq="60D"))
AMBIGUOUS = {
    "totals": (
        CLEAN + f"Total,{TABLE.amount.sum()},,,,,\n",
        "row 302 looks like a totals row.*skip_rows",
        {"skip_rows": [-1]},
        CLEAN,
    ),
    "bare totals": (
        CLEAN + f",{TABLE.amount.sum()},,,,{TABLE.y.sum()},\n",
        "totals row",
        {"skip_rows": [302]},
        CLEAN,
    ),
    "units": (
        "\n".join([HEADER, "k$,$,years,,,,", *LINES]),
        r"second header row.*skip_rows: \[2\]",
        {"skip_rows": [2]},
        CLEAN,
    ),
    "repeated name": (
        CLEAN.replace("age", "amount", 1),
        "columns 2 and 3 are both named 'amount'.*rename",
        {"rename": {3: "age"}},
        CLEAN,
    ),
    "two repeated names": (
        CLEAN.replace("age", "amount", 1).replace("sex", "job", 1),
        "2 and 3 are both named 'amount'; columns 4 and 5 are both named 'job'.*{3: NEW NAME, 5: NEW NAME}",
        {"rename": {3: "age", 5: "sex"}},
        CLEAN,
    ),
    **{
        f"no header, {name}": (
            table,
            "list the names of its 7 columns under header",
            {"header": list(TABLE)},
            CLEAN,
        )
        for name, table in {
            "commas": "\n".join(LINES),
            "title": "\n".join(["|1x3 Cross validator", *LINES]),
            "decimal commas": TABLE.to_csv(index=False, header=False, sep=";", decimal=","),
            "spaces": TABLE.to_string(index=False, header=False),
        }.items()
    },
    "short row": (
        "\n".join([HEADER, *LINES[:150], "31.5,900,44", *LINES[150:]]),
        r"row 152 has 3 of the header's 7 cells.*skip_rows: \[152\]",
        {"skip_rows": [152]},
        CLEAN,
    ),
    "century": (
        edited(opened=OLD.dt.strftime("%d-%b-%y")),
        "'opened'.*century of '01-Jan-52'.*first_year",
        {"first_year": 1930},
        edited(opened=OLD),
    ),
    "day or month": (
        edited(opened=FIRST_DAYS.dt.strftime("%d/%m/%Y")),
        "'opened'.*day_first",
        {"day_first": True},
        edited(opened=FIRST_DAYS),
    ),
    "separator": (
        WHOLE.assign(amount=WHOLE.amount.map("{:,}".format)),
        "'amount'.*decimal",
        {"decimal": "."},
        WHOLE,
    ),
    "encoding": (
        CLEAN.replace("none", "aucún").encode("cp1252"),
        "set encoding",
        {"encoding": "cp1252"},
        CLEAN.replace("none", "aucún"),
    ),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "set encoding", {"encoding": "utf-16-le"}, CLEAN),
    "utf-16": (CLEAN.encode("utf-16"), "set encoding", {"encoding": "utf-16"}, CLEAN),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_what_is_ambiguous_names_the_setting_that_settles_it(name):
    table, message, setting, clean = AMBIGUOUS[name]
    with pytest.raises(UserError, match=message):
        opened(table)
    assert fingerprint(table, **setting) == fingerprint(clean)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "no table"),
        (HEADER, "t.csv", "no rows"),
        (CLEAN.replace(",y,", ",yy,"), "t.csv", "Did you mean 'yy'"),
        (CLEAN + LINES[0] + ",extra\n", "t.csv", "row 302 has more cells"),
        ("\n".join([HEADER, LINES[0] + ",extra", *LINES]), "t.csv", "row 2 has more cells"),
        (CLEAN + '"never closed,1,2\n', "t.csv", "quotation mark"),
        (CLEAN, "t.csv.gz", "damaged"),
        (CLEAN, "t.csv.bz2", "damaged"),
        (CLEAN, "t.csv.xz", "damaged"),
        (CLEAN, "t.csv.zst", "damaged"),
        (CLEAN, "t.feather", "not a Feather"),
        (CLEAN, "t.tar.gz", r"\.tar files are not read"),
        (CLEAN, "t.xlsx", "damaged"),
        (CLEAN, "t.xls", "not a workbook"),
        (CLEAN, "t.parquet", "not a Parquet file"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_file_is_named(content, name, message):
    with pytest.raises(UserError, match=message):
        opened(content, data=name)


@pytest.mark.parametrize("name", ["t.csv", *CONTAINERS])
@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 150), ("MAX_COLUMNS", 5), ("MAX_BYTES", 2000)])
def test_a_table_past_a_limit_is_refused(monkeypatch, name, limit, value):
    monkeypatch.setattr(
        limits, "MAX_WORKBOOK_BYTES" if (name, limit) == ("t.xlsx", "MAX_BYTES") else limit, value
    )
    with pytest.raises(UserError, match=f"over {value:,} .* the limit"):
        opened(CONTAINERS.get(name, CLEAN), data=name)


@given(
    st.integers(0, 1000),
    st.sampled_from(["{:,.2f}", "${:,.2f}", "{:.2f} USD", "{:.2f}%", "{:+.2f}", "{:.8e}"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(",;\t|"),
)
def test_any_way_of_writing_numbers_gives_the_numbers(seed, pattern, marks, separator):
    values = np.random.default_rng(seed).normal(0, 20_000, 40).round(2)
    written = [pattern.format(value).translate(str.maketrans(",.", marks)) for value in values]
    table = pd.DataFrame({"v": written, "y": [0, 1] * 20}).to_csv(index=False, sep=separator)
    assert opened(table, lambda frame: 0.5).dataset.values("v") == pytest.approx(values)


def test_a_text_with_two_signs_is_no_number():
    read = readings(pd.Series(["--30", "-30-", "-30"]))
    assert read["."].isna().tolist() == [True, True, False]
