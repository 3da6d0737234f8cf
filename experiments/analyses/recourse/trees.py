"""Branch and bound over a sum of trees, which passes over only what cannot win.

An option is held as the leaves that it allows, so options between the same splits are one.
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
    """One person's options, and the words of leaves that they sway, sorted by the last lever that does."""

    allowed: np.ndarray
    costs: np.ndarray
    # Where each lever's options begin, and the words that it settles.
    first_option: np.ndarray
    first_word: np.ndarray
    gains: np.ndarray
    # 0 for a word of a larger tree, whose leaf may lie in another word; else minus infinity.
    elsewhere: np.ndarray
    need: float

    def cheapest(self, count: int, limit: float) -> np.ndarray | None:
        """The `count` cheapest combinations that reach the threshold, or None if it gave up."""
        found, finished = _branch(self, count, limit, MAX_WORK)
        return found - self.first_option[:-1] if finished else None


@dataclass(frozen=True)
class Trees:
    """A row can be accepted only if the `gains` of its leaves add up to `need`."""

    forest: Forest
    gains: np.ndarray
    elsewhere: np.ndarray
    need: float

    @classmethod
    def of(cls, model: Model, positive_is_good: bool) -> "Trees | None":
        if not (isinstance(model.fast, FastScorer) and isinstance(forest := model.fast.form, Forest)):
            return None
        sign = 1 if positive_is_good else -1
        # Close calls are let through, for the model itself to decide.
        assert model.rule
        edge = model.fast.link.margin(model.threshold - sign * model.rule.close_call)
        full = forest.sets.leaves == np.uint64(EVERY)
        elsewhere = np.where(full | np.roll(full, 1), 0, -np.inf)
        gains = sign * model.fast.slope * forest.sets.values
        return cls(forest, gains, elsewhere, float(sign * (edge - model.fast.intercept)))

    def choices(
        self, options: Options, people: list[int], encoded: np.ndarray, tests: np.ndarray, merge: bool
    ) -> Iterator[tuple[Choices, list[np.ndarray]]]:
        """The choices of each of `people`, and the numbers of the options that they keep, by lever: with
        `merge`, only the cheapest of those that cannot be told apart. `encoded` has each option's row, and
        `tests` its further words of leaves, of which a combination must leave one in each."""
        starts = encoded[options.first[0, :-1]]
        before = starts[options.person]
        differs = ~((encoded == before) | np.isnan(encoded) & np.isnan(before))
        count = max(1, WORDS_AT_ONCE * len(starts) // (len(encoded) * len(self.gains)))
        for group in (people[at : at + count] for at in range(0, len(people), count)):
            spans = [slice(edges[group[0]], edges[group[-1] + 1]) for edges in options.first]
            swayed = [self.forest.allowed(encoded[span], differs[span].max(0)) for span in spans]
            for person in group:
                parts = options.by_person[person]
                owned = np.vstack([differs[part] for part in parts]).max(0)
                fixed = self.forest.allowed(starts[[person]], ~owned)
                leaves = [
                    np.hstack([fixed & own[part.start - span.start : part.stop - span.start], tests[part]])
                    for own, span, part in zip(swayed, spans, parts, strict=True)
                ]
                choices, kept = self._choices(fixed, leaves, [options.costs[part] for part in parts], merge)
                yield choices, [part.start + own for part, own in zip(parts, kept, strict=True)]

    def _choices(
        self, fixed: np.ndarray, leaves: list[np.ndarray], costs: list[np.ndarray], merge: bool
    ) -> tuple[Choices, list[np.ndarray]]:
        """`fixed` has the leaves that the unchanged columns allow, and `leaves` those of each lever's
        options."""
        allowed, kept, extra = [], [], leaves[0].shape[1] - fixed.size
        untouched = np.append(fixed, np.full(extra, np.uint64(EVERY)))
        last = np.zeros(len(untouched), int)
        for lever, own in enumerate(leaves):
            last[(own != untouched).any(0)] = lever
            firsts = {own[option].tobytes(): option for option in reversed(range(len(own)))}
            kept.append(np.array(sorted(firsts.values())) if merge else np.arange(len(own)))
            allowed.append(own[kept[-1]])
        words = np.argsort(last, kind="stable")
        choices = Choices(
            np.ascontiguousarray(np.vstack(allowed)[:, words]),
            np.concatenate([cost[options] for cost, options in zip(costs, kept, strict=True)]).astype(float),
            np.cumsum([0, *map(len, kept)]),
            np.searchsorted(last[words], np.arange(len(kept) + 1)),
            np.vstack([self.gains, np.tile(TEST_GAINS, (extra, 1))])[words],
            np.append(self.elsewhere, np.full(extra, -np.inf))[words],
            self.need,
        )
        return choices, kept


@compiled
def _best(choices: Choices, possible: np.ndarray, lever: int, money: float) -> tuple[float, int]:
    """The most that the words which `lever` settles can gain, and the work that it took to tell."""
    best, work = -np.inf, 0
    for option in range(choices.first_option[lever], choices.first_option[lever + 1]):
        if choices.costs[option] > money + 1e-9:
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
def _branch(choices: Choices, count: int, limit: float, most_work: int) -> tuple[np.ndarray, bool]:
    """Depth first, a lever at a time. Equal costs keep their order, so a larger count extends the list."""
    levers, words = len(choices.first_option) - 1, len(choices.gains)
    possible = np.full((levers + 1, words), np.uint64(EVERY))
    spent, gained = np.zeros(levers + 1), np.zeros(levers + 1)
    found, prices = np.empty((2 * count, levers), np.int64), np.empty(2 * count)
    chosen = choices.first_option[:-1] - 1
    lever = held = work = 0
    while lever >= 0 and work <= most_work:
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
        for place in range(levers):
            found[held, place] = chosen[place]
        prices[held] = np.rint(spent[after] * 1e9)
        held += 1
        if held == len(prices):
            order = np.argsort(prices, kind="mergesort")
            found, prices, held = found[order], prices[order], count
            limit = (prices[count - 1] - 2) / 1e9
    return found[np.argsort(prices[:held], kind="mergesort")[:count]], lever < 0
