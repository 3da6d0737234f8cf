"""How easily decisions flip, and how far the rows have drifted."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.headlines import (
    CAVEAT,
    Headline,
    strength,
)
from auditfolio.site_builder.components.scorecard import Question, search_cell, share_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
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

SIZES = "detectable_drift", "detectable_score_drift"
# More drifted columns than this are counted in the answer, and named in the table.
NAMED = 2
TOO_FEW_FOR_DRIFT = "There are too few rows to measure drift."
TITLES = {"regression": ("Robustness", "How far do small changes move a prediction?")}


def _score(words: Words) -> str:
    """For one of several classes, `words` are its own."""
    return words.quantity if words.whole is not words else "prediction" if words.is_amount else "score"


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
            f"For {words.model(finding.model)}, the {_score(words)} tells held-out rows from earlier rows "
            f"with an AUC of {DECIMAL.full(finding)}, where 0.5 is no drift.{way}"
        )
    if finding.metric in SIZES:
        subject = f"the {_score(words)} of {words.model(finding.model)}" if finding.model else "a column"
        return f"For drift in {subject}, {_reach(finding)}."
    how = "at random" if finding.metric.startswith("noise") else "in the worst way found"
    opening, model = (
        f"When {_moved(finding)} {how} by up to {finding.at} of a standard deviation",
        words.model(finding.model),
    )
    if finding.metric.endswith("move"):
        return f"{opening}, the prediction of {model} moves by {words.size.full(finding)} on average."
    return f"{opening}, {PERCENT.full(finding)} of the decisions of {model} flip."


def _moved(finding: Finding) -> str:
    moved, features = finding.detail.moved, finding.detail.features
    return f"{moved} of {counted(features, 'feature')} {'moves' if moved == 1 else 'move'}"


def _deviations(size: Finding | None) -> str:
    """A detectable AUC, as the shift of a normal column that would give it."""
    if size is None or size.value is None:
        return ""
    return f"{DECIMAL.number(2**0.5 * NormalDist().inv_cdf(size.value))} standard deviations"


def _reach(size: Finding | None) -> str:
    return reach(size, f"a shift of {_deviations(size)} or more") if size else ""


def _share(finding: Finding[Shift], words: Words) -> str:
    """Which rows are in the state that shifted, to follow “the share”."""
    state = finding.detail.state
    if finding.feature != words.domain.outcome.column:
        return f"whose {words.label(finding.feature)} is {words.state(finding.feature, state)}"
    if words.task == "multiclass":
        return f"of the class “{words.class_name(str(state.value))}”"
    if not words.is_amount:
        return f"whose outcome was {words.positive if state.above is not None else words.negative}"
    ends = ("", state.value), ("over ", state.above), ("up to ", state.up_to)
    span = ", ".join(word + words.value(None, end) for word, end in ends if end is not None)
    return f"with {words.target} {span}{words.output.unit}"


def _shift(finding: Finding[Shift], words: Words) -> str:
    before, after = (PERCENT.number(share) for share in (finding.detail.before, finding.detail.after))
    return f"{_share(finding, words)} goes from {before} in training to {after}"


def answer(results: Results) -> str:
    parts = [_of_noise(results), _of_drift(results)]
    if results.find("drift", "score_drift", verdict=DRIFTED.name):
        parts.reverse()
    return " ".join(parts).strip() or TOO_FEW_FOR_DRIFT


def _of_noise(results: Results) -> str:
    words, kind = results.words, "move" if results.words.is_amount else "flips"
    if not (found := results.find(f"noise_{kind}")):
        return "No feature can move by a small amount, so noise was not tried." if results.models else ""
    noise, worst = (results.find(f"{how}_{kind}", at=quoted_budget(found)) for how in ("noise", "worst"))
    detail = noise[0].detail
    opening = "Slight noise" + f" in {detail.moved} of {detail.features} features" * (
        detail.moved < detail.features
    )
    style = words.size if words.is_amount else PERCENT
    effect = at_most(words, style, noise, "" if words.is_amount else "decisions")
    does = f"typically moves a prediction {effect}" if words.is_amount else f"flips {effect}"
    return f"{opening} {does}; the worst such change, {at_most(words, style, worst)}."


def quoted_budget(found: list[Finding]) -> float:
    """Whole numbers may need a larger one before they move."""
    return min(position(item) for item in found if position(item) >= SLIGHT_NOISE)


def _of_drift(results: Results) -> str:
    words, size = results.words, weakest(results.find(*SIZES))
    columns = [words.quoted(item.feature) for item in results.find("drift", verdict=DRIFTED.name)]
    drifted = [counted(len(columns), "column")] if len(columns) > NAMED else columns
    if scores := results.find("score_drift", verdict=DRIFTED.name):
        whose = words.model(scores[0].model) if len(scores) == 1 else counted(len(scores), "model")
        drifted.append(f"the {_score(words)} of {whose}")
    if drifted:
        return sentence(f"held-out rows have drifted in {listed(drifted)}")
    if not results.find("drift"):
        return TOO_FEW_FOR_DRIFT if size else ""
    if size and size.verdict:
        return "The search for drift is inconclusive."
    return f"No drift stood out in any column{' or ' + _score(words) if results.find('score_drift') else ''}."


def budget_charts(results: Results) -> Iterator[tuple[str, str, str, Style]]:
    """Each chart's metric, title, axis and style."""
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
    def show(finding: Finding) -> Entry:
        if finding.metric in SIZES:
            return Entry(_deviations(finding) or "any size could be missed", verdict=badge(finding))
        way = finding.detail.mean_is
        about = _score(results.words.of_output(finding.output)) if finding.output else ""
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
        f"Drift in the {_score(results.words)}",
    )


def drift(results: Results) -> Table:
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


def headlines(results: Results) -> Iterator[Headline]:
    if fragile := results.find("noise_flips", verdict=FRAGILE.name):
        worst = max(fragile, key=size)
        text = f"Slight noise changes many decisions. {describe(worst, results.words)}"
        yield Headline(CAVEAT + strength(fragile, results), badge(worst), text)
    for finding in sorted(results.find("drift", "score_drift", verdict=DRIFTED.name), key=size)[-1:]:
        weight = CAVEAT + strength([finding], results, CHANCE_AUC)
        yield Headline(weight, badge(finding), describe(finding, results.words))


def _swayed(results: Results, model: str) -> Entry:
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


def _drifts(results: Results, model: str) -> Entry:
    def own(*metrics: str, **fields: object) -> list[Finding]:
        return [item for item in results.find(*metrics, **fields) if item.model in (None, model)]

    size = weakest(own(*SIZES))
    found = own("drift", "score_drift", verdict=DRIFTED.name)
    cell = search_cell(found, size or results.one("drift"), _deviations(size))
    return cell if own("score_drift") else replace(cell, notes=(*cell.notes, "score not tested"))


SCORECARD = [
    Question("How many decisions does slight noise flip?", _swayed, tasks=EVERY_TASK - {"regression"}),
    Question("How far does slight noise move a prediction?", _swayed, tasks=frozenset({"regression"})),
    Question("Can held-out rows be told apart from training rows?", _drifts, of_table=True),
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    words, detail = results.words, finding.detail
    if isinstance(detail, Shift):
        caption = f"Share {_share(finding, words)}"
        return against(caption, PERCENT, ("held out", detail.after), ("training", detail.before))
    if finding.value is None or finding.metric == "noise_flips":
        return None
    own = words.label(finding.feature) if finding.feature else f"the {_score(words)}", finding.value
    caption = f"How well it tells held-out rows from earlier ones, as an AUC{among(finding, results)}"
    return against(caption, DECIMAL, own, ("no drift", CHANCE_AUC))
