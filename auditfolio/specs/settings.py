"""The base of an analysis's settings, and the settings that several analyses share."""

import graphlib
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field, field_validator

from auditfolio.privacy_limits import EXACT, PUBLIC, Privacy
from auditfolio.schema import Section, Text, Texts, short_for


class Settings(Section):
    """The base of an analysis's settings.

    Each field is a key of a domain, which analyses share by inheriting.
    """

    def named_columns(self) -> dict[str, str]:
        """Return the columns to read even if they are not features, each with the key that names it."""
        return {}

    def needed_features(self) -> dict[str, str]:
        """Return the columns that must be features, each with the key that names it."""
        return {}


# How much work the analyses do: the rows that they sample, the points of a curve, and the repetitions.
class Effort(Section):
    rows: int = Field(2000, ge=30)
    grid: int = Field(20, ge=2, le=200)
    repeats: int = Field(5, ge=1, le=1000)


class WithEffort(Settings):
    effort: Effort = Effort()


# What the study agrees to publish beyond aggregates.
class Publish(Section):
    rows: bool = False
    model: bool = False
    # A confidential audit, in which no figure is withheld, set aside or rounded.
    exact: bool = False

    @property
    def privacy(self) -> Privacy:
        return EXACT if self.exact else PUBLIC


class WithPublish(Settings):
    publish: Publish = Publish()


class Time(Section):
    column: Text
    every: Literal["week", "month", "quarter", "year"] | None = None


class WithTime(Settings):
    time: Annotated[Time, short_for("column", Time)] | None = None

    def named_columns(self) -> dict[str, str]:
        return {self.time.column: "time"} if self.time else {}


class WithStrata(Settings):
    # The columns of sites, cohorts or departments, within which results are also given.
    strata: Texts = []

    def named_columns(self) -> dict[str, str]:
        return dict.fromkeys(self.strata, "strata")


class WithGraph(Settings):
    """The settings of a causal graph: lines such as "a -> b -> c", and the nodes that are not columns."""

    graph: Texts = []
    unobserved: Texts = []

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
