"""False and missed leaks, proxies, weak slices and drift.

Each search first runs on a clean table, and states the size that it could have found. That size is then
planted, and a smaller one, which shows whether the stated size is larger than it need be.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from auditfolio.experiments.analyses import slices
from auditfolio.experiments.analyses.robustness import drift
from auditfolio.experiments.analyses.shortcuts.leaks import leaks
from auditfolio.experiments.analyses.shortcuts.proxies import proxies
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.conditions import conditions
from auditfolio.experiments.data.dataset import Rows
from auditfolio.findings import Finding
from benchmarks.validation.audits import Trial, found, opened
from benchmarks.validation.populations import SETTINGS, Risk, draw

# The smaller plant: this part of the stated excess of errors, or the stated AUC less this step.
SMALLER_EXCESS, SMALLER_AUC = 2 / 3, 0.03


def searches(name: str, seed: int) -> Iterator[Trial]:
    setting, rng = SETTINGS[name], np.random.default_rng(seed)
    models, sensitive = {"true": Risk(setting.intercept)}, ["group", "region"]
    audit = opened(draw(setting, rng), models, seed, setting.threshold, id="person", sensitive=sensitive)
    searched, scored = found(audit, None, "shortcuts"), audit.context("true", "slices")
    # The search alone, since deciding what may be published of a slice would take most of the time.
    weak = any(slices.searches_for(scored)[0].weak())
    yield "false alarm: leak, proxy or slice", weak or any(item.verdict == "suspect" for item in searched)
    yield from planted_slice(scored, rng)
    table = audit.context(None, "shortcuts")
    yield from planted_leak(table, _stated(searched, "detectable_leak"), rng)
    yield from planted_proxy(table, _stated(searched, "detectable_proxy"), rng)
    yield from drifts(_split(audit.context("true", "robustness")), rng)


def planted_slice(context: Context[Any], rng: np.random.Generator) -> Iterator[Trial]:
    """In a slice drawn from those of the stated share, right decisions are made wrong."""
    stated = slices.detectable_excess(context, slices.searches_for(context)[0])
    if stated.value is None:
        return
    test, flagged = context.dataset.test, context.model.decisions
    inside = slice_of_share(context, stated.detail.share, rng)
    right = flagged == test.y
    for label, excess in _sizes(stated.value, stated.value * SMALLER_EXCESS):
        spoilt = inside & right & (rng.random(len(test)) < excess / right[inside].mean())
        planted = with_rows(context, test=replace(test, y=test.y ^ spoilt))
        # Only a slice that lies largely in the planted one is a find.
        hits = (inside[rows].mean() >= 1 / 3 for _, rows in slices.searches_for(planted)[0].weak())
        yield f"slice found: {label}", any(hits)


def slice_of_share(context: Context[Any], share: float, rng: np.random.Generator) -> np.ndarray:
    test = context.dataset.test
    answers = np.array([asked.holds(test.x) for asked in conditions(context.dataset.features, test.x, 4)])
    distance = np.abs(answers.astype(np.float32) @ answers.T / len(test) / share - 1)
    return np.asarray(answers[rng.choice(np.argwhere(distance <= max(0.1, distance.min())))].all(axis=0))


def planted_leak(context: Context[Any], stated: Finding | None, rng: np.random.Generator) -> Iterator[Trial]:
    def search(auc: float) -> Iterator[Finding]:
        parts = {name: getattr(context.dataset, name) for name in ("train", "validation", "test")}
        parts = {name: _telling(context, rows, rows.y, auc, rng) for name, rows in parts.items()}
        return leaks(with_rows(context, **parts).dataset, context.inputs, rng)

    return _planted("leak", stated, search)


def planted_proxy(context: Context[Any], stated: Finding | None, rng: np.random.Generator) -> Iterator[Trial]:
    def search(auc: float) -> Iterator[Finding]:
        assert stated
        grouping = next(item for item in context.dataset.groupings if item.name == stated.feature)
        members = grouping.codes == grouping.labels.index(str(stated.group))
        planted = with_rows(context, test=_telling(context, context.dataset.test, members, auc, rng))
        return proxies(planted, grouping)

    return _planted("proxy", stated, search)


def drifts(context: Context[Any], rng: np.random.Generator) -> Iterator[Trial]:
    clean = [*drift.of_columns(context), *drift.of_score(context)]
    yield "false alarm: drift", any(item.verdict == "drifted" for item in clean)

    def of_column(auc: float) -> Iterator[Finding]:
        train, test = (
            _telling(context, rows, np.full(len(rows), is_later), auc, rng)
            for rows, is_later in ((context.dataset.train, False), (context.dataset.test, True))
        )
        return drift.of_columns(with_rows(context, train=train, test=test))

    def of_score(auc: float) -> Iterator[Finding]:
        margins = special.logit(context.model.scores)
        scores = special.expit(margins + _shift(auc) * margins.std())
        return drift.of_score(replace(context, audited=replace(context.model, scores=scores)))

    yield from _planted("drift", _stated(clean, "detectable_drift"), of_column)
    yield from _planted("score_drift", _stated(clean, "detectable_score_drift"), of_score)


def _planted(
    metric: str, stated: Finding | None, search: Callable[[float], Iterator[Finding]]
) -> Iterator[Trial]:
    if stated and stated.value:
        for label, auc in _sizes(stated.value, stated.value - SMALLER_AUC):
            hits = (item.metric == metric and item.verdict for item in search(auc))
            yield f"{metric} found: {label}", any(hits)


def _sizes(stated: float, smaller: float) -> list[tuple[str, float]]:
    return [("stated size", stated), ("smaller", smaller)]


def _stated(findings: list[Finding], metric: str) -> Finding | None:
    return next((item for item in findings if item.metric == metric), None)


def _shift(auc: float) -> float:
    """In standard deviations, between two normal columns that are told apart with this AUC."""
    return float(2**0.5 * special.ndtri(auc))


def _telling(context: Context[Any], rows: Rows, y: np.ndarray, auc: float, rng: np.random.Generator) -> Rows:
    """The last column of unrounded numbers is drawn afresh, once for each person, to tell `y` with this
    AUC."""
    features = context.dataset.features
    index = max(index for index, column in enumerate(features) if not (column.is_category or column.whole))
    people = np.unique(rows.people, return_inverse=True)[1]
    x = rows.x.copy()
    x[:, index] = rng.normal(size=len(rows))[people] + _shift(auc) * y
    return replace(rows, x=x)


def with_rows(context: Context[Any], **parts: Rows) -> Context[Any]:
    return replace(context, dataset=replace(context.dataset, **parts))  # type: ignore[arg-type]


def _split(context: Context[Any]) -> Context[Any]:
    """A quarter of the people stay held out, and the rest become the earlier rows."""
    rows, model = context.dataset.test, context.model
    later = np.unique(rows.people, return_inverse=True)[1] % 4 == 0
    context = replace(context, audited=replace(model, scores=model.scores[later]))
    return with_rows(context, train=rows.take(~later), test=rows.take(later))


TRIALS = {name: partial(searches, name) for name in SETTINGS}
