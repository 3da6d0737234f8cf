"""Whether causal figures cover the truth for amounts, classes, no outcome and a weighted sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from auditfolio.findings import Finding
from benchmarks.validation.audits import Trial, found, opened

ROWS, POPULATION = 2000, 500_000
GRAPH = ["x -> t -> m", "x -> y"]
AIM = 8


def people(count: int, seed: int) -> pd.DataFrame:
    """`m0` and `m1` are what m would be without t and with it. The amount owes nothing to either."""
    rng = np.random.default_rng(seed)
    x, luck = rng.normal(size=count), rng.random(count)
    table = pd.DataFrame(
        {"x": x, "t": (rng.random(count) < expit(x)) * 1, "m0": luck < 0.3, "m1": luck < 0.6}
    )
    return table.assign(m=np.where(table.t, table.m1, table.m0) * 1, y=10 * x + rng.normal(0, 8, count))


def amount(x: Any, t: Any, m: Any) -> Any:
    return 10 * x + 3 * t + 6 * m


@dataclass(frozen=True)
class Reaches:
    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(expit(amount(rows.x, rows.t, rows.m) - AIM))


@cache
def truth() -> dict[str, float]:
    table = people(POPULATION, 2**31)
    without, with_it = amount(table.x, 0, table.m0), amount(table.x, 1, table.m1)
    turned, positive = (with_it >= AIM) & (without < AIM), table.y > 0
    return {
        "over_prediction_effect": ((with_it - table.y).clip(0) - (without - table.y).clip(0)).mean(),
        "under_prediction_effect": ((table.y - with_it).clip(0) - (table.y - without).clip(0)).mean(),
        "false_negative_effect": -turned[positive].mean(),
        "false_positive_effect": turned[~positive].mean(),
        "necessity": turned[(table.t == 1) & (with_it >= AIM)].mean(),
        "sufficiency": turned[(table.t == 0) & (without < AIM)].mean(),
        "necessity_and_sufficiency": turned.mean(),
    }


def sample(seed: int, weighted: bool) -> pd.DataFrame:
    """Weighted, it keeps rows by x and m, so that figures which ignore the weights are wrong."""
    table = people(ROWS * 10, seed).drop(columns=["m0", "m1"])
    if not weighted:
        return table[:ROWS]
    chance = (0.2 + 0.3 * expit(2 * table.x)) * (1 + table.m * table.t)
    kept = np.random.default_rng([seed, 1]).random(len(table)) < chance
    return table.assign(w=1 / chance)[kept][:ROWS]


def _trials(how: str, findings: list[Finding]) -> Iterator[Trial]:
    for item in findings:
        if item.metric in truth() and item.feature == "t" and item.low is not None and item.row is None:
            low, high = item.interval
            yield f"{item.analysis}, {how}: covers", low <= truth()[item.metric] <= high


def _study(weighted: bool, kind: str | None = None) -> dict[str, Any]:
    questions = [{"kind": kind, "treatment": "t"}] if kind else []
    return {"graph": GRAPH, "errors": questions, "weights": "w" if weighted else None}


def amounts(weighted: bool, seed: int) -> Iterator[Trial]:
    table = sample(seed, weighted).assign(score=lambda rows: amount(rows.x, rows.t, rows.m))
    target = {"column": "y", "task": "regression", "aim": AIM, "positive_is": "good"}
    audit = opened(table, {}, seed, target=target, **_study(weighted, "over_prediction"))
    places = [audit.dataset.feature_names.index(name) for name in "xtm"]
    for how, scorer in (("from scores", None), ("rescored", lambda rows: amount(*rows[:, places].T))):
        audit.models["vendor"] = replace(audit.models["vendor"], scorer=scorer)
        yield from _trials(how, [*found(audit, "vendor", "errors"), *found(audit, "vendor", "lewis")])


def weighted_decisions(seed: int) -> Iterator[Trial]:
    """A third of the rows have no outcome."""
    table = sample(seed, True).assign(y=lambda rows: ((rows.y > 0) * 1.0).where(rows.index % 3 > 0))
    study = _study(True, "false_negative")
    called = opened(table, {"vendor": Reaches()}, seed, **study)
    scored = opened(table.assign(score=Reaches().predict_proba(table)), {}, seed, **study)
    for how, audit in (("from scores", scored), ("rescored", called)):
        yield from _trials(how, [*found(audit, "vendor", "errors"), *found(audit, "vendor", "lewis")])


def classes(seed: int) -> Iterator[Trial]:
    """The class `high` against the rest is the yes-or-no question of the other settings."""
    table, names = sample(seed, False), ["low", "middle", "high"]
    table["score"] = pd.cut(amount(table.x, table.t, table.m), [-np.inf, 0, AIM, np.inf], labels=names)
    table["y"] = pd.cut(table.y, [-np.inf, -8, 0, np.inf], labels=names)
    target = {"column": "y", "task": "multiclass", "positive": ["high"], "positive_is": "good"}
    audit = opened(table, {}, seed, target=target, column="decisions", **_study(False, "false_negative"))
    findings = [*found(audit, "vendor", "errors"), *found(audit, "vendor", "lewis")]
    yield from _trials("from scores", [item for item in findings if item.output == "high"])


def no_outcome(seed: int) -> Iterator[Trial]:
    table = sample(seed, False).drop(columns="y")
    audit = opened(table, {"vendor": Reaches()}, seed, target={"positive_is": "good"}, graph=["x -> t -> m"])
    yield from _trials("rescored", found(audit, "vendor", "lewis"))


TRIALS = {
    "amounts": partial(amounts, False),
    "weighted amounts": partial(amounts, True),
    "weighted, partly labelled": weighted_decisions,
    "classes": classes,
    "no outcome": no_outcome,
}
