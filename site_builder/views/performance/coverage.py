"""Prediction intervals in regression: their width, and their coverage overall and in each group."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.charts import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import gravest, is_problem
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import HARM, strength
from auditfolio.site_builder.results import ANY, Results, grouped, size
from auditfolio.site_builder.text.model_names import named_after
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance.tables import captioned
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
    """Return a sentence on the interval's width, or on its coverage among all rows or in one group.

    For a coverage without a value, it says that it is withheld or that there are too few rows.
    """
    interval = f"{MEANT} prediction interval of {words.model(finding.model)}"
    whom = _whom(finding, words)
    if finding.metric == "interval_width":
        return f"The {interval} is its prediction {_margin(finding, words)}."
    if finding.withheld:
        return f"Among {whom}, the coverage of the {interval} is {WHY_WITHHELD}."
    if finding.value is None:
        return f"Among {whom}, there are too few rows to test the {interval}."
    return f"Among {whom}, the {interval} contains the actual value for {PERCENT.full(finding)}."


def _shortfalls(results: Results) -> list[list[Finding]]:
    """Return the findings of undercoverage, in one list for each attribute, lowest upper limit first."""
    short = sorted(filter(is_problem, results.find("coverage")), key=lambda finding: finding.interval[1])
    return list(grouped(short, lambda finding: finding.feature).values())


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each attribute with undercoverage, or else one on the widest interval.

    Undercoverage over all rows gets a claim of its own. With none at all, the claim says that the intervals
    hold if the gravest verdict is a pass, and otherwise that rows are too few to confirm this. It then gives
    the measured coverage. Nothing is yielded if no model
    has an interval.
    """
    words = results.words
    found = results.find("interval_width")
    if not found:
        return
    exhibits: dict[str, Evidence | None] = {
        f"{MEANT} prediction interval": captioned(widths(results)),
        "coverage": _by_group(results),
    }
    for group in _shortfalls(results):
        worst = group[0]
        same = [item for item in group if item.group == worst.group]
        where = f" for {_whom(worst, words)}" if worst.feature else ""
        # A model's card shows the title, so it names a group only if no other falls short.
        if len(same) < len(group):
            where = f" for some groups by {words.label(worst.feature)}"
        share = "too few" if worst.value is None else f"only {PERCENT.value(worst)}"
        yield Claim(
            subject(words, group).does(f"have prediction intervals that are too narrow{where}"),
            f"For {_whom(worst, words)}, the {MEANT} interval of {words.model(worst.model)} contains {share} "
            "of the actual values (coverage).",
            group,
            exhibits,
            HARM + strength(group, results, LEVEL),
            f"group {worst.feature}" if worst.feature else None,
            "Widen the prediction intervals where they fall short.",
        )
    if _shortfalls(results):
        return
    widest = max(found, key=size)
    verdict = gravest(results.find("coverage"))
    text = _measured(results, widest)
    if verdict and verdict.tone == "pass":
        title = "The prediction intervals contain the actual value about as often as they should."
    elif verdict:
        in_groups = gravest(results.find("coverage", feature=ANY))
        who = "Some groups have" if in_groups and in_groups.tone != "pass" else "There are"
        title = f"{who} too few rows to confirm that the prediction intervals are wide enough."
    else:
        title = "It is unclear whether the prediction intervals are wide enough."
    yield Claim(title, text, [widest], exhibits)


def _measured(results: Results, width: Finding) -> str:
    """Return sentences with this interval's margin, its model's coverage over all rows, and the target.

    If that coverage has no value, there is only the margin and the target. The model is named only if the
    domain has several.
    """
    words = results.words
    whose = named_after("of", words, width.model)
    target = (
        f"The interval{whose} is {_margin(width, words)} around each prediction. It should contain {MEANT} "
        "of actual values (coverage)."
    )
    overall = results.one("coverage", model=width.model, feature=None)
    if overall is None or overall.value is None:
        return target
    return f"{target} Over all {words.rows}, it contains {PERCENT.value(overall)}."


def widths(results: Results) -> Table:
    """Return a table of each model's interval width and overall coverage.

    The width is shown as a margin on either side of the prediction.
    """
    words = results.words
    return side_by_side(
        results,
        [*results.find("interval_width"), *results.find("coverage", feature=None)],
        lambda finding: (
            "Actual values inside it (coverage)" if finding.metric == "coverage" else "Around each prediction"
        ),
        lambda finding: (
            entry(finding, PERCENT) if finding.metric == "coverage" else Entry(_margin(finding, words))
        ),
        f"{MEANT} prediction interval",
    )


def _by_group(results: Results) -> Chart | Table:
    """Return a dot plot of coverage by group, the lowest problem first, or a table if none can be drawn.

    Coverage over all rows is left out.
    """
    words = results.words
    leading = [group[0] for group in _shortfalls(results) if group[0].feature]
    found = sorted(
        results.find("coverage", feature=ANY), key=lambda item: (item not in leading, not is_problem(item))
    )

    def label(finding: Finding) -> str:
        return f"{words.label(finding.feature)}: {words.group(finding.feature, finding.group)}"

    chart = dots(
        results,
        found,
        label,
        PERCENT,
        f"Coverage by group. The target is {MEANT}. The grey band is the tolerance: {LEAST} or more",
        "actual values inside the interval",
        zero=False,
        band=(MIN_COVERAGE, 1),
        mark=LEVEL,
    )
    return chart or side_by_side(results, found, label, PERCENT, "Coverage")


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for the observed and the nominal coverage, or None if the finding has no value."""
    if finding.value is None:
        return None
    own = results.words.group(finding.feature, finding.group) if finding.feature else "all"
    caption = f"Actual values inside the interval{among(finding, results, name_model=True)}"
    return against(caption, PERCENT, (own, finding.value), ("target", LEVEL), PERCENT.decimals(finding))


def _coverage_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell with the model's margin and its gravest verdict on coverage.

    The cell has no text of its own. The margin is a note, which is left out if the model has no interval.
    """
    width = results.one("interval_width", model=model)
    notes = (_margin(width, results.words),) if width else ()
    return Entry("", notes, gravest(results.find("coverage", model=model)))


SCORECARD = [
    Question(
        f"Does its {MEANT} prediction interval hold for every group?",
        _coverage_cell,
        tasks=tasks_of("regression"),
    )
]
