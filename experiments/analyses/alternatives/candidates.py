"""The alternatives to try. None reads a sensitive column, and none decides at random."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.alternatives.aims import Aim
from auditfolio.experiments.analyses.alternatives.correction import Corrected, multipliers
from auditfolio.experiments.analyses.alternatives.learners import learn
from auditfolio.experiments.analyses.alternatives.parts import Parts
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.points import typical
from auditfolio.experiments.models.fast.scorer import Scorer, in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.univariate import halves, univariate_auc
from auditfolio.specs.analyses.alternatives import Kind, Narrowing

# The shares of a gap that corrected scores are set to close.
STRENGTHS = (0.2, 0.4, 0.6, 0.8, 1.0)
# So many of the strongest proxies are dropped, among those that tell a group with this AUC.
PROXIES, TELLS = (1, 3), 0.55
MAX_SEARCHED = 5000


@dataclass(frozen=True)
class Held:
    """A model with some features held at one value for everyone."""

    score: Scorer
    values: dict[int, float]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = x.copy()
        x[:, list(self.values)] = list(self.values.values())
        return self.score(x)


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    kind: Kind
    score: Scorer
    inputs: list[str]
    # Its scores for the choosing rows; and for the confirming rows, which are worked out only if asked for.
    chosen_on: np.ndarray
    confirmed_on: Callable[[], np.ndarray]
    details: dict[str, Any] = field(default_factory=dict)
    # Where its scores are no chances: those that they were made from, on the choosing rows.
    chances: np.ndarray | None = None


class Candidates:
    """What one attribute's candidates share with another's is made once."""

    def __init__(self, context: Context[Narrowing], parts: Parts) -> None:
        dataset = context.dataset
        self._context, self._parts, self._x = context, parts, dataset.test.x[parts.confirming]
        self._rows = parts.fitting or parts.choosing
        sensitive = {name for grouping in dataset.groupings for name in grouping.columns}
        self.columns = {
            place: column for place, column in enumerate(dataset.features) if column.name not in sensitive
        }
        self._names = [column.name for column in self.columns.values()]

    def for_aim(self, aim: Aim) -> Iterator[Candidate]:
        model, blind = self._context.model, self._blind
        if blind and len(blind.inputs) < len(model.inputs):
            yield blind
        if not aim.has_gap:
            return
        yield from self._others
        proxies = self._proxies(aim)
        for count in sorted({min(count, len(proxies)) for count in PROXIES} - {0}) if blind else ():
            yield self._held(
                f"without-{count}-prox{'y' if count == 1 else 'ies'}",
                "without_proxies",
                model,
                proxies[:count],
            )
        yield self._refit
        yield self._fitted(
            "reweighted",
            "reweighted",
            _reweighing(aim, self._rows.y, aim.grouping.of(self._rows), self._weights),
        )
        yield from self._corrected(aim, blind if blind and model.card.is_probability else self._refit)

    @cached_property
    def _blind(self) -> Candidate | None:
        return self._held("blind", "blind", self._context.model, []) if self._context.model.scorer else None

    @cached_property
    def _others(self) -> list[Candidate]:
        return [
            self._held(name, "other_model", model, [], base=name)
            for name, model in self._context.baselines.items()
            if model.scorer and name != self._context.model.card.name
        ]

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.asarray(self._rows.design.relative * self._rows.labelled)

    @cached_property
    def _refit(self) -> Candidate:
        return self._fitted("refit", "refit", self._weights)

    def _held(self, name: str, kind: Kind, model: Model, without: list[str], **details: Any) -> Candidate:
        inputs = [column for column in model.inputs if column in self._names and column not in without]
        values = {
            place: typical(column, self._rows.x[:, place])
            for place, column in enumerate(self._context.dataset.features)
            if column.name not in inputs
        }
        assert model.scorer
        quick = Held(model.predict, values)
        chosen_on = quick(self._parts.choosing.x)
        details |= {"without": without} if without else {}
        return Candidate(
            name,
            kind,
            Held(partial(in_batches, model.scorer), values),
            inputs,
            chosen_on,
            cache(partial(quick, self._x)),
            details,
            # A score on a scale of its own is shown as the refitted model's chance of the same rank.
            None if model.output.span == 1 else self._refit.chosen_on,
        )

    def _fitted(self, name: str, kind: Kind, weights: np.ndarray) -> Candidate:
        learnt, chances = learn(self.columns, self._parts, self._rows.y, weights)
        return Candidate(name, kind, learnt, self._names, chances, cache(partial(learnt, self._x)))

    def _proxies(self, aim: Aim) -> list[str]:
        """The model's inputs that tell any of the groups, the strongest first."""
        rows = self._parts.choosing.at_most(MAX_SEARCHED, self._context.seed)
        half, codes = halves(rows.people, self._context.rng()), aim.grouping.of(rows)

        def told(place: int, code: int) -> intervals.Estimate | None:
            return univariate_auc(
                rows.x[:, place], self.columns[place].is_category, codes == code, rows.design, half
            )

        strength = {
            column.name: max((auc.low for code in aim.groups[1:] if (auc := told(place, code))), default=0)
            for place, column in self.columns.items()
            if column.name in self._context.model.inputs
        }
        ranked = sorted(strength, key=lambda name: -strength[name])
        # One input must be left.
        return [name for name in ranked[:-1] if strength[name] > TELLS]

    def _corrected(self, aim: Aim, base: Candidate) -> Iterator[Candidate]:
        rows, codes = self._parts.choosing, aim.grouping.of(self._rows)
        # Of two groups that are all there is, one's chance gives the other's.
        is_pair = len(aim.groups) == 2 and bool(np.isin(codes, aim.groups).mean() > 0.99)
        fitted = [
            learn(self.columns, self._parts, codes == code, self._rows.design.relative)
            for code in aim.groups[is_pair:]
        ]
        guesses: list[Scorer] = [guess for guess, _ in fitted]
        guessed = np.array([chances for _, chances in fitted])
        confirming = cache(lambda: np.array([guess(self._x) for guess, _ in fitted]))
        flagged = float(rows.design.mean(self._parts.flagged))
        rates = aim.rates(rows, base.chosen_on > rows.design.quantile(base.chosen_on, 1 - flagged))
        apart = rates - np.average(rates, weights=aim.members(rows) @ rows.design.relative)
        every = np.vstack([1 - guessed, guessed]) if is_pair else guessed
        for strength in STRENGTHS:
            found = multipliers(aim, rows, base.chosen_on, every, flagged, (1 - strength) * apart)
            if is_pair:
                found = np.array([found[1] - found[0], found[2] + found[0]])
            score = Corrected(base.score, tuple(guesses), aim.rate, found)
            yield Candidate(
                f"corrected-{strength:.0%}".removesuffix("%"),
                "corrected",
                score,
                self._names,
                score.of(base.chosen_on, guessed),
                partial(lambda score: score.of(base.confirmed_on(), confirming()), score),
                {"strength": strength} | ({"base": "refit"} if base.kind == "refit" else {}),
                base.chosen_on,
            )


def _reweighing(aim: Aim, y: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Kamiran and Calders' weights, under which group and outcome are independent."""
    cells = codes * 2 + y
    together = np.bincount(cells, weights, 2 * len(aim.grouping.labels)).reshape(-1, 2)
    apart = np.outer(together.sum(1), together.sum(0)) / together.sum()
    return np.asarray(weights * ((apart + 1) / (together + 1)).ravel()[cells])
