"""Leaks and proxies in the table; and for a model, what carries a disparity and what it cannot do without."""

from auditfolio.experiments.analyses.shortcuts.leaks import leaks
from auditfolio.experiments.analyses.shortcuts.lift import lift_shares
from auditfolio.experiments.analyses.shortcuts.proxies import proxies
from auditfolio.experiments.analyses.shortcuts.reliance import carriers, unavailable
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.findings import Finding
from auditfolio.specs.settings import WithEffort


def run_on_table(context: Context[WithEffort]) -> Result:
    dataset = context.dataset
    findings: list[Finding] = []
    if dataset.task != "no_outcome":
        findings += [*leaks(dataset, context.inputs, context.rng()), *lift_shares(context)]
    findings += [finding for grouping in dataset.single_groupings for finding in proxies(context, grouping)]
    if not findings:
        raise NotApplicable("A search for proxies needs a sensitive column, and another that may reveal it.")
    return Result(findings)


def run(context: Context[WithEffort]) -> Result:
    context.need_model()
    carried = [
        finding for grouping in context.dataset.single_groupings for finding in carriers(context, grouping)
    ]
    return Result([*carried, *unavailable(context)])
