"""Marks which fairness tests a gate needs decided, and which of them rule out a gross fault.

A gross fault is a difference of twice the tolerance. A secondary test cannot leave a gate undecided.
"""

import numpy as np

from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.rule import Judgement
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import COMPARED_BY, RATIO_OF, Tolerance, Tolerances
from auditfolio.specs.spec import MIN_ROWS

# The tests that need no outcome. A gate needs each of them decided, for every named group.
TESTS_WITHOUT_OUTCOME = ("group_fairness", "adjusted_difference", "prediction_gap", *RATIO_OF)


def with_evidence(finding: Finding, judgement: Judgement, group: Group, others: list[Group]) -> Finding:
    """Return the finding with what a gate needs to know if the verdict is `inconclusive` or `too_few`.

    That is either that a gross fault is ruled out, or which groups lack the rows to rule it out against
    `others`. They are not listed if `group` is the only one. Whatever its verdict, a test that needs outcomes
    is marked secondary unless it is informative, since few studies have enough outcomes to compare errors.
    """
    if finding.metric not in TESTS_WITHOUT_OUTCOME and not judgement.is_informative:
        finding = finding.updated(is_secondary=True)
    if judgement.verdict not in ("inconclusive", "too_few"):
        return finding
    if judgement.rules_out_gross_fault:
        return finding.updated(rules_out_gross_fault=True)
    pairs = ((group, other) for other in others)
    short_of_rows = list(
        dict.fromkeys(min(pair, key=lambda each: each.rows_in(finding.metric)).label for pair in pairs)
    )
    if short_of_rows == [group.label]:
        return finding
    return finding.updated(detail=finding.detail.updated(groups_short_of_rows=short_of_rows))


def mark_by_group(
    context: Context[Tolerances], grouping: Grouping, groups: list[Group], findings: list[Finding]
) -> None:
    """Set `is_secondary` on the findings, in place, according to their group.

    Only tests of a rate or mean that have a verdict are changed. It is set to True for those outside
    `main_groups`, unless a named group's impact ratio is wholly below the tolerance. For the rest, it is
    reset to None (primary) if the group or its reference lacks outcomes, and is otherwise left alone.
    """
    main = main_groups(grouping)
    without_outcomes = [group.label for group in groups if _lacks_outcomes(context, group)]
    reference_lacks_outcomes = grouping.labels[grouping.reference] in without_outcomes
    tests = (finding for finding in findings if finding.metric in COMPARED_BY and finding.verdict)
    for test in tests:
        needs_outcomes = test.metric not in TESTS_WITHOUT_OUTCOME
        if test.group not in main and not _is_plainly_harmed(test, grouping, context.settings.tolerance):
            test.is_secondary = True
        elif test.group in without_outcomes or (reference_lacks_outcomes and needs_outcomes):
            test.is_secondary = None


def main_groups(grouping: Grouping) -> list[str | None]:
    """Return the labels of the groups whose tests a gate needs decided: those that are named and not tiny.

    The list starts with None, which stands for a finding about the whole attribute. It is empty for an
    intersection. Sizes are counted in the whole table, not only in the held-out rows.
    """
    if len(grouping.columns) > 1:
        return []
    sizes = np.bincount(grouping.everywhere, minlength=len(grouping.labels))
    return [None, *(label for code, label in grouping.named.items() if sizes[code] >= MIN_PEOPLE)]


def _is_plainly_harmed(finding: Finding, grouping: Grouping, tolerance: Tolerance) -> bool:
    """Whether the whole interval of a named group's impact ratio is below the tolerance.

    This matters in a confidential audit, which names even tiny groups.
    """
    is_named = len(grouping.columns) == 1 and finding.group in grouping.named.values()
    return is_named and finding.metric in RATIO_OF and finding.interval[1] < tolerance.ratio


def _lacks_outcomes(context: Context[Tolerances], group: Group) -> bool:
    """Whether the group has at least MIN_ROWS people, but fewer than MIN_ROWS rows with an outcome."""
    known = context.dataset.test.labelled[group.released.members].sum()
    return bool(known < MIN_ROWS <= group.people)
