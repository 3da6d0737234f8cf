"""State and chart the counterfactual flip test, which shows that a model uses a sensitive attribute."""

from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import Badge, gravest
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.numbers import PERCENT
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.views.fairness.concerns import Concern, shifts
from auditfolio.site_builder.views.fairness.phrases import USE, WHY_NOT, against
from auditfolio.site_builder.views.fairness.statements import Statement
from auditfolio.specs.analyses.fairness import DECISIONS_SWITCHED, SCORE_SHIFT

# It keeps one attribute's tables readable. findings.csv has every pair.
MOST_PAIRS = 6


def of_use(results: Results, concern: Concern) -> Statement:
    """Return the statement that these models use an attribute, with the figure of the first.

    The figure is the flip rate or, in regression, the largest mean shift. Without a flip, the text says that
    the model changes among other classes, or only that its scores move. The title adds "as the study permits"
    if the use is permitted.
    """
    words = results.words
    use = concern[0]
    attribute = words.label(use.feature)
    permission = ", as the study permits" if use.verdict == "permitted" else ""
    model = words.model(use.model)
    if words.is_amount and use.value:
        shift = shifts(results, [use])[0]
        size = words.size.between([abs(shift.figure)], words.change.decimals(shift))
        effect = (
            f"from {against(shift, words)} to “{words.group(use.feature, shift.group)}” "
            f"{'raises' if shift.figure > 0 else 'lowers'} the predictions of {model} by {size} on average"
        )
    elif use.value:
        effect = f"flips {PERCENT.value(use)} of the decisions of {model}"
    elif others := use.detail.other_classes:
        effect = (
            f"changes which class other than {words.positive} {model} picks for {PERCENT.number(others)} of "
            f"{words.rows}"
        )
    else:
        effect = f"moves the scores of {model}, though it flipped no decision here"
    return Statement(
        subject(words, concern).does(f"use {attribute}{permission}"),
        f"Changing only the {attribute} {effect} (counterfactual flip test).",
    )


def use_chart(results: Results, use: Finding) -> Chart | None:
    """Chart every model's flip rate for the attribute or, in regression, its mean shift for each group.

    It is None if no model has such a figure. Only the attribute of `use` matters, not its model.
    """
    words = results.words
    attribute = words.label(use.feature)
    if words.is_amount:
        moves = sorted(results.find(SCORE_SHIFT, feature=use.feature), key=lambda shift: -abs(shift.figure))
        title = f"The mean change in the prediction when only the {attribute} is changed"
        x_title = f"change in {words.change_unit}, with 95% CI"
        return dots(results, moves, lambda shift: _pair(results, shift), words.change, title, x_title)
    flips = results.find(USE, feature=use.feature, value=ANY)
    title = f"The share of decisions that flip when only the {attribute} is changed"
    x_title = "decisions that flip, with 95% CI"
    return dots(results, flips, "feature", PERCENT, title, x_title, show=_flip_cell)


def _pair(results: Results, change: Finding) -> str:
    """Return the label of a change from the reference group to another, as in "female → male"."""
    groups = change.detail.reference, change.group
    return " → ".join(results.words.group(change.feature, group) for group in groups)


def _flip_cell(flips: Finding) -> Entry:
    """Return a cell with a flip rate, and the share that flips to positive or among the other classes.

    A finding about two groups notes its interval and, after "▲", the share that flips to positive. The
    overall flip test instead notes the share that changes among other classes, if there is any.
    """
    if flips.metric == USE:
        others = flips.detail.other_classes
        return entry(flips, PERCENT, f"{PERCENT.number(others)} among other classes" if others else "")
    to_positive = PERCENT.number(flips.detail.to_positive, PERCENT.decimals(flips))
    return Entry(PERCENT.value(flips), (PERCENT.interval(flips), f"▲{to_positive}"), finding=flips)


def switches(results: Results, feature: str) -> list[Table]:
    """Return two tables on changing only the attribute: the decisions that flip, and the shift in output.

    Each has at most MOST_PAIRS pairs of groups, those with the largest sum over the models. The first also
    has a row for any change of group.
    """
    words = results.words

    def label(finding: Finding) -> str:
        if finding.metric == USE:
            return "The prediction, as any other group" if words.is_amount else "To any other group"
        pair = _pair(results, finding)
        return f"The decision, {pair}" if words.is_amount and finding.metric != SCORE_SHIFT.name else pair

    def shift_cell(shift: Finding) -> Entry:
        return Entry(words.change.value(shift), (words.change.interval(shift),), finding=shift)

    def largest(findings: list[Finding]) -> list[Finding]:
        pairs = sorted(
            grouped(findings, label).values(), key=lambda same: -sum(abs(item.figure) for item in same)
        )
        return [finding for same in pairs[:MOST_PAIRS] for finding in same]

    flips = results.find(USE, feature=feature, value=ANY)
    flips = flips + largest(results.find(DECISIONS_SWITCHED, feature=feature))
    moves = largest(results.find(SCORE_SHIFT, feature=feature))
    flips_heading = f"Share of {words.rows} that change" if words.is_amount else "Decisions that flip"
    moves_heading = f"Mean change in the {words.quantity}, in {words.change_unit}"
    # Users' pages embed the tables by these names.
    flips_name = flips_heading if words.is_amount else "decisions that turn"
    moves_name = moves_heading.replace("in the probability of", "in the chance of", 1)
    return [
        replace(side_by_side(results, flips, label, _flip_cell, flips_heading), name=flips_name),
        replace(side_by_side(results, moves, label, shift_cell, moves_heading), name=moves_name),
    ]


def flip_direction(results: Results, feature: str) -> str:
    """Return a sentence on the pair of groups whose flips run the same way in every model with any, or "".

    Of several such pairs, it takes the one with the largest net share of flips, summed over the models.
    """
    words = results.words
    pairs = [pair for pair in results.find(DECISIONS_SWITCHED, feature=feature) if pair.value]

    def net(pair: Finding) -> float:
        """Return the share that flips to positive less the share that flips back."""
        return float(2 * pair.detail.to_positive - pair.figure)

    agreed = [
        same
        for same in grouped(pairs, lambda pair: (pair.group, pair.detail.reference)).values()
        if min(map(net, same)) > 0 or max(map(net, same)) < 0
    ]
    if not agreed:
        return ""
    same = max(agreed, key=lambda each: abs(sum(map(net, each))))
    labels = same[0].group, same[0].detail.reference
    more, less = (words.group(feature, label) for label in (labels if net(same[0]) > 0 else labels[::-1]))
    return subject(words, same).does(
        f"give the same {words.rows} {words.positive} more often as “{more}” than as “{less}”"
    )


def untested(results: Results, feature: str) -> list[tuple[Badge | None, str]]:
    """Return (badge, sentence) for each reason why the attribute could not be changed for some models.

    Recorded decisions are left out, since they have no model to ask again.
    """
    words = results.words
    skipped = [
        use for use in results.find(USE, feature=feature, why=ANY) if not words.card(use.model).is_recorded
    ]
    return [
        (gravest(group), f"Not tested for {words.models(item.model for item in group)}: {WHY_NOT[why]}.")
        for why, group in grouped(skipped, lambda use: use.detail.why).items()
    ]
