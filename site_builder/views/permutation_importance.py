"""The view of permutation importance: how much performance falls when a column is shuffled."""

from collections.abc import Iterator
from typing import NamedTuple

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.leaders import ROUNDING_ERROR, is_clear, leader_of
from auditfolio.site_builder.components.tables import Entry, Table, side_by_side
from auditfolio.site_builder.components.weights import (
    CAVEAT,
)
from auditfolio.site_builder.results import ANY, Results, grouped, ranked, size
from auditfolio.site_builder.text.model_names import mention
from auditfolio.site_builder.text.numbers import (
    DECIMAL,
    Style,
    listed,
)
from auditfolio.site_builder.text.words import Words


class Loss(NamedTuple):
    """The wording and number style of a loss in performance, such as a "drop" in "AUC"."""

    measure: str
    noun: str
    verb: str
    style: Style

    @property
    def name(self) -> str:
        return f"{self.noun} in {self.measure}"


def losses(words: Words) -> dict[str, Loss]:
    """Return the losses that apply to the task, keyed by metric, with the main one first.

    They are `rmse_rise` and `r2_drop` in regression, and otherwise `auc_drop` and `brier_rise`.
    """
    if words.is_amount:
        return {
            "rmse_rise": Loss("RMSE", "rise", "raises", words.size),
            "r2_drop": Loss("R²", "drop", "lowers", DECIMAL),
        }
    return {
        "auc_drop": Loss("AUC", "drop", "lowers", DECIMAL),
        "brier_rise": Loss("Brier score", "rise", "raises", DECIMAL),
    }


def _main_loss(words: Words) -> tuple[str, Loss]:
    """Return the main loss's metric and wording: RMSE in regression, and otherwise AUC."""
    return next(iter(losses(words).items()))


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on how much one measure of performance worsens when a feature is shuffled."""
    loss = losses(words)[finding.metric]
    return (
        f"For {words.model(finding.model)}, the {loss.name} when {words.quoted(finding.feature)} is shuffled "
        f"is {loss.style.full(finding)}."
    )


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim: the feature that the most models rely on most, by AUC or, in regression, RMSE.

    It gives the unshuffled figure too, if the performance analysis has it. If no importance is clearly above
    zero, the claim says that no single feature is clearly important.
    """
    words = results.words
    metric, loss = _main_loss(words)
    exhibits = {metric: chart(results, metric)}
    leader = leader_of(results.find(metric), words.scale)
    if leader is None:
        title = "No single feature is clearly important."
        text = f"No feature clearly {loss.verb} the {loss.measure} when its values are shuffled."
        yield Claim(title, text, exhibits=exhibits, weight=CAVEAT)
        return
    quoted = leader.findings[0]
    title = leader.title(words, f"rely most on {words.quoted(leader.feature)}")
    whose = mention(words, quoted.model)
    unshuffled = _unshuffled(results)
    sentences = [
        f"Shuffling its values {loss.verb} the {loss.measure} of {whose} by "
        f"{loss.style.value(quoted)}{loss.style.unit} (permutation importance).",
        *(
            f"Without shuffling, the {loss.measure} is {loss.style.span([item])}."
            for item in unshuffled
            if item.model == quoted.model
        ),
        leader.exceptions(words),
    ]
    table = side_by_side(
        results,
        unshuffled,
        lambda _: f"{loss.measure} without shuffling",
        lambda item: Entry(loss.style.span([item]), finding=item),
        "Starting point",
    )
    yield Claim(title, " ".join(sentences).strip(), leader.findings, {"start": table, **exhibits}, CAVEAT)


def _unshuffled(results: Results) -> list[Finding]:
    """Return each model's AUC or, in regression, RMSE, from the performance analysis.

    The list is empty if that analysis has no such figure for the same output.
    """
    performance = results.siblings.get("performance")
    if performance is None or performance.output != results.output:
        return []
    found = performance.find("rmse" if results.words.is_amount else "auc", value=ANY)
    return [finding for finding in found if finding.model in {card.name for card in results.models}]


def chart(results: Results, metric: str) -> Chart | None:
    """Return a dot plot of the features' importance by this metric, with the leading feature first.

    The others follow from the largest down, to at most ten features. It is None if there is nothing to draw.
    """
    words = results.words
    loss = losses(words)[metric]
    leader = leader_of(results.find(metric), words.scale if loss.style is words.size else 1)
    found = ranked(results.find(metric), signed=True)
    found.sort(key=lambda finding: leader is None or finding.feature != leader.feature)
    unit = f", in{loss.style.unit}" if loss.style.unit else ""
    title = f"The {loss.name} when each feature is shuffled"
    quoted = [finding for finding in found if leader and finding.feature == leader.feature]
    x_title = f"{loss.name}{unit}, with 95% CI"
    return dots(results, found, "feature", loss.style, title, x_title, most=10, quoted=quoted)


# The analysis and metric of each other measure of importance, by its column heading.
RANKED = {
    "Partial dependence": ("partial_dependence", "importance"),
    "ALE": ("ale", "importance"),
    "Shapley": ("shapley", "mean_absolute"),
}


def rankings(results: Results) -> Table:
    """Return a table of the ranks, under each measure of importance, of the top 15 features by permutation.

    A cell has one rank for each model, with a dash for any that is missing. Importances that differ only by
    rounding error share a rank. An analysis without findings gets no column.
    """
    ranks: dict[str, dict[tuple[str | None, str | None], int]] = {}
    main = _main_loss(results.words)[0]
    rounding = ROUNDING_ERROR * results.words.scale
    for title, (analysis, metric) in ({"Permutation": (results.analysis, main)} | RANKED).items():
        found = results.siblings[analysis].find(metric) if analysis in results.siblings else []
        for model, group in grouped(found, lambda finding: finding.model).items():
            for finding in group:
                ahead = sum(other.figure > finding.figure + rounding for other in group)
                ranks.setdefault(title, {})[model, finding.feature] = ahead + 1
    features = dict.fromkeys(finding.feature for finding in ranked(results.find(main), signed=True))

    def cells(feature: str | None) -> list[Entry]:
        return [
            Entry(" · ".join(str(rank.get((card.name, feature), "–")) for card in results.models))
            for rank in ranks.values()
        ]

    return Table(
        ["Feature", *ranks],
        [(results.words.label(feature), cells(feature)) for feature in list(features)[:15]],
        unit="rank",
    )


def reliance(results: Results, model: str) -> str:
    """Return sentences that name up to five features whose importance to the model is clearly positive.

    The largest comes first. If there is none, one sentence says so.
    """
    words = results.words
    metric, loss = _main_loss(results.words)
    clear = sorted(
        (item for item in results.find(metric, model=model) if is_clear(item, words.scale)),
        key=size,
        reverse=True,
    )[:5]
    named = listed(
        f"{words.quoted(item.feature)} ({loss.style.value(item)}{loss.style.unit})" for item in clear
    )
    return words.naming_output(
        f"It relies most on {named}. Each figure is the {loss.name} when that feature is shuffled."
        if clear
        else f"No single feature clearly {loss.verb} its {loss.measure} when shuffled."
    )
