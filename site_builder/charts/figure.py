"""What all charts share. Figures are plain dictionaries in Plotly's format."""

import html
import textwrap
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from markupsafe import Markup

from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder.components.tables import Table
from auditfolio.site_builder.text.markup import script_json

Json = dict[str, Any]
# Okabe and Ito's colours, which colour-blind readers can tell apart. Each model also has its own symbol.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C8C8C", "#B8A800")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star", "pentagon")
GREY = "rgba(128,128,128,0.7)"
FAINT = "rgba(128,128,128,0.18)"
CLEAR = "rgba(0,0,0,0)"
# In pixels.
CHARACTER_WIDTH = 7


@dataclass(frozen=True)
class Chart:
    """A Plotly figure, with its title and a table of its numbers."""

    title: str
    figure: Json
    table: Table

    @cached_property
    def script(self) -> Markup:
        """The figure as JSON, for its page and for its plot file."""
        return script_json(self.figure)

    @property
    def printed_script(self) -> Markup:
        """The figure as JSON for the report, without the hover text that paper cannot show."""
        traces = [
            {key: value for key, value in trace.items() if not key.startswith("hover")}
            for trace in self.figure["data"]
        ]
        return script_json({"data": traces, "layout": self.figure["layout"] | {"hovermode": False}})


@lru_cache(maxsize=10_000)
def text(label: str, width: int = 0, lines: int = 3) -> str:
    """Escape a label, since Plotly reads tags. With a `width`, wrap it to at most `lines` lines.

    A label that needs more lines is cut short with "…".
    """
    parts = textwrap.wrap(label, width, max_lines=lines, placeholder="…") if width else [label]
    return "<br>".join(html.escape(part, quote=False) for part in parts)


def series(index: int, name: str) -> Json:
    """Return the start of a scatter trace, with the colour and symbol for this index in the palette.

    The palette repeats after its end. `name` is escaped, and traces with one index share a legend group.
    """
    colour = COLOURS[index % len(COLOURS)]
    marker = {"color": colour, "symbol": SYMBOLS[index % len(SYMBOLS)], "size": 8}
    return {
        "type": "scatter",
        "name": text(name),
        "legendgroup": str(index),
        "marker": marker,
        "hoverinfo": "text",
    }


def model_series(domain: DomainCard, model: str | None) -> Json:
    """Return the start of a model's trace. A model keeps its colour and symbol on every page.

    Raises ValueError if the domain has no such model.
    """
    index = [card.name for card in domain.models].index(model or "")
    label = domain.models[index].label
    # The page's model selector finds the trace by this.
    return series(index, label) | {"meta": {"model": text(label)}}


def translucent(colour: str, alpha: float) -> str:
    """Convert a "#RRGGBB" colour to rgba with this opacity."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{alpha})"


def axis(title: str = "", **settings: Any) -> Json:
    """Return an axis in the site's style. `settings` are Plotly's, and override the defaults.

    The title is escaped and wrapped.
    """
    return {
        "title": {"text": text(title, 34), "standoff": 10, "font": {"size": 12}},
        "automargin": True,
        # So that the two labels at the origin do not touch.
        "ticklabelstandoff": 5,
        "gridcolor": FAINT,
        "zeroline": False,
        **settings,
    }


def label_axis(labels: list[str], **settings: Any) -> Json:
    """Return a y axis with the labels at 0, 1, 2... from the top. They must have been through `text`."""
    return axis(
        tickvals=list(range(len(labels))), ticktext=labels, range=[len(labels) - 0.5, -0.5], **settings
    )


def rule(at: float, dash: str = "solid") -> Json:
    """Return the shape of a grey vertical line across the plot, at x = `at`."""
    line = {"color": GREY, "width": 1, "dash": dash}
    return {
        "type": "line",
        "x0": at,
        "x1": at,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": line,
        "layer": "below",
    }


def figure(traces: list[Json], height: int, **layout: Any) -> Json:
    """Return a Plotly figure in the site's style, `height` pixels high, with the traces' floats rounded.

    Each item of `layout` replaces the whole default of that name.
    """
    defaults = {
        "height": height,
        "margin": {"l": 8, "r": 16, "t": 36, "b": 8},
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "hovermode": "closest",
        "dragmode": False,
    }
    return {"data": _rounded(traces), "layout": defaults | layout}


def _rounded(value: Any) -> Any:
    """Round the floats in nested dicts and lists to 5 significant digits, or to 10 from 100 up."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.10g}" if abs(value) >= 100 else f"{value:.5g}")
    return value
