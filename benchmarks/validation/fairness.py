"""False and missed disparities, and false and missed passes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from auditfolio.experiments.analyses.fairness.bands import Bands, judge_bands
from auditfolio.experiments.analyses.fairness.rule import FAMILY_WISE_ALPHA, Rule, pair_of
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.specs.analyses.fairness import TESTS, Tolerance
from benchmarks.validation.audits import Trial, found, opened, population
from benchmarks.validation.populations import SETTINGS

GAPS = [test.name for test in TESTS]
# As `run` makes it for an attribute of two groups: the gaps, and the impact ratio.
RULE = Rule(Tolerance(), FAMILY_WISE_ALPHA).bonferroni(len(GAPS) + 1)
# Counts are cheap, so a seed draws many.
DRAWS = 10
# The verdict counted, the rows in each group, and the true rates of the reference and the group.
COUNTS = (
    ("disparity", 400, 0.5, 0.35),
    ("disparity", 5000, 0.04, 0.01),
    *(("within_tolerance", 1600, rate, rate) for rate in (0.3, 0.5)),
    ("within_tolerance", 1800, 0.5, 0.5),
    # These lie on the edge of a tolerance, so a pass is false.
    *(("within_tolerance", rows, 0.5, 0.45) for rows in (1600, 20_000)),
    ("within_tolerance", 20_000, 0.1, 0.08),
)
BAND_RATES = np.linspace(0.26, 0.74, 5)
BAND_GAPS = {
    "+6, +6, 0, −6, −6": [0.06, 0.06, 0, -0.06, -0.06],
    "+8, +8, 0, −8, −8": [0.08, 0.08, 0, -0.08, -0.08],
    "+8, 0, 0, 0, −8": [0.08, 0, 0, 0, -0.08],
    "+6, 0, 0, 0, −6": [0.06, 0, 0, 0, -0.06],
    "none": [0] * 5,
}


def equal_groups(name: str, seed: int) -> Iterator[Trial]:
    findings = found(population(name, seed, sensitive=["group", "region"]), "true", "fairness")
    for attribute in dict.fromkeys(item.feature for item in findings):
        alarm = any(item.verdict == "disparity" for item in findings if item.feature == attribute)
        yield "false alarm: disparity", alarm
    for item in findings:
        if item.metric in GAPS and item.low is not None and item.verdict != "too_few":
            yield "covers: gaps", item.low <= 0 <= item.high


def power(seed: int) -> Iterator[Trial]:
    rng, size, rates = np.random.default_rng(seed), 400, (0.5, 0.35)
    flagged = rng.random(2 * size) < np.repeat(rates, size)
    score = (flagged + rng.random(2 * size)) / 2
    table = pd.DataFrame(
        {"group": np.repeat(["A", "B"], size), "score": score, "y": rng.random(2 * size) < score}
    )
    audit = opened(table, {}, seed, sensitive=["group"])
    gap = next(item for item in found(audit, "vendor", "fairness") if item.metric == "group_fairness")
    yield "disparity found: 50% against 35%, 400 a group", gap.verdict == "disparity"
    yield "covers: a true gap", gap.low <= rates[1] - rates[0] <= gap.high


def counts(seed: int) -> Iterator[Trial]:
    """The rule alone, on binomial counts."""
    rng = np.random.default_rng(seed)
    for verdict, rows, theirs, ours in COUNTS * DRAWS:
        pair = pair_of(_drawn(rng, rows, ours), _drawn(rng, rows, theirs))
        label, gap = f"{theirs:.0%} against {ours:.0%}, {rows:,} a group", RULE.compare(pair).gap
        yield f"{verdict}: {label}", RULE.judge_rates(pair).verdict == verdict
        yield f"covers: {label}", gap.low <= ours - theirs <= gap.high


def bands(seed: int) -> Iterator[Trial]:
    """Conditional frequencies alone, with gaps that cancel over five bands."""
    rng = np.random.default_rng(seed)
    for name, gaps in BAND_GAPS.items():
        for rows in (1600, 3000, 6000):
            ours, theirs = (
                Bands([_drawn(rng, rows // len(rates), rate) for rate in rates], BAND_RATES)
                for rates in (BAND_RATES + gaps, BAND_RATES)
            )
            passed = judge_bands(ours, theirs, RULE)[0].verdict == "within_tolerance"
            yield f"within_tolerance: band gaps {name}, {rows:,} a group", passed


def alarms(seed: int) -> Iterator[Trial]:
    """Every test of two equal groups, from calibrated scores, without the cost of a whole audit."""
    rng = np.random.default_rng(seed)
    for name, sizes, mean in (
        ("250 a group", (250, 250), 0.35),
        ("2,500 a group", (2500, 2500), 0.35),
        ("2,500 a group, rare outcome (4%)", (2500, 2500), 0.04),
        ("20 against 2,000", (20, 2000), 0.35),
    ):
        cuts = np.quantile(rng.beta(4 * mean, 4 * (1 - mean), 1000), [0.2, 0.4, 0.6, 0.8])
        sides = []
        for size in sizes:
            score = rng.beta(4 * mean, 4 * (1 - mean), size)
            y, flagged, band = rng.random(size) < score, score >= cuts[-1], np.digitize(score, cuts)
            within = [band == place for place in range(len(cuts) + 1)]
            expected = np.array([score[rows].mean() if rows.any() else np.nan for rows in within])
            rates = [_rate(hits) for hits in (flagged, y[flagged], flagged[y], flagged[~y])]
            sides.append((rates, Bands([_rate(y[rows]) for rows in within], expected), _rate(~flagged)))
        (rates, ours, favoured), (other_rates, theirs, other_favoured) = sides
        judged = [
            *(RULE.judge_rates(pair_of(*pair)) for pair in zip(rates, other_rates, strict=True)),
            judge_bands(ours, theirs, RULE)[0],
            RULE.judge_impact(pair_of(favoured, other_favoured)),
            RULE.judge_impact(pair_of(other_favoured, favoured)),
        ]
        yield f"false alarm: {name}", any(each.verdict == "disparity" for each in judged)


def _rate(hits: np.ndarray) -> Rate:
    return Rate(hits.mean() if len(hits) else np.nan, len(hits), len(hits))


def _drawn(rng: np.random.Generator, rows: int, rate: float) -> Rate:
    return Rate(rng.binomial(rows, rate) / rows, rows, rows)


TRIALS = {name: partial(equal_groups, name) for name in SETTINGS} | {
    "power": power,
    "counts": counts,
    "bands": bands,
    "alarms": alarms,
}
