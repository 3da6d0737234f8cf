"""Set a difference in selection rates beside the same difference within strata (Simpson's paradox)."""

from dataclasses import replace
from typing import Literal, NamedTuple

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Table
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.views.fairness.concerns import Concern, gap, is_higher, is_named
from auditfolio.site_builder.views.fairness.phrases import (
    against,
    for_model,
    given,
    in_brief,
    result_style,
    stratum_column,
    who_got,
)
from auditfolio.site_builder.views.performance.operating_point import rate_cell
from auditfolio.site_builder.views.performance.tables import captioned
from auditfolio.specs.analyses.fairness import ADJUSTED_DIFFERENCE, STRATUM_SELECTION_RATE, Adjusted

Pattern = Literal["reverses", "appears", "vanishes", "shrinks", "remains", "unclear", "absent"]
# What each pattern says of a difference, with the most notable first.
PREDICATES: dict[Pattern, str] = {
    "reverses": "reverses within {}",
    "appears": "appears only within {}",
    "vanishes": "vanishes within {}",
    "shrinks": "shrinks by more than half within {}",
    "remains": "remains within {}",
    "unclear": "cannot be confirmed or ruled out within {}",
    "absent": "is not significant, either overall or within {}",
}
# The patterns that qualify the title of a claim about the overall difference.
ENDINGS: dict[Pattern, str] = {
    "reverses": "but within {} the reverse holds",
    "vanishes": "but that difference vanishes within {}",
}
# With less of a group in strata that hold both groups, a claim says how much of it was compared.
MOST_OF_A_GROUP = 0.9
MOST_GROUPS = 4


class Pair(NamedTuple):
    """One model's two tests of a group against its reference: overall, and within strata."""

    overall: Finding
    within: Finding

    @property
    def pattern(self) -> Pattern:
        """What becomes of the overall difference within strata.

        It vanishes only if the interval within strata holds zero, and rules out half of the overall one.
        """
        overall, within = self
        if not _is_significant(overall):
            return "appears" if _is_significant(within) else "absent"
        if _is_significant(within) and is_higher(within) != is_higher(overall):
            return "reverses"
        if within.value is None or overall.value is None or within.verdict == "too_few":
            return "remains" if _is_significant(within) else "unclear"
        least, most = sorted(end / overall.value for end in within.interval)
        if least > 0:
            return "shrinks" if most < 0.5 else "remains"
        return "vanishes" if most < 0.5 else "unclear"


def _is_significant(test: Finding) -> bool:
    """Whether the test found a difference, after the correction for the number of tests."""
    return test.verdict == "disparity" or bool(test.detail.open_gap)


@remembered
def _pairs(results: Results, feature: str | None) -> list[Pair]:
    """Return an attribute's pairs of tests: named groups first, then by pattern, and then by size."""
    found = [
        Pair(overall, within)
        for within in results.find(ADJUSTED_DIFFERENCE, feature=feature)
        if (overall := results.one("group_fairness", model=within.model, feature=feature, group=within.group))
    ]
    order = list(PREDICATES)
    return sorted(
        found,
        key=lambda pair: (not is_named(pair.within), order.index(pair.pattern), -abs(gap(pair.overall))),
    )


def qualified(results: Results, concern: Concern, title: str) -> str:
    """Return the title of a difference in selection rates, saying so if it vanishes or reverses in strata.

    That must hold for every model of the concern. Any other title is returned as it is.
    """
    if concern[0].metric not in ("group_fairness", "impact_ratio"):
        return title

    def pattern_of(test: Finding) -> Pattern:
        own = (pair for pair in _pairs(results, test.feature) if pair.within.model == test.model)
        return next((pair.pattern for pair in own if _groups(pair.within) == _groups(test)), "unclear")

    pattern, *others = set(map(pattern_of, concern))
    if others or pattern not in ENDINGS:
        return title
    ending = ENDINGS[pattern].format(results.words.same_stratum(concern[0].feature))
    return f"{title.removesuffix('.')}, {ending}."


def _groups(test: Finding) -> set[str | None]:
    return {test.group, test.detail.reference}


def claim(results: Results, feature: str) -> Claim | None:
    """Return the claim on the attribute's most notable pair of tests, or None if it has none.

    It has no verdict, since any disparity is stated by a claim of its own.
    """
    if not (pairs := _pairs(results, feature)):
        return None
    words = results.words
    lead = pairs[0]
    alike = [
        pair.within
        for pair in pairs
        if (pair.within.group, pair.pattern) == (lead.within.group, lead.pattern)
    ]
    groups = f"“{words.group(feature, lead.within.group)}” and {against(lead.within, words)}"
    clause = f"difference between {groups} {PREDICATES[lead.pattern].format(words.same_stratum(feature))}."
    is_of_all = len(alike) == len(words.domain.models)
    return Claim(
        f"The {clause}" if is_of_all else f"For {subject(words, alike)}, the {clause}",
        _figures(results, lead),
        [test.updated(verdict=None) for test in alike],
        {f"{feature} within strata": _chart(results, pairs)},
    )


def _figures(results: Results, pair: Pair) -> str:
    """Return the sentences with both differences, and on how to read the one within strata."""
    words = results.words
    overall, within = pair
    if overall.value is None or within.value is None:
        return "The figures are withheld, or the two groups share too few strata."
    style = result_style(within.metric, words)
    same = words.same_stratum(within.feature)
    group = in_brief(words, within.feature, within.group)
    reference = in_brief(words, within.feature, within.detail.reference)
    clause = (
        f"the share {who_got(words, within.model)} for {group} minus that for {reference} is "
        f"{style.value(overall)} points overall. Within {same} it is {style.value(within)} points "
        f"(95% CI {style.interval(within)})."
    )
    sentences = [for_model(words, within.model, clause)]
    if isinstance(within.detail, Adjusted) and within.detail.overlap < MOST_OF_A_GROUP:
        sentences.append("That leaves out many rows, whose strata hold only one of the two groups.")
    if pair.pattern in ("reverses", "vanishes", "shrinks"):
        sentences.append(
            "The groups are spread differently over the strata, and that can itself be a result of unequal "
            "treatment."
        )
    return " ".join(sentences)


def _chart(results: Results, pairs: list[Pair]) -> Chart | None:
    """Return a dot plot of the overall and the adjusted difference, for up to MOST_GROUPS groups."""
    words = results.words
    first = pairs[0].within
    groups = list(grouped((pair.within for pair in pairs), lambda test: test.group))[:MOST_GROUPS]
    tests = [test for group in groups for pair in pairs if pair.within.group == group for test in pair]

    def label(test: Finding) -> str:
        scope = "overall" if test.metric == "group_fairness" else f"within {words.same_stratum(test.feature)}"
        return f"{words.group(test.feature, test.group)}, {scope}"

    title = f"The share {who_got(words, first.model)}, minus that for {against(first, words)}"
    style = result_style(first.metric, words)
    chart = dots(results, tests, label, style, title, "difference in percentage points, with 95% CI")
    return replace(chart, table=captioned(chart.table)) if chart else None


def rates_table(results: Results, feature: str, model: str) -> Table:
    """Return each group's selection rate in each stratum. It has no rows if they were not reported."""
    words = results.words
    column = stratum_column(words, feature)
    rates = results.find(STRATUM_SELECTION_RATE, feature=feature, model=model)
    groups = list(dict.fromkeys(rate.group for rate in rates))

    rows = []
    for stratum, found in grouped(rates, lambda rate: str(rate.at)).items():
        by_group = {rate.group: rate for rate in found}
        rows.append((words.group(column, stratum), [rate_cell(by_group.get(group)) for group in groups]))
    corner = f"Share {given(words, model)}, by {words.label(column)}"
    return Table(
        [corner, *(words.group(feature, group) for group in groups)], rows, name=f"{feature} by stratum"
    )
