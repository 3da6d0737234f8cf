"""Check that a model's logits belong to a softmax, and not to the independent sigmoids of several labels.

Cross-entropy moves a softmax's logits in opposite directions and leaves their sum near its initial value of
about 0. Independent sigmoids are under no such constraint. The outcomes give a second kind of evidence.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import log_expit, logsumexp

from auditfolio.errors import UserError
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.parsing.spelling import NO, YES
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.media.labels import describe_choices, is_log_softmax, names_of_outputs
from auditfolio.experiments.models.media.wrapper import SuppliedMedia
from auditfolio.experiments.models.supplied.binary import numbered_classes, positive_indices, table_labels
from auditfolio.experiments.models.supplied.decoding import known_outcomes, normalised_label
from auditfolio.experiments.stats import intervals

# The two readings count as the same if their log-odds never differ by more than this.
SAME_LOG_ODDS = 0.1
# Logits mirror each other if their `_correlation` and `_relative_sum` are below these.
MIRROR_CORRELATION = -0.7
MIRROR_SUM = 0.55
# Logits with a `_correlation` below this lean towards a softmax, but the outcomes must agree.
LEANING_CORRELATION = -0.4
# A log-likelihood ratio beyond this, which is odds of 20 to 1, counts as evidence.
STRONG_EVIDENCE = 3.0
# Smaller gains in AUC and accuracy are not material.
MATERIAL_AUC = 0.01
MATERIAL_ACCURACY = 0.05


@dataclass(frozen=True)
class Comparison:
    """How well the softmax predicts the outcomes, beside the sigmoid of the output that ranks them best."""

    best_output: int
    softmax_auc: float
    sigmoid_auc: float
    # The sigmoid's accuracy minus the softmax's.
    accuracy_gain: float
    # Log-likelihood ratios, positive in favour of the softmax: as the scores stand, and after Platt scaling.
    raw_ratio: float
    calibrated_ratio: float

    @property
    def favours_sigmoid(self) -> bool:
        """Whether the sigmoid fits clearly better, and also ranks or decides materially better.

        A better fit alone is no evidence, since one logit of an overconfident softmax is better calibrated.
        """
        ranks_better = (
            self.calibrated_ratio < -STRONG_EVIDENCE and self.sigmoid_auc > self.softmax_auc + MATERIAL_AUC
        )
        return self.raw_ratio < -STRONG_EVIDENCE and (ranks_better or self.accuracy_gain > MATERIAL_ACCURACY)

    def favours_softmax(self, logits_lean: bool) -> bool:
        """Whether the softmax fits clearly better after Platt scaling, and not clearly worse before it.

        If the logits lean towards a softmax, the reverse is also enough.
        """
        if min(self.raw_ratio, self.calibrated_ratio) < -STRONG_EVIDENCE:
            return False
        return self.calibrated_ratio > STRONG_EVIDENCE or (logits_lean and self.raw_ratio > STRONG_EVIDENCE)


def check_softmax(supplied: SuppliedMedia, logits: np.ndarray, table: Table, sample: np.ndarray) -> str:
    """Return a sentence for the model card on why the held-out `logits` are read as a softmax.

    They have a column for each output, and the study is not multiclass. Raises UserError, which offers the
    keys `label` and `softmax`, if nothing states a softmax and the evidence does not favour one. The model
    may be called on the rows `sample`, to name its outputs.
    """
    if supplied.settings.softmax:
        return "The study states that they belong to a softmax."
    if supplied.adapter.stated_activation == "softmax":
        return "Its configuration states that they belong to a softmax."
    if is_log_softmax(logits):
        return "They are the log-probabilities of a softmax."
    classes = tuple(map(normalised_label, supplied.classes or []))
    if _are_exclusive(classes, table):
        return "Their names are those of classes that exclude one another."
    count = logits.shape[1]
    positive, _ = positive_indices(classes or numbered_classes(logits, supplied), supplied, table)
    known, y, design = known_outcomes(table)
    comparison = None
    if len(np.unique(y)) == 2:
        comparison = compare_readings(logits[known], positive, y.astype(bool), design)
    if reason := evidence_for_softmax(logits, positive, comparison):
        return reason
    finding = "Its logits do not mirror each other as a softmax's do."
    example = positive[0]
    if comparison:
        example = comparison.best_output
        finding = (
            f"The held-out rows do not favour a softmax: its AUC is {comparison.softmax_auc:.3f}, and that "
            f"of output {example} alone is {comparison.sigmoid_auc:.3f}."
        )
    choices = describe_choices(names_of_outputs(supplied, count, sample), count)
    raise UserError(
        f"it gives {count} logits, which may be independent labels, each with a sigmoid. {finding} If they "
        f"are labels, name the one to audit, as in label: {example} (init: --label). If they are classes "
        f"that exclude one another, set softmax: true. {choices}"
    )


def evidence_for_softmax(
    logits: np.ndarray, positive: tuple[int, ...], comparison: Comparison | None
) -> str | None:
    """Return a sentence on the evidence that `logits` (rows, outputs) belong to a softmax, or None.

    `positive` holds the indices of the positive classes. `comparison` is None without known outcomes.
    """
    if _readings_agree(logits, positive):
        return "One output's own sigmoid would give the same scores."
    if comparison and comparison.favours_sigmoid:
        return None
    correlation = _correlation(logits)
    if correlation < MIRROR_CORRELATION and _relative_sum(logits) < MIRROR_SUM:
        return "The logits mirror each other, as those of a softmax do."
    if comparison and comparison.favours_softmax(logits_lean=correlation < LEANING_CORRELATION):
        return "The softmax fits the held-out outcomes better than one output's own sigmoid."
    return None


def compare_readings(
    logits: np.ndarray, positive: tuple[int, ...], y: np.ndarray, design: Design
) -> Comparison:
    """Return the Comparison on rows whose outcomes are the mask `y`, which must hold both outcomes.

    Each score is taken in the direction in which it ranks better, since the positive class may be a guess.
    """
    mean_ranks = scipy.stats.rankdata(logits, axis=0)[y].mean(0)
    best = int(np.abs(mean_ranks - (len(y) + 1) / 2).argmax())
    softmax, softmax_auc = _directed(_softmax_log_odds(logits, positive), y, design)
    sigmoid, sigmoid_auc = _directed(logits[:, best], y, design)

    def ratio(first: np.ndarray, second: np.ndarray) -> float:
        signs = np.where(y, 1, -1)
        gain = design.mean(log_expit(signs * first) - log_expit(signs * second))
        return float(gain * design.effective_people)

    return Comparison(
        best_output=best,
        softmax_auc=softmax_auc,
        sigmoid_auc=sigmoid_auc,
        accuracy_gain=float(design.mean((sigmoid >= 0) == y) - design.mean((softmax >= 0) == y)),
        raw_ratio=ratio(softmax, sigmoid),
        calibrated_ratio=ratio(_calibrated(softmax, y, design), _calibrated(sigmoid, y, design)),
    )


def _are_exclusive(classes: tuple[str, ...], table: Table) -> bool:
    """Whether the model's normalised class names are a no and a yes, or all values of the target column.

    Numbers do not count, since a multi-label model numbers its labels too.
    """
    if not classes or all(name.isdecimal() for name in classes):
        return False
    names = set(classes)
    return names <= table_labels(table) or (len(names) == 2 and bool(names & NO) and bool(names & YES))


def _softmax_log_odds(logits: np.ndarray, positive: tuple[int, ...]) -> np.ndarray:
    """Return each row's log-odds of the `positive` classes under a softmax, or 0 if there is no other."""
    is_positive = np.isin(np.arange(logits.shape[1]), positive)
    if is_positive.all():
        return np.zeros(len(logits))
    return np.asarray(logsumexp(logits[:, is_positive], axis=1) - logsumexp(logits[:, ~is_positive], axis=1))


def _readings_agree(logits: np.ndarray, positive: tuple[int, ...]) -> bool:
    """Whether the softmax's log-odds are one of the logits, or its negative, to within SAME_LOG_ODDS."""
    log_odds = _softmax_log_odds(logits, positive)[:, None]
    return any(np.abs(sign * log_odds - logits).max(0).min() <= SAME_LOG_ODDS for sign in (1, -1))


def _correlation(logits: np.ndarray) -> float:
    """Return the logits' total covariance with one another over their total variance, or 0 if none varies.

    It is -1 if their sum is constant, and 0 if they are uncorrelated. For two logits of equal variance, it is
    Pearson's correlation.
    """
    variance = logits.var(0).sum()
    return float(logits.sum(1).var() / variance - 1) if variance else 0.0


def _relative_sum(logits: np.ndarray) -> float:
    """Return the root mean square of the logits' sum, over that of their spread within a row.

    For two logits, that spread is their difference. The result is about 1 for independent logits around 0,
    and higher for rare labels, whose logits are all negative. The logits must differ in some row.
    """
    spread = logits.shape[1] * logits.var(1, ddof=1).mean()
    return float(np.sqrt(np.square(logits.sum(1)).mean() / spread))


def _directed(log_odds: np.ndarray, y: np.ndarray, design: Design) -> tuple[np.ndarray, float]:
    """Return the log-odds, negated if that raises their AUC, and that AUC."""
    auc, _ = intervals.auc_influence(y, log_odds, design)
    return (log_odds, auc) if auc >= 0.5 else (-log_odds, 1 - auc)


def _calibrated(log_odds: np.ndarray, y: np.ndarray, design: Design) -> np.ndarray:
    """Return the log-odds after Platt scaling on these rows."""
    # Imported here, since scikit-learn's linear models take long to import.
    from auditfolio.experiments.stats.scaling import platt_scaling, standardised

    standard, _, _ = standardised(log_odds)
    slope, intercept = platt_scaling(standard, y, design.relative)
    return slope * standard + intercept
