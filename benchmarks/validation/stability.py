"""False alarms on steady tables, and whether a planted change is found and dated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from auditfolio.findings import Finding
from benchmarks.validation.audits import Trial, found, opened


@dataclass(frozen=True)
class Setting:
    periods: int
    rows: int
    intercept: float = -1
    # A person's rows are alike, and lie in neighbouring periods.
    rows_a_person: int = 1
    is_weighted: bool = False
    is_amount: bool = False


SETTINGS = {
    "8 periods of 500": Setting(8, 500),
    "36 periods of 60": Setting(36, 60),
    "12 periods of 500, 4% positive": Setting(12, 500, intercept=-3.8),
    "12 periods of 300, weighted, 5 rows a person": Setting(12, 300, rows_a_person=5, is_weighted=True),
    "12 periods of 100, a skewed amount": Setting(12, 100, is_amount=True),
}
# In standard deviations, of the score's main input.
SHIFT = 0.5


def draw(setting: Setting, seed: int, shift: float = 0, start: int = 0, noise: float = 0) -> pd.DataFrame:
    """From the period `start`, `x` is higher by `shift`, and a share `noise` of the outcomes ignore it."""
    rng, size = np.random.default_rng(seed), setting.periods * setting.rows
    person = np.arange(size) // setting.rows_a_person

    def personal(values: np.ndarray) -> np.ndarray:
        return np.asarray(values[person])

    later_visit = rng.integers(0, 3, size) * (setting.rows_a_person > 1)
    period = (np.arange(size) // setting.rows + later_visit) % setting.periods
    x = 0.8 * personal(rng.normal(size=size)) + 0.6 * rng.normal(size=size) + shift * (period >= start)
    margin = setting.intercept + 1.2 * x
    cause = np.where((period >= start) & (rng.random(size) < noise), rng.permutation(margin), margin)
    link = np.exp if setting.is_amount else special.expit
    y = link(cause) * rng.gamma(2, 0.5, size) if setting.is_amount else rng.random(size) < link(cause)
    return pd.DataFrame(
        {
            "person": person,
            "wave": period,
            "x": x,
            "skewed": personal(rng.lognormal(size=size)),
            "kind": personal(rng.choice(list("abcdef"), size, p=[0.5, 0.3, 0.1, 0.06, 0.03, 0.01])),
            "group": personal(rng.choice(list("ABC"), size, p=[0.6, 0.3, 0.1])),
            "weight": personal(rng.lognormal(0, 0.6, size)),
            "score": link(margin),
            "y": y * 1,
        }
    )


def audited(setting: Setting, table: pd.DataFrame, seed: int) -> list[Finding]:
    domain: dict[str, Any] = {"weights": "weight"} if setting.is_weighted else {}
    if setting.is_amount:
        # After the change its mean can be so far out that the audit would ask about its unit.
        vendor = {"name": "vendor", "scores": "score", "predicts": "amount"}
        domain |= {"target": {"column": "y", "task": "regression"}, "models": [vendor]}
    audit = opened(table, {}, seed, id="person", time="wave", sensitive=["group"], **domain)
    return found(audit, None, "stability") + found(audit, "vendor", "stability")


def trials(name: str, seed: int) -> Iterator[Trial]:
    setting = SETTINGS[name]
    steady = audited(setting, draw(setting, seed), seed)
    yield "false alarm", any(item.verdict in ("drifted", "slight") for item in steady)
    start = int(np.random.default_rng(seed).integers(setting.periods // 4, setting.periods * 3 // 4 + 1))
    changed = audited(setting, draw(setting, seed, SHIFT, start, noise=0.5), seed)
    for metric, feature in (("psi", "x"), ("selection_rate", None), ("auc", None)):
        own = [item for item in changed if (item.metric, item.feature) == (metric, feature)]
        named = [item for item in own if item.verdict == "drifted"]
        if own:
            yield f"{metric}: found", bool(named)
        if named:
            yield f"{metric}: named once, at its start", [item.at for item in named] == [str(start)]
            first, last = map(int, named[0].detail.step.began)
            yield f"{metric}: the stated dates hold the start", first <= start <= last


TRIALS: dict[str, Callable[[int], Iterator[Trial]]] = {name: partial(trials, name) for name in SETTINGS}
