"""The view of feature visualisation: images made by activation maximisation for units and decisions."""

from collections import Counter
from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.model_names import mention
from auditfolio.site_builder.text.numbers import PERCENT, capitalised, counted
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.feature_visualisation import DECISION, UNIT, OfUnit
from auditfolio.specs.plots.feature_visualisation import FeatureVisualisationPlot

# By row and then column of a 3 × 3 grid over the image.
POSITIONS = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)
LAYERS = {
    "early": "The network's simplest pattern detectors (an early layer).",
    "middle": "Detectors of more complex patterns (a middle layer).",
    "late": "Detectors of the most complex patterns (a late layer).",
}
# How to read the pictures of an early layer, and those of any other.
CROPPED = "These are close-ups of a few pixels, so each pixel looks like a large block."
MASKED = "Plain grey is outside the area that the unit sees."


def _decision(name: object, model: str | None, words: Words) -> str:
    """Return the quoted name of a decision, given a class or else "yes" or "no"."""
    if words.is_multiclass:
        return f"“{words.class_name(str(name))}”"
    return words.decided(model, name == "yes")


def _favoured_decision(finding: Finding[OfUnit], words: Words) -> str:
    """Return the decision that a unit favours, or "no single decision" if that depends on the image."""
    towards = finding.detail.towards
    return "no single decision" if towards is None else _decision(towards, finding.model, words)


def _receptive_field(unit: OfUnit) -> str:
    """Return a phrase for a receptive field's size and position.

    A field that covers over half of the image is only "most of the image".
    """
    left, top, right, bottom = unit.box
    position = _position(unit)
    return f"{right - left} × {bottom - top} pixels at the {position}" if position else "most of the image"


def _position(unit: OfUnit) -> str | None:
    """Return the position of a unit's receptive field, or None if that covers over half of the image.

    The position is the cell of a 3 × 3 grid that holds the field's centre, as named in POSITIONS.
    """
    left, top, right, bottom = unit.box
    width, height = unit.size
    if 2 * (right - left) * (bottom - top) > width * height:
        return None
    row = 3 * (top + bottom) // (2 * height)
    column = 3 * (left + right) // (2 * width)
    return POSITIONS[row][column]


def _shared_position(units: list[OfUnit]) -> tuple[str, int] | None:
    """Return the position that most units look at, and their number.

    It is None unless over half of the units, and at least three, share one. A unit that sees most of the
    image has no position, but counts towards the total.
    """
    for position, count in Counter(filter(None, map(_position, units))).items():
        if count > max(2, len(units) / 2):
            return position, count
    return None


def _subject(finding: Finding, words: Words) -> str:
    """Return a noun phrase for the decision or unit that the picture was made for."""
    if finding.metric == DECISION.name:
        return f"the decision {_decision(finding.at, finding.model, words)}"
    return f"unit {finding.at} of the {finding.group} layer"


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on the share of real images that a unit's or a decision's optimised image outdoes.

    For a unit, a second sentence names the decision that it favours.
    """
    is_unit = finding.metric == UNIT.name
    effect = "activates it more" if is_unit else "gets higher odds of it"
    favours = f" The unit favours {_favoured_decision(finding, words)}." if is_unit else ""
    return (
        f"For {words.model(finding.model)}, the image optimised for {_subject(finding, words)} {effect} "
        f"than {PERCENT.full(finding)} of real held-out images do.{favours}"
    )


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each model, with its pictures. They prove nothing, so none has a weight.

    The title names a position if most units look at the same one. Pictures too weak to interpret are counted,
    and are left out of the findings unless all are weak.
    """
    for number, card in enumerate(results.models, 1):
        found = results.find(DECISION.name, UNIT.name, model=card.name)
        units = [item.detail for item in results.find(UNIT, model=card.name)]
        strong = [item for item in found if not item.verdict]
        model = mention(results.words, card.name)
        title = f"These synthetic images hint at what {model} looks for, but give no verdict."
        target = "one decision, or one unit (a pattern detector in the network)" if units else "one decision"
        sentences = [
            f"Each image was generated to trigger {target}.",
            "Check them for marks that should not matter, such as a ruler or printed text.",
        ]
        if shared := _shared_position(units):
            position, count = shared
            title = f"Most of the top units of {model} look at the {position} of the image."
            sentences.insert(
                0, f"This is true of {count} of the {len(units)} units shown. It is only a hint."
            )
        if weak := len(found) - len(strong):
            verb = "is" if weak == 1 else "are"
            sentences.append(f"Of the {len(found)} shown, {weak} {verb} too weak to interpret.")
        exhibits = {f"pictures-{number}": gallery(results, card.name)}
        yield Claim(title, " ".join(sentences), strong or found, exhibits)


def _caption(finding: Finding[OfUnit], words: Words) -> str:
    """Return a phrase for the decision that a unit's pattern favours, with the unit's number.

    It says where in the input image the unit looks, unless the unit sees most of the image.
    """
    position = _position(finding.detail)
    opening = f"When it appears at the {position} of an input, this" if position else "This"
    decision = _favoured_decision(finding, words)
    return f"{opening} pattern pushes the model towards {decision} (unit {finding.at})"


def gallery(results: Results, model: str) -> Gallery:
    """Return the model's pictures, with one row for its decisions and one for each layer.

    A row with no pictures is left out. Weak pictures are shown with a warning. The note counts the decisions
    not shown, and says if no layer could be read.
    """
    words = results.words
    plot = results.plot_of(model, FeatureVisualisationPlot)
    pngs = {(item["group"], item["at"]): item["png"] for item in plot["pictures"]}

    def picture(finding: Finding, caption: str) -> Picture:
        warning = " Too weak to interpret." if finding.verdict else ""
        return Picture(pngs[finding.group, finding.at], f"{caption}.{warning}")

    rows = []
    if decisions := results.find(DECISION, model=model):
        made = [picture(item, f"Made to trigger {_decision(item.at, model, words)}") for item in decisions]
        rows.append(("Decisions", made))
    for depth, units in grouped(results.find(UNIT, model=model), lambda item: item.group).items():
        key = CROPPED if depth == "early" else MASKED
        made = [picture(item, _caption(item, words)) for item in units]
        rows.append((f"{LAYERS[str(depth)]} {key}", made))
    notes = [
        "Each layer's most influential units are shown, in order."
        if results.find(UNIT, model=model)
        else "No inner layer of this network could be read.",
        f"Not shown: {counted(plot['not_shown'], 'rarer decision')}." if plot["not_shown"] else "",
    ]
    title = f"Synthetic images for {words.in_prose(model)}, made by activation maximisation"
    return Gallery(title, rows, " ".join(notes).strip())


def strengths(results: Results, model: str) -> Table:
    """Return a table of how strongly each picture activates its target, compared with real images.

    A row is a decision or a unit, the decisions first. It gives the share of real images with a lower
    activation, and the standard deviations above their mean. A unit also has its module and receptive field.
    """

    def row(finding: Finding) -> tuple[str, list[Entry]]:
        deviations = finding.detail.deviations
        subject = _subject(finding, results.words)
        above = Entry("–" if deviations is None else f"{deviations:.1f}".replace("-", "−"))
        module = Entry(getattr(finding.detail, "layer", "–"))
        area = Entry(_receptive_field(finding.detail) if finding.metric == UNIT.name else "–")
        return capitalised(subject), [entry(finding, PERCENT), above, module, area]

    return Table(
        [
            "Optimised for",
            "Real images with a lower activation",
            "Standard deviations above their mean",
            "Module",
            "Area that it sees",
        ],
        [row(finding) for finding in results.find(DECISION.name, UNIT.name, model=model)],
        name="picture made for",
        model=model,
    )
