"""Target leakage: columns, an order of the rows or duplicates that give the outcome away."""

from collections.abc import Callable, Iterator

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.sketches import Bar, Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import UNSOUND
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import (
    CHANCE_AUC,
    COUNT,
    DECIMAL,
    PERCENT,
    Style,
    listed,
)
from auditfolio.site_builder.text.quantifiers import spelt
from auditfolio.site_builder.text.searches import reach
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shortcuts import LEAK, Leak, PureState, Sum

# Beyond this many leaks, the last claim counts the rest.
MAX_CLAIMS = 3
# The names by which users' pages embed the tables.
LEAKS_TABLE = "Possible leaks"
ALONE_TABLE = "The most telling features"
ACTIONS = {
    "row_order": "Check that neither the split nor any feature depends on the order of the rows.",
    "duplicates": "Remove the duplicate rows, split the table again, and repeat the audit.",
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


def _title(finding: AnyLeak, words: Words) -> str:
    """Return a sentence, without statistics, that says what kind of leak this is.

    The kinds are an exact sum of columns, one value (or a missing value) that almost determines the outcome,
    a column that predicts it alone, the order of the rows, and duplicate rows. If a column or the order
    predicts several classes, they are counted instead of named.
    """
    feature = words.quoted(finding.feature)
    detail = finding.detail
    predicted = _predicted_thing(finding, words)
    if isinstance(detail, Sum):
        return f"{predicted} can be calculated exactly from {listed(map(words.quoted, detail.parts))}."
    if isinstance(detail, PureState):
        part = "A missing value of" if finding.group == MISSING else "One value of"
        return f"{part} {feature} almost determines {predicted}."
    if detail.other_classes:
        predicted = f"{detail.other_classes + 1} classes of {words.target}"
    return {
        "column": f"{feature} alone predicts {predicted} almost perfectly.",
        "row_order": f"The order of the rows predicts {predicted}.",
        "duplicates": "Held-out rows repeat training rows.",
    }[detail.kind]


def _evidence(finding: AnyLeak, words: Words, format_figure: Callable[[Style, Finding], str]) -> str:
    """Return a sentence with a leak's figure. `format_figure` is `Style.value` or `Style.full`.

    The figure is the R² of a sum, the outcome's rate at one value beside its overall rate, or the share of
    held-out rows that repeat a training row. For any other leak, it is the AUC or, in regression, the rank
    correlation.
    """
    detail = finding.detail
    positive = words.whole.of_output(finding.output).positive
    figure = format_figure(_style(finding), finding)
    if isinstance(detail, Sum):
        return f"A weighted sum of these columns has an R² of {figure}."
    if isinstance(detail, PureState):
        return (
            f"Where it is {_state(finding, words)}, the outcome is {positive} for {figure} of {words.rows}, "
            f"compared with {PERCENT.number(detail.usual, 0)} overall."
        )
    if detail.kind == "duplicates":
        return f"Of the held-out rows, {figure} repeat a training row, nearly always with the same outcome."
    return f"It has {_measure(words)} of {figure}{f' for {positive}' if detail.other_classes else ''}."


def _style(finding: AnyLeak) -> Style:
    is_share = isinstance(finding.detail, PureState) or finding.detail.kind == "duplicates"
    return PERCENT if is_share else DECIMAL


def _state(finding: AnyLeak, words: Words) -> str:
    """Return the value that almost determines the outcome: in quotes, or "not recorded"."""
    return "not recorded" if finding.group == MISSING else f"“{words.value(finding.feature, finding.group)}”"


def _who_reads(finding: AnyLeak) -> str:
    """Return a sentence, after a space, if no model reads the column or if that is unknown; or else "".

    Any leak that is not a problem is taken to be in a column that no model reads.
    """
    if not is_problem(finding):
        return " No audited model reads it."
    return " The audit cannot tell whether it was used as an input." if finding.detail.inputs_unknown else ""


def describe(finding: AnyLeak, words: Words) -> str:
    """Return a sentence that states a leak, and one with its figure and interval.

    A third follows if no model reads the column, or if that is unknown.
    """
    return f"{_title(finding, words)} {_evidence(finding, words, Style.full)}{_who_reads(finding)}"


def describe_search(finding: Finding, words: Words) -> str:
    """Describe the power or extent of the search for leaks, or how well one column predicts the outcome.

    If there were too few rows or no features for a full search, it says so in place of the extent.
    """
    if finding.metric == "detectable_leak":
        hardest = f" of {words.positive}, the hardest class to search" if finding.output else ""
        smallest = f"a near-perfect one ({_measure(words)} of {DECIMAL.number(finding.value)} or more)"
        return f"For leaks{hardest}, {reach(finding, smallest)}."
    if finding.metric != "leak_checks":
        return (
            f"On its own, {words.quoted(finding.feature)} predicts {_predicted_thing(finding, words)} with "
            f"{_measure(words)} of {DECIMAL.full(finding)}."
        )
    if finding.verdict == "too_few":
        rows = "rows" if words.is_amount else "rows of one outcome"
        return f"There are too few {rows}, or no features, for a full search for leaks."
    return f"The search for leaks covered {COUNT.value(finding)} features and the order of the rows."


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


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each suspected leak, and one more if there was too little data for a full search.

    With over `MAX_CLAIMS` suspects, the last of that many claims counts the rest. Leaks in columns that no
    model reads get no claim here.
    """
    words = results.words
    found = suspects(results)
    exhibits = {LEAKS_TABLE: table(results)}
    named = found if len(found) <= MAX_CLAIMS else found[: MAX_CLAIMS - 1]
    for leak in named:
        text = f"{_evidence(leak, words, Style.value)} That suggests target leakage.{_who_reads(leak)}"
        yield Claim(_title(leak, words), text, [leak], exhibits, UNSOUND, "leak", _action(leak, words))
    if rest := found[len(named) :]:
        title = f"There are {spelt(len(rest))} more possible leaks."
        action = (
            "Check when each of these columns is filled in, and remove any that comes after the decision."
        )
        yield Claim(title, "Each may give the outcome away.", rest, exhibits, UNSOUND, "leak", action)
    if short := results.one("leak_checks", verdict="too_few"):
        yield Claim("The search for target leakage is incomplete.", describe_search(short, words), [short])


def _action(leak: AnyLeak, words: Words) -> str:
    """Return what to do about a suspected leak.

    It advises checking the order of the rows, removing duplicates, or removing columns that are not known
    before the decision, according to the kind of leak.
    """
    if leak.detail.kind in ACTIONS:
        return ACTIONS[leak.detail.kind]
    if isinstance(leak.detail, Sum):
        return "Remove any of these columns that is not known before the decision, and repeat the audit."
    return f"Check that {words.quoted(leak.feature)} is known before the decision, and remove it if not."


def no_leak_claim(results: Results) -> Claim:
    """Return the claim for a search that left no suspect and no open question about a column.

    It says the first that applies: that the search has no result, that it is inconclusive, that the only
    leaks are in columns that no model reads, or that none was found. The last names the best single
    predictor.
    """
    words = results.words
    if not results.find("leak_checks"):
        return Claim("The search for target leakage has no result.", "")
    detectable = results.one("detectable_leak")
    exhibits = {ALONE_TABLE: alone(results)}
    if detectable and detectable.verdict:
        text = "There are too few rows to be sure of finding even a near-perfect leak."
        return Claim("The search for target leakage is inconclusive.", text, [detectable], exhibits)
    if unread := distinct(results.find(LEAK)):
        text = f"{_title(unread[0], words)} {_evidence(unread[0], words, Style.value)}"
        title = "The only possible leaks are in columns that no model reads."
        return Claim(title, text, unread, {LEAKS_TABLE: table(results)})
    best = _strongest_alone(results)[:1]
    strongest = "".join(
        f"The best single predictor, {words.quoted(item.feature)}, has {_measure(words)} of "
        f"{DECIMAL.value(item)}. "
        for item in best
    )
    return Claim("No target leakage was found.", f"{strongest}A mild leak could be missed.", best, exhibits)


def table(results: Results) -> Table:
    """Return a table of the distinct leaks, with the suspects first."""
    words = results.words

    def row(leak: AnyLeak) -> tuple[str, list[Entry]]:
        detail = leak.detail
        label = words.label(leak.feature)
        measure = f"{_measure_heading(words)} for {_predicted_thing(leak, words)}"
        if isinstance(detail, Sum):
            label = listed(map(words.label, detail.parts))
            measure = "R² of their weighted sum"
        elif isinstance(detail, PureState):
            label += f" is {_state(leak, words)}"
            positive = words.of_output(leak.output).positive
            measure = f"Share with the outcome {positive} ({PERCENT.number(detail.usual, 0)} overall)"
        elif detail.kind == "duplicates":
            label = "duplicate rows"
            measure = "Share of held-out rows that repeat a training row"
        elif detail.kind == "row_order":
            label = "the order of the rows"
        return label, [Entry(measure), entry(leak, _style(leak))]

    found = distinct(sorted(results.find(LEAK), key=lambda leak: not is_problem(leak)))
    return Table(["Possible leak", "Measure", "Value"], list(map(row, found)), name=LEAKS_TABLE)


def _measure_heading(words: Words) -> str:
    return "Rank correlation" if words.is_amount else "AUC"


def _strongest_alone(results: Results) -> list[Finding]:
    """Return how well each feature predicts the outcome on its own, from the best down."""
    return sorted(results.find("auc_alone", "correlation_alone"), key=size, reverse=True)


def alone(results: Results) -> Table:
    """Return a table of the five features that best predict the outcome on their own."""
    words = results.words
    rows = [
        (
            words.label(item.feature),
            [entry(item, DECIMAL, f"for {_predicted_thing(item, words)}" if item.output else "")],
        )
        for item in _strongest_alone(results)[:5]
    ]
    return Table(["Best single predictors", f"{_measure_heading(words)} on its own"], rows, name=ALONE_TABLE)


def sketch(finding: AnyLeak, results: Results) -> Sketch | None:
    """Return bars that compare a leak with its baseline, or None if it is not in a column.

    A value that almost determines the outcome is compared with the rate in all rows. A column or a sum is
    compared with guessing.
    """
    words = results.words.whole.of_output(finding.output)
    detail = finding.detail
    rows = among(finding, results)
    if isinstance(detail, PureState):
        bars = [
            Bar(words.value(finding.feature, finding.group), finding.figure, PERCENT.value(finding)),
            Bar("all rows", detail.usual, PERCENT.number(detail.usual, 0), is_problem=False),
        ]
        return Sketch(f"Share with the outcome {words.positive}{rows}", bars)
    if not finding.feature:
        return None
    name = "together" if isinstance(detail, Sum) else words.label(finding.feature)
    measure = "R²" if isinstance(detail, Sum) else _measure_heading(words)
    guessing = "guessing", 0 if words.is_amount else CHANCE_AUC
    caption = f"{measure} for {_predicted_thing(finding, words)}{rows}"
    return against(caption, DECIMAL, (name, finding.figure), guessing, DECIMAL.decimals(finding))
