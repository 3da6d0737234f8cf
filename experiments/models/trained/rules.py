"""A short rule list: the first rule that a row meets gives its prediction."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, xlogy

from auditfolio.experiments.data.conditions import Answers, Condition, conditions, pair_sums
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.models.fast.trees import Branch, flatten
from auditfolio.experiments.models.trained.training import FastForm, Fit

RULES = 6
MAX_ROWS = 20_000
# In log-likelihood. The best of thousands of rules gains about half of this by chance.
MIN_GAIN = 12
# One condition of a rule is among so many that are best alone, or the work would be the square of their
# number.
FIRSTS = 300


@dataclass(frozen=True)
class Rules(Answers):
    """Two conditions for each rule; a rule with one repeats it."""

    @property
    def pairs(self) -> list[tuple[Condition, ...]]:
        return [tuple(dict.fromkeys(self.asked[start : start + 2])) for start in range(0, len(self.asked), 2)]

    def first_met(self, x: np.ndarray) -> np.ndarray:
        met = [np.all([condition.holds(x) for condition in pair], axis=0) for pair in self.pairs]
        return np.argmax([*met, np.ones(len(x), bool)], axis=0)


def fit(dataset: Dataset, seed: int) -> Fit:
    rows = dataset.train.at_most(MAX_ROWS, seed)
    candidates = conditions(dataset.features, rows.x, 6)
    answers, left, smallest = Answers(tuple(candidates))(rows.x), rows, max(30, len(rows) // 50)
    asked: list[Condition] = []
    while len(asked) < 2 * RULES and (pair := _best_rule(answers, left, smallest, dataset.is_amount)):
        asked += [candidates[index] for index in pair]
        rest = answers[:, pair[0]] * answers[:, pair[1]] == 0
        answers, left = answers[rest], left.take(rest)
    rules = Rules(tuple(asked))
    met = rules.first_met(rows.x)
    sizes, sums = (np.bincount(met, rows.design.relative * terms) for terms in (1, rows.y))
    margins = sums / sizes if dataset.is_amount else logit((sums + 0.5) / (sizes + 1))

    def read(node: tuple[int, int]) -> Branch | float:
        rule, passed = node
        if passed == 2 or 2 * rule == len(asked):
            return float(margins[rule])
        return Branch(2 * rule + passed, (rule + 1, 0), (rule, passed + 1), False, 0.5)

    description = f"a list of {len(asked) // 2} rules, fitted on {len(rows):,} rows"
    return Fit(lambda x: margins[rules.first_met(x)], description, FastForm(rules, flatten([((0, 0), read)])))


def _best_rule(answers: np.ndarray, left: Rows, smallest: int, is_amount: bool) -> tuple[int, int] | None:
    weights, variance = left.design.relative, left.design.variance(left.y) or 1

    def likelihood(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Of a mean for these rows, give or take a constant: normal, or binomial."""
        if is_amount:
            return sums**2 / np.maximum(sizes, 1e-3) / (2 * variance)
        sums, others, sizes = (np.maximum(part, 0) for part in (sums, sizes - sums, sizes))
        return xlogy(sums, sums) + xlogy(others, others) - xlogy(sizes, sizes)

    total, count = np.array(left.y @ weights), np.array(len(left), float)

    def gain_of(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        gain = likelihood(sums, sizes) + likelihood(total - sums, count - sizes) - likelihood(total, count)
        # Uneven weights make chance gains larger.
        return np.asarray(gain / np.mean(weights**2))

    alone = gain_of(*(np.array([left.y * weights, weights], np.float32) @ answers).astype(float))
    firsts = np.sort(np.argsort(-alone, kind="stable")[:FIRSTS])
    rows, sums = (pair_sums(answers, values, firsts) for values in (np.ones(len(left)), left.y * weights))
    gain = gain_of(sums, rows if left.weights is None else pair_sums(answers, weights, firsts))
    # A rule settles its rows for good, so it covers the smaller side; and one condition beats two as good.
    gain[np.arange(len(firsts)), firsts] += 1
    gain[(rows < smallest) | (rows > count / 2)] = 0
    first, second = np.unravel_index(gain.argmax(), gain.shape)
    return (int(firsts[first]), int(second)) if gain.max() >= MIN_GAIN else None
