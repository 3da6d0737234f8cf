"""The settings that say where a supplied model is, and how to open it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class ModelSource(NamedTuple):
    """A plain copy of part of a study's `ModelSettings`, for an environment that lacks pydantic."""

    # The study's folder, in which the user's modules are sought first.
    folder: Path
    # "table", "image" or "text".
    medium: str
    file: Path | None
    python: str | None
    huggingface: str | None
    preprocess: str | None
    head: str | None
    threshold: float | None
    trusted: list[str]
    missing: float | str | None
    trees: str | None
    # The time at which a survival model's risk is read, if the study has one.
    horizon: float | None = None
    production_scores: str | None = None
