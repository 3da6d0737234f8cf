"""Draw a causal graph in layers, causes above their effects."""

from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

from auditfolio.site_builder.charts.figure import COLOURS, FAINT, GREY, Chart, figure, text, translucent
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.text.words import Words

LAYER_HEIGHT = 80
# So that the graph fits a phone: the most boxes in a layer, and the width, in boxes, that its bends share.
MOST_IN_A_LAYER = 3
WIDTH_OF_BENDS = 0.6
LINE_HEIGHT = 14
# A column's name, or a bend in a long arrow.
Node = str | tuple[str, str, int]


def graph(words: Words, title: str, marked: list[str]) -> Chart:
    """Draw the domain's causal graph, highlighting the `marked` columns and the outcome.

    Only columns with an edge are drawn, and the graph must have one. The chart's table lists the edges.
    """
    edges = words.domain.edges
    depth = _narrowed(_depths(edges), edges)
    paths: list[list[Node]] = [
        [cause, *((cause, effect, layer) for layer in range(depth[cause] + 1, depth[effect])), effect]
        for cause, effect in edges
    ]
    x_of = _arrange(paths, depth)
    labels = {
        name: text(words.label(name) + (" (not measured)" if name in words.domain.unobserved else ""), 14)
        for name in depth
    }

    def clearance(name: str) -> float:
        """Return the distance, in layers, from a node's centre at which its arrows start and end."""
        return (LINE_HEIGHT * (labels[name].count("<br>") + 1) / 2 + 7) / LAYER_HEIGHT

    traces = []
    for (cause, effect), path in zip(edges, paths, strict=True):
        ys = [
            depth[cause] + clearance(cause),
            *range(depth[cause] + 1, depth[effect]),
            depth[effect] - clearance(effect),
        ]
        head = {"symbol": "arrow", "angleref": "previous", "size": [0] * (len(path) - 1) + [10], "opacity": 1}
        traces.append(
            {
                "type": "scatter",
                "x": [x_of[node] for node in path],
                "y": ys,
                "mode": "lines+markers",
                "line": {"color": GREY, "width": 1.2, "shape": "spline", "smoothing": 0.6},
                "marker": head | {"color": "#888", "line": {"width": 0}},
                "hoverinfo": "text",
                "hovertext": text(f"{words.label(cause)} → {words.label(effect)}"),
            }
        )
    fills = dict.fromkeys(marked, translucent(COLOURS[1], 0.35)) | {
        words.domain.outcome.column: translucent(COLOURS[4], 0.35)
    }
    boxes = [
        {
            "x": x_of[name],
            "y": layer,
            "text": labels[name],
            "showarrow": False,
            "borderpad": 4,
            "font": {"size": 11},
        }
        | {"bgcolor": fills.get(name, FAINT)}
        for name, layer in depth.items()
    ]
    layers = max(depth.values()) + 1
    drawing = figure(
        traces,
        LAYER_HEIGHT * layers,
        annotations=boxes,
        showlegend=False,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis={"visible": False, "range": [0, 1]},
        yaxis={"visible": False, "range": [layers - 0.5, -0.5]},
    )
    rows = [(words.label(cause), [Entry(words.label(effect))]) for cause, effect in edges]
    return Chart(title, drawing, Table(["Cause", "Effect"], rows))


def _depths(edges: list[tuple[str, str]]) -> dict[str, int]:
    """Return each node's layer, from 0 at the top, with every cause above its effects.

    A node with more effects than causes sits just above its highest effect, and not as high as it could.
    Raises graphlib.CycleError if the edges form a cycle.
    """
    order: TopologicalSorter[str] = TopologicalSorter()
    for cause, effect in edges:
        order.add(effect, cause)
    depth: dict[str, int] = {}
    for node in order.static_order():
        depth[node] = max((depth[cause] + 1 for cause, effect in edges if effect == node), default=0)
    # A cause sits as low as its effects allow, where that shortens its arrows.
    for node in reversed(depth):
        effects = [depth[effect] for cause, effect in edges if cause == node]
        if len(effects) > sum(effect == node for _, effect in edges):
            depth[node] = min(effects) - 1
    return depth


def _narrowed(depth: dict[str, int], edges: list[tuple[str, str]]) -> dict[str, int]:
    """Return the layers with nodes moved down until none is overfull. Causes stay above their effects.

    A layer holds at most MOST_IN_A_LAYER nodes. `depth` is not changed.
    """
    narrowed: dict[str, int] = {}
    for node in sorted(depth, key=lambda node: depth[node]):
        layer = max([depth[node], *(narrowed[cause] + 1 for cause, effect in edges if effect == node)])
        while list(narrowed.values()).count(layer) >= MOST_IN_A_LAYER:
            layer += 1
        narrowed[node] = layer
    return narrowed


def _arrange(paths: list[list[Node]], depth: dict[str, int]) -> dict[Node, float]:
    """Return each node's x position, from 0 to 1, by the barycentre heuristic for reducing crossings.

    Sweeps down and up sort each layer by the mean position of its nodes' neighbours.
    """
    layers: dict[int, list[Node]] = {layer: [] for layer in range(max(depth.values()) + 1)}
    for node in dict.fromkeys(node for path in paths for node in path):
        layers[depth[node] if isinstance(node, str) else node[2]].append(node)
    links = [pair for path in paths for pair in pairwise(path)]
    x_of: dict[Node, float] = {}

    def spread(nodes: list[Node]) -> None:
        """Set the positions of one layer's nodes: in this order, and centred."""
        bends = sum(not isinstance(node, str) for node in nodes)
        widths = [1.0 if isinstance(node, str) else min(0.25, WIDTH_OF_BENDS / bends) for node in nodes]
        total = max(sum(widths), 3.5)
        start = (total - sum(widths)) / 2
        for node, width in zip(nodes, widths, strict=True):
            x_of[node] = (start + width / 2) / total
            start += width

    for nodes in layers.values():
        spread(nodes)
    for sweep in range(9):
        pairs = links if sweep % 2 == 0 else [(below, above) for above, below in links]
        for nodes in list(layers.values())[:: -1 if sweep % 2 else 1]:
            nodes.sort(
                key=lambda node: fmean([x_of[one] for one, other in pairs if other == node] or [x_of[node]])
            )
            spread(nodes)
    return x_of
