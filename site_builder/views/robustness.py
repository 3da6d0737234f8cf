"""How easily decisions flip, and how far the rows have drifted."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.badges import badge
from auditfolio.site_builder.headlines import (
    CAVEAT,
    Headline,
    strength,
)
from auditfolio.site_builder.results import Results, size
from auditfolio.site_builder.scorecard import Question, share_cell
from auditfolio.site_builder.tables import Entry, Table, entry
from auditfolio.site_builder.text.numbers import (
    CHANCE_AUC,
    DECIMAL,
    PERCENT,
    listed,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.robustness import DRIFTED, NOISE_FLIPS, Shift

# The change, in standard deviations, that the answer and the scorecard quote.
HEADLINE_BUDGET = 0.1


def describe(finding: Finding, words: Words) -> str:
    if finding.metric == "drift":
        shift = f" The share {_shift(finding, words)}." if isinstance(finding.detail, Shift) else ""
        return (
            f"{words.quoted(finding.feature)} tells held-out rows from training rows with an AUC of "
            f"{DECIMAL.full(finding)}, where 0.5 is no drift.{shift}"
        )
    how = "at random" if finding.metric == "noise_flips" else "in the worst way found"
    return (
        f"When each number moves {how} by up to {finding.at} of its standard deviation, "
        f"{PERCENT.full(finding)} of the decisions of {words.model(finding.model)} flip."
    )


def _shift(finding: Finding[Shift], words: Words) -> str:
    detail = finding.detail
    if finding.feature == words.domain.outcome.column:
        which = f"whose outcome was {words.positive if detail.state.above is not None else words.negative}"
    else:
        which = f"that is {words.state(finding.feature, detail.state)}"
    before, after = (PERCENT.number(share) for share in (detail.before, detail.after))
    return f"{which} goes from {before} in training to {after}"


def answer(results: Results) -> str:
    parts = []
    if noise := results.find(NOISE_FLIPS, at=HEADLINE_BUDGET):
        worst = PERCENT.span(results.find("worst_flips", at=HEADLINE_BUDGET))
        parts.append(
            f"Moving each number by up to a tenth of its standard deviation flips {PERCENT.span(noise)} of "
            f"decisions when done at random, and {worst} when done in the worst way found."
        )
        if (detail := noise[0].detail).moved != detail.features:
            parts.append(
                f"Only {detail.moved} of the {detail.features} features can move so little; the rest "
                "are categories, dates or small whole numbers."
            )
    elif found := results.find("worst_flips"):
        parts.append(
            f"At the smallest change that any number allows, {PERCENT.span(found)} of decisions flip in the "
            "worst way found."
        )
    if drifted := results.find("drift", verdict=DRIFTED.name):
        parts.append(
            "The held-out rows differ from the training rows in "
            f"{listed(results.words.quoted(item.feature) for item in drifted)}."
        )
    elif results.find("drift"):
        parts.append("No column was shown to drift far between the training and the held-out rows.")
    return " ".join(parts) or "There are too few rows to measure drift."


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
    for finding in sorted(results.find("drift", verdict=DRIFTED.name), key=size)[-1:]:
        weight = CAVEAT + strength([finding], results, CHANCE_AUC)
        yield Headline(weight, badge(finding), describe(finding, results.words))


def _flips(results: Results, model: str) -> Entry:
    return share_cell(results.one(NOISE_FLIPS, model=model, at=HEADLINE_BUDGET))


SCORECARD = [Question("How many decisions does slight noise flip?", _flips)]
