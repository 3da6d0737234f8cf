"""Simulate an intervention on a row, letting the features downstream of it in the graph respond."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from auditfolio.experiments.causal.graph import study_graph
from auditfolio.experiments.causal.mechanism import NEIGHBOURS, Mechanism
from auditfolio.experiments.context import Case, Context
from auditfolio.experiments.stats.intervals import clopper_pearson
from auditfolio.specs.settings import WithGraph

DRAWS = 200


@dataclass(frozen=True)
class Probability:
    """The probability of the favourable decision, with its interval. It is exact if no input responds."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Bounds:
    """Bounds on a probability (`lower`, `upper`), and their limits with sampling error (`low`, `high`)."""

    lower: float
    upper: float
    low: float
    high: float


def personal_bounds(gained: Probability, lost: Probability) -> Bounds | None:
    """Return bounds on the probability of sufficiency (as in LEWIS) of a change for one person.

    `gained` and `lost` are the probabilities of acceptance with and without the change. None means that the
    person is always accepted without it. The lower bound is max(0, gained − lost) / (1 − lost), and the upper
    is min(1, gained / (1 − lost)). The result also has confidence limits for them, from the two intervals.
    """

    def lower(with_change: float, without: float) -> float:
        return max(0.0, with_change - without) / (1 - without) if without < 1 else 0.0

    def upper(with_change: float, without: float) -> float:
        return min(with_change, 1 - without) / (1 - without) if without < 1 else 1.0

    if lost.value == 1:
        return None
    point = gained.value, lost.value
    return Bounds(lower(*point), upper(*point), lower(gained.low, lost.high), upper(gained.high, lost.high))


class Responses:
    """Redraws each downstream feature from the held-out rows whose direct causes are most similar."""

    def __init__(self, context: Context[WithGraph]) -> None:
        """Build the study's causal graph, and draw the random numbers that all queries share.

        The target counts as hidden, like the unobserved nodes. A column's mechanism is built when first
        needed.
        """
        self.context = context
        self.graph = study_graph(context.settings)
        self.order = list(nx.lexicographical_topological_sort(self.graph))
        self.hidden = {*context.settings.unobserved, context.dataset.target}
        self.observed = [name for name in self.order if name not in self.hidden]
        rng = context.rng()
        # The same random numbers with and without a change, so that their difference is not noise.
        self._quantiles = {name: (rng.permutation(DRAWS) + 0.5) / DRAWS for name in self.observed}
        self._mechanisms: dict[str, Mechanism] = {}
        self._descendants = {name: nx.descendants(self.graph, name) for name in self.graph}

    def responding(self, changed: list[str]) -> list[str]:
        """Return the observed descendants of `changed` that can affect the model, in topological order.

        The target and the columns in `changed` are never among them. A name that is not in the graph has
        none.
        """
        descendants = {node for name in changed for node in self._descendants.get(name, ())}.difference(
            changed
        )
        model_inputs = descendants.intersection(self.context.model.inputs)
        return [
            name
            for name in self.observed
            if name in descendants
            and (name in model_inputs or not model_inputs.isdisjoint(self._descendants[name]))
        ]

    def is_identified(self, changed: list[str]) -> bool:
        """Whether no unobserved cause acts on both a changed feature and one that responds.

        Only direct effects count, and those that pass through hidden nodes alone.
        """
        responding = set(self.responding(changed))
        acted_on = (self._effects(cause) for cause in self.context.settings.unobserved if cause in self.graph)
        return not any(effects & set(changed) and effects & responding for effects in acted_on)

    def probabilities(self, queries: Sequence[tuple[Case, dict[str, float]]]) -> list[Probability]:
        """Return each case's probability of acceptance under its changes, all to the same columns.

        The descendants of those columns are redrawn, with the same random numbers for every query. The
        interval is for a sample of NEIGHBOURS donors. If nothing responds, the probability is exactly 0 or 1.
        It is estimated from DRAWS draws, and the study must say which decision is favourable.
        """
        if not queries:
            return []
        names = self.context.dataset.feature_names
        responding = self.responding(list(queries[0][1]))
        starts = [case.others | dict(zip(names, case.x, strict=True)) | changes for case, changes in queries]
        shape = len(queries), DRAWS if responding else 1
        values = {name: np.broadcast_to([[start[name]] for start in starts], shape) for name in starts[0]}
        self.redraw(values, {}, {name: self._quantiles[name] for name in responding})
        shares = self.context.accepts(self.rows(values)).reshape(shape).mean(1).tolist()
        if not responding:
            return [Probability(share, share, share) for share in shares]
        return [Probability(share, *clopper_pearson(share, NEIGHBOURS)) for share in shares]

    def redraw(
        self,
        values: dict[str, np.ndarray],
        donor_rows: dict[str, np.ndarray],
        quantiles: dict[str, np.ndarray],
    ) -> None:
        """Redraw the columns of `quantiles` in that order, updating `values` and their `donor_rows`.

        Both hold arrays of shape (worlds, draws), and the worlds share the quantiles (draws,). `donor_rows`
        may name other columns whose values are those of held-out rows, which are quicker to look up.
        """
        for name, drawn in quantiles.items():
            if name not in self._mechanisms:
                self._mechanisms[name] = Mechanism(self.context.dataset, name, sorted(self._causes(name)))
            donor_rows[name] = self._mechanisms[name].donors(values, donor_rows, drawn)
            values[name] = self._mechanisms[name].values[donor_rows[name]]

    def rows(self, values: dict[str, np.ndarray]) -> np.ndarray:
        """Return the features as the model takes them, with shape (worlds * draws, features)."""
        columns = np.array([values[name] for name in self.context.dataset.feature_names], float)
        return np.ascontiguousarray(columns.reshape(len(columns), -1).T)

    def _effects(self, name: str) -> set[str]:
        """Return a node's children, with each hidden child replaced by its own effects."""
        children = self.graph.successors(name)
        return set().union(*(self._effects(child) if child in self.hidden else {child} for child in children))

    def _causes(self, name: str) -> set[str]:
        """Return the observed columns to condition on when redrawing `name`.

        These are its parents. A hidden parent is replaced by its own causes, and by the earlier columns that
        it affects, with their causes.
        """
        causes = set()
        earlier = self.order[: self.order.index(name)]
        for parent in self.graph.predecessors(name):
            if parent not in self.hidden:
                causes.add(parent)
                continue
            proxies = self._effects(parent).intersection(earlier)
            causes |= proxies.union(*map(self._causes, (parent, *proxies)))
        return causes
