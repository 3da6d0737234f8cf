"""The view of image shortcuts: a small fixed region, or a mark at any position, that drives decisions."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.site_builder.components.badges import badge, gravest, is_problem
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import CAVEAT, UNSOUND, Headline, strength
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import PERCENT, POINTS
from auditfolio.site_builder.text.searches import sentence, weakest
from auditfolio.site_builder.views.shortcuts_image.statements import (
    decision_of,
    describe,
    gist,
    location_of,
    outline,
)
from auditfolio.specs.image_shortcuts import (
    DETECTABLE_MOVING_MARK,
    DETECTABLE_REGION,
    MOVING_MARK,
    REGION,
    REGION_COST,
    MovingMark,
    Region,
)
from auditfolio.specs.plots.shortcuts_image import ShortcutsImagePlot

ASK = "Is that a real sign, or a mark such as a ruler or a label?"


def flagged(results: Results, model: str | None = None) -> list[Finding]:
    """Return the regions and marks that have a verdict, problems first and then by size.

    With `model` None, they are those of all models.
    """
    found = [item for item in results.find(REGION.name, MOVING_MARK.name) if item.verdict]
    own = [item for item in found if model in (None, item.model)]
    return sorted(own, key=lambda item: (is_problem(item), size(item)), reverse=True)


def answer(results: Results) -> str:
    if found := flagged(results):
        top = found[0]
        others = {item.model for item in found if is_problem(item)} - {top.model}
        too = f"a small part decides for {results.words.models(others)} too" if others else ""
        ask = ASK if is_problem(top) else "More images are needed to confirm it."
        return f"{sentence(gist(top, results.words), too)} {ask}"
    fixed, moving = (weakest(results.find(each.name)) for each in (DETECTABLE_REGION, DETECTABLE_MOVING_MARK))
    assert fixed and moving
    if fixed.value is None:
        return "The search is inconclusive: it could have missed a mark of any strength."
    lead = "The search is inconclusive." if fixed.verdict else "The search found no small mark that decides."
    of_moving = (
        "any that moves" if moving.value is None else f"a moving one under {PERCENT.number(moving.value, 0)}"
    )
    return (
        f"{lead} It could have missed a fixed mark that changes under {PERCENT.number(fixed.value, 0)} of "
        f"decisions, {of_moving}, or a large one."
    )


def in_order(results: Results) -> list[str]:
    """Return the models' names, starting with those that have the gravest findings."""
    names = [item.model for item in flagged(results)] + [card.name for card in results.models]
    return list(dict.fromkeys(filter(None, names)))


def _patch(finding: Finding[MovingMark], results: Results) -> Picture:
    """Return the mean patch of a moving mark, or a captioned blank if too few people are behind it."""
    patches = results.plot_of(finding.model, ShortcutsImagePlot)["patches"]
    png = next((item["png"] for item in patches if item["decision"] == finding.detail.decision), None)
    decision = decision_of(results.words, finding.model, finding.detail.decision)
    return Picture(
        png, f"The mean patch that brings {decision}" if png else "Too few people to show the patch"
    )


def _contrast(finding: Finding) -> str:
    """Return a clause that compares the effect of a region or patch with that of its control."""
    share = PERCENT.value(finding)
    detail = finding.detail
    if isinstance(detail, Region):
        around = PERCENT.number(detail.surroundings, 0)
        return f"swapping the box changes {share} of decisions; swapping the band around it, {around}"
    ordinary = PERCENT.number(detail.ordinary, 0)
    return f"the patch brings its decision to {share} of images; the next best, to {ordinary}"


def gallery(results: Results, model: str) -> Gallery:
    """Return one model's patches, mean images and map of flipped decisions, with regions outlined."""
    words = results.words
    plot = results.plot_of(model, ShortcutsImagePlot)
    found = flagged(results, model)
    regions = [item for item in found if isinstance(item.detail, Region)]
    box = outline(regions[0].detail) if regions else None
    names = [decision_of(words, model, mean["decision"]) for mean in plot["means"]]
    pictures = [_patch(item, results) for item in found if item not in regions]
    pictures += [
        Picture(mean["png"], f"Mean image decided {name}", box)
        for mean, name in zip(plot["means"], names, strict=True)
    ]
    if "difference" in plot:
        pictures.append(
            Picture(plot["difference"], f"Their difference: light where {names[0]} is brighter", box)
        )
    most = PERCENT.number(max(plot["cells"]), 0)
    pictures.append(
        Picture(plot["map"], f"Decisions changed by swapping each cell: from none (black) to {most}", box)
    )
    rows = [("", pictures)]
    for other in regions[1:]:
        shown = [replace(item, box=outline(other.detail)) for item in pictures if item.box]
        rows.append((sentence(gist(other, words)), shown))
    inconclusive = results.one(DETECTABLE_REGION, model=model, verdict="inconclusive")
    nothing = "the search is inconclusive" if inconclusive else "no small part was found to decide"
    title = _contrast(found[0]) if found else f"{nothing} for {words.model(model)}"
    notes = [
        "The orange box is the region." if box else "",
        f"Each mean is of {COMPOSITE_OF} people." if names else "",
        "Too few people got each decision to show both means." if len(names) < 2 else "",
        f"The map rests on {plot['mapped']:,} images.",
    ]
    return Gallery(sentence(title).rstrip("."), rows, " ".join(filter(None, notes)))


def stated(results: Results, model: str) -> list[Finding]:
    """Return the model's findings that have a verdict or, if there are none, its strongest region."""
    return flagged(results, model) or results.find(REGION, model=model)


def costs(results: Results, model: str) -> Table:
    """Return a table of the model's performance with and without each region occluded."""
    rows = []
    for cost in results.find(REGION_COST, model=model):
        region = results.find(REGION, model=model, at=cost.at)[0].detail
        shares = [Entry(PERCENT.number(share)) for share in (cost.detail.before, cost.detail.after)]
        rows.append(
            (
                f"{cost.detail.measure.capitalize()}, for the region {location_of(region)}",
                [*shares, entry(cost, POINTS)],
            )
        )
    return Table(["What it costs", "As they are", "Painted over", "Points lost"], rows)


def coverage(results: Results, model: str) -> str:
    """Return sentences on which images the search used, and what it could have missed."""
    words = results.words
    (fixed,) = results.find(DETECTABLE_REGION, model=model)
    detail = fixed.detail
    found = {item.metric for item in flagged(results, model) if is_problem(item)}
    used = "all" if fixed.n == detail.held_out else f"{fixed.n:,} of the"
    parts = [
        f"The search used {used} {detail.held_out:,} held-out images. Regions were chosen on "
        f"{detail.chosen_on:,}, and confirmed on other people's."
    ]
    if REGION.name not in found:
        busiest = detail.where_busiest
        need = f"must change {PERCENT.number(busiest, 0)}" if busiest else "could be missed at any strength"
        parts += [describe(fixed, words), f"Over what the model reads most, a mark {need}."]
    if MOVING_MARK.name not in found:
        parts += [describe(item, words) for item in results.find(DETECTABLE_MOVING_MARK, model=model)]
    return " ".join(parts)


def _occlusion_cost(finding: Finding, results: Results) -> str:
    """Return a sentence on the metric that falls most when the region is occluded, with a trailing space.

    It is empty if no fall is significant.
    """
    lost = results.find(REGION_COST, model=finding.model, at=finding.at)
    worst = max((item for item in lost if item.interval[0] > 0), key=size, default=None)
    if worst is None:
        return ""
    detail = worst.detail
    return f"With it painted over, {detail.measure} {PERCENT.went(detail.before, detail.after)}. "


def headlines(results: Results) -> Iterator[Headline]:
    """Yield a headline for each model's first flagged region, and for its first flagged mark."""
    for first, *_ in grouped(flagged(results), lambda item: (item.model, item.metric)).values():
        text = sentence(gist(first, results.words))
        if is_problem(first):
            yield Headline(
                UNSOUND + strength([first], results),
                badge(first),
                f"{text} {_occlusion_cost(first, results)}{ASK}",
            )
        else:
            yield Headline(
                CAVEAT + first.figure / 2, badge(first), f"{text} More images are needed to confirm it."
            )


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that compare a region or patch with its control, or None for any other finding."""
    detail = finding.detail
    plot = results.plot_of(finding.model, ShortcutsImagePlot)
    if isinstance(detail, Region):
        caption = f"Decisions that change when a part is swapped ({finding.n:,} images)"
        bars = ("the region", finding.figure), ("around it", detail.surroundings)
        shown = (
            "The difference of the mean images" if "difference" in plot else "The map of changed decisions"
        )
        picture = Picture(plot.get("difference", plot["map"]), shown, outline(detail))
    elif isinstance(detail, MovingMark):
        caption = f"Decisions that follow a pasted patch ({finding.n:,} pastings)"
        bars = (("the patch", finding.figure), ("the next best", detail.ordinary))
        picture = _patch(finding, results)
    else:
        return None
    return replace(against(caption, PERCENT, *bars, decimals=0), picture=picture)


def _cell(results: Results, model: str, metric: str, power_metric: str) -> Entry:
    """Return the scorecard cell for `metric`. `power_metric` holds the smallest detectable effect."""
    if found := [item for item in flagged(results, model) if item.metric == metric]:
        return Entry("", (f"changes {PERCENT.value(found[0])} of decisions",), gravest(found))
    least = results.one(power_metric, model=model)
    return search_cell(
        [], least, f"{PERCENT.number(least.value, 0)} of decisions" if least and least.value else ""
    )


SCORECARD = [
    Question(
        "Does one small region of the image decide?",
        lambda results, model: _cell(results, model, REGION.name, DETECTABLE_REGION.name),
    ),
    Question(
        "Does a small mark decide wherever it lies?",
        lambda results, model: _cell(results, model, MOVING_MARK.name, DETECTABLE_MOVING_MARK.name),
    ),
]
