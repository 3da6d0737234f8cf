"""Say which feature ranks first, model by model."""

from collections.abc import Iterable
from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.site_builder.results import grouped
from auditfolio.site_builder.text.numbers import Style, capitalised
from auditfolio.site_builder.text.quantifiers import largest_first, subject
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


@dataclass(frozen=True)
class Leader:
    """The feature that ranks first for the most models."""

    # Its finding for each model that ranks it first, from the largest value down.
    findings: list[Finding]
    # The first feature of each other model.
    rivals: list[Finding]
    # Whether, for every model in `findings`, the second feature's interval overlaps the first's.
    has_close_second: bool

    @property
    def feature(self) -> str | None:
        return self.findings[0].feature

    def exceptions(self, words: Words) -> str:
        """Return a sentence on the models that rank another feature first, or on a close second; or ""."""
        if len({finding.feature for finding in self.rivals}) == 1:
            return f"For {subject(words, self.rivals)}, {words.quoted(self.rivals[0].feature)} comes first."
        if self.rivals:
            return f"For {subject(words, self.rivals)}, other features come first."
        return "The second feature is close behind." if self.has_close_second else ""


def leader_of(findings: Iterable[Finding], scale: float = 1) -> Leader | None:
    """Return the leading feature by these importances, or None if no model has one clearly above zero.

    A model with none clearly above zero is ignored. A tie goes to the feature with the larger sum.
    """
    firsts = []
    with_close_second = set()
    for model, figures in grouped(findings, lambda finding: finding.model).items():
        first, *rest = sorted(figures, key=lambda finding: -finding.figure)
        if not any(is_clear(finding, scale) for finding in figures):
            continue
        firsts.append(first)
        if rest and rest[0].interval[1] >= first.interval[0]:
            with_close_second.add(model)
    if not firsts:
        return None
    commonest, *others = sorted(
        grouped(firsts, lambda finding: finding.feature).values(),
        key=lambda group: (-len(group), -sum(finding.figure for finding in group)),
    )
    is_close = all(finding.model in with_close_second for finding in commonest)
    return Leader(largest_first(commonest), [finding for group in others for finding in group], is_close)


def leaders(findings: Iterable[Finding], words: Words, style: Style, claim: str, none: str) -> str:
    """Return a sentence about the feature that ranks first for the most models.

    `claim` is a template that may use {feature}, {size} and {quantity}. Further clauses cover a close second,
    models that rank another feature first, and models with none clearly above zero. If that is every model,
    the sentence is `none`.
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
