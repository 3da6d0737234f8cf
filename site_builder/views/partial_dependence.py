"""The view of partial dependence: the average prediction with one feature fixed for all rows."""

from collections.abc import Iterator

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.charts.figure import Chart, Json, axis, figure, model_series, text, translucent
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.effects import (
    FLAT,
    course,
    effect_chart,
    effect_range,
    effect_rank,
    extremes,
    opening,
    output_title,
)
from auditfolio.site_builder.components.leaders import leader_of
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.partial_dependence import Correlated
from auditfolio.specs.plots.partial_dependence import PartialDependencePlot


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on a feature's importance, or on the average prediction at one of its values."""
    model = words.model(finding.model)
    feature = words.quoted(finding.feature)
    if finding.metric == "importance":
        return f"For {model}, {feature} has a partial dependence importance of {words.size.full(finding)}."
    return (
        f"With {feature} set to {words.value(finding.feature, finding.at)} for all {words.rows}, {model} "
        f"gives an average {words.quantity} of {words.output.full(finding)}."
    )


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim: the feature that is most important to the most models, and the range of its curve.

    If no importance is clearly above zero, the claim says that no feature clearly changes the prediction.
    """
    words = results.words
    leader = leader_of(results.find("importance"), words.scale)
    if leader is None:
        text = "Every partial dependence curve is flat, within its margin of error."
        yield Claim(f"No feature clearly changes the average {words.noun}.", text)
        return
    feature = leader.feature or ""
    points = results.find("mean_prediction", feature=feature)
    curves = [[point for point in points if point.model == item.model] for item in leader.findings]
    change = course(words, curves[0], lambda point: words.output.span([point]))
    title = leader.title(words, f"respond most to {words.quoted(feature)}")
    text = (
        f"{opening(words, leader.findings[0])} average {words.quantity} {change} (partial dependence). "
        f"{leader.exceptions(words)}"
    )
    exhibits = {
        "range of the leading feature": effect_range(results, points, words.output),
        feature: curve(results, feature),
        "importance of the leading feature": effect_rank(results, feature),
    }
    yield Claim(title, text.strip(), [extremes(own)[1] for own in curves], exhibits)


def curve(results: Results, feature: str) -> Chart | None:
    """Return a chart of the feature's partial dependence for each model. At least one must have a curve.

    A categorical feature gets a dot plot of its commonest levels, or None if no point can be drawn.
    """
    words = results.words
    found = results.find("mean_prediction", feature=feature)
    return effect_chart(results, found, "PDP", f"average {output_title(words)}", words.output)


def caution(results: Results, feature: str) -> str:
    """Return a warning that the curve extrapolates, if the feature is correlated with another, or else "".

    The warning also points to the feature's ALE curve, if it has one.
    """
    finding = results.one("importance", feature=feature)
    words = results.words
    if not finding or not isinstance(finding.detail, Correlated):
        return ""
    ale = results.siblings.get("ale")
    return (
        f"{words.quoted(feature)} is correlated with {words.quoted(finding.detail.correlated_with)} "
        f"({finding.detail.correlation:.2f}), so this curve includes combinations that rarely occur."
        + (" Its ALE curve avoids them." if ale and ale.find("effect", feature=feature) else "")
    )


def bundles(results: Results, feature: str) -> Chart:
    """Return a chart of the feature's centred individual conditional expectation (ICE) curves, in groups.

    At least one model must have such curves. A model without them is left out. The title gives the largest
    rise and fall from the lowest value to the highest, unless they are negligible.
    """
    words = results.words
    rows = []
    traces: list[Json] = []
    for card in results.models:
        xs = [
            finding.at
            for finding in results.find("mean_prediction", feature=feature, model=card.name)
            if finding.at != MISSING
        ]
        base = model_series(words.domain, card.name)
        curves = results.plot_of(card.name, PartialDependencePlot)["bundles"][feature]
        if not curves:
            continue
        ends = sorted(curve[-1] for curve in curves)
        rows.append((card.label, [Entry(words.change.number(end)) for end in (ends[0], ends[-1])]))
        for number, curve in enumerate(curves):
            line = {"color": translucent(base["marker"]["color"], 0.7), "width": 1.2}
            name = f"{card.label}, group {number + 1}"
            traces.append(
                base
                | {
                    "x": xs,
                    "y": [words.change.scale * value for value in curve],
                    "mode": "lines",
                    "line": line,
                    "showlegend": not number,
                    "hovertext": text(name),
                }
            )
    changes = [trace["y"][-1] / words.change.scale for trace in traces]
    moves = [
        f"{verb} by up to {words.size.between([most])}"
        for verb, most in (("rises", max(changes)), ("falls", -min(changes)))
        if most >= FLAT * words.scale
    ]
    moved = f" for some {words.rows}, and ".join(moves)
    if len(moves) > 1:
        moved += " for others"
    title = (
        f"From the lowest {words.quoted(feature)} to the highest, the {words.noun} "
        f"{moved or 'ends where it began'}"
    )
    drawing = figure(
        traces,
        300,
        xaxis=axis(words.with_unit(feature)),
        yaxis=axis(f"change from the lowest value, in {words.change_unit}"),
    )
    return Chart(
        title,
        drawing,
        Table(
            [
                f"Change from the lowest value to the highest, in {words.change_unit}",
                "Lowest line",
                "Highest line",
            ],
            rows,
            unit=words.change_unit,
        ),
    )
