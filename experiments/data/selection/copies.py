"""Count the copies among a study's images or texts, and the harm that they could do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditfolio.findings import Finding
from auditfolio.specs.near_copies import CONFLICTING_SHARE, NEAR_COPIES, Copies


@dataclass(frozen=True)
class CopyCounts:
    """The fields of `Copies`, and the number of rows that were compared."""

    rows: int
    copied: int
    conflicting: int
    across_split: int

    @classmethod
    def of(cls, codes: np.ndarray, outcomes: np.ndarray, is_held_out: np.ndarray | None) -> "CopyCounts":
        """Count among rows whose copies share a code. An outcome is NaN where it is unknown.

        `is_held_out` is None unless the study gave the split, since a random one keeps copies together.
        """
        labels = pd.Series(outcomes).groupby(codes)
        has_copy = labels.transform("size") > 1
        is_conflicting = labels.transform("nunique") > 1
        across = 0 if is_held_out is None else np.isin(codes[is_held_out], codes[~is_held_out]).sum()
        return cls(len(codes), int(has_copy.sum()), int(is_conflicting.sum()), int(across))

    def finding(self) -> Finding:
        is_suspect = self.across_split > 0 or self.conflicting >= CONFLICTING_SHARE * self.rows
        return Finding(
            metric=NEAR_COPIES.name,
            value=self.copied / self.rows,
            n=self.rows,
            verdict="suspect" if is_suspect else None,
            detail=Copies(copied=self.copied, conflicting=self.conflicting, across_split=self.across_split),
        )
