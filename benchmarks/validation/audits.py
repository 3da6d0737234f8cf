"""Run auditfolio's own analyses on a simulated table."""

import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import cloudpickle
import numpy as np
import pandas as pd

from auditfolio.experiments.analyses.errors import observed
from auditfolio.experiments.engine.audit import Audit, open_audit
from auditfolio.experiments.engine.execution import jobs
from auditfolio.findings import Finding
from auditfolio.study_file import validate_study
from benchmarks.validation.populations import SETTINGS, Risk, draw

# A measure, and whether this one trial met it.
Trial = tuple[str, bool]


def opened(
    table: pd.DataFrame,
    models: dict[str, Any],
    /,
    seed: int,
    threshold: float = 0.5,
    column: str = "scores",
    **domain: Any,
) -> Audit:
    with tempfile.TemporaryDirectory() as scratch:
        table.to_parquet(Path(scratch, "table.parquet"))
        for name, model in models.items():
            Path(scratch, name).write_bytes(cloudpickle.dumps(model))
        entries = [{"name": name, "file": name, "threshold": threshold} for name in models]
        is_regression = domain.get("target", {}).get("task") == "regression"
        has_threshold = column == "scores" and not is_regression and "y" in table
        entries = entries or [
            {"name": "vendor", column: "score", "threshold": 0.5 if has_threshold else None}
        ]
        domain = {
            "data": "table.parquet",
            "target": {"column": "y", "positive_is": "good"},
            "models": entries,
        } | domain
        return open_audit(
            validate_study({"seed": seed, "domains": {"d": domain}}, Path(scratch), "validate"), "d", None
        )


def found(audit: Audit, model: str | None, analysis: str) -> list[Finding]:
    # The refuters do not touch the estimate, and would take most of the time.
    with mock.patch.object(observed, "has_dowhy", return_value=False):
        return jobs.analyse(audit.blank(model, analysis), audit.context(model, analysis)).findings


def population(name: str, seed: int, **domain: Any) -> Audit:
    """A sample of one of the populations, with its `true` model and an `other` that is not monotone."""
    setting = SETTINGS[name]
    models = {"true": Risk(setting.intercept), "other": Risk(setting.intercept, monotone=False)}
    table = draw(setting, np.random.default_rng([seed, setting.rows]))
    return opened(table, models, seed, setting.threshold, id="person", effort={"grid": 3}, **domain)
