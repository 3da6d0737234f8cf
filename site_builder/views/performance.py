"""How good the scores and the decisions are."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.badges import badge, gravest, is_problem
from auditfolio.site_builder.headlines import (
    MOOT,
    SUMMARY,
    UNSOUND,
    Headline,
)
from auditfolio.site_builder.results import ANY, Results, position
from auditfolio.site_builder.scorecard import Question
from auditfolio.site_builder.sketches import Sketch, against, among, by_model, peers
from auditfolio.site_builder.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    COUNT,
    DECIMAL,
    PERCENT,
    WHY_WITHHELD,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.performance import AUC_LEAD, BACKWARDS, Majority, Rivals

CELLS = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "false_positives": (False, True),
    "true_negatives": (False, False),
}
NAMES = {"auc": "AUC", "brier": "Brier score"}


def describe(finding: Finding, words: Words) -> str:
    model, rows, positive, share = (
        words.model(finding.model),
        words.rows,
        words.positive,
        PERCENT.full(finding),
    )
    if finding.metric == "auc_lead":
        return _lead(finding, words)
    if finding.withheld:
        if finding.metric == "one_decision":
            return f"{model} gives nearly all {rows} one decision, so no fairness test can pass."
        name = NAMES.get(finding.metric, finding.metric.replace("_", " "))
        return f"The {'number of ' * (finding.metric in CELLS)}{name} of {model} is {WHY_WITHHELD}."
    if finding.metric in CELLS:
        truth, decision = (positive if side else words.negative for side in CELLS[finding.metric])
        return (
            f"{model} predicts {decision} for {COUNT.value(finding)} held-out {rows} whose outcome was "
            f"{truth}."
        )
    if finding.value is None:
        return f"{model} predicts {positive} for no held-out {rows}, so it has no precision."
    match finding.metric:
        case "one_decision":
            decision, most = (
                (positive, finding.value) if finding.value > 0.5 else (words.negative, 1 - finding.value)
            )
            return (
                f"{model} predicts {decision} for {PERCENT.number(most)} of {rows}, so its decisions say "
                "almost nothing and no fairness test can pass; check its threshold."
            )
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
            return (
                f"{model} is right for {share} of {rows}, where always predicting the commoner outcome "
                f"gives {majority}."
            )
        case "threshold":
            return f"{model} predicts {positive} {words.rule(words.card(finding.model))}."
        case "selection_rate":
            return f"{model} predicts {positive} for {share} of {rows}."
        case "precision":
            return f"Of the {rows} that {model} predicts {positive}, {share} had that outcome."
        case "calibration":
            chance = PERCENT.number(position(finding))
            return (
                f"Of the {rows} to which {model} gives about a {chance} chance of {positive}, {share} had "
                "that outcome."
            )
    truth = positive if finding.metric == "true_positive_rate" else words.negative
    return f"{model} predicts {positive} for {share} of the {rows} whose outcome was {truth}."


def _lead(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if finding.withheld or not isinstance(finding.detail, Rivals):
        figures = f"The lead of {model} over cross-validation on these rows is {WHY_WITHHELD}."
    else:
        own, rival = (
            DECIMAL.number(auc, 2) for auc in (finding.detail.auc, finding.detail.cross_validated_auc)
        )
        figures = f"{model} has an AUC of {own}, where cross-validation on the same rows reaches {rival}."
    if finding.verdict != "suspect":
        return figures
    return (
        f"{model} is too good to be believed: it was probably fitted on the rows that judge it, which "
        f"would flatter every figure here. {figures} Audit it on rows that it never saw."
    )


def alarms(results: Results) -> list[Finding]:
    return list(filter(is_problem, results.find("one_decision", AUC_LEAD.name)))


def answer(results: Results) -> str:
    alike = [describe(finding, results.words) for finding in alarms(results)]
    return " ".join([*alike, ranking(results)])


def ranking(results: Results) -> str:
    words, aucs = results.words, results.find("auc", value=ANY)
    unknown = [describe(auc, words) for auc in results.find("auc", withheld=True)]
    if not aucs:
        return " ".join(unknown)
    several = words.models(auc.model for auc in aucs) if unknown else "the models"
    subject, their = (several, "their") if len(aucs) > 1 else (words.model(aucs[0].model), "its")
    parts = []
    recalls, precise = (results.find(name, value=ANY) for name in ("true_positive_rate", "precision"))
    if [finding.model for finding in precise] == [auc.model for auc in aucs]:
        who = f"From best to worst, {subject} miss" if len(aucs) > 1 else f"{subject} misses"
        missed = PERCENT.between((1 - recall.figure for recall in recalls), 0)
        wrong = PERCENT.between((1 - precision.figure for precision in precise), 0)
        parts.append(
            f"{who} {missed} of the "
            f"{words.positive} cases, and {wrong} of {their} {words.positive} predictions are wrong."
        )
    owner = f"{their.capitalize()} AUC" if parts else f"The AUC of {subject}"
    values = DECIMAL.between(auc.figure for auc in aucs)
    ranks = f"{owner} is {values}, where guessing gives 0.5 and perfect ranking 1"
    if backwards := [auc.model for auc in aucs if auc.verdict == BACKWARDS.name]:
        named = words.models(backwards)
        ranks += f"; for {named} that is worse than guessing, so the scores may run the other way"
    return " ".join([*parts, f"{ranks}.", *unknown])


def overview(results: Results) -> Table:
    words = results.words
    names = {
        "auc": "AUC",
        "brier": "Brier score (lower is better)",
        "accuracy": "Decisions that are right",
        "threshold": "Threshold",
        "selection_rate": f"Predicted {words.positive}",
        "precision": "Of those, right (precision)",
        "true_positive_rate": f"{words.positive} cases found (true positive rate)",
        "false_positive_rate": f"{words.negative} cases flagged (false positive rate)",
    }

    def show(finding: Finding) -> Entry:
        if finding.metric == "threshold":
            return Entry(words.threshold(words.card(finding.model)))
        if isinstance(finding.detail, Majority):
            return entry(finding, PERCENT, f"one answer for all: {PERCENT.number(finding.detail.majority)}")
        return entry(finding, DECIMAL if finding.metric in ("auc", "brier") else PERCENT)

    return side_by_side(results, results.find(*names), lambda finding: names[finding.metric], show)


def confusion(results: Results) -> Table:
    words = results.words

    def label(finding: Finding) -> str:
        truth, decision = (words.positive if side else words.negative for side in CELLS[finding.metric])
        return f"Was {truth}, predicted {decision} ({finding.metric.replace('_', ' ')})"

    return side_by_side(
        results,
        results.find(*CELLS),
        label,
        lambda finding: Entry(COUNT.value(finding), finding=finding),
        "Held-out rows",
    )


def calibration(results: Results) -> str:
    points = results.find("calibration")
    inside = sum(
        point.low is not None and point.high is not None and point.low <= position(point) <= point.high
        for point in points
    )
    return (
        f"The predicted chance lies within the interval of the real rate in {inside} of {len(points)} bands "
        "of scores"
    )


def headlines(results: Results) -> Iterator[Headline]:
    for finding in alarms(results):
        yield Headline(MOOT, badge(finding), describe(finding, results.words))
    # An AUC has a verdict only if it is not shown to be better than guessing.
    verdict = gravest(results.find("auc"))
    yield Headline(UNSOUND if verdict else SUMMARY, verdict, ranking(results) + results.left_out)


def _ranks(results: Results, model: str) -> Entry:
    auc = results.find("auc", model=model)[0]
    for lead in filter(is_problem, results.find(AUC_LEAD, model=model)):
        return Entry(DECIMAL.value(auc), ("probably fitted on these rows",), badge(lead))
    return Entry(DECIMAL.value(auc), tuple(filter(None, [DECIMAL.interval(auc)])), badge(auc), finding=auc)


def _misses(results: Results, model: str) -> Entry:
    recall = results.find("true_positive_rate", model=model)[0]
    if recall.value is None:
        return Entry(PERCENT.value(recall))
    return Entry(PERCENT.number(1 - recall.value, 0), (f"of {results.words.positive} cases",))


SCORECARD = [
    Question("How well does it rank cases? (AUC)", _ranks),
    Question("How many cases does it miss?", _misses),
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    caption, detail = f"AUC{among(finding, results)}", finding.detail
    if isinstance(detail, Rivals):
        return against(
            caption,
            DECIMAL,
            (results.words.model(finding.model), detail.auc),
            ("cross-validation", detail.cross_validated_auc),
        )
    if finding.metric == "auc":
        return by_model(caption, DECIMAL, peers(finding, results), results)
    share = f"Share predicted {results.words.positive}{among(finding, results)}"
    return by_model(share, PERCENT, peers(finding, results), results)
