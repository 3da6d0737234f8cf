"""Decode the output of a supplied regressor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.decision import aimed_at
from auditfolio.experiments.models.fast.scorer import Link
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.output import regression_output
from auditfolio.experiments.models.supplied.decoding import VerifiedPredictions, as_numbers, known_outcomes
from auditfolio.experiments.models.supplied.wrapper import Supplied
from auditfolio.experiments.models.units import check_units, in_target_units


@dataclass(frozen=True)
class RegressionDecoder:
    """The OutputDecoder of a regressor. `predicts` names a log scale to undo, and `aim` is the threshold."""

    predicts: str | None
    unit: float
    aim: float | None
    decides = False

    def own_scores(self, answer: np.ndarray) -> np.ndarray:
        """Return predictions in the target's units.

        Raises UserError unless each row has one finite number.
        """
        if answer.ndim > 1:
            raise UserError(f"it gave {answer.shape[1]} numbers for each row. It must give one.")
        return in_target_units(as_numbers(answer), self.predicts)

    def outputs(self, own_scores: np.ndarray) -> np.ndarray:
        return own_scores

    def decisions(self, labels: np.ndarray) -> np.ndarray:
        raise TypeError("A regressor makes no decisions.")

    def model(self, verified: VerifiedPredictions) -> Model:
        """Return the Model, and record `aim` as the threshold in `verified.card`.

        Without an aim it makes no decisions. A model that predicts a logarithm gets no fast form.
        """
        card = verified.card
        output = regression_output(verified.dataset)
        card.threshold = self.aim
        card.is_probability = False
        fast = verified.fast(Link(-np.inf)) if self.predicts in (None, "amount") else None
        rule = aimed_at(self.aim, output)
        return Model(card, verified.caller, rule, tuple(card.inputs), verified.scores, fast, output)


def find_decoder(
    supplied: Supplied, frame: pd.DataFrame, answer: np.ndarray, table: Table
) -> tuple[RegressionDecoder, list[str]]:
    """Return the decoder of a regressor's output, and sentences for the model card.

    Raises UserError if the model is a classifier, or if `answer` seems to be in other units than the target.
    """
    adapter = supplied.adapter
    stated = supplied.settings.predicts
    target = table.cells.domain.target
    if adapter.classes or adapter.decides or adapter.method == "predict_proba" or answer.dtype.kind in "USb":
        raise UserError(
            "it is a classifier, and the study's task is regression. Supply a regressor; or, for the "
            "classes that it learnt, set target.task to multiclass or remove it."
        )
    known, y, design = known_outcomes(table)
    decoder = RegressionDecoder(stated, 2 * design.variance(y) ** 0.5, target.aim)
    notes = check_units(decoder.own_scores(answer)[known], y, design, stated, str(target.column))
    if target.aim is not None:
        notes.append("A decision is whether its prediction reaches the study's aim.")
    return decoder, notes
