"""The cheapest changes that win the favourable decision from the real model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.artifacts import Finding
from auditfolio.experiments import intervals
from auditfolio.experiments.actions import Lever, levers
from auditfolio.experiments.analyses.case import Case, NotApplicable, Result, Subject
from auditfolio.experiments.causal.responses import Bounds, Responses, personal_bounds
from auditfolio.experiments.data.column import MIN_PUBLISHED
from auditfolio.experiments.plan_search import Asking, search, together
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.verdicts import rate_among

PLANS = 3
# Combinations tried in order of cost: for an explained person, and for each of the refused.
PERSON_BUDGET = 40_000
COVERAGE_BUDGET = 1000
# A minimum sufficiency costs a simulation for every combination that flips the decision.
SIMULATED_BUDGET = 200
PEOPLE_AT_ONCE = 40
# Changed rows with their costs, and whether the first (or the lack of any) is proven.
Outcome = tuple[list[tuple[np.ndarray, float]], bool]


def run(case: Case) -> Result:
    case.need_model()
    if not case.settings.actions:
        raise NotApplicable("The study lists no actions that a person could take.")
    case.need_direction()
    planner = Planner(case)
    findings = [finding for subject in case.subjects for finding in _plans_for(planner, subject)]
    actions = [_describe(lever) for lever in planner.levers]
    return Result(
        [*findings, *_coverage(planner)],
        {"actions": actions, "min_sufficiency": case.settings.min_sufficiency},
    )


class Planner:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.levers = levers(case.dataset, case.settings.actions)
        self.responses = Responses(case) if case.settings.graph else None

    def plans(self, subjects: list[Subject], wanted: int, budget: int) -> list[Outcome]:
        searches = [self._search(subject, wanted, budget) for subject in subjects]
        return [
            outcome
            for start in range(0, len(searches), PEOPLE_AT_ONCE)
            for outcome in together(searches[start : start + PEOPLE_AT_ONCE], self.case.accepts)
        ]

    def _search(self, subject: Subject, wanted: int, budget: int) -> Asking[Outcome]:
        values, costs = zip(*(lever.options(subject.x[lever.place]) for lever in self.levers), strict=True)
        minimum = self.case.settings.min_sufficiency

        # Whether a plan that flips the decision was passed over only because its sufficiency has no estimate.
        unknown: list[bool] = []

        def apply(combinations: np.ndarray) -> np.ndarray:
            x = np.tile(subject.x, (len(combinations), 1))
            for number, lever in enumerate(self.levers):
                x[:, lever.place] = values[number][combinations[:, number]]
            return x

        def wins(combinations: np.ndarray) -> Asking[np.ndarray]:
            x = apply(combinations)
            won = (yield x) & combinations.any(1)
            for place in np.flatnonzero(won) if minimum else ():
                sufficiency = self.sufficiency(subject, x[place])
                unknown.append(sufficiency is None)
                won[place] = sufficiency is not None and sufficiency.lower >= minimum
            return won

        found = yield from search(
            list(costs), wins, wanted, SIMULATED_BUDGET if minimum else budget, self.case.rng()
        )
        rows = [apply(combination[None])[0] for combination in found.combinations]
        return list(zip(rows, found.costs, strict=True)), found.proven and not any(unknown)

    def changed(self, subject: Subject, x: np.ndarray) -> list[Lever]:
        return [
            lever
            for lever in self.levers
            if not np.array_equal(x[lever.place], subject.x[lever.place], equal_nan=True)
        ]

    def sufficiency(self, subject: Subject, x: np.ndarray) -> Bounds | None:
        places = {lever.column.name: lever.place for lever in self.changed(subject, x)}
        if not self.responses or not self.responses.is_identified(list(places)):
            return None
        then, now = (
            self.responses.chance(subject, {name: row[place] for name, place in places.items()})
            for row in (x, subject.x)
        )
        return personal_bounds(then, now)


def _plans_for(planner: Planner, subject: Subject) -> Iterator[Finding]:
    case = planner.case
    if case.accepts(subject.x[None])[0]:
        yield Finding(metric="no_plan", row=subject.row, verdict="not_needed")
        return
    plans, proven = planner.plans([subject], PLANS, PERSON_BUDGET)[0]
    if not plans:
        yield Finding(metric="no_plan", row=subject.row, verdict="none", detail={"proven": proven})
    for rank, (x, cost) in enumerate(plans, 1):
        changed = planner.changed(subject, x)
        detail: dict[str, Any] = {
            "rank": rank,
            "proven_cheapest": proven and rank == 1,
            "before": float(case.model.predict(subject.x[None])[0]),
            "after": float(case.model.predict(x[None])[0]),
        }
        if sufficiency := planner.sufficiency(subject, x):
            detail |= {
                "sufficiency": sufficiency.lower,
                "sufficiency_upper": sufficiency.upper,
                "sufficiency_low": sufficiency.low,
                "sufficiency_high": sufficiency.high,
            }
        changes = {lever.column.name: lever.column.cell(x[lever.place]) for lever in changed}
        yield Finding(metric="plan", row=subject.row, value=cost, changes=changes, detail=detail)


def _coverage(planner: Planner) -> Iterator[Finding]:
    case, test = planner.case, planner.case.dataset.test
    refused = np.flatnonzero(~case.favourable(case.model.decisions))
    most = case.settings.effort.rows // (20 if case.settings.min_sufficiency else 1)
    rows = np.sort(case.rng().permutation(refused)[:most])
    subjects = [
        Subject("", test.x[row], {name: values[row] for name, values in test.others.items()}) for row in rows
    ]
    outcomes = planner.plans(subjects, 1, COVERAGE_BUDGET)
    costs = np.array([plans[0][1] if plans else np.nan for plans, _ in outcomes])
    proven = np.array([proof for _, proof in outcomes], bool)

    def summarise(release: Release, **fields: Any) -> Iterator[Finding]:
        within, aside = np.isin(rows, release.rows), set_aside(release)
        people, helped = test.people[rows[within]], ~np.isnan(costs[within])
        detail = {"exhaustive": bool(proven[within][~helped].all()), "refused": len(refused)}
        yield rate_among("coverage", helped, people, detail=detail | aside, **fields)
        if intervals.head_count(people[helped]) >= MIN_PUBLISHED:
            median = intervals.median(costs[within][helped], people[helped])
            detail = {"exhaustive": bool(proven[within].all())}
            yield median.finding("median_cost", detail=detail | aside, **fields)

    # The n of a coverage is the number refused: a sum of decisions, like the selection rate.
    everyone = case.disclosure.everyone.totals
    yield from summarise(everyone) if everyone else [withheld(Finding(metric="coverage"))]
    for grouping in case.dataset.single_groupings:
        for label, group in zip(grouping.labels, case.disclosure.groups(grouping), strict=True):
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
