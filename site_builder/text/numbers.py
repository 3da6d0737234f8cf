"""Format numbers, rounded to the precision that their confidence intervals support."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median_high

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE

# The AUC of guessing.
CHANCE_AUC = 0.5
WITHHELD = "withheld"
WHY_WITHHELD = f"withheld to protect a group of fewer than {MIN_PEOPLE} people"


def set_aside(finding: Finding) -> str:
    """Return a note on the rows that a figure leaves out of its group or the reference group, or "".

    An example is "3 rows left out for privacy, and 1 from the group it is compared with".
    """
    other_group = "from the group it is compared with"
    if finding.set_aside:
        others = f", and {finding.reference_set_aside:,} {other_group}" if finding.reference_set_aside else ""
        return f"{counted(finding.set_aside, 'row')} left out for privacy{others}"
    if finding.reference_set_aside:
        return f"{counted(finding.reference_set_aside, 'row')} left out for privacy, {other_group}"
    return ""


def rows_behind(finding: Finding) -> str:
    """Return the sample size, as in " (n = 1,234)", or "" if it is unknown."""
    return "" if finding.n is None else f" (n = {finding.n:,})"


@dataclass(frozen=True)
class Style:
    """A number format. Values are multiplied by `scale`, and `sign` is "+" to print their sign.

    `suffix` follows every number, as "%" does. `unit` follows a whole figure or range once.
    """

    scale: float = 1
    sign: str = ""
    suffix: str = ""
    unit: str = ""
    # Decimals: the fewest, those of a figure without an interval, and the most.
    fewest: int = 0
    usual: int = 1
    most: int = 2
    # If set, every finding gets these decimals, whatever its interval.
    common: int | None = None

    def decimals(self, finding: Finding) -> int:
        """Return the number of decimals that the width of the finding's interval justifies.

        It lies between `fewest` and `most`. Without an interval of some width, it is `usual`.
        """
        if self.common is not None:
            return self.common
        if finding.low is None or finding.high is None or finding.high <= finding.low:
            return self.usual
        margin = (finding.high - finding.low) / 2 * self.scale
        return min(self.most, max(self.fewest, -math.floor(math.log10(margin / 1.5))))

    def common_to(self, findings: Iterable[Finding]) -> "Style":
        """Return the style that prints all these findings with the same decimals: the median of their own.

        Figures that stand side by side are then easy to compare. With no values, it is this style.
        """
        each = [self.decimals(finding) for finding in findings if finding.value is not None]
        return replace(self, common=median_high(each)) if each else self

    def number(self, value: float | None, decimals: int | None = None) -> str:
        """Format a value without the unit, by default with the usual decimals. None gives a dash.

        A value that would round to 0 or to `scale` gets more decimals, up to `most`. A percentage that still
        would reads "under 0.01%" or "over 99.99%". Zero has no sign and no decimals.
        """
        if value is None:
            return "–"
        shown = value * self.scale
        if decimals is None:
            decimals = self.usual
        # "0%" and "100%" say none and all, so a value that is only near them gets more decimals.
        rounded = round(shown, decimals)
        while rounded in (0, self.scale) and rounded != shown and decimals < self.most:
            decimals += 1
            rounded = round(shown, decimals)
        if rounded == 0:
            return (
                f"under {10**-decimals:.{decimals}f}%" if value > 1e-12 and self.suffix else f"0{self.suffix}"
            )
        if self.suffix and value < 1 and rounded == 100:
            return f"over {100 - 10**-decimals:.{decimals}f}%"
        return f"{shown:{self.sign},.{decimals}f}{self.suffix}".replace("-", "−")

    def went(self, before: float, after: float) -> str:
        """Describe a change, as in "rose from 3% to 8%", with any unit at the end.

        It uses the fewest decimals, up to `usual`, at which the last digit moves by three or more. A signed
        figure, such as a difference, "grew" or "shrank" in absolute size. It "turned" if the sign changed and
        each end is over a quarter of the change. Figures that print alike give "stays at 3%".
        """
        apart = abs(after - before) * self.scale
        decimals = next(
            (each for each in range(self.fewest, self.usual) if apart * 10**each >= 3), self.usual
        )
        old = self.number(before, decimals)
        new = self.number(after, decimals)
        if old == new:
            return f"stays at {new}{self.unit}"
        if not self.sign:
            verb = "rose" if after > before else "fell"
        elif before * after < 0 and min(abs(before), abs(after)) > abs(after - before) / 4:
            verb = "turned"
        else:
            verb = "grew" if abs(after) > abs(before) else "shrank"
        return f"{verb} from {old} to {new}{self.unit}"

    def value(self, finding: Finding) -> str:
        """Format the finding's value without the unit, or return "withheld"."""
        return WITHHELD if finding.withheld else self.number(finding.value, self.decimals(finding))

    def interval(self, finding: Finding) -> str:
        """Format the finding's interval as "low to high" or "low or more", or return "" if it has none.

        The unit is left out, and the decimals follow the interval's width. An upper limit alone gives "".
        """
        if finding.low is None:
            return ""
        decimals = self.decimals(finding)
        low = self.number(finding.low, decimals)
        return f"{low} or more" if finding.high is None else f"{low} to {self.number(finding.high, decimals)}"

    def full(self, finding: Finding) -> str:
        """Format the value with its unit, and then in brackets its interval, n and any rows set aside.

        What the finding lacks is left out. A withheld value reads "withheld", without the unit. The interval
        is called "95% CI", or "adjusted 95% CI" if the finding has its own confidence level.
        """
        unit = "" if finding.withheld else self.unit
        return f"{self.value(finding)}{unit}{self.details(finding)}"

    def details(self, finding: Finding) -> str:
        """Return the brackets of `full`, with their leading space, or "" if they would be empty."""
        level = "adjusted 95% CI" if finding.confidence is not None else "95% CI"
        notes = [f"{level} {self.interval(finding)}"] if finding.low is not None else []
        notes += [f"n = {finding.n:,}"] if finding.n is not None else []
        notes += filter(None, [set_aside(finding)])
        return f" ({'; '.join(notes)})" if notes else ""

    def span(self, findings: Iterable[Finding], size: bool = False) -> str:
        """Format the range of the findings' values, with the unit. With `size`, the values are absolute.

        Findings without a value are skipped, and ends that print alike appear once. With no values, it is
        "withheld" if all the findings are, and otherwise a dash.
        """
        findings = list(findings)
        if findings and all(finding.withheld for finding in findings):
            return WITHHELD
        known = [finding for finding in findings if finding.value is not None]
        # Each end has the decimals that it has everywhere else.
        ordered = sorted((abs(item.figure) if size else item.figure, self.decimals(item)) for item in known)
        ends = dict.fromkeys(self.number(*end) for end in ordered[:1] + ordered[-1:])
        text = " to ".join(ends) or "–"
        is_one_point = text.lstrip("+−") == "1" and self.unit == " points"
        return text + (" point" if is_one_point else self.unit)

    def between(self, values: Iterable[float], decimals: int | None = None) -> str:
        """Format "min to max" with the unit. Ends that print alike appear once, and no values give a dash."""
        ordered = sorted(values)
        ends = dict.fromkeys(self.number(value, decimals) for value in ordered[:1] + ordered[-1:])
        return (" to ".join(ends) or "–") + self.unit


PERCENT = Style(100, suffix="%")
POINTS = Style(100, unit=" points")
CHANGE = Style(100, sign="+", unit=" points")
DECIMAL = Style(fewest=2, usual=2, most=4)
# Two models' scores differ by little, so their difference needs more decimals than either.
SCORE_CHANGE = Style(sign="+", fewest=3, usual=3, most=4)
RATIO = Style(fewest=2, usual=2, most=2)
COUNT = Style(usual=0, most=0)


def the_difference(difference: Finding, change: Style, sides: tuple[float, float], level: Style) -> str:
    """Return "The difference", to open a sentence that follows its two `sides`, printed in the style `level`.

    If subtracting the printed sides would give another figure, it adds that the unrounded ones were used.
    """
    first, second = (round(side * level.scale, level.usual) for side in sides)
    decimals = change.decimals(difference)
    printed = round(difference.figure * change.scale, decimals)
    adds_up = abs(first - second - printed) < 0.51 * 10**-decimals
    return "The difference" if adds_up else "The difference, worked out from the unrounded figures,"


def style_for_spread(spread: float, unit: str | None, sign: str = "") -> Style:
    """Return the format for a quantity with this standard deviation, which must be positive.

    Its usual decimals show two digits of `spread`, or are 0 from 10 up. An interval may add or remove one. A
    `sign` of "+" marks positive values.
    """
    usual = max(0, 1 - math.floor(math.log10(spread)))
    return Style(
        sign=sign, unit=f" {unit}" if unit else "", fewest=max(0, usual - 1), usual=usual, most=usual + 1
    )


def plain(value: float | None) -> str:
    """Format a user's number unrounded. Four digits get no separator, as they are often years.

    None gives a dash, and a whole number has no decimals.
    """
    if value is None:
        return "–"
    return f"{value:{',' if abs(value) >= 10_000 else ''}.15g}".replace("-", "−")


def capitalised(text: str) -> str:
    """Return the text with a capital first letter. Unlike `str.capitalize`, it leaves the rest alone."""
    return text[:1].upper() + text[1:]


def listed(items: Iterable[str], last: str = "and") -> str:
    """Join the items as "a, b and c", with `last` as the conjunction. No items give ""."""
    *first, final = list(items) or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def counted(count: int, noun: str) -> str:
    """Return the count and the noun, with an "s" unless the count is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def singular(unit: str) -> str:
    """Return the singular of a regular plural, as "inch" for "inches". A symbol like "lbs" is kept.

    Only a final "s" is removed, or "es" after "ch", "sh", "ss" or "x". A unit of up to three letters, or one
    that ends in "ss" or "us", is unchanged.
    """
    if len(unit) <= 3 or unit.endswith(("ss", "us")):
        return unit
    return (
        unit.removesuffix("es") if unit.endswith(("ches", "shes", "sses", "xes")) else unit.removesuffix("s")
    )
