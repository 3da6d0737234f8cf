"""The view of performance: how good the scores and decisions are.

Each kind of output has a module with its own `describe`, `sentences` and `overview`: `binary`, `multiclass`
and `regression`.
"""

from collections.abc import Iterator
from types import ModuleType

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import Badge, badge, gravest
from auditfolio.site_builder.components.sketches import Sketch, against, among, by_model, peers
from auditfolio.site_builder.components.weights import CAVEAT, INVALIDATING, SUMMARY, UNSOUND, Headline
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import shortcuts
from auditfolio.site_builder.views.performance import (
    alarms,
    binary,
    coverage,
    multiclass,
    regression,
    validation,
)
from auditfolio.specs.analyses.performance import Majority, Rivals
from auditfolio.specs.tasks import Family

TITLES: dict[Family, tuple[str, str]] = {"no_outcome": ("Decision rate", "How often is each decision made?")}
SCORECARD = [*binary.SCORECARD, *multiclass.SCORECARD, *regression.SCORECARD, *coverage.SCORECARD]
# These have a verdict only if the model is not shown to be better than guessing, or is grossly biased.
PERFORMANCE_METRICS = ("auc", "r2", "r2_without_outliers", "bias", "accuracy")
NAMES = {"auc": "AUC", "brier": "Brier score", "mae": "average error", "rmse": "RMSE", "r2": "R²"}


def part(words: Words) -> ModuleType:
    """Return the module for the task. One class against the rest counts as binary."""
    if words.is_amount:
        return regression
    return multiclass if words.covers_all_classes else binary


def describe(finding: Finding, words: Words) -> str:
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


def _performance_badge(results: Results) -> Badge | None:
    """Return the gravest verdict on PERFORMANCE_METRICS, or None if no model has one."""
    return gravest(results.find(*PERFORMANCE_METRICS))


def _summary(results: Results, beside_bias: str = "") -> list[str]:
    """Return sentences on the models' performance and its caveats, the most important first.

    `beside_bias` is appended to the sentence on a regression bias, if there is one.
    """
    first, *rest = part(results.words).sentences(results)
    bias = regression.leaning(results) if results.words.is_amount else ""
    searched = results.audit.get("shortcuts")
    dated = shortcuts.on_dates(searched) if searched else []
    caveats = []
    if bias:
        caveats.append(f"{bias}{beside_bias}.")
    if dated:
        caveats.append(shortcuts.later_errors(dated, results.words))
    # Being no better than guessing matters more still.
    return [first, *rest, *caveats] if _performance_badge(results) else [first, *caveats, *rest]


def answer(results: Results) -> str:
    beside_bias = ", and their ranges miss too often" if coverage.shortfalls(results) else ""
    summary = _summary(results, beside_bias)
    return " ".join([*alarms.in_brief(results), *summary, *coverage.in_brief(results)][:2])


def headlines(results: Results) -> Iterator[Headline]:
    """Yield the alarms, a summary of performance, and any undercoverage of prediction intervals."""
    for finding in alarms.raised(results, *alarms.METRICS):
        yield Headline(INVALIDATING, badge(finding), describe(finding, results.words))
    for finding in alarms.undecided_leads(results):
        yield Headline(CAVEAT, badge(finding), describe(finding, results.words))
    verdict = _performance_badge(results)
    summary = " ".join(_summary(results))
    yield Headline(UNSOUND if verdict else SUMMARY, verdict, summary + results.left_out)
    yield from coverage.headlines(results)


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that compare a finding with its baseline or with the other models, or None."""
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
            f"Right{rows}", PERCENT, (own, finding.figure), ("the commonest class", detail.majority)
        )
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
