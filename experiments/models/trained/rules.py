"""A short rule list: the first rule that a row meets gives its prediction."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, xlogy

from auditfolio.experiments.data.conditions import Condition, ConditionEncoder, conditions, pair_sums
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.models.fast.trees import Branch, flatten
from auditfolio.experiments.models.trained.training import FastForm, Fit

RULES = 6
MAX_ROWS = 20_000
# In log-likelihood. The best of thousands of rules gains about half of this by chance.
MIN_GAIN = 12
# A rule's first condition is one of this many that are best alone. Trying all pairs would be quadratic.
FIRSTS = 300


@dataclass(frozen=True)
class Rules(ConditionEncoder):
    """A rule list. `conditions` holds two for each rule; a rule with only one repeats it."""

    @property
    def pairs(self) -> list[tuple[Condition, ...]]:
        """The one or two distinct conditions of each rule."""
        return [
            tuple(dict.fromkeys(self.conditions[start : start + 2]))
            for start in range(0, len(self.conditions), 2)
        ]

    def first_met(self, x: np.ndarray) -> np.ndarray:
        """Return the index of the first rule that each row meets, or the number of rules if it meets none."""
        met = [np.all([condition.holds(x) for condition in pair], axis=0) for pair in self.pairs]
        return np.argmax([*met, np.ones(len(x), bool)], axis=0)


def fit(dataset: Dataset, seed: int) -> Fit:
    """Fit up to RULES rules by sequential covering: each is the best for the rows not yet covered.

    It uses at most MAX_ROWS rows, and stops once no rule gains enough, so the list may be empty.
    """
    rows = dataset.train.at_most(MAX_ROWS, seed)
    candidates = conditions(dataset.features, rows.x, 6)
    answers = ConditionEncoder(tuple(candidates))(rows.x)
    remaining = rows
    min_rows = max(30, len(rows) // 50)
    asked: list[Condition] = []
    while len(asked) < 2 * RULES and (pair := _best_rule(answers, remaining, min_rows, dataset.is_amount)):
        asked += [candidates[index] for index in pair]
        rest = answers[:, pair[0]] * answers[:, pair[1]] == 0
        answers = answers[rest]
        remaining = remaining.take(rest)
    rules = Rules(tuple(asked))
    met = rules.first_met(rows.x)
    sizes, sums = (np.bincount(met, rows.design.relative * terms) for terms in (1, rows.y))
    margins = sums / sizes if dataset.is_amount else logit((sums + 0.5) / (sizes + 1))

    def read(node: tuple[int, int]) -> Branch | float:
        """Present the list as a tree. A node is a rule's index and how many of its conditions held."""
        rule, passed = node
        if passed == 2 or 2 * rule == len(asked):
            return float(margins[rule])
        return Branch(2 * rule + passed, (rule + 1, 0), (rule, passed + 1), False, 0.5)

    description = f"a list of {len(asked) // 2} rules, fitted on {len(rows):,} rows"
    fast = FastForm(rules, flatten([((0, 0), read)]))
    return Fit(lambda x: margins[rules.first_met(x)], description, fast, states_row_count=True)


def _best_rule(
    answers: np.ndarray, remaining: Rows, min_rows: int, is_amount: bool
) -> tuple[int, int] | None:
    """Return the indices of the two conditions whose conjunction gains the most log-likelihood.

    `answers` is 0 or 1, rows by conditions. Returns None if no rule of `min_rows` or more gains MIN_GAIN. A
    rule may cover at most half of the rows. One of a single condition repeats its index.
    """
    weights = remaining.design.relative
    variance = remaining.design.variance(remaining.y) or 1

    def likelihood(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the normal or binomial log-likelihood of one mean for a set of rows, up to a constant."""
        if is_amount:
            return sums**2 / np.maximum(sizes, 1e-3) / (2 * variance)
        sums, others, sizes = (np.maximum(part, 0) for part in (sums, sizes - sums, sizes))
        return xlogy(sums, sums) + xlogy(others, others) - xlogy(sizes, sizes)

    total = np.array(remaining.y @ weights)
    count = np.array(len(remaining), float)

    def gain_of(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        gain = likelihood(sums, sizes) + likelihood(total - sums, count - sizes) - likelihood(total, count)
        # Uneven weights make chance gains larger.
        return np.asarray(gain / np.mean(weights**2))

    alone = gain_of(*(np.array([remaining.y * weights, weights], np.float32) @ answers).astype(float))
    firsts = np.sort(np.argsort(-alone, kind="stable")[:FIRSTS])
    rows, sums = (
        pair_sums(answers, values, firsts) for values in (np.ones(len(remaining)), remaining.y * weights)
    )
    gain = gain_of(sums, rows if remaining.weights is None else pair_sums(answers, weights, firsts))
    # A rule settles its rows for good, so it covers the smaller side; and one condition beats two as good.
    gain[np.arange(len(firsts)), firsts] += 1
    gain[(rows < min_rows) | (rows > count / 2)] = 0
    first, second = np.unravel_index(gain.argmax(), gain.shape)
    return (int(firsts[first]), int(second)) if gain.max() >= MIN_GAIN else None
