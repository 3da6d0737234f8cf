"""Exact Shapley values and partial dependence of trees, beside Woodelf and shap, in CPU time on one
thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shap
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits
from woodelf import WoodelfExplainer
from woodelf.pdp import woodelf_fast_pdp

from auditfolio.experiments.models.fast.forest import Forest
from auditfolio.experiments.models.fast.scorer import FastScorer, Link
from auditfolio.experiments.models.fast.tree_shapley import tree_shapley
from auditfolio.experiments.models.fast.trees import flatten, lightgbm_trees

FEATURES, BACKGROUND, POINTS = 20, 100, 20
# shap's time grows in proportion to the rows, so it is run only on the fewest.
SIZES = (1000, 10_000, 100_000)
AVERAGED_ROWS = (2000, 20_000)


def timed(work: Callable[[], Any]) -> tuple[float, np.ndarray]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, np.asarray(result)


def forest_of(model: LGBMClassifier) -> Forest:
    forest = flatten(lightgbm_trees(model.booster_))
    assert isinstance(forest, Forest)
    return forest


def our_shapley(model: LGBMClassifier, background: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    return tree_shapley(forest_of(model), np.arange(FEATURES), background.to_numpy(), rows.to_numpy().copy())


def our_dependence(model: LGBMClassifier, points: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    margin, x = FastScorer(np.asarray, forest_of(model), link=Link(-np.inf)), rows.to_numpy().copy()
    curves = [
        margin.replaced(x, place, grid[:, None]).mean(1) for place, grid in enumerate(points.to_numpy().T)
    ]
    return np.column_stack(curves)


def their_dependence(model: LGBMClassifier, points: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    curves = woodelf_fast_pdp(model, points, rows, verbose=False)
    return np.column_stack([curves[name] for name in points])


def report(work: str, rows: int, ours: float, peer: str, theirs: float) -> None:
    print(f"| {work} | {rows:,} | {ours:.2f} | {peer} | {theirs:.2f} | {theirs / ours:.1f}× |", flush=True)


def main() -> None:
    x, y = make_classification(max(SIZES), FEATURES, n_informative=12, flip_y=0.1, random_state=0)
    # shap compares in 32 bits.
    table = pd.DataFrame(x.astype(np.float32).astype(float)).add_prefix("x")
    model = LGBMClassifier(n_estimators=200, max_depth=6, n_jobs=1, verbosity=-1).fit(
        table[:20_000], y[:20_000]
    )
    background = table[-BACKGROUND:]
    points = table.quantile(np.linspace(0.05, 0.95, POINTS)).reset_index(drop=True)
    # Loading compiled code is left out, as imports are.
    our_shapley(model, background, table[:2])
    our_dependence(model, points, table[:2])
    print("| Work | Rows | Ours, s | Peer | Its time, s | Ratio |\n|---|---|---|---|---|---|")
    peers = {
        "Woodelf": lambda rows: WoodelfExplainer(model, background).shap_values(rows, verbose=False),
        "shap": lambda rows: shap.TreeExplainer(model, background).shap_values(rows, check_additivity=False),
    }
    for size in SIZES:
        ours, values = timed(partial(our_shapley, model, background, table[:size]))
        for peer in ("Woodelf", "shap") if size == min(SIZES) else ("Woodelf",):
            theirs, expected = timed(partial(peers[peer], table[:size]))
            assert np.abs(values - expected).max() < 1e-3
            report("Shapley values", size, ours, peer, theirs)
    for size in AVERAGED_ROWS:
        (ours, curves), (theirs, expected) = (
            timed(partial(dependence, model, points, table[:size]))
            for dependence in (our_dependence, their_dependence)
        )
        assert np.ptp(curves - expected) < 1e-3
        report("Partial dependence", size, ours, "Woodelf", theirs)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
