"""One model's plans: each person's options, the tests that a plan must pass, and the search among them."""

import math
from functools import partial
from itertools import accumulate

import numpy as np

from auditfolio.experiments.analyses.recourse.actions import levers
from auditfolio.experiments.analyses.recourse.options import Options
from auditfolio.experiments.analyses.recourse.plausibility import Peers, allow, peers
from auditfolio.experiments.analyses.recourse.search import FIRST_BATCH, Asking, Shortlist, search, together
from auditfolio.experiments.analyses.recourse.trees import Trees
from auditfolio.experiments.causal.responses import Bounds, Responses, personal_bounds
from auditfolio.experiments.context import Case, Context
from auditfolio.experiments.models.fast.scorer import in_batches
from auditfolio.specs.analyses.recourse import Actions

# A minimum sufficiency costs a simulation for every combination that flips the decision.
SIMULATED_BUDGET = 200
# For trees this counts only plausible combinations that reach the threshold, or come very close to it.
TREE_BUDGET = 40_000
PEOPLE_AT_ONCE = 40
# Changed rows with their costs, and whether the first (or the lack of any) is proven.
Plans = tuple[list[tuple[np.ndarray, float]], bool]
# The numbers of one person's options that are worth trying, for each lever, and a shortlist among them.
Narrowed = tuple[list[np.ndarray], Shortlist | None]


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
        self.single = [[test for test in tests if test not in self.joint] for tests in self.peers]
        # The columns that each lever answers for in those tests. The first takes the ones that never change.
        self.places = [lever.places for lever in self.levers]
        self.places[0] += set(range(len(context.dataset.features))) - changeable

    def plans(self, cases: list[Case], wanted: int, budget: int) -> list[Plans]:
        """`budget` is the number of combinations that a model with no trees is asked about, in order."""
        batches = (cases[start : start + PEOPLE_AT_ONCE] for start in range(0, len(cases), PEOPLE_AT_ONCE))
        return [outcome for batch in batches for outcome in self._plans(batch, wanted, budget)]

    def sufficiency(self, case: Case, x: np.ndarray) -> Bounds | None:
        places = self.changed(case, x)
        if not self.responses or not self.responses.is_identified(list(places)):
            return None
        then, now = self.responses.chances(
            [(case, {name: row[index] for name, index in places.items()}) for row in (x, case.x)]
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

    def _plans(self, cases: list[Case], wanted: int, budget: int) -> list[Plans]:
        options = Options.of(np.array([case.x for case in cases]), self.levers, self.single, self.limit)
        simulated = SIMULATED_BUDGET if self.context.settings.min_sufficiency else None
        searches = [
            self._search(case, options, kept, wanted, simulated or budget, shortlist)
            for case, (kept, shortlist) in zip(cases, self._narrowed(options, simulated), strict=True)
        ]
        return together(searches, lambda chosen: in_batches(partial(self._wins, options), chosen) > 0)

    def _wins(self, options: Options, chosen: np.ndarray) -> np.ndarray:
        """Marks the combinations that change something, are plausible, and are accepted."""
        x, person = options.apply(chosen), options.person[chosen[:, 0]]
        won = (chosen != options.first.T[person]).any(1) & allow(self.joint, options.starts, person, x)
        if won.any():
            won[won] = self.context.accepts(x[won])
        return won

    def _narrowed(self, options: Options, simulated: int | None) -> list[Narrowed]:
        """Trees give a shortlist to those with too many combinations to try at once."""
        narrowed: list[Narrowed] = [
            ([np.arange(part.start, part.stop) for part in parts], None) for parts in options.by_person
        ]
        many = [at for at, (kept, _) in enumerate(narrowed) if math.prod(map(len, kept)) > FIRST_BATCH]
        if many and self.trees and self.context.model.fast:
            # In one call, since a pipeline is slow to start.
            encoded = np.asarray(self.context.model.fast.own.encode(options.rows), float)
            # Sufficiency can differ between values that no tree tells apart.
            found = self.trees.choices(options, many, encoded, self._tests(options), not simulated)
            for at, (choices, kept) in zip(many, found, strict=True):
                cheapest = partial(choices.cheapest, limit=self.limit)
                narrowed[at] = kept, Shortlist(cheapest, simulated or TREE_BUDGET)
        return narrowed

    def _tests(self, options: Options) -> np.ndarray:
        """The joint tests as trees: the leaves that each option leaves possible in each."""
        words = np.empty((len(options.rows), len(self.joint)), np.uint64)
        for part, places in zip(options.by_lever, self.places, strict=True):
            for number, test in enumerate(self.joint):
                words[part, number] = test.possible(
                    options.starts, options.person[part], options.rows[part], places
                )
        return words

    def _search(
        self,
        case: Case,
        options: Options,
        kept: list[np.ndarray],
        wanted: int,
        budget: int,
        shortlist: Shortlist | None,
    ) -> Asking[Plans]:
        """Asks about combinations by their numbers in `options`."""
        minimum = self.context.settings.min_sufficiency
        numbers, first = np.concatenate(kept), np.array([0, *accumulate(map(len, kept[:-1]))])
        # Whether a plan that flips the decision was passed over only because its sufficiency has no estimate.
        unknown: list[bool] = []

        def row(combination: np.ndarray) -> np.ndarray:
            return options.apply(numbers[first + combination][None])[0]

        def wins(combinations: np.ndarray) -> Asking[np.ndarray]:
            won = yield numbers[first + combinations]
            for index in np.flatnonzero(won) if minimum else ():
                sufficiency = self.sufficiency(case, row(combinations[index]))
                unknown.append(sufficiency is None)
                won[index] = sufficiency is not None and sufficiency.lower >= minimum
            return won

        costs = [options.costs[own] for own in kept]
        found = yield from search(costs, wins, wanted, budget, self.context.rng, self.limit, shortlist)
        return list(zip(map(row, found.combinations), found.costs, strict=True)), found.proven and not any(
            unknown
        )
