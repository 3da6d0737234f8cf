"""Sentences about single alternatives: how each was made, what it gains, for whom, and at what cost."""

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.text.numbers import PERCENT, Style, capitalised, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.alternatives.searches import (
    AUC_CHANGE,
    DIFFERENCE,
    SHARE_CHANGE,
    Frontier,
    infers_group,
)
from auditfolio.specs.analyses.alternatives import Alternative, Search, Unsearched

WHY_NOT = {
    "too_few": "there are too few rows to choose one and then confirm it",
    "other_tests": "this search does not cover a disparity in precision, in calibration or within strata",
    "no_inputs": "there is no other column for one to use",
}
NEW_MODEL = "a new boosted-tree model"
# The most groups that a sentence names on either side.
MOST_GROUPS = 3


def rate_name(gap: Finding[Search], words: Words) -> str:
    """Return the name of the rate that the search compares between groups, without an article.

    It is "true positive rate", "false positive rate" or, for the selection rate, a phrase such as "share
    predicted “default”".
    """
    return {
        "selection_rate": f"share {words.given(gap.model)}",
        "true_positive_rate": "true positive rate",
        "false_positive_rate": "false positive rate",
    }[gap.detail.rate]


def inference(alternative: Finding[Alternative], words: Words) -> str:
    """Return a predicate on whether the alternative infers the attribute, such as "infers race"."""
    verb = "infers" if infers_group(alternative) else "does not infer"
    return f"{verb} {words.label(alternative.feature)}"


def name(alternative: Finding[Alternative], words: Words, with_strength: bool = True) -> str:
    """Return a noun phrase that says how the alternative was made.

    It is a model without the sensitive columns (and any named proxies), a new model (perhaps trained on
    reweighted rows), or a model with a correction. A partial one gives its percentage if `with_strength`.
    """
    detail = alternative.detail
    base = NEW_MODEL if detail.base == "refit" else words.model(detail.base or alternative.model)
    if any(card.name == detail.base for card in words.domain.baselines):
        base = f"the {base.lower()}"
    proxies = listed(map(words.quoted, detail.without), "or")
    attribute = words.label(alternative.feature)
    extent = "fully" if detail.strength == 1 else "partly"
    share = (
        ""
        if detail.strength == 1 or not with_strength
        else f" (at {PERCENT.number(detail.strength, 0)} strength)"
    )
    return {
        "blind": f"{base} without the sensitive columns",
        "without_proxies": f"{base} without the sensitive columns or {proxies}",
        "other_model": f"{base} without the sensitive columns",
        "refit": NEW_MODEL,
        "reweighted": f"a new model, trained with the {attribute} groups rebalanced (reweighting)",
        "corrected": f"{base} with its scores {extent} adjusted for estimated {attribute}{share}",
    }[detail.kind]


def step(alternative: Finding[Alternative], words: Words) -> str:
    """Return a verb phrase for adopting the alternative, which names the audited model.

    One made from that model, which is not retrained, reads "run SVM without the sensitive columns". Any other
    reads "replace SVM with" and its `name`.
    """
    detail = alternative.detail
    is_new = detail.kind in ("refit", "reweighted") or detail.base == "refit"
    if not is_new and (detail.base or alternative.model) == alternative.model:
        return f"run {name(alternative, words)}"
    return f"replace {words.model(alternative.model)} with {name(alternative, words)}"


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on why no search ran, on a model's difference, or on what an alternative changes.

    A change in the difference says whether a reduction is confirmed, and whether the alternative infers the
    group. The other changes are in accuracy, in AUC, or in one group's rate or share of favourable decisions.
    """
    model = words.model(finding.model)
    attribute = words.label(finding.feature)
    detail = finding.detail
    if isinstance(detail, Unsearched):
        return f"No alternative to {model} was sought for {attribute}, because {WHY_NOT[detail.why]}."
    if isinstance(detail, Search):
        high, low = (words.group(finding.feature, label) for label in (detail.highest, detail.lowest))
        rate = rate_name(finding, words)
        return f"For {model}, the {rate} is {DIFFERENCE.full(finding)} higher for “{high}” than for “{low}”."
    if isinstance(detail, Alternative):
        proof = "confirmed" if finding.verdict == "narrower" else "not confirmed"
        caveat = f" This alternative {inference(finding, words)}." if infers_group(finding) else ""
        return (
            f"Replacing {model} with {name(finding, words)} changes the difference by {attribute} by "
            f"{SHARE_CHANGE.full(finding)}. A reduction is {proof}.{caveat}"
        )
    members = words.members(finding.feature, finding.group)
    what = {
        "accuracy_change": "accuracy",
        "auc_change": "the AUC",
        "rate_change": f"the compared rate of {members}",
        "favourable_change": f"the share of {members} that get {words.favourable}",
    }[finding.metric]
    style = AUC_CHANGE if finding.metric == "auc_change" else SHARE_CHANGE
    alternative = f"the alternative “{finding.at}” for {attribute}"
    return f"Replacing {model} with {alternative} changes {what} by {style.full(finding)}."


def _movement(measure: str, change: Finding, style: Style) -> str:
    """Return a clause such as "AUC falls by 0.020". Only a significant change "falls" or "rises".

    If the interval includes zero, the measure "does not clearly change", and the signed figure follows in
    brackets.
    """
    low, high = change.interval
    figure = style.value(change) + style.unit
    if low <= 0 <= high:
        return f"{measure} does not clearly change ({figure})"
    return f"{measure} {'falls' if high < 0 else 'rises'} by {figure.lstrip('+−')}"


def cost(frontier: Frontier, alternative: Finding[Alternative]) -> str:
    """Return clauses, without a full stop, on the alternative's change in AUC and in accuracy.

    AUC is left out if it was not measured. If neither change is significant, one clause says so.
    """
    accuracy = frontier.accuracy(alternative)
    in_accuracy = _movement("accuracy", accuracy, SHARE_CHANGE)
    auc = frontier.auc(alternative)
    if auc is None:
        return in_accuracy
    if all(low <= 0 <= high for low, high in (auc.interval, accuracy.interval)):
        return (
            f"neither AUC ({AUC_CHANGE.value(auc)}) nor accuracy "
            f"({SHARE_CHANGE.value(accuracy)}{SHARE_CHANGE.unit}) clearly changes"
        )
    return f"{_movement('AUC', auc, AUC_CHANGE)}, and {in_accuracy}"


def gain(frontier: Frontier, alternative: Finding[Alternative]) -> str:
    """Return a predicate on how far the alternative narrows the difference, and a sentence on its cost.

    It always reads "narrows the difference in the … from A to B", whatever the alternative's verdict.
    """
    rate = rate_name(frontier.gap, frontier.results.words)
    before = DIFFERENCE.value(frontier.gap)
    after = DIFFERENCE.between([alternative.detail.gap])
    return (
        f"narrows the difference in the {rate} from {before} to {after}. "
        f"{capitalised(cost(frontier, alternative))}."
    )


def before_and_after(frontier: Frontier, alternative: Finding[Alternative]) -> str:
    """Return a sentence each on the difference now, on what the alternative leaves of it, and on its cost."""
    words = frontier.results.words
    before = DIFFERENCE.value(frontier.gap) + DIFFERENCE.unit
    after = DIFFERENCE.between([alternative.detail.gap])
    return (
        f"Without a fix, the {rate_name(frontier.gap, words)} differs between groups by {before}. "
        f"That narrows to {after} if you {step(alternative, words)}. "
        f"{capitalised(cost(frontier, alternative))}."
    )


def for_whom(frontier: Frontier) -> str:
    """Return a sentence on the groups that get significantly more or fewer favourable decisions, or "".

    It lists at most MOST_GROUPS on each side: named groups first, and then from the largest change down. The
    changes are those under the search's best alternative.
    """
    words = frontier.results.words
    changes = sorted(
        frontier.find("favourable_change"),
        key=lambda item: (not is_named_group(str(item.group)), -abs(item.figure)),
    )
    sides = {
        "rises": [item for item in changes if item.interval[0] > 0],
        "falls": [item for item in changes if item.interval[1] < 0],
    }
    parts = [
        f"{verb} for " + listed(f"“{words.group(item.feature, item.group)}”" for item in side[:MOST_GROUPS])
        for verb, side in sides.items()
        if side
    ]
    return f"The share that gets {words.favourable} {', and '.join(parts)}." if parts else ""
