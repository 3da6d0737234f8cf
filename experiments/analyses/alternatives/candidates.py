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

# The shares of the difference that corrected scores are set to close.
STRENGTHS = (0.2, 0.4, 0.6, 0.8, 1.0)
# How many of the strongest proxies to drop.
PROXY_COUNTS = (1, 3)
# A feature is a proxy if it predicts membership of a group with an AUC significantly above this.
MIN_PROXY_AUC = 0.55
MAX_SEARCHED = 5000


@dataclass(frozen=True)
class Held:
    """A scorer with some features held constant. `values` maps a feature's index to its constant."""

    score: Scorer
    values: dict[int, float]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return the scores of a copy of `x` in which the held columns are set to their `values`."""
        x = x.copy()
        x[:, list(self.values)] = list(self.values.values())
        return self.score(x)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One alternative model, with its scores for the choosing and the confirming rows."""

    name: str
    kind: Kind
    score: Scorer
    inputs: list[str]
    # Its scores for the choosing rows; and for the confirming rows, which are worked out only if asked for.
    chosen_on: np.ndarray
    confirmed_on: Callable[[], np.ndarray]
    details: dict[str, Any] = field(default_factory=dict)
    # If its scores are not probabilities, the probabilities to map them to, on the choosing rows.
    probability_scale: np.ndarray | None = None


class Candidates:
    """Builds the candidates for each aim, and caches those that all attributes share."""

    def __init__(self, context: Context[Narrowing], parts: Parts) -> None:
        """Set `columns` to the features that are not sensitive, by index. Nothing is fitted yet."""
        dataset = context.dataset
        self._context = context
        self._parts = parts
        self._x = dataset.test.x[parts.confirming]
        self._rows = parts.fitting or parts.choosing
        sensitive = {name for grouping in dataset.groupings for name in grouping.columns}
        self.columns = {
            index: column for index, column in enumerate(dataset.features) if column.name not in sensitive
        }
        self._names = [column.name for column in self.columns.values()]

    def for_aim(self, aim: Aim) -> Iterator[Candidate]:
        """Yield the candidates for an aim, none of which reads a sensitive column.

        They are the blind model, the study's other models, the model without its strongest proxies, a refit,
        a reweighted refit and corrected scores. The blind model is left out if the audited one reads nothing
        sensitive. It and those without proxies need a model that can be called. Without a difference to
        narrow, only the blind model is tried.
        """
        model = self._context.model
        blind = self._blind
        if blind and len(blind.inputs) < len(model.inputs):
            yield blind
        if not aim.has_difference:
            return
        yield from self._others
        proxies = self._proxies(aim)
        if blind:
            for count in sorted({min(count, len(proxies)) for count in PROXY_COUNTS} - {0}):
                noun = "proxy" if count == 1 else "proxies"
                yield self._held(f"without-{count}-{noun}", "without_proxies", model, proxies[:count])
        yield self._refit
        yield self._fitted(
            "reweighted",
            "reweighted",
            _reweighing(aim, self._rows.y, aim.grouping.of(self._rows), self._weights),
        )
        yield from self._corrected(aim, blind if blind and model.card.is_probability else self._refit)

    @cached_property
    def _blind(self) -> Candidate | None:
        """The audited model with its sensitive inputs held constant, or None if it cannot be called."""
        return self._held("blind", "blind", self._context.model, []) if self._context.model.scorer else None

    @cached_property
    def _others(self) -> list[Candidate]:
        """The study's other callable models, with their sensitive inputs held constant."""
        return [
            self._held(name, "other_model", model, [], base=name)
            for name, model in self._context.baselines.items()
            if model.scorer and name != self._context.model.card.name
        ]

    @cached_property
    def _weights(self) -> np.ndarray:
        """The weights of the rows to fit on, with 0 where the outcome is unknown."""
        return np.asarray(self._rows.outcome_design.relative * self._rows.labelled)

    @cached_property
    def _refit(self) -> Candidate:
        """Boosted trees that are fitted without the sensitive columns."""
        return self._fitted("refit", "refit", self._weights)

    def _held(self, name: str, kind: Kind, model: Model, without: list[str], **details: Any) -> Candidate:
        """Return `model` with the sensitive columns, and those in `without`, held at typical values.

        Columns that the model does not read are held too. Any `without` is added to the candidate's details.
        If its scores do not range from 0 to 1, the refitted model is fitted too, to give it a probability
        scale.
        """
        inputs = [column for column in model.inputs if column in self._names and column not in without]
        values = {
            index: typical(column, self._rows.x[:, index])
            for index, column in enumerate(self._context.dataset.features)
            if column.name not in inputs
        }
        assert model.scorer
        quick = Held(model.predict, values)
        chosen_on = quick(self._parts.choosing.x)
        if without:
            details["without"] = without
        return Candidate(
            name,
            kind,
            Held(partial(in_batches, model.scorer), values),
            inputs,
            chosen_on,
            cache(partial(quick, self._x)),
            details,
            # A score on a scale of its own is shown as the refitted model's probability of the same rank.
            None if model.output.span == 1 else self._refit.chosen_on,
        )

    def _fitted(self, name: str, kind: Kind, weights: np.ndarray) -> Candidate:
        """Return boosted trees that are fitted to the outcome with these row weights."""
        learnt, probabilities = learn(self.columns, self._parts, self._rows.y, weights)
        return Candidate(name, kind, learnt, self._names, probabilities, cache(partial(learnt, self._x)))

    def _proxies(self, aim: Aim) -> list[str]:
        """Return the non-sensitive inputs that predict membership of the aim's groups, strongest first.

        An input must have an AUC significantly over MIN_PROXY_AUC for some group other than the first. The
        weakest input is never returned, so that the model keeps one.
        """
        rows = self._parts.choosing.at_most(MAX_SEARCHED, self._context.seed)
        half = halves(rows.people, self._context.rng())
        codes = aim.grouping.of(rows)

        def auc_for_group(index: int, code: int) -> intervals.Estimate | None:
            return univariate_auc(
                rows.x[:, index], self.columns[index].is_category, codes == code, rows.design, half
            )

        strength = {
            column.name: max(
                (auc.low for code in aim.groups[1:] if (auc := auc_for_group(index, code))), default=0
            )
            for index, column in self.columns.items()
            if column.name in self._context.model.inputs
        }
        ranked = sorted(strength, key=lambda name: -strength[name])
        # One input must be left.
        return [name for name in ranked[:-1] if strength[name] > MIN_PROXY_AUC]

    def _corrected(self, aim: Aim, base: Candidate) -> Iterator[Candidate]:
        """Yield `base` corrected by inferred group membership, once for each of STRENGTHS.

        It fits classifiers of group membership first. Each strength is the share of the groups' deviations
        from their mean rate that the correction aims to remove, at the audited model's selection rate on the
        choosing rows. The scores of `base` must be probabilities.
        """
        rows = self._parts.choosing
        codes = aim.grouping.of(self._rows)
        # If two groups cover nearly everyone, one's probability gives the other's, so one model is enough.
        is_pair = len(aim.groups) == 2 and bool(np.isin(codes, aim.groups).mean() > 0.99)
        modelled_groups = aim.groups[1:] if is_pair else aim.groups
        fitted = [
            learn(self.columns, self._parts, codes == code, self._rows.design.relative)
            for code in modelled_groups
        ]
        group_models: list[Scorer] = [group_model for group_model, _ in fitted]
        memberships = np.array([probabilities for _, probabilities in fitted])
        confirming = cache(lambda: np.array([group_model(self._x) for group_model, _ in fitted]))
        selection_rate = float(rows.design.mean(self._parts.flagged))
        rates = aim.rates(rows, base.chosen_on > rows.design.quantile(base.chosen_on, 1 - selection_rate))
        deviations = rates - np.average(rates, weights=aim.members(rows) @ aim.design(rows).relative)
        all_memberships = np.vstack([1 - memberships, memberships]) if is_pair else memberships
        for strength in STRENGTHS:
            coefficients = multipliers(
                aim, rows, base.chosen_on, all_memberships, selection_rate, (1 - strength) * deviations
            )
            if is_pair:
                coefficients = np.array(
                    [coefficients[1] - coefficients[0], coefficients[2] + coefficients[0]]
                )
            score = Corrected(base.score, tuple(group_models), aim.rate, coefficients)
            yield Candidate(
                f"corrected-{strength:.0%}".removesuffix("%"),
                "corrected",
                score,
                self._names,
                score.of(base.chosen_on, memberships),
                partial(lambda score: score.of(base.confirmed_on(), confirming()), score),
                {"strength": strength} | ({"base": "refit"} if base.kind == "refit" else {}),
                base.chosen_on,
            )


def _reweighing(aim: Aim, y: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return `weights` rescaled to make group and outcome independent (Kamiran and Calders, 2012).

    Each cell's observed and expected weights are smoothed by adding 1, so the independence is approximate.
    `y` must hold 0 and 1 as integers or booleans. Every group of the attribute is reweighted, not only the
    aim's.
    """
    cells = codes * 2 + y
    observed = np.bincount(cells, weights, 2 * len(aim.grouping.labels)).reshape(-1, 2)
    expected = np.outer(observed.sum(1), observed.sum(0)) / observed.sum()
    return np.asarray(weights * ((expected + 1) / (observed + 1)).ravel()[cells])
