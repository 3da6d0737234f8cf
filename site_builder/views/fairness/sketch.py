"""The bars on a fairness problem's card, which show a disparity's size and whom it affects."""

from auditfolio.findings import Finding
from auditfolio.site_builder.components.sketches import Bar, Sketch, against, by_model, peers
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import PERCENT, capitalised
from auditfolio.site_builder.views.fairness.concerns import gap, shifts, told_measure, told_sides
from auditfolio.site_builder.views.fairness.phrases import USE, style_of
from auditfolio.site_builder.views.fairness.statements import in_order


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for a group and its reference or, for the use of an attribute, a bar for each model.

    The group that fares worse is first. A model's bar is its flip rate or, in regression, its mean shift in
    prediction. The result is None if the figures are not given.
    """
    words = results.words
    if finding.metric == USE and words.is_amount:
        return _moves(finding, results)
    if finding.metric == USE and finding.n:
        flip_rates = [item.updated(value=gap(item)) for item in peers(finding, results)]
        most_flips = round(max((item.figure for item in flip_rates), default=0) * finding.n)
        up_to = "up to " if len(flip_rates) > 1 else ""
        count = "" if words.weighted else f": {up_to}{most_flips:,} of {finding.n:,} {words.rows}"
        return by_model(
            f"Decisions that flip with {words.label(finding.feature)} alone{count}",
            PERCENT,
            flip_rates,
            results,
        )
    if not (figures := told_sides(finding, words)):
        return None
    by_group = dict(zip((finding.group, finding.detail.reference), figures, strict=True))
    worse, better = (
        (words.group(finding.feature, group), by_group[group]) for group in in_order(finding, words)
    )
    style = style_of(finding.metric, words)
    notes = [words.model(finding.model)] if len(words.domain.models) > 1 else []
    if finding.n:
        notes.append(f"{finding.n:,} {words.rows} in “{words.group(finding.feature, finding.group)}”")
    unit = f", in{style.unit}" if style.unit else ""
    caption = capitalised(told_measure(finding, words)) + unit + (f" ({'; '.join(notes)})" if notes else "")
    return against(caption, style, worse, better)


def _moves(use: Finding, results: Results) -> Sketch | None:
    """Return a bar for each regression model's mean shift when only the attribute changes, or None.

    The bars are all for the one group with the largest shift.
    """
    words = results.words
    if not (moves := shifts(results, peers(use, results))):
        return None
    own, other = (words.group(use.feature, label) for label in (moves[0].group, moves[0].detail.reference))
    return Sketch(
        f"Mean change in the prediction, in {words.change_unit}, with {words.label(use.feature)} set to "
        f"“{own}” in place of “{other}”",
        [Bar(words.model(move.model), move.figure, words.change.value(move)) for move in moves],
    )
