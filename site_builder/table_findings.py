"""What every site states of a domain's table."""

from collections.abc import Iterator
from functools import partial

from auditfolio.artifacts import DomainCard
from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import PERCENT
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
        yield stated(metric="rows_with_outcome", value=counts.test - counts.unlabelled, text=words.partly_labelled)
    if counts.effective:
        yield stated(metric="effective_rows", value=counts.effective, text=words.weighted)
    known = partial(stated, n=counts.used - counts.unlabelled)
    used = f"the {words.rows} {'that have one' if counts.unlabelled else 'used'}"
    if outcome.task == "regression":
        text = f"The mean of {words.target} is {words.output.between([counts.mean or 0])}."
        yield known(metric="mean", value=counts.mean, text=text)
    shares: dict[str | None, float | None] = {None: counts.mean} if outcome.task == "binary" else dict(zip(outcome.classes, counts.shares, strict=True))
    for output, share in shares.items():
        text = f"The outcome was {words.of_output(output).positive} for {PERCENT.number(share)} of {used}."
        yield known(metric="base_rate", output=output, value=share, text=text)
