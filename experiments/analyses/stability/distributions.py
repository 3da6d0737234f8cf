"""The population stability index of the inputs and of a score."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.series import Shares, psi
from auditfolio.experiments.analyses.stability.steps import Found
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
# The usual mark of a moderate shift, here after chance's part is taken off.
LEAST_PSI = 0.1
# Training rows must be scored afresh, and more would hardly change their tenths.
MAX_SCORED = 20_000
# Scores are bolder with this many times the variance, and have shifted by this many standard deviations.
BOLDER, SHIFTED = 1.2, 0.1


def of_inputs(dataset: Dataset, periods: Periods, time: str) -> Iterator[Track]:
    """Dates are left out, since they move with time by nature."""
    rows = dataset.test
    if periods.training_is_apart:
        rows = Rows.joined(dataset.train, dataset.validation, dataset.test)
        periods = periods.after_training(len(rows) - len(dataset.test))
    for column, values in zip(dataset.features, rows.x.T, strict=True):
        if column.name == time or column.kind == "date" or column.is_private:
            continue
        bins = _bins(column, values, periods.training_rows)
        if (codes := _without_rare(bins.codes(values).astype(np.int8))).min() < codes.max():
            explain = partial(_moved_state, bins, values, periods, rows.design)
            yield _track("psi", codes, periods, rows.design, None, explain, {"feature": column.name})


def of_score(context: Context[Any], periods: Periods, releases: list[Release | None]) -> Iterator[Track]:
    """On the rows of the selection rate, which is all that it tells where the scores take two values."""
    scores, design, starts = context.model.scores, context.dataset.test.design, np.empty(0)
    if periods.training_is_apart and (training := _scored_training(context)):
        rows, earlier = training
        scores, design = np.concatenate([earlier, scores]), Rows.joined(rows, context.dataset.test).design
        periods, starts = periods.after_training(len(rows)), band_starts(earlier, BINS)
    codes = np.searchsorted(starts if len(starts) else band_starts(scores, BINS), scores, "right")

    def explain(found: Found) -> dict[str, Any]:
        sides = (np.isin(periods.codes, stretch) for stretch in (found.later, found.earlier))
        rise = intervals.difference(*(intervals.mean(codes[side] * 1.0, design[side]) for side in sides))
        return {"way": "higher" if rise.low > 0 else "lower" if rise.high < 0 else None}

    if codes.any():
        yield _track("score_psi", codes, periods, design, releases, explain, {})


def _scored_training(context: Context[Any]) -> tuple[Rows, np.ndarray] | None:
    """Training rows and their scores, if those are a fair baseline.

    A model can score the rows that it was fitted on more boldly, which would pass for a drift. Ours were not
    fitted on the validation rows. A supplied one shows it by a wider spread about the same mean.
    """
    dataset, model = context.dataset, context.model
    rows = Rows.joined(*[dataset.train] * model.card.supplied, dataset.validation)
    if dataset.task == "multiclass" or model.scorer is None or rows.design.head_count < MIN_ROWS:
        return None
    rows = rows.at_most(MAX_SCORED, context.seed)
    scores = model.predict(rows.x)
    sides = (scores, rows.design), (model.scores, dataset.test.design)
    then, now = (design.variance(values) for values, design in sides)
    shift = intervals.difference(*(intervals.mean(*side) for side in sides))
    has_shifted = max(shift.low, -shift.high) > SHIFTED * then**0.5
    return None if model.card.supplied and then > BOLDER * now and not has_shifted else (rows, scores)


def _track(
    metric: str,
    codes: np.ndarray,
    periods: Periods,
    design: Design,
    released: list[Release | None] | None,
    explain: Callable[[Found], dict[str, Any]],
    address: dict[str, str],
) -> Track:
    """Without `released`, every period is given whole. So are the training rows."""
    dated, baseline = periods.codes >= 0, periods.baseline
    series = Shares(codes[dated], periods.codes[dated], design[dated])
    ahead = int(periods.training_rows > 0)
    series.halfway = ahead + (len(series) - ahead) // 2

    def counts(rows: np.ndarray) -> np.ndarray:
        return np.bincount(codes[rows], design[rows].relative, codes.max() + 1)

    def figure(period: int) -> dict[str, Any] | None:
        expected, actual, aside = periods.rows[baseline], periods.rows[period], {}
        if released:
            if not (own := released[period - ahead]):
                return None
            actual, aside = own.rows + periods.training_rows, set_aside(own)
            if not ahead:
                if not (first := released[baseline]):
                    return None
                expected = first.rows
        return {"value": psi(counts(expected), counts(actual)), "n": len(actual)} | aside

    def details(period: int) -> dict[str, Any]:
        chance = {} if period == baseline else {"by_chance": series.by_chance(baseline, period)}
        return {"baseline": periods.labels[baseline]} | chance

    return Track(metric, series, LEAST_PSI, figure, address, details, explain, periods)


def _bins(column: Column, values: np.ndarray, training_rows: int) -> Bins:
    """A number is cut by the training rows, which come first, unless it does not vary there."""
    if column.is_category:
        return Bins(column, np.sort(np.array(column.common[:MAX_LEVELS], float)))
    bins = Bins.of(column, values[:training_rows], BINS)
    return bins if len(bins.edges) else Bins.of(column, values, BINS)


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
