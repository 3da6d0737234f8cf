"""`make validate`: how often the audit is wrong, on populations whose truth is known."""

import argparse
import importlib
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import cloudpickle
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from auditfolio.experiments.analyses import errors
from auditfolio.experiments.engine import jobs
from auditfolio.experiments.engine.audit import Audit, open_audit
from auditfolio.findings import Finding
from auditfolio.study_file import validate_study
from benchmarks.populations import GRAPH, SETTINGS, Risk, draw, truth

# A measure, and whether this one trial met it.
Trial = tuple[str, bool]
COVERED = {
    "AUC": ("performance", ["auc"], None),
    "rates": ("performance", ["selection_rate", "true_positive_rate", "precision"], None),
    "permutation importance": ("permutation_importance", ["auc_drop", "brier_rise"], "x"),
    "dependence importance": ("partial_dependence", ["importance"], "t"),
    "causal effects": ("errors", ["false_negative_effect", "false_negative_effect_all_rows"], "t"),
}
ANALYSES = ("fairness", "shortcuts", "lewis", *dict.fromkeys(entry[0] for entry in COVERED.values()))
GAPS = (
    "group_fairness",
    "predictive_parity",
    "equal_opportunity",
    "predictive_equality",
    "conditional_frequencies",
)


def _open(
    table: pd.DataFrame, models: dict[str, Any], seed: int, threshold: float = 0.5, **domain: Any
) -> Audit:
    with tempfile.TemporaryDirectory() as scratch:
        table.to_parquet(Path(scratch, "table.parquet"))
        for name, model in models.items():
            Path(scratch, name).write_bytes(cloudpickle.dumps(model))
        entries = [{"name": name, "file": name, "threshold": threshold} for name in models]
        entries = entries or [{"name": "vendor", "scores": "score"}]
        domain = {
            "data": "table.parquet",
            "target": {"column": "y", "positive_is": "good"},
            "models": entries,
        } | domain
        return open_audit(
            validate_study({"seed": seed, "domains": {"d": domain}}, Path(scratch), "validate"), "d", None
        )


def _found(audit: Audit, model: str | None, analysis: str) -> list[Finding]:
    # The refuters do not touch the estimate, and would take most of the time.
    with mock.patch.object(errors, "refutations", return_value={}):
        return jobs.analyse(audit.blank(model, analysis), audit.context(model, analysis)).findings


def population(name: str, seed: int, analyses: Sequence[str]) -> Iterator[Trial]:
    setting = SETTINGS[name]
    known = truth(setting.intercept, setting.threshold)
    models = {"true": Risk(setting.intercept), "other": Risk(setting.intercept, monotone=False)}
    questions = {
        "id": "person",
        "graph": GRAPH,
        "errors": [{"kind": "false_negative", "treatment": "t"}],
        "effort": {"grid": 3},
    }
    table = draw(setting, np.random.default_rng([seed, setting.rows]))
    audit = _open(table, models, seed, setting.threshold, sensitive=["group", "region"], **questions)
    fairness = _found(audit, "true", "fairness") if "fairness" in analyses else []
    if fairness:
        yield "false alarm: disparity", any(item.verdict == "disparity" for item in fairness)
    if "shortcuts" in analyses:
        searched = _found(audit, None, "shortcuts") + _found(audit, "true", "slices")
        yield (
            "false alarm: leak, proxy or slice",
            any(item.verdict in ("suspect", "weak") for item in searched),
        )
    yield from (
        ("covers: gaps", item.low <= 0 <= item.high)
        for item in fairness
        if item.metric in GAPS and item.low is not None
    )
    for label, (analysis, metrics, feature) in COVERED.items():
        for item in _found(audit, "true", analysis) if analysis in analyses else ():
            if item.metric in metrics and item.feature == feature and item.low is not None:
                yield f"covers: {label}", item.low <= known[item.metric] <= item.high
    if "lewis" not in analyses:
        return
    audit = _open(table, models, seed, setting.threshold, **questions)
    for model, monotone in (("true", True), ("other", False)):
        for item in _found(audit, model, "lewis"):
            if item.feature == "t" and item.value is not None:
                true = known[monotone, int("above" in item.detail.better.stored()), item.metric]
                yield f"LEWIS contains: {'monotone' if monotone else 'other'}", item.low <= true <= item.high


def power(seed: int) -> Iterator[Trial]:
    rng = np.random.default_rng(seed)
    for label, size, rates in (
        ("50% against 35%, 1,000 a group", 1000, (0.5, 0.35)),
        ("4% against 1%, 5,000 a group", 5000, (0.04, 0.01)),
    ):
        flagged = rng.random(2 * size) < np.repeat(rates, size)
        score = (flagged + rng.random(2 * size)) / 2
        table = pd.DataFrame(
            {"group": np.repeat(["A", "B"], size), "score": score, "y": rng.random(2 * size) < score}
        )
        audit = _open(table, {}, seed, sensitive=["group"])
        gap = next(item for item in _found(audit, "vendor", "fairness") if item.metric == "group_fairness")
        yield f"disparity found: {label}", gap.verdict == "disparity"
        yield "covers: a true gap", gap.low <= rates[1] - rates[0] <= gap.high


class Bumpy:
    """A model that rises with each feature on the whole, but not at every step."""

    def __init__(self, rng: np.random.Generator, features: int) -> None:
        self.slopes, self.waves = rng.uniform(0.1, 0.5, features), rng.normal(0, 0.8, (features, 3))
        self.hurdle = rng.uniform(0.3, 0.65) * self.slopes.sum() * 7.7

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        x = rows.to_numpy(float)
        return expit(x @ self.slopes + 0.4 * np.sin(x @ self.waves).sum(1) - self.hurdle)


def recourse(seed: int) -> Iterator[Trial]:
    """Up to 12⁵ combinations, well past the number that the search tries in order."""
    rng = np.random.default_rng(seed)
    features = int(rng.integers(2, 6))
    model, costs, values = (
        Bumpy(rng, features),
        rng.integers(1, 6, features),
        np.round(np.arange(12) * 0.7, 1),
    )
    table = pd.DataFrame(np.vstack([np.zeros(features), rng.choice(values, (300, features))])).add_prefix("f")
    actions = {
        name: {"direction": "up", "step": 0.7, "cost": int(cost)}
        for name, cost in zip(table, costs, strict=True)
    }
    settings = {"actions": actions, "explain": [1], "publish": {"rows": True}, "effort": {"rows": 30}}
    audit = _open(table.assign(y=np.arange(len(table)) % 2), {"model": model}, seed, **settings)
    audit.choose_cases()
    plans = [item for item in _found(audit, "model", "recourse") if item.metric == "plan"]
    for plan in plans:
        yield "plan flips the model", model.predict_proba(table[:1].assign(**plan.changes))[0] >= 0.5
    steps = np.array(list(product(range(12), repeat=features)))
    wins = model.predict_proba(pd.DataFrame(values[steps])) >= 0.5
    if wins.any() and not wins[0]:
        cheapest = bool(plans) and np.isclose(plans[0].value, (steps[wins] @ costs).min())
        yield "first plan is cheapest: overall", cheapest
        if plans and plans[0].detail.proven_cheapest:
            yield "first plan is cheapest: when claimed", cheapest


def trials(setting: str, seeds: range, analyses: Sequence[str] = ANALYSES) -> list[tuple[str, str, bool]]:
    run = {"power": power, "recourse": recourse}.get(setting) or partial(
        population, setting, analyses=analyses
    )
    return [(setting, measure, bool(met)) for seed in seeds for measure, met in run(seed)]


def main() -> None:
    settings = [*SETTINGS, "power", "recourse"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500)
    parser.add_argument("--setting", action="append", choices=settings)
    parser.add_argument("--analysis", action="append", choices=ANALYSES)
    options = parser.parse_args()
    parts = [range(start, min(start + 20, options.seeds)) for start in range(0, options.seeds, 20)]
    work = product(options.setting or settings, parts, [options.analysis or ANALYSES])
    done = Parallel(-1, verbose=5)(delayed(trials)(*task) for task in work)
    results = pd.DataFrame([trial for part in done for trial in part], columns=["setting", "measure", "met"])
    print("| Setting | Measure | Share | Trials |\n|---|---|---|---|")
    for (setting, measure), met in results.groupby(["setting", "measure"], sort=False)["met"]:
        print(f"| {setting} | {measure} | {met.mean():.1%} | {len(met):,} |")


if __name__ == "__main__":
    # Under its own name, so that workers import these functions and need not be sent them.
    importlib.import_module("benchmarks.validate").main()
