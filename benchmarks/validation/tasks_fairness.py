"""False and missed disparities for amounts, classes, weights and rows with no outcome."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.analyses.fairness.rule import FAMILY_WISE_ALPHA, Rule, pair_of
from auditfolio.experiments.data.design import Design
from auditfolio.specs.analyses.fairness import MEAN_TESTS, Tolerance
from benchmarks.validation.audits import Trial, found, opened

# As `run` makes it for two groups and an amount with no aim.
RULE = Rule(Tolerance(), FAMILY_WISE_ALPHA).bonferroni(len(MEAN_TESTS))
ROWS = 2000
# The rows of the group and of the reference, and the true gap in standard deviations.
GAPS = ((400, 400, 0.3), (1800, 1800, 0), (1800, 1800, 0.1), (20_000, 20_000, 0.1))
EQUAL = ((20, 2000), (200, 2000), (1000, 1000))


def _means(values: np.ndarray, size: int) -> list[Mean]:
    return [Mean.of(part, Design(np.arange(len(part))), values.var()) for part in np.split(values, [size])]


def means(seed: int) -> Iterator[Trial]:
    """The rule alone."""
    rng, limit = np.random.default_rng(seed), RULE.tolerance.standard_deviations
    for ours, theirs, gap in GAPS:
        values = rng.normal(size=ours + theirs) + gap * (np.arange(ours + theirs) < ours)
        verdict = RULE.judge_means(pair_of(*_means(values, ours)), limit).verdict
        counted = "disparity" if gap > limit else "within_tolerance"
        yield f"{counted}: a gap of {gap}, {ours:,} a group", verdict == counted
    for ours, theirs in EQUAL:
        # Like incomes, with errors that grow with the amount.
        predicted = rng.lognormal(0, 1, ours + theirs)
        errors = predicted * (1 - rng.lognormal(-0.125, 0.5, ours + theirs))
        judged = [
            RULE.judge_means(pair_of(*_means(values, ours)), limit * (predicted - errors).std())
            for values in (predicted, errors, np.abs(errors))
        ]
        yield (
            f"false alarm: skewed, {ours:,} against {theirs:,}",
            any(each.verdict == "disparity" for each in judged),
        )


def equal_groups(task: str, seed: int) -> Iterator[Trial]:
    """Whole audits of groups that are equal once weighted: one has too few rows with a high x."""
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=ROWS), rng.choice(["A", "B"], ROWS)
    kept = np.where(group == "B", 0.2 + 0.8 * expit(-2 * x), 1)
    table = pd.DataFrame({"group": group, "x": x, "w": 1 / kept, "score": expit(x)})
    table["y"] = rng.random(ROWS) < table.score
    domain: dict[str, Any] = {}
    if task == "no outcome":
        table, domain = table.drop(columns="y"), {"target": {"positive_is": "good"}}
    elif task == "only the approved have an outcome":
        table["y"] = (table.y * 1).where(x >= 0)
    elif task == "amounts":
        table = table.assign(score=x, y=x + rng.normal(size=ROWS))
        domain = {"target": {"column": "y", "task": "regression"}}
    elif task == "classes":
        chances = softmax(np.outer(x, [-1, 0, 1]) + np.array([0, 0.5, 0]), axis=1)
        table[list("abc")] = chances
        table["y"] = np.array(list("abc"))[(rng.random((ROWS, 1)) > chances.cumsum(1)).sum(1)]
        models = [{"name": "vendor", "scores": {name: name for name in "abc"}}]
        domain = {"target": {"column": "y", "task": "multiclass"}, "models": models}
    table = table[rng.random(ROWS) < kept]
    findings = found(
        opened(table, {}, seed, sensitive=["group"], weights="w", **domain), "vendor", "fairness"
    )
    yield "false alarm: disparity", any(item.verdict == "disparity" for item in findings)
    for item in findings:
        if item.low is not None and item.verdict != "too_few" and hasattr(item.detail, "reference_n"):
            parity = item.metric.endswith("ratio")
            yield "covers: gaps", item.low <= parity <= item.high


TASKS = ("yes or no", "no outcome", "only the approved have an outcome", "amounts", "classes")
TRIALS = {"means": means} | {f"weighted, {task}": partial(equal_groups, task) for task in TASKS}
