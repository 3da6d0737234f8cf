"""From a supplied model and its table to a Model whose scores and decisions are proven to be its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from auditfolio.artifacts import ModelCard
from auditfolio.errors import UserError
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.features import Need
from auditfolio.experiments.data.rows import Table
from auditfolio.experiments.models.decision import OwnPredict, Threshold
from auditfolio.experiments.models.fast.pipelines import fast_form
from auditfolio.experiments.models.fast.scorer import FastScorer, in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied import proof
from auditfolio.experiments.models.supplied.carrier import Supplied, differing
from auditfolio.experiments.models.supplied.frames import Frames, input_for
from auditfolio.experiments.models.supplied.intake import Intake, take_in
from auditfolio.experiments.models.supplied.reading import Reading, learn_reading
from auditfolio.experiments.models.supplied.threshold import Cut, implied_cut
from auditfolio.experiments.models.supplied.usage import needs_of

PROBE_ROWS = 5000


@dataclass(frozen=True)
class Caller:
    """Asks the model about a Dataset's rows."""

    supplied: Supplied
    frames: Frames
    reading: Reading

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.reading.chances(self.reading.own_scores(self.supplied.scores(self.frames(x))))

    def decide(self, x: np.ndarray) -> np.ndarray:
        return self.reading.decisions(self.supplied.labels(self.frames(x)))

    def converted(self, x: np.ndarray) -> object:
        return self.supplied.convert(self.frames(x))


@dataclass(frozen=True)
class Examined:
    """What is known of a model before there is a Dataset, whose features depend on it."""

    supplied: Supplied
    intake: Intake
    reading: Reading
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


def examine(supplied: Supplied, table: Table) -> Examined:
    intake, answer = take_in(supplied, table)
    frame = intake.frame(table.rows.held_out)
    proof.check_gaps(supplied, frame)
    reading, notes = learn_reading(supplied, frame, answer, table)
    own_scores = reading.own_scores(answer)
    proof.check_row_by_row(supplied, frame, answer)
    if column := supplied.settings.production_scores:
        notes = [proof.check_production(column, own_scores, table), *notes]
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
    scores, decisions = _proven(examined, caller, table, dataset.test.x)
    cut = _cut(caller, scores, decisions, dataset)
    used = [name for name in dataset.feature_names if name in examined.needs]
    card = ModelCard(
        name=supplied.settings.name,
        label=supplied.settings.name,
        description=f"a supplied {supplied.adapter.kind}",
        supplied=True,
        threshold=cut.value if cut else None,
        is_strict=bool(cut and cut.is_strict),
        is_probability=not (reading.scale or reading.only_labels),
        inputs=used,
        checks=list(_account(examined, features, table)),
        digests=supplied.digests(),
    )
    # Without a cut, the cases nearest to the line are still those whose scores rank there.
    threshold = cut.lowest if cut else float(np.quantile(scores, 1 - np.mean(decisions)))
    fast = _fast(caller, scores, dataset) if cut else None
    rule = (
        OwnPredict(threshold, caller.decide, decisions, bool(fast))
        if reading.decides
        else Threshold(threshold)
    )
    return Model(card, caller, rule, tuple(used), scores, fast)


def probe(dataset: Dataset) -> np.ndarray:
    """Held-out rows with each column shuffled, as the analyses will make them."""
    return np.random.default_rng(0).permuted(dataset.test.x[:PROBE_ROWS], axis=0)


def _proven(examined: Examined, caller: Caller, table: Table, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its scores and any decisions for the owner's rows, which the Dataset's rows must give too."""
    supplied, reading = caller.supplied, caller.reading
    handed, made = examined.intake.frame(table.rows.held_out), caller.frames(x)
    proof.check_same(
        "scores", reading.own_scores(supplied.scores(made)), examined.own_scores, made, handed, table
    )
    supplied.remember(made)
    decisions = np.array([], bool)
    if reading.decides:
        decisions = reading.decisions(supplied.labels(handed))
        proof.check_same(
            "decisions", reading.decisions(supplied.labels(made)), decisions, made, handed, table
        )
    return reading.chances(examined.own_scores), decisions


def _cut(caller: Caller, scores: np.ndarray, decisions: np.ndarray, dataset: Dataset) -> Cut | None:
    """On the scale of chances. None where the model's own decisions are no cut of its scores."""
    reading, adapter, stated = caller.reading, caller.supplied.adapter, caller.supplied.settings.threshold
    is_reversed = caller.supplied.settings.higher_is == "negative"
    if reading.decides:
        altered = probe(dataset)
        usual = [0.5 if adapter.threshold is None else adapter.threshold, 0.5]
        likely = (
            [reading.chances(value) for value in (*usual[:1], 0)] if reading.scale else [*usual, 1 - usual[0]]
        )
        return implied_cut(
            np.append(scores, caller(altered)), np.append(decisions, caller.decide(altered)), likely
        )
    if reading.scale:
        if stated is None and adapter.method != "decision_function":
            raise UserError(
                "its scores lie outside 0 to 1, so it needs a threshold. If a higher score means the "
                "negative outcome, also set higher_is: negative."
            )
        return Cut(float(reading.chances(stated or 0)))
    if stated is not None and not 0 <= stated <= 1:
        raise UserError("it gives probabilities, so its threshold must lie between 0 and 1.")
    return Cut(0.5 if stated is None else 1 - stated if is_reversed else stated)


def _fast(caller: Caller, scores: np.ndarray, dataset: Dataset) -> FastScorer | None:
    """A fast form, if the model has one that also gives its scores for every held-out row."""
    if caller.reading.scale:
        return None
    sign = 1 if caller.reading.positive == (1,) else -1
    missing = getattr(caller.supplied.adapter, "missing", np.nan)
    fast = (
        fast_form(caller.supplied.adapter.native, caller.converted, caller, sign, probe(dataset))
        if np.isnan(missing)
        else None
    )
    return (
        None
        if fast is None or differing(in_batches(fast, dataset.test.x), scores, proof.TOLERANCE).any()
        else fast
    )


def _account(examined: Examined, features: dict[str, str], table: Table) -> Iterator[str]:
    """What was checked and what was done, for the model card."""
    reading, held_out = examined.reading, table.rows.held_out
    stated = examined.supplied.settings.threshold
    yield (
        f"It was called on all {held_out.sum():,} held-out rows as the table holds them. The "
        f"{'scores and decisions' if reading.decides else 'scores'} that this audit uses are the same in "
        "every row."
    )
    if reading.decides or reading.only_labels:
        yield "Its decisions are its own."
    elif stated is not None:
        yield f"Its decisions come from the study's threshold of {stated:g}, and not from the model."
    else:
        yield "It gives only scores, and the study sets no threshold, so the usual one is assumed."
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
