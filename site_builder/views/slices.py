"""The view of slice discovery: subgroups in which a model errs more than is expected at its scores."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge, gravest, is_problem
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among, by_model, peers
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import HARM, SUMMARY, Headline, magnitude, strength
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import (
    COUNT,
    DECIMAL,
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    Style,
    counted,
    rows_behind,
)
from auditfolio.site_builder.text.searches import reach, sentence, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.slices import (
    BIAS,
    DETECTABLE_BIAS,
    DETECTABLE_EXCESS,
    DETECTABLE_MAE,
    ERROR_RATE,
    MAE,
    OfShare,
    OneDecision,
    Slice,
)

# A weak slice is a harm, but to no protected group, so a disparity of like strength comes first.
SLICE_WEIGHT = HARM - 0.2
SLICES = ERROR_RATE, BIAS, MAE
SIZES = DETECTABLE_EXCESS, DETECTABLE_BIAS, DETECTABLE_MAE
CHECKS = "error_rate_checks", "error_checks"


def style(finding: Finding, words: Words) -> Style:
    """Return the number style of the finding's error: a signed bias, an absolute error, or a rate."""
    return words.change if finding.metric.endswith("bias") else words.error


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if finding.metric == "excess_error_rate":
        return _overall(words, [finding])
    if isinstance(finding.detail, Slice):
        return _slice_sentence(words, finding, in_full=True)
    if isinstance(finding.detail, OfShare):
        return f"For {model}, {reach(finding, _findable(words, finding))}."
    if isinstance(finding.detail, OneDecision):
        return _one_sided(words, finding)
    if finding.metric in CHECKS:
        return (
            f"The search for weak slices of {model} tested {COUNT.value(finding)} candidates on "
            f"{finding.n:,} fresh rows."
        )
    return _describe_group(finding, words)


def _describe_group(finding: Finding, words: Words) -> str:
    """Describe a sensitive group's AUC, error or bias, or say why it has no figure."""
    model = words.model(finding.model)
    members = words.members(finding.feature, finding.group)
    if finding.metric == "group_auc":
        error = "AUC"
    elif finding.metric.endswith("bias"):
        error = "over- or under-prediction"
    elif words.is_amount:
        error = "mean size of an error"
    else:
        error = "error rate"
    if finding.withheld:
        return f"Among {members}, the {error} of {model} is {WHY_WITHHELD}."
    if finding.value is None:
        return f"There are too few {members} to give the {error} of {model}{rows_behind(finding)}."
    predicates = {
        "group_auc": f"has an AUC of {DECIMAL.full(finding)}",
        "group_error_rate": f"is wrong for {PERCENT.full(finding)}",
        "group_mae": f"is off by {words.size.full(finding)} on average",
        "group_bias": f"has a mean prediction less the real amount of {words.change.full(finding)}",
    }
    return f"Among {members}, {model} {predicates[finding.metric]}."


def _one_sided(words: Words, finding: Finding[OneDecision]) -> str:
    """Return a sentence on selective labels: outcomes are known for only one of the model's decisions."""
    seen = words.decided(finding.model, finding.detail.flagged)
    return (
        f"Outcomes are known almost only where {words.model(finding.model)} decided {seen}, so its other "
        "decisions cannot be checked."
    )


def _format_detectable(words: Words, least: Finding[OfShare]) -> str:
    """Format the smallest detectable excess of errors, with its unit."""
    if words.is_amount:
        return words.size.between([least.value or 0], None)
    return POINTS.between([least.value or 0], 0)


def _findable(words: Words, least: Finding[OfShare]) -> str:
    """Return a noun phrase for the weakest slice that the search would reliably find."""
    what = {
        DETECTABLE_EXCESS.name: "an error rate raised by",
        DETECTABLE_MAE.name: "errors larger by",
        DETECTABLE_BIAS.name: "predictions that lean by",
    }
    share = PERCENT.number(least.detail.share, 0)
    return f"{what[least.metric]} {_format_detectable(words, least)} in {share} of {words.rows}"


def _bias_direction(finding: Finding) -> str:
    """Return the direction of a bias: "too high" or "too low"."""
    return "too high" if finding.direction == "higher" or (finding.value or 0) > 0 else "too low"


def _slice_sentence(words: Words, finding: Finding[Slice], in_full: bool = False) -> str:
    """Return a sentence on one weak slice. With `in_full`, its error comes with an interval."""
    opening = f"Where {words.conditions(finding.detail.conditions)}, {words.model(finding.model)}"
    if finding.value is None:
        fault = (
            f"predicts {_bias_direction(finding)}"
            if finding.metric == BIAS.name
            else "errs more than is expected"
        )
        return f"{opening} {fault} (the figure is {WHY_WITHHELD})."
    shown = words.error
    card = words.card(finding.model)
    if finding.metric == BIAS.name and finding.value < 0:
        low, high = finding.interval
        finding = finding.updated(value=-finding.value, low=-high, high=-low)
        way = "too low"
    else:
        way = "too high"
    figure = shown.full(finding) if in_full else shown.value(finding) + shown.unit
    expected = shown.number(finding.detail.expected, shown.decimals(finding) if words.is_amount else 0)
    if finding.metric == BIAS.name:
        return f"{opening} predicts {figure} {way} on average."
    if finding.metric == MAE.name:
        return f"{opening} is off by {figure} on average, against {expected} usual at such predictions."
    alike = "like scores" if card.has_scores else "the same decision"
    basis = (
        f"though the scores predict {expected}"
        if card.is_probability
        else f"against {expected} of those with {alike}"
    )
    return f"{opening} is wrong for {figure} of {words.rows}, {basis}."


def _sure_excess(finding: Finding[Slice]) -> float:
    """Return the distance from the expected error to the slice's interval, or 0 if it is withheld."""
    low, high = finding.interval
    expected = finding.detail.expected
    return max(0, low - expected, expected - high)


def weak(results: Results) -> list[list[Finding[Slice]]]:
    """Return one list for each weak slice, with the findings of the models that it is weak for.

    Both the lists and their findings start with the largest sure excess of errors.
    """
    found = sorted(results.find(*SLICES), key=_sure_excess, reverse=True)
    groups = grouped(
        found, lambda item: (item.group, item.metric == BIAS.name and _bias_direction(item))
    ).values()
    return sorted(groups, key=lambda group: -sum(map(_sure_excess, group)))


def overconfident(results: Results, **fields: object) -> list[Finding]:
    """Return the findings of models whose overall error rate exceeds what their scores predict."""
    return list(filter(is_problem, results.find("excess_error_rate", **fields)))


def _overall(words: Words, found: list[Finding]) -> str:
    """Return a sentence on these models' excess of errors over all rows."""
    worst = max(found, key=size)
    opening = f"For {words.models(item.model for item in found)}, the error rate over all rows is"
    basis = "the scores predict" if words.card(worst.model).is_probability else "is expected at those scores"
    if worst.value is None:
        return f"{opening} above what {basis} (the excess is {WHY_WITHHELD})."
    up_to = "up to " if len(found) > 1 else ""
    return f"{opening} {up_to}{POINTS.between([worst.value], 0)} above what {basis}."


def answer(results: Results) -> str:
    words = results.words
    found = weak(results)
    excesses = overconfident(results)
    least = _weakest(results.find(*SIZES))
    is_inconclusive = least is None or least.verdict
    if found:
        if excesses:
            rest = (
                f"over all rows too, {words.models(item.model for item in excesses)} erred more than expected"
            )
        elif found[1:]:
            rest = f"{counted(len(found) - 1, 'more weak subgroup')} came up"
        else:
            rest = "no other came up"
            if is_inconclusive:
                rest += ", but the search could miss a large one"
        return f"{_slice_sentence(words, found[0][0])} {sentence(rest)}"
    if results.find(*CHECKS, verdict="too_few"):
        lacking = "features" if words.domain.medium == "table" else "other columns"
        short = f"There are too few held-out rows, or no {lacking}, to search for weak subgroups."
        return f"{_overall(words, excesses)} {short}" if excesses else short
    if excesses:
        doubt = ", but the search could miss a large one" if is_inconclusive else ""
        return f"{_overall(words, excesses)} No subgroup stood out beyond that{doubt}."
    return _nothing_found(results, least)


def _nothing_found(results: Results, least: Finding[OfShare] | None) -> str:
    """Return the answer for a search that ran and found nothing. `least` is its smallest detectable size."""
    words = results.words
    is_inconclusive = least is None or least.verdict
    if least is None:
        limit = "A small or mild one could have been missed."
    elif least.value is None:
        limit = "The search could have missed one of any size."
    else:
        only = "only " if is_inconclusive else ""
        limit = f"The search would reliably find {only}{_findable(words, least)}."
    if one_sided := results.one("one_sided"):
        rest = "the search is inconclusive" if is_inconclusive else "no weak subgroup stood out"
        return f"{_one_sided(words, one_sided)} Among those that can, {rest}."
    more = "larger errors" if words.is_amount else "more wrong decisions"
    if least and least.verdict:
        return f"It is not known whether some subgroup gets {more} than expected. {limit}"
    return f"No subgroup stood out with {more} than expected. {limit}"


def _weakest(found: list[Finding[OfShare]]) -> Finding[OfShare] | None:
    """Return the largest detectable size, preferring inconclusive searches, or None if there is none.

    In regression, a size is judged against its own model's errors, so the largest need not be inconclusive.
    """
    return weakest([item for item in found if item.verdict] or found)


def sizes(results: Results) -> Table:
    """Return a table of the smallest weakness that the search finds with 80% power."""
    words = results.words
    labels = {
        DETECTABLE_EXCESS.name: "Extra errors",
        DETECTABLE_MAE.name: "Errors larger by",
        DETECTABLE_BIAS.name: "Predictions too high or too low by",
    }

    def show(least: Finding[OfShare]) -> Entry:
        text = "any size could be missed" if least.value is None else _format_detectable(words, least)
        return Entry(text, (f"in {PERCENT.number(least.detail.share, 0)} of the {words.rows}",), badge(least))

    return side_by_side(
        results, results.find(*SIZES), lambda item: labels[item.metric], show, "Found four times in five"
    )


def tables(results: Results) -> Iterator[Table]:
    """Yield a table of the weak slices for each measure of error."""
    words = results.words
    corners = {
        ERROR_RATE.name: "Wrong decisions where",
        BIAS.name: f"Prediction less the real amount ({words.change_unit}) where",
        MAE.name: f"Mean size of the error ({words.change_unit}) where",
    }

    def show(finding: Finding[Slice]) -> Entry:
        shown = style(finding, words)
        note = _bias_direction(finding) if finding.metric == BIAS.name else ""
        cell = entry(finding.updated(direction=None), shown, note)
        expected = shown.number(finding.detail.expected, words.terms.rough_decimals)
        return Entry(cell.text, (*cell.notes, f"expected {expected}"), cell.verdict)

    ordered = (item for group in weak(results) for item in group)
    for metric, found in grouped(ordered, lambda item: item.metric).items():
        yield side_by_side(
            results, found, lambda item: words.conditions(item.detail.conditions), show, corners[metric]
        )


def highest(found: list[Finding], words: Words) -> str:
    """Return a chart title that names the group with the largest error, which may be due to chance."""
    known = [item for item in found if item.value is not None and not item.verdict]
    if not known:
        return "Errors in each group"
    top = max(known, key=size)
    shown = style(top, words)
    group = words.group(top.feature, top.group)
    if top.metric.endswith("bias"):
        opening = "Over- or under-prediction reaches"
    elif words.is_amount:
        opening = "The mean size of an error reaches"
    else:
        opening = "Wrong decisions reach"
    return f"{opening} {shown.value(top)}{shown.unit} (“{group}”, {words.model(top.model)})"


def headlines(results: Results) -> Iterator[Headline]:
    """Yield a headline on any excess of errors over all rows, and one on the weakest slice."""
    words = results.words
    if found := overconfident(results):
        # A withheld excess adds no weight.
        weight = SUMMARY + max((magnitude(item.figure) for item in found if not item.withheld), default=0)
        yield Headline(weight, gravest(found), _overall(words, found))
    if weak_slices := weak(results):
        group = weak_slices[0]
        excesses = [item.updated(low=_sure_excess(item), high=None) for item in group]
        weight = SLICE_WEIGHT + strength(excesses, results, scale=words.scale)
        text = _slice_sentence(words, group[0])
        if others := group[1:]:
            text += f" It is also weak for {words.models(item.model for item in others)}."
        yield Headline(weight, gravest(group), text)


def _slices_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the search for weak slices."""
    if found := overconfident(results, model=model):
        return Entry("", ("over all rows",), gravest(found))
    slices = results.find(*SLICES, model=model)
    least = _weakest(results.find(*SIZES, model=model))
    if not slices and (one_sided := results.one("one_sided", model=model)):
        return Entry("", ("only one decision has outcomes",), badge(one_sided))
    missed = (
        f"{_format_detectable(results.words, least)} in {PERCENT.number(least.detail.share, 0)} of rows"
        if least and least.value
        else ""
    )
    return search_cell(slices, least or next(iter(results.find(*CHECKS, model=model)), None), missed)


SCORECARD = [Question("Does it err more than expected in some subgroup?", _slices_cell)]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for a slice's observed and expected error, or each model's excess. None without a value."""
    if finding.value is None:
        return None
    if not isinstance(finding.detail, Slice):
        return by_model(
            f"Errors beyond what is expected{among(finding, results)}",
            POINTS,
            peers(finding, results),
            results,
        )
    words = results.words
    what = "Too high (+) or too low (−)" if finding.metric.endswith("bias") else "Mean size of an error"
    what = f"{what}, in {words.change_unit}," if words.is_amount else "Wrong decisions"
    caption = f"{what} in the subgroup{among(finding, results, name_model=True)}"
    bars = ("found", finding.value), ("expected", finding.detail.expected)
    return against(caption, style(finding, words), *bars)
