"""Less discriminatory alternatives: what narrows a difference, and what it costs to drop a column."""

from collections.abc import Iterator
from functools import partial

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import counted
from auditfolio.site_builder.text.quantifiers import largest_first, subject, true_of
from auditfolio.site_builder.views.alternatives.exhibits import (
    best_by_model,
    blind_by_model,
    chart,
    groups,
    table,
)
from auditfolio.site_builder.views.alternatives.searches import (
    SHARE_CHANGE,
    Choice,
    Frontier,
    frontiers,
    infers_group,
)
from auditfolio.site_builder.views.alternatives.sentences import (
    before_and_after,
    cost,
    describe,
    for_whom,
    gain,
    inference,
    name,
    rate_name,
)
from auditfolio.specs.analyses.alternatives import GAP
from auditfolio.specs.analyses.fairness import CAUSAL_DISCRIMINATION

__all__ = [
    "SHARE_CHANGE",
    "chart",
    "claims",
    "describe",
    "for_whom",
    "frontiers",
    "gain",
    "groups",
    "inference",
    "infers_group",
    "name",
    "rate_name",
    "table",
]

# A cost is little if its interval rules out a loss of this much, in accuracy and in AUC.
LITTLE_COST = 0.01


def claims(results: Results) -> Iterator[Claim]:
    """Yield for each attribute what narrows its difference, and the cost of leaving it out, where they apply.

    The first needs a model with a difference to narrow, and prefers the widest. The second is given if no
    model has one, or if a model is faulted for using the attribute and a blind alternative was tested. It
    prefers the heaviest user. If nothing was searched, the only claim says why.
    """
    if not frontiers(results):
        unsearched = results.find(GAP)
        yield Claim(
            "No alternative model could be sought.", describe(unsearched[0], results.words), unsearched
        )
    for attribute, searches in frontiers(results).items():
        # Like the fairness page, each claim quotes the model whose problem is largest.
        widest_first = sorted(searches, key=lambda frontier: -frontier.gap.figure)
        if with_difference := [frontier for frontier in widest_first if frontier.gap.detail.has_gap]:
            yield narrowing(with_difference)
        user = _heaviest_user(results, attribute)
        if (user and any(frontier.blind for frontier in searches)) or not with_difference:
            yield leaving_out(sorted(widest_first, key=lambda frontier: frontier.gap.model != user))


def _heaviest_user(results: Results, attribute: str | None) -> str | None:
    """Return the model whose decisions the attribute flips most often, or None if no model is faulted."""
    problems = results.siblings["fairness"].problems if "fairness" in results.siblings else []
    uses = largest_first(problem for problem in problems if _is_use(attribute, problem))
    return uses[0].model if uses else None


def _columns_left_out(results: Results, attribute: str | None) -> str:
    """Return a phrase for what a blind model does without: this attribute, and any other sensitive column.

    Without results on fairness, it is only "the sensitive columns".
    """
    words = results.words
    if "fairness" not in results.siblings:
        return "the sensitive columns"
    tested = {rate.feature for rate in results.siblings["fairness"].find("selection_rate")}
    return words.label(attribute) + (" and other sensitive columns" if tested - {attribute} else "")


def _is_use(attribute: str | None, problem: Finding) -> bool:
    """Whether the problem is that a model uses this attribute."""
    return problem.feature == attribute and problem.metric == CAUSAL_DISCRIMINATION.name


def _covers(searches: list[Frontier], problem: Finding) -> bool:
    """Whether the problem is a disparity in a group that these searches compared, or in a crossing.

    Any crossing that includes the attribute counts, and so does a disparity of the attribute with no group. A
    model's use of the attribute (causal discrimination) never counts.
    """
    attribute = searches[0].gap.feature
    if problem.verdict != "disparity" or problem.metric == CAUSAL_DISCRIMINATION.name:
        return False
    if problem.feature != attribute:
        return attribute in searches[0].results.words.parts(problem.feature)
    return problem.group is None or any(problem.group in each.gap.detail.groups for each in searches)


def narrowing(searches: list[Frontier]) -> Claim:
    """Return the claim on what narrows one attribute's difference. It quotes the first search that did.

    If that search's best alternative infers the group, the title says so and the text warns of the law. The
    title covers only the models whose best is alike in this, and the text names any that can only infer it.
    If no search confirmed an alternative, the claim says that, and counts those that the first one tried.
    """
    words = searches[0].results.words
    attribute = searches[0].gap.feature
    label = words.label(attribute)
    is_remedy_for = partial(_covers, searches)
    confirmed = [(frontier, frontier.best) for frontier in searches if frontier.best]
    unconfirmed = [frontier for frontier in searches if not frontier.best]
    exhibits = {f"{attribute} best": best_by_model([frontier for frontier, _ in confirmed] + unconfirmed)}
    if not confirmed:
        gap = searches[0].gap
        title = f"No alternative model was shown to narrow the difference between {label} groups."
        tried = counted(gap.detail.tried, "alternative")
        text = f"The search tried {tried} to {words.model(gap.model)}. One that it did not try may do better."
        return Claim(title, text, [each.gap for each in searches], exhibits, is_remedy_for=is_remedy_for)
    frontier, best = confirmed[0]
    alike = [other for _, other in confirmed if infers_group(other) == infers_group(best)]
    text = before_and_after(frontier, best)
    if infers_group(best):
        title = true_of(words, alike, f"an alternative model that infers {label} narrows the difference")
        text += f" The alternative infers {label} from other columns. Some laws forbid that."
    else:
        is_for_all = len({each.model for each in alike}) == len(words.domain.models)
        change = "Switching to" if is_for_all else f"Replacing {subject(words, alike)} with"
        title = f"{change} an alternative model would narrow the difference between {label} groups."
        if inferring := [other for each, other in confirmed if infers_group(other) and not each.runner_up]:
            others = words.models({each.model for each in inferring})
            text += (
                f" For {others}, only one fix clearly worked: guessing each person's {label} group from the "
                "other columns, and then shifting their score to even out the groups. That may be unlawful."
            )
    if unconfirmed:
        text += f" No remedy was shown to work for {subject(words, (each.gap for each in unconfirmed))}."
    return Claim(title, text, alike, exhibits, is_remedy_for=is_remedy_for)


def leaving_out(searches: list[Frontier]) -> Claim:
    """Return the claim on what it costs to leave out the sensitive columns, or that this was not measured.

    It quotes the first search with a blind alternative of which the title is true. If that model has a
    difference which the alternative is not confirmed to narrow, the text says so.
    """
    words = searches[0].results.words
    attribute = searches[0].gap.feature
    label = words.label(attribute)
    is_remedy_for = partial(_is_use, attribute)
    choices = [(frontier, frontier.blind) for frontier in searches if frontier.blind]
    if not choices:
        title = f"The cost of leaving out {label} could not be measured."
        text = "Too few decisions change without the sensitive columns, or too many scores are tied."
        return Claim(title, text, [each.gap for each in searches], is_remedy_for=is_remedy_for)
    predicate, covered = _size_of_cost(choices)
    findings = [frontier.accuracy(blind) for frontier, blind in covered]
    frontier, blind = covered[0]
    columns = _columns_left_out(frontier.results, attribute)
    title = true_of(words, findings, f"leaving out {columns} {predicate}")
    text = f"For {words.model(blind.model)}, {cost(frontier, blind)}."
    if frontier.gap.detail.has_gap and blind.verdict != "narrower":
        text += " There is no clear evidence that this alone narrows the difference between the groups."
    others = [choice for choice in choices if choice not in covered]
    exhibits = {f"{attribute} left out": blind_by_model(covered + others)}
    return Claim(title, text, findings, exhibits, is_remedy_for=is_remedy_for)


def _size_of_cost(choices: list[Choice]) -> tuple[str, list[Choice]]:
    """Return a predicate on how much these alternatives cost, and those of which it is true.

    It is "costs little" if every interval, in accuracy and AUC, rules out a loss of LITTLE_COST. Otherwise it
    is "lowers performance", for only those with a significant loss, or "has no clear cost" if none has one.
    """

    def intervals(choice: Choice) -> list[tuple[float, float]]:
        frontier, alternative = choice
        changes = frontier.accuracy(alternative), frontier.auc(alternative)
        return [change.interval for change in changes if change]

    if all(low > -LITTLE_COST for choice in choices for low, _ in intervals(choice)):
        return "costs little", choices
    if losers := [choice for choice in choices if any(high < 0 for _, high in intervals(choice))]:
        return "lowers performance", losers
    return "has no clear cost", choices
