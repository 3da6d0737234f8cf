"""Calibration: whether predicted probabilities match the rates that actually occur."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import rates
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import SUMMARY
from auditfolio.site_builder.results import Results, grouped, position
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.views.performance.tables import captioned
from auditfolio.specs.calibration import CALIBRATION_MARGINS
from auditfolio.specs.tasks import tasks_of

SLOPE = "calibration_slope"
INTERCEPT = "calibration_intercept"
IDEALS = {SLOPE: 1, INTERCEPT: 0}
# What is wrong with the probabilities if the figure is below its ideal, and if it is above.
FAULTS = {SLOPE: ("too extreme", "too cautious"), INTERCEPT: ("too high", "too low")}
# Problems with this story share a card.
STORY = "calibration"
ACTION = "Recalibrate the probabilities before anyone reads them as risks."
# It ranks above the summary of performance, and below any harm.
WEIGHT = SUMMARY + 0.25


def fault(finding: Finding) -> str:
    """Return how the probabilities are off, or "" if the interval holds the ideal.

    A slope gives "too extreme" below 1, "too cautious" above it, and "reversed" if significantly negative. An
    intercept gives "too high" below 0, and "too low" above it. Any other metric gives "".
    """
    if finding.metric not in FAULTS:
        return ""
    below, above = FAULTS[finding.metric]
    low, high = finding.interval
    if finding.metric == SLOPE and high < 0:
        return "reversed"
    if high < IDEALS[finding.metric]:
        return below
    return above if low > IDEALS[finding.metric] else ""


def cell(finding: Finding) -> Entry:
    """Return the table cell for a slope or an intercept, with a note on which way it is off.

    Within the margin, the note says "slightly". A finding that does not apply shows only its badge.
    """
    if finding.text:
        return Entry("", verdict=badge(finding))
    degree = "slightly " if _is_within_margin(finding) else ""
    return entry(finding, DECIMAL, fault(finding) and f"probabilities {degree}{fault(finding)}")


def _is_within_margin(finding: Finding) -> bool:
    """Whether the whole interval is known, and close enough to the ideal."""
    lowest, highest = CALIBRATION_MARGINS[finding.metric]
    low, high = finding.interval
    return lowest <= low and high <= highest


def _doubt(finding: Finding) -> tuple[bool, bool, bool, float]:
    """Return a sort key that is highest for the finding that casts most doubt on the probabilities.

    Problems rank highest, then intervals that are not within the margin, then findings without a value, and
    then the rest. Ties go by the distance from the ideal, relative to the margin.
    """
    if finding.value is None:
        return False, True, False, 0
    ideal = IDEALS[finding.metric]
    lowest, highest = CALIBRATION_MARGINS[finding.metric]
    margin = highest if finding.value > ideal else lowest
    distance = (finding.value - ideal) / (margin - ideal)
    return is_problem(finding), not _is_within_margin(finding), True, distance


def _worst(findings: list[Finding]) -> list[Finding]:
    """Return each model's most doubtful finding, the most doubtful of all first."""
    ordered = sorted(findings, key=_doubt, reverse=True)
    return [own[0] for own in grouped(ordered, lambda finding: finding.model).values()]


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each way in which models are miscalibrated, and then up to two on the others.

    Each model is in one claim, by the more doubtful of its slope and intercept. Its probabilities are roughly
    right if both intervals lie within their margins, and otherwise may not be accurate. Nothing is yielded if
    no model gives probabilities.
    """
    words = results.words
    worst = _worst(results.find(*IDEALS))
    if not worst:
        return
    exhibits: dict[str, Evidence | None] = {
        "calibration-slope": captioned(_table(results)),
        "calibration": _chart(results),
    }
    for how, found in grouped(filter(is_problem, worst), fault).items():
        title = subject(words, found).does(f"give probabilities that are {how} (poor calibration)")
        text = _figure(found[0], results) + _example(found[0], results)
        yield Claim(title, text, found, exhibits, WEIGHT, STORY, ACTION)
    rest = grouped((item for item in worst if not is_problem(item)), _is_within_margin)
    if found := rest.get(False, []):
        title = subject(words, found).does("give probabilities that may not be accurate")
        known = [item for item in found if item.value is not None]
        yield Claim(title, _figure(found[0], results), known, exhibits)
    if found := rest.get(True, []):
        title = subject(words, found).does("give probabilities that are roughly right")
        slopes = [item for each in found for item in results.find(SLOPE, model=each.model)]
        text = f"The calibration slope is {words.across(DECIMAL, slopes)}, where 1 is ideal."
        yield Claim(title, text, largest_first(slopes, lambda slope: -slope.figure), exhibits)


def _figure(finding: Finding, results: Results) -> str:
    """Return a sentence with a model's slope or intercept, or with the reason why it has none.

    The interval is given unless the finding is a problem.
    """
    name = f"{finding.metric.replace('_', ' ')} of {results.words.model(finding.model)}"
    if finding.value is None:
        return f"The {name} {'is withheld' if finding.withheld else 'cannot be estimated'}."
    interval = "" if is_problem(finding) else f" (95% CI {DECIMAL.interval(finding)})"
    return f"The {name} is {DECIMAL.value(finding)}{interval}, where {IDEALS[finding.metric]} is ideal."


def _furthest_band(finding: Finding, results: Results) -> Finding | None:
    """Return the band in which the model's probability is furthest from the actual rate, or None."""
    bands = results.find("calibration", model=finding.model)
    return max(bands, key=lambda band: abs(band.figure - position(band)), default=None)


def _example(finding: Finding, results: Results) -> str:
    """Return a space and a sentence on the model's furthest band, or "" if it has no bands."""
    if not (band := _furthest_band(finding, results)):
        return ""
    predicted = PERCENT.number(position(band))
    return f" Where it predicts {predicted}, the actual rate is {PERCENT.value(band)}."


def _table(results: Results) -> Table:
    """Return a table of each model's slope and intercept and, if it is miscalibrated, its furthest band."""
    problems = filter(is_problem, _worst(results.find(*IDEALS)))
    bands = [band for item in problems if (band := _furthest_band(item, results))]
    labels = {
        SLOPE: "Slope (1 is ideal)",
        INTERCEPT: "Intercept (0 is ideal)",
        "calibration": "Actual rate where the probability is furthest off",
    }

    def show(finding: Finding) -> Entry:
        if finding.metric in IDEALS:
            return cell(finding)
        return entry(finding, PERCENT, f"predicted {PERCENT.number(position(finding))}")

    found = [*results.find(*IDEALS), *bands]
    return side_by_side(results, found, lambda finding: labels[finding.metric], show, "Calibration")


def _chart(results: Results) -> Chart | None:
    """Return the calibration curves, or None if they are withheld."""
    title = "Calibration curve. Accurate probabilities lie on the dashed line"
    x_title = f"predicted probability of {results.words.positive}"
    return rates(results, results.find("calibration"), "model", title, x_title, "actual rate")


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for the predicted and the actual rate in the model's furthest band, or None.

    It is None if the model has no calibration bands.
    """
    if not (band := _furthest_band(finding, results)):
        return None
    caption = (
        f"Rate of {results.words.positive} where it is furthest off{among(band, results, name_model=True)}"
    )
    drawn = against(caption, PERCENT, ("predicted", position(band)), ("actual", band.figure))
    predicted, actual = drawn.bars
    return replace(drawn, bars=[predicted, replace(actual, text=PERCENT.value(band))])


def _scorecard_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's most doubtful slope or intercept, over all classes.

    It shows the fault of a problem, "Roughly" and the figure within the margin, and otherwise "Not
    confirmed". A model with neither figure is not tested. If the figure is for one class, a note names it.
    """
    found = [item for each in results.by_output.values() for item in each.find(*IDEALS, model=model)]
    if not found:
        return NOT_TESTED
    (worst,) = _worst(found)
    scope = (f"for {results.at(worst.output).words.positive}",) if worst.output else ()
    if is_problem(worst):
        return Entry("", (fault(worst), *scope), badge(worst), finding=worst)
    if _is_within_margin(worst):
        name = worst.metric.removeprefix("calibration_")
        figure = f"{name} {DECIMAL.value(worst)} ({IDEALS[worst.metric]} is ideal)"
        return Entry("Roughly", (figure, *scope), finding=worst)
    return Entry("Not confirmed", scope, finding=worst)


SCORECARD = [
    Question(
        "Are its probabilities accurate? (calibration)",
        _scorecard_cell,
        tasks=tasks_of("binary") | tasks_of("multiclass"),
        applies_to=lambda _, card: card.is_probability,
    )
]
