"""The view of shortcuts in a table: target leakage, proxies, and the models' reliance on them."""

from collections.abc import Iterator

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import (
    CAVEAT,
    UNSOUND,
    Headline,
)
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.text.numbers import (
    CHANCE_AUC,
    COUNT,
    DECIMAL,
    PERCENT,
    POINTS,
    Style,
    counted,
    listed,
)
from auditfolio.site_builder.text.searches import at_most, reach, sentence, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shortcuts import (
    CARRIES,
    DOMINANT,
    LEAK,
    LEANS_ON_DATE,
    LIFT_SHARE,
    PROXY,
    PROXY_CHECKS,
    REVEALS,
    SCORE_GAP,
    BetweenGroups,
    CorrelationLift,
    Filled,
    Leak,
    Lift,
    OfAttribute,
    PureState,
    Sum,
)
from auditfolio.specs.spec import WITH_OUTCOME
from auditfolio.specs.tasks import Family

# Leaks tend to come in kinds, and the page has the rest.
LEAKS_IN_HEADLINES = 2
# Beyond this many columns, the answer counts them instead of naming them.
NAMED = 2
TITLES: dict[Family, tuple[str, str]] = {
    "no_outcome": ("Proxies", "Do other columns reveal a sensitive group?")
}

AnyLeak = Finding[Leak | PureState | Sum]


def _measure(words: Words) -> str:
    """Return the name, with its article, of the measure of how well one column predicts the outcome."""
    return "a rank correlation" if words.is_amount else "an AUC"


def _predicted_thing(finding: Finding, words: Words) -> str:
    """Return a noun phrase for what a column predicts: one class, the target, or "the outcome"."""
    if finding.output:
        return words.whole.of_output(finding.output).positive
    return words.target if words.is_amount else "the outcome"


def _leak(finding: AnyLeak, words: Words) -> str:
    """Return the evidence for a leak, adding if no model reads it or if that is unknown."""
    if not is_problem(finding):
        return f"{_leak_evidence(finding, words)} No audited model reads it."
    unknown = (
        " Scores alone cannot show whether their model reads it." if finding.detail.inputs_unknown else ""
    )
    return _leak_evidence(finding, words) + unknown


def _lift(finding: Finding[Lift | CorrelationLift], words: Words) -> str:
    """Return a sentence on one column's share of a trial model's lift over guessing.

    If the finding has a verdict, a question follows on whether the column is known in time.
    """
    ask = " Is it known before the decision is made?" if finding.verdict else ""
    detail = finding.detail
    if isinstance(detail, Lift):
        measure = "mean AUC" if words.is_multiclass else "AUC"
        figures = (detail.auc_with, detail.auc_without)
    else:
        measure = "rank correlation"
        figures = (detail.correlation_with, detail.correlation_without)
    with_it, without = map(DECIMAL.number, figures)
    return (
        f"{words.quoted(finding.feature)} carries {PERCENT.full(finding)} of the lift over guessing: the "
        f"{measure} of a trial model is {with_it} with it, and {without} without.{ask}"
    )


def _power_clause(detectable: Finding, thing: str, measure: str = "an AUC") -> str:
    """Return a clause on the search's power to find `thing`, with the smallest detectable size."""
    return reach(detectable, f"{thing} ({measure} of {DECIMAL.number(detectable.value)} or more)")


def _gist(finding: AnyLeak, words: Words) -> str:
    """Return a clause, without statistics, that says what kind of leak this is."""
    feature = words.quoted(finding.feature)
    detail = finding.detail
    predicted = _predicted_thing(finding, words)
    if isinstance(detail, Sum):
        return f"{predicted} can be worked out exactly from {listed(map(words.quoted, detail.parts))}"
    if isinstance(detail, PureState):
        part = "a gap in" if finding.group == MISSING else "one value of"
        return f"{part} {feature} all but settles {predicted}"
    if detail.other_classes:
        predicted = f"{detail.other_classes + 1} classes of {words.target}"
    return {
        "column": f"{feature} alone all but gives {predicted} away",
        "row_order": f"the order of the rows tells {predicted}",
        "duplicates": "held-out rows repeat training rows",
    }[detail.kind]


def _leak_evidence(finding: AnyLeak, words: Words) -> str:
    """Return a sentence that states the evidence for a leak, with its statistics."""
    feature = words.quoted(finding.feature)
    detail = finding.detail
    match detail.kind:
        case "column" | "row_order":
            whose = f" for {words.positive}" if getattr(detail, "other_classes", 0) else ""
            return sentence(
                f"{_gist(finding, words)}, with {_measure(words)} of {DECIMAL.full(finding)}{whose}"
            )
        case "sum":
            return sentence(f"{_gist(finding, words)}, with an R² of {DECIMAL.full(finding)}")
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
    words = words.whole.of_output(finding.output)
    match finding.metric:
        case "leak":
            return _leak(finding, words)
        case "lift_share":
            return _lift(finding, words)
        case "detectable_leak" | "auc_alone" | "correlation_alone" | "leak_checks":
            return _describe_leak_search(finding, words)
        case "detectable_proxy" | "proxy_checks" | "proxy" | "reveals" | "revealed_together":
            return _describe_proxy_search(finding, words)
        case "score_gap" | "carries":
            return _describe_score_difference(finding, words)
    return _describe_removal(finding, words)


def _describe_leak_search(finding: Finding, words: Words) -> str:
    """Describe the power or extent of the search for leaks, or how well one column predicts the outcome."""
    if finding.metric == "detectable_leak":
        hardest = f" of {words.positive}, the hardest class to search" if finding.output else ""
        return f"For leaks{hardest}, {_power_clause(finding, 'a near-perfect one', _measure(words))}."
    if finding.metric != "leak_checks":
        return (
            f"On its own, {words.quoted(finding.feature)} tells {_predicted_thing(finding, words)} with "
            f"{_measure(words)} of {DECIMAL.full(finding)}."
        )
    if finding.verdict == "too_few":
        rows = "rows" if words.is_amount else "rows of one outcome"
        return f"There are too few {rows}, or no features, for a full search for leaks."
    return f"The search for leaks covered {COUNT.value(finding)} features and the order of the rows."


def _describe_proxy_search(finding: Finding, words: Words) -> str:
    """Describe the power or extent of the search for proxies, or how well features predict a group."""
    feature = words.quoted(finding.feature)
    attribute = finding.detail.attribute if isinstance(finding.detail, OfAttribute) else finding.feature
    members = words.members(attribute, finding.group)
    how_well = f"{members} from the others with an AUC of {DECIMAL.full(finding)}"
    match finding.metric:
        case "detectable_proxy" if finding.group is None:
            return f"Too few groups of {words.label(attribute)} are large enough to search for proxies."
        case "detectable_proxy":
            power = _power_clause(finding, "a strong one")
            return f"For proxies of {members}, the hardest group to search, {power}."
        case "proxy_checks":
            return (
                f"The search for proxies of {words.label(finding.group)} covered {COUNT.value(finding)} "
                "features."
            )
        case "proxy":
            return f"{feature} largely reveals {words.label(attribute)}: it tells {how_well}."
        case "reveals":
            return f"{feature} tells {how_well}."
    return f"The other features together tell {how_well}."


def _describe_score_difference(finding: Finding[BetweenGroups], words: Words) -> str:
    """Describe the difference in mean score between two groups, or one feature's part of it."""
    model = words.model(finding.model)
    members = words.members(finding.detail.attribute, finding.group)
    reference = f"“{words.group(finding.detail.attribute, finding.detail.reference)}”"
    if finding.metric == SCORE_GAP.name:
        return (
            f"For {model}, the mean {words.quantity} among {members}, less that among "
            f"{reference}, is {words.change.full(finding)}."
        )
    return (
        f"For {model}, {words.quoted(finding.feature)} carries {words.change.full(finding)} of the gap "
        f"between {members} and {reference}."
    )


def _describe_removal(finding: Finding[Filled], words: Words) -> str:
    """Describe what a model loses when a column is made missing, or constant, for all rows."""
    model = words.model(finding.model)
    value = finding.detail.filled_with
    filled = "left empty" if value == MISSING else f"set to {words.value(finding.feature, value)}"
    effects = {
        "auc_lost": f"the AUC of {model} drops by {DECIMAL.full(finding)}",
        "accuracy_lost": f"the accuracy of {model} drops by {POINTS.full(finding)}",
        "rmse_added": f"the typical error (RMSE) of {model} grows by {words.size.full(finding)}",
        "decisions_changed": f"{PERCENT.full(finding)} of the decisions of {model} change",
    }
    text = f"With {words.quoted(finding.feature)} {filled} for all {words.rows}, {effects[finding.metric]}."
    return f"{text} {_untested([finding], words)}" if finding.verdict else text


def on_dates(results: Results) -> list[Finding]:
    """Return the losses in performance that show a model to rely on a date column, the largest first."""
    found = results.find(loss(results.words)[0], verdict=LEANS_ON_DATE.name)
    return sorted(found, key=size, reverse=True)


def _date_reliance(found: list[Finding], words: Words) -> str:
    """Return a clause that names the models that rely on the first finding's date column."""
    models = [item.model for item in found if item.feature == found[0].feature]
    verb = "leans" if len(models) == 1 else "lean"
    return f"{words.models(models)} {verb} on the date {words.quoted(found[0].feature)}"


def later_errors(found: list[Finding], words: Words) -> str:
    """Return a warning that errors may grow over time. `found` comes from `on_dates`, and is not empty."""
    return f"Errors on later {words.rows} may be far larger, as {_date_reliance(found, words)}."


def _untested(found: list[Finding], words: Words) -> str:
    """Return the warning of `later_errors`, followed by advice to split the rows by date."""
    return (
        f"{later_errors(found, words)} The held-out {words.rows} were drawn at random: to test on the "
        "latest, set “split” to that column in the study."
    )


def distinct(leaks: list[AnyLeak]) -> list[AnyLeak]:
    """Return the first finding of each distinct leak. All parts of a sum count as one leak."""
    return [
        same[0]
        for same in grouped(
            leaks, lambda leak: leak.detail.kind == "sum" or (leak.feature, leak.group, leak.detail.kind)
        ).values()
    ]


def suspects(results: Results) -> list[AnyLeak]:
    """Return the distinct leaks that are problems."""
    return distinct(list(filter(is_problem, results.find(LEAK))))


def answer(results: Results) -> str:
    if not results.words.has_outcome:
        return _of_proxies(results) or "No proxies were sought, as there is no sensitive column or no other."
    if not results.find("leak_checks"):
        return "The search for leaks and proxies has no result."
    return f"{_of_leaks(results)} {_of_proxies(results)}".strip()


def _of_leaks(results: Results) -> str:
    """Return one sentence on the most serious result of the search for leaks."""
    words = results.words
    least = results.one("detectable_leak")
    if leaks := suspects(results):
        return f"The search found {counted(len(leaks), 'possible leak')}: {_gist(leaks[0], words)}."
    if short := results.one("leak_checks", verdict="too_few"):
        return describe(short, words)
    if dated := on_dates(results):
        return later_errors(dated, words)
    if top := _dominant_column(results):
        return (
            f"Is {words.quoted(top.feature)}, which carries {PERCENT.value(top)} of what the features tell, "
            "known before the decision?"
        )
    if unread := dict.fromkeys(words.quoted(leak.feature) for leak in results.find(LEAK)):
        names = listed(unread) if len(unread) <= NAMED else counted(len(unread), "column")
        them = "them" if len(unread) > 1 else "it"
        return f"{names} may give the outcome away, but no audited model reads {them}."
    if least and least.verdict:
        return "The search for leaks is inconclusive: it could miss even a near-perfect one."
    return "No leak stood out, though a mild one could be missed."


def _of_proxies(results: Results) -> str:
    """Return one sentence on the search for proxies, or an empty string if none were sought."""
    words = results.words
    sizes = results.find("detectable_proxy")
    found = _strongest_proxies(results)
    inconclusive = [item.feature for item in sizes if item.verdict and item.feature not in found]

    def named(attributes: list[str | None], last: str = "and") -> str:
        many = counted(len(attributes), "sensitive column")
        return many if len(attributes) > NAMED else listed(map(words.label, attributes), last)

    doubt = f"for {named(inconclusive)} the search is inconclusive" if inconclusive else ""
    if found:
        top = max(found.values(), key=size)
        others: list[str | None] = [name for name in found if name != top.detail.attribute]
        return sentence(
            f"{words.quoted(top.feature)} largely reveals {words.label(top.detail.attribute)}",
            f"{named(others)} can be told too" if others else doubt,
        )
    checked = [item.feature for item in sizes] or [item.group for item in results.find(PROXY_CHECKS)]
    if not checked:
        return ""
    if len(inconclusive) == len(checked):
        return f"The search for proxies of {named(checked)} is inconclusive."
    clear = [name for name in checked if name not in inconclusive]
    return sentence(f"no single feature stood out as a proxy for {named(clear, 'or')}", doubt)


def proxy_notes(results: Results, attribute: str) -> str:
    """Return sentences on how well all features predict the attribute, and on the search's limits."""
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
    """Return the sensitive attributes for which proxies were sought."""
    searched = [item.group for item in results.find(PROXY_CHECKS)]
    return list(dict.fromkeys(searched + [item.feature for item in results.find("detectable_proxy")]))


def alone(results: Results) -> Table:
    """Return a table of the five features that best predict the outcome on their own."""
    words = results.words
    found = sorted(results.find("auc_alone", "correlation_alone"), key=size, reverse=True)[:5]
    return Table(
        ["The most telling features", f"{'Rank correlation' if words.is_amount else 'AUC'} on its own"],
        [
            (
                words.label(item.feature),
                [entry(item, DECIMAL, f"for {_predicted_thing(item, words)}" if item.output else "")],
            )
            for item in found
        ],
    )


def proxies(results: Results, attribute: str) -> Table:
    """Return a table of how well all features together, and the best single ones, predict the attribute."""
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
    """Return a chart title and each feature's contribution, for each group's difference in mean score."""
    charts = []
    for (attribute, group, output), totals in grouped(
        results.find(SCORE_GAP), lambda item: (item.detail.attribute, item.group, item.output)
    ).items():
        words = results.words.whole.of_output(output)
        carried = ranked(results.find(CARRIES, attribute=attribute, group=group, output=output))
        direction = max(totals, key=size).figure
        gap = at_most(words, words.size, [item.updated(value=size(item)) for item in totals])
        title = (
            f"The mean {words.quantity} is {gap} {'higher' if direction > 0 else 'lower'} among "
            f"{words.members(attribute, group)} than “{words.group(attribute, totals[0].detail.reference)}”"
        )
        widest = ranked(carried, signed=True)[0 if direction > 0 else -1]
        is_significant = all(end * direction > 0 for total in totals for end in total.interval)
        ending = (
            f"; {words.quoted(widest.feature)} carries the most"
            if is_significant
            else ", which may be chance"
        )
        charts.append((title + ending, carried))
    return charts


def loss(words: Words) -> tuple[str, Style, str]:
    """Return the metric, number style and axis title of the loss in performance when a column is removed."""
    losses: dict[Family, tuple[str, Style, str]] = {
        "binary": ("auc_lost", DECIMAL, "drop in AUC"),
        "multiclass": ("accuracy_lost", POINTS, "drop in accuracy, in points"),
        "regression": ("rmse_added", words.size, f"rise in RMSE, in {words.change_unit}"),
        "no_outcome": ("decisions_changed", PERCENT, "decisions that change"),
    }
    return losses[words.task_spec.family]


def _dominant_column(results: Results) -> Finding[Lift | CorrelationLift] | None:
    """Return the dominant column with the largest share of the lift, apart from suspected leaks, or None."""
    known = {leak.feature for leak in results.find(LEAK) if is_problem(leak)}
    dominant = [item for item in results.find(LIFT_SHARE, verdict=DOMINANT.name) if item.feature not in known]
    return max(dominant, key=size, default=None)


def _strongest_proxies(results: Results) -> dict[str, Finding[OfAttribute]]:
    """Return the proxy with the highest AUC for each sensitive attribute that has one."""
    by_attribute = grouped(results.find(PROXY), lambda proxy: proxy.detail.attribute)
    return {attribute: max(found, key=size) for attribute, found in by_attribute.items()}


def headlines(results: Results) -> Iterator[Headline]:
    """Yield headlines on leaks, reliance on a date, the dominant column and each attribute's top proxy."""
    for leak in suspects(results)[:LEAKS_IN_HEADLINES]:
        yield Headline(UNSOUND, badge(leak), describe(leak, results.words))
    if dated := on_dates(results):
        yield Headline(UNSOUND, badge(dated[0]), _untested(dated, results.words))
    if top := _dominant_column(results):
        yield Headline(CAVEAT + top.figure / 2, badge(top), describe(top, results.words))
    for strongest in _strongest_proxies(results).values():
        weight = CAVEAT + max(0, strongest.interval[0] - CHANCE_AUC)
        yield Headline(weight, badge(strongest), describe(strongest, results.words))


def _detectable_size(detectable: Finding | None, measure: str = "an AUC") -> str:
    """Return the smallest detectable size as a phrase, or an empty string if there is none."""
    return f"{measure} of {DECIMAL.number(detectable.value)}" if detectable and detectable.value else ""


def _leaks_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the search for leaks."""
    leaks = suspects(results)
    least = results.one("detectable_leak")
    if not leaks and (dated := [item for item in on_dates(results) if item.model == model]):
        return Entry("", (f"not tested on later {results.words.rows}",), badge(dated[0]))
    if not leaks and (top := _dominant_column(results)):
        note = f"is {results.words.quoted(top.feature)} known before the decision?"
        return Entry("open", (note,), badge(top))
    if not leaks and (unread := results.one(LEAK)) and not (least and least.verdict):
        return Entry("", ("only in columns that no model reads",), badge(unread))
    return search_cell(
        leaks, least or results.one("leak_checks"), _detectable_size(least, _measure(results.words))
    )


def _proxies_cell(results: Results, _: str) -> Entry:
    """Return the scorecard cell for the search for proxies, which is the same for every model."""
    least = weakest(results.find("detectable_proxy"))
    return search_cell(results.find(PROXY), least or results.one(PROXY_CHECKS), _detectable_size(least))


SCORECARD = [
    Question("Does the table leak the outcome?", _leaks_cell, of_table=True, tasks=WITH_OUTCOME),
    Question("Does one feature reveal a sensitive group?", _proxies_cell, of_table=True),
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that compare a leak or proxy with its baseline, or None for any other finding."""
    words = results.words.whole.of_output(finding.output)
    detail = finding.detail
    rows = among(finding, results)
    if isinstance(detail, PureState) and finding.value is not None:
        bars = (words.value(finding.feature, finding.group), finding.value), ("all rows", detail.usual)
        return against(f"Share with the outcome {words.positive}{rows}", PERCENT, *bars)
    if finding.value is None or not finding.feature or finding.metric not in (LEAK.name, PROXY.name):
        return None
    own = words.label(finding.feature), finding.value
    if isinstance(detail, Sum):
        caption = f"Share of the variance of {words.target} that they explain{rows}"
        return against(caption, PERCENT, ("together", finding.value), ("guessing", 0))
    if words.is_amount and finding.metric == LEAK.name:
        return against(f"Rank correlation with {words.target}{rows}", DECIMAL, own, ("guessing", 0))
    predicted = (
        words.label(detail.attribute) if finding.metric == PROXY.name else _predicted_thing(finding, words)
    )
    return against(f"How well it tells {predicted}, as an AUC{rows}", DECIMAL, own, ("guessing", CHANCE_AUC))
