"""Pass images or texts to a model in the form that it takes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ...errors import UserError
from ..user_code import import_named
from .base import Adapter
from .pytorch import Module

# For each scale of pixels: what is subtracted from each channel, and what it is then divided by.
PIXELS = {
    "0-1": ((0.0,), (1.0,)),
    "0-255": ((0.0,), (1 / 255,)),
    "signed": ((0.5,), (0.5,)),
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
}


class InputForm(NamedTuple):
    """What the study says of a model's inputs."""

    medium: str
    # A key of PIXELS.
    pixels: str
    # The user's function, as "module:name", and the folder in which it is sought.
    preprocess: str | None
    folder: Path


def call_on_media(adapter: Adapter, method: str, inputs: Any, form: InputForm) -> Any:
    """Call the adapter's method on a list of texts, or on images as N × C × H × W from 0 to 1."""
    return getattr(adapter, method)(model_input(adapter, inputs, form))


def model_input(adapter: Adapter, inputs: Any, form: InputForm) -> Any:
    """Return the images or texts in the form that the model is called with.

    Images are first rescaled to `form.pixels`. The study's `preprocess`, if there is one, then replaces all
    other preparation, such as tokenizing or moving the channels. A tensor of images keeps its gradient.
    """
    if form.medium == "image":
        inputs = _rescaled(inputs, form.pixels, as_tensor=isinstance(adapter, Module))
    if form.preprocess:
        return import_named(form.preprocess, form.folder)(inputs)
    if isinstance(adapter, Module):
        return adapter.prepare(inputs)
    return _in_stated_layout(adapter, inputs) if form.medium == "image" else _as_stated_texts(adapter, inputs)


def has_channels_last(input_shape: list[int | None]) -> bool:
    """Whether a stated input shape is N × H × W × C, with 1 or 3 channels."""
    return len(input_shape) == 4 and input_shape[1] not in (1, 3) and input_shape[3] in (1, 3)


def _rescaled(images: Any, pixels: str, as_tensor: bool) -> Any:
    """Return images from 0 to 1 on the scale `pixels`, as a new array or tensor that the model may change.

    The images are N × C × H × W, and `pixels` is a key of PIXELS. With `as_tensor`, an array becomes a torch
    tensor.
    """
    import numpy as np

    centre, spread = (np.array(part, np.float32).reshape(-1, 1, 1) for part in PIXELS[pixels])
    if as_tensor:
        import torch

        images, centre, spread = map(torch.as_tensor, (images, centre, spread))
    return images * 255 if pixels == "0-255" else (images - centre) / spread


def _in_stated_layout(adapter: Adapter, images: Any) -> Any:
    """Return N × C × H × W images in the layout that the model states, by default the same.

    A scikit-learn model, or one with a 2-D input, gets each image flattened in H × W × C order. One with a
    3-D input gets only the first channel. For a model that takes bytes, the values are rounded and clipped to
    0 to 255.
    """
    shape = adapter.input_shape
    if adapter.takes_bytes:
        images = images.round().clip(0, 255)
    if hasattr(adapter.native, "n_features_in_") or len(shape) == 2:
        return images.transpose(0, 2, 3, 1).reshape(len(images), -1)
    if len(shape) == 3:
        return images[:, 0]
    return images.transpose(0, 2, 3, 1) if has_channels_last(shape) else images


def _as_stated_texts(adapter: Adapter, texts: list[str]) -> Any:
    """Return the list, or a table for a model that names its one column. Raises UserError for several."""
    names = adapter.names
    if len(names) > 1:
        raise UserError(
            f"it reads several columns ({', '.join(names[:6])}), and a study of texts gives it only the "
            "text. Remove the key text, to audit it as a model of the table."
        )
    if not names:
        return texts
    from .transport import table_of

    return table_of({names[0]: texts})
