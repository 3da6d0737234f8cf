"""The view of thresholds: how accuracy and demographic parity would change at other thresholds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from auditfolio.findings import Finding
from auditfolio.privacy_limits import ROUNDING
from auditfolio.site_builder.charts.figure import Chart, Json, axis, figure, model_series
from auditfolio.site_builder.charts.marks import hover_text, scaled
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import ANY, Results, position, size
from auditfolio.site_builder.text.model_names import named_after
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD, Style, counted, plain
from auditfolio.site_builder.text.quantifiers import largest_first, other_models, subject, true_of
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance.guessing import common_outcome
from auditfolio.specs.analyses.thresholds import ACCURACY
from auditfolio.specs.plots.thresholds import AttributeCounts, ThresholdsPlot

# A threshold is nearby if it changes the odds of a decision by at most this factor. Further out, every
# difference shrinks only because nearly everyone gets the same decision.
NEAR = 2
# A smaller gain in accuracy is not worth a change of threshold.
MIN_GAIN = 0.01
RATE = Style(100, suffix="%", fewest=1, most=1)
# Differences come from rounded counts.
ROUGH = Style(100, unit=" points", usual=0, most=0)


class Point(NamedTuple):
    """One threshold's finding. `is_current` marks the threshold that the model uses."""

    finding: Finding
    # The share of all rows that its threshold flags.
    share: float
    is_current: bool


def cut(words: Words, model: str | None, at: Any) -> str:
    """Format a threshold: as a percentage if it is a probability, or else to four significant digits.

    Findings hold six digits, so the threshold in use is taken from the model's card, and rounded once.
    """
    card = words.card(model)
    if card.threshold is not None and at == float(f"{card.threshold:.6g}"):
        at = card.threshold
    return PERCENT.number(at) if card.is_probability else plain(float(f"{at:.4g}"))


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on a model's accuracy, selection rate or parity difference at one threshold.

    If the accuracy is withheld, it says so.
    """
    opening = f"At a threshold of {cut(words, finding.model, finding.at)}, {words.model(finding.model)}"
    if finding.withheld:
        return f"{opening} has an accuracy that is {WHY_WITHHELD}."
    if finding.metric == "accuracy":
        return f"{opening} has an accuracy of {RATE.full(finding)}."
    if finding.metric == "selection_rate":
        return f"{opening} gives {words.positive} to about {PERCENT.full(finding)} of {words.rows}."
    return (
        f"{opening} has a demographic parity difference of about {ROUGH.full(finding)} between the large "
        f"groups of {words.label(finding.feature)}."
    )


def _points(results: Results, metric: str, **fields: Any) -> dict[str, list[Point]]:
    """Return each model's points for this metric, lowest threshold first, omitting models with none."""
    found = {}
    for card in results.models:
        plot = results.plot_of(card.name, ThresholdsPlot)
        sides = plot["all"].values()
        rows = sum(side["rows"] for side in sides)
        found[card.name] = [
            Point(finding, sum(side["flagged"][index] for side in sides) / rows, index == plot["current"])
            for index, finding in enumerate(results.find(metric, model=card.name, **fields))
        ]
    return {model: line for model, line in found.items() if line}


def _current(line: list[Point]) -> Point:
    return next(point for point in line if point.is_current)


def claims(results: Results) -> list[Claim]:
    """Return a claim on accuracy, if it was measured, and one on each attribute's demographic parity.

    If no attribute was compared, a claim says that there are no two groups to compare. That claim is left out
    if there is one on accuracy and the fairness analysis has no findings.
    """
    features = dict.fromkeys(difference.feature for difference in results.find("widest_gap"))
    found = [*_accuracy_claims(results), *(_parity_claim(results, feature) for feature in features)]
    fairness = results.siblings.get("fairness")
    if not features and (not found or (fairness and fairness.has_findings)):
        found.append(Claim("There are no two groups to compare at other thresholds.", ""))
    return found


def _accuracy_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim on the most accuracy that any model gains at another threshold, if it was measured.

    A gain under MIN_GAIN counts as none. Models whose accuracy in use is withheld are not compared, and if
    that is all of them the claim says so. If no gain beats always predicting the more common outcome, the
    title says that instead. The text also names the error that grows with a gain, and gives the accuracy of
    that constant prediction if it is known.
    """
    words = results.words
    every_line = _points(results, ACCURACY.name)
    lines = {model: line for model, line in every_line.items() if _current(line).finding.value is not None}
    if not lines:
        if every_line:
            yield Claim(
                "Thresholds cannot be compared on accuracy.", f"The accuracy in use is {WHY_WITHHELD}."
            )
        return
    in_use = {model: _current(line).finding for model, line in lines.items()}
    best = [max((point.finding for point in line), key=size) for line in lines.values()]

    def gain(finding: Finding) -> float:
        return finding.figure - in_use[finding.model or ""].figure

    best = largest_first(best, gain)
    gaining = [finding for finding in best if gain(finding) >= MIN_GAIN]
    if gaining:
        title = f"Changing the threshold could make {subject(words, gaining)} more accurate."
    else:
        title = true_of(words, best, "changing the threshold adds little or no accuracy")
    before = RATE.value(in_use[best[0].model or ""])
    after = RATE.value(best[0])
    change = f"stays at {after}" if before == after else f"rises from {before} to {after}"
    whose = named_after("of", words, best[0].model)
    price = _price(results, best[0]) if gaining else ""
    text = (
        "The threshold is the score at which the decision switches. "
        f"At the best threshold tried, the accuracy{whose} {change}.{price}"
    )
    compared = {"In use": list(in_use.values()), "Best threshold tried": best}
    table = _summary(results, "Accuracy", RATE, compared)
    performance = results.siblings.get("performance")
    if performance and (measured := performance.one("accuracy", value=ANY)):
        majority = RATE.number(measured.detail.majority)
        always = f"predicting {common_outcome(performance, measured.model)}"
        text += f" For comparison, always {always} would be {majority} accurate."
        table.rows.append((f"Always {always}", [Entry(majority) for _ in results.models]))
        if gaining and all(finding.figure <= measured.detail.majority for finding in gaining):
            title = true_of(words, gaining, f"always {always} is at least as accurate as any threshold tried")
    chart = _chart(results, every_line, RATE, "Accuracy", "accuracy")
    yield Claim(title, text, gaining or best, {"best accuracy": table, "accuracy": chart})


def _price(results: Results, accuracy: Finding) -> str:
    """Return a sentence, after a space, on the error that grows at this threshold, or "" if none does.

    That is missed cases if fewer positives are flagged than at the threshold in use, or else wrong flags if
    more negatives are.
    """
    words = results.words
    plot = results.plot_of(accuracy.model or "", ThresholdsPlot)
    index = plot["cuts"].index(position(accuracy))
    extra_flags = {
        side: counts["flagged"][index] - counts["flagged"][plot["current"]]
        for side, counts in plot["all"].items()
    }
    if extra_flags.get("positives", 0) < 0:
        return f" However, more {words.positive} cases are missed."
    if extra_flags.get("negatives", 0) > 0:
        return f" However, more {words.negative} cases are wrongly flagged."
    return ""


def nearby(line: list[Point]) -> list[Finding]:
    """Return the findings at the threshold in use and at those that change the odds by at most NEAR.

    The odds are those of the share of all rows flagged, and may rise or fall. The order of `line` is kept.
    """
    share = _current(line).share
    low, high = (share * odds / (share * odds + 1 - share) for odds in (1 / NEAR, NEAR))
    return [point.finding for point in line if point.is_current or low <= point.share <= high]


def parity_verdict(words: Words, lines: list[list[Point]]) -> tuple[str, list[Finding]]:
    """Return a title on whether a nearby threshold closes a difference, given each model's line.

    If any model has another nearby threshold, and its difference is significant at all of them, the title
    says that it remains. Otherwise it says that one could narrow it, if a significant difference in use
    is smaller nearby. With it come the smallest nearby differences of the models of which it is true, from
    the largest down. If neither holds, there are none, and the title says that the effect is unclear.
    """
    difference = f"difference by {words.label(lines[0][0].finding.feature)}"
    lasting = []
    narrowed = []
    for line in lines:
        in_use = _current(line).finding
        smallest = min(nearby(line), key=size)
        if len(nearby(line)) > 1 and all(finding.interval[0] > 0 for finding in nearby(line)):
            lasting.append(smallest)
        elif in_use.interval[0] > 0 and smallest.figure < in_use.figure:
            narrowed.append(smallest)
    if lasting:
        title = true_of(words, lasting, f"the {difference} remains at every nearby threshold")
        return title, largest_first(lasting)
    if narrowed:
        title = true_of(words, narrowed, f"a nearby threshold could narrow the {difference}")
        return title, largest_first(narrowed)
    return f"It is unclear whether a nearby threshold would narrow any {difference}.", []


def _parity_claim(results: Results, feature: str | None) -> Claim:
    """Return the claim on whether a nearby threshold narrows the difference by this attribute.

    If the counts are too rough to say, it has the chart but no findings or table.
    """
    words = results.words
    label = words.label(feature)
    lines = _points(results, "widest_gap", feature=feature)
    title, findings = parity_verdict(words, list(lines.values()))
    caption = f"The demographic parity difference by {label}"
    chart = {
        f"trade-off {feature}": _chart(results, lines, ROUGH, caption, "approximate difference, in points")
    }
    if not findings:
        text = (
            "The rounded counts show no clear effect. The fairness analysis tests demographic parity at the "
            "threshold in use."
        )
        return Claim(title, text, exhibits=chart)
    quoted = findings[0]
    points = counted(round(ROUGH.scale * quoted.figure), "point")
    smallest = [min(nearby(line), key=size) for line in lines.values()]
    others = [finding for finding in smallest if finding is not quoted]
    text = (
        f"For {words.model(quoted.model)}, the smallest demographic parity difference at a nearby threshold "
        f"is about {points}. {other_models(words, ROUGH, [quoted, *others])}"
    )
    rows = {
        "In use": [_current(line).finding for line in lines.values()],
        "Smallest at half to double the odds": smallest,
    }
    table = _summary(results, f"Approximate difference by {label}, in points", ROUGH, rows)
    return Claim(title, text.strip(), findings, {f"nearby {feature}": table, **chart})


def _summary(results: Results, heading: str, style: Style, rows: dict[str, list[Finding]]) -> Table:
    """Return a table with a column for each model. Each row has at most one finding for each.

    A cell notes its threshold, and a model without a finding gets a dash.
    """

    def cell(findings: list[Finding], model: str) -> Entry:
        finding = next((finding for finding in findings if finding.model == model), None)
        if finding is None:
            return Entry("–")
        note = f"threshold {cut(results.words, model, finding.at)}"
        return Entry(style.value(finding), (note,), finding=finding)

    return Table(
        [heading, *(card.label for card in results.models)],
        [(label, [cell(row, card.name) for card in results.models]) for label, row in rows.items()],
    )


def payload(results: Results) -> dict[str, Any]:
    """Return the data and labels for the page's interactive threshold tool.

    Each model has its finer `slider` counts if they were stored. Its thresholds are formatted text, and each
    reference group is an index into its attribute's groups. The keys are `models`, `positive`, `negative`,
    `verb` and `rounding`, which is 0 for a confidential report.
    """
    words = results.words

    def attribute(counted: AttributeCounts) -> dict[str, Any]:
        feature = counted["feature"]
        groups = counted["groups"]
        return {
            "label": words.label(feature),
            "reference": list(groups).index(counted["reference"]),
            "groups": [counts | {"label": words.group(feature, label)} for label, counts in groups.items()],
        }

    def model(name: str) -> dict[str, Any]:
        stored = results.plot_of(name, ThresholdsPlot)
        plot = stored.get("slider", stored)
        return {
            **plot,
            "label": words.model(name),
            "cuts": [cut(words, name, at) for at in plot["cuts"]],
            "attributes": [attribute(counted) for counted in plot["attributes"]],
        }

    return {
        "models": [model(card.name) for card in results.models],
        "positive": words.positive,
        "negative": words.negative,
        "rounding": 0 if words.domain.is_confidential else ROUNDING,
        "verb": words.terms.participle.capitalize(),
    }


def _chart(
    results: Results, lines: dict[str, list[Point]], style: Style, title: str, y_title: str
) -> Chart | None:
    """Return a chart with a line for each model, or None if there are no lines.

    The x axis is the threshold, as in the page's tables. If several models' scores are not all probabilities,
    their thresholds share no scale. The axis is then the selection rate, and the title says so.
    """
    words = results.words
    are_probabilities = all(words.card(model).is_probability for model in lines)
    is_by_threshold = are_probabilities or len(lines) == 1
    scale = PERCENT.scale if are_probabilities else 1
    traces = []
    rows = []
    for model, line in lines.items():
        names = [f"{words.model(model)} at {cut(words, model, point.finding.at)}" for point in line]
        cells = [entry(point.finding, style) for point in line]
        rows += [
            (name, [Entry(PERCENT.number(point.share, 0)), cell])
            for name, point, cell in zip(names, line, cells, strict=True)
        ]
        trace: Json = model_series(words.domain, model)
        trace["marker"]["size"] = [13 if point.is_current else 0 for point in line]
        trace["marker"]["opacity"] = 1
        traces.append(
            trace
            | {
                "x": [
                    scale * position(point.finding) if is_by_threshold else PERCENT.scale * point.share
                    for point in line
                ],
                "y": [scaled(point.finding.value, style) for point in line],
                "mode": "lines+markers",
                "line": {"width": 1.5, "color": trace["marker"]["color"]},
                "hovertext": list(map(hover_text, names, cells)),
            }
        )
    if not traces:
        return None
    share_title = f"{words.rows} {words.terms.participle} {words.positive}"
    percent_axis = {"ticksuffix": "%", "range": [0, 100]}
    if is_by_threshold:
        x_axis = axis("threshold", **(percent_axis if are_probabilities else {}))
        caption = f"{title} at each threshold tried"
    else:
        x_axis = axis(share_title, **percent_axis)
        caption = f"{title}, by the share of {share_title} at each threshold tried"
    drawing = figure(
        traces, 300, xaxis=x_axis, yaxis=axis(y_title, ticksuffix=style.suffix, rangemode="tozero")
    )
    return Chart(
        f"{caption}. A symbol marks the threshold in use",
        drawing,
        Table(["Threshold", share_title, y_title], rows),
    )
