"""Data for the what-if tool: the model itself if it may be published, and otherwise ICE curves."""

from contextlib import suppress

import numpy as np

from auditfolio.experiments.analyses.what_if.export import NoBrowserForm, export, numbers
from auditfolio.experiments.cases import predictions
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.points import grid
from auditfolio.experiments.models.decision import OwnPredict
from auditfolio.experiments.models.fast.scorer import FastScorer
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import ClassProbability
from auditfolio.specs.plots.what_if import Control, WhatIfPlot, WhatIfTablePlot
from auditfolio.specs.settings import WithPublish

GRID_POINTS = 30
# Every class's page must load the models of all classes, so with more than this it gets curves.
MAX_CLASSES = 6


def run(context: Context[WithPublish]) -> Result:
    """Return the cases' predictions, and what the browser needs to rescore a changed case.

    A whole multiclass model gives no predictions. Raises NotApplicable if there are no cases, or the model
    cannot be called.
    """
    context.need_model()
    plot = _for_browser(context, context.model)
    return Result([] if _is_whole_classifier(context) else predictions(context.model, context.cases), plot)


def run_on_table(context: Context[WithPublish]) -> Result:
    """Return the tool's controls, the cases' feature values, and the interpretable baselines.

    A whole multiclass run gives only the baselines. Raises NotApplicable if there are no cases. The result
    has only a plot, and no findings.
    """
    cases = _case_values(context)
    baselines = {name: _for_browser(context, model) for name, model in context.baselines.items()}
    if _is_whole_classifier(context):
        return Result([], WhatIfTablePlot(baselines=baselines))
    controls = [
        Control(
            values=numbers(points),
            cells=[column.cell(point) for point in points],
            feature=column.name,
            codes={column.levels[code]: code for code in column.common},
        )
        for column, points in zip(context.dataset.features, _grids(context), strict=True)
    ]
    return Result([], WhatIfTablePlot(controls=controls, people=numbers(cases), baselines=baselines))


def _is_whole_classifier(context: Context[WithPublish]) -> bool:
    """Whether this run is for a whole multiclass model, rather than for one class or another task."""
    return context.dataset.is_multiclass


def _case_values(context: Context[WithPublish]) -> np.ndarray:
    """Return the cases' values, of shape (cases, features). Raises NotApplicable if there are no cases."""
    if not context.cases:
        raise NotApplicable("There is no case to change: no model can be run, or there are too few rows.")
    return np.array([case.x for case in context.cases])


def _grids(context: Context[WithPublish]) -> list[np.ndarray]:
    """Return the values that each feature's control offers.

    There is one array for each feature, from its held-out values, and it may be empty.
    """
    return [
        grid(column, values, GRID_POINTS, context.dataset.test.design)
        for column, values in zip(context.dataset.features, context.dataset.test.x.T, strict=True)
    ]


def _published(model: Model) -> WhatIfPlot:
    """Return the model as JSON for the browser.

    A whole multiclass model gives its `parts`, once. A set of its classes gives only their indices in those,
    as `members`. Raises NoBrowserForm if the model or any part cannot be exported, or if there are more than
    MAX_CLASSES classes.
    """
    fast = model.fast
    if isinstance(fast, FastScorer):
        return WhatIfPlot(model=export(fast))
    if not isinstance(fast, ClassProbability) or len(fast.parts) > MAX_CLASSES:
        raise NoBrowserForm("it has no fast form, or too many classes")
    # Also for a class, which needs curves if a part has no browser form.
    parts = [export(part) for part in fast.parts]
    return WhatIfPlot(members=list(fast.members)) if fast.members else WhatIfPlot(parts=parts)


def _for_browser(context: Context[WithPublish], model: Model) -> WhatIfPlot:
    """Return the exported model if it may be published, and otherwise each case's score and ICE curves.

    A supplied model, or one with no browser form, is never exported. The curves are indexed by feature, case
    and grid point. A model that decides by its own `predict` also gives its decisions along them. A whole
    multiclass model that is not exported gives an empty plot. Raises NotApplicable if there are no cases.
    """
    cases = _case_values(context)
    if context.settings.publish.model and not model.card.supplied:
        with suppress(NoBrowserForm):
            return _published(model)
    if _is_whole_classifier(context):
        return WhatIfPlot()
    plot = WhatIfPlot(scores=model.predict(cases).tolist(), curves=[])
    if isinstance(model.rule, OwnPredict):
        plot["flagged"] = model.decide(cases).tolist()
        plot["flagged_curves"] = []
    for index, points in enumerate(_grids(context)):
        curves = model.predict_with(cases, index, points) if len(points) else np.empty((0, len(cases)))
        plot["curves"].append(curves.T.tolist())
        if isinstance(model.rule, OwnPredict):
            flagged = model.decide_with(cases, index, points, curves) if len(points) else curves.astype(bool)
            plot["flagged_curves"].append(flagged.T.tolist())
    return plot
