"""State one concern in a sentence, for all the models that show it."""

from auditfolio.findings import Finding
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.numbers import PERCENT, RATIO, counted
from auditfolio.site_builder.views.fairness.concerns import (
    Concern,
    capped_rows,
    gap,
    has_extreme_rows,
    shifts,
    widest,
)
from auditfolio.site_builder.views.fairness.sentences import (
    USE,
    against,
    biases,
    both,
    compared,
    decimals_of,
    direction,
    sides,
    style_of,
)
from auditfolio.specs.analyses.fairness import DECISIONS_SWITCHED, RATIO_OF
from auditfolio.specs.plots.fairness import FairnessPlot

# For each test of predictions, the metric that measures the true outcomes in the same way.
REAL = {"group_fairness": "base_rate", "impact_ratio": "base_rate", "prediction_gap": "mean_outcome"}


def state(results: Results, concern: Concern, brief: bool = False, with_real: bool = True) -> str:
    """Return a sentence about a concern, with the figures of the model whose difference is largest.

    `brief` leaves out the consequence or the direction of flips. `with_real` adds the groups' true outcomes.
    """
    words = results.words
    test = widest(concern)
    models = words.models(finding.model for finding in concern)
    if test.metric == USE:
        return f"For {models}, {_use(results, concern, brief)}."
    ending = ": a real gap, which may exceed the tolerance." if test.detail.open_gap else "."
    if not (figures := sides(test)):
        return f"For {models}, {direction(test, words)} (the figures are withheld){ending}"
    if capped := capped_rows(test):
        ending = f", after capping {counted(capped, 'extreme row')}{ending}"
    ours, theirs = both(test, words, figures)
    members = words.members(test.feature, test.group)
    model = words.model(test.model)
    if len(concern) > 1:
        model += f" (worst of the {len(concern)} models that show it)"
    if test.metric == "bias_gap":
        return f"On average, {model} {biases(test, words)}{ending}"
    text = f"For {model}, {compared(test, words)} is {ours} among {members}, "
    text += f"against {theirs} among {against(test, words)}"
    if test.metric in RATIO_OF:
        # Just under the limit, it must not be printed as the limit.
        min_ratio = results.shared_plot(FairnessPlot)["ratio"]
        prints_as_limit = RATIO.value(test) == RATIO.number(min_ratio)
        decimals = RATIO.usual + 1 if prints_as_limit else RATIO.usual
        return f"{text} (an impact ratio of {RATIO.number(test.value, decimals)}){ending}"
    if with_real and (true_outcomes := real(results, test)):
        what = "means" if test.metric == "prediction_gap" else "rates"
        if words.card(test.model).decisions:
            what += f" of {words.favourable if test.metric in RATIO_OF else words.positive}"
        text += f" (the real {what} are {true_outcomes})"
    return text + ("" if brief else _consequence(results, test)) + ending


def real(results: Results, test: Finding) -> str:
    """Return the two groups' base rates or mean outcomes, as "a and b".

    The result is empty unless they are known for the same rows as the test's figures.
    """
    words = results.words
    if test.metric not in REAL or not sides(test) or words.partly_labelled or has_extreme_rows(results, test):
        return ""
    ours, theirs = (
        results.one(REAL[test.metric], feature=test.feature, group=label, value=ANY)
        for label in (test.group, test.detail.reference)
    )
    if not (ours and theirs):
        return ""
    use_complement = test.metric in RATIO_OF and words.domain.outcome.positive_is == "bad"
    figures = (1 - ours.figure, 1 - theirs.figure) if use_complement else (ours.figure, theirs.figure)
    return " and ".join(style_of(test.metric, words).number(one, decimals_of(test, words)) for one in figures)


def _consequence(results: Results, test: Finding) -> str:
    """Return a clause on the error-rate disparity that goes with a demographic parity difference, or "".

    Fewer positive predictions can help a group or harm it, and the error rate says which.
    """
    words = results.words
    is_lower = gap(test) < 0
    address = {"model": test.model, "feature": test.feature, "group": test.group}
    metric = "equal_opportunity" if is_lower else "predictive_equality"
    error = results.one(metric, verdict="disparity", value=ANY, **address)
    if test.metric != "group_fairness" or error is None or (gap(error) < 0) != is_lower:
        return ""
    wrongly = (
        f"wrongly {words.decided(test.model)}" if words.card(test.model).decisions else "flagged wrongly"
    )
    more = f"{words.positive} cases are missed" if is_lower else f"are {wrongly}"
    return f"; among “{words.group(test.feature, test.group)}”, more {more}"


def use_effect(results: Results, concern: Concern) -> str:
    """Return a clause on what changing only the attribute does: how many decisions flip, or the shift."""
    words = results.words
    largest = widest(concern)
    change = f"changing only the {words.label(largest.feature)}"
    if not gap(largest):
        return f"{change} moves the scores, though it turned no decision here"
    if words.is_amount:
        return f"{change} moves the prediction {_shift(results, concern)}"
    what = (
        "turns the decision"
        if largest.value
        else f"changes which class other than {words.positive} is picked"
    )
    share = PERCENT.number(gap(largest), 0 if gap(largest) == 1 else PERCENT.decimals(largest))
    if len(concern) == 1:
        return f"{change} {what} for {share} of {words.rows}"
    return f"{change} {what} for up to {share} of {words.rows} ({words.model(largest.model)})"


def _use(results: Results, concern: Concern, brief: bool) -> str:
    """Return the clause of `use_effect`, with the direction of the flips and whether the use is permitted."""
    text = use_effect(results, concern)
    if concern[0].value and not (brief or results.words.is_amount):
        text += _flip_direction(results, concern)
    return text + (", a use that the study permits" if concern[0].verdict == "permitted" else "")


def _shift(results: Results, concern: Concern) -> str:
    """Return a phrase for the largest mean shift in a regression's prediction, to follow "moves it"."""
    words = results.words
    shift = widest(shifts(results, concern))
    model = f" ({words.model(shift.model)})" if len(concern) > 1 else ""
    return (
        f"by {words.size.between([abs(shift.figure)], words.change.decimals(shift))} on average"
        f"{model}: "
        f"{'higher' if shift.figure > 0 else 'lower'} as “{words.group(shift.feature, shift.group)}” than as "
        f"{against(shift, words)}"
    )


def _flip_direction(results: Results, concern: Concern) -> str:
    """Return a clause on which group is predicted positive more often, or "" if the models disagree."""
    words = results.words
    feature = concern[0].feature
    models = {finding.model for finding in concern}
    pairs = [pair for pair in results.find(DECISIONS_SWITCHED, feature=feature) if pair.model in models]
    # For each pair of groups, each model's share that flips to positive less the share that flips back.
    nets = {
        labels: [2 * pair.detail.to_positive - pair.figure for pair in same]
        for labels, same in grouped(pairs, lambda pair: (pair.group, pair.detail.reference)).items()
    }
    if not (agreed := {labels: sum(net) for labels, net in nets.items() if min(net) > 0 or max(net) < 0}):
        return ""
    labels = max(agreed, key=lambda each: abs(agreed[each]))
    ordered = labels if agreed[labels] > 0 else labels[::-1]
    more, less = (words.group(feature, label) for label in ordered)
    return f", with {words.positive} predicted more often as “{more}” than as “{less}”"
