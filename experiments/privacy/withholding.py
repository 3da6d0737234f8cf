"""How a finding says that its figures are withheld, or that people were set aside."""

from typing import Any

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.verdicts import rate_among
from auditfolio.findings import Detail, Finding
from auditfolio.privacy_limits import PUBLIC


def withheld(finding: Finding, detail: Detail | None = None) -> Finding:
    """The finding's address and verdict, with none of its figures, and no detail but that given here."""
    blank = dict.fromkeys(("value", "low", "high", "n", "upper", "set_aside", "reference_set_aside"))
    return finding.updated(**blank, withheld=True, detail=detail or Detail())


def set_aside(release: Release, name: str = "set_aside") -> dict[str, Any]:
    """The field for a finding on these rows. It counts all of the group's rows that were set aside: to
    count only the flagged, say, would be a sum over the people set aside."""
    return {name: count} if (count := release.set_aside) else {}


def released_rate(
    metric: str,
    hits: np.ndarray,
    design: Design,
    members: np.ndarray,
    release: Release | None,
    **fields: Any,
) -> Finding:
    """The share of hits among a group's rows. Without a release, only its size is given."""
    privacy = release.privacy if release else PUBLIC
    whole = rate_among(metric, hits[members], design[members], privacy, **fields)
    if design[members].head_count < privacy.min_people:
        return whole
    if release is None:
        return withheld(whole, whole.detail).updated(n=whole.n)
    rate = intervals.rate(hits[release.rows], design[release.rows])
    return rate.finding(metric, **fields | {"verdict": whole.verdict} | set_aside(release))


def few_on_a_side(errors: np.ndarray, design: Design, release: Release) -> bool:
    """Then the errors' mean size is withheld: with their mean, it gives the over- or under-predicted
    alone."""
    rows = release.rows
    return any(
        0 < design[rows[side]].head_count < release.privacy.min_people
        for side in (errors[rows] > 0, errors[rows] < 0)
    )
