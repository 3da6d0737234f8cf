"""Leaks and proxies in the table, and what a model leans on."""

from collections.abc import Iterator

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.badges import badge, is_problem
from auditfolio.site_builder.headlines import (
    CAVEAT,
    UNSOUND,
    Headline,
)
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.scorecard import Question, search_cell
from auditfolio.site_builder.sketches import Sketch, against, among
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
from auditfolio.site_builder.text.searches import reach, sentence, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shortcuts import (
    CARRIES,
    DOMINANT,
    LEAK,
    LIFT_SHARE,
    PROXY,
    PROXY_CHECKS,
    REVEALS,
    SCORE_GAP,
    BetweenGroups,
    Filled,
    Leak,
    Lift,
    OfAttribute,
    PureState,
)

# Leaks tend to come in kinds, and the page has the rest.
LEAKS_IN_HEADLINES = 2


def _leak(finding: Finding[Leak | PureState], words: Words) -> str:
    if not is_problem(finding):
        return f"{_sign(finding, words)} No audited model reads it."
    unknown = " Scores alone cannot show whether their model reads it." * finding.detail.inputs_unknown
    return _sign(finding, words) + unknown


def _lift(finding: Finding[Lift], words: Words) -> str:
    ask = " Is it known before the decision is made?" if finding.verdict else ""
    with_it, without = (DECIMAL.number(auc) for auc in (finding.detail.auc_with, finding.detail.auc_without))
    return (
        f"{words.quoted(finding.feature)} carries {PERCENT.full(finding)} of the lift over guessing: the AUC "
        f"of a trial model is {with_it} with it, and {without} without.{ask}"
    )


def _reach(size: Finding | None) -> str:
    if size is None:
        return ""
    thing = "a near-perfect one" if size.metric == "detectable_leak" else "a strong one"
    return reach(size, f"{thing} (an AUC of {DECIMAL.number(size.value)} or more)")


def _sign(finding: Finding[Leak | PureState], words: Words) -> str:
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
        case "lift_share":
            return _lift(finding, words)
        case "detectable_leak":
            return f"For leaks, {_reach(finding)}."
        case "detectable_proxy" if finding.group is None:
            return f"Too few groups of {words.label(attribute)} are large enough to search for proxies."
        case "detectable_proxy":
            return f"For proxies of {members}, the hardest group to search, {_reach(finding)}."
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
        case "proxy":
            return (
                f"{feature} largely reveals {words.label(detail.attribute)}: it tells {members} from the "
                f"others with an AUC of {DECIMAL.full(finding)}."
            )
        case "reveals":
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


def suspects(results: Results) -> list[Finding[Leak | PureState]]:
    return list(filter(is_problem, results.find(LEAK)))


def answer(results: Results) -> str:
    if not results.find("leak_checks"):
        return "The search for leaks and proxies has no result."
    return f"{_of_leaks(results)} {_of_proxies(results)}".strip()


def _of_leaks(results: Results) -> str:
    words, limit = results.words, _reach(results.one("detectable_leak"))
    if leaks := suspects(results):
        first = _sign(leaks[0], words)
        return f"The search found {counted(len(leaks), 'possible leak')}: {first[0].lower()}{first[1:]}"
    if short := results.one("leak_checks", verdict="too_few"):
        return describe(short, words)
    if asked := _questions(results):
        top = max(asked, key=size)
        return (
            f"{words.quoted(top.feature)} carries {PERCENT.value(top)} of what the features tell of the "
            "outcome, which is a leak unless it is known before the decision."
        )
    if unread := dict.fromkeys(words.quoted(leak.feature) for leak in results.find(LEAK)):
        return sentence(
            f"{listed(unread)} may give the outcome away, but no audited model reads "
            f"{'them' if len(unread) > 1 else 'it'}",
            limit,
        )
    return sentence("no leak stood out", limit or "a mild one could have been missed")


def _of_proxies(results: Results) -> str:
    words, sizes = results.words, results.find("detectable_proxy")
    found = grouped(results.find(PROXY), lambda finding: finding.detail.attribute)
    if found:
        told = (
            f"{words.label(attribute)} from {words.quoted(max(group, key=size).feature)}"
            + (f" (or {len(group) - 1} more)" if group[1:] else "")
            for attribute, group in found.items()
        )
        open_ = [words.label(item.feature) for item in sizes if item.verdict and item.feature not in found]
        return sentence(
            f"a model can tell {listed(told)}",
            f"for {listed(open_)} the search is inconclusive" if open_ else "",
        )
    checked = [item.feature for item in sizes] or [item.group for item in results.find(PROXY_CHECKS)]
    if not checked:
        return ""
    names = listed(map(words.label, checked), "or")
    return sentence(f"no single feature stood out as a proxy for {names}", _reach(weakest(sizes)))


def proxy_notes(results: Results, attribute: str) -> str:
    """What the features tell together, and what the search could have missed."""
    words = results.words
    together = [
        item for item in results.find("revealed_together", feature=attribute) if item.interval[0] > CHANCE_AUC
    ]
    stated = sorted(together, key=lambda item: item.interval[0])[-1:]
    parts = [describe(item, words) for item in stated + results.find("detectable_proxy", feature=attribute)]
    parts += [
        f"The search left out {counted(left_out, 'smaller group')}."
        for finding in results.find(PROXY_CHECKS, group=attribute)
        if (left_out := finding.detail.groups_left_out)
    ]
    return " ".join(parts)


def attributes(results: Results) -> list[str | None]:
    """Those for which proxies were sought."""
    searched = [item.group for item in results.find(PROXY_CHECKS)]
    return list(dict.fromkeys(searched + [item.feature for item in results.find("detectable_proxy")]))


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


def _questions(results: Results) -> list[Finding[Lift]]:
    """The columns that carry much of the lift, and are not already suspect."""
    known = {leak.feature for leak in suspects(results)}
    return [item for item in results.find(LIFT_SHARE, verdict=DOMINANT.name) if item.feature not in known]


def headlines(results: Results) -> Iterator[Headline]:
    for leak in suspects(results)[:LEAKS_IN_HEADLINES]:
        yield Headline(UNSOUND, badge(leak), describe(leak, results.words))
    for asked in sorted(_questions(results), key=size)[-1:]:
        yield Headline(CAVEAT + asked.figure / 2, badge(asked), describe(asked, results.words))
    for group in grouped(results.find(PROXY), lambda item: item.detail.attribute).values():
        strongest = max(group, key=size)
        weight = CAVEAT + max(0, strongest.interval[0] - CHANCE_AUC)
        yield Headline(weight, badge(strongest), describe(strongest, results.words))


def _least(size: Finding | None) -> str:
    return f"an AUC of {DECIMAL.number(size.value)}" if size and size.value else ""


def _leaks(results: Results, _: str) -> Entry:
    leaks, least = suspects(results), results.one("detectable_leak")
    if not leaks and (asked := _questions(results)):
        top = max(asked, key=size)
        note = f"{results.words.quoted(top.feature)} carries {PERCENT.value(top)} of the lift"
        return Entry("", (note,), badge(top))
    if not leaks and (unread := results.one(LEAK)) and not (least and least.verdict):
        return Entry("", ("only in columns that no model reads",), badge(unread))
    return search_cell(leaks, least or results.one("leak_checks"), _least(least))


def _proxies(results: Results, _: str) -> Entry:
    least = weakest(results.find("detectable_proxy"))
    return search_cell(results.find(PROXY), least or results.one(PROXY_CHECKS), _least(least))


SCORECARD = [
    Question("Does the table leak the outcome?", _leaks, of_table=True),
    Question("Does one feature reveal a sensitive group?", _proxies, of_table=True),
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    words, detail, rows = results.words, finding.detail, among(finding, results)
    if isinstance(detail, PureState) and finding.value is not None:
        bars = (words.value(finding.feature, finding.group), finding.value), ("all rows", detail.usual)
        return against(f"Share with the outcome {words.positive}{rows}", PERCENT, *bars)
    if finding.value is None or not finding.feature or finding.metric not in (LEAK.name, PROXY.name):
        return None
    told = words.label(detail.attribute) if finding.metric == PROXY.name else "the outcome"
    own = words.label(finding.feature), finding.value
    return against(f"How well it tells {told}, as an AUC{rows}", DECIMAL, own, ("guessing", CHANCE_AUC))
