"""Say which feature ranks first, model by model."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.site_builder.results import grouped
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.words import Words

# Sums of floats that should cancel leave about this share of their scale.
ROUNDING_ERROR = 1e-12


def is_clear(finding: Finding, scale: float = 1) -> bool:
    """Whether the finding's interval lies above zero, by more than rounding error at this scale."""
    return finding.interval[0] > ROUNDING_ERROR * scale


@dataclass(frozen=True)
class Leader:
    """The feature that ranks first for the most models."""

    # Its finding for each model that ranks it first, from the largest value down.
    findings: list[Finding]
    # The first feature of each other model.
    rivals: list[Finding]
    # The second feature of each model in `findings`, where its interval overlaps the leader's.
    close: list[Finding]
    # Likewise for each model in `rivals`.
    close_to_rivals: list[Finding]

    @property
    def feature(self) -> str | None:
        return self.findings[0].feature

    def title(self, words: Words, predicate: str) -> str:
        """Return a sentence about the leader's models, from a predicate in the plural such as "rely on x".

        It says "appear to" if the lead is unclear for any of them.
        """
        if self.close:
            infinitive = re.sub("^are ", "be ", predicate)
            predicate = f"appear to {infinitive}"
        return subject(words, self.findings).does(predicate)

    def exceptions(self, words: Words) -> str:
        """Return sentences on an unclear lead, and on the models that rank another feature first; or ""."""
        return f"{self._unclear_lead(words)} {self._other_leaders(words)}".strip()

    def _other_leaders(self, words: Words) -> str:
        """Return a sentence on the models that rank another feature first, and whether clearly; or "".

        That feature is named only if there is just one.
        """
        if not self.rivals:
            return ""
        is_one = len({finding.feature for finding in self.rivals}) == 1
        leads = f"{words.quoted(self.rivals[0].feature)} comes" if is_one else "other features come"
        doubt = ""
        if self.close_to_rivals:
            is_always = len(self.close_to_rivals) == len(self.rivals)
            doubt = f", but not {'' if is_always else 'always '}by a clear margin"
        return f"For {subject(words, self.rivals)}, {leads} first{doubt}."

    def _unclear_lead(self, words: Words) -> str:
        """Return a sentence on the models for which the leader is not clearly ahead, or "".

        A second feature that they share is named, and so are the models unless it holds for all. Overlap is
        the reason only if the second features have intervals.
        """
        if not self.close:
            return ""
        seconds = list(dict.fromkeys(words.quoted(finding.feature) for finding in self.close))
        second = seconds[0] if len(seconds) == 1 else "the next feature"
        has_intervals = all(finding.low is not None for finding in self.close)
        reason = ", since the two confidence intervals overlap" if has_intervals else ""
        clause = f"{words.quoted(self.feature)} is not clearly ahead of {second}{reason}."
        if len(self.close) == len(self.findings):
            return f"However, {clause}"
        return f"For {subject(words, self.close)}, {clause}"


def leader_of(findings: Iterable[Finding], scale: float = 1) -> Leader | None:
    """Return the leading feature by these importances, or None if no model has one clearly above zero.

    A model with none clearly above zero is ignored. A tie goes to the feature with the larger sum. The leader
    is the feature that the most models rank first. Clearly above zero means that the whole interval is, by
    more than rounding error at this `scale`.
    """
    firsts = []
    close_seconds = {}
    for model, figures in grouped(findings, lambda finding: finding.model).items():
        first, *rest = sorted(figures, key=lambda finding: -finding.figure)
        if not any(is_clear(finding, scale) for finding in figures):
            continue
        firsts.append(first)
        if rest and rest[0].interval[1] >= first.interval[0]:
            close_seconds[model] = rest[0]
    if not firsts:
        return None
    commonest, *others = sorted(
        grouped(firsts, lambda finding: finding.feature).values(),
        key=lambda group: (-len(group), -sum(finding.figure for finding in group)),
    )
    close = [close_seconds[finding.model] for finding in commonest if finding.model in close_seconds]
    rivals = [finding for group in others for finding in group]
    close_to_rivals = [close_seconds[finding.model] for finding in rivals if finding.model in close_seconds]
    return Leader(largest_first(commonest), rivals, close, close_to_rivals)
