"""Less discriminatory alternatives: what the best confirmed one gains, for whom, and at what cost."""

from dataclasses import dataclass

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.charts.figure import COLOURS, GREY, Chart, Json, axis, figure, text
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import CHANGE, PERCENT, POINTS, Style, capitalised, counted, listed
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
# A smaller loss of AUC is not mentioned.
NOTABLE_AUC = 0.005
INFERS = "infers the group"


@dataclass(frozen=True)
class Frontier:
    """The alternatives tried for one model and sensitive attribute. `gap` is the audited disparity."""

    results: Results
    gap: Finding[Search]

    def find(self, metric: str, **fields: object) -> list[Finding]:
        """Return the findings of this metric for the same model and attribute."""
        return self.results.find(metric, model=self.gap.model, feature=self.gap.feature, **fields)

    @property
    def alternatives(self) -> list[Finding[Alternative]]:
        """Each alternative's change in the disparity."""
        return self.find(GAP_CHANGE.name)

    @property
    def best(self) -> Finding[Alternative] | None:
        """The best confirmed alternative, or None if none was confirmed."""
        return next((item for item in self.alternatives if item.detail.is_best), None)

    def cost(self, alternative: Finding[Alternative]) -> Finding:
        """Return the alternative's change in accuracy."""
        return self.find("accuracy_change", at=alternative.at)[0]


def frontiers(results: Results, feature: str | None = None) -> list[Frontier]:
    """Return the searches for one attribute, or for all if `feature` is None.

    Those with a disparity come before those where the model merely uses the column, and then the widest
    disparity comes first.
    """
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
    """Return a noun phrase for the rate that the search compares between groups."""
    return {
        "selection_rate": f"the share predicted {words.positive}",
        "true_positive_rate": f"the share of {words.positive} cases caught",
        "false_positive_rate": f"the share wrongly predicted {words.positive}",
    }[search.rate]


def name(alternative: Finding[Alternative], words: Words) -> str:
    """Return a noun phrase that says how the alternative was made."""
    detail = alternative.detail
    model = words.model(alternative.model)
    if detail.base == "refit":
        base = "refitted trees"
    elif detail.base:
        base = words.model(detail.base)
    else:
        base = model
    return {
        "blind": f"{model} without the sensitive columns",
        "without_proxies": f"{model} without {listed(map(words.quoted, detail.without))}",
        "other_model": f"{base} without the sensitive columns",
        "refit": "refitted trees",
        "reweighted": "trees refitted with balancing weights",
        "corrected": f"{base}, corrected to close {PERCENT.number(detail.strength, 0)} of the gap",
    }[detail.kind]


def price(frontier: Frontier, alternative: Finding[Alternative]) -> str:
    """Return a phrase, to follow "with", on the alternative's change in accuracy.

    Accuracy can hide worse ranking, so a significant loss of AUC is stated too.
    """
    cost = frontier.cost(alternative)
    aucs = frontier.find("auc_change", at=alternative.at)
    lost = next((-auc.figure for auc in aucs if auc.interval[1] < 0 and auc.figure < -NOTABLE_AUC), None)
    if cost.interval[0] <= 0 <= cost.interval[1]:
        unclear = f"no clear change in accuracy ({CHANGE.between([cost.figure], 1)})"
        return unclear + (f" but the AUC down {lost:.3f}" if lost else "")
    moved = f"accuracy {'down' if cost.figure < 0 else 'up'} {POINTS.between([abs(cost.figure)], 1)}"
    return moved + (f" and the AUC down {lost:.3f}" if lost else "")


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    attribute = words.label(finding.feature)
    detail = finding.detail
    if isinstance(detail, Unsearched):
        return f"No alternative to {model} was sought for {attribute}: {WHY_NOT[detail.why]}."
    if isinstance(detail, Search):
        high, low = (words.group(finding.feature, label) for label in (detail.highest, detail.lowest))
        rate = rate_name(detail, words)
        return f"For {model}, {rate} is {POINTS.full(finding)} higher for “{high}” than for “{low}”."
    if isinstance(detail, Alternative):
        proof = "It is confirmed" if finding.verdict == "narrower" else "It is not shown"
        caveat = f" It {INFERS}." if detail.kind == "corrected" else ""
        return (
            f"In place of {model}, {name(finding, words)} changes the gap by {attribute} by "
            f"{CHANGE.full(finding)}. "
            f"{proof} to be narrower.{caveat}"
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
    """Return one sentence on what the best confirmed alternative gains and costs, or that there is none."""
    words = frontier.results.words
    gap = frontier.gap
    best = frontier.best
    model = words.model(gap.model)
    attribute = words.label(gap.feature)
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
    """Return a sentence on the best alternative that does not infer the group.

    It is empty unless the best one overall does infer it.
    """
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
    """Return a sentence that names up to `most` groups that get more favourable decisions, and fewer.

    Only significant changes count, and it is empty if there are none.
    """
    words = frontier.results.words
    changes = frontier.find("favourable_change")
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
    parts = []
    if gainers:
        parts.append(f"rises for {gainers}")
    if losers:
        parts.append(f"falls for {losers}")
    return f"The share predicted {words.favourable} {' and '.join(parts)}." if parts else ""


def answer(results: Results) -> str:
    if not (found := frontiers(results)):
        return describe(results.find(GAP)[0], results.words)
    first = next((each for each in found if each.best and each.gap.feature == found[0].gap.feature), found[0])
    return f"{gain(first)} {for_whom(first, 1)}".strip()


def remedy(problem: Finding, results: Results) -> tuple[str, Finding] | None:
    """Return the text and target finding of a link from another analysis's disparity to this page.

    None means that the problem is no disparity, or that no search applies to it.
    """
    if problem.verdict != "disparity":
        return None
    parts = {problem.feature, *results.words.parts(problem.feature)}
    found = [each for each in frontiers(results) if each.gap.feature in parts]
    for each in sorted(found, key=lambda each: each.gap.model != problem.model):
        if each.best and each.gap.detail.has_gap and problem.metric != "causal_discrimination":
            if problem.feature == each.gap.feature and problem.group not in each.gap.detail.groups:
                return "Alternatives could be tested only on larger groups", each.gap
            how = f" that {INFERS}" if each.best.detail.kind == "corrected" else ""
            left = POINTS.between([each.best.detail.gap], 1)
            return (
                f"An alternative{how} narrows the gap by {results.words.label(each.gap.feature)} to {left}",
                each.gap,
            )
        if problem.metric == "causal_discrimination" and each.find(GAP_CHANGE.name, kind="blind"):
            return "What it costs to do without the column", each.gap
    return ("No alternative was confirmed", found[0].gap) if found else None


def chart(frontier: Frontier) -> Chart:
    """Return a scatter plot of each alternative's remaining disparity against its change in accuracy."""
    words = frontier.results.words
    gap = frontier.gap
    best = frontier.best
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
                "symbol": [symbol if item.verdict == "narrower" else f"{symbol}-open" for item in items],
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
    traces: list[Json] = [
        audited | {"marker": {"color": COLOURS[5], "symbol": "star", "size": 15}, "hoverinfo": "name"},
    ]
    if others:
        traces.append(trace("does not infer the group", others, COLOURS[0], "circle", "markers"))
    if corrected:
        traces.append(trace(INFERS, corrected, COLOURS[2], "diamond", "lines+markers"))
    drawing = figure(
        traces,
        380,
        xaxis=axis("widest gap, in points", rangemode="tozero"),
        yaxis=axis("change in accuracy, in points", zeroline=True, zerolinecolor=GREY),
    )
    return Chart(gain(frontier), drawing, table(frontier))


def table(frontier: Frontier) -> Table:
    """Return a table of each alternative's remaining disparity, and its changes in accuracy and AUC."""
    words = frontier.results.words
    rows = []
    for item in frontier.alternatives:
        label = name(item, words)
        if item.detail.kind == "corrected":
            label += f"; {INFERS}"
        if item.detail.is_best:
            label += " (best)"
        notes = ["wider"] if item.interval[0] > 0 else []
        aucs = [entry(auc, AUC_CHANGE) for auc in frontier.find("auc_change", at=item.at)] or [Entry("–")]
        cells = [
            Entry(POINTS.number(item.detail.gap)),
            entry(item, CHANGE, *notes),
            entry(frontier.cost(item), CHANGE),
            *aucs,
        ]
        rows.append((capitalised(label), cells))
    return Table(
        ["Alternative", "Gap left, points", "Change in gap", "Change in accuracy", "Change in AUC"], rows
    )


def groups(frontier: Frontier) -> Table:
    """Return a table of each group's rate now and under the best alternative."""
    words = frontier.results.words
    rates = {item.group: item for item in frontier.find(RATE_CHANGE.name)}
    gains = {item.group: item for item in frontier.find("favourable_change")}

    def moved(rate: Finding | None) -> list[Entry]:
        values = (rate.detail.before, rate.detail.before + rate.figure) if rate else (None, None)
        return [Entry(PERCENT.number(value)) for value in values]

    rate = rate_name(frontier.gap.detail, words).removeprefix("the ")
    header = [words.label(frontier.gap.feature), f"Now: {rate}", "With the alternative"]
    if gains:
        header.append(f"Change in {words.favourable}, points")
    rows = []
    for group in dict.fromkeys([*rates, *gains]):
        cells = moved(rates.get(group))
        if group in gains:
            cells.append(entry(gains[group], CHANGE))
        elif gains:
            cells.append(Entry("–"))
        rows.append((words.group(frontier.gap.feature, group), cells))
    return Table(header, rows)
