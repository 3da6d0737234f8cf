"""A treatment's effect on errors, from the model's own decisions with and without it."""

from dataclasses import replace

import numpy as np

from auditfolio.experiments.analyses.errors.treatments import MIN_COUNT, can_err, treatment_of, verdict_of
from auditfolio.experiments.causal.rescoring import World, mean_over, rescore
from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.data.design import Design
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


def rescored_effects(
    responses: Responses, question: ErrorQuestion, asked: Asked, accounts: Accounts
) -> list[Finding]:
    """A finding for each of `asked.effects`. Every row keeps the outcome that it had."""
    context, name = responses.context, question.treatment
    if not responses.is_identified([name]):
        return [Finding(metric=metric, verdict="not_identified", detail=asked) for metric in asked.effects]
    treatment, binary, _ = treatment_of(context.dataset, question)
    y, design, rows = (
        context.dataset.test.y,
        context.dataset.test.design,
        np.flatnonzero(~np.isnan(treatment)),
    )
    sides = [rows[treatment[rows] == side] for side in (1, 0)] if binary else [rows]
    if min(design[side].head_count for side in sides) < MIN_COUNT:
        return [Finding(metric=metric, verdict="too_few", detail=asked) for metric in asked.effects]
    responding = responses.responding([name])
    if responding:
        rows = np.sort(context.rng().permutation(rows)[:MAX_DRAWN])
    worlds = _either_side(responses, name, rows, sides) if binary else _raised(responses, question, rows)
    detail = Effect(**asked.stored(), adjusted=[], rescored=True, redrawn=responding)

    # Each n counts one outcome among the rows, and each effect sums it over those whose decision turns.
    inside, turn = np.isin(np.arange(len(y)), rows), np.zeros(len(y))
    turn[rows] = worlds[0].flagged.mean(0) - worlds[1].flagged.mean(0)
    is_blurred = design[turn != turn.round()].head_count >= BLURRING
    sums = [inside] if is_blurred else [inside, turn]
    accounts.distinguish(*sums)
    release = accounts.release(accounts.whole(rows), sums)
    turns_any = (worlds[0].flagged != worlds[1].flagged).any()
    rows = release.rows if release else rows
    findings = []
    for metric, (kind, among_all) in asked.effects.items():
        among = rows if among_all else rows[can_err(kind, y)[rows]]
        if design[among].head_count < MIN_COUNT:
            findings.append(Finding(metric=metric, verdict="too_few", detail=detail))
            continue
        effect = _effect([world.among(among) for world in worlds], kind, y, design)
        finding = effect.finding(
            metric, verdict=verdict_of(effect) if turns_any else "no_effect", detail=detail
        )
        findings.append(finding.updated(**set_aside(release)) if release else withheld(finding, detail))
    return findings


def _raised(responses: Responses, question: ErrorQuestion, rows: np.ndarray) -> list[World]:
    name = question.treatment
    own = np.tile(
        responses.context.dataset.values(name)[rows], (DRAWS if responses.responding([name]) else 1, 1)
    )
    return [rescore(responses, name, rows, values) for values in (own + question.per, own)]


def _either_side(responses: Responses, name: str, rows: np.ndarray, sides: list[np.ndarray]) -> list[World]:
    """A row keeps its value on its own side. On the other it takes that side's values, as often as they
    occur."""
    values = responses.context.dataset.values(name)
    is_mixed = [np.ptp(values[side]) > 0 for side in sides]
    draws = DRAWS if any(is_mixed) or responses.responding([name]) else 1
    quantiles = (np.arange(draws)[:, None] + responses.context.rng().spawn(2)[1].random(len(rows))) / draws
    worlds = []
    for side, mixed in zip(sides, is_mixed, strict=True):
        ordered = side[np.argsort(values[side], kind="stable")]
        lent = np.where(np.isin(rows, side), rows, ordered[(quantiles * len(side)).astype(int)])
        world = rescore(responses, name, rows, values[lent])
        worlds.append(replace(world, donors=(*world.donors, lent)) if mixed else world)
    return worlds


def _effect(worlds: list[World], kind: Kind, y: np.ndarray, design: Design) -> intervals.Estimate:
    """The share of the rows with this error in the first world, less that in the second."""
    rows = worlds[0].rows
    treated, untreated = ((can_err(kind, y[rows]) & (world.flagged != y[rows])) * 1.0 for world in worlds)
    effect, change = mean_over(worlds, [treated, -untreated], design), (treated - untreated).mean(0)
    if design[rows][change != 0].head_count < FEW_TURNED:
        count = design[rows].head_count
        shares = (float(np.maximum(side, 0).mean()) for side in (change, -change))
        exact = intervals.difference(
            *(intervals.Estimate(share, *intervals.clopper_pearson(share, count), count) for share in shares)
        )
        effect = replace(effect, low=min(effect.low, exact.low), high=max(effect.high, exact.high))
    return effect.clipped(-1, 1)
