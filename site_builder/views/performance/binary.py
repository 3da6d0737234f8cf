"""Binary performance: selection rates and, given an outcome, error rates, AUC and calibration."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import curves
from auditfolio.site_builder.components.badges import badge, gravest
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import SUMMARY
from auditfolio.site_builder.results import ANY, Results, position, size
from auditfolio.site_builder.text.numbers import COUNT, DECIMAL, PERCENT, WHY_WITHHELD, Style, capitalised
from auditfolio.site_builder.text.summaries import audited
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance import calibration
from auditfolio.site_builder.views.performance.alarms import flattered
from auditfolio.site_builder.views.performance.guessing import common_outcome, majority
from auditfolio.site_builder.views.performance.tables import captioned
from auditfolio.specs.analyses.performance import Majority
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
    "inconclusive": "are not clearly better than guessing",
}
# The summary's title is about false positives if their share of the flags exceeds the miss rate by this much.
FAR_MORE = 0.2
# Up to this miss rate, the title says what is found instead of what is missed.
FEW_MISSES = 0.15
# What the rest of a rate is called. The summary's title quotes it, so the overview shows it.
COMPLEMENTS = {"true_positive_rate": "missed", "precision": "wrong"}


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence or more on a metric of binary scores or decisions, with its figure.

    The AUC, the Brier score and the accuracy are set beside their baselines, and the accuracy states any
    verdict. The finding must not be withheld: one without a value is read as the precision of a model that
    flags no row, or the NPV of one that flags every row.
    """
    model = words.model(finding.model)
    rows = words.rows
    positive = words.positive
    share = PERCENT.full(finding)
    verb = "decides" if words.card(finding.model).is_recorded else words.terms.verb.does
    if finding.metric in CELLS:
        truth, decision = (positive if side else words.negative for side in CELLS[finding.metric])
        return (
            f"{model} {verb} {decision} for {COUNT.value(finding)} held-out {rows} whose outcome was {truth}."
        )
    if finding.value is None and finding.metric == "npv":
        return f"{model} {verb} {positive} for all held-out {rows}, so it has no NPV."
    if finding.value is None:
        return f"{model} {verb} {positive} for no held-out {rows}, so it has no precision."
    match finding.metric:
        case "auc":
            return f"{model} has an AUC of {DECIMAL.full(finding)}, where guessing gives 0.5."
        case "brier":
            constant = DECIMAL.number(finding.detail.constant, DECIMAL.decimals(finding))
            return (
                f"{model} has a Brier score of {DECIMAL.full(finding)}. Giving everyone the same probability "
                f"would score {constant}, and lower is better."
            )
        case "accuracy":
            text = (
                f"{model} has an accuracy of {share}. Always picking the more common outcome would be "
                f"{majority(finding)} accurate."
            )
            return f"{text} Its decisions {AGAINST_GUESSING[finding.verdict]}." if finding.verdict else text
        case "threshold":
            return f"{model} {verb} {positive} {words.rule(words.card(finding.model))}."
        case "selection_rate":
            return f"{model} {verb} {positive} for {share} of {rows}."
        case "precision":
            return f"Of the {rows} for which {model} {verb} {positive}, {share} had that outcome."
        case "npv":
            return f"Of the {rows} for which {model} {verb} {words.negative}, {share} had that outcome."
        case "specificity":
            return f"{model} {verb} {words.negative} for {share} of the {rows} who had that outcome."
        case "calibration":
            probability = PERCENT.number(position(finding))
            return (
                f"Of the {rows} to which {model} gives a probability of {positive} near {probability}, "
                f"{share} had that outcome."
            )
    truth = positive if finding.metric == "true_positive_rate" else words.negative
    return f"{model} {verb} {positive} for {share} of the {rows} whose outcome was {truth}."


def exhibits(results: Results) -> dict[str, Evidence | None]:
    """Return the overview as "measure" and the ROC curves as "roc", which is None if there are no curves."""
    return {"measure": captioned(overview(results)), "roc": _roc(results)}


def summary(results: Results, shown: Mapping[str, Evidence | None]) -> Claim:
    """Return the claim on how well the models work or, with no outcome, on what they decide.

    If no model has a published sensitivity, the claim says why the error rates are unknown.
    """
    words = results.words
    if not words.has_outcome:
        claim = _decision_rates(results)
    elif results.find("true_positive_rate", value=ANY):
        claim = _error_rates(results)
    else:
        claim = _without_error_rates(results)
    return replace(claim, exhibits=shown, weight=SUMMARY)


def caveats(results: Results) -> Iterator[Claim]:
    """Yield the claims on calibration."""
    return calibration.claims(results)


def _decision_rates(results: Results) -> Claim:
    """Return the claim on how often the positive decision is made.

    Only published rates are used. If there are none, the claim says that they are withheld. Either way, it
    adds that with no outcome the audit cannot say which decisions were right.
    """
    words = results.words
    limit = "With no outcome recorded, the audit cannot say which decisions were right."
    rates = sorted(results.find("selection_rate", value=ANY), key=size)
    if not rates:
        return Claim("The share of each decision is withheld.", f"It could identify a few people. {limit}")
    title = f"{PERCENT.span(rates)} of the {words.rows} got the decision {words.positive}."
    by_model = f": {words.across(PERCENT, rates)}" if len(rates) > 1 else ""
    return Claim(
        capitalised(title),
        f"That share is the selection rate{by_model}. {limit}",
        rates,
    )


def _error_rates(results: Results) -> Claim:
    """Return the claim on missed cases or, if they are far more common, on wrong positive decisions.

    If every model misses few cases, the title says how many are found instead. The text gives the range
    over the models. Some model must have a sensitivity.
    """
    words = results.words
    recalls = sorted(results.find("true_positive_rate", value=ANY), key=size)
    precisions = sorted(results.find("precision", value=ANY), key=size)
    cases = f"the {words.positive} cases"
    found = recalls
    misses_few = 1 - recalls[0].figure <= FEW_MISSES
    finds = f"find {PERCENT.span(recalls)} of {cases}"
    if precisions and recalls[0].figure - precisions[0].figure > FAR_MORE:
        found = precisions
        wrong = PERCENT.span(map(_complement, precisions))
        predicate = f"are wrong in {wrong} of the cases flagged as {words.positive}"
        if misses_few:
            predicate = f"{finds}, but {wrong} of the flagged cases are false alarms"
    elif misses_few:
        predicate = finds
    else:
        predicate = f"miss {PERCENT.span(map(_complement, recalls))} of {cases}"
    text = _rates_across(results) if len(recalls) > 1 else _rates_of(found[0], results, misses_few)
    return Claim(audited(words, found).does(predicate), text, found)


def _complement(rate: Finding) -> Finding:
    """Return a copy of a published rate, with 1 minus its value and interval."""
    low, high = rate.interval
    return rate.updated(value=1 - rate.figure, low=1 - high, high=1 - low)


def _rates_across(results: Results) -> str:
    """Return sentences with the ranges of the models' published sensitivities, precisions and AUCs.

    Two models are named beside their figures. With more, the names would only clutter the sentences.
    """
    words = results.words
    recalls = results.find("true_positive_rate", value=ANY)
    span = words.across if len(recalls) == 2 else Style.span
    text = f"They find {span(PERCENT, recalls)} of actual cases (sensitivity)."
    if precisions := results.find("precision", value=ANY):
        text += f" When they flag a case, they are right {span(PERCENT, precisions)} of the time (precision)."
    aucs = results.find("auc", value=ANY)
    if len(aucs) == 1:
        text += f" The AUC of {words.in_prose(aucs[0].model)} is {DECIMAL.value(aucs[0])}."
    elif aucs:
        text += f" Their AUC is {span(DECIMAL, aucs)}."
    return text


def _rates_of(quoted: Finding, results: Results, is_stated: bool = False) -> str:
    """Return sentences with the sensitivity, precision and AUC of the finding's model.

    A precision or an AUC without a value is left out. A domain's only model is "it", and its sensitivity is
    only named if it `is_stated` in words already.
    """
    recall, precision = results.find("true_positive_rate", "precision", model=quoted.model)
    who = audited(results.words, [quoted])
    finds = f"{PERCENT.value(recall)} of actual cases (sensitivity)"
    if who.is_plural:
        text = who.does(f"find {finds}")
    elif len(results.words.domain.models) > 1:
        text = f"One of the models, {who}, finds {finds}."
    elif is_stated:
        text = f"Its sensitivity is {PERCENT.value(recall)}."
    else:
        text = f"It finds {finds}."
    if precision.value is not None:
        when = "When they flag a case, they are" if who.is_plural else "When it flags a case, it is"
        text += f" {when} right {PERCENT.value(precision)} of the time (precision)."
    auc = results.one("auc", model=quoted.model, value=ANY)
    return text + (f" Its AUC is {DECIMAL.value(auc)}." if auc else "")


def _without_error_rates(results: Results) -> Claim:
    """Return the claim that the error rates are unknown, with the reason and any AUC.

    The reason is that nearly all rows with an outcome got one decision, or else privacy. Its findings are
    copies of the published AUCs, without verdicts.
    """
    words = results.words
    unmeasured = results.one("accuracy", verdict="not_applicable")
    if unmeasured:
        title = "The audit cannot tell how often the decisions are wrong."
        text = "Nearly all rows with an outcome got the same decision."
    else:
        title = "The error rates are withheld."
        text = f"They are {WHY_WITHHELD}."
    aucs = sorted(results.find("auc", value=ANY), key=size)
    if aucs:
        opening = "Where the outcome is known, the" if words.lacks_outcomes else "The"
        text += f" {opening} AUC is {words.across(DECIMAL, aucs)}."
    # Their verdicts have a claim of their own.
    return Claim(title, text, [auc.updated(verdict=None) for auc in aucs])


def overview(results: Results) -> Table:
    """Return a table of the main metrics, with a column for each model.

    Only the metrics that some model has get a row.
    """
    words = results.words
    is_prediction = words.has_outcome and not words.is_recorded
    share = "Predicted" if is_prediction else "Share with the decision"
    names = {
        "true_positive_rate": f"Sensitivity: {words.positive} cases found",
        "specificity": f"Specificity: {words.negative} cases not flagged",
        "precision": "Precision (PPV): flags that are correct",
        "npv": f"Negative predictive value (NPV): unflagged cases that really are {words.negative}",
        "auc": "AUC (guessing gives 0.5)",
        "false_positive_rate": f"False positive rate: {words.negative} cases flagged",
        "accuracy": "Accuracy",
        "brier": "Brier score (lower is better)",
        "selection_rate": f"{share} {words.positive}" + (" (flagged)" if words.has_outcome else ""),
        "threshold": "Threshold",
    }

    def show(finding: Finding) -> Entry:
        if finding.metric == "threshold":
            return Entry(words.threshold(words.card(finding.model)))
        if finding.text:
            return Entry("", verdict=badge(finding))
        if isinstance(finding.detail, Majority):
            always = "choosing" if words.is_recorded else "predicting"
            baseline = f"always {always} {common_outcome(results, finding.model)}: {majority(finding)}"
            return entry(finding, PERCENT, baseline)
        if finding.metric in COMPLEMENTS and finding.value is not None:
            rest = f"{PERCENT.value(_complement(finding))} {COMPLEMENTS[finding.metric]}"
            return entry(finding, PERCENT, rest)
        return entry(finding, DECIMAL if finding.metric in ("auc", "brier") else PERCENT)

    return side_by_side(results, results.find(*names), lambda finding: names[finding.metric], show)


def confusion(results: Results) -> Table:
    """Return a table of the four counts of each model's confusion matrix."""
    words = results.words

    def label(finding: Finding) -> str:
        is_positive, is_flagged = CELLS[finding.metric]
        truth = words.positive if is_positive else words.negative
        kind = capitalised(finding.metric.replace("_", " "))
        return f"{kind}: actually {truth}, {'flagged' if is_flagged else 'not flagged'}"

    notes = {"estimated under censoring": words.domain.counts.censored, "weighted": words.weighted}
    return side_by_side(
        results,
        results.find(*CELLS),
        label,
        lambda finding: Entry(COUNT.value(finding), finding=finding),
        "Held-out rows" + next((f", {note}" for note, applies in notes.items() if applies), ""),
    )


def _precisions(results: Results) -> list[float]:
    """Return the precisions along the first model's curve that was published, or an empty list."""
    plots = (results.artifacts[card.name].plot for card in results.models)
    return next((plot["precision"] for plot in plots if plot), [])


def _roc(results: Results) -> Chart | None:
    """Return the ROC curves with their operating points, or None if no model has a curve."""
    if not _precisions(results):
        return None
    return curves(
        results,
        "false_positive_rate",
        "true_positive_rate",
        f"ROC curve. {_about_markers(results)}The dashed line is guessing",
        "false positive rate",
        "sensitivity",
        [0, 1],
    )


def precision_recall(results: Results) -> Chart | None:
    """Return the precision-recall curves with their operating points, or None if no model has a curve."""
    if not (precisions := _precisions(results)):
        return None
    # With every row flagged, the precision is the base rate.
    base_rate = precisions[-1]
    return curves(
        results,
        "true_positive_rate",
        "precision",
        f"Precision-recall curve. {_about_markers(results)}The dashed line is guessing",
        "sensitivity (recall)",
        "precision",
        [base_rate, base_rate],
    )


def _about_markers(results: Results) -> str:
    """Return a sentence and a space that explain the operating points, or "" if none is drawn."""
    has_markers = results.find("true_positive_rate", value=ANY)
    return "A large marker shows the threshold in use (the operating point). " if has_markers else ""


def _auc_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's AUC.

    It is "not tested" without one. A warning replaces the interval if the model may have seen these rows.
    """
    if not (auc := results.one("auc", model=model)):
        return NOT_TESTED
    notes = tuple(filter(None, [DECIMAL.interval(auc)]))
    return flattered(results, model, Entry(DECIMAL.value(auc), notes, badge(auc), finding=auc))


def _sensitivity_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's sensitivity, with any verdict on its decisions.

    It is "not tested" if the model has no such finding.
    """
    if not (recall := results.one("true_positive_rate", model=model)):
        return NOT_TESTED
    notes = () if recall.value is None else (f"of {results.words.positive} cases",)
    return Entry(PERCENT.value(recall), notes, gravest(results.find("accuracy", model=model)), finding=recall)


def _selection_rate_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's selection rate.

    It has a badge if nearly all rows get the same decision. Raises IndexError if the model has no such
    finding.
    """
    rate = results.find("selection_rate", model=model)[0]
    alarm = gravest(results.find("one_decision", model=model))
    return Entry(PERCENT.value(rate), (results.words.positive,), alarm, finding=rate)


SCORECARD = [
    Question("How many cases does it find? (sensitivity)", _sensitivity_cell, tasks=tasks_of("binary")),
    Question(
        "How well does it rank cases? (AUC)",
        _auc_cell,
        tasks=tasks_of("binary"),
        applies_to=lambda _, card: card.has_scores,
    ),
    Question("How often is each decision made?", _selection_rate_cell, tasks=tasks_of("no_outcome")),
]
