"""Sentences about the regions and marks that the search for image shortcuts finds."""

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, POINTS
from auditfolio.site_builder.text.searches import reach
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.image_shortcuts import (
    DETECTABLE_REGION,
    MOVING_MARK,
    REGION,
    REGION_COST,
    Cost,
    Region,
)

# By row and then column of a 3 × 3 grid over the image.
LOCATIONS = (
    ("in the top left corner", "at the top", "in the top right corner"),
    ("on the left", "in the middle", "on the right"),
    ("in the bottom left corner", "at the bottom", "in the bottom right corner"),
)
MEASURES = {"recall": "sensitivity", "specificity": "specificity", "accuracy": "accuracy"}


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


def effect(finding: Finding, words: Words) -> str:
    """Return a sentence on the share of decisions that swapping a region, or pasting a patch, flips."""
    share = PERCENT.value(finding)
    if isinstance(finding.detail, Region):
        return f"Changing only this region flips {share} of decisions."
    decision = decision_of(words, finding.model, finding.detail.decision)
    return f"Pasting it into images with another decision flips {share} of them to {decision}."


def control(finding: Finding) -> str:
    """Return a sentence on the control: a border around a region, or the next patch."""
    detail = finding.detail
    if isinstance(detail, Region) and detail.shifts:
        region, border = (DECIMAL.number(shift, 2) for shift in detail.shifts)
        return f"It moves the score by {region} in log-odds, against {border} for the strip just outside it."
    if isinstance(detail, Region):
        share = PERCENT.number(detail.surroundings, 0)
        return f"For comparison, changing an area just outside the region flips {share}."
    return f"The next strongest patch flips {PERCENT.number(detail.ordinary, 0)}."


def occlusion(cost: Cost) -> str:
    """Return how a measure changes, as in "sensitivity goes from 100.0% to 89.7%"."""
    return f"{MEASURES[cost.measure]} goes from {PERCENT.number(cost.before)} to {PERCENT.number(cost.after)}"


def loss_or_gain(lost: float, decimals: int, unit: str = "") -> str:
    """Return a lost share in percentage points without a sign, as in "3.0 better" for a negative loss."""
    direction = " worse" if lost > 0 else " better" if lost < 0 else ""
    return f"{POINTS.number(abs(lost), decimals)}{unit}{direction}"


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on a region, a moving mark, the cost of painting a region over, or a search's power.

    A region or mark is given with its flip rate and that of its control. A search that could have missed a
    large effect is called inconclusive.
    """
    model = words.model(finding.model)
    detail = finding.detail
    match finding.metric:
        case REGION.name:
            left, top, right, bottom = detail.box
            return (
                f"Swapping a region of {right - left} × {bottom - top} pixels {location_of(detail)} between "
                f"images with different decisions flips {PERCENT.full(finding)} of the decisions of {model}. "
                f"{control(finding)}"
            )
        case MOVING_MARK.name:
            decision = decision_of(words, finding.model, detail.decision)
            return (
                f"For {model}, pasting the strongest patch of an image predicted {decision} at a random "
                f"position in images with another decision flips {PERCENT.full(finding)} of them to "
                f"{decision}. {control(finding)}"
            )
        case REGION_COST.name:
            return f"When region {finding.at} is painted over, {occlusion(detail)} for {model}."
    if finding.text and finding.n is None:
        return finding.text
    kind = "a small fixed mark" if finding.metric == DETECTABLE_REGION.name else "a moving mark"
    flipping = f"{kind} that flips {PERCENT.number(finding.value, 0)} of decisions or more"
    about = f"{kind} in " if finding.value is None else ""
    return f"For {about}{model}, {reach(finding, flipping)}."
