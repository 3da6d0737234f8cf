"""The view of robustness for tables: how easily small perturbations flip decisions, and data drift."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import NormalDist

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.scorecard import Question, search_cell, share_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import (
    CAVEAT,
    Headline,
    strength,
)
from auditfolio.site_builder.results import Results, position, size
from auditfolio.site_builder.text.numbers import (
    CHANCE_AUC,
    DECIMAL,
    PERCENT,
    Style,
    counted,
    listed,
)
from auditfolio.site_builder.text.searches import at_most, reach, sentence, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.robustness import DRIFTED, FRAGILE, SLIGHT_NOISE, ScoreShift, Shift
from auditfolio.specs.spec import EVERY_TASK
from auditfolio.specs.tasks import Family, tasks_of

# The metrics that give the smallest detectable drift.
SIZES = "detectable_drift", "detectable_score_drift"
# More drifted columns than this are counted in the answer, and named in the table.
NAMED = 2
TOO_FEW_FOR_DRIFT = "There are too few rows to measure drift."
TITLES: dict[Family, tuple[str, str]] = {
    "regression": ("Robustness", "How far do small changes move a prediction?")
}


def _output_noun(words: Words) -> str:
    """Return the noun for a model's output.

    Given the words of one class, it names that class's probability.
    """
    if words.whole is not words:
        return words.quantity
    return "prediction" if words.is_amount else "score"


def describe(finding: Finding, words: Words) -> str:
    words = words.whole.of_output(finding.output)
    if finding.metric == "drift":
        shift = f" The share {_shift(finding, words)}." if isinstance(finding.detail, Shift) else ""
        return (
            f"{words.quoted(finding.feature)} tells held-out rows from training rows with an AUC of "
            f"{DECIMAL.full(finding)}, where 0.5 is no drift.{shift}"
        )
    if isinstance(finding.detail, ScoreShift):
        way = (
            f" In held-out rows it is {finding.detail.mean_is} on average." if finding.detail.mean_is else ""
        )
        return (
            f"For {words.model(finding.model)}, the {_output_noun(words)} tells held-out rows from "
            f"earlier rows with an AUC of {DECIMAL.full(finding)}, where 0.5 is no drift.{way}"
        )
    if finding.metric in SIZES:
        subject = (
            f"the {_output_noun(words)} of {words.model(finding.model)}" if finding.model else "a column"
        )
        return f"For drift in {subject}, {_power_clause(finding)}."
    how = "at random" if finding.metric.startswith("noise") else "in the worst way found"
    opening = f"When {_moved(finding)} {how} by up to {finding.at} of a standard deviation"
    model = words.model(finding.model)
    if finding.metric.endswith("move"):
        return f"{opening}, the prediction of {model} moves by {words.size.full(finding)} on average."
    return f"{opening}, {PERCENT.full(finding)} of the decisions of {model} flip."


def _moved(finding: Finding) -> str:
    """Return a clause that says how many features are perturbed, such as "3 of 8 features move"."""
    moved = finding.detail.moved
    features = finding.detail.features
    return f"{moved} of {counted(features, 'feature')} {'moves' if moved == 1 else 'move'}"


def _deviations(detectable: Finding | None) -> str:
    """Return a detectable AUC as the shift, in standard deviations, of a normal column with that AUC.

    It is empty if the AUC is unknown.
    """
    if detectable is None or detectable.value is None:
        return ""
    return f"{DECIMAL.number(2**0.5 * NormalDist().inv_cdf(detectable.value))} standard deviations"


def _power_clause(detectable: Finding | None) -> str:
    """Return a clause on the smallest drift that the search could find, or an empty string for None."""
    return reach(detectable, f"a shift of {_deviations(detectable)} or more") if detectable else ""


def _share(finding: Finding[Shift], words: Words) -> str:
    """Return a phrase, to follow "the share", for the rows whose share shifted."""
    state = finding.detail.state
    if finding.feature != words.domain.outcome.column:
        return f"whose {words.label(finding.feature)} is {words.state(finding.feature, state)}"
    if words.is_multiclass:
        return f"of the class “{words.class_name(str(state.value))}”"
    if not words.is_amount:
        return f"whose outcome was {words.positive if state.above is not None else words.negative}"
    ends = ("", state.value), ("over ", state.above), ("up to ", state.up_to)
    span = ", ".join(word + words.value(None, end) for word, end in ends if end is not None)
    return f"with {words.target} {span}{words.output.unit}"


def _shift(finding: Finding[Shift], words: Words) -> str:
    """Return the words, to follow "the share", that say how it changed from training to held-out rows."""
    before, after = (PERCENT.number(share) for share in (finding.detail.before, finding.detail.after))
    return f"{_share(finding, words)} goes from {before} in training to {after}"


def _drifted(results: Results) -> list[Finding]:
    """Return the findings of the columns that have drifted, and then those of the models' scores."""
    return results.find("drift", "score_drift", verdict=DRIFTED.name)


def answer(results: Results) -> str:
    parts = [_of_noise(results), _of_drift(results)]
    if _drifted(results):
        parts.reverse()
    return " ".join(parts).strip() or TOO_FEW_FOR_DRIFT


def _of_noise(results: Results) -> str:
    """Return a sentence on the effects of random and worst-case perturbations, or "" if no model ran."""
    words = results.words
    kind = "move" if results.words.is_amount else "flips"
    if not (found := results.find(f"noise_{kind}")):
        return "No feature can move by a small amount, so noise was not tried." if results.models else ""
    noise, worst = (results.find(f"{how}_{kind}", at=quoted_budget(found)) for how in ("noise", "worst"))
    detail = noise[0].detail
    opening = "Slight noise"
    if detail.moved < detail.features:
        opening += f" in {detail.moved} of {detail.features} features"
    if words.is_amount:
        style = words.size
        effect = f"typically moves a prediction {at_most(words, style, noise)}"
    else:
        style = PERCENT
        effect = f"flips {at_most(words, style, noise, 'decisions')}"
    return f"{opening} {effect}; the worst such change, {at_most(words, style, worst)}."


def quoted_budget(found: list[Finding]) -> float:
    """Return the smallest budget among the findings that is at least `SLIGHT_NOISE`.

    Integer features may need a larger budget before they move at all.
    """
    return min(position(item) for item in found if position(item) >= SLIGHT_NOISE)


def _of_drift(results: Results) -> str:
    """Return a sentence on drift in the columns and scores, or an empty string if none was sought."""
    words = results.words
    detectable = weakest(results.find(*SIZES))
    columns = [words.quoted(item.feature) for item in results.find("drift", verdict=DRIFTED.name)]
    drifted = [counted(len(columns), "column")] if len(columns) > NAMED else columns
    if scores := results.find("score_drift", verdict=DRIFTED.name):
        whose = words.model(scores[0].model) if len(scores) == 1 else counted(len(scores), "model")
        drifted.append(f"the {_output_noun(words)} of {whose}")
    if drifted:
        return sentence(f"held-out rows have drifted in {listed(drifted)}")
    if not results.find("drift"):
        return TOO_FEW_FOR_DRIFT if detectable else ""
    if detectable and detectable.verdict:
        return "The search for drift is inconclusive."
    or_score = f" or {_output_noun(words)}" if results.find("score_drift") else ""
    return f"No drift stood out in any column{or_score}."


def budget_charts(results: Results) -> Iterator[tuple[str, str, str, Style]]:
    """Yield the metric, title, axis title and number style of each chart of effect against budget."""
    words = results.words
    for metric in filter(results.find, ("noise_move", "worst_move", "noise_flips", "worst_flips")):
        how = "random noise" if metric.startswith("noise") else "the worst change found"
        largest = results.find(metric, at=max(map(position, results.find(metric))))
        opening = f"At the largest budget, {how}"
        if metric.endswith("move"):
            title = f"{opening} typically moves a prediction {at_most(words, words.size, largest)}"
            yield metric, title, f"mean move, in {words.change_unit}", words.size
        elif words.is_amount:
            title = f"{opening} takes {at_most(words, PERCENT, largest, 'predictions')} across the aim"
            yield metric, title, "predictions that cross the aim", PERCENT
        else:
            title = f"{opening} flips {at_most(words, PERCENT, largest, 'decisions')}"
            yield metric, title, "decisions that flip", PERCENT


def score_drift(results: Results) -> Table:
    """Return a table of the drift in each model's scores, and of the smallest detectable shift."""

    def show(finding: Finding) -> Entry:
        if finding.metric in SIZES:
            return Entry(_deviations(finding) or "any size could be missed", verdict=badge(finding))
        way = finding.detail.mean_is
        about = _output_noun(results.words.of_output(finding.output)) if finding.output else ""
        return entry(finding, DECIMAL, about, f"{way} when held out" if way else "")

    labels = {
        "score_drift": "AUC (0.5 is no drift)",
        "detectable_score_drift": "Shift found four times in five",
    }
    return side_by_side(
        results,
        results.find(*labels),
        lambda item: labels[item.metric],
        show,
        f"Drift in the {_output_noun(results.words)}",
    )


def drift(results: Results) -> Table:
    """Return a table of the columns that drifted most: five, or more if more have drifted."""
    found = sorted(results.find("drift"), key=lambda item: (bool(item.verdict), size(item)), reverse=True)
    shown = found[: max(5, sum(finding.verdict == DRIFTED.name for finding in found))]

    def show(finding: Finding) -> Entry:
        cell = entry(finding, DECIMAL)
        shift = (f"the share {_shift(finding, results.words)}",) if isinstance(finding.detail, Shift) else ()
        return Entry(cell.text, cell.notes + shift, cell.verdict)

    return Table(
        ["The columns that differ most", "AUC for telling held-out from training rows (0.5 is no drift)"],
        [(results.words.label(item.feature), [show(item)]) for item in shown],
    )


def fragility_headline(
    results: Results, metric: str, describe: Callable[[Finding, Words], str]
) -> Headline | None:
    """Return `components.fragility.fragility_claim` as a headline, for a view that has no claims yet."""
    fragile = results.find(metric, verdict=FRAGILE.name)
    if not fragile:
        return None
    worst = max(fragile, key=size)
    text = f"Slight noise changes many decisions. {describe(worst, results.words)}"
    return Headline(CAVEAT + strength(fragile, results), badge(worst), text)


def headlines(results: Results) -> Iterator[Headline]:
    """Yield a headline for the most fragile model, and one for the largest drift, where there are any."""
    if fragility := fragility_headline(results, "noise_flips", describe):
        yield fragility
    if drifted := _drifted(results):
        finding = sorted(drifted, key=size)[-1]
        weight = CAVEAT + strength([finding], results, CHANCE_AUC)
        yield Headline(weight, badge(finding), describe(finding, results.words))


def _noise_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the effect of slight noise."""
    words = results.words
    noise = results.one("noise_move" if words.is_amount else "noise_flips", model=model, at=SLIGHT_NOISE)
    if noise is None:
        return NOT_TESTED
    cell = share_cell(noise)
    if words.is_amount:
        cell = Entry(
            words.size.value(noise) + words.size.unit, (f"({words.size.interval(noise)})",), finding=noise
        )
    return replace(cell, notes=(*cell.notes, f"when {_moved(noise)}"))


def _drift_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for drift in the columns and in this model's scores."""

    def own(findings: list[Finding]) -> list[Finding]:
        return [item for item in findings if item.model in (None, model)]

    detectable = weakest(own(results.find(*SIZES)))
    cell = search_cell(own(_drifted(results)), detectable or results.one("drift"), _deviations(detectable))
    if own(results.find("score_drift")):
        return cell
    return replace(cell, notes=(*cell.notes, "score not tested"))


SCORECARD = [
    Question(
        "How many decisions does slight noise flip?", _noise_cell, tasks=EVERY_TASK - tasks_of("regression")
    ),
    Question("How far does slight noise move a prediction?", _noise_cell, tasks=tasks_of("regression")),
    Question("Can held-out rows be told apart from training rows?", _drift_cell, of_table=True),
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that show a drift against its baseline, or None for noise or a finding without a value."""
    words = results.words
    detail = finding.detail
    if isinstance(detail, Shift):
        caption = f"Share {_share(finding, words)}"
        return against(caption, PERCENT, ("held out", detail.after), ("training", detail.before))
    if finding.value is None or finding.metric == "noise_flips":
        return None
    own = words.label(finding.feature) if finding.feature else f"the {_output_noun(words)}", finding.value
    caption = f"How well it tells held-out rows from earlier ones, as an AUC{among(finding, results)}"
    return against(caption, DECIMAL, own, ("no drift", CHANCE_AUC))
