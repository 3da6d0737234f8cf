"""The mean Shapley value at each value of a feature."""

from itertools import pairwise

from auditfolio.findings import MISSING, Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.figure import GREY, Chart, Json, axis, figure, label_axis, rule, text
from auditfolio.site_builder.components.tables import Table, entry
from auditfolio.site_builder.results import Results, position
from auditfolio.site_builder.text.numbers import listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shapley import MEAN_CONTRIBUTION
from auditfolio.specs.details import InState

LOW_TO_HIGH = [[0, "#56B4E9"], [1, "#D55E00"]]
Ranges = list[Finding[InState]]


def _ranges(results: Results, model: str, feature: str) -> Ranges:
    """Return the findings of a feature's numeric ranges, from low to high.

    The finding for missing values is left out. A categorical feature has no ranges.
    """
    if results.words.columns[feature].kind == "category":
        return []
    found = results.find(MEAN_CONTRIBUTION, feature=feature, model=model)
    return sorted((item for item in found if item.detail.state.value != MISSING), key=position)


def _lacks_lowest(ranges: Ranges) -> bool:
    """Whether the lowest range, which has no lower end, was left out."""
    state = ranges[0].detail.state
    return state.above is not None or state.value is not None


def _lacks_highest(ranges: Ranges) -> bool:
    """Whether the highest range, which has no upper end, was left out."""
    state = ranges[-1].detail.state
    return state.up_to is not None or state.value is not None


def shades(ranges: Ranges) -> dict[float, float]:
    """Return each range's place from 0 (lowest) to 1 (highest) by its `at`, counting those left out.

    A feature with a single range for all its values has none.
    """
    if not ranges:
        return {}
    top = position(ranges[-1]) + _lacks_highest(ranges)
    return {position(item): position(item) / top for item in ranges} if top else {}


def omissions(results: Results, card: ModelCard, features: list[str]) -> str:
    """Return a sentence on the numeric ranges left out of the chart for privacy, or "" if there are none.

    It says whether each feature lacks its lowest, middle or highest values. Omitted categories are not
    mentioned, and neither is a feature that has no range left.
    """
    omitted = []
    for feature in features:
        if not (ranges := _ranges(results, card.name, feature)):
            continue
        is_omitted = {
            "lowest": _lacks_lowest(ranges),
            "middle": any(position(high) - position(low) > 1 for low, high in pairwise(ranges)),
            "highest": _lacks_highest(ranges),
        }
        if which := listed(name for name in is_omitted if is_omitted[name]):
            omitted.append(f"the {which} values of {results.words.quoted(feature)}")
    if not omitted:
        return ""
    return f"The chart leaves out {listed(omitted)}, which fewer than {MIN_PEOPLE} people in the sample have."


def summary(results: Results, card: ModelCard, features: list[str]) -> Chart | None:
    """Return a dot plot of the mean Shapley value at each value of each feature, or None if there is none.

    Only `features` are drawn, in that order. Numeric ranges are shaded from low to high, and categories and
    missing values are grey rings.
    """
    words = results.words
    traces = []
    rows = []
    for line, feature in enumerate(features):
        shade_at = shades(_ranges(results, card.name, feature))
        for finding in results.find(MEAN_CONTRIBUTION, feature=feature, model=card.name):
            name = f"{words.label(feature)}: {words.state(feature, finding.detail.state)}"
            is_missing = finding.detail.state.value == MISSING
            shade = None if is_missing else shade_at.get(position(finding))
            rows.append((name, [entry(finding, words.change)]))
            traces.append(_dot(words, finding, name, line, shade))
    if not traces:
        return None
    drawing = figure(
        traces,
        110 + 36 * len(features),
        xaxis=axis(f"mean Shapley value, in {words.change_unit}"),
        yaxis=label_axis([text(words.label(name), 24) for name in features]),
        shapes=[rule(0)],
        showlegend=False,
    )
    title = (
        f"{card.label}: dots to the right raise the {words.quantity}. Blue is a low value and orange a high "
        "one. A ring is a category or a missing value"
    )
    table = Table(["Feature and value", f"Mean Shapley value, in {words.change_unit}"], rows)
    return Chart(title, drawing, table)


def _dot(words: Words, finding: Finding, name: str, line: int, shade: float | None) -> Json:
    """Return the trace of one dot, which is a grey ring if it has no `shade`."""
    marker: Json = {"color": GREY, "symbol": "circle-open", "line": {"width": 2}}
    if shade is not None:
        marker = {"color": [shade], "colorscale": LOW_TO_HIGH, "cmin": 0, "cmax": 1, "opacity": 0.85}
    return {
        "type": "scatter",
        "x": [words.change.scale * finding.figure],
        "y": [line],
        "mode": "markers",
        "marker": marker | {"size": 11},
        "hovertext": text(f"{name}: {words.change.full(finding)}", 50),
        "hoverinfo": "text",
    }
