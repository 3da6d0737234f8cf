"""Less discriminatory alternatives: what the best confirmed one gains, for whom, and at what cost."""

from dataclasses import dataclass

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.charts.figure import COLOURS, GREY, Chart, Json, axis, figure, text
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import CHANGE, PERCENT, POINTS, Style, counted, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.alternatives import (
    GAP,
    GAP_CHANGE,
    RATE_CHANGE,
    Alternative,
    Search,
    Unsearched,
)

AUC_CHANGE = Style(sign="+", fewest=3, usual=3, most=4)
WHY_NOT = {
    "too_few": "too few rows are left to choose one and then confirm it",
    "other_tests": "its disparity is in precision or calibration, which this search does not aim at",
    "no_inputs": "there is no other column for one to read",
}
NOTABLE_AUC = 0.005
INFERS = "infers the group"


@dataclass(frozen=True)
class Frontier:
    """The search for one model and attribute."""

    results: Results
    gap: Finding[Search]

    def find(self, metric: str, **fields: object) -> list[Finding]:
        return self.results.find(metric, model=self.gap.model, feature=self.gap.feature, **fields)

    @property
    def alternatives(self) -> list[Finding[Alternative]]:
        return self.find(GAP_CHANGE.name)

    @property
    def best(self) -> Finding[Alternative] | None:
        return next((item for item in self.alternatives if item.detail.is_best), None)

    def cost(self, alternative: Finding[Alternative]) -> Finding:
        return self.find("accuracy_change", at=alternative.at)[0]


def frontiers(results: Results, feature: str | None = None) -> list[Frontier]:
    """Gaps before mere use of a column, and among them the widest first."""
    found = [
        item
        for item in results.find(GAP)
        if isinstance(item.detail, Search) and feature in (None, item.feature)
    ]
    widest = {
        item.feature: max(each.figure for each in found if each.feature == item.feature) for item in found
    }
    ordered = sorted(found, key=lambda item: (not item.detail.has_gap, -widest[item.feature]))  # type: ignore[union-attr]
    return [Frontier(results, item) for item in ordered]  # type: ignore[arg-type]


def rate_name(search: Search, words: Words) -> str:
    return {
        "selection_rate": f"the share predicted {words.positive}",
        "true_positive_rate": f"the share of {words.positive} cases caught",
        "false_positive_rate": f"the share wrongly predicted {words.positive}",
    }[search.rate]


def name(alternative: Finding[Alternative], words: Words) -> str:
    detail, model = alternative.detail, words.model(alternative.model)
    base = "refitted trees" if detail.base == "refit" else words.model(detail.base) if detail.base else model
    return {
        "blind": f"{model} without the sensitive columns",
        "without_proxies": f"{model} without {listed(map(words.quoted, detail.without))}",
        "other_model": f"{base} without the sensitive columns",
        "refit": "refitted trees",
        "reweighted": "trees refitted with balancing weights",
        "corrected": f"{base}, corrected to close {PERCENT.number(detail.strength, 0)} of the gap",
    }[detail.kind]


def price(frontier: Frontier, alternative: Finding[Alternative]) -> str:
    """To follow "with". Accuracy can hide a loss of ranking power, so a sure one is told too."""
    cost, aucs = frontier.cost(alternative), frontier.find("auc_change", at=alternative.at)
    lost = next((-auc.figure for auc in aucs if auc.interval[1] < 0 and auc.figure < -NOTABLE_AUC), None)
    if cost.interval[0] <= 0 <= cost.interval[1]:
        unclear = f"no clear change in accuracy ({CHANGE.between([cost.figure], 1)})"
        return unclear + (f" but the AUC down {lost:.3f}" if lost else "")
    moved = f"accuracy {'down' if cost.figure < 0 else 'up'} {POINTS.between([abs(cost.figure)], 1)}"
    return moved + (f" and the AUC down {lost:.3f}" if lost else "")


def describe(finding: Finding, words: Words) -> str:
    model, attribute, detail = words.model(finding.model), words.label(finding.feature), finding.detail
    if isinstance(detail, Unsearched):
        return f"No alternative to {model} was sought for {attribute}: {WHY_NOT[detail.why]}."
    if isinstance(detail, Search):
        high, low = (words.group(finding.feature, label) for label in (detail.highest, detail.lowest))
        rate = rate_name(detail, words)
        return f"For {model}, {rate} is {POINTS.full(finding)} higher for “{high}” than for “{low}”."
    if isinstance(detail, Alternative):
        proof = "It is confirmed" if finding.verdict == "narrower" else "It is not shown"
        return (
            f"In place of {model}, {name(finding, words)} changes the gap by {attribute} by "
            f"{CHANGE.full(finding)}. "
            f"{proof} to be narrower." + f" It {INFERS}." * (detail.kind == "corrected")
        )
    members = words.members(finding.feature, finding.group)
    what = {
        "accuracy_change": "accuracy",
        "auc_change": "the AUC",
        "rate_change": f"the compared rate of {members}",
        "favourable_change": f"the share predicted {words.favourable} of {members}",
    }[finding.metric]
    style = AUC_CHANGE if finding.metric == "auc_change" else CHANGE
    subject = f"the alternative “{finding.at}” for {attribute}"
    return f"In place of {model}, {subject} changes {what} by {style.full(finding)}."


def gain(frontier: Frontier) -> str:
    """One sentence: what the best confirmed alternative gains, and at what cost."""
    words, gap, best = frontier.results.words, frontier.gap, frontier.best
    model, attribute = words.model(gap.model), words.label(gap.feature)
    if best is None and not gap.detail.has_gap:
        return (
            f"Without {attribute}, {model} decides almost as it does now: too few decisions change to price."
        )
    if best is None:
        tried = counted(gap.detail.tried, "alternative")
        return f"Of {tried} to {model}, none was confirmed to narrow its gap by {attribute}."
    if not gap.detail.has_gap:
        return f"{model} can do without {attribute}, with {price(frontier, best)}."
    kind = f"that {INFERS}" if best.detail.kind == "corrected" else "that reads no sensitive column"
    return (
        f"An alternative to {model} {kind} narrows the gap by {attribute} from {POINTS.number(gap.value, 1)} "
        f"to {POINTS.between([best.detail.gap], 1)}, with {price(frontier, best)}."
    )


def without_inferring(frontier: Frontier) -> str:
    """Where the best infers the group, how far one gets without that."""
    if not frontier.best or frontier.best.detail.kind != "corrected":
        return ""
    plain = [
        item
        for item in frontier.alternatives
        if item.verdict == "narrower" and item.detail.kind != "corrected"
    ]
    if not plain:
        return "None that does not infer the group was confirmed."
    found = min(plain, key=lambda item: item.detail.gap)
    return (
        f"Without inferring the group, the narrowest is {name(found, frontier.results.words)}: a gap of "
        f"{POINTS.between([found.detail.gap], 1)}, with {price(frontier, found)}."
    )


def for_whom(frontier: Frontier, most: int = 3) -> str:
    """The groups that surely get more favourable decisions, and those that surely get fewer."""
    words, changes = frontier.results.words, frontier.find("favourable_change")
    changes.sort(key=lambda item: (not is_named_group(str(item.group)), -abs(item.figure)))
    sides = (
        [item for item in changes if item.interval[0] > 0],
        [item for item in changes if item.interval[1] < 0],
    )
    gainers, losers = (
        listed(
            f"“{words.group(item.feature, item.group)}” ({CHANGE.number(item.value, 1)})"
            for item in side[:most]
        )
        for side in sides
    )
    parts = [f"rises for {gainers}"] * bool(gainers) + [f"falls for {losers}"] * bool(losers)
    return f"The share predicted {words.favourable} {' and '.join(parts)}." * bool(parts)


def answer(results: Results) -> str:
    if not (found := frontiers(results)):
        return describe(results.find(GAP)[0], results.words)
    first = next((each for each in found if each.best and each.gap.feature == found[0].gap.feature), found[0])
    return f"{gain(first)} {for_whom(first, 1)}".strip()


def remedy(problem: Finding, results: Results) -> tuple[str, Finding] | None:
    """Words for a link from another analysis's problem, and the finding to link to."""
    if problem.verdict != "disparity":
        return None
    parts = {problem.feature, *results.words.parts(problem.feature)}
    found = [each for each in frontiers(results) if each.gap.feature in parts]
    for each in sorted(found, key=lambda each: each.gap.model != problem.model):
        if each.best and each.gap.detail.has_gap and problem.metric != "causal_discrimination":
            if problem.feature == each.gap.feature and problem.group not in each.gap.detail.groups:
                return "Alternatives could be tested only on larger groups", each.gap
            how = f" that {INFERS}" * (each.best.detail.kind == "corrected")
            left = POINTS.between([each.best.detail.gap], 1)
            return (
                f"An alternative{how} narrows the gap by {results.words.label(each.gap.feature)} to {left}",
                each.gap,
            )
        if problem.metric == "causal_discrimination" and each.find(GAP_CHANGE.name, kind="blind"):
            return "What it costs to do without the column", each.gap
    return ("No alternative was confirmed", found[0].gap) if found else None


def chart(frontier: Frontier) -> Chart:
    words, gap, best = frontier.results.words, frontier.gap, frontier.best
    model = words.model(gap.model)

    def trace(label: str, items: list[Finding[Alternative]], colour: str, symbol: str, mode: str) -> Json:
        costs = [frontier.cost(item) for item in items]
        return {
            "type": "scatter",
            "name": label,
            "mode": mode,
            "x": [100 * item.detail.gap for item in items],
            "y": [100 * cost.figure for cost in costs],
            "error_y": {
                "array": [100 * (cost.interval[1] - cost.figure) for cost in costs],
                "thickness": 0.7,
                "width": 0,
            },
            "marker": {
                "color": colour,
                "symbol": [symbol + "-open" * (item.verdict != "narrower") for item in items],
                "size": [15 if item is best else 9 for item in items],
            },
            "line": {"color": colour, "width": 1},
            "hoverinfo": "text",
            "hovertext": [text(describe(item, words), 50, 6) for item in items],
        }

    corrected = sorted(
        frontier.find(GAP_CHANGE.name, kind="corrected"), key=lambda item: item.detail.strength
    )
    others = [item for item in frontier.alternatives if item.detail.kind != "corrected"]
    audited = {
        "type": "scatter",
        "name": text(f"{model}, as audited"),
        "mode": "markers",
        "x": [100 * gap.figure],
        "y": [0],
    }
    traces = [
        audited | {"marker": {"color": COLOURS[5], "symbol": "star", "size": 15}, "hoverinfo": "name"},
        *[trace("does not infer the group", others, COLOURS[0], "circle", "markers")] * bool(others),
        *[trace(INFERS, corrected, COLOURS[2], "diamond", "lines+markers")] * bool(corrected),
    ]
    drawing = figure(
        traces,
        380,
        xaxis=axis("widest gap, in points", rangemode="tozero"),
        yaxis=axis("change in accuracy, in points", zeroline=True, zerolinecolor=GREY),
    )
    return Chart(gain(frontier), drawing, table(frontier))


def table(frontier: Frontier) -> Table:
    words, rows = frontier.results.words, []
    for item in frontier.alternatives:
        label = (
            name(item, words)
            + f"; {INFERS}" * (item.detail.kind == "corrected")
            + " (best)" * item.detail.is_best
        )
        aucs = [entry(auc, AUC_CHANGE) for auc in frontier.find("auc_change", at=item.at)] or [Entry("–")]
        cells = [
            Entry(POINTS.number(item.detail.gap)),
            entry(item, CHANGE, *["wider"] * (item.interval[0] > 0)),
            entry(frontier.cost(item), CHANGE),
            *aucs,
        ]
        rows.append((label[0].upper() + label[1:], cells))
    return Table(
        ["Alternative", "Gap left, points", "Change in gap", "Change in accuracy", "Change in AUC"], rows
    )


def groups(frontier: Frontier) -> Table:
    """Under the best alternative."""
    words = frontier.results.words
    rates = {item.group: item for item in frontier.find(RATE_CHANGE.name)}
    gains = {item.group: item for item in frontier.find("favourable_change")}

    def moved(rate: Finding | None) -> list[Entry]:
        values = (rate.detail.before, rate.detail.before + rate.figure) if rate else (None, None)
        return [Entry(PERCENT.number(value)) for value in values]

    rate = rate_name(frontier.gap.detail, words).removeprefix("the ")
    header = [words.label(frontier.gap.feature), f"Now: {rate}", "With the alternative"]
    return Table(
        header + [f"Change in {words.favourable}, points"] * bool(gains),
        [
            (
                words.group(frontier.gap.feature, group),
                moved(rates.get(group))
                + ([entry(gains[group], CHANGE)] if group in gains else [Entry("–")] * bool(gains)),
            )
            for group in dict.fromkeys([*rates, *gains])
        ],
    )
