"""The leakage test for a scikit-learn text pipeline, against copies of it fitted on the audited texts."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from auditfolio.experiments.analyses.performance.overfitting import membership
from auditfolio.experiments.analyses.performance.overfitting.comparison import (
    FOLDS,
    Comparison,
    Judgement,
    assign_folds,
    sample_rows,
    why_untestable,
)
from auditfolio.experiments.analyses.performance.overfitting.families import BINARY, CLEAR_LEAD
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.media.supplied import SuppliedMediaModel
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied.multiclass import MulticlassDecoder
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.user_code import USER_FAULTS
from auditfolio.specs.settings import Settings

# A model that saw these texts gains at least this share of what a refit gains over cross-validation.
MIN_SHARE_OF_GAIN = 0.5
# Its scores also lie at most this far from the refit's, as a share of their distance from out-of-fold scores.
MAX_DISTANCE_RATIO = 0.5
# Without other evidence, a model that gains this share is left in doubt.
DOUBTFUL_SHARE_OF_GAIN = 0.75


def judge(
    context: Context[Settings], dataset: Dataset, model: Model, audited_rows: np.ndarray
) -> Judgement | None:
    """Judge whether a text pipeline was fitted on the held-out rows at `audited_rows`, by refitting it.

    Only a supplied bag-of-words pipeline in this environment is tested, given enough AUC. Returns None if a
    vocabulary from other texts clears it. Only a lead significantly over CLEAR_LEAD counts against it. Too
    few rows or a failed refit leave it untested, or `inconclusive` if the vocabulary comes from these texts.
    `dataset` and `model` are binary: for a multiclass `context`, they are one class against the rest. A model
    that stores the texts is `suspect` on such a lead, and any other is judged by `_weigh_evidence`.
    """
    media_model = context.model.media
    if (
        dataset.medium != "text"
        or not isinstance(media_model, SuppliedMediaModel)
        or media_model.supplied.environment
    ):
        return Judgement.untested("cannot_refit")
    # scikit-learn is slow to import, and an audit of a column of scores does not need it.
    from auditfolio.experiments.analyses.performance.overfitting import vocabulary

    native = media_model.supplied.adapter.native
    pipeline = getattr(native, "best_estimator_", native)
    rng = context.rng()
    rows = sample_rows(audited_rows, rng)
    y = dataset.test.y[rows]
    scores = model.scores[rows]
    design = dataset.test.outcome_design[rows]
    if not vocabulary.counts_words(pipeline):
        return Judgement.untested("cannot_refit")
    obstacle = why_untestable(y, scores, design)
    if obstacle == "low_auc":
        return Judgement.untested(obstacle)
    has_their_vocabulary = False
    try:
        # A warning can quote a text.
        with warnings.catch_warnings(action="ignore"):
            inputs = media_model.supplied.as_input(media_model.read(dataset.test.places[audited_rows]))
            source = vocabulary.source_of(pipeline, inputs)
            has_their_vocabulary = source is vocabulary.Source.THESE_TEXTS
            if obstacle and has_their_vocabulary:
                return Judgement(None, "inconclusive", "stored_vocabulary")
            if obstacle:
                return Judgement.untested(obstacle)
            if source is vocabulary.Source.OTHER_TEXTS:
                return None
            labels = _own_labels(media_model, pipeline, context.dataset.test.y[rows])
            refits = Refits(
                media_model, pipeline, media_model.read(dataset.test.places[rows]), labels, labels[y][0]
            )
            out_of_fold = refits.out_of_fold(assign_folds(design, rng))
            comparison = Comparison.of(y, scores, out_of_fold, design, BINARY)
            if comparison.lead.low <= CLEAR_LEAD:
                return Judgement(comparison)
            if membership.stores_rows(media_model.supplied.adapter, inputs):
                return Judgement(comparison, "suspect", "stored_rows")
            in_sample = refits.in_sample()
    except USER_FAULTS:
        # The pipeline holds the user's code, which may not support being copied or fitted again.
        if has_their_vocabulary:
            return Judgement(None, "inconclusive", "refit_failed")
        return Judgement.untested("cannot_refit")
    refit_lead = intervals.auc(y, in_sample, design).value - comparison.rival_auc
    distance_to_refit = _rank_distance(scores, in_sample, y)
    matches_refit = distance_to_refit < MAX_DISTANCE_RATIO * _rank_distance(scores, out_of_fold, y)
    return _weigh_evidence(comparison, refit_lead, has_their_vocabulary, matches_refit)


def _weigh_evidence(
    comparison: Comparison, refit_lead: float, has_their_vocabulary: bool, matches_refit: bool
) -> Judgement:
    """Return the verdict on a clear lead. `refit_lead` is the lead of a copy that did see these texts.

    It is `suspect` if the model gains at least half of that, and either has these texts' vocabulary or
    matches the refit. It is `inconclusive` with the vocabulary alone, or with a large lead near the refit's.
    Otherwise there is no verdict.
    """
    gains_like_refit = comparison.lead.value >= MIN_SHARE_OF_GAIN * refit_lead
    if has_their_vocabulary:
        # The vocabulary alone may have been fitted before the texts were split.
        return Judgement(comparison, "suspect" if gains_like_refit else "inconclusive", "stored_vocabulary")
    if gains_like_refit and matches_refit:
        return Judgement(comparison, "suspect", "matches_refit")
    if comparison.leads_far and comparison.lead.value >= DOUBTFUL_SHARE_OF_GAIN * refit_lead:
        return Judgement(comparison, "inconclusive", "as_good_as_refit")
    return Judgement(comparison, None, "unseen_texts")


@dataclass(frozen=True)
class Refits:
    """Fits unfitted copies of a pipeline on these texts, and gives their scores for the `positive` label."""

    media_model: SuppliedMediaModel
    pipeline: Any
    texts: list[str]
    labels: np.ndarray
    positive: Any

    def in_sample(self) -> np.ndarray:
        """Return the scores of a copy that is fitted on all the texts."""
        every_row = np.arange(len(self.texts))
        return self._scores(every_row, every_row)

    def out_of_fold(self, folds: np.ndarray) -> np.ndarray:
        """Return each text's score from a copy that is fitted on the other folds."""
        scores = np.empty(len(self.texts))
        for fold in range(FOLDS):
            scores[folds == fold] = self._scores(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        return scores

    def _scores(self, fitted_rows: np.ndarray, scored_rows: np.ndarray) -> np.ndarray:
        """Fit a copy on the texts at `fitted_rows`, and return its scores for those at `scored_rows`.

        The scores are probabilities of `positive`, or decision values if the pipeline gives none. Any unset
        `random_state` is 0 in the copy.
        """
        from sklearn.base import clone

        copy = clone(self.pipeline)
        # Without a seed, the same study would get different findings from run to run.
        settings = copy.get_params()
        unseeded = [name for name in settings if name.endswith("random_state") and settings[name] is None]
        copy.set_params(**dict.fromkeys(unseeded, 0))
        copy.fit(self._inputs(fitted_rows), self.labels[fitted_rows])
        method = getattr(copy, "predict_proba", None) or copy.decision_function
        scores = np.asarray(method(self._inputs(scored_rows)))
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return scores[:, list(copy.classes_).index(self.positive)]

    def _inputs(self, rows: np.ndarray) -> Any:
        """Return the texts at these indices in the form that the pipeline takes."""
        return self.media_model.supplied.as_input([self.texts[row] for row in rows])


def _own_labels(media_model: SuppliedMediaModel, pipeline: Any, y: np.ndarray) -> np.ndarray:
    """Return the outcomes as the pipeline's own labels, which a setting such as `class_weight` may name.

    In a multiclass task, `y` is returned unchanged if a class is unknown to the pipeline. In a binary one,
    each outcome becomes the pipeline's first positive class, or its first class that is not positive.
    """
    classes = np.asarray(pipeline.classes_)
    if isinstance(media_model.decoder, MulticlassDecoder):
        indices = {
            code: index for index, code in enumerate(media_model.decoder.class_indices[: len(classes)])
        }
        # A class that the pipeline does not know has no label of its own.
        return classes[[indices[each] for each in y]] if set(y) <= set(indices) else y
    positive = media_model.decoder.positive
    negative = next(index for index in range(len(classes)) if index not in positive)
    return classes[np.where(y, positive[0], negative)]


def _rank_distance(first: np.ndarray, second: np.ndarray, y: np.ndarray) -> float:
    """The median absolute difference between two scores' ranks within each class, on a scale of 0 to 1.

    `y` must be boolean. The median is not moved by a minority of texts that the model never saw.
    """
    differences = [
        np.abs(rankdata(first[members]) - rankdata(second[members])) / members.sum() for members in (y, ~y)
    ]
    return float(np.median(np.concatenate(differences)))
