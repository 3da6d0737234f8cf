"""How the audited models compare with the interpretable ones."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import (
    Chart,
)
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry
from auditfolio.site_builder.components.weights import (
    SUMMARY,
)
from auditfolio.site_builder.results import Results, size
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    DECIMAL,
    PERCENT,
    POINTS,
    WHY_WITHHELD,
    Style,
    capitalised,
)
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.words import Words

# Whether a simpler model would do is read just after how good the models are.
WEIGHT = SUMMARY - 0.1
# A gain in AUC or accuracy is small up to the first. One in RMSE is small up to the second, as a share of the
# interpretable model's.
SMALL_GAIN = 0.01
SMALL_RELATIVE_GAIN = 0.02
# Two models do about as well only if the gain's interval also ends within this many small gains.
MOST_DOUBT = 3


class Measure(NamedTuple):
    """The metric that models are compared by.

    `style` formats its value, `gain` a signed difference, and `size` an unsigned one.
    """

    metric: str
    name: str
    style: Style
    gain: Style
    size: Style
    higher_is_better: bool = True


def measure(words: Words) -> Measure:
    """Return the metric for the task: RMSE for regression, accuracy for multiclass, and otherwise AUC.

    The words of a single class get AUC, even in a multiclass task.
    """
    if words.is_amount:
        return Measure("rmse", "RMSE", words.size, words.change, words.size, higher_is_better=False)
    if words.covers_all_classes:
        return Measure("accuracy", "accuracy", PERCENT, CHANGE, POINTS)
    return Measure("auc", "AUC", DECIMAL, DECIMAL, DECIMAL)


def baseline_name(name: str | None, words: Words) -> str:
    """Return a baseline's name in lower case, after "the"."""
    return f"the {words.model(name).lower()}"


def performances(results: Results) -> list[Finding]:
    """Return each interpretable model's performance. A finding's `group` names the model."""
    return results.find(measure(results.words).metric)


def gains(results: Results, **fields: Any) -> list[Finding]:
    """Return the audited models' gains over the interpretable ones, filtered by `fields`."""
    return results.find(f"{measure(results.words).metric}_gain", **fields)


def _best(results: Results) -> Finding | None:
    """Return the performance of the best interpretable model, or None if none is known."""
    known = [finding for finding in performances(results) if finding.value is not None]
    best_of = max if measure(results.words).higher_is_better else min
    return best_of(known, key=size, default=None)


def claims(results: Results) -> Iterator[Claim]:
    """Yield exactly one claim: whether the audited models beat the best interpretable model.

    The best is chosen among the published figures. If there are none, the claim says that the models cannot
    be compared. If no gain over the best was measured, the claim only names it. Otherwise its title is that
    of `_conclusion`. It never has a badge.
    """
    words = results.words
    by = measure(words)
    best = _best(results)
    exhibits: dict[str, Evidence | None] = {
        "gain": _gain_chart(results, best),
        "interpretable-models": _performance_table(results),
    }
    if best is None:
        reason = f"Their figures are {WHY_WITHHELD}." if performances(results) else "They have no results."
        yield Claim("The interpretable models cannot be compared.", reason, exhibits=exhibits)
        return
    baseline = baseline_name(best.group, words)
    own = f"Its {by.name} is {by.style.value(best)}{by.style.unit}."
    found = largest_first(gains(results, group=best.group), lambda gain: gain.figure)
    if not found:
        yield Claim(f"{capitalised(baseline)} is the best interpretable model.", own, [best], exhibits)
        return
    title, quoted = _conclusion(found, best, words)
    # The verdicts compare single models, and would contradict a title such as "does about as well".
    findings = [gain.updated(verdict=None) for gain in quoted]
    text = f"The best interpretable model is {baseline}. {own} {_gain_sentence(quoted[0], found, words)}"
    if ties := [gain for gain in found if gain not in quoted and gain.verdict != "worse"]:
        text += f" There is no clear difference for {subject(words, ties)}."
    yield Claim(title, text, findings, exhibits, WEIGHT)


def _conclusion(found: list[Finding], best: Finding, words: Words) -> tuple[str, list[Finding]]:
    """Return the title for these gains over the best interpretable model, and the gains that it is about.

    The first that holds is used: the baseline does better, if every verdict is `worse`; it does about as
    well, if every gain is small or negative; some models beat it, which is about those alone; or it is
    unclear. Where some beat it, it is "close behind" if their intervals end within MOST_DOUBT small gains,
    and the title also names any models that it beats. "About as well" becomes "at least as well" if a model
    trails by more than MOST_DOUBT small gains. A gain is small only if it is published and its interval also
    ends within that limit.
    """
    small = SMALL_RELATIVE_GAIN * best.figure if words.is_amount else SMALL_GAIN

    def is_small(gain: Finding) -> bool:
        return gain.value is not None and gain.value <= small and gain.interval[1] <= MOST_DOUBT * small

    if all(gain.verdict == "worse" for gain in found):
        return f"An interpretable model does better than {subject(words, found)}.", found
    if all(map(is_small, found)):
        how_well = (
            "at least as well"
            if any(gain.figure < -MOST_DOUBT * small for gain in found)
            else "about as well"
        )
        return f"An interpretable model does {how_well} as {subject(words, found)}.", found
    if better := [gain for gain in found if gain.verdict == "better"]:
        worse = [gain for gain in found if gain.verdict == "worse"]
        if all(gain.value is not None and gain.interval[1] <= MOST_DOUBT * small for gain in better):
            ahead = f", and ahead of {subject(words, worse)}" if worse else ""
            return f"The best interpretable model is close behind {subject(words, better)}{ahead}.", better
        behind = f", which beats {subject(words, worse)}" if worse else ""
        return subject(words, better).does(f"beat the best interpretable model{behind}"), better
    return f"It is unclear whether an interpretable model does as well as {subject(words, found)}.", found


def _gain_sentence(gain: Finding, found: list[Finding], words: Words) -> str:
    """Return a sentence on one of the gains in `found`, which starts with the largest.

    It says that the model leads, ties or trails by the sign alone, or that the figure is withheld. A lead is
    called the largest only if there are several gains and all are published. The gain must be over the best
    interpretable model, which the sentence calls "it".
    """
    by = measure(words)
    model = words.opening(gain.model)
    if gain.value is None:
        return f"The difference for {words.model(gain.model)} is {WHY_WITHHELD}."
    size = f"{by.size.number(abs(gain.value), by.gain.decimals(gain))}{by.size.unit}"
    if gain.value == 0:
        return f"{model} ties with it."
    if gain.value < 0:
        return f"{model} trails it by {size}."
    is_largest = gain is found[0] and len(found) > 1 and all(item.value is not None for item in found)
    return f"{model} leads it by {size}{', and no model leads by more' if is_largest else ''}."


def _gain_chart(results: Results, best: Finding | None) -> Chart | None:
    """Return a dot plot of the gains over each interpretable model, the best of them first.

    Returns None if no gain is published.
    """
    words = results.words
    by = measure(words)
    found = sorted(gains(results), key=lambda gain: best is None or gain.group != best.group)
    change = "gain in" if by.higher_is_better else "reduction in"
    unit = f", in{by.gain.unit}" if by.gain.unit else ""
    subtraction = (
        f"Each audited model's {by.name} minus the interpretable model's"
        if by.higher_is_better
        else f"The interpretable model's {by.name} minus each audited model's"
    )
    return dots(
        results,
        found,
        lambda gain: f"against {baseline_name(gain.group, words)}",
        by.gain,
        f"{subtraction}. Below zero, the interpretable model does better",
        f"{change} {by.name}{unit}, with paired 95% CI",
        quoted=gains(results, group=best.group) if best else (),
    )


def _performance_table(results: Results) -> Table:
    """Return a table of each interpretable model's own performance."""
    by = measure(results.words)
    heading = capitalised(by.name) + (f", in{by.style.unit}" if by.style.unit else "")
    rows = [(results.words.model(item.group), [entry(item, by.style)]) for item in performances(results)]
    return Table(["Interpretable model", heading], rows)


def gain_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's gain over the best interpretable model.

    It is "not tested" if no baseline's figure is published, or if the model is itself that baseline.
    """
    best = _best(results)
    by = measure(results.words)
    found = gains(results, model=model, group=best.group) if best else []
    if not found:
        return NOT_TESTED
    gain = found[0]
    unit = "" if gain.withheld else by.gain.unit
    change = "gain" if by.higher_is_better else "reduction"
    return Entry("", (f"{by.name} {change}: {by.gain.value(gain)}{unit}",), badge(gain), finding=gain)
