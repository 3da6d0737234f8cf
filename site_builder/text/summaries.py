"""Plain words for a claim's title, which states a finding without figures."""

from collections.abc import Iterable, Sequence

from auditfolio.findings import Finding
from auditfolio.site_builder.text.quantifiers import Subject, subject
from auditfolio.site_builder.text.words import Words

FRACTIONS = {
    1 / 20: "a twentieth",
    1 / 10: "a tenth",
    1 / 6: "a sixth",
    1 / 5: "a fifth",
    1 / 4: "a quarter",
    1 / 3: "a third",
    2 / 5: "two fifths",
    1 / 2: "half",
    3 / 5: "three fifths",
    2 / 3: "two thirds",
    3 / 4: "three quarters",
    4 / 5: "four fifths",
    9 / 10: "nine tenths",
}
# A share under the first is "almost none", and one over the second "almost all".
ALMOST_NONE = 0.035
ALMOST_ALL = 0.935


def _rough_share(share: float) -> str:
    """Return the nearest of FRACTIONS, as in "about a third".

    Near the ends it is "almost none" or "almost all", and at or beyond them "none" or "all".
    """
    if share < ALMOST_NONE:
        return "almost none" if share > 0 else "none"
    if share > ALMOST_ALL:
        return "almost all" if share < 1 else "all"
    return f"about {FRACTIONS[min(FRACTIONS, key=lambda fraction: abs(fraction - share))]}"


def rough_shares(shares: Iterable[float]) -> str:
    """Return the range of one or more shares in words: "about a third", or "between a third and half"."""
    ordered = sorted(shares)
    low = _rough_share(ordered[0])
    high = _rough_share(ordered[-1])
    if low == high:
        return low
    return f"between {low.removeprefix('about ')} and {high.removeprefix('about ')}"


def audited(words: Words, findings: Sequence[Finding]) -> Subject:
    """Return `subject` for these findings, or "the decisions" in an audit of recorded decisions.

    That needs every model to be a record of decisions, and to have one of the findings.
    """
    covers_all = {finding.model for finding in findings} >= {card.name for card in words.domain.models}
    if words.is_recorded and covers_all:
        return Subject("the decisions", True)
    return subject(words, findings)
