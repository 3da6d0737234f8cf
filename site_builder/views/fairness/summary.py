"""What the tests come to: the lead, the headlines, and the list of concerns."""

from collections import Counter
from collections.abc import Iterator
from statistics import median_low

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.badges import gravest
from auditfolio.site_builder.headlines import CAVEAT, HARM, SUMMARY, Headline, strength
from auditfolio.site_builder.results import ANY, Results, grouped, ranked
from auditfolio.site_builder.text.numbers import CHANGE, PERCENT, POINTS, RATIO, counted, listed
from auditfolio.site_builder.views.fairness.sentences import (
    JUDGED,
    TESTS,
    VERDICTS,
    against,
    compared,
    direction,
    measure,
    times,
)
from auditfolio.specs.analyses.fairness import DECISIONS_SWITCHED, Rates
from auditfolio.specs.analyses.shortcuts import CARRIES, SCORE_GAP

# That no disparity was found is read just after how good the models are.
NONE_FOUND_WEIGHT = SUMMARY - 0.05
# The upper half of its tier: the use of a sensitive column, and a disparity between named groups.
GRAVE_HARM = HARM + 0.5
USE = "causal_discrimination"
# Who gets the decision is the plainest gap to read, so it speaks for the others.
OF_DECISIONS = ("group_fairness", "impact_ratio")
MOST_CARRIERS = 3
# Concerns that a page states for each attribute.
LISTED = 3

# One finding, as each of the models that show it has it.
Concern = list[Finding]


def attributes(results: Results) -> list[str]:
    return list(dict.fromkeys(finding.feature or "" for finding in results.find("selection_rate")))


def judged(results: Results, **fields: object) -> list[Finding]:
    return [finding for finding in results.find(*JUDGED, **fields) if finding.verdict in VERDICTS]


def concerns(results: Results, **fields: object) -> list[Concern]:
    """Disparities, then real gaps that are open, then other uses of a column. Within each, named groups
    and single attributes come first, then the most widely shared, then the largest."""
    found = [
        *results.find(*TESTS, verdict="disparity", **fields),
        *results.find(*TESTS, open_gap=ANY, **fields),
        *(
            item
            for item in results.find(USE, **fields)
            if item.value or getattr(item.detail, "moves_scores", 0)
        ),
    ]

    def identity(item: Finding) -> tuple[object, ...]:
        if item.metric == USE:
            return item.feature, item.verdict, bool(item.value)
        side = _gap(item) > 0 if isinstance(item.detail, Rates) else item.direction or item.detail.open_gap
        return item.feature, item.verdict, item.group, item.metric, item.at, item.detail.reference, side

    def weight(concern: Concern) -> tuple[float, ...]:
        first = concern[0]
        return (
            first.verdict == "disparity",
            first.verdict == "inconclusive",
            _is_named(first),
            first.feature in results.words.columns,
            first.metric in OF_DECISIONS,
            len(concern),
            abs(_gap(first)),
        )

    return sorted(grouped(found, identity).values(), key=weight, reverse=True)


def _gap(finding: Finding) -> float:
    detail = finding.detail
    return detail.rate - detail.reference_rate if isinstance(detail, Rates) else finding.value or 0


def _is_named(finding: Finding) -> bool:
    return is_named_group(finding.group or "")


def state(results: Results, concern: Concern) -> str:
    """One sentence, for all the models that show it."""
    words, first = results.words, concern[0]
    models = f"For {words.models(finding.model for finding in concern)}"
    if first.metric == USE:
        return f"{models}, {_use(results, concern)}."
    ending = ": a real gap, which may exceed the tolerance." if first.detail.open_gap else "."
    if first.withheld:
        return f"{models}, {direction(first, words)} (the figures are withheld){ending}"
    places = 0 if first.metric == "impact_ratio" else min(map(CHANGE.places, concern))
    ours = PERCENT.between((finding.detail.rate for finding in concern), places)
    theirs = PERCENT.between((finding.detail.reference_rate for finding in concern), places)
    text = (
        f"{models}, {compared(first, words)} is {ours} among {words.members(first.feature, first.group)}, "
        f"against {theirs} among {against(first, words)}"
    )
    if first.metric == "impact_ratio":
        text += f" (an impact ratio of {RATIO.span(concern)})"
    if first.metric == "group_fairness":
        labels = first.group, first.detail.reference
        real = [results.one("base_rate", feature=first.feature, group=label) for label in labels]
        if all(rate and rate.value is not None for rate in real):
            text += (
                f" (the real rates are {listed(PERCENT.number(rate.value, places) for rate in real if rate)})"
            )
        text += _consequence(results, concern)
    return text + ending


def _consequence(results: Results, concern: Concern) -> str:
    """Fewer flags can help a group or harm it, so the error that goes with them is named where it is
    shown."""
    first, words = concern[0], results.words
    is_lower = _gap(first) < 0
    errors = results.find(
        "equal_opportunity" if is_lower else "predictive_equality",
        feature=first.feature,
        group=first.group,
        verdict="disparity",
        value=ANY,
    )
    if not {item.model for item in concern} <= {
        item.model for item in errors if (_gap(item) < 0) == is_lower
    }:
        return ""
    error = f"{words.positive} cases are missed" if is_lower else "are flagged wrongly"
    return f"; among “{words.group(first.feature, first.group)}”, more {error}"


def _use(results: Results, concern: Concern) -> str:
    words, first = results.words, concern[0]
    change = f"changing only the {words.label(first.feature)}"
    permitted = ", a use that the study permits" if first.verdict == "permitted" else ""
    if not first.value:
        return f"{change} moves the scores, though it turned no decision here{permitted}"
    text = f"{change} turns the decision for {PERCENT.span(concern)} of {words.rows}"
    models = {finding.model for finding in concern}
    pairs = [pair for pair in results.find(DECISIONS_SWITCHED, feature=first.feature) if pair.model in models]
    # The net share that turns positive, in each model, for each pair.
    nets = {
        labels: [2 * pair.detail.to_positive - pair.figure for pair in same]
        for labels, same in grouped(pairs, lambda pair: (pair.group, pair.detail.reference)).items()
    }
    if agreed := {labels: sum(net) for labels, net in nets.items() if min(net) > 0 or max(net) < 0}:
        labels = max(agreed, key=lambda each: abs(agreed[each]))
        more, less = (
            words.group(first.feature, label) for label in labels[:: 1 if agreed[labels] > 0 else -1]
        )
        text += f", with {words.positive} likelier as “{more}” than as “{less}”"
    return text + permitted


def widest_unnamed(results: Results, feature: str) -> str:
    """Named groups lead every list, so a wider gap for rows of no known group is said apart."""
    gaps = [
        concern for concern in concerns(results, feature=feature) if concern[0].metric == "group_fairness"
    ]
    widest = max(gaps, key=lambda concern: abs(_gap(concern[0])), default=None)
    if widest is None or _is_named(widest[0]) or widest in concerns(results, feature=feature)[:LISTED]:
        return ""
    return f"The widest gap is not between named groups. {state(results, widest)}"


def tally(results: Results, **fields: object) -> str:
    counts = Counter(finding.verdict for finding in judged(results, **fields))
    names = {
        "disparity": "with a disparity",
        "too_few": "with too few rows",
        "permitted": "with a permitted use",
    }
    parts = [
        f"{counts[verdict]:,} {names.get(verdict, name)}"
        for verdict, name in VERDICTS.items()
        if counts[verdict]
    ]
    return f"{counted(counts.total(), 'test')}: {listed(parts)}" if parts else "no test that could be run"


def answer(results: Results, **fields: object) -> str:
    found, tests = concerns(results, **fields), judged(results, **fields)
    undecided = [test for test in tests if test.verdict in ("inconclusive", "too_few")]
    if failed := [concern for concern in found if concern[0].verdict == "disparity"]:
        gaps = [concern for concern in failed if concern[0].metric != USE]
        uses = [concern for concern in failed if concern[0].metric == USE]
        if gaps and uses:
            pair = [gaps[0], uses[0]] if _is_named(gaps[0][0]) else [uses[0], gaps[0]]
            return " ".join(state(results, concern) for concern in pair)
        features = list(dict.fromkeys(concern[0].feature for concern in failed))
        still = f", and {len(undecided):,} still open" if undecided else ""
        return (
            f"{state(results, failed[0])} There are {counted(len(tests), 'test')}: {sum(map(len, failed)):,} "
            f"with a disparity by {_labels(results, features, 'or')}{still}."
        )
    if not tests:
        return "No test could be run."
    by = _labels(results, list(dict.fromkeys(test.feature for test in tests)), "and")
    if not undecided:
        passed = f"Every gap by {by} is within tolerance."
        return f"{passed} {state(results, found[0]) if found else 'That does not show that a model is fair.'}"
    opening = (
        f"Undecided: by {by}, {len(undecided):,} of {counted(len(tests), 'test')} neither show a "
        "disparity nor rule one out"
    )
    if found:
        return f"{opening}. {state(results, found[0])}"
    return f"{opening}.{_room(results, undecided)}"


def _labels(results: Results, features: list[str | None], last: str) -> str:
    single = [name for name in features if name in results.words.columns]
    return listed(map(results.words.label, single or features), last)


def _room(results: Results, undecided: list[Finding]) -> str:
    """How large a gap the open tests allow, and the rows that would settle half of them."""
    bounded = [
        test
        for test in undecided
        if test.verdict == "inconclusive"
        and test.value is not None
        and test.metric in TESTS.keys() - {"impact_ratio"}
    ]
    if not bounded:
        return ""

    def reach(test: Finding) -> float:
        return max(map(abs, test.interval))

    columns = results.words.columns
    widest = max(
        bounded,
        key=lambda test: (_is_named(test), test.feature in columns, test.metric in OF_DECISIONS, reach(test)),
    )
    text = (
        f" The gap in {measure(widest.metric, results.words)} may be up to "
        f"{POINTS.between([reach(widest)], 0)}"
    )
    needs = [test.detail.times_the_rows for test in bounded if test.detail.times_the_rows]
    return f"{text}; a typical open test needs {times(median_low(needs))} the rows." if needs else f"{text}."


def carriers(results: Results, feature: str) -> str:
    """What the shortcuts analysis says carries the widest gap in scores. Nothing if that gap may be
    chance."""
    words, shortcuts = results.words, results.siblings.get("shortcuts")
    totals = shortcuts.find(SCORE_GAP, attribute=feature, output=results.output) if shortcuts else []
    real = [total for total in totals if total.interval[0] > 0 or total.interval[1] < 0]
    if not (shortcuts and real):
        return ""
    same = max(grouped(real, lambda total: (total.group, total.figure > 0)).values(), key=len)
    first, models = same[0], [total.model for total in same]
    parts = shortcuts.find(CARRIES, attribute=feature, group=first.group)
    widening = [part for part in parts if part.model in models and (part.value or 0) * first.figure > 0]
    names = list(dict.fromkeys(words.quoted(part.feature) for part in ranked(widening)))[:MOST_CARRIERS]
    if not names:
        return ""
    return (
        f"For {words.models(models)}, the gap in scores between “{words.group(feature, first.group)}” and "
        f"“{words.group(feature, first.detail.reference)}” is carried most by {listed(names)}."
    )


def headlines(results: Results) -> Iterator[Headline]:
    """For each attribute, its use and its first gap. A crossing speaks only where no attribute is as
    grave."""
    found = concerns(results)
    firsts = grouped((concern[0] for concern in found), lambda first: (first.feature, first.metric == USE))
    leading = [
        concern for concern in found if concern[0] is firsts[concern[0].feature, concern[0].metric == USE][0]
    ]
    single = [concern for concern in leading if concern[0].feature in results.words.columns]
    gravest_gap = max((_tier(concern[0]) for concern in single if concern[0].metric != USE), default=0)
    crossed = [each for each in leading if each not in single and _tier(each[0]) > gravest_gap][:1]
    for concern in single + crossed:
        parity = 1 if concern[0].metric == "impact_ratio" else 0
        weight = _tier(concern[0]) + strength(concern, results, parity) / 2
        yield Headline(weight, gravest(concern), state(results, concern))
    if not found:
        yield Headline(NONE_FOUND_WEIGHT, gravest(judged(results)), answer(results) + results.left_out)


def _tier(finding: Finding) -> float:
    if finding.verdict == "disparity":
        return GRAVE_HARM if _is_named(finding) else HARM
    return SUMMARY if finding.verdict == "inconclusive" and _is_named(finding) else CAVEAT
