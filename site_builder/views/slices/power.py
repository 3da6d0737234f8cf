"""The search for weak slices itself: whether it could run, and what it could have found."""

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Entry, Table, side_by_side
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.model_names import said_of
from auditfolio.site_builder.text.numbers import PERCENT, POINTS
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.searches import weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.slices import (
    DETECTABLE_BIAS,
    DETECTABLE_EXCESS,
    DETECTABLE_MAE,
    OfShare,
    OneDecision,
)

SIZES = DETECTABLE_EXCESS, DETECTABLE_BIAS, DETECTABLE_MAE
CHECKS = "error_rate_checks", "error_checks"
# Each kind of weakness, as words that its size can follow.
WEAKNESSES = {
    DETECTABLE_EXCESS.name: "an error rate raised by",
    DETECTABLE_MAE.name: "errors larger by",
    DETECTABLE_BIAS.name: "a bias of",
}


def one_sided(words: Words, finding: Finding[OneDecision]) -> str:
    """Return a sentence on selective labels: outcomes are known for only one of the model's decisions."""
    seen = words.decided(finding.model, finding.detail.flagged)
    return (
        f"Outcomes are known almost only where {words.model(finding.model)} decided {seen}, so its other "
        "decisions cannot be checked."
    )


def _size(words: Words, least: Finding[OfShare]) -> str:
    """Format the smallest detectable excess of errors, with its unit.

    It is in the target's unit in regression, and otherwise in whole percentage points. An unknown excess is
    formatted as 0.
    """
    if words.is_amount:
        return words.size.between([least.value or 0], None)
    return POINTS.between([least.value or 0], 0)


def findable(words: Words, least: Finding[OfShare]) -> str:
    """Return a noun phrase for the weakest slice that the search would reliably find."""
    share = PERCENT.number(least.detail.share, 0)
    return f"{WEAKNESSES[least.metric]} {_size(words, least)} in {share} of {words.rows}"


def least_powerful(found: list[Finding[OfShare]]) -> Finding[OfShare] | None:
    """Return the largest detectable size, preferring inconclusive searches, or None if there is none.

    In regression, a size is judged against its own model's errors, so the largest need not be inconclusive.
    """
    return weakest([item for item in found if item.verdict] or found)


def claim(results: Results, has_found_some: bool) -> Claim:
    """Return the claim on the search: that it found nothing (more), or that it could not tell.

    It speaks for the least powerful of the models' searches. If any model has too few rows, it says only that
    the search could not run. If any has outcomes for only one decision, the title says that instead.
    """
    words = results.words
    if too_few := results.find(*CHECKS, verdict="too_few"):
        lacking = "features" if words.domain.medium == "table" else "other columns"
        text = f"There are too few held-out rows, or no {lacking} to define subgroups by."
        where = f" for {subject(words, too_few)}" if len(too_few) < len(results.models) else ""
        return Claim(f"The search for weak subgroups could not run{where}.", text)
    least = least_powerful(results.find(*SIZES))
    subgroup = "other subgroup" if has_found_some else "subgroup"
    more = "larger errors" if words.is_amount else "more errors"
    is_inconclusive = least is None or bool(least.verdict)
    if least is None:
        text = "The search could have missed a small or mild one."
    elif least.value is None:
        text = "The search could have missed one of any size."
    elif is_inconclusive:
        text = (
            f"{said_of(words, least.model, 'the search could have missed one.')} The smallest problem "
            f"that it would reliably find is {findable(words, least)}."
        )
    else:
        text = said_of(words, least.model, f"the search would reliably find {findable(words, least)}.")
    findings = [least] if least else []
    if limit := results.one("one_sided"):
        title = "Only one of the two decisions could be searched for weak subgroups."
        outcome = "the search is inconclusive" if is_inconclusive else f"no {subgroup} stood out"
        text = f"{one_sided(words, limit)} Among those that can, {outcome}."
        findings = [limit]
    elif is_inconclusive:
        title = f"It is not known whether any {subgroup} has {more} than expected."
    else:
        title = f"The search found no {subgroup} with {more} than expected."
    return Claim(title, text, findings, {"found-four-times-in-five": _table(results)})


def _table(results: Results) -> Table:
    """Return a table of the smallest weakness that the search finds with 80% power."""
    words = results.words

    def show(least: Finding[OfShare]) -> Entry:
        text = "any size could be missed" if least.value is None else _size(words, least)
        share = f"in {PERCENT.number(least.detail.share, 0)} of the {words.rows}"
        return Entry(text, (share,), badge(least), finding=least)

    return side_by_side(
        results,
        results.find(*SIZES),
        lambda item: WEAKNESSES[item.metric].capitalize(),
        show,
        "Found with 80% power",
    )
