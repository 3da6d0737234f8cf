"""A finding's position, error bars and hover text on a chart."""

from collections.abc import Sequence

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Json, text
from auditfolio.site_builder.components.tables import Entry
from auditfolio.site_builder.text.numbers import Style


def scaled(value: float | None, style: Style) -> float | None:
    """Return the value in the axis's units, such as percent. None stays None."""
    return None if value is None else value * style.scale


def hover_text(name: str, shown: Entry) -> str:
    """Return a point's hover text: its name, and then the table cell's text and notes."""
    return "<br>".join([text(name, 50), text(shown.text), *map(text, shown.notes)])


def error_bars(findings: Sequence[Finding], style: Style, colour: str) -> Json:
    """Return Plotly's error bars for the findings' intervals. A missing value or end gives length 0."""

    def reach(end: str) -> list[float]:
        ends = [(getattr(finding, end), finding.value) for finding in findings]
        return [0 if far is None or value is None else abs(far - value) * style.scale for far, value in ends]

    return {"array": reach("high"), "arrayminus": reach("low"), "color": colour, "thickness": 1.3, "width": 0}
