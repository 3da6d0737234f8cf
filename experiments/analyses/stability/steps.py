"""The periods in which a series really changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import comb

import numpy as np

from auditfolio.experiments.analyses.stability.series import Series
from auditfolio.experiments.stats.intervals import ALPHA
from auditfolio.specs.analyses.stability import DRIFTED, RETURNED, SLIGHT

# A start whose statistic is within this of the best one's is in the 95% set for the date (Siegmund).
PLAUSIBLE = 7.35
# Where nothing varies, any test finds the rounding errors of sums.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Found:
    """The arrays hold periods. The change is named at the first of `later`, and may have begun in `began`."""

    verdict: str
    earlier: np.ndarray
    later: np.ndarray
    began: np.ndarray
    change: float


def level_for(series: Series, alpha: float) -> float:
    """The first two stretches must differ for any change to be found, and they can be cut in so many ways."""
    return alpha / max(1, comb(len(series), 2))


def steps(series: Series, alpha: float, least: float) -> Iterator[Found]:
    """In a steady series, the chance of any is at most `alpha`. One of less than `least` is slight.

    Each is measured from the last level that was named, so that slight steps add up to a drift.
    """
    places, bounds = np.arange(len(series)), _bounds(series, level_for(series, alpha))
    stretches = [(start <= places) & (places < end) for start, end in pairwise(bounds)]
    first = named = stretches[0]
    for number, stretch in enumerate(stretches[1:], 1):
        verdict, earlier = SLIGHT, stretches[number - 1]
        if abs(series.change(earlier, stretch)) < ROUNDING * (least or 1):
            continue
        if (size := abs(series.change(named, stretch))) >= least:
            left = abs(series.change(first, stretch))
            is_back = left < size / 2 and (left < least or series.test(first, stretch)[1] > ALPHA)
            verdict, earlier, named = RETURNED if is_back else DRIFTED, named, stretch
        start, end = bounds[number - 1], bounds[number + 1]
        statistics = _splits(series, start, end)[0]
        plausible = statistics >= statistics[bounds[number] - start - 1] - PLAUSIBLE
        yield Found(
            verdict.name,
            series.periods[earlier],
            series.periods[stretch],
            series.periods[start + 1 : end][plausible],
            series.change(earlier, stretch),
        )


def _bounds(series: Series, level: float) -> list[int]:
    """Joins the two neighbouring stretches that differ least, until all that are left differ surely."""
    splits = cache(lambda start, end: _splits(series, start, end))
    bounds = list(range(len(series) + 1))
    while len(bounds) > 2:
        triples = zip(bounds, bounds[1:], bounds[2:], strict=False)
        chances = [splits(start, end)[1][cut - start - 1] for start, cut, end in triples]
        if max(chances) <= level:
            break
        gone = int(np.argmax(chances)) + 1
        del bounds[gone]
        for moved in (place for place in (gone - 1, gone) if 0 < place < len(bounds) - 1):
            start, end = bounds[moved - 1], bounds[moved + 1]
            bounds[moved] = start + 1 + int(np.argmax(splits(start, end)[0]))
    return bounds


def _splits(series: Series, start: int, end: int) -> tuple[np.ndarray, np.ndarray]:
    """The test of each way to cut these periods in two."""
    places, cuts = np.arange(len(series)), np.arange(start + 1, end)[:, None]
    return series.test((start <= places) & (places < cuts), (cuts <= places) & (places < end))
