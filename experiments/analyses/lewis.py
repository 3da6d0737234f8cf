"""LEWIS: how necessary, and how sufficient, a feature's value is for the favourable decision."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from auditfolio.experiments.causal import bounds
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import backdoor_set, study_graph
from auditfolio.experiments.causal.responses import Bounds, Chance, Responses, personal_bounds
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats.univariate import halves
from auditfolio.findings import MISSING, RARE, Detail, Finding
from auditfolio.specs.analyses import lewis as spec
from auditfolio.specs.settings import WithGraph

MIN_ROWS = 20
MIN_ASKED = 10


@dataclass(frozen=True)
class Contrast:
    """Two states of a feature, and the held-out rows on which to score them."""

    bins: Bins
    codes: np.ndarray
    better: int
    worse: int
    rows: np.ndarray
    adjusted: list[str]

    @property
    def name(self) -> str:
        return self.bins.column.name

    @cached_property
    def arms(self) -> np.ndarray:
        states = [self.codes == self.better, self.codes == self.worse]
        return np.select(states, [bounds.BETTER, bounds.WORSE], bounds.NEITHER)


@dataclass(frozen=True, eq=False)
class Question:
    """A contrast among everyone, or within one group of an attribute."""

    contrast: Contrast
    start: Release
    attribute: str | None = None
    group: str | None = None

    @property
    def has_enough(self) -> bool:
        return bool(np.bincount(self.contrast.arms[self.start.members], minlength=2)[:2].min() >= MIN_ROWS)


def run(context: Context[WithGraph]) -> Result:
    nodes = [name for name in context.settings.observed_nodes if name != context.dataset.target]
    if not nodes:
        raise NotApplicable("The study has no causal graph, which these scores need.")
    context.need_direction()
    graph = study_graph(context.settings, context.model.inputs)
    responses = Responses(context)
    adjusted = {name: backdoor_set(graph, name, context.settings.unobserved) for name in nodes}
    contrasts = {
        name: None if held is None else _choose(context, name, held) for name, held in adjusted.items()
    }
    asked = {
        name: list(_questions(context, graph, contrast)) for name, contrast in contrasts.items() if contrast
    }
    releases = _release(context, [question for questions in asked.values() for question in questions])
    findings = []
    for name, contrast in contrasts.items():
        if contrast is None:
            verdict = "not_identified" if adjusted[name] is None else "too_few"
            findings += [Finding(metric=score, feature=name, verdict=verdict) for score in bounds.SCORES]
            continue
        for question in asked[name]:
            findings += _score(context, question, releases.get(question))
        if context.model.scorer and responses.is_identified([name]):
            findings += _for_people(context, contrast, responses)
    return Result(findings)


def _choose(context: Context[WithGraph], name: str, adjusted: list[str]) -> Contrast | None:
    """The best of many pairs looks better than it is, so it is chosen on one half and scored on the other."""
    values, people = context.dataset.values(name), context.dataset.test.people
    bins = Bins.of(context.dataset.column(name), values)
    codes = bins.codes(values)
    named = [code for code in np.unique(codes) if bins.state(code).value not in (MISSING, RARE)]
    states = [code for code in named if (codes == code).sum() >= MIN_ROWS]
    choosing = scoring = np.arange(len(codes))
    if len(states) > 2:
        first_half = halves(people, context.rng())
        choosing, scoring = np.flatnonzero(first_half), np.flatnonzero(~first_half)
        states = [
            code
            for code in states
            if min((codes[half] == code).sum() for half in (choosing, scoring)) >= MIN_ROWS
        ]
    if len(states) < 2:
        return None
    choosing = choosing[np.isin(codes[choosing], states)]
    design = np.column_stack(
        [codes[choosing, None] == states, adjustment_matrix(context.dataset, adjusted, choosing)]
    )
    accepted = context.favourable(context.model.decisions)[choosing].astype(float)
    ranked = np.argsort(
        np.linalg.lstsq(design, accepted, rcond=1e-8)[0][: len(states)].round(9), kind="stable"
    )
    return Contrast(bins, codes, states[ranked[-1]], states[ranked[0]], scoring, adjusted)


def _questions(context: Context[WithGraph], graph: nx.DiGraph, contrast: Contrast) -> Iterator[Question]:
    everyone = context.disclosure.accounts().whole(contrast.rows)
    yield Question(contrast, everyone)
    for grouping in context.dataset.single_groupings:
        # A group that the feature itself moves people into or out of is no fixed population.
        if grouping.name not in {contrast.name, *nx.descendants(graph, contrast.name)}:
            for code, group in enumerate(context.disclosure.groups(grouping)):
                members = contrast.rows[grouping.codes[contrast.rows] == code]
                start = replace(group.totals or everyone, members=members)
                yield Question(contrast, start, grouping.name, grouping.labels[code])


def _release(context: Context[WithGraph], questions: list[Question]) -> dict[Question, Release | None]:
    """The n of necessity counts the accepted in one arm, and that of sufficiency the refused in the other."""
    accounts, releases = context.disclosure.accounts(), {}
    # The many sums over a small group would leave the ledger no room, so the large come first.
    for question in sorted(questions, key=lambda item: (item.group is not None, -len(item.start.members))):
        contrast = question.contrast
        if question.group is None:
            accounts.distinguish(
                np.where(np.isin(np.arange(len(contrast.arms)), contrast.rows), contrast.arms, -1)
            )
        if question.has_enough:
            arms = [contrast.arms == arm for arm in (bounds.BETTER, bounds.WORSE)]
            releases[question] = accounts.release(question.start, decisions=arms)
    return releases


def _score(context: Context[WithGraph], question: Question, release: Release | None) -> Iterator[Finding]:
    contrast = question.contrast
    better, worse = map(contrast.bins.state, (contrast.better, contrast.worse))
    detail = spec.Contrast(better=better, worse=worse, adjusted=contrast.adjusted)
    detail = detail.updated(attribute=question.attribute) if question.attribute else detail
    fields: dict[str, Any] = {"feature": contrast.name, "group": question.group}
    scores = {}
    if release:
        rows = release.rows
        arms = contrast.arms[rows]
        stratum = bounds.strata(
            adjustment_matrix(context.dataset, contrast.adjusted, rows), arms, context.seed
        )
        accepted = context.favourable(context.model.decisions)[rows]
        scores = bounds.bounds(accepted, arms, stratum, context.dataset.test.people[rows], context.rng())
    for score in bounds.SCORES:
        found, n = scores.get(score, (None, None))
        if release and found and n and n >= MIN_ASKED:
            yield _finding(score, found, detail, n=n, **set_aside(release), **fields)
        elif question.has_enough and not release:
            yield withheld(Finding(metric=score, **fields), detail)
        else:
            yield Finding(metric=score, verdict="too_few", detail=detail, **fields)


def _for_people(context: Context[WithGraph], contrast: Contrast, responses: Responses) -> Iterator[Finding]:
    """A refused person is moved to the better state, an accepted one to the worse."""
    name, column = contrast.name, contrast.bins.column
    values = context.dataset.values(name)
    for case in context.cases:
        own = case.others[name] if name in case.others else case.x[context.dataset.feature_names.index(name)]
        accepted = context.accepts(case.x[None])[0]
        state = contrast.worse if accepted else contrast.better
        if contrast.bins.codes(np.array([own]))[0] == state:
            continue
        middle = np.quantile(values[contrast.codes == state], 0.5, method="lower")
        other = float(middle if column.is_category else column.publishable(middle))
        now, then = (responses.chance(case, {name: value}) for value in (own, other))
        # Necessity is sufficiency with acceptance and refusal changing places.
        found = personal_bounds(_refusal(then), _refusal(now)) if accepted else personal_bounds(then, now)
        if found:
            detail = spec.Personal(start=column.cell(own), to=column.cell(other))
            yield _finding(
                "necessity" if accepted else "sufficiency", found, detail, feature=name, row=case.row
            )


def _refusal(acceptance: Chance) -> Chance:
    return Chance(1 - acceptance.value, 1 - acceptance.high, 1 - acceptance.low)


def _finding(metric: str, found: Bounds, detail: Detail, **fields: Any) -> Finding:
    return Finding(
        metric=metric,
        value=found.lower,
        upper=found.upper,
        low=found.low,
        high=found.high,
        detail=detail,
        **fields,
    )
