"""Compare each group's decisions and errors with the reference group's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditfolio.artifacts import Finding, is_named_group
from auditfolio.experiments import intervals
from auditfolio.experiments.analyses.case import Case, NotApplicable, Result
from auditfolio.experiments.calibration import expected_outcomes, score_bands
from auditfolio.experiments.data.column import MIN_PUBLISHED
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.intervals import Estimate, Rate
from auditfolio.experiments.verdicts import MIN_ROWS, compare, group_rate, place
from auditfolio.study import Tolerance

BANDS = 5
TESTS = {
    "group_fairness": "selection_rate",
    "predictive_parity": "precision",
    "equal_opportunity": "true_positive_rate",
    "predictive_equality": "false_positive_rate",
}


@dataclass(frozen=True)
class Group:
    """Every comparison follows from these counts."""

    label: str
    people: int
    rates: dict[str, Rate]
    # In each band of scores: how often the outcome is positive, and how often the scores expect it.
    observed: list[Rate]
    expected: np.ndarray


def run(case: Case) -> Result:
    if not case.dataset.groupings:
        raise NotApplicable("The study names no sensitive column.")
    bands, expected = (
        score_bands(case.model.scores, BANDS),
        expected_outcomes(case.model, case.dataset.test.y),
    )
    findings = []
    for grouping in case.dataset.groupings:
        groups = [_count(case, grouping, code, bands, expected) for code in range(len(grouping.labels))]
        for finding in _audit(case, grouping, groups):
            finding.feature = grouping.name
            if finding.verdict == "within_tolerance" and case.decides_alike:
                finding.verdict, finding.detail["one_decision"] = "inconclusive", True
            findings.append(finding)
    tolerance = case.settings.tolerance
    return Result(findings, {"difference": tolerance.difference, "ratio": tolerance.ratio})


def _count(case: Case, grouping: Grouping, code: int, bands: np.ndarray, expected: np.ndarray) -> Group:
    rows = np.flatnonzero(grouping.codes == code)
    y, people, flagged = case.dataset.test.y[rows], case.dataset.test.people[rows], case.model.decisions[rows]
    rates = {
        "selection_rate": Rate.of(flagged, people),
        "precision": Rate.of(y[flagged], people[flagged]),
        "true_positive_rate": Rate.of(flagged[y], people[y]),
        "false_positive_rate": Rate.of(flagged[~y], people[~y]),
        "base_rate": Rate.of(y, people),
    }
    in_band = [bands[rows] == band for band in range(bands.max() + 1)]
    return Group(
        grouping.labels[code],
        intervals.head_count(people),
        rates,
        [Rate.of(y[within], people[within]) for within in in_band],
        np.array([expected[rows][within].mean() if within.any() else np.nan for within in in_band]),
    )


def _audit(case: Case, grouping: Grouping, groups: list[Group]) -> Iterator[Finding]:
    reference, tolerance = groups[grouping.reference], case.settings.tolerance
    groups = [group for group in groups if group.people]
    others = [group for group in groups if group is not reference]
    large = sum(group.rates["selection_rate"].n >= MIN_ROWS for group in others)
    alpha = intervals.ALPHA / max(1, large * (len(TESTS) + 1 + len(reference.observed)))
    for group in groups:
        for metric, rate in group.rates.items():
            # In a very small group, even the n of a precision would tell how many were flagged.
            shown = rate if group.people >= MIN_PUBLISHED else group.rates["base_rate"]
            yield group_rate(metric, shown.estimate(), group.people, group=group.label)
        for band, rate in enumerate(group.observed):
            if rate.n >= MIN_ROWS and group.people >= MIN_PUBLISHED and len(grouping.columns) == 1:
                yield rate.estimate().finding("outcome_rate", group=group.label, at=band + 1)
    for group in others:
        if min(group.people, reference.people) < MIN_PUBLISHED:
            n = group.rates["base_rate"].n
            tests = [
                Finding(metric=test, n=n, verdict="too_few") for test in (*TESTS, "conditional_frequencies")
            ]
        else:
            tests = [
                compare(
                    test, group.rates[rate].estimate(alpha), reference.rates[rate].estimate(alpha), tolerance
                )
                for test, rate in TESTS.items()
            ]
            tests.append(_conditional_frequencies(group, reference, alpha, tolerance))
        for test in tests:
            test.group = group.label
            test.detail |= {"reference": reference.label, "confidence": 1 - alpha}
        yield from tests
    yield from _impact_ratios(case, groups, alpha)
    if len(grouping.columns) == 1:
        yield from _causal_discrimination(case, grouping)


def _conditional_frequencies(group: Group, reference: Group, alpha: float, tolerance: Tolerance) -> Finding:
    """Over all bands, unless one band alone shows a disparity: gaps of opposite sign would cancel."""
    shared = [band for band, rate in enumerate(group.observed) if rate.n and reference.observed[band].n]

    def test(bands: list[int], at: int | None = None) -> Finding:
        rates = _at_equal_scores(group, reference, bands, alpha)
        finding = compare("conditional_frequencies", *rates, tolerance, at=at)
        finding.detail["bands"] = len(group.observed)
        return finding

    overall = test(shared)
    uneven = [finding for band in shared if (finding := test([band], band + 1)).verdict == "disparity"]
    if overall.verdict == "disparity" or not uneven:
        return overall
    return max(uneven, key=lambda finding: abs(finding.value or 0))


def _at_equal_scores(
    group: Group, reference: Group, bands: list[int], alpha: float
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


def _impact_ratios(case: Case, groups: list[Group], alpha: float) -> Iterator[Finding]:
    try:
        case.need_direction()
    except NotApplicable as reason:
        yield Finding(metric="impact_ratio", verdict="not_applicable", text=str(reason))
        return
    rates = {}
    for group in groups:
        flagged = group.rates["selection_rate"]
        favoured = flagged.value if case.settings.target.positive_is == "good" else 1 - flagged.value
        rates[group.label] = Rate(favoured, flagged.n, flagged.effective_n).estimate(alpha)
    large = [
        group.label for group in groups if rates[group.label].n >= MIN_ROWS and group.people >= MIN_PUBLISHED
    ]
    # The yardstick is a real group: those of unknown or pooled membership are only held against it.
    named = [label for label in large if is_named_group(label)]
    best = max(named, key=lambda label: rates[label].value, default=None)
    for group in groups:
        rate = rates[group.label]
        if best is None or group.people < MIN_PUBLISHED:
            yield Finding(metric="impact_ratio", group=group.label, n=rate.n, verdict="too_few")
            continue
        detail = {
            "reference": best,
            "rate": rate.value,
            "reference_rate": rates[best].value,
            "confidence": 1 - alpha,
        }
        if group.label == best:
            value = 1.0 if rate.value else None
            yield Finding(metric="impact_ratio", group=best, value=value, n=rate.n, detail=detail)
            continue
        ratio = intervals.ratio(rate, rates[best])
        verdict = place(ratio, case.settings.tolerance.ratio, np.inf) if group.label in large else "too_few"
        yield ratio.finding("impact_ratio", group=group.label, verdict=verdict, detail=detail)


def _causal_discrimination(case: Case, grouping: Grouping) -> Iterator[Finding]:
    """Change only the sensitive column, to each other group in turn."""
    model, test = case.model, case.dataset.test
    values = case.dataset.values(grouping.name)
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
        yield Finding(metric="causal_discrimination", verdict="not_applicable", detail={"why": why})
        return
    feature = case.dataset.feature_names.index(grouping.name)
    lines = [np.where(grouping.codes == code, values, stand_in) for code, stand_in in stand_ins.items()]
    scored = model.predict_with(test.x, feature, np.array([values, *lines]))
    as_group = dict(zip(stand_ins, scored[1:], strict=True))
    decided = model.decide_with(test.x, feature, np.array([values, *lines]), scored)
    changed = (decided[1:] != decided[0]).any(0)
    share = intervals.rate(changed, test.people)
    verdict = (
        place(share, -np.inf, case.settings.tolerance.difference) if len(test) >= MIN_ROWS else "too_few"
    )
    yield share.finding("causal_discrimination", verdict=verdict)
    start = grouping.reference if grouping.reference in as_group else next(iter(as_group))
    for code, scores in as_group.items():
        if code != start:
            shift = intervals.mean(scores - as_group[start], test.people)
            yield shift.finding(
                "score_shift", group=grouping.labels[code], detail={"reference": grouping.labels[start]}
            )
