"""Prediction intervals in regression: their width, and their coverage overall and in each group."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.charts import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import badge, gravest, is_problem
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import HARM, Headline, strength
from auditfolio.site_builder.results import ANY, Results, grouped, size
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.performance import LEVEL, MIN_COVERAGE
from auditfolio.specs.tasks import tasks_of

METRICS = ("interval_width", "coverage")
# The nominal coverage and the lowest tolerated one, formatted.
MEANT = PERCENT.number(LEVEL, 0)
LEAST = PERCENT.number(MIN_COVERAGE, 0)


def _whom(finding: Finding, words: Words) -> str:
    """Return a noun phrase for the finding's rows: a group's members, or all rows."""
    return words.members(finding.feature, finding.group) if finding.feature else f"all {words.rows}"


def _margin(width: Finding, words: Words) -> str:
    """Return half the interval's width, formatted with "±"."""
    return f"±{words.size.between([width.figure / 2])}"


def describe(finding: Finding, words: Words) -> str:
    interval = f"{MEANT} prediction interval of {words.model(finding.model)}"
    whom = _whom(finding, words)
    if finding.metric == "interval_width":
        return f"The {interval} is its prediction {_margin(finding, words)}."
    if finding.withheld:
        return f"Among {whom}, the coverage of the {interval} is {WHY_WITHHELD}."
    if finding.value is None:
        return f"Among {whom}, there are too few to judge a {interval}."
    return f"Among {whom}, the {interval} holds the real amount for {PERCENT.full(finding)}."


def _lowest(group: list[Finding]) -> Finding:
    """Return the lowest coverage in a group that is not empty, or its first if all are withheld."""
    return min((finding for finding in group if finding.value is not None), key=size, default=group[0])


def _shortfall(worst: Finding, words: Words) -> str:
    """Return a sentence on a coverage that falls short, whose figure may be withheld."""
    share = f"under {LEAST}" if worst.value is None else f"only {PERCENT.value(worst)}"
    return (
        f"A range meant to hold {MEANT} of real amounts holds {share} for {_whom(worst, words)} "
        f"({words.model(worst.model)})."
    )


def shortfalls(results: Results) -> list[list[Finding]]:
    """Return the findings of undercoverage, in one list for each attribute, lowest upper limit first."""
    short = sorted(filter(is_problem, results.find("coverage")), key=lambda finding: finding.interval[1])
    return list(grouped(short, lambda finding: finding.feature).values())


def in_brief(results: Results) -> list[str]:
    """Return a list of one sentence on the worst undercoverage, or else on the widest interval.

    The list is empty if there are no intervals.
    """
    words = results.words
    widths = results.find("interval_width")
    if short := shortfalls(results):
        return [_shortfall(_lowest(short[0]), words)]
    if not widths:
        return []
    widest = max(widths, key=size)
    verdict = gravest(results.find("coverage"))
    margin = f"{_margin(widest, words)} ({words.model(widest.model)})"
    if verdict and verdict.tone == "pass":
        return [f"About {MEANT} of real amounts lie within {margin}."]
    return [f"{MEANT} should lie within {margin}, which is not confirmed for all."]


def headlines(results: Results) -> Iterator[Headline]:
    """Yield a headline for each attribute with undercoverage, counting all rows as one attribute."""
    for group in shortfalls(results):
        worst = _lowest(group)
        yield Headline(HARM + strength(group, results, LEVEL), badge(worst), _shortfall(worst, results.words))


def widths(results: Results) -> Table:
    """Return a table of each model's interval width and overall coverage."""
    words = results.words
    return side_by_side(
        results,
        [*results.find("interval_width"), *results.find("coverage", feature=None)],
        lambda finding: (
            "Real amounts inside it" if finding.metric == "coverage" else "Around each prediction"
        ),
        lambda finding: (
            entry(finding, PERCENT) if finding.metric == "coverage" else Entry(_margin(finding, words))
        ),
        f"{MEANT} prediction interval",
    )


def chart(results: Results) -> Chart | None:
    """Return a dot plot of coverage by group, against the nominal level and the tolerated band."""
    words = results.words
    short = shortfalls(results)
    found = sorted(results.find("coverage", feature=ANY), key=lambda finding: not is_problem(finding))
    unsure = {(item.feature, item.group) for item in found if item.verdict != "within_tolerance"}
    title = f"Every group's coverage is surely {LEAST} or more"
    if short:
        title = _shortfall(_lowest(short[0]), words).removesuffix(".")
    elif unsure:
        title = f"No group's coverage is surely under {LEAST}, but {len(unsure)} could be"
    return dots(
        results,
        found,
        lambda finding: f"{words.label(finding.feature)}: {words.group(finding.feature, finding.group)}",
        PERCENT,
        f"{title}. The grey band is tolerated",
        "real amounts inside the interval",
        zero=False,
        band=(MIN_COVERAGE, 1),
        mark=LEVEL,
    )


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for the observed and the nominal coverage, or None if the finding has no value."""
    if finding.value is None:
        return None
    own = results.words.group(finding.feature, finding.group) if finding.feature else "all"
    caption = f"Real amounts inside the range{among(finding, results, name_model=True)}"
    return against(caption, PERCENT, (own, finding.value), ("meant", LEVEL), 0)


def _coverage_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell with the model's margin and its gravest verdict on coverage."""
    width = results.one("interval_width", model=model)
    notes = (_margin(width, results.words),) if width else ()
    return Entry("", notes, gravest(results.find("coverage", model=model)))


SCORECARD = [
    Question(
        f"Does its {MEANT} prediction interval hold for all?",
        _coverage_cell,
        tasks=tasks_of("regression"),
    )
]
