"""Compare each group's decisions and errors with the reference group's.

Every verdict rests on all of a group's rows. Its figures rest on the rows that may be published.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.privacy.accounts import MAX_SET_ASIDE, Release
from auditfolio.experiments.privacy.disclosure import FAIRNESS_BANDS, Released
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import expected_outcomes, score_bands
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.experiments.stats.verdicts import MIN_ROWS, compare, judge
from auditfolio.findings import Finding, is_named_group
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import (
    RATE_OF,
    Comparison,
    Gap,
    NotSwitched,
    Rates,
    Switched,
    Tolerance,
    Tolerances,
)

# These two need only a group's totals, and the other rates its confusion counts.
TOTALS = ("selection_rate", "base_rate")
# The share of the rows that a figure pooled over bands must keep, as for any other figure.
MIN_KEPT = 1 - MAX_SET_ASIDE


@dataclass(frozen=True)
class Bands:
    """In each band of scores: how often the outcome is positive, and how often the scores expect it."""

    observed: list[Rate]
    expected: np.ndarray


@dataclass(frozen=True)
class Group:
    """Every verdict follows from `rates` and `bands`, and every figure from those that are `shown`."""

    label: str
    people: int
    released: Released
    rates: dict[str, Rate]
    bands: Bands
    # A rate that is withheld is absent, and a band that is withheld is empty.
    shown_rates: dict[str, Rate]
    shown_bands: Bands

    @property
    def size(self) -> int:
        return len(self.released.members)

    def release(self, metric: str) -> Release | None:
        return self.released.totals if metric in TOTALS else self.released.confusion


def run(context: Context[Tolerances]) -> Result:
    if not context.dataset.groupings:
        raise NotApplicable("The study names no sensitive column.")
    bands = score_bands(context.model.scores, FAIRNESS_BANDS)
    expected = expected_outcomes(
        context.model.scores, context.model.card.is_probability, context.dataset.test.y
    )
    findings = []
    for grouping in context.dataset.groupings:
        groups = [
            _count(context, label, released, bands, expected)
            for label, released in zip(grouping.labels, context.disclosure.groups(grouping), strict=True)
        ]
        for finding in _audit(context, grouping, groups):
            finding.feature = grouping.name
            if finding.verdict == "within_tolerance" and context.decides_alike:
                finding.verdict, finding.detail = "inconclusive", finding.detail.updated(one_decision=True)
            findings.append(finding)
    tolerance = context.settings.tolerance
    return Result(findings, {"difference": tolerance.difference, "ratio": tolerance.ratio})


def _count(
    context: Context[Tolerances], label: str, released: Released, bands: np.ndarray, expected: np.ndarray
) -> Group:
    test, members, shown_bands = context.dataset.test, released.members, context.disclosure.fairness_bands
    rates = _rates(context, members)

    def rates_of(release: Release | None, totals: bool) -> dict[str, Rate]:
        if release is None:
            return {}
        found = _rates(context, release.rows) if release.set_aside else rates
        return {metric: rate for metric, rate in found.items() if (metric in TOTALS) == totals}

    def by_band(rows: list[np.ndarray], bands: np.ndarray) -> Bands:
        parts = [part[bands[part] == band] for band, part in enumerate(rows)]
        return Bands(
            [Rate.of(test.y[part], test.people[part]) for part in parts],
            np.array([expected[part].mean() if len(part) else np.nan for part in parts]),
        )

    kept = [
        released.bands[band].rows if band in released.bands else members[:0]
        for band in range(shown_bands.max() + 1)
    ]
    return Group(
        label,
        intervals.head_count(test.people[members]),
        released,
        rates,
        by_band([members] * (bands.max() + 1), bands),
        rates_of(released.totals, totals=True) | rates_of(released.confusion, totals=False),
        by_band(kept, shown_bands),
    )


def _rates(context: Context[Tolerances], rows: np.ndarray) -> dict[str, Rate]:
    y, people, flagged = (
        context.dataset.test.y[rows],
        context.dataset.test.people[rows],
        context.model.decisions[rows],
    )
    return {
        "selection_rate": Rate.of(flagged, people),
        "precision": Rate.of(y[flagged], people[flagged]),
        "true_positive_rate": Rate.of(flagged[y], people[y]),
        "false_positive_rate": Rate.of(flagged[~y], people[~y]),
        "base_rate": Rate.of(y, people),
    }


def _audit(context: Context[Tolerances], grouping: Grouping, groups: list[Group]) -> Iterator[Finding]:
    reference, tolerance = groups[grouping.reference], context.settings.tolerance
    groups = [group for group in groups if group.people]
    others = [group for group in groups if group is not reference]
    large = sum(group.size >= MIN_ROWS for group in others)
    alpha = intervals.ALPHA / max(1, large * (len(RATE_OF) + 1 + len(reference.bands.observed)))
    for group in groups:
        yield from (_own_rate(group, metric) for metric in group.rates)
        for band, rate in enumerate(group.shown_bands.observed):
            if rate.n >= MIN_ROWS and len(grouping.columns) == 1:
                aside = set_aside(group.released.bands[band])
                yield rate.estimate().finding("outcome_rate", group=group.label, at=band + 1, **aside)
    for group in others:
        if min(group.people, reference.people) < MIN_PEOPLE:
            tests = [
                Finding(
                    metric=test, n=group.size, verdict="too_few", detail=Comparison(reference=reference.label)
                )
                for test in (*RATE_OF, "conditional_frequencies")
            ]
        else:
            tests = [_test(test, group, reference, alpha, tolerance) for test in RATE_OF]
            tests.append(_conditional_frequencies(group, reference, alpha, tolerance))
        yield from (test.updated(group=group.label, confidence=1 - alpha) for test in tests)
    yield from _impact_ratios(context, groups, alpha)
    if len(grouping.columns) == 1:
        yield from _causal_discrimination(context, grouping)


def _own_rate(group: Group, metric: str) -> Finding:
    if group.people < MIN_PEOPLE:
        # In a very small group, even the n of a precision would tell how many were flagged.
        return Finding(metric=metric, group=group.label, n=group.size, verdict="too_few")
    verdict = "too_few" if group.rates[metric].n < MIN_ROWS else None
    if release := group.release(metric):
        rate = group.shown_rates[metric].estimate()
        return rate.finding(metric, group=group.label, verdict=verdict, **set_aside(release))
    blank = withheld(Finding(metric=metric, group=group.label, verdict=verdict))
    return blank.updated(n=group.size) if metric in TOTALS else blank


def _test(test: str, group: Group, reference: Group, alpha: float, tolerance: Tolerance) -> Finding:
    metric = RATE_OF[test]

    def on(ours: dict[str, Rate], theirs: dict[str, Rate]) -> Finding:
        return _compared(
            test, ours[metric].estimate(alpha), theirs[metric].estimate(alpha), reference, tolerance
        )

    judged, ours, theirs = on(group.rates, reference.rates), group.release(metric), reference.release(metric)
    if not (ours and theirs):
        return _verdict_only(judged)
    shown = on(group.shown_rates, reference.shown_rates)
    return _with_verdict(shown, judged, set_aside(ours) | set_aside(theirs, "reference_set_aside"))


def _compared(test: str, ours: Estimate, theirs: Estimate, reference: Group, tolerance: Tolerance) -> Finding:
    against = Comparison(reference=reference.label, reference_n=theirs.n)
    if not (ours.n and theirs.n):
        return Finding(metric=test, n=ours.n, verdict="too_few", detail=against)
    gap, ratio, of_complements, verdict = compare(ours, theirs, tolerance.difference, tolerance.ratio)
    detail = Gap(
        **against.stored(),
        rate=ours.value,
        reference_rate=theirs.value,
        ratio=ratio.value,
        ratio_low=ratio.low,
        ratio_high=ratio.high,
        ratio_of_complements=of_complements,
    )
    return gap.finding(test, verdict=verdict, detail=detail)


def _with_verdict(shown: Finding, judged: Finding, aside: dict[str, int]) -> Finding:
    """The figures of the rows that are released, with the verdict of all."""
    if shown.value is None and judged.value is not None:
        return _verdict_only(judged)
    return shown.updated(verdict=judged.verdict, **aside)


def _verdict_only(judged: Finding) -> Finding:
    """A disparity keeps its direction: whether the group's rate is higher or lower than the reference's."""
    detail = Comparison(**judged.detail.model_dump(include={"reference", "bands"}, exclude_unset=True))
    if judged.verdict != "disparity" or judged.value is None:
        return withheld(judged, detail)
    parity = 1 if judged.metric == "impact_ratio" else 0
    return withheld(judged, detail).updated(direction="higher" if judged.value > parity else "lower")


def _conditional_frequencies(group: Group, reference: Group, alpha: float, tolerance: Tolerance) -> Finding:
    """Over all bands, unless one band alone shows a disparity: gaps of opposite sign would cancel."""

    def test(ours: Bands, theirs: Bands, at: int | None) -> Finding:
        bands = [band for band in _shared(ours, theirs) if at in (None, band + 1)]
        rates = _at_equal_scores(ours, theirs, bands, alpha)
        finding = _compared("conditional_frequencies", *rates, reference, tolerance)
        return finding.updated(at=at, detail=finding.detail.updated(bands=len(group.bands.observed)))

    judged, at = test(group.bands, reference.bands, None), None
    alone = {
        band + 1: test(group.bands, reference.bands, band + 1)
        for band in _shared(group.bands, reference.bands)
    }
    uneven = [band for band, finding in alone.items() if finding.verdict == "disparity"]
    if judged.verdict != "disparity" and uneven:
        at = max(uneven, key=lambda band: abs(alone[band].figure))
        judged = alone[at]
    shown = test(group.shown_bands, reference.shown_bands, at)
    same_bands = len(group.shown_bands.observed) == len(group.bands.observed)
    counts = [(finding.n or 0, finding.detail.reference_n) for finding in (shown, judged)]
    if (at and not same_bands) or any(kept < MIN_KEPT * due for kept, due in zip(*counts, strict=True)):
        return _verdict_only(judged)
    aside: dict[str, int] = {}
    for name, side, kept, due in zip(
        ("set_aside", "reference_set_aside"), (group, reference), *counts, strict=True
    ):
        if at:
            aside |= set_aside(side.released.bands[at - 1], name)
        elif kept < due:
            aside[name] = side.size - kept
    return _with_verdict(shown, judged, aside)


def _shared(ours: Bands, theirs: Bands) -> list[int]:
    return [band for band, rate in enumerate(ours.observed) if rate.n and theirs.observed[band].n]


def _at_equal_scores(
    group: Bands, reference: Bands, bands: list[int], alpha: float
) -> tuple[Estimate, Estimate]:
    """Both groups' outcome rates, with the bands weighted alike and the group's own mean score taken out."""
    if not bands:
        return Rate(np.nan, 0, 0).estimate(), Rate(np.nan, 0, 0).estimate()
    ours, theirs = ([side.observed[band] for band in bands] for side in (group, reference))
    weights = np.array([one.n * other.n / (one.n + other.n) for one, other in zip(ours, theirs, strict=True)])
    weights /= weights.sum()

    def pooled(rates: list[Rate], shift: float) -> Estimate:
        effective_n = 1 / (weights**2 / [rate.effective_n for rate in rates]).sum()
        value = float(np.clip(weights @ [rate.value for rate in rates], 0, 1))
        raw = Rate(value, sum(rate.n for rate in rates), effective_n).estimate(alpha)
        value, low, high = np.clip(np.array([raw.value, raw.low, raw.high]) + shift, 0, 1).tolist()
        return Estimate(value, low, high, raw.n)

    # Within a band, the side with the higher scores is expected to have more positives. Raise the other
    # side by that much (lower it, near 1), so that no rate is pushed out of range.
    lead = float(weights @ (group.expected[bands] - reference.expected[bands]))
    shift_group = (lead < 0) == (weights @ reference.expected[bands] <= 0.5)
    return pooled(ours, -lead if shift_group else 0), pooled(theirs, 0 if shift_group else lead)


def _impact_ratios(context: Context[Tolerances], groups: list[Group], alpha: float) -> Iterator[Finding]:
    try:
        context.need_direction()
    except NotApplicable as reason:
        yield Finding(metric="impact_ratio", verdict="not_applicable", text=str(reason))
        return

    def favoured(rates: dict[str, Rate]) -> Estimate:
        flagged = rates["selection_rate"]
        share = flagged.value if context.favourable(np.array(True)) else 1 - flagged.value
        return Rate(share, flagged.n, flagged.effective_n).estimate(alpha)

    # The yardstick is a real group: those of unknown or pooled membership are only held against it.
    named = [
        group
        for group in groups
        if group.size >= MIN_ROWS and group.people >= MIN_PEOPLE and is_named_group(group.label)
    ]
    best = max(named, key=lambda group: favoured(group.rates).value, default=None)
    for group in groups:
        if best is None or group.people < MIN_PEOPLE:
            yield Finding(metric="impact_ratio", group=group.label, n=group.size, verdict="too_few")
            continue
        ratio = intervals.ratio(favoured(group.rates), favoured(best.rates))
        verdict = (
            judge(ratio, context.settings.tolerance.ratio, np.inf) if group.size >= MIN_ROWS else "too_few"
        )
        judged = ratio.finding(
            "impact_ratio",
            group=group.label,
            verdict=None if group is best else verdict,
            detail=Comparison(reference=best.label),
        )
        if (ours := group.released.totals) and (theirs := best.released.totals):
            rate, best_rate = favoured(group.shown_rates), favoured(best.shown_rates)
            if group is best:
                shown = Finding(metric="impact_ratio", value=1.0 if rate.value else None, n=rate.n)
            else:
                shown = intervals.ratio(rate, best_rate).finding("impact_ratio")
            shown.group, shown.detail = (
                group.label,
                Rates(reference=best.label, rate=rate.value, reference_rate=best_rate.value),
            )
            aside = set_aside(ours) | ({} if group is best else set_aside(theirs, "reference_set_aside"))
            finding = _with_verdict(shown, judged, aside)
        else:
            finding = _verdict_only(judged)
        yield finding.updated(confidence=1 - alpha)


def _causal_discrimination(context: Context[Tolerances], grouping: Grouping) -> Iterator[Finding]:
    """Change only the sensitive column, to each other group in turn."""
    model, test = context.model, context.dataset.test
    values = context.dataset.values(grouping.name)
    stand_ins = {
        code: np.quantile(values[grouping.codes == code], 0.5, method="lower")
        for code in grouping.named
        if (grouping.codes == code).any()
    }
    if model.scorer is None or grouping.name not in model.inputs or len(stand_ins) < 2:
        why = (
            "scores_only"
            if model.scorer is None
            else "one_group"
            if grouping.name in model.inputs
            else "no_input"
        )
        yield Finding(
            metric="causal_discrimination",
            verdict="not_applicable",
            detail=NotSwitched.model_validate({"why": why}),
        )
        return
    feature = context.dataset.feature_names.index(grouping.name)
    lines = [np.where(grouping.codes == code, values, stand_in) for code, stand_in in stand_ins.items()]
    scored = model.predict_with(test.x, feature, np.array([values, *lines]))
    as_group = dict(zip(stand_ins, scored[1:], strict=True))
    decided = model.decide_with(test.x, feature, np.array([values, *lines]), scored)
    changed = (decided[1:] != decided[0]).any(0)
    share = intervals.rate(changed, test.people)
    verdict = (
        judge(share, -np.inf, context.settings.tolerance.difference) if len(test) >= MIN_ROWS else "too_few"
    )
    yield share.finding("causal_discrimination", verdict=verdict, detail=Switched())
    start = grouping.reference if grouping.reference in as_group else next(iter(as_group))
    for code, scores in as_group.items():
        if code != start:
            shift = intervals.mean(scores - as_group[start], test.people)
            yield shift.finding(
                "score_shift",
                group=grouping.labels[code],
                detail=Comparison(reference=grouping.labels[start]),
            )
