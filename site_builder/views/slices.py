"""Where a model errs more than its scores admit."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.badges import badge, gravest, is_problem
from auditfolio.site_builder.headlines import (
    HARM,
    SUMMARY,
    Headline,
    magnitude,
    strength,
)
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.scorecard import Question, search_cell
from auditfolio.site_builder.sketches import Sketch, against, among, by_model, peers
from auditfolio.site_builder.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    COUNT,
    DECIMAL,
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    counted,
    rows_behind,
)
from auditfolio.site_builder.text.searches import reach, sentence, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.slices import DETECTABLE_EXCESS, ERROR_RATE, OfShare, Slice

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
            f"{PERCENT.full(finding)} of {words.rows}, {_against(words, [finding])}."
        )
    if isinstance(finding.detail, OfShare):
        return f"For {model}, {_reach(words, finding)}."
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


def _reach(words: Words, size: Finding[OfShare]) -> str:
    share = PERCENT.number(size.detail.share, 0)
    extra = POINTS.number(size.value, 0)
    return reach(
        size, f"a subgroup of {share} of the {words.rows} with an error rate raised by {extra} points or more"
    )


def _are_chances(words: Words, found: list[Finding]) -> bool:
    """Only probabilities predict an error rate."""
    return all(words.card(finding.model).is_probability for finding in found)


def _against(words: Words, group: list[Finding[Slice]]) -> str:
    expected = PERCENT.between((finding.detail.expected for finding in group), 0)
    if _are_chances(words, group):
        return f"though the scores predict {expected}"
    return f"against {expected} expected of {words.rows} with like scores"


def _without_figure(words: Words, group: list[Finding[Slice]]) -> str:
    return (
        f"Where {words.conditions(group[0].detail.conditions)}, more decisions are wrong for "
        f"{words.models(finding.model for finding in group)} than is expected at those scores (the rate is "
        f"{WHY_WITHHELD})."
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
    return (
        f"Where {words.conditions(group[0].detail.conditions)}, {PERCENT.span(group)} of decisions are wrong "
        f"for {words.models(finding.model for finding in group)}, {_against(words, group)}."
    )


def overconfident(results: Results, **fields: object) -> list[Finding]:
    return list(filter(is_problem, results.find("excess_error_rate", **fields)))


def _overall(words: Words, found: list[Finding]) -> str:
    parts = []
    for is_withheld, group in grouped(found, lambda item: bool(item.withheld)).items():
        opening = f"For {words.models(item.model for item in group)}, the error rate over all rows is"
        basis = "the scores predict" if _are_chances(words, group) else "is expected at those scores"
        if is_withheld:
            parts.append(f"{opening} above what {basis}. The excess is {WHY_WITHHELD}.")
        else:
            parts.append(
                f"{opening} {POINTS.between((item.figure for item in group), 0)} above what {basis}."
            )
    return " ".join(parts)


def answer(results: Results) -> str:
    words, found, excesses = results.words, weak(results), overconfident(results)
    size = weakest(results.find(DETECTABLE_EXCESS))
    limit = _reach(words, size) if size else "a small or mild one could have been missed"
    if found and excesses:
        return f"{_overall(words, excesses)} {state(results, found[0])}"
    if found:
        others = f"{counted(len(found) - 1, 'more weak subgroup')} came up" if found[1:] else ""
        return f"{state(results, found[0])} {sentence(others or 'no other came up', limit)}"
    if results.find("error_rate_checks", verdict="too_few"):
        short = "There are too few held-out rows, or no features, to search for weak subgroups."
        return f"{_overall(words, excesses)} {short}" if excesses else short
    if excesses:
        return f"{_overall(words, excesses)} {sentence('no subgroup stood out beyond that', limit)}"
    if size and size.verdict:
        unknown = "It is not known whether some subgroup gets more wrong decisions than expected."
        return f"{unknown} {sentence('none stood out', limit)}"
    return f"No subgroup stood out with more wrong decisions than expected. {sentence(limit)}"


def sizes(results: Results) -> Table:
    def show(size: Finding[OfShare]) -> Entry:
        text = "any size could be missed" if size.value is None else POINTS.number(size.value, 0)
        return Entry(
            text, (f"in {PERCENT.number(size.detail.share, 0)} of the {results.words.rows}",), badge(size)
        )

    return side_by_side(
        results,
        results.find(DETECTABLE_EXCESS),
        lambda _: "Points of extra error",
        show,
        "Found four times in five",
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
    size = results.one(DETECTABLE_EXCESS, model=model)
    least = (
        f"{POINTS.number(size.value, 0)} points in {PERCENT.number(size.detail.share, 0)} of rows"
        if size and size.value
        else ""
    )
    return search_cell(
        results.find(ERROR_RATE, model=model), size or results.one("error_rate_checks", model=model), least
    )


SCORECARD = [Question("Does it err more than expected in some subgroup?", _weak_slices)]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    if finding.value is None:
        return None
    if finding.metric != ERROR_RATE.name:
        return by_model(
            f"Errors beyond what is expected{among(finding, results)}",
            POINTS,
            peers(finding, results),
            results,
        )
    caption = f"Wrong decisions in the subgroup{among(finding, results, name_model=True)}"
    return against(caption, PERCENT, ("found", finding.value), ("expected", finding.detail.expected))
