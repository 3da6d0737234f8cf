"""Read what a model states about its outputs: their names, and whether each has a sigmoid of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# The attributes in which a model may name its outputs. TorchXRayVision uses `pathologies`.
NAME_ATTRIBUTES = ("id2label", "pathologies", "classes_", "classes", "class_names", "label_names", "labels")
ACTIVATIONS = {"multi_label_classification": "sigmoid", "single_label_classification": "softmax"}


def configured_activation(model: Any) -> str | None:
    """Return "sigmoid" or "softmax" if the `problem_type` of a Hugging Face configuration implies one."""
    return ACTIVATIONS.get(str(getattr(getattr(model, "config", None), "problem_type", None)))


def output_names(adapter: Any, count: int) -> list[str]:
    """Return the names of the model's `count` outputs in order, or an empty list if it states none.

    They come from the first of NAME_ATTRIBUTES, on the model or else on its `config`, that has `count` names.
    """
    model = adapter.predictor
    for owner in (model, getattr(model, "config", None)):
        for attribute in NAME_ATTRIBUTES:
            names = _as_names(getattr(owner, attribute, None))
            if len(names) == count:
                return names
    return []


def _as_names(stated: Any) -> list[str]:
    """Return the names in a sequence, or in a mapping from index to name. Anything else holds none."""
    if hasattr(stated, "tolist"):
        stated = stated.tolist()
    if isinstance(stated, Mapping):
        by_index = {str(index): name for index, name in stated.items()}
        stated = [by_index.get(str(index)) for index in range(len(by_index))]
    if not isinstance(stated, (list, tuple)) or not all(isinstance(name, (str, int)) for name in stated):
        return []
    return [str(name) for name in stated]
