"""A treatment's effect on errors, from the model's own answers with and without it."""

from dataclasses import replace

import numpy as np

from auditfolio.experiments.analyses.errors.kinds import can_err, error_sizes
from auditfolio.experiments.analyses.errors.treatments import MIN_COUNT, treatment_of, verdict_of
from auditfolio.experiments.causal.rescoring import World, mean_over, rescore
from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.errors import Asked, Effect, ErrorQuestion, Kind

# Where values are drawn, each row gets this many, and a large table lends a sample of its rows.
DRAWS = 6
MAX_DRAWN = 10_000
# With fewer people whose decision turns, a t interval is too short, and an exact one is taken.
FEW_TURNED = 30
# Where this many people turn in only some of their draws, an effect is no exact sum that could be solved.
BLURRING = 30
# A change of less than this share of the output's scale is rounding.
ROUNDING = 1e-9


def rescored_effects(
    responses: Responses,
    question: ErrorQuestion,
    asked: Asked,
    effects: dict[str, tuple[Kind, bool]],
    accounts: Accounts,
) -> list[Finding]:
    """A finding for each of `effects`. Every row keeps the outcome that it had."""
    context, name = responses.context, question.treatment
    if not responses.is_identified([name]):
        return [Finding(metric=metric, verdict="not_identified", detail=asked) for metric in effects]
    treatment, binary, _ = treatment_of(context.dataset, question)
    dataset, rows = context.dataset, np.flatnonzero(~np.isnan(treatment))
    design = dataset.test.design
    sides = [rows[treatment[rows] == side] for side in (1, 0)] if binary else [rows]
    if min(design[side].head_count for side in sides) < MIN_COUNT:
        return [Finding(metric=metric, verdict="too_few", detail=asked) for metric in effects]
    responding = responses.responding([name])
    if responding:
        rows = np.sort(context.rng().permutation(rows)[:MAX_DRAWN])
    worlds = _either_side(responses, name, rows, sides) if binary else _raised(responses, question, rows)
    detail = Effect(**asked.stored(), adjusted=[], rescored=True, redrawn=responding)

    # Each n counts one outcome among the rows, and each effect sums it over those whose decision turns.
    inside, turn = np.isin(np.arange(len(design)), rows), np.zeros(len(design))
    change = worlds[0].answers.astype(float) - worlds[1].answers
    moved = np.abs(change) > ROUNDING * context.model.output.scale
    turn[rows] = moved.any(0) if dataset.is_amount else change.mean(0)
    # An amount's error is cut off at zero, so it is no exact sum for anyone whose prediction moves.
    is_blurred = design[turn != (0 if dataset.is_amount else turn.round())].head_count >= BLURRING
    sums = [inside] if is_blurred else [inside, turn]
    accounts.distinguish(*sums)
    release = accounts.release(accounts.whole(rows), sums)
    rows = release.rows if release else rows
    findings = []
    for metric, (kind, among_all) in effects.items():
        among = rows if among_all else rows[can_err(kind, dataset.test)[rows]]
        if design[among].head_count < MIN_COUNT:
            findings.append(Finding(metric=metric, verdict="too_few", detail=detail))
            continue
        effect = _effect([world.among(among) for world in worlds], kind, dataset)
        finding = effect.finding(
            metric, verdict=verdict_of(effect) if moved.any() else "no_effect", detail=detail
        )
        findings.append(finding.updated(**set_aside(release)) if release else withheld(finding, detail))
    return findings


def _rescore(responses: Responses, name: str, rows: np.ndarray, values: np.ndarray) -> World:
    return rescore(responses, name, rows, values, decide=not responses.context.dataset.is_amount)


def _raised(responses: Responses, question: ErrorQuestion, rows: np.ndarray) -> list[World]:
    name = question.treatment
    own = np.tile(
        responses.context.dataset.values(name)[rows], (DRAWS if responses.responding([name]) else 1, 1)
    )
    return [_rescore(responses, name, rows, values) for values in (own + question.per, own)]


def _either_side(responses: Responses, name: str, rows: np.ndarray, sides: list[np.ndarray]) -> list[World]:
    """A row keeps its value on its own side. On the other it takes that side's values, as often as they
    occur."""
    values, design = responses.context.dataset.values(name), responses.context.dataset.test.design
    is_mixed = [np.ptp(values[side]) > 0 for side in sides]
    draws = DRAWS if any(is_mixed) or responses.responding([name]) else 1
    quantiles = (np.arange(draws)[:, None] + responses.context.rng().spawn(2)[1].random(len(rows))) / draws
    worlds = []
    for side, mixed in zip(sides, is_mixed, strict=True):
        ordered = side[np.argsort(values[side], kind="stable")]
        drawn = ordered[design[ordered].quantile(np.arange(len(side)), quantiles)]
        lent = np.where(np.isin(rows, side), rows, drawn)
        world = _rescore(responses, name, rows, values[lent])
        worlds.append(replace(world, donors=(*world.donors, lent)) if mixed else world)
    return worlds


def _effect(worlds: list[World], kind: Kind, dataset: Dataset) -> intervals.Estimate:
    """The mean of this error in the first world, less that in the second."""
    rows, design = worlds[0].rows, dataset.test.design
    treated, untreated = (error_sizes(kind, world.answers, dataset.test.y[rows]) for world in worlds)
    effect, change = mean_over(worlds, [treated, -untreated], design), (treated - untreated).mean(0)
    if dataset.is_amount:
        return effect
    if design[rows][change != 0].effective_people < FEW_TURNED:
        count = design[rows].effective_people
        shares = (float(design[rows].mean(np.maximum(side, 0))) for side in (change, -change))
        exact = intervals.difference(
            *(
                intervals.Estimate(share, *intervals.clopper_pearson(share, count), len(rows))
                for share in shares
            )
        )
        effect = replace(effect, low=min(effect.low, exact.low), high=max(effect.high, exact.high))
    return effect.clipped(-1, 1)
