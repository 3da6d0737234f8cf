"""Look for images and texts, for `init`."""

import re
import shlex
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

SAMPLE_ROWS = 1000
# Cells with this many characters and words, on average, are prose.
PROSE_CHARACTERS, PROSE_WORDS = 40, 6


def with_collection(path: Path, given: dict[str, Any]) -> dict[str, Any]:
    """The settings of a domain, with what a folder of images or an .npz says for itself."""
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
        has_classes = table[LABEL].nunique() > 2 and not {"task", "positive", "above"} & set(target)
        found = {"column": LABEL} | ({"task": "multiclass"} if has_classes else {})
        target = found | target if table[LABEL].nunique() > 1 else target
    return {"image": IMAGE} | given | {"target": target}


def unread_media(table: pd.DataFrame) -> list[str]:
    """A notice for each column of a study of the table that evidently holds images or prose."""
    found = {name: "image" for name in table.attrs.get("unnamed", {}) if re.fullmatch("(?i)image|img", name)}
    for name in table:
        cells = [cell.strip() for cell in table[name][:SAMPLE_ROWS].tolist() if isinstance(cell, str)]
        if len(cells := pd.Series([cell for cell in cells if cell], dtype=str)) <= 1:
            continue
        # Chinese and Japanese have no spaces.
        words = cells.str.count("[^\\s\u3040-\u9fff]+|[\u3040-\u9fff]")
        if cells.str.lower().str.endswith(SUFFIXES).mean() > 0.9:
            found[name] = "image"
        elif (
            cells.nunique() > len(cells) / 2
            and words.mean() >= PROSE_WORDS
            and cells.str.encode("utf-8", "replace").map(len).mean() >= PROSE_CHARACTERS
        ):
            found[name] = "text"
    return [
        f"{name!r} seems to hold {medium}s, which this study does not read as such. To audit a model of "
        f"them, run init, with no audit.yml here, and with: {shlex.join([f'--{medium}', name])}"
        for name, medium in found.items()
    ]
