"""How other decision thresholds would change the errors, and the differences between groups."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Grouping, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.counts import Released
from auditfolio.experiments.privacy.withholding import released_rate
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.calibration import band_starts, score_bands
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import Privacy
from auditfolio.specs.analyses.thresholds import InUse
from auditfolio.specs.plots.thresholds import (
    AttributeCounts,
    Counts,
    Side,
    SideCounts,
    ThresholdCounts,
    ThresholdsPlot,
)
from auditfolio.specs.settings import Settings

MAX_CUTS = 25
ROWS_PER_CUT = 30
# The steps that the slider should have on each side of the model's own threshold, if the rows allow.
STEPS_A_SIDE = 10

# The indices of a group's publishable rows, by outcome.
Sides = dict[Side, np.ndarray]


@dataclass(frozen=True)
class Sweep(ABC):
    """What is counted at each threshold, which depends on whether the model's errors can be measured."""

    context: Context[Settings]

    @property
    @abstractmethod
    def shortages(self) -> str:
        """What the table may lack if no other threshold can be tried, as words for the site."""

    @abstractmethod
    def bands(self, max_bands: int) -> np.ndarray:
        """Return each held-out row's band of scores, from 0. A threshold is tried between each two bands."""

    @abstractmethod
    def sides(self, group: Released) -> Sides:
        """Split a group's publishable rows by outcome, or return {} if the group is withheld."""

    @abstractmethod
    def overall(self, flagged: np.ndarray, current: int, counts: Counts) -> list[Finding]:
        """Return a finding about all rows for each cut. `flagged` has shape (cuts, rows).

        `current` is the index of the model's own threshold, and `counts` are those published for all rows.
        """


class WithErrors(Sweep):
    """Reports the accuracy, and counts each outcome apart."""

    shortages = "too few rows, too few of one outcome, or too few different scores"

    def bands(self, max_bands: int) -> np.ndarray:
        return self.context.disclosure.bands(max_bands)

    def sides(self, group: Released) -> Sides:
        """Split the rows into positives and negatives, and "unknown" if any held-out row has no outcome.

        Return {} if the group's totals or its outcomes by score are withheld.
        """
        test = self.context.dataset.test
        if not (group.totals and group.by_score):
            return {}
        rows = group.by_score.rows
        sides: Sides = {"positives": rows[test.y[rows]], "negatives": rows[~test.y[rows]]}
        if not test.labelled.all():
            sides["unknown"] = group.totals.among(~test.labelled).rows
        return sides

    def overall(self, flagged: np.ndarray, current: int, counts: Counts) -> list[Finding]:
        """Return the accuracy at each cut, among the rows with an outcome. It may be withheld.

        `flagged` has shape (cuts, rows), and `current` is the index of the model's own cut. `counts` is
        ignored.
        """
        test = self.context.dataset.test
        everyone = self.context.disclosure.everyone
        labelled = np.flatnonzero(test.labelled)
        findings = []
        for index, decisions in enumerate(flagged):
            release = everyone.confusion if index == current else everyone.by_score
            findings.append(
                released_rate("accuracy", decisions == test.y, test.outcome_design, labelled, release)
            )
        return findings


class WithoutErrors(Sweep):
    """Reports the selection rate. No outcome is summed, and every count is rounded."""

    shortages = "too few rows, or too few different scores"

    def bands(self, max_bands: int) -> np.ndarray:
        return score_bands(self.context.model.scores, max_bands)

    def sides(self, group: Released) -> Sides:
        return {"unknown": group.totals.rows} if group.totals else {}

    def overall(self, flagged: np.ndarray, current: int, counts: Counts) -> list[Finding]:
        """Return the selection rate at each cut: exact at the model's own, and otherwise from `counts`."""
        design = self.context.dataset.test.design
        shares = _rates(counts, design, intervals.ALPHA, self.context.privacy)
        shares[current] = intervals.rate(self.context.model.decisions, design)
        return [share.finding("selection_rate") for share in shares]


def run(context: Context[Settings]) -> Result:
    """Return the accuracy and each attribute's demographic parity difference at a range of thresholds.

    If errors cannot be measured, the selection rate replaces the accuracy. Intersections, and attributes with
    under two large named groups, are left out. Raises NotApplicable if there is no threshold to move, or too
    little data. The plot has the counts behind them and, if either side has few thresholds, a finer `slider`.
    """
    test = context.dataset.test
    model = context.model
    everyone = context.disclosure.everyone
    if not model.card.has_scores:
        raise NotApplicable("Only decisions were supplied, so there is no threshold to move.")
    if model.card.threshold is None:
        raise NotApplicable("The model decides by a rule of its own, which is not a threshold on its scores.")
    privacy = context.privacy
    has_errors = bool(test.labelled.any()) and not context.outcome_follows_decision
    sweep = WithErrors(context) if has_errors else WithoutErrors(context)
    bands = sweep.bands(min(MAX_CUTS, len(test) // ROWS_PER_CUT))
    sides = sweep.sides(everyone)
    if not (bands.max() and sides):
        raise NotApplicable(f"Other thresholds cannot be tried: there are {sweep.shortages}.")
    cuts = _cuts(model, bands, privacy)
    current = int(np.searchsorted(cuts, model.threshold))
    # Shape (cuts, rows).
    flagged = model.scores >= cuts[:, None]
    flagged[current] = model.decisions
    shown_cuts = [_on_supplied_scale(context, cut) for cut in cuts]
    counts = _counts(flagged, sides, test, privacy)
    findings = [
        finding.updated(at=shown_cuts[index], detail=InUse(current=index == current))
        for index, finding in enumerate(sweep.overall(flagged, current, counts))
    ]
    attributes = []
    for grouping in context.dataset.single_groupings:
        members = _large_groups(sweep, grouping)
        if len(members) > 1:
            attribute, differences = _compare_groups(context, grouping, members, flagged, shown_cuts)
            attributes.append(attribute)
            findings += differences
    plot = ThresholdsPlot(cuts=shown_cuts, current=current, all=counts, attributes=attributes)
    if further := _further_cuts(model, cuts):
        plot["slider"] = _slider_counts(sweep, np.unique([*cuts, *further]), plot)
    return Result(findings, plot)


def _further_cuts(model: Model, cuts: np.ndarray) -> list[float]:
    """Return more thresholds for each side of the model's own that has under STEPS_A_SIDE of the `cuts`.

    At least ROWS_PER_CUT rows lie between each of them and any other threshold. A side with under twice that
    many rows gets none, so the list may be empty.
    """
    scores = np.sort(model.scores)
    rows_below = list(np.searchsorted(scores, cuts))
    further = []
    for is_above in (False, True):
        side = scores[(scores >= model.threshold) == is_above]
        steps = (cuts > model.threshold if is_above else cuts < model.threshold).sum()
        if steps >= STEPS_A_SIDE or len(side) < 2 * ROWS_PER_CUT:
            continue
        for start in band_starts(side, min(STEPS_A_SIDE + 1, len(side) // ROWS_PER_CUT)):
            index = np.searchsorted(scores, start)
            if min(abs(index - other) for other in rows_below) >= ROWS_PER_CUT:
                rows_below.append(index)
                further.append(float(scores[index - 1] + scores[index]) / 2)
    return further


def _slider_counts(sweep: Sweep, cuts: np.ndarray, plot: ThresholdsPlot) -> ThresholdCounts:
    """Return the counts of the plot's groups at these thresholds, rounded as the plot's are.

    `cuts` must be sorted, and must hold the model's own threshold. They are returned on the scale of the
    supplied scores.
    """
    context = sweep.context
    model = context.model
    current = int(np.searchsorted(cuts, model.threshold))
    flagged = model.scores >= cuts[:, None]
    flagged[current] = model.decisions
    groupings = {grouping.name: grouping for grouping in context.dataset.single_groupings}

    def count(sides: Sides) -> Counts:
        return _counts(flagged, sides, context.dataset.test, context.privacy)

    def recount(attribute: AttributeCounts) -> AttributeCounts:
        members = _large_groups(sweep, groupings[attribute["feature"]])
        return {**attribute, "groups": {label: count(sides) for label, sides in members.items()}}

    return ThresholdCounts(
        cuts=[_on_supplied_scale(context, cut) for cut in cuts],
        current=current,
        all=count(sweep.sides(context.disclosure.everyone)),
        attributes=[recount(attribute) for attribute in plot["attributes"]],
    )


def _cuts(model: Model, bands: np.ndarray, privacy: Privacy) -> np.ndarray:
    """Return the sorted thresholds to try: the model's own, and the midpoints between `bands` of scores.

    A midpoint is left out if it changes fewer decisions than the step to which counts are rounded.
    """
    midpoints = [
        (model.scores[bands == band].max() + model.scores[bands == band + 1].min()) / 2
        for band in range(bands.max())
    ]
    # A cut that flags nearly the same rows as the model's own would add nothing.
    distinct_cuts = [
        cut for cut in midpoints if ((model.scores >= cut) != model.decisions).sum() >= privacy.count_step
    ]
    return np.unique([*distinct_cuts, model.threshold])


def _compare_groups(
    context: Context[Settings],
    grouping: Grouping,
    members: dict[str, Sides],
    flagged: np.ndarray,
    shown_cuts: list[float],
) -> tuple[AttributeCounts, list[Finding]]:
    """Return the counts of the groups in `members`, and their demographic parity difference at each cut.

    The intervals are Bonferroni-corrected over the pairs of groups. If the reference group is not in
    `members`, the first member stands in.
    """
    design = context.dataset.test.design
    privacy = context.privacy
    groups = {
        label: _counts(flagged, sides, context.dataset.test, privacy) for label, sides in members.items()
    }
    reference = grouping.labels[grouping.reference]
    if reference not in groups:
        reference = next(iter(groups))
    # Bonferroni correction over the pairs of groups.
    alpha = intervals.ALPHA / (len(members) * (len(members) - 1) / 2)
    rates = [_rates(groups[label], design[_all(sides)], alpha, privacy) for label, sides in members.items()]
    differences = [
        _parity_difference(at_cut, grouping.name, at, privacy)
        for at, *at_cut in zip(shown_cuts, *rates, strict=True)
    ]
    return AttributeCounts(feature=grouping.name, groups=groups, reference=reference), differences


def _on_supplied_scale(context: Context[Settings], cut: float) -> float:
    """Return a cut on the scale of the scores as they were supplied, to six significant digits."""
    return float(f"{context.model.card.as_supplied(cut):.6g}")


def _all(sides: Sides) -> np.ndarray:
    """Return the indices of all the rows, whatever their outcome."""
    return np.concatenate(list(sides.values()))


def _large_groups(sweep: Sweep, grouping: Grouping) -> dict[str, Sides]:
    """Return the Sides of each named group that is large enough to publish by threshold, by label.

    That needs `min_group_by_threshold` people, and sides that are not withheld.
    """
    context = sweep.context
    released = context.disclosure.groups(grouping)
    design = context.dataset.test.design
    return {
        label: sides
        for code, label in grouping.named.items()
        if (sides := sweep.sides(released[code]))
        and design[released[code].members].head_count >= context.privacy.min_group_by_threshold
    }


def _counts(flagged: np.ndarray, sides: Sides, test: Rows, privacy: Privacy) -> Counts:
    """Return each side's weighted count of rows, and of those flagged at each cut.

    `flagged` has shape (cuts, rows). The weights sum to the number of rows. Unless the audit is exact, counts
    are rounded to the privacy step, and a count of fewer rows than one step is 0.
    """
    # The first line counts every row.
    marked = np.vstack([np.ones(len(test), bool), flagged])
    relative = test.design.relative
    weights = relative / relative[_all(sides)].mean()
    counts = {name: marked[:, rows] @ weights[rows] for name, rows in sides.items()}
    if test.censoring is not None and "positives" in sides:
        counts = _allow_for_censoring(counts, marked, sides, weights * test.censoring)

    def published(name: Side) -> SideCounts:
        side = counts[name]
        if not privacy.is_exact:
            step = privacy.count_step
            # Six rows that are all positive would round to ten positives and no negatives.
            side = np.where(marked[:, sides[name]].sum(1) < step, 0, np.round(side / step) * step).astype(int)
        rows, *at_cuts = side.tolist()
        return SideCounts(rows=rows, flagged=at_cuts)

    return {name: published(name) for name in sides}


def _allow_for_censoring(
    counts: dict[Side, np.ndarray], marked: np.ndarray, sides: Sides, weights: np.ndarray
) -> dict[Side, np.ndarray]:
    """Return the counts with the positives and negatives under these censoring `weights`.

    Those two keep their joint total. The unknown side takes the remainder at each cut, so that the share of
    all rows that is flagged does not change.
    """
    known = {name: marked[:, rows] @ weights[rows] for name, rows in sides.items() if name != "unknown"}
    scale = sum(counts[name][0] for name in known) / sum(side[0] for side in known.values())
    adjusted: dict[Side, np.ndarray] = {name: scale * side for name, side in known.items()}
    if "unknown" in counts:
        remainder = sum(counts.values()) - sum(adjusted.values())
        adjusted["unknown"] = np.clip(remainder, 0, counts["unknown"][0])
    return adjusted


def _rates(counts: Counts, design: Design, alpha: float, privacy: Privacy) -> list[Estimate]:
    """Return a group's selection rate at each cut, from its rounded counts alone, so it reveals no more.

    The intervals are widened to allow for the rounding.
    """
    n = round(sum(side["rows"] for side in counts.values()))
    # A person's rows count as perfectly correlated, since the real correlation depends on the decisions.
    effective_n = design.effective_rows
    # A rounded count is off by half a step at most.
    error = privacy.count_step // 2 * len(counts)
    rates = []
    for flagged in np.sum([side["flagged"] for side in counts.values()], axis=0):
        low = intervals.clopper_pearson(max(flagged - error, 0) / n, effective_n, alpha)[0]
        high = intervals.clopper_pearson(min(flagged + error, n) / n, effective_n, alpha)[1]
        rates.append(Estimate(flagged / n, low, high, n))
    return rates


def _parity_difference(rates: list[Estimate], feature: str, at: float, privacy: Privacy) -> Finding:
    """Return the demographic parity difference at threshold `at`: the highest rate less the lowest.

    Its interval is clipped at 0. The figures are rounded to two decimals unless the audit is exact.
    """
    rates = sorted(rates, key=lambda rate: rate.value)
    difference = intervals.difference(rates[-1], rates[0]).clipped(0, 1)
    value, low, high = (
        privacy.rounded(end, 2) for end in (difference.value, difference.low, difference.high)
    )
    return Finding(
        metric="widest_gap",
        feature=feature,
        at=at,
        value=value,
        low=low,
        high=high,
        n=sum(rate.n for rate in rates),
    )
