"""The names and number formats of the metrics by stratum, and a sentence for each finding."""

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import COUNT, DECIMAL, PERCENT, WHY_WITHHELD, Style
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.strata import CALIBRATION, MIN_STRATA, NEW_STRATUM_AUC, POOLED_AUC

NAMES = {
    "rows": "number of rows",
    "base_rate": "prevalence",
    "selection_rate": "selection rate",
    "auc": "AUC",
    "true_positive_rate": "sensitivity",
    "specificity": "specificity",
    "precision": "PPV",
    "npv": "NPV",
    "false_positive_rate": "false positive rate",
    "accuracy": "accuracy",
    "brier": "Brier score",
    "calibration_intercept": "calibration intercept",
    "calibration_slope": "calibration slope",
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "bias": "mean error",
    "r2": "R²",
}
SUMMARIES = (POOLED_AUC.name, NEW_STRATUM_AUC.name)


def style_of(metric: str, words: Words) -> Style:
    """Return the number format of a metric."""
    if metric in ("auc", "brier", "r2", *CALIBRATION, *SUMMARIES):
        return DECIMAL
    return {"rows": COUNT, "rmse": words.size, "mae": words.size, "bias": words.change}.get(metric, PERCENT)


def name_of(metric: str, words: Words, model: str | None) -> str:
    """Return a metric's name for a title. The selection rate names its decision, as in "share “hired”"."""
    if metric != "selection_rate":
        return NAMES[metric]
    return f"share {words.decided(model) if words.card(model).is_recorded else words.given(model)}"


def stratum(finding: Finding, words: Words) -> str:
    """Return the finding's stratum, as in "region “North”"."""
    return f"{words.label(finding.feature)} “{words.group(finding.feature, finding.group)}”"


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence with one stratum's figure or with a summary of the strata, and one on any problem."""
    if finding.metric in SUMMARIES:
        return _summary(finding, words)
    what = f"For {words.model(finding.model)}, the {NAMES[finding.metric]} in {stratum(finding, words)}"
    if finding.withheld:
        sentence = f"{what} is {WHY_WITHHELD}."
    elif finding.value is None and words.domain.outcome.horizon:
        sentence = f"{what} cannot be estimated, as too few outcomes are known by the horizon."
    elif finding.value is None:
        sentence = f"{what} cannot be estimated from so few rows."
    else:
        sentence = f"{what} is {style_of(finding.metric, words).full(finding)}."
    if finding.verdict == "weak":
        return f"{sentence} It is clearly below the other strata's, {DECIMAL.number(finding.detail.others)}."
    if finding.verdict == "miscalibrated":
        return f"{sentence} The probabilities are miscalibrated there."
    if finding.verdict == "inconclusive":
        fault = (
            "a much lower AUC than in the other strata"
            if finding.metric == "auc"
            else "a large miscalibration there"
        )
        return f"{sentence} That does not rule out {fault}."
    return sentence


def _summary(finding: Finding, words: Words) -> str:
    """Return the sentence for the pooled AUC, or for the AUC at a new stratum."""
    model = words.model(finding.model)
    label = words.label(finding.feature)
    if finding.withheld:
        return f"The summary of the AUC of {model} by {label} is withheld, as it rests on withheld strata."
    if finding.value is None:
        return f"To pool the AUC of {model} by {label}, at least {MIN_STRATA} strata need enough rows."
    if finding.metric == POOLED_AUC.name:
        strata = finding.detail.strata
        return f"Pooled over {strata} strata of {label}, {model} has an AUC of {DECIMAL.full(finding)}."
    interval = DECIMAL.interval(finding)
    return f"In a new {label}, expect {model} to have an AUC of {interval} (95% prediction interval)."
