"""Hold a user's model of images or texts, and call it on rows or on changed inputs."""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from auditfolio.errors import UserError, log_is_public, quote_error
from auditfolio.experiments.data.media import Images, Media
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media import adapters
from auditfolio.experiments.models.media.huggingface import HuggingFace, from_hub
from auditfolio.experiments.models.media.model import Inputs, batches
from auditfolio.experiments.models.media.module import Module
from auditfolio.experiments.models.supplied.adapters import Adapter, Onnx
from auditfolio.experiments.models.supplied.carrier import ModelRaised, Supplied
from auditfolio.experiments.models.supplied.files import open_model
from auditfolio.experiments.user_code import USER_FAULTS, import_named
from auditfolio.study import ModelSettings

# What is subtracted from each channel, and what it is then divided by.
PIXELS = {
    "0-1": ((0.0,), (1.0,)),
    "0-255": ((0.0,), (1 / 255,)),
    "signed": ((0.5,), (0.5,)),
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
}


class SuppliedMedia(Supplied):
    """Its frames have one column, of the places of rows."""

    def __init__(self, settings: ModelSettings, folder: Path, medium: str) -> None:
        self.medium = medium
        super().__init__(settings, folder)
        self.is_module = isinstance(self.adapter, Module)
        # These four are set once the table has been read, and the model tried.
        self.media: Media
        self.shape: Shape | None = None
        self.pixels: str = settings.pixels or ("0-255" if adapters.takes_bytes(self.adapter) else "0-1")
        self.gives_logits = False

    def open(self) -> Adapter:
        if self.settings.huggingface:
            return from_hub(self.settings.huggingface, self.folder, self.medium)
        return open_model(self.settings, self.folder, partial(adapters.adapt_media, medium=self.medium))

    @cached_property
    def preprocess(self) -> Callable[[Any], Any] | None:
        return import_named(self.settings.preprocess, self.folder) if self.settings.preprocess else None

    @property
    def has_processor(self) -> bool:
        """Its own library frames and scales its inputs."""
        return isinstance(self.adapter, HuggingFace) and not self.settings.preprocess

    @property
    def fixed_batch(self) -> int | None:
        is_unknown = isinstance(self.adapter, HuggingFace) and not self.has_processor
        return None if is_unknown else adapters.fixed_batch(self.adapter)

    def read(self, places: np.ndarray) -> Inputs:
        if not isinstance(self.media, Images):
            return self.media.read(places)
        if isinstance(self.adapter, HuggingFace) and self.has_processor:
            # One at a time, since they may be large before they are resized.
            framed = [self.adapter.framed([self.media.decoded(place)]) for place in places]
            if len({image.shape[1:] for image in framed} | {self.shape or framed[0].shape[1:]}) > 1:
                raise UserError(
                    "its image processor leaves the images in several sizes. Set image.size, and give it a "
                    "preprocess."
                )
            return np.concatenate(framed)
        assert self.shape
        return self.media.read(places, self.shape)

    def handed(self, inputs: Any) -> Any:
        """What the model is called with. A tensor of images keeps its gradient."""
        adapter = self.adapter
        if self.medium == "image":
            centre, spread = (np.array(part, np.float32).reshape(-1, 1, 1) for part in PIXELS[self.pixels])
            if self.is_module:
                import torch

                inputs, centre, spread = map(torch.as_tensor, (inputs, centre, spread))
            # A new array, which the model is free to change.
            inputs = inputs * 255 if self.pixels == "0-255" else (inputs - centre) / spread
        if self.preprocess:
            return self.preprocess(inputs)
        if isinstance(adapter, Module):
            return adapter.prepare(inputs)
        return (adapters.handed_images if self.medium == "image" else adapters.handed_texts)(adapter, inputs)

    def answer(self, inputs: Inputs) -> np.ndarray:
        """For a batch: chances, or whatever else the model gives that is no logit."""
        return self.as_chances(self.ask(self.adapter.scores, inputs))

    def as_chances(self, answer: np.ndarray) -> np.ndarray:
        if not self.gives_logits:
            return answer
        return np.asarray(expit(answer) if answer.ndim == 1 else softmax(answer.astype(float), axis=1))

    def ask(self, method: Callable[[Any], np.ndarray], inputs: Inputs) -> np.ndarray:
        adapter = self.adapter

        def call(batch: Inputs) -> np.ndarray:
            try:
                # A warning can quote a text.
                with warnings.catch_warnings(action="ignore" if log_is_public() else None):
                    answer = method(self.handed(batch))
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
            return adapters.by_count(call, inputs, self.fixed_batch)
        is_padded = self.medium == "text" and isinstance(adapter, Module | Onnx)
        return adapters.by_length(call, inputs) if is_padded else call(inputs)

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        return self._over(self.answer, frame)

    def labels(self, frame: pd.DataFrame) -> np.ndarray:
        return self._over(partial(self.ask, self.adapter.labels), frame)

    def column_names(self, frame: pd.DataFrame) -> list[Any]:
        return self.adapter.column_names(self.handed(self.read(_places(frame).repeat(self.fixed_batch or 1))))

    def _over(self, answer: Callable[[Inputs], np.ndarray], frame: pd.DataFrame) -> np.ndarray:
        return np.concatenate([answer(self.read(batch)) for batch in batches(_places(frame), self.shape)])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "preprocess"}


def _places(frame: pd.DataFrame) -> np.ndarray:
    return frame.iloc[:, 0].to_numpy(int)
