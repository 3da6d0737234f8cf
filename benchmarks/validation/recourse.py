"""Plans against brute force."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.validation.audits import Trial, found, opened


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
    settings = {"actions": actions, "explain": [1], "publish": {"rows": True}, "effort": {"rows": 30}}
    audit = opened(table.assign(y=np.arange(len(table)) % 2), {"model": model}, seed, **settings)
    audit.choose_cases()
    plans = [item for item in found(audit, "model", "recourse") if item.metric == "plan"]
    for plan in plans:
        yield "plan flips the model", model.predict_proba(table[:1].assign(**plan.changes))[0] >= 0.5
    steps = np.array(list(product(range(12), repeat=features)))
    wins = model.predict_proba(pd.DataFrame(values[steps])) >= 0.5
    if wins.any() and not wins[0]:
        cheapest = bool(plans) and np.isclose(plans[0].value, (steps[wins] @ costs).min())
        yield "first plan is cheapest: overall", cheapest
        if plans and plans[0].detail.proven_cheapest:
            yield "first plan is cheapest: when claimed", cheapest


TRIALS = {"recourse": recourse}
