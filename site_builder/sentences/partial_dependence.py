from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import PERCENT, POINTS
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.sentences.leaders import leaders
from auditfolio.site_builder.words import Words

FLAT = 0.005


def describe(finding: Finding, words: Words) -> str:
    model, feature = words.model(finding.model), words.quoted(finding.feature)
    if finding.metric == "importance":
        return f"For {model}, {feature} has a partial dependence importance of {POINTS.full(finding)}."
    return (
        f"With {feature} set to {words.value(finding.feature, finding.at)} for all {words.rows}, {model} "
        f"gives an average chance of {words.positive} of {PERCENT.full(finding)}."
    )


def answer(results: Results) -> str:
    claim = "changing {feature} moves the average prediction most (importance {size})"
    return leaders(
        results.find("importance"),
        results.words,
        POINTS,
        claim,
        "no feature clearly moves the average prediction",
    )


def shape(results: Results, feature: str) -> str:
    """A chart's title: where the models' average curve is lowest and highest."""
    words, found = results.words, results.find("mean_prediction", feature=feature)
    points = grouped(found, lambda finding: finding.at)
    means = {at: sum(finding.value or 0 for finding in group) / len(group) for at, group in points.items()}
    curves = [
        [finding.value or 0 for finding in curve]
        for curve in grouped(found, lambda finding: finding.model).values()
    ]
    if max(max(curve) - min(curve) for curve in curves) < FLAT:
        return (
            f"Over the values shown, {words.quoted(feature)} moves the average chance of {words.positive} by "
            "less than half a point"
        )
    low, high = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    places = 0 if means[high] - means[low] > 0.05 else 1
    return (
        f"{words.quoted(feature)}: {'averaged over the models, ' if len(curves) > 1 else ''}the chance of "
        f"{words.positive} runs from {PERCENT.number(means[low], places)} ({words.value(feature, low)}) to "
        f"{PERCENT.number(means[high], places)} ({words.value(feature, high)})"
    )


def caution(results: Results, feature: str) -> str:
    finding, words = results.one("importance", feature=feature), results.words
    if not finding or "correlation" not in finding.detail:
        return ""
    return (
        f"Read with care: {words.quoted(feature)} goes with "
        f"{words.quoted(finding.detail['correlated_with'])} (correlation "
        f"{finding.detail['correlation']:.2f} in size), so this chart averages over combinations that "
        "seldom occur. Accumulated local effects (ALE) avoid that."
    )
