"""Change-point detection: the periods in which a series changes significantly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import comb

import numpy as np

from auditfolio.experiments.analyses.stability.series import Series
from auditfolio.experiments.stats.intervals import ALPHA
from auditfolio.specs.analyses.stability import DRIFTED, RETURNED, SLIGHT
from auditfolio.verdicts import VerdictName

# A start whose statistic is within this of the best one's is in the 95% set for the date (Siegmund).
PLAUSIBLE = 7.35
# Where nothing varies, any test finds the rounding errors of sums.
ROUNDING = 1e-9


@dataclass(frozen=True)
class ChangePoint:
    """A change between the periods `earlier` and `later`.

    It is reported at the first of `later`, and `began` is the 95% confidence set for its start.
    """

    verdict: VerdictName
    earlier: np.ndarray
    later: np.ndarray
    began: np.ndarray
    change: float


def level_for(series: Series, alpha: float) -> float:
    """Return the Bonferroni level of each test.

    Any change needs the first two segments to differ, and there are C(periods, 2) ways to choose them.
    """
    return alpha / max(1, comb(len(series), 2))


def steps(series: Series, alpha: float, min_change: float) -> Iterator[ChangePoint]:
    """Yield the series' changes in order. If it is steady, the probability of any is at most `alpha`.

    A change is `slight` if it is smaller than `min_change`. A larger one is `returned` if it comes back to
    about the first level, and otherwise `drifted`. Size is judged from the first segment, or the last that
    drifted or returned, so that slight steps add up to a drift. A step that is only rounding error is
    skipped.
    """
    indices = np.arange(len(series))
    bounds = _segment(series, level_for(series, alpha))
    segments = [(start <= indices) & (indices < end) for start, end in pairwise(bounds)]
    first = reference = segments[0]
    for number, segment in enumerate(segments[1:], 1):
        verdict = SLIGHT
        earlier = segments[number - 1]
        if abs(series.change(earlier, segment)) < ROUNDING * (min_change or 1):
            continue
        if (size := abs(series.change(reference, segment))) >= min_change:
            from_first = abs(series.change(first, segment))
            is_back = from_first < size / 2 and (
                from_first < min_change or series.test_difference(first, segment)[1] > ALPHA
            )
            verdict = RETURNED if is_back else DRIFTED
            earlier = reference
            reference = segment
        start = bounds[number - 1]
        end = bounds[number + 1]
        statistics = _split_tests(series, start, end)[0]
        plausible = statistics >= statistics[bounds[number] - start - 1] - PLAUSIBLE
        yield ChangePoint(
            verdict.name,
            series.periods[earlier],
            series.periods[segment],
            series.periods[start + 1 : end][plausible],
            series.change(earlier, segment),
        )


def _segment(series: Series, level: float) -> list[int]:
    """Return the boundaries of the segments, from 0 to len(series), by bottom-up segmentation.

    The two most similar neighbours are merged, and the boundaries beside them refitted, until all neighbours
    differ at `level`.
    """
    splits = cache(lambda start, end: _split_tests(series, start, end))
    bounds = list(range(len(series) + 1))
    while len(bounds) > 2:
        triples = zip(bounds, bounds[1:], bounds[2:], strict=False)
        p_values = [splits(start, end)[1][cut - start - 1] for start, cut, end in triples]
        if max(p_values) <= level:
            break
        removed = int(np.argmax(p_values)) + 1
        del bounds[removed]
        for moved in (index for index in (removed - 1, removed) if 0 < index < len(bounds) - 1):
            start = bounds[moved - 1]
            end = bounds[moved + 1]
            bounds[moved] = start + 1 + int(np.argmax(splits(start, end)[0]))
    return bounds


def _split_tests(series: Series, start: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the statistic and the p-value of each way to cut the periods from `start` to `end` in two.

    `end` is exclusive. Entry i is for the cut whose later part begins at `start` + 1 + i.
    """
    indices = np.arange(len(series))
    cuts = np.arange(start + 1, end)[:, None]
    return series.test_difference((start <= indices) & (indices < cuts), (cuts <= indices) & (indices < end))
