"""Pictures side by side, as one exhibit."""

import re
from dataclasses import dataclass

from markupsafe import Markup

# A longer row of pictures wraps.
MAX_COLUMNS = 6


@dataclass(frozen=True)
class Picture:
    """A PNG image with its caption and overlays."""

    # In base 64, as the artifact holds it. With None, only the caption is shown.
    png: str | None
    caption: str = ""
    # A region to outline: its left, top, right and bottom, as shares of the width and height.
    box: tuple[float, float, float, float] | None = None
    # A warning to write across it.
    doubt: str = ""

    @property
    def source(self) -> Markup:
        """The image as a data URL. `png` must be set."""
        assert self.png and re.fullmatch(r"[A-Za-z0-9+/=]+", self.png)
        return Markup(f"data:image/png;base64,{self.png}")

    @property
    def inset(self) -> Markup:
        """The box as a CSS `inset` value. `box` must be set."""
        assert self.box
        left, top, right, bottom = self.box
        return Markup(" ".join(f"{share:.1%}" for share in (top, 1 - right, 1 - bottom, left)))


@dataclass(frozen=True)
class Gallery:
    """Rows of pictures, each with a label that may be empty.

    The title states what the pictures show, and the note how to read them.
    """

    title: str
    rows: list[tuple[str, list[Picture]]]
    note: str = ""

    @property
    def columns(self) -> int:
        """The number of pictures that stand side by side on a wide screen."""
        return min(MAX_COLUMNS, max(len(pictures) for _, pictures in self.rows))
