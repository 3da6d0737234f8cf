"""The part of the view of image shortcuts that is about a small fixed region, or a mark at any position."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.components.weights import CAVEAT, UNSOUND, strength
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import PERCENT, POINTS
from auditfolio.site_builder.views.shortcuts_image.statements import (
    MEASURES,
    control,
    decision_of,
    describe,
    effect,
    location_of,
    loss_or_gain,
    occlusion,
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

STORY = "image shortcut"
ASK = "Ask an expert whether this is a real sign, or an artefact such as a ruler or a label."


def flagged(results: Results, model: str | None = None) -> list[Finding]:
    """Return the regions and marks that have a verdict, problems first and then by size.

    With `model` None, they are those of all models.
    """
    found = [item for item in results.find(REGION.name, MOVING_MARK.name) if item.verdict]
    own = [item for item in found if model in (None, item.model)]
    return sorted(own, key=lambda item: (is_problem(item), size(item)), reverse=True)


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each model's strongest flagged region and mark, or else one about its search.

    A model has up to two claims, one for its regions and one for its marks. The models with the gravest
    findings come first.
    """
    for model in in_order(results):
        exhibits: dict[str, Evidence | None] = {f"regions {model}": gallery(results, model)}
        if by_metric := grouped(flagged(results, model), lambda item: item.metric):
            exhibits["what it costs"] = costs(results, model)
            yield from (_shortcut_claim(found, results, exhibits) for found in by_metric.values())
        else:
            yield _search_claim(results, model, exhibits)


def _shortcut_claim(found: list[Finding], results: Results, exhibits: dict[str, Evidence | None]) -> Claim:
    """Return the claim about one model's flagged regions, or its marks. It quotes the first.

    If that is a problem, the model "relies" on it. Otherwise it "may rely" on it, which is only a caveat. A
    confirmed region is quoted with the cost of painting it over, if significant, in place of its control.
    """
    words = results.words
    first = found[0]
    is_region = isinstance(first.detail, Region)
    part = f"a small region {location_of(first.detail)}" if is_region else "a small mark, wherever it appears"
    model = words.opening(first.model)
    if not is_problem(first):
        return Claim(
            f"{model} may rely on {part}.",
            f"{effect(first, words)} {control(first)} That is not enough to confirm a shortcut.",
            found,
            exhibits,
            CAVEAT + first.figure / 2,
            action="Repeat the search with more images.",
        )
    cost = _occlusion_cost(first, results) if is_region else ""
    return Claim(
        f"{model} relies on {part}.",
        f"{effect(first, words)} {cost or control(first)}",
        found,
        exhibits,
        UNSOUND + strength([first], results),
        story=STORY,
        action=ASK,
    )


def _search_claim(results: Results, model: str, exhibits: dict[str, Evidence | None]) -> Claim:
    """Return the claim for a model with nothing flagged, which says what the search could have missed.

    It is inconclusive if the search for fixed marks is. If only the search for moving marks is, the title
    speaks of fixed marks alone.
    """
    label = results.words.in_prose(model)
    fixed, moving = results.find(DETECTABLE_REGION.name, DETECTABLE_MOVING_MARK.name, model=model)
    if fixed.verdict:
        title = f"The search for shortcuts in {label} is inconclusive."
    elif moving.verdict:
        title = f"The search found no fixed mark that {label} relies on."
    else:
        title = f"The search found no small mark that {label} relies on."
    missed = []
    rows = []
    for kind, search in (("fixed mark", fixed), ("moving mark", moving)):
        share = PERCENT.number(search.value, 0)
        is_blind = search.value is None
        missed.append(f"any {kind}" if is_blind else f"a {kind} that flips under {share} of decisions")
        cell = Entry("any could be missed" if is_blind else share, (), badge(search), finding=search)
        rows.append((f"A {kind}", [cell]))
    text = f"It could have missed {missed[0]}, {missed[1]}, or a large mark."
    power = Table(["Decisions that it must flip to be found reliably", label], rows)
    return Claim(title, text, [fixed, moving], {**exhibits, "detectable": power})


def in_order(results: Results) -> list[str]:
    """Return the names of the models that were searched for marks, those with the gravest findings first."""
    names = [item.model for item in flagged(results) + results.find(DETECTABLE_MOVING_MARK)]
    return list(dict.fromkeys(filter(None, names)))


def _patch(finding: Finding[MovingMark], results: Results) -> Picture:
    """Return the mean patch of a moving mark, or a captioned blank if too few people are behind it."""
    patches = results.plot_of(finding.model, ShortcutsImagePlot)["patches"]
    png = next((item["png"] for item in patches if item["decision"] == finding.detail.decision), None)
    decision = decision_of(results.words, finding.model, finding.detail.decision)
    caption = f"Average patch that leads to {decision}" if png else "Too few people to show the patch"
    return Picture(png, caption)


def _contrast(finding: Finding, results: Results) -> str:
    """Return sentences that compare the effect of a region or patch with that of its control."""
    if isinstance(finding.detail, Region):
        return (
            "The test takes two images that got different decisions. "
            "It copies the area in the orange box from one into the other. "
            f"This flips {PERCENT.value(finding)} of decisions. {control(finding)}"
        )
    decision = decision_of(results.words, finding.model, finding.detail.decision)
    return (
        f"Pasting the patch into images not predicted {decision} flips {PERCENT.value(finding)} of them to "
        f"{decision}. {control(finding)}"
    )


def gallery(results: Results, model: str) -> Gallery:
    """Return one model's patches, average images and map of flipped decisions, with regions outlined.

    The first row has every flagged mark's patch, and outlines the first flagged region. Each further region
    gets a row of its own. With nothing flagged, the averages and the map are still shown.
    """
    words = results.words
    plot = results.plot_of(model, ShortcutsImagePlot)
    found = flagged(results, model)
    regions = [item for item in found if isinstance(item.detail, Region)]
    marks = [item for item in found if item not in regions]
    box = outline(regions[0].detail) if regions else None
    names = [decision_of(words, model, mean["decision"]) for mean in plot["means"]]
    pictures = [_patch(item, results) for item in marks]
    pictures += [
        Picture(mean["png"], f"Average image predicted {name}", box)
        for mean, name in zip(plot["means"], names, strict=True)
    ]
    if "difference" in plot:
        caption = f"Difference between the two averages. It is light where the {names[0]} one is brighter"
        pictures.append(Picture(plot["difference"], caption, box))
    most = PERCENT.number(max(plot["cells"]), 0)
    caption = f"The lighter a square, the more decisions flip when it is replaced (black 0%, lightest {most})"
    pictures.append(Picture(plot["map"], caption, box))
    rows = [(" ".join(_contrast(item, results) for item in regions[:1] + marks[:1]), pictures)]
    for other in regions[1:]:
        shown = [replace(item, box=outline(other.detail)) for item in pictures if item.box]
        rows.append((f"Another region lies {location_of(other.detail)}. {_contrast(other, results)}", shown))
    notes = [
        f"Each average is of {COMPOSITE_OF} people." if names else "",
        "Too few people got each decision to show both averages." if len(names) < 2 else "",
        f"The grid is based on {plot['mapped']:,} images.",
    ]
    title = f"The parts of the image that flip the decisions of {words.in_prose(model)}"
    return Gallery(title, rows, " ".join(filter(None, notes)))


def stated(results: Results, model: str) -> list[Finding]:
    """Return the model's findings that have a verdict or, if there are none, its strongest region."""
    return flagged(results, model) or results.find(REGION, model=model)


def costs(results: Results, model: str) -> Table:
    """Return a table of the model's performance with and without each region painted over.

    A change is called better or worse. It is the difference of the two printed figures, so each row adds up.
    There is a row for each region and measure, and none if no cost was measured.
    """
    rows = []
    for cost in results.find(REGION_COST, model=model):
        region = results.find(REGION, model=model, at=cost.at)[0].detail
        shares = (cost.detail.before, cost.detail.after)
        before, after = (round(100 * share, PERCENT.usual) for share in shares)
        lost = loss_or_gain(round(before - after, PERCENT.usual) / 100, POINTS.usual, POINTS.unit)
        low, high = (loss_or_gain(end, POINTS.decimals(cost)) for end in cost.interval)
        notes = (f"95% CI: {low} to {high}", f"n = {cost.n:,}")
        cells = [*(Entry(PERCENT.number(share)) for share in shares), Entry(lost, notes, finding=cost)]
        rows.append((f"{MEASURES[cost.detail.measure].capitalize()} (region {location_of(region)})", cells))
    header = ["Measure", "Before", "With the region painted over", "Effect, in percentage points"]
    return Table(header, rows, model=model, unit="%")


def coverage(results: Results, model: str) -> str:
    """Return sentences on which images the search used, and what it could have missed.

    The power to find a region, or a moving mark, is left out if one of that kind is a confirmed problem.
    """
    words = results.words
    (fixed,) = results.find(DETECTABLE_REGION, model=model)
    detail = fixed.detail
    found = {item.metric for item in flagged(results, model) if is_problem(item)}
    used = "all" if fixed.n == detail.held_out else f"{fixed.n:,} of the"
    parts = [
        f"The search used {used} {detail.held_out:,} held-out images. It chose regions on "
        f"{detail.chosen_on:,} of them, and tested those regions on other people's images."
    ]
    if REGION.name not in found:
        busiest = detail.where_busiest
        need = f"must flip {PERCENT.number(busiest, 0)}" if busiest else "could be missed at any strength"
        parts += [describe(fixed, words), f"In the area that the model uses most, a mark {need}."]
    if MOVING_MARK.name not in found:
        parts += [describe(item, words) for item in results.find(DETECTABLE_MOVING_MARK, model=model)]
    return " ".join(parts)


def _occlusion_cost(finding: Finding, results: Results) -> str:
    """Return a sentence on the measure that falls most with the region painted over, or "" if none does.

    Only a significant fall counts.
    """
    lost = results.find(REGION_COST, model=finding.model, at=finding.at)
    worst = max((item for item in lost if item.interval[0] > 0), key=size, default=None)
    return f"When it is painted over, {occlusion(worst.detail)}." if worst else ""


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that compare a region or patch with its control, or None for any other finding.

    The sketch also has a picture: the patch, or the region outlined on the difference of the average images.
    Without that difference, the map of flipped decisions is used.
    """
    detail = finding.detail
    plot = results.plot_of(finding.model, ShortcutsImagePlot)
    if isinstance(detail, Region):
        caption = f"Decisions that flip when a part is swapped ({finding.n:,} images)"
        bars = ("the region", finding.figure), ("its border", detail.surroundings)
        shown = (
            "The difference of the average images" if "difference" in plot else "The map of flipped decisions"
        )
        picture = Picture(plot.get("difference", plot["map"]), shown, outline(detail))
    elif isinstance(detail, MovingMark):
        caption = f"Decisions that flip when a patch is pasted ({finding.n:,} trials)"
        bars = (("the patch", finding.figure), ("the next strongest", detail.ordinary))
        picture = _patch(finding, results)
    else:
        return None
    return replace(against(caption, PERCENT, *bars, decimals=0, finding=finding), picture=picture)


def _cell(results: Results, model: str, metric: str, power_metric: str) -> Entry:
    """Return the scorecard cell for the model's gravest flagged finding of `metric`, with its flip rate.

    If none is flagged, it gives the result of the search that `power_metric` records.
    """
    if found := [item for item in flagged(results, model) if item.metric == metric]:
        note = f"{'swapping' if metric == REGION.name else 'pasting'} it flips {PERCENT.value(found[0])}"
        return Entry("", (f"{note} of decisions",), badge(found[0]), finding=found[0])
    return search_cell([], results.one(power_metric, model=model))


SCORECARD = [
    Question(
        "Does it rely on one small region of the image (a shortcut)?",
        lambda results, model: _cell(results, model, REGION.name, DETECTABLE_REGION.name),
    ),
    Question(
        "Does it rely on a small mark that moves from image to image?",
        lambda results, model: _cell(results, model, MOVING_MARK.name, DETECTABLE_MOVING_MARK.name),
    ),
]
