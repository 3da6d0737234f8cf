"""Regression performance: MAE, RMSE, R² and bias, overall and by band of predictions."""

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import by_prediction
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, grouped, position, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance.alarms import flattered
from auditfolio.specs.analyses.performance import Constant
from auditfolio.specs.tasks import tasks_of
from auditfolio.verdicts import VerdictName

# A bias is sizeable from this share of the target's standard deviation, the size of a notable drift.
SIZEABLE_BIAS = 0.1
AGAINST_GUESSING: dict[VerdictName, str] = {
    "suspect": "surely worse",
    "inconclusive": "not shown to be better",
}


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if isinstance(finding.detail, Constant):
        name = "an average error" if finding.metric == "mae" else "a root mean squared error"
        return (
            f"{model} has {name} of {words.size.full(finding)}, where predicting "
            f"the mean gives {_baseline_error(finding, words)}."
        )
    if finding.metric == "r2":
        return f"{model} has an R² of {DECIMAL.full(finding)}, where predicting the mean gives 0."
    if finding.metric == "r2_without_outliers":
        return (
            f"A few extreme rows dominate the R² and the mean errors of {model}. Without them its R² is "
            f"{DECIMAL.full(finding)}."
        )
    if finding.metric == "bias":
        return f"On average, the prediction of {model} less the real amount is {words.change.full(finding)}."
    name, style = {
        "band_outcome": ("the real mean", words.output),
        "band_bias": ("the prediction less the real amount", words.change),
        "band_mae": ("the average error", words.size),
    }[finding.metric]
    return f"Where {model} predicts about {_band_position(finding, words)}, {name} is {style.full(finding)}."


def _baseline_error(finding: Finding, words: Words) -> str:
    """Format the error of always predicting the mean, with the same decimals as the finding."""
    return words.size.number(finding.detail.constant, words.size.decimals(finding))


def _band_position(finding: Finding, words: Words) -> str:
    """Format the prediction at which the finding's band lies."""
    return words.output.between([position(finding)])


def sentences(results: Results) -> list[str]:
    """Return a sentence on the MAE, followed by any on outliers and on an R² no better than guessing."""
    words = results.words
    errors = results.find("mae", value=ANY)
    if not errors:
        return [f"The errors are {WHY_WITHHELD}."]
    found = [
        f"Predictions are off by {words.across(words.size, errors)} on average, against "
        f"{_baseline_error(errors[0], words)} for guessing the mean."
    ]
    if typical := results.find("r2_without_outliers", value=ANY):
        everyone = words.across(DECIMAL, results.find("r2"))
        found.append(
            f"A few extreme rows dominate: R² is {everyone} with them, and "
            f"{words.across(DECIMAL, typical)} without."
        )
    for verdict, how in AGAINST_GUESSING.items():
        if weak := results.find("r2", verdict=verdict):
            return [
                *found,
                f"R² is {how} than guessing for {words.models(item.model for item in weak)}.",
            ]
    return found


def _biases(results: Results) -> list[Finding]:
    """Return the biases that are sizeable and whose intervals exclude zero."""
    least = SIZEABLE_BIAS * (results.words.domain.counts.spread or 0)
    found = results.find("bias", value=ANY)
    return [item for item in found if size(item) >= least and not item.interval[0] <= 0 <= item.interval[1]]


def _bias_phrase(bias: Finding, words: Words) -> str:
    """Return a bias as a phrase, such as "3.2 too high"."""
    return f"{words.size.span([bias], size=True)} too {'high' if bias.figure > 0 else 'low'}"


def leaning(results: Results) -> str:
    """Return a clause about any significant, sizeable bias, or an empty string if there is none."""
    words = results.words
    found = _biases(results)
    ways = grouped(found, lambda bias: "high" if bias.figure > 0 else "low")
    if len(ways) == 1 and len(found) == len(results.models):
        return f"They run {words.across(words.size, found, size=True)} too {min(ways)}"
    worst = [max(group, key=size) for group in ways.values()]
    return " and ".join(f"{words.model(bias.model)} runs {_bias_phrase(bias, words)}" for bias in worst)


def overview(results: Results) -> Table:
    """Return a table of the main metrics, with a column for each model."""
    words = results.words
    unit = results.words.change_unit
    rows = {
        "mae": (f"Average error (MAE), in {unit}", words.size),
        "rmse": (f"Root mean squared error (RMSE), in {unit}", words.size),
        "r2": ("Variance explained (R²; the mean gives 0)", DECIMAL),
        "r2_without_outliers": ("R² without the few extreme rows", DECIMAL),
        "bias": (f"Predicted less real (bias), in {unit}", words.change),
        "selection_rate": (f"Predicted {words.positive}", PERCENT),
    }

    def show(finding: Finding) -> Entry:
        baseline = (
            f"guessing the mean: {_baseline_error(finding, words)}"
            if isinstance(finding.detail, Constant)
            else ""
        )
        return entry(finding, rows[finding.metric][1], baseline)

    return side_by_side(results, results.find(*rows), lambda finding: rows[finding.metric][0], show)


def charts(results: Results) -> dict[str, Chart]:
    """Return charts of the true mean, the bias and the MAE by band of predictions, keyed by name.

    There are none if each model has only one band.
    """
    words = results.words
    unit = results.words.change_unit
    real, biases, errors = (results.find(name) for name in ("band_outcome", "band_bias", "band_mae"))
    if len(real) <= len(results.models):
        return {}
    apart = [item for item in biases if not item.interval[0] <= 0 <= item.interval[1]]
    agree = (
        f"Predictions match the real mean, within its interval, in {len(real) - len(apart)} of {len(real)} "
        "bands; the dashed line is a perfect match"
    )
    leans = "No band of predictions is clearly too high or too low"
    if worst := max(apart, key=size, default=None):
        leans = (
            f"Predictions near {_band_position(worst, words)} lean furthest: "
            f"{words.size.between([size(worst)])} too "
            f"{'high' if worst.figure > 0 else 'low'} ({words.model(worst.model)})"
        )
    largest = max(errors, key=size)
    widest = (
        f"The average error is largest, at {words.size.between([largest.figure])}, for predictions near "
        f"{_band_position(largest, words)} ({words.model(largest.model)})"
    )
    return {
        "predicted-against-real": by_prediction(
            results, real, words.output, agree, f"real mean, in {unit}", slope=1
        ),
        "residuals": by_prediction(results, biases, words.change, leans, f"predicted less real, in {unit}"),
        "error-size": by_prediction(results, errors, words.size, widest, f"average error, in {unit}"),
    }


def sketch(r2: Finding, results: Results) -> Sketch | None:
    """Return bars for the model's RMSE and that of predicting the mean, or None if the RMSE is unknown."""
    words = results.words
    error = results.one("rmse", model=r2.model, value=ANY)
    if error is None:
        return None
    return against(
        f"RMSE, in {words.change_unit}{among(error, results)}",
        words.size,
        (words.model(r2.model), error.figure),
        ("the mean", error.detail.constant),
    )


def _mae_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's MAE, with a note on any bias."""
    words = results.words
    error, r2 = results.find("mae", "r2", model=model)
    if error.withheld:
        return Entry(words.size.value(error), verdict=badge(r2))
    leans = (f"runs {_bias_phrase(bias, words)}" for bias in _biases(results) if bias.model == model)
    notes = (f"guessing the mean: {_baseline_error(error, words)}", *leans)
    return flattered(
        results, model, Entry(words.size.value(error) + words.size.unit, notes, badge(r2), finding=error)
    )


SCORECARD = [Question("How far off is it, on average?", _mae_cell, tasks=tasks_of("regression"))]
