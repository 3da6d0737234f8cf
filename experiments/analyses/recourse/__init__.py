"""The cheapest changes that win the favourable decision from the real model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.recourse.actions import Lever, levers
from auditfolio.experiments.analyses.recourse.search import Asking, search, together
from auditfolio.experiments.causal.responses import Bounds, Responses, personal_bounds
from auditfolio.experiments.context import Case, Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.verdicts import rate_among
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.recourse import Actions, NoPlan, Plan, Searched, SimulatedPlan
from auditfolio.study import Domain

PLANS = 3
# Combinations tried in order of cost: for an explained person, and for each of the refused.
PERSON_BUDGET = 40_000
COVERAGE_BUDGET = 1000
# A minimum sufficiency costs a simulation for every combination that flips the decision.
SIMULATED_BUDGET = 200
PEOPLE_AT_ONCE = 40
# Changed rows with their costs, and whether the first (or the lack of any) is proven.
Plans = tuple[list[tuple[np.ndarray, float]], bool]


def check(dataset: Dataset, settings: Actions, domain: Domain) -> None:
    levers(dataset, settings.actions, {name for name, column in domain.columns.items() if column.order})


def run(context: Context[Actions]) -> Result:
    context.need_model()
    if not context.settings.actions:
        raise NotApplicable("The study lists no actions that a person could take.")
    context.need_direction()
    planner = Planner(context)
    findings = [finding for case in context.cases for finding in _plans_for(planner, case)]
    actions = [_describe(lever) for lever in planner.levers]
    return Result(
        [*findings, *_coverage(planner)],
        {"actions": actions, "min_sufficiency": context.settings.min_sufficiency},
    )


class Planner:
    def __init__(self, context: Context[Actions]) -> None:
        self.context = context
        self.levers = levers(context.dataset, context.settings.actions)
        self.responses = Responses(context) if context.settings.graph else None

    def plans(self, cases: list[Case], wanted: int, budget: int) -> list[Plans]:
        searches = [self._search(case, wanted, budget) for case in cases]
        return [
            outcome
            for start in range(0, len(searches), PEOPLE_AT_ONCE)
            for outcome in together(searches[start : start + PEOPLE_AT_ONCE], self.context.accepts)
        ]

    def _search(self, case: Case, wanted: int, budget: int) -> Asking[Plans]:
        values, costs = zip(*(lever.options(case.x[lever.index]) for lever in self.levers), strict=True)
        minimum = self.context.settings.min_sufficiency

        # Whether a plan that flips the decision was passed over only because its sufficiency has no estimate.
        unknown: list[bool] = []

        def apply(combinations: np.ndarray) -> np.ndarray:
            x = np.tile(case.x, (len(combinations), 1))
            for number, lever in enumerate(self.levers):
                x[:, lever.index] = values[number][combinations[:, number]]
            return x

        def wins(combinations: np.ndarray) -> Asking[np.ndarray]:
            x = apply(combinations)
            won = (yield x) & combinations.any(1)
            for index in np.flatnonzero(won) if minimum else ():
                sufficiency = self.sufficiency(case, x[index])
                unknown.append(sufficiency is None)
                won[index] = sufficiency is not None and sufficiency.lower >= minimum
            return won

        found = yield from search(
            list(costs), wins, wanted, SIMULATED_BUDGET if minimum else budget, self.context.rng()
        )
        rows = [apply(combination[None])[0] for combination in found.combinations]
        return list(zip(rows, found.costs, strict=True)), found.proven and not any(unknown)

    def changed(self, case: Case, x: np.ndarray) -> list[Lever]:
        return [
            lever
            for lever in self.levers
            if not np.array_equal(x[lever.index], case.x[lever.index], equal_nan=True)
        ]

    def sufficiency(self, case: Case, x: np.ndarray) -> Bounds | None:
        places = {lever.column.name: lever.index for lever in self.changed(case, x)}
        if not self.responses or not self.responses.is_identified(list(places)):
            return None
        then, now = (
            self.responses.chance(case, {name: row[index] for name, index in places.items()})
            for row in (x, case.x)
        )
        return personal_bounds(then, now)


def _plans_for(planner: Planner, case: Case) -> Iterator[Finding]:
    context = planner.context
    if context.accepts(case.x[None])[0]:
        yield Finding(metric="no_plan", row=case.row, verdict="not_needed")
        return
    plans, proven = planner.plans([case], PLANS, PERSON_BUDGET)[0]
    if not plans:
        yield Finding(metric="no_plan", row=case.row, verdict="none", detail=NoPlan(proven=proven))
    for rank, (x, cost) in enumerate(plans, 1):
        changed = planner.changed(case, x)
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
        changes = {lever.column.name: lever.column.cell(x[lever.index]) for lever in changed}
        yield Finding(metric="plan", row=case.row, value=cost, changes=changes, detail=detail)


def _coverage(planner: Planner) -> Iterator[Finding]:
    context, test = planner.context, planner.context.dataset.test
    refused = np.flatnonzero(~context.favourable(context.model.decisions))
    most = context.settings.effort.rows // (20 if context.settings.min_sufficiency else 1)
    rows = np.sort(context.rng().permutation(refused)[:most])
    cases = [
        Case("", test.x[row], {name: values[row] for name, values in test.others.items()}) for row in rows
    ]
    outcomes = planner.plans(cases, 1, COVERAGE_BUDGET)
    costs = np.array([plans[0][1] if plans else np.nan for plans, _ in outcomes])
    proven = np.array([proof for _, proof in outcomes], bool)

    def summarise(release: Release, **fields: Any) -> Iterator[Finding]:
        within, aside = np.isin(rows, release.rows), set_aside(release)
        people, helped = test.people[rows[within]], ~np.isnan(costs[within])
        detail = Searched(exhaustive=bool(proven[within][~helped].all()), refused=len(refused))
        yield rate_among("coverage", helped, people, detail=detail, **aside, **fields)
        if intervals.head_count(people[helped]) >= MIN_PEOPLE:
            median = intervals.median(costs[within][helped], people[helped])
            detail = Searched(exhaustive=bool(proven[within].all()))
            yield median.finding("median_cost", detail=detail, **aside, **fields)

    # The n of a coverage is the number refused: a sum of decisions, like the selection rate.
    everyone = context.disclosure.everyone.totals
    yield from summarise(everyone) if everyone else [withheld(Finding(metric="coverage"))]
    for grouping in context.dataset.single_groupings:
        for label, group in zip(grouping.labels, context.disclosure.groups(grouping), strict=True):
            if group.totals:
                yield from summarise(group.totals, feature=grouping.name, group=label)


def _describe(lever: Lever) -> dict[str, Any]:
    column, action = lever.column, lever.action
    to = [column.cell(code) for code in lever.targets] or [float(value) for value in action.to or []]
    return {
        "feature": column.name,
        "direction": action.direction,
        "step": lever.step,
        "to": to,
        "cost": action.cost,
    }
