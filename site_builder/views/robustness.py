"""How easily decisions flip, and how far the rows have drifted."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

from auditfolio.findings import Finding
from auditfolio.site_builder.badges import badge
from auditfolio.site_builder.headlines import (
    CAVEAT,
    Headline,
    strength,
)
from auditfolio.site_builder.results import Results, position, size
from auditfolio.site_builder.scorecard import Question, search_cell, share_cell
from auditfolio.site_builder.sketches import Sketch, against, among
from auditfolio.site_builder.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    CHANCE_AUC,
    DECIMAL,
    PERCENT,
    counted,
    listed,
)
from auditfolio.site_builder.text.searches import reach, sentence, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.robustness import DRIFTED, NOISE_FLIPS, ScoreShift, Shift

# The change, in standard deviations, that the answer and the scorecard quote.
HEADLINE_BUDGET = 0.1
SIZES = "detectable_drift", "detectable_score_drift"
# More drifted columns than this are counted in the answer, and named in the table.
NAMED = 3
TOO_FEW_FOR_DRIFT = "There are too few rows to measure drift."


def describe(finding: Finding, words: Words) -> str:
    if finding.metric == "drift":
        shift = f" The share {_shift(finding, words)}." if isinstance(finding.detail, Shift) else ""
        return (
            f"{words.quoted(finding.feature)} tells held-out rows from training rows with an AUC of "
            f"{DECIMAL.full(finding)}, where 0.5 is no drift.{shift}"
        )
    if isinstance(finding.detail, ScoreShift):
        way = f" Held-out scores are {finding.detail.mean_is} on average." if finding.detail.mean_is else ""
        return (
            f"The score of {words.model(finding.model)} tells held-out rows from earlier rows with an AUC of "
            f"{DECIMAL.full(finding)}, where 0.5 is no drift.{way}"
        )
    if finding.metric in SIZES:
        subject = f"the score of {words.model(finding.model)}" if finding.model else "a column"
        return f"For drift in {subject}, {_reach(finding)}."
    how = "at random" if finding.metric == "noise_flips" else "in the worst way found"
    return (
        f"When {_moved(finding)} {how} by up to {finding.at} of a standard deviation, "
        f"{PERCENT.full(finding)} of the decisions of {words.model(finding.model)} flip."
    )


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


def _shift(finding: Finding[Shift], words: Words) -> str:
    detail = finding.detail
    if finding.feature == words.domain.outcome.column:
        which = f"whose outcome was {words.positive if detail.state.above is not None else words.negative}"
    else:
        which = f"that is {words.state(finding.feature, detail.state)}"
    before, after = (PERCENT.number(share) for share in (detail.before, detail.after))
    return f"{which} goes from {before} in training to {after}"


def answer(results: Results) -> str:
    return f"{_of_noise(results)} {_of_drift(results)}".strip() or TOO_FEW_FOR_DRIFT


def _of_noise(results: Results) -> str:
    flips = results.find(NOISE_FLIPS)
    if not flips:
        return "No feature can move by a small amount, so noise was not tried." if results.models else ""
    budget = _quoted_budget(flips)
    noise, worst = results.find(NOISE_FLIPS, at=budget), results.find("worst_flips", at=budget)
    return (
        f"When {_moved(noise[0])} by up to {budget} of a standard deviation, {PERCENT.span(noise)} of "
        f"decisions flip at random, and {PERCENT.span(worst)} in the worst way found."
    )


def _quoted_budget(flips: list[Finding]) -> float:
    """Whole numbers may need a larger one before they move."""
    return min(position(item) for item in flips if position(item) >= HEADLINE_BUDGET)


def _of_drift(results: Results) -> str:
    words, size = results.words, weakest(results.find(*SIZES))
    columns = [words.quoted(item.feature) for item in results.find("drift", verdict=DRIFTED.name)]
    drifted = [counted(len(columns), "column")] if len(columns) > NAMED else columns
    if scores := results.find("score_drift", verdict=DRIFTED.name):
        drifted.append(f"the score of {words.models(item.model for item in scores)}")
    if drifted:
        return sentence(f"the held-out rows differ from the training rows in {listed(drifted)}")
    if not results.find("drift"):
        return TOO_FEW_FOR_DRIFT if size else ""
    searched = "any column or score" if results.find("score_drift") else "any column"
    return sentence(f"no drift stood out in {searched}", _reach(size))


def score_drift(results: Results) -> Table:
    def show(finding: Finding) -> Entry:
        if finding.metric in SIZES:
            return Entry(_deviations(finding) or "any size could be missed", verdict=badge(finding))
        way = finding.detail.mean_is
        return entry(finding, DECIMAL, f"{way} when held out" if way else "")

    labels = {
        "score_drift": "AUC (0.5 is no drift)",
        "detectable_score_drift": "Shift found four times in five",
    }
    return side_by_side(
        results, results.find(*labels), lambda item: labels[item.metric], show, "Drift in the score"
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
    for finding in sorted(results.find("drift", "score_drift", verdict=DRIFTED.name), key=size)[-1:]:
        weight = CAVEAT + strength([finding], results, CHANCE_AUC)
        yield Headline(weight, badge(finding), describe(finding, results.words))


def _flips(results: Results, model: str) -> Entry:
    noise = results.one(NOISE_FLIPS, model=model, at=HEADLINE_BUDGET)
    cell = share_cell(noise)
    return replace(cell, notes=(*cell.notes, f"when {_moved(noise)}")) if noise else cell


def _drifts(results: Results, model: str) -> Entry:
    def own(*metrics: str, **fields: object) -> list[Finding]:
        return [item for item in results.find(*metrics, **fields) if item.model in (None, model)]

    size = weakest(own(*SIZES))
    found = own("drift", "score_drift", verdict=DRIFTED.name)
    cell = search_cell(found, size or results.one("drift"), _deviations(size))
    return cell if own("score_drift") else replace(cell, notes=(*cell.notes, "score not tested"))


SCORECARD = [
    Question("How many decisions does slight noise flip?", _flips),
    Question("Have the rows or the score drifted?", _drifts, of_table=True),
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    words, detail = results.words, finding.detail
    if isinstance(detail, Shift):
        caption = (
            f"Share whose {words.label(finding.feature)} is {words.state(finding.feature, detail.state)}"
        )
        return against(caption, PERCENT, ("held out", detail.after), ("training", detail.before))
    if finding.value is None:
        return None
    own = words.label(finding.feature) if finding.feature else "the score", finding.value
    caption = f"How well it tells held-out rows from earlier ones, as an AUC{among(finding, results)}"
    return against(caption, DECIMAL, own, ("no drift", CHANCE_AUC))
