"""A short rule list: the first rule that a row meets gives its chance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, xlogy

from auditfolio.experiments.data.conditions import Answers, Condition, conditions, pair_sums
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.fast.trees import Branch, flatten
from auditfolio.experiments.models.trained.training import FastForm, Fit

RULES = 6
MAX_ROWS = 20_000
# In log-likelihood. The best of thousands of rules gains about half of this by chance.
MIN_GAIN = 12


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
    answers, y, smallest = Answers(tuple(candidates))(rows.x), rows.y, max(30, len(rows) // 50)
    asked: list[Condition] = []
    while len(asked) < 2 * RULES and (pair := _best_rule(answers, y, smallest)):
        asked += [candidates[index] for index in pair]
        rest = answers[:, pair[0]] * answers[:, pair[1]] == 0
        answers, y = answers[rest], y[rest]
    rules = Rules(tuple(asked))
    met = rules.first_met(rows.x)
    log_odds = logit((np.bincount(met, weights=rows.y) + 0.5) / (np.bincount(met) + 1))

    def read(node: tuple[int, int]) -> Branch | float:
        rule, passed = node
        if passed == 2 or 2 * rule == len(asked):
            return float(log_odds[rule])
        return Branch(2 * rule + passed, (rule + 1, 0), (rule, passed + 1), False, 0.5)

    description = f"a list of {len(asked) // 2} rules, fitted on {len(rows):,} rows"
    return Fit(
        lambda x: log_odds[rules.first_met(x)], description, FastForm(rules, flatten([((0, 0), read)]))
    )


def _best_rule(answers: np.ndarray, y: np.ndarray, smallest: int) -> tuple[int, int] | None:
    def likelihood(positives: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return xlogy(positives, positives) + xlogy(rows - positives, rows - positives) - xlogy(rows, rows)

    rows, positives = pair_sums(answers, np.ones(len(y))), pair_sums(answers, y)
    total, count = np.array(y.sum(), float), np.array(len(y), float)
    gain = (
        likelihood(positives, rows) + likelihood(total - positives, count - rows) - likelihood(total, count)
    )
    # A rule settles its rows for good, so it covers the smaller side; and one condition beats two as good.
    gain = np.where((rows >= smallest) & (rows <= count / 2), gain + np.eye(len(gain)), 0)
    first, second = np.unravel_index(gain.argmax(), gain.shape)
    return (int(first), int(second)) if gain.max() >= MIN_GAIN else None
