"""Chart and describe one feature's effect on the output, as in partial dependence or ALE."""

from collections.abc import Callable, Sequence
from statistics import fmean

from auditfolio.findings import MISSING, Cell, Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import dependence
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.model_names import said_of
from auditfolio.site_builder.text.numbers import Style
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import Unit

# A curve is flat if it spans less than this share of the output's scale (half a point of probability).
FLAT = 0.005
# A curve runs one way if its ends are apart by this share of its whole span.
ONE_WAY = 0.7
STILL = "barely changes"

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


def extremes(curve: Sequence[Finding]) -> tuple[Finding, Finding]:
    """Return the lowest and the highest point of one model's curve."""
    return min(curve, key=lambda point: point.figure), max(curve, key=lambda point: point.figure)


def where(words: Words, point: Finding) -> str:
    """Return the feature's value at a point of its curve, as in "at 30 years" or "for “rent”".

    "For" is used for a category or a number that has a name, and "at" otherwise. A missing value gives "where
    it is not recorded".
    """
    value = words.value(point.feature, point.at)
    if point.at == MISSING:
        return "where it is not recorded"
    column = words.columns[point.feature]
    is_named = column.kind == "category" or str(point.at) in column.names
    return f"for “{value}”" if is_named else f"at {value}"


def course(words: Words, curve: Sequence[Finding], level: Callable[[Finding], str]) -> str:
    """Return a predicate on the lowest and highest points of one model's curve, which `level` formats.

    Between two numbers or dates, the output "rises" or "falls" as the feature goes from the smaller to the
    larger. If either point is a category, a named value or missing, each is given with its own value. `curve`
    must be in the feature's ascending order.
    """
    low, high = extremes(curve)
    if not all(where(words, point).startswith("at ") for point in (low, high)):
        return f"is {level(high)} {where(words, high)}, and {level(low)} {where(words, low)}"
    first, last = sorted((low, high), key=curve.index)
    start = words.value(first.feature, first.at, unit=False)
    return (
        f"{'rises' if first is low else 'falls'} from {level(first)} to {level(last)} as this feature goes "
        f"from {start} to {words.value(last.feature, last.at)}"
    )


def _cell(finding: Finding, style: Style, *notes: str) -> Entry:
    """Return a cell with the finding's value and unit, and these notes."""
    return Entry(style.value(finding) + style.unit, notes, finding=finding)


def effect_range(results: Results, points: Sequence[Finding], style: Style) -> Table:
    """Return a table of the lowest and the highest point of each model's curve for one feature.

    It has those two rows, and a column for each model in `points`, which must not be empty. Each cell says
    where its point lies.
    """
    words = results.words
    curves = grouped(points, lambda point: point.model)
    columns = [
        [_cell(point, style, where(words, point)) for point in extremes(curve)] for curve in curves.values()
    ]
    return Table(
        [f"The curve for {words.label(points[0].feature)}", *map(words.model, curves)],
        [(label, cells) for label, *cells in zip(("Lowest point", "Highest point"), *columns, strict=True)],
    )


def effect_rank(results: Results, feature: str) -> Table:
    """Return a table of each model's importance of this feature, and of the highest among the others.

    The results must have the metric `importance`. A cell without a finding is a dash.
    """
    words = results.words

    def column(model: str) -> list[Entry]:
        """Return one model's two cells."""
        own = results.one("importance", model=model, feature=feature)
        others = [item for item in results.find("importance", model=model) if item.feature != feature]
        rival = max(others, key=lambda item: item.figure, default=None)
        return [
            _cell(own, words.size) if own else Entry("–"),
            _cell(rival, words.size, words.label(rival.feature)) if rival else Entry("–"),
        ]

    labels = words.label(feature), "Highest among the other features"
    columns = [column(card.name) for card in results.models]
    return Table(
        ["Importance (how much the curve typically varies)", *(card.label for card in results.models)],
        [(label, cells) for label, *cells in zip(labels, *columns, strict=True)],
        name="importance of the leading feature",
    )


def opening(words: Words, finding: Finding) -> str:
    """Return a sentence's start, up to its article: "For SVM, the", or "The" if the domain has one model."""
    return said_of(words, finding.model, "the")


def direction(words: Words, findings: Sequence[Finding]) -> str:
    """Describe how one feature's findings vary along `at`, as a chart's title without a full stop.

    A numeric or date feature is described by the shapes of the curves, with a remark on missing values if
    they lie outside the curves' range. A category, or a feature with only one value or two named ones, is
    described by the difference between its highest and lowest levels.
    """
    feature = findings[0].feature
    flat = FLAT * words.scale
    subject = f"the {words.quantity}"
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
    text = _along(words, feature, subject, curves)
    if MISSING in means and not min(known) - flat <= means[MISSING] <= max(known) + flat:
        metric = metric_of(findings[0].analysis, findings[0].metric)
        if metric and metric.unit is Unit.OUTPUT_CHANGE:
            level = f"the effect is {words.change.between([means[MISSING]])}"
        else:
            level = f"the {words.noun} is {words.output.between([means[MISSING]])}"
        text += f". Where it is not recorded, {level}{_if_averaged(len(curves))}"
    return text


def curve_shape(curve: list[float], scale: float = 1) -> str:
    """Return a verb phrase for a curve's shape, such as "rises then falls". `scale` is `Words.scale`.

    A flat curve gives STILL. One whose ends are far apart "rises" or "falls", even if it is not monotonic.
    One with both a peak and a trough "fluctuates". Any other "rises then falls" or "falls then rises". Flat
    means a range under FLAT times `scale`, and far apart means at least ONE_WAY of the range.
    """
    span = max(curve) - min(curve)
    change = curve[-1] - curve[0]
    if span < FLAT * scale:
        return STILL
    if abs(change) >= ONE_WAY * span:
        return "rises" if change > 0 else "falls"
    peak = max(curve) - max(curve[0], curve[-1])
    trough = min(curve[0], curve[-1]) - min(curve)
    if min(peak, trough) > (1 - ONE_WAY) * span / 2:
        return "fluctuates"
    return "rises then falls" if peak > trough else "falls then rises"


def _along(words: Words, feature: str | None, subject: str, curves: Curves) -> str:
    """Describe the shapes of the models' curves over a numeric or date feature.

    If the shapes differ, each is given with its models. The size of the change is given only if all rise or
    all fall. Missing values are left out. Each curve must be in the feature's ascending order. The size is
    the models' mean change from the first point to the last.
    """
    lines = {
        model: [figure for at, figure in curve.items() if at != MISSING] for model, curve in curves.items()
    }
    models_by_shape: dict[str, list[str | None]] = {}
    for model, line in lines.items():
        models_by_shape.setdefault(curve_shape(line, words.scale), []).append(model)
    grows = "gets later" if words.columns[feature].kind == "date" else "goes up"
    start = f"As {words.quoted(feature)} {grows}, {subject}"
    if len(models_by_shape) > 1:
        commonest = sorted(models_by_shape, key=lambda name: (name == STILL, -len(models_by_shape[name])))
        clauses = [f"{name} for {words.models(models_by_shape[name])}" for name in commonest]
        return f"{start} {', '.join(clauses[:-1])}, and {clauses[-1]}"
    (shared,) = models_by_shape
    if shared not in ("rises", "falls"):
        return f"{start} {shared}"
    return f"{start} {shared} by {_mean(words, [abs(line[-1] - line[0]) for line in lines.values()])}"


def _between_levels(
    words: Words, feature: str | None, subject: str, curves: Curves, means: dict[Cell | None, float]
) -> str:
    """Describe the difference between the categories with the highest and the lowest mean output.

    It names any models for which the order is reversed. If every curve is flat, it says that the output
    barely changes. Every curve must have both categories.
    """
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
        + (f", but lower for {words.models(dissenting)}" if dissenting else "")
    )


def _mean(words: Words, changes: list[float]) -> str:
    """Format the mean of the models' changes, and say that it is a mean if there are several.

    It has its unit and no plus sign. A mean over 0.1 has no decimals, except in regression.
    """
    mean = fmean(changes)
    decimals = words.terms.rough_decimals if mean > 0.1 else None
    return words.size.between([mean], decimals) + _if_averaged(len(changes))


def _if_averaged(n_models: int) -> str:
    """Return a note that a figure is a mean over the models, or "" if there is only one."""
    return " (averaged over the models)" if n_models > 1 else ""
