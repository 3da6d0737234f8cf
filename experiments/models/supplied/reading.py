"""How a supplied model's answers are read. Each task has a Reading, and all else is the same for every
task."""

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
from auditfolio.experiments.models.supplied.carrier import ModelRaised, Supplied, differing
from auditfolio.experiments.models.supplied.frames import Frames
from auditfolio.experiments.models.supplied.proof import TOLERANCE
from auditfolio.results.artifacts import ModelCard

PROBE_ROWS = 5000
# An AUC surely above the first shows which class is which. One surely below the second refutes a convention.
EVIDENT, BACKWARDS = 0.6, 0.45
# Beyond these log-odds, different margins would round to one chance.
MAX_LOG_ODDS = 30


class OutputDecoder(Protocol):
    @property
    def decides(self) -> bool:
        """Whether the model's `predict` is asked for decisions, beside its scores."""

    @property
    def unit(self) -> float:
        """What a difference of 1 is to a chance. Allowances for rounding are shares of it."""

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        """As the model's owner knows them. Raises UserError for an answer that is none."""

    def outputs(self, own_scores: np.ndarray) -> np.ndarray:
        """As the analyses take them."""

    def decisions(self, labels: np.ndarray) -> np.ndarray: ...

    def model(self, proven: "VerifiedPredictions") -> Model:
        """It completes the card, too."""


@dataclass(frozen=True)
class Caller:
    """Asks the model about a Dataset's rows."""

    supplied: Supplied
    frames: Frames
    reading: OutputDecoder

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.reading.outputs(self.own_scores(x))

    def own_scores(self, x: np.ndarray) -> np.ndarray:
        return self.reading.own_scores(self.supplied.scores(self.frames(x)))

    def decide(self, x: np.ndarray) -> np.ndarray:
        return self.reading.decisions(self.supplied.labels(self.frames(x)))

    def converted(self, x: np.ndarray) -> object:
        return self.supplied.inputs_of(self.frames(x))


@dataclass(frozen=True)
class VerifiedPredictions:
    """The model's answers for the held-out rows, which `caller` is known to give too."""

    caller: Caller
    dataset: Dataset
    card: ModelCard
    own_scores: np.ndarray
    # Empty unless its reading `decides`.
    decisions: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return self.caller.reading.outputs(self.own_scores)

    def fast(self, link: Link, sign: int = 1) -> FastScorer | None:
        """A fast form, if the model has one that also gives its scores for every held-out row."""
        caller, adapter, unit = self.caller, self.caller.supplied.adapter, self.caller.reading.unit
        if self.dataset.media or caller.supplied.environment or caller.supplied.offsets:
            return None
        if not np.isnan(adapter.missing):
            return None
        fast = fast_form(adapter.native, caller.converted, caller, sign, probe(self.dataset), link, unit)
        if not fast or differing(in_batches(fast, self.dataset.test.x), self.scores, TOLERANCE, unit).any():
            return None
        return fast


def probe(dataset: Dataset) -> np.ndarray:
    """Held-out rows with each column shuffled, as the analyses will make them."""
    return np.random.default_rng(0).permuted(dataset.test.x[:PROBE_ROWS], axis=0)


def known_outcomes(table: Table) -> tuple[np.ndarray, np.ndarray, Design]:
    """Which of the held-out rows have an outcome; and those rows' outcomes and design."""
    rows = table.rows
    chosen = rows.held_out & rows.labelled
    return rows.labelled[rows.held_out], rows.y[chosen], Design(rows.people, rows.weights)[chosen]


def as_numbers(answer: np.ndarray) -> np.ndarray:
    if answer.dtype.kind not in "fiub" or not np.isfinite(answer).all():
        raise UserError("it gave NaN, or something that is no number. It must score every row.")
    return answer.astype(float)


def are_chances(answer: np.ndarray) -> bool:
    return not ((answer < -1e-6) | (answer > 1 + 1e-6)).any()


def add_up(chances: np.ndarray) -> bool:
    """To 1 in each row, give or take rounding."""
    return bool(np.abs(chances.sum(1) - 1).max() <= 0.02)


def word_for(label: Any) -> str:
    return fold(as_text(float(label) if isinstance(label, np.floating) else label))


def words_for(labels: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct labels, and each row's place among them."""
    codes, distinct = pd.factorize(labels.ravel(), use_na_sentinel=False)
    return [word_for(label) for label in distinct], codes


def predicted_labels(supplied: Supplied, frame: pd.DataFrame, cure: str = "") -> np.ndarray | None:
    """Its own decisions; None where the study sets a threshold, or its `predict` only gives scores again."""
    if supplied.settings.threshold is not None or not supplied.adapter.decides:
        return None
    try:
        labels = supplied.labels(frame)
    except ModelRaised as error:
        raise UserError(f"its predict failed: {error} {cure}".strip()) from None
    are_scores = labels.ndim > 1 or (labels.dtype.kind == "f" and (labels % 1 != 0).any())
    listed = set(map(word_for, supplied.adapter.classes or []))
    return None if are_scores and (labels.ndim > 1 or set(words_for(labels)[0]) - listed) else labels
