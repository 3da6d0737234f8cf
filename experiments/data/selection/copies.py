"""Count the copies among a study's images or texts, and the harm that they could do."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from auditfolio.experiments.data.media import Images, Media
from auditfolio.findings import Finding
from auditfolio.specs.near_copies import CONFLICTING_SHARE, LISTING, NEAR_COPIES, Copies


@dataclass(frozen=True)
class CopyCounts:
    """The fields of `Copies`, and the number of rows that were compared."""

    rows: int
    copied: int
    conflicting: int
    across_split: int
    # A private list of the groups of copies, as JSON.
    listing: bytes = field(default=b"[]", repr=False)

    @classmethod
    def of(
        cls, codes: np.ndarray, outcomes: np.ndarray, is_held_out: np.ndarray | None, names: np.ndarray
    ) -> "CopyCounts":
        """Count among rows whose copies share a code. An outcome is NaN where it is unknown.

        `is_held_out` is None unless the study gave the split, since a random one keeps copies together.
        `names` identify the rows to the table's owner.
        """
        labels = pd.Series(outcomes).groupby(codes)
        has_copy = labels.transform("size") > 1
        is_conflicting = labels.transform("nunique") > 1
        across = 0 if is_held_out is None else np.isin(codes[is_held_out], codes[~is_held_out]).sum()
        groups = [
            {"labels_differ": bool(is_conflicting[rows[0]]), "copies": names[rows].tolist()}
            for rows in has_copy[has_copy].groupby(codes[has_copy]).groups.values()
        ]
        listing = json.dumps(groups, indent=1, ensure_ascii=False).encode()
        return cls(len(codes), int(has_copy.sum()), int(is_conflicting.sum()), int(across), listing)

    def files(self, folder: str) -> dict[str, bytes]:
        """Return the listing as a file to save in `folder`, or nothing if there are no copies."""
        return {f"{folder}/{LISTING}": self.listing} if self.copied else {}

    def finding(self) -> Finding:
        is_suspect = self.across_split > 0 or self.conflicting >= CONFLICTING_SHARE * self.rows
        return Finding(
            metric=NEAR_COPIES.name,
            value=self.copied / self.rows,
            n=self.rows,
            verdict="suspect" if is_suspect else None,
            detail=Copies(copied=self.copied, conflicting=self.conflicting, across_split=self.across_split),
        )


def row_names(numbers: pd.Index, unread: np.ndarray, media: Media) -> np.ndarray:
    """Return a name for each row: "row N", or its image's path from the folder that holds all the images."""
    names = np.array([f"row {number}" for number in numbers], object)
    sources = media.sources if isinstance(media, Images) else ()
    rows = np.flatnonzero(~unread)
    if paths := {rows[index]: source for index, source in enumerate(sources) if isinstance(source, Path)}:
        folder = os.path.commonpath([path.absolute().parent for path in paths.values()])
        names[list(paths)] = [path.absolute().relative_to(folder).as_posix() for path in paths.values()]
    return names
