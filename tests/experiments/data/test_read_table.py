"""What `read_table` hands on from each format, and what it refuses."""

import io
import pickle
import re
import zipfile
from datetime import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.errors import UserError
from auditfolio.experiments.data.readers import dataframes as frames
from auditfolio.experiments.data.readers import delimited, limits
from auditfolio.experiments.data.readers.any_format import identify, read_table
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain
from support import loans, opened, write_table


def domain(**settings):
    return Domain.model_validate({"data": "t", "target": "y"} | settings)


@pytest.fixture
def read_with_info(tmp_path):
    def read_with_info(content, name="t.csv", **settings):
        write_table(content, tmp_path / name)
        return read_table(tmp_path / name, domain(**settings))

    return read_with_info


@pytest.fixture
def read(read_with_info):
    return lambda *arguments, **settings: read_with_info(*arguments, **settings)[0]


@pytest.fixture
def read_frame(tmp_path):
    def read_frame(frame, **settings):
        with frames.as_table_source(frame, "data", tmp_path):
            table, info = read_table(tmp_path / "data.frame", domain(**settings))
            return table, info, *identify(tmp_path / "data.frame", table)

    return read_frame


def read_delimited(file, domain):
    return delimited.read_delimited(file, domain)[0]


def text(changes=None, header="n,job,y", row="{n},clerk,{y}"):
    """Forty rows, with those of the given row numbers replaced."""
    rows = {n: row.format(n=n, y=n % 2) for n in range(2, 42)} | (changes or {})
    return "\n".join([header, *rows.values()]) + "\n"


def workbook(rows, cells=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for (row, column), value in (cells or {}).items():
        book.active.cell(row, column, value)
    book.save(content := io.BytesIO())
    return content.getvalue()


def rewritten(book, changes):
    """The workbook as another program would have saved it."""
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name).decode()
            for pattern, replacement in changes.items():
                part = re.sub(pattern, replacement, part)
            new.writestr(name, part)
    return content.getvalue()


def test_text_is_handed_on_as_written(read_with_info):
    table, info = read_with_info('Title\n\n age,job ,y\n39, clerk,1\n\n007,"a ""b"", ""c""\r\nd",\n')
    assert table.to_dict("index") == {
        4: {"age": "39", "job": " clerk", "y": "1"},
        6: {"age": "007", "job": 'a "b", "c"\r\nd', "y": ""},
    }
    assert info == TableInfo(separator=",", original_names={"age": " age", "job": "job ", "y": "y"})


def test_one_zero_byte_is_no_sign_of_another_encoding(read):
    assert read(text({9: "9,cl\0erk,1"})).job[9] == "cl\0erk"


def test_a_space_before_a_quote_counts_wherever_it_is(read):
    table = read(text(row="{n}, clerk, {y}") + "7, clerk, 1\n" * 300 + '8, "nurse, senior", 0\n')
    assert table.job.value_counts().to_dict() == {"clerk": 340, "nurse, senior": 1}


@given(
    st.lists(st.lists(st.text('ab ,;"\n', max_size=8), min_size=2, max_size=2), min_size=3, max_size=20),
    st.sampled_from(",;\t|"),
    st.sampled_from([0, 1]),
)
def test_any_properly_quoted_text_comes_back(rows, separator, quoting):
    table = pd.DataFrame(rows, columns=["one", "two"]).assign(y=[str(n % 2) for n in range(len(rows))])
    file = io.BytesIO(table.to_csv(index=False, sep=separator, quoting=quoting).encode())
    assert read_delimited(file, domain()).to_numpy().tolist() == table.to_numpy().tolist()


@pytest.mark.xfail(raises=UserError, strict=True, reason="The lines of a quoted cell are taken for rows.")
def test_quoted_cells_whose_lines_look_like_rows_come_back():
    rows = [['b; \n"",;', '"\na;"b b'], [";\n", ",\n"], [';b\n"ba ,', ',"a;\nab'], ["bba,, aa", ",;,;"]]
    table = pd.DataFrame(rows, columns=["one", "two"]).assign(y=list("0101"))
    file = io.BytesIO(table.to_csv(index=False, sep=";", quoting=1).encode())
    assert read_delimited(file, domain()).to_numpy().tolist() == table.to_numpy().tolist()


@pytest.mark.parametrize(
    "changes",
    [
        {9: '9,"clerk,1'},
        {9: '9,"clerk,1', 30: '30,"nurse,0'},
        {9: '9,"clerk,1', 30: '30,pipe 12",0'},
        {9: '9,"clerk,1', 10: '10,pipe 12",0'},
        {9: '9,",1', 10: '10,",0'},
        {9: '9,"clerk,1', 30: '30,clerk,0"'},
        {9: '"9,clerk,1', 30: '30,clerk,0"'},
        {9: '9,"clerk,1', 30: '30,"nurse, senior",0'},
    ],
    ids=str,
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=repr)
def test_a_stray_quote_that_would_swallow_rows_is_named(read, changes, end):
    with pytest.raises(UserError, match="row 9 has a quotation mark"):
        read(text(changes).replace("\n", end))


def test_a_quote_that_swallows_nothing_keeps_every_row(read):
    table = read(text({9: '9,12" pipe,1', 30: '30,"Bob" Smith,0'}))
    assert (len(table), table.job[9], table.job[30]) == (40, '12" pipe', "Bob Smith")


@pytest.mark.parametrize(
    "address", ["{n} Main St\nSalem, OR", "{n} Main St, Flat 2\nSalem, OR", "A, {n}\nB, 1"]
)
@pytest.mark.parametrize("header", ["n,home,y", "home,y", "y,home", "y,n,home"])
def test_two_line_addresses_are_cells(read, address, header):
    row = header.replace("n", "{n}").replace("y", "{y}").replace("home", f'"{address}"')
    assert read(text(header=header, row=row)).home.tolist() == [address.format(n=n) for n in range(2, 42)]


def test_a_writer_may_drop_the_empty_cells_that_end_a_row(read):
    table = read(text({5: "5,1", 9: "9,1"}, "n,y,job", "{n},{y},clerk"))
    assert (len(table), table.index[table.job == ""].tolist()) == (40, [5, 9])


@pytest.mark.parametrize(
    "content",
    [
        text({9: "9,1"}),
        text({9: "9,1", 12: "12,0", 20: "20,clerk,", 21: "21,clerk,"}),
        text({9: "9,1", 12: "12,0"}).replace(",", " "),
    ],
    ids=["alone", "among rows that end in gaps", "between spaces"],
)
def test_a_short_row_is_named(read, content):
    with pytest.raises(UserError, match="row 9 has 2 of the header's 3 cells"):
        read(content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.data", "A11  6 1 \n A12\t48 2\n"),
        ("t.csv", "A11;6;1;\nA12;48;2;\n"),
        ("t.xlsx", workbook([["A11", 6, 1], ["A12", 48, 2]])),
        ("t.xlsx", workbook([[None, "A11", 6, 1], [None, "A12", 48, 2]])),
    ],
    ids=["spaces", "closing separators", "sheet", "sheet with a margin"],
)
def test_the_study_can_give_the_header(read, name, content):
    table = read(content, name, header=["status", "months", "y"])
    assert table.astype(str).to_dict("index") == {
        1: {"status": "A11", "months": "6", "y": "1"},
        2: {"status": "A12", "months": "48", "y": "2"},
    }


def test_a_header_that_does_not_fit_is_refused(read):
    with pytest.raises(UserError, match="header lists 4 names, but its rows have 3 cells"):
        read(text(), header=["a", "b", "c", "y"])
    with pytest.raises(UserError, match="header lists 2 names, but its rows have 3 cells"):
        read(text(), header=["a", "y"])
    with pytest.raises(UserError, match="row 1 looks like a header row"):
        read(text(), header=["a", "b", "y"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "Loans\n" + text(header="n,job,late")),
        ("t.csv", "Loans\n" + text({9: "9,y,1"}, "n,job,late")),
        ("t.csv", "Loans\n" + text(header="n;job;late", row="{n},5;a,b;{y},0")),
        ("t.txt", "Loans\n" + text(header="n,job,late").replace(",", "  ")),
        ("t.xlsx", workbook([["Loans"], ["n", "job", "late"], *[[1, "clerk", 0]] * 40])),
    ],
    ids=["commas", "a cell like the target", "decimal commas", "spaces", "sheet"],
)
def test_prepare_may_make_the_target(read, name, content):
    table = read(content, name, prepare="mine:prepare")
    assert (list(table), table.index.tolist()) == (["n", "job", "late"], list(range(3, 43)))


def test_a_sheets_cells_keep_their_types(read_with_info):
    day = datetime(2024, 1, 31)
    table, info = read_with_info(
        workbook(
            [
                [" rate", 2024, "day", "flag", "gappy", "job", "mixed", "y"],
                [3.125, 1, day, True, True, " clerk", 3.125, 0],
                [None, 2, None, False, None, None, "1,5", 1],
                [2, 3, day, True, False, "007", day, 1],
            ]
        ),
        "t.xlsx",
    )
    expected = {
        "rate": [3.125, np.nan, 2],
        "2024": [1, 2, 3],
        "day": [day, None, day],
        "flag": [True, False, True],
        "gappy": [True, None, False],
        "job": [" clerk", None, "007"],
        "mixed": [3.125, "1,5", day],
        "y": [0, 1, 1],
    }
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected, [2, 3, 4]))
    assert info.separator is None
    assert list(info.original_names.items())[:2] == [("rate", " rate"), ("2024", 2024)]


def test_a_number_cell_is_not_parsed_by_the_decimal_commas_beside_it():
    book = workbook([["rate", "fee", "y"], *[[3.125 + n, f"{n},5", n % 2] for n in range(40)]])
    dataset = opened(book, lambda frame: 0.5, data="t.xlsx").dataset
    assert (dataset.values("rate")[:2].tolist(), dataset.values("fee")[:2].tolist()) == (
        [3.125, 4.125],
        [0.5, 1.5],
    )


FORMULAS = workbook([["n", "twice", "y"], *[[n % 7, f"=2*A{n}", n % 2] for n in range(2, 42)]])
NO_VALUE = r"<v ?/>|<v></v>"


@pytest.mark.parametrize(
    "book", [FORMULAS, rewritten(FORMULAS, {NO_VALUE: "<v>0</v>"})], ids=["none", "zeros"]
)
def test_formulas_without_saved_values_are_refused_if_they_are_used(read, book):
    for settings in ({}, {"features": ["n", "twice"]}, {"exclude": ["twice"], "sensitive": ["twice"]}):
        with pytest.raises(UserError, match="formulas in 'twice' have no saved values"):
            read(book, "t.xlsx", **settings)
    for settings in ({"exclude": ["twice"]}, {"features": ["n"]}):
        assert list(opened(book, lambda frame: 0.5, data="t.xlsx", **settings).dataset.feature_names) == ["n"]


@pytest.mark.parametrize(
    ("changes", "values"),
    [
        ({NO_VALUE: "<v>0</v>", ' fullCalcOnLoad="1"': ""}, {0}),
        ({rf"(A2</f>)({NO_VALUE})": r"\1<v>4</v>", NO_VALUE: "<v>0</v>"}, {0, 4}),
        ({"><f>": ' t="str"><f>'}, set()),
    ],
    ids=["calculated zeros", "given values", "empty text"],
)
def test_formulas_with_saved_values_are_read(read, changes, values):
    assert set(read(rewritten(FORMULAS, changes), "t.xlsx").twice.dropna()) == values


def test_a_far_cell_does_not_make_a_large_table(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    rows = [["n", "job", "y"], *[[n, "clerk", n % 2] for n in range(40)]]
    with pytest.raises(UserError, match="row 100000 has more cells than the header"):
        read(workbook(rows, {(100_000, 4900): 1}), "t.xlsx")
    assert read(workbook(rows, {(100_000, 4900): "checked by Ann"}), "t.xlsx").shape == (40, 3)


@pytest.mark.parametrize(
    "options", [{}, {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}]
)
def test_parquet_is_measured_with_its_repeated_text_written_out(read, monkeypatch, options):
    table = pa.table({"note": ["x" * 1000] * 5000, "y": [0, 1] * 2500})
    pq.write_table(table, content := io.BytesIO(), **options)
    assert read(content.getvalue(), "t.parquet").note.dtype == "str"
    monkeypatch.setattr(limits, "MAX_BYTES", 4_000_000)
    with pytest.raises(UserError, match="over 4,000,000 bytes unpacked"):
        read(content.getvalue(), "t.parquet")


TYPED = pd.DataFrame(
    {
        "count": [1, 2],
        "gappy": pd.array([1, None], "Int8"),
        "price": [Decimal("1.10"), Decimal("2.25")],
        "size": pd.Categorical(["small", "large"], ["small", "large"], ordered=True),
        "at": pd.to_datetime(["2024-01-31", "2024-07-31"]).tz_localize("Asia/Tokyo"),
        "band": pd.interval_range(0, 2),
        "wait": pd.to_timedelta([1, 2], "D").as_unit("us"),
        "job": [" clerk", None],
        "y": [True, False],
    },
    [1, 2],
)


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_arrow_formats_keep_their_types(read, suffix):
    pd.testing.assert_frame_equal(read(getattr(TYPED, f"to_{suffix}"), f"t.{suffix}"), TYPED)


def test_a_frame_keeps_its_types_and_is_left_as_it_was(read_frame):
    typed = TYPED.assign(mixed=[1, "1"], words=pd.Series(["a", "b"], [1, 2], object))
    frame = typed.rename(columns={"count": 0}).set_index(pd.Index(["p", "q"], name="person"))
    frame.attrs = {"separator": ";"}
    table, info, name, _ = read_frame(frame)
    pd.testing.assert_frame_equal(table.iloc[:, 1:], typed.rename(columns={"count": "0"}))
    assert (name, table.person.tolist(), info.original_names["0"]) == ("a DataFrame", ["p", "q"], 0)
    assert (info.separator, table.attrs, frame.attrs) == (None, {}, {"separator": ";"})


def test_only_equal_frames_share_a_digest(read_frame):
    frame = TYPED.assign(mixed=[1, "1"])
    column_by_column = pd.concat([frame[name].copy() for name in frame], axis=1)
    others = [frame.assign(mixed=["1", 1]), frame[::-1], frame.rename(columns={"at": "on"})]
    first, second, *rest = (read_frame(each)[3] for each in (frame, column_by_column, *others))
    assert first == second and len({first, *rest}) == 4


def test_polars_frames_and_files(read, read_frame):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"job": ["b", "a"], "tags": [[1], []], "y": [0, 1]})
    frame = frame.with_columns(level=polars.col("job").cast(polars.Enum(["b", "a"])))
    table, info, *_ = read_frame(frame.lazy())
    assert info.is_polars is True
    for each in (table, read(frame.write_ipc, "t.arrow"), read(frame.write_parquet, "t.parquet")):
        assert each.to_dict("list") == {"job": ["b", "a"], "y": [0, 1], "level": ["b", "a"]}
    folder = read(lambda path: frame.write_parquet(path, partition_by="y"), "parts")
    assert folder[["job", "y"]].to_dict("list") == {"job": ["b", "a"], "y": [0, 1]}


@pytest.mark.parametrize("name", ["data.frame", "t.pkl"])
def test_a_pickle_that_a_study_names_is_never_loaded(read, read_frame, name):
    read_frame(TYPED)
    with pytest.raises(UserError, match="files are not read"):
        read(pickle.dumps(TYPED), name)


WITH_BLOBS = loans(60).assign(photo=[b"\xff\x00"] * 60, tags=[[1, 2]] * 60, about=[{"a": 1}] * 60)
UNREAD = {"photo": frames.BINARY, "tags": frames.NESTED, "about": frames.NESTED}


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.list_(pa.int64()))], ids=str)
def test_binary_and_nested_columns_are_left_out(read, read_with_info, read_frame, suffix, dtype):
    frame = WITH_BLOBS.astype({"tags": dtype})
    write, name = getattr(frame, f"to_{suffix}"), f"t.{suffix}"
    for table, info, *_ in (read_with_info(write, name), read_frame(frame)):
        assert (list(table), info.unread_columns) == (list(loans()), UNREAD)
    audit = opened(write, lambda frame: 0.5, data=name, exclude=["photo", "tags"])
    assert set(audit.loaded.columns_left_out) == set(UNREAD)
    with pytest.raises(UserError, match="needs the column 'tags', but it holds lists"):
        read(write, name, features=["tags"])


def test_a_partitioned_folder_gets_its_columns_back(read):
    frame = pd.DataFrame(
        {"n": [1, 2, 3], "year": [2023, 2024, 2024], "job": ["a/b", None, "c d"], "y": [0, 1, 0]}
    )
    table = read(lambda path: frame.to_parquet(path, partition_cols=["year", "job"]), "parts")
    pd.testing.assert_frame_equal(table[list(frame)].reset_index(drop=True), frame)


def test_a_folder_of_something_else_is_refused(read, tmp_path):
    with pytest.raises(UserError, match="folder without Parquet files"):
        read(lambda path: path.mkdir(), "parts")
    with pytest.raises(UserError, match=r"t\.csv is not Parquet"):
        read(lambda path: (path / "t.csv").write_text(text()), "parts")
    with pytest.raises(UserError, match="Delta table"):
        read(lambda path: (path / "_delta_log").mkdir(), "parts")


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("Secret,2,1\nAnn,3,0\n", {}),
        ("Secret,Secret,y\nAnn,3,n\n", {}),
        ("Secret,Secret,1\nAnn,3,0\n", {"prepare": "mine:prepare"}),
    ],
)
def test_a_ci_log_quotes_no_row_that_was_taken_for_the_header(read, monkeypatch, content, settings):
    with pytest.raises(UserError, match="Secret"):
        read(content, **settings)
    monkeypatch.setenv("CI", "true")
    with pytest.raises(UserError, match="not shown in CI") as raised:
        read(content, **settings)
    assert "Secret" not in str(raised.value)
