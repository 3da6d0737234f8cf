"""The view of stability: which measures drifted from period to period, and when."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against
from auditfolio.site_builder.components.tables import Entry
from auditfolio.site_builder.components.weights import CAVEAT, HARM, Headline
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
from auditfolio.specs.plots.stability import StabilityPlot

__all__ = ["SCORECARD", "answer", "describe", "exhibits", "headlines", "notes", "sketch"]

PRIVACY_NOTE = "Changes are judged on all rows."
# More periods than this are counted, and not named.
NAMED = 3
# A drift in a distribution need do no harm, so it ranks below a drift in decisions or performance.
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
    labels = periods(results)
    drifts = _drifts(results)
    if drifts:
        first = _drift_sentence(drifts[0], results)
        rest = _other_drifts(drifts, results) or _unjudged(results)
        return f"{first} {rest}".strip()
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
    """Return one model's finding for each drift, starting with the drifts that have not reverted."""
    return sorted(
        (group[0] for group in changes(results, DRIFTED.name)),
        key=lambda item: bool(_first_return(item, results)),
    )


def _first_return(finding: Finding, results: Results) -> Finding | None:
    """Return the first later finding in which the same measure returned to its level, or None."""
    order = periods(results)
    returns = results.find(finding.metric, model=finding.model, verdict=RETURNED.name)
    later = (item for item in returns if order.index(str(item.at)) > order.index(str(finding.at)))
    return next((item for item in later if measure(item) == measure(finding)), None)


def _drift_sentence(finding: Finding, results: Results) -> str:
    """Return a sentence on one of the findings of `_drifts`: what moved, when, and in which models."""
    words = results.words
    back = _first_return(finding, results)
    alike = next(group for group in changes(results, DRIFTED.name) if group[0] is finding)
    of_model = whose(finding, words)
    if alike[1:]:
        others = words.model(alike[1].model) if len(alike) == 2 else counted(len(alike) - 1, "other model")
        of_model = f" ({words.model(finding.model)}; also {others})"
    ended = f", and was back {when(back)}" if back else ""
    return sentence(f"{when(finding)}, {moved(finding, words)}{of_model}{ended}")


def _other_drifts(drifts: list[Finding], results: Results) -> str:
    """Return a sentence on the drifts other than the first, or an empty string if they add nothing."""
    others = {measure(item): item for item in drifts if measure(item) != measure(drifts[0])}.values()
    if not others:
        again = sorted({str(item.at) for item in drifts} - {drifts[0].at}, key=periods(results).index)
        return f"It also moved in {_named(again)}." if again else ""
    inputs = [results.words.quoted(item.feature) for item in others if item.metric == "psi"]
    kinds = [*dict.fromkeys(IN_BRIEF[item.metric] for item in others if item.metric != "psi")]
    if len(inputs) > 1:
        kinds.append(counted(len(inputs), input_word(results.words)))
    else:
        kinds += inputs
    return f"Also drifted: {listed(kinds)}."


def _named(labels: list[str]) -> str:
    """Return the periods as a list in prose, or as a count if there are many."""
    return listed(labels) if len(labels) <= NAMED else f"{len(labels)} periods"


def _unjudged(results: Results, model: str | None = None) -> str:
    """Return a sentence on the periods with too few outcomes to judge performance, or an empty string.

    Steady decisions say nothing about errors, so this accompanies any claim of steadiness.
    """
    if not results.words.has_outcome or not results.models:
        return ""
    measured = (
        {item.at for item in results.find("auc", "accuracy", "mae", model=card.name)}
        for card in results.models
        if model in (None, card.name)
    )
    known = set.intersection(*measured)
    lacking = [label for label in periods(results) if label not in known]
    which = _named(lacking) if known else "any period"
    return f"Too few outcomes are known to judge performance in {which}." if lacking else ""


def notes(results: Results) -> Iterator[str]:
    """Yield sentences on how the periods were formed and what is not judged. One may be empty."""
    words = results.words
    plot = layout(results)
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
    if results.models and (left_out := results.shared_plot(StabilityPlot)["groups_left_out"]):
        yield f"Too small to follow: {counted(left_out, 'group')}."


def headlines(results: Results) -> Iterator[Headline]:
    """Yield a headline for up to three periods in which a drift began: one event moves many measures."""
    drifts = _drifts(results)
    for index, group in enumerate(list(grouped(drifts, lambda item: item.at).values())[:NAMED]):
        first = group[0]
        tier = CAVEAT if first.metric in DISTRIBUTIONS or _first_return(first, results) else HARM
        text = f"{_drift_sentence(first, results)} {_other_drifts(group, results)}".strip()
        yield Headline(tier + 0.9 / (index + 1), badge(first), text)


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for a measure after and before its step, or for a PSI against chance, or else None."""
    words = results.words
    step = step_of(finding)
    if step.before is None or step.after is None:
        if finding.value is None or not finding.detail.by_chance:
            return None
        caption = f"PSI of {subject(finding, words)} against {finding.detail.baseline}{whose(finding, words)}"
        return against(
            caption,
            DECIMAL,
            (str(finding.at), finding.value),
            (exhibits.BY_CHANCE, finding.detail.by_chance),
        )
    what = subject(finding, words)
    style = style_of(finding, words)
    if step.state:
        what = f"share whose {what} is {words.state(finding.feature, step.state)}"
        style = PERCENT
    caption = sentence(what + whose(finding, words) + (f", in{style.unit}" if style.unit else ""))[:-1]
    return against(caption, style, (span(step.later), step.after), (span(step.earlier), step.before))


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for drift in the inputs and in this model's measures."""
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
        note = "performance not judged in every period" if _unjudged(results, model) else ""
    return replace(cell, notes=tuple(filter(None, (*cell.notes, note))))


SCORECARD = [Question("Has anything moved from period to period?", _cell)]
