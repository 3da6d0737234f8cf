"""Turn a supplied model of images or texts into a Model whose scores and decisions are its own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.base import Adapter
from auditfolio.experiments.adapters.huggingface import HuggingFace
from auditfolio.experiments.adapters.media import has_channels_last
from auditfolio.experiments.adapters.pytorch import Module
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.media import scaling
from auditfolio.experiments.models.media.labels import choose_label, label_is_logit
from auditfolio.experiments.models.media.model import Inputs, MediaModel, NoNetwork, Predictions
from auditfolio.experiments.models.media.softmax import check_softmax
from auditfolio.experiments.models.media.verification import check_pipeline, check_processor
from auditfolio.experiments.models.media.wrapper import SuppliedMedia
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied import verification
from auditfolio.experiments.models.supplied.binary import BinaryDecoder, positive_indices
from auditfolio.experiments.models.supplied.compatibility import checking_versions, version_notes
from auditfolio.experiments.models.supplied.decoding import (
    Caller,
    VerifiedPredictions,
    are_probabilities,
    normalised_label,
    rows_sum_to_one,
)
from auditfolio.experiments.models.supplied.digests import digests
from auditfolio.experiments.models.supplied.frames import Frames
from auditfolio.experiments.models.supplied.model import DECODER_FINDERS
from auditfolio.experiments.models.supplied.multiclass import MulticlassDecoder
from auditfolio.experiments.models.supplied.wrapper import ModelRaised
from auditfolio.results.artifacts import ModelCard

if TYPE_CHECKING:
    from auditfolio.experiments.models.media.network import Network
    from auditfolio.experiments.models.media.screening import Screen

# A model is asked again about this many rows, in another order.
REPEATED = 24
# The error of a fast copy is measured on this many rows.
SAMPLE = 24
# A network's output varies with the rest of its batch, so tolerances are multiplied by this.
LOOSENESS = 100
HALF_PRECISION_LOOSENESS = 5000


@dataclass(frozen=True)
class SuppliedMediaModel(MediaModel):
    """The MediaModel of a supplied model, which calls it and decodes its output."""

    supplied: SuppliedMedia
    decoder: BinaryDecoder | MulticlassDecoder
    # The lowest output that is flagged. None where the model decides, or picks a class.
    threshold: float | None
    # How many numbers it gives for an input.
    columns: int
    shape: Shape | None
    # The `Rows.places` of the held-out rows, and the model's output for them.
    held_out: np.ndarray
    held_out_answer: np.ndarray

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the fast copy, which each process makes for its own hardware."""
        return {name: value for name, value in vars(self).items() if name != "_screen"}

    def read(self, places: np.ndarray) -> Inputs:
        return self.supplied.read(places)

    def predict_batch(self, inputs: Inputs) -> Predictions:
        """Return one batch's probabilities, with a column for each class, and its decisions as class indices.

        The decisions are the model's own if it makes any.
        """
        predictions = self._decoded(self.supplied.answer(inputs))
        if self.decoder.decides:
            return predictions._replace(
                decisions=self.decoder.decisions(self.supplied.decide(inputs)).astype(int)
            )
        return predictions

    def predict_rows(self, places: np.ndarray) -> Predictions:
        """Return the predictions for these rows. Held-out rows have been scored, and are not scored again."""
        indices = pd.Index(self.held_out).get_indexer(pd.Index(places))
        if self.decoder.decides or (indices < 0).any():
            return super().predict_rows(places)
        return self._decoded(self.held_out_answer[indices])

    def _decoded(self, answer: np.ndarray) -> Predictions:
        """Return the predictions for the model's output, decided by the threshold or the most probable class.

        Raw binary scores with no Platt scaling go through the sigmoid, after the threshold is applied.
        """
        decoder = self.decoder
        own_scores = decoder.own_scores(answer)
        outputs = decoder.outputs(own_scores)
        if isinstance(decoder, MulticlassDecoder):
            return Predictions(outputs, decoder.most_probable(own_scores).astype(int))
        probabilities = expit(outputs) if decoder.sign and not decoder.scale else outputs
        decisions = outputs >= self.threshold
        return Predictions(np.column_stack([1 - probabilities, probabilities]), decisions.astype(int))

    def _decoded_logits(self, logits: np.ndarray) -> Predictions:
        """Return the predictions for the output of `Network.logits`."""
        probabilities = softmax(logits, axis=1)
        return self._decoded(probabilities if self.columns > 1 else probabilities[:, 1])

    @cached_property
    def _screen(self) -> "Screen | None":
        """The fast copy. There is none unless the model is a large network that only gives scores."""
        try:
            network = self.network()
        except NoNetwork:
            return None
        if self.decoder.decides:
            return None
        from auditfolio.experiments.models.media.screening import Screen

        sample = np.random.default_rng(0).permutation(self.held_out)[:SAMPLE]
        return Screen.of(
            network, self._decoded_logits, self.shape, self.read(sample), self.predict_rows(sample)
        )

    def fast_network(self) -> "Network":
        return self._screen.copy.network if self._screen else self.network()

    @property
    def screening_error(self) -> float:
        return self._screen.copy.bound if self._screen else 0

    def screen(self, inputs: Inputs) -> Predictions:
        return self._screen.predict(inputs, self.judge) if self._screen else self.judge(inputs)

    def screen_and_confirm(self, inputs: Inputs) -> Predictions:
        return self._screen.confirmed(inputs, self.judge) if self._screen else self.judge(inputs)

    def network(self) -> "Network":
        """Return the model as a Network. A 16-bit module is replaced by a 32-bit copy.

        Raises NoNetwork if it runs in its own environment, is no PyTorch module, or needs a fixed batch size.
        """
        adapter = self.supplied.adapter
        decoder = self.decoder
        if self.supplied.environment:
            raise NoNetwork(
                "It needs the model's gradients and layers, and a model in its own environment gives only "
                "predictions."
            )
        if not isinstance(adapter, Module):
            raise NoNetwork("It needs the model's gradients and layers, which only a PyTorch module gives.")
        if self.supplied.fixed_batch:
            raise NoNetwork(
                "It needs a network that takes any number of inputs at once, and this one does not."
            )
        from auditfolio.experiments.models.media.network import Network, in_single_precision

        columns = range(max(2, self.columns))
        classes = (
            decoder.class_indices[: len(columns)]
            if isinstance(decoder, MulticlassDecoder)
            else tuple(int(column in decoder.positive) for column in columns)
        )
        has_tokens = isinstance(adapter, HuggingFace) and self.supplied.has_processor and not self.shape
        tokenizer = adapter.processor if isinstance(adapter, HuggingFace) and has_tokens else None
        gives_probabilities = not (self.supplied.gives_logits or adapter.is_pipeline)
        label = self.supplied.label.index if self.supplied.label else None
        network = Network(
            adapter.module,
            self.supplied.as_input,
            classes,
            gives_probabilities,
            tokenizer,
            adapter.head,
            label,
        )
        return in_single_precision(network) if adapter.is_half_precision else network


def _examine(
    supplied: SuppliedMedia, table: Table, dataset: Dataset
) -> tuple[np.ndarray, BinaryDecoder | MulticlassDecoder, list[str]]:
    """Check the model, and return its held-out output, its decoder, and sentences for the model card.

    Logits in the output are turned into probabilities. Sets the `shape`, `label` and `gives_logits` of
    `supplied`. Raises UserError if a check fails: of the image shape, the label, the pipeline, the pixel
    scale, the softmax, the classes, repeatability or any production scores.
    """
    assert dataset.media
    frame = _frame(dataset.test.places)
    sample = dataset.test.places[:2]
    if isinstance(dataset.media, Images):
        scaling.require_testable_scale(supplied, dataset)
    notes = _choose_shape(supplied, sample)
    supplied.label = choose_label(supplied, sample, dataset.is_multiclass)
    if not dataset.is_multiclass and (classes := supplied.classes):
        # Fail now if no class is positive, since a network can take minutes to score the rows.
        positive_indices(tuple(map(normalised_label, classes)), supplied, table)
    raw = supplied.raw_scores(frame)
    supplied.gives_logits = _gives_logits(supplied, raw, table)
    answer = supplied.as_probabilities(raw)
    looseness = HALF_PRECISION_LOOSENESS if supplied.adapter.is_half_precision else LOOSENESS
    if supplied.adapter.is_pipeline and supplied.has_processor:
        notes.append(
            check_pipeline(supplied, dataset.test.places, answer, looseness * verification.TOLERANCE)
        )
    if isinstance(dataset.media, Images):
        scaling.check_scale(supplied, answer, dataset)
        notes += dataset.media.rendering.notes
    if supplied.settings.head is not None:
        notes.append(f"Of its outputs, the one audited is {supplied.settings.head}.")
    notes += _reading_notes(supplied, answer)
    if supplied.gives_logits and answer.ndim > 1 and not dataset.is_multiclass:
        notes[-1] += " " + check_softmax(supplied, raw.astype(float), table, sample)
    decoder, decoder_notes = DECODER_FINDERS[dataset.task_spec.family](supplied, frame, answer, table)
    assert isinstance(decoder, BinaryDecoder | MulticlassDecoder)
    own_scores = decoder.own_scores(answer)
    verification.check_row_by_row(
        lambda rows: decoder.own_scores(supplied.scores(rows)),
        frame[:REPEATED],
        own_scores[:REPEATED],
        looseness,
    )
    if supplied.settings.production_scores:
        decoder_notes.append(verification.check_production(supplied, own_scores, table, looseness))
    return answer, decoder, [*notes, *decoder_notes]


def as_media_model(supplied: SuppliedMedia, table: Table, dataset: Dataset) -> Model:
    """Return the Model, which predicts through its `media` and has no `scorer`.

    Sets the media, shape and kind of output of `supplied`. Raises UserError if a check fails. The wrapper may
    also remember two rows, to check its copies by.
    """
    assert dataset.media
    supplied.media = dataset.media
    frame = _frame(dataset.test.places)
    with checking_versions(supplied):
        answer, decoder, notes = _examine(supplied, table, dataset)
    own_scores = decoder.own_scores(answer)
    supplied.remember(frame[:2])
    card = ModelCard(
        name=supplied.settings.name,
        label=supplied.settings.name,
        description=f"a supplied {supplied.adapter.kind}",
        supplied=True,
        reads=dataset.media.column,
        checks=[f"It was called on all {len(frame):,} held-out rows.", *notes, *version_notes(supplied)],
        digests=digests(supplied, dataset, own_scores),
    )
    decisions = decoder.decisions(supplied.labels(frame)) if decoder.decides else np.array([], bool)
    # To the code that serves tables, a row is just its index.
    by_index = replace(dataset, test=replace(dataset.test, x=dataset.test.places[:, None]))
    model = decoder.model(
        VerifiedPredictions(
            Caller(supplied, _IndexFrames({}), decoder), by_index, card, own_scores, decisions
        )
    )
    threshold = model.threshold if isinstance(decoder, BinaryDecoder) else None
    columns = answer.shape[1] if answer.ndim > 1 else 1
    media = SuppliedMediaModel(
        supplied, decoder, threshold, columns, supplied.shape, dataset.test.places, answer
    )
    return replace(model, scorer=None, media=media)


class _IndexFrames(Frames):
    """Builds the one-column frame of row indices that a SuppliedMedia takes."""

    def __call__(self, x: np.ndarray) -> pd.DataFrame:
        return _frame(x)


def _frame(indices: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"index": indices.ravel()})


def _choose_shape(supplied: SuppliedMedia, sample: np.ndarray) -> list[str]:
    """Set `supplied.shape` to an image shape that the model accepts, and return sentences for the model card.

    Its processor's shape is preferred, then the one that it declares (unless it has a preprocess), then the
    images' own, in colour or grey. Shapes are tried on the rows `sample`. Raises UserError if none works, if
    several sizes leave the choice open, or if the rendering is unconfirmed. It also does so if a processor
    comes with a `pixels` setting, or fails `check_processor`. Texts get no shape, only a note on any token
    limit.
    """
    images = supplied.media
    adapter = supplied.adapter
    if not isinstance(images, Images):
        settings = adapter.run(getattr, "tokenizer_settings") if supplied.has_processor else {}
        if settings.get("truncation") and settings.get("max_length"):
            return [f"It reads at most {settings['max_length']:,} tokens of a text."]
        return []
    images.rendering.require_confirmed()
    if supplied.has_processor:
        if supplied.settings.pixels:
            raise UserError("its own image processor scales the pixels. Remove pixels.")
        supplied.shape = shape = Shape(*supplied.read(sample).shape[1:])
        check_processor(supplied, sample)
        return [f"Its own image processor makes each image {shape.width} × {shape.height} pixels."]
    stated = None if supplied.settings.preprocess else _stated_shape(adapter)
    if stated:
        shapes = [stated]
    elif len(images.sizes) > 1 and not images.size:
        raise UserError(
            f"the images come in {len(images.sizes):,} sizes, and nothing shows which it takes. Set it, as "
            f"in image: {{column: {images.column}, size: 224}}."
        )
    else:
        # If the images' own channels fail, try grey for colour or colour for grey.
        shapes = [images.shape, images.shape._replace(channels=4 - images.shape.channels)]
    failures = []
    for shape in shapes:
        supplied.shape = shape
        try:
            supplied.scores(_frame(sample))
        except ModelRaised as error:
            failures.append(error)
        else:
            kind = "colour" if shape.channels == 3 else "grey"
            pixel_handling = (
                f"goes through {supplied.settings.preprocess}"
                if supplied.settings.preprocess
                else scaling.WORDS[supplied.pixels]
            )
            return [
                f"It is given {kind} images of {shape.width} × {shape.height} pixels; "
                f"each pixel {pixel_handling}."
            ]
    raise UserError(
        f"{failures[0]} Set image.size to the size that it takes, or give it a preprocess, which gets images "
        "as N × C × H × W."
    )


def _stated_shape(adapter: Adapter) -> Shape | None:
    """Return the image shape that the model declares, or None unless it fixes every dimension.

    The batch dimension is ignored, and an input with no axis of channels has one channel.
    """
    sizes = adapter.input_shape[1:]
    if len(sizes) == 2:
        sizes = [1, *sizes]
    elif has_channels_last(adapter.input_shape):
        sizes = [sizes[-1], *sizes[:-1]]
    return Shape(*filter(None, sizes)) if len(sizes) == 3 and all(sizes) else None


def _gives_logits(supplied: SuppliedMedia, raw: np.ndarray, table: Table) -> bool:
    """Whether `raw`, the model's output for the held-out rows, holds logits.

    Output that is not float, a decision function, and one number from a plain function with no `label` do
    not. Raises UserError for other output that is not finite, or for probabilities that do not add up to 1,
    unless the model declares independent scores or the study names a `label`.
    """
    adapter = supplied.adapter
    if raw.dtype.kind != "f" or adapter.method == "decision_function":
        return False
    if supplied.label:
        verification.check_finite(supplied.label.column_of(raw), table)
        return label_is_logit(raw, supplied.label, adapter.gives_logits)
    verification.check_finite(raw, table)
    if adapter.gives_logits or adapter.has_independent_scores:
        return adapter.gives_logits
    if raw.ndim == 1:
        return adapter.is_network and not are_probabilities(raw)
    if not are_probabilities(raw):
        return True
    if rows_sum_to_one(raw):
        return False
    raise UserError(
        "it gives a probability for each of several labels, and they do not add up to 1. In a study that is "
        f"not multiclass, name the one to audit under label (init: --label), from 0 to {raw.shape[1] - 1}."
    )


def _reading_notes(supplied: SuppliedMedia, answer: np.ndarray) -> list[str]:
    """Return a sentence for the model card on how the output is read, or none if it is taken as it is."""
    if label := supplied.label:
        reading = (
            "It gives logits. Its scores, and any threshold, are the sigmoid of that one."
            if supplied.gives_logits
            else "Its scores are that output as it stands."
        )
        return [f"Its outputs are read as independent labels, and the one audited is {label}. {reading}"]
    if supplied.gives_logits:
        curve = "sigmoid" if answer.ndim == 1 else "softmax"
        return [f"It gives logits. Its scores, and any threshold, are their {curve}."]
    return []
