"""Plans against brute force, and against a population that says who could exist."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from auditfolio.findings import Finding
from benchmarks.validation.audits import Trial, found, opened

# The cost that brute force gives where nothing wins.
NONE = 10**6


class Bumpy:
    """A model that rises with each feature on the whole, but not at every step."""

    def __init__(self, rng: np.random.Generator, features: int) -> None:
        self.slopes, self.waves = rng.uniform(0.1, 0.5, features), rng.normal(0, 0.8, (features, 3))
        self.hurdle = rng.uniform(0.3, 0.65) * self.slopes.sum() * 7.7

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        x = rows.to_numpy(float)
        return expit(x @ self.slopes + 0.4 * np.sin(x @ self.waves).sum(1) - self.hurdle)


def recourse(seed: int) -> Iterator[Trial]:
    """Up to 12⁵ combinations, well past the number that the search tries in order."""
    rng = np.random.default_rng(seed)
    features = int(rng.integers(2, 6))
    model, costs, values = (
        Bumpy(rng, features),
        rng.integers(1, 6, features),
        np.round(np.arange(12) * 0.7, 1),
    )
    table = pd.DataFrame(np.vstack([np.zeros(features), rng.choice(values, (300, features))])).add_prefix("f")
    actions = {
        name: {"direction": "up", "step": 0.7, "cost": int(cost)}
        for name, cost in zip(table, costs, strict=True)
    }
    settings = {"actions": actions, "explain": [1], "effort": {"rows": 30}}
    findings = _findings(table.assign(y=np.arange(len(table)) % 2), model, seed, 0.5, **settings)
    plans = [item for item in findings if item.metric == "plan"]
    for plan in plans:
        yield "plan flips the model", model.predict_proba(table[:1].assign(**plan.changes))[0] >= 0.5
    steps = np.array(list(product(range(12), repeat=features)))
    wins = model.predict_proba(pd.DataFrame(values[steps])) >= 0.5
    if wins.any() and not wins[0]:
        cheapest = bool(plans) and np.isclose(plans[0].value, (steps[wins] @ costs).min())
        yield "first plan is cheapest: overall", cheapest
        if plans and plans[0].detail.proven_cheapest:
            yield "first plan is cheapest: when claimed", cheapest


def trees(seed: int) -> Iterator[Trial]:
    """Boosted trees on up to 10⁵ combinations, of which few win. Brute force scores every one."""
    rng = np.random.default_rng(seed)
    features = int(rng.integers(3, 6))
    costs, table = rng.integers(1, 6, features), pd.DataFrame(rng.integers(10, size=(300, features)))
    table = table.add_prefix("f")
    table.iloc[0] = 0
    y = np.sin(table.to_numpy() @ rng.normal(0, 0.5, (features, 3))).sum(1) > 0
    model = HistGradientBoostingClassifier(max_iter=20, min_samples_leaf=5, random_state=0).fit(table, y)
    grid = pd.DataFrame(list(product(range(10), repeat=features)), columns=table.columns)
    scores = model.predict_proba(grid)[:, 1]
    threshold = float(np.quantile(scores, rng.choice([0.9, 0.99, 0.999]))) - 1e-7
    wins = (scores >= threshold).reshape((10,) * features)
    actions = {
        name: {"direction": "up", "step": 1, "cost": int(cost)}
        for name, cost in zip(table, costs, strict=True)
    }
    findings = _findings(table.assign(y=y), model, seed, threshold, actions=actions, explain=[1, 2, 3])
    least = []
    for row in table.to_numpy():
        steps = np.argwhere(wins[tuple(slice(value, None) for value in row)])
        least.append((steps @ costs).min(initial=NONE))
    for item in findings:
        if item.metric == "plan":
            row = table.iloc[[int(item.row) - 1]].assign(**item.changes)
            yield "trees: plan flips the model", model.predict_proba(row)[0, 1] >= threshold
            if item.detail.rank == 1:
                is_cheapest = item.value == least[int(item.row) - 1]
                yield "trees: first plan is cheapest, and proven", is_cheapest and item.detail.proven_cheapest
        elif item.verdict == "none":
            yield (
                "trees: no plan exists, and that is proven",
                least[int(item.row) - 1] == NONE and item.detail.proven,
            )
        elif item.metric == "coverage":
            share = np.mean([cost < NONE for cost in least if cost])
            yield "trees: coverage is exact", item.detail.exhaustive and np.isclose(item.value, share)


class Lender:
    """Accepts a loan below a limit that rises with income."""

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        return expit(4 * (np.log(rows["income"] / rows["loan"]).to_numpy()))


def plausibility(seed: int) -> Iterator[Trial]:
    """A loan is its price times a factor of known spread, so the truth says who could exist."""
    rng = np.random.default_rng(seed)
    size, spread = int(rng.choice([1000, 5000])), rng.uniform(0.1, 0.25)
    price = rng.lognormal(9, 0.5, size)
    table = pd.DataFrame(
        {
            "price": price,
            "loan": price * rng.lognormal(0, spread, size),
            "income": rng.lognormal(9, 0.2, size),
        }
    ).round()
    refused = table[Lender().predict_proba(table) < 0.5][:10]
    table["y"] = np.arange(size) % 2

    def plans(plausible: bool, **action: Any) -> dict[int, dict[str, Any]]:
        settings = {
            "actions": {"loan": {"direction": "down", "step": 100, **action}},
            "plausible_plans": plausible,
        }
        findings = _findings(
            table,
            Lender(),
            seed,
            0.5,
            features=[*table][:3],
            effort={"rows": 30},
            explain=[*map(int, refused.index + 1)],
            **settings,
        )
        return {int(item.row) - 1: item.changes for item in findings if item.metric == "plan"}

    def oddness(row: int, changes: dict[str, Any]) -> float:
        changed = dict(table.loc[row]) | changes
        return abs(np.log(changed["loan"] / changed["price"])) / spread

    checked, unchecked = plans(True), plans(False)
    for row, changes in unchecked.items():
        yield "unchecked plan lies among 99.9% of people", oddness(row, changes) < 3.29
        if oddness(row, changes) < 1.645:
            yield "plan that lies among 90% of people is kept", row in checked
    for row, changes in checked.items():
        yield "plan lies among 99.9% of people", oddness(row, changes) < 3.29
    for row, changes in plans(True, moves=["price"]).items():
        yield "plan with moves keeps its proportions", abs(oddness(row, changes) - oddness(row, {})) < 0.01


def _findings(table: pd.DataFrame, model: Any, seed: int, threshold: float, **settings: Any) -> list[Finding]:
    audit = opened(table, {"model": model}, seed, threshold, publish={"rows": True}, **settings)
    audit.choose_cases()
    return found(audit, "model", "recourse")


TRIALS = {"recourse": recourse, "trees": trees, "plausibility": plausibility}
