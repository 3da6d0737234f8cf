"""What a search could have found, in words."""

from collections.abc import Iterable

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import Style
from auditfolio.site_builder.text.words import Words


def weakest(sizes: Iterable[Finding]) -> Finding | None:
    """Of several detectable sizes the largest, which holds for all. One without a figure is the largest."""
    return max(sizes, key=lambda size: (size.value is None, size.value), default=None)


def reach(size: Finding, what: str) -> str:
    """A clause, with no capital or full stop. `what` is a thing of the detectable size, if there is one."""
    if size.value is None:
        return "the search is inconclusive, as it could have missed one of any size"
    if size.verdict:
        return f"the search is inconclusive, as it would reliably find only {what}"
    return f"the search would reliably find {what}"


def at_most(words: Words, style: Style, findings: list[Finding], of: str = "") -> str:
    """One figure for several models: the largest, what it is `of`, and whose it is."""
    top = max(findings, key=lambda finding: abs(finding.figure))
    figure = style.value(top) + style.unit + (of and f" of {of}")
    return f"up to {figure} ({words.model(top.model)})" if findings[1:] and top.value else figure


def sentence(*clauses: str) -> str:
    """Those that are not empty, joined."""
    text = "; ".join(filter(None, clauses))
    return text and f"{text[0].upper()}{text[1:]}."
