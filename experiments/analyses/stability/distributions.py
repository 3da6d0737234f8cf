"""The population stability index (PSI) of the inputs and of a model's score."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.series import Shares, psi
from auditfolio.experiments.analyses.stability.steps import ChangePoint
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import band_starts
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.details import State

BINS = 10
# A category's commonest levels. With more, small periods would leave most bins empty.
MAX_LEVELS = 20
# The usual mark of a moderate shift, here after subtracting the PSI expected by chance.
MIN_PSI = 0.1
# Training rows must be scored afresh, and more would hardly change their deciles.
MAX_SCORED = 20_000
# Training scores look overfitted at this ratio of variances, and shifted at this many standard deviations.
OVERFIT_VARIANCE_RATIO = 1.2
SHIFTED = 0.1


def of_inputs(dataset: Dataset, periods: Periods, time: str) -> Iterator[Track]:
    """Yield a PSI track for each feature that varies, except private ones, dates and the column `time`.

    The baseline is the training and validation rows if they are from another time, and otherwise an early
    period. Rare bins are merged into the commonest.
    """
    rows = dataset.test
    if periods.training_is_apart:
        rows = Rows.joined(dataset.train, dataset.validation, dataset.test)
        periods = periods.after_training(len(rows) - len(dataset.test))
    for column, values in zip(dataset.features, rows.x.T, strict=True):
        if column.name == time or column.kind == "date" or column.is_private:
            continue
        bins = _bins(column, values, periods.training_rows)
        codes = _without_rare(bins.codes(values).astype(np.int8))
        if codes.min() < codes.max():
            explain = partial(_moved_state, bins, values, periods, rows.design)
            yield _psi_track("psi", codes, periods, rows.design, None, explain, {"feature": column.name})


def of_score(context: Context[Any], periods: Periods, releases: list[Release | None]) -> Iterator[Track]:
    """Yield the PSI track of the model's score, unless all scores fall in one bin.

    The baseline is the earlier rows if they are from another time and fair to compare, and otherwise an early
    period. It is published on the selection rate's `releases`, since with two-valued scores it discloses that
    rate.
    """
    scores = context.model.scores
    design = context.dataset.test.design
    starts = np.empty(0)
    if periods.training_is_apart and (training := _scored_training(context)):
        rows, earlier = training
        scores = np.concatenate([earlier, scores])
        design = Rows.joined(rows, context.dataset.test).design
        periods = periods.after_training(len(rows))
        starts = band_starts(earlier, BINS)
    codes = np.searchsorted(starts if len(starts) else band_starts(scores, BINS), scores, "right")

    def explain(found: ChangePoint) -> dict[str, Any]:
        sides = (np.isin(periods.codes, segment) for segment in (found.later, found.earlier))
        rise = intervals.difference(*(intervals.mean(codes[side] * 1.0, design[side]) for side in sides))
        if rise.low > 0:
            return {"way": "higher"}
        return {"way": "lower" if rise.high < 0 else None}

    if codes.any():
        yield _psi_track("score_psi", codes, periods, design, releases, explain, {})


def _scored_training(context: Context[Any]) -> tuple[Rows, np.ndarray] | None:
    """Return a sample of earlier rows and their scores, or None if they are not a fair baseline.

    They are the validation rows, and for a supplied model the training rows too. It is None for a multiclass
    task, a model that cannot be called, or too few people. It is also None if a supplied model looks
    overfitted to them, with a wider spread of scores about the same mean, since that would look like drift.
    """
    dataset = context.dataset
    model = context.model
    parts = [dataset.train, dataset.validation] if model.card.supplied else [dataset.validation]
    rows = Rows.joined(*parts)
    if dataset.is_multiclass or model.scorer is None or rows.design.head_count < MIN_ROWS:
        return None
    rows = rows.at_most(MAX_SCORED, context.seed)
    scores = model.predict(rows.x)
    sides = (scores, rows.design), (model.scores, dataset.test.design)
    earlier_variance, held_out_variance = (design.variance(values) for values, design in sides)
    shift = intervals.difference(*(intervals.mean(*side) for side in sides))
    has_shifted = max(shift.low, -shift.high) > SHIFTED * earlier_variance**0.5
    is_wider = earlier_variance > OVERFIT_VARIANCE_RATIO * held_out_variance
    looks_overfitted = model.card.supplied and is_wider and not has_shifted
    return None if looks_overfitted else (rows, scores)


def _psi_track(
    metric: str,
    codes: np.ndarray,
    periods: Periods,
    design: Design,
    released: list[Release | None] | None,
    explain: Callable[[ChangePoint], dict[str, Any]],
    address: dict[str, str],
) -> Track:
    """Return a track of the PSI of the bin `codes` against the baseline period.

    If `released` is None, every period is published on all its rows. The training rows always are. Otherwise
    a period's figure is withheld if it, or a held-out baseline period, has no release. Undated rows are left
    out.
    """
    dated = periods.codes >= 0
    baseline = periods.baseline
    series = Shares(codes[dated], periods.codes[dated], design[dated])
    offset = int(periods.training_rows > 0)
    series.halfway = offset + (len(series) - offset) // 2

    def counts(rows: np.ndarray) -> np.ndarray:
        return np.bincount(codes[rows], design[rows].relative, codes.max() + 1)

    def figure(period: int) -> dict[str, Any] | None:
        expected = periods.rows[baseline]
        actual = periods.rows[period]
        aside = {}
        if released:
            if not (own := released[period - offset]):
                return None
            actual = own.rows + periods.training_rows
            aside = set_aside(own)
            if not offset:
                if not (first := released[baseline]):
                    return None
                expected = first.rows
        return {"value": psi(counts(expected), counts(actual)), "n": len(actual)} | aside

    def details(period: int) -> dict[str, Any]:
        noise = {} if period == baseline else {"by_chance": series.by_chance(baseline, period)}
        return {"baseline": periods.labels[baseline]} | noise

    return Track(metric, series, MIN_PSI, figure, address, details, explain, periods)


def _bins(column: Column, values: np.ndarray, training_rows: int) -> Bins:
    """Return the column's bins. A category gets one for each of its MAX_LEVELS commonest levels.

    A number is cut at the deciles of the first `training_rows` values, or of all values if those give no cut.
    """
    if column.is_category:
        return Bins(column, np.sort(np.array(column.common[:MAX_LEVELS], float)))
    bins = Bins.of(column, values[:training_rows], BINS)
    return bins if len(bins.edges) else Bins.of(column, values, BINS)


def _without_rare(codes: np.ndarray) -> np.ndarray:
    """Return the codes with each bin of under MIN_PEOPLE rows merged into the commonest."""
    counts = np.bincount(codes)
    return np.where(counts[codes] < MIN_PEOPLE, counts.argmax(), codes).astype(codes.dtype)


def _moved_state(
    bins: Bins, values: np.ndarray, periods: Periods, design: Design, found: ChangePoint
) -> dict[str, Any]:
    """Return the fields of a Step for the state whose share moved most.

    A state is a level, missing, or above a bin edge. The keys are `state`, `way`, `before` and `after`. The
    last two are left out if they would describe under MIN_PEOPLE people.
    """
    codes = bins.codes(values)
    column = bins.column
    missing = len(bins) - 1
    if column.is_category:
        # The rest are rare values only if no common level was left out.
        named = len(bins.edges) + (len(column.common) <= MAX_LEVELS)
        states = {bins.state(code): codes == code for code in range(named)}
    else:
        states = {State(above=column.cell(edge)): values > edge for edge in bins.edges}
    sides = [np.isin(periods.codes, segment) for segment in (found.earlier, found.later)]
    shares = {
        state: [float(design[side].mean(hits[side])) for side in sides]
        for state, hits in ({bins.state(missing): codes == missing} | states).items()
    }
    state = max(shares, key=lambda state: abs(shares[state][1] - shares[state][0]))
    hits = states.get(state, codes == missing)
    head_counts = (design[side & part].head_count for side in sides for part in (hits, ~hits))
    before, after = shares[state]
    published = (
        {} if any(0 < count < MIN_PEOPLE for count in head_counts) else {"before": before, "after": after}
    )
    return {"state": state, "way": "higher" if after > before else "lower"} | published
