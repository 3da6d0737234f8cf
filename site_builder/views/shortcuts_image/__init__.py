"""The view of image shortcuts: near copies, cues of how the images were acquired, and small marks."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.sketches import Sketch
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import near_copies
from auditfolio.site_builder.views.shortcuts_image import cues, marks, statements
from auditfolio.specs.near_copies import NEAR_COPIES

SCORECARD = [cues.QUESTION, *marks.SCORECARD, near_copies.QUESTION]


def describe(finding: Finding, words: Words) -> str:
    if finding.metric == NEAR_COPIES.name:
        return near_copies.describe(finding, words)
    return (cues if finding.metric in cues.METRICS else statements).describe(finding, words)


def claims(results: Results) -> Iterator[Claim]:
    """Yield the claims of every part, with the problems first. Those are in order of weight."""
    every = [*marks.claims(results), *cues.claims(results), *near_copies.claims(results)]
    yield from sorted(every, key=lambda claim: -(claim.weight or 0))


def sketch(finding: Finding, results: Results) -> Sketch | None:
    if finding.metric == NEAR_COPIES.name:
        return None
    return (cues if finding.metric in cues.METRICS else marks).sketch(finding, results)
