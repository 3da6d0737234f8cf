"""The figures of a validation report: Gini, KS, lift, calibration slope and intercept, and net benefit."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.figure import Chart, model_series, series
from auditfolio.site_builder.charts.lines import Guide, Line, against_guides
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, grouped, position
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, RATIO, WHY_WITHHELD, Style, counted, plain
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.performance import NET_BENEFIT

# Each figure's name, and what to hold it against.
FIGURES = {
    "gini": ("Gini", "guessing gives 0"),
    "ks": ("KS", "guessing gives about 0"),
    "lift": ("Lift", "guessing gives 1"),
    "calibration_slope": ("Calibration slope", "1 is right"),
    "calibration_intercept": ("Calibration intercept", "0 is right"),
}
SIDES = {"positives_below": True, "negatives_below": False}
METRICS = (*FIGURES, *SIDES, NET_BENEFIT.name)
# The right value, and what the chances are when the figure is surely under it or over it.
FAULTS = {
    "calibration_slope": (1, "too extreme", "too timid"),
    "calibration_intercept": (0, "too high", "too low"),
}
# The place of red, and then grey: the first colours would read as models.
OUTCOME_COLOURS = 5
PER_HUNDRED = Style(100, fewest=1)


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if finding.metric in SIDES:
        return (
            f"{model} scores {PERCENT.full(finding)} of the {_outcome(finding.metric, words)} cases below "
            f"{plain(position(finding))}."
        )
    if finding.metric == NET_BENEFIT.name:
        return (
            f"At a threshold of {plain(position(finding))}, {model} has a net benefit of "
            f"{DECIMAL.full(finding)}, where acting on all gives "
            f"{DECIMAL.number(finding.detail.treat_all, DECIMAL.places(finding))} and on none 0."
        )
    name, baseline = FIGURES[finding.metric]
    name = name if finding.metric in ("gini", "ks") else name.lower()
    name += f" in decile {finding.at}" * (finding.at is not None)
    if finding.withheld:
        return f"The {name} of {model} is {WHY_WITHHELD}."
    fault = f", so its chances are {_fault(finding)}" * bool(_fault(finding))
    return f"The {name} of {model} is {_style(finding).full(finding)}; {baseline}{fault}."


def table(results: Results) -> Table:
    words = results.words

    def label(finding: Finding) -> str:
        name, baseline = FIGURES[finding.metric]
        return f"{name}{' in the top decile' * (finding.at is not None)} ({baseline})"

    def show(finding: Finding) -> Entry:
        if finding.text:
            return Entry("", verdict=badge(finding))
        return entry(finding, _style(finding), f"chances {_fault(finding)}" * bool(_fault(finding)))

    findings = [finding for finding in results.find(*FIGURES) if finding.at in (None, 1)]
    corner = "Validation" + f" of {words.positive} against the rest" * (words.whole is not words)
    return side_by_side(results, findings, label, show, corner)


def lift(results: Results) -> Chart | None:
    words, lifts = results.words, results.find("lift", value=ANY)
    if not lifts:
        return None
    top = words.across(RATIO, results.find("lift", at=1))
    title = f"Lift by decile: in the top tenth, {words.positive} is {top} times as common as overall"
    drawing = against_guides(
        _by_model(results, lifts),
        [Guide("guessing", [1, 10], [1, 1])],
        RATIO,
        "decile (1 is the likeliest)",
        "lift",
        dtick=1,
    )
    return Chart(title, drawing, side_by_side(results, lifts, "at", RATIO, "Decile"))


def distribution(results: Results, card: ModelCard) -> Chart | None:
    words, findings = results.words, results.find(*SIDES, model=card.name)
    if not findings:
        return None
    lines = [
        Line(series(place, name := _outcome(metric, words)), name, results.find(metric, model=card.name))
        for place, metric in enumerate(SIDES, OUTCOME_COLOURS)
    ]
    ks = results.one("ks", model=card.name, value=ANY)
    title = f"Score distribution by outcome, for {card.label}"
    title += f": the widest gap (KS) is {DECIMAL.value(ks)}" if ks else ""
    rows = [
        (plain(at), [entry(finding, PERCENT) for finding in pair])
        for at, pair in sorted(grouped(findings, position).items())
    ]
    drawing = against_guides(lines, [], PERCENT, "score", "cases that score lower")
    return Chart(title, drawing, Table(["Score", *(f"{line.name} cases below it" for line in lines)], rows))


def decision_curve(results: Results) -> Chart | None:
    words, points = results.words, results.find(NET_BENEFIT)
    if not points:
        return None
    ordered = sorted(points, key=position)
    xs, of_all = list(map(position, ordered)), [point.detail.treat_all for point in ordered]
    guides = [Guide("act on all", xs, of_all, "dot"), Guide("act on none", [0, xs[-1]], [0, 0])]
    x_title, y_title = "threshold: the chance to act on", "net benefit per 100"
    drawing = against_guides(
        _by_model(results, points), guides, PER_HUNDRED, x_title, y_title, tickformat="~%"
    )
    # Acting on all plunges at high thresholds, and would flatten the rest.
    values = [0, *(point.figure for point in points)]
    top = max(*values, *of_all) or 0.01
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
    header = ["Model", "Threshold", y_title.capitalize(), "Acting on all"]
    return Chart(f"Decision curve: {_worth(results)}", drawing, Table(header, rows))


def _worth(results: Results) -> str:
    """Harm is told first, and otherwise the model that helps least."""
    words, curves = results.words, grouped(results.find(NET_BENEFIT), lambda point: point.model)
    harms = bool(results.find(NET_BENEFIT, trails_one=True))

    def count(model: str | None) -> int:
        return sum(point.detail.trails_one if harms else point.detail.beats_both for point in curves[model])

    model = (max if harms else min)(curves, key=lambda model: count(model) / len(curves[model]))
    does = "does surely worse than acting on all or" if harms else "surely beats acting on all and"
    share = f"{count(model)} of {counted(len(curves[model]), 'threshold')}"
    rank = f", the {'most' if harms else 'fewest'} of any model" * (len(curves) > 1)
    return f"{words.model(model)} {does} on none at {share}{rank}"


def _by_model(results: Results, findings: list[Finding]) -> list[Line]:
    words = results.words
    return [
        Line(model_series(words.domain, model), words.model(model), own)
        for model, own in grouped(findings, lambda finding: finding.model).items()
    ]


def _fault(finding: Finding) -> str:
    if finding.metric not in FAULTS:
        return ""
    (right, under, over), (low, high) = FAULTS[finding.metric], finding.interval
    if finding.metric == "calibration_slope" and high < 0:
        return "the wrong way round"
    return under if high < right else over if low > right else ""


def _outcome(metric: str, words: Words) -> str:
    return words.positive if SIDES[metric] else words.negative


def _style(finding: Finding) -> Style:
    return RATIO if finding.metric == "lift" else DECIMAL
