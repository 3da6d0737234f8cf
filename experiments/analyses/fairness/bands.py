"""Conditional frequencies: whether equal scores mean equal outcomes in two groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.fairness.evidence import with_evidence
from auditfolio.experiments.analyses.fairness.gaps import verdict_only, with_figures
from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.rule import PASS_ALPHA, Judgement, Pair, Rule
from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.accounts import MAX_SET_ASIDE
from auditfolio.experiments.privacy.disclosure import FAIRNESS_BANDS
from auditfolio.experiments.privacy.withholding import set_aside
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import expected_outcomes, score_bands
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import Tolerances

TEST = "conditional_frequencies"
# The share of the rows that a figure pooled over bands must keep, as for any other figure.
MIN_KEPT = 1 - MAX_SET_ASIDE


@dataclass(frozen=True)
class Bands:
    """In each band of scores: how often the outcome is positive, and how often the scores expect it."""

    observed: list[Rate]
    expected: np.ndarray


@dataclass(frozen=True)
class Banded:
    """A group's rows that have an outcome: all, and those that may be published. A withheld band is empty."""

    group: Group
    bands: Bands
    shown: Bands


def in_bands(context: Context[Tolerances], groups: list[Group]) -> dict[str, Banded]:
    model, test, shown = context.model, context.dataset.test, context.disclosure.fairness_bands
    own = score_bands(model.scores, FAIRNESS_BANDS)
    expected = expected_outcomes(model.scores, model.card.is_probability, test)

    def by_band(rows: list[np.ndarray], bands: np.ndarray) -> Bands:
        parts = [part[(bands[part] == band) & test.labelled[part]] for band, part in enumerate(rows)]
        return Bands(
            [Rate.of(test.y[part], test.design[part]) for part in parts],
            np.array([test.design[part].mean(expected[part]) for part in parts]),
        )

    def banded(group: Group) -> Banded:
        members, releases = group.released.members, group.released.bands
        kept = [releases[band].rows if band in releases else members[:0] for band in range(shown.max() + 1)]
        return Banded(group, by_band([members] * (own.max() + 1), own), by_band(kept, shown))

    return {group.label: banded(group) for group in groups}


def outcome_rates(banded: Banded) -> Iterator[Finding]:
    for band, rate in enumerate(banded.shown.observed):
        if rate.n >= MIN_ROWS:
            aside = set_aside(banded.group.released.bands[band])
            yield rate.estimate().finding("outcome_rate", group=banded.group.label, at=band + 1, **aside)


def conditional_frequencies(ours: Banded, theirs: Banded, rule: Rule) -> Finding:
    judged, at, bands_differ = judge_bands(ours.bands, theirs.bands, rule)
    finding = _figures(ours, theirs, rule, judged, at, bands_differ)
    return with_evidence(finding, judged, ours.group, [theirs.group])


def _figures(
    ours: Banded, theirs: Banded, rule: Rule, judged: Judgement, at: int | None, bands_differ: bool
) -> Finding:
    group, reference = ours.group, theirs.group
    details: dict[str, Any] = {"bands": len(ours.bands.observed)}
    details |= {"bands_differ": True} if bands_differ else {}
    shown, whole = _pair(ours.shown, theirs.shown, at), _pair(ours.bands, theirs.bands, at)
    kept, due = ([side.n for side in pair(intervals.ALPHA)] for pair in (shown, whole))
    same_bands = len(ours.shown.observed) == len(ours.bands.observed)
    if (at and not same_bands) or any(some < MIN_KEPT * every for some, every in zip(kept, due, strict=True)):
        return verdict_only(TEST, judged, reference, **details).updated(at=at)
    aside: dict[str, int] = {}
    for name, side, some, every in zip(
        ("set_aside", "reference_set_aside"), (group, reference), kept, due, strict=True
    ):
        if at:
            aside |= set_aside(side.released.bands[at - 1], name)
        elif some < every:
            # All of the group's rows with an outcome would be a new sum of decisions.
            aside[name] = side.shown_rates["base_rate"].n + side.releases["base_rate"].set_aside - some
    return with_figures(TEST, judged, reference, shown, rule, **details).updated(at=at, **aside)


def judge_bands(ours: Bands, theirs: Bands, rule: Rule) -> tuple[Judgement, int | None, bool]:
    """The judgement; the band that it is of, or None for all; and whether only a band prevents a pass.

    Gaps of opposite sign cancel when bands are pooled, so each band is heard as well.
    """
    pooled = rule.shared_by(2).gap(_pair(ours, theirs, None))
    if pooled.verdict == "disparity":
        return pooled, None, False
    pairs = {band + 1: _pair(ours, theirs, band + 1) for band in _shared(ours, theirs)}
    alone = {at: rule.shared_by(2 * len(pairs)).gap(pair) for at, pair in pairs.items()}
    gaps = {at: intervals.difference(*pair(PASS_ALPHA)) for at, pair in pairs.items()}

    def widest(bands: list[int]) -> tuple[Judgement, int, bool]:
        at = max(bands, key=lambda band: abs(gaps[band].value))
        return alone[at], at, False

    if failed := [at for at in pairs if alone[at].verdict == "disparity"]:
        return widest(failed)
    if not pooled.direction and (real := [at for at in pairs if alone[at].direction]):
        return widest(real)
    if pooled.verdict == "within_tolerance" and any(
        alone[at].verdict != "within_tolerance"
        and (abs(gap.value) > rule.tolerance.difference or gap.low > 0 or gap.high < 0)
        for at, gap in gaps.items()
    ):
        return Judgement("inconclusive"), None, True
    return pooled, None, False


def _pair(ours: Bands, theirs: Bands, at: int | None) -> Pair:
    bands = [band for band in _shared(ours, theirs) if at in (None, band + 1)]
    return partial(_at_equal_scores, ours, theirs, bands)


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
