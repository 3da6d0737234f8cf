"""Name the groups that a claim does not quote, but that its chart shows to fare badly too."""

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.concerns import Concern, find_tests, gap, is_higher, is_named
from auditfolio.site_builder.views.fairness.phrases import OPEN, sides
from auditfolio.specs.analyses.fairness import RATIO_OF
from auditfolio.specs.plots.fairness import FairnessPlot

# More groups than this are counted instead of named.
MOST_NAMED = 3


def other_groups(results: Results, concern: Concern) -> str:
    """Return up to two sentences on the attribute's other named groups in the same test, or "".

    The first names those with a disparity in the quoted model. The second names those that are undecided but
    look bad, in any of the concern's models.
    """
    words = results.words
    failed = [test for test in _peers(results, concern[0]) if test.verdict == "disparity"]
    settled = {test.group for test in failed}
    doubtful = [
        test
        for quoted in concern
        for test in _peers(results, quoted)
        if test.verdict in OPEN and test.group not in settled and _looks_bad(results, test, quoted)
    ]
    sentences = [f"There is also a disparity for {_names(words, failed)}."] if failed else []
    if doubtful and concern[0].metric in RATIO_OF:
        sentences.append(f"The ratio is also too low for {_names(words, doubtful)}, but less certain.")
    elif doubtful:
        sentences.append(f"The difference may be as large for {_names(words, doubtful)}.")
    return " ".join(sentences)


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
    """List the tests' groups in quotes or, beyond MOST_NAMED, count them."""
    names = dict.fromkeys(f"“{words.group(test.feature, test.group)}”" for test in tests)
    return listed(names) if len(names) <= MOST_NAMED else f"{len(names)} other groups"
