"""Wrap a user's model of images or texts, so that it can be called on rows or on altered inputs."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from auditfolio.errors import UserError, log_is_public, quote_error
from auditfolio.experiments.adapters.base import fixed_batches
from auditfolio.experiments.adapters.huggingface import resized_images
from auditfolio.experiments.adapters.media import InputForm, call_on_media, model_input
from auditfolio.experiments.adapters.pytorch import Module
from auditfolio.experiments.data.media import Images, Media
from auditfolio.experiments.data.media.pixels import Shape, as_rgb_bytes
from auditfolio.experiments.models.media.model import Inputs, batches, gathered
from auditfolio.experiments.models.supplied.wrapper import ModelRaised, Supplied
from auditfolio.experiments.progress import Progress
from auditfolio.experiments.user_code import USER_FAULTS
from auditfolio.study import ModelSettings

# Texts of similar length go through a network together, about this many characters at a time.
BATCH_CHARACTERS = 6000
# More padding than this many characters costs more than another call does.
MAX_PADDING = 300


@dataclass(frozen=True)
class Label:
    """The output to audit, among the independent outputs of a multi-label model."""

    index: int
    name: str | None
    # Whether the model's own `predict` gives a decision for each label.
    has_decisions: bool

    def __str__(self) -> str:
        return f"{self.index} ({self.name})" if self.name else str(self.index)

    def column_of(self, outputs: np.ndarray) -> np.ndarray:
        """Return this label's value for each row of the model's output."""
        return outputs.reshape(len(outputs), -1)[:, self.index]


class SuppliedMedia(Supplied):
    """A Supplied model of images or texts. Its frames have one column, which holds the rows' indices."""

    def __init__(self, settings: ModelSettings, folder: Path, medium: str) -> None:
        """Load the model as `Supplied` does. `media` is unset, and `shape` is None, until the model is tried.

        Unless the study sets the pixel scale, it is 0-255 for a model that takes bytes, and otherwise 0-1.
        """
        self.medium = medium
        super().__init__(settings, folder)
        # Whether it is a PyTorch module in this process.
        self.is_module = isinstance(self.adapter, Module)
        # These five are set once the table has been read, and the model tried.
        self.media: Media
        self.shape: Shape | None = None
        self.pixels: str = settings.pixels or ("0-255" if self.adapter.takes_bytes else "0-1")
        self.gives_logits = False
        self.label: Label | None = None

    @property
    def classes(self) -> list[Any] | None:
        """The class label of each column of `scores`. One label of a multi-label model has no classes."""
        return super().classes if self.settings.label is None else None

    @property
    def decides(self) -> bool:
        return self.label.has_decisions if self.label else super().decides

    @property
    def has_processor(self) -> bool:
        """Whether the model's own image processor or tokenizer prepares its inputs."""
        return self.adapter.has_processor and not self.settings.preprocess

    @property
    def fixed_batch(self) -> int | None:
        """The batch size that the model requires, or None if it takes any."""
        is_unknown = self.adapter.has_processor and not self.has_processor
        return None if is_unknown else next(iter(self.adapter.input_shape), None)

    @property
    def _form(self) -> InputForm:
        return InputForm(self.medium, self.pixels, self.settings.preprocess, self.folder)

    def read(self, places: np.ndarray) -> Inputs:
        """Return the texts of these rows, or their images resized for the model.

        Raises UserError if its own image processor leaves them in several sizes.
        """
        if not isinstance(self.media, Images):
            return self.media.read(places)
        if self.has_processor:
            # One at a time, since they may be large before they are resized.
            images = (as_rgb_bytes(self.media.decoded(index)) for index in places)
            resized = [self.adapter.run(resized_images, [image]) for image in images]
            if len({image.shape[1:] for image in resized} | {self.shape or resized[0].shape[1:]}) > 1:
                raise UserError(
                    "its image processor leaves the images in several sizes. Set image.size, and give it a "
                    "preprocess."
                )
            return np.concatenate(resized)
        assert self.shape
        return self.media.read(places, self.shape)

    def as_input(self, inputs: Any) -> Any:
        """Return the inputs as a model in this process takes them. A tensor of images keeps its gradient."""
        return model_input(self.adapter, inputs, self._form)

    def answer(self, inputs: Inputs) -> np.ndarray:
        """Return the model's output for a batch, as `as_probabilities` leaves it."""
        return self.as_probabilities(self.ask("scores", inputs))

    def decide(self, inputs: Inputs) -> np.ndarray:
        """Return the output of the model's own `predict` for a batch; with a `label`, only that column."""
        predicted = self.ask("labels", inputs)
        return self.label.column_of(predicted).astype(int) if self.label else predicted

    def as_probabilities(self, answer: np.ndarray) -> np.ndarray:
        """Return the raw output, or its column for any `label`, with logits turned into probabilities.

        One logit goes through the sigmoid, and several through the softmax.
        """
        if self.label:
            answer = self.label.column_of(answer)
        if not self.gives_logits:
            return answer
        return np.asarray(expit(answer) if answer.ndim == 1 else softmax(answer.astype(float), axis=1))

    def ask(self, method: Literal["scores", "labels"], inputs: Inputs) -> np.ndarray:
        """Return the raw output of the adapter's `method`, called in batches that suit the model.

        Raises ModelRaised if the model fails, and UserError for output of a wrong shape. The result has one
        value or one flat row for each input, in the order of `inputs`.
        """
        adapter = self.adapter

        def call(batch: Inputs) -> np.ndarray:
            try:
                # A warning can quote a text.
                with warnings.catch_warnings(action="ignore" if log_is_public() else None):
                    answer = np.asarray(adapter.run(call_on_media, method, batch, self._form))
            except UserError:
                raise
            except USER_FAULTS as error:
                given = f"images of shape {tuple(batch.shape)}" if self.shape else "a list of texts"
                raise ModelRaised(f"it raised {quote_error(error)} when given {given}.") from error
            if (
                answer.ndim == 0
                or len(answer) != len(batch)
                or sum(size > 1 for size in answer.shape[1:]) > 1
            ):
                raise UserError(
                    f"it gave the shape {answer.shape} for {len(batch)} inputs. It must give a score for "
                    "each."
                )
            return answer.reshape(len(batch), -1) if answer.size > len(batch) else answer.ravel()

        if self.fixed_batch:
            return _by_count(call, inputs, self.fixed_batch)
        is_padded = self.medium == "text" and adapter.is_network
        return by_length(call, inputs) if is_padded else call(inputs)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self._over(self.answer, frame)

    def raw_scores(self, frame: pd.DataFrame) -> np.ndarray:
        """Return every column of the model's output for the rows in `frame`, with logits left as they are."""
        return self._over(partial(self.ask, "scores"), frame)

    def labels(self, frame: pd.DataFrame) -> np.ndarray:
        return self._over(self.decide, frame)

    def column_names(self, frame: pd.DataFrame) -> list[Any]:
        return self.names_of_columns(_places(frame))

    def names_of_columns(self, places: np.ndarray) -> list[Any]:
        """Return the names in the model's output for one row, if that is a DataFrame or the like."""
        inputs = self.read(places.repeat(self.fixed_batch or 1))
        return list(self.adapter.run(call_on_media, "column_names", inputs, self._form))

    def _over(self, predict: Callable[[Inputs], np.ndarray], frame: pd.DataFrame) -> np.ndarray:
        """Return the output of `predict` for the rows in `frame`, whose inputs are loaded in batches."""
        parts = list(batches(_places(frame), self.shape))
        progress = Progress(f"{self.settings.name}, scoring the rows", len(parts))

        def output_of(batch: np.ndarray) -> np.ndarray:
            output = predict(self.read(batch))
            progress.advance()
            return output

        return gathered(map(output_of, parts), np.concatenate)


def _places(frame: pd.DataFrame) -> np.ndarray:
    return frame.iloc[:, 0].to_numpy(int)


def by_length(predict: Callable[[list[str]], np.ndarray], texts: list[str]) -> np.ndarray:
    """Return the output of `predict` in the order of `texts`, batched by length to reduce padding."""
    order = np.argsort(list(map(len, texts)), kind="stable")
    groups: list[list[str]] = [[]]
    characters = 0
    for text in (texts[index] for index in order.tolist()):
        padded = (len(groups[-1]) + 1) * len(text)
        characters += len(text)
        if groups[-1] and (padded > BATCH_CHARACTERS or padded - characters > MAX_PADDING):
            groups.append([])
            characters = len(text)
        groups[-1].append(text)
    return np.concatenate(list(map(predict, groups)))[np.argsort(order)]


def _by_count(predict: Callable[[Inputs], np.ndarray], inputs: Inputs, count: int) -> np.ndarray:
    """Return the output of `predict`, called on batches of exactly `count` inputs; the last is padded."""
    parts = (
        [inputs[index] for index in batch] if isinstance(inputs, list) else inputs[batch]
        for batch in fixed_batches(len(inputs), count)
    )
    return np.concatenate(list(map(predict, parts)))[: len(inputs)]
