"""Inverse probability of censoring weights (IPCW) for an outcome at a horizon.

A row whose outcome is known is weighted by 1 over the probability of remaining uncensored until then (Robins
and Rotnitzky, 1992). That probability is the Kaplan-Meier estimate with censoring as the event. The weighted
rate of events then equals the Kaplan-Meier risk or, with competing events, the Aalen-Johansen one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from auditfolio.privacy_limits import MIN_PEOPLE

# If nobody is followed to the horizon, the outcomes of the last people at risk cannot be estimated. A group
# has no usable outcomes if they are more than this share of it.
MAX_UNIDENTIFIED = 0.1
# The significance level at which censoring counts as differing between groups.
CENSORING_ALPHA = 0.001


@dataclass(frozen=True)
class FollowUp:
    """How long each row was observed. All arrays have shape (rows,)."""

    # The time of the event or of censoring, or else the horizon. NaN if the row lacks an event or a time.
    time: np.ndarray
    # Follow-up ended before the horizon, with no event.
    is_censored: np.ndarray
    horizon: float
    # The group codes of each column between whose groups the censoring differs, by the column's name.
    differs_by: dict[str, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, which: np.ndarray) -> "FollowUp":
        differs_by = {name: codes[which] for name, codes in self.differs_by.items()}
        return FollowUp(self.time[which], self.is_censored[which], self.horizon, differs_by)

    def scattered(self, mask: np.ndarray) -> "FollowUp":
        """Return the follow-up of a longer table, in which `mask` marks these rows. The others have none."""
        time = np.full(len(mask), np.nan)
        time[mask] = self.time
        is_censored = np.zeros(len(mask), bool)
        is_censored[mask] = self.is_censored
        return FollowUp(time, is_censored, self.horizon)

    @property
    def is_known(self) -> np.ndarray:
        """A mask of the rows whose outcome at the horizon is known."""
        return np.asarray(~np.isnan(self.time) & ~self.is_censored)


def censoring_weights(follow_up: FollowUp, sampling: np.ndarray) -> np.ndarray:
    """Return each row's censoring weight, which is 0 if it is censored. No time may be missing.

    `sampling` holds the rows' sampling weights. An event precedes a censoring at the same time.
    """
    codes = np.unique(follow_up.time, return_inverse=True)[1]
    leaving = np.bincount(codes, sampling)
    censored = np.bincount(codes, sampling * follow_up.is_censored)
    later = np.append(np.cumsum(leaving[:0:-1])[::-1], 0)
    hazards = censored[:-1] / (censored + later)[:-1]
    uncensored_before = np.append(1, np.cumprod(1 - hazards))
    return np.where(follow_up.is_censored, 0, 1 / uncensored_before[codes])


def needs_own_weights(follow_up: FollowUp, codes: np.ndarray) -> bool:
    """Whether figures for everyone should use censoring weights that are estimated within these groups.

    The censoring must differ between them, by a log-rank test. Each group of MIN_PEOPLE rows must also have
    that many who reach the horizon or else no censored row, since its weights would otherwise be extreme.
    """
    observed = ~np.isnan(follow_up.time)
    own = follow_up[observed]
    groups = np.unique(codes[observed], return_inverse=True)[1]
    censored = np.bincount(groups, own.is_censored)
    is_unstable = (np.bincount(groups, own.time == own.horizon) < MIN_PEOPLE) & (censored > 0)
    if (is_unstable & (np.bincount(groups) >= MIN_PEOPLE)).any():
        return False
    times = np.unique(own.time, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(times)[::-1])[::-1]
    cumulative_hazard = np.cumsum(np.bincount(times, own.is_censored) / at_risk)
    expected = np.bincount(groups, cumulative_hazard[times])
    tested = expected > 0
    statistic = ((censored - expected)[tested] ** 2 / expected[tested]).sum()
    return bool(tested.sum() > 1 and special.chdtrc(tested.sum() - 1, statistic) < CENSORING_ALPHA)


def weights_within_groups(
    follow_up: FollowUp, sampling: np.ndarray, groupings: Sequence[np.ndarray]
) -> np.ndarray:
    """Return each row's censoring weight, estimated within its groups. It is 0 if it has no usable outcome.

    Each of `groupings` holds the rows' group codes. A row takes its weight from the smallest set that holds
    it and can be estimated: everyone, a group of MIN_PEOPLE rows, or a crossing in which as many rows reach
    the horizon. All rows get 0 in a group whose follow-up is too short; see MAX_UNIDENTIFIED.
    """
    weights = np.zeros(len(sampling))
    size_of_source = np.full(len(sampling), np.inf)
    is_unidentified = np.zeros(len(sampling), bool)
    observed = np.flatnonzero(~np.isnan(follow_up.time))
    for rows, columns in _sets(observed, groupings):
        own = follow_up[rows]
        if columns == 1 and len(rows) < MIN_PEOPLE:
            continue
        if columns > 1 and (own.time == own.horizon).sum() < MIN_PEOPLE:
            continue
        estimated = censoring_weights(own, sampling[rows])
        if np.average(estimated, weights=sampling[rows]) < 1 - MAX_UNIDENTIFIED:
            is_unidentified[rows] = True
        is_closer = len(rows) < size_of_source[rows]
        weights[rows[is_closer]] = estimated[is_closer]
        size_of_source[rows[is_closer]] = len(rows)
    return np.where(is_unidentified, 0, weights)


def _sets(rows: np.ndarray, groupings: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, int]]:
    """Yield all of `rows`, and those of each group, pair of groups and full crossing.

    Each set of indices comes with the number of groupings that define it. Nothing is yielded without rows.
    """
    if not len(rows):
        return
    yield rows, 0
    codes = pd.DataFrame({index: grouping[rows] for index, grouping in enumerate(groupings)})
    for size in sorted({1, 2, len(groupings)} - {0}):
        for columns in combinations(codes.columns, size):
            for members in codes.groupby(list(columns)).indices.values():
                yield rows[members], size
