"""Read a table in any of the formats."""

from pathlib import Path

import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.collections import is_collection, read_collection
from auditfolio.experiments.data.readers import arrow
from auditfolio.experiments.data.readers import dataframes as frames
from auditfolio.experiments.data.readers.delimited import read_delimited
from auditfolio.experiments.data.readers.formats import open_table
from auditfolio.experiments.data.readers.skip_rows import SkipRowsError
from auditfolio.experiments.data.readers.sources import sha256
from auditfolio.experiments.data.readers.workbook import read_workbook
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain


def read_table(
    path: Path, domain: Domain, skip_rows_key: str = "skip_rows"
) -> tuple[pd.DataFrame, TableInfo]:
    """Return the table under tidied column names, indexed by spreadsheet row number, and its info.

    Cells of a text file are strings as written, and "" where empty. Other formats keep their types. Raises
    UserError if it cannot be read. `skip_rows_key` is what a message calls the setting in `domain.skip_rows`.
    The rows of a DataFrame, or of a Parquet or Arrow table, are numbered from 1.
    """
    try:
        return _read(path, domain)
    except SkipRowsError as error:
        message = error.message_for(skip_rows_key)
    except UserError as error:
        message = str(error)
    raise UserError(f"{frames.name_of(path) or path.name}: {message}")


def _read(path: Path, domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Read a DataFrame's stand-in, an image collection, a folder of Parquet files, or a single file.

    A folder or .npz file is a collection only if the study has `image`.
    """
    if frames.name_of(path):
        return frames.read_frame(path, domain)
    if domain.image and is_collection(path):
        return read_collection(path, domain.image.column), TableInfo(is_collection=True)
    if path.is_dir():
        return arrow.read_folder(path, domain)
    file, kind = open_table(path)
    with file:
        if kind == "text":
            return read_delimited(file, domain)
        if kind in ("xlsx", "xls"):
            return read_workbook(file, kind, domain)
        return (arrow.read_parquet if kind == "parquet" else arrow.read_feather)(file, domain)


def identify(path: Path, table: pd.DataFrame) -> tuple[str, str]:
    """What the site calls the table that was read from `path`, and its SHA-256.

    A DataFrame is called "a DataFrame", and its values are hashed. Any other table goes by the name of its
    file or folder, whose bytes are hashed.
    """
    name = frames.name_of(path)
    return (name, frames.digest(table)) if name else (path.name, sha256(path))
