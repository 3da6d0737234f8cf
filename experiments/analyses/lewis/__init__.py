"""LEWIS (Galhotra et al., 2021): a feature's probabilities of necessity and sufficiency for acceptance.

To be accepted is to get the favourable decision. Each feature is compared in a better and a worse state.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np

from auditfolio.experiments.analyses.lewis import observed
from auditfolio.experiments.analyses.lewis.contrasts import BETTER, MIN_ROWS, SCORES, WORSE, Contrast, choose
from auditfolio.experiments.analyses.lewis.rescored import Rescored
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import adjustment_set, study_graph
from auditfolio.experiments.causal.responses import Bounds, Probability, Responses, personal_bounds
from auditfolio.experiments.context import Case, Context, NotApplicable, Result
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.findings import Detail, Finding
from auditfolio.specs.analyses import lewis as spec
from auditfolio.specs.settings import WithGraph
from auditfolio.verdicts import VerdictName

# A score needs at least this many rows in its denominator.
MIN_DENOMINATOR = 10


@dataclass(frozen=True, eq=False)
class Question:
    """A contrast to score for everyone, or within one group. `start` holds the rows to try to release."""

    contrast: Contrast
    start: Release
    attribute: str | None = None
    group: str | None = None

    @property
    def has_enough(self) -> bool:
        """Whether both the better and the worse state have at least MIN_ROWS of its rows."""
        return bool(np.bincount(self.contrast.arms[self.start.members], minlength=2)[:2].min() >= MIN_ROWS)


def run(context: Context[WithGraph]) -> Result:
    """Score each observed feature of the causal graph: overall, by group and, if possible, for each case.

    Cases need a model that can be called. A feature with a hidden confounder gets `not_identified`, and one
    without two common states `too_few`. Raises NotApplicable if the study has no graph or no favourable
    decision.
    """
    nodes = [name for name in context.settings.observed_nodes if name != context.dataset.target]
    if not nodes:
        raise NotApplicable("The study has no causal graph, which these scores need.")
    context.need_direction()
    graph = study_graph(context.settings, context.model.inputs)
    responses = Responses(context)
    adjusted = {name: _adjustment(responses, graph, name) for name in nodes}
    contrasts = {
        name: None if columns is None else choose(responses, name, columns)
        for name, columns in adjusted.items()
    }
    by_feature = {
        name: list(_questions(context, graph, contrast)) for name, contrast in contrasts.items() if contrast
    }
    releases = _release(context, list(chain.from_iterable(by_feature.values())))
    cases = context.cases if context.model.scorer else ()
    people = [(case, bool(context.accepts(case.x[None])[0])) for case in cases]
    findings = []
    for name, contrast in contrasts.items():
        if contrast is None:
            verdict: VerdictName = "not_identified" if adjusted[name] is None else "too_few"
            findings += [Finding(metric=score, feature=name, verdict=verdict) for score in SCORES]
            continue
        rescored = Rescored(responses, contrast) if context.model.scorer else None
        for question in by_feature[name]:
            findings += _score(context, question, releases.get(question), rescored)
        if rescored:
            findings += _for_cases(people, contrast, responses)
    return Result(findings)


def _adjustment(responses: Responses, graph: nx.DiGraph, name: str) -> list[str] | None:
    """Return the columns to adjust for, or None if the feature's effect is not identified.

    A model that can be called needs none, since its rows are rescored.
    """
    if responses.context.model.scorer:
        return [] if responses.is_identified([name]) else None
    return adjustment_set(responses.context, graph, name)


def _questions(context: Context[WithGraph], graph: nx.DiGraph, contrast: Contrast) -> Iterator[Question]:
    """Yield the question for everyone, and for each group whose membership the feature cannot change.

    The groups are those of the sensitive attributes, however few their rows. Intersections are left out.
    """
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
    """Return the rows that each question may publish, or None. Questions with too few rows are left out.

    The questions for everyone get the first claim on the ledger, and then the largest groups. Even the counts
    need a release: necessity's n counts the accepted in one arm, and sufficiency's the refused in the other.
    """
    accounts = context.disclosure.accounts()
    releases = {}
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
    """Return each score's bounds and row count from the observed decisions, stratified on confounders.

    `rows` are indices of held-out rows. A score with no rows in its denominator is left out.
    """
    arms = contrast.arms[rows]
    accepted = context.favourable(context.model.decisions)[rows]
    design = context.dataset.test.design[rows]
    confounders = adjustment_matrix(context.dataset, contrast.adjusted, rows)
    stratum = observed.strata(confounders, arms, design, context.seed)
    return observed.bounds(accepted, arms, stratum, design, context.rng())


def _detail(question: Question, rescored: Rescored | None) -> spec.Contrast:
    """Return the description of the two states, and of how they were compared.

    With `rescored`, it also has the values that the feature was set to, and the inputs that were redrawn. A
    question about a group adds its attribute.
    """
    contrast = question.contrast
    states = question.contrast.states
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
    """Yield a question's three scores, from `rescored` if it is given and otherwise from observed decisions.

    They are withheld if the question has enough rows but no release. A score is `too_few` if the question has
    too few rows, or the score's denominator is under MIN_DENOMINATOR.
    """
    detail = _detail(question, rescored)
    fields: dict[str, Any] = {"feature": question.contrast.name, "group": question.group}
    scores = {}
    if release:
        scores = (
            rescored.scores(release.rows) if rescored else _observed(context, question.contrast, release.rows)
        )
    for score in SCORES:
        bounds, n = scores.get(score, (None, None))
        if release and bounds and n and n >= MIN_DENOMINATOR:
            yield _finding(score, bounds, detail, n=n, **set_aside(release), **fields)
        elif question.has_enough and not release:
            yield withheld(Finding(metric=score, **fields), detail)
        else:
            yield Finding(metric=score, verdict="too_few", detail=detail, **fields)


def _for_cases(
    people: list[tuple[Case, bool]], contrast: Contrast, responses: Responses
) -> Iterator[Finding]:
    """Yield each case's own score: sufficiency if it is refused, and necessity if it is accepted.

    `people` pairs each case with whether it is accepted. A refused case is moved to the better state, and an
    accepted one to the worse. A case is skipped if it is already there, or if no simulation of it unchanged
    gives its actual decision.
    """
    name = contrast.name
    column = contrast.states.bins.column
    features = responses.context.dataset.feature_names
    moves = []
    for case, accepted in people:
        own_value = case.others[name] if name in case.others else case.x[features.index(name)]
        state = contrast.worse if accepted else contrast.better
        if contrast.states.bins.codes(np.array([own_value]))[0] != state:
            moves.append((case, accepted, own_value, contrast.states.middle(state)))
    probabilities = responses.probabilities(
        [(case, {name: value}) for case, _, *values in moves for value in values]
    )
    for (case, accepted, own_value, new_value), factual, counterfactual in zip(
        moves, probabilities[::2], probabilities[1::2], strict=True
    ):
        # Necessity is sufficiency with acceptance and refusal changing places.
        bounds = (
            personal_bounds(_refusal(counterfactual), _refusal(factual))
            if accepted
            else personal_bounds(counterfactual, factual)
        )
        if bounds:
            detail = spec.Personal(start=column.cell(own_value), to=column.cell(new_value))
            yield _finding(
                "necessity" if accepted else "sufficiency", bounds, detail, feature=name, row=case.row
            )


def _refusal(acceptance: Probability) -> Probability:
    """Return the complement of a probability of acceptance, with its interval."""
    return Probability(1 - acceptance.value, 1 - acceptance.high, 1 - acceptance.low)


def _finding(metric: str, bounds: Bounds, detail: Detail, **fields: Any) -> Finding:
    """Return a finding whose `value` and `upper` are the bounds, and `low` and `high` their interval."""
    return Finding(
        metric=metric,
        value=bounds.lower,
        upper=bounds.upper,
        low=bounds.low,
        high=bounds.high,
        detail=detail,
        **fields,
    )
