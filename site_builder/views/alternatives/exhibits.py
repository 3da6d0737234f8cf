"""The charts and tables of the alternatives."""

from itertools import accumulate

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import COLOURS, GREY, Chart, Json, axis, figure, text
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.text.numbers import PERCENT, Style, capitalised
from auditfolio.site_builder.views.alternatives.searches import (
    AUC_CHANGE,
    DIFFERENCE,
    SHARE_CHANGE,
    Choice,
    Frontier,
    infers_group,
)
from auditfolio.site_builder.views.alternatives.sentences import describe, inference, name, rate_name
from auditfolio.specs.analyses.alternatives import RATE_CHANGE, Alternative

COSTS = ["Change in AUC", "Change in accuracy"]
PANEL_HEIGHT = 190


def _cell(finding: Finding | None, style: Style, *remarks: str) -> Entry:
    """Return a cell with the finding's value, unit, badge and interval, or a dash for None.

    The interval is a note, called adjusted if the finding has its own confidence level. `remarks` are further
    notes after it.
    """
    if finding is None:
        return Entry("–")
    interval = style.interval(finding)
    level = "95% CI" if finding.confidence is None else "adjusted 95% CI"
    notes = (interval and f"{level} {interval}", *remarks)
    unit = "" if finding.value is None else style.unit
    return Entry(style.value(finding) + unit, notes, badge(finding), finding=finding)


def _remaining(alternative: Finding[Alternative]) -> Entry:
    """Return a cell with the difference that the alternative leaves."""
    return Entry(DIFFERENCE.between([alternative.detail.gap]))


def _costs(frontier: Frontier, alternative: Finding[Alternative]) -> list[Entry]:
    """Return the cells under COSTS."""
    return [_cell(frontier.auc(alternative), AUC_CHANGE), _cell(frontier.accuracy(alternative), SHARE_CHANGE)]


def _role(frontier: Frontier, alternative: Finding[Alternative]) -> str:
    """Return "best", "runner-up" or ""."""
    if alternative is frontier.best:
        return "best"
    return "runner-up" if alternative is frontier.runner_up else ""


def best_by_model(searches: list[Frontier]) -> Table:
    """Return a row for each model: its difference, and its best alternative's figures.

    One column says what the alternative is, and whether it infers the group. It mentions the runner-up only
    if that leaves a smaller difference. A model without a best alternative reads "none shown to work".
    `searches` must not be empty.
    """
    words = searches[0].results.words
    rates_differ = len({frontier.gap.detail.rate for frontier in searches}) > 1
    rows = []
    for frontier in searches:
        remarks = [f"in the {rate_name(frontier.gap, words)}"] if rates_differ else []
        cells = [_cell(frontier.gap, DIFFERENCE, *remarks)]
        if best := frontier.best:
            cells += [_method(frontier, best), _remaining(best), *_costs(frontier, best)]
        else:
            cells += [Entry("none shown to work"), *[Entry("–")] * 3]
        rows.append((words.model(frontier.gap.model), cells))
    return Table(["Model", "Difference now", "Chosen alternative", "Difference afterwards", *COSTS], rows)


def _method(frontier: Frontier, best: Finding[Alternative]) -> Entry:
    """Return a cell that names the best alternative, with notes on the law and on a better runner-up."""
    words = frontier.results.words
    notes = ["Some laws forbid this."] if infers_group(best) else []
    second = frontier.runner_up
    if second and round(second.detail.gap, 3) < round(best.detail.gap, 3):
        smaller = DIFFERENCE.between([second.detail.gap])
        if infers_group(second):
            adjusting = f"Adjusting the scores for estimated {words.label(second.feature)}"
            notes.append(f"{adjusting} would cut the difference to {smaller}, but some laws forbid that.")
        else:
            notes.append(f"Another alternative would cut the difference to {smaller}.")
    return Entry(f"{capitalised(name(best, words, with_strength=False))}.", tuple(notes))


def blind_by_model(choices: list[Choice]) -> Table:
    """Return a row for each model: the cost of leaving out the sensitive columns, and the difference left.

    The columns are the changes in AUC and accuracy, and the difference before and after. The rows keep the
    order of `choices`.
    """
    rows = [
        (
            frontier.results.words.model(blind.model),
            [*_costs(frontier, blind), _cell(frontier.gap, DIFFERENCE), _remaining(blind)],
        )
        for frontier, blind in choices
    ]
    return Table(["Model", *COSTS, "Difference between groups now", "Difference afterwards"], rows)


def chart(frontier: Frontier) -> Chart:
    """Return scatter plots of the alternatives' changes in AUC and accuracy against the difference left.

    The plot of AUC is left out if no change in AUC was measured.
    """
    words = frontier.results.words
    panels = [("accuracy_change", SHARE_CHANGE, "change in accuracy, points")]
    if frontier.find("auc_change"):
        panels.insert(0, ("auc_change", AUC_CHANGE, "change in AUC"))
    traces = []
    layout = {}
    for index, (metric, style, title) in enumerate(panels):
        number = str(index + 1) if index else ""
        placed = {"yaxis": f"y{number}", "showlegend": not index}
        traces += [trace | placed for trace in _panel(frontier, metric, style)]
        top = 1 - index / len(panels)
        domain = [top - 1 / len(panels), top - (0.08 if index else 0)]
        layout[f"yaxis{number}"] = axis(title, domain=domain, zeroline=True, zerolinecolor=GREY)
    lowest = "y2" if len(panels) > 1 else "y"
    x_axis = axis("difference that remains, points", rangemode="tozero", anchor=lowest)
    drawing = figure(traces, 110 + PANEL_HEIGHT * len(panels), xaxis=x_axis, **layout)
    title = (
        f"Alternatives to {words.model(frontier.gap.model)}: the difference by "
        f"{words.label(frontier.gap.feature)} that each leaves, and its cost"
    )
    return Chart(title, drawing, table(frontier))


def _panel(frontier: Frontier, metric: str, style: Style) -> list[Json]:
    """Return the traces of the audited model and its alternatives, with this metric on the y axis.

    Alternatives that infer the group have a trace of their own. Only confirmed ones have filled markers. A
    kind with no alternatives has no trace. The audited model is first, at y = 0.
    """
    words = frontier.results.words
    audited = {
        "type": "scatter",
        "name": text(f"{words.model(frontier.gap.model)}, as audited"),
        "mode": "markers",
        "x": [DIFFERENCE.scale * frontier.gap.figure],
        "y": [0],
        "marker": {"color": COLOURS[5], "symbol": "star", "size": 15},
        "hoverinfo": "name",
    }
    traces: list[Json] = [audited]
    for infers, colour, symbol in ((False, COLOURS[0], "circle"), (True, COLOURS[2], "diamond")):
        items = [item for item in frontier.alternatives if infers_group(item) == infers]
        if not items:
            continue
        costs = [frontier.find(metric, at=item.at)[0] for item in items]
        marker = {
            "color": colour,
            "symbol": [symbol if item.verdict == "narrower" else f"{symbol}-open" for item in items],
            "size": [15 if item is frontier.best else 9 for item in items],
        }
        margins = [style.scale * (cost.interval[1] - cost.figure) for cost in costs]
        traces.append(
            {
                "type": "scatter",
                "name": text(inference(items[0], words)),
                "mode": "markers+text",
                "x": [DIFFERENCE.scale * item.detail.gap for item in items],
                "y": [style.scale * cost.figure for cost in costs],
                "text": [_role(frontier, item) for item in items],
                "textposition": "bottom left" if infers else "top left",
                "error_y": {"array": margins, "thickness": 0.7, "width": 0, "color": colour},
                "marker": marker,
                "hoverinfo": "text",
                "hovertext": [text(describe(item, words), 50, 6) for item in items],
            }
        )
    return traces


def table(frontier: Frontier) -> Table:
    """Return a table of the difference that each tested alternative leaves, and its costs.

    Labels mark the best, the runner-up and any that infer the group. A change is noted as "wider" if it
    significantly widens the difference.
    """
    words = frontier.results.words
    rows = []
    for item in frontier.alternatives:
        caveat = inference(item, words) if infers_group(item) else ""
        marks = ", ".join(filter(None, [_role(frontier, item), caveat]))
        label = capitalised(name(item, words)) + (f" ({marks})" if marks else "")
        remarks = ["wider"] if item.interval[0] > 0 else []
        rows.append((label, [_remaining(item), _cell(item, SHARE_CHANGE, *remarks), *_costs(frontier, item)]))
    return Table(["Alternative", "Difference left", "Change in difference", *COSTS], rows)


def groups(frontier: Frontier) -> Table:
    """Return a table of each group's rate now and with the best alternative.

    If it was measured, a further column has the change in the group's share of favourable decisions. The
    table has no rows if neither kind of change was measured. A figure that was not measured for a group is a
    dash.
    """
    words = frontier.results.words
    rates = {item.group: item for item in frontier.find(RATE_CHANGE.name)}
    gains = {item.group: item for item in frontier.find("favourable_change")}
    rate_now = f"{capitalised(rate_name(frontier.gap, words))} now"
    header = [words.label(frontier.gap.feature), rate_now, "With the chosen alternative"]
    if gains:
        header.append(f"Change in the share that gets {words.favourable}")
    rows = []
    for group in dict.fromkeys([*rates, *gains]):
        rate = rates.get(group)
        # Rounded first, so that the printed rate and its printed change add up.
        values = accumulate([round(rate.detail.before, 3), round(rate.figure, 3)]) if rate else (None, None)
        cells = [Entry(PERCENT.number(value)) for value in values]
        if gains:
            cells.append(_cell(gains.get(group), SHARE_CHANGE))
        rows.append((words.group(frontier.gap.feature, group), cells))
    return Table(header, rows)
