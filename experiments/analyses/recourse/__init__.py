"""Algorithmic recourse: the cheapest changes that get the favourable decision from the audited model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.recourse.actions import Lever, levers
from auditfolio.experiments.analyses.recourse.planner import Planner
from auditfolio.experiments.analyses.recourse.plausibility import Peers
from auditfolio.experiments.context import Case, Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.verdicts import rate_among
from auditfolio.findings import Finding
from auditfolio.specs.analyses.recourse import Actions, NoPlan, Plan, Searched, SimulatedPlan
from auditfolio.specs.plots.recourse import DescribedAction, RecoursePlot
from auditfolio.study import Domain

PLANS = 3
# Combinations tried in order of cost: for an explained person, and for each of the refused.
PERSON_BUDGET = 40_000
COVERAGE_BUDGET = 1000


def check(dataset: Dataset, settings: Actions, domain: Domain) -> None:
    """Raise UserError if an action of the study does not fit its column."""
    levers(dataset, settings.actions, {name for name, column in domain.columns.items() if column.order})


def run(context: Context[Actions]) -> Result:
    """Return the plans for each explained case, and the share of refused rows that have a plan.

    Raises NotApplicable if the model cannot be called, or the study has no actions or no favourable decision.
    The plot describes the actions and the limits on a plan.
    """
    context.need_model()
    if not context.settings.actions:
        raise NotApplicable("The study lists no actions that a person could take.")
    context.need_direction()
    planner = Planner(context)
    findings = [finding for case in context.cases for finding in _plans_for(planner, case)]
    settings = context.settings
    plot = RecoursePlot(
        actions=[_describe(*pair) for pair in zip(planner.levers, planner.peers, strict=True)],
        max_cost=settings.max_cost,
        plausible_plans=settings.plausible_plans,
        plan_means=settings.plan_means,
        min_sufficiency=settings.min_sufficiency,
    )
    return Result([*findings, *_coverage(planner)], plot)


def _plans_for(planner: Planner, case: Case) -> Iterator[Finding]:
    """Yield a finding for each of the case's plans, cheapest first, or one that says why it has none.

    A case that is accepted already gets `no_plan` with the verdict `not_needed`. There are at most PLANS
    plans. Each has bounds on its sufficiency, if the causal graph gives any. If none is found, `no_plan` has
    the verdict `none`, and says whether that is proven. A plan's value is its cost.
    """
    context = planner.context
    if context.accepts(case.x[None])[0]:
        yield Finding(metric="no_plan", row=case.row, verdict="not_needed")
        return
    plans, proven = planner.plans([case], PLANS, PERSON_BUDGET)[0]
    if not plans:
        yield Finding(metric="no_plan", row=case.row, verdict="none", detail=NoPlan(proven=proven))
    for rank, (x, cost) in enumerate(plans, 1):
        before, after = (context.model.predict(row[None])[0] for row in (case.x, x))
        detail = Plan(rank=rank, proven_cheapest=proven and rank == 1, before=before, after=after)
        if sufficiency := planner.sufficiency(case, x):
            detail = SimulatedPlan(
                **dict(detail),
                sufficiency=sufficiency.lower,
                sufficiency_upper=sufficiency.upper,
                sufficiency_low=sufficiency.low,
                sufficiency_high=sufficiency.high,
            )
        changes = {
            name: context.dataset.column(name).cell(x[index])
            for name, index in planner.changed(case, x).items()
        }
        yield Finding(metric="plan", row=case.row, value=cost, changes=changes, detail=detail)


def _coverage(planner: Planner) -> Iterator[Finding]:
    """Yield the share of refused rows that have a plan and its median cost, overall and by group.

    At most `effort.rows` refused rows are searched, or a twentieth as many under `min_sufficiency`.
    Intersections, and sensitive groups whose totals may not be published, are left out. If the overall totals
    may not be, the overall coverage is yielded as withheld. A median needs enough people with a plan.
    """
    context = planner.context
    test = planner.context.dataset.test
    refused = np.flatnonzero(~context.favourable(context.model.decisions))
    max_rows = context.settings.effort.rows // (20 if context.settings.min_sufficiency else 1)
    rows = np.sort(context.rng().permutation(refused)[:max_rows])
    cases = [
        Case("", test.x[row], {name: values[row] for name, values in test.others.items()}) for row in rows
    ]
    outcomes = planner.plans(cases, 1, COVERAGE_BUDGET)
    costs = np.array([plans[0][1] if plans else np.nan for plans, _ in outcomes])
    proven = np.array([is_proven for _, is_proven in outcomes], bool)
    # The number refused is a sum of decisions, like the selection rate, so it follows the same release.
    everyone = context.disclosure.everyone.totals
    published_refusals = int(np.isin(refused, everyone.rows).sum()) if everyone else None

    def summarise(release: Release, **fields: Any) -> Iterator[Finding]:
        """Yield the coverage among the searched rows in `release`, and any publishable median cost."""
        is_released = np.isin(rows, release.rows)
        aside = set_aside(release)
        design = test.design[rows[is_released]]
        has_plan = ~np.isnan(costs[is_released])
        detail = Searched(exhaustive=bool(proven[is_released][~has_plan].all()), refused=published_refusals)
        yield rate_among("coverage", has_plan, design, context.privacy, detail=detail, **aside, **fields)
        if design[has_plan].head_count >= context.privacy.min_people:
            median = intervals.median(costs[is_released][has_plan], design[has_plan])
            detail = Searched(exhaustive=bool(proven[is_released].all()))
            yield median.finding("median_cost", detail=detail, **aside, **fields)

    if everyone:
        yield from summarise(everyone)
    else:
        yield withheld(Finding(metric="coverage"))
    for grouping in context.dataset.single_groupings:
        for label, group in zip(grouping.labels, context.disclosure.groups(grouping), strict=True):
            if group.totals:
                yield from summarise(group.totals, feature=grouping.name, group=label)


def _describe(lever: Lever, peers: list[Peers]) -> DescribedAction:
    """Return an action's settings, and the columns that its plausibility depends on, for the page."""
    column = lever.column
    action = lever.action
    to = [column.cell(code) for code in lever.targets] or [float(value) for value in action.to or []]
    return DescribedAction(
        feature=column.name,
        direction=action.direction,
        step=lever.step,
        to=to,
        cost=action.cost,
        at_most=action.at_most,
        moves=[moved.name for moved in lever.moved.values()],
        only_from=[column.cell(code) for code in lever.sources],
        ties=list(
            dict.fromkeys(covariate.name for test in peers for covariate in test.covariates.columns.values())
        ),
    )
