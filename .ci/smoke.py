"""Build a small study in the current folder: every trained model, a supplied one, and every analysis.

With --core, also check that the installation is light, and that it works without the extras.
"""

import json
import platform
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

# No build here reaches these two, but they must at least import.
import pooch  # noqa: F401
import skops.io
import xlrd  # noqa: F401
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditfolio.specs.registry import ANALYSES, DEFAULT_MODELS

IS_CORE = "--core" in sys.argv
TRAINED = ["lightgbm", "svm"] if IS_CORE else DEFAULT_MODELS
MAX_CORE_BYTES = 10**9
STUDY = """
domains:
  loans:
    data: train.parquet
    test_data: test.xlsx
    target: {column: status, positive: default, positive_is: bad}
    models: [TRAINED, {name: production, file: model.skops}]
    publish: {model: true}
    effort: {rows: 200}
    sensitive: [sex]
    graph: [sex -> job -> income -> status, job -> amount -> status]
    expect: {amount: rises}
    errors: [{kind: false_negative, treatment: amount, above: 10}]
    actions: {amount: {direction: down, step: 1}}
"""


def loans(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    sex, job = rng.choice(["F", "M"], rows), rng.choice(["clerk", "driver", "nurse"], rows)
    income, amount = rng.normal(40, 8, rows) + 5 * (job == "nurse"), rng.normal(10, 3, rows)
    # So that even a model that is blind to sex has a gap, for which alternatives are sought.
    income -= 6 * (sex == "F")
    defaults = (amount - 10) / 2 - (income - 40) / 8 > rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "sex": sex,
            "job": job,
            "income": income.round(1),
            "amount": amount.round(1),
            "status": np.where(defaults, "default", "repaid"),
        }
    )


def auditfolio(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "auditfolio", *arguments], stderr=subprocess.PIPE, text=True)


def succeed(*arguments: str) -> None:
    done = auditfolio(*arguments)
    assert done.returncode == 0, done.stderr


def check_core() -> None:
    assert not any(map(find_spec, ["dowhy", "jax", "kagglehub", "lime", "matplotlib", "xgboost"]))
    files = (path for path in Path(sysconfig.get_path("purelib")).rglob("*") if path.suffix != ".pyc")
    size = sum(path.stat().st_size for path in files if path.is_file())
    assert size <= MAX_CORE_BYTES, size
    print(f"The core has {size / 1e6:,.0f} MB without bytecode, on Python {platform.python_version()}")
    Path("four.yml").write_text("domains: {loans: {data: train.parquet, target: status}}", encoding="utf-8")
    refused = auditfolio("build", "four.yml")
    assert refused.returncode == 2 and 'pip install ".[tabnet,xgboost]"' in refused.stderr, refused.stderr
    succeed("init", "train.parquet", "--target", "status", "--positive", "default", "--sensitive", "sex")
    succeed("build", "--out", "first")


train = loans(1500, seed=0)
train.to_parquet("train.parquet")
loans(1000, seed=1).to_excel("test.xlsx", index=False)
encode = make_column_transformer((StandardScaler(), ["income", "amount"]), (OneHotEncoder(), ["job"]))
pipeline = make_pipeline(encode, LogisticRegression())
skops.io.dump(pipeline.fit(train[["job", "income", "amount"]], train["status"]), "model.skops")
if IS_CORE:
    check_core()
else:
    import kagglehub  # noqa: F401
Path("audit.yml").write_text(STUDY.replace("TRAINED", ", ".join(TRAINED)), encoding="utf-8")
succeed("build")

findings = json.loads(Path("build/site/findings.json").read_text(encoding="utf-8"))["findings"]
# A result that failed or did not apply has only a status.
computed = {(found["model"], found["analysis"]) for found in findings if found["metric"] != "status"}
expected = {
    (model, name)
    for model in [*TRAINED, "production"]
    for name, analysis in ANALYSES.items()
    if analysis.only_model in (None, model) and not analysis.only_with and "table" in analysis.media
    # The other models are compared with the first.
    if not ("first" in analysis.needs and model == TRAINED[0])
}
assert expected <= computed, sorted(expected - computed)
print(f"The small study has all {len(expected)} results")
succeed("report", "--to", "report.html")
