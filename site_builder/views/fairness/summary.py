"""Summarise the fairness tests, in the page's opening sentences (its lead) and in headlines."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from statistics import median_low

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import Badge, gravest
from auditfolio.site_builder.components.weights import CAVEAT, HARM, SUMMARY, Headline, strength
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.text.deciding import first_that_fits
from auditfolio.site_builder.text.numbers import CHANGE, capitalised, counted, listed
from auditfolio.site_builder.views.fairness.concerns import (
    LISTED,
    Concern,
    attributes,
    clearest,
    concerns,
    find_tests,
    gap,
    is_named,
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
    compared,
    sides,
    times,
)
from auditfolio.site_builder.views.fairness.statements import real, state, use_effect
from auditfolio.specs.analyses.fairness import MEAN_OF, RATIO_OF
from auditfolio.specs.analyses.shortcuts import CARRIES, SCORE_GAP
from auditfolio.verdicts import VerdictName

# That no disparity was found is read just after how good the models are.
NONE_FOUND_WEIGHT = SUMMARY - 0.05
# The upper half of its tier: the use of a sensitive column, and a disparity between named groups.
GRAVE_HARM = HARM + 0.5
MOST_CARRIERS = 3
ERRORS_UNSEEN = "Error rates cannot be compared: nearly all rows with an outcome got one decision."


def widest_unnamed(results: Results, feature: str) -> str:
    """Describe the attribute's largest difference if its group is pooled or missing, or return "".

    Named groups lead every list, so it could go unseen. It is also left out if the page lists it anyway.
    """
    found = concerns(results, feature=feature)
    metric = "prediction_gap" if results.words.is_amount else "group_fairness"
    gaps = [concern for concern in found if concern[0].metric == metric]
    most = max(gaps, key=lambda concern: abs(gap(concern[0])), default=None)
    if most is None or is_named(most[0]) or most in found[:LISTED]:
        return ""
    return f"The widest gap is not between named groups. {state(results, most)}"


def tally(results: Results, **fields: object) -> str:
    """Count the matching tests by verdict, as in "8 tests: 2 with a disparity and 6 within tolerance"."""
    counts = Counter(finding.verdict for finding in find_tests(results, **fields))
    names: dict[VerdictName, str] = {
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
    """Return a sentence for each attribute with the tally of one model's tests."""
    return " ".join(
        f"By {results.words.label(name)}, {tally(results, model=model, feature=name)}."
        for name in attributes(results)
    )


def answer(results: Results, **fields: object) -> str:
    """Return the fullest summary of the matching tests that fits in a lead, or else the last one."""
    return first_that_fits(*_leads(results, fields))


def _leads(results: Results, fields: dict[str, object]) -> Iterator[str]:
    """Yield alternative summaries of the matching tests, the fullest first."""
    found = concerns(results, **fields)
    tests = find_tests(results, **fields)
    if failed := [concern for concern in found if concern[0].verdict == "disparity"]:
        yield from _of_failures(results, failed, tests)
        return
    if not tests:
        yield "No test could be run."
        return
    by = _labels(results, tests)
    untested_errors = ERRORS_UNSEEN if moot(results, **fields) else ""
    undecided = [test for test in tests if test.verdict in OPEN]
    count = f"{len(undecided):,} of {counted(len(tests), 'test')}"
    if not undecided:
        scope = "that could be tested " if untested_errors else ""
        opening = f"Every gap {scope}by {by} is within tolerance."
        caveat = untested_errors or "That does not show that a model is fair."
        if found and not untested_errors:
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
        yield from _underpowered_leads(results, undecided, count, by, untested_errors)


def _underpowered_leads(
    results: Results, undecided: list[Finding], count: str, by: str, caveat: str
) -> Iterator[str]:
    """Yield ever shorter leads for when no difference is established, but some tests need more rows.

    `count` reads as "3 of 8 tests", `by` lists the attributes, and `caveat` may be empty.
    """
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
    ending = caveat or (f"A typical one needs {times(median_low(needs))} the rows." if needs else "")
    yield f"{opening} {ending}".strip()
    yield opening


def _of_failures(results: Results, failed: list[Concern], tests: list[Finding]) -> Iterator[str]:
    """Yield ever shorter leads for when there are disparities.

    Each states the leading one. The longer add the use of an attribute, the true outcomes or a tally.
    """
    words = results.words
    gaps = [concern for concern in failed if concern[0].metric != USE]
    uses = [concern for concern in failed if concern[0].metric == USE]
    first = uses[0] if uses and not (gaps and is_named(gaps[0][0])) else gaps[0]
    full = state(results, first)
    brief = state(results, first, brief=True)
    bare = state(results, first, brief=True, with_real=False)
    if uses and first is not uses[0]:
        use = use_effect(results, uses[0])
        yield from (f"{text} {capitalised(use)}." for text in (full, brief))
        does = "moves predictions" if words.is_amount else "turns some decisions"
        yield from (f"{text} The {words.label(uses[0][0].feature)} alone {does}." for text in (brief, bare))
    elif not words.card(first[0].model).supplied and (outcomes := real(results, widest(first))):
        yield f"{bare} That model was trained for this audit; the real outcomes are {outcomes}."
        yield f"{bare} The real outcomes are {outcomes}."
    else:
        yield from (f"{text} {rest}" for rest in _by_attribute(results, tests) for text in (full, brief))
    yield from (brief, bare)


def _by_attribute(results: Results, tests: list[Finding]) -> Iterator[str]:
    """Yield ever shorter sentences on how many of the failing attributes' tests failed, and what is open."""
    words = results.words
    failed = [test for test in tests if test.verdict == "disparity"]
    failing = _features(results, failed)
    own = [test.verdict for test in tests if test.feature in failing]
    count = f"{own.count('disparity'):,} of {counted(len(own), 'test')} found a disparity"
    count = f"By {listed(map(words.label, failing), 'or')}, {count}"
    unsettled = [test for test in tests if test.verdict in OPEN and test.feature not in failing]
    if others := [words.label(name) for name in _features(results, unsettled) if name in words.columns]:
        rest = f"{listed(others)} {'is' if len(others) == 1 else 'are'} undecided."
        yield from (f"{count}; {rest}", capitalised(rest))
    else:
        n_open = sum(verdict in OPEN for verdict in own)
        verb = "is" if n_open == 1 else "are"
        yield f"{count}, and {n_open:,} {verb} open." if n_open else f"{count}."


def _hints(results: Results, test: Finding) -> Iterator[str]:
    """Yield ever shorter sentences on a difference that the correction for multiple tests leaves open."""
    words = results.words
    figures = sides(test)
    assert figures
    ours, theirs = both(test, words, figures)
    group = f"“{words.group(test.feature, test.group)}”"
    style = words.change if test.metric in MEAN_OF else CHANGE
    text = (
        f"The clearest gap may be chance: {compared(test, words)} is {ours} for {group}, "
        f"{theirs} for {against(test, words)}"
    )
    model = words.model(test.model)
    yield from (f"{text} ({model}; interval {style.interval(test)}).", f"{text} ({model}).")
    yield f"The clearest gap, in {TESTS[test.metric].lower()} for {group}, may be chance."


def _features(results: Results, tests: list[Finding]) -> list[str | None]:
    """Return the tests' attributes, without intersections unless there is nothing else."""
    features = list(dict.fromkeys(test.feature for test in tests))
    return [name for name in features if name in results.words.columns] or features


def _labels(results: Results, tests: list[Finding]) -> str:
    """Return the labels of the tests' attributes, as "a, b and c"."""
    return listed(map(results.words.label, _features(results, tests)))


def carriers(results: Results, feature: str) -> str:
    """Name the features that contribute most to a group difference in scores, by the shortcuts analysis.

    The result is empty if that analysis was not run, or found no significant difference.
    """
    words = results.words
    shortcuts = results.siblings.get("shortcuts")
    totals = shortcuts.find(SCORE_GAP, attribute=feature, output=results.output) if shortcuts else []
    significant = [total for total in totals if total.interval[0] > 0 or total.interval[1] < 0]
    if not (shortcuts and significant):
        return ""
    same = max(grouped(significant, lambda total: (total.group, total.figure > 0)).values(), key=len)
    first = same[0]
    models = [total.model for total in same]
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
    """Yield a headline for each attribute's use and its leading difference, or one that none was found.

    An intersection is added only if it is graver than every single attribute's difference. A fault that an
    earlier class has as a disparity is not repeated.
    """
    found = concerns(results)
    faults = [_fault(concern[0]) for concern in found]
    leading = [found[faults.index(fault)] for fault in dict.fromkeys(faults)]
    single = [concern for concern in leading if concern[0].feature in results.words.columns]
    gravest_gap = max((_tier(concern[0]) for concern in single if concern[0].metric != USE), default=0)
    crossed = [each for each in leading if each not in single and _tier(each[0]) > gravest_gap][:1]
    earlier = takewhile(lambda other: other is not results, results.by_output.values())
    already_shown = {_fault(test) for other in earlier for test in find_tests(other, verdict="disparity")}
    for concern in single + crossed:
        if _fault(concern[0]) not in already_shown:
            weight = _tier(concern[0]) + _strength(results, concern) / 2
            yield Headline(weight, gravest([widest(concern)]), state(results, concern))
    if not found:
        yield Headline(NONE_FOUND_WEIGHT, standing(results), answer(results) + results.left_out)


def standing(results: Results, **fields: object) -> Badge | None:
    """Return the worst verdict of the matching tests. It is no pass while error rates were not tested."""
    return gravest([*find_tests(results, **fields), *moot(results, **fields)])


def _fault(test: Finding) -> tuple[str | None, bool]:
    """Return (attribute, whether the test is of its use): the key that gets at most one headline."""
    return test.feature, test.metric == USE


def _strength(results: Results, concern: Concern) -> float:
    """Return the concern's `strength`, with differences between means rescaled to be like rates."""
    scale = results.words.scale if concern[0].metric in MEAN_OF else 1
    null_value = 1 if concern[0].metric in RATIO_OF else 0
    return strength(concern, results, null_value, scale)


def _tier(finding: Finding) -> float:
    """Return a headline's base weight, from the verdict and whether the group is a named one."""
    if finding.verdict == "disparity":
        return GRAVE_HARM if is_named(finding) else HARM
    return SUMMARY if finding.verdict == "inconclusive" and is_named(finding) else CAVEAT
