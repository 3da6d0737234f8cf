"""LEWIS: how necessary, and how sufficient, a feature's value is for the favourable decision."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np

from auditfolio.experiments.analyses.lewis import observed
from auditfolio.experiments.analyses.lewis.contrasts import BETTER, MIN_ROWS, SCORES, WORSE, Contrast, choose
from auditfolio.experiments.analyses.lewis.rescored import Rescored
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import adjustment_set, study_graph
from auditfolio.experiments.causal.responses import Bounds, Chance, Responses, personal_bounds
from auditfolio.experiments.context import Case, Context, NotApplicable, Result
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses import lewis as spec
from auditfolio.specs.settings import WithGraph

MIN_ASKED = 10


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
    adjusted: dict[str, list[str] | None]
    if context.model.scorer:
        adjusted = {name: [] if responses.is_identified([name]) else None for name in nodes}
    else:
        adjusted = {name: adjustment_set(context, graph, name) for name in nodes}
    contrasts = {
        name: None if held is None else choose(responses, name, held) for name, held in adjusted.items()
    }
    asked = {
        name: list(_questions(context, graph, contrast)) for name, contrast in contrasts.items() if contrast
    }
    releases = _release(context, [question for questions in asked.values() for question in questions])
    cases = context.cases if context.model.scorer else ()
    people = [(case, bool(context.accepts(case.x[None])[0])) for case in cases]
    findings = []
    for name, contrast in contrasts.items():
        if contrast is None:
            verdict = "not_identified" if adjusted[name] is None else "too_few"
            findings += [Finding(metric=score, feature=name, verdict=verdict) for score in SCORES]
            continue
        rescored = Rescored(responses, contrast) if context.model.scorer else None
        for question in asked[name]:
            findings += _score(context, question, releases.get(question), rescored)
        if rescored:
            findings += _for_people(people, contrast, responses)
    return Result(findings)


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
            arms = [contrast.arms == arm for arm in (BETTER, WORSE)]
            releases[question] = accounts.release(question.start, decisions=arms)
    return releases


def _observed(
    context: Context[WithGraph], contrast: Contrast, rows: np.ndarray
) -> dict[str, tuple[Bounds, int]]:
    arms, accepted = contrast.arms[rows], context.favourable(context.model.decisions)[rows]
    design, held = (
        context.dataset.test.design[rows],
        adjustment_matrix(context.dataset, contrast.adjusted, rows),
    )
    stratum = observed.strata(held, arms, design, context.seed)
    return observed.bounds(accepted, arms, stratum, design, context.rng())


def _detail(question: Question, rescored: Rescored | None) -> spec.Contrast:
    contrast, states = question.contrast, question.contrast.states
    pair = contrast.better, contrast.worse
    better, worse = map(states.bins.state, pair)
    detail = spec.Contrast(better=better, worse=worse, adjusted=contrast.adjusted)
    if rescored:
        set_to = [states.bins.column.cell(states.middle(state)) for state in pair]
        detail = detail.updated(rescored=True, set_to=set_to, redrawn=rescored.redrawn)
    return detail.updated(attribute=question.attribute) if question.attribute else detail


def _score(
    context: Context[WithGraph], question: Question, release: Release | None, rescored: Rescored | None
) -> Iterator[Finding]:
    detail = _detail(question, rescored)
    fields: dict[str, Any] = {"feature": question.contrast.name, "group": question.group}
    scores = {}
    if release:
        scores = (
            rescored.scores(release.rows) if rescored else _observed(context, question.contrast, release.rows)
        )
    for score in SCORES:
        found, n = scores.get(score, (None, None))
        if release and found and n and n >= MIN_ASKED:
            yield _finding(score, found, detail, n=n, **set_aside(release), **fields)
        elif question.has_enough and not release:
            yield withheld(Finding(metric=score, **fields), detail)
        else:
            yield Finding(metric=score, verdict="too_few", detail=detail, **fields)


def _for_people(
    people: list[tuple[Case, bool]], contrast: Contrast, responses: Responses
) -> Iterator[Finding]:
    """A refused person is moved to the better state, an accepted one to the worse."""
    name, column = contrast.name, contrast.states.bins.column
    features = responses.context.dataset.feature_names
    moves = []
    for case, accepted in people:
        own = case.others[name] if name in case.others else case.x[features.index(name)]
        state = contrast.worse if accepted else contrast.better
        if contrast.states.bins.codes(np.array([own]))[0] != state:
            moves.append((case, accepted, own, contrast.states.middle(state)))
    chances = responses.chances([(case, {name: value}) for case, _, *values in moves for value in values])
    for (case, accepted, own, other), now, then in zip(moves, chances[::2], chances[1::2], strict=True):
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
