"""One model's plans: each person's options, the tests that a plan must pass, and the search among them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from auditfolio.experiments.analyses.recourse.actions import levers
from auditfolio.experiments.analyses.recourse.plausibility import Peers, peers
from auditfolio.experiments.analyses.recourse.search import FIRST_BATCH, Asking, Shortlist, search, together
from auditfolio.experiments.analyses.recourse.trees import Trees
from auditfolio.experiments.causal.responses import Bounds, Responses, personal_bounds
from auditfolio.experiments.context import Case, Context
from auditfolio.specs.analyses.recourse import Actions

# A minimum sufficiency costs a simulation for every combination that flips the decision.
SIMULATED_BUDGET = 200
# For trees this counts only plausible combinations that reach the threshold, or come very close to it.
TREE_BUDGET = 40_000
PEOPLE_AT_ONCE = 40
# Changed rows with their costs, and whether the first (or the lack of any) is proven.
Plans = tuple[list[tuple[np.ndarray, float]], bool]


@dataclass(frozen=True)
class Options:
    """For each lever, the person's row under each of its options, and their costs."""

    rows: list[np.ndarray]
    costs: list[np.ndarray]

    def only(self, kept: list[np.ndarray]) -> "Options":
        rows, costs = (
            [whole[part] for whole, part in zip(each, kept, strict=True)] for each in (self.rows, self.costs)
        )
        return Options(rows, costs)


class Planner:
    def __init__(self, context: Context[Actions]) -> None:
        self.context, settings = context, context.settings
        self.levers = levers(context.dataset, settings.actions)
        self.limit = settings.max_cost or math.inf
        self.responses = Responses(context) if settings.graph else None
        self.trees = Trees.of(context.model, bool(context.favourable(np.array([True]))[0]))
        self.peers: list[list[Peers]] = [[] for _ in self.levers]
        if settings.plausible_plans:
            self.peers = peers(context.dataset, self.levers, context.rng())
        changeable = {place for lever in self.levers for place in lever.places}
        # Tests that read two levers must wait for whole combinations; the others thin out the options.
        self.joint = [test for tests in self.peers for test in tests if changeable & set(test.ties.columns)]
        # The columns that each lever answers for in those tests. The first takes the ones that never change.
        self.places = [lever.places for lever in self.levers]
        self.places[0] += set(range(len(context.dataset.features))) - changeable

    def plans(self, cases: list[Case], wanted: int, budget: int) -> list[Plans]:
        """`budget` is the number of combinations that a model with no trees is asked about, in order."""
        return [
            outcome
            for start in range(0, len(cases), PEOPLE_AT_ONCE)
            for outcome in together(
                list(self._searches(cases[start : start + PEOPLE_AT_ONCE], wanted, budget)),
                self.context.accepts,
            )
        ]

    def sufficiency(self, case: Case, x: np.ndarray) -> Bounds | None:
        places = self.changed(case, x)
        if not self.responses or not self.responses.is_identified(list(places)):
            return None
        then, now = (
            self.responses.chance(case, {name: row[index] for name, index in places.items()})
            for row in (x, case.x)
        )
        return personal_bounds(then, now)

    def changed(self, case: Case, x: np.ndarray) -> dict[str, int]:
        """The names and places of the columns that differ, each lever's own before those that it moves."""
        return {
            self.context.dataset.features[place].name: place
            for lever in self.levers
            for place in lever.places
            if not np.array_equal(x[place], case.x[place], equal_nan=True)
        }

    def _options(self, case: Case) -> Options:
        rows, costs = zip(*(lever.rows(case.x) for lever in self.levers), strict=True)
        kept = [
            (cost <= self.limit + 1e-9) & _allow([each for each in tests if each not in self.joint], case, x)
            for x, cost, tests in zip(rows, costs, self.peers, strict=True)
        ]
        return Options(list(rows), list(costs)).only(kept)

    def _searches(self, cases: list[Case], wanted: int, budget: int) -> Iterator[Asking[Plans]]:
        options = [self._options(case) for case in cases]
        encoded = self._encoded(options)
        simulated = SIMULATED_BUDGET if self.context.settings.min_sufficiency else None
        for number, (case, own) in enumerate(zip(cases, options, strict=True)):
            if self.trees and number in encoded:
                # Sufficiency can differ between values that no tree tells apart.
                choices, kept = self.trees.choices(
                    encoded[number], self._tests(case, own), own.costs, not simulated
                )
                shortlist = Shortlist(partial(choices.cheapest, limit=self.limit), simulated or TREE_BUDGET)
                yield self._search(case, own.only(kept), wanted, simulated or budget, shortlist)
            else:
                yield self._search(case, own, wanted, simulated or budget, None)

    def _tests(self, case: Case, options: Options) -> list[np.ndarray]:
        """The joint tests as trees: for each lever, the leaves that each option leaves possible in each."""
        words = [np.empty((len(rows), len(self.joint)), np.uint64) for rows in options.rows]
        for own, rows, places in zip(words, options.rows, self.places, strict=True):
            for number, test in enumerate(self.joint):
                own[:, number] = test.possible(case.x, rows, places)
        return words

    def _encoded(self, options: list[Options]) -> dict[int, list[np.ndarray]]:
        """The rows as the trees read them, for those with too many combinations to try at once."""
        many = [number for number, own in enumerate(options) if math.prod(map(len, own.costs)) > FIRST_BATCH]
        if not (many and self.trees and self.context.model.fast):
            return {}
        # In one call, since a pipeline is slow to start.
        rows = [part for number in many for part in options[number].rows]
        whole = np.asarray(self.context.model.fast.own.encode(np.vstack(rows)), float)
        parts = iter(np.split(whole, np.cumsum([len(part) for part in rows])[:-1]))
        return {number: [next(parts) for _ in self.levers] for number in many}

    def _search(
        self, case: Case, options: Options, wanted: int, budget: int, shortlist: Shortlist | None
    ) -> Asking[Plans]:
        minimum = self.context.settings.min_sufficiency
        # Whether a plan that flips the decision was passed over only because its sufficiency has no estimate.
        unknown: list[bool] = []

        def apply(combinations: np.ndarray) -> np.ndarray:
            x = np.tile(case.x, (len(combinations), 1))
            for lever, rows, chosen in zip(self.levers, options.rows, combinations.T, strict=True):
                x[:, lever.places] = rows[:, lever.places][chosen]
            return x

        def wins(combinations: np.ndarray) -> Asking[np.ndarray]:
            x = apply(combinations)
            won = combinations.any(1) & _allow(self.joint, case, x)
            if won.any():
                won[won] = yield x[won]
            for index in np.flatnonzero(won) if minimum else ():
                sufficiency = self.sufficiency(case, x[index])
                unknown.append(sufficiency is None)
                won[index] = sufficiency is not None and sufficiency.lower >= minimum
            return won

        rng = self.context.rng()
        found = yield from search(options.costs, wins, wanted, budget, rng, self.limit, shortlist)
        rows = [apply(combination[None])[0] for combination in found.combinations]
        return list(zip(rows, found.costs, strict=True)), found.proven and not any(unknown)


def _allow(tests: list[Peers], case: Case, x: np.ndarray) -> np.ndarray:
    allowed = np.ones(len(x), bool)
    for test in tests:
        allowed &= test.allow(case.x, x)
    return allowed
