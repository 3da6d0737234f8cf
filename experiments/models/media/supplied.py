"""From a supplied model of images or texts to a Model whose scores and decisions are its own."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from auditfolio.artifacts import ModelCard
from auditfolio.errors import UserError
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.data.rows import Table
from auditfolio.experiments.models.media import adapters, scaling
from auditfolio.experiments.models.media.carrier import SuppliedMedia
from auditfolio.experiments.models.media.huggingface import HuggingFace
from auditfolio.experiments.models.media.model import Inputs, Judged, MediaModel, NoNetwork
from auditfolio.experiments.models.media.module import Module
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied import proof
from auditfolio.experiments.models.supplied.adapters import Onnx
from auditfolio.experiments.models.supplied.binary import YesOrNo, positive_places
from auditfolio.experiments.models.supplied.carrier import ModelRaised
from auditfolio.experiments.models.supplied.classes import Classes
from auditfolio.experiments.models.supplied.frames import Frames
from auditfolio.experiments.models.supplied.model import LEARNERS
from auditfolio.experiments.models.supplied.reading import (
    Caller,
    Proven,
    add_up,
    are_chances,
    as_numbers,
    word_for,
)

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network

# A model is asked again about this many rows, in another order.
REPEATED = 24
# A network's answer moves by this much with the other inputs in its batch.
LOOSENESS = 100


@dataclass(frozen=True)
class Asked(MediaModel):
    supplied: SuppliedMedia
    reading: YesOrNo | Classes
    # The lowest output that is flagged. None where the model decides, or picks a class.
    threshold: float | None
    # How many numbers it gives for an input.
    columns: int
    shape: Shape | None

    def read(self, places: np.ndarray) -> Inputs:
        return self.supplied.read(places)

    def judge_batch(self, inputs: Inputs) -> Judged:
        supplied, reading = self.supplied, self.reading
        own = reading.own_scores(supplied.answer(inputs))
        outputs = reading.outputs(own)
        if reading.decides:
            decisions = reading.decisions(supplied.ask(supplied.adapter.labels, inputs))
        else:
            decisions = reading.likeliest(own) if isinstance(reading, Classes) else outputs >= self.threshold
        if isinstance(reading, YesOrNo):
            chances = expit(outputs) if reading.sign and not reading.scale else outputs
            outputs = np.column_stack([1 - chances, chances])
        return Judged(outputs, decisions.astype(int))

    def network(self) -> "Network":
        adapter, reading = self.supplied.adapter, self.reading
        if not isinstance(adapter, Module):
            raise NoNetwork("It needs the model's gradients and layers, which only a PyTorch module gives.")
        if self.supplied.fixed_batch:
            raise NoNetwork(
                "It needs a network that takes any number of inputs at once, and this one does not."
            )
        from auditfolio.experiments.models.media.network import Network

        columns = range(max(2, self.columns))
        classes = (
            reading.places[: len(columns)]
            if isinstance(reading, Classes)
            else tuple(int(column in reading.positive) for column in columns)
        )
        has_tokens = isinstance(adapter, HuggingFace) and self.supplied.has_processor and not self.shape
        tokenizer = adapter.processor if isinstance(adapter, HuggingFace) and has_tokens else None
        return Network(
            adapter.module, self.supplied.handed, classes, not self.supplied.gives_logits, tokenizer
        )


def as_media_model(supplied: SuppliedMedia, table: Table, dataset: Dataset) -> Model:
    assert dataset.media
    supplied.media, frame = dataset.media, _frame(dataset.test.places)
    notes = _choose_shape(supplied, dataset.test.places[:2])
    if dataset.task != "multiclass" and (classes := supplied.adapter.classes):
        # Before the minutes that a network can take to answer.
        positive_places(tuple(map(word_for, classes)), supplied, table)
    answer = _first_answer(supplied, frame)
    if isinstance(dataset.media, Images):
        notes += scaling.check_scale(supplied, answer, dataset)
        notes += [f"In the images, {2**dataset.media.bits - 1:,} is white."] * (dataset.media.bits < 16)
    if supplied.gives_logits:
        curve = "sigmoid" if answer.ndim == 1 else "softmax"
        notes.append(f"It gives logits. Its scores, and any threshold, are their {curve}.")
    reading, said = LEARNERS[dataset.task](supplied, frame, answer, table)
    assert isinstance(reading, YesOrNo | Classes)
    own_scores = reading.own_scores(answer)
    proof.check_row_by_row(
        lambda rows: reading.own_scores(supplied.scores(rows)),
        frame[:REPEATED],
        own_scores[:REPEATED],
        LOOSENESS,
    )
    supplied.remember(frame[:2])
    if column := supplied.settings.production_scores:
        said.append(proof.check_production(column, own_scores, table, LOOSENESS))
    card = ModelCard(
        name=supplied.settings.name,
        label=supplied.settings.name,
        description=f"a supplied {supplied.adapter.kind}",
        supplied=True,
        reads=dataset.media.column,
        checks=[f"It was called on all {len(frame):,} held-out rows.", *notes, *said],
        digests=supplied.digests(),
    )
    decisions = reading.decisions(supplied.labels(frame)) if reading.decides else np.array([], bool)
    # To the code that serves tables, a row is its place.
    by_place = replace(dataset, test=replace(dataset.test, x=dataset.test.places[:, None]))
    model = reading.model(
        Proven(Caller(supplied, _ByPlace({}), reading), by_place, card, own_scores, decisions)
    )
    threshold = model.threshold if isinstance(reading, YesOrNo) else None
    columns = answer.shape[1] if answer.ndim > 1 else 1
    return replace(model, scorer=None, media=Asked(supplied, reading, threshold, columns, supplied.shape))


class _ByPlace(Frames):
    def __call__(self, x: np.ndarray) -> pd.DataFrame:
        return _frame(x)


def _frame(places: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"place": places.ravel()})


def _choose_shape(supplied: SuppliedMedia, some: np.ndarray) -> list[str]:
    """Sets the shape in which it is given images. Returns sentences for the model card."""
    images, adapter = supplied.media, supplied.adapter
    if not isinstance(images, Images):
        if isinstance(adapter, HuggingFace) and supplied.has_processor:
            return [f"It reads at most the first {adapter.longest:,} tokens of a text."]
        return []
    if images.bits_are_guessed:
        raise UserError(
            f"the images fill only {images.bits} bits of 16, and nothing shows what it takes for white. If "
            f"that is {2**images.bits - 1:,}, set image: {{column: {images.column}, bits: {images.bits}}}. "
            "If it is 65,535, set bits: 16."
        )
    if isinstance(adapter, HuggingFace) and supplied.has_processor:
        if supplied.settings.pixels:
            raise UserError("its own image processor scales the pixels. Remove pixels.")
        supplied.shape = shape = Shape(*supplied.read(some).shape[1:])
        own = adapter.processed([images.decoded(place) for place in some])
        if not np.allclose(supplied.handed(supplied.read(some)).float(), own, atol=0.02):
            raise UserError(
                "its image processor does more than resize, crop and scale. Set image.size, and give it a "
                "preprocess that does the rest."
            )
        return [f"Its own image processor makes each image {shape.width} × {shape.height} pixels."]
    if stated := None if supplied.preprocess else adapters.stated_shape(adapter):
        shapes = [stated]
    elif len(images.sizes) > 1 and not images.size:
        raise UserError(
            f"the images come in {len(images.sizes):,} sizes, and nothing shows which it takes. Set it, as "
            f"in image: {{column: {images.column}, size: 224}}."
        )
    else:
        shapes = [images.shape, images.shape._replace(channels=4 - images.shape.channels)]
    failures = []
    for shape in shapes:
        supplied.shape = shape
        try:
            supplied.scores(_frame(some))
        except ModelRaised as error:
            failures.append(error)
        else:
            kind = "colour" if shape.channels == 3 else "grey"
            then = (
                f"goes through {supplied.settings.preprocess}"
                if supplied.preprocess
                else scaling.WORDS[supplied.pixels]
            )
            return [f"It is given {kind} images of {shape.width} × {shape.height} pixels; each pixel {then}."]
    raise UserError(
        f"{failures[0]} Set image.size to the size that it takes, or give it a preprocess, which gets images "
        "as N × C × H × W."
    )


def _first_answer(supplied: SuppliedMedia, frame: pd.DataFrame) -> np.ndarray:
    """For the held-out rows, as chances if the model gives logits. One number from a plain function may be a
    score on any scale, and is left as it is."""
    answer, adapter = supplied.scores(frame), supplied.adapter
    if answer.dtype.kind != "f" or adapter.method == "decision_function":
        return answer
    as_numbers(answer)
    if answer.ndim == 1:
        supplied.gives_logits = isinstance(adapter, Module | Onnx) and not are_chances(answer)
    elif are_chances(answer) and not add_up(answer):
        raise UserError(
            "it gives a chance for each of several labels, and they do not add up to 1. Wrap it so that it "
            "gives only the chance of the label to audit, or the logits of classes that exclude one another."
        )
    else:
        supplied.gives_logits = not are_chances(answer)
    return supplied.as_chances(answer)
