from collections import Counter

from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import CHANGE, PERCENT, RATIO, WHY_WITHHELD, counted, is_withheld, listed
from auditfolio.site_builder.results import ANY, Results, grouped, size
from auditfolio.site_builder.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.words import Words

TESTS = {
    "group_fairness": "Group fairness",
    "predictive_parity": "Predictive parity",
    "equal_opportunity": "Equal opportunity",
    "predictive_equality": "Predictive equality",
    "conditional_frequencies": "Conditional frequencies",
}
RATES = {
    "group_fairness": "selection_rate",
    "predictive_parity": "precision",
    "equal_opportunity": "true_positive_rate",
    "predictive_equality": "false_positive_rate",
}
JUDGED = (*TESTS, "impact_ratio", "causal_discrimination")
VERDICTS = {
    "disparity": "a disparity",
    "within_tolerance": "within tolerance",
    "inconclusive": "inconclusive",
    "too_few": "too few rows for a verdict",
}
WHY_NOT = {
    "scores_only": "only scores were supplied",
    "no_input": (
        "that column is not an input; that is no evidence of fairness, since other features can be proxies "
        "for it"
    ),
    "one_group": "the held-out rows have only one named group",
}


def measure(metric: str, words: Words) -> str:
    positive = words.positive
    return {
        "selection_rate": f"the share predicted {positive}",
        "precision": f"the share of {positive} predictions that are right",
        "true_positive_rate": f"the share of real {positive} cases that are found",
        "false_positive_rate": f"the share of real {words.negative} cases wrongly predicted {positive}",
        "base_rate": f"the share whose outcome was {positive}",
        "conditional_frequencies": f"the rate of {positive}, adjusted to equal scores,",
    }[RATES.get(metric, metric)]


def describe(finding: Finding, words: Words) -> str:
    model, detail, attribute = words.model(finding.model), finding.detail, words.label(finding.feature)
    members = words.members(finding.feature, finding.group)
    verdict = f": {VERDICTS[finding.verdict]}" if finding.verdict in VERDICTS else ""
    verdict += ", because nearly all get one decision" if detail.get("one_decision") else ""
    if finding.metric == "causal_discrimination":
        if finding.value is None:
            return f"The {attribute} cannot be changed to test {model}, because {WHY_NOT[detail['why']]}."
        return (
            f"Changing only the {attribute}, to at least one other group, changes the decision of {model} "
            f"for {PERCENT.full(finding)} of {words.rows}{verdict}."
        )
    reference = f"“{words.group(finding.feature, detail.get('reference'))}”"
    if finding.metric == "score_shift":
        return (
            f"Changing only the {attribute} from {reference} to "
            f"“{words.group(finding.feature, finding.group)}” moves the chance of {words.positive} from "
            f"{model} by {CHANGE.full(finding)} on average."
        )
    if is_withheld(finding):
        if "direction" in detail:
            return f"For {model}, {_direction(finding, words)}{verdict}. The figures are {WHY_WITHHELD}."
        name = finding.metric.replace("_", " ")
        subject = f"figures of the {name} test for" if finding.metric in TESTS else f"{name} of"
        verb = "are" if finding.metric in TESTS else "is"
        result = f" The result{verdict}." if verdict and finding.metric in JUDGED else ""
        return f"For {model}, the {subject} {members} {verb} {WHY_WITHHELD}.{result}"
    if finding.metric == "impact_ratio" and finding.value is None and finding.verdict != "too_few":
        return (
            f"{model} never predicts {words.favourable} for the large groups, so {members} have no impact "
            "ratio."
        )
    if finding.value is None:
        name = finding.metric.replace("_", " ")
        return (
            f"For {model}, there are too few rows to give the {name} of {members} (n = {finding.n or 0:,})."
        )
    if finding.metric == "outcome_rate":
        return (
            f"In score band {finding.at} of {model}, {PERCENT.full(finding)} of {members} had the outcome "
            f"{words.positive}."
        )
    if finding.metric == "impact_ratio":
        if finding.group == detail["reference"]:
            return (
                f"Of the named groups of 30 rows or more, {model} predicts {words.favourable} most often "
                f"for {members} ({PERCENT.number(detail['rate'], 0)}), so their impact ratio is 1."
            )
        return (
            f"{model} predicts {words.favourable} for {PERCENT.number(detail['rate'], 0)} of {members} and "
            f"{PERCENT.number(detail['reference_rate'], 0)} of {reference}, an impact ratio of "
            f"{RATIO.full(finding)}{verdict}."
        )
    if finding.metric not in TESTS:
        return (
            f"For {model}, among {members}, {measure(finding.metric, words)} is "
            f"{PERCENT.full(finding)}{verdict}."
        )
    places = CHANGE.places(finding)
    ratio = ""
    if detail["ratio"] is not None:
        ratio = (
            " and a ratio of "
            f"{detail['ratio']:.2f}{' between the remainders' if detail['ratio_of_complements'] else ''}"
        )
    return (
        f"For {model}, {measure(finding.metric, words)}{_band(finding)} is "
        f"{PERCENT.number(detail['rate'], places)} among {members} and "
        f"{PERCENT.number(detail['reference_rate'], places)} among {reference}, a gap of "
        f"{CHANGE.full(finding)}{ratio}{verdict}."
    )


def _band(finding: Finding) -> str:
    return f" (in score band {finding.at} of {finding.detail['bands']})" if finding.at else ""


def _compared(finding: Finding, words: Words) -> str:
    if finding.metric == "impact_ratio":
        return f"the share predicted {words.favourable}"
    return measure(finding.metric, words) + _band(finding)


def _direction(finding: Finding, words: Words) -> str:
    """All that may be said of a disparity whose figures are withheld."""
    return (
        f"{_compared(finding, words)} is {finding.detail['direction']} among "
        f"{words.members(finding.feature, finding.group)} than among "
        f"“{words.group(finding.feature, finding.detail['reference'])}”"
    )


def disparities(results: Results, **fields: object) -> list[list[Finding]]:
    """Each disparity once, with the models that show it: the most widely shared, then the largest."""
    found = results.find(*JUDGED, verdict="disparity", **fields)
    groups = grouped(
        found,
        lambda item: (
            item.feature,
            item.group,
            item.metric,
            item.at,
            item.detail.get("reference"),
            item.detail["direction"] if is_withheld(item) else (item.value or 0) > 0,
        ),
    )

    def weight(group: list[Finding]) -> tuple[bool, int, float]:
        first = group[0]
        gap = 1 - size(first) if first.metric == "impact_ratio" and not is_withheld(first) else size(first)
        return first.feature in results.words.columns, len(group), gap

    return sorted(groups.values(), key=weight, reverse=True)


def state(results: Results, group: list[Finding]) -> str:
    """One disparity, for all the models that show it."""
    words, first = results.words, group[0]
    models = f"For {words.models(finding.model for finding in group)}"
    if first.metric == "causal_discrimination":
        return (
            f"{models}, changing only the {words.label(first.feature)}, to at least one other group, "
            f"changes the decision for {PERCENT.span(group)} of {words.rows}."
        )
    if is_withheld(first):
        return f"{models}, {_direction(first, words)}. The figures are {WHY_WITHHELD}."
    places = min(map(CHANGE.places, group)) if first.metric in TESTS else 0
    ours, theirs = (
        PERCENT.between((finding.detail[side] for finding in group), places)
        for side in ("rate", "reference_rate")
    )
    what = _compared(first, words)
    text = (
        f"{models}, {what} is {ours} among {words.members(first.feature, first.group)}, against {theirs} "
        f"among “{words.group(first.feature, first.detail['reference'])}”"
    )
    if first.metric == "impact_ratio":
        return f"{text}: an impact ratio of {RATIO.span(group)}."
    if first.metric == "group_fairness":
        real = [
            results.one("base_rate", feature=first.feature, group=label)
            for label in (first.group, first.detail["reference"])
        ]
        text += f" (the real rates are {listed(PERCENT.number(rate.value, places) for rate in real if rate)})"
    return f"{text}."


def tally(results: Results, **fields: object) -> str:
    counts = Counter(
        finding.verdict for finding in results.find(*JUDGED, **fields) if finding.verdict in VERDICTS
    )
    names = {"disparity": "with a disparity", "too_few": "with too few rows"}
    parts = [
        f"{counts[verdict]:,} {names.get(verdict, name)}"
        for verdict, name in VERDICTS.items()
        if counts[verdict]
    ]
    return f"{counted(counts.total(), 'test')}: {listed(parts)}" if parts else "no test that could be run"


def answer(results: Results, **fields: object) -> str:
    words, found = results.words, disparities(results, **fields)
    features = attributes(results) if not fields else [str(fields["feature"])]
    named = [name for name in features if name in words.columns] or features
    if not found:
        return (
            f"No test found a disparity by {listed(map(words.label, named), 'or')}. That does not show that "
            f"a model is fair. There are {tally(results, **fields)}."
        )
    affected = dict.fromkeys(words.label(group[0].feature) for group in found)
    opening = "" if fields else f"The tests found a disparity by {listed(affected)}. "
    return f"{opening}{state(results, found[0])} There are {tally(results, **fields)}."


def attributes(results: Results) -> list[str]:
    return list(dict.fromkeys(finding.feature or "" for finding in results.find("selection_rate")))


def gap_title(results: Results, feature: str, test: str) -> str:
    words = results.words
    reference = results.find(test, feature=feature)[0].detail["reference"]
    found = results.find(test, feature=feature, verdict="disparity")
    groups = dict.fromkeys(f"“{words.group(feature, finding.group)}”" for finding in found)
    verdict = f"A disparity for {listed(groups)}" if found else "No disparity shown"
    return f"{verdict} in {measure(test, words).rstrip(',')}, against “{words.group(feature, reference)}”"


def gravest(results: Results, **fields: object) -> Entry:
    counts = Counter(item.verdict for item in results.find(*JUDGED, **fields) if item.verdict in VERDICTS)
    verdict = next(
        (word for word in ("disparity", "inconclusive", "too_few", "within_tolerance") if counts[word]), None
    )
    return (
        Entry("", (f"{counts[verdict]} of {counted(counts.total(), 'test')}",), verdict)
        if verdict
        else NOT_TESTED
    )


def overview(results: Results) -> Table:
    firsts = [
        group[0]
        for group in grouped(results.find("selection_rate"), lambda item: (item.feature, item.model)).values()
    ]
    return side_by_side(
        results,
        firsts,
        "feature",
        lambda item: gravest(results, feature=item.feature, model=item.model),
        "Attribute",
    )


def switches(results: Results, feature: str) -> Table:
    words = results.words

    def label(finding: Finding) -> str:
        if finding.metric == "causal_discrimination":
            return "Decisions that change"
        start, end = (words.group(feature, name) for name in (finding.detail["reference"], finding.group))
        return f"Chance of {words.positive}, in points, from {start} to {end}"

    found = results.find("causal_discrimination", "score_shift", feature=feature)
    return side_by_side(
        results, found, label, lambda finding: entry(finding, CHANGE if finding.group else PERCENT)
    )


def untested(results: Results, feature: str) -> list[str]:
    words = results.words
    skipped = grouped(
        results.find("causal_discrimination", feature=feature, why=ANY), lambda finding: finding.detail["why"]
    )
    return [
        f"Not tested for {words.models(item.model for item in group)}: {WHY_NOT[why]}."
        for why, group in skipped.items()
    ]
