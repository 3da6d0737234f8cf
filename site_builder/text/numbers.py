"""Figures in words, rounded to what their intervals support."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE

# The AUC of guessing.
CHANCE_AUC = 0.5
WITHHELD = "withheld"
WHY_WITHHELD = f"withheld to protect a group of fewer than {MIN_PEOPLE} people"


def set_aside(finding: Finding) -> str:
    """A note on the rows that a figure leaves out, of its own group or of the reference, if any."""
    sides = (finding.set_aside, "row"), (finding.reference_set_aside, "reference row")
    counts = [counted(count, noun) for count, noun in sides if count]
    return f"{listed(counts)} set aside" if counts else ""


def rows_behind(finding: Finding) -> str:
    """To end a sentence that gives no figure. Nothing if the count is not known."""
    return "" if finding.n is None else f" (n = {finding.n:,})"


@dataclass(frozen=True)
class Style:
    scale: float = 1
    sign: str = ""
    suffix: str = ""
    unit: str = ""
    # Decimals: the fewest, those of a figure without an interval, and the most.
    fewest: int = 0
    usual: int = 1
    most: int = 2

    def places(self, finding: Finding) -> int:
        if finding.low is None or finding.high is None or finding.high <= finding.low:
            return self.usual
        margin = (finding.high - finding.low) / 2 * self.scale
        return min(self.most, max(self.fewest, -math.floor(math.log10(margin / 1.5))))

    def number(self, value: float | None, places: int | None = None) -> str:
        if value is None:
            return "–"
        shown, places = value * self.scale, self.usual if places is None else places
        # "0%" and "100%" say none and all, so a value that is only near them gets more decimals.
        rounded = round(shown, places)
        while rounded in (0, self.scale) and rounded != shown and places < self.most:
            places += 1
            rounded = round(shown, places)
        if rounded == 0:
            return f"under {10**-places:.{places}f}%" if value > 1e-12 and self.suffix else f"0{self.suffix}"
        if self.suffix and value < 1 and rounded == 100:
            return f"over {100 - 10**-places:.{places}f}%"
        return f"{shown:{self.sign},.{places}f}{self.suffix}".replace("-", "−")

    def went(self, before: float, after: float) -> str:
        """A change, with the fewest decimals that show it. A signed figure, like a gap, goes by its size."""
        apart = abs(after - before) * self.scale
        places = next((each for each in range(self.fewest, self.usual) if apart * 10**each >= 3), self.usual)
        old, new = self.number(before, places), self.number(after, places)
        if old == new:
            return f"stays at {new}{self.unit}"
        verb = "rose" if after > before else "fell"
        if self.sign:
            is_reversed = before * after < 0 and min(abs(before), abs(after)) > abs(after - before) / 4
            verb = "turned" if is_reversed else "grew" if abs(after) > abs(before) else "shrank"
        return f"{verb} from {old} to {new}{self.unit}"

    def value(self, finding: Finding) -> str:
        return WITHHELD if finding.withheld else self.number(finding.value, self.places(finding))

    def interval(self, finding: Finding) -> str:
        if finding.low is None:
            return ""
        places = self.places(finding)
        low = self.number(finding.low, places)
        return f"{low} or more" if finding.high is None else f"{low} to {self.number(finding.high, places)}"

    def full(self, finding: Finding) -> str:
        """The value with its interval and n."""
        level = "adjusted 95%" if finding.confidence is not None else "95%"
        notes = [f"{level} interval {self.interval(finding)}"] if finding.low is not None else []
        notes += [f"n = {finding.n:,}"] if finding.n is not None else []
        notes += filter(None, [set_aside(finding)])
        return f"{self.value(finding)}{self.unit * (not finding.withheld)}" + (
            f" ({'; '.join(notes)})" if notes else ""
        )

    def span(self, findings: Iterable[Finding], size: bool = False) -> str:
        """From the smallest value to the largest. With `size`, without their signs."""
        findings = list(findings)
        if findings and all(finding.withheld for finding in findings):
            return WITHHELD
        known = [finding for finding in findings if finding.value is not None]
        values = [abs(finding.figure) if size else finding.figure for finding in known]
        return self.between(values, min(map(self.places, known), default=None))

    def between(self, values: Iterable[float], places: int | None = None) -> str:
        ordered = sorted(values)
        ends = dict.fromkeys(self.number(value, places) for value in ordered[:1] + ordered[-1:])
        return (" to ".join(ends) or "–") + self.unit


PERCENT = Style(100, suffix="%")
POINTS = Style(100, unit=" points")
CHANGE = Style(100, sign="+", unit=" points")
DECIMAL = Style(fewest=2, usual=2, most=4)
RATIO = Style(fewest=2, usual=2, most=2)
COUNT = Style(usual=0, most=0)


def amounts(spread: float, unit: str | None, sign: str = "") -> Style:
    """For an amount with this standard deviation, which a figure shows to about a hundredth."""
    usual = max(0, 1 - math.floor(math.log10(spread)))
    return Style(
        sign=sign, unit=f" {unit}" if unit else "", fewest=max(0, usual - 1), usual=usual, most=usual + 1
    )


def plain(value: float | None) -> str:
    """A number of the user's own, in full. Four digits go ungrouped, as they are often years."""
    if value is None:
        return "–"
    return f"{value:{',' if abs(value) >= 10_000 else ''}.15g}".replace("-", "−")


def listed(items: Iterable[str], last: str = "and") -> str:
    *first, final = list(items) or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
