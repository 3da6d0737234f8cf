"""Turn a supplied model of a table into a Model whose scores and decisions are verified to be its own."""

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
from auditfolio.experiments.models.supplied import binary, multiclass, regression, verification
from auditfolio.experiments.models.supplied.alignment import AlignedInput, align_input
from auditfolio.experiments.models.supplied.boosted_offsets import check_unnamed_offset, settle_intercept
from auditfolio.experiments.models.supplied.compatibility import checking_versions, version_notes
from auditfolio.experiments.models.supplied.decoding import Caller, OutputDecoder, VerifiedPredictions
from auditfolio.experiments.models.supplied.digests import digests
from auditfolio.experiments.models.supplied.frames import Frames, input_for
from auditfolio.experiments.models.supplied.offsets import check_offsets
from auditfolio.experiments.models.supplied.usage import needs_of
from auditfolio.experiments.models.supplied.wrapper import Supplied
from auditfolio.results.artifacts import ModelCard
from auditfolio.specs.tasks import Family

# For each family of tasks, a function from the model's output for the held-out rows to its decoder and
# sentences for the model card.
DECODER_FINDERS: dict[
    Family, Callable[[Supplied, pd.DataFrame, np.ndarray, Table], tuple[OutputDecoder, list[str]]]
] = {
    "binary": binary.find_decoder,
    "no_outcome": binary.find_decoder,
    "regression": regression.find_decoder,
    "multiclass": multiclass.find_decoder,
}


@dataclass(frozen=True)
class Examined:
    """What is known of a model before there is a Dataset, whose features depend on it."""

    supplied: Supplied
    aligned: AlignedInput
    decoder: OutputDecoder
    # The scores of the raw held-out rows, on the model's own scale.
    own_scores: np.ndarray
    needs: dict[str, Need]
    notes: list[str]


@contextmanager
def blaming(model: str) -> Iterator[None]:
    """Put the model's name before the message of any UserError or ModelCrashed raised in the block.

    A subclass, such as ModelRaised, is raised again as the plain class.
    """
    try:
        yield
    except UserError as error:
        raise UserError(f"The model {model!r}: {error}") from None
    except ModelCrashed as crash:
        raise ModelCrashed(f"The model {model!r}: {crash}") from None


def examine(supplied: Supplied, table: Table) -> Examined:
    """Call the model on the raw table, to learn how to decode its output and which columns it uses.

    Raises UserError if it cannot be audited faithfully. It changes `supplied` as `align_input` does.
    """
    with checking_versions(supplied):
        offset_notes = check_offsets(supplied.adapter, supplied.settings, table)
        aligned, answer = align_input(supplied, table)
        verification.check_finite(answer, table)
        frame = aligned.frame(table.rows.held_out)
        verification.check_missing_marker(supplied, frame)
        answer, intercept_notes = settle_intercept(supplied, frame, answer, table)
        check_unnamed_offset(supplied, answer, table)
        find_decoder = DECODER_FINDERS[table.cells.domain.target.task_spec.family]
        decoder, notes = find_decoder(supplied, frame, answer, table)
        own_scores = decoder.own_scores(answer)
        verification.check_row_by_row(
            lambda rows: decoder.own_scores(supplied.scores(rows)), frame, own_scores, decoder.unit
        )
        if supplied.settings.production_scores:
            notes = [*notes, verification.check_production(supplied, own_scores, table, decoder.unit)]
    notes = [*notes, *offset_notes, *intercept_notes, *version_notes(supplied)]
    return Examined(
        supplied, aligned, decoder, own_scores, needs_of(supplied, decoder, aligned, table), notes
    )


def as_model(examined: Examined, table: Table, dataset: Dataset) -> Model:
    """Return the Model that scores the Dataset's rows, with its card.

    Raises UserError if the held-out rows get other scores or decisions than they did in their raw form. The
    wrapper may also remember some of the rows, to check its copies by.
    """
    supplied = examined.supplied
    aligned = examined.aligned
    decoder = examined.decoder
    one_hot_sets = {
        member: name for name, settings in table.cells.domain.columns.items() for member in settings.one_hot
    }
    features = {
        name: one_hot_sets.get(name, name)
        for name in aligned.names
        if one_hot_sets.get(name, name) in examined.needs
    }
    inputs = {
        model_name: input_for(aligned.values[name], features.get(name), dataset)
        for name, model_name in aligned.names.items()
    }
    caller = Caller(supplied, Frames(inputs), decoder)
    decisions = _verify_predictions(examined, caller, table, dataset.test.x)
    card = ModelCard(
        name=supplied.settings.name,
        label=supplied.settings.name,
        description=f"a supplied {supplied.adapter.kind}",
        supplied=True,
        inputs=[name for name in dataset.feature_names if name in examined.needs],
        checks=list(_card_checks(examined, features, table)),
        digests=digests(supplied, dataset, examined.own_scores),
    )
    return decoder.model(VerifiedPredictions(caller, dataset, card, examined.own_scores, decisions))


def _verify_predictions(examined: Examined, caller: Caller, table: Table, x: np.ndarray) -> np.ndarray:
    """Raise UserError unless the Dataset's held-out rows `x` get the same predictions as the raw rows.

    Returns the decisions of the model's own `predict`, or an empty array if that is not used. The wrapper
    also remembers some of the rows, to check its copies by.
    """
    supplied = caller.supplied
    decoder = caller.decoder
    raw = examined.aligned.frame(table.rows.held_out)
    rebuilt = caller.frames(x)
    ours = decoder.own_scores(supplied.scores(rebuilt))
    verification.check_same("scores", ours, examined.own_scores, rebuilt, raw, table, decoder.unit)
    supplied.remember(rebuilt)
    if not decoder.decides:
        return np.array([], bool)
    decisions = decoder.decisions(supplied.labels(raw))
    verification.check_same(
        "decisions", decoder.decisions(supplied.labels(rebuilt)), decisions, rebuilt, raw, table
    )
    return decisions


def _card_checks(examined: Examined, features: dict[str, str], table: Table) -> Iterator[str]:
    """Yield sentences for the model card on what was checked, and on what was changed in the inputs.

    First comes the check of all held-out rows, and then the notes of `examined` and of the adapter. Next is
    the number of corrected cells in each column, or that there were none. These are counted only in held-out
    rows, and in the used columns, which are the keys of `features`. Any unused inputs are listed last.
    """
    decoder = examined.decoder
    held_out = table.rows.held_out
    yield (
        f"It was called on all {held_out.sum():,} held-out rows as the table holds them. The "
        f"{'scores and decisions' if decoder.decides else 'scores'} that this audit uses match its own "
        "in every row."
    )
    yield from examined.notes
    yield from examined.supplied.adapter.notes
    counts = {
        name: int(rows[held_out].sum())
        for name, rows in examined.aligned.corrected.items()
        if name in features
    }
    if corrected := ", ".join(f"{count:,} in {name}" for name, count in counts.items() if count):
        yield (
            "Cells that it could not read, or that were spelt differently in training, were corrected for "
            f"it: {corrected}."
        )
    else:
        yield "No cell had to be corrected for it."
    if unused := [name for name in examined.aligned.names if name not in features]:
        yield f"It receives these columns, but changing them changed no score: {', '.join(unused)}."
