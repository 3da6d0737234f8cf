"""Turn the arguments that `init` and `audit()` share into a domain's `target` and `models`."""

import re
from pathlib import Path
from typing import Any

from auditfolio.errors import UserError
from auditfolio.results.artifacts import slug
from auditfolio.specs.registry import BASELINES


def column_model(decisions: str | None, scores: str | None, **settings: Any) -> list[dict[str, Any]]:
    """Return a list of one model's settings, or [] if neither column is given.

    The model is named after `decisions`, or else `scores`. Settings that are None are dropped.
    """
    if not (decisions or scores):
        return []
    return [_without_none({"name": decisions or scores, "decisions": decisions, "scores": scores} | settings)]


def named_model(model: str | None, huggingface: str | None, **settings: Any) -> list[dict[str, Any]]:
    """Return a list of one model's settings, or [] if neither is given. `huggingface` takes precedence.

    `model` is a file or `module:name`, and is named after the file's stem or that name, with "supplied" in
    front if a baseline has it. Settings that are None are dropped. A Hugging Face model is named after the
    last part of its path.
    """
    if huggingface:
        return [_without_none({"name": Path(huggingface).name, "huggingface": huggingface} | settings)]
    if not model:
        return []
    if re.fullmatch(r"[\w.]+:[\w.]+", model):
        return [_without_none({"name": _free_name(model.rpartition(":")[2]), "python": model} | settings)]
    return [_without_none({"name": _free_name(Path(model).stem), "file": model} | settings)]


def _free_name(name: str) -> str:
    """Return the name, prefixed with "supplied" if a baseline has it, as for tree.joblib."""
    return f"supplied {name}" if slug(name) in BASELINES else name


def outcome_column(target: dict[str, Any]) -> str | None:
    """Return the column of outcomes or of events that the target's settings name, if any."""
    return target.get("column") or target.get("event")


def target_and_models(target: dict[str, Any], models: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a domain's `target`, without its None values, and its `models` if there are any.

    With no outcome column, `positive` moves to each model that has no `positive_class` of its own. That
    raises UserError for a model that has only scores.
    """
    target = _without_none(target)
    if not outcome_column(target) and "positive" in target:
        positive = target.pop("positive")
        if any(model.get("scores") and not model.get("decisions") for model in models):
            raise UserError("Scores have no positive value. Leave it out, or name a column of decisions.")
        models = [{"positive_class": positive} | model for model in models]
    return {"target": target} | ({"models": models} if models else {})


def _without_none(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}
