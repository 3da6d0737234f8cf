"""What the models rely on: the features behind a difference between groups, and the cost of losing one."""

from collections.abc import Iterator

from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.weights import UNSOUND
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, POINTS, Style, capitalised
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shortcuts import CARRIES, LEANS_ON_DATE, SCORE_GAP, BetweenGroups, Filled
from auditfolio.specs.tasks import Family


def _groups(finding: Finding[BetweenGroups], words: Words) -> tuple[str, str]:
    """Return phrases for the finding's group and for the reference group."""
    attribute = finding.detail.attribute
    return words.members(attribute, finding.group), f"“{words.group(attribute, finding.detail.reference)}”"


def describe_difference(finding: Finding[BetweenGroups], words: Words) -> str:
    """Describe the difference in mean score between two groups, or one feature's part of it."""
    model = words.model(finding.model)
    members, reference = _groups(finding, words)
    if finding.metric == SCORE_GAP.name:
        return (
            f"For {model}, the mean {words.quantity} among {members}, minus that among {reference}, is "
            f"{words.change.full(finding)}."
        )
    return (
        f"For {model}, {words.quoted(finding.feature)} contributes {words.change.full(finding)} to the "
        f"difference between {members} and {reference}."
    )


def _effect(finding: Finding, words: Words, figure: str) -> str:
    """Return a clause on what the finding's model loses without a column, with the figure given.

    That is the loss in AUC or accuracy, the rise in RMSE, or the share of decisions that change. Raises
    KeyError for any other metric.
    """
    model = words.model(finding.model)
    return {
        "auc_lost": f"the loss in the AUC of {model} is {figure}",
        "accuracy_lost": f"the loss in the accuracy of {model} is {figure}",
        "rmse_added": f"the increase in the RMSE of {model} is {figure}",
        "decisions_changed": f"{figure} of the decisions of {model} change",
    }[finding.metric]


def describe_removal(finding: Finding[Filled], words: Words) -> str:
    """Describe what a model loses when a column is made missing, or constant, for all rows.

    If the finding shows reliance on a date, a warning and advice to split by that date follow.
    """
    value = finding.detail.filled_with
    filled = "missing" if value == MISSING else f"set to {words.value(finding.feature, value)}"
    styles = {"auc_lost": DECIMAL, "accuracy_lost": POINTS, "rmse_added": words.size}
    effect = _effect(finding, words, styles.get(finding.metric, PERCENT).full(finding))
    text = f"With {words.quoted(finding.feature)} {filled} for all {words.rows}, {effect}."
    if finding.verdict:
        text += f" {_later_errors([finding], words)} {_advice(finding, words)}"
    return text


def loss(words: Words) -> tuple[str, Style, str]:
    """Return the metric, number style and axis title of the loss in performance when a column is removed.

    The metric is `auc_lost` in a binary task, `accuracy_lost` in multiclass and `rmse_added` in regression.
    With no outcome, it is `decisions_changed`.
    """
    losses: dict[Family, tuple[str, Style, str]] = {
        "binary": ("auc_lost", DECIMAL, "drop in AUC"),
        "multiclass": ("accuracy_lost", POINTS, "drop in accuracy, in points"),
        "regression": ("rmse_added", words.size, f"rise in RMSE, in {words.change_unit}"),
        "no_outcome": ("decisions_changed", PERCENT, "decisions that change"),
    }
    return losses[words.task_spec.family]


def on_dates(results: Results) -> list[Finding]:
    """Return the losses in performance that show a model to rely on a date column, the largest first."""
    found = results.find(loss(results.words)[0], verdict=LEANS_ON_DATE.name)
    return sorted(found, key=size, reverse=True)


def _relying(found: list[Finding]) -> list[Finding]:
    """Return the findings that are about the first one's date column."""
    return [item for item in found if item.feature == found[0].feature]


def _reliance(found: list[Finding], words: Words) -> str:
    """Return a clause that names the models that rely on the first finding's date column."""
    models = subject(words, _relying(found))
    return f"{models} {models.verb('rely')} on the date {words.quoted(found[0].feature)}"


def _later_errors(found: list[Finding], words: Words) -> str:
    """Return a warning that errors may grow over time. `found` comes from `on_dates`, and is not empty."""
    return f"Errors on later {words.rows} may be far larger, because {_reliance(found, words)}."


def _advice(finding: Finding, words: Words) -> str:
    return f"Set “split” to {words.quoted(finding.feature)} in the study, to test on the latest {words.rows}."


def date_claims(results: Results) -> Iterator[Claim]:
    """Yield one claim if models rely on a date but were not tested on later rows.

    Of several dates, it covers only the one with the largest loss.
    """
    words = results.words
    if not (dated := on_dates(results)):
        return
    quoted = dated[0]
    metric, style, _ = loss(words)
    text = (
        f"The held-out {words.rows} were drawn at random, but {_reliance(dated, words)}. Without it, "
        f"{_effect(quoted, words, style.span([quoted]))}."
    )
    title = f"Errors on later {words.rows} may be far larger."
    exhibits = {metric.replace("_", " "): loss_chart(results)}
    yield Claim(title, text, _relying(dated), exhibits, UNSOUND, action=_advice(quoted, words))


def loss_chart(results: Results) -> Chart | None:
    """Return a dot plot of what the models lose without each column, with a date that they rely on first.

    It draws up to six columns, and is None if no loss was measured.
    """
    metric, style, x_title = loss(results.words)
    dates = [item.feature for item in on_dates(results)[:1]]
    lost = sorted(ranked(results.find(metric), signed=True), key=lambda item: item.feature not in dates)
    title = f"{capitalised(x_title.partition(',')[0])} when each column is not available"
    return dots(results, lost, "feature", style, title, f"{x_title}, with 95% CI", most=6)


def difference_charts(results: Results) -> Iterator[tuple[str, Chart | None]]:
    """Yield a sensitive attribute, with a chart of what contributes to its difference in mean score.

    An attribute comes once for each group and class in which some model's difference is largest, so it can
    repeat. The title quotes the model with the largest difference.
    """
    by_group = grouped(results.find(SCORE_GAP), lambda item: (item.detail.attribute, item.group, item.output))
    for (attribute, group, output), totals in by_group.items():
        words = results.words.whole.of_output(output)
        parts = ranked(results.find(CARRIES, attribute=attribute, group=group, output=output))
        title, first = difference_title(max(totals, key=size), parts, words)
        parts.sort(key=lambda part: part.feature != first)
        x_title = f"contribution to the difference, in {words.change_unit}"
        yield (
            attribute,
            dots(results, parts, "feature", words.change.common_to(parts), title, x_title, most=5),
        )


def difference_title(
    total: Finding[BetweenGroups], parts: list[Finding[BetweenGroups]], words: Words
) -> tuple[str, str | None]:
    """Return a title on one model's difference, and the feature that it names as the largest part, if any.

    It names one only if the difference and that model's part are both significant, in the same direction. If
    the difference is not significant, the title says so.
    """
    members, reference = _groups(total, words)
    title = (
        f"For {words.model(total.model)}, the mean {words.quantity} is {words.size.span([total], size=True)} "
        f"{'higher' if total.figure > 0 else 'lower'} among {members} than among {reference}"
    )

    def is_significant(finding: Finding) -> bool:
        return all(end * total.figure > 0 for end in finding.interval)

    if not is_significant(total):
        return f"{title}, which is not significant", None
    own = [part for part in parts if part.model == total.model]
    largest = max(own, key=lambda part: part.figure * total.figure, default=None)
    if largest is None or not is_significant(largest):
        return title, None
    return f"{title}. {words.quoted(largest.feature)} contributes the most", largest.feature
