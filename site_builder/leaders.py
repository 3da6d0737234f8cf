"""Which feature comes first, model by model."""

from collections.abc import Iterable

from auditfolio.findings import Finding
from auditfolio.site_builder.results import grouped
from auditfolio.site_builder.text.numbers import Style
from auditfolio.site_builder.text.words import Words

# Sums of floats that should cancel leave about this much.
ROUNDING_ERROR = 1e-12


def is_clear(finding: Finding) -> bool:
    """Whether its interval lies above zero."""
    return finding.interval[0] > ROUNDING_ERROR


def if_clear(findings: Iterable[Finding], title: str) -> str:
    """A chart's title names a leader only if some feature is above zero."""
    return title if any(map(is_clear, findings)) else "No feature is clearly above zero"


def leaders(findings: Iterable[Finding], words: Words, style: Style, claim: str, none: str) -> str:
    """One sentence. `claim` has the fields {feature} and {size}. A lead that is not settled is said so."""
    firsts, close, undecided = [], [], []
    for model, figures in grouped(findings, lambda finding: finding.model).items():
        first, *rest = sorted(figures, key=lambda finding: -finding.figure)
        if not any(map(is_clear, figures)):
            undecided.append(model)
            continue
        firsts.append(first)
        if rest and rest[0].interval[1] >= first.interval[0]:
            close.append(model)
    by_feature = sorted(
        grouped(firsts, lambda finding: finding.feature).items(), key=lambda item: -len(item[1])
    )
    parts: list[str] = []
    for feature, group in by_feature:
        models, name = words.models(finding.model for finding in group), words.quoted(feature)
        said = f"it is {name}" if parts else claim.format(feature=name, size=style.span(group))
        parts.append(f"{models}, {said}")
    if close:
        who = "" if len(close) == len(firsts) and len(parts) == 1 else f" for {words.models(close)}"
        parts[-1] += f" (the runner-up is close{who})"
    if undecided:
        parts.append(f"{words.models(undecided)}, {none}")
    return f"For {'; for '.join(parts)}." if parts else f"{none.capitalize()}."
