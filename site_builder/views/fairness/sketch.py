"""A disparity's size and whom it touches, in a few bars."""

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.sketches import Sketch, against, by_model, peers
from auditfolio.site_builder.text.numbers import CHANGE, COUNT, PERCENT
from auditfolio.site_builder.views.fairness.sentences import compared
from auditfolio.specs.analyses.fairness import CAUSAL_DISCRIMINATION, IMPACT_RATIO, Rates


def sketch(finding: Finding, results: Results) -> Sketch | None:
    words, detail = results.words, finding.detail
    if finding.metric == CAUSAL_DISCRIMINATION.name and finding.n:
        alike = peers(finding, results)
        turned = COUNT.between(item.figure * item.n for item in alike if item.n)
        label = words.label(finding.feature)
        caption = f"Decisions that turn on {label} alone: {turned} of {finding.n:,} {words.rows}"
        return by_model(caption, PERCENT, alike, results) if alike else None
    if not isinstance(detail, Rates):
        return None
    own, other = (words.group(finding.feature, label) for label in (finding.group, detail.reference))
    rate = compared(finding, words)
    size = f"; {finding.n:,} {words.rows} in “{own}”" if finding.n else ""
    caption = f"{rate[0].upper()}{rate[1:]} ({words.model(finding.model)}{size})"
    return against(
        caption,
        PERCENT,
        (own, detail.rate),
        (other, detail.reference_rate),
        places=0 if finding.metric == IMPACT_RATIO.name else CHANGE.places(finding),
    )
