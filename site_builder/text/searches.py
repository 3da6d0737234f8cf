"""Describe a search's statistical power: the smallest effect that it would reliably find."""

from collections.abc import Iterable

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import capitalised


def weakest(sizes: Iterable[Finding]) -> Finding | None:
    """Return the largest minimum detectable effect, or None if there are none. No value counts as largest."""
    return max(sizes, key=lambda size: (size.value is None, size.value), default=None)


def reach(size: Finding, what: str) -> str:
    """Return a clause on the search's power, with no capital or full stop.

    `size` is its minimum detectable effect, and `what` describes an effect of that size. The clause says that
    the search would reliably find `what`. If `size` has a verdict, it calls the search inconclusive, as it
    would find only that. If `size` has no value, it says that any effect could be missed.
    """
    if size.value is None:
        return "the search is inconclusive, as it could have missed one of any size"
    if size.verdict:
        return f"the search is inconclusive, as it would reliably find only {what}"
    return f"the search would reliably find {what}"


def sentence(*clauses: str) -> str:
    """Join the non-empty clauses by semicolons into a sentence, or return "" if there are none."""
    text = "; ".join(filter(None, clauses))
    return text and f"{capitalised(text)}."
