"""What every site states of a domain's table."""

from collections.abc import Iterator
from functools import partial

from auditfolio.artifacts import DomainCard
from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import PERCENT, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.spec import DATA


def table_findings(domain: DomainCard) -> Iterator[Finding]:
    words, counts, outcome = Words(domain), domain.counts, domain.outcome
    stated = partial(Finding, domain=domain.name, analysis=DATA.name, n=counts.used)
    text = f"The study uses {counts.used:,} of the {counts.read:,} {words.rows} that were read."
    yield stated(metric="rows", value=counts.used, text=text)
    text = f"The audit rests on {counts.test:,} {words.rows}."
    yield stated(metric="held_out_rows", value=counts.test, text=text)
    if counts.unlabelled:
        yield stated(
            metric="rows_with_outcome", value=counts.test - counts.unlabelled, text=words.partly_labelled
        )
    if counts.effective:
        yield stated(metric="effective_rows", value=counts.effective, text=words.weighted)
    known = partial(stated, n=counts.used - counts.unlabelled)
    used = f"the {words.rows} {'that have one' if counts.unlabelled else 'used'}"
    if outcome.task == "regression":
        text = f"The mean of {words.target} is {words.output.between([counts.mean or 0])}."
        yield known(metric="mean", value=counts.mean, text=text)
    shares: dict[str | None, float | None] = (
        {None: counts.mean}
        if outcome.task == "binary"
        else dict(zip(outcome.classes, counts.shares, strict=True))
    )
    for output, share in shares.items():
        text = f"The outcome was {words.of_output(output).positive} for {PERCENT.number(share)} of {used}."
        yield known(metric="base_rate", output=output, value=share, text=text)


def outcome_in_brief(words: Words) -> str:
    if words.task == "no_outcome":
        return "It has no outcome, so only decisions are audited."
    stated = [item for item in table_findings(words.domain) if item.metric in ("mean", "base_rate")]
    return str(max(stated, key=lambda finding: finding.figure).text)


def outcome_in_full(words: Words) -> str:
    """How the table records the outcome, and which way is good."""
    outcome, side = words.domain.outcome, words.positive
    if words.task == "no_outcome":
        recorded = f"Each decision is {words.positive} or {words.negative}."
    elif words.is_amount:
        recorded = f"The outcome is the amount in the column “{outcome.column}”."
    elif words.task == "multiclass":
        shares = zip(outcome.classes, words.domain.counts.shares, strict=True)
        classes = listed(f"{words.class_name(name)} ({PERCENT.number(share, 0)})" for name, share in shares)
        recorded = f"The classes in the column “{outcome.column}” are {classes}."
        side = words.of_output(outcome.positive_output).positive
    else:
        test = outcome.definition.removeprefix(f"{outcome.column} ").removeprefix("is ")
        recorded = (
            f"The outcome counts as {words.positive} where the table's column “{outcome.column}” is {test}."
        )
    return recorded + f" The study takes {side} to be {outcome.positive_is} for the person." * bool(
        outcome.positive_is
    )
