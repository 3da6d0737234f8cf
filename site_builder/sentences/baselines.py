from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.numbers import DECIMAL, PERCENT, WHY_WITHHELD, is_withheld, listed
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.tables import Entry, Label, Table, entry
from auditfolio.site_builder.words import Words

COMPARED: dict[str | None, str] = {
    "better": "above",
    "worse": "below",
    "inconclusive": "not clearly apart from",
}


def _the(name: str | None, words: Words) -> str:
    return f"the {words.model(name).lower()}"


def describe(finding: Finding, words: Words) -> str:
    feature = words.quoted(finding.feature)
    match finding.metric:
        case "auc" if is_withheld(finding):
            return f"The AUC of {_the(finding.group, words)} is {WHY_WITHHELD}."
        case "auc_gain" if is_withheld(finding):
            return (
                f"The AUC of {words.model(finding.model)} is {COMPARED[finding.verdict]} that of "
                f"{_the(finding.group, words)}. The difference is {WHY_WITHHELD}."
            )
        case "auc":
            return (
                f"As a readable baseline, {_the(finding.group, words)} has an AUC of {DECIMAL.full(finding)}."
            )
        case "auc_gain":
            unclear = ", which may be no difference" if finding.verdict == "inconclusive" else ""
            return (
                f"The AUC of {words.model(finding.model)} less that of {_the(finding.group, words)} is "
                f"{DECIMAL.full(finding)}{unclear}."
            )
        case "spread":
            return (
                f"In the additive model, the term for {feature} has a standard deviation of "
                f"{DECIMAL.value(finding)} in log-odds."
            )
        case "shape":
            being = (
                "not being recorded"
                if finding.at == MISSING
                else f"at {words.value(finding.feature, finding.at)}"
            )
            return (
                f"In the additive model, {feature} {being} adds {DECIMAL.value(finding)} to the log-odds of "
                f"{words.positive}."
            )
    outcome = (
        f"whose rate is {WHY_WITHHELD}"
        if is_withheld(finding)
        else "too few to give a rate"
        if finding.value is None
        else f"of which {PERCENT.full(finding)} had the outcome {words.positive}"
    )
    return (
        f"{finding.metric.capitalize()} {finding.at} ({words.conditions(finding) or 'all that remain'}) "
        f"covers {PERCENT.number(finding.detail['support'], 0)} of {words.rows}, {outcome}."
    )


def answer(results: Results) -> str:
    words, aucs = results.words, results.find("auc", value=ANY)
    if results.find("auc") and not aucs:
        return f"The AUCs of the readable models are {WHY_WITHHELD}."
    if not aucs:
        return "The readable models have no results."
    best = max(aucs, key=lambda finding: finding.value or 0)
    parts = [f"The best readable model, {_the(best.group, words)}, has an AUC of {DECIMAL.value(best)}."]
    parts += [describe(gain, words) for gain in results.find("auc_gain", group=best.group, withheld=True)]
    for verdict, group in grouped(
        results.find("auc_gain", group=best.group, value=ANY), lambda finding: finding.verdict
    ).items():
        models = words.models(finding.model for finding in group)
        if verdict == "inconclusive":
            most = DECIMAL.number(max(finding.high or 0 for finding in group), 3)
            parts.append(f"For {models}, no gain over it is shown; the data allow at most {most}.")
        else:
            parts.append(
                f"For {models}, the AUC is {'higher' if verdict == 'better' else 'lower'} by "
                f"{DECIMAL.span(group, size=True)}."
            )
    return " ".join(parts)


def against(words: Words) -> Label:
    return lambda finding: f"against {_the(finding.group, words)}"


def aucs(results: Results) -> str:
    return listed(
        f"{DECIMAL.value(finding)} for {_the(finding.group, results.words)}"
        for finding in results.find("auc")
    )


def covered(results: Results, metric: str) -> Table:
    words = results.words

    def label(finding: Finding) -> str:
        opening = "Else, if" if metric == "rule" and finding.at != 1 else "If"
        return f"{opening} {words.conditions(finding)}" if finding.detail["conditions"] else "Otherwise"

    rows = [
        (
            label(item),
            [
                *(Entry(PERCENT.number(item.detail[name], 0)) for name in ("chance", "support")),
                entry(item, PERCENT),
            ],
        )
        for item in results.find(metric)
    ]
    return Table(
        [
            metric.capitalize(),
            f"Then the chance of {words.positive} is",
            "Held-out rows covered (support)",
            "Their real rate (precision)",
        ],
        rows,
    )
