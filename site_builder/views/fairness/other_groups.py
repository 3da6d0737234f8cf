"""Name the groups that a claim does not quote, but that fare badly too."""

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import capitalised, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.concerns import (
    Concern,
    find_tests,
    gap,
    is_favoured,
    is_higher,
    is_named,
    is_told_reversed,
    told_measure,
)
from auditfolio.site_builder.views.fairness.phrases import OPEN, in_brief, is_plain, sides
from auditfolio.specs.analyses.fairness import RATIO_OF
from auditfolio.specs.plots.fairness import FairnessPlot

# More groups than this are counted instead of named.
MOST_NAMED = 3


def other_tests(results: Results, concern: Concern) -> list[Finding]:
    """Return the same test for each of the attribute's other named groups that fares badly.

    Groups with a disparity in the quoted model come first. Those that are undecided but look bad, in any of
    the concern's models, follow.
    """
    failed = [test for test in _peers(results, concern[0]) if test.verdict == "disparity"]
    settled = {test.group for test in failed}
    doubtful = [
        test
        for quoted in concern
        for test in _peers(results, quoted)
        if test.verdict in OPEN and test.group not in settled and _looks_bad(results, test, quoted)
    ]
    return failed + [same[0] for same in grouped(doubtful, lambda test: test.group).values()]


def other_groups(results: Results, concern: Concern) -> str:
    """Return sentences on `other_tests`, or "". Each says what is higher or lower, and for which groups."""
    words = results.words

    def comparison(test: Finding) -> tuple[bool, str, str, str | None]:
        """Return whether the test is a disparity, and its measure, direction and reference group."""
        is_disparity = test.verdict == "disparity"
        return is_disparity, told_measure(test, words), _direction(test, words), test.detail.reference

    sentences = []
    previous = ""
    by_comparison = grouped(other_tests(results, concern), comparison)
    for (is_disparity, what, direction, group), tests in by_comparison.items():
        reference = in_brief(words, concern[0].feature, group)
        start = "It" if what == previous else capitalised(what)
        also = "also " if direction == _direction(concern[0], words) else ""
        contrast = f"{direction} for {_names(words, tests)} than for {reference}"
        if also and is_favoured(concern[0], words):
            # The title then begins with the reference group, so this does too.
            opposite = "lower" if direction == "higher" else "higher"
            contrast = f"{opposite} for {reference} than for {_names(words, tests)}"
        if is_disparity:
            sentences.append(f"{start} is {also}{contrast} (a disparity).")
        else:
            sentences.append(f"{start} {also}looks {contrast}, but that is less certain.")
        previous = what
    return " ".join(sentences)


def _direction(test: Finding, words: Words) -> str:
    """Return "higher" or "lower", for the group's `told_measure` against its reference group's.

    In an impact ratio, the group always counts as getting the favourable decision less often.
    """
    if is_told_reversed(test, words):
        return "higher"
    return "higher" if test.metric not in RATIO_OF and is_higher(test) else "lower"


def _peers(results: Results, quoted: Finding) -> list[Finding]:
    """Return the same model's same test for each named group that `quoted` does not compare."""
    tests = find_tests(results, model=quoted.model, feature=quoted.feature)
    pair = quoted.group, quoted.detail.reference
    return [
        test for test in tests if test.metric == quoted.metric and test.group not in pair and is_named(test)
    ]


def _looks_bad(results: Results, test: Finding, quoted: Finding) -> bool:
    """Whether an impact ratio is under the tolerance, or a difference is at least as large as `quoted`.

    The difference must be in the same direction. It is False if the figures needed are not given.
    """
    if test.metric in RATIO_OF:
        return test.value is not None and test.value < results.shared_plot(FairnessPlot)["ratio"]
    if not (sides(test) and sides(quoted)):
        return False
    return is_higher(test) == is_higher(quoted) and abs(gap(test)) >= abs(gap(quoted))


def _names(words: Words, tests: list[Finding]) -> str:
    """List the tests' groups, in quotes unless all have plain names. Beyond MOST_NAMED, count them."""
    if len(tests) > MOST_NAMED:
        return f"{len(tests)} other groups"
    if all(is_plain(words, test.feature, test.group) for test in tests):
        return listed(words.members(test.feature, test.group) for test in tests)
    names = listed(f"“{words.group(test.feature, test.group)}”" for test in tests)
    return f"the {names} {'groups' if len(tests) > 1 else 'group'}"
