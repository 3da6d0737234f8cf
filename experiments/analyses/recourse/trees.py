"""Branch and bound over a tree ensemble, which prunes only combinations that cannot win.

An option is stored as bit sets (64-bit "words") of the leaves that stay reachable under it, so options
between the same splits are identical.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auditfolio.experiments.analyses.recourse.options import Options
from auditfolio.experiments.models.fast.compiling import compiler
from auditfolio.experiments.models.fast.forest import Forest, lowest_bit
from auditfolio.experiments.models.fast.leaf_sets import BITS, EVERY
from auditfolio.experiments.models.fast.scorer import FastScorer
from auditfolio.experiments.models.model import Model

compiled = compiler()
# Leaves looked up for one person before the search gives up: a few seconds' work.
MAX_WORK = 10**9
# The options of several people are looked up together, up to about this many words of leaves.
WORDS_AT_ONCE = 2**22
# A test gains nothing where a leaf is left, and rules a combination out where none is.
TEST_GAINS = np.append(np.zeros(BITS), -np.inf)


class Choices(NamedTuple):
    """One person's search problem: `allowed` is options × words of reachable leaves.

    The words are sorted by the last lever that affects them.
    """

    allowed: np.ndarray
    costs: np.ndarray
    # The index of each lever's first option, and of the first word that no later lever affects.
    first_option: np.ndarray
    first_word: np.ndarray
    gains: np.ndarray
    # 0 for a word of a larger tree, whose leaf may lie in another word; else minus infinity.
    elsewhere: np.ndarray
    need: float

    def cheapest(self, count: int, limit: float) -> np.ndarray | None:
        """Return up to `count` of the cheapest combinations that reach the threshold within `limit`.

        The shape is (found, levers). Returns None if the search exceeded MAX_WORK.
        """
        found, finished = _branch(self, count, limit, MAX_WORK)
        return found - self.first_option[:-1] if finished else None


@dataclass(frozen=True)
class Trees:
    """A tree ensemble as a sum: a row can be accepted only if its leaves' `gains` reach `need`."""

    forest: Forest
    gains: np.ndarray
    elsewhere: np.ndarray
    need: float

    @classmethod
    def of(cls, model: Model, positive_is_good: bool) -> "Trees | None":
        """Return the model's trees, signed so that more is better, or None if it has no fast forest."""
        if not (isinstance(model.fast, FastScorer) and isinstance(forest := model.fast.form, Forest)):
            return None
        sign = 1 if positive_is_good else -1
        # Close calls are let through, for the model itself to decide.
        assert model.rule
        threshold_margin = model.fast.link.margin(model.threshold - sign * model.rule.close_call)
        full = forest.sets.leaves == np.uint64(EVERY)
        elsewhere = np.where(full | np.roll(full, 1), 0, -np.inf)
        gains = sign * model.fast.slope * forest.sets.values
        return cls(forest, gains, elsewhere, float(sign * (threshold_margin - model.fast.intercept)))

    def choices(
        self, options: Options, people: list[int], encoded: np.ndarray, tests: np.ndarray, merge: bool
    ) -> Iterator[tuple[Choices, list[np.ndarray]]]:
        """Yield the Choices of each of `people`, with the indices of the options kept for each lever.

        `merge` keeps only the cheapest of options that the trees cannot tell apart. `encoded` has each
        option's row as the trees take it. `tests` has each option's extra words, from the plausibility tests:
        a combination must leave a leaf reachable in each.
        """
        starts = encoded[options.first[0, :-1]]
        before = starts[options.person]
        differs = ~((encoded == before) | np.isnan(encoded) & np.isnan(before))
        people_per_batch = max(1, WORDS_AT_ONCE * len(starts) // (len(encoded) * len(self.gains)))
        for offset in range(0, len(people), people_per_batch):
            group = people[offset : offset + people_per_batch]
            spans = [slice(edges[group[0]], edges[group[-1] + 1]) for edges in options.first]
            reachable = [self.forest.allowed(encoded[span], differs[span].max(0)) for span in spans]
            for person in group:
                parts = options.by_person[person]
                changeable = np.vstack([differs[part] for part in parts]).max(0)
                fixed = self.forest.allowed(starts[[person]], ~changeable)
                leaves = [
                    np.hstack([fixed & own[part.start - span.start : part.stop - span.start], tests[part]])
                    for own, span, part in zip(reachable, spans, parts, strict=True)
                ]
                choices, kept = self._choices(fixed, leaves, [options.costs[part] for part in parts], merge)
                yield choices, [part.start + own for part, own in zip(parts, kept, strict=True)]

    def _choices(
        self, fixed: np.ndarray, leaves: list[np.ndarray], costs: list[np.ndarray], merge: bool
    ) -> tuple[Choices, list[np.ndarray]]:
        """Return one person's Choices, and the indices of the options kept within each lever.

        `fixed` has the leaves that the unchanged columns allow, and `leaves` those of each lever's options.
        """
        allowed = []
        kept = []
        extra = leaves[0].shape[1] - fixed.size
        untouched = np.append(fixed, np.full(extra, np.uint64(EVERY)))
        last_lever = np.zeros(len(untouched), int)
        for lever, lever_leaves in enumerate(leaves):
            last_lever[(lever_leaves != untouched).any(0)] = lever
            firsts = {lever_leaves[option].tobytes(): option for option in reversed(range(len(lever_leaves)))}
            kept.append(np.array(sorted(firsts.values())) if merge else np.arange(len(lever_leaves)))
            allowed.append(lever_leaves[kept[-1]])
        words = np.argsort(last_lever, kind="stable")
        choices = Choices(
            np.ascontiguousarray(np.vstack(allowed)[:, words]),
            np.concatenate([cost[options] for cost, options in zip(costs, kept, strict=True)]).astype(float),
            np.cumsum([0, *map(len, kept)]),
            np.searchsorted(last_lever[words], np.arange(len(kept) + 1)),
            np.vstack([self.gains, np.tile(TEST_GAINS, (extra, 1))])[words],
            np.append(self.elsewhere, np.full(extra, -np.inf))[words],
            self.need,
        )
        return choices, kept


@compiled
def _best(choices: Choices, possible: np.ndarray, lever: int, budget: float) -> tuple[float, int]:
    """Return an upper bound on the gain of the words that `lever` settles, and the leaves examined.

    Only options that cost at most `budget` count. The bound is minus infinity if there are none.
    """
    best, work = -np.inf, 0
    for option in range(choices.first_option[lever], choices.first_option[lever + 1]):
        if choices.costs[option] > budget + 1e-9:
            break
        total = 0.0
        for word in range(choices.first_word[lever], choices.first_word[lever + 1]):
            leaves, most = possible[word] & choices.allowed[option, word], choices.elsewhere[word]
            while leaves:
                most = max(most, choices.gains[word, lowest_bit(leaves)])
                leaves &= leaves - np.uint64(1)
                work += 1
            total += most
        best = max(best, total)
    return best, work


@compiled
def _branch(choices: Choices, count: int, limit: float, max_work: int) -> tuple[np.ndarray, bool]:
    """Return up to `count` of the cheapest winning combinations, and whether the search finished.

    The combinations have shape (found, levers), and index `choices.costs`. The search is depth first, a lever
    at a time, and stops at `max_work`. Equal costs keep their order, so a larger count extends the list. None
    costs more than `limit`. Close calls count as winning, so the model itself must confirm them.
    """
    levers, words = len(choices.first_option) - 1, len(choices.gains)
    possible = np.full((levers + 1, words), np.uint64(EVERY))
    spent, gained = np.zeros(levers + 1), np.zeros(levers + 1)
    found, prices = np.empty((2 * count, levers), np.int64), np.empty(2 * count)
    chosen = choices.first_option[:-1] - 1
    lever = n_found = work = 0
    while lever >= 0 and work <= max_work:
        chosen[lever] += 1
        option, after = chosen[lever], lever + 1
        if option == choices.first_option[after] or spent[lever] + choices.costs[option] > limit + 1e-9:
            chosen[lever] = choices.first_option[lever] - 1
            lever -= 1
            continue
        spent[after], total = spent[lever] + choices.costs[option], gained[lever]
        for word in range(choices.first_word[lever], words):
            possible[after, word] = possible[lever, word] & choices.allowed[option, word]
        for word in range(choices.first_word[lever], choices.first_word[after]):
            total += choices.gains[word, lowest_bit(possible[after, word])]
        gained[after] = total
        work += 1 + words - choices.first_word[lever]
        for later in range(after, levers):
            best, looked = _best(choices, possible[after], later, limit - spent[after])
            total, work = total + best, work + looked
        if total < choices.need:
            continue
        if after < levers:
            lever = after
            continue
        for i in range(levers):
            found[n_found, i] = chosen[i]
        prices[n_found] = np.rint(spent[after] * 1e9)
        n_found += 1
        if n_found == len(prices):
            order = np.argsort(prices, kind="mergesort")
            found, prices, n_found = found[order], prices[order], count
            limit = (prices[count - 1] - 2) / 1e9
    return found[np.argsort(prices[:n_found], kind="mergesort")[:count]], lever < 0
