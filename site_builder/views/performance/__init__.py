"""The view of performance: how good the scores and decisions are.

Each kind of output has a module with its own `describe`, `summary`, `caveats`, `exhibits` and `overview`:
`binary`, `multiclass` and `regression`.
"""

from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.sketches import Sketch, against, among, by_model, peers
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance import (
    alarms,
    binary,
    calibration,
    coverage,
    guessing,
    multiclass,
    operating_point,
    regression,
    validation,
)
from auditfolio.specs.analyses.performance import Majority, Rivals
from auditfolio.specs.calibration import CALIBRATION_MARGINS
from auditfolio.specs.tasks import Family

__all__ = ["operating_point"]

# These suit recorded decisions as well as predictions.
TITLES: dict[Family, tuple[str, str]] = {
    "no_outcome": ("Decision rate", "How often is each decision made?"),
    "binary": ("Performance", "How often are the decisions right?"),
    "multiclass": ("Performance", "How often are the decisions right?"),
}
PRINT_IN_FULL = True
SCORECARD = [
    *binary.SCORECARD,
    *multiclass.SCORECARD,
    *calibration.SCORECARD,
    *regression.SCORECARD,
    *coverage.SCORECARD,
]
NAMES = {
    "auc": "AUC",
    "brier": "Brier score",
    "mae": "mean absolute error",
    "npv": "NPV",
    "rmse": "RMSE",
    "r2": "R²",
    "r2_without_outliers": "R² without outliers",
}


def part(words: Words) -> ModuleType:
    """Return the module for the task. One class against the rest counts as binary."""
    if words.is_amount:
        return regression
    return multiclass if words.covers_all_classes else binary


def describe(finding: Finding, words: Words) -> str:
    """Return the sentences on one finding, from the module that covers its metric or the task.

    A withheld metric is only named as withheld, unless it is an alarm, a coverage or a validation figure. The
    threshold and the selection rate are described as binary in every task.
    """
    if finding.metric in alarms.METRICS:
        return alarms.describe(finding, words)
    if finding.metric in coverage.METRICS:
        return coverage.describe(finding, words)
    if finding.metric in validation.METRICS:
        return validation.describe(finding, words)
    if finding.withheld:
        name = NAMES.get(finding.metric, finding.metric.replace("_", " "))
        count = "number of " if finding.metric in binary.CELLS else ""
        return f"The {count}{name} of {words.model(finding.model)} is {WHY_WITHHELD}."
    is_of_decisions = finding.metric in ("threshold", "selection_rate")
    module = binary if is_of_decisions else part(words)
    return str(module.describe(finding, words))


def claims(results: Results) -> Iterator[Claim]:
    """Yield any alarms, then how well the models work, and then the caveats on that.

    The summary is followed by claims on models that do not clearly beat guessing. Those come before it if
    they cover every model. The first of these claims warns of any possible leakage and, unless the results
    are for one class, is marked `is_performance`. Any untested leakage and reliance on a date come last.
    """
    module = part(results.words)
    exhibits = module.exhibits(results)
    weak = list(guessing.claims(results, exhibits))
    summary = module.summary(results, exhibits)
    weak_models = {finding.model for claim in weak for finding in claim.findings}
    are_all_weak = weak_models >= {card.name for card in results.models}
    first, *rest = [*weak, summary] if are_all_weak else [summary, *weak]
    if results.find("auc_lead", verdict="suspect") or alarms.undecided_leads(results):
        first = replace(first, text=f"{first.text} These figures may be too good.")
    yield from alarms.claims(results)
    yield replace(first, is_performance=results.output is None)
    yield from rest
    yield from module.caveats(results)
    yield from alarms.untested_claims(results)
    yield from _reliance_on_date(results)


def _reliance_on_date(results: Results) -> Iterator[Claim]:
    """Yield a warning if the search for shortcuts found that a model relies on a date column.

    Only the first such column is named.
    """
    words = results.words
    searched = results.audit.get("shortcuts")
    dated = [item for item in (searched.findings if searched else []) if item.verdict == "leans_on_date"]
    if dated:
        column = dated[0].feature
        models = subject(words, (item for item in dated if item.feature == column))
        yield Claim(
            f"Errors on later {words.rows} may be far larger.",
            models.does(f"rely on the date {words.quoted(column)}, and the test rows were drawn at random"),
        )


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that compare a finding with its baseline or with the other models.

    The lead in AUC, accuracy, calibration, coverage and R² are drawn against their baselines. The AUC has a
    bar for each model, and so has any other metric, as a share of decisions. Returns None for a bias, or if
    the figures to draw are unknown.
    """
    words = results.words
    detail = finding.detail
    rows = among(finding, results)
    own = words.model(finding.model)
    if isinstance(detail, Rivals):
        return against(
            f"AUC{rows}", DECIMAL, (own, detail.auc), ("cross-validation", detail.cross_validated_auc)
        )
    if isinstance(detail, Majority):
        return against(
            f"Accuracy{rows}",
            PERCENT,
            (own, finding.figure),
            ("most common class", detail.majority),
            PERCENT.decimals(finding),
        )
    if finding.metric in CALIBRATION_MARGINS:
        return calibration.sketch(finding, results)
    if finding.metric == "coverage":
        return coverage.sketch(finding, results)
    if finding.metric in ("r2", "r2_without_outliers"):
        return regression.sketch(finding, results)
    if finding.metric == "bias":
        return None
    if finding.metric == "auc":
        return by_model(f"AUC{rows}", DECIMAL, peers(finding, results), results)
    given = "given one class" if part(words) is multiclass else f"{words.terms.participle} {words.positive}"
    return by_model(f"Share {given}{rows}", PERCENT, peers(finding, results), results)
