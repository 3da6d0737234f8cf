"""From a supplied model and its table to a Model whose scores and decisions are proven to be its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditfolio.errors import ModelCrashed, UserError
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.selection.features import Need
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied import amounts, binary, classes, proof
from auditfolio.experiments.models.supplied.carrier import Supplied
from auditfolio.experiments.models.supplied.compatibility import checking_versions, version_notes
from auditfolio.experiments.models.supplied.digests import digests
from auditfolio.experiments.models.supplied.frames import Frames, input_for
from auditfolio.experiments.models.supplied.intake import Intake, take_in
from auditfolio.experiments.models.supplied.offsets import check_offsets
from auditfolio.experiments.models.supplied.reading import Caller, OutputDecoder, VerifiedPredictions
from auditfolio.experiments.models.supplied.usage import needs_of
from auditfolio.results.artifacts import ModelCard
from auditfolio.specs.spec import TaskName

# From a model's answer to the held-out frame: how to read it, and sentences for the model card.
LEARNERS: dict[
    TaskName, Callable[[Supplied, pd.DataFrame, np.ndarray, Table], tuple[OutputDecoder, list[str]]]
] = {
    "binary": binary.learn,
    "no_outcome": binary.learn,
    "regression": amounts.learn,
    "multiclass": classes.learn,
}


@dataclass(frozen=True)
class Examined:
    """What is known of a model before there is a Dataset, whose features depend on it."""

    supplied: Supplied
    intake: Intake
    reading: OutputDecoder
    # For the held-out rows as the owner holds them, on the model's own scale.
    own_scores: np.ndarray
    needs: dict[str, Need]
    notes: list[str]


@contextmanager
def blaming(model: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"The model {model!r}: {error}") from None
    except ModelCrashed as crash:
        raise ModelCrashed(f"The model {model!r}: {crash}") from None


def examine(supplied: Supplied, table: Table) -> Examined:
    with checking_versions(supplied):
        offset_notes = check_offsets(supplied.adapter, supplied.settings, table)
        intake, answer = take_in(supplied, table)
        proof.check_finite(answer, table)
        frame = intake.frame(table.rows.held_out)
        proof.check_gaps(supplied, frame)
        reading, notes = LEARNERS[table.cells.domain.target.kind](supplied, frame, answer, table)
        own_scores = reading.own_scores(answer)
        proof.check_row_by_row(
            lambda rows: reading.own_scores(supplied.scores(rows)), frame, own_scores, reading.unit
        )
        if supplied.settings.production_scores:
            notes = [*notes, proof.check_production(supplied, own_scores, table, reading.unit)]
    notes = [*notes, *offset_notes, *version_notes(supplied)]
    return Examined(supplied, intake, reading, own_scores, needs_of(supplied, reading, intake, table), notes)


def as_model(examined: Examined, table: Table, dataset: Dataset) -> Model:
    supplied, intake, reading = examined.supplied, examined.intake, examined.reading
    sets = {
        member: name for name, settings in table.cells.domain.columns.items() for member in settings.one_hot
    }
    features = {name: sets.get(name, name) for name in intake.names if sets.get(name, name) in examined.needs}
    inputs = {
        own: input_for(intake.values[name], features.get(name), dataset) for name, own in intake.names.items()
    }
    caller = Caller(supplied, Frames(inputs), reading)
    decisions = _prove(examined, caller, table, dataset.test.x)
    card = ModelCard(
        name=supplied.settings.name,
        label=supplied.settings.name,
        description=f"a supplied {supplied.adapter.kind}",
        supplied=True,
        inputs=[name for name in dataset.feature_names if name in examined.needs],
        checks=list(_account(examined, features, table)),
        digests=digests(supplied, dataset, examined.own_scores),
    )
    return reading.model(VerifiedPredictions(caller, dataset, card, examined.own_scores, decisions))


def _prove(examined: Examined, caller: Caller, table: Table, x: np.ndarray) -> np.ndarray:
    """The Dataset's rows must get what the owner's rows get. Returns any decisions of the model's own."""
    supplied, reading = caller.supplied, caller.reading
    handed, made = examined.intake.frame(table.rows.held_out), caller.frames(x)
    ours = reading.own_scores(supplied.scores(made))
    proof.check_same("scores", ours, examined.own_scores, made, handed, table, reading.unit)
    supplied.remember(made)
    if not reading.decides:
        return np.array([], bool)
    decisions = reading.decisions(supplied.labels(handed))
    proof.check_same("decisions", reading.decisions(supplied.labels(made)), decisions, made, handed, table)
    return decisions


def _account(examined: Examined, features: dict[str, str], table: Table) -> Iterator[str]:
    """What was checked and what was done, for the model card."""
    reading, held_out = examined.reading, table.rows.held_out
    yield (
        f"It was called on all {held_out.sum():,} held-out rows as the table holds them. The "
        f"{'scores and decisions' if reading.decides else 'scores'} that this audit uses are the same in "
        "every row."
    )
    yield from examined.notes
    yield from examined.supplied.adapter.notes
    counts = {
        name: int(rows[held_out].sum()) for name, rows in examined.intake.mended.items() if name in features
    }
    if mended := ", ".join(f"{count:,} in {name}" for name, count in counts.items() if count):
        yield f"Cells that it could not take, or had never seen so spelt, were tidied for it: {mended}."
    else:
        yield "No cell was tidied for it."
    if unused := [name for name in examined.intake.names if name not in features]:
        yield f"It is handed these columns, but no change to them moved a score: {', '.join(unused)}."
