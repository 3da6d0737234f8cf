"""Pass values between two Python processes whose versions of Python, NumPy and pandas may differ.

The pickles of NumPy and pandas do not load across their major versions. So arrays and tables travel as plain
values, and each side rebuilds them with its own libraries.
"""

from __future__ import annotations

import io
import pickle
import struct
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import IO, Any

# The name under which a model's environment loads auditfolio, so that it hides no copy that is installed
# there.
HOSTED_NAME = "_auditfolio"
# The first line of the host's output that is not the interpreter's own.
GREETING = b"auditfolio model host\n"
_LENGTH = struct.Struct("<Q")


def encode(value: Any) -> bytes:
    """Pickle a value, with its arrays, tables and paths as plain values that `decode` rebuilds.

    A DataFrame loses its index, NumPy scalars become Python ones, and NA and NaT become None. A lone Series
    is pickled as usual.
    """
    file = io.BytesIO()
    _Pickler(file, protocol=4).dump(value)
    return file.getvalue()


def decode(message: bytes) -> Any:
    return _Unpickler(io.BytesIO(message)).load()


def send(stream: IO[bytes], message: bytes) -> None:
    """Write a message after its length, and flush the stream."""
    stream.write(_LENGTH.pack(len(message)))
    stream.write(message)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """The next message. Raises EOFError if the other process has ended."""
    header = stream.read(_LENGTH.size)
    if len(header) < _LENGTH.size:
        raise EOFError
    (length,) = _LENGTH.unpack(header)
    message = stream.read(length)
    if len(message) < length:
        raise EOFError
    return message


class _Unpickler(pickle.Unpickler):
    """Finds auditfolio's classes and functions under the name that the package has in this process."""

    def find_class(self, module: str, name: str) -> Any:
        """Find a class or function, reading either of auditfolio's package names as the one in use here."""
        package, dot, rest = module.partition(".")
        if package in ("auditfolio", HOSTED_NAME):
            module = __name__.partition(".")[0] + dot + rest
        return super().find_class(module, name)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Reduce paths and NumPy and pandas values to plain ones; return NotImplemented for anything else."""
        if isinstance(value, PurePath):
            return _path, (str(value),)
        library = type(value).__module__.partition(".")[0]
        if library == "numpy":
            return _reduce_numpy(value)
        if library == "pandas":
            return _reduce_pandas(value)
        return NotImplemented


def _reduce_numpy(value: Any) -> Any:
    """Return the pickle reduction of a NumPy scalar or array; NotImplemented for anything else.

    A scalar arrives as the plain Python value.
    """
    import numpy as np

    if isinstance(value, np.generic):
        return _same, (value.item(),)
    if not isinstance(value, np.ndarray):
        return NotImplemented
    if value.dtype.hasobject:
        return _object_array, (value.ravel().tolist(), value.shape)
    return _array, (value.dtype.str, value.shape, value.tobytes())


def _reduce_pandas(value: Any) -> Any:
    """Return the pickle reduction of a DataFrame, NA, NaT, Timestamp or Interval.

    A DataFrame loses its index. NA and NaT arrive as None, and a Timestamp as a datetime. Anything else, such
    as a Series or a Timedelta, gives NotImplemented.
    """
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        columns = {name: _Column(value[name]) for name in value.columns}
        return table_of, (columns,)
    if value is pd.NA or value is pd.NaT:
        return _same, (None,)
    if isinstance(value, pd.Timestamp):
        return _same, (value.to_pydatetime(),)
    if isinstance(value, pd.Interval):
        return _interval, (value.left, value.right, value.closed)
    return NotImplemented


class _Column:
    """Holds a Series for pickling. Only its values and dtype travel, and not its index or name.

    It arrives as a Series, or as a NumPy array where there is no pandas.
    """

    def __init__(self, series: Any) -> None:
        self.series = series

    def __reduce__(self) -> Any:
        """Return a reduction that keeps the Series' values and dtype, but neither its index nor its name."""
        import numpy as np
        import pandas as pd

        series = self.series
        dtype = series.dtype
        if isinstance(dtype, np.dtype):
            return _plain_column, (series.to_numpy(),)
        if isinstance(dtype, pd.CategoricalDtype):
            levels = _Column(pd.Series(dtype.categories))
            return _categorical_column, (series.cat.codes.to_numpy(), levels, dtype.ordered)
        if isinstance(dtype, pd.DatetimeTZDtype):
            return _zoned_column, (series.dt.tz_convert(None).to_numpy(), str(dtype.tz))
        codes, levels = pd.factorize(series)
        return _coded_column, (codes, levels.tolist(), str(dtype))


def _plain_column(values: Any) -> Any:
    """Rebuild a column of a NumPy type: as a Series, or as the array itself where there is no pandas.

    Before pandas 3, dates and durations are converted to nanoseconds.
    """
    if not has_pandas():
        return values
    import pandas as pd

    # Before version 3, pandas parsed every date to nanoseconds, and a model may count in those.
    if values.dtype.kind in "mM" and _is_before_pandas_3():
        values = values.astype(f"{values.dtype.kind}8[ns]")
    return pd.Series(values, dtype=values.dtype)


def _categorical_column(codes: Any, levels: Any, ordered: bool) -> Any:
    """Rebuild a categorical Series; or an array of its values, where there is no pandas."""
    if not has_pandas():
        return _coded_column(codes, levels.tolist(), "str")
    import pandas as pd

    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered))


def _zoned_column(utc: Any, zone: str) -> Any:
    """Rebuild a Series of times in `zone`; or an array of times in UTC, where there is no pandas."""
    column = _plain_column(utc)
    return column.dt.tz_localize("UTC").dt.tz_convert(zone) if has_pandas() else column


def _coded_column(codes: Any, levels: list[Any], dtype: str) -> Any:
    """Rebuild a Series of text or of a nullable type; or an array of objects, where there is no pandas.

    The code of a missing value is -1. Before pandas 3, text has the dtype `object`.
    """
    values = _object_array([*levels, float("nan")], (len(levels) + 1,))[codes]
    if not has_pandas():
        return values
    import pandas as pd

    # Before version 3, pandas held text as objects, and `str` would turn a missing value into "nan".
    return pd.Series(values, dtype=object if dtype == "str" and _is_before_pandas_3() else dtype)


def has_pandas(_adapter: object = None) -> bool:
    """Whether pandas is installed here. The unused argument lets `Adapter.run` call it."""
    return find_spec("pandas") is not None


def _is_before_pandas_3() -> bool:
    import pandas as pd

    return int(pd.__version__.partition(".")[0]) < 3


def table_of(columns: dict[Any, Any]) -> Any:
    """A DataFrame of these columns; or `Columns`, where there is no pandas."""
    if not has_pandas():
        return Columns(columns)
    import pandas as pd

    return pd.DataFrame(columns)


class Columns:
    """A table for an environment without pandas. A model may take a column by name, or all as a matrix."""

    def __init__(self, columns: dict[Any, Any]) -> None:
        self._columns = columns
        self.shape = len(next(iter(columns.values()))), len(columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, name: Any) -> Any:
        return self._columns[name]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """Return the columns side by side, as a new 2-D array of one common type. `copy` is ignored."""
        import numpy as np

        return np.asarray(np.column_stack(list(self._columns.values())), dtype)


def _array(dtype: str, shape: tuple[int, ...], content: bytes) -> Any:
    """Rebuild an array from its bytes, as a writable copy."""
    import numpy as np

    return np.frombuffer(content, dtype).reshape(shape).copy()


def _object_array(items: list[Any], shape: tuple[int, ...]) -> Any:
    """Rebuild an array of objects from its flat list of items."""
    import numpy as np

    array = np.empty(len(items), object)
    array[:] = items
    return array.reshape(shape)


def _interval(left: Any, right: Any, closed: str) -> Any:
    """Rebuild a pandas Interval. Unlike a column, it needs pandas in the receiving process."""
    import pandas as pd

    return pd.Interval(left, right, closed)


def _path(text: str) -> Path:
    return Path(text)


def _same(value: Any) -> Any:
    return value
