"""Whether stated intervals cover the truth."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from auditfolio.findings import Finding
from auditfolio.specs.details import State
from benchmarks.validation.audits import Trial, found, opened
from benchmarks.validation.populations import SETTINGS, Risk, Setting, draw, truth

COVERED = {
    "AUC": ("performance", ["auc"], None),
    "rates": ("performance", ["selection_rate", "true_positive_rate", "precision"], None),
    "permutation importance": ("permutation_importance", ["auc_drop", "brier_rise"], "x"),
    "dependence importance": ("partial_dependence", ["importance"], "t"),
}
FEATURES = list(Risk.feature_names_in_)
# A normal feature, and a binary one that goes with two others.
CURVES = ("x", "m")
# Enough that the truth errs a seventh as much as the largest sample that an analysis takes.
PEOPLE = 250_000


def covered(name: str, seed: int) -> Iterator[Trial]:
    setting = SETTINGS[name]
    table = draw(setting, np.random.default_rng([seed, setting.rows]))
    audit = opened(table, {"true": Risk(setting.intercept)}, seed, setting.threshold, id="person")
    known = truth(setting.intercept, setting.threshold)
    findings = cache(partial(found, audit, "true"))
    for label, (analysis, metrics, feature) in COVERED.items():
        for item in findings(analysis):
            if item.metric in metrics and item.feature == feature and item.low is not None:
                yield _trial(label, item, known[item.metric])
    yield from _shapley(findings("shapley"), setting.intercept)
    yield from _ale(findings("ale"), setting.intercept)


def validated(name: str, seed: int) -> Iterator[Trial]:
    """A validator's figures alone, which are quick."""
    setting = SETTINGS[name]
    table = draw(setting, np.random.default_rng([seed, setting.rows]))
    table["score"] = Risk(setting.intercept).chance(table)
    chances, caught, false = _ranked(setting.intercept)
    for item in found(opened(table, {}, seed, id="person"), "vendor", "performance"):
        if item.low is None:
            continue
        match item.metric:
            case "gini":
                yield _trial("Gini", item, 2 * caught[1:] @ np.diff(false) - 1)
            case "ks":
                yield _trial("KS", item, (caught - false).max())
            case "lift":
                lift = 10 * np.diff(caught[:: PEOPLE // 10])[item.at - 1]
                yield _trial("lift, top decile" if item.at == 1 else "lift, other deciles", item, lift)
            case "calibration_slope" | "calibration_intercept":
                yield _trial(item.metric.replace("_", " "), item, item.metric == "calibration_slope")
            case "net_benefit":
                yield _trial("net benefit", item, (chances - item.at).clip(0).mean() / (1 - item.at))
            case "positives_below" | "negatives_below":
                above = (caught if item.metric == "positives_below" else false)[(chances >= item.at).sum()]
                yield _trial("distribution of scores", item, 1 - above)


@cache
def _ranked(intercept: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The population's chances from the highest down, and its ROC curve from the origin."""
    chances = -np.sort(-Risk(intercept).chance(_people()))
    caught, false = (np.append(0, np.cumsum(side)) / side.sum() for side in (chances, 1 - chances))
    return chances, caught, false


def _trial(label: str, item: Finding, true: float) -> Trial:
    return f"covers: {label}", item.low <= true <= item.high


def _shapley(findings: list[Finding], intercept: float) -> Iterator[Trial]:
    values = shapley_values(intercept)
    for item in findings:
        if item.metric == "mean_absolute":
            yield _trial("Shapley, mean absolute value", item, values[item.feature].abs().mean())
        elif item.metric == "mean_contribution":
            within = _within(_people()[item.feature].to_numpy(), item.detail.state)
            yield _trial("Shapley, mean contribution", item, values[item.feature].to_numpy()[within].mean())


def _within(values: np.ndarray, state: State) -> np.ndarray:
    if state.value is not None:
        return values == state.value
    above, up_to = state.above, state.up_to
    return (values > (-np.inf if above is None else above)) & (values <= (np.inf if up_to is None else up_to))


def _ale(findings: list[Finding], intercept: float) -> Iterator[Trial]:
    for feature in CURVES:
        own = [item for item in findings if item.feature == feature]
        points = [item for item in own if item.metric == "effect"]
        effects, importance = local_effects(intercept, feature, np.array([item.at for item in points], float))
        yield from (_trial("ALE, effect", *pair) for pair in zip(points, effects, strict=True))
        yield from (
            _trial("ALE, importance", item, importance) for item in own if item.metric == "importance"
        )


@cache
def _people() -> pd.DataFrame:
    return draw(Setting(PEOPLE), np.random.default_rng(0))[FEATURES]


@cache
def _log_odds() -> pd.DataFrame:
    """What each feature adds to each person's log-odds."""
    alone = pd.DataFrame(np.eye(len(FEATURES)), columns=FEATURES)
    return _people() * logit(Risk(0).chance(alone))


@cache
def shapley_values(intercept: float) -> pd.DataFrame:
    """Each person's, by the definition: over every set of features, against the whole population."""
    terms, count = _log_odds(), len(FEATURES)
    values = pd.DataFrame(0.0, terms.index, FEATURES)
    for size in range(count + 1):
        for known in map(list, combinations(FEATURES, size)):
            # The log-odds are a sum, so a set's worth is a smooth function of its own part of that sum.
            own, rest = terms[known].sum(axis=1), terms.drop(columns=known).sum(axis=1)
            counts, edges = np.histogram(rest, 4000)
            knots, middles = np.linspace(own.min(), own.max(), 400), (edges[1:] + edges[:-1]) / 2
            worth = np.interp(own, knots, expit(intercept + knots[:, None] + middles) @ counts / PEOPLE)
            for name in FEATURES:
                sign, others = (1, size - 1) if name in known else (-1, size)
                values[name] += sign * worth / (count * comb(count - 1, others))
    return values


def local_effects(intercept: float, feature: str, edges: np.ndarray) -> tuple[np.ndarray, float]:
    """The population's ALE at the edges that the audit chose, and its mean size."""
    values, terms = _people()[feature].to_numpy(), _log_odds()
    rest = intercept + terms.to_numpy().sum(1) - terms[feature].to_numpy()
    slope = terms[feature].sum() / values.sum()
    step = np.searchsorted(edges[1:-1], values)
    rises = expit(rest + slope * edges[step + 1]) - expit(rest + slope * edges[step])
    curve = np.append(0, np.cumsum(np.bincount(step, rises) / np.bincount(step)))
    own = np.interp(values, edges, curve)
    return curve - own.mean(), float(np.abs(own - own.mean()).mean())


TRIALS = {name: partial(covered, name) for name in SETTINGS} | {
    f"a validator's figures, {name}": partial(validated, name) for name in SETTINGS
}
