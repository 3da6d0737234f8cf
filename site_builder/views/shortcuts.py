"""Leaks and proxies in the table, and what a model leans on."""

from collections.abc import Iterator

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.badges import badge
from auditfolio.site_builder.headlines import (
    CAVEAT,
    UNSOUND,
    Headline,
)
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.scorecard import Question, search_cell
from auditfolio.site_builder.tables import Entry, Table, entry
from auditfolio.site_builder.text.numbers import (
    CHANCE_AUC,
    CHANGE,
    COUNT,
    DECIMAL,
    PERCENT,
    counted,
    listed,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shortcuts import (
    CARRIES,
    LEAK,
    PROXY,
    PROXY_CHECKS,
    REVEALS,
    SCORE_GAP,
    BetweenGroups,
    Filled,
    Leak,
    OfAttribute,
    PureState,
)

# Leaks tend to come in kinds, and the page has the rest.
LEAKS_IN_HEADLINES = 2


def _leak(finding: Finding[Leak | PureState], words: Words) -> str:
    feature, detail = words.quoted(finding.feature), finding.detail
    match detail.kind:
        case "column":
            return f"{feature} alone all but gives the outcome away, with an AUC of {DECIMAL.full(finding)}."
        case "row_order":
            return f"The order of the rows tells the outcome, with an AUC of {DECIMAL.full(finding)}."
        case "duplicates":
            return (
                f"Of the held-out rows, {PERCENT.full(finding)} repeat a training row, nearly always with "
                "its outcome."
            )
    assert isinstance(detail, PureState)
    value = "not recorded" if finding.group == MISSING else f"“{words.value(finding.feature, finding.group)}”"
    return (
        f"Where {feature} is {value}, the outcome was {words.positive} for {PERCENT.full(finding)} of "
        f"{words.rows}, against {PERCENT.number(detail.usual, 0)} overall."
    )


def describe(finding: Finding, words: Words) -> str:
    model, feature, detail = words.model(finding.model), words.quoted(finding.feature), finding.detail
    attribute = detail.attribute if isinstance(detail, OfAttribute) else finding.feature
    members = words.members(attribute, finding.group)
    reference = f"“{words.group(attribute, detail.reference)}”" if isinstance(detail, BetweenGroups) else ""
    match finding.metric:
        case "leak":
            return _leak(finding, words)
        case "auc_alone":
            return f"On its own, {feature} tells the outcome with an AUC of {DECIMAL.full(finding)}."
        case "leak_checks" if finding.verdict == "too_few":
            return "There are too few rows of one outcome, or no features, for a full search for leaks."
        case "leak_checks":
            return f"The search for leaks covered {COUNT.value(finding)} features and the order of the rows."
        case "proxy_checks":
            return (
                f"The search for proxies of {words.label(finding.group)} covered {COUNT.value(finding)} "
                "features."
            )
        case "proxy" | "reveals":
            return f"{feature} tells {members} from the others with an AUC of {DECIMAL.full(finding)}."
        case "revealed_together":
            return (
                f"The other features together tell {members} from the others with an AUC of "
                f"{DECIMAL.full(finding)}."
            )
        case "score_gap":
            return (
                f"For {model}, the mean chance of {words.positive} among {members}, less that among "
                f"{reference}, is {CHANGE.full(finding)}."
            )
        case "carries":
            return (
                f"For {model}, {feature} carries {CHANGE.full(finding)} of the gap between {members} and "
                f"{reference}."
            )
    assert isinstance(detail, Filled)
    filled = (
        "left empty"
        if detail.filled_with == MISSING
        else f"set to {words.value(finding.feature, detail.filled_with)}"
    )
    if finding.metric == "auc_lost":
        return (
            f"With {feature} {filled} for all {words.rows}, the AUC of {model} drops by "
            f"{DECIMAL.full(finding)}."
        )
    return (
        f"With {feature} {filled} for all {words.rows}, {PERCENT.full(finding)} of the decisions of {model} "
        "change."
    )


def answer(results: Results) -> str:
    words, leaks, proxies = results.words, results.find(LEAK), results.find(PROXY)
    if not results.find("leak_checks"):
        return "The search for leaks and proxies has no result."
    parts = [
        f"The search found {counted(len(leaks), 'possible leak')}. {_leak(leaks[0], words)}"
        if leaks
        else describe(short, words)
        if (short := results.one("leak_checks", verdict="too_few"))
        else "The search found no sign that the table gives its outcome away."
    ]
    for attribute, group in grouped(proxies, lambda finding: finding.detail.attribute).items():
        parts.append(
            f"A model can tell {words.label(attribute)} from "
            f"{listed(words.quoted(finding.feature) for finding in group)}."
        )
    if not proxies and (checked := results.find(PROXY_CHECKS)):
        parts.append(
            "No single feature was shown to be a strong proxy for "
            f"{listed((words.label(finding.group) for finding in checked), 'or')}."
        )
    parts += [
        f"The search for proxies of {words.label(finding.group)} left out "
        f"{counted(left_out, 'smaller group')}."
        for finding in results.find(PROXY_CHECKS)
        if (left_out := finding.detail.groups_left_out)
    ]
    if together := [
        finding for finding in results.find("revealed_together") if finding.interval[0] > CHANCE_AUC
    ]:
        parts.append(describe(max(together, key=lambda finding: finding.interval[0]), words))
    return " ".join(parts)


def alone(results: Results) -> Table:
    found = sorted(results.find("auc_alone"), key=size, reverse=True)[:5]
    return Table(
        ["The most telling features", "AUC on its own"],
        [(results.words.label(item.feature), [entry(item, DECIMAL)]) for item in found],
    )


def proxies(results: Results, attribute: str) -> Table:
    words = results.words
    singles = sorted(
        results.find(PROXY, REVEALS, attribute=attribute), key=lambda finding: -finding.interval[0]
    )[:6]
    rows = [
        (
            words.label(item.feature) if item in singles else "All other features together",
            [Entry(words.group(attribute, item.group)), entry(item, DECIMAL)],
        )
        for item in [*results.find("revealed_together", feature=attribute), *singles]
    ]
    return Table(
        [f"What tells the {words.label(attribute)}", "Group told from the others", "AUC (0.5 is guessing)"],
        rows,
    )


def gaps(results: Results) -> list[tuple[str, list[Finding]]]:
    """For each attribute and group: a chart's title, and what each feature carries."""
    words, charts = results.words, []
    for (attribute, group), totals in grouped(
        results.find(SCORE_GAP), lambda item: (item.detail.attribute, item.group)
    ).items():
        carried = ranked(results.find(CARRIES, attribute=attribute, group=group))
        title = (
            f"For {words.models(total.model for total in totals)}, the mean chance of {words.positive} among "
            f"{words.members(attribute, group)} differs from that among "
            f"“{words.group(attribute, totals[0].detail.reference)}” by {CHANGE.span(totals)}"
        )
        direction = sum(total.figure for total in totals)
        widest = ranked(carried, signed=True)[0 if direction > 0 else -1]
        real = all(end * direction > 0 for total in totals for end in total.interval)
        ending = (
            f"; {words.quoted(widest.feature)} carries the most"
            if real
            else ", which may be chance for some or all"
        )
        charts.append((title + ending, carried))
    return charts


def headlines(results: Results) -> Iterator[Headline]:
    for leak in results.find(LEAK)[:LEAKS_IN_HEADLINES]:
        yield Headline(UNSOUND, badge(leak), describe(leak, results.words))
    for group in grouped(results.find(PROXY), lambda item: item.detail.attribute).values():
        strongest = max(group, key=size)
        weight = CAVEAT + max(0, strongest.interval[0] - CHANCE_AUC)
        yield Headline(weight, badge(strongest), describe(strongest, results.words))


def _leaks(results: Results, _: str) -> Entry:
    return search_cell(results.find(LEAK), results.one("leak_checks"))


SCORECARD = [Question("Does the table leak the outcome?", _leaks, of_table=True)]
