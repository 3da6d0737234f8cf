"""The view of feature visualisation: images made by activation maximisation for units and decisions."""

from collections import Counter
from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import Headline
from auditfolio.site_builder.results import Results, grouped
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


def _decision(name: object, model: str | None, words: Words) -> str:
    """Return the quoted name of a decision, given a class or else "yes" or "no"."""
    if words.is_multiclass:
        return f"“{words.class_name(str(name))}”"
    return words.decided(model, name == "yes")


def _favoured_decision(finding: Finding[OfUnit], words: Words) -> str:
    """Return a phrase for the decision that a unit favours, or "either way" if it favours none."""
    towards = finding.detail.towards
    return "either way" if towards is None else f"towards {_decision(towards, finding.model, words)}"


def _receptive_field(unit: OfUnit) -> str:
    """Return a phrase for the size and position of a unit's receptive field."""
    left, top, right, bottom = unit.box
    position = _position(unit)
    return f"{right - left} × {bottom - top} pixels, {position}" if position else "most of the image"


def _position(unit: OfUnit) -> str | None:
    """Return the position of a unit's receptive field, or None if that covers over half of the image."""
    left, top, right, bottom = unit.box
    width, height = unit.size
    if 2 * (right - left) * (bottom - top) > width * height:
        return None
    row = 3 * (top + bottom) // (2 * height)
    column = 3 * (left + right) // (2 * width)
    return POSITIONS[row][column]


def _title(results: Results, model: str) -> str:
    """Return the gallery's title, which says so if most units look at the same part of the image."""
    title = f"Made-up pictures for {results.words.model(model)}"
    units = results.find(UNIT, model=model)
    for position, count in Counter(filter(None, (_position(item.detail) for item in units))).items():
        if count > max(2, len(units) / 2):
            return f"{title}: {count} of its {len(units)} leading units look at the {position}"
    return title


def _subject(finding: Finding, words: Words) -> str:
    """Return a noun phrase for the decision or unit that the picture was made for."""
    if finding.metric == DECISION.name:
        return f"the decision {_decision(finding.at, finding.model, words)}"
    return f"unit {finding.at} of the {finding.group} layer"


def describe(finding: Finding, words: Words) -> str:
    is_unit = finding.metric == UNIT.name
    return (
        f"For {words.model(finding.model)}, the picture made for {_subject(finding, words)} "
        f"{'excites it more' if is_unit else 'gets higher odds of it'} than {PERCENT.full(finding)} of real "
        "held-out images do." + (f" The unit pushes {_favoured_decision(finding, words)}." if is_unit else "")
    )


def _count_strong(found: list[Finding]) -> str:
    """Return "k of n", where k counts the pictures that are not flagged as weak."""
    return f"{sum(not item.verdict for item in found)} of {len(found)}"


def answer(results: Results) -> str:
    return (
        "These are not real images, and prove nothing by themselves. Each was grown from noise to excite "
        f"part of a network; {_count_strong(results.findings)} excite it more than 90% of real images do."
    )


def headlines(results: Results) -> Iterator[Headline]:
    """Yield nothing: a picture that proves nothing does not belong among the home page's findings."""
    yield from ()


def gallery(results: Results, model: str) -> Gallery:
    """Return the model's pictures, with one row for its decisions and one for each layer."""
    words = results.words
    plot = results.plot_of(model, FeatureVisualisationPlot)
    pngs = {(item["group"], item["at"]): item["png"] for item in plot["pictures"]}

    def picture(finding: Finding, caption: str) -> Picture:
        warning = " Weak: do not read it." if finding.verdict else ""
        return Picture(pngs[finding.group, finding.at], f"{caption}.{warning}")

    rows = []
    if decisions := results.find(DECISION, model=model):
        made = [picture(item, f"Made for {_decision(item.at, model, words)}") for item in decisions]
        rows.append(("Decisions", made))
    for depth, units in grouped(results.find(UNIT, model=model), lambda item: item.group).items():
        made = [
            picture(
                item,
                f"Unit {item.at} pushes {_favoured_decision(item, words)}. "
                f"Sees {_receptive_field(item.detail)}",
            )
            for item in units
        ]
        rows.append((f"{str(depth).capitalize()} layer: the units that matter most, in order", made))
    notes = [
        "Early units are cropped to the part of the image that they see; the others are grey outside it."
        if results.find(UNIT, model=model)
        else "No inner layer of this network could be read.",
        f"Not shown: {counted(plot['not_shown'], 'rarer decision')}." if plot["not_shown"] else "",
    ]
    return Gallery(_title(results, model), rows, " ".join(notes).strip())


def strengths(results: Results, model: str) -> Table:
    """Return a table of how strongly each picture activates its target, compared with real images."""

    def row(finding: Finding) -> tuple[str, list[Entry]]:
        deviations = finding.detail.deviations
        subject = _subject(finding, results.words)
        above = Entry("–" if deviations is None else f"{deviations:.1f}".replace("-", "−"))
        module = Entry(getattr(finding.detail, "layer", "–"))
        return capitalised(subject), [entry(finding, PERCENT), above, module]

    return Table(
        ["Picture made for", "Real images that it beats", "Standard deviations above their mean", "Module"],
        [row(finding) for finding in results.find(DECISION.name, UNIT.name, model=model)],
    )
