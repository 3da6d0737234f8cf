"""Read Parquet files, folders of them, and Feather."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pandas as pd

# Teaches Arrow the intervals and periods of pandas, which would otherwise be records and numbers.
import pandas.core.arrays.arrow.extension_types
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.data.readers.dataframes import tidy_frame, why_type_is_unread
from auditfolio.experiments.data.readers.limits import check_size
from auditfolio.experiments.data.readers.naming import is_among
from auditfolio.experiments.data.readers.sources import files_in
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain


def read_parquet(file: IO[bytes], domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Return a Parquet file's tidied table and its info. Raises UserError if it is damaged or too large.

    Binary and nested columns are left unread, except the images.
    """
    with _as_user_error("a Parquet file"):
        (table,), unread = _read_parts([file], domain)
        return _tidy(table, unread, domain)


def read_folder(folder: Path, domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Read the Parquet files at any depth as one table. Folders such as `year=2024` give a column.

    Files and folders whose names start with `.` or `_` are skipped. Raises UserError for a Delta table, for a
    folder with no files, and if any other file is not Parquet. Rows follow the sorted order of the files. A
    column that some files lack is missing in their rows, and a column in the files takes precedence over a
    folder's of the same name.
    """
    if (folder / "_delta_log").exists():
        raise UserError("it is a Delta table, whose files also hold deleted rows. Export it as Parquet.")
    steps = {file: file.relative_to(folder).parts for file in files_in(folder)}
    files = [file for file in steps if not any(re.match(r"\.|_[^=]*$", step) for step in steps[file])]
    if not files:
        raise UserError("it is a folder without Parquet files. Name the table itself under data.")
    for file in files:
        with file.open("rb") as content:
            if content.read(4) != b"PAR1":
                raise UserError(
                    f"a folder is read as one Parquet table, but {file.name} is not Parquet. "
                    "Move that file away, or name the table itself under data."
                )
    with _as_user_error("a Parquet table"):
        parts, unread = _read_parts(files, domain)
        table = pa.concat_tables(parts, promote_options="permissive")
        file_of_row = pa.concat_arrays([pa.repeat(index, len(part)) for index, part in enumerate(parts)])
        for name, values in _partitions([steps[file][:-1] for file in files]).items():
            if name not in table.column_names:
                table = table.append_column(name, values.take(file_of_row))
        return _tidy(table, unread, domain)


def read_feather(file: IO[bytes], domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Read Arrow's IPC format, as a file or as a stream.

    Binary and nested columns are left unread, except the images. Raises UserError if it is damaged or too
    large.
    """
    with _as_user_error("a Feather or Arrow file"):
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
        batches = []
        rows = 0
        size = 0
        for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
            # The batches share their dictionaries.
            size += sum(
                getattr(column, "indices", column).get_total_buffer_size() for column in batch.columns
            )
            rows += len(batch)
            check_size(rows, batch.num_columns, size)
            batches.append(batch)
        table = pa.Table.from_batches(batches, reader.schema)
        unread = _unread(reader.schema, domain)
        table = _with_stand_ins(table.drop_columns(list(unread)), reader.schema, unread)
        return _tidy(table, unread, domain)


@contextmanager
def _as_user_error(what: str) -> Iterator[None]:
    """Turn Arrow's and the system's read errors into a UserError that names the format `what`."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"it is not {what} that can be read ({quote_error(error)}). Save it again.") from None


def _unread(schema: pa.Schema, domain: Domain) -> dict[str, str]:
    """Return the binary and nested columns with the reason to skip each, except the column of images."""
    images = [domain.image.column] if domain.image else []
    return {
        field.name: reason
        for field in schema
        if (reason := why_type_is_unread(field.type)) and not is_among(field.name, images)
    }


def _with_stand_ins(table: pa.Table, schema: pa.Schema, unread: dict[str, str]) -> pa.Table:
    """Return the table with null columns where the unread ones were, since `rename` counts positions."""
    for index, field in enumerate(schema):
        if field.name in unread and why_type_is_unread(field.type):
            table = table.add_column(index, field.name, pa.nulls(len(table)))
    return table


def _read_parts(files: Sequence[Path | IO[bytes]], domain: Domain) -> tuple[list[pa.Table], dict[str, str]]:
    """Each file's table, and the columns that were not read. All are measured before any is unpacked.

    An unread column is replaced by one of nulls. Raises UserError if the files together pass a size limit.
    """
    rows = 0
    size = 0
    for file in files:
        with pq.ParquetFile(file) as part:
            rows += part.metadata.num_rows
            check_size(rows, len(part.schema_arrow))
            for n_bytes in _sizes(part, file, domain):
                size += n_bytes
                check_size(size=size)
    tables = []
    unread: dict[str, str] = {}
    for file in files:
        with pq.ParquetFile(file) as part:
            schema = part.schema_arrow
            skipped = _unread(schema, domain)
            unread |= skipped
            wanted = [name for name in schema.names if name not in skipped] if skipped else None
            tables.append(_with_stand_ins(part.read(wanted), schema, skipped))
    return tables, unread


def _sizes(part: pq.ParquetFile, file: Path | IO[bytes], domain: Domain) -> Iterator[int]:
    """Yield byte counts that add up to a Parquet file's unpacked size.

    Its metadata counts each repeated text only once, so text columns are measured. Unread columns are not
    counted. Raises UserError at once if the metadata alone passes the size limit.
    """
    metadata = part.metadata
    schema = part.schema_arrow
    read = set(schema.names) - set(_unread(schema, domain))
    read |= {f"{name}.bytes" for name in read if domain.image}
    chunks = [
        chunk
        for group in map(metadata.row_group, range(metadata.num_row_groups))
        for chunk in map(group.column, range(metadata.num_columns))
        if chunk.path_in_schema in read
    ]
    categories = {field.name for field in schema if pa.types.is_dictionary(field.type)}
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"} - categories
    texts -= {field.name for field in schema if pa.types.is_decimal(field.type)}
    check_size(size=sum(chunk.total_uncompressed_size for chunk in chunks))
    yield sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema not in texts)
    # Delta encodings cannot be read as a dictionary, so those are unpacked, a few rows at a time.
    deltas = texts & {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    with pq.ParquetFile(file, metadata=metadata, read_dictionary=list(texts - deltas)) as packed:
        for names, rows in ((texts - deltas, 1 << 20), (deltas, 256)):
            if not names:
                continue
            for batch in packed.iter_batches(rows, columns=list(names)):
                yield from map(_text_bytes, batch.columns)


def _text_bytes(column: pa.Array) -> int:
    """Return a column's size in bytes, with dictionary-encoded texts expanded."""
    if pa.types.is_struct(column.type):
        return sum(map(_text_bytes, column.flatten()))
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)


def _partitions(folders: list[tuple[str, ...]]) -> dict[str, pa.Array]:
    """Return, for each Hive partition column such as `year=2024`, its value in each file.

    A column holds integers if all its values are such, and otherwise text. It is null for a file outside its
    folders, and for Hive's default partition. `folders` holds the folder names on each file's path. A value
    such as `01` counts as text.
    """
    pairs = [[step.split("=", 1) for step in steps if "=" in step] for steps in folders]
    keys = [{unquote(name): unquote(value) for name, value in pair} for pair in pairs]
    columns = {}
    for name in dict.fromkeys(name for key in keys for name in key):
        texts = [None if key.get(name) == "__HIVE_DEFAULT_PARTITION__" else key.get(name) for key in keys]
        whole = all(text is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts)
        columns[name] = pa.array(texts, pa.string()).cast(pa.int64() if whole else pa.string())
    return columns


def _tidy(table: pa.Table, unread: dict[str, str], domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Convert an Arrow table to pandas, and apply `tidy_frame`.

    The `unread` columns are placeholders, and are dropped with their reasons recorded in the info. An index
    that pandas saved becomes columns if it has a name.
    """
    metadata: dict[str, Any] | None = table.schema.pandas_metadata
    for column in metadata["columns"] if metadata else ():
        # Or pandas would give a stand-in the type of the column that it stands for.
        if column.get("field_name") in unread:
            column["numpy_type"] = "object"
    table = table.replace_schema_metadata({"pandas": json.dumps(metadata)} if metadata else None)
    return tidy_frame(_with_signed_indices(table).to_pandas(), domain, unread)


def _with_signed_indices(table: pa.Table) -> pa.Table:
    """Cast Polars' unsigned dictionary indices to signed, which older pyarrow needs to convert to pandas."""
    for index, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and pa.types.is_unsigned_integer(field.type.index_type):
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(index, field.with_type(signed), table.column(index).cast(signed))
    return table
