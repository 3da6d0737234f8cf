"""A Hugging Face classifier, with its tokenizer or image processor."""

from __future__ import annotations

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import UserError, quote_error
from .base import Adapter
from .pytorch import Module

# A tokenizer that has no limit states a huge one.
MAX_STATED_LENGTH = 1_000_000
CACHED_MODELS = 8


class HuggingFace(Module):
    """A model with its tokenizer or image processor. One that was named is opened afresh in each process."""

    has_processor = True
    gives_logits = True

    def __init__(self, native: Any, medium: str, processor: Any = None) -> None:
        """Wrap a model, or its name. Raises UserError for a regression model.

        The model is loaded at once. It is put in evaluation mode and moved to the CPU, in place.
        """
        self.medium = medium
        self._processor = processor
        self._revision = _revision(native if isinstance(native, str) else native.name_or_path)
        super().__init__(native)
        self.kind = f"Hugging Face model ({type(self.module).__name__})"
        if getattr(self.module.config, "problem_type", None) == "regression":
            raise UserError(
                "it gives a regression output, and not a class. Wrap it in a function that gives the score "
                "to audit."
            )

    @property
    def module(self) -> Any:
        if isinstance(self.native, str):
            return _pretrained(self.native, self.medium, self._revision)
        return self.native.eval()

    @property
    def processor(self) -> Any:
        """The tokenizer or image processor that was given, or else the one saved under the model's name.

        Raises UserError if none was given and none can be loaded.
        """
        if self._processor is not None:
            return self._processor
        return _processor(self.module.name_or_path, self.medium, self._revision)

    @cached_property
    def pads(self) -> bool:
        """Whether a text keeps its score when it is padded, so that texts can go through it together.

        It is False without a padding token, or if padding goes on the left. Otherwise the model is run on a
        trial text, with and without padding.
        """
        import torch

        if None in (self.processor.pad_token_id, getattr(self.module.config, "pad_token_id", None)):
            return False
        texts = ["a short text", "a text that has a good many more words in it than the other one has"]
        with torch.inference_mode():
            together, alone = (self.module(**self._tokenize(batch)).logits[0] for batch in (texts, texts[:1]))
        tolerance = 0.05 if self.is_half_precision else 1e-4
        return self.processor.padding_side == "right" and together.allclose(alone, tolerance, tolerance)

    @property
    def input_shape(self) -> list[int | None]:
        """A batch size of 1 for a model of texts that cannot be padded. Otherwise empty."""
        return [1] if self.medium == "text" and not self.pads else []

    @cached_property
    def tokenizer_settings(self) -> dict[str, Any]:
        """The arguments of its tokenizer. A text is truncated to the most tokens that the model can read.

        They are empty if neither the tokenizer nor the model states a limit.
        """
        limits = [self.processor.model_max_length, getattr(self.module.config, "max_position_embeddings", 0)]
        for name, layer in self.module.named_modules():
            # RoBERTa and its relatives number their positions from the padding index upwards.
            if name.endswith("position_embeddings") and getattr(layer, "padding_idx", None) is not None:
                limits.append(layer.num_embeddings - layer.padding_idx - 1)
        stated = [int(limit) for limit in limits if limit and 0 < limit < MAX_STATED_LENGTH]
        return {"truncation": True, "max_length": min(stated)} if stated else {}

    def prepare(self, inputs: Any) -> Any:
        """Return the tokenized texts, or the images (from 0 to 1) scaled as the processor would."""
        if self.medium == "text":
            return self._tokenize(inputs)
        black, white = map(inputs.new_tensor, self.extremes)
        return self.cast(black + inputs * (white - black))

    def _tokenize(self, texts: list[str]) -> Any:
        """Return the model's keyword arguments for these texts, as truncated and padded tensors.

        If the tokenizer adds no special tokens, a blank text is replaced by one filler token.
        """
        settings = {**self.tokenizer_settings, "return_tensors": "pt"}
        if settings.get("padding") != "max_length":
            settings["padding"] = len(texts) > 1
        # A decoder adds no token of its own, so it cannot read a text whose words have all been removed.
        if not self.processor.num_special_tokens_to_add():
            filler = self.processor.eos_token or self.processor.unk_token or "."
            texts = [text if text.strip() else filler for text in texts]
        return self.processor(texts, **settings)

    @cached_property
    def extremes(self) -> np.ndarray:
        """The processor's values for black and for white, with shape (2, channels, 1, 1).

        With these we scale images ourselves, since a processor passes on no gradient.
        """
        processed = _processed_images(self, [np.full((64, 64, 3), level, np.uint8) for level in (0, 255)])
        return processed[:, :, processed.shape[2] // 2, processed.shape[3] // 2, None, None]


def resized_images(adapter: Any, images: list[np.ndarray]) -> np.ndarray:
    """8-bit RGB images as its processor resizes and crops them: N × C × H × W, from 0 to 1.

    The result is a float32 array, without the processor's normalisation.
    """
    processed = adapter.processor(
        as_pictures(images), do_rescale=False, do_normalize=False, return_tensors="np"
    )
    return np.asarray(processed["pixel_values"], np.float32) / np.float32(255)


def processing_error(adapter: Any, images: list[np.ndarray]) -> float:
    """The largest difference between the processor's own result and that of resizing and then scaling."""
    black, white = adapter.extremes
    ours = black + resized_images(adapter, images) * (white - black)
    return float(np.abs(ours - _processed_images(adapter, images)).max())


def _processed_images(adapter: HuggingFace, images: list[np.ndarray]) -> np.ndarray:
    """8-bit RGB images as its processor alone makes them ready for the model."""
    return np.asarray(adapter.processor(as_pictures(images), return_tensors="np")["pixel_values"])


def as_pictures(images: list[np.ndarray]) -> list[Any]:
    """Return 8-bit arrays of shape (height, width, channels) as PIL images."""
    from PIL import Image

    return [Image.fromarray(image) for image in images]


def _revision(name: str) -> tuple[tuple[str, int, int], ...]:
    """Return the name, size and time of each file in a model's folder, or nothing for a name on the hub.

    It is part of the caches' keys, since a worker may outlive a change to the files.
    """
    files = sorted(Path(name).iterdir()) if name and Path(name).is_dir() else []
    return tuple(
        (file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()
    )


@lru_cache(maxsize=CACHED_MODELS)
def _pretrained(name: str, medium: str, revision: object) -> Any:
    """Return the classifier of this name or folder, cached. Raises UserError if it is none, or untrained.

    It is loaded in 32-bit floats and in evaluation mode, and its remote code is never run. This also turns
    off the warnings and progress bars of transformers for the whole process.
    """
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kinds = {"image": "AutoModelForImageClassification", "text": "AutoModelForSequenceClassification"}
    dtype_key = "torch_dtype" if transformers.__version__.startswith("4.") else "dtype"
    try:
        model, loading = getattr(transformers, kinds[medium]).from_pretrained(
            name, output_loading_info=True, trust_remote_code=False, **{dtype_key: torch.float32}
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"it cannot be opened as a classifier of {medium}s ({quote_error(error)}). Give its name on the "
            "hub, such as microsoft/resnet-50, or the folder that save_pretrained wrote."
        ) from None
    if loading["missing_keys"]:
        raise UserError(
            "it has no trained classifier, so its decisions would be drawn at random. Name a model that has "
            "been fine-tuned for the task."
        )
    return model.eval()


@lru_cache(maxsize=CACHED_MODELS)
def _processor(name: str, medium: str, revision: object) -> Any:
    """Return the model's image processor or tokenizer, cached. Raises UserError if it has none."""
    import transformers

    kind = transformers.AutoImageProcessor if medium == "image" else transformers.AutoTokenizer
    try:
        processor = kind.from_pretrained(name, trust_remote_code=False)
        # Where it finds no vocabulary, transformers makes a tokenizer that knows no word.
        if medium == "text" and len(processor) <= len(processor.all_special_tokens) + 1:
            raise ValueError("it has no vocabulary")
        return processor
    except (OSError, ValueError, ImportError) as error:
        raise UserError(
            f"its {'image processor' if medium == 'image' else 'tokenizer'} cannot be opened "
            f"({quote_error(error)}). Save it into the model's folder with save_pretrained, or supply a "
            "pipeline."
        ) from None


def from_hub(name: str, folder: Path, medium: str) -> Adapter:
    """The adapter of a classifier, by its name on the hub or its folder.

    A subfolder of `folder` takes precedence over the hub. Raises UserError unless it is a trained
    classifier of this medium.
    """
    if (folder / name).is_dir():
        name = str((folder / name).resolve())
    return HuggingFace(name, medium)
