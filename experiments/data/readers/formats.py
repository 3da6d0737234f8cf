"""Detect a file's format by its name, and decompress it."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.data.readers.limits import check_size

FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "text"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".xls": "xls",
    **dict.fromkeys((".parquet", ".pq", ".parq"), "parquet"),
    **dict.fromkeys((".feather", ".ftr", ".arrow", ".arrows", ".ipc"), "arrow"),
}
_PACKINGS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, "zstd"),
    ".zstd": lambda path: pa.input_stream(path, "zstd"),
}
# Any other name is taken for text. These would then get a message about their encoding.
_NOT_READ = r"\.(7z|rar|tar|tgz|pkl|pickle|joblib|frame|npy|h5|ods|xlsb|orc|avro|dta|sav|sas7bdat|rds)"


def open_table(path: Path) -> tuple[IO[bytes], str]:
    """Return the decompressed content as a seekable file, and its format: one of the values of FORMATS.

    The format comes from the name, and is "text" for an unknown suffix. A compressed file is unpacked into
    memory, and a zip archive must hold one table. Raises UserError if the file is damaged, too large, or of a
    known unsupported format. The caller must close the file.
    """
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        # loans.parquet.gzip is most often plain Parquet, named after the packing that it uses inside.
        if file.read(4) == b"PAR1" and _format(path.stem) == "parquet":
            suffix = ".parquet"
    if suffix != ".zip" and suffix not in _PACKINGS:
        kind = _format(path.stem + suffix)
        check_size(size=path.stat().st_size)
        return path.open("rb"), kind
    try:
        if suffix != ".zip":
            kind = _format(path.stem)
            return _unpack(lambda: _PACKINGS[suffix](path)), kind
        with zipfile.ZipFile(path) as archive:
            member = _only_table(archive)
            kind = _format(member.filename)
            return _unpack(lambda: archive.open(member)), kind
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, NotImplementedError) as error:
        raise UserError(
            f"it is damaged, or is not a {suffix} file ({quote_error(error)}). Save it again."
        ) from None


def _format(name: str) -> str:
    """Return a file name's format, by default "text". Raises UserError for a known unsupported one."""
    suffix = Path(name).suffix.lower()
    if suffix == ".npz":
        raise UserError("an .npz file is read only for images. Set image: image, or save the table as CSV.")
    if re.fullmatch(_NOT_READ, suffix):
        raise UserError(f"{suffix} files are not read. Save the table as CSV, Parquet or .xlsx.")
    return FORMATS.get(suffix, "text")


def _unpack(open_packed: Callable[[], IO[bytes]]) -> IO[bytes]:
    """Decompress into memory, calling `open_packed` twice. Raises UserError past the size limit."""
    # Measured first, so that what is past the limit never fills the memory.
    size = 0
    with open_packed() as file:
        while block := file.read(1 << 24):
            size += len(block)
            check_size(size=size)
    with open_packed() as file:
        return io.BytesIO(file.read())


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Return the archive's one table. Raises UserError for none or several, a password, or excess size.

    Hidden files are ignored. CSV and TSV files are preferred to other known formats, and those to any other
    file.
    """
    kinds = {
        item: FORMATS.get(Path(item.filename).suffix.lower())
        for item in archive.infolist()
        if not item.is_dir() and not re.search(r"(^|/)(\.|__MACOSX)", item.filename)
    }
    # A workbook beside a CSV is its codebook, or a copy.
    tables = [item for item in kinds if kinds[item] == "text"] or [item for item in kinds if kinds[item]]
    tables = tables or list(kinds)
    if len(tables) != 1:
        names = ", ".join(item.filename for item in tables[:5]) or "nothing"
        raise UserError(
            f"it must hold one table, but holds {names}. Unpack it, and name the table under data."
        )
    if tables[0].flag_bits & 1:
        raise UserError("it has a password. Unpack it, and name the table under data.")
    check_size(size=tables[0].file_size)
    return tables[0]
