"""What a search could have found, in words."""

from collections.abc import Iterable

from auditfolio.findings import Finding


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


def sentence(*clauses: str) -> str:
    """Those that are not empty, joined."""
    text = "; ".join(filter(None, clauses))
    return text and f"{text[0].upper()}{text[1:]}."
