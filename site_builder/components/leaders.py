"""Say which feature ranks first, model by model."""

from collections.abc import Iterable

from auditfolio.findings import Finding
from auditfolio.site_builder.results import grouped
from auditfolio.site_builder.text.numbers import Style, capitalised
from auditfolio.site_builder.text.words import Words

# Sums of floats that should cancel leave about this share of their scale.
ROUNDING_ERROR = 1e-12


def is_clear(finding: Finding, scale: float = 1) -> bool:
    """Whether the finding's interval lies above zero, by more than rounding error at this scale."""
    return finding.interval[0] > ROUNDING_ERROR * scale


def if_clear(findings: Iterable[Finding], title: str, scale: float = 1) -> str:
    """Return `title` if any finding is clearly above zero, and else a title that says that none is."""
    return title if any(is_clear(item, scale) for item in findings) else "No feature is clearly above zero"


def some_models(words: Words, names: Iterable[str | None]) -> str:
    """Name the models, or count them ("3 of 5 models") if they are more than two but not all."""
    chosen = set(names)
    count = len(words.domain.models)
    return f"{len(chosen)} of {count} models" if 2 < len(chosen) < count else words.models(chosen)


def leaders(findings: Iterable[Finding], words: Words, style: Style, claim: str, none: str) -> str:
    """Return a sentence about the feature that ranks first for the most models, noting any close second.

    `claim` is a format string with {feature}, and optionally {size} and {quantity}. `none` is the clause to
    use if no feature is clearly above zero.
    """
    top_findings = []
    with_close_second = set()
    undecided = []
    for model, figures in grouped(findings, lambda finding: finding.model).items():
        first, *rest = sorted(figures, key=lambda finding: -finding.figure)
        if not any(is_clear(finding, words.scale) for finding in figures):
            undecided.append(model)
            continue
        top_findings.append(first)
        if rest and rest[0].interval[1] >= first.interval[0]:
            with_close_second.add(model)
    if not top_findings:
        return f"{capitalised(none)}."
    commonest, *others = sorted(
        grouped(top_findings, lambda finding: finding.feature).values(),
        key=lambda group: (-len(group), -sum(finding.figure for finding in group)),
    )
    models = {finding.model for finding in commonest}
    claim_text = claim.format(
        feature=words.quoted(commonest[0].feature),
        size=words.across(style, commonest),
        quantity=words.quantity,
    )
    text = f"For {some_models(words, models)}, {claim_text}"
    if narrow := with_close_second & models:
        text += f", {'with' if narrow == models else 'at times with'} a close second"
    if others:
        rivals = some_models(words, (finding.model for group in others for finding in group))
        text += f"; for {rivals}, " + (
            f"it is {words.quoted(others[0][0].feature)}" if len(others) == 1 else "it varies"
        )
    return text + (f"; for {some_models(words, undecided)}, nothing clearly does." if undecided else ".")
