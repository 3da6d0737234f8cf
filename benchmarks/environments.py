"""The time of a build whose model runs in its own environment, beside that of one in the audit's process."""

import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.builds import COMMAND, ROOT, seconds
from benchmarks.lending import write_study

# A function has no fast form, so both builds make the same calls to the model.
SCORING = """
import pathlib, joblib
pipeline = joblib.load(pathlib.Path(__file__).with_name("model.joblib"))
def model(rows):
    return pipeline.predict_proba(rows)
"""


def main() -> None:
    print("| Model | In process, s | In an environment, s | Ratio |\n|---|---|---|---|")
    for kind in ("logistic", "mlp", "forest"):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(write_study(kind, Path(scratch)))
            Path(scratch, "scoring.py").write_text(SCORING, encoding="utf-8")
            study = yaml.safe_load(path.read_text(encoding="utf-8"))
            times = []
            for environment in (None, sys.executable):
                model = {"name": "lender", "python": "scoring:model", "environment": environment}
                study["domains"]["loans"]["models"] = [model]
                path.write_text(yaml.safe_dump(study), encoding="utf-8")
                times.append(seconds(ROOT, *COMMAND, "build", path, "--out", Path(scratch, str(len(times)))))
        here, there = times
        print(f"| {kind} | {here:.1f} | {there:.1f} | {there / here:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
