"""The leakage test for a model of a table, or for a column of its scores."""

import warnings

import numpy as np

from auditfolio.experiments.analyses.performance.overfitting import control, cross_validation, membership
from auditfolio.experiments.analyses.performance.overfitting.comparison import (
    Comparison,
    Judgement,
    sample_rows,
    why_untestable,
)
from auditfolio.experiments.analyses.performance.overfitting.families import CLEAR_LEAD, family_of
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import ClassProbability
from auditfolio.experiments.models.supplied.decoding import Caller
from auditfolio.experiments.stats import intervals
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.performance import Basis

# In standard errors, the excess over the control's lead that accuses a model, and that leaves it in doubt.
ACCUSING_Z = 2.5
DOUBTFUL_Z = 1.65
# The control's lead must also be under this share of the real one. A model's function is smoother than the
# truth, and so easier to learn: an honest model can lose a quarter of its lead in the control.
ACCUSING_SHARE = 0.65
DOUBTFUL_SHARE = 0.75
# A full tree or a vote of a few neighbours gives so few distinct scores. Such a model copies the noise of
# its training rows to synthetic rows too, so the control cannot clear it.
FEW_SCORES = 16


def judge(dataset: Dataset, model: Model, audited_rows: np.ndarray, rng: np.random.Generator) -> Judgement:
    """Judge whether the model was fitted on the held-out rows at these indices.

    The AUCs use a sample of at most MAX_ROWS. A model that stores the rows is `suspect` on a clear lead.
    Otherwise only a large lead counts against it. If the rival had a handicap, that lead may well be honest:
    it is `inconclusive` if the AUC is doubtfully high, and else the model is untested. A multiclass model
    that gives only decisions is treated in that way too, with its decisions as scores.
    """
    rows = sample_rows(audited_rows, rng)
    y = cross_validation.binary_outcome(dataset, rows)
    scores = model.scores[rows]
    design = dataset.test.outcome_design[rows]
    obstacle = why_untestable(y, scores, design) if model.card.has_scores else "no_scores"
    is_doubtful = _has_doubtful_auc(dataset, y, scores, design)
    if obstacle and not is_doubtful:
        return Judgement.untested(obstacle)
    comparison = cross_validation.compare(dataset, model.inputs, rows, scores, rng)
    # Direct evidence needs no large lead, only one that flatters the model.
    is_flattered = comparison.leads_far or comparison.lead.low > CLEAR_LEAD
    if is_flattered and _stores_rows(model, dataset.test.x[audited_rows]):
        return Judgement(comparison, "suspect", "stored_rows")
    if not comparison.leads_far:
        return Judgement.untested(obstacle, comparison) if obstacle else Judgement(comparison)
    if obstacle == "no_scores":
        return Judgement(comparison, "inconclusive", "accurate_decisions")
    if handicap := obstacle or _handicap(dataset, model, len(rows)):
        return Judgement(comparison, "inconclusive" if is_doubtful else "not_applicable", handicap)
    if model.scorer is None:
        return _judge_column(comparison, model, scores, design)
    return _judge_by_control(comparison, control.leads(dataset, model, rows, rng), scores)


def _has_doubtful_auc(dataset: Dataset, y: np.ndarray, scores: np.ndarray, design: Design) -> bool:
    """Whether the AUC reaches the family's `doubtful_auc`, on at least MIN_PEOPLE people of each outcome."""
    if min(design[y].head_count, design[~y].head_count) < MIN_PEOPLE:
        return False
    return intervals.auc(y, scores, design).value >= family_of(dataset).doubtful_auc


def _handicap(dataset: Dataset, model: Model, row_count: int) -> Basis | None:
    """Return what the model may read that its rivals cannot, or None if they have the same inputs."""
    if not model.inputs or (model.scorer is None and not model.card.has_listed_features):
        return "unknown_inputs"
    return "free_text" if _reads_free_text(dataset, model, row_count) else None


def _reads_free_text(dataset: Dataset, model: Model, row_count: int) -> bool:
    """Whether an input looks like free text, with which a model may honestly beat our learners.

    That is a column with mostly rare levels, and over a quarter as many levels as rows. Private columns do
    not count.
    """
    columns = (dataset.column(name) for name in model.inputs)
    for column in columns:
        is_mostly_rare = len(column.common) < len(column.levels) / 2
        has_many_levels = len(column.levels) / 2 > row_count / 8
        if is_mostly_rare and has_many_levels and not column.is_private:
            return True
    return False


def _stores_rows(model: Model, x: np.ndarray) -> bool:
    """Whether the supplied estimator's leaves or neighbours show that it was fitted on the rows `x`.

    It is False for a model that cannot be inspected, such as a column of scores.
    """
    caller = model.scorer.probabilities if isinstance(model.scorer, ClassProbability) else model.scorer
    if not isinstance(caller, Caller):
        return False
    # A warning can quote the table.
    with warnings.catch_warnings(action="ignore"):
        return membership.stores_rows(caller.supplied.adapter, caller.converted(x))


def _judge_column(comparison: Comparison, model: Model, scores: np.ndarray, design: Design) -> Judgement:
    """Judge a large lead of a column of scores with listed features, which cannot score a control's rows.

    It is `suspect`, or `inconclusive` if it is short of perfect and has the AUC that its probabilities imply.
    """
    if model.card.is_probability and not comparison.is_near_perfect:
        # On its training rows, a model's AUC is seldom the one that its own probabilities imply.
        auc = comparison.auc
        margin = CLEAR_LEAD / 2
        if auc.low - margin <= _implied_auc(scores, design) <= auc.high + margin:
            return Judgement(comparison, "inconclusive", "calibrated_scores")
    return Judgement(comparison, "suspect")


def _implied_auc(probabilities: np.ndarray, design: Design) -> float:
    """The AUC that is expected if the probabilities are calibrated."""
    count = len(probabilities)
    weights = np.concatenate([probabilities, 1 - probabilities]) * np.tile(design.relative, 2)
    is_positive = np.arange(2 * count) < count
    both_outcomes = Design(np.arange(2 * count), weights)
    return intervals.auc_influence(is_positive, np.tile(probabilities, 2), both_outcomes)[0]


def _judge_by_control(comparison: Comparison, control_leads: list[float], scores: np.ndarray) -> Judgement:
    """Judge a large lead by how far it exceeds the leads on synthetic rows.

    A clear excess is `suspect`. It is `inconclusive` for a smaller excess, a nearly perfect AUC, few distinct
    scores, or no `control_leads` (the control could not be run). Otherwise there is no verdict.
    """
    if not control_leads:
        return Judgement(comparison, "inconclusive", "unclear_control")
    lead = comparison.lead
    control_lead = float(np.mean(control_leads))
    excess = lead.value - control_lead
    # The interval leaves out the luck of the learners, which the spread of the controls shows.
    sampling_error = (lead.high - lead.value) / 1.96
    error = max(sampling_error, np.std(control_leads, ddof=1)) * np.sqrt(1 + 1 / len(control_leads))
    min_excess = comparison.family.min_excess
    if excess > max(min_excess, ACCUSING_Z * error, (1 - ACCUSING_SHARE) * lead.value):
        return Judgement(comparison, "suspect", "exceeds_control", control_lead)
    is_doubtful = excess > max(min_excess, DOUBTFUL_Z * error, (1 - DOUBTFUL_SHARE) * lead.value)
    if is_doubtful or comparison.is_near_perfect or len(np.unique(scores)) <= FEW_SCORES:
        return Judgement(comparison, "inconclusive", "unclear_control", control_lead)
    return Judgement(comparison, None, "matches_control", control_lead)
