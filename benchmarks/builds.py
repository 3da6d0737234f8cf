"""Whole commands on the clock, beside those of the release, which git unpacks for the purpose."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.lending import LEARNERS, write_study

RELEASE = "6c3240e"
ROOT = Path(__file__).parents[1]
COMMAND = ("-m", "auditfolio")
API = """
import os, sys, auditfolio, joblib, pandas, yaml
os.chdir(sys.argv[1])
keys = yaml.safe_load(open("audit.yml"))["domains"]["loans"]
keys["models"] = {"lender": joblib.load("model.joblib")}
auditfolio.audit(pandas.read_csv(keys.pop("data")), out=sys.argv[3], **keys)
"""
Arguments = tuple[str | Path, ...]


def unpack_release(commit: str, folder: Path) -> Path:
    """Write the source at a commit into a new folder, and return the folder."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "--extract"], input=archive, cwd=folder, check=True)
    return folder


def seconds(source: Path, *arguments: str | Path) -> float:
    started, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(source)}
    subprocess.run([sys.executable, *arguments], cwd=source, env=environment, capture_output=True, check=True)
    return time.perf_counter() - started


def aucs(out: Path) -> dict[tuple[str, str], float]:
    findings = json.loads((out / "site" / "findings.json").read_text(encoding="utf-8"))["findings"]
    return {
        (found["domain"], found["model"]): found["value"]
        for found in findings
        if (found["analysis"], found["metric"]) == ("performance", "auc") and not found.get("group")
    }


def commands(name: str, folder: Path, data: Path | None) -> Iterator[tuple[str, Arguments]]:
    """Yield what to time for a study: the command's name, and Python's arguments."""
    if name not in LEARNERS:
        tables = ("--data", data.resolve()) if name != "demo" and data else ()
        yield "build", (*COMMAND, "build", name, *tables)
        yield "render", (*COMMAND, "render")
        return
    study = write_study(name, folder)
    yield "build", (*COMMAND, "build", study)
    yield "explain", (*COMMAND, "explain", study, "--to", folder / "reasons.csv")
    if name == "logistic":
        yield "Python API", ("-c", API, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of the bundled studies' tables")
    parser.add_argument(
        "--study", action="append", choices=["demo", "dsc180b", "interpretability", *LEARNERS]
    )
    options = parser.parse_args()
    print("| Study | Command | Release, s | Now, s | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        release = unpack_release(RELEASE, Path(scratch, "release"))
        # Both compile their kernels once after they are installed, which is left out.
        for source, kind in product((release, ROOT), ("forest", "mlp")):
            (first := Path(scratch, f"first-{source.name}-{kind}")).mkdir()
            seconds(source, *COMMAND, "run", write_study(kind, first), "--out", first / "build")
        for source in (release, ROOT):
            first = Path(scratch, f"first-{source.name}")
            seconds(source, *COMMAND, "run", "demo", "--domain", "housing", "--out", first)
        bundled = ["demo", "dsc180b", "interpretability"] if options.data else ["demo"]
        for name in options.study or [*bundled, *LEARNERS]:
            (folder := Path(scratch, name)).mkdir()
            for label, arguments in commands(name, folder, options.data):
                # `render` needs the build's artifacts, and the API must find no cache.
                out = folder / ("api" if label == "Python API" else "command")
                now = seconds(ROOT, *arguments, "--out", out / "now")
                (folder / "reasons.csv").unlink(missing_ok=True)
                then = seconds(release, *arguments, "--out", out / "then")
                print(f"| {name} | {label} | {then:.1f} | {now:.1f} | {then / now:.1f}× |", flush=True)
            if name not in LEARNERS:
                before, after = (aucs(folder / "command" / side) for side in ("then", "now"))
                worst = min(before, key=lambda model: after[model] - before[model])
                label = f"the AUC that fell most: {' '.join(worst)}"
                print(f"| {name} | {label} | {before[worst]:.4f} | {after[worst]:.4f} | |")


if __name__ == "__main__":
    main()
