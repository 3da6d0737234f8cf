"""The operating point, paired comparisons and strata, on cohorts with and without censoring."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.metrics import roc_auc_score

from auditfolio.findings import Finding
from benchmarks.validation.audits import Trial, found, opened

# The noise that each model adds to the true risk factor. The first two models are equally good.
NOISE = {"first": 0.6, "equal": 0.6, "worse": 1.2}
RATES = ("true_positive_rate", "specificity", "precision", "npv")
COMPARED = ("auc", "true_positive_rate", "specificity", "brier")
TRUTH_ROWS = 2_000_000


@dataclass(frozen=True)
class Cohort:
    people: int
    rows_each: int = 1
    # The log of the baseline hazard, over the horizon of 1.
    log_hazard: float = -0.7
    threshold: float = 0.4
    # The hazard of censoring at each of two sites.
    censoring: tuple[float, float] | None = None


COHORTS = {
    "400 rows": Cohort(400),
    "5,000 rows, 7% positive": Cohort(5000, log_hazard=-3.0, threshold=0.1),
    "500 people with 4 rows": Cohort(500, rows_each=4),
    "700 rows, 40% censored": Cohort(700, censoring=(0.7, 0.7)),
    "3,000 rows, censored 5% and 50% by site": Cohort(3000, censoring=(0.07, 1.0)),
}


def draw(cohort: Cohort, people: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return a cohort with each model's risks. The second site has higher risks."""
    person = np.repeat(np.arange(people), cohort.rows_each)
    site = rng.integers(0, 2, people)[person]

    def normal() -> np.ndarray:
        # Half of the variance is shared by a person's rows.
        return np.asarray(rng.normal(size=people)[person] + rng.normal(size=len(person))) / np.sqrt(2)

    factor = normal() + 0.5 * site - 0.25
    time = -np.log(ndtr(normal())) / np.exp(cohort.log_hazard + 0.9 * factor)
    table = pd.DataFrame({"person": person, "site": np.array(["north", "south"])[site], "y": time <= 1})
    for name, noise in NOISE.items():
        table[name] = -np.expm1(-np.exp(cohort.log_hazard + 0.7 * (factor + noise * normal())))
    if cohort.censoring:
        leaves = rng.exponential(1 / np.array(cohort.censoring)[site])
        table = table.assign(event=(time <= leaves).astype(int), time=np.minimum(time, leaves))
    return table


def figures(table: pd.DataFrame, model: str, threshold: float) -> dict[str, float]:
    """Return a model's metrics on the uncensored outcome, without auditfolio's code."""
    y, risk = table["y"], table[model]
    flagged = risk >= threshold
    return {
        "auc": roc_auc_score(y, risk),
        "brier": ((risk - y) ** 2).mean(),
        "base_rate": y.mean(),
        "true_positive_rate": flagged[y].mean(),
        "specificity": 1 - flagged[~y].mean(),
        "precision": y[flagged].mean(),
        "npv": 1 - y[~flagged].mean(),
    }


@cache
def truth(cohort: Cohort) -> dict[str, dict[str, float]]:
    """Return the population's figures for two of the models, and the first model's at each site."""
    table = draw(cohort, TRUTH_ROWS // cohort.rows_each, np.random.default_rng(0))
    by_site = {str(site): figures(rows, "first", cohort.threshold) for site, rows in table.groupby("site")}
    return by_site | {model: figures(table, model, cohort.threshold) for model in ("first", "worse")}


def covers(finding: Finding, value: float) -> bool:
    low, high = finding.interval
    return low <= value <= high


def cohort_trials(cohort: Cohort, seed: int) -> Iterator[Trial]:
    table = draw(cohort, cohort.people, np.random.default_rng([seed, cohort.people]))
    target = {"event": "event", "duration": "time", "horizon": 1} if cohort.censoring else {"column": "y"}
    audit = opened(
        table.drop(columns="y") if cohort.censoring else table,
        {},
        seed,
        target=target,
        id="person",
        strata=["site"],
        publish={"exact": True},
        models=[{"name": name, "scores": name, "threshold": cohort.threshold} for name in NOISE],
    )
    true = truth(cohort)
    for finding in found(audit, "first", "performance"):
        if finding.metric in (*RATES, "auc", "brier") and finding.low is not None:
            yield f"{finding.metric} covers", covers(finding, true["first"][finding.metric])
    for finding in found(audit, "first", "strata"):
        if finding.group and finding.metric in true[finding.group] and finding.low is not None:
            yield "a site's figure covers", covers(finding, true[finding.group][finding.metric])
    for model in ("equal", "worse"):
        for finding in found(audit, model, "comparison"):
            metric = finding.metric.removesuffix("_difference")
            if metric not in COMPARED or finding.value is None:
                continue
            if model == "equal":
                yield f"equal models differ in {metric}", finding.verdict in ("better", "worse")
            else:
                yield f"{finding.metric} covers", covers(finding, true[model][metric] - true["first"][metric])


def site_trials(sites: int, rows: int, tau: float, seed: int) -> Iterator[Trial]:
    """Try sites whose true AUCs are normal on the logit scale, around 0.75, with the deviation `tau`."""
    rng = np.random.default_rng([seed, sites, rows])
    *aucs, unseen = expit(rng.normal(logit(0.75), tau, sites + 1))
    site = rng.choice(sites, sites * rows, p=rng.dirichlet(np.full(sites, 8)))
    y = rng.random(len(site)) < 0.25
    score = rng.normal(size=len(site)) + y * np.sqrt(2) * ndtri(aucs)[site]
    table = pd.DataFrame({"site": [f"site {code}" for code in site], "y": y, "score": expit(score - 1.5)})
    findings = found(opened(table, {}, seed, strata=["site"]), "vendor", "strata")
    for finding in (finding for finding in findings if finding.low is not None):
        if finding.metric == "new_stratum_auc":
            yield "new_stratum_auc covers", covers(finding, unseen)
        elif finding.metric == "pooled_auc":
            yield "pooled_auc covers", covers(finding, 0.75)
    if tau == 0:
        yield "an equal site is called weak", any(finding.verdict == "weak" for finding in findings)


def admission_trials(rows: int, departments: int, difference: float, seed: int) -> Iterator[Trial]:
    """Try departments in which women's rate differs by `difference`. Women apply to the selective ones."""
    rng = np.random.default_rng([seed, rows, departments])
    department = rng.integers(0, departments, rows)
    selectivity = department / (departments - 1)
    is_woman = rng.random(rows) < 0.15 + 0.6 * selectivity
    admitted = rng.random(rows) < 0.7 - 0.5 * selectivity + difference * is_woman
    table = pd.DataFrame({"department": [f"d{code}" for code in department], "score": admitted.astype(int)})
    audit = opened(
        table.assign(sex=np.where(is_woman, "F", "M")),
        {},
        seed,
        column="decisions",
        target={"positive_is": "good"},
        sensitive={"sex": {"reference": "M"}},
        strata=["department"],
    )
    for finding in found(audit, "vendor", "fairness"):
        if finding.metric == "adjusted_difference" and finding.group == "F":
            yield "adjusted_difference covers", covers(finding, difference)
            if difference == 0:
                yield "a false disparity within strata", finding.verdict == "disparity"


TRIALS: dict[str, Callable[[int], Iterator[Trial]]] = {
    **{name: partial(cohort_trials, cohort) for name, cohort in COHORTS.items()},
    "4 sites that differ": partial(site_trials, 4, 500, 0.3),
    "16 sites that differ": partial(site_trials, 16, 300, 0.3),
    "16 sites that differ a little": partial(site_trials, 16, 300, 0.1),
    "8 equal sites": partial(site_trials, 8, 400, 0),
    "6 departments, no difference": partial(admission_trials, 3000, 6, 0),
    "40 small departments, a difference": partial(admission_trials, 800, 40, -0.1),
}
