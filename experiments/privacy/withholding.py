"""Mark findings whose figures are withheld, or were computed with some people set aside."""

from typing import Any

import numpy as np

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.verdicts import rate_among
from auditfolio.findings import Detail, Finding
from auditfolio.privacy_limits import PUBLIC


def withheld(finding: Finding, detail: Detail | None = None) -> Finding:
    """Return a copy of the finding that is marked `withheld`, keeps its verdict, and has no figures or n.

    Its detail is replaced by `detail`, or else emptied.
    """
    blank = dict.fromkeys(("value", "low", "high", "n", "upper", "set_aside", "reference_set_aside"))
    return finding.updated(**blank, withheld=True, detail=detail or Detail())


def set_aside(release: Release, name: str = "set_aside") -> dict[str, Any]:
    """Return `{name: number of rows set aside}` as fields for a finding, or `{}` if there are none.

    It counts all of the group's rows: to count only the flagged, say, would be a sum over those set aside.
    """
    return {name: count} if (count := release.set_aside) else {}


def released_rate(
    metric: str,
    hits: np.ndarray,
    design: Design,
    members: np.ndarray,
    release: Release | None,
    **fields: Any,
) -> Finding:
    """Return a finding with the rate of `hits` in the release, or a withheld one with its n if that is None.

    A group of too few people gets no rate in either case, and is not marked as withheld. The verdict is
    always that of the whole group. `hits` and `design` cover all held-out rows, and `members` holds the
    group's indices.
    """
    privacy = release.privacy if release else PUBLIC
    whole = rate_among(metric, hits[members], design[members], privacy, **fields)
    if design[members].head_count < privacy.min_people:
        return whole
    if release is None:
        return withheld(whole, whole.detail).updated(n=whole.n)
    rate = intervals.rate(hits[release.rows], design[release.rows])
    return rate.finding(metric, **fields | {"verdict": whole.verdict} | set_aside(release))


def few_on_a_side(errors: np.ndarray, design: Design, release: Release) -> bool:
    """Whether only a small group is over-predicted, or only a small group is under-predicted.

    The mean absolute error must then be withheld: with the mean error, it gives that group's total. A small
    group has at least one person, but fewer than the release's `min_people`. `errors` and `design` cover all
    held-out rows, of which only the release's count.
    """
    rows = release.rows
    return any(
        0 < design[rows[side]].head_count < release.privacy.min_people
        for side in (errors[rows] > 0, errors[rows] < 0)
    )
