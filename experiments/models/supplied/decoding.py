"""Decode a supplied model's raw output. Each task has an OutputDecoder; the rest is shared by all tasks."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.parsing.spelling import as_text, fold
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.fast.pipelines import fast_form
from auditfolio.experiments.models.fast.scorer import FastScorer, Link, in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied.frames import Frames
from auditfolio.experiments.models.supplied.verification import TOLERANCE
from auditfolio.experiments.models.supplied.wrapper import ModelRaised, Supplied, differing
from auditfolio.pickling import restore_fields
from auditfolio.results.artifacts import ModelCard

PROBE_ROWS = 5000
# A guess at which class is which is accepted if the AUC's whole interval lies above this.
MIN_AUC_TO_GUESS = 0.6
# A convention about which class is which is rejected if the AUC's whole interval lies below this.
INVERTED_AUC = 0.45
# Beyond these log-odds, different margins would round to the same probability.
MAX_LOG_ODDS = 30


class OutputDecoder(Protocol):
    """Turns a model's raw output, its `answer`, into the scores and decisions that the analyses use."""

    @property
    def decides(self) -> bool:
        """Whether the model's `predict` is asked for decisions, beside its scores."""

    @property
    def unit(self) -> float:
        """The size of a large change in the scores: 1 for probabilities. Tolerances are fractions of it."""

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        """Return the scores on the model's own scale. Raises UserError if `answer` is malformed."""

    def outputs(self, own_scores: np.ndarray) -> np.ndarray:
        """Return the scores on the scale, and in the class order, that the analyses use."""

    def decisions(self, labels: np.ndarray) -> np.ndarray:
        """Return the decision for each predicted label: a boolean, or the index of a class."""

    def model(self, verified: "VerifiedPredictions") -> Model:
        """Return the Model, and fill in the rest of `verified.card`."""


@dataclass(frozen=True)
class Caller:
    """Scores a Dataset's rows: builds the model's input frame, calls the model and decodes its output."""

    supplied: Supplied
    frames: Frames
    decoder: OutputDecoder

    __setstate__ = restore_fields

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.decoder.outputs(self.own_scores(x))

    def own_scores(self, x: np.ndarray) -> np.ndarray:
        return self.decoder.own_scores(self.supplied.scores(self.frames(x)))

    def decide(self, x: np.ndarray) -> np.ndarray:
        """Return the decisions of the model's own `predict`."""
        return self.decoder.decisions(self.supplied.labels(self.frames(x)))

    def converted(self, x: np.ndarray) -> object:
        """Return the rows in the form that the model takes, such as a DataFrame or an array."""
        return self.supplied.inputs_of(self.frames(x))


@dataclass(frozen=True)
class VerifiedPredictions:
    """The model's answers for the held-out rows, which `caller` is known to give too."""

    caller: Caller
    dataset: Dataset
    card: ModelCard
    own_scores: np.ndarray
    # Empty unless the decoder `decides`.
    decisions: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return self.caller.decoder.outputs(self.own_scores)

    def fast(self, link: Link, sign: int = 1) -> FastScorer | None:
        """Return a fast scorer that reproduces every held-out score, or None if there is none.

        `sign` is -1 if the model's margin falls towards the positive class. There is none for a model of
        images or texts, or for one with its own environment, an offset, or a missing-value marker other than
        NaN.
        """
        caller = self.caller
        adapter = caller.supplied.adapter
        unit = caller.decoder.unit
        if self.dataset.media or caller.supplied.environment or caller.supplied.offsets:
            return None
        if not np.isnan(adapter.missing):
            return None
        fast = fast_form(adapter.native, caller.converted, caller, sign, probe(self.dataset), link, unit)
        if not fast or differing(in_batches(fast, self.dataset.test.x), self.scores, TOLERANCE, unit).any():
            return None
        return fast


def probe(dataset: Dataset) -> np.ndarray:
    """Return up to PROBE_ROWS held-out rows with each column shuffled, like the rows that analyses make."""
    return np.random.default_rng(0).permuted(dataset.test.x[:PROBE_ROWS], axis=0)


def known_outcomes(table: Table) -> tuple[np.ndarray, np.ndarray, Design]:
    """Return a mask of the held-out rows that have an outcome, and those rows' outcomes and design."""
    rows = table.rows
    chosen = rows.held_out & rows.labelled
    return rows.labelled[rows.held_out], rows.y[chosen], rows.outcome_design[chosen]


def as_numbers(answer: np.ndarray) -> np.ndarray:
    """Return `answer` as floats. Raises UserError unless all of it is finite numbers."""
    if answer.dtype.kind not in "fiub" or not np.isfinite(answer).all():
        raise UserError("it gave NaN, or something that is not a number. It must score every row.")
    return answer.astype(float)


def are_probabilities(answer: np.ndarray) -> bool:
    """Whether no value lies outside 0 to 1 by more than 1e-6. NaN passes, and so does an empty array."""
    return not ((answer < -1e-6) | (answer > 1 + 1e-6)).any()


def rows_sum_to_one(probabilities: np.ndarray) -> bool:
    """Whether each row of probabilities adds up to 1, to within 0.02."""
    return bool(np.abs(probabilities.sum(1) - 1).max() <= 0.02)


def normalised_label(label: Any) -> str:
    """Return a class label as normalised text, so that labels of different types can be compared."""
    return fold(as_text(float(label) if isinstance(label, np.floating) else label))


def normalised_labels(labels: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the distinct labels as normalised text, and each row's index among them.

    They are in order of first appearance, and a missing value counts as one. Labels that differ only before
    normalisation are listed separately.
    """
    codes, distinct = pd.factorize(labels.ravel(), use_na_sentinel=False)
    return [normalised_label(label) for label in distinct], codes


def predicted_labels(supplied: Supplied, frame: pd.DataFrame, advice: str = "") -> np.ndarray | None:
    """Return the labels from the model's own `predict`.

    None if the study sets a threshold, or if `predict` is absent or gives scores. If it fails, raises
    UserError with the advice `advice`. Output counts as scores if it has several columns, or has fractions
    and is not all among the listed classes.
    """
    if supplied.settings.threshold is not None or not supplied.decides:
        return None
    try:
        labels = supplied.labels(frame)
    except ModelRaised as error:
        raise UserError(f"its predict failed: {error} {advice}".strip()) from None
    are_scores = labels.ndim > 1 or (labels.dtype.kind == "f" and (labels % 1 != 0).any())
    listed = set(map(normalised_label, supplied.classes or []))
    if are_scores and (labels.ndim > 1 or set(normalised_labels(labels)[0]) - listed):
        return None
    return labels
