"""Sentences about a domain's dataset: its row counts and its outcome."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder.text.numbers import PERCENT, listed
from auditfolio.site_builder.text.quantifiers import spelt
from auditfolio.site_builder.text.words import Words


def table_findings(domain: DomainCard) -> Iterator[Finding]:
    """Yield the findings of the analysis `data`, each with its sentence.

    They are the table's row counts, and the outcome's mean or base rates.
    """
    words = Words(domain)
    for finding in domain.data_findings():
        yield finding.updated(text=_describe(finding, words))


def _describe(finding: Finding, words: Words) -> str:
    """Return the sentence for a finding of the analysis `data`: a row count, the mean or a base rate.

    The rows with an outcome and the effective rows get `Words.partly_labelled` and `Words.weighted`, which
    may be empty. Any metric that it does not know is described as a base rate.
    """
    counts = words.domain.counts
    match finding.metric:
        case "rows":
            return f"The study uses {counts.used:,} of the {counts.read:,} {words.rows} that were read."
        case "held_out_rows":
            return f"The audit uses {counts.test:,} {words.rows}."
        case "rows_with_outcome":
            return words.partly_labelled
        case "effective_rows":
            return words.weighted
        case "mean":
            return f"The mean of {words.target} is {words.output.between([counts.mean or 0])}."
    rows = f"the {words.rows} {'that have one' if counts.unlabelled else 'used'}"
    outcome = words.of_output(finding.output).positive
    if words.domain.outcome.horizon:
        return f"Allowing for censoring, the risk of {outcome} is {PERCENT.number(finding.value)}."
    return f"The outcome was {outcome} for {PERCENT.number(finding.value)} of {rows}."


def purpose(words: Words) -> str:
    """Return a sentence or two on what the models predict or decide, and on how many rows they were tested.

    If every model is a record of decisions, it says which decisions the audit covers.
    """
    models = words.domain.models
    rows = f"{words.domain.counts.test:,} {words.rows}"
    if words.is_recorded:
        return f"The audit covers {rows}, each with a recorded decision: {words.audited_decision}."
    verb = words.terms.verb
    task = words.predicted.rstrip(",") if words.has_outcome else words.audited_decision
    if len(models) == 1:
        return f"{models[0].label} {verb.does} {task}. It was tested on {rows}."
    return f"{spelt(len(models)).capitalize()} models {verb.do} {task}. They were tested on {rows}."


def outcome_in_brief(words: Words) -> str:
    """Return a sentence with the mean outcome or the highest base rate, or saying that there is none."""
    if not words.has_outcome:
        return "It has no outcome, so only decisions are audited."
    stated = [item for item in table_findings(words.domain) if item.metric in ("mean", "base_rate")]
    return str(max(stated, key=lambda finding: finding.figure).text)


def outcome_in_full(words: Words) -> str:
    """Describe how the dataset records the outcome and, if the study says so, whether it is good or bad.

    A multiclass outcome lists its classes with their shares. Without an outcome, it names the two decisions.
    A binary outcome gives the rule by which a row is positive, and regression only names the column.
    """
    outcome = words.domain.outcome
    side = words.positive
    if not words.has_outcome:
        recorded = f"Each decision is {words.positive} or {words.negative}."
    elif words.is_amount:
        recorded = f"The outcome is the value in the column “{outcome.column}”."
    elif words.is_multiclass:
        shares = zip(outcome.classes, words.domain.counts.shares, strict=True)
        classes = listed(f"{words.class_name(name)} ({PERCENT.number(share, 0)})" for name, share in shares)
        recorded = f"The classes in the column “{outcome.column}” are {classes}."
        side = words.of_output(outcome.positive_output).positive
    elif outcome.horizon:
        recorded = f"In the data, {words.positive} means that {outcome.definition}."
        recorded += f" The horizon is {outcome.horizon}."
    else:
        test = outcome.definition.removeprefix(f"{outcome.column} ")
        values = test.removeprefix("is ").replace(" or ", "” or “")
        test = f"has the value “{values}”" if test.startswith("is ") else f"is {test}"
        recorded = f"A row counts as {words.positive} if the column “{outcome.column}” {test}."
    if not outcome.positive_is:
        return recorded
    kind = "favourable" if outcome.positive_is == "good" else "unfavourable"
    return f"{recorded} The audit counts {side} as the {kind} result."
