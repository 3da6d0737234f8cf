"""Claims on the models that are worse than guessing, or are not shown to be better."""

from collections.abc import Iterator, Mapping

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.weights import UNSOUND
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.summaries import audited
from auditfolio.site_builder.text.words import Words
from auditfolio.verdicts import VerdictName

# These have a verdict only if the model is not clearly better than guessing.
METRICS = ("auc", "r2", "r2_without_outliers", "accuracy")
# Each verdict's predicate, and what to do about it.
VERDICTS: dict[VerdictName, tuple[str, str]] = {
    "suspect": (
        "do worse than guessing",
        "Check that the outputs and the outcome are not reversed or mismatched.",
    ),
    "inconclusive": (
        "are not clearly better than guessing",
        "Test on more rows before you rely on these results.",
    ),
}


def claims(results: Results, exhibits: Mapping[str, Evidence | None]) -> Iterator[Claim]:
    """Yield a claim on the models that are worse than guessing, and one on those not clearly better.

    Each needs a model with that verdict (`suspect` or `inconclusive`) on any of METRICS, so one model can be
    in both. `exhibits` must hold the overview. Each claim has one finding for each model, and quotes the
    first. If one of those is a suspect accuracy, the title says "no better than guessing" instead of worse.
    """
    words = results.words
    scope = f" for {words.positive}" if results.output else ""
    for verdict, (predicate, action) in VERDICTS.items():
        by_model = grouped(results.find(*METRICS, verdict=verdict), lambda finding: finding.model)
        found = [own[0] for own in by_model.values()]
        if found:
            # An accuracy is suspect as soon as its interval reaches that of guessing.
            may_be_equal = verdict == "suspect" and any(item.metric == "accuracy" for item in found)
            title = audited(words, found).does(
                ("do no better than guessing" if may_be_equal else predicate) + scope
            )
            text = _figures(found[0], results)
            yield Claim(title, text, found, exhibits, UNSOUND, "guessing", action)


def _figures(finding: Finding, results: Results) -> str:
    """Return a sentence or two with the figures behind the finding's verdict, or that they are withheld.

    A binary accuracy is explained by the true and false positive rates, since its verdict rests on those. An
    AUC is compared with 0.5, with a hint that the scores may be reversed if it is suspect. An R² is compared
    with 0, and a multiclass accuracy with always picking the most common class.
    """
    words = results.words
    model = words.opening(finding.model)
    if finding.value is None:
        return f"The figure for {words.model(finding.model)} is {WHY_WITHHELD}."
    if finding.metric == "auc":
        hint = ", so its scores may be reversed" if finding.verdict == "suspect" else ""
        return f"{model} has an AUC of {DECIMAL.value(finding)}{hint}. Guessing gives 0.5."
    if finding.metric != "accuracy":
        without = " without outliers" if finding.metric == "r2_without_outliers" else ""
        return f"{model} has an R² of {DECIMAL.value(finding)}{without}. Always predicting the mean gives 0."
    if words.covers_all_classes:
        return against_majority(finding, words)
    found, false = results.find("true_positive_rate", "false_positive_rate", model=finding.model)
    flags = audited(words, [finding])
    return flags.does(
        f"flag {PERCENT.value(found)} of the {words.positive} cases, and {PERCENT.value(false)} of the others"
    )


def majority(accuracy: Finding) -> str:
    """Format the accuracy of always picking the most common class, with the finding's own decimals."""
    return PERCENT.number(accuracy.detail.majority, PERCENT.decimals(accuracy))


def common_outcome(results: Results, model: str | None) -> str:
    """Return the more common of two outcomes in quotes, going by the model's confusion matrix.

    If a count is not published, or the outcomes tie, it is "the more common outcome".
    """
    positives = results.find("true_positives", "false_negatives", model=model, value=ANY)
    negatives = results.find("true_negatives", "false_positives", model=model, value=ANY)
    excess = sum(count.figure for count in positives) - sum(count.figure for count in negatives)
    if len(positives) < 2 or len(negatives) < 2 or not excess:
        return "the more common outcome"
    return results.words.positive if excess > 0 else results.words.negative


def against_majority(accuracy: Finding, words: Words) -> str:
    """Return two sentences that compare a known accuracy with always picking the most common class."""
    own = audited(words, [accuracy]).does(f"are {PERCENT.value(accuracy)} accurate")
    return f"{own} Always picking the most common class would be {majority(accuracy)} accurate."
