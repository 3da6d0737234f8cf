"""Binary performance: selection rates and, given an outcome, error rates, AUC and calibration."""

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge, gravest
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, position, size
from auditfolio.site_builder.text.deciding import deciding
from auditfolio.site_builder.text.numbers import (
    COUNT,
    DECIMAL,
    PERCENT,
    WHY_WITHHELD,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance.alarms import flattered
from auditfolio.specs.analyses.performance import BACKWARDS, Majority
from auditfolio.specs.tasks import tasks_of
from auditfolio.verdicts import VerdictName

# The (outcome, decision) of each cell of the confusion matrix.
CELLS = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "false_positives": (False, True),
    "true_negatives": (False, False),
}
AGAINST_GUESSING: dict[VerdictName, str] = {
    "suspect": "are worse than guessing, so they may be reversed",
    "inconclusive": "are not shown to be better than guessing",
}


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    rows = words.rows
    positive = words.positive
    share = PERCENT.full(finding)
    verb = deciding(words).does
    if finding.metric in CELLS:
        truth, decision = (positive if side else words.negative for side in CELLS[finding.metric])
        return (
            f"{model} predicts {decision} for {COUNT.value(finding)} held-out {rows} whose outcome was "
            f"{truth}."
        )
    if finding.value is None:
        return f"{model} predicts {positive} for no held-out {rows}, so it has no precision."
    match finding.metric:
        case "auc":
            return f"{model} has an AUC of {DECIMAL.full(finding)}, where guessing gives 0.5."
        case "brier":
            constant = DECIMAL.number(finding.detail.constant, 3)
            return (
                f"{model} has a Brier score of {DECIMAL.full(finding)}, where one chance for all gives "
                f"{constant}; lower is better."
            )
        case "accuracy":
            majority = PERCENT.number(finding.detail.majority)
            text = (
                f"{model} is right for {share} of {rows}, where always predicting the commoner outcome "
                f"gives {majority}."
            )
            return f"{text} Its decisions {AGAINST_GUESSING[finding.verdict]}." if finding.verdict else text
        case "threshold":
            return f"{model} {verb} {positive} {words.rule(words.card(finding.model))}."
        case "selection_rate":
            return f"{model} {verb} {positive} for {share} of {rows}."
        case "precision":
            return f"Of the {rows} that {model} predicts {positive}, {share} had that outcome."
        case "calibration":
            probability = PERCENT.number(position(finding))
            return (
                f"Of the {rows} to which {model} gives about a {probability} chance of {positive}, {share} "
                "had that outcome."
            )
    truth = positive if finding.metric == "true_positive_rate" else words.negative
    return f"{model} predicts {positive} for {share} of the {rows} whose outcome was {truth}."


def sentences(results: Results) -> list[str]:
    """Return the sentences that sum up the models' performance, the most important first."""
    words = results.words
    if not words.has_outcome:
        return [
            _selection_rate_sentence(results),
            "There is no outcome, so this cannot say which decisions were right.",
        ]
    return list(
        filter(None, [_against_guessing(results), _error_rates_sentence(results), _auc_sentence(results)])
    )


def _against_guessing(results: Results) -> str:
    """Return a sentence on the models whose decisions do not beat guessing.

    It is empty if there are none, or if the sentence on the AUC already says the same.
    """
    for verdict, clause in AGAINST_GUESSING.items():
        already_named = [auc.model for auc in results.find("auc", verdict=verdict)]
        models = [
            item.model
            for item in results.find("accuracy", verdict=verdict)
            if item.model not in already_named
        ]
        if models:
            return f"For {results.words.models(models)}, the decisions {clause}."
    return ""


def _selection_rate_sentence(results: Results) -> str:
    """Return a sentence on the models' selection rates."""
    words = results.words
    rates = results.find("selection_rate")
    if not any(rate.value is not None for rate in rates):
        return f"The share of each decision is {WHY_WITHHELD}."
    return f"The decision is {words.positive} for {words.across(PERCENT, rates)} of {words.rows}."


def _error_rates_sentence(results: Results) -> str:
    """Return a sentence on the worst false negative rate and false discovery rate among the models.

    Without those rates, it says why they are missing, or is empty if there is an AUC to report.
    """
    words = results.words
    recalls, precisions = (results.find(name, value=ANY) for name in ("true_positive_rate", "precision"))
    if unmeasured := results.one("accuracy", verdict="not_applicable"):
        return str(unmeasured.text)
    if not (recalls and precisions):
        return "" if results.find("auc") else f"The error rates are {WHY_WITHHELD}."
    worst_recall = min(recalls, key=size)
    missed = PERCENT.number(1 - worst_recall.figure, 0)
    recall_model = words.model(worst_recall.model)
    worst_precision = min(precisions, key=size)
    wrong = PERCENT.number(1 - worst_precision.figure, 0)
    precision_model = words.model(worst_precision.model)
    if len(results.models) == 1 or len(recalls) == 1:
        return (
            f"{recall_model} misses {missed} of the {words.positive} cases, and "
            f"{wrong} of its {words.positive} predictions are wrong."
        )
    who = "The models" if len(precisions) == len(results.models) else "Models that can be judged"
    return (
        f"{who} miss up to {missed} ({recall_model}) of the {words.positive} cases, and up to {wrong} "
        f"({precision_model}) of such predictions are wrong."
    )


def _auc_sentence(results: Results) -> str:
    """Return a sentence on the models' AUCs, or an empty string if no model has one."""
    words = results.words
    aucs = results.find("auc")
    if backwards := [auc.model for auc in aucs if auc.verdict == BACKWARDS.name]:
        return (
            f"The AUC of {words.models(backwards)} is worse than guessing, "
            "so the scores may run the other way."
        )
    if not any(auc.value is not None for auc in aucs):
        return f"The AUC is {WHY_WITHHELD}." if aucs else ""
    weak = [auc.model for auc in aucs if auc.verdict]
    guessing = f"for {words.models(weak)}, that may be mere guessing" if weak else "guessing gives 0.5"
    opening = "Where the outcome is known, the" if words.partly_labelled else "The"
    return f"{opening} AUC is {words.across(DECIMAL, aucs)}; {guessing}."


def overview(results: Results) -> Table:
    """Return a table of the main metrics, with a column for each model."""
    words = results.words
    names = {
        "auc": "AUC",
        "brier": "Brier score (lower is better)",
        "accuracy": "Decisions that are right",
        "threshold": "Threshold",
        "selection_rate": f"{words.terms.participle.capitalize()} {words.positive}",
        "precision": "Of those, right (precision)",
        "true_positive_rate": f"{words.positive} cases found (true positive rate)",
        "false_positive_rate": f"{words.negative} cases flagged (false positive rate)",
    }

    def show(finding: Finding) -> Entry:
        if finding.metric == "threshold":
            return Entry(words.threshold(words.card(finding.model)))
        if finding.text:
            return Entry("", verdict=badge(finding))
        if isinstance(finding.detail, Majority):
            return entry(finding, PERCENT, f"one answer for all: {PERCENT.number(finding.detail.majority)}")
        return entry(finding, DECIMAL if finding.metric in ("auc", "brier") else PERCENT)

    return side_by_side(results, results.find(*names), lambda finding: names[finding.metric], show)


def confusion(results: Results) -> Table:
    """Return a table of the four counts of each model's confusion matrix."""
    words = results.words

    def label(finding: Finding) -> str:
        truth, decision = (words.positive if side else words.negative for side in CELLS[finding.metric])
        return f"Was {truth}, predicted {decision} ({finding.metric.replace('_', ' ')})"

    return side_by_side(
        results,
        results.find(*CELLS),
        label,
        lambda finding: Entry(COUNT.value(finding), finding=finding),
        "Held-out rows, weighted" if words.weighted else "Held-out rows",
    )


def calibration(results: Results) -> str:
    """Return a chart title that counts the bins whose predicted probability fits the observed rate."""
    points = results.find("calibration")
    inside = sum(
        point.low is not None and point.high is not None and point.low <= position(point) <= point.high
        for point in points
    )
    return (
        f"The predicted chance lies within the interval of the real rate in {inside} of {len(points)} bands "
        "of scores"
    )


def _auc_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's AUC."""
    if not (auc := results.one("auc", model=model)):
        return Entry("no scores")
    notes = tuple(filter(None, [DECIMAL.interval(auc)]))
    return flattered(results, model, Entry(DECIMAL.value(auc), notes, badge(auc), finding=auc))


def _miss_rate_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's false negative rate."""
    if not (recall := results.one("true_positive_rate", model=model)):
        return NOT_TESTED
    verdict = gravest(results.find("accuracy", model=model))
    if recall.value is None:
        return Entry(PERCENT.value(recall), verdict=verdict)
    return Entry(PERCENT.number(1 - recall.value, 0), (f"of {results.words.positive} cases",), verdict)


def _selection_rate_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's selection rate."""
    rate = results.find("selection_rate", model=model)[0]
    alarm = gravest(results.find("one_decision", model=model))
    return Entry(PERCENT.value(rate), (results.words.positive,), alarm, finding=rate)


SCORECARD = [
    Question("How well does it rank cases? (AUC)", _auc_cell, tasks=tasks_of("binary")),
    Question("How many cases does it miss?", _miss_rate_cell, tasks=tasks_of("binary")),
    Question("What does it decide, and how often?", _selection_rate_cell, tasks=tasks_of("no_outcome")),
]
