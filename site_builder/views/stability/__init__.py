"""The view of stability: which measures drifted from period to period, and when."""

from collections.abc import Iterator
from itertools import islice

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against
from auditfolio.site_builder.components.tables import Entry
from auditfolio.site_builder.components.weights import CAVEAT, HARM
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, counted, listed
from auditfolio.site_builder.text.quantifiers import subject as subject_of
from auditfolio.site_builder.text.searches import sentence, weakest
from auditfolio.site_builder.text.words import Words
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
    stepped,
    style_of,
    subject,
    when,
    whose,
)
from auditfolio.specs.analyses.stability import DRIFTED, RETURNED, SLIGHT, TRAINING
from auditfolio.specs.plots.stability import StabilityPlot

__all__ = [
    "PERCENT",
    "SCORECARD",
    "Headline",
    "claims",
    "describe",
    "detectable",
    "exhibits",
    "notes",
    "search_cell",
    "sketch",
    "style_of",
    "weakest",
]

PRIVACY_NOTE = "The tests for change use all rows."
# More periods than this are counted, and not named.
NAMED = 3
# A drift in a distribution need do no harm, so it ranks below a drift in decisions or performance.
DISTRIBUTIONS = ("psi", "score_psi")
AGAINST_TRAINING = {"psi": "the {}s", "score_psi": "the scores"}
IN_BRIEF = {
    "mean_prediction": "the mean prediction",
    "auc": "the AUC",
    "accuracy": "the accuracy",
    "mae": "the size of the errors",
    "bias": "calibration",
    "selection_gap": "a difference between groups",
    "prediction_gap": "a difference between groups",
    "score_psi": "the distribution of scores",
}


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each of up to NAMED periods in which a drift began, or else one that none was found.

    One event moves many measures, so a period's drifts share a claim. The periods are in order of importance,
    not of time: drifts that have not reverted come first, and then the order is that of `MEASURES`.
    """
    by_period = list(grouped(_drifts(results), lambda item: item.at).values())
    for index, drifts in enumerate(by_period[:NAMED]):
        yield _drift_claim(drifts, results, index)
    if not by_period:
        yield _no_drift_claim(results)


def _drift_claim(drifts: list[Finding], results: Results, rank: int) -> Claim:
    """Return the claim about the drifts that began in one period. It quotes the first.

    It ranks as a harm, or as a caveat if that drift reverted or is only in a distribution. `rank` is the
    claim's index, and lowers its weight. Only the claim at 0 notes the periods with too few outcomes. Its
    text also names the other models that drifted, any return to the earlier level, and the other measures
    that drifted then.
    """
    words = results.words
    first = drifts[0]
    every = results.find(*MEASURES, verdict=DRIFTED.name, at=first.at)
    alike = next(group for group in changes(results, DRIFTED.name) if group[0] is first)
    back = _first_return(first, results)
    of_model = f"for the model {words.model(first.model)}, " if whose(first, words) else ""
    sentences = [
        sentence(of_model + moved(first, words)),
        f"It also drifted for {subject_of(words, alike[1:]).phrase}." if alike[1:] else "",
        f"It returned to its earlier level {when(back)}." if back else "",
        _other_drifts(drifts, results),
        _unjudged(results) if rank == 0 else "",
    ]
    tier = CAVEAT if first.metric in DISTRIBUTIONS or back else HARM
    return Claim(
        sentence(f"{_in_brief(first, words)} drifted {when(first)}"),
        " ".join(filter(None, sentences)),
        [first, *(item for item in every if item is not first)],
        exhibits.of_drift(results, alike),
        weight=tier + 0.9 / (rank + 1),
        story="drift",
        action=f"Find out what changed {when(first)}, and check the results on recent {words.rows}.",
    )


def _no_drift_claim(results: Results) -> Claim:
    """Return the claim that nothing drifted, or that there are too few rows to tell.

    The second applies if any search could have missed a large change. The first counts the slight changes,
    and its title says if performance was not tested in every period.
    """
    words = results.words
    labels = periods(results)
    whole = span((labels[0], labels[-1]))
    shown = dict(islice(exhibits.charts(results, *MEASURES), 1))
    if inconclusive := [size for size in results.find(*SIZES) if size.verdict]:
        text = f"No drift was found from {whole}, but a large change could have been missed."
        title = f"There are too few {words.rows} to tell whether the results are stable over time."
        return Claim(title, f"{text} {_unjudged(results)}".strip(), inconclusive, shown)
    slight = len({measure(group[0]) for group in changes(results, SLIGHT.name)})
    text = f"From {whole}, no measure changed by more than random variation."
    if slight:
        text = f"From {whole}, {counted(slight, 'measure')} changed, but only slightly."
    if unjudged := _unjudged(results):
        return Claim(
            "No drift was found, but performance was not tested in every period.",
            f"{text} {unjudged}",
            exhibits=shown,
        )
    return Claim("No drift was found.", text, exhibits=shown)


def _in_brief(finding: Finding, words: Words) -> str:
    """Return a short noun phrase for what drifted.

    An input reads "the distribution of" its name, and a bias in regression is "the mean error". The selection
    rate is worded by `subject`, and any other metric by IN_BRIEF.
    """
    if finding.metric == "psi":
        return f"the distribution of {words.quoted(finding.feature)}"
    if finding.metric == "bias" and words.is_amount:
        return "the mean error"
    return subject(finding, words) if finding.metric == "selection_rate" else IN_BRIEF[finding.metric]


def _drifts(results: Results) -> list[Finding]:
    """Return one model's finding for each drift, starting with the drifts that have not reverted.

    It is the first finding of each list in `changes`. Slight changes and returns are left out.
    """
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


def _other_drifts(drifts: list[Finding], results: Results) -> str:
    """Return a sentence on what drifted in the same period besides the first measure, or "" if nothing did.

    Two or more inputs are counted, and not named.
    """
    words = results.words
    others = {measure(item): item for item in drifts if measure(item) != measure(drifts[0])}.values()
    inputs = [item for item in others if item.metric == "psi"]
    named = [item for item in others if item.metric != "psi" or len(inputs) == 1]
    kinds = [*dict.fromkeys(_in_brief(item, words) for item in named)]
    if len(inputs) > 1:
        kinds.append(counted(len(inputs), input_word(words)))
    return sentence(f"{listed(kinds)} drifted at the same time") if kinds else ""


def _named(labels: list[str]) -> str:
    """Return the periods as a list in prose, or as a count if there are many."""
    return listed(labels) if len(labels) <= NAMED else f"{len(labels)} periods"


def _unjudged(results: Results, model: str | None = None) -> str:
    """Return a sentence on the periods with too few outcomes to judge performance, or an empty string.

    With `model` None, a period counts if any model lacks a figure. It is empty if the study has no outcome or
    no models. Steady decisions say nothing about errors, so this accompanies any claim of steadiness.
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
    return f"Too few outcomes are known to measure performance in {which}." if lacking else ""


def notes(results: Results) -> Iterator[str]:
    """Yield sentences on how the periods were formed and what is not judged. One may be empty.

    The first gives the number and sizes of the periods. The others apply only in some studies. In order, they
    cover a coarser unit than was asked for, merged periods, undated rows, what the split cannot show, periods
    with too few outcomes, and groups that were left out.
    """
    words = results.words
    plot = layout(results)
    counts = [int(item.figure) for item in results.find("rows")]
    sizes = f", of {min(counts):,} to {max(counts):,} {words.rows}" if counts else ""
    column = words.quoted(plot["column"])
    yield f"The held-out rows fall in {len(plot['periods'])} periods of {column}{sizes}."
    if plot["unit"] and plot["asked"] not in (None, plot["unit"]):
        yield f"The periods are {plot['unit']}s, because there would be too many {plot['asked']}s."
    if any(" to " in label for label in plot["periods"]):
        yield "Periods with few rows are merged with their neighbours."
    if plot["undated"]:
        yield f"The analysis leaves out {counted(plot['undated'], 'row')} without a date."
    if words.domain.split == "random":
        yield "The models were trained on rows from every period, so this does not show how they would age."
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
        yield f"It leaves out {counted(left_out, 'group')} with too few rows to follow over time."


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for a measure after and before its step, which the finding must have.

    If the step has no levels, the bars compare the PSI with what chance can give. It is None if either of
    those is lacking too.
    """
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
    what, style = stepped(finding, words)
    caption = sentence(what + whose(finding, words) + (f", in{style.unit}" if style.unit else ""))[:-1]
    decimals = None if step.state else style.decimals(finding)
    return against(
        caption, style, (span(step.later), step.after), (span(step.earlier), step.before), decimals
    )


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for drift in the inputs and in this model's measures.

    A drift is shown by its earliest period. Otherwise the cell is "No drift found", or an inconclusive badge
    if a large change or a collapse in performance could have been missed. With no drift, a note says if some
    period had too few outcomes to test performance.
    """
    found = [item for item in results.find(*MEASURES, verdict=DRIFTED.name) if item.model in (None, model)]
    sizes = [item for item in results.find(*SIZES) if item.model in (None, model)]
    size = max(sizes, key=lambda item: bool(item.verdict))
    if found:
        earliest = min(found, key=lambda item: periods(results).index(str(item.at)))
        return Entry("", (f"from {earliest.at}",), badge(earliest))
    notes = ("Performance was not tested in every period",) if _unjudged(results, model) else ()
    unjudged = results.one("unjudged_period", model=model, rules_out_gross_fault=None)
    doubt = size if size.verdict else unjudged
    return Entry("", notes, badge(doubt)) if doubt else Entry("No drift found", notes)


SCORECARD = [Question("Has anything drifted over time?", _cell)]
