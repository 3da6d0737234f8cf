"""The models that the benchmark audits, each in two forms: ours, and as its own library runs it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.engine.audit import Audit, open_audit
from auditfolio.experiments.models.fast.pipelines import fast_form
from auditfolio.experiments.models.supplied.decoding import probe
from auditfolio.experiments.models.trained import training
from auditfolio.study import ModelSettings
from auditfolio.study_file import load_study

PIPELINE = "pipeline"


class Plain(ClassifierMixin, BaseEstimator):
    """A trained model on its library's own prediction code, as a scikit-learn classifier."""

    def __init__(self, chances: Callable[[np.ndarray], np.ndarray]) -> None:
        self.chances = chances
        self.classes_ = np.array([False, True])

    def fit(self, *_: Any) -> "Plain":
        return self

    def predict_proba(self, rows: Any) -> np.ndarray:
        chance = self.chances(np.asarray(rows, float))
        return np.column_stack([1 - chance, chance])


@dataclass(frozen=True)
class Subject:
    audit: Audit
    name: str
    estimator: Any
    # Turns a Dataset's rows into what the estimator takes.
    rows: Callable[[np.ndarray], Any]

    def plain(self, x: np.ndarray) -> np.ndarray:
        return self.estimator.predict_proba(self.rows(np.asarray(x, float)))[:, 1]


def subject(name: str, data: Path | None) -> Subject:
    """The diabetes table if its folder is given, and else the demo's credit table."""
    audit = open_audit(load_study("dsc180b" if data else "demo"), "healthcare" if data else "finance", data)
    kind = "lightgbm" if name == PIPELINE else name
    fit = training.fit_kind(kind, audit.dataset, 0)
    model = training.calibrate(ModelSettings(name=kind), fit, audit.dataset)
    if name == PIPELINE:
        found = Subject(audit, kind, *_pipeline(audit.dataset))
        fast = fast_form(found.estimator, found.rows, found.plain, 1, probe(audit.dataset))
        assert fast
        model = replace(model, scorer=found.plain, fast=fast, scores=found.plain(audit.dataset.test.x))
    else:
        scale, x = model.fast, audit.dataset.test.x[:100]
        intercept = scale.intercept + scale.slope * (fit.margins(x) - fit.margin(x)).mean()
        found = Subject(
            audit, kind, Plain(lambda x: expit(scale.slope * fit.margin(x) + intercept)), np.array
        )
    audit.models = {kind: model, audit.domain.models[0].name: model}
    audit.choose_cases()
    return found


def _pipeline(dataset: Dataset) -> tuple[Any, Callable[[np.ndarray], pd.DataFrame]]:
    """What an analyst would supply: one-hot encoding, then 200 LightGBM trees."""
    from lightgbm import LGBMClassifier

    def frame(x: np.ndarray) -> pd.DataFrame:
        columns = {}
        for column, values in zip(dataset.features, x.T, strict=True):
            levels = np.array([*column.levels, "(missing)"], object)
            words = column.is_category and pd.Series(
                levels[np.nan_to_num(values, nan=-1).astype(int)], dtype=object
            )
            columns[column.name] = words if column.is_category else values
        return pd.DataFrame(columns)

    words = [column.name for column in dataset.features if column.is_category]
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), words), remainder="passthrough")
    model = make_pipeline(encode, LGBMClassifier(n_estimators=200, n_jobs=1, verbosity=-1))
    return model.fit(frame(dataset.train.x), dataset.train.y), frame
