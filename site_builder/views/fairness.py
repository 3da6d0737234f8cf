"""Whether groups are treated alike."""

from collections import Counter
from collections.abc import Iterator

from auditfolio.findings import UNKNOWN, Finding
from auditfolio.site_builder.badges import Badge, gravest
from auditfolio.site_builder.headlines import (
    HARM,
    SUMMARY,
    Headline,
    strength,
)
from auditfolio.site_builder.results import ANY, Results, grouped, size
from auditfolio.site_builder.scorecard import Question
from auditfolio.site_builder.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    COUNT,
    PERCENT,
    RATIO,
    WHY_WITHHELD,
    counted,
    listed,
    rows_behind,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.fairness import (
    RATE_OF,
    Comparison,
    Gap,
    NotSwitched,
    Rates,
    Switched,
)

TESTS = {
    "group_fairness": "Group fairness",
    "predictive_parity": "Predictive parity",
    "equal_opportunity": "Equal opportunity",
    "predictive_equality": "Predictive equality",
    "conditional_frequencies": "Conditional frequencies",
}
PRIVACY_NOTE = "Every verdict still rests on all rows."
# That no disparity was found is read just after how good the models are.
NONE_FOUND_WEIGHT = SUMMARY - 0.05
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
    }[RATE_OF.get(metric, metric)]


def describe(finding: Finding, words: Words) -> str:
    model, detail, attribute = words.model(finding.model), finding.detail, words.label(finding.feature)
    members = words.members(finding.feature, finding.group)
    verdict = f": {VERDICTS[finding.verdict]}" if finding.verdict in VERDICTS else ""
    verdict += (
        ", because nearly all get one decision"
        if isinstance(detail, Comparison | Switched) and detail.one_decision
        else ""
    )
    if finding.metric == "causal_discrimination":
        if isinstance(detail, NotSwitched):
            return f"The {attribute} cannot be changed to test {model}, because {WHY_NOT[detail.why]}."
        return (
            f"Changing only the {attribute}, to at least one other group, changes the decision of {model} "
            f"for {PERCENT.full(finding)} of {words.rows}{verdict}."
        )
    reference = f"“{words.group(finding.feature, _reference(finding))}”"
    if finding.metric == "score_shift":
        return (
            f"Changing only the {attribute} from {reference} to "
            f"“{words.group(finding.feature, finding.group)}” moves the chance of {words.positive} from "
            f"{model} by {CHANGE.full(finding)} on average."
        )
    if finding.withheld:
        if finding.direction:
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
        return f"For {model}, there are too few rows to give the {name} of {members}{rows_behind(finding)}."
    if finding.metric == "outcome_rate":
        return (
            f"In score band {finding.at} of {model}, {PERCENT.full(finding)} of {members} had the outcome "
            f"{words.positive}."
        )
    if finding.metric == "impact_ratio":
        assert isinstance(detail, Rates)
        if finding.group == detail.reference:
            return (
                f"Of the named groups of 30 rows or more, {model} predicts {words.favourable} most often "
                f"for {members} ({PERCENT.number(detail.rate, 0)}), so their impact ratio is 1."
            )
        return (
            f"{model} predicts {words.favourable} for {PERCENT.number(detail.rate, 0)} of {members} and "
            f"{PERCENT.number(detail.reference_rate, 0)} of {reference}, an impact ratio of "
            f"{RATIO.full(finding)}{verdict}."
        )
    if finding.metric not in TESTS:
        return (
            f"For {model}, among {members}, {measure(finding.metric, words)} is "
            f"{PERCENT.full(finding)}{verdict}."
        )
    assert isinstance(detail, Gap)
    places = CHANGE.places(finding)
    ratio = ""
    if detail.ratio is not None:
        ratio = (
            " and a ratio of "
            f"{detail.ratio:.2f}{' between the remainders' if detail.ratio_of_complements else ''}"
        )
    return (
        f"For {model}, {measure(finding.metric, words)}{_band(finding)} is "
        f"{PERCENT.number(detail.rate, places)} among {members} and "
        f"{PERCENT.number(detail.reference_rate, places)} among {reference}, a gap of "
        f"{CHANGE.full(finding)}{ratio}{verdict}."
    )


def _reference(finding: Finding) -> str | None:
    return finding.detail.reference if isinstance(finding.detail, Comparison) else None


def _band(finding: Finding[Comparison]) -> str:
    return f" (in score band {finding.at} of {finding.detail.bands})" if finding.at else ""


def _compared(finding: Finding, words: Words) -> str:
    if finding.metric == "impact_ratio":
        return f"the share predicted {words.favourable}"
    return measure(finding.metric, words) + _band(finding)


def _direction(finding: Finding, words: Words) -> str:
    """All that may be said of a disparity whose figures are withheld."""
    return (
        f"{_compared(finding, words)} is {finding.direction} among "
        f"{words.members(finding.feature, finding.group)} than among "
        f"“{words.group(finding.feature, finding.detail.reference)}”"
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
            _reference(item),
            item.direction if item.withheld else item.figure > 0,
        ),
    )

    def weight(group: list[Finding]) -> tuple[bool, int, float]:
        first = group[0]
        gap = 1 - size(first) if first.metric == "impact_ratio" and not first.withheld else size(first)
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
    if first.withheld:
        return f"{models}, {_direction(first, words)}. The figures are {WHY_WITHHELD}."
    places = min(map(CHANGE.places, group)) if first.metric in TESTS else 0
    ours = PERCENT.between((finding.detail.rate for finding in group), places)
    theirs = PERCENT.between((finding.detail.reference_rate for finding in group), places)
    what = _compared(first, words)
    text = (
        f"{models}, {what} is {ours} among {words.members(first.feature, first.group)}, against {theirs} "
        f"among “{words.group(first.feature, first.detail.reference)}”"
    )
    if first.metric == "impact_ratio":
        return f"{text}: an impact ratio of {RATIO.span(group)}."
    if first.metric == "group_fairness":
        real = [
            results.one("base_rate", feature=first.feature, group=label)
            for label in (first.group, first.detail.reference)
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
    reference = results.find(test, feature=feature)[0].detail.reference
    found = results.find(test, feature=feature, verdict="disparity")
    groups = dict.fromkeys(f"“{words.group(feature, finding.group)}”" for finding in found)
    verdict = f"A disparity for {listed(groups)}" if found else "No disparity shown"
    return f"{verdict} in {measure(test, words).rstrip(',')}, against “{words.group(feature, reference)}”"


def gap_entry(finding: Finding[Comparison]) -> Entry:
    """A gap, with the ratio of its two rates."""
    gap = finding.detail
    if not isinstance(gap, Gap) or gap.ratio is None:
        return entry(finding, CHANGE)
    ratio: Finding = Finding(metric="ratio", value=gap.ratio, low=gap.ratio_low, high=gap.ratio_high)
    star = "*" if gap.ratio_of_complements else ""
    return entry(finding, CHANGE, f"ratio{star} {RATIO.value(ratio)} ({RATIO.interval(ratio)})")


def tests_cell(results: Results, **fields: object) -> Entry:
    """The gravest verdict, and how many tests have it."""
    tests = [item for item in results.find(*JUDGED, **fields) if item.verdict in VERDICTS]
    if not (verdict := gravest(tests)):
        return NOT_TESTED
    count = sum(item.verdict == verdict for item in tests)
    return Entry("", (f"{count} of {counted(len(tests), 'test')}",), verdict)


def overview(results: Results) -> Table:
    firsts = [
        group[0]
        for group in grouped(results.find("selection_rate"), lambda item: (item.feature, item.model)).values()
    ]
    return side_by_side(
        results,
        firsts,
        "feature",
        lambda item: tests_cell(results, feature=item.feature, model=item.model),
        "Attribute",
    )


def switches(results: Results, feature: str) -> Table:
    words = results.words

    def label(finding: Finding) -> str:
        if finding.metric == "causal_discrimination":
            return "Decisions that change"
        start, end = (words.group(feature, name) for name in (finding.detail.reference, finding.group))
        return f"Chance of {words.positive}, in points, from {start} to {end}"

    found = results.find("causal_discrimination", "score_shift", feature=feature)
    return side_by_side(
        results, found, label, lambda finding: entry(finding, CHANGE if finding.group else PERCENT)
    )


def untested(results: Results, feature: str) -> list[tuple[Badge | None, str]]:
    words = results.words
    skipped = grouped(
        results.find("causal_discrimination", feature=feature, why=ANY), lambda finding: finding.detail.why
    )
    return [
        (gravest(group), f"Not tested for {words.models(item.model for item in group)}: {WHY_NOT[why]}.")
        for why, group in skipped.items()
    ]


def selection(results: Results, feature: str, model: str) -> Table:
    """Counts, selection rates and impact ratios, as a bias audit lists them."""
    words = results.words

    def cell(metric: str, group: str | None) -> Entry:
        finding = results.one(metric, feature=feature, model=model, group=group)
        if finding is None:
            return NOT_TESTED
        shown = entry(finding, RATIO if metric == "impact_ratio" else PERCENT)
        return Entry(
            shown.text, tuple(note for note in shown.notes if not note.startswith("n = ")), shown.verdict
        )

    metrics = ("selection_rate", "impact_ratio", "true_positive_rate", "false_positive_rate")
    rows = [
        (
            words.group(feature, item.group),
            [Entry(COUNT.number(_rows(item))), *(cell(metric, item.group) for metric in metrics)],
        )
        for item in results.find("selection_rate", feature=feature, model=model)
    ]
    header = [
        words.label(feature),
        "Rows",
        f"Predicted {words.positive}",
        "Impact ratio",
        "True positive rate",
        "False positive rate",
    ]
    return Table(header, rows)


def _rows(selection_rate: Finding) -> int:
    """All of the group's rows, with any that its figures set aside."""
    if selection_rate.n is None:
        raise ValueError("a selection rate has no count of rows")
    return sum(filter(None, (selection_rate.n, selection_rate.set_aside)))


def unknowns(results: Results) -> str:
    words = results.words
    counts = {item.feature: 0 for item in results.find("selection_rate") if item.feature in words.columns}
    counts |= {
        item.feature: _rows(item)
        for item in results.find("selection_rate")
        if (item.group or "").casefold() == UNKNOWN
    }
    return (
        "Held-out rows whose group is unknown: "
        f"{listed(f'{count:,} for {words.label(name)}' for name, count in counts.items())}."
    )


def headlines(results: Results) -> Iterator[Headline]:
    """One for each attribute. A crossing speaks only where no attribute does alone."""
    firsts = {group[0].feature: group for group in reversed(disparities(results))}
    single = {name: group for name, group in firsts.items() if name in results.words.columns}
    for group in (single or firsts).values():
        parity = 1 if group[0].metric == "impact_ratio" else 0
        yield Headline(HARM + strength(group, results, parity), gravest(group), state(results, group))
    if not firsts:
        yield Headline(NONE_FOUND_WEIGHT, None, answer(results) + results.left_out)


SCORECARD = [
    Question("Does it treat groups differently?", lambda results, model: tests_cell(results, model=model))
]
