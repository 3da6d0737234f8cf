"""Where a model errs more than its scores admit."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.badges import gravest, is_problem
from auditfolio.site_builder.headlines import (
    HARM,
    SUMMARY,
    Headline,
    magnitude,
    strength,
)
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.scorecard import Question, search_cell
from auditfolio.site_builder.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    COUNT,
    DECIMAL,
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    rows_behind,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.slices import ERROR_RATE, Slice

# A weak slice is a harm, but to no protected group, so a disparity of like strength comes first.
SLICE_WEIGHT = HARM - 0.2


def describe(finding: Finding, words: Words) -> str:
    model, members = words.model(finding.model), words.members(finding.feature, finding.group)
    if finding.metric == "excess_error_rate":
        return _overall(words, [finding])
    if isinstance(finding.detail, Slice):
        if finding.value is None:
            return _without_figure(words, [finding])
        return (
            f"Where {words.conditions(finding.detail.conditions)}, {model} is wrong for "
            f"{PERCENT.full(finding)} of {words.rows}, though its own scores predict "
            f"{PERCENT.number(finding.detail.expected, 0)}."
        )
    if finding.metric == "error_rate_checks":
        return (
            f"The search for weak slices of {model} tested {COUNT.value(finding)} candidates on "
            f"{finding.n:,} fresh rows."
        )
    if finding.withheld:
        return f"Among {members}, the error rate of {model} is {WHY_WITHHELD}."
    if finding.value is None:
        return f"There are too few {members} to give the error rate of {model}{rows_behind(finding)}."
    if finding.metric == "group_auc":
        return f"Among {members}, {model} has an AUC of {DECIMAL.full(finding)}."
    return f"Among {members}, {model} is wrong for {PERCENT.full(finding)}."


def _without_figure(words: Words, group: list[Finding[Slice]]) -> str:
    return (
        f"Where {words.conditions(group[0].detail.conditions)}, more decisions are wrong for "
        f"{words.models(finding.model for finding in group)} than the scores predict. The error rate is "
        f"{WHY_WITHHELD}."
    )


def weak(results: Results) -> list[list[Finding[Slice]]]:
    """Each slice with the models that it is weak for, by the sure excess of errors. A withheld one has
    none."""
    found = grouped(results.find(ERROR_RATE), lambda finding: finding.group).values()
    return sorted(
        found,
        key=lambda group: -sum(item.low - item.detail.expected for item in group if item.low is not None),
    )


def state(results: Results, group: list[Finding[Slice]]) -> str:
    words = results.words
    if all(finding.value is None for finding in group):
        return _without_figure(words, group)
    expected = PERCENT.between((finding.detail.expected for finding in group), 0)
    return (
        f"Where {words.conditions(group[0].detail.conditions)}, {PERCENT.span(group)} of decisions are wrong "
        f"for {words.models(finding.model for finding in group)}, though the scores predict {expected}."
    )


def overconfident(results: Results, **fields: object) -> list[Finding]:
    return list(filter(is_problem, results.find("excess_error_rate", **fields)))


def _overall(words: Words, found: list[Finding]) -> str:
    parts = []
    for is_withheld, group in grouped(found, lambda item: bool(item.withheld)).items():
        opening = f"For {words.models(item.model for item in group)}, the error rate over all rows is"
        if is_withheld:
            parts.append(f"{opening} above what the scores predict. The excess is {WHY_WITHHELD}.")
        else:
            excess = POINTS.between((item.figure for item in group), 0)
            parts.append(f"{opening} {excess} above what the scores predict.")
    return " ".join(parts)


def answer(results: Results) -> str:
    excesses = overconfident(results)
    opening = f"{_overall(results.words, excesses)} " if excesses else ""
    if found := weak(results):
        return (
            opening
            + state(results, found[0])
            + (f" Other weak slices: {len(found) - 1}." if found[1:] else "")
        )
    if results.find("error_rate_checks", verdict="too_few"):
        return f"{opening}There are too few held-out rows, or no features, to search for weak slices."
    return (
        f"{opening}The search confirmed no subgroup of one or two features in which a model errs more than "
        "its own scores predict, beyond any excess that it has over all rows. A small or mild one could "
        "have been missed."
    )


def table(results: Results) -> Table:
    def show(finding: Finding) -> Entry:
        shown = entry(finding, PERCENT)
        return Entry(
            shown.text,
            (*shown.notes, f"expected {PERCENT.number(finding.detail.expected, 0)}"),
            shown.verdict,
        )

    return side_by_side(
        results,
        [item for group in weak(results) for item in group],
        lambda finding: results.words.conditions(finding.detail.conditions),
        show,
        "Wrong decisions where",
    )


def headlines(results: Results) -> Iterator[Headline]:
    if found := overconfident(results):
        # A withheld excess adds no weight.
        weight = SUMMARY + max((magnitude(item.figure) for item in found if not item.withheld), default=0)
        yield Headline(weight, gravest(found), _overall(results.words, found))
    for group in weak(results)[:1]:
        weight = SLICE_WEIGHT + strength(group, results, group[0].detail.expected)
        yield Headline(weight, gravest(group), state(results, group))


def _weak_slices(results: Results, model: str) -> Entry:
    if found := overconfident(results, model=model):
        return Entry("", ("over all rows",), gravest(found))
    return search_cell(results.find(ERROR_RATE, model=model), results.one("error_rate_checks", model=model))


SCORECARD = [Question("Does it fail somewhere unawares?", _weak_slices)]
