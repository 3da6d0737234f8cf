"""The study's causal graph, and the adjustment sets that identify effects in it."""

from collections.abc import Iterable

import networkx as nx

from auditfolio.experiments.context import Context
from auditfolio.specs.settings import WithGraph

# The model's decision or error. No column can have this name, since names are stripped of spaces.
RESULT = " result "


def study_graph(settings: WithGraph, causes_of_result: Iterable[str] = ()) -> nx.DiGraph:
    """Return the study's graph, with an edge from each of `causes_of_result` to the node RESULT."""
    return nx.DiGraph([*settings.edges, *((cause, RESULT) for cause in causes_of_result)])


def backdoor_set(graph: nx.DiGraph, treatment: str, unobserved: Iterable[str]) -> list[str] | None:
    """Return a minimal set that blocks every back-door path from `treatment` to RESULT, sorted.

    It holds no descendant of the treatment, and nothing in `unobserved`. None means that there is no such
    set, and an empty list that no adjustment is needed. `treatment` must be a node of the graph.
    """
    back_doors = graph.copy()
    back_doors.remove_edges_from(list(graph.out_edges(treatment)))
    back_doors.add_node(RESULT)
    allowed = set(graph) - nx.descendants(graph, treatment) - {treatment, RESULT, *unobserved}
    found = nx.find_minimal_d_separator(back_doors, treatment, RESULT, restricted=allowed)
    return None if found is None else sorted(found)


def adjustment_set(context: Context[WithGraph], graph: nx.DiGraph, treatment: str) -> list[str] | None:
    """Return a back-door set plus the model inputs that the treatment does not cause, sorted.

    It is None if there is no back-door set. Inputs are added because they are correlated in ways that a graph
    leaves out, and each affects the decision. The treatment and the target are left out.
    """
    if (back_door := backdoor_set(graph, treatment, context.settings.unobserved)) is None:
        return None
    inputs = set(context.model.inputs) - nx.descendants(graph, treatment)
    return sorted(inputs.union(back_door) - {treatment, context.dataset.target})
