"""A few bars beside a headline, which show its size at a glance."""

from dataclasses import dataclass, replace

from auditfolio.findings import ADDRESS, Finding
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.components.pictures import Picture
from auditfolio.site_builder.components.weights import LARGE_GAP
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import CHANCE_AUC, DECIMAL, Style, plain


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    # False for what the problem is measured against.
    is_problem: bool = True


@dataclass(frozen=True)
class Sketch:
    """A few bars. The caption says what they measure, among whom, and on how many rows."""

    caption: str
    bars: list[Bar]
    picture: Picture | None = None
    # A full bar stands for at least this value, so small values look small.
    full: float = LARGE_GAP

    @property
    def longest(self) -> float:
        """The value that a full bar stands for."""
        return max([self.full, *(abs(bar.value) for bar in self.bars)])

    def width(self, bar: Bar) -> int:
        """Return the bar's width in percent."""
        return round(100 * abs(bar.value) / self.longest)


def on_one_scale(sketches: list[tuple[str, Sketch | None]]) -> list[Sketch | None]:
    """Return these sketches of one page, with the same value drawn equally long in each.

    Each comes with its domain's name. All shares and AUCs have one scale. Values over 1 are in a target's
    units, and so share a scale only within their domain.
    """
    units = [domain if sketch and sketch.longest > 1 else None for domain, sketch in sketches]
    longest: dict[str | None, float] = {}
    for unit, (_, sketch) in zip(units, sketches, strict=True):
        if sketch:
            longest[unit] = max(longest.get(unit, 0), sketch.longest)
    return [
        replace(sketch, full=longest[unit]) if sketch else None
        for unit, (_, sketch) in zip(units, sketches, strict=True)
    ]


def against(
    caption: str,
    style: Style,
    own: tuple[str, float],
    other: tuple[str, float],
    decimals: int | None = None,
    finding: Finding | None = None,
) -> Sketch:
    """Return two bars: a figure and its reference, each given as (label, value).

    `own` comes first and is marked as a problem. `other` is not marked. So that the bars read as the sentence
    beside them does, `own` is printed as its `finding` if that is given, and the AUC of guessing as "0.5".
    """
    own_text = style.value(finding) if finding else style.number(own[1], decimals)
    is_guessing = style is DECIMAL and other[1] == CHANCE_AUC
    other_text = plain(CHANCE_AUC) if is_guessing else style.number(other[1], decimals)
    return Sketch(caption, [Bar(*own, own_text), Bar(*other, other_text, is_problem=False)])


def peers(finding: Finding, results: Results) -> list[Finding]:
    """Return every model's finding about the same thing as this one, leaving out those without a value."""
    address = {name: getattr(finding, name) for name in ADDRESS if name not in ("model", "metric")}
    return [peer for peer in results.find(finding.metric, **address) if peer.value is not None]


def by_model(caption: str, style: Style, findings: list[Finding], results: Results) -> Sketch | None:
    """Return a bar for each finding, labelled with its model, or None if there are no findings.

    Every finding must have a value. A bar is marked as a problem only if its finding is one.
    """
    bars = [
        Bar(results.words.model(item.model), item.figure, style.value(item) + style.unit, is_problem(item))
        for item in findings
    ]
    return Sketch(caption, bars) if bars else None


def among(finding: Finding, results: Results, name_model: bool = False) -> str:
    """Return a caption's ending, such as " (1,200 applicants; SVM)", or "" if there is nothing to say.

    It gives the finding's `n`, if it has one, and its model only if `name_model` is set.
    """
    rows = "" if finding.n is None else f"{finding.n:,} {results.words.rows}"
    parts = [rows, results.words.model(finding.model) if name_model and finding.model else ""]
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""
