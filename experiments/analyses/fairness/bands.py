"""Calibration within groups (conditional frequencies): whether equal scores mean equal outcome rates."""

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
from auditfolio.experiments.data.dataset import Grouping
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
    """One group's observed outcome rate in each band of scores, and the rate that its scores predict."""

    observed: list[Rate]
    expected: np.ndarray


@dataclass(frozen=True)
class Banded:
    """A group's Bands on all its labelled rows, and on those that may be `shown`.

    A withheld band is empty.
    """

    group: Group
    bands: Bands
    shown: Bands


def in_bands(context: Context[Tolerances], grouping: Grouping, groups: list[Group]) -> dict[str, Banded]:
    """Split each group's labelled rows into bands of scores, and return the results by group label.

    The bands are the same for every group. Each result has the bands of all those rows, which are tested, and
    the `shown` bands of only the rows that may be published.
    """
    model = context.model
    test = context.dataset.test_within(grouping.codes)
    shown_band = context.disclosure.fairness_bands
    full_band = score_bands(model.scores, FAIRNESS_BANDS)
    expected = expected_outcomes(model.scores, model.card.is_probability, context.dataset.test)

    def by_band(rows: list[np.ndarray], bands: np.ndarray) -> Bands:
        """Return the Bands of the labelled rows. `rows` has the indices that each band may use."""
        parts = [part[(bands[part] == band) & test.labelled[part]] for band, part in enumerate(rows)]
        return Bands(
            [Rate.of(test.y[part], test.outcome_design[part]) for part in parts],
            np.array([test.outcome_design[part].mean(expected[part]) for part in parts]),
        )

    def banded(group: Group) -> Banded:
        members = group.released.members
        releases = group.released.bands
        kept = [
            releases[band].rows if band in releases else members[:0] for band in range(shown_band.max() + 1)
        ]
        return Banded(group, by_band([members] * (full_band.max() + 1), full_band), by_band(kept, shown_band))

    return {group.label: banded(group) for group in groups}


def outcome_rates(banded: Banded) -> Iterator[Finding]:
    """Yield the group's outcome rate in each published band with enough rows. Bands count from 1."""
    for band, rate in enumerate(banded.shown.observed):
        if rate.n >= MIN_ROWS:
            aside = set_aside(banded.group.released.bands[band])
            yield rate.estimate().finding("outcome_rate", group=banded.group.label, at=band + 1, **aside)


def conditional_frequencies(ours: Banded, theirs: Banded, rule: Rule) -> Finding:
    """Test whether a group (`ours`) and its reference have the same outcome rate at equal scores.

    The finding is about all bands pooled, or about the single band `at` if that one decides the verdict. It
    has no figures if too few rows may be published.
    """
    judgement, at, bands_differ = judge_bands(ours.bands, theirs.bands, rule)
    finding = _figures(ours, theirs, rule, judgement, at, bands_differ)
    return with_evidence(finding, judgement, ours.group, [theirs.group])


def _figures(
    ours: Banded, theirs: Banded, rule: Rule, judgement: Judgement, at: int | None, bands_differ: bool
) -> Finding:
    """Return the finding for band `at` (None for all), without figures if too few rows may be published.

    A single band also has no figures if the number of published bands differs from the number tested.
    """
    group = ours.group
    reference = theirs.group
    details: dict[str, Any] = {"bands": len(ours.bands.observed)}
    if bands_differ:
        details["bands_differ"] = True
    shown = _pair(ours.shown, theirs.shown, at)
    full = _pair(ours.bands, theirs.bands, at)
    shown_counts, full_counts = ([side.n for side in pair(intervals.ALPHA)] for pair in (shown, full))
    same_bands = len(ours.shown.observed) == len(ours.bands.observed)
    keeps_too_few = any(
        shown_n < MIN_KEPT * full_n for shown_n, full_n in zip(shown_counts, full_counts, strict=True)
    )
    if (at and not same_bands) or keeps_too_few:
        return verdict_only(TEST, judgement, reference, **details).updated(at=at)
    aside: dict[str, int] = {}
    for name, side, shown_n, full_n in zip(
        ("set_aside", "reference_set_aside"), (group, reference), shown_counts, full_counts, strict=True
    ):
        if at:
            aside |= set_aside(side.released.bands[at - 1], name)
        elif shown_n < full_n:
            # Counted from the base rate's published total, since the exact total would be a new disclosure.
            aside[name] = side.shown_rates["base_rate"].n + side.releases["base_rate"].set_aside - shown_n
    return with_figures(TEST, judgement, reference, shown, rule, **details).updated(at=at, **aside)


def judge_bands(ours: Bands, theirs: Bands, rule: Rule) -> tuple[Judgement, int | None, bool]:
    """Return the judgement, its band, and whether only a single band prevents a pass.

    A pooled pass becomes `inconclusive` if a band that does not pass differs beyond the tolerance, or
    significantly at PASS_ALPHA. The band counts from 1, and is None for all bands pooled. Differences of
    opposite sign cancel when pooled, so each band is also tested alone. A pooled disparity takes precedence,
    then the widest band with a disparity, and then the widest significant band if the pooled test has no
    direction. The pooled test has half of alpha, and the bands share the other half (Bonferroni).
    """
    pooled = rule.bonferroni(2).judge_rates(_pair(ours, theirs, None))
    if pooled.verdict == "disparity":
        return pooled, None, False
    pairs = {band + 1: _pair(ours, theirs, band + 1) for band in _common_bands(ours, theirs)}
    by_band = {at: rule.bonferroni(2 * len(pairs)).judge_rates(pair) for at, pair in pairs.items()}
    differences = {at: intervals.difference(*pair(PASS_ALPHA)) for at, pair in pairs.items()}

    def widest(bands: list[int]) -> tuple[Judgement, int, bool]:
        at = max(bands, key=lambda band: abs(differences[band].value))
        return by_band[at], at, False

    if failed := [at for at in pairs if by_band[at].verdict == "disparity"]:
        return widest(failed)
    if not pooled.direction and (significant := [at for at in pairs if by_band[at].direction]):
        return widest(significant)
    if pooled.verdict == "within_tolerance" and any(
        by_band[at].verdict != "within_tolerance"
        and (abs(difference.value) > rule.tolerance.difference or difference.low > 0 or difference.high < 0)
        for at, difference in differences.items()
    ):
        return Judgement("inconclusive"), None, True
    return pooled, None, False


def _pair(ours: Bands, theirs: Bands, at: int | None) -> Pair:
    """Return the Pair of adjusted outcome rates in band `at` (counted from 1), or in all bands if None."""
    bands = [band for band in _common_bands(ours, theirs) if at in (None, band + 1)]
    return partial(_at_equal_scores, ours, theirs, bands)


def _common_bands(ours: Bands, theirs: Bands) -> list[int]:
    """Return the indices, from 0, of the bands in which both groups have rows."""
    return [band for band, rate in enumerate(ours.observed) if rate.n and theirs.observed[band].n]


def _at_equal_scores(
    group: Bands, reference: Bands, bands: list[int], alpha: float
) -> tuple[Estimate, Estimate]:
    """Return both groups' outcome rates, pooled over `bands` and adjusted for their scores within a band.

    Both use the same Mantel-Haenszel weights. With no bands, both are NaN.
    """
    if not bands:
        return Rate(np.nan, 0, 0).estimate(), Rate(np.nan, 0, 0).estimate()
    ours, theirs = ([side.observed[band] for band in bands] for side in (group, reference))
    weights = np.array([one.n * other.n / (one.n + other.n) for one, other in zip(ours, theirs, strict=True)])
    weights /= weights.sum()

    def pooled(rates: list[Rate], shift: float) -> Estimate:
        """Return the weighted mean of the bands' rates with its interval, moved by `shift`."""
        effective_n = 1 / (weights**2 / [rate.effective_n for rate in rates]).sum()
        value = float(np.clip(weights @ [rate.value for rate in rates], 0, 1))
        raw = Rate(value, sum(rate.n for rate in rates), effective_n).estimate(alpha)
        value, low, high = np.clip(np.array([raw.value, raw.low, raw.high]) + shift, 0, 1).tolist()
        return Estimate(value, low, high, raw.n)

    # Within a band, the side with the higher scores is expected to have more positives. Raise the other
    # side by that much (lower it, near 1), so that no rate is pushed out of range.
    expected_difference = float(weights @ (group.expected[bands] - reference.expected[bands]))
    expected_mean = weights @ (group.expected[bands] + reference.expected[bands]) / 2
    shift_group = (expected_difference < 0) == (expected_mean <= 0.5)
    if shift_group:
        return pooled(ours, -expected_difference), pooled(theirs, 0)
    return pooled(ours, 0), pooled(theirs, expected_difference)
