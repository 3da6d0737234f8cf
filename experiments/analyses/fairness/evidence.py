"""Which fairness tests a gate needs decided, and whether each rules out a gross fault."""

import numpy as np

from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.rule import Judgement
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import MEASURE_OF, RATIO_OF, Tolerance, Tolerances
from auditfolio.specs.spec import MIN_ROWS

# The tests that need no outcome. A gate needs each of them decided, for every named group.
OF_DECISIONS = ("group_fairness", "prediction_gap", *RATIO_OF)


def with_evidence(finding: Finding, judged: Judgement, group: Group, others: list[Group]) -> Finding:
    """The finding, with what a gate needs to know if its verdict is open.

    `others` are the groups against which a gross fault is not ruled out, if it is not. Few studies have
    enough outcomes to compare errors, so such a test is secondary unless it is informative.
    """
    if finding.metric not in OF_DECISIONS and not judged.is_informative:
        finding = finding.updated(is_secondary=True)
    if judged.verdict not in ("inconclusive", "too_few"):
        return finding
    if judged.rules_out_gross_fault:
        return finding.updated(rules_out_gross_fault=True)
    pairs = ((group, other) for other in others)
    smaller = list(
        dict.fromkeys(min(pair, key=lambda each: each.rows_in(finding.metric)).label for pair in pairs)
    )
    if smaller == [group.label]:
        return finding
    return finding.updated(detail=finding.detail.updated(groups_short_of_rows=smaller))


def mark_by_group(
    context: Context[Tolerances], grouping: Grouping, groups: list[Group], findings: list[Finding]
) -> None:
    """Mark the tests of minor groups as secondary, and those of a main group without outcomes as primary."""
    main = main_groups(grouping)
    without_outcomes = [group.label for group in groups if _lacks_outcomes(context, group)]
    tests = (finding for finding in findings if finding.metric in MEASURE_OF and finding.verdict)
    for test in tests:
        if test.group not in main and not _is_plainly_harmed(test, grouping, context.settings.tolerance):
            test.is_secondary = True
        elif test.group in without_outcomes:
            test.is_secondary = None


def main_groups(grouping: Grouping) -> list[str | None]:
    """The groups whose tests a gate needs decided: those named, uncrossed and large enough to report.

    None stands for a finding about the whole attribute.
    """
    if len(grouping.columns) > 1:
        return []
    sizes = np.bincount(grouping.everywhere, minlength=len(grouping.labels))
    return [None, *(label for code, label in grouping.named.items() if sizes[code] >= MIN_PEOPLE)]


def _is_plainly_harmed(finding: Finding, grouping: Grouping, tolerance: Tolerance) -> bool:
    """Whether a named group's impact ratio is surely too low. A confidential audit names even tiny ones."""
    is_named = len(grouping.columns) == 1 and finding.group in grouping.named.values()
    return is_named and finding.metric in RATIO_OF and finding.interval[1] < tolerance.ratio


def _lacks_outcomes(context: Context[Tolerances], group: Group) -> bool:
    """Whether the group is large enough to judge, but its errors are unknown for lack of outcomes."""
    known = context.dataset.test.labelled[group.released.members].sum()
    return bool(known < MIN_ROWS <= group.people)
