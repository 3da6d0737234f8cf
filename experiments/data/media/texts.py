"""A column of texts."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.near_copies import text_groups
from auditfolio.experiments.data.parsing.spelling import as_text

MAX_CHARACTERS = 100_000
# Two people may well write the same short text. A longer one that repeats is a copy.
SHORTEST_COPY = 30


@dataclass(frozen=True)
class Texts:
    """The text of each row in use, indexed by `Rows.places`."""

    column: str
    texts: tuple[str, ...]

    @classmethod
    def of(cls, cells: pd.Series) -> "Texts":
        """Return the cells' texts untidied, since a model may tell apart what tidying would not.

        A missing cell is an empty text. Raises UserError if a text is too long.
        """
        texts = tuple(
            cell if isinstance(cell, str) else as_text(cell) for cell in cells.astype(object).fillna("")
        )
        for row, text in zip(cells.index, texts, strict=True):
            if len(text) > MAX_CHARACTERS:
                raise UserError(
                    f"text: row {row} of {cells.name!r} has {len(text):,} characters, and the limit is "
                    f"{MAX_CHARACTERS:,}. Shorten it, or leave the row out."
                )
        return cls(str(cells.name), texts)

    @property
    def is_empty(self) -> np.ndarray:
        """A mask of the texts that are blank."""
        return np.array([not text.strip() for text in self.texts], bool)

    @property
    def copies(self) -> np.ndarray:
        """A code for each row, shared by exact and near copies of at least SHORTEST_COPY characters."""
        keys = [text if len(text) >= SHORTEST_COPY else index for index, text in enumerate(self.texts)]
        exact, distinct = pd.factorize(pd.Series(keys, dtype=object))
        return np.asarray(text_groups([key if isinstance(key, str) else "" for key in distinct])[exact])

    @property
    def digest(self) -> str:
        """The SHA-256 of all texts, in order."""
        return hashlib.sha256("\0".join(self.texts).encode(errors="surrogatepass")).hexdigest()

    def take(self, indices: np.ndarray) -> "Texts":
        """Return the Texts at these indices."""
        return Texts(self.column, tuple(self.read(indices)))

    def read(self, indices: np.ndarray) -> list[str]:
        """Return the strings at these indices."""
        return [self.texts[index] for index in indices.tolist()]
