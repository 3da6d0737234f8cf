"""What moved from period to period, and when."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.headlines import CAVEAT, HARM, Headline
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against
from auditfolio.site_builder.components.tables import Entry
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, counted, listed
from auditfolio.site_builder.text.searches import sentence, weakest
from auditfolio.site_builder.views.stability import exhibits
from auditfolio.site_builder.views.stability.exhibits import MEASURES, changes, layout, measure, periods
from auditfolio.site_builder.views.stability.sentences import (
    SIZES,
    describe,
    detectable,
    input_word,
    moved,
    span,
    step_of,
    style_of,
    subject,
    when,
    whose,
)
from auditfolio.specs.analyses.stability import DRIFTED, RETURNED, SLIGHT, TRAINING

__all__ = ["SCORECARD", "answer", "describe", "exhibits", "headlines", "notes", "sketch"]

PRIVACY_NOTE = "Changes are judged on all rows."
# More periods than this are counted, and not named.
NAMED = 3
# A drift in what a model reads need do no harm, and one in what it does may.
DISTRIBUTIONS = ("psi", "score_psi")
AGAINST_TRAINING = {"psi": "the {}s", "score_psi": "the scores"}
IN_BRIEF = {
    "selection_rate": "decisions",
    "mean_prediction": "predictions",
    "auc": "the AUC",
    "accuracy": "accuracy",
    "mae": "errors",
    "bias": "calibration",
    "selection_gap": "a gap between groups",
    "prediction_gap": "a gap between groups",
    "score_psi": "the score",
}


def answer(results: Results) -> str:
    labels, drifts = periods(results), _drifts(results)
    if drifts:
        return f"{_told(drifts[0], results)} {_rest(drifts, results) or _unjudged(results)}".strip()
    whole = span((labels[0], labels[-1]))
    sizes = [size for size in results.find(*SIZES) if size.verdict] or results.find(*SIZES)
    size = weakest(item for item in sizes if item.metric == sizes[0].metric)
    missed = f"Less than {detectable(size, results.words)} could be missed." if size else ""
    if size and size.verdict:
        few = f"there are too few {results.words.rows} to call things steady"
        return f"From {whole} no drift stood out, but {few}. {missed}"
    slight = len({measure(group[0]) for group in changes(results, SLIGHT.name)})
    found = (
        f"only {counted(slight, 'measure')} moved, and slightly" if slight else "nothing moved beyond chance"
    )
    return f"From {whole}, {found}. {_unjudged(results) or missed}".strip()


def _drifts(results: Results) -> list[Finding]:
    """One model's finding for each change. Those that have lasted come first."""
    return sorted(
        (group[0] for group in changes(results, DRIFTED.name)), key=lambda item: bool(_back(item, results))
    )


def _back(finding: Finding, results: Results) -> Finding | None:
    """The first return after it."""
    order = periods(results)
    returns = results.find(finding.metric, model=finding.model, verdict=RETURNED.name)
    later = (item for item in returns if order.index(str(item.at)) > order.index(str(finding.at)))
    return next((item for item in later if measure(item) == measure(finding)), None)


def _told(finding: Finding, results: Results) -> str:
    words, back = results.words, _back(finding, results)
    alike = next(group for group in changes(results, DRIFTED.name) if group[0] is finding)
    owner = whose(finding, words)
    if alike[1:]:
        others = words.model(alike[1].model) if len(alike) == 2 else counted(len(alike) - 1, "other model")
        owner = f" ({words.model(finding.model)}; also {others})"
    ended = f", and was back {when(back)}" if back else ""
    return sentence(f"{when(finding)}, {moved(finding, words)}{owner}{ended}")


def _rest(drifts: list[Finding], results: Results) -> str:
    """What else drifted, beside the first."""
    others = {measure(item): item for item in drifts if measure(item) != measure(drifts[0])}.values()
    if not others:
        again = sorted({str(item.at) for item in drifts} - {drifts[0].at}, key=periods(results).index)
        return f"It also moved in {_named(again)}." if again else ""
    inputs = [results.words.quoted(item.feature) for item in others if item.metric == "psi"]
    kinds = [*dict.fromkeys(IN_BRIEF[item.metric] for item in others if item.metric != "psi")]
    kinds += [counted(len(inputs), input_word(results.words))] if inputs[1:] else inputs
    return f"Also drifted: {listed(kinds)}."


def _named(labels: list[str]) -> str:
    return listed(labels) if len(labels) <= NAMED else f"{len(labels)} periods"


def _unjudged(results: Results, model: str | None = None) -> str:
    """A steady decision says nothing of the errors, so their absence is said wherever steadiness is."""
    if results.words.task == "no_outcome" or not results.models:
        return ""
    judged = (
        {item.at for item in results.find("auc", "accuracy", "mae", model=card.name)}
        for card in results.models
        if model in (None, card.name)
    )
    known = set.intersection(*judged)
    lacking = [label for label in periods(results) if label not in known]
    which = _named(lacking) if known else "any period"
    return f"Too few outcomes are known to judge performance in {which}." if lacking else ""


def notes(results: Results) -> Iterator[str]:
    """What the periods are, and what is not judged."""
    words, plot = results.words, layout(results)
    counts = [int(item.figure) for item in results.find("rows")]
    sizes = f", of {min(counts):,} to {max(counts):,} {words.rows}" if counts else ""
    column = words.quoted(plot["column"])
    yield f"The held-out rows fall in {len(plot['periods'])} periods of {column}{sizes}."
    if plot["unit"] and plot["asked"] not in (None, plot["unit"]):
        yield f"They are {plot['unit']}s, as there would be too many {plot['asked']}s."
    if any(" to " in label for label in plot["periods"]):
        yield "Small periods are joined to their neighbours."
    if plot["undated"]:
        yield f"Left out for lack of a date: {counted(plot['undated'], 'row')}."
    if words.domain.split == "random":
        yield "The models were fitted on rows from all of them, so this does not show how they would age."
    elif compared := [
        name.format(input_word(words))
        for metric, name in AGAINST_TRAINING.items()
        if exhibits.baseline_of(results, metric) == TRAINING
    ]:
        yield f"Only {listed(compared)} are also compared with {TRAINING}."
    elif words.domain.split != "all":
        yield "A change from before the first period does not show here."
    yield _unjudged(results)
    if results.models and (left_out := results.plot["groups_left_out"]):
        yield f"Too small to follow: {counted(left_out, 'group')}."


def headlines(results: Results) -> Iterator[Headline]:
    """One for each period in which something began, as one event moves many measures."""
    drifts = _drifts(results)
    for place, group in enumerate(list(grouped(drifts, lambda item: item.at).values())[:NAMED]):
        first = group[0]
        tier = CAVEAT if first.metric in DISTRIBUTIONS or _back(first, results) else HARM
        text = f"{_told(first, results)} {_rest(group, results)}".strip()
        yield Headline(tier + 0.9 / (place + 1), badge(first), text)


def sketch(finding: Finding, results: Results) -> Sketch | None:
    words, step = results.words, step_of(finding)
    if step.before is None or step.after is None:
        if finding.value is None or not finding.detail.by_chance:
            return None
        caption = f"PSI of {subject(finding, words)} against {finding.detail.baseline}{whose(finding, words)}"
        return against(
            caption, DECIMAL, (str(finding.at), finding.value), (exhibits.CHANCE, finding.detail.by_chance)
        )
    what, style = subject(finding, words), style_of(finding, words)
    if step.state:
        what, style = f"share whose {what} is {words.state(finding.feature, step.state)}", PERCENT
    caption = sentence(what + whose(finding, words) + (f", in{style.unit}" if style.unit else ""))[:-1]
    return against(caption, style, (span(step.later), step.after), (span(step.earlier), step.before))


def _cell(results: Results, model: str) -> Entry:
    found = [item for item in results.find(*MEASURES, verdict=DRIFTED.name) if item.model in (None, model)]
    sizes = [item for item in results.find(*SIZES) if item.model in (None, model)]
    size = max(sizes, key=lambda item: bool(item.verdict))
    cell = search_cell(found, size, detectable(size, results.words))
    unjudged = results.one("unjudged_period", model=model, rules_out_gross_fault=None)
    if unjudged and not cell.verdict:
        cell = replace(cell, text="", verdict=badge(unjudged))
    if found:
        note = f"from {min((str(item.at) for item in found), key=periods(results).index)}"
    else:
        note = "performance not judged in every period" * bool(_unjudged(results, model))
    return replace(cell, notes=tuple(filter(None, (*cell.notes, note))))


SCORECARD = [Question("Has anything moved from period to period?", _cell)]
