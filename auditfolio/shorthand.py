"""The arguments that `init` and `audit()` share, as a domain's `target` and `models`."""

import re
from pathlib import Path
from typing import Any

from auditfolio.errors import UserError
from auditfolio.results.artifacts import slug
from auditfolio.specs.registry import BASELINES


def column_model(decisions: str | None, scores: str | None, **settings: Any) -> list[dict[str, Any]]:
    """The model that these columns stand for, if either is given. It is named after them."""
    if not (decisions or scores):
        return []
    return [_given({"name": decisions or scores, "decisions": decisions, "scores": scores} | settings)]


def named_model(model: str | None, huggingface: str | None, **settings: Any) -> list[dict[str, Any]]:
    """The model in a file, at `module:name` or from Hugging Face, if one is given."""
    if huggingface:
        return [_given({"name": Path(huggingface).name, "huggingface": huggingface} | settings)]
    if model and re.fullmatch(r"[\w.]+:[\w.]+", model):
        return [_given({"name": _free_name(model.rpartition(":")[2]), "python": model} | settings)]
    return [_given({"name": _free_name(Path(model).stem), "file": model} | settings)] if model else []


def _free_name(name: str) -> str:
    """A supplied model cannot take a baseline's name, such as that of tree.joblib."""
    return f"supplied {name}" if slug(name) in BASELINES else name


def spelt_out(target: dict[str, Any], models: list[dict[str, Any]]) -> dict[str, Any]:
    """With no outcome, `positive` can only be a value of the models' decisions."""
    target = _given(target)
    if not target.get("column") and "positive" in target:
        positive = target.pop("positive")
        if any(model.get("scores") and not model.get("decisions") for model in models):
            raise UserError("Scores have no positive value. Leave it out, or name a column of decisions.")
        models = [{"positive_class": positive} | model for model in models]
    return {"target": target} | ({"models": models} if models else {})


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}
