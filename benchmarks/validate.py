"""`make validate`: how often the audit is wrong, on populations whose truth is known."""

import argparse
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator

import pandas as pd
from joblib import Parallel, delayed

from benchmarks import validation
from benchmarks.validation.audits import Trial

SEEDS_A_JOB = 20


def families() -> dict[str, dict[str, Callable[[int], Iterator[Trial]]]]:
    names = [module.name for module in pkgutil.iter_modules(validation.__path__)]
    modules = {name: importlib.import_module(f"{validation.__name__}.{name}") for name in names}
    return {name: module.TRIALS for name, module in modules.items() if hasattr(module, "TRIALS")}


def trials(family: str, setting: str, seeds: range) -> list[tuple[str, str, str, bool]]:
    run = families()[family][setting]
    return [(family, setting, measure, bool(met)) for seed in seeds for measure, met in run(seed)]


def tabulated(done: Iterable[tuple[str, str, str, bool]]) -> pd.DataFrame:
    return pd.DataFrame(done, columns=["family", "setting", "measure", "met"])


def main() -> None:
    known = families()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--family", action="append", choices=known)
    parser.add_argument("--setting", action="append")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    work = [
        (family, setting, range(start, min(start + SEEDS_A_JOB, options.seeds)))
        for family in options.family or known
        for setting in known[family]
        if setting in (options.setting or [setting])
        for start in range(0, options.seeds, SEEDS_A_JOB)
    ]
    done = Parallel(options.jobs, verbose=1)(delayed(trials)(*job) for job in work)
    results = tabulated(trial for part in done for trial in part)
    print("| Family | Setting | Measure | Share | Trials |\n|---|---|---|---|---|")
    for names, met in results.groupby(["family", "setting", "measure"], sort=False)["met"]:
        print(f"| {' | '.join(names)} | {met.mean():.1%} | {len(met):,} |")


if __name__ == "__main__":
    # Under its own name, so that workers import these functions and need not be sent them.
    importlib.import_module("benchmarks.validate").main()
