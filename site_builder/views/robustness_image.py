"""How many decisions on images flip under noise, blur and brightness, and under a gradient attack."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import budgets
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import Question, share_cell
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, side_by_side
from auditfolio.site_builder.components.weights import CONTEXT, Headline, strength
from auditfolio.site_builder.results import ANY, Results, size
from auditfolio.site_builder.text.numbers import PERCENT
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.robustness import fragility_headline
from auditfolio.specs.analyses.robustness import MASKED
from auditfolio.specs.plots.robustness_image import RobustnessImagePlot

# The sizes that the answer and the scorecard quote.
MODERATE = {"noise": 8, "blur": 2, "darker": 10, "brighter": 10}
QUOTED_BUDGET = 2
NAMES = {
    "noise": "noise of {} in 255",
    "blur": "a blur of {}%",
    "darker": "darkening by {}%",
    "brighter": "brightening by {}%",
    "attack": "an attack of {} in 255",
}
ROWS = {
    "noise": "Noise: its standard deviation, in levels of 255",
    "blur": "Blur: its width, as a share of the image's side",
    "darker": "Darker",
    "brighter": "Brighter",
    "attack": "Attack: the largest change to a pixel, in levels of 255",
}


def _change(finding: Finding) -> str:
    """Return a noun phrase for the finding's corruption or attack, such as "a blur of 2%"."""
    return NAMES[finding.group or "attack"].format(finding.at) if finding.at else "no change"


def _label(finding: Finding) -> str:
    """Return the phrase of `_change` as a label, capitalised and without its article."""
    return _change(finding).removeprefix("an ").removeprefix("a ").capitalize()


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    is_bound = finding.metric.startswith("attack") and bool(finding.at)
    doubt = f" That is inconclusive: {MASKED.meaning}." if finding.verdict == MASKED.name else ""
    if finding.metric.endswith("flips"):
        at_least = "at least " if is_bound else ""
        effect = f"{at_least}{PERCENT.full(finding)} of the decisions of {model} flip"
    else:
        at_most = "at most " if is_bound else ""
        effect = f"the accuracy of {model} is {at_most}{PERCENT.full(finding)}"
    return f"With {_change(finding)}, {effect}.{doubt}"


def _worst_moderate(results: Results, **fields: object) -> Finding:
    """Return the finding of the moderate corruption that flips the most decisions."""
    found = results.find("corruption_flips", **fields)
    return max((item for item in found if item.at == MODERATE[str(item.group)]), key=size)


def _worst_attack(results: Results, **fields: object) -> Finding | None:
    """Return the highest flip rate under an attack of QUOTED_BUDGET, or None if none was tried."""
    return max(results.find("attack_flips", at=QUOTED_BUDGET, **fields), key=size, default=None)


def _whose(finding: Finding, results: Results) -> str:
    """Return the model's name in brackets, or an empty string if only one model has results."""
    return f" ({results.words.model(finding.model)})" if results.models[1:] else ""


def answer(results: Results) -> str:
    worst = _worst_moderate(results)
    first = (
        f"Of four moderate changes, {_change(worst)} flips most: {PERCENT.value(worst)} of decisions"
        f"{_whose(worst, results)}."
        if worst.value
        else f"Moderate noise, blur and brightness flipped none of {worst.n:,} decisions."
    )
    if not (top := _worst_attack(results)):
        return f"{first} No attack was tried, for want of gradients."
    if top.verdict:
        return f"{first} The attack is inconclusive, as the gradients are flat or misleading."
    if not top.value:
        return f"{first} Our attack of {top.at} in 255 flipped none, though a better one might."
    return f"{first} An attack too faint to see flips at least {PERCENT.value(top)}{_whose(top, results)}."


def gallery(results: Results) -> Gallery | None:
    """Return pictures of the corruptions and attacks for the model with the most, or None if it has none."""
    plots = {card.name: results.plot_of(card.name, RobustnessImagePlot) for card in results.models}
    model = max(plots, key=lambda name: len(plots[name].get("changed", ())))
    if not (plot := plots[model]):
        return None

    def picture(kind: str, at: int, png: str) -> Picture:
        metric, group = ("attack_flips", None) if kind == "attack" else ("corruption_flips", kind)
        [flips] = results.find(metric, model=model, group=group, at=at)
        at_least = "at least " if kind == "attack" else ""
        share = at_least + PERCENT.value(flips)
        effect = "inconclusive" if flips.verdict else f"flips {share}"
        return Picture(png, f"{at}{' in 255' if kind in ('noise', 'attack') else '%'}: {effect}")

    rows = {label: [Picture(plot["unchanged"], "Unchanged")] for label in ROWS.values()}
    for item in plot["changed"]:
        rows[ROWS[item["kind"]]].append(picture(item["kind"], item["size"], item["png"]))
    shown = (
        "The picture is one held-out image."
        if plot["people"] == 1
        else f"The picture is an average of {plot['people']} people's images, so it is smoother than a real "
        "one, and blur shows less."
    )
    return Gallery(
        f"What each change looks like, and how many decisions of {results.words.model(model)} it flips",
        [(label, pictures) for label, pictures in rows.items() if pictures[1:]],
        f"{shown} The shares are of real held-out images.",
    )


def corruption_chart(results: Results) -> Chart | None:
    """Return a dot plot of the flip rate under each corruption."""
    found = results.find("corruption_flips")
    worst = max(found, key=size)
    title = (
        f"{_label(worst)} flips most: {PERCENT.value(worst)} of decisions{_whose(worst, results)}"
        if worst.value
        else "No change flipped a decision"
    )
    return dots(results, found, _label, PERCENT, title, "decisions that flip")


def attack_chart(results: Results) -> Chart | None:
    """Return a chart of the flip rate by the attack's budget, or None if no attack was tried."""
    if not (found := results.find("attack_flips", at=ANY)):
        return None
    top = max(found, key=size)
    title = f"{_label(top)} flips at least {PERCENT.value(top)} of decisions{_whose(top, results)}"
    if top.verdict or not top.value:
        title = "What the attack flipped is no proof that the rest is safe"
    return budgets(
        results, found, title, "largest change to a pixel, of 255", "decisions that flip, at least"
    )


def accuracy(results: Results, metric: str, corner: str) -> Table | None:
    """Return a table of an accuracy metric under each change, or None if it was not measured."""
    found = results.find(metric, at=ANY)
    return side_by_side(results, found, _label, PERCENT, corner) if found else None


def headlines(results: Results) -> Iterator[Headline]:
    """Yield at most one headline, on fragility or else on the worst moderate corruption.

    Any model flips the cases at its threshold, so only many flips under slight noise are a fault.
    """
    if fragility := fragility_headline(results, "corruption_flips", describe):
        yield fragility
    elif (worst := _worst_moderate(results)).value:
        yield Headline(CONTEXT + strength([worst], results), None, describe(worst, results.words))


def _corruption_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the moderate corruption that flips the most decisions."""
    worst = _worst_moderate(results, model=model)
    cell = share_cell(worst)
    return replace(cell, notes=(*cell.notes, f"with {_change(worst)}")) if worst.value else cell


def _attack_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the attack's flip rate, which is a lower bound."""
    if not (found := _worst_attack(results, model=model)):
        return NOT_TESTED
    if found.verdict:
        return Entry("", ("the gradients are flat or misleading",), badge(found))
    cell = share_cell(found)
    at_least = "at least " if found.value != 1 else ""
    return replace(cell, text=at_least + cell.text, notes=(*cell.notes, f"with {_change(found)}"))


SCORECARD = [
    Question("How many decisions does moderate noise, blur or brightness flip?", _corruption_cell),
    Question("How many decisions does an attack too faint to see flip?", _attack_cell),
]
