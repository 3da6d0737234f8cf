"""False and missed disparities."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.validation.audits import Trial, found, opened, population
from benchmarks.validation.populations import SETTINGS

GAPS = (
    "group_fairness",
    "predictive_parity",
    "equal_opportunity",
    "predictive_equality",
    "conditional_frequencies",
)


def equal_groups(name: str, seed: int) -> Iterator[Trial]:
    findings = found(population(name, seed, sensitive=["group", "region"]), "true", "fairness")
    yield "false alarm: disparity", any(item.verdict == "disparity" for item in findings)
    for item in findings:
        if item.metric in GAPS and item.low is not None:
            yield "covers: gaps", item.low <= 0 <= item.high


def power(seed: int) -> Iterator[Trial]:
    rng = np.random.default_rng(seed)
    for label, size, rates in (
        ("50% against 35%, 1,000 a group", 1000, (0.5, 0.35)),
        ("4% against 1%, 5,000 a group", 5000, (0.04, 0.01)),
    ):
        flagged = rng.random(2 * size) < np.repeat(rates, size)
        score = (flagged + rng.random(2 * size)) / 2
        table = pd.DataFrame(
            {"group": np.repeat(["A", "B"], size), "score": score, "y": rng.random(2 * size) < score}
        )
        audit = opened(table, {}, seed, sensitive=["group"])
        gap = next(item for item in found(audit, "vendor", "fairness") if item.metric == "group_fairness")
        yield f"disparity found: {label}", gap.verdict == "disparity"
        yield "covers: a true gap", gap.low <= rates[1] - rates[0] <= gap.high


TRIALS = {name: partial(equal_groups, name) for name in SETTINGS} | {"power": power}
