"""Which feature comes first, model by model."""

from collections.abc import Iterable

from auditfolio.findings import Finding
from auditfolio.site_builder.results import grouped
from auditfolio.site_builder.text.numbers import Style
from auditfolio.site_builder.text.words import Words

# Sums of floats that should cancel leave about this share of their scale.
ROUNDING_ERROR = 1e-12


def is_clear(finding: Finding, scale: float = 1) -> bool:
    """Whether its interval lies above zero."""
    return finding.interval[0] > ROUNDING_ERROR * scale


def if_clear(findings: Iterable[Finding], title: str, scale: float = 1) -> str:
    """A chart's title names a leader only if some feature is above zero."""
    return title if any(is_clear(item, scale) for item in findings) else "No feature is clearly above zero"


def some_models(words: Words, names: Iterable[str | None]) -> str:
    """By name where that is as short as counting them."""
    chosen, count = set(names), len(words.domain.models)
    return f"{len(chosen)} of {count} models" if 2 < len(chosen) < count else words.models(chosen)


def leaders(findings: Iterable[Finding], words: Words, style: Style, claim: str, none: str) -> str:
    """One sentence, about the feature that leads for the most models. A lead that is not settled is said so.

    `claim` has the field {feature}, and may have {size} and {quantity}.
    """
    firsts, close, undecided = [], set(), []
    for model, figures in grouped(findings, lambda finding: finding.model).items():
        first, *rest = sorted(figures, key=lambda finding: -finding.figure)
        if not any(is_clear(finding, words.scale) for finding in figures):
            undecided.append(model)
            continue
        firsts.append(first)
        if rest and rest[0].interval[1] >= first.interval[0]:
            close.add(model)
    if not firsts:
        return f"{none[0].upper()}{none[1:]}."
    most, *others = sorted(
        grouped(firsts, lambda finding: finding.feature).values(),
        key=lambda group: (-len(group), -sum(finding.figure for finding in group)),
    )
    models = {finding.model for finding in most}
    said = claim.format(
        feature=words.quoted(most[0].feature), size=words.across(style, most), quantity=words.quantity
    )
    text = f"For {some_models(words, models)}, {said}"
    if narrow := close & models:
        text += f", {'with' if narrow == models else 'at times with'} a close second"
    if others:
        rivals = some_models(words, (finding.model for group in others for finding in group))
        text += f"; for {rivals}, " + (
            f"it is {words.quoted(others[0][0].feature)}" if len(others) == 1 else "it varies"
        )
    return text + (f"; for {some_models(words, undecided)}, nothing clearly does." if undecided else ".")
