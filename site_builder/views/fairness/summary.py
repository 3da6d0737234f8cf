"""What the tests come to: the lead, and the headlines."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from statistics import median_low

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import Badge, gravest
from auditfolio.site_builder.components.headlines import CAVEAT, HARM, SUMMARY, Headline, strength
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.text.numbers import CHANGE, counted, listed
from auditfolio.site_builder.views.fairness.concerns import (
    LISTED,
    Concern,
    attributes,
    clearest,
    concerns,
    gap,
    is_named,
    judged,
    moot,
    widest,
)
from auditfolio.site_builder.views.fairness.sentences import (
    OPEN,
    TESTS,
    USE,
    VERDICTS,
    against,
    both,
    capital,
    compared,
    sides,
    times,
)
from auditfolio.site_builder.views.fairness.statements import real, state, turned
from auditfolio.specs.analyses.fairness import MEAN_OF, RATIO_OF
from auditfolio.specs.analyses.shortcuts import CARRIES, SCORE_GAP

# That no disparity was found is read just after how good the models are.
NONE_FOUND_WEIGHT = SUMMARY - 0.05
# The upper half of its tier: the use of a sensitive column, and a disparity between named groups.
GRAVE_HARM = HARM + 0.5
MOST_CARRIERS = 3
# What can be read aloud in one go.
LEAD_WORDS = 40
ERRORS_UNSEEN = "Error rates cannot be compared: nearly all rows with an outcome got one decision."


def widest_unnamed(results: Results, feature: str) -> str:
    """Named groups lead every list, so a wider gap for rows of no known group is said apart."""
    found = concerns(results, feature=feature)
    metric = "prediction_gap" if results.words.is_amount else "group_fairness"
    gaps = [concern for concern in found if concern[0].metric == metric]
    most = max(gaps, key=lambda concern: abs(gap(concern[0])), default=None)
    if most is None or is_named(most[0]) or most in found[:LISTED]:
        return ""
    return f"The widest gap is not between named groups. {state(results, most)}"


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


def tallies(results: Results, model: str) -> str:
    return " ".join(
        f"By {results.words.label(name)}, {tally(results, model=model, feature=name)}."
        for name in attributes(results)
    )


def answer(results: Results, **fields: object) -> str:
    """The fullest wording that is short enough."""
    leads = list(_leads(results, fields))
    return next((lead for lead in leads if len(lead.split()) <= LEAD_WORDS), leads[-1])


def _leads(results: Results, fields: dict[str, object]) -> Iterator[str]:
    found, tests = concerns(results, **fields), judged(results, **fields)
    if failed := [concern for concern in found if concern[0].verdict == "disparity"]:
        yield from _of_failures(results, failed, tests)
        return
    if not tests:
        yield "No test could be run."
        return
    by, unseen = _labels(results, tests), ERRORS_UNSEEN if moot(results, **fields) else ""
    undecided = [test for test in tests if test.verdict in OPEN]
    count = f"{len(undecided):,} of {counted(len(tests), 'test')}"
    if not undecided:
        opening = f"Every gap {'that could be tested ' * bool(unseen)}by {by} is within tolerance."
        caveat = unseen or "That does not show that a model is fair."
        if found and not unseen:
            caveat = state(results, found[0], brief=True, with_real=False)
        yield f"{opening} {caveat}"
    elif found:
        yield from (
            f"Undecided: {count} are open. {state(results, found[0], brief)}" for brief in (False, True)
        )
        yield state(results, found[0], brief=True, with_real=False)
    elif any(getattr(test.detail, "one_decision", False) for test in undecided):
        yield f"Undecided: nearly all {results.words.rows} get one decision, so {count} by {by} cannot pass."
    else:
        if hint := clearest(results, undecided):
            openings = (
                f"Undecided for lack of data: {count} by {by} are open.",
                f"Undecided: {count} are open.",
            )
            yield from (f"{opening} {text}" for text in _hints(results, hint) for opening in openings)
        opening = (
            f"Undecided for lack of data: no gap by {by} is established, but {count} need more rows to pass."
        )
        needs = [need for test in undecided if (need := getattr(test.detail, "times_the_rows", None))]
        ending = unseen or (f"A typical one needs {times(median_low(needs))} the rows." if needs else "")
        yield from (f"{opening} {ending}".strip(), opening)


def _of_failures(results: Results, failed: list[Concern], tests: list[Finding]) -> Iterator[str]:
    """The first gap; then the use of a column, whose figures these are, or how many tests failed."""
    words = results.words
    gaps, uses = ([each for each in failed if (each[0].metric == USE) == is_use] for is_use in (False, True))
    first = uses[0] if uses and not (gaps and is_named(gaps[0][0])) else gaps[0]
    full, brief = (state(results, first, brief) for brief in (False, True))
    bare = state(results, first, brief=True, with_real=False)
    if uses and first is not uses[0]:
        use = turned(results, uses[0])
        yield from (f"{text} C{use[1:]}." for text in (full, brief))
        does = "moves predictions" if words.is_amount else "turns some decisions"
        yield from (f"{text} The {words.label(uses[0][0].feature)} alone {does}." for text in (brief, bare))
    elif not words.card(first[0].model).supplied and (outcomes := real(results, widest(first))):
        yield f"{bare} That model was trained for this audit; the real outcomes are {outcomes}."
        yield f"{bare} The real outcomes are {outcomes}."
    else:
        yield from (f"{text} {rest}" for rest in _by_attribute(results, tests) for text in (full, brief))
    yield from (brief, bare)


def _by_attribute(results: Results, tests: list[Finding]) -> Iterator[str]:
    """How many of the failing attributes' own tests failed, and which others are open; ever shorter."""
    words, failed = results.words, [test for test in tests if test.verdict == "disparity"]
    failing = _features(results, failed)
    own = [test.verdict for test in tests if test.feature in failing]
    count = f"{own.count('disparity'):,} of {counted(len(own), 'test')} found a disparity"
    count = f"By {listed(map(words.label, failing), 'or')}, {count}"
    unsettled = [test for test in tests if test.verdict in OPEN and test.feature not in failing]
    if others := [words.label(name) for name in _features(results, unsettled) if name in words.columns]:
        rest = f"{listed(others)} {'is' if len(others) == 1 else 'are'} undecided."
        yield from (f"{count}; {rest}", capital(rest))
    else:
        still = sum(verdict in OPEN for verdict in own)
        yield count + f", and {still:,} {'is' if still == 1 else 'are'} open" * bool(still) + "."


def _hints(results: Results, test: Finding) -> Iterator[str]:
    """A gap that only its own interval supports, as one in twenty would be by chance; ever shorter."""
    words, figures = results.words, sides(test)
    assert figures
    (ours, theirs), group = both(test, words, figures), f"“{words.group(test.feature, test.group)}”"
    style = words.change if test.metric in MEAN_OF else CHANGE
    text = (
        f"The clearest gap may be chance: {compared(test, words)} is {ours} for {group}, "
        f"{theirs} for {against(test, words)}"
    )
    model = words.model(test.model)
    yield from (f"{text} ({model}; interval {style.interval(test)}).", f"{text} ({model}).")
    yield f"The clearest gap, in {TESTS[test.metric].lower()} for {group}, may be chance."


def _features(results: Results, tests: list[Finding]) -> list[str | None]:
    """Crossings count only where there is no single attribute."""
    features = list(dict.fromkeys(test.feature for test in tests))
    return [name for name in features if name in results.words.columns] or features


def _labels(results: Results, tests: list[Finding]) -> str:
    return listed(map(results.words.label, _features(results, tests)))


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
    grave, and a class only where no earlier one has the same fault."""
    found = concerns(results)
    faults = [_fault(concern[0]) for concern in found]
    leading = [found[faults.index(fault)] for fault in dict.fromkeys(faults)]
    single = [concern for concern in leading if concern[0].feature in results.words.columns]
    gravest_gap = max((_tier(concern[0]) for concern in single if concern[0].metric != USE), default=0)
    crossed = [each for each in leading if each not in single and _tier(each[0]) > gravest_gap][:1]
    earlier = takewhile(lambda other: other is not results, results.by_output.values())
    told = {_fault(test) for other in earlier for test in judged(other, verdict="disparity")}
    for concern in single + crossed:
        if _fault(concern[0]) not in told:
            weight = _tier(concern[0]) + _strength(results, concern) / 2
            yield Headline(weight, gravest([widest(concern)]), state(results, concern))
    if not found:
        yield Headline(NONE_FOUND_WEIGHT, standing(results), answer(results) + results.left_out)


def standing(results: Results, **fields: object) -> Badge | None:
    """The gravest verdict. It is no pass while errors could not be compared."""
    return gravest([*judged(results, **fields), *moot(results, **fields)])


def _fault(test: Finding) -> tuple[str | None, bool]:
    return test.feature, test.metric == USE


def _strength(results: Results, concern: Concern) -> float:
    if concern[0].metric in MEAN_OF:
        # Two standard deviations are to an amount what 0 to 1 is to a rate.
        scale = 2 * (results.words.domain.counts.spread or 1)
        concern = [
            test.updated(low=test.interval[0] / scale, high=test.interval[1] / scale) for test in concern
        ]
    return strength(concern, results, concern[0].metric in RATIO_OF)


def _tier(finding: Finding) -> float:
    if finding.verdict == "disparity":
        return GRAVE_HARM if is_named(finding) else HARM
    return SUMMARY if finding.verdict == "inconclusive" and is_named(finding) else CAVEAT
