"""False and missed leaks, weak slices and drift for amounts and classes, and under weights.

The model is the truth, so every alarm on a clean table is false. An amount's noise is skewed, and grows with
it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from auditfolio.experiments.analyses import slices
from auditfolio.experiments.analyses.robustness import drift
from auditfolio.experiments.analyses.shortcuts.leaks import leaks
from auditfolio.experiments.context import Context
from auditfolio.experiments.models.decision import Threshold
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier, classifier
from auditfolio.experiments.models.output import regression_output
from auditfolio.results.artifacts import ModelCard
from benchmarks.validation.audits import Trial, opened
from benchmarks.validation.searches import slice_of_share, with_rows

FEATURES = ["a", "b", "c", "d", "e"]


def _mean(x: np.ndarray) -> np.ndarray:
    return np.asarray(100 * np.exp(0.4 * x[:, 0] + 0.3 * x[:, 1]))


def _chances(x: np.ndarray) -> np.ndarray:
    return np.asarray(
        special.softmax(np.column_stack([x[:, 0], x[:, 1], -x[:, 0], 0.5 * x[:, 2] - 1]), axis=1)
    )


def _chance(x: np.ndarray) -> np.ndarray:
    return _chances(x)[:, 0]


def _audited(task: str, rows: int, weighted: bool, seed: int) -> Context[Any]:
    rng = np.random.default_rng([seed, rows])
    x = rng.normal(size=(rows, len(FEATURES)))
    classes = (rng.random((rows, 1)) > _chances(x).cumsum(1)).sum(1)
    y = {
        "regression": _mean(x) * rng.gamma(16, 1 / 16, rows),
        "multiclass": np.array(list("PQRS"))[classes],
        "binary": classes == 0,
    }[task]
    table = pd.DataFrame(x, columns=FEATURES).assign(y=y, score=y)
    domain: dict[str, Any] = {
        "target": {"column": "y"} | ({} if task == "binary" else {"task": task}),
        "features": FEATURES,
    }
    if weighted:
        table, domain["weights"] = table.assign(w=rng.lognormal(0.3 * x[:, 0], 0.6)), "w"
    # A column stands in for the model until the table is read.
    domain["models"] = [{"name": "true", "scores" if task == "regression" else "decisions": "score"}]
    context = opened(table, {}, seed, **domain).context("true", "slices")
    dataset, inputs = context.dataset, tuple(FEATURES)
    card = ModelCard(
        name="true", label="true", description="", supplied=False, is_probability=task != "regression"
    )
    if task == "multiclass":
        order = ["PQRS".index(level) for level in dataset.outcome.levels]
        model: Model = classifier(
            card, inputs, _chances(dataset.test.x)[:, order], lambda x: _chances(x)[:, order]
        )
    elif task == "regression":
        model = Model(card, _mean, None, inputs, _mean(dataset.test.x), output=regression_output(dataset))
    else:
        model = Model(card, _chance, Threshold(0.5), inputs, _chance(dataset.test.x))
    return replace(context, audited=model)


def searches(task: str, rows: int, weighted: bool, seed: int) -> Iterator[Trial]:
    context, rng = _audited(task, rows, weighted, seed), np.random.default_rng(seed)
    suspect = any(item.metric == "leak" for item in leaks(context.dataset, context.inputs, rng))
    yield "false alarm: leak", suspect
    searched = slices.searches_for(context)
    yield "false alarm: slice", any(any(search.weak()) for search in searched)
    for search in searched[-2:]:
        yield from _planted_slice(context, slices.detectable_excess(context, search), rng)
    yield "false alarm: drift", any(item.verdict == "drifted" for item in _drifts(context))


def _planted_slice(context: Context[Any], stated: Any, rng: np.random.Generator) -> Iterator[Trial]:
    """Errors of the stated size, in a slice drawn from those of the stated share."""
    if stated.value is None:
        return
    test, model = context.dataset.test, context.model
    inside = slice_of_share(context, stated.detail.share, rng)
    if stated.metric == "detectable_bias":
        y = test.y - stated.value * inside
    elif stated.metric == "detectable_mae":
        errors = test.y - model.scores
        y = test.y + inside * errors * stated.value / test.design[inside].mean(np.abs(errors[inside]))
    else:
        right = model.decisions == test.y
        spoilt = (
            inside & right & (rng.random(len(test)) < stated.value / test.design[inside].mean(right[inside]))
        )
        y = np.where(spoilt, test.y == 0, test.y)
    planted = slices.searches_for(with_rows(context, test=replace(test, y=y)))
    hits = (inside[rows].mean() >= 1 / 3 for search in planted for _, rows in search.weak())
    yield f"slice found: {stated.metric}", any(hits)


def _drifts(context: Context[Any]) -> list[Any]:
    """Half of the rows become the earlier ones."""
    rows, model = context.dataset.test, context.model
    later = np.arange(len(rows)) % 2 == 0
    if isinstance(model, Classifier):
        model = classifier(model.card, model.inputs, model.held_out[later], model.scorer.all)
    else:
        model = replace(model, scores=model.scores[later])
    earlier = rows.take(~later)
    context = with_rows(
        replace(context, audited=model), train=earlier, validation=earlier, test=rows.take(later)
    )
    return [*drift.of_columns(context), *drift.of_score(context)]


TRIALS = {
    "amount, 500 rows": partial(searches, "regression", 500, False),
    "amount, 4,000 rows": partial(searches, "regression", 4000, False),
    "amount, 4,000 weighted rows": partial(searches, "regression", 4000, True),
    "four classes, 4,000 rows": partial(searches, "multiclass", 4000, False),
    "four classes, 4,000 weighted rows": partial(searches, "multiclass", 4000, True),
    "yes or no, 4,000 weighted rows": partial(searches, "binary", 4000, True),
}
