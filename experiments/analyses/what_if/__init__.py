"""What the browser needs to rescore a changed case: the model where it may be published, and else curves."""

from contextlib import suppress
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.what_if.export import NoBrowserForm, export, numbers
from auditfolio.experiments.cases import predictions
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.models.classes import ClassChance
from auditfolio.experiments.models.decision import OwnPredict
from auditfolio.experiments.models.fast.scorer import FastScorer
from auditfolio.experiments.models.model import Model
from auditfolio.specs.settings import WithPublish

POINTS = 30
# Every class's page must load the models of all classes, so with more than this it gets curves.
MAX_CLASSES = 6


def run(context: Context[WithPublish]) -> Result:
    context.need_model()
    plot = _for_browser(context, context.model)
    return Result([] if _is_whole(context) else predictions(context.model, context.cases), plot)


def run_on_table(context: Context[WithPublish]) -> Result:
    """The controls, the cases' values, and the readable baselines."""
    people = _people(context)
    baselines = {name: _for_browser(context, model) for name, model in context.baselines.items()}
    if _is_whole(context):
        return Result([], {"baselines": baselines})
    controls = [
        {"values": numbers(points), "cells": [column.cell(point) for point in points]}
        for column, points in zip(context.dataset.features, _grids(context), strict=True)
    ]
    for control, column in zip(controls, context.dataset.features, strict=True):
        control |= {"feature": column.name, "codes": {column.levels[code]: code for code in column.common}}
    return Result([], {"controls": controls, "people": numbers(people), "baselines": baselines})


def _is_whole(context: Context[WithPublish]) -> bool:
    return context.dataset.task == "multiclass"


def _people(context: Context[WithPublish]) -> np.ndarray:
    if not context.cases:
        raise NotApplicable("There is no case to change: no model can be run, or the rows are too few.")
    return np.array([case.x for case in context.cases])


def _grids(context: Context[WithPublish]) -> list[np.ndarray]:
    return [
        grid(column, values, POINTS, context.dataset.test.design)
        for column, values in zip(context.dataset.features, context.dataset.test.x.T, strict=True)
    ]


def _published(model: Model) -> dict[str, Any]:
    """A whole classifier gives its `parts`, once. Some of its classes give only their places among those."""
    fast = model.fast
    if isinstance(fast, FastScorer):
        return {"model": export(fast)}
    if not isinstance(fast, ClassChance) or len(fast.parts) > MAX_CLASSES:
        raise NoBrowserForm("it has no fast form, or too many classes")
    # Also for a class, which needs curves if a part has no browser form.
    parts = [export(part) for part in fast.parts]
    return {"members": list(fast.members)} if fast.members else {"parts": parts}


def _for_browser(context: Context[WithPublish], model: Model) -> dict[str, Any]:
    people = _people(context)
    if context.settings.publish.model and not model.card.supplied:
        with suppress(NoBrowserForm):
            return _published(model)
    if _is_whole(context):
        return {}
    plot: dict[str, Any] = {"scores": model.predict(people).tolist(), "curves": []}
    if isinstance(model.rule, OwnPredict):
        plot |= {"flagged": model.decide(people).tolist(), "flagged_curves": []}
    for index, points in enumerate(_grids(context)):
        curves = model.predict_with(people, index, points) if len(points) else np.empty((0, len(people)))
        plot["curves"].append(curves.T.tolist())
        if isinstance(model.rule, OwnPredict):
            flagged = model.decide_with(people, index, points, curves) if len(points) else curves
            plot["flagged_curves"].append(flagged.T.tolist())
    return plot
