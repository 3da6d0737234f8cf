"""Whether causal figures cover the truth, in simulated populations and on real tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier

from auditfolio.experiments.data.readers.sources import read_rdataset
from auditfolio.findings import Finding
from benchmarks.validation.audits import Trial, found, opened, population
from benchmarks.validation.populations import GRAPH, SETTINGS, Risk, draw, lewis_scores, truth

QUESTION = [{"kind": "false_negative", "treatment": "t"}]
EFFECTS = ("false_negative_effect", "false_positive_effect")
# Each table's outcome and treatment, as a column and the value that counts.
TABLES = {
    "AER/NMES1988": (("health", "poor"), ("adl", "limited")),
    "AER/HMDA": (("deny", "yes"), ("single", "yes")),
    "modeldata/credit_data": (("Status", "bad"), ("Records", "yes")),
}


def covered(name: str, seed: int) -> Iterator[Trial]:
    setting = SETTINGS[name]
    known = truth(setting.intercept, setting.threshold)
    audit = population(name, seed, graph=GRAPH, errors=QUESTION)
    for item in found(audit, "true", "errors"):
        if ("rescored", item.metric) in known and item.low is not None:
            yield "covers: rescored effects", _holds(item, known["rescored", item.metric])
    table = draw(setting, np.random.default_rng([seed, setting.rows]))
    table["score"] = Risk(setting.intercept).chance(table) >= setting.threshold
    scores = opened(table.astype({"score": float}), {}, seed, id="person", graph=GRAPH, errors=QUESTION)
    for item in found(scores, "vendor", "errors"):
        if item.metric in known and item.low is not None:
            yield "covers: effects from scores", _holds(item, known[item.metric])
    for subject, model, monotone in (
        (audit, "true", True),
        (audit, "other", False),
        (scores, "vendor", True),
    ):
        for item in found(subject, model, "lewis"):
            if item.feature == "t" and item.value is not None and item.row is None:
                yield f"LEWIS contains: {model}", _holds(item, known[monotone, _better(item), item.metric])


@dataclass(frozen=True)
class Boosted:
    """Takes `t` even when it was made blind to it, so that the audit must find that out."""

    fitted: GradientBoostingClassifier
    feature_names_in_: list[str]

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.fitted.predict_proba(rows[self.fitted.feature_names_in_]))


@cache
def _real(name: str) -> tuple[pd.DataFrame, dict[str, Boosted]]:
    """The table as numbers, with a model that reads `t` and one that is blind to it."""
    raw, ((outcome, positive), (treatment, treated)) = read_rdataset(name).dropna(), TABLES[name]
    x = pd.get_dummies(raw.drop(columns=[outcome, treatment]), drop_first=True, dtype=int)
    x, y = x.assign(t=(raw[treatment] == treated) * 1), (raw[outcome] == positive) * 1
    learner = partial(GradientBoostingClassifier, n_estimators=40, max_features=0.3, random_state=0)
    fits = {"reads": learner().fit(x, y), "blind": learner().fit(x.drop(columns="t"), y)}
    return x.assign(y=y), {kind: Boosted(fitted, list(x)) for kind, fitted in fits.items()}


def on_a_real_table(name: str, seed: int) -> Iterator[Trial]:
    """The table is the population, and its rescoring the truth. The audit sees a sample drawn from it."""
    table, models = _real(name)
    sample, threshold = table.sample(frac=0.5, replace=True, random_state=seed), table.y.mean()
    # Without replacement, or the table's own chance imbalances would count twice against alike rows.
    half = table.sample(frac=0.5, random_state=seed)
    study = {"graph": ["t -> y"], "errors": QUESTION, "one_row_per_person": True}
    for kind, model in models.items():
        known = _rescored(table, [model.predict_proba(table.assign(t=t))[:, 1] >= threshold for t in (0, 1)])
        scored = half.assign(score=(model.predict_proba(half)[:, 1] >= threshold) * 1.0)
        audits = {
            "rescored": (opened(sample, {kind: model}, seed, threshold, **study), kind),
            "from scores": (opened(scored, {}, seed, **study), "vendor"),
        }
        for how, (audit, audited) in audits.items():
            for item in (*found(audit, audited, "errors"), *found(audit, audited, "lewis")):
                if (
                    item.value is None
                    or item.row
                    or (item.analysis == "errors" and item.metric not in EFFECTS)
                ):
                    continue
                true = known[item.metric if item.metric in EFFECTS else (_better(item), item.metric)]
                if (kind, how) == ("blind", "rescored"):
                    yield f"{item.analysis}, {how}: is zero when blind", item.value == 0
                else:
                    measure = "covers zero when blind" if kind == "blind" else "covers"
                    yield f"{item.analysis}, {how}: {measure}", _holds(item, true)


def _rescored(table: pd.DataFrame, flagged: list[np.ndarray]) -> dict[object, float]:
    """The true figures, from the decisions with `t` at 0 and at 1."""
    y, turned = table.y.to_numpy(bool), flagged[1] * 1 - flagged[0]
    return {EFFECTS[0]: -turned[y].mean(), EFFECTS[1]: turned[~y].mean(), **lewis_scores(flagged, table.t)}


def _better(item: Finding) -> int:
    return int("above" in item.detail.better.stored())


def _holds(item: Finding, true: float) -> bool:
    low, high = item.interval
    return low <= true <= high


TRIALS = {name: partial(covered, name) for name in SETTINGS} | {
    name: partial(on_a_real_table, name) for name in TABLES
}
