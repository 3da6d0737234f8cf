"""The view of recourse: the cheapest changes (plans) that flip a decision to the favourable one."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import MAX_LABELLED, dots
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question, can_be_called, share_cell
from auditfolio.site_builder.components.tables import Entry, Label, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import SUMMARY
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.model_names import said_of
from auditfolio.site_builder.text.numbers import PERCENT, listed, plain, rows_behind
from auditfolio.site_builder.text.quantifiers import other_models, subject
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.recourse.allowed import actions, changeable, cost_of_plans
from auditfolio.site_builder.views.recourse.case import changes, outputs, plans, search_outcome
from auditfolio.specs.analyses.recourse import COVERAGE, Plan, Searched
from auditfolio.specs.plots.recourse import RecoursePlot
from auditfolio.specs.spec import TOO_FEW, WITH_OUTCOME
from auditfolio.specs.tasks import tasks_of

__all__ = [
    "SCORECARD",
    "actions",
    "changes",
    "claims",
    "cost_of_plans",
    "costs",
    "describe",
    "plain",
    "plans",
]

# Where nobody has a plan, that is as notable as how good the models are.
NO_PLANS_WEIGHT = SUMMARY
# The shares that decide between "few", "fewer than half" and "most".
FEW = 0.2
HALF = 0.5
# The most rows in the chart: all rows together, and then the groups.
GROUPS = 16


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on a case's plan or lack of one, or on the share with a plan or its median cost.

    A case without a plan either needs none, or is told whether the search ruled every one out. A share is "at
    least" its value if the search was cut short. A share or cost with no value is put down to too few rows.
    """
    model = words.model(finding.model)
    verb = words.terms.verb
    if isinstance(finding.detail, Plan):
        return _describe_plan(finding, words)
    if finding.verdict == "not_needed":
        return f"{model} already {verb.does} {words.favourable} for {words.name(finding.row)}."
    if finding.metric == "no_plan":
        return (
            f"For {words.name(finding.row)}, no allowed change was found that flips the {verb.noun} of "
            f"{model} ({search_outcome(finding)})."
        )
    rows = words.members(finding.feature, finding.group) if finding.group else words.rows
    refused = f"the {rows} {words.terms.participle} {words.unfavourable} by {model}"
    if finding.value is None:
        return f"There are too few of {refused} to say how many have a plan{rows_behind(finding)}."
    if finding.metric == "median_cost":
        return (
            f"Among {refused} that have a plan, the cheapest plan found has a median cost of "
            f"{_cost(finding).text} (n = {finding.n:,})."
        )
    return (
        f"Of {refused}, {_at_least(finding)}{PERCENT.full(finding)} have a plan that flips the {verb.noun}."
    )


def _describe_plan(plan: Finding[Plan], words: Words) -> str:
    """Return sentences with a plan's changes, the decision that they bring and their cost.

    Only regression gives the output before and after. A plan that is proven cheapest says so, and an unproven
    first plan warns that a cheaper one may exist.
    """
    proof = ""
    if plan.detail.proven_cheapest:
        proof = ", and no cheaper plan exists"
    elif plan.detail.rank == 1:
        proof = ", and a cheaper plan may exist"
    moved = f", from {' to '.join(outputs(plan, words))}{words.output.unit}" if words.is_amount else ""
    model = words.model(plan.model)
    return (
        f"For {words.name(plan.row)}, changing {listed(changes(plan, words))} makes {model} "
        f"{words.terms.verb.do} {words.favourable}{moved}. The cost is {plain(plan.value)}{proof}."
    )


def _is_cut_short(coverage: Finding) -> bool:
    """Whether the search may have missed plans, which makes the share a lower bound."""
    return isinstance(coverage.detail, Searched) and not coverage.detail.exhaustive


def _at_least(coverage: Finding) -> str:
    return "at least " if _is_cut_short(coverage) else ""


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim: the share with a plan, quoted for the model where it is lowest.

    Models with too few unfavourable decisions are left out. If that leaves none, the claim says that the
    share is not known. It names what a plan may change, and notes any search that was cut short. It also
    compares the other models and, if there is an outcome, warns that it could stay the same.
    """
    words = results.words
    noun = words.terms.verb.noun
    refused = f"{words.rows} {words.terms.participle} {words.unfavourable}"
    overall = results.find(COVERAGE, group=None)
    found = [item for item in overall if item.value is not None and item.verdict != TOO_FEW.name]
    found.sort(key=lambda finding: finding.figure)
    exhibits = _exhibits(results, refused)
    if not found:
        title = f"It is not known how many {words.unfavourable} {noun}s could be changed."
        text = f"There are too few {refused} to give a share."
        yield Claim(title, text, (), exhibits, _weight(results))
        return
    quoted = found[0]
    share = f"{_at_least(quoted)}{PERCENT.value(quoted)}"
    sentences = [
        changeable(results),
        said_of(
            words, quoted.model, f"{share} of the {refused} could get {words.favourable} this way (recourse)."
        ),
        other_models(words, PERCENT, found),
    ]
    if cut_short := list(filter(_is_cut_short, found)):
        which = f" for {subject(words, cut_short)}" if len(words.domain.models) > 1 else ""
        sentences.append(f"The search was cut short{which}, so the true share may be higher.")
    if words.has_outcome:
        sentences.append(f"A different {noun} need not mean a different outcome in real life.")
    text = " ".join(filter(None, sentences))
    yield Claim(coverage_title(words, found), text, found, exhibits, _weight(results))


def coverage_title(words: Words, found: list[Finding]) -> str:
    """Return a title that is true of each model's share with a plan, allowing for its interval.

    If every share is zero, it says that no action was found. Otherwise it says "most" if every interval is
    above HALF, "few" or "fewer than half" if all are below FEW or HALF, and else "some". A search that was
    cut short has no upper limit. The models are named if `found` lacks any.
    """
    decisions = f"{words.unfavourable} {words.terms.verb.noun}s"
    if len(found) < len(words.domain.models):
        decisions += f" of {subject(words, found)}"
    if not any(item.figure for item in found):
        return f"No action was found that reverses the {decisions}."
    if all(item.interval[0] > HALF for item in found):
        return f"Most {decisions} could be reversed by taking action."
    highest = max(1 if _is_cut_short(item) else item.interval[1] for item in found)
    if highest < HALF:
        how_many = "Few" if highest < FEW else "Fewer than half"
        return f"{how_many} of the {decisions} could be reversed by taking action."
    return f"Some {decisions} could be reversed by taking action."


def _weight(results: Results) -> float:
    """Return the claim's weight, which grows with the largest share that clearly has no plan in any model.

    Only exhaustive searches count. It is 0 if there are none, or if the unfavourable decision is no refusal.
    """
    # Where the decision is no refusal, having no plan shuts nobody out.
    if results.shared_plot(RecoursePlot)["plan_means"]:
        return 0
    searched = [
        item
        for item in results.find(COVERAGE, group=None)
        if isinstance(item.detail, Searched) and item.detail.exhaustive
    ]
    return NO_PLANS_WEIGHT * (1 - min([1, *(item.interval[1] for item in searched)]))


def _exhibits(results: Results, refused: str) -> dict[str, Evidence | None]:
    """Return a chart of the shares with a plan, by group, and a table of the overall shares.

    The table is None unless the chart has too many figures to print, or is itself None. The keys are
    "overall" for the table and then "coverage" for the chart.
    """
    found = results.find(COVERAGE)
    label = _labelled(results.words)

    def cell(finding: Finding) -> Entry:
        return entry(finding, PERCENT, "a lower bound" if _is_cut_short(finding) else "")

    title = f"Share of the {refused} that could get {results.words.favourable}"
    chart = dots(results, found, label, PERCENT, title, "share, with 95% CI", GROUPS, show=cell)
    overall = side_by_side(results, results.find(COVERAGE, group=None), label, cell, "Share with a plan")
    needs_table = chart is None or len(found) > MAX_LABELLED
    return {"overall": overall if needs_table else None, "coverage": chart}


def _labelled(words: Words) -> Label:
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
    return Entry(value, (f"{low} to {high}", f"n = {finding.n:,}"), finding=finding)


def costs(results: Results) -> Table:
    """Return a table of the median cost of the cheapest plan, by group and model."""
    return side_by_side(results, results.find("median_cost"), _labelled(results.words), _cost, "Group")


def _coverage_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the share with a plan: a lower bound if the search was cut short.

    Otherwise it is the `share_cell` of the model's share over all groups.
    """
    found = results.one(COVERAGE, model=model, group=None)
    if found and found.value is not None and _is_cut_short(found):
        notes = ("the search was cut short",)
        return Entry(f"at least {PERCENT.value(found)}", notes, badge(found), finding=found)
    return share_cell(found)


SCORECARD = [
    Question(
        "How many unfavourable predictions could be changed (recourse)?",
        _coverage_cell,
        tasks=WITH_OUTCOME,
        applies_to=can_be_called,
    ),
    Question(
        "How many unfavourable decisions could be changed (recourse)?",
        _coverage_cell,
        tasks=tasks_of("no_outcome"),
        applies_to=can_be_called,
    ),
]
