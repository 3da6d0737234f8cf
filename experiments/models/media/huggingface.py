"""A Hugging Face classifier, with its tokenizer or image processor."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.data.media.pixels import as_picture
from auditfolio.experiments.models.media.module import Module
from auditfolio.experiments.models.supplied.adapters import Adapter
from auditfolio.extras import require


class HuggingFace(Module):
    """A model with its tokenizer or image processor. One that was named is opened afresh in each process."""

    def __init__(self, native: Any, medium: str, processor: Any = None) -> None:
        super().__init__(native)
        self.medium, self._processor = medium, processor
        self.kind = f"Hugging Face model ({type(self.module).__name__})"
        if getattr(self.module.config, "problem_type", None) in ("multi_label_classification", "regression"):
            raise UserError(
                "it gives several labels or an amount, and not one class. Wrap it in a function that gives "
                "the chance of the label to audit."
            )

    @property
    def module(self) -> Any:
        return _pretrained(self.native, self.medium) if isinstance(self.native, str) else self.native.eval()

    @property
    def processor(self) -> Any:
        if self._processor is not None:
            return self._processor
        return _processor(self.module.name_or_path, self.medium)

    @property
    def pads(self) -> bool:
        """Whether texts of unlike length can go through it together."""
        marks = self.processor.pad_token_id, getattr(self.module.config, "pad_token_id", None)
        return None not in marks and self.processor.padding_side == "right"

    @property
    def sizes(self) -> list[Any]:
        return [1] if self.medium == "text" and not self.pads else []

    @property
    def longest(self) -> int:
        """The most tokens that it reads."""
        return int(
            min(self.processor.model_max_length, getattr(self.module.config, "max_position_embeddings", 512))
        )

    def framed(self, decoded: list[np.ndarray]) -> np.ndarray:
        """Resized and cropped by its own processor, from 0 to 1."""
        pictures = [as_picture(pixels) for pixels in decoded]
        made = self.processor(pictures, do_rescale=False, do_normalize=False, return_tensors="np")
        return np.asarray(made["pixel_values"], np.float32) / np.float32(255)

    def prepare(self, inputs: Any) -> Any:
        if self.medium == "text":
            return self.processor(
                inputs, padding=len(inputs) > 1, truncation=True, max_length=self.longest, return_tensors="pt"
            )
        black, white = map(inputs.new_tensor, self._extremes)
        return self.cast(black + inputs * (white - black))

    def processed(self, decoded: list[np.ndarray]) -> np.ndarray:
        """By its own processor alone."""
        return np.asarray(self.processor(list(map(as_picture, decoded)), return_tensors="np")["pixel_values"])

    @cached_property
    def _extremes(self) -> np.ndarray:
        """What its processor makes of black and of white, in each channel. Processors differ in how they get
        there, and pass on no gradient."""
        made = self.processed([np.full((64, 64, 3), level, np.uint8) for level in (0, 255)])
        return made[:, :, made.shape[2] // 2, made.shape[3] // 2, None, None]


@cache
def _pretrained(name: str, medium: str) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    kinds = {"image": "AutoModelForImageClassification", "text": "AutoModelForSequenceClassification"}
    try:
        model, loading = getattr(transformers, kinds[medium]).from_pretrained(
            name, output_loading_info=True, trust_remote_code=False, dtype="float32"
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


@cache
def _processor(name: str, medium: str) -> Any:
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
    require(["torch", "transformers"], "a Hugging Face model")
    if (folder / name).is_dir():
        # Its files may have changed since this process last opened it.
        _pretrained.cache_clear()
        _processor.cache_clear()
        name = str((folder / name).resolve())
    return HuggingFace(name, medium)
