"""Take in a DataFrame, with its types and values untouched."""

import hashlib
import pickle
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.data.readers.limits import check_size
from auditfolio.experiments.data.readers.naming import is_among, leave_unread, name_columns
from auditfolio.experiments.data.readers.skip_rows import SkipRowsError
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.study import Domain

BINARY = "it holds binary data"
NESTED = "it holds lists or records"
# Unpickling runs code, so only a file that this process has just written is ever unpickled.
_frame_names: dict[Path, str] = {}


@contextmanager
def as_table_source(frame: Any, setting: str, folder: Path) -> Iterator[str]:
    """Pickle a pandas or Polars frame into `folder`, and yield a path that stands for it within the block.

    `setting` is the study key that it fills. Raises UserError if it is no frame or cannot be pickled. A
    LazyFrame is collected. The file is not deleted afterwards, but is no longer recognised.
    """
    packages = {kind.__module__.partition(".")[0]: kind.__name__ for kind in reversed(type(frame).__mro__)}
    polars = packages.get("polars") in ("DataFrame", "LazyFrame")
    if polars:
        frame = frame.lazy().collect().to_pandas()
    if not isinstance(frame, pd.DataFrame):
        raise UserError(
            f"{setting} must be a pandas or Polars DataFrame, not "
            f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}."
        )
    path = folder / f"{setting}.frame"
    try:
        with path.open("wb") as file:
            cloudpickle.dump((pd.DataFrame(frame), polars), file)
    # A PIL image is read only now, and may be damaged.
    except (pickle.PicklingError, TypeError, OSError) as error:
        raise UserError(
            f"{setting} cannot be pickled ({quote_error(error)}). Drop the column that holds such objects."
        ) from None
    _frame_names[path] = "a DataFrame" if setting == "data" else f"a DataFrame ({setting})"
    try:
        yield str(path)
    finally:
        del _frame_names[path]


def name_of(path: Path) -> str | None:
    """What to call the frame that `path` stands for. None for any other path."""
    return _frame_names.get(path)


def read_frame(path: Path, domain: Domain) -> tuple[pd.DataFrame, TableInfo]:
    """Return the tidied frame behind a path from `as_table_source`.

    Its info records whether it was a Polars frame. Raises UserError past a size limit, or as `tidy_frame`
    does.
    """
    assert path in _frame_names
    with path.open("rb") as file:
        frame, polars = pickle.load(file)
    check_size(*frame.shape)
    table, info = tidy_frame(frame, domain, {})
    return table, replace(info, is_polars=polars)


def tidy_frame(frame: pd.DataFrame, domain: Domain, unread: dict[str, str]) -> tuple[pd.DataFrame, TableInfo]:
    """Return the frame with tidy column names, rows numbered from 1, and any named index as columns.

    Unnamed, binary and nested columns are left out, except the images. `unread` gives the reason for each
    column that is only a placeholder. The `attrs` of `frame` are cleared in place. Raises UserError if it has
    no rows, if a needed column is unreadable, or if the study sets `skip_rows` or `header`. An index level
    that has the name of a column is dropped.
    """
    if domain.skip_rows:
        raise SkipRowsError(lambda key: f"{key} is for text files and sheets. For this table, use leave_out.")
    if domain.header:
        raise UserError("header is for text files and sheets. For this table, use rename.")
    if not len(frame):
        raise UserError("it has no rows.")
    # pandas would copy the user's metadata at every step, and into saved models.
    frame.attrs = {}
    levels = [
        position for position, name in enumerate(frame.index.names) if name is not None and name not in frame
    ]
    if levels:
        index = [pd.Series(frame.index.get_level_values(position)) for position in levels]
        frame = pd.concat([*index, frame.reset_index(drop=True)], axis=1)
    names = frame.columns.tolist()
    frame = frame.set_axis(range(len(names)), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    reasons = {
        position: unread.get(str(name)) or _why_unread(frame[position]) for position, name in enumerate(names)
    }
    table, info, positions = name_columns(frame, names, domain)
    # A cell of the images' column may be an array, or a file's content.
    images = [domain.image.column] if domain.image else []
    left_out = {
        name: reason
        for name, position in positions.items()
        if (reason := reasons[position]) and (names[position] in unread or not is_among(name, images))
    }
    return leave_unread(table, info, left_out, domain)


def why_type_is_unread(kind: pa.DataType) -> str | None:
    """Return BINARY or NESTED if a column of this Arrow type cannot be read, or None if it can.

    A dictionary type is judged by the type of its values.
    """
    if pa.types.is_dictionary(kind):
        return why_type_is_unread(kind.value_type)
    if pa.types.is_nested(kind):
        return NESTED
    return BINARY if "binary" in str(kind) else None


def _why_unread(cells: pd.Series) -> str | None:
    """Return why a column cannot be read (it is binary or nested), or None if it can.

    One such cell is enough. Any unhashable cell counts as nested, but a tuple does not.
    """
    if isinstance(cells.dtype, pd.ArrowDtype):
        return why_type_is_unread(cells.dtype.pyarrow_dtype)
    kinds = set(map(type, cells.to_numpy())) if cells.dtype == object else set()
    if any(issubclass(kind, bytes | bytearray | memoryview) for kind in kinds):
        return BINARY
    return None if all(issubclass(kind, Hashable) for kind in kinds) else NESTED


def digest(table: pd.DataFrame) -> str:
    """A SHA-256 that equal tables share, which their pickles do not.

    It covers the columns' names, types and values in order, but not the index.
    """
    whole = hashlib.sha256()
    for name, cells in table.items():
        levels = (cells.cat.categories.tolist(), cells.cat.ordered) if cells.dtype == "category" else None
        whole.update(repr((name, str(cells.dtype), levels)).encode())
        # pandas would hash 1 and "1" alike.
        values = cells.map(_content) if cells.dtype == object else cells
        whole.update(pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes())
    return whole.hexdigest()


def _content(cell: object) -> str:
    """Return a cell's repr for hashing, or a digest for an array or image, whose repr omits pixels."""
    if isinstance(cell, np.ndarray | Image.Image):
        # A damaged image is named later.
        with suppress(OSError, ValueError):
            # The same bytes make another picture in another shape, type or palette.
            form = (
                (cell.shape, cell.dtype.str)
                if isinstance(cell, np.ndarray)
                else (cell.size, cell.mode, cell.getpalette())
            )
            return hashlib.sha256(repr(form).encode() + cell.tobytes()).hexdigest()
    return repr(cell)
