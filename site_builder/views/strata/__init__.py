"""The view of performance by stratum: whether a model works alike at every site, and at a new one."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import gravest, status_badge
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, side_by_side
from auditfolio.site_builder.components.weights import CAVEAT, HARM, SUMMARY, strength
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.model_names import said_of
from auditfolio.site_builder.text.numbers import DECIMAL, capitalised, listed
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.views.performance import calibration
from auditfolio.site_builder.views.strata.exhibits import IDEALS, forest, table
from auditfolio.site_builder.views.strata.phrases import NAMES, describe, name_of, stratum, style_of
from auditfolio.specs.analyses.strata import AUC, CALIBRATION, MIN_STRATA, NEW_STRATUM_AUC

__all__ = ["claims", "describe", "forest", "sketch", "table"]

# A column's summary is about the first of these metrics that has a figure.
LEADING = ("auc", "rmse", "true_positive_rate", "selection_rate")
# More strata than this are counted instead of named.
MOST_NAMED = 3


def claims(results: Results) -> Iterator[Claim]:
    """Yield the weak strata, the miscalibrated ones, a summary of each column, and those that may be weak."""
    for found in _alike(results.find(AUC, verdict="weak")):
        yield _weak(results, found)
    for found in _alike(results.find(*CALIBRATION, verdict="miscalibrated")):
        yield _miscalibrated(results, found)
    for feature in results.words.domain.strata:
        yield _summary(results, feature)
    for found in _alike(results.find(AUC, verdict="inconclusive")):
        yield _maybe_weak(results, found)


def _alike(problems: list[Finding]) -> list[list[Finding]]:
    """Group the problems of each column, so that a group's models have problems in the same strata."""
    own = grouped(problems, lambda finding: (finding.feature, finding.model))
    strata = {key: frozenset(finding.group for finding in found) for key, found in own.items()}
    return list(grouped(problems, lambda item: (item.feature, strata[item.feature, item.model])).values())


def _where(results: Results, findings: list[Finding]) -> str:
    """Return the findings' strata, as in "in region “A” and “B”", or their number if there are many."""
    words = results.words
    feature = findings[0].feature
    names = dict.fromkeys(f"“{words.group(feature, finding.group)}”" for finding in findings)
    if len(names) > MOST_NAMED:
        return f"in {len(names)} strata of {words.label(feature)}"
    return f"in {words.label(feature)} {listed(names)}"


def _exhibits(results: Results, feature: str | None, metric: str) -> dict[str, Evidence | None]:
    """Return the forest plot of a metric or, if nothing can be drawn, its table."""
    findings = results.find(metric, feature=feature)
    chart = forest(results, feature or "", metric)
    return {
        f"{feature} {metric}": chart
        or side_by_side(results, findings, "group", style_of(metric, results.words))
    }


def _weak(results: Results, found: list[Finding]) -> Claim:
    """Return the claim that these models rank worse in these strata. It quotes the lowest AUC."""
    words = results.words
    found = sorted(found, key=lambda auc: (auc.value is None, auc.value or 0))
    worst = found[0]
    return Claim(
        subject(words, found).does(f"rank {words.rows} less well {_where(results, found)} than elsewhere"),
        f"In {stratum(worst, words)}, the AUC of {words.model(worst.model)} is {DECIMAL.value(worst)}. "
        f"In the other strata it is {DECIMAL.number(worst.detail.others)} on average.",
        found,
        _exhibits(results, worst.feature, "auc"),
        HARM + strength(found, results, worst.detail.others) / 2,
        f"strata {worst.feature}",
        "Find out what differs there, before the model is used there.",
    )


def _maybe_weak(results: Results, found: list[Finding]) -> Claim:
    """Return the claim that a much lower AUC is not ruled out for these models in these strata."""
    words = results.words
    return Claim(
        subject(words, found).does(f"have an AUC that may be lower {_where(results, found)} than elsewhere"),
        "There are too few rows to rule out a large difference.",
        found,
        _exhibits(results, found[0].feature, "auc"),
        CAVEAT,
        action=f"Test on more rows {_where(results, found)} before you use the model there.",
    )


def _miscalibrated(results: Results, found: list[Finding]) -> Claim:
    """Return the claim that these models' probabilities are off in these strata. It quotes the furthest."""
    words = results.words
    found = sorted(
        found, key=lambda item: 0 if item.value is None else -abs(item.value - IDEALS[item.metric])
    )
    worst = found[0]
    faults = {calibration.fault(finding) or "off" for finding in found}
    how = faults.pop() if len(faults) == 1 else "off"
    return Claim(
        subject(words, found).does(
            f"give probabilities that are {how} {_where(results, found)} (poor calibration)"
        ),
        f"In {stratum(worst, words)}, the {NAMES[worst.metric]} of {words.model(worst.model)} is "
        f"{DECIMAL.value(worst)}, where {IDEALS[worst.metric]} is ideal.",
        found,
        _exhibits(results, worst.feature, worst.metric),
        calibration.WEIGHT - 0.01,
        calibration.STORY,
        "Recalibrate the probabilities for each stratum before anyone reads them as risks.",
    )


def _summary(results: Results, feature: str) -> Claim:
    """Return the claim on the AUC to expect in a new stratum or, failing that, on the strata's range.

    It quotes the model whose prediction interval reaches lowest, or else the first that has a figure.
    """
    words = results.words
    label = words.label(feature)
    metric = next((name for name in LEADING if _drawn(results, feature, name)), None)
    if metric is None:
        title = f"The strata of {label} are too small to compare."
        return Claim(title, "Each needs at least 30 rows.", weight=CAVEAT, status=status_badge("not_tested"))
    exhibits = _exhibits(results, feature, metric)
    expected = sorted(results.find(NEW_STRATUM_AUC, feature=feature, value=ANY), key=lambda auc: auc.interval)
    drawn = _drawn(results, feature, metric)
    model = (expected or drawn)[0].model
    own = sorted((finding for finding in drawn if finding.model == model), key=lambda finding: finding.figure)
    style = style_of(metric, words)
    lowest, highest = (f"{style.span([end])} in {stratum(end, words)}" for end in (own[0], own[-1]))
    extent = f"ranges from {lowest} to {highest}" if len(own) > 1 else f"is {lowest}"
    observed = f"The {NAMES[metric]} of {words.model(model)} {extent}."
    if metric == "selection_rate":
        observed = said_of(words, model, f"the {name_of(metric, words, model)} {extent}.")
    missing = len(results.find(metric, feature=feature, model=model)) - len(own)
    others_lack = (
        f"There is no usable figure for {missing} of the {missing + len(own)} strata." if missing else ""
    )
    if not expected:
        text = "The lines in the chart show each figure's margin of error."
        if metric == "auc" and results.find(NEW_STRATUM_AUC, feature=feature, model=model, withheld=True):
            text = "The interval for a new stratum is withheld, as it rests on withheld strata."
        elif metric == "auc":
            text = f"To predict it for a new stratum, at least {MIN_STRATA} strata need enough rows."
        quoted = [finding.updated(verdict=None) for finding in own]
        return Claim(observed, f"{others_lack} {text}".strip(), quoted, exhibits, CAVEAT)
    others = [f"For {words.model(auc.model)} it is {DECIMAL.interval(auc)}." for auc in expected[1:]]
    return Claim(
        f"In a new {label}, expect {words.model(model)} to have an AUC of {DECIMAL.interval(expected[0])}.",
        " ".join(["That is a 95% prediction interval.", *others, observed, others_lack]).strip(),
        expected,
        exhibits,
        SUMMARY - 0.01,
    )


def _drawn(results: Results, feature: str, metric: str) -> list[Finding]:
    """Return the strata's findings of a metric that have a value from enough rows."""
    return [item for item in results.find(metric, feature=feature, value=ANY) if item.verdict != "too_few"]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for a weak stratum's AUC and the others', or None for any other finding."""
    if finding.verdict != "weak" or finding.value is None:
        return None
    own = capitalised(stratum(finding, results.words)), finding.value
    caption = f"AUC{among(finding, results, name_model=True)}"
    return against(caption, DECIMAL, own, ("The other strata", finding.detail.others), finding=finding)


def _scorecard_cell(results: Results, model: str) -> Entry:
    """Return the cell with any problem, or else with the widest prediction interval or the strata's range."""
    words = results.words
    if problems := [finding for finding in results.problems if finding.model == model]:
        first = [finding for finding in problems if finding.feature == problems[0].feature]
        return Entry("", (_where(results, first),), gravest(problems))
    if expected := results.find(NEW_STRATUM_AUC, model=model, value=ANY):
        lowest = min(expected, key=lambda auc: auc.interval)
        return Entry(
            DECIMAL.interval(lowest), (f"AUC in a new {words.label(lowest.feature)}",), finding=lowest
        )
    for metric in LEADING:
        found = [item for item in results.find(metric, model=model, value=ANY) if item.verdict != "too_few"]
        if found:
            columns = listed(dict.fromkeys(words.label(item.feature) for item in found))
            note = f"{name_of(metric, words, model)}, by {columns}"
            return Entry(style_of(metric, words).span(found), (note,))
    return Entry("", ("too few rows",), status_badge("not_tested"))


PRINT_IN_FULL = True
SCORECARD = [Question("Are the results alike across sites or cohorts (strata)?", _scorecard_cell)]
