"""What the browser needs to rescore a changed case: the model where it may be published, and else curves."""

from typing import Any

import numpy as np

from auditfolio.experiments.analyses.case import Case, NotApplicable, Result
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.export import export, numbers
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.people import predictions

POINTS = 30


def run(case: Case) -> Result:
    case.need_model()
    plot = _for_browser(case, case.model)
    return Result(predictions(case.model, case.subjects), plot)


def run_on_data(case: Case) -> Result:
    """The controls, the cases' values, and the readable baselines."""
    people = _people(case)
    controls = [
        {"values": numbers(points), "cells": [column.cell(point) for point in points]}
        for column, points in zip(case.dataset.features, _grids(case), strict=True)
    ]
    for control, column in zip(controls, case.dataset.features, strict=True):
        control |= {"feature": column.name, "codes": {column.levels[code]: code for code in column.common}}
    baselines = {name: _for_browser(case, model) for name, model in case.baselines.items()}
    return Result([], {"controls": controls, "people": numbers(people), "baselines": baselines})


def _people(case: Case) -> np.ndarray:
    if not case.subjects:
        raise NotApplicable("There is no case to change: only scores were supplied, or the rows are too few.")
    return np.array([subject.x for subject in case.subjects])


def _grids(case: Case) -> list[np.ndarray]:
    return [
        grid(column, values, POINTS)
        for column, values in zip(case.dataset.features, case.dataset.test.x.T, strict=True)
    ]


def _for_browser(case: Case, model: Model) -> dict[str, Any]:
    people = _people(case)
    if case.settings.publish.model and model.fast and not model.card.supplied:
        return {"model": export(model.fast)}
    plot: dict[str, Any] = {"scores": model.predict(people).tolist(), "curves": []}
    if model.decider:
        plot |= {"flagged": model.decide(people).tolist(), "flagged_curves": []}
    for place, points in enumerate(_grids(case)):
        curves = model.predict_with(people, place, points) if len(points) else np.empty((0, len(people)))
        plot["curves"].append(curves.T.tolist())
        if model.decider:
            flagged = model.decide_with(people, place, points, curves) if len(points) else curves
            plot["flagged_curves"].append(flagged.T.tolist())
    return plot
