"""The time of the metrics of a censored outcome with their intervals, beside scikit-survival's bootstrap."""

import time

import numpy as np
import pandas as pd
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from benchmarks.validation.audits import found, opened
from benchmarks.validation.cohorts import Cohort, draw

ROWS = 100_000
HORIZON = 1.0
BOOTSTRAPS = 200
# Every resample costs the same, so only this many are timed.
TIMED_BOOTSTRAPS = 10


def ours(table: pd.DataFrame) -> dict[str, float]:
    """Return the AUC and the Brier score, after reading the table and running all of `performance`."""
    audit = opened(
        table[["event", "time", "first"]],
        {},
        0,
        target={"event": "event", "duration": "time", "horizon": HORIZON},
        models=[{"name": "first", "scores": "first", "threshold": 0.4}],
    )
    findings = [each for each in found(audit, "first", "performance") if each.metric in ("auc", "brier")]
    assert all(each.low is not None for each in findings)
    return {each.metric: each.figure for each in findings}


def stock(table: pd.DataFrame) -> dict[str, float]:
    """Return scikit-survival's AUC and Brier score at the horizon."""
    outcome = Surv.from_arrays(table["event"] == 1, table["time"])
    risk = table["first"].to_numpy()
    return {
        "auc": cumulative_dynamic_auc(outcome, outcome, risk, [HORIZON])[1],
        "brier": brier_score(outcome, outcome, 1 - risk, [HORIZON])[1][0],
    }


def main() -> None:
    rng = np.random.default_rng(0)
    table = draw(Cohort(ROWS, censoring=(0.7, 0.7)), ROWS, rng)
    # Follow-up ends soon after the horizon, since scikit-survival cannot weight the very last events.
    table.loc[table["time"] > 2 * HORIZON, ["event", "time"]] = 0, 2 * HORIZON
    # Imports and compilation are left out on both sides.
    ours(table[:2000])
    expected = stock(table)
    with threadpool_limits(1):
        start = time.process_time()
        figures = ours(table)
        our_seconds = time.process_time() - start
        start = time.process_time()
        for _ in range(TIMED_BOOTSTRAPS):
            stock(table.sample(frac=1, replace=True, random_state=rng))
        stock_seconds = (time.process_time() - start) * BOOTSTRAPS / TIMED_BOOTSTRAPS
    difference = max(abs(figures[name] - expected[name]) for name in expected)
    print("| Rows | Ours, s | scikit-survival, s | Ratio | Largest difference |\n|---|---|---|---|---|")
    cells = f"{our_seconds:.2f} | {stock_seconds:.1f} | {stock_seconds / our_seconds:.0f}× | {difference:.1e}"
    print(f"| {ROWS:,} | {cells} |")


if __name__ == "__main__":
    main()
