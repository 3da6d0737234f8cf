"""Shapley values in the output's own units: base + contributions = prediction."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.cases import predictions
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.bins import Bins
from auditfolio.experiments.models.attribution import (
    by_shap,
    contributions,
    drawn_backgrounds,
    pairwise,
    stratified,
)
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.stats.pairs import Pairs
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.details import InState
from auditfolio.specs.settings import WithEffort

BACKGROUND = 100
PERMUTATIONS_PER_CASE = 20
MIN_OVERALL_ROWS = 150
MAX_BINS = 6


def run(context: Context[WithEffort]) -> Result:
    """Return each case's base value, prediction and Shapley values, and then the global summaries.

    With no cases, only the summaries are returned. Raises NotApplicable if the model cannot be called. The
    base is the mean prediction on a background of held-out rows, which all the cases share.
    """
    context.need_model()
    model = context.model
    names = context.dataset.feature_names
    test = context.dataset.test
    whole_model = (context.whole or context).model
    # All classes share one background, so that their bases add up to 1, and each feature's values to 0.
    probabilities = whole_model.held_out if isinstance(whole_model, Classifier) else None
    background = test.x[stratified(model.ranking, BACKGROUND, test.weights, probabilities)]
    base = model.predict(background).mean()
    findings = []
    if context.cases:
        x = np.array([case.x for case in context.cases])
        explain = contributions if model.fast else by_shap
        shapley_values = explain(model, background, x, PERMUTATIONS_PER_CASE, context.seed)
        for case, prediction, values in zip(
            context.cases, predictions(model, context.cases), shapley_values, strict=True
        ):
            findings += [Finding(metric="base", row=case.row, value=base, n=len(background)), prediction]
            findings += [
                Finding(metric="contribution", row=case.row, feature=name, value=value, n=len(background))
                for name, value in zip(names, values, strict=True)
            ]
    return Result([*findings, *_overall(context)])


def _overall(context: Context[WithEffort]) -> Iterator[Finding]:
    """Yield each feature's mean absolute Shapley value, and its mean Shapley value in each bin.

    They are estimated on a sample of the held-out rows. A bin with fewer than MIN_PEOPLE people is left out.
    Each row has its own background, since the error of a shared one would never average out.
    """
    model = context.model
    test = context.dataset.test
    rng = context.rng()
    rows = context.sample(overall_rows(context.settings.effort.rows))
    backgrounds = drawn_backgrounds(model.ranking, BACKGROUND, len(rows), rng, test.weights)
    marginal_contributions = pairwise(model, rows.x, test.x, backgrounds, rng)
    pairs = Pairs(rows.design, test.people[backgrounds])
    for index, column in enumerate(context.dataset.features):
        of_feature = marginal_contributions[:, :, index]
        mean_absolute = pairs.mean(of_feature * np.sign(of_feature.mean(0))).clipped(0, model.output.span)
        yield mean_absolute.finding("mean_absolute", feature=column.name)
        # The mean contribution in each range or level, since a dot for each row would publish the rows.
        bins = Bins.of(column, rows.x[:, index], MAX_BINS)
        codes = bins.codes(rows.x[:, index])
        for code in np.unique(codes):
            within = codes == code
            if rows.design[within].head_count >= MIN_PEOPLE:
                yield pairs.mean(of_feature, within).finding(
                    "mean_contribution",
                    feature=column.name,
                    at=int(code),
                    detail=InState(state=bins.state(code)),
                )


def overall_rows(effort: int) -> int:
    """Return how many rows the global summaries explain, given the setting `effort.rows`."""
    return min(effort, max(MIN_OVERALL_ROWS, effort // 20))
