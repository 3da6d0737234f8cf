"""What a reader learns about a table, besides its cells."""

from collections.abc import Hashable
from dataclasses import dataclass, field

# The column that says whose each DICOM file is. It holds digests, and is never shown.
DICOM_PATIENT = "DICOM PatientID"


@dataclass(frozen=True, kw_only=True, slots=True)
class TableInfo:
    """The kind of source that a table came from, and what became of its columns."""

    # Each column's name as the source had it, by its tidied name.
    original_names: dict[str, Hashable] = field(default_factory=dict)
    # Why each column that has no name, or cannot be read, was left out.
    unread_columns: dict[str, str] = field(default_factory=dict)
    # The delimiter of a text file. None for any other source.
    separator: str | None = None
    is_workbook: bool = False
    is_polars: bool = False
    # The rows are images that came with no table: a folder of them, or an .npz file.
    is_collection: bool = False
    has_dicom: bool = False
    # The columns that were made from the tags of DICOM files.
    tag_columns: tuple[str, ...] = ()
