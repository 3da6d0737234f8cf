"""The exhibits under a claim about a difference between groups. Each shows all the models together."""

from collections.abc import Sequence

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Evidence
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results
from auditfolio.site_builder.text.numbers import capitalised
from auditfolio.site_builder.text.words import in_band_order
from auditfolio.site_builder.views.fairness.chart import MARKS
from auditfolio.site_builder.views.fairness.concerns import (
    capped_rows,
    gap,
    is_named,
    is_told_reversed,
    told_measure,
    told_sides,
)
from auditfolio.site_builder.views.fairness.phrases import (
    IMPACT,
    RATE,
    TESTS,
    against,
    given,
    result_style,
    sides,
    style_of,
)
from auditfolio.site_builder.views.fairness.statements import actual, in_order
from auditfolio.specs.analyses.fairness import MEASURE_OF, RATIO_OF

# A chart with more marks than this, or with more groups, would push what follows it off the screen.
MOST_MARKS = 12
MOST_GROUPS = 10


def exhibits_of(
    results: Results, test: Finding, mentioned: Sequence[Finding] = ()
) -> dict[str, Evidence | None]:
    """Return a chart of the rates or means that the test compares and, for an impact ratio, a table too.

    If the test's figures are withheld, there is only the table of its verdicts. Otherwise there are always
    two keys, and the one that ends in "ratios" holds None unless the test is an impact ratio. `mentioned`
    has the tests of any other groups that the claim speaks of.
    """
    name = f"{test.feature} {TESTS[test.metric]} {test.group}" + (f" {test.at}" if test.at else "")
    groups = in_band_order(_groups(results, test, mentioned))
    same = [
        other
        for group in groups
        for other in results.find(test.metric, feature=test.feature, group=group)
        if other.at == test.at or other.model != test.model
    ]
    if not sides(test):
        return {name: _results_table(results, same)}
    chart = _chart(results, test, groups, [other for other in same if other.at == test.at])
    ratios = _results_table(results, same) if test.metric in RATIO_OF else None
    return {name: chart, f"{name} ratios": ratios}


def _groups(results: Results, test: Finding, mentioned: Sequence[Finding]) -> list[str | None]:
    """Return up to MOST_GROUPS groups: the test's two, those `mentioned`, and those that differ most.

    Of the last, named groups come first, and the more models there are, the fewer are kept.
    """
    others = results.find(test.metric, model=test.model, feature=test.feature, value=ANY)
    others = sorted(others, key=lambda other: (not is_named(other), -abs(gap(other))))
    needed = dict.fromkeys([*in_order(test, results.words), *(other.group for other in mentioned)])
    groups = needed | dict.fromkeys(other.group for other in others)
    return list(groups)[: min(MOST_GROUPS, max(len(needed), MOST_MARKS // len(results.models)))]


def _results_table(results: Results, tests: list[Finding]) -> Table:
    """Return the tests' own values and verdicts, with a row for each group and a column for each model.

    A reference group's own cell says so, and has no interval or badge. `tests` must not be empty.
    """
    words = results.words

    def cell(test: Finding) -> Entry:
        style = result_style(test.metric, words)
        if test.value is None:
            return entry(test, style)
        if test.group == test.detail.reference:
            return Entry(style.value(test), ("reference group",), finding=test)
        notes = [f"95% CI {style.interval(test)}", f"against {against(test, words)}"]
        if is_told_reversed(test, words) and (shares := sides(test)):
            # The chart above has the other decision, so the ratio could not be checked without these.
            notes.append(f"{' ÷ '.join(map(RATE.number, shares))} {given(words, test.model, False)}")
        return Entry(style.value(test), tuple(notes), badge(test), finding=test)

    name = "Impact ratio" if result_style(tests[0].metric, words) is IMPACT else TESTS[tests[0].metric]
    return side_by_side(results, tests, "group", cell, f"{name}, by {words.label(tests[0].feature)}")


def _chart(results: Results, quoted: Finding, groups: list[str | None], tests: list[Finding]) -> Chart | None:
    """Return a dot plot of each group's rate or mean in each model, or None if nothing can be drawn.

    A label includes the group's actual outcome if that is comparable. With one model, the group that fares
    worse is highlighted.
    """
    words = results.words
    style = style_of(quoted.metric, words)
    by_address = {(test.model, test.group): test for test in tests if sides(test)}
    levels: dict[tuple[str | None, str | None], Finding] = {}
    for test in by_address.values():
        for group, value in zip(
            (test.group, test.detail.reference), told_sides(test, words) or (), strict=True
        ):
            levels.setdefault((test.model, group), _level(results, test, group, value))

    def label(level: Finding) -> str:
        outcome = actual(results, quoted, level.group)
        return words.group(level.feature, level.group) + (f" (actual: {outcome})" if outcome else "")

    def cell(level: Finding) -> Entry:
        test = by_address.get((level.model, level.group))
        if test is None or test.group == test.detail.reference:
            return Entry(style.value(level), ("reference group",))
        of_test = result_style(test.metric, words)
        kind = "impact ratio" if test.metric in RATIO_OF else "difference"
        note = f"{kind} {of_test.value(test)}{of_test.unit} (95% CI {of_test.interval(test)})"
        return Entry(style.value(level), (note,), badge(test), finding=test)

    shown = [level for group in groups for level in levels.values() if level.group == group]
    title = f"{capitalised(told_measure(quoted, words))}, by {words.label(quoted.feature)}"
    x_title = f"mean, in {words.change_unit}" if style.scale == 1 else "share of the group"
    if all(level.low is not None for level in shown):
        x_title += ", with 95% CI"
    has_zero = style.scale != 1 or quoted.metric != "prediction_gap"
    chart = dots(results, shown, label, style, title, x_title, zero=has_zero, show=cell)
    drawn = [level.group for level in shown]
    worse = in_order(quoted, words)[0]
    if chart and len(results.models) == 1 and worse in drawn:
        _mark(chart, drawn.index(worse))
    return chart


def _level(results: Results, test: Finding, group: str | None, value: float) -> Finding:
    """Return a finding that draws one side of a test, with the group's own interval if it has one.

    It has no verdict. It has no interval in a test of calibration or within strata, or if extreme rows were
    capped. For an impact ratio that is drawn by the negative decision, the interval is that of the
    complement. `value` is used as it is.
    """
    level = test.updated(group=group, value=value, low=None, high=None, verdict=None)
    if test.metric not in MEASURE_OF:
        return level
    own = results.one(MEASURE_OF[test.metric], model=test.model, feature=test.feature, group=group, value=ANY)
    if own is None or test.metric == "conditional_frequencies" or capped_rows(test):
        return level
    low, high = own.interval
    words = results.words
    if test.metric in RATIO_OF and not words.favours_positive and not is_told_reversed(test, words):
        return level.updated(low=1 - high, high=1 - low)
    return level.updated(low=low, high=high)


def _mark(chart: Chart, index: int) -> None:
    """Change a one-model chart in place: the group at `index` gets a disparity's marker and a bold label."""
    marker = chart.figure["data"][0]["marker"]
    count = len(chart.figure["data"][0]["x"])
    for setting, value in (MARKS["disparity"] | {"size": 12}).items():
        marker[setting] = [value if line == index else marker[setting] for line in range(count)]
    labels = chart.figure["layout"]["yaxis"]["ticktext"]
    labels[index] = f"<b>{labels[index]}</b>"
