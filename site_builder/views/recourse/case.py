"""The recourse plans of one case."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.cases import case_decimals
from auditfolio.site_builder.text.numbers import PERCENT, capitalised, plain
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.recourse import NoPlan, Plan, SimulatedPlan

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

    It is "Yes" if the lower 95% limit is 1, "Probably" or "Probably not" if both limits are above or below a
    half, and otherwise "Too uncertain to say". A plan that was not simulated gets a dash. A note gives the
    limits, unless the answer is "Yes" or they span nearly everything.
    """
    plan = finding.detail
    if not isinstance(plan, SimulatedPlan):
        return Entry("–")
    low = plan.sufficiency_low
    high = plan.sufficiency_high
    if low == 1:
        return Entry("Yes", ("no other input of the model would change",))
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


def search_outcome(no_plan: Finding[NoPlan]) -> str:
    """Return a clause on whether the search proved that no plan exists."""
    return "every combination was ruled out" if no_plan.detail.proven else "not every combination was tested"


def outputs(plan: Finding[Plan], words: Words) -> list[str]:
    """Return the outputs before and after a plan, with enough decimals to tell each from the threshold."""
    return [
        words.output.number(output, case_decimals(words, plan.model, output))
        for output in (plan.detail.before, plan.detail.after)
    ]


def _why_enough(plan: Finding[Plan], words: Words) -> str:
    """Return a note on why the new output flips the decision: the threshold, or the class now picked.

    In a multiclass task, if the favourable probability is under 50%, it explains how that can come first.
    """
    before = plan.detail.before
    after = plan.detail.after
    if not words.is_multiclass:
        return words.against_threshold(plan.model, words.decimals_near_threshold(plan.model, before, after))
    picked = f"the model then picks {words.favourable}"
    probability = after if words.favourable == words.positive else 1 - after
    if probability < EVEN:
        return picked + ": among several classes, one can come first with under 50%"
    return picked


def plans(results: Results, person: Person) -> Table:
    """Return a table of each model's plans for this case, or of why it has none.

    If the study has a causal graph, a last column says whether each plan would still work.
    """
    words = results.words
    header = ["Model", "Change", "Cost", capitalised(words.quantity)]
    if words.domain.edges:
        header.append("Still works if other features respond?")
    rows = []
    row_models = {}
    for card in results.models:
        for finding in results.find("plan", "no_plan", row=person.row, model=card.name):
            is_plan = isinstance(finding.detail, Plan)
            label = f"{card.label}, plan {finding.detail.rank}" if is_plan else card.label
            cells = _plan_cells(finding, words) if is_plan else _no_plan_cells(finding, words)
            rows.append((label, cells[: len(header) - 1]))
            row_models[label] = card.label
    return Table(header, rows, row_models=row_models)


def _plan_cells(plan: Finding[Plan], words: Words) -> list[Entry]:
    """Return a plan's changes, its cost, the output before and after it, and its sufficiency.

    The cost is noted as "proven cheapest" or, for an unproven first plan, as "cheapest found".
    """
    proof: tuple[str, ...] = ()
    if plan.detail.proven_cheapest:
        proof = ("proven cheapest",)
    elif plan.detail.rank == 1:
        proof = ("cheapest found",)
    return [
        Entry("; ".join(changes(plan, words))),
        Entry(plain(plan.value), proof, finding=plan),
        Entry(" → ".join(outputs(plan, words)) + words.output.unit, (_why_enough(plan, words),)),
        sufficiency(plan),
    ]


def _no_plan_cells(no_plan: Finding[NoPlan], words: Words) -> list[Entry]:
    """Return why a case has no plan, and dashes for the other columns.

    There are four cells. The first says that no plan was found, with a note on the search, or that none is
    needed.
    """
    if no_plan.verdict == "none":
        reason = Entry("No plan found", (search_outcome(no_plan),))
    else:
        reason = Entry(f"No plan needed: already {words.favourable}")
    return [reason, Entry("–"), Entry("–"), Entry("–")]
