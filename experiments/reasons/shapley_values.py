"""Interventional Shapley values of a row's score against a background, exact where the model allows."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.attribution import BatchWalks, with_shared_permutations
from auditfolio.experiments.models.fast.additive import Additive
from auditfolio.experiments.models.fast.dense import Dense
from auditfolio.experiments.models.fast.forest import Forest
from auditfolio.experiments.models.fast.scorer import FastScorer, Link, Scorer, differs, in_batches
from auditfolio.experiments.models.fast.tree_shapley import tree_shapley
from auditfolio.experiments.models.fast.trees import Unsupported
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.reasons.additive_copy import ROUNDING, AdditiveCopy, Margins, finite_logit

# Exact values cost little more for a large background. Sampled ones cost two permutations per row of it.
BACKGROUND = 1000
SAMPLED_BACKGROUND = 100
# The share of the accepted, nearest to the threshold, who count as borderline.
BORDERLINE = 0.1


@dataclass(frozen=True)
class ShapleyValues:
    """Shapley values of shape (rows, features), positive towards the positive outcome.

    `is_exact` and `units` ("log-odds", "score" or "decision") have shape (rows,).
    """

    values: np.ndarray
    is_exact: np.ndarray
    units: np.ndarray


class _QuickValues(NamedTuple):
    """Shapley values from a stand-in for the model, and a mask of the rows for which they hold."""

    values: np.ndarray
    is_valid: np.ndarray
    are_exact: bool = True


def background_rows(
    favourability: np.ndarray, accepted: np.ndarray, design: Design, against: str
) -> np.ndarray:
    """Return the indices of held-out rows at evenly spaced weighted quantiles of `favourability`.

    There are at most BACKGROUND; under weights there are exactly that many, and rows may repeat.
    `favourability` is the score, signed so that higher is better for the person. `against` chooses among
    "everyone", the "borderline" accepted, or else all accepted rows. Raises UserError if there are none.
    """
    # Shuffled, so that ties do not follow the table's order.
    pool = np.random.default_rng(0).permutation(np.flatnonzero(accepted | (against == "everyone")))
    pool = pool[np.argsort(favourability[pool], kind="stable")]
    if not len(pool):
        raise UserError("The model accepts no held-out row to compare with. Add --against everyone.")
    if against == "borderline":
        pool = pool[: design[pool].quantile(np.arange(len(pool)), BORDERLINE) + 1]
    count = BACKGROUND if design.weights is not None else min(BACKGROUND, len(pool))
    return np.asarray(pool[design[pool].quantile(np.arange(len(pool)), _even_steps(count))])


def _even_steps(count: int) -> np.ndarray:
    """Return the midpoints of `count` equal parts of the interval from 0 to 1."""
    return (np.arange(count) + 0.5) / count


def has_exact_form(model: Model) -> bool:
    """Whether the model is a tree ensemble, additive or linear, and so has exact Shapley values."""
    form = model.fast.form if isinstance(model.fast, FastScorer) else None
    return isinstance(form, Forest | Additive) or (isinstance(form, Dense) and len(form.layers) == 1)


def shapley_values_of(
    model: Model,
    background: np.ndarray,
    x: np.ndarray,
    scores: np.ndarray,
    overruled: np.ndarray,
    additive_unit: str | None = None,
) -> ShapleyValues:
    """Return the Shapley values of the rows `x` against `background`: exact if possible, or else sampled.

    `scores` are the model's own for `x`, and a row whose exact values do not reproduce its score is sampled.
    Values are in log-odds where the model allows. For rows in the mask `overruled`, the decision is explained
    instead, by sampling. With an `additive_unit`, a copy in that unit serves for each row that it reproduces.
    """
    quick_unit = additive_unit or _on_additive_scale(model)[1]
    quick = _QuickValues(np.zeros(x.shape), np.zeros(len(x), bool))
    if isinstance(fast := model.fast, FastScorer) and has_exact_form(model):
        with suppress(Unsupported):
            quick = _from_fast_form(fast, background, x, scores, ROUNDING * model.output.scale)
            # A fast form is proven only on the audited rows. Where it errs, the model itself is sampled.
            model = replace(model, fast=None)
    elif additive_unit:
        quick = _from_additive_copy(model, additive_unit, background, x)
    values = quick.values
    scaled, unit = _on_additive_scale(model)
    decided = _with_scorer(model, lambda rows: deciding(model, rows) * 1.0)
    for explained, rows in ((scaled, ~quick.is_valid & ~overruled), (decided, overruled)):
        if rows.any():
            values[rows] = _sampled(explained, background, x[rows])
    units = np.select([overruled, quick.is_valid], ["decision", quick_unit], unit)
    return ShapleyValues(values, quick.is_valid & ~overruled & quick.are_exact, units)


def _from_fast_form(
    fast: FastScorer, background: np.ndarray, x: np.ndarray, scores: np.ndarray, tolerance: float
) -> _QuickValues:
    """Return exact values, which are valid for the rows whose `scores` they reproduce."""
    base, values = _exact(fast, background, x)
    return _QuickValues(values, np.abs(fast.link(base + values.sum(1)) - scores) <= tolerance)


def _from_additive_copy(model: Model, unit: str, background: np.ndarray, x: np.ndarray) -> _QuickValues:
    """Return the values of an additive copy, which are valid for the rows on whose mixes it agrees."""
    copy = AdditiveCopy.of(Margins.of(model, unit), background, x)
    background_codes, codes = np.split(copy.codes, [len(background)])
    agrees = copy.agrees_along_mixes(background_codes, codes)
    if len(copy.intercept) == 1:
        return _QuickValues(copy.terms[codes, 0] - copy.terms[background_codes, 0].mean(0), agrees)
    # The log-odds of some classes among several are not additive, although each class's margin is.
    values = _sampled(
        _with_scorer(model, copy), background_codes.astype(float), codes.astype(float), copy.walks
    )
    return _QuickValues(values, agrees, are_exact=False)


def deciding(model: Model, x: np.ndarray) -> np.ndarray:
    """Return boolean decisions for `x`, from the model's own `predict` or else by its threshold.

    A score that equals the threshold is positive. The model must have both a `rule` and a `scorer`.
    """
    assert model.rule and model.scorer
    predict = getattr(model.rule, "predict", None)
    return in_batches(predict, x) == 1 if predict else in_batches(model.scorer, x) >= model.threshold


def _exact(fast: FastScorer, background: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the background's mean margin and the exact Shapley values (rows, features), before the link.

    The model must have an exact form (see `has_exact_form`).
    """
    both = np.vstack([background, x])
    encoded = np.ascontiguousarray(fast.encode(both), float)
    owners = _owners(fast, both, encoded)
    encoded_background, encoded_x = np.split(encoded, [len(background)])
    values = np.zeros(x.shape)
    if isinstance(fast.form, Forest):
        values[:, : owners.max() + 1] = tree_shapley(fast.form, owners, encoded_background, encoded_x)
    else:
        weights = fast.form.layers[0][0] if isinstance(fast.form, Dense) else 1
        np.add.at(values.T, owners, (encoded_x - encoded_background.mean(0)).T * weights)
    return fast.slope * fast.form.margins(encoded_background).mean() + fast.intercept, fast.slope * values


def _owners(fast: FastScorer, x: np.ndarray, encoded: np.ndarray) -> np.ndarray:
    """Return the index of the column of `x` behind each encoded column.

    A constant encoded column contributes nothing, so its owner does not matter.
    """
    varied_rows = np.union1d([0], differs(encoded, encoded[0]).argmax(0))
    owners = np.zeros(encoded.shape[1], np.int64)
    for column in range(x.shape[1]):
        changed = np.tile(x[0], (len(varied_rows), 1))
        changed[:, column] = x[varied_rows, column]
        moved = np.asarray(fast.encode(changed), float)
        owners[differs(moved, moved[0]).any(0)] = column
    return owners


def _on_additive_scale(model: Model) -> tuple[Model, str]:
    """Return a model that scores in log-odds where that is possible, and "log-odds" or "score".

    A FastScorer gives its margin, before the link, and the unit is "score" if that link has a floor. Any
    other model is returned unchanged if it has another fast form, does not give probabilities, or scores a
    held-out row at exactly 0 or 1.
    """
    if isinstance(fast := model.fast, FastScorer):
        margin = FastScorer(fast.encode, fast.form, fast.slope, fast.intercept, Link(-np.inf))
        unit = "log-odds" if fast.link.floor is None else "score"
        return replace(_with_scorer(model, margin), fast=margin), unit
    # A forest of votes gives exactly 0 and 1, and would be explained by where we cut those off.
    if fast or model.output.span != 1 or not ((model.scores > 0) & (model.scores < 1)).all():
        return model, "score"
    return _with_scorer(model, lambda x: finite_logit(model.predict(x))), "log-odds"


def _with_scorer(model: Model, scorer: Scorer) -> Model:
    """Return a copy of the model with this scorer, and with no decision rule or fast form."""
    return replace(model, scorer=scorer, rule=None, fast=None)


def _sampled(
    model: Model, background: np.ndarray, x: np.ndarray, walks: BatchWalks | None = None
) -> np.ndarray:
    """Estimate Shapley values (rows, features) by sampling permutations.

    It uses at most SAMPLED_BACKGROUND evenly spaced rows of `background`. Every row gets the same
    permutations, so that its reasons do not depend on who else is in the table. Raises ArithmeticError if the
    values do not add up to the difference in score.
    """
    count = min(SAMPLED_BACKGROUND, len(background))
    chosen = (_even_steps(SAMPLED_BACKGROUND // count * count) * len(background)).astype(int)
    values = with_shared_permutations(model, background[chosen], x, walks)
    expected_sum = model.predict(x) - model.predict(background[chosen]).mean()
    # Near 0 and 1, log-odds magnify a probability's rounding error.
    if not np.allclose(values.sum(1), expected_sum, 100 * ROUNDING, 100 * ROUNDING * model.output.scale):
        raise ArithmeticError("Shapley values do not add up: does the model score a row the same way twice?")
    return values
