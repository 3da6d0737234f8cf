"""Sentences about the regions and marks that the search for image shortcuts finds."""

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.text.numbers import PERCENT
from auditfolio.site_builder.text.searches import reach
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.image_shortcuts import (
    DETECTABLE_REGION,
    MOVING_MARK,
    REGION,
    REGION_COST,
    Region,
)

# By row and then column of a 3 × 3 grid over the image.
LOCATIONS = (
    ("in the top left corner", "at the top", "in the top right corner"),
    ("on the left", "in the middle", "on the right"),
    ("in the bottom left corner", "at the bottom", "in the bottom right corner"),
)


def outline(region: Region) -> tuple[float, float, float, float]:
    """Return the region's (left, top, right, bottom) as fractions of the image's width and height."""
    left, top, right, bottom = region.box
    width, height = region.frame
    return left / width, top / height, right / width, bottom / height


def location_of(region: Region) -> str:
    """Return where the region's centre lies, such as "at the top". The outer quarters count as edges."""
    left, top, right, bottom = outline(region)
    row, column = ((centre > 0.25) + (centre >= 0.75) for centre in ((top + bottom) / 2, (left + right) / 2))
    return LOCATIONS[row][column]


def decision_of(words: Words, model: str | None, index: int) -> str:
    """Return the quoted name of a decision. `index` is a class index, or 0 or 1 for a binary decision."""
    if words.is_multiclass:
        return f"“{words.class_name(words.whole.domain.outcome.classes[index])}”"
    return words.decided(model, bool(index))


def gist(finding: Finding, words: Words) -> str:
    """Return a clause that sums up a region or mark that has a verdict, hedged unless it is a problem."""
    share = PERCENT.number(finding.value, 0)
    model = words.model(finding.model)
    is_sure = is_problem(finding)
    if isinstance(finding.detail, Region):
        decides = "decides" if is_sure else "may decide"
        return f"a small region {location_of(finding.detail)} {decides} {share} of the decisions of {model}"
    decision = decision_of(words, finding.model, finding.detail.decision)
    verb = "turns" if is_sure else "may turn"
    return f"pasted at random, a small patch {verb} {model} to {decision} in {share} of other images"


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    detail = finding.detail
    match finding.metric:
        case REGION.name:
            left, top, right, bottom = detail.box
            return (
                f"Swapping {right - left} × {bottom - top} pixels {location_of(detail)} with those of an "
                f"image that was decided otherwise changes {PERCENT.full(finding)} of the decisions "
                f"of {model}. "
                f"Swapping the larger band around them changes {PERCENT.number(detail.surroundings, 0)}."
            )
        case MOVING_MARK.name:
            return (
                f"Pasted at a random place, the most deciding patch of an image decided "
                f"{decision_of(words, finding.model, detail.decision)} brings {model} to that decision in "
                f"{PERCENT.full(finding)} of other images. The next most deciding patch does so in "
                f"{PERCENT.number(detail.ordinary, 0)}."
            )
        case REGION_COST.name:
            return (
                f"With region {finding.at} painted over, the {detail.measure} of {model} "
                f"{PERCENT.went(detail.before, detail.after)}."
            )
    kind = "a small fixed mark" if finding.metric == DETECTABLE_REGION.name else "a moving mark"
    changing = f"{kind} that changes {PERCENT.number(finding.value, 0)} of decisions or more"
    about = f"{kind} in " if finding.value is None else ""
    return f"For {about}{model}, {reach(finding, changing)}."
