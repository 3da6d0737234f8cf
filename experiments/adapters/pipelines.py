"""A Hugging Face pipeline, whose scores must be those that calling it gives."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import UserError
from .base import Adapter
from .huggingface import HuggingFace, as_pictures
from .multilabel import configured_activation
from .pytorch import named_labels


def adapt_pipeline(pipeline: Any, medium: str) -> Adapter:
    """Return the adapter for a pipeline that classifies this medium. Raises UserError for any other.

    A subclass of the text pipeline is accepted, and is called as it is. A subclass of the image pipeline is
    refused.
    """
    standard = f"{medium.capitalize()}ClassificationPipeline"
    if type(pipeline).__name__ == standard:
        return Pipeline(pipeline, medium)
    if medium == "text" and standard in (kind.__name__ for kind in type(pipeline).__mro__):
        return CustomTextPipeline(pipeline)
    raise UserError(
        f"it is a {type(pipeline).__name__}. Supply a pipeline for {medium}-classification, or wrap it in a "
        "function."
    )


class Pipeline(HuggingFace):
    """The pipeline's model is called directly, with the pipeline's settings.

    That is faster, and gives gradients. The audit checks the result against `pipeline_scores`.
    """

    is_pipeline = True

    def __init__(self, pipeline: Any, medium: str) -> None:
        """Take the pipeline's model and settings. The user's pipeline is moved to the CPU, in place.

        Its tokenizer settings override the model's. Raises UserError for a regression model.
        """
        import torch

        processor = pipeline.image_processor if medium == "image" else pipeline.tokenizer
        super().__init__(pipeline.model, medium, processor)
        # Its model is now on the CPU.
        pipeline.device = torch.device("cpu")
        self.pipeline = pipeline
        self.activation = _activation(pipeline)
        self.gives_logits = self.activation == "none"
        self.has_independent_scores = _has_independent_scores(pipeline)
        if medium == "text":
            self.tokenizer_settings = {**self.tokenizer_settings, **_stated_tokenizer_settings(pipeline)}

    @property
    def stated_activation(self) -> str | None:
        return _stated_activation(self.pipeline)

    @property
    def decides(self) -> bool:
        return self.has_independent_scores

    def raw_output(self, rows: Any) -> Any:
        """Return the scores after the pipeline's softmax or sigmoid, or the logits if it applies neither."""
        import torch

        logits = torch.as_tensor(super().raw_output(rows))
        if self.activation == "none":
            return logits.numpy()
        return (logits.sigmoid() if self.activation == "sigmoid" else logits.softmax(1)).numpy()

    def labels(self, rows: Any) -> np.ndarray:
        return _top_labels(self, self.raw_output(rows))


class CustomTextPipeline(Adapter):
    """A subclass of the text classification pipeline. It may change any step, so it is only ever called."""

    def __init__(self, pipeline: Any) -> None:
        """Wrap the pipeline so that it is called as it is. It is not moved to the CPU."""
        super().__init__(pipeline)
        self.kind = f"Hugging Face pipeline ({type(pipeline).__name__})"
        self.method = "__call__"
        self.has_independent_scores = _has_independent_scores(pipeline)

    @property
    def predictor(self) -> Any:
        return self.native.model

    @property
    def stated_activation(self) -> str | None:
        return _stated_activation(self.native)

    @property
    def classes(self) -> list[Any] | None:
        return named_labels(self.native.model)

    @property
    def decides(self) -> bool:
        return self.has_independent_scores

    @property
    def weights(self) -> Any:
        return dict(self.native.model.state_dict())

    def raw_output(self, rows: Any) -> Any:
        return _in_label_order(self.native, self.native(rows, top_k=None))

    def labels(self, rows: Any) -> np.ndarray:
        return _top_labels(self, self.raw_output(rows))


def pipeline_scores(adapter: Any, inputs: list[Any]) -> np.ndarray:
    """What the pipeline itself gives for texts or 8-bit RGB images, of shape (inputs, labels).

    The columns are in the order of the labels' ids. Texts are tokenized with the adapter's settings, so they
    may be truncated.
    """
    pipeline = adapter.pipeline
    if adapter.medium == "image":
        results = pipeline(as_pictures(inputs), top_k=pipeline.model.config.num_labels)
    else:
        results = pipeline(inputs, top_k=None, **adapter.tokenizer_settings)
    return _in_label_order(pipeline, results)


def _stated_tokenizer_settings(pipeline: Any) -> dict[str, Any]:
    """Return the tokenizer's arguments that the pipeline was built with."""
    return {name: value for name, value in pipeline._preprocess_params.items() if value is not None}


def _activation(pipeline: Any) -> str:
    """The name of the function that it applies to the logits: "softmax", "sigmoid" or "none".

    Unless the pipeline was built with one, it is "sigmoid" for a single output or a multi-label model, and
    otherwise "softmax".
    """
    stated = pipeline._postprocess_params.get("function_to_apply")
    if stated is not None:
        return str(getattr(stated, "value", stated)).lower()
    if pipeline.model.config.num_labels == 1:
        return "sigmoid"
    return configured_activation(pipeline.model) or "softmax"


def _stated_activation(pipeline: Any) -> str | None:
    """The function that it applies to the logits, or else the one that its configuration implies, if any."""
    activation = _activation(pipeline)
    return configured_activation(pipeline.model) if activation == "none" else activation


def _has_independent_scores(pipeline: Any) -> bool:
    """Whether each of several labels has a sigmoid of its own."""
    return _activation(pipeline) == "sigmoid" and pipeline.model.config.num_labels > 1


def _in_label_order(pipeline: Any, results: list[list[dict[str, Any]]]) -> np.ndarray:
    """Return a pipeline's results as scores of shape (inputs, labels), in the order of the labels' ids."""
    labels = [label for _, label in sorted(pipeline.model.config.id2label.items())]
    by_label = [{item["label"]: item["score"] for item in result} for result in results]
    return np.array([[scores[label] for label in labels] for scores in by_label])


def _top_labels(adapter: Adapter, scores: np.ndarray) -> np.ndarray:
    """Return each row's class with the highest score, or its index if the classes have no names."""
    return np.asarray(np.array(adapter.classes or range(scores.shape[1]))[scores.argmax(1)])
