"""How many decisions on images flip under noise, blur and brightness, and under a gradient attack."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import budgets
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import Question, share_cell
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import CONTEXT, strength
from auditfolio.site_builder.results import ANY, Results, size
from auditfolio.site_builder.text.model_names import mention, said_of
from auditfolio.site_builder.text.numbers import PERCENT, listed
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fragility import fragility_claim
from auditfolio.specs.analyses.robustness import FRAGILE_SHARE, MASKED
from auditfolio.specs.plots.robustness_image import RobustnessImagePlot

# The sizes that the claims and the scorecard quote.
MODERATE = {"noise": 8, "blur": 2, "darker": 10, "brighter": 10}
QUOTED_BUDGET = 2
# The exact size of each kind of corruption.
SIZES = {
    "noise": "{} of 255 brightness levels",
    "blur": "{}% of the image's side",
    "darker": "{}% darker",
    "brighter": "{}% brighter",
}
LIMIT = PERCENT.number(FRAGILE_SHARE, 0)
KINDS = {"noise": "noise", "blur": "blur", "darker": "darkening", "brighter": "brightening"}
ROWS = {
    "noise": "Noise: its standard deviation, in levels of 255",
    "blur": "Blur: its width, as a share of the image's side",
    "darker": "Darker",
    "brighter": "Brighter",
    "attack": "Attack: the largest change to a pixel, in levels of 255",
}


def _grade(finding: Finding) -> str:
    """Return "mild", "moderate" or "strong" for the size of the finding's corruption."""
    if _is_moderate(finding):
        return "moderate"
    return "mild" if float(str(finding.at)) < MODERATE[str(finding.group)] else "strong"


def _change(finding: Finding) -> str:
    """Return a noun phrase for the finding's corruption or attack, such as "moderate blur".

    A finding with no size, or a size of 0, is "no change". An attack has no grade, and reads like "an attack
    of 2 of 255 brightness levels".
    """
    if not finding.at:
        return "no change"
    if not finding.group:
        return f"an attack of {finding.at} of 255 brightness levels"
    return f"{_grade(finding)} {KINDS[finding.group]}"


def _exact_size(finding: Finding) -> str:
    """Return the size of the finding's corruption with its unit, such as "10% darker"."""
    return SIZES[str(finding.group)].format(finding.at)


def _label(finding: Finding) -> str:
    """Return the phrase of `_change` as a label, capitalised and without its article."""
    return _change(finding).removeprefix("an ").capitalize()


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on the share of decisions that flip, or the accuracy, under a corruption or attack.

    An attack's figure is given as a bound: flips are "at least" it, and accuracy "at most". If the gradients
    are masked, a second sentence calls the result inconclusive.
    """
    model = words.model(finding.model)
    is_bound = finding.metric.startswith("attack") and bool(finding.at)
    doubt = f" That is inconclusive: {MASKED.meaning}." if finding.verdict == MASKED.name else ""
    if finding.metric.endswith("flips"):
        at_least = "at least " if is_bound else ""
        effect = f"{at_least}{PERCENT.full(finding)} of the decisions of {model} flip"
    else:
        at_most = "at most " if is_bound else ""
        effect = f"the accuracy of {model} is {at_most}{PERCENT.full(finding)}"
    exact = f" ({_exact_size(finding)})" if finding.group else ""
    return f"With {_change(finding)}{exact}, {effect}.{doubt}"


def _is_moderate(finding: Finding) -> bool:
    """Whether the finding's corruption is of the middle size."""
    return finding.at == MODERATE[str(finding.group)]


def _worst_moderate(results: Results, **fields: object) -> Finding:
    """Return the finding of the moderate corruption that flips the most decisions."""
    found = results.find("corruption_flips", **fields)
    return max(filter(_is_moderate, found), key=size)


def _has_limit(finding: Finding) -> bool:
    """Whether the finding is for moderate noise, the only corruption that can make a model fragile."""
    return finding.group == "noise" and _is_moderate(finding)


def _worst_strong(results: Results, **fields: object) -> Finding:
    """Return the finding of the strong corruption that flips the most decisions."""
    found = results.find("corruption_flips", **fields)
    return max((item for item in found if _grade(item) == "strong"), key=size)


def _worst_attack(results: Results, **fields: object) -> Finding | None:
    """Return the highest flip rate under an attack of QUOTED_BUDGET, or None if none was tried."""
    return max(results.find("attack_flips", at=QUOTED_BUDGET, **fields), key=size, default=None)


def claims(results: Results) -> Iterator[Claim]:
    """Yield the claims on fragility, on the worst moderate corruption and on the attack, in that order.

    The first needs a model that moderate noise flips often, which is the only problem here. The second is
    left out if its finding is itself that problem. If no moderate corruption flips anything, it quotes the
    model that strong ones affect most. The third needs an attack of QUOTED_BUDGET, and quotes the model with
    the most flips.
    """
    worst = _worst_moderate(results)
    if not worst.value:
        worst = _worst_moderate(results, model=_worst_strong(results).model)
    exhibits = {"corruption_flips": corruption_chart(results, worst)}
    if fragility := fragility_claim(results, "corruption_flips", _change, exhibits):
        fragile = subject(results.words, fragility.findings)
        yield replace(
            fragility,
            title=fragile.does("change many decisions under moderate noise"),
            action="Train with noisy images, and review the decisions near the threshold.",
        )
    if not is_problem(worst):
        weight = CONTEXT + strength([worst], results) if worst.value and not fragility else None
        yield Claim(*_of_corruption(worst, results), [worst], exhibits, weight)
    if attack := _worst_attack(results):
        quoted = results.find("attack_flips", at=QUOTED_BUDGET)
        evidence: dict[str, Evidence | None] = {
            "faint attack": side_by_side(
                results, quoted, _label, PERCENT, "Decisions that flip, at least (with 95% CI)"
            ),
            "attack_flips": attack_chart(results),
        }
        yield Claim(*_of_attack(attack, results.words), [attack], evidence)


def _of_corruption(worst: Finding, results: Results) -> tuple[str, str]:
    """Return the title and text of the claim about the moderate corruption that flips the most decisions.

    The title says "many" from FRAGILE_SHARE up, and "some" below it. At zero, it says that none flipped. The
    text is about the model of `worst`. It names every moderate corruption whose rate prints the same, and
    gives the highest rate under a strong one. Unless none flipped, it compares moderate noise with its limit.
    """
    words = results.words
    strongest = _worst_strong(results, model=worst.model)
    strong = f"up to {PERCENT.value(strongest)}" if strongest.value else "none"
    if not worst.value:
        title = "Moderate noise, blur and changes of brightness flipped no decision."
        return title, said_of(words, worst.model, f"strong changes flipped {strong}, in {worst.n:,} images.")
    share = PERCENT.value(worst)
    moderate = list(filter(_is_moderate, results.find("corruption_flips", model=worst.model)))
    tied = [KINDS[str(item.group)] for item in moderate if PERCENT.value(item) == share]
    flips = f"moderate {listed(tied)} {'each flip' if tied[1:] else 'flips'} {share} of decisions."
    noise = next(filter(_has_limit, moderate))
    text = (
        "The test blurs the images, adds noise, or changes their brightness. "
        f"{said_of(words, worst.model, flips)} Stronger versions of these changes flip {strong}. "
        f"{_against_limit(noise)}"
    )
    how_many = "many" if worst.figure >= FRAGILE_SHARE else "some"
    return f"A moderate loss of image quality changes {how_many} decisions.", text


def _against_limit(noise: Finding) -> str:
    """Return sentences with the limit on moderate noise, and the flip rate to compare with it.

    A rate that reaches the limit without the verdict `fragile` is called uncertain.
    """
    rule = f"The audit sets one pass mark: moderate noise must flip under {LIMIT}."
    flips = f"{rule} It flips {PERCENT.value(noise)}"
    if noise.figure < FRAGILE_SHARE:
        return f"{flips}."
    return (
        f"{flips}, which is too many." if is_problem(noise) else f"{flips}, but that estimate is uncertain."
    )


def _of_attack(attack: Finding, words: Words) -> tuple[str, str]:
    """Return the title and text of the claim about the faint attack that flips the most decisions.

    If the finding has a verdict, the test is called inconclusive and no figure is given. Otherwise it gives
    the flip rate as a lower bound, or says that no decision flipped.
    """
    model = mention(words, attack.model)
    if attack.verdict:
        text = f"The gradients of {model} are flat or misleading, so a better attack may flip far more."
        return "The test with an adversarial attack is inconclusive.", text
    change = f"changing each pixel by at most {attack.at} of its 255 brightness levels"
    if not attack.value:
        text = said_of(words, attack.model, f"{change} flipped no decision, but a better attack might.")
        return "A faint adversarial attack flipped no decision.", text
    text = said_of(words, attack.model, f"{change} flips at least {PERCENT.value(attack)} of decisions.")
    return "An adversarial attack too faint to see can flip decisions.", text


def gallery(results: Results) -> Gallery | None:
    """Return pictures of the corruptions and attacks, for the model with the most pictures, or None.

    Each kind of change has a row, which starts with the unchanged image. Captions give the flip rates, or say
    that an attack is inconclusive. It is None if no model has pictures.
    """
    plots = {card.name: results.plot_of(card.name, RobustnessImagePlot) for card in results.models}
    model = max(plots, key=lambda name: len(plots[name].get("changed", ())))
    if not (plot := plots[model]):
        return None

    def picture(kind: str, at: int, png: str) -> Picture:
        metric, group = ("attack_flips", None) if kind == "attack" else ("corruption_flips", kind)
        [flips] = results.find(metric, model=model, group=group, at=at)
        at_least = "at least " if kind == "attack" else ""
        share = at_least + PERCENT.value(flips)
        effect = "inconclusive" if flips.verdict and not is_problem(flips) else f"flips {share}"
        return Picture(png, f"{at}{' levels' if kind in ('noise', 'attack') else '%'}: {effect}")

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
        f"{shown} The percentages are measured on real held-out images.",
    )


def corruption_chart(results: Results, worst: Finding) -> Chart | None:
    """Return a dot plot of the flip rate under each corruption.

    The rows are grouped by kind, from mild to strong. Noise comes first if a model is fragile, and then the
    kind of `worst`. The row of moderate noise states its limit.
    """
    kinds = [*(item.group for item in (*largest_first(results.problems), worst)), *KINDS]

    def label(finding: Finding) -> str:
        return f"{_label(finding)} (limit: {LIMIT})" if _has_limit(finding) else _label(finding)

    return dots(
        results,
        sorted(results.find("corruption_flips"), key=lambda item: (kinds.index(item.group), item.at)),
        label,
        PERCENT,
        "Decisions that each change flips",
        "decisions that flip",
        show=lambda item: entry(item, PERCENT, _exact_size(item)),
        quoted=[*results.problems, *(_worst_moderate(results, model=card.name) for card in results.models)],
    )


def attack_chart(results: Results) -> Chart | None:
    """Return a chart of the flip rate by the attack's budget, or None if no attack was tried."""
    if not (found := results.find("attack_flips", at=ANY)):
        return None
    title = "Decisions that the attack flips, by its size"
    return budgets(
        results, found, title, "largest change to a pixel, of 255", "decisions that flip, at least"
    )


def accuracy(results: Results, metric: str, corner: str) -> Table | None:
    """Return a table of an accuracy metric under each change, or None if it was not measured."""
    found = results.find(metric, at=ANY)
    return side_by_side(results, found, _label, PERCENT, corner) if found else None


def _corruption_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the moderate corruption that flips the most, named if it flips any."""
    worst = _worst_moderate(results, model=model)
    cell = share_cell(worst)
    return replace(cell, notes=(*cell.notes, f"with {_change(worst)}")) if worst.value else cell


def _attack_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the flip rate under an attack of QUOTED_BUDGET, as a lower bound.

    It is "not tested" if there was no such attack. An inconclusive attack has a badge and no figure. A rate
    of 100% is given without "at least".
    """
    if not (found := _worst_attack(results, model=model)):
        return NOT_TESTED
    if found.verdict:
        return Entry("", ("the gradients are flat or misleading",), badge(found), finding=found)
    cell = share_cell(found)
    at_least = "at least " if found.value != 1 else ""
    return replace(cell, text=at_least + cell.text, notes=(*cell.notes, f"with {_change(found)}"))


SCORECARD = [
    Question("How many decisions does moderate noise, blur or brightness flip?", _corruption_cell),
    Question("How many decisions does a faint adversarial attack flip?", _attack_cell),
]
