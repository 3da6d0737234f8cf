"""A treatment's effect on errors, by rescoring each row with and without the treatment."""

from dataclasses import replace

import numpy as np

from auditfolio.experiments.analyses.errors.families import family_of
from auditfolio.experiments.analyses.errors.kinds import can_err, error_sizes
from auditfolio.experiments.analyses.errors.treatments import MIN_COUNT, treatment_of, verdict_of
from auditfolio.experiments.causal.rescoring import World, mean_over, rescore
from auditfolio.experiments.causal.responses import Responses
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.errors import CausalQuestion, Effect, ErrorQuestion, Kind
from auditfolio.verdicts import VerdictName

# Where values are drawn at random, each row gets this many draws, and a large table is subsampled.
DRAWS = 6
MAX_DRAWN = 10_000
# If this many people flip in only some of their draws, the effect is no exact sum that could reveal anyone.
MIN_PEOPLE_TO_BLUR = 30
# A change of less than this share of the output's scale is rounding.
ROUNDING = 1e-9


def rescored_effects(
    responses: Responses,
    question: ErrorQuestion,
    question_detail: CausalQuestion,
    effects: dict[str, tuple[Kind, bool]],
    accounts: Accounts,
) -> list[Finding]:
    """Return a finding for each of `effects`, with every row keeping its real outcome.

    `effects` maps a metric to its kind of error, and whether it is averaged over all rows or only those that
    can have that error. Rows with no outcome or no treatment value are left out, and at most MAX_DRAWN are
    used if other inputs respond to the treatment. A finding has no value if it is `not_identified` or
    `too_few`, and is `no_effect` if no prediction moves. What is published is entered in `accounts`, and the
    figures are withheld if that refuses.
    """
    context = responses.context
    name = question.treatment
    if not responses.is_identified([name]):
        return [
            Finding(metric=metric, verdict="not_identified", detail=question_detail) for metric in effects
        ]
    treatment, binary, _ = treatment_of(context.dataset, question)
    dataset = context.dataset
    rows = np.flatnonzero(~np.isnan(treatment))
    design = dataset.test.design
    arms = [rows[treatment[rows] == arm] for arm in (1, 0)] if binary else [rows]
    if min(design[arm].head_count for arm in arms) < MIN_COUNT:
        return [Finding(metric=metric, verdict="too_few", detail=question_detail) for metric in effects]
    responding = responses.responding([name])
    if responding:
        rows = np.sort(context.rng().permutation(rows)[:MAX_DRAWN])
    worlds = (
        _treated_and_untreated(responses, name, rows, arms) if binary else _raised(responses, question, rows)
    )
    detail = Effect(**question_detail.stored(), adjusted=[], rescored=True, redrawn=responding)

    change = worlds[0].answers.astype(float) - worlds[1].answers
    moved = np.abs(change) > ROUNDING * context.model.output.scale
    release = _release(dataset, rows, change, moved, accounts)
    rows = release.rows if release else rows
    findings = []
    for metric, (kind, among_all) in effects.items():
        among = rows if among_all else rows[can_err(kind, dataset.test)[rows]]
        if design[among].head_count < MIN_COUNT:
            findings.append(Finding(metric=metric, verdict="too_few", detail=detail))
            continue
        effect = _effect([world.among(among) for world in worlds], kind, dataset)
        verdict: VerdictName = verdict_of(effect) if moved.any() else "no_effect"
        finding = effect.finding(metric, verdict=verdict, detail=detail)
        findings.append(finding.updated(**set_aside(release)) if release else withheld(finding, detail))
    return findings


def _release(
    dataset: Dataset, rows: np.ndarray, change: np.ndarray, moved: np.ndarray, accounts: Accounts
) -> Release | None:
    """Enter the effects' sums over `rows` in `accounts`, and return their release, or None if withheld.

    Even if it is withheld, `accounts` afterwards tells these rows from the others. `change` is the change in
    prediction, and `moved` says whether it is more than rounding. Both have shape (draws, rows).
    """
    family = family_of(dataset)
    design = dataset.test.design
    # Each n counts one outcome among the rows, and each effect sums it over those whose prediction changes.
    is_used = np.isin(np.arange(len(design)), rows)
    weights = np.zeros(len(design))
    weights[rows] = family.outcome_weights(change, moved)
    is_blurred = design[family.is_inexact(weights)].head_count >= MIN_PEOPLE_TO_BLUR
    sums = [is_used] if is_blurred else [is_used, weights]
    accounts.distinguish(*sums)
    return accounts.release(accounts.whole(rows), sums)


def _rescore(responses: Responses, name: str, rows: np.ndarray, values: np.ndarray) -> World:
    """Return the rows' decisions, or predictions in a regression, with the feature set to `values`."""
    return rescore(responses, name, rows, values, decide=family_of(responses.context.dataset).uses_decisions)


def _raised(responses: Responses, question: ErrorQuestion, rows: np.ndarray) -> list[World]:
    """Return the worlds with a numeric treatment raised by `question.per`, and left as it is.

    Each has DRAWS draws if other inputs respond to the treatment, and otherwise one.
    """
    name = question.treatment
    own = np.tile(
        responses.context.dataset.values(name)[rows], (DRAWS if responses.responding([name]) else 1, 1)
    )
    return [_rescore(responses, name, rows, values) for values in (own + question.per, own)]


def _treated_and_untreated(
    responses: Responses, name: str, rows: np.ndarray, arms: list[np.ndarray]
) -> list[World]:
    """Return the worlds in which all rows are treated, and untreated.

    `arms` holds the indices of the treated and of the untreated rows. In its own arm a row keeps its value.
    In the other it draws from that arm's values. Each world has DRAWS draws if either arm has several values
    or other inputs respond to the treatment, and otherwise one.
    """
    values = responses.context.dataset.values(name)
    design = responses.context.dataset.test.design
    is_mixed = [np.ptp(values[arm]) > 0 for arm in arms]
    draws = DRAWS if any(is_mixed) or responses.responding([name]) else 1
    quantiles = (np.arange(draws)[:, None] + responses.context.rng().spawn(2)[1].random(len(rows))) / draws
    worlds = []
    for arm, mixed in zip(arms, is_mixed, strict=True):
        ordered = arm[np.argsort(values[arm], kind="stable")]
        drawn = ordered[design[ordered].quantile(np.arange(len(arm)), quantiles)]
        donors = np.where(np.isin(rows, arm), rows, drawn)
        world = _rescore(responses, name, rows, values[donors])
        worlds.append(replace(world, donors=(*world.donors, donors)) if mixed else world)
    return worlds


def _effect(worlds: list[World], kind: Kind, dataset: Dataset) -> intervals.Estimate:
    """Return the mean of this kind of error in the first world, minus that in the second.

    In classification it is clipped to [-1, 1], and its interval is widened if few people's decisions flip.
    """
    rows = worlds[0].rows
    design = dataset.test.outcome_design
    treated, untreated = (error_sizes(kind, world.answers, dataset.test.y[rows]) for world in worlds)
    effect = mean_over(worlds, [treated, -untreated], design)
    return family_of(dataset).rescored_estimate(effect, (treated - untreated).mean(0), design[rows])
