"""Call a supplied model of images or texts as its library's users do."""

import re
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.data.media.pixels import Shape, as_picture
from auditfolio.experiments.models.supplied.adapters import Adapter, Onnx, adapt
from auditfolio.study import ModelSettings

# Texts of like length go through a network together, about this many characters at a time.
BATCH_CHARACTERS = 6000


def need_library(library: str, who: str) -> None:
    if not find_spec(library):
        raise UserError(
            f"{who} needs {library}, which comes with the extra [torch]. In a clone of auditfolio, run pip "
            'install ".[torch]".'
        )


class Module(Adapter):
    """A PyTorch module."""

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.kind, self.method = f"PyTorch module ({type(native).__name__})", "forward"

    @property
    def module(self) -> Any:
        try:
            return self.native.eval()
        # An exported program is fixed in the mode that it was exported in.
        except NotImplementedError:
            return self.native

    @property
    def classes(self) -> list[Any] | None:
        labels = getattr(getattr(self.module, "config", None), "id2label", None) or {}
        names = [labels[place] for place in sorted(labels)]
        return super().classes if all(re.fullmatch(r"LABEL_\d+", name) for name in names) else names

    def prepare(self, inputs: Any) -> Any:
        """What the model's own library does to the inputs, if the study names no `preprocess`."""
        return inputs

    def answer(self, rows: Any) -> Any:
        import torch

        from auditfolio.experiments.models.media.network import forward

        with torch.inference_mode():
            return forward(self.module, rows).double().numpy()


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
        return self._processor or _processor(self.module.name_or_path, self.medium)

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
        processor = self.processor
        if self.medium == "text":
            return processor(
                inputs, padding=True, truncation=True, max_length=self.longest, return_tensors="pt"
            )
        scaled = inputs * (255 * (processor.rescale_factor if processor.do_rescale else 1))
        if not processor.do_normalize:
            return scaled
        mean, spread = (
            inputs.new_tensor(part).reshape(-1, 1, 1) for part in (processor.image_mean, processor.image_std)
        )
        return (scaled - mean) / spread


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
        return kind.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"its {'image processor' if medium == 'image' else 'tokenizer'} cannot be opened "
            f"({quote_error(error)}). Save it into the model's folder with save_pretrained, or name a "
            "preprocess."
        ) from None


def from_hub(name: str, folder: Path, medium: str) -> Adapter:
    for library in ("torch", "transformers"):
        need_library(library, "a Hugging Face model")
    if (folder / name).is_dir():
        # Its files may have changed since this process last opened it.
        _pretrained.cache_clear()
        _processor.cache_clear()
        name = str((folder / name).resolve())
    return HuggingFace(name, medium)


def adapt_media(native: Any, settings: ModelSettings, medium: str) -> Adapter:
    libraries = {kind.__module__.partition(".")[0] for kind in type(native).__mro__}
    if "transformers" in libraries and hasattr(native, "task"):
        return HuggingFace(
            native.model, medium, native.image_processor if medium == "image" else native.tokenizer
        )
    if "transformers" in libraries and not settings.preprocess:
        return HuggingFace(native, medium)
    if "torch" in sys.modules and isinstance(native, sys.modules["torch"].nn.Module):
        return Module(native)
    if isinstance(native, dict):
        raise UserError(
            "it holds only weights, and not the network. Load them into the network in a module beside the "
            'study, and name that under python, as in "scoring:model".'
        )
    return adapt(native, settings)


def stated_shape(adapter: Adapter) -> tuple[Shape, bool] | None:
    """Of an ONNX graph whose input has a fixed size: that, and whether its channels come last."""
    sizes = adapter.inputs[0][2][1:] if isinstance(adapter, Onnx) else []
    if len(sizes) != 3 or not all(isinstance(size, int) for size in sizes):
        return None
    are_last = sizes[0] not in (1, 3)
    return Shape(*(np.roll(sizes, 1).tolist() if are_last else sizes)), are_last


def handed_images(adapter: Adapter, images: np.ndarray) -> Any:
    """In the layout that the model states."""
    stated = stated_shape(adapter)
    is_flat = hasattr(adapter.native, "n_features_in_") or (
        isinstance(adapter, Onnx) and len(adapter.inputs[0][2]) == 2
    )
    if is_flat:
        return images.transpose(0, 2, 3, 1).reshape(len(images), -1)
    return images.transpose(0, 2, 3, 1) if stated and stated[1] else images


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
