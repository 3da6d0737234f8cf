"""The subject of a claim's title."""

from collections.abc import Sequence

from auditfolio.findings import Finding
from auditfolio.site_builder.text.quantifiers import Subject, subject
from auditfolio.site_builder.text.words import Words


def audited(words: Words, findings: Sequence[Finding]) -> Subject:
    """Return `subject` for these findings, or "the decisions" in an audit of recorded decisions.

    That needs every model to be a record of decisions, and to have one of the findings.
    """
    covers_all = {finding.model for finding in findings} >= {card.name for card in words.domain.models}
    if words.is_recorded and covers_all:
        return Subject("the decisions", True)
    return subject(words, findings)
