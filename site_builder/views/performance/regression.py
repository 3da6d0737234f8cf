"""Regression performance: MAE, RMSE, R² and bias, overall and by band of predictions."""

from collections.abc import Iterator, Mapping

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import by_prediction
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import SUMMARY, UNSOUND
from auditfolio.site_builder.results import ANY, Results, grouped, position, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance import coverage
from auditfolio.site_builder.views.performance.alarms import flattered
from auditfolio.site_builder.views.performance.tables import captioned
from auditfolio.specs.analyses.performance import Constant
from auditfolio.specs.tasks import tasks_of

# A bias is sizeable from this share of the target's standard deviation, the size of a notable drift.
SIZEABLE_BIAS = 0.1
# A model is hardly better than guessing the average if it saves less than this share of that error.
MIN_ERROR_SAVED = 0.035


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence or two on a published MAE, RMSE, R² or bias, or on a figure of one band.

    The overall MAE, RMSE and R² are compared with predicting the mean. Raises KeyError for other metrics.
    """
    model = words.model(finding.model)
    if isinstance(finding.detail, Constant):
        name = "a mean absolute error" if finding.metric == "mae" else "a root mean squared error"
        return (
            f"{model} has {name} of {words.size.full(finding)}, where predicting "
            f"the mean gives {_baseline_error(finding, words)}."
        )
    if finding.metric == "r2":
        return f"{model} has an R² of {DECIMAL.full(finding)}, where predicting the mean gives 0."
    if finding.metric == "r2_without_outliers":
        return (
            f"A few extreme rows dominate the R² and the errors of {model}. Without them its R² is "
            f"{DECIMAL.full(finding)}."
        )
    if finding.metric == "bias":
        return f"The bias of {model} (predicted minus actual) is {words.change.full(finding)}."
    name, style = {
        "band_outcome": ("the actual mean", words.output),
        "band_bias": ("the bias (predicted minus actual)", words.change),
        "band_mae": ("the mean absolute error", words.size),
    }[finding.metric]
    return f"Where {model} predicts about {_band_position(finding, words)}, {name} is {style.full(finding)}."


def _baseline_error(finding: Finding, words: Words) -> str:
    """Format the error of always predicting the mean, with the same decimals as the finding."""
    return words.size.number(finding.detail.constant, words.size.decimals(finding))


def _band_position(finding: Finding, words: Words) -> str:
    """Format the prediction at which the finding's band lies."""
    return words.output.between([position(finding)])


def exhibits(results: Results) -> dict[str, Evidence | None]:
    """Return the evidence for the summary, by name."""
    return {"measure": captioned(overview(results))}


def summary(results: Results, shown: Mapping[str, Evidence | None]) -> Claim:
    """Return the claim that compares the models' MAE with that of guessing the mean.

    If some models are hardly better than that, or worse, it is about those alone. It quotes the largest
    error. If no MAE is published, it says that the errors are withheld.
    """
    words = results.words
    errors = largest_first(results.find("mae", value=ANY))
    if not errors:
        return Claim("The errors are withheld.", f"They are {WHY_WITHHELD}.", (), shown, SUMMARY)
    if poor := [error for error in errors if _error_saved(error) < MIN_ERROR_SAVED]:
        errors = poor
        predicate = "have errors about as large as guessing the average, or larger"
    else:
        saved = PERCENT.between(map(_error_saved, errors), 0)
        predicate = f"have {saved} less error than simply guessing the average"
    worst = errors[0]
    who = words.opening(worst.model) if len(words.domain.models) > 1 else "It"
    if len(errors) > 1:
        who = f"The least accurate of them, {words.model(worst.model)},"
    text = (
        f"{who} is off by {words.size.value(worst)}{words.size.unit} on average (mean "
        f"absolute error). Guessing the average is off by {_baseline_error(worst, words)}{words.size.unit}."
    )
    return Claim(subject(words, errors).does(predicate), text, errors, shown, SUMMARY)


def _error_saved(error: Finding[Constant]) -> float:
    """Return the share by which the error is smaller than that of always predicting the mean.

    It is negative for a larger error, and 0 if predicting the mean has no error.
    """
    return 1 - error.figure / error.detail.constant if error.detail.constant else 0


def caveats(results: Results) -> Iterator[Claim]:
    """Yield the claims on bias, on outliers, and on the prediction intervals, where they apply.

    Only a bias that is a problem, or is sizeable and significant, is claimed. There is a claim for each
    direction, and gross biases get their own. Outliers are claimed if a model has a published R² without
    them.
    """
    words = results.words
    shown = exhibits(results)
    kinds = grouped(largest_first(_biases(results)), lambda bias: (_direction(bias), is_problem(bias)))
    for (direction, is_gross), found in kinds.items():
        title = subject(words, found).does(f"predict {'far ' if is_gross else ''}{direction} on average")
        model = words.model(found[0].model)
        if found[0].withheld:
            text = f"The bias of {model} is {WHY_WITHHELD}."
        else:
            text = f"The predictions of {model} are {_bias_phrase(found[0], words)} (bias)."
        action = "Correct the bias before you use the predictions."
        yield Claim(title, text, found, shown, UNSOUND if is_gross else SUMMARY, action=action)
    if typical := results.find("r2_without_outliers", value=ANY):
        quoted = typical[0]
        overall = results.find("r2", model=quoted.model)[0]
        text = (
            f"The R² of {words.model(quoted.model)} is {DECIMAL.value(overall)} with them, and "
            f"{DECIMAL.value(quoted)} without."
        )
        # Its verdict has a claim of its own.
        found = [quoted.updated(verdict=None)]
        yield Claim("A few extreme rows dominate the error figures.", text, found, shown, SUMMARY - 0.05)
    yield from coverage.claims(results)


def _biases(results: Results) -> list[Finding]:
    """Return each bias that is a problem, or is both sizeable and significant.

    Sizeable means at least SIZEABLE_BIAS of the target's standard deviation.
    """
    least = SIZEABLE_BIAS * (results.words.domain.counts.spread or 0)
    return [
        item
        for item in results.find("bias")
        if is_problem(item) or (size(item) >= least and not item.interval[0] <= 0 <= item.interval[1])
    ]


def _direction(bias: Finding) -> str:
    """Return "too high" or "too low", or both if the bias is withheld."""
    if bias.value is None:
        return "too high or too low"
    return "too high" if bias.value > 0 else "too low"


def _bias_phrase(bias: Finding, words: Words) -> str:
    """Return a known bias as a phrase, such as "3.2 too high"."""
    return f"{words.size.span([bias], size=True)} {_direction(bias)}"


def overview(results: Results) -> Table:
    """Return a table of the main metrics, with a column for each model.

    The rows are MAE, RMSE, R² with and without outliers, bias and selection rate, where some model has them.
    MAE and RMSE note the error of predicting the mean, and MAE the share of it that is saved.
    """
    words = results.words
    unit = results.words.change_unit
    rows = {
        "mae": (f"Mean absolute error (MAE), in {unit}", words.size),
        "rmse": (f"Root mean squared error (RMSE), in {unit}", words.size),
        "r2": ("Variance explained (R²; the mean gives 0)", DECIMAL),
        "r2_without_outliers": ("R² without the few extreme rows", DECIMAL),
        "bias": (f"Bias (predicted minus actual), in {unit}", words.change),
        "selection_rate": (f"Predicted {words.positive}", PERCENT),
    }

    def show(finding: Finding) -> Entry:
        baseline = (
            f"predicting the mean: {_baseline_error(finding, words)}"
            if isinstance(finding.detail, Constant)
            else ""
        )
        is_compared = baseline and finding.metric == "mae" and finding.value is not None
        saved = _error_saved(finding) if is_compared else 0
        gain = f"{PERCENT.number(saved, 0)} less than that" if saved >= MIN_ERROR_SAVED else ""
        return entry(finding, rows[finding.metric][1], baseline, gain)

    return side_by_side(results, results.find(*rows), lambda finding: rows[finding.metric][0], show)


def charts(results: Results) -> dict[str, Chart]:
    """Return charts of the true mean, the bias and the MAE by band of predictions, keyed by name.

    There are none if each model has only one band. The keys are "predicted-against-real", "residuals" and
    "error-size". The titles count the bands that match, and name the largest clear bias and the largest MAE.
    """
    words = results.words
    unit = results.words.change_unit
    real, biases, errors = (results.find(name) for name in ("band_outcome", "band_bias", "band_mae"))
    if len(real) <= len(results.models):
        return {}
    apart = [item for item in biases if not item.interval[0] <= 0 <= item.interval[1]]
    agree = (
        f"Predictions match the actual mean, within its interval, in {len(real) - len(apart)} of {len(real)} "
        "bands. The dashed line is a perfect match"
    )
    leans = "No band of predictions is clearly too high or too low"
    if worst := max(apart, key=size, default=None):
        leans = (
            f"Predictions near {_band_position(worst, words)} have the largest clear bias: "
            f"{words.size.span([worst], size=True)} too "
            f"{'high' if worst.figure > 0 else 'low'} ({words.model(worst.model)})"
        )
    largest = max(errors, key=size)
    widest = (
        f"The mean absolute error is largest, at {words.size.span([largest])}, for predictions near "
        f"{_band_position(largest, words)} ({words.model(largest.model)})"
    )
    return {
        "predicted-against-real": by_prediction(
            results, real, words.output, agree, f"actual mean, in {unit}", slope=1
        ),
        "residuals": by_prediction(
            results, biases, words.change, leans, f"predicted minus actual, in {unit}"
        ),
        "error-size": by_prediction(results, errors, words.size, widest, f"mean absolute error, in {unit}"),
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
    """Return the scorecard cell for the model's MAE, with the badge of its R².

    Its notes give the baseline and any sizeable bias, or else a warning if the model may have seen these
    rows. A withheld MAE has only that warning.
    """
    words = results.words
    error, r2 = results.find("mae", "r2", model=model)
    if error.withheld:
        return flattered(results, model, Entry(words.size.value(error), verdict=badge(r2)))
    leans = (
        f"runs {_bias_phrase(bias, words)}" for bias in _biases(results) if bias.model == model and bias.value
    )
    notes = (f"predicting the mean: {_baseline_error(error, words)}", *leans)
    return flattered(
        results, model, Entry(words.size.value(error) + words.size.unit, notes, badge(r2), finding=error)
    )


SCORECARD = [Question("How far off is it on average? (MAE)", _mae_cell, tasks=tasks_of("regression"))]
