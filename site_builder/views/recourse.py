"""The view of recourse: the cheapest changes (plans) that flip a decision to the favourable one."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.scorecard import Question, share_cell
from auditfolio.site_builder.components.tables import Entry, Label, Table, side_by_side
from auditfolio.site_builder.components.weights import (
    SUMMARY,
    Headline,
)
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.deciding import deciding, first_that_fits
from auditfolio.site_builder.text.numbers import (
    PERCENT,
    capitalised,
    listed,
    plain,
    rows_behind,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.recourse import COVERAGE, NoPlan, Plan, Searched, SimulatedPlan
from auditfolio.specs.plots.recourse import DescribedAction, RecoursePlot
from auditfolio.specs.spec import WITH_OUTCOME
from auditfolio.specs.tasks import tasks_of

# Where nobody has a plan, that is as notable as how good the models are.
NO_PLANS_WEIGHT = SUMMARY
# Probabilities that decide the wording of whether a plan would still work.
EVEN = 0.5
HARDLY = 0.05


def changes(finding: Finding, words: Words) -> list[str]:
    """Return one phrase, "feature from old to new", for each change in a plan."""
    now = words.person(finding.row).values
    return [
        f"{words.label(name)} from {words.value(name, now[name], unit=isinstance(value, str))} to "
        f"{words.value(name, value)}"
        for name, value in (finding.changes or {}).items()
    ]


def sufficiency(finding: Finding) -> Entry:
    """Return a cell on whether a plan would still work once its causal descendants change too.

    It is judged by the 95% limits, and is a dash for a plan that was not simulated.
    """
    plan = finding.detail
    if not isinstance(plan, SimulatedPlan):
        return Entry("–")
    low = plan.sufficiency_low
    high = plan.sufficiency_high
    if low == 1:
        return Entry("Yes", ("nothing else that the model reads would change",))
    if low < HARDLY and high > 1 - HARDLY:
        return Entry("Too uncertain to say", ("it may work nearly always, or hardly ever",))
    if low > EVEN:
        text = "Probably"
    elif high < EVEN:
        text = "Probably not"
    else:
        text = "Too uncertain to say"
    least, most = (PERCENT.number(limit, 0) for limit in (low, high))
    return Entry(text, (f"it could work for as few as {least} of such cases, or as many as {most}",))


def _search_outcome(no_plan: Finding[NoPlan]) -> str:
    """Return a clause on whether the search proved that no plan exists."""
    return (
        "every combination was ruled out"
        if no_plan.detail.proven
        else "not every combination could be judged"
    )


def _outputs(plan: Finding[Plan], words: Words) -> list[str]:
    """Return the outputs before and after a plan, with enough decimals to tell each from the threshold."""
    outputs = plan.detail.before, plan.detail.after
    return [
        words.output.number(output, words.decimals_near_threshold(plan.model, *outputs)) for output in outputs
    ]


def _why_enough(plan: Finding[Plan], words: Words) -> str:
    """Return a note on why the new output flips the decision: the threshold, or the class now picked."""
    before = plan.detail.before
    after = plan.detail.after
    if not words.is_multiclass:
        return words.against_threshold(plan.model, words.decimals_near_threshold(plan.model, before, after))
    picked = f"the model then picks {words.favourable}"
    probability = after if words.favourable == words.positive else 1 - after
    if probability < EVEN:
        return picked + ": among several classes, one can come first with under 50%"
    return picked


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    detail = finding.detail
    verb = deciding(words)
    if isinstance(detail, Plan):
        if detail.proven_cheapest:
            proof = "; no cheaper plan exists"
        elif detail.rank == 1:
            proof = "; not proven cheapest"
        else:
            proof = ""
        moved = (
            f", from {' to '.join(_outputs(finding, words))}{words.output.unit}" if words.is_amount else ""
        )
        return (
            f"For {words.name(finding.row)}, changing {listed(changes(finding, words))} makes {model} "
            f"{verb.do} {words.favourable}{moved} (cost "
            f"{plain(finding.value)}{proof})."
        )
    if finding.verdict == "not_needed":
        return f"{model} already {verb.does} {words.favourable} for {words.name(finding.row)}."
    if finding.metric == "no_plan":
        return (
            f"For {words.name(finding.row)} and {model}, the search for a plan found none within these "
            f"limits ({_search_outcome(finding)})."
        )
    rows = words.members(finding.feature, finding.group) if finding.group else words.rows
    refused = f"the {rows} that {model} {verb.does} {words.unfavourable}"
    if finding.value is None:
        return f"There are too few of {refused} to say how many have a plan{rows_behind(finding)}."
    if finding.metric == "median_cost":
        return (
            f"Among {refused} and that have a plan, the cheapest plan found has a median cost of "
            f"{_cost(finding).text} (n = {finding.n:,})."
        )
    return (
        f"Of {refused}, {'' if detail.exhaustive else 'at least '}{PERCENT.full(finding)} have a plan "
        "that turns the decision."
    )


def answer(results: Results) -> str:
    words = results.words
    verb = deciding(results.words)
    found = [finding for finding in results.find(COVERAGE, group=None) if finding.value is not None]
    if not found:
        return f"Too few {words.rows} are {verb.done} {words.unfavourable} to say how many have a plan."
    at_least = "" if all(finding.detail.exhaustive for finding in found) else "at least "
    lead = (
        f"Of the {words.rows} {verb.done} {words.unfavourable}, {at_least}{words.across(PERCENT, found)} "
        f"have a plan: allowed changes that turn the {verb.noun}"
    )
    caveat = " The real outcome may not follow." if words.has_outcome else ""
    return first_that_fits(f"{lead} to {words.favourable}.{caveat}", f"{lead}.{caveat}")


def plans(results: Results, person: Person) -> Table:
    """Return a table of each model's plans for this person, or of why it has none."""
    words = results.words
    rows = []
    for card in results.models:
        for finding in results.find("plan", "no_plan", row=person.row, model=card.name):
            detail = finding.detail
            if not isinstance(detail, Plan):
                no_plan = (
                    Entry("None within these limits", (_search_outcome(finding),))
                    if finding.verdict == "none"
                    else Entry(f"None needed: already {words.favourable}")
                )
                rows.append((card.label, [no_plan, Entry("–"), Entry("–"), Entry("–")]))
                continue
            if detail.proven_cheapest:
                proof = "proven cheapest"
            elif detail.rank == 1:
                proof = "cheapest found"
            else:
                proof = ""
            outputs = " → ".join(_outputs(finding, words)) + words.output.unit
            entries = [
                Entry("; ".join(changes(finding, words))),
                Entry(plain(finding.value), (proof,) if proof else ()),
                Entry(outputs, (_why_enough(finding, words),)),
                sufficiency(finding),
            ]
            rows.append((f"{card.label}, plan {detail.rank}", entries))
    header = [
        "Model",
        "Change",
        "Cost",
        capitalised(words.quantity),
        "Would it survive its knock-on effects?",
    ]
    n_columns = 4 if words.domain.edges else 3
    return Table(header[: n_columns + 1], [(label, entries[:n_columns]) for label, entries in rows])


def labelled(words: Words) -> Label:
    """Return a function that labels a finding by its group, or as "All"."""
    return lambda finding: (
        f"{words.label(finding.feature)}: {words.group(finding.feature, finding.group)}"
        if finding.group
        else "All"
    )


def _cost(finding: Finding) -> Entry:
    """Return a cell with a median cost, its interval and its number of rows."""
    value, low, high = (
        plain(None if cost is None else round(cost, 6)) for cost in (finding.value, finding.low, finding.high)
    )
    return Entry(value, (f"{low} to {high}", f"n = {finding.n:,}"))


def costs(results: Results) -> Table:
    """Return a table of the median cost of the cheapest plan, by group and model."""
    return side_by_side(results, results.find("median_cost"), labelled(results.words), _cost, "Group")


def actions(results: Results) -> Table:
    """Return a table of the changes that the study allows to each feature, and their costs."""
    words = results.words

    def row(action: DescribedAction) -> tuple[str, list[Entry]]:
        name = action["feature"]
        direction = action["direction"].replace("any", "up or down")
        targets = listed((words.value(name, value) for value in action["to"]), "or")
        if not targets:
            allowed = f"{direction}, in steps of {_format_change(name, action['step'], words)}"
            per = "a step"
        elif action["direction"] == "any":
            allowed = f"to {targets}"
            per = "for the change"
        else:
            allowed = f"{direction} only, among {targets}"
            per = "a step"
        if action["only_from"]:
            allowed = (
                f"from {listed((words.value(name, value) for value in action['only_from']), 'or')} {allowed}"
            )
        if most := action["at_most"]:
            allowed += f", by at most {_largest_change(name, most, words)}"
        moves = listed(map(words.label, action["moves"]))
        entries = [
            Entry(allowed, (f"with {moves} in proportion",) if moves else ()),
            Entry(f"{plain(action['cost'])} {per}"),
            Entry(listed(map(words.label, action["ties"])) or "nothing is closely tied to it"),
        ]
        return words.label(name), entries[:n_columns]

    plot = results.shared_plot(RecoursePlot)
    n_columns = 3 if plot["plausible_plans"] else 2
    header = ["Feature", "May change", "Cost", "Must fit with"]
    return Table(header[: n_columns + 1], [row(action) for action in plot["actions"]])


def _largest_change(name: str, most: float | str, words: Words) -> str:
    """Format the limit on a feature's change: as written if it is text, in steps for a category."""
    if isinstance(most, str):
        return most
    if words.columns[name].kind == "category":
        noun = "step" if most == 1 else "steps"
        return f"{plain(most)} {noun}"
    return _format_change(name, most, words)


def _format_change(name: str, change: float, words: Words) -> str:
    """Format a change in a feature in its own unit, which is days for a date."""
    return words.value(name, change) + (" days" if words.columns[name].kind == "date" else "")


def headlines(results: Results) -> Iterator[Headline]:
    """Yield the answer as a headline, weighted by the largest share that surely has no plan in any model."""
    searched = [
        item
        for item in results.find(COVERAGE, group=None)
        if isinstance(item.detail, Searched) and item.detail.exhaustive
    ]
    share_without_plan = 1 - min([1, *(item.interval[1] for item in searched)])
    # Where the decision is no refusal, having no plan shuts nobody out.
    weight = 0 if results.shared_plot(RecoursePlot)["plan_means"] else NO_PLANS_WEIGHT * share_without_plan
    yield Headline(weight, None, answer(results) + results.left_out)


def _coverage_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the share with a plan: a lower bound if the search was cut short."""
    found = results.one(COVERAGE, model=model, group=None)
    if (
        found
        and found.value is not None
        and isinstance(found.detail, Searched)
        and not found.detail.exhaustive
    ):
        return Entry(f"at least {PERCENT.value(found)}", ("the search was cut short",), badge(found))
    return share_cell(found)


SCORECARD = [
    Question("How many with the unfavourable prediction have a plan?", _coverage_cell, tasks=WITH_OUTCOME),
    Question(
        "How many with the unfavourable decision have a plan?",
        _coverage_cell,
        tasks=tasks_of("no_outcome"),
    ),
]
