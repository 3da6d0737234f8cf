"""Detect images and texts in the data, for `init`."""

import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.collections import (
    IMAGE,
    LABEL,
    SUFFIXES,
    is_collection,
    read_collection,
)
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.personal.identifiers import why_personal
from auditfolio.experiments.data.readers.naming import is_among
from auditfolio.experiments.data.readers.sources import locate
from auditfolio.experiments.data.readers.tables import fetch
from auditfolio.experiments.data.table_info import TableInfo
from auditfolio.specs.image_shortcuts import MAX_SOURCES, SOURCE_COLUMNS
from auditfolio.specs.tasks import MULTICLASS
from auditfolio.study import Domain

SAMPLE_ROWS = 1000
# Cells with this many characters and words, on average, are prose.
PROSE_CHARACTERS = 40
PROSE_WORDS = 6


def with_collection(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    """Return a domain's settings, with the image column and target implied by an image folder or .npz.

    Settings in `given` take precedence. A target is implied only by two or more labels, and is multiclass for
    more than two unless `given` says otherwise. Other paths, or a `text` setting, leave `given` unchanged.
    Raises UserError if the collection cannot be read, or holds the working folder. `given` is never modified.
    It must have a `target`, which is filled in only if it is a dict without a `column`.
    """
    if not (path.exists() and is_collection(path)) or "text" in given:
        return given
    if Path.cwd().is_relative_to(path.resolve()):
        raise UserError(
            "The study and its site would lie among the images. Run init from outside their folder."
        )
    try:
        table = read_collection(path, IMAGE)
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from None
    target = given["target"]
    if isinstance(target, dict) and "column" not in target and LABEL in table:
        is_multiclass = table[LABEL].nunique() > 2 and not {"task", "positive", "above"} & set(target)
        inferred = {"column": LABEL} | ({"task": MULTICLASS.name} if is_multiclass else {})
        if table[LABEL].nunique() > 1:
            target = inferred | target
    return {"image": IMAGE} | given | {"target": target}


def likely_strata(cells: Cells) -> list[str]:
    """Return the columns of a study of images that name a site or a scanner, if they vary and may be shown.

    It is empty if the study already has strata.
    """
    if cells.domain.strata or not cells.domain.image:
        return []
    columns = {name: cells.category(name) for name in cells.table if is_among(name, SOURCE_COLUMNS)}
    return [
        name
        for name, values in columns.items()
        if 1 < values.nunique() <= MAX_SOURCES
        and name != cells.domain.target.column
        and not why_personal(name, values, cells)
    ]


def reads_dicom(domain: Domain, folder: Path) -> bool:
    """Whether the domain has DICOM images. A table that is absent or unreadable is taken to have none.

    Nothing is downloaded.
    """
    if not domain.image:
        return False
    for source in (domain.data, domain.test_data):
        with suppress(UserError):
            if source and source.file:
                locate(source, folder, None, download=False)
                if fetch(source, domain, folder, None, {}).info.has_dicom:
                    return True
    return False


def unread_media(table: pd.DataFrame, info: TableInfo) -> list[str]:
    """Return a notice for each column of the table that seems to hold images or prose.

    Images are file names with an image's suffix, or an unread column named `image` or `img`. Prose is long
    and mostly distinct text. Only the first SAMPLE_ROWS rows are examined.
    """
    media = {name: "image" for name in info.unread_columns if re.fullmatch("(?i)image|img", name)}
    for name in table:
        stripped = [cell.strip() for cell in table[name][:SAMPLE_ROWS].tolist() if isinstance(cell, str)]
        cells = pd.Series([cell for cell in stripped if cell], dtype=str)
        if len(cells) <= 1:
            continue
        # Chinese and Japanese have no spaces.
        words = cells.str.count("[^\\s\u3040-\u9fff]+|[\u3040-\u9fff]")
        if cells.str.lower().str.endswith(SUFFIXES).mean() > 0.9:
            media[name] = "image"
        elif (
            cells.nunique() > len(cells) / 2
            and words.mean() >= PROSE_WORDS
            and cells.str.encode("utf-8", "replace").map(len).mean() >= PROSE_CHARACTERS
        ):
            media[name] = "text"
    return [
        f"{name!r} seems to hold {medium}s, which this study does not read as such. To audit a model of "
        f"them, run init, with no audit.yml here, and with: {shlex.join([f'--{medium}', name])}"
        for name, medium in media.items()
    ]
