"""The tests as tables."""

from dataclasses import replace

from auditfolio.findings import UNKNOWN, Finding, is_named_group
from auditfolio.site_builder.badges import Badge, badge, gravest
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    COUNT,
    PERCENT,
    RATIO,
    Style,
    counted,
    listed,
    set_aside,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.sentences import MOST_TIMES, TESTS, WHY_NOT
from auditfolio.site_builder.views.fairness.summary import USE, judged
from auditfolio.specs.analyses.fairness import DECISIONS_SWITCHED, SCORE_SHIFT, Comparison, Gap, Rates

# What a reader can take in of one attribute. The report and findings.csv have every group.
MOST_GROUPS, MOST_PAIRS = 6, 6


def tests_cell(results: Results, **fields: object) -> Entry:
    """The gravest verdict, how many tests have it, and any real gaps among the open ones."""
    tests = judged(results, **fields)
    if not (verdict := gravest(tests)):
        return NOT_TESTED
    notes = [f"{sum(item.verdict == verdict for item in tests)} of {counted(len(tests), 'test')}"]
    if verdict == "inconclusive" and (real := len(results.find(*TESTS, open_gap=ANY, **fields))):
        notes.append(counted(real, "real gap"))
    if results.find(USE, verdict="disparity", **fields):
        notes.append("uses a sensitive column")
    return Entry("", tuple(notes), verdict)


def overview(results: Results) -> Table:
    firsts = [
        group[0]
        for group in grouped(results.find("selection_rate"), lambda item: (item.feature, item.model)).values()
    ]
    return side_by_side(
        results,
        firsts,
        "feature",
        lambda item: tests_cell(results, feature=item.feature, model=item.model),
        "Attribute",
    )


def shown_groups(results: Results, feature: str) -> list[str | None]:
    """Those with most to tell: disparities, then real gaps; the named before the rest; the large first."""
    tests = grouped(judged(results, feature=feature, group=ANY), lambda test: test.group)
    sizes = {rate.group: _rows(rate) for rate in results.find("selection_rate", feature=feature)}

    def weight(group: str | None) -> tuple[int, ...]:
        failed = any(test.verdict == "disparity" for test in tests[group])
        real = any(getattr(test.detail, "open_gap", None) for test in tests[group])
        return failed, real and not failed, is_named_group(group or ""), sizes[group]

    telling = [
        group for group in tests if any(test.value is not None or test.withheld for test in tests[group])
    ]
    return sorted(telling or tests, key=weight, reverse=True)[:MOST_GROUPS]


def left_off(results: Results, feature: str) -> str:
    groups = {test.group for test in judged(results, feature=feature, group=ANY)}
    count = len(groups) - len(shown_groups(results, feature))
    return f"The report and findings.csv have {counted(count, 'more group')}." if count > 0 else ""


def by_group(results: Results, feature: str) -> Table:
    """Each group's gravest verdict, by model."""
    rows = [
        (
            results.words.group(feature, group),
            [_standing(results, feature, card.name, group) for card in results.models],
        )
        for group in shown_groups(results, feature)
    ]
    return Table([results.words.label(feature), *(card.label for card in results.models)], rows)


def _standing(results: Results, feature: str, model: str, group: str | None) -> Entry:
    """The verdict of all of a group's tests. It is no pass while the group is one side of any disparity."""
    own = judged(results, feature=feature, model=model, group=group)
    if failed := [TESTS[test.metric].lower() for test in own if test.verdict == "disparity"]:
        return Entry("", (", ".join(failed),), gravest(own))
    if results.find("group_fairness", feature=feature, model=model, reference=group):
        return Entry("the reference")
    verdict = gravest(own)
    if verdict == "within_tolerance" and (
        use := results.one(USE, feature=feature, model=model, verdict="disparity")
    ):
        return Entry("", ("the model uses this column",), badge(use))
    return Entry("", verdict=verdict) if verdict else NOT_TESTED


def test_table(words: Words, tests: list[Finding]) -> Table:
    rows = [
        (f"{TESTS[test.metric]}: {words.group(test.feature, test.group)}", test_cells(test)) for test in tests
    ]
    return Table(["Test", "Rate", "Against", "Gap in points", "Ratio", "Rows", "Verdict"], rows)


def test_cells(test: Finding) -> list[Entry]:
    detail, blank = test.detail, Entry("–")
    notes = [f"band {test.at}" if test.at else "", test.direction]
    if isinstance(detail, Comparison):
        notes.append(detail.open_gap and f"really {detail.open_gap}")
        notes.append("bands differ" if detail.bands_differ else "")
        if need := detail.times_the_rows:
            notes.append(f"rows ×{need}" if need <= MOST_TIMES else f"rows ×{MOST_TIMES}+")
    verdict = Entry("", tuple(filter(None, notes)), badge(test))
    rows = Entry(COUNT.number(test.n), tuple(filter(None, [set_aside(test)])))
    if not isinstance(detail, Rates):
        return [Entry(PERCENT.value(test), finding=test), blank, blank, blank, rows, verdict]
    rates = [Entry(PERCENT.number(rate)) for rate in (detail.rate, detail.reference_rate)]
    if not isinstance(detail, Gap):
        return [*rates, blank, _figure(test, RATIO), rows, verdict]
    ratio = _figure(
        Finding(metric="ratio", value=detail.ratio, low=detail.ratio_low, high=detail.ratio_high), RATIO
    )
    starred = replace(ratio, text=ratio.text + "*" * detail.ratio_of_complements)
    return [*rates, _figure(test, CHANGE), starred, rows, verdict]


def _figure(finding: Finding, style: Style) -> Entry:
    return Entry(style.value(finding), tuple(filter(None, [style.interval(finding)])), finding=finding)


def switches(results: Results, feature: str) -> list[Table]:
    """The decisions that turn, for any change and for the pairs of groups that differ most; and the
    scores."""
    words = results.words

    def label(finding: Finding) -> str:
        if finding.metric == USE:
            return "To any other group"
        return f"{words.group(feature, finding.detail.reference)} → {words.group(feature, finding.group)}"

    def cell(finding: Finding) -> Entry:
        if finding.metric == USE:
            return entry(finding, PERCENT)
        turned = _figure(finding, PERCENT)
        return replace(turned, notes=(*turned.notes, f"▲{PERCENT.number(finding.detail.to_positive)}"))

    def largest(findings: list[Finding]) -> list[Finding]:
        pairs = sorted(
            grouped(findings, label).values(), key=lambda same: -sum(abs(item.figure) for item in same)
        )
        return [finding for same in pairs[:MOST_PAIRS] for finding in same]

    turned = results.find(USE, feature=feature, value=ANY) + largest(
        results.find(DECISIONS_SWITCHED, feature=feature)
    )
    shifts = largest(results.find(SCORE_SHIFT, feature=feature))
    return [
        side_by_side(results, turned, label, cell, "Decisions that turn"),
        side_by_side(
            results,
            shifts,
            label,
            lambda shift: _figure(shift, CHANGE),
            f"Chance of {words.positive}, in points",
        ),
    ]


def untested(results: Results, feature: str) -> list[tuple[Badge | None, str]]:
    words = results.words
    skipped = grouped(results.find(USE, feature=feature, why=ANY), lambda finding: finding.detail.why)
    return [
        (gravest(group), f"Not tested for {words.models(item.model for item in group)}: {WHY_NOT[why]}.")
        for why, group in skipped.items()
    ]


def selection(results: Results, feature: str, model: str) -> Table:
    """Counts, selection rates and impact ratios, as a bias audit lists them, with each group's one
    verdict."""
    words = results.words

    def cell(metric: str, group: str | None) -> Entry:
        finding = results.one(metric, feature=feature, model=model, group=group)
        if finding is None:
            return NOT_TESTED
        shown = entry(finding, RATIO if metric == "impact_ratio" else PERCENT)
        notes = tuple(note for note in shown.notes if not note.startswith("n = "))
        # One test's pass would read as the group's.
        return replace(
            shown, notes=notes, verdict=None if shown.verdict == "within_tolerance" else shown.verdict
        )

    metrics = ("selection_rate", "impact_ratio", "true_positive_rate", "false_positive_rate")
    rows = [
        (
            words.group(feature, item.group),
            [
                Entry(COUNT.number(_rows(item))),
                *(cell(metric, item.group) for metric in metrics),
                _standing(results, feature, model, item.group),
            ],
        )
        for item in results.find("selection_rate", feature=feature, model=model)
    ]
    has_ratios = results.find("impact_ratio", feature=feature, group=ANY)
    header = [
        words.label(feature),
        "Rows",
        f"Predicted {words.positive}",
        f"Impact ratio, of {words.favourable}" if has_ratios else "Impact ratio",
        "True positive rate",
        "False positive rate",
        "All tests",
    ]
    return Table(header, rows)


def _rows(selection_rate: Finding) -> int:
    """All of the group's rows, with any that its figures set aside."""
    if selection_rate.n is None:
        raise ValueError("a selection rate has no count of rows")
    return sum(filter(None, (selection_rate.n, selection_rate.set_aside)))


def unknowns(results: Results) -> str:
    words = results.words
    counts = {item.feature: 0 for item in results.find("selection_rate") if item.feature in words.columns}
    counts |= {
        item.feature: _rows(item)
        for item in results.find("selection_rate")
        if (item.group or "").casefold() == UNKNOWN
    }
    return (
        "Held-out rows whose group is not recorded: "
        f"{listed(f'{count:,} for {words.label(name)}' for name, count in counts.items())}."
    )
