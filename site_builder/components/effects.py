"""Chart and describe one feature's effect on the output, as in partial dependence or ALE."""

from collections.abc import Sequence
from statistics import fmean

from auditfolio.findings import MISSING, Cell, Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import dependence
from auditfolio.site_builder.components.leaders import some_models
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import Style
from auditfolio.site_builder.text.words import Words

# A curve is flat if it spans less than this share of the output's scale (half a point of probability).
FLAT = 0.005
# A curve runs one way if its ends are apart by this share of its whole span.
ONE_WAY = 0.7
STILL = "barely moves"

# Each model's figure at each value, in the values' order.
Curves = dict[str | None, dict[Cell | None, float]]


def effect_chart(
    results: Results, findings: Sequence[Finding], method: str, y_title: str, style: Style
) -> Chart | None:
    """Return one feature's small-multiple chart, titled with the method and the effect's direction."""
    return dependence(results, findings, f"{method}: {direction(results.words, findings)}", y_title, style)


def output_title(words: Words) -> str:
    """Return the name of the model's output, with any unit, as an axis title."""
    return words.quantity + (f", in{words.output.unit}" if words.output.unit else "")


def direction(words: Words, findings: Sequence[Finding], brief: bool = False) -> str:
    """Describe how one feature's findings vary along `at`, as a sentence without its full stop.

    A `brief` one follows a sentence that has named the target, and gives only the commonest shape.
    """
    feature = findings[0].feature
    flat = FLAT * words.scale
    subject = f"the {words.noun if brief else words.quantity}"
    curves: Curves = {
        model: {finding.at: finding.figure for finding in group}
        for model, group in grouped(findings, lambda finding: finding.model).items()
    }
    means = {
        at: fmean(item.figure for item in group)
        for at, group in grouped(findings, lambda item: item.at).items()
    }
    known = [mean for at, mean in means.items() if at != MISSING]
    column = words.columns[feature]
    if column.kind == "category" or len(known) < 2 or (len(known) == 2 and column.names):
        return _between_levels(words, feature, subject, curves, means)
    text = _along(words, feature, subject, curves, brief)
    if MISSING in means and not min(known) - flat <= means[MISSING] <= max(known) + flat:
        text += f"; where that is not recorded, the {words.noun} is {words.output.between([means[MISSING]])}"
    return text


def curve_shape(curve: list[float], scale: float = 1) -> str:
    """Return a verb phrase for a curve's shape, such as "rises then falls". `scale` is `Words.scale`."""
    span = max(curve) - min(curve)
    change = curve[-1] - curve[0]
    if span < FLAT * scale:
        return STILL
    if abs(change) >= ONE_WAY * span:
        return "rises" if change > 0 else "falls"
    peak = max(curve) - max(curve[0], curve[-1])
    trough = min(curve[0], curve[-1]) - min(curve)
    if min(peak, trough) > (1 - ONE_WAY) * span / 2:
        return "wavers"
    return "rises then falls" if peak > trough else "falls then rises"


def _along(words: Words, feature: str | None, subject: str, curves: Curves, brief: bool) -> str:
    """Describe the shapes of the models' curves over a numeric or date feature."""
    lines = {
        model: [figure for at, figure in curve.items() if at != MISSING] for model, curve in curves.items()
    }
    models_by_shape: dict[str, list[str | None]] = {}
    for model, line in lines.items():
        models_by_shape.setdefault(curve_shape(line, words.scale), []).append(model)
    grows = "gets later" if words.columns[feature].kind == "date" else "goes up"
    opening = f"As {words.quoted(feature)} {grows}, {subject}"
    if len(models_by_shape) > 1:
        commonest = sorted(models_by_shape, key=lambda name: (name == STILL, -len(models_by_shape[name])))
        if brief:
            return f"{opening} {commonest[0]} for only {some_models(words, models_by_shape[commonest[0]])}"
        clauses = [f"{name} for {words.models(models_by_shape[name])}" for name in commonest]
        return f"{opening} {'; '.join(clauses)}"
    (shared,) = models_by_shape
    if shared not in ("rises", "falls"):
        return f"{opening} {shared}"
    return f"{opening} {shared} by {_mean(words, [abs(line[-1] - line[0]) for line in lines.values()])}"


def _between_levels(
    words: Words, feature: str | None, subject: str, curves: Curves, means: dict[Cell | None, float]
) -> str:
    """Describe the difference between the categories with the highest and the lowest mean output."""
    flat = FLAT * words.scale
    if all(max(curve.values()) - min(curve.values()) < flat for curve in curves.values()):
        return f"With {words.quoted(feature)}, {subject} {STILL}"
    low = min(means, key=means.__getitem__)
    high = max(means, key=means.__getitem__)
    differences = {model: curve[high] - curve[low] for model, curve in curves.items()}
    dissenting = [model for model, difference in differences.items() if difference <= -flat]
    return (
        f"With {words.quoted(feature)} set to “{words.value(feature, high)}” rather than "
        f"“{words.value(feature, low)}”, {subject} is higher by "
        f"{_mean(words, list(differences.values()))}"
        + (f", but lower for {some_models(words, dissenting)}" if dissenting else "")
    )


def _mean(words: Words, changes: list[float]) -> str:
    """Format the mean of the models' changes, and say that it is a mean if there are several."""
    mean = fmean(changes)
    decimals = words.terms.rough_decimals if mean > 0.1 else None
    note = " (the models' mean)" if len(changes) > 1 else ""
    return words.size.between([mean], decimals) + note
