"""What a model loses when a column is shuffled."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.headlines import (
    CAVEAT,
    Headline,
)
from auditfolio.site_builder.leaders import ROUNDING_ERROR, is_clear, leaders
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.tables import Entry, Table
from auditfolio.site_builder.text.numbers import (
    DECIMAL,
    listed,
)
from auditfolio.site_builder.text.words import Words


def describe(finding: Finding, words: Words) -> str:
    loss = "drop in AUC" if finding.metric == "auc_drop" else "rise in Brier score"
    return (
        f"When {words.quoted(finding.feature)} is shuffled, the {loss} of {words.model(finding.model)} is "
        f"{DECIMAL.full(finding)}."
    )


def answer(results: Results) -> str:
    claim = "shuffling {feature} does the most harm: the AUC falls by {size}"
    return leaders(
        results.find("auc_drop"), results.words, DECIMAL, claim, "no single shuffle clearly lowers the AUC"
    )


RANKED = {
    "Shuffling": ("permutation_importance", "auc_drop"),
    "Partial dependence": ("partial_dependence", "importance"),
    "ALE": ("ale", "importance"),
    "Shapley": ("shapley", "mean_absolute"),
}


def rankings(results: Results) -> Table:
    ranks: dict[str, dict[tuple[str | None, str | None], int]] = {}
    for title, (analysis, metric) in RANKED.items():
        found = results.siblings[analysis].find(metric) if analysis in results.siblings else []
        for model, group in grouped(found, lambda finding: finding.model).items():
            for finding in group:
                ahead = sum(other.figure > finding.figure + ROUNDING_ERROR for other in group)
                ranks.setdefault(title, {})[model, finding.feature] = ahead + 1
    features = dict.fromkeys(finding.feature for finding in ranked(results.find("auc_drop"), signed=True))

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
    clear = sorted(
        (item for item in results.find("auc_drop", model=model) if is_clear(item)),
        key=size,
        reverse=True,
    )[:5]
    named = listed(f"{results.words.quoted(item.feature)} ({DECIMAL.value(item)})" for item in clear)
    return (
        f"By the drop in AUC when shuffled, it relies most on {named}."
        if clear
        else "No single shuffle clearly lowers its AUC."
    )


def headlines(results: Results) -> Iterator[Headline]:
    yield Headline(CAVEAT, None, answer(results))
