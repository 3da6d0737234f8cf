"""The view of permutation importance: how much performance falls when a column is shuffled."""

from collections.abc import Iterator
from typing import NamedTuple

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.headlines import (
    CAVEAT,
    Headline,
)
from auditfolio.site_builder.components.leaders import ROUNDING_ERROR, if_clear, is_clear, leaders
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results, grouped, ranked, size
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
    """Return the losses that apply to the task, keyed by metric, with the main one first."""
    if words.is_amount:
        return {
            "rmse_rise": Loss("typical error (RMSE)", "rise", "raises", words.size),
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
    loss = losses(words)[finding.metric]
    return (
        f"When {words.quoted(finding.feature)} is shuffled, the {loss.name} of {words.model(finding.model)} "
        f"is {loss.style.full(finding)}."
    )


def answer(results: Results) -> str:
    words = results.words
    metric, loss = _main_loss(results.words)
    claim = f"shuffling {{feature}} does most harm: it {loss.verb} the {loss.measure} by {{size}}"
    none = f"no single shuffle clearly {loss.verb} the {loss.measure}"
    return words.naming_output(leaders(results.find(metric), words, loss.style, claim, none))


def chart(results: Results, metric: str) -> Chart | None:
    """Return a dot plot of each feature's permutation importance by this metric."""
    words = results.words
    found = ranked(results.find(metric), signed=True)
    loss = losses(words)[metric]
    first = words.quoted(found[0].feature)
    title = f"Shuffling {first} gives the largest {loss.name}, taking the models together"
    unit = f", in{loss.style.unit}" if loss.style.unit else ""
    scale = words.scale if loss.style is words.size else 1
    return dots(
        results,
        found,
        "feature",
        loss.style,
        if_clear(found, title, scale),
        f"{loss.name}{unit}, with 95% interval",
    )


# The analysis and metric of each other measure of importance, by its column heading.
RANKED = {
    "Partial dependence": ("partial_dependence", "importance"),
    "ALE": ("ale", "importance"),
    "Shapley": ("shapley", "mean_absolute"),
}


def rankings(results: Results) -> Table:
    """Return a table of the top features' ranks under each measure of importance.

    A cell has one rank for each model. Importances that differ only by rounding error share a rank.
    """
    ranks: dict[str, dict[tuple[str | None, str | None], int]] = {}
    main = _main_loss(results.words)[0]
    rounding = ROUNDING_ERROR * results.words.scale
    for title, (analysis, metric) in ({"Shuffling": (results.analysis, main)} | RANKED).items():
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
    )


def reliance(results: Results, model: str) -> str:
    """Return a sentence that names up to five features whose importance to the model is clearly positive."""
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
        f"By the {loss.name} when shuffled, it relies most on {named}."
        if clear
        else f"No single shuffle clearly {loss.verb} its {loss.measure}."
    )


def headlines(results: Results) -> Iterator[Headline]:
    yield Headline(CAVEAT, None, answer(results))
