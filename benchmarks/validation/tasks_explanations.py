"""Whether the explanations' intervals cover the truth, for amounts and classes, and under weights."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from auditfolio.experiments.engine.audit import Audit, open_audit
from auditfolio.experiments.models.multiclass import classifier
from auditfolio.study_file import validate_study
from benchmarks.validation.audits import Trial, found

FEATURES, CLASSES = ["a", "b", "c"], ["A", "B", "C"]
ROWS, TRUTH_ROWS = 1500, 500_000
SLOPES, NOISE = np.array([300.0, -200.0, 0.0]), 100
Formula = Callable[[np.ndarray], np.ndarray]


def price(x: np.ndarray) -> np.ndarray:
    return 5000 + x @ SLOPES


def grade(x: np.ndarray) -> np.ndarray:
    return np.asarray(softmax(np.column_stack([2 * x[:, 0], 2 * x[:, 1], 1 + x[:, 0] * x[:, 1]]), axis=1))


def draw(formula: Formula, rows: int, seed: int, weighted: bool = False) -> pd.DataFrame:
    """From a population where `a` is a fair bit, and `b` and `c` are uniform from 0 to 1.

    A weighted sample has too few rows in which `a` is 1 or `b` is high, and `w` makes up for that.
    """
    rng = np.random.default_rng([seed, rows])
    x = np.column_stack([rng.integers(2, size=8 * rows), rng.random((8 * rows, 2)).round(4)])
    weights = (1 + 2 * x[:, 0]) * (1 + 2 * x[:, 1]) if weighted else np.ones(len(x))
    kept = np.flatnonzero(rng.random(len(x)) < 1 / weights)[:rows]
    table, outputs = pd.DataFrame(x[kept], columns=FEATURES), formula(x[kept])
    if outputs.ndim == 1:
        table["y"] = outputs + rng.normal(0, NOISE, rows)
    else:
        table["y"] = np.array(CLASSES)[(rng.random((rows, 1)) > outputs.cumsum(1)).sum(1)]
    return table.assign(w=weights[kept]) if weighted else table


def audit_of(table: pd.DataFrame, formula: Formula, seed: int = 0, **domain: Any) -> Audit:
    """Its one model, `true`, is a formula of the features that gives an amount or the classes' chances."""
    outputs = formula(table[FEATURES].to_numpy())
    is_amount = outputs.ndim == 1
    scores = pd.DataFrame(outputs, table.index, ["score"] if is_amount else CLASSES)
    domain = {
        "data": "table.parquet",
        "features": FEATURES,
        "target": {"column": "y", "task": "regression" if is_amount else "multiclass"},
        "models": [{"name": "true", "scores": "score" if is_amount else {name: name for name in CLASSES}}],
        "weights": "w" if "w" in table else None,
    } | domain
    with tempfile.TemporaryDirectory() as scratch:
        table.join(scores).to_parquet(Path(scratch, "table.parquet"))
        study = validate_study({"seed": seed, "domains": {"d": domain}}, Path(scratch), "validate")
        audit = open_audit(study, "d", None)
    model = audit.models["true"]
    audit.models["true"] = (
        replace(model, scorer=formula)
        if is_amount
        else classifier(model.card, model.inputs, formula(audit.dataset.test.x), formula)
    )
    return audit


@cache
def _population() -> np.ndarray:
    return draw(price, TRUTH_ROWS, 0)[FEATURES].to_numpy()


@cache
def _dependence(formula: Formula, a: float) -> np.ndarray:
    return np.atleast_1d(formula(np.column_stack([np.full(TRUTH_ROWS, a), _population()[:, 1:]])).mean(0))


@cache
def _brier_rises() -> np.ndarray:
    x = _population()
    return np.asarray(((grade(np.column_stack([np.roll(x[:, 0], 1), x[:, 1:]])) - grade(x)) ** 2).mean(0))


def covered(formula: Formula, weighted: bool, seed: int) -> Iterator[Trial]:
    audit = audit_of(draw(formula, ROWS, seed, weighted), formula, seed, effort={"grid": 5})

    def trials(analysis: str, metric: str, feature: str, truth: Callable[[Any], float]) -> Iterator[Trial]:
        for item in found(audit, "true", analysis):
            if (item.metric, item.feature) == (metric, feature):
                yield f"covers: {analysis}", item.low <= truth(item) <= item.high

    def place(item: Any) -> int:
        return CLASSES.index(item.output) if item.output else 0

    def dependence(item: Any) -> float:
        return float(_dependence(formula, item.at)[place(item)])

    def effect(item: Any) -> float:
        return dependence(item) - (_dependence(formula, 0) + _dependence(formula, 1))[place(item)] / 2

    yield from trials("partial_dependence", "mean_prediction", "a", dependence)
    yield from trials("ale", "effect", "a", effect)
    if formula is grade:
        yield from trials(
            "permutation_importance", "brier_rise", "a", lambda item: _brier_rises()[place(item)]
        )
    else:
        rise = np.hypot(NOISE, SLOPES[0] / 2**0.5) - NOISE
        yield from trials("permutation_importance", "rmse_rise", "a", lambda _: rise)
        yield from trials("shapley", "mean_absolute", "b", lambda _: abs(SLOPES[1]) / 4)


TRIALS = {
    name + ", weighted" * weighted: partial(covered, formula, weighted)
    for name, formula in (("an amount", price), ("three classes", grade))
    for weighted in (False, True)
}
