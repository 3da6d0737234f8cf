"""Search combinations of changes for the cheapest that win.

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
# Work that yields rows, is sent whether each is accepted, and ends in a result.
Asking = Generator[np.ndarray, np.ndarray, T]
Wins = Callable[[np.ndarray], Asking[np.ndarray]]
FIRST_BATCH = 128


@dataclass(frozen=True)
class Plans:
    """Cheapest first. `proven`: nothing cheaper wins, or, with no plan, nothing wins at all."""

    combinations: list[np.ndarray]
    costs: list[float]
    proven: bool


@dataclass(frozen=True)
class Shortlist:
    """`cheapest(count)` lists that many combinations by cost, leaving out only some that cannot win, or is
    None if it cannot tell. At most `budget` are tried."""

    cheapest: Callable[[int], np.ndarray | None]
    budget: int


def together(searches: list[Asking[T]], accepts: Callable[[np.ndarray], np.ndarray]) -> list[T]:
    """Ask the model once for all the searches, since a call can cost it more than a thousand rows do."""
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(searches)))
    while True:
        asked = {}
        for number, answer in answers.items():
            try:
                asked[number] = searches[number].send(answer)
            except StopIteration as stop:
                results[number] = stop.value
        if not asked:
            return [results[number] for number in range(len(searches))]
        accepted = accepts(np.concatenate([*asked.values()]))
        spans = pairwise(accumulate(map(len, asked.values()), initial=0))
        answers = {number: accepted[start:end] for number, (start, end) in zip(asked, spans, strict=True)}


def search(
    costs: list[np.ndarray],
    wins: Wins,
    wanted: int,
    budget: int,
    rng: Callable[[], np.random.Generator],
    limit: float = math.inf,
    shortlist: Shortlist | None = None,
) -> Asking[Plans]:
    """Tries the `budget` cheapest combinations in order, or else the shortlist; past those, shrinks winners
    drawn at random. No plan costs more than `limit`."""
    shortlist = shortlist or Shortlist(partial(_cheapest, costs), budget)
    found: dict[bytes, np.ndarray] = {}
    tried, exhausted = 0, False
    won: set[bytes] = set()
    while len(found) < wanted and tried < shortlist.budget and not exhausted:
        count = min(8 * tried or FIRST_BATCH, shortlist.budget)
        # One more than is tried tells whether any are left.
        if (batch := shortlist.cheapest(count + 1)) is None:
            break
        batch = batch[_cost(costs, batch) <= limit]
        fresh, tried, exhausted = batch[tried:count], count, len(batch) <= count
        for winner in fresh[(yield from wins(fresh))]:
            won.add(winner.tobytes())
            features = (winner > 0).tobytes()
            # Each part of a combination is cheaper than the whole, so it has been tried already.
            if features not in found and not (
                found and any(part.tobytes() in won for part in _parts(winner))
            ):
                found[features] = winner
                if len(found) == wanted:
                    break
    proven = bool(found) or exhausted
    if len(found) < wanted and not exhausted:
        drawn = _far_combinations(costs, budget // 2, rng())
        winners = drawn[(yield from wins(drawn))]
        winners = winners[np.argsort(_cost(costs, winners), kind="stable")]
        one_of_each = np.sort(np.unique(winners > 0, axis=0, return_index=True)[1])
        for winner in winners[one_of_each[: 4 * wanted - 2]]:
            plan = yield from _shrink(winner, costs, wins)
            rival = found.get((plan > 0).tobytes())
            if rival is None or _cost(costs, plan) < _cost(costs, rival):
                found[(plan > 0).tobytes()] = plan
    priced = sorted(((float(_cost(costs, plan)), plan) for plan in found.values()), key=lambda pair: pair[0])
    best = [(cost, plan) for cost, plan in priced if cost <= limit][:wanted]
    return Plans([plan for _, plan in best], [cost for cost, _ in best], proven)


def _cost(costs: list[np.ndarray], combinations: np.ndarray) -> np.ndarray:
    return np.round(sum(cost[options] for cost, options in zip(costs, combinations.T, strict=True)), 9)


def _cheapest(costs: list[np.ndarray], count: int) -> np.ndarray:
    """The `count` cheapest, in an order that a larger count only extends."""
    # Many people have the same costs. The long lists would take too much memory to keep.
    listed = _remembered if count <= 8 * FIRST_BATCH + 1 else _in_order
    return listed(tuple(tuple(cost[:count].tolist()) for cost in costs), count)


def _in_order(costs: tuple[tuple[float, ...], ...], count: int) -> np.ndarray:
    combinations, totals = np.zeros((1, 0), int), np.zeros(1)
    for cost in map(np.array, costs):
        # The i-th cheapest so far with the j-th option has i × j combinations at or before it.
        reach = np.minimum(len(cost), count // np.arange(1, len(totals) + 1))
        earlier = np.repeat(np.arange(len(totals)), reach)
        option = np.arange(len(earlier)) - np.repeat(np.cumsum(reach) - reach, reach)
        totals = np.round(totals[earlier] + cost[option], 9)
        kept = np.argsort(totals, kind="stable")[:count]
        combinations, totals = np.column_stack([combinations[earlier[kept]], option[kept]]), totals[kept]
    return combinations


_remembered = lru_cache(maxsize=256)(_in_order)


def _parts(combination: np.ndarray) -> np.ndarray:
    """The combination with some, but not all, of its changes undone."""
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
    """`start` with one lever set to each option below its end."""
    moves = np.tile(start, (sum(ends), 1))
    moves[np.arange(len(moves)), np.repeat(np.arange(len(start)), ends)] = np.concatenate(
        [np.arange(end) for end in ends]
    )
    return moves


def _far_combinations(costs: list[np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    sizes = np.array([len(cost) for cost in costs])
    # A third of the draws push a lever to its limit, where a plan is most likely if there is one at all.
    drawn = np.minimum((rng.random((count, len(sizes))) * sizes * 1.5).astype(int), sizes - 1)
    drawn *= rng.random(drawn.shape) < rng.uniform(0.3, 1.2, (count, 1))
    return np.vstack([_single_moves(np.zeros(len(sizes), int), sizes), drawn])


def _shrink(plan: np.ndarray, costs: list[np.ndarray], wins: Wins) -> Asking[np.ndarray]:
    while True:
        smaller = np.vstack([_single_moves(plan, plan), _parts(plan)])
        smaller = smaller[(yield from wins(smaller))]
        if not len(smaller):
            return plan
        plan = smaller[_cost(costs, smaller).argmin()]
