"""Tables of the fairness tests and their verdicts."""

from dataclasses import replace

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.components.badges import Badge, badge, gravest, verdict_name
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    COUNT,
    PERCENT,
    RATIO,
    Style,
    counted,
    set_aside,
)
from auditfolio.site_builder.views.fairness.concerns import (
    find_tests,
    has_extreme_rows,
    moot,
    rows_of,
    totals,
)
from auditfolio.site_builder.views.fairness.sentences import (
    MOST_TIMES,
    OPEN,
    TESTS,
    USE,
    WHY_NOT,
    band,
    decimals_of,
    style_of,
)
from auditfolio.site_builder.views.fairness.summary import standing
from auditfolio.specs.analyses.fairness import (
    DECISIONS_SWITCHED,
    MEAN_OF,
    SCORE_SHIFT,
    Comparison,
    Gap,
    MeanGap,
    Rates,
)

# Limits that keep one attribute's tables readable. The report and findings.csv have every group.
MOST_GROUPS = 6
MOST_PAIRS = 6
DEVIATIONS = replace(RATIO, sign="+")


def tests_cell(results: Results, **fields: object) -> Entry:
    """Return a cell that sums up the tests that match `fields`: the worst verdict, and how many have it.

    Notes add significant differences that are inconclusive, untested error rates, and use of an attribute.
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
    real = sum(bool(getattr(test.detail, "open_gap", None)) for test in tests)
    if overall == "inconclusive" and real:
        notes.append(counted(real, "real gap"))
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
    """Return the attribute's groups that are most worth showing, at most MOST_GROUPS.

    Disparities come first, then significant differences, then named groups, and then larger groups.
    """
    tests = grouped(find_tests(results, feature=feature, group=ANY), lambda test: test.group)
    sizes = {total.group: rows_of(total) for total in totals(results, feature=feature)}

    def weight(group: str | None) -> tuple[int, ...]:
        failed = any(test.verdict == "disparity" for test in tests[group])
        real = any(getattr(test.detail, "open_gap", None) for test in tests[group])
        return failed, real and not failed, is_named_group(group or ""), sizes[group]

    telling = [
        group for group in tests if any(test.value is not None or test.withheld for test in tests[group])
    ]
    return sorted(telling or tests, key=weight, reverse=True)[:MOST_GROUPS]


def left_off(results: Results, feature: str) -> str:
    """Return a sentence that counts the groups that `shown_groups` leaves out, or "" if there are none."""
    groups = {test.group for test in find_tests(results, feature=feature, group=ANY)}
    count = len(groups) - len(shown_groups(results, feature))
    return f"The table of counts and findings.csv have {counted(count, 'more group')}." if count > 0 else ""


def by_group(results: Results, feature: str) -> Table:
    """Return a table of each shown group's worst verdict, with a column for each model."""
    rows = [
        (
            results.words.group(feature, group),
            [group_standing(results, feature, card.name, group) for card in results.models],
        )
        for group in shown_groups(results, feature)
    ]
    return Table([results.words.label(feature), *(card.label for card in results.models)], rows)


def group_standing(results: Results, feature: str, model: str, group: str | None) -> Entry:
    """Return a cell with the worst verdict of a group's tests, or saying that it is the reference group.

    It shows no pass while the model uses the attribute, or error rates could not be tested.
    """
    own = find_tests(results, feature=feature, model=model, group=group)
    if failed := [TESTS[test.metric].lower() for test in own if test.verdict == "disparity"]:
        return Entry("", (", ".join(failed),), gravest(own))
    if results.find("group_fairness", "prediction_gap", feature=feature, model=model, reference=group):
        return Entry("the reference")
    verdict = gravest(own)
    if verdict_name(verdict) == "within_tolerance":
        if use := results.one(USE, feature=feature, model=model, verdict="disparity"):
            return Entry("", ("the model uses this column",), badge(use))
        if unseen := moot(results, feature=feature, model=model):
            return Entry("", ("error rates not tested",), gravest(unseen))
    return Entry("", verdict=verdict) if verdict else NOT_TESTED


def test_table(results: Results, tests: list[Finding]) -> Table:
    """Return a row for each test, with both sides, their difference and the verdict.

    The tests must all compare rates, or all compare means.
    """
    words = results.words
    of_means = any(test.metric in MEAN_OF for test in tests)
    header = (
        ["Mean", "Against", f"Gap in {words.change_unit}", "In standard deviations", "Real gap"]
        if of_means
        else ["Rate", "Against", "Gap in points", "Ratio"]
    )
    rows = [
        (
            f"{TESTS[test.metric]}: {words.group(test.feature, test.group)}",
            [
                *(_mean_cells(results, test) if of_means else _rate_cells(test)),
                *_verdict_cells(results, test),
            ],
        )
        for test in tests
    ]
    return Table(["Test", *header, "Rows", "Verdict"], rows)


def real_gap(results: Results, test: Finding) -> float | None:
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


def _mean_cells(results: Results, test: Finding) -> list[Entry]:
    """Return five cells: both means, their difference, that in standard deviations, and `real_gap`."""
    words = results.words
    detail = test.detail
    real = Entry(words.change.number(real_gap(results, test), words.change.decimals(test)))
    if not isinstance(detail, MeanGap):
        return [Entry("–"), Entry("–"), _figure(test, words.change), Entry("–"), real]
    style = style_of(test.metric, words)
    decimals = decimals_of(test, words)
    means = [Entry(style.number(mean, decimals)) for mean in (detail.mean, detail.reference_mean)]
    return [*means, _figure(test, words.change), Entry(DEVIATIONS.number(detail.standard_deviations)), real]


def _verdict_cells(results: Results, test: Finding) -> list[Entry]:
    """Return two cells: the number of rows, and the verdict with its notes."""
    detail = test.detail
    notes = [band(test, results.words), test.direction]
    if isinstance(detail, Comparison):
        notes.append(detail.open_gap and f"really {detail.open_gap}")
        notes.append("bands differ" if detail.bands_differ else "")
        if need := detail.times_the_rows:
            notes.append(f"rows ×{need}" if need <= MOST_TIMES else f"rows ×{MOST_TIMES}+")
    rows = Entry(COUNT.number(test.n), tuple(filter(None, [set_aside(test)])))
    return [rows, Entry("", tuple(filter(None, notes)), badge(test))]


def _rate_cells(test: Finding) -> list[Entry]:
    """Return four cells: both rates, their difference, and their ratio (starred if of their complements)."""
    detail = test.detail
    blank = Entry("–")
    if not isinstance(detail, Rates):
        return [Entry(PERCENT.value(test), finding=test), blank, blank, blank]
    rates = [Entry(PERCENT.number(rate)) for rate in (detail.rate, detail.reference_rate)]
    if not isinstance(detail, Gap):
        return [*rates, blank, _figure(test, RATIO)]
    ratio = _figure(
        Finding(metric="ratio", value=detail.ratio, low=detail.ratio_low, high=detail.ratio_high), RATIO
    )
    if detail.ratio_of_complements:
        ratio = replace(ratio, text=ratio.text + "*")
    return [*rates, _figure(test, CHANGE), ratio]


def _figure(finding: Finding, style: Style) -> Entry:
    """Return a cell with the value and its interval, but no badge or n."""
    return Entry(style.value(finding), tuple(filter(None, [style.interval(finding)])), finding=finding)


def switches(results: Results, feature: str) -> list[Table]:
    """Return two tables on changing only the attribute: the decisions that flip, and the shift in output.

    Each has only the pairs of groups that differ most. The first also has a row for any change of group.
    """
    words = results.words

    def label(finding: Finding) -> str:
        if finding.metric == USE:
            return "The prediction, as any other group" if words.is_amount else "To any other group"
        pair = f"{words.group(feature, finding.detail.reference)} → {words.group(feature, finding.group)}"
        return f"The decision, {pair}" if words.is_amount and finding.metric != SCORE_SHIFT.name else pair

    def cell(finding: Finding) -> Entry:
        if finding.metric == USE:
            others = finding.detail.other_classes
            return entry(finding, PERCENT, f"{PERCENT.number(others)} among other classes" if others else "")
        flips = _figure(finding, PERCENT)
        return replace(flips, notes=(*flips.notes, f"▲{PERCENT.number(finding.detail.to_positive)}"))

    def largest(findings: list[Finding]) -> list[Finding]:
        pairs = sorted(
            grouped(findings, label).values(), key=lambda same: -sum(abs(item.figure) for item in same)
        )
        return [finding for same in pairs[:MOST_PAIRS] for finding in same]

    flips = results.find(USE, feature=feature, value=ANY) + largest(
        results.find(DECISIONS_SWITCHED, feature=feature)
    )
    shifts = largest(results.find(SCORE_SHIFT, feature=feature))
    return [
        side_by_side(
            results,
            flips,
            label,
            cell,
            f"Share of {words.rows} that change" if words.is_amount else "Decisions that turn",
        ),
        side_by_side(
            results,
            shifts,
            label,
            lambda shift: _figure(shift, words.change),
            f"Mean change in the {words.quantity}, in {words.change_unit}",
        ),
    ]


def untested(results: Results, feature: str) -> list[tuple[Badge | None, str]]:
    """Return (badge, sentence) for each reason why the attribute could not be changed for some models."""
    words = results.words
    skipped = grouped(results.find(USE, feature=feature, why=ANY), lambda finding: finding.detail.why)
    return [
        (gravest(group), f"Not tested for {words.models(item.model for item in group)}: {WHY_NOT[why]}.")
        for why, group in skipped.items()
    ]
