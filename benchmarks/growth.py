"""What ten times as many columns, classes or other parts cost a whole build, in CPU time and memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

ROWS = 5000
# The smaller of the two sizes.
SIZES = {
    "columns": 20,
    "classes": 3,
    "groups": 4,
    "nodes": 4,
    "images": 500,
    "strata": 5,
    "models": 2,
    "counted people": 300_000,
}


def write_study(what: str, size: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    columns = {"columns": size, "nodes": 10 * SIZES["nodes"]}.get(what, 10)
    table = pd.DataFrame(rng.normal(size=(ROWS, columns)).round(3)).add_prefix("x")
    names = list(table)
    risk = table.iloc[:, :4].sum(axis=1) + rng.normal(size=ROWS)
    table["y"] = pd.qcut(risk, size if what == "classes" else 2, labels=False)
    domain: dict[str, Any] = {"data": "table.csv", "target": {"column": "y"}, "models": ["lightgbm"]}
    if what == "classes":
        domain["target"]["task"] = "multiclass"
    elif what == "groups":
        domain["sensitive"] = list("abcde")
        table[domain["sensitive"]] = np.char.add("g", rng.integers(size, size=(ROWS, 5)).astype(str))
    elif what == "nodes":
        domain["target"]["positive_is"] = "good"
        domain["graph"] = [f"{cause} -> {effect}" for cause, effect in pairwise(names[:size])]
    elif what == "strata":
        domain |= {"strata": ["site"], "sensitive": ["group"]}
        table["site"] = np.char.add("s", rng.integers(size, size=ROWS).astype(str))
        table["group"] = rng.choice(["a", "b"], ROWS)
    elif what == "models":
        domain |= {"models": [{"name": f"m{index}", "scores": f"m{index}"} for index in range(size)]}
        domain["sensitive"] = ["group"]
        table["group"] = rng.choice(list("abcd"), ROWS)
        for index in range(size):
            table[f"m{index}"] = expit(risk + rng.normal(size=ROWS)).round(4)
    elif what == "counted people":
        domain |= {"counts": "people", "sensitive": ["group"]}
        table["people"] = 1 + rng.poisson(size / ROWS - 1, ROWS)
        table["group"] = rng.choice(["a", "b"], ROWS)
    elif what == "images":
        y = rng.integers(2, size=size)
        np.savez(folder / "images.npz", x=rng.integers(200, size=(size, 28, 28)) + 5 * y[:, None, None], y=y)
        domain = {"data": "images.npz", "image": "image", "target": "label"}
    table.to_csv(folder / "table.csv", index=False)
    (folder / "audit.yml").write_text(yaml.safe_dump({"domains": {"d": domain}}), encoding="utf-8")


def cost(what: str, size: int) -> tuple[float, float]:
    """CPU seconds, and the peak memory of the largest process in GB."""
    with tempfile.TemporaryDirectory() as folder:
        write_study(what, size, Path(folder))
        command = [sys.executable, "-m", "auditfolio", "build", "--jobs", "1"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, process.returncode, used = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--of", action="append", choices=SIZES)
    print("| Ten times the | From | Seconds | Times | GB | Times |\n|---|---|---|---|---|---|")
    for what in parser.parse_args().of or SIZES:
        (time, memory), (more_time, more_memory) = (cost(what, SIZES[what] * times) for times in (1, 10))
        print(
            f"| {what} | {SIZES[what]} | {time:.0f} to {more_time:.0f} | {more_time / time:.1f} | "
            f"{memory:.1f} to {more_memory:.1f} | {more_memory / memory:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
