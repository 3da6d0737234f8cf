"""Build a small study in the current folder: every trained model, a supplied one, and every analysis."""

import json
import subprocess
import sys
from pathlib import Path

# No build without a network reaches the first two, nor any here the last, but they must at least import.
import kagglehub  # noqa: F401
import numpy as np
import pandas as pd
import pooch  # noqa: F401
import skops.io
import xlrd  # noqa: F401
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from auditfolio.specs.registry import ANALYSES, DEFAULT_MODELS

STUDY = """
domains:
  loans:
    data: train.parquet
    test_data: test.xlsx
    target: {column: status, positive: default, positive_is: bad}
    models: [xgboost, lightgbm, svm, tabnet, {name: production, file: model.skops}]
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


train = loans(1500, seed=0)
train.to_parquet("train.parquet")
loans(1000, seed=1).to_excel("test.xlsx", index=False)
encode = make_column_transformer((StandardScaler(), ["income", "amount"]), (OneHotEncoder(), ["job"]))
pipeline = make_pipeline(encode, LogisticRegression())
skops.io.dump(pipeline.fit(train[["job", "income", "amount"]], train["status"]), "model.skops")
Path("audit.yml").write_text(STUDY, encoding="utf-8")

subprocess.run([sys.executable, "-m", "auditfolio", "build"], check=True)

findings = json.loads(Path("build/site/findings.json").read_text(encoding="utf-8"))["findings"]
# A result that failed or did not apply has only a status.
computed = {(found["model"], found["analysis"]) for found in findings if found["metric"] != "status"}
expected = {
    (model, name)
    for model in [*DEFAULT_MODELS, "production"]
    for name, analysis in ANALYSES.items()
    if analysis.only_model in (None, model) and not analysis.only_with and "table" in analysis.media
}
assert expected <= computed, sorted(expected - computed)
print(f"The small study has all {len(expected)} results")
