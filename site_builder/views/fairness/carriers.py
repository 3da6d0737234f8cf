"""Name the feature that contributes most to a difference in scores, by the shortcuts analysis."""

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.specs.analyses.shortcuts import CARRIES, SCORE_GAP


def _excludes_zero(finding: Finding) -> bool:
    low, high = finding.interval
    return low > 0 or high < 0


def leading_parts(differences: list[Finding], parts: list[Finding]) -> list[Finding]:
    """Return the parts of the one feature and group that lead in the most models, or none.

    A part leads if it widens its model's difference more than any other does, and the intervals of both
    exclude zero.
    """
    by_difference = grouped(parts, lambda part: (part.model, part.group))
    leading = []
    for difference in filter(_excludes_zero, differences):
        own = by_difference.get((difference.model, difference.group), [])
        widening = [part for part in own if (part.value or 0) * difference.figure > 0]
        largest = max(widening, key=lambda part: abs(part.figure), default=None)
        if largest and _excludes_zero(largest):
            leading.append(largest)
    return max(grouped(leading, lambda part: (part.feature, part.group)).values(), key=len, default=[])


def carriers(results: Results, attribute: str) -> str:
    """Return a sentence on the feature that contributes most to a difference in scores by this attribute.

    It names the models and the two groups of `leading_parts`. It is "" if no part leads, or if the shortcuts
    analysis has no results.
    """
    words = results.words
    shortcuts = results.siblings.get("shortcuts")
    if shortcuts is None:
        return ""
    differences = shortcuts.find(SCORE_GAP, attribute=attribute, output=results.output)
    parts = leading_parts(differences, shortcuts.find(CARRIES, attribute=attribute))
    if not parts:
        return ""
    first = parts[0]
    return (
        f"For {subject(words, parts)}, {words.quoted(first.feature)} contributes most to the difference in "
        f"scores between “{words.group(attribute, first.group)}” and "
        f"“{words.group(attribute, first.detail.reference)}”."
    )
