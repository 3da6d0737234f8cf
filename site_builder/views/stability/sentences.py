"""Phrases and sentences about each measure of stability, and each change in it."""

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import CHANGE, DECIMAL, PERCENT, POINTS, Style
from auditfolio.site_builder.text.searches import reach, sentence
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.stability import RETURNED, TRAINING, InPeriod, Step

# The metrics that give the smallest detectable change.
SIZES = "detectable_change", "detectable_auc", "detectable_psi"


def style_of(finding: Finding, words: Words) -> Style:
    """Return the number style of the finding's metric.

    Rates and accuracy are percentages, and a difference in selection rates is a CHANGE. Predictions, their
    errors and their differences use the domain's styles. Any other metric is a DECIMAL.
    """
    return {
        "selection_rate": PERCENT,
        "outcome_rate": PERCENT,
        "accuracy": PERCENT,
        "selection_gap": CHANGE,
        "mean_prediction": words.output,
        "mae": words.output,
        "bias": words.change,
        "prediction_gap": words.change,
    }.get(finding.metric, DECIMAL)


def subject(finding: Finding[InPeriod], words: Words) -> str:
    """Return a noun phrase for what the finding measures, such as "the AUC".

    For a group, it is the difference from the reference group in the selection rate or the mean prediction.
    For a PSI, it is only the quoted input or "the score". Raises KeyError for a metric that is not a measure.
    """
    words = words.whole.of_output(finding.output)
    chosen = "predicted to reach the aim" if words.is_amount else f"{words.terms.verb.done} {words.positive}"
    if finding.group:
        group, reference = (
            words.group(finding.feature, each) for each in (finding.group, finding.detail.reference)
        )
        measure = f"share {chosen}" if finding.metric == "selection_gap" else "mean prediction"
        return (
            f"the difference in the {measure} ({words.label(finding.feature)} “{group}” minus “{reference}”)"
        )
    predicted = "mean confidence minus accuracy"
    if not words.is_multiclass:
        predicted = (
            f"predicted minus actual {words.target if words.is_amount else f'rate of {words.positive}'}"
        )
    return {
        "selection_rate": f"the share {chosen}",
        "mean_prediction": f"the mean {words.quantity}",
        "outcome_rate": f"the actual rate of {words.positive}",
        "auc": "the AUC",
        "accuracy": "the accuracy",
        "mae": "the mean absolute error",
        "bias": f"the {'mean' if words.is_amount else 'calibration'} error ({predicted})",
        "score_psi": "the score",
        "psi": words.quoted(finding.feature),
    }[finding.metric]


def step_of(finding: Finding[InPeriod]) -> Step:
    """Return the step change of a finding, which must have one."""
    assert finding.detail.step
    return finding.detail.step


def span(ends: tuple[str, str]) -> str:
    """Return "first to last" for two periods' labels, either of which may itself be such a range.

    A single period is named once. A span from TRAINING to a period reads "the training rows and up to" it.
    """
    if ends[0] == TRAINING != ends[1]:
        return f"{TRAINING} and up to {ends[1].rpartition(' to ')[2]}"
    return " to ".join(dict.fromkeys((ends[0].partition(" to ")[0], ends[1].rpartition(" to ")[2])))


def when(finding: Finding[InPeriod]) -> str:
    """Return when the step began: "in" a period, "around" it if unsure, or "by" it against training."""
    first, last = step_of(finding).began
    if step_of(finding).earlier[1] == TRAINING:
        return f"by {finding.at}"
    return f"{'in' if first == last else 'around'} {finding.at}"


def moved(finding: Finding[InPeriod], words: Words) -> str:
    """Return a clause on how the measure changed, which names the periods that each figure belongs to.

    It gives only the direction if the levels are unknown. A change in the scores' distribution never has
    figures: the scores rose, fell or changed their spread.
    """
    step = step_of(finding)
    what = stepped(finding, words)[0]
    direction = {"higher": "rose", "lower": "fell", None: "changed"}[step.way]
    comparison = f"in {span(step.later)}, compared with {span(step.earlier)}"
    if finding.metric == "score_psi":
        return f"the scores {direction if step.way else 'changed their spread'} {comparison}"
    if step.before is None or step.after is None:
        return f"{what} {direction} {comparison}"
    before = f"{level_of(step.before, finding, words)} {_during(step.earlier)}"
    after = f"{level_of(step.after, finding, words)} {_during(step.later)}"
    return f"{what} was {before}, and then {after}"


def stepped(finding: Finding[InPeriod], words: Words) -> tuple[str, Style]:
    """Return a noun phrase for what a change's `before` and `after` measure, and their number format.

    That is the share of rows in the step's state, if it has one, and otherwise the finding's own measure.
    """
    step = step_of(finding)
    what = subject(finding, words)
    if step.state:
        return f"the share whose {what} is {words.state(finding.feature, step.state)}", PERCENT
    return what, style_of(finding, words)


def level_of(value: float, finding: Finding[InPeriod], words: Words) -> str:
    """Format the level before or after a change, with the decimals of the period's own figure."""
    style = stepped(finding, words)[1]
    return style.number(value, None if step_of(finding).state else style.decimals(finding)) + style.unit


def _during(ends: tuple[str, str]) -> str:
    """Return the phrase that follows a level: "in" its one period, or "on average" over several."""
    if ends[0] == ends[1]:
        return f"in {ends[0]}"
    return f"on average {'over' if ends[0] == TRAINING else 'from'} {span(ends)}"


def whose(finding: Finding, words: Words) -> str:
    """Return " for MODEL", or an empty string if the finding has no model or the domain has only one."""
    return f" for {words.model(finding.model)}" if finding.model and len(words.domain.models) > 1 else ""


def input_word(words: Words) -> str:
    """Return "input" for a table, and otherwise "column", since image and text models read no column."""
    return "input" if words.domain.medium == "table" else "column"


def detectable(size: Finding, words: Words) -> str:
    """Return a noun phrase for the smallest detectable change, such as "a change of 0.05 in the AUC".

    The other kinds are a PSI in an input, and a change in the selection rate or, in regression, the mean
    prediction.
    """
    if size.metric == "detectable_psi":
        return (
            f"a PSI of {DECIMAL.value(size)} in {'an input' if input_word(words) == 'input' else 'a column'}"
        )
    if size.metric == "detectable_auc":
        return f"a change of {DECIMAL.value(size)} in the AUC"
    style, what = (words.size, "mean prediction") if words.is_amount else (POINTS, "selection rate")
    return f"a change of {style.value(size)}{style.unit} in the {what}"


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on a period's figure, its number of rows, its lack of outcomes, or a search's power.

    If a change begins in the period, the change comes first and the period's own figure second. A PSI is
    given with its baseline and, if known, the level that chance alone can reach.
    """
    if finding.metric == "rows":
        return f"There are {finding.figure:,.0f} held-out {words.rows} in {finding.at}."
    if finding.metric == "unjudged_period":
        model = words.model(finding.model)
        text = f"In {finding.at}, too few outcomes are known to measure the errors of {model}"
        if finding.rules_out_gross_fault:
            return f"{text}. Those that are known rule out a collapse in performance."
        return f"{text}, and a collapse in performance cannot be ruled out."
    if finding.metric in SIZES:
        return sentence(f"for {words.model(finding.model)}, {reach(finding, detectable(finding, words))}")
    what = subject(finding, words)
    detail = finding.detail
    figure = style_of(finding, words).full(finding)
    if detail.baseline:
        what = f"the PSI of {what} against {detail.baseline}"
        if detail.by_chance:
            figure += f", and random variation alone can reach {DECIMAL.number(detail.by_chance)}"
    of_model = f"for {words.model(finding.model)}, " if finding.model else ""
    if not detail.step:
        return sentence(f"{of_model}{what} in {finding.at} is {figure}")
    back = ", which is about its first level" if finding.verdict == RETURNED.name else ""
    change = sentence(f"{of_model}{moved(finding, words)}{back}")
    return f"{change} In {finding.at} itself, {what} is {figure}."
