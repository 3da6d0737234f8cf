"""Find one model's recourse plans: list each person's options, test them, and search their combinations."""

import math
from functools import partial
from itertools import accumulate

import numpy as np

from auditfolio.experiments.analyses.recourse.actions import levers
from auditfolio.experiments.analyses.recourse.options import Options
from auditfolio.experiments.analyses.recourse.plausibility import Peers, allow, peers
from auditfolio.experiments.analyses.recourse.search import (
    FIRST_BATCH,
    Requesting,
    Shortlist,
    search,
    together,
)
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
    """Searches for plans under a study's actions, cost limit, plausibility tests and minimum sufficiency."""

    def __init__(self, context: Context[Actions]) -> None:
        """Build the levers, and fit their plausibility tests if `plausible_plans` is set.

        Raises UserError if an action does not fit its column, and NotApplicable if the study has no
        favourable decision.
        """
        self.context = context
        settings = context.settings
        self.levers = levers(context.dataset, settings.actions)
        self.limit = settings.max_cost or math.inf
        self.responses = Responses(context) if settings.graph else None
        self.trees = Trees.of(context.model, bool(context.favourable(np.array([True]))[0]))
        self.peers: list[list[Peers]] = [[] for _ in self.levers]
        if settings.plausible_plans:
            self.peers = peers(context.dataset, self.levers, context.rng())
        changeable = {index for lever in self.levers for index in lever.indices}
        # Tests that read two levers must wait for whole combinations; the others thin out the options.
        self.joint = [
            test for tests in self.peers for test in tests if changeable & set(test.covariates.columns)
        ]
        self.single = [[test for test in tests if test not in self.joint] for tests in self.peers]
        # The indices of the columns that each lever settles in those tests. The first takes the fixed ones.
        self._settled = [lever.indices for lever in self.levers]
        self._settled[0] += set(range(len(context.dataset.features))) - changeable

    def plans(self, cases: list[Case], wanted: int, budget: int) -> list[Plans]:
        """Return each case's plans, and whether the first, or the lack of any, is proven.

        There are up to `wanted` (changed row, cost) pairs, cheapest first. Each changes a different set of
        levers. `budget` is the number of combinations that are tried in order of cost. SIMULATED_BUDGET
        replaces it under `min_sufficiency`, and otherwise TREE_BUDGET does in a branch-and-bound search.
        """
        batches = (cases[start : start + PEOPLE_AT_ONCE] for start in range(0, len(cases), PEOPLE_AT_ONCE))
        return [outcome for batch in batches for outcome in self._plans(batch, wanted, budget)]

    def sufficiency(self, case: Case, x: np.ndarray) -> Bounds | None:
        """Return bounds on the LEWIS sufficiency of changing `case` to `x`.

        Returns None if there is no causal graph, if the effect is not identified, or if the simulation always
        accepts the case without the change.
        """
        indices = self.changed(case, x)
        if not self.responses or not self.responses.is_identified(list(indices)):
            return None
        with_plan, without_plan = self.responses.probabilities(
            [(case, {name: row[index] for name, index in indices.items()}) for row in (x, case.x)]
        )
        return personal_bounds(with_plan, without_plan)

    def changed(self, case: Case, x: np.ndarray) -> dict[str, int]:
        """Return the index, by name, of each feature that a lever can change and in which `x` differs.

        A lever's own feature comes before those that scale with it. Two missing values count as equal.
        """
        return {
            self.context.dataset.features[index].name: index
            for lever in self.levers
            for index in lever.indices
            if not np.array_equal(x[index], case.x[index], equal_nan=True)
        }

    def _plans(self, cases: list[Case], wanted: int, budget: int) -> list[Plans]:
        """Return the plans for one batch of cases, whose searches share their calls to the model.

        Each case gets up to `wanted` plans, cheapest first, and whether its result is proven. `budget` limits
        the combinations that are tried in order. SIMULATED_BUDGET replaces it under `min_sufficiency`, and
        otherwise TREE_BUDGET does for a tree ensemble's shortlist.
        """
        options = Options.of(np.array([case.x for case in cases]), self.levers, self.single, self.limit)
        simulation_budget = SIMULATED_BUDGET if self.context.settings.min_sufficiency else None
        searches = [
            self._search(case, options, kept, wanted, simulation_budget or budget, shortlist)
            for case, (kept, shortlist) in zip(cases, self._narrowed(options, simulation_budget), strict=True)
        ]
        return together(searches, lambda chosen: in_batches(partial(self._wins, options), chosen) > 0)

    def _wins(self, options: Options, chosen: np.ndarray) -> np.ndarray:
        """Return a mask of the combinations that change something, are plausible, and are accepted.

        Only the `joint` tests of plausibility are applied, since each option has passed the others already.
        """
        x = options.apply(chosen)
        person = options.person[chosen[:, 0]]
        won = (chosen != options.first.T[person]).any(1) & allow(self.joint, options.starts, person, x)
        if won.any():
            won[won] = self.context.accepts(x[won])
        return won

    def _narrowed(self, options: Options, simulation_budget: int | None) -> list[Narrowed]:
        """Return each person's options worth trying, as indices for each lever, and a shortlist or None.

        For a tree ensemble, a person with more than FIRST_BATCH combinations gets a branch-and-bound
        shortlist. They keep only the cheapest of the options that the trees cannot tell apart, unless
        `simulation_budget` is given. Everyone else keeps all their options.
        """
        narrowed: list[Narrowed] = [
            ([np.arange(part.start, part.stop) for part in parts], None) for parts in options.by_person
        ]
        large = [
            person for person, (kept, _) in enumerate(narrowed) if math.prod(map(len, kept)) > FIRST_BATCH
        ]
        if large and self.trees and self.context.model.fast:
            # In one call, since a pipeline is slow to start.
            encoded = np.asarray(self.context.model.fast.own.encode(options.rows), float)
            # Sufficiency can differ between values that no tree tells apart.
            found = self.trees.choices(options, large, encoded, self._tests(options), not simulation_budget)
            for person, (choices, kept) in zip(large, found, strict=True):
                cheapest = partial(choices.cheapest, limit=self.limit)
                narrowed[person] = kept, Shortlist(cheapest, simulation_budget or TREE_BUDGET)
        return narrowed

    def _tests(self, options: Options) -> np.ndarray:
        """Return options × joint tests: a bit set of the test's leaves that the option leaves possible."""
        words = np.empty((len(options.rows), len(self.joint)), np.uint64)
        for part, indices in zip(options.by_lever, self._settled, strict=True):
            for number, test in enumerate(self.joint):
                words[part, number] = test.possible(
                    options.starts, options.person[part], options.rows[part], indices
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
    ) -> Requesting[Plans]:
        """Search for one case's plans. The coroutine yields combinations as indices into `options`.

        Under `min_sufficiency`, a plan's lower bound on sufficiency must reach it. A plan with no bound is
        rejected, and the result is then not proven.
        """
        minimum = self.context.settings.min_sufficiency
        option_indices = np.concatenate(kept)
        first = np.array([0, *accumulate(map(len, kept[:-1]))])
        # Whether a plan that flips the decision was passed over only because its sufficiency has no estimate.
        unknown: list[bool] = []

        def row(combination: np.ndarray) -> np.ndarray:
            return options.apply(option_indices[first + combination][None])[0]

        def wins(combinations: np.ndarray) -> Requesting[np.ndarray]:
            won = yield option_indices[first + combinations]
            if not minimum:
                return won
            for index in np.flatnonzero(won):
                sufficiency = self.sufficiency(case, row(combinations[index]))
                unknown.append(sufficiency is None)
                won[index] = sufficiency is not None and sufficiency.lower >= minimum
            return won

        costs = [options.costs[indices] for indices in kept]
        found = yield from search(costs, wins, wanted, budget, self.context.rng, self.limit, shortlist)
        plans = list(zip(map(row, found.combinations), found.costs, strict=True))
        return plans, found.proven and not any(unknown)
