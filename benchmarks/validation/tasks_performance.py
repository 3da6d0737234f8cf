"""Whether the errors of amounts and classes have honest intervals, and their alarms stay quiet."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

from auditfolio.specs.analyses.performance import LEVEL
from benchmarks.validation.audits import Trial, found, opened

ROWS, PEOPLE = 1000, 1_000_000
CHANCES = {name: f"p{name}" for name in "ABC"}
STUDIES = {
    "regression": [{"name": "vendor", "scores": "score"}],
    "multiclass": [{"name": "vendor", "scores": CHANCES}],
}


def draw(task: str, rows: int, weighted: bool, rng: np.random.Generator) -> pd.DataFrame:
    """Errors grow with x. With weights, people of high x are sampled a third as often."""
    x = rng.normal(size=3 * rows)
    weights = np.where(x > 0, 3 if weighted else 1, 1)
    kept = np.flatnonzero(rng.random(len(x)) < 1 / weights)[:rows]
    x = x[kept]
    table = pd.DataFrame({"x": x, "w": weights[kept], "group": rng.choice(list("pqrs"), rows)})
    if task == "regression":
        return table.assign(score=10 * x + 1, y=10 * x + rng.normal(size=rows) * np.where(x > 0, 10, 5))
    chances = softmax(np.column_stack([-x, 0 * x, x]), axis=1)
    drawn = (rng.random((rows, 1)) > chances.cumsum(1)).sum(1)
    return table.assign(
        y=np.array(list(CHANCES))[drawn], **dict(zip(CHANCES.values(), chances.T, strict=True))
    )


@cache
def _people(task: str) -> pd.DataFrame:
    return draw(task, PEOPLE, False, np.random.default_rng(0))


@cache
def truth(task: str) -> dict[str, float]:
    people = _people(task)
    if task == "multiclass":
        chances = people[list(CHANCES.values())].to_numpy()
        return {"accuracy": chances.max(1).mean(), "log_loss": -(chances * np.log(chances)).sum(1).mean()}
    errors = people.score - people.y
    square = (errors**2).mean()
    return {"mae": errors.abs().mean(), "rmse": square**0.5, "r2": 1 - square / people.y.var(), "bias": 1}


def audited(task: str, weighted: bool, seed: int) -> Iterator[Trial]:
    table = draw(task, ROWS, weighted, np.random.default_rng([seed, weighted]))
    study = {"target": {"column": "y", "task": task}, "sensitive": ["group"], "models": STUDIES[task]}
    study |= {"weights": "w"} if weighted else {"exclude": ["w"]}
    findings = found(opened(table, {}, seed, **study), "vendor", "performance")
    for item in (item for item in findings if item.output is None):
        if item.metric in truth(task):
            yield f"covers: {item.metric}", item.low <= truth(task)[item.metric] <= item.high
        elif item.metric == "interval_width":
            held = ((_people(task).score - _people(task).y).abs() <= item.value / 2).mean()
            yield "the prediction interval holds 87% to 93%", abs(held - LEVEL) <= 0.03
    yield "no false alarm", not any(item.verdict in ("suspect", "falls_short") for item in findings)


def fitted(rows: int, noise: float, seed: int) -> Iterator[Trial]:
    """Friedman's first problem. With little noise, an honest model that had more rows leads far."""
    x, y = make_friedman1(rows + 5000, 5, noise=noise, random_state=seed)
    honest = HistGradientBoostingRegressor().fit(x[rows:], y[rows:])
    flattered = RandomForestRegressor(30, random_state=0).fit(x[:rows], y[:rows])
    for model, name in (
        (honest, "an honest model is not suspect"),
        (flattered, "a fitted forest is suspect"),
    ):
        table = pd.DataFrame(x[:rows], columns=list("abcde")).assign(y=y[:rows])
        table["score"] = model.predict(x[:rows])
        target = {"column": "y", "task": "regression"}
        audit = opened(table, {}, seed, target=target, features=list("abcde"))
        is_suspect = any(item.verdict == "suspect" for item in found(audit, "vendor", "performance"))
        yield name, is_suspect == (model is flattered)


TRIALS = {
    f"fitted on {rows:,} rows, noise {noise}": partial(fitted, rows, noise)
    for rows, noise in ((200, 1), (1000, 1), (1000, 5))
} | {
    f"{task}{', weighted' * weighted}": partial(audited, task, weighted)
    for task in STUDIES
    for weighted in (False, True)
}
