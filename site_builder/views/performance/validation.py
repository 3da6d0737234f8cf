"""The figures of a validation report: Gini, KS, lift, calibration slope and intercept, and net benefit."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.figure import Chart, model_series, series
from auditfolio.site_builder.charts.lines import Guide, Line, against_guides
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, grouped, position
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, RATIO, WHY_WITHHELD, Style, counted, plain
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance import calibration
from auditfolio.specs.analyses.performance import NET_BENEFIT

# Each metric's name, and the baseline to compare it with.
FIGURES = {
    "gini": ("Gini", "guessing gives 0"),
    "ks": ("KS", "guessing gives about 0"),
    "lift": ("Lift", "guessing gives 1"),
    "calibration_slope": ("Calibration slope", "1 is ideal"),
    "calibration_intercept": ("Calibration intercept", "0 is ideal"),
}
# Whether each metric of the score distribution is about the positive class.
SIDES = {"positives_below": True, "negatives_below": False}
METRICS = (*FIGURES, *SIDES, NET_BENEFIT.name)
# The index of red in the palette, which grey follows. The first colours would read as models.
OUTCOME_COLOURS = 5
PER_HUNDRED = Style(100, fewest=1)


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on a validation figure, a point of a score distribution, or a net benefit.

    A validation figure is given beside its baseline, or said to be withheld. If it has a verdict, a second
    sentence says how the probabilities are off, or that they may be.
    """
    model = words.model(finding.model)
    if finding.metric in SIDES:
        return (
            f"{model} scores {PERCENT.full(finding)} of the {_outcome(finding.metric, words)} cases below "
            f"{plain(position(finding))}."
        )
    if finding.metric == NET_BENEFIT.name:
        return (
            f"At a threshold of {plain(position(finding))}, {model} has a net benefit of "
            f"{DECIMAL.full(finding)}, where treating all gives "
            f"{DECIMAL.number(finding.detail.treat_all, DECIMAL.decimals(finding))} and treating none 0."
        )
    name, baseline = FIGURES[finding.metric]
    name = name if finding.metric in ("gini", "ks") else name.lower()
    if finding.at is not None:
        name += f" in decile {finding.at}"
    if finding.withheld:
        return f"The {name} of {model} is {WHY_WITHHELD}."
    sentence = f"The {name} of {model} is {_style(finding).full(finding)}, where {baseline}."
    if finding.verdict == "miscalibrated":
        return f"{sentence} Its probabilities are {calibration.fault(finding)}."
    return f"{sentence} That does not rule out a large miscalibration." if finding.verdict else sentence


def table(results: Results) -> Table:
    """Return a table of each model's Gini, KS, top-decile lift, and calibration slope and intercept."""
    words = results.words

    def label(finding: Finding) -> str:
        name, baseline = FIGURES[finding.metric]
        if finding.at is not None:
            name += " in the top decile"
        return f"{name} ({baseline})"

    def show(finding: Finding) -> Entry:
        if finding.metric in calibration.IDEALS:
            return calibration.cell(finding)
        return entry(finding, _style(finding))

    findings = [finding for finding in results.find(*FIGURES) if finding.at in (None, 1)]
    corner = "Validation"
    if words.whole is not words:
        corner += f" of {words.positive} against the rest"
    return side_by_side(results, findings, label, show, corner)


def lift(results: Results) -> Chart | None:
    """Return a chart of lift by decile, or None if no lift is known."""
    words = results.words
    lifts = results.find("lift", value=ANY)
    if not lifts:
        return None
    top = words.across(RATIO, results.find("lift", at=1))
    title = f"Lift by decile: in the top tenth, {words.positive} is {top} times as common as overall"
    drawing = against_guides(
        _by_model(results, lifts),
        [Guide("guessing", [1, 10], [1, 1])],
        RATIO,
        "decile (1 scores highest)",
        "lift",
        dtick=1,
    )
    return Chart(title, drawing, side_by_side(results, lifts, "at", RATIO, "Decile"))


def distribution(results: Results, card: ModelCard) -> Chart | None:
    """Return a chart of the cumulative distribution of scores for each outcome, or None without data."""
    words = results.words
    findings = results.find(*SIDES, model=card.name)
    if not findings:
        return None
    lines = [
        Line(series(index, name := _outcome(metric, words)), name, results.find(metric, model=card.name))
        for index, metric in enumerate(SIDES, OUTCOME_COLOURS)
    ]
    ks = results.one("ks", model=card.name, value=ANY)
    title = f"Score distribution by outcome, for {card.label}"
    title += f": the largest difference (KS) is {DECIMAL.value(ks)}" if ks else ""
    rows = [
        (plain(at), [entry(finding, PERCENT) for finding in pair])
        for at, pair in sorted(grouped(findings, position).items())
    ]
    drawing = against_guides(lines, [], PERCENT, "score", "cases that score lower")
    return Chart(title, drawing, Table(["Score", *(f"{line.name} cases below it" for line in lines)], rows))


def decision_curve(results: Results) -> Chart | None:
    """Return the decision curve, of net benefit by threshold, or None if it was not computed.

    The y axis is fitted to the models, so the line for treating all may run off the bottom. Net benefit is
    shown per 100 rows, and the title ends with `_decision_curve_summary`.
    """
    words = results.words
    points = results.find(NET_BENEFIT)
    if not points:
        return None
    ordered = sorted(points, key=position)
    xs = list(map(position, ordered))
    treat_all = [point.detail.treat_all for point in ordered]
    guides = [Guide("treat all", xs, treat_all, "dot"), Guide("treat none", [0, xs[-1]], [0, 0])]
    x_title = "threshold probability"
    y_title = "net benefit per 100"
    drawing = against_guides(
        _by_model(results, points), guides, PER_HUNDRED, x_title, y_title, tickformat="~%"
    )
    # Treating all plunges at high thresholds, and would flatten the rest.
    values = [0, *(point.figure for point in points)]
    top = max(*values, *treat_all) or 0.01
    drawing["layout"]["yaxis"]["range"] = [110 * min(*values, -top / 5), 115 * top]
    rows = [
        (
            words.model(point.model),
            [
                Entry(PERCENT.number(position(point))),
                entry(point, PER_HUNDRED),
                Entry(PER_HUNDRED.number(point.detail.treat_all)),
            ],
        )
        for point in points
    ]
    header = ["Model", "Threshold", y_title.capitalize(), "Treating all"]
    return Chart(f"Decision curve: {_decision_curve_summary(results)}", drawing, Table(header, rows))


def _decision_curve_summary(results: Results) -> str:
    """Return a clause on the model with the worst decision curve.

    That is the one that most often trails treating all or treating none. If no model ever does, it is the one
    that least often beats both. The clause counts those thresholds. With several models, a sentence adds that
    it is the worst.
    """
    words = results.words
    curves = grouped(results.find(NET_BENEFIT), lambda point: point.model)
    harms = bool(results.find(NET_BENEFIT, trails_one=True))

    def count(model: str | None) -> int:
        return sum(point.detail.trails_one if harms else point.detail.beats_both for point in curves[model])

    worst_of = max if harms else min
    model = worst_of(curves, key=lambda model: count(model) / len(curves[model]))
    does = "does clearly worse than treating all or" if harms else "clearly beats treating all and"
    share = f"{count(model)} of {counted(len(curves[model]), 'threshold')}"
    rank = "" if len(curves) == 1 else f". The others do so {'at most' if harms else 'at least'} as often"
    return f"{words.model(model)} {does} treating none at {share}{rank}"


def _by_model(results: Results, findings: list[Finding]) -> list[Line]:
    """Return one line of a chart for each model's findings."""
    words = results.words
    return [
        Line(model_series(words.domain, model), words.model(model), own)
        for model, own in grouped(findings, lambda finding: finding.model).items()
    ]


def _outcome(metric: str, words: Words) -> str:
    """Return the name of the outcome whose scores this metric of `SIDES` describes."""
    return words.positive if SIDES[metric] else words.negative


def _style(finding: Finding) -> Style:
    return RATIO if finding.metric == "lift" else DECIMAL
