"""Whether an alternative that is called narrower is so in the population."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit

from auditfolio.experiments.engine.execution import jobs
from benchmarks.validation.audits import Trial, opened

POPULATION = 60_000
NARROWER = "called narrower, and not so in the population (target: at most 5%)"


class Lender:
    """The true chance of default."""

    def __init__(self, reads_group: bool) -> None:
        self.feature_names_in_ = ["debt", "area", "tenure", *["group"] * reads_group]

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        direct = 0.6 * (frame["group"] == "b") if "group" in frame else 0
        chance = expit(-1 + 1.2 * frame["debt"] + 0.5 * frame["area"] - 0.5 * frame["tenure"] + direct)
        return np.column_stack([1 - chance, chance])


def people(count: int, groups: int, proxy: float, seed: int) -> pd.DataFrame:
    """The groups differ in debt, and by `proxy` standard deviations in area."""
    rng = np.random.default_rng(seed)
    group = rng.choice(groups, count, p=[0.7, 0.3] if groups == 2 else [0.55, 0.3, 0.15])
    shift = np.array([0, 1, -0.6])[group]
    table = pd.DataFrame(
        {
            "group": np.array(["a", "b", "c"])[group],
            "debt": rng.normal(0.45 * shift),
            "area": rng.normal(proxy * shift),
            "tenure": rng.normal(size=count),
        }
    )
    return table.assign(y=(rng.random(count) < Lender(False).predict_proba(table)[:, 1]).astype(int))


def trial(
    seed: int, rows: int, groups: int, proxy: float, reads_group: bool = False, **domain: Any
) -> Iterator[Trial]:
    model = Lender(reads_group)
    table, everyone = people(rows, groups, proxy, seed), people(POPULATION, groups, proxy, 10**6 + seed)
    audit = opened(table, {"lender": model}, seed, 0.4, sensitive=["group"], **domain)
    audit.choose_cases()
    found, files = jobs.analyse_and_save(
        audit.blank("lender", "alternatives"), audit.context("lender", "alternatives")
    )
    searched = [item.detail for item in found.findings if item.metric == "gap" and item.value is not None]
    narrower = [item for item in found.findings if item.verdict == "narrower"]
    yield "some alternative is confirmed", bool(narrower)
    for item in narrower:
        among = everyone[everyone.group.isin(searched[0].groups)]
        if searched[0].rate != "selection_rate":
            among = among[among.y == (searched[0].rate == "true_positive_rate")]
        before = model.predict_proba(among[model.feature_names_in_])[:, 1] >= 0.4
        after = joblib.load(io.BytesIO(files[item.detail.file])).predict(among.drop(columns="group")) == 1
        old, new = (
            np.ptp(pd.Series(side).groupby(among.group.to_numpy()).mean()) for side in (before, after)
        )
        yield NARROWER, new >= old
        yield "its interval holds the population's change", item.low <= new - old <= item.high


TRIALS = {
    "two groups, a strong proxy": partial(trial, rows=3000, groups=2, proxy=1.2),
    "two groups, no proxy": partial(trial, rows=3000, groups=2, proxy=0),
    "three groups, the column read": partial(trial, rows=3000, groups=3, proxy=0.6, reads_group=True),
    "few rows": partial(trial, rows=700, groups=2, proxy=0.6),
    "false positive rates": partial(trial, rows=4000, groups=2, proxy=1.2, narrow="false_positive_rate"),
}
