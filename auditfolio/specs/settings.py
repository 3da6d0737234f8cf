"""The base of an analysis's settings, and the settings that several analyses share."""

import graphlib
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field, field_validator

from auditfolio.privacy_limits import EXACT, PUBLIC, Privacy
from auditfolio.schema import Section, Text, Texts, short_for


class Settings(Section):
    """The base of an analysis's settings.

    Each field becomes a key of a domain. A string under the field describes it in `auditfolio schema`.
    Analyses share a key by inheriting it from one class.
    """

    def named_columns(self) -> dict[str, str]:
        """Return the columns to read even if they are not features, each with the key that names it."""
        return {}

    def needed_features(self) -> dict[str, str]:
        """Return the columns that must be features, each with the key that names it."""
        return {}


class Effort(Section):
    """How much work the analyses do. Higher values give more precise figures, and take longer."""

    rows: int = Field(2000, ge=30)
    """The number of held-out rows that the costly analyses sample."""

    grid: int = Field(20, ge=2, le=200)
    """The number of points on a partial dependence or ALE curve."""

    repeats: int = Field(5, ge=1, le=1000)
    """How many times permutation importance shuffles each feature. Above its default, it also raises the
    permutations and steps of saliency maps.
    """


class WithEffort(Settings):
    effort: Effort = Effort()
    """How much work the analyses do."""


class Publish(Section):
    """What the site may show besides aggregates."""

    rows: bool = False
    """Set it to `true` to [show real people](publishing.md#publishing-more) from the test set."""

    model: bool = False
    """Set it to `true` to publish the trained models, which readers can then copy. A supplied model is never
    published.
    """

    exact: bool = False
    """Set it to `true` for a [confidential audit](publishing.md#a-confidential-audit), in which no figure is
    withheld or rounded. Such a site must not be published.
    """

    @property
    def privacy(self) -> Privacy:
        return EXACT if self.exact else PUBLIC


class WithPublish(Settings):
    publish: Publish = Publish()
    """What the site may show besides aggregates."""


class Time(Section):
    """The column that dates the rows, and the periods into which they are grouped."""

    column: Text
    """A column of dates, months (`2025-03`), quarters (`2025-Q1`), or numbers such as years."""

    every: Literal["week", "month", "quarter", "year"] | None = None
    """The length of a period. The default is the shortest that gives at most 24 periods of about 200 rows or
    more.
    """


class WithTime(Settings):
    time: Annotated[Time, short_for("column", Time)] | None = None
    """The column that dates the rows, or a mapping. It adds a page on [drift over
    time](study-file.md#over-time).
    """

    def named_columns(self) -> dict[str, str]:
        return {self.time.column: "time"} if self.time else {}


class WithStrata(Settings):
    strata: Texts = []
    """Columns of sites, cohorts or departments. The main results are also given [within each
    stratum](study-file.md#strata-and-comparisons).
    """

    def named_columns(self) -> dict[str, str]:
        return dict.fromkeys(self.strata, "strata")


class WithGraph(Settings):
    """The settings of a causal graph: lines such as "a -> b -> c", and the nodes that are not columns."""

    graph: Texts = []
    """A causal graph, as a list of arrows such as `"a -> b -> c"`. It must have no cycle. The target may be a
    node.
    """

    unobserved: Texts = []
    """The nodes of `graph` that are not columns (latent variables)."""

    @property
    def edges(self) -> list[tuple[str, str]]:
        """The graph's distinct (cause, effect) pairs."""
        return _edges(self.graph)

    @property
    def observed_nodes(self) -> list[str]:
        nodes = dict.fromkeys(node for edge in self.edges for node in edge)
        return [node for node in nodes if node not in self.unobserved]

    def named_columns(self) -> dict[str, str]:
        return dict.fromkeys(self.observed_nodes, "graph")

    @field_validator("graph")
    @classmethod
    def _check_graph(cls, graph: list[str]) -> list[str]:
        """Return the graph unchanged. Raises ValueError if it is malformed or has a cycle."""
        order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for cause, effect in _edges(graph):
            order.add(effect, cause)
        try:
            order.prepare()
        except graphlib.CycleError as error:
            raise ValueError(
                f"the graph has a cycle: {' -> '.join(error.args[1])}. Remove an arrow"
            ) from None
        return graph


def _edges(graph: list[str]) -> list[tuple[str, str]]:
    """Parse lines like "a -> b -> c" into distinct (cause, effect) pairs. Raises ValueError if malformed."""
    edges: list[tuple[str, str]] = []
    for line in graph:
        nodes = [node.strip() for node in line.split("->")]
        if len(nodes) < 2 or not all(nodes):
            raise ValueError(f'{line!r} is not an arrow. Write "cause -> effect"')
        edges += pairwise(nodes)
    return list(dict.fromkeys(edges))
