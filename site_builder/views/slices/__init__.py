"""The view of slice discovery: where a model does worst, and by which kind of error."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge, gravest
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among, by_model, peers
from auditfolio.site_builder.components.tables import Entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import COUNT, DECIMAL, POINTS, WHY_WITHHELD, rows_behind
from auditfolio.site_builder.text.searches import reach
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.slices import groups, power, weak
from auditfolio.specs.analyses.slices import OfShare, OneDecision, Slice

GROUP_MEASURES = groups.NAMES | {"group_auc": "AUC", "group_bias": "bias (predicted minus actual)"}


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence or two on one finding of the search, or on a sensitive group's figure.

    The search's findings are a weak slice (with its interval), overconfidence, the minimum detectable excess,
    outcomes that are known for only one decision, and the number of candidates tested.
    """
    model = words.model(finding.model)
    if finding.metric == "excess_error_rate":
        return weak.excess_sentence(words, finding)
    if isinstance(finding.detail, Slice):
        return weak.slice_sentence(words, finding, in_full=True)
    if isinstance(finding.detail, OfShare):
        return f"For {model}, {reach(finding, power.findable(words, finding))}."
    if isinstance(finding.detail, OneDecision):
        return power.one_sided(words, finding)
    if finding.metric in power.CHECKS:
        return (
            f"The search for weak slices of {model} tested {COUNT.value(finding)} candidates on "
            f"{finding.n:,} fresh rows."
        )
    return _describe_group(finding, words)


def _describe_group(finding: Finding, words: Words) -> str:
    """Describe a sensitive group's AUC, error or bias, or say why it has no figure."""
    members = words.members(finding.feature, finding.group)
    measure = f"the {GROUP_MEASURES[finding.metric]} of {words.model(finding.model)}"
    if finding.withheld:
        return f"Among {members}, {measure} is {WHY_WITHHELD}."
    if finding.value is None:
        return f"There are too few {members} to give {measure}{rows_behind(finding)}."
    style = DECIMAL if finding.metric == "group_auc" else weak.style(finding, words)
    return f"Among {members}, {measure} is {style.full(finding)}."


def claims(results: Results) -> Iterator[Claim]:
    """Yield the weak slices, then the sensitive groups that do worst, and last the reach of the search.

    Any overconfidence follows the weak slices. The last claim is always given, and the others only if
    something was found.
    """
    yield from weak.claims(results)
    yield from groups.claims(results)
    yield power.claim(results, has_found_some=bool(results.find(*weak.SLICES)))


def _slices_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the search: the number of weak slices, or what it could conclude.

    Overconfidence is shown in place of all else. With no weak slice, the cell says if only one decision has
    outcomes, or else names the sensitive group that most clearly does worse, if any.
    """
    if found := weak.overconfident(results, model=model):
        return Entry("", ("overconfident over all rows",), gravest(found))
    slices = results.find(*weak.SLICES, model=model)
    if not slices and (one_sided := results.one("one_sided", model=model)):
        return Entry("", ("only one decision has outcomes",), badge(one_sided))
    least = power.least_powerful(results.find(*power.SIZES, model=model))
    search = least or next(iter(results.find(*power.CHECKS, model=model)), None)
    cell = search_cell(slices, search, nothing="No weak subgroup found")
    worse = next((each.worse for each in groups.contrasts(results) if each.worse.model == model), None)
    if slices or worse is None:
        return cell
    note = f"higher {groups.NAMES[worse.metric]} {groups.where(worse, results.words)}"
    if cell.verdict:
        return replace(cell, notes=(note,))
    return Entry("None beyond what is expected", (f"but a {note}",), finding=worse)


SCORECARD = [Question("Does any subgroup have more errors than expected?", _slices_cell)]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for a slice's observed and expected error, or each model's excess. None without a value."""
    if finding.value is None:
        return None
    if not isinstance(finding.detail, Slice):
        caption = f"Error rate above what the scores imply{among(finding, results)}"
        return by_model(caption, POINTS, peers(finding, results), results)
    words = results.words
    what = "Error rate"
    if words.is_amount:
        what = "Too high (+) or too low (−)" if finding.metric.endswith("bias") else "Mean absolute error"
        what += f", in {words.change_unit},"
    caption = f"{what} in the subgroup{among(finding, results, name_model=True)}"
    style = weak.style(finding, words)
    actual = "actual", finding.value
    return against(caption, style, actual, ("expected", finding.detail.expected), style.decimals(finding))
