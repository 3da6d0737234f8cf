"""Hand images or texts to a supplied model in the form that it takes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.huggingface import HuggingFace
from auditfolio.experiments.models.media.module import Module
from auditfolio.experiments.models.supplied.adapters import Adapter, Onnx, adapt
from auditfolio.study import ModelSettings

# Texts of like length go through a network together, about this many characters at a time.
BATCH_CHARACTERS = 6000


def adapt_media(native: Any, settings: ModelSettings, medium: str) -> Adapter:
    libraries = {kind.__module__.partition(".")[0] for kind in type(native).__mro__}
    if "transformers" in libraries and hasattr(native, "task"):
        if type(native).__name__ not in ("ImageClassificationPipeline", "TextClassificationPipeline"):
            raise UserError(f"it is a {type(native).__name__}. Supply one for {medium}-classification.")
        return HuggingFace(
            native.model, medium, native.image_processor if medium == "image" else native.tokenizer
        )
    if "transformers" in libraries and not settings.preprocess:
        return HuggingFace(native, medium)
    if "torch" in libraries and hasattr(native, "named_modules"):
        return Module(native)
    if isinstance(native, dict):
        raise UserError(
            "it holds only weights, and not the network. Load them into the network in a module beside the "
            'study, and name that under python, as in "scoring:model".'
        )
    return adapt(native, settings)


def _sizes(adapter: Adapter) -> list[int | None]:
    """Of its input, as far as its file states them."""
    sizes = adapter.inputs[0][2] if isinstance(adapter, Onnx) else getattr(adapter, "sizes", [])
    return [size if isinstance(size, int) and size > 0 else None for size in sizes]


def fixed_batch(adapter: Adapter) -> int | None:
    """How many inputs it must be given at a time, if that is fixed."""
    return next(iter(_sizes(adapter)), None)


def takes_bytes(adapter: Adapter) -> bool:
    return isinstance(adapter, Onnx) and adapter.inputs[0][1] == "tensor(uint8)"


def _has_channels_last(adapter: Adapter) -> bool:
    sizes = _sizes(adapter)
    return len(sizes) == 4 and sizes[1] not in (1, 3) and sizes[3] in (1, 3)


def stated_shape(adapter: Adapter) -> Shape | None:
    """Of the images that it takes, if its file fixes that."""
    sizes = _sizes(adapter)[1:]
    sizes = (
        [1, *sizes] if len(sizes) == 2 else [sizes[-1], *sizes[:-1]] if _has_channels_last(adapter) else sizes
    )
    return Shape(*filter(None, sizes)) if len(sizes) == 3 and all(sizes) else None


def handed_images(adapter: Adapter, images: np.ndarray) -> Any:
    """In the layout that the model states."""
    images = images.round().clip(0, 255) if takes_bytes(adapter) else images
    if hasattr(adapter.native, "n_features_in_") or len(_sizes(adapter)) == 2:
        return images.transpose(0, 2, 3, 1).reshape(len(images), -1)
    if len(_sizes(adapter)) == 3:
        return images[:, 0]
    return images.transpose(0, 2, 3, 1) if _has_channels_last(adapter) else images


def handed_texts(adapter: Adapter, texts: list[str]) -> Any:
    """A list; or a frame, for a model that names its one column."""
    if len(adapter.names) > 1:
        raise UserError(
            f"it reads several columns ({', '.join(adapter.names[:6])}), and a study of texts hands it only "
            "the text. Remove the key text, to audit it as a model of the table."
        )
    return pd.DataFrame({adapter.names[0]: texts}) if adapter.names else texts


def by_length(answer: Callable[[list[str]], np.ndarray], texts: list[str]) -> np.ndarray:
    """A network pads a batch to its longest text, so like lengths go together."""
    order, batches = np.argsort(list(map(len, texts)), kind="stable"), [list[str]()]
    for place in order.tolist():
        if batches[-1] and (len(batches[-1]) + 1) * len(texts[place]) > BATCH_CHARACTERS:
            batches.append([])
        batches[-1].append(texts[place])
    return np.concatenate(list(map(answer, batches)))[np.argsort(order)]


def by_count(answer: Callable[[Any], np.ndarray], inputs: Any, count: int) -> np.ndarray:
    """The last batch is filled up with the first inputs."""
    places = np.arange(-(-len(inputs) // count) * count).reshape(-1, count) % len(inputs)
    parts = (
        [inputs[place] for place in batch] if isinstance(inputs, list) else inputs[batch] for batch in places
    )
    return np.concatenate(list(map(answer, parts)))[: len(inputs)]
