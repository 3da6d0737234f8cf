"""What other thresholds would do to the errors, and to the gaps between groups."""

from typing import Any

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.withholding import released_rate
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_GROUP_BY_THRESHOLD, ROUNDING
from auditfolio.specs.analyses.thresholds import InUse
from auditfolio.specs.settings import Settings

CUTS = 25
ROWS_A_CUT = 30
# A rounded count of positives, and another of negatives, are each off by about half a step at most.
ROUNDING_ERROR = ROUNDING

Counts = dict[str, dict[str, Any]]


def run(context: Context[Settings]) -> Result:
    test, model, everyone = context.dataset.test, context.model, context.disclosure.everyone
    if model.card.threshold is None:
        raise NotApplicable("The model decides by a rule of its own, which is no cut of its scores.")
    bands = context.disclosure.bands(min(CUTS, len(test) // ROWS_A_CUT))
    if not (bands.max() and everyone.by_score):
        raise NotApplicable(
            "There are too few rows, too few of one outcome, or too few different scores, to try other "
            "thresholds."
        )
    between = [
        (model.scores[bands == band].max() + model.scores[bands == band + 1].min()) / 2
        for band in range(bands.max())
    ]
    # A cut that flags nearly the same rows as the model's own would add nothing.
    apart = [cut for cut in between if ((model.scores >= cut) != model.decisions).sum() >= ROUNDING]
    cuts = np.unique([*apart, model.threshold])
    current = int(np.searchsorted(cuts, model.threshold))
    flagged = model.scores >= cuts[:, None]
    flagged[current] = model.decisions
    shown = [_as_the_user_knows(context, cut) for cut in cuts]
    findings = [
        released_rate(
            "accuracy",
            line == test.y,
            test.design,
            everyone.members,
            everyone.confusion if index == current else everyone.by_score,
            at=at,
            detail=InUse(current=index == current),
        )
        for index, (line, at) in enumerate(zip(flagged, shown, strict=True))
    ]
    attributes = []
    for grouping in context.dataset.single_groupings:
        members = _large_groups(context, grouping)
        if len(members) > 1:
            groups = {label: _counts(flagged[:, rows], test.y[rows]) for label, rows in members.items()}
            reference = grouping.labels[grouping.reference]
            attributes.append(
                {
                    "feature": grouping.name,
                    "groups": groups,
                    "reference": reference if reference in groups else next(iter(groups)),
                }
            )
            alpha = intervals.ALPHA / (len(members) * (len(members) - 1) / 2)
            rates = [_rates(groups[label], test.design[rows], alpha) for label, rows in members.items()]
            findings += [
                _widest_gap(at_cut, grouping.name, at) for at, *at_cut in zip(shown, *rates, strict=True)
            ]
    rows = everyone.by_score.rows
    counts = _counts(flagged[:, rows], test.y[rows])
    return Result(findings, {"cuts": shown, "current": current, "all": counts, "attributes": attributes})


def _as_the_user_knows(context: Context[Settings], cut: float) -> float:
    card = context.model.card
    return float(f"{(card.is_probability - cut) if card.is_reversed else cut:.6g}")


def _large_groups(context: Context[Settings], grouping: Grouping) -> dict[str, np.ndarray]:
    """The released rows of each."""
    released, design = context.disclosure.groups(grouping), context.dataset.test.design
    return {
        label: release.rows
        for code, label in grouping.named.items()
        if (release := released[code].by_score)
        and design[release.members].head_count >= MIN_GROUP_BY_THRESHOLD
    }


def _counts(flagged: np.ndarray, y: np.ndarray) -> Counts:
    def coarse(counts: Any) -> Any:
        # Six rows that are all positive would round to ten positives and no negatives.
        rounded = np.where(counts < ROUNDING, 0, np.round(counts / ROUNDING) * ROUNDING)
        return rounded.astype(int).tolist()

    sides = {"positives": y, "negatives": ~y}
    return {
        name: {"rows": coarse(side.sum()), "flagged": coarse(flagged[:, side].sum(1))}
        for name, side in sides.items()
    }


def _rates(counts: Counts, design: Design, alpha: float) -> list[Estimate]:
    """A group's selection rate at each cut, from its rounded counts alone, so that it tells no more."""
    n = sum(side["rows"] for side in counts.values())
    # As if a person's rows were wholly alike: how alike they really are depends on the decisions.
    effective_n = design.effective_rows
    rates = []
    for flagged in np.sum([side["flagged"] for side in counts.values()], axis=0):
        low = intervals.clopper_pearson(max(flagged - ROUNDING_ERROR, 0) / n, effective_n, alpha)[0]
        high = intervals.clopper_pearson(min(flagged + ROUNDING_ERROR, n) / n, effective_n, alpha)[1]
        rates.append(Estimate(flagged / n, low, high, n))
    return rates


def _widest_gap(rates: list[Estimate], feature: str, at: float) -> Finding:
    rates = sorted(rates, key=lambda rate: rate.value)
    gap = intervals.difference(rates[-1], rates[0]).clipped(0, 1)
    value, low, high = np.round([gap.value, gap.low, gap.high], 2)
    return Finding(
        metric="widest_gap",
        feature=feature,
        at=at,
        value=value,
        low=low,
        high=high,
        n=sum(rate.n for rate in rates),
    )
