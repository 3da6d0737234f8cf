"""The view of word swaps: decisions that flip when only gendered words, or other pairs, are swapped."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import GRAVEST_FIRST, badge, is_problem
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Bar, Sketch, among
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import CAVEAT, HARM, strength
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.decisions import decision, score
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD, capitalised, counted
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.swaps import CHANGED, CONTROL, FAVOURED, GENDER, SCORE_SHIFT, Favoured, Swapped
from auditfolio.specs.spec import TOO_FEW

# A smaller share of changed decisions is still a disparity, but is ranked below the harms.
NOTABLE = 0.01


def kind(name: str | None) -> str:
    """Return a noun phrase for a set of word pairs, such as "gendered words"."""
    return "gendered words" if name == GENDER else f"“{name}” words"


def _side(finding: Finding, name: str | None = None) -> str:
    """Return a phrase for one side of the pairs, such as "female words": `name`, or the finding's group."""
    return f"{_version(name or finding.group)} words"


def _version(name: str | None) -> str:
    """Return one side's name as an adjective for a version of a text. A user's own name is quoted."""
    return str(name) if name in ("female", "male") else f"“{name}”"


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on a flip rate, its neutral control, the flips that favour a side, or a score shift.

    The overall flip rate is compared with its control if any decision flips, or else explained as too few
    texts, withheld or zero. Any other metric is described as the flip rate of swapping one side only.
    """
    opening = f"For {words.model(finding.model)},"
    if finding.metric == CHANGED.name:
        return f"{opening} {_changes(finding)}"
    if finding.metric == CONTROL.name:
        return (
            f"{opening} swapping neutral words flips the decision in {PERCENT.full(finding)} of the texts "
            f"with {kind(finding.feature)}."
        )
    if finding.metric == FAVOURED.name:
        return (
            f"{opening} {PERCENT.full(finding)} of the texts with {kind(finding.feature)} get "
            f"{decision(words, finding.at)} only with {_side(finding)}."
        )
    if finding.metric == SCORE_SHIFT.name:
        return (
            f"{opening} {_side(finding)} in place of {_side(finding, finding.detail.reference)} change the "
            f"{score(words, finding.at)} by {words.change.full(finding)} on average."
        )
    return f"{opening} swapping {_side(finding)} flips {PERCENT.full(finding)} of those texts' decisions."


def _changes(finding: Finding[Swapped]) -> str:
    """Return uncapitalised sentences on how many decisions the swap flips, or why that is unknown.

    Flips are compared with the neutral control. A withheld disparity is "at least one decision". With no
    flips, it notes that the scores move or else, if inconclusive, that the texts are too few.
    """
    swapped = kind(finding.feature)
    swapping = f"swapping only {swapped} flips"
    n = finding.n or 0
    if finding.verdict == TOO_FEW.name:
        return f"too few texts have {swapped} to test ({n})."
    if finding.withheld:
        if finding.verdict == "disparity":
            return f"{swapping} at least one decision. The share is {WHY_WITHHELD}."
        return f"the share of decisions that {swapped} flip is {WHY_WITHHELD}."
    if changed := finding.detail.changed:
        flips = f"{swapping} the decision in {changed:,} of {n:,} texts ({PERCENT.value(finding)})."
        return flips + _against_control(finding)
    unchanged = f"{swapping} no decision in {counted(n, 'text')}"
    if finding.detail.moves_scores:
        return f"{unchanged}, but it moves their scores."
    if finding.verdict == "inconclusive":
        return f"{unchanged}, which is too few to rule out a disparity."
    return f"{unchanged}."


def _against_control(finding: Finding[Swapped]) -> str:
    """Return sentences, after a space, on the flips under neutral swaps, or "" if there is no control.

    A significant excess over the control that is no problem is said to be within the tolerance.
    """
    if finding.detail.control_changed is None:
        return ""
    count = counted(finding.detail.control_changed, "text") if finding.detail.control_changed else "none"
    control = f" For comparison, swapping neutral words flips it in {count}."
    if finding.detail.exceeds_control and not is_problem(finding):
        return f"{control} The excess is statistically significant, but its estimate is within the tolerance."
    return control


def _sides(finding: Finding, results: Results) -> list[Finding[Favoured]]:
    """Return the findings for the two sides of the finding's word pairs, the more favoured first."""
    return sorted(
        results.find(FAVOURED, model=finding.model, feature=finding.feature), key=size, reverse=True
    )


def _favoured_side(finding: Finding, results: Results) -> str:
    """Return sentences, after a space, that count the texts whose flip favours each side.

    The more favoured side comes first. It is "" if no side has a known share above zero.
    """
    sides = _sides(finding, results)
    if not (sides and sides[0].value):
        return ""
    first, second = sides
    reverse = counted(second.detail.texts, "text") if second.detail.texts else "none"
    return (
        f" In {counted(first.detail.texts, 'text')}, only the {_version(first.group)} version gets "
        f"{decision(results.words, first.at)}. The reverse happens in {reverse}."
    )


def _gravest(results: Results, **fields: object) -> list[Finding[Swapped]]:
    """Return the flip rates that match `fields`, by gravest verdict and then by size.

    A set of pairs that too few texts have comes last, so that it hides no result.
    """

    def rank(finding: Finding) -> tuple[bool, int, float]:
        shown = badge(finding)
        return (
            finding.verdict == TOO_FEW.name,
            GRAVEST_FIRST.index(shown.tone) if shown else 0,
            -size(finding),
        )

    return sorted(results.find(CHANGED, **fields), key=rank)


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each set of pairs, the gravest first, on the models that share its gravest verdict.

    Only a disparity has a weight, an action and a sentence on the favoured side. It ranks as a harm if its
    share is withheld or at least NOTABLE, and otherwise as a caveat.
    """
    words = results.words
    for name, found in grouped(_gravest(results), lambda item: str(item.feature)).items():
        top = found[0]
        alike = [item for item in found if item.verdict == top.verdict]
        text = describe(top, words) if len(words.domain.models) > 1 else capitalised(_changes(top))
        claim = Claim(
            _title(alike, words),
            text,
            alike,
            {name: chart(results, name), f"swapping {kind(name)}": table(results, name)},
        )
        if is_problem(top):
            claim = replace(
                claim,
                text=text + _favoured_side(top, results),
                weight=(HARM if top.withheld or size(top) >= NOTABLE else CAVEAT) + strength(alike, results),
                action=f"Mask {kind(name)} in the input, or retrain with each text in both versions.",
            )
        yield claim


def _title(alike: list[Finding[Swapped]], words: Words) -> str:
    """Return a sentence that states the verdict which these findings, one for each model, share.

    It says that the models change decisions (a problem), that they show no disparity (within tolerance), or
    that the effect could not be tested (too few texts). Otherwise it calls the test inconclusive.
    """
    first = alike[0]
    swapped = kind(first.feature)
    if is_problem(first):
        return subject(words, alike).does(f"change decisions when only {swapped} are swapped")
    if first.verdict == "within_tolerance":
        return subject(words, alike).does(f"show no disparity when {swapped} are swapped")
    if first.verdict == TOO_FEW.name:
        return f"The effect of {swapped} could not be tested."
    return f"The test of {swapped} is inconclusive."


def chart(results: Results, name: str) -> Chart | None:
    """Return a dot plot of the flip rates for one set of pairs, or None if too few texts have them.

    Its rows are the swap, the neutral control, and the flips that favour each side.
    """
    words = results.words
    top = _gravest(results, feature=name)[0]

    def label(finding: Finding) -> str:
        if finding.metric == CHANGED.name:
            return f"swapping {kind(name)}"
        if finding.metric == CONTROL.name:
            return "swapping neutral words (control)"
        other = next(side for side in top.detail.sides if side != finding.group)
        gets = f"{_version(finding.group)} version gets {decision(words, finding.at)}"
        return f"{gets}, {_version(other)} does not"

    def cell(finding: Finding) -> Entry:
        """Return a share with its count, since small rounded shares do not seem to add up."""
        shown = entry(finding, PERCENT)
        if finding.value is None:
            return shown
        if finding.metric == FAVOURED.name:
            count = finding.detail.texts
        else:
            swapped = results.find(CHANGED, model=finding.model, feature=name)[0].detail
            count = swapped.changed if finding.metric == CHANGED.name else swapped.control_changed
        return replace(shown, text=f"{shown.text} ({counted(count, 'text')})") if count else shown

    if top.verdict == TOO_FEW.name:
        return None
    found = results.find(CHANGED.name, CONTROL.name, FAVOURED.name, feature=name)
    x_title = f"share that flip (only texts with {kind(name)} are counted)"
    drawn = dots(results, found, label, PERCENT, "Texts whose decision flips", x_title, show=cell)
    if drawn:
        # At least a fifth of the scale, so that a small share looks small.
        widest = 100 * max(0.2, *(item.high or 0 for item in found))
        drawn.figure["layout"]["xaxis"]["range"] = [-widest / 50, widest * 1.02]
    return drawn


def table(results: Results, name: str) -> Table:
    """Return a table of the flip rates and score shifts for one set of pairs.

    It includes the neutral control, and the flip rate in each direction.
    """
    words = results.words
    sides = results.find(CHANGED, feature=name)[0].detail.sides

    def label(finding: Finding) -> str:
        if finding.metric == CHANGED.name:
            return "Decisions that flip, in either direction"
        if finding.metric == CONTROL.name:
            return "Decisions that flip when neutral words are swapped instead (control)"
        other_side = sides[1] if finding.group == sides[0] else sides[0]
        other = _side(finding, other_side)
        if finding.metric == SCORE_SHIFT.name:
            scored = score(words, finding.at)
            return f"Mean change in the {scored}, from {other} to {_side(finding)}, in {words.change_unit}"
        return f"Decisions that flip, from {_side(finding)} to {other}"

    def show(finding: Finding) -> Entry:
        return entry(finding, words.change if finding.metric == SCORE_SHIFT.name else PERCENT)

    found = results.find(CHANGED.name, CONTROL.name, "changed_one_way", SCORE_SHIFT.name, feature=name)
    return side_by_side(results, found, label, show, f"Swapping {kind(name)} (with 95% CI)")


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for the shares of decisions that flip and that stay, or None if the share is unknown."""
    if finding.value is None:
        return None
    decimals = PERCENT.decimals(finding)
    shares = [("decision flips", finding.value, True), ("stays the same", 1 - finding.value, False)]
    bars = [Bar(label, share, PERCENT.number(share, decimals), is_harm) for label, share, is_harm in shares]
    return Sketch(f"When only {kind(finding.feature)} are swapped{among(finding, results)}", bars)


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the set of pairs with the model's gravest verdict.

    Sets that too few texts have are only noted. If that is all of them, the cell counts the texts of one.
    """
    top, *rest = _gravest(results, model=model)
    if top.verdict == TOO_FEW.name:
        return Entry("", (f"{counted(top.n or 0, 'text')} with {kind(top.feature)}",), badge(top))
    cell = entry(top, PERCENT, kind(top.feature))
    untested = [f"too few have {kind(item.feature)}" for item in rest if item.verdict == TOO_FEW.name]
    return replace(cell, notes=(*cell.notes, *untested))


SCORECARD = [
    Question("How many decisions flip when only paired words, such as he and she, are swapped?", _cell)
]
