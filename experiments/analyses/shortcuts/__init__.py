"""Shortcuts in tables: target leakage and proxies in the data, and the features that a model relies on."""

from auditfolio.experiments.analyses.shortcuts.leaks import leaks
from auditfolio.experiments.analyses.shortcuts.lift import lift_shares
from auditfolio.experiments.analyses.shortcuts.proxies import proxies
from auditfolio.experiments.analyses.shortcuts.reliance import explain_group_difference, unavailable
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.findings import Finding
from auditfolio.specs.settings import WithEffort


def run_on_table(context: Context[WithEffort]) -> Result:
    """Return the leaks, the leading columns' shares of the lift, and the proxies found in the table.

    The first two need an outcome, and proxies are not sought for intersections. Raises NotApplicable if
    nothing can be searched for.
    """
    dataset = context.dataset
    findings: list[Finding] = []
    if dataset.has_outcome:
        findings += [*leaks(dataset, context.inputs, context.rng()), *lift_shares(context)]
    findings += [finding for grouping in dataset.single_groupings for finding in proxies(context, grouping)]
    if not findings:
        raise NotApplicable("A search for proxies needs a sensitive column, and another that may reveal it.")
    return Result(findings)


def run(context: Context[WithEffort]) -> Result:
    """Return each feature's part in score differences between groups, and the cost of losing it.

    Intersections are left out. The cost is the performance lost and the decisions changed. Raises
    NotApplicable if the model cannot be called.
    """
    context.need_model()
    differences = [
        finding
        for grouping in context.dataset.single_groupings
        for finding in explain_group_difference(context, grouping)
    ]
    return Result([*differences, *unavailable(context)])
