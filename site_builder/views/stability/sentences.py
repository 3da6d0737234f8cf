"""Phrases and sentences about each measure of stability, and each change in it."""

from auditfolio.findings import Finding
from auditfolio.site_builder.text.deciding import deciding
from auditfolio.site_builder.text.numbers import CHANGE, DECIMAL, PERCENT, POINTS, Style
from auditfolio.site_builder.text.searches import reach, sentence
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.stability import RETURNED, TRAINING, InPeriod, Step

# The metrics that give the smallest detectable change.
SIZES = "detectable_change", "detectable_auc", "detectable_psi"


def style_of(finding: Finding, words: Words) -> Style:
    """Return the number style of the finding's metric."""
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
    """Return a noun phrase for what the finding measures, such as "the AUC"."""
    words = words.whole.of_output(finding.output)
    chosen = "predicted to reach the aim" if words.is_amount else f"{deciding(words).done} {words.positive}"
    if finding.group:
        group, reference = (
            words.group(finding.feature, each) for each in (finding.group, finding.detail.reference)
        )
        measure = f"share {chosen}" if finding.metric == "selection_gap" else "mean prediction"
        return f"the gap in the {measure} ({words.label(finding.feature)} “{group}” less “{reference}”)"
    predicted = "the picked class's chance less the accuracy"
    if not words.is_multiclass:
        predicted = f"predicted less real {words.target if words.is_amount else f'rate of {words.positive}'}"
    return {
        "selection_rate": f"the share {chosen}",
        "mean_prediction": f"the mean {words.quantity}",
        "outcome_rate": f"the real rate of {words.positive}",
        "auc": "the AUC",
        "accuracy": "the accuracy",
        "mae": "the mean size of an error",
        "bias": f"the {'mean' if words.is_amount else 'calibration'} error ({predicted})",
        "score_psi": "the score",
        "psi": words.quoted(finding.feature),
    }[finding.metric]


def step_of(finding: Finding[InPeriod]) -> Step:
    """Return the step change of a finding, which must have one."""
    assert finding.detail.step
    return finding.detail.step


def span(ends: tuple[str, str]) -> str:
    """Return "first to last" for two periods' labels, either of which may itself be such a range."""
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
    """Return a clause on how the measure changed, which says so if the comparison is with training."""
    clause = _went(finding, words)
    if step_of(finding).earlier[1] == TRAINING:
        clause += f" against {TRAINING}"
    return clause


def _went(finding: Finding[InPeriod], words: Words) -> str:
    """Return a clause on how the measure changed, with its values before and after where they are known."""
    step = step_of(finding)
    style = style_of(finding, words)
    what = subject(finding, words)
    if step.state:
        style = PERCENT
        what = f"the share whose {what} is {words.state(finding.feature, step.state)}"
    if finding.metric == "score_psi":
        way = f"moved {'up' if step.way == 'higher' else 'down'}" if step.way else "changed its spread"
        return f"the score {way}"
    if step.before is None or step.after is None:
        return f"{what} moved {'up' if step.way == 'higher' else 'down'}"
    return f"{what} {style.went(step.before, step.after)}"


def whose(finding: Finding, words: Words) -> str:
    """Return " for MODEL", or an empty string if the finding has no model or the domain has only one."""
    return f" for {words.model(finding.model)}" if finding.model and len(words.domain.models) > 1 else ""


def input_word(words: Words) -> str:
    """Return "input" for a table, and otherwise "column", since image and text models read no column."""
    return "input" if words.domain.medium == "table" else "column"


def detectable(size: Finding, words: Words) -> str:
    """Return a noun phrase for the smallest detectable change, such as "a step of 0.05 in the AUC"."""
    if size.metric == "detectable_psi":
        return (
            f"a PSI of {DECIMAL.value(size)} in {'an input' if input_word(words) == 'input' else 'a column'}"
        )
    if size.metric == "detectable_auc":
        return f"a step of {DECIMAL.value(size)} in the AUC"
    style, what = (words.size, "mean prediction") if words.is_amount else (POINTS, "rate of a decision")
    return f"a step of {style.value(size)}{style.unit} in the {what}"


def describe(finding: Finding, words: Words) -> str:
    if finding.metric == "rows":
        return f"There are {finding.figure:,.0f} held-out {words.rows} in {finding.at}."
    if finding.metric == "unjudged_period":
        model = words.model(finding.model)
        text = f"In {finding.at}, too few outcomes are known to follow the errors of {model}"
        if finding.rules_out_gross_fault:
            return f"{text}. Those that are known show no collapse."
        return f"{text}, and a collapse in performance cannot be ruled out."
    if finding.metric in SIZES:
        return sentence(f"for {words.model(finding.model)}, {reach(finding, detectable(finding, words))}")
    what = subject(finding, words)
    detail = finding.detail
    figure = style_of(finding, words).full(finding)
    if detail.baseline:
        what = f"the PSI of {what} against {detail.baseline}"
        if detail.by_chance:
            figure += f", where chance alone can give {DECIMAL.number(detail.by_chance)}"
    of_model = f"for {words.model(finding.model)}, " if finding.model else ""
    if not (step := detail.step):
        return sentence(f"{of_model}{what} in {finding.at} is {figure}")
    back = ", back to about its first level" if finding.verdict == RETURNED.name else ""
    return (
        sentence(f"{of_model}{when(finding)} {moved(finding, words)}{back}")
        + f" That compares {span(step.later)} with {span(step.earlier)}. "
        + sentence(f"{what} in {finding.at} is {figure}")
    )
