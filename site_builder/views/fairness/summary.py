"""Sum up a set of fairness tests: their tally, their overall verdict, and what they leave undecided."""

from collections import Counter
from statistics import median_low

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import Badge, gravest
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import counted, listed
from auditfolio.site_builder.views.fairness.concerns import attributes, clearest, concerns, find_tests, moot
from auditfolio.site_builder.views.fairness.phrases import OPEN, USE, VERDICTS, times
from auditfolio.site_builder.views.fairness.statements import Statement, figures
from auditfolio.verdicts import VerdictName

ERRORS_UNSEEN = (
    "Error rates cannot be compared, because nearly all rows with an outcome got the same decision."
)


def tally(results: Results, **fields: object) -> str:
    """Count the matching tests by verdict, as in "8 tests: 2 with a disparity and 6 within tolerance".

    If none matches, it returns "no test that could be run".
    """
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


def standing(results: Results, **fields: object) -> Badge | None:
    """Return the worst verdict of the matching tests. It is no pass while error rates were not tested."""
    return gravest([*find_tests(results, **fields), *moot(results, **fields)])


def labels_of(results: Results, tests: list[Finding]) -> str:
    """Return the tests' attributes as "a, b and c", without intersections unless there is nothing else."""
    features = list(dict.fromkeys(test.feature for test in tests))
    singles = [name for name in features if name in results.words.columns]
    return listed(map(results.words.label, singles or features))


def hint(results: Results, **fields: object) -> Finding | None:
    """Return the clearest difference among the matching open tests, unless any difference is significant.

    It is None in that case, or if `clearest` finds none. A use of the attribute does not count as a
    difference.
    """
    if any(concern[0].metric != USE for concern in concerns(results, **fields)):
        return None
    return clearest(results, [test for test in find_tests(results, **fields) if test.verdict in OPEN])


def without_disparity(results: Results, **fields: object) -> Statement:
    """Return what the matching tests come to, given that none of them found a disparity.

    The title says that no test could be run, that all are within tolerance, or for which attributes some are
    undecided. The text counts the undecided tests. It adds that nearly all rows get one decision, or else the
    clearest difference or the rows typically needed. Where nearly all rows get one decision, the title says
    that fairness cannot be judged. Otherwise the text also notes any error rates that could not be tested.
    """
    tests = find_tests(results, **fields)
    if not tests:
        return Statement("No fairness test could be run.", "")
    undecided = [test for test in tests if test.verdict in OPEN]
    caveat = ERRORS_UNSEEN if moot(results, **fields) else ""
    if not undecided:
        title = f"Every tested difference by {labels_of(results, tests)} is within tolerance."
        return Statement(title, caveat or "That alone does not prove fairness.")
    by = labels_of(results, undecided)
    verb = "is" if len(undecided) == 1 else "are"
    count = f"{len(undecided):,} of {counted(len(tests), 'test')} {verb} undecided"
    if any(getattr(test.detail, "one_decision", False) for test in undecided):
        reason = f"Nearly all {results.words.rows} get the same decision, so {count}."
        return Statement(f"Fairness by {by} cannot be judged.", reason)
    needs = [need for test in undecided if (need := getattr(test.detail, "times_the_rows", None))]
    if test := hint(results, **fields):
        detail = f"The clearest difference may be due to chance. {figures(results, test)}"
    else:
        detail = f"A typical one needs {times(median_low(needs))} the rows." if needs else ""
    text = " ".join(filter(None, [f"No disparity was confirmed, but {count}.", detail, caveat]))
    if all(test.metric == USE for test in undecided):
        return Statement(f"Fairness by {by} is undecided.", text)
    return Statement(f"There is too little data to judge fairness by {by}.", text)
