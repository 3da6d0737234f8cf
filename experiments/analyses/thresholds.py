"""What other thresholds would do to the errors, and to the gaps between groups."""

from typing import Any

import numpy as np

from auditfolio.artifacts import Finding
from auditfolio.experiments import intervals
from auditfolio.experiments.analyses.case import Case, NotApplicable, Result
from auditfolio.experiments.calibration import score_bands

CUTS = 25
ROWS_A_CUT = 30
# Counts are rounded to this, and given only for groups this large, so that no step reveals one person.
ROUNDING = 10
MIN_GROUP = 100


def run(case: Case) -> Result:
    test, model = case.dataset.test, case.model
    bands = score_bands(model.scores, min(CUTS, len(test) // ROWS_A_CUT))
    if not bands.max():
        raise NotApplicable("There are too few rows, or too few different scores, to try other thresholds.")
    between = [
        (model.scores[bands == band].max() + model.scores[bands == band + 1].min()) / 2
        for band in range(bands.max())
    ]
    # Two thresholds a few rows apart would give those rows' outcomes away.
    apart = [cut for cut in between if ((model.scores >= cut) != model.decisions).sum() >= ROUNDING]
    cuts = np.unique([*apart, model.threshold])
    flagged = model.scores >= cuts[:, None]
    shown = [_as_the_user_knows(case, cut) for cut in cuts]
    current = int(np.searchsorted(cuts, model.threshold))
    findings = [
        intervals.rate(line == test.y, test.people).finding(
            "accuracy", at=at, detail={"current": place == current}
        )
        for place, (line, at) in enumerate(zip(flagged, shown, strict=True))
    ]
    attributes = []
    for grouping in case.dataset.single_groupings:
        members = {label: grouping.codes == code for code, label in grouping.named.items()}
        members = {
            label: rows
            for label, rows in members.items()
            if intervals.head_count(test.people[rows]) >= MIN_GROUP
        }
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
            findings += [
                _widest_gap(case, line, members, grouping.name, at)
                for line, at in zip(flagged, shown, strict=True)
            ]
    return Result(
        findings,
        {"cuts": shown, "current": current, "all": _counts(flagged, test.y), "attributes": attributes},
    )


def _as_the_user_knows(case: Case, cut: float) -> float:
    card = case.model.card
    return float(f"{(card.is_probability - cut) if card.is_reversed else cut:.6g}")


def _counts(flagged: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    def coarse(counts: Any) -> Any:
        return (np.round(np.asarray(counts) / ROUNDING) * ROUNDING).astype(int).tolist()

    sides = {"positives": y, "negatives": ~y}
    return {
        name: {"rows": coarse(side.sum()), "flagged": coarse(flagged[:, side].sum(1))}
        for name, side in sides.items()
    }


def _widest_gap(
    case: Case, flagged: np.ndarray, members: dict[str, np.ndarray], feature: str, at: float
) -> Finding:
    people, alpha = case.dataset.test.people, intervals.ALPHA / (len(members) * (len(members) - 1) / 2)
    rates = sorted(
        (intervals.Rate.of(flagged[rows], people[rows]).estimate(alpha) for rows in members.values()),
        key=lambda rate: rate.value,
    )
    gap = intervals.difference(rates[-1], rates[0]).clipped(0, 1)
    # To the nearest point: with exact rates, neighbouring thresholds would differ by single people.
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
