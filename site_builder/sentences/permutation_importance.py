from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import DECIMAL
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.sentences.leaders import leaders
from auditfolio.site_builder.tables import Entry, Table
from auditfolio.site_builder.words import Words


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
                ahead = sum((other.value or 0) > (finding.value or 0) + 1e-12 for other in group)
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
