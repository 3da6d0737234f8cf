"""`make validate`: how often the audit is wrong, on populations whose truth is known."""

import argparse
import importlib
from collections.abc import Callable, Iterable, Iterator

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.validation.audits import Trial

# Each family's seeds, by what one costs.
SEEDS = {
    "gates": 60,
    "fairness": 40,
    "coverage": 150,
    "causal": 40,
    "searches": 60,
    "recourse": 100,
    "tasks_performance": 60,
    "tasks_explanations": 200,
    "tasks_causal": 150,
    "tasks_fairness": 100,
    "tasks_searches": 100,
    "stability": 60,
    "alternatives": 40,
    "shortcuts_image": 40,
    "acquisition": 40,
    "shortcuts_text": 40,
    "swaps": 40,
    "overfitting": 20,
    "cohorts": 1000,
}
# These settings try a rule on counts and run no audit, so they can afford more.
CHEAP, CHEAP_SEEDS = ("power", "counts", "bands", "alarms", "means"), 1000
SEEDS_A_JOB = 20
# The tests use the first few seeds, and rules were tuned on those.
FIRST_SEED = 1000


def settings_of(family: str) -> dict[str, Callable[[int], Iterator[Trial]]]:
    return dict(importlib.import_module(f"benchmarks.validation.{family}").TRIALS)


def trials(family: str, setting: str, seeds: range) -> list[tuple[str, str, str, bool]]:
    run = settings_of(family)[setting]
    return [(family, setting, measure, bool(met)) for seed in seeds for measure, met in run(seed)]


def tabulated(done: Iterable[tuple[str, str, str, bool]]) -> pd.DataFrame:
    return pd.DataFrame(done, columns=["family", "setting", "measure", "met"])


def work(family: str, chosen: list[str] | None, first: int, seeds: int | None) -> Iterator[tuple[str, range]]:
    for setting in settings_of(family):
        if setting in (chosen or [setting]):
            end = first + (seeds or (CHEAP_SEEDS if setting in CHEAP else SEEDS[family]))
            for start in range(first, end, SEEDS_A_JOB):
                yield setting, range(start, min(start + SEEDS_A_JOB, end))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, help="for every setting, in place of its own number")
    parser.add_argument("--first", type=int, default=FIRST_SEED, help="the first seed")
    parser.add_argument("--family", action="append", choices=SEEDS)
    parser.add_argument("--setting", action="append")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print("| Family | Setting | Measure | Share | Trials |\n|---|---|---|---|---|")
    for family in options.family or SEEDS:
        parts = work(family, options.setting, options.first, options.seeds)
        jobs = (delayed(trials)(family, *part) for part in parts)
        results = tabulated(trial for part in Parallel(options.jobs)(jobs) for trial in part)
        for names, met in results.groupby(["family", "setting", "measure"], sort=False)["met"]:
            print(f"| {' | '.join(names)} | {met.mean():.1%} | {len(met):,} |", flush=True)


if __name__ == "__main__":
    # Under its own name, so that workers import these functions and need not be sent them.
    importlib.import_module("benchmarks.validate").main()
