"""Tables of each group's own counts and rates, as a bias audit lists them."""

from dataclasses import replace

from auditfolio.findings import UNKNOWN, Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results
from auditfolio.site_builder.text.numbers import COUNT, WITHHELD, capitalised, listed
from auditfolio.site_builder.views.fairness.concerns import attributes, rows_of, totals
from auditfolio.site_builder.views.fairness.phrases import IMPACT, RATE, given, side_of_median, style_of
from auditfolio.site_builder.views.fairness.tables import group_standing
from auditfolio.specs.analyses.fairness import RATIO_OF

# New York City's Local Law 144 lets a bias audit leave a smaller group out of the impact ratios. Here such
# a group is kept, and marked.
SMALL_SHARE = 0.02
BLANK = Entry("–")


def audit_table(results: Results, model: str) -> Table:
    """Return one model's counts, selection rates and impact ratios for every group and intersection.

    It counts the favourable decision, so that each impact ratio follows from the rates beside it. Scoring
    rates get the same three columns, and are the only ones if the median makes the decisions. A single
    attribute always has a row for the unknown group, even if that is empty. A further column marks groups
    under SMALL_SHARE of the rows. A last one counts the rows set aside, and is left out if no group has any.
    """
    words = results.words
    header = ["Group", "Attribute", results.words.rows.capitalize()]
    ratios = [
        ratio
        for ratio, rate in RATIO_OF.items()
        # Where the median makes the decisions, nobody was selected.
        if results.find(rate, model=model) and not (rate == "selection_rate" and words.card(model).is_strict)
    ]
    for ratio in ratios:
        header += _headings(results, model, ratio)
    rows = []
    for feature in attributes(results):
        groups = totals(results, feature=feature, model=model)
        attribute = Entry(words.label(feature))
        everyone = sum(map(rows_of, groups))
        for total in groups:
            cells = [cell for ratio in ratios for cell in _favoured(results, total, ratio)]
            marks = [
                Entry("yes" if rows_of(total) < SMALL_SHARE * everyone else "no"),
                Entry(f"{total.set_aside or 0:,}"),
            ]
            size = Entry(COUNT.number(rows_of(total)))
            rows.append((words.group(feature, total.group), [attribute, size, *cells, *marks]))
        if feature in words.columns and not any(map(_is_unknown, groups)):
            rows.append(
                (
                    words.group(feature, UNKNOWN),
                    [attribute, Entry("0"), *[BLANK] * len(cells), Entry(""), Entry("0")],
                )
            )
    header += [f"Under {SMALL_SHARE:.0%}", "Set aside"]
    if not totals(results, model=model, set_aside=ANY):
        header = header[:-1]
        rows = [(label, cells[:-1]) for label, cells in rows]
    return Table(header, rows, keeps_shape=True, model=model)


def _headings(results: Results, model: str, ratio: str) -> list[str]:
    """Return the headings of the three cells that `_favoured` gives for this ratio metric.

    They are the count, the selection or scoring rate, and the ratio. The rate is called "favourable" if the
    positive outcome is bad, and "weighted" if the rows have sample weights.
    """
    words = results.words
    direction = words.domain.outcome.positive_is
    if ratio == "scoring_impact_ratio":
        count_heading = f"Scored {side_of_median(words, model, favourable=True)}"
        rate_heading = "Scoring rate"
        ratio_heading = "Scoring impact ratio"
    else:
        decision = given(words, model, direction != "bad")
        count_heading = f"Selected: {decision}" if not words.has_outcome else capitalised(decision)
        rate_heading = "Selection rate"
        ratio_heading = "Impact ratio"
    # The findings of these names are of the positive side.
    rate_heading = f"Favourable {rate_heading.lower()}" if direction == "bad" else rate_heading
    if words.weighted:
        rate_heading += ", weighted"
    return [count_heading, rate_heading, ratio_heading]


def _favoured(results: Results, total: Finding, metric: str) -> list[Entry]:
    """Return three cells for a group: its count and rate of favourable decisions, and its impact ratio.

    The first two read as withheld if the rate has no value. A ratio that passes has no badge. If the study
    calls the positive outcome bad, the negative decisions are counted, and otherwise the positive ones. The
    count is never weighted. A ratio that was not measured is BLANK.
    """
    address = {"model": total.model, "feature": total.feature, "group": total.group}
    rate = results.one(RATIO_OF[metric], **address)
    ratio = results.one(metric, **address)
    ratio_cell = BLANK
    if ratio:
        text = WITHHELD if ratio.withheld else IMPACT.number(ratio.value)
        # No badge for a pass, which would read as if the group had passed every test.
        ratio_cell = Entry(
            text, verdict=None if ratio.verdict == "within_tolerance" else badge(ratio), finding=ratio
        )
    if rate is None or rate.value is None or rate.n is None:
        return [Entry(WITHHELD), Entry(WITHHELD), ratio_cell]
    share = rate.value
    hits = rate.detail.hits if results.words.weighted else round(rate.value * rate.n)
    if results.words.domain.outcome.positive_is == "bad":
        share = 1 - share
        hits = rate.n - hits
    return [Entry(COUNT.number(hits)), Entry(RATE.number(share)), ratio_cell]


def misses(results: Results) -> Table:
    """Return a table of each group's false negative rate by model, leaving out intersections."""
    words = results.words

    def label(rate: Finding) -> str:
        return f"{words.label(rate.feature)}: {words.group(rate.feature, rate.group)}"

    rates = [rate for rate in results.find("false_negative_rate") if rate.feature in words.columns]
    return side_by_side(results, rates, label, RATE, "False negative rate")


def selection(results: Results, feature: str, model: str) -> Table:
    """Return a row for each group of an attribute: its size, its metrics and its overall verdict.

    Only the metrics that were measured for this model get a column. A metric that passes has no badge. A
    metric that one group lacks is NOT_TESTED there. The overall verdict is that of `group_standing`.
    """
    words = results.words
    has_ratios = results.find("impact_ratio", feature=feature, group=ANY)
    headings = {
        "mean_prediction": f"Mean prediction, in {words.change_unit}",
        "mean_outcome": "Actual mean",
        "bias": "Bias (+ is too high)",
        "mae": "Mean absolute error",
        "selection_rate": capitalised(given(words, model)),
        "impact_ratio": f"Impact ratio, of {words.decided(model, words.favours_positive)}"
        if has_ratios
        else "Impact ratio",
        "true_positive_rate": "True positive rate",
        "false_positive_rate": "False positive rate",
    }
    metrics = [metric for metric in headings if results.find(metric, feature=feature, model=model)]

    def cell(metric: str, group: str | None) -> Entry:
        finding = results.one(metric, feature=feature, model=model, group=group)
        if finding is None:
            return NOT_TESTED
        shown = entry(finding, IMPACT if metric in RATIO_OF else style_of(metric, words))
        notes = tuple(note for note in shown.notes if not note.startswith("n = "))
        # No badge for a pass, which would read as if the group had passed every test.
        return replace(
            shown, notes=notes, verdict=None if finding.verdict == "within_tolerance" else shown.verdict
        )

    rows = [
        (
            words.group(feature, total.group),
            [
                Entry(COUNT.number(rows_of(total))),
                *(cell(metric, total.group) for metric in metrics),
                group_standing(results, feature, model, total.group),
            ],
        )
        for total in totals(results, feature=feature, model=model)
    ]
    return Table(
        [words.label(feature), "Rows", *map(headings.__getitem__, metrics), "All tests"], rows, model=model
    )


def _is_unknown(total: Finding) -> bool:
    return (total.group or "").casefold() == UNKNOWN


def unknowns(results: Results) -> str:
    """Return a sentence that counts, for each attribute, the rows whose group is missing.

    An attribute with none is listed with 0. Intersections are not listed.
    """
    words = results.words
    counts = {item.feature: 0 for item in totals(results) if item.feature in words.columns}
    counts |= {item.feature: rows_of(item) for item in totals(results) if _is_unknown(item)}
    return (
        "Rows whose group is not recorded: "
        f"{listed(f'{count:,} for {words.label(name)}' for name, count in counts.items())}."
    )
