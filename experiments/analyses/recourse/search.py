"""Search combinations of changes for the cheapest that get the favourable decision (that "win").

A combination holds an option number for each lever. Option 0 changes nothing; costs rise with the number.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate, pairwise, product
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
# A coroutine that yields batches to evaluate, is sent a mask of the accepted ones, and returns a T.
Requesting = Generator[np.ndarray, np.ndarray, T]
Wins = Callable[[np.ndarray], Requesting[np.ndarray]]
# The cheapest winning combination for each set of changed levers, keyed by the bytes of that set's mask.
Winners = dict[bytes, np.ndarray]
FIRST_BATCH = 128


@dataclass(frozen=True)
class Plans:
    """The winning combinations, cheapest first.

    `proven` means that nothing cheaper wins or, if there is no plan, that nothing wins at all.
    """

    combinations: list[np.ndarray]
    costs: list[float]
    proven: bool


@dataclass(frozen=True)
class Shortlist:
    """A source of candidate combinations, of which at most `budget` are tried.

    `cheapest(count)` lists up to `count` by cost, skipping only some that cannot win. It returns None if it
    gives up.
    """

    cheapest: Callable[[int], np.ndarray | None]
    budget: int


def together(searches: list[Requesting[T]], accepts: Callable[[np.ndarray], np.ndarray]) -> list[T]:
    """Run the searches in lockstep, and return their results in order.

    Each round calls `accepts` once for all of them, since a model's overhead per call can exceed the cost of
    a thousand rows.
    """
    results: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while True:
        requests = {}
        for number, reply in replies.items():
            try:
                requests[number] = searches[number].send(reply)
            except StopIteration as stop:
                results[number] = stop.value
        if not requests:
            return [results[number] for number in range(len(searches))]
        accepted = accepts(np.concatenate([*requests.values()]))
        spans = pairwise(accumulate(map(len, requests.values()), initial=0))
        replies = {number: accepted[start:end] for number, (start, end) in zip(requests, spans, strict=True)}


def search(
    costs: list[np.ndarray],
    wins: Wins,
    wanted: int,
    budget: int,
    rng: Callable[[], np.random.Generator],
    limit: float = math.inf,
    shortlist: Shortlist | None = None,
) -> Requesting[Plans]:
    """Find up to `wanted` winning combinations, each of a different set of levers, that cost at most `limit`.

    `costs` has an array of option costs for each lever. The `budget` cheapest combinations, or else the
    shortlist, are tried in order. If that finds too few and leaves some untried, random winners are shrunk
    greedily. The result is proven only if the ordered search found a plan or tried everything. The plans come
    cheapest first.
    """
    shortlist = shortlist or Shortlist(partial(_cheapest, costs), budget)
    found, exhausted = yield from _try_in_order(costs, wins, wanted, limit, shortlist)
    proven = bool(found) or exhausted
    if len(found) < wanted and not exhausted:
        drawn = _random_combinations(costs, budget // 2, rng())
        yield from _add_shrunk_winners(found, drawn, costs, wins, wanted)
    priced = sorted(((float(_cost(costs, plan)), plan) for plan in found.values()), key=lambda pair: pair[0])
    best = [(cost, plan) for cost, plan in priced if cost <= limit][:wanted]
    return Plans([plan for _, plan in best], [cost for cost, _ in best], proven)


def _try_in_order(
    costs: list[np.ndarray], wins: Wins, wanted: int, limit: float, shortlist: Shortlist
) -> Requesting[tuple[Winners, bool]]:
    """Return up to `wanted` minimal winners from the shortlist, and whether all within `limit` were tried.

    Only the cheapest winner for each set of levers is kept. The search also stops when the shortlist's budget
    is spent, or the shortlist gives up.
    """
    found: Winners = {}
    tried = 0
    exhausted = False
    won: set[bytes] = set()
    while len(found) < wanted and tried < shortlist.budget and not exhausted:
        count = min(8 * tried or FIRST_BATCH, shortlist.budget)
        # One more than is tried tells whether any are left.
        if (batch := shortlist.cheapest(count + 1)) is None:
            break
        batch = batch[_cost(costs, batch) <= limit]
        untried = batch[tried:count]
        tried = count
        exhausted = len(batch) <= count
        for winner in untried[(yield from wins(untried))]:
            won.add(winner.tobytes())
            changed_levers = (winner > 0).tobytes()
            # Each part of a combination is cheaper than the whole, so it has been tried already.
            if changed_levers in found or (
                found and any(part.tobytes() in won for part in _proper_subsets(winner))
            ):
                continue
            found[changed_levers] = winner
            if len(found) == wanted:
                break
    return found, exhausted


def _add_shrunk_winners(
    found: Winners, drawn: np.ndarray, costs: list[np.ndarray], wins: Wins, wanted: int
) -> Requesting[None]:
    """Shrink the cheapest winners among `drawn`, and add them to `found` in place.

    At most `4 * wanted - 2` are shrunk, each with a different set of levers. A result replaces a plan with
    the same levers only if it is cheaper. No cost limit is applied.
    """
    winners = drawn[(yield from wins(drawn))]
    winners = winners[np.argsort(_cost(costs, winners), kind="stable")]
    first_per_lever_set = np.sort(np.unique(winners > 0, axis=0, return_index=True)[1])
    for winner in winners[first_per_lever_set[: 4 * wanted - 2]]:
        plan = yield from _shrink(winner, costs, wins)
        changed_levers = (plan > 0).tobytes()
        existing = found.get(changed_levers)
        if existing is None or _cost(costs, plan) < _cost(costs, existing):
            found[changed_levers] = plan


def _cost(costs: list[np.ndarray], combinations: np.ndarray) -> np.ndarray:
    """Return each combination's total cost, rounded so that equal totals compare equal."""
    return np.round(sum(cost[options] for cost, options in zip(costs, combinations.T, strict=True)), 9)


def _cheapest(costs: list[np.ndarray], count: int) -> np.ndarray:
    """Return the `count` cheapest combinations, in an order that a larger count only extends.

    The shape is (found, levers), with fewer rows if there are no more. The array may be cached and shared, so
    it must not be changed.
    """
    # Many people have the same costs. The long lists would take too much memory to keep.
    list_by_cost = _enumerate_cached if count <= 8 * FIRST_BATCH + 1 else _enumerate_by_cost
    return list_by_cost(tuple(tuple(cost[:count].tolist()) for cost in costs), count)


def _enumerate_by_cost(costs: tuple[tuple[float, ...], ...], count: int) -> np.ndarray:
    """Return the `count` cheapest combinations (count × levers), adding one lever at a time.

    They are sorted by cost. There are fewer rows if there are no more combinations. Each lever's `costs` must
    be in ascending order, and a combination holds an index into each.
    """
    combinations = np.zeros((1, 0), int)
    totals = np.zeros(1)
    for cost in map(np.array, costs):
        # The i-th cheapest so far with the j-th option has i × j combinations at or before it.
        option_counts = np.minimum(len(cost), count // np.arange(1, len(totals) + 1))
        earlier = np.repeat(np.arange(len(totals)), option_counts)
        option = np.arange(len(earlier)) - np.repeat(np.cumsum(option_counts) - option_counts, option_counts)
        totals = np.round(totals[earlier] + cost[option], 9)
        kept = np.argsort(totals, kind="stable")[:count]
        combinations = np.column_stack([combinations[earlier[kept]], option[kept]])
        totals = totals[kept]
    return combinations


_enumerate_cached = lru_cache(maxsize=256)(_enumerate_by_cost)


def _proper_subsets(combination: np.ndarray) -> np.ndarray:
    """Return the combination with some, but not all, of its changes undone, one variant per row.

    With over 10 changes, only one is undone at a time. It must have at least one change, which is an entry
    other than 0.
    """
    changed = np.flatnonzero(combination)
    kept = (
        1 - np.eye(len(changed), dtype=int)
        if len(changed) > 10
        else list(product((0, 1), repeat=len(changed)))[1:-1]
    )
    parts = np.zeros((len(kept), len(combination)), int)
    parts[:, changed] = np.reshape(kept, (-1, len(changed))) * combination[changed]
    return parts


def _single_moves(start: np.ndarray, ends: list[int] | np.ndarray) -> np.ndarray:
    """Return copies of `start` in which one lever is set to each option below its entry in `ends`.

    The rows go lever by lever, from option 0. A lever whose entry is 0 gives none.
    """
    moves = np.tile(start, (sum(ends), 1))
    moves[np.arange(len(moves)), np.repeat(np.arange(len(start)), ends)] = np.concatenate(
        [np.arange(end) for end in ends]
    )
    return moves


def _random_combinations(costs: list[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    """Return every option of each lever on its own, followed by `count` random combinations.

    The rows may repeat, and include the combination that changes nothing. The draws favour a lever's last
    option.
    """
    sizes = np.array([len(cost) for cost in costs])
    # A third of the draws push a lever to its limit, where a plan is most likely if there is one at all.
    drawn = np.minimum((rng.random((count, len(sizes))) * sizes * 1.5).astype(int), sizes - 1)
    drawn *= rng.random(drawn.shape) < rng.uniform(0.3, 1.2, (count, 1))
    return np.vstack([_single_moves(np.zeros(len(sizes), int), sizes), drawn])


def _shrink(plan: np.ndarray, costs: list[np.ndarray], wins: Wins) -> Requesting[np.ndarray]:
    """Return a winning plan after greedily reducing its changes until no reduction still wins.

    `plan` must win already, and is returned as it is if it cannot be reduced. Each round takes the cheapest
    winner among those that lower one lever's option or undo some of the changes.
    """
    while True:
        smaller = np.vstack([_single_moves(plan, plan), _proper_subsets(plan)])
        smaller = smaller[(yield from wins(smaller))]
        if not len(smaller):
            return plan
        plan = smaller[_cost(costs, smaller).argmin()]
