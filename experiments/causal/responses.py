"""What a change does to people like one person, once the features downstream of it respond."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

from auditfolio.experiments.causal.graph import study_graph
from auditfolio.experiments.context import Case, Context
from auditfolio.experiments.stats.intervals import clopper_pearson
from auditfolio.specs.settings import WithGraph

DRAWS = 200
NEIGHBOURS = 50
DONORS = 2000


@dataclass(frozen=True)
class Chance:
    """Of the favourable decision. It is exact when nothing that the model reads responds."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float
    low: float
    high: float


def personal_bounds(gained: Chance, lost: Chance) -> Bounds | None:
    """LEWIS sufficiency for one context, from the chances of acceptance with and without the change."""

    def lower(with_it: float, without: float) -> float:
        return max(0.0, with_it - without) / (1 - without) if without < 1 else 0.0

    def upper(with_it: float, without: float) -> float:
        return min(with_it, 1 - without) / (1 - without) if without < 1 else 1.0

    if lost.value == 1:
        return None
    point = gained.value, lost.value
    return Bounds(lower(*point), upper(*point), lower(gained.low, lost.high), upper(gained.high, lost.high))


class Responses:
    """Redraws each downstream feature from the held-out rows whose direct causes are most alike."""

    def __init__(self, context: Context[WithGraph]) -> None:
        self.context = context
        self.graph = study_graph(context.settings)
        self.order = list(nx.lexicographical_topological_sort(self.graph))
        self.hidden = {*context.settings.unobserved, context.dataset.target}
        rng = context.rng()
        donors = rng.permutation(len(context.dataset.test))[:DONORS]
        self.donors = {
            name: context.dataset.values(name)[donors] for name in self.order if name not in self.hidden
        }
        # The same random numbers with and without a change, so that their difference is not noise.
        self.quantiles = {name: (rng.permutation(DRAWS) + 0.5) / DRAWS for name in self.donors}

    def is_identified(self, changed: list[str]) -> bool:
        """False where a hidden cause acts both on a changed feature and on one that responds."""
        responding = set(self._downstream(changed))
        for cause in self.context.settings.unobserved:
            if cause in self.graph:
                children = set(self.graph.successors(cause))
                if children & set(changed) and children & responding:
                    return False
        return True

    def chance(self, case: Case, changes: dict[str, float]) -> Chance:
        names = self.context.dataset.feature_names
        responding = self._downstream(list(changes))
        draws = DRAWS if set(responding) & set(self.context.model.inputs) else 1
        start = case.others | dict(zip(names, case.x, strict=True)) | changes
        values = {name: np.full(draws, value) for name, value in start.items()}
        if draws > 1:
            for name in responding:
                values[name] = self._redraw(name, values)
        share = float(self.context.accepts(np.column_stack([values[name] for name in names])).mean())
        return Chance(share, *(clopper_pearson(share, NEIGHBOURS) if draws > 1 else (share, share)))

    def _downstream(self, changed: list[str]) -> list[str]:
        below = {node for name in changed if name in self.graph for node in nx.descendants(self.graph, name)}
        return [name for name in self.order if name in below - self.hidden - set(changed)]

    def _causes(self, name: str) -> set[str]:
        """Direct causes, looking through those that the table does not hold."""
        parents = self.graph.predecessors(name)
        return {
            cause
            for parent in parents
            for cause in (self._causes(parent) if parent in self.hidden else [parent])
        }

    def _redraw(self, name: str, values: dict[str, np.ndarray]) -> np.ndarray:
        causes = sorted(self._causes(name))
        drawn = np.column_stack([np.unique(values[cause], return_inverse=True)[1] for cause in causes])
        _, firsts, places = np.unique(drawn, axis=0, return_index=True, return_inverse=True)
        distance = np.sum([self._distance(cause, values[cause][firsts]) for cause in causes], axis=0)
        nearest = min(NEIGHBOURS, len(self.donors[name])) - 1
        near = distance <= np.partition(distance, nearest, axis=1)[:, [nearest]]
        counts = near.sum(1)
        picks = (np.cumsum(counts) - counts)[places] + (self.quantiles[name] * counts[places]).astype(int)
        return self.donors[name][np.flatnonzero(near)[picks] % near.shape[1]]

    def _distance(self, name: str, values: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(values, return_inverse=True)
        donors = self.donors[name]
        if self.context.dataset.column(name).is_category:
            apart = (distinct[:, None] != donors).astype(float)
        else:
            ordered = np.sort(donors)
            ranks = [
                np.searchsorted(ordered, side) + np.searchsorted(ordered, side, "right")
                for side in (distinct, donors)
            ]
            apart = np.abs(ranks[0][:, None] - ranks[1]) / (2 * len(donors))
        gaps, donor_gaps = np.isnan(distinct)[:, None], np.isnan(donors)
        return np.where(gaps | donor_gaps, gaps != donor_gaps, apart).astype(np.float32)[places]
