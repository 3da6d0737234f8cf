"""Tables of the fairness tests and their verdicts."""

from dataclasses import replace

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.components.badges import badge, gravest, verdict_name
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, side_by_side
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.numbers import COUNT, RATIO, counted, listed, set_aside
from auditfolio.site_builder.text.words import in_band_order
from auditfolio.site_builder.views.fairness.concerns import (
    concerns,
    find_tests,
    has_extreme_rows,
    is_favoured,
    moot,
    rows_of,
    totals,
    unproven_lowest,
)
from auditfolio.site_builder.views.fairness.phrases import (
    IMPACT,
    MOST_TIMES,
    OPEN,
    TESTS,
    USE,
    band,
    result_style,
    sides,
    style_of,
)
from auditfolio.site_builder.views.fairness.summary import labels_of, standing
from auditfolio.specs.analyses.fairness import MEAN_OF, RATIO_OF, Comparison, Gap, MeanGap

# It keeps one attribute's tables readable. The report and findings.csv have every group.
MOST_GROUPS = 6
DEVIATIONS = replace(RATIO, sign="+")


def scorecard_cell(results: Results, model: str) -> Entry:
    """Return a model's worst verdict, with the attributes by which groups differ and those that it uses.

    Only concerns with that verdict are named. A note says if error rates were not tested. With no verdict at
    all, the cell is NOT_TESTED.
    """
    if not (verdict := standing(results, model=model)):
        return NOT_TESTED
    found = [concern[0] for concern in concerns(results, model=model) if concern[0].verdict == verdict]
    differences = [test for test in found if test.metric != USE]
    uses = [test for test in found if test.metric == USE]
    notes = [
        f"groups differ by {labels_of(results, differences)}" if differences else "",
        f"uses {labels_of(results, uses)}" if uses else "",
        "error rates not tested" if moot(results, model=model) else "",
    ]
    leading = next(iter(differences + uses), None)
    return Entry("", tuple(filter(None, notes)), badge(leading) if leading else verdict)


def tests_cell(results: Results, **fields: object) -> Entry:
    """Return a cell that sums up the tests that match `fields`: the worst verdict, and how many have it.

    `inconclusive` and `too_few` are counted together. Notes add significant differences that are
    inconclusive, untested error rates, and use of an attribute. With no verdict at all, the cell is
    NOT_TESTED.
    """
    tests = find_tests(results, **fields)
    if not (verdict := standing(results, **fields)):
        return NOT_TESTED
    worst = verdict_name(gravest(tests))
    overall = verdict_name(verdict)
    alike = OPEN if worst in OPEN else (worst,)
    notes = [f"{sum(item.verdict in alike for item in tests)} of {counted(len(tests), 'test')}"]
    if worst == "within_tolerance" and overall != "within_tolerance":
        notes[0] += " within tolerance"
    significant = sum(bool(getattr(test.detail, "open_gap", None)) for test in tests)
    if overall == "inconclusive" and significant:
        notes.append(counted(significant, "significant difference"))
    if moot(results, **fields):
        notes.append("error rates not tested")
    if results.find(USE, verdict="disparity", **fields):
        notes.append("uses a sensitive column")
    return Entry("", tuple(notes), verdict)


def overview(results: Results) -> Table:
    """Return a table of summary cells, with a row for each attribute and a column for each model."""
    firsts = [
        group[0] for group in grouped(totals(results), lambda item: (item.feature, item.model)).values()
    ]
    return side_by_side(
        results,
        firsts,
        "feature",
        lambda item: tests_cell(results, feature=item.feature, model=item.model),
        "Attribute",
    )


def shown_groups(results: Results, feature: str) -> list[str | None]:
    """Return the attribute's tested groups that are most worth showing, at most MOST_GROUPS.

    The group of `unproven_lowest` comes first, then disparities, then significant differences, then named
    groups, and then larger groups. A group whose tests have no figures, not even withheld ones, is left out
    unless that is true of all. The chosen bands of a numeric attribute are then put in their own order.
    """
    tests = grouped(find_tests(results, feature=feature, group=ANY), lambda test: test.group)
    sizes = {total.group: rows_of(total) for total in totals(results, feature=feature)}

    lowest = {ratio.group for ratio in unproven_lowest(results, feature)}

    def weight(group: str | None) -> tuple[int, ...]:
        failed = any(test.verdict == "disparity" for test in tests[group])
        differs = any(getattr(test.detail, "open_gap", None) for test in tests[group])
        return group in lowest, failed, differs and not failed, is_named_group(group or ""), sizes[group]

    telling = [
        group for group in tests if any(test.value is not None or test.withheld for test in tests[group])
    ]
    return in_band_order(sorted(telling or tests, key=weight, reverse=True)[:MOST_GROUPS])


def left_off(results: Results, feature: str) -> str:
    """Return a sentence that counts the groups that `shown_groups` leaves out, or "" if there are none."""
    groups = {test.group for test in find_tests(results, feature=feature, group=ANY)}
    count = len(groups) - len(shown_groups(results, feature))
    return f"See findings.csv for {counted(count, 'more group')}." if count > 0 else ""


def by_group(results: Results, feature: str) -> Table:
    """Return a table of each shown group's worst verdict, with a column for each model.

    A reference group is added if another group has a disparity in its own favour. The cells come from
    `group_standing`.
    """
    words = results.words
    groups = shown_groups(results, feature)
    failed = find_tests(results, feature=feature, group=ANY, verdict="disparity")
    groups = groups + [test.detail.reference for test in failed if is_favoured(test, words)]
    rows = [
        (
            words.group(feature, group),
            [group_standing(results, feature, card.name, group) for card in results.models],
        )
        for group in dict.fromkeys(groups)
    ]
    return Table([words.label(feature), *(card.label for card in results.models)], rows)


def group_standing(results: Results, feature: str, model: str, group: str | None) -> Entry:
    """Return a cell with the worst verdict of a group's tests. A disparity marks the side that fares worse.

    Failing that, the cell shows a low but unproven impact ratio, or says that the group is better than the
    reference group, or is the reference group. It shows no pass while the model uses the attribute, or error
    rates could not be tested. A group with no verdict is NOT_TESTED.
    """
    words = results.words
    tests = find_tests(results, feature=feature, model=model, group=ANY)
    own = [test for test in tests if test.group == group]
    failed = [test for test in tests if test.verdict == "disparity"]
    worse = [
        test
        for test in failed
        if (test.detail.reference if is_favoured(test, words) else test.group) == group
    ]
    if worse:
        notes = [", ".join(dict.fromkeys(TESTS[test.metric].lower() for test in worse))]
        if better := dict.fromkeys(words.group(feature, test.group) for test in worse if test.group != group):
            notes.append(f"worse than {listed(better)}")
        return Entry("", tuple(notes), gravest(worse))
    for ratio in unproven_lowest(results, feature):
        if (ratio.model, ratio.group) == (model, group):
            note = f"lowest impact ratio, {IMPACT.value(ratio)} (95% CI {IMPACT.interval(ratio)})"
            return Entry("", (note,), badge(ratio), finding=ratio)
    if any(test.group == group for test in failed):
        return Entry("better than the reference group")
    if results.find("group_fairness", "prediction_gap", feature=feature, model=model, reference=group):
        return Entry("reference group")
    verdict = gravest(own)
    if verdict_name(verdict) == "within_tolerance":
        if use := results.one(USE, feature=feature, model=model, verdict="disparity"):
            return Entry("", ("the model uses this column",), badge(use))
        if unseen := moot(results, feature=feature, model=model):
            return Entry("", ("error rates not tested",), gravest(unseen))
    return Entry("", verdict=verdict) if verdict else NOT_TESTED


def test_table(results: Results, tests: list[Finding]) -> Table:
    """Return a row for each test, with the two figures that it compares and one cell for its result.

    The tests must all compare rates, or all compare means. Further columns give the ratio of rates or, for
    means, the difference in standard deviations and in actual outcomes. The last counts the rows.
    """
    words = results.words
    if any(test.metric in MEAN_OF for test in tests):
        header = ["Mean", "Reference mean", "Result", "In standard deviations", "Actual difference"]
    else:
        header = ["Rate", "Reference rate", "Result", "Ratio of rates"]
    rows = []
    for test in tests:
        compared = [Entry(style_of(test.metric, words).number(side)) for side in sides(test) or (None, None)]
        sizes = _mean_sizes(results, test) if test.metric in MEAN_OF else [_ratio_of_rates(test)]
        count = Entry(COUNT.number(test.n), tuple(filter(None, [set_aside(test)])))
        label = f"{TESTS[test.metric]}: {words.group(test.feature, test.group)}"
        rows.append((label, [*compared, _result(results, test), *sizes, count]))
    return Table(["Test", *header, "Rows"], rows)


def actual_difference(results: Results, test: Finding) -> float | None:
    """Return the difference in mean outcomes that goes with a `prediction_gap` test.

    It is None for other tests, if either mean is unknown, or if extreme rows dominate.
    """
    if has_extreme_rows(results, test):
        return None
    ours, theirs = (
        results.one("mean_outcome", feature=test.feature, group=label, value=ANY)
        for label in (test.group, test.detail.reference)
    )
    return ours.figure - theirs.figure if ours and theirs and test.metric == "prediction_gap" else None


def _result(results: Results, test: Finding) -> Entry:
    """Return the cell that holds a test's finding: its difference or ratio, its interval and its verdict.

    Notes add any score band, direction, significant difference and multiple of the rows that is needed.
    """
    detail = test.detail
    style = result_style(test.metric, results.words)
    notes = [style.interval(test), band(test, results.words), test.direction]
    if isinstance(detail, Comparison):
        notes.append(detail.open_gap and f"significantly {detail.open_gap}")
        notes.append("bands differ" if detail.bands_differ else "")
        if need := detail.times_the_rows:
            notes.append(f"rows ×{need}" if need <= MOST_TIMES else f"rows ×{MOST_TIMES}+")
    text = style.value(test)
    if test.value is not None:
        text = f"ratio {text}" if test.metric in RATIO_OF else text + style.unit
    return Entry(text, tuple(filter(None, notes)), badge(test), finding=test)


def _mean_sizes(results: Results, test: Finding) -> list[Entry]:
    """Return two cells: a difference between means in standard deviations, and `actual_difference`.

    A figure that is not known is a dash.
    """
    deviations = test.detail.standard_deviations if isinstance(test.detail, MeanGap) else None
    actual = result_style(test.metric, results.words).number(actual_difference(results, test))
    return [Entry(DEVIATIONS.number(deviations)), Entry(actual)]


def _ratio_of_rates(test: Finding) -> Entry:
    """Return a cell with the ratio beside a difference in rates, starred if it is of their complements.

    Its interval is a note. An impact ratio, or a test without figures, gets a dash.
    """
    detail = test.detail
    if not isinstance(detail, Gap):
        return Entry("–")
    interval = IMPACT.interval(Finding(metric="ratio", low=detail.ratio_low, high=detail.ratio_high))
    star = "*" if detail.ratio_of_complements else ""
    return Entry(IMPACT.number(detail.ratio) + star, tuple(filter(None, [interval])))
