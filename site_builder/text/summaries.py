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
# Shares are "about" a fraction only if they all lie this close to it.
ABOUT = 0.02


def rough_shares(shares: Iterable[float]) -> str:
    """Return words that are true of each of these shares: "about a third", or "between a third and half".

    A range runs between the closest of FRACTIONS that enclose the shares. Beyond the first or the last of
    them, it reads "at most" or "at least". Shares that are all near one end are "almost none" or "almost
    all", and those at the end are "none" or "all".
    """
    ordered = sorted(shares)
    lowest = ordered[0]
    highest = ordered[-1]
    if highest < ALMOST_NONE:
        return "almost none" if highest > 0 else "none"
    if lowest > ALMOST_ALL:
        return "almost all" if lowest < 1 else "all"
    nearest = min(FRACTIONS, key=lambda fraction: abs(fraction - (lowest + highest) / 2))
    if nearest - ABOUT <= lowest and highest <= nearest + ABOUT:
        return f"about {FRACTIONS[nearest]}"
    below = [name for fraction, name in FRACTIONS.items() if fraction <= lowest]
    above = [name for fraction, name in FRACTIONS.items() if fraction >= highest]
    if below and above:
        return f"between {below[-1]} and {above[0]}"
    if below:
        return f"at least {below[-1]}"
    return f"at most {above[0]}" if above else "between none and all"


def audited(words: Words, findings: Sequence[Finding]) -> Subject:
    """Return `subject` for these findings, or "the decisions" in an audit of recorded decisions.

    That needs every model to be a record of decisions, and to have one of the findings.
    """
    covers_all = {finding.model for finding in findings} >= {card.name for card in words.domain.models}
    if words.is_recorded and covers_all:
        return Subject("the decisions", True)
    return subject(words, findings)
