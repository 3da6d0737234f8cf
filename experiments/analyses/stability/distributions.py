"""The population stability index of the inputs and of a score."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.series import Shares, psi
from auditfolio.experiments.analyses.stability.steps import Found
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import score_bands
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.details import State

BINS = 10
# A category's commonest levels. With more, small periods would leave most bins empty.
MAX_LEVELS = 20
# The usual mark of a moderate shift, here after chance's part is taken off.
LEAST_PSI = 0.1


def of_inputs(dataset: Dataset, periods: Periods, time: str) -> Iterator[Track]:
    """Dates are left out, since they move with time by nature."""
    design = dataset.test.design
    for column, values in zip(dataset.features, dataset.test.x.T, strict=True):
        if column.name == time or column.kind == "date" or column.is_private:
            continue
        bins = _bins(column, values)
        if (codes := _without_rare(bins.codes(values).astype(np.int8))).min() < codes.max():
            explain = partial(_moved_state, bins, values, periods, design)
            yield _track("psi", codes, periods, design, None, explain, {"feature": column.name})


def of_score(
    scores: np.ndarray, periods: Periods, design: Design, releases: list[Release | None]
) -> Iterator[Track]:
    """On the rows of the selection rate, which is all that it tells where the scores take two values."""
    codes = score_bands(scores, BINS)

    def explain(found: Found) -> dict[str, Any]:
        sides = (np.isin(periods.codes, stretch) for stretch in (found.later, found.earlier))
        rise = intervals.difference(*(intervals.mean(codes[side] * 1.0, design[side]) for side in sides))
        return {"way": "higher" if rise.low > 0 else "lower" if rise.high < 0 else None}

    if codes.any():
        yield _track("score_psi", codes, periods, design, releases, explain, {})


def _track(
    metric: str,
    codes: np.ndarray,
    periods: Periods,
    design: Design,
    released: list[Release | None] | None,
    explain: Callable[[Found], dict[str, Any]],
    address: dict[str, str],
) -> Track:
    """Without `released`, every period is given whole."""
    dated, baseline = periods.codes >= 0, periods.baseline
    series = Shares(codes[dated], periods.codes[dated], design[dated])

    def counts(rows: np.ndarray) -> np.ndarray:
        return np.bincount(codes[rows], design[rows].relative, codes.max() + 1)

    def figure(period: int) -> dict[str, Any] | None:
        expected, actual, aside = periods.rows[baseline], periods.rows[period], {}
        if released:
            if not ((first := released[baseline]) and (own := released[period])):
                return None
            expected, actual, aside = first.rows, own.rows, set_aside(own)
        return {"value": psi(counts(expected), counts(actual)), "n": len(actual)} | aside

    def details(period: int) -> dict[str, Any]:
        chance = {} if period == baseline else {"by_chance": series.by_chance(baseline, period)}
        return {"baseline": periods.labels[baseline]} | chance

    return Track(metric, series, LEAST_PSI, figure, address, details, explain)


def _bins(column: Column, values: np.ndarray) -> Bins:
    if column.is_category:
        return Bins(column, np.sort(np.array(column.common[:MAX_LEVELS], float)))
    return Bins.of(column, values, BINS)


def _without_rare(codes: np.ndarray) -> np.ndarray:
    """A state of a few rows joins the commonest."""
    counts = np.bincount(codes)
    return np.where(counts[codes] < MIN_PEOPLE, counts.argmax(), codes).astype(codes.dtype)


def _moved_state(
    bins: Bins, values: np.ndarray, periods: Periods, design: Design, found: Found
) -> dict[str, Any]:
    """The level, the gaps, or the values above an edge, whose share moved most."""
    codes, column, missing = bins.codes(values), bins.column, len(bins) - 1
    if column.is_category:
        # The rest are rare values only if no common level was left out.
        named = len(bins.edges) + (len(column.common) <= MAX_LEVELS)
        states = {bins.state(code): codes == code for code in range(named)}
    else:
        states = {State(above=column.cell(edge)): values > edge for edge in bins.edges}
    sides = [np.isin(periods.codes, stretch) for stretch in (found.earlier, found.later)]
    shares = {
        state: [float(design[side].mean(hits[side])) for side in sides]
        for state, hits in ({bins.state(missing): codes == missing} | states).items()
    }
    state = max(shares, key=lambda state: abs(shares[state][1] - shares[state][0]))
    hits = states.get(state, codes == missing)
    heads = (design[side & part].head_count for side in sides for part in (hits, ~hits))
    before, after = shares[state]
    told = {} if any(0 < count < MIN_PEOPLE for count in heads) else {"before": before, "after": after}
    return {"state": state, "way": "higher" if after > before else "lower"} | told
