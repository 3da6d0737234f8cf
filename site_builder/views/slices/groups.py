"""The sensitive groups in which a model does worst, by each kind of error.

The search asks only whether errors exceed what the scores imply. A well calibrated model passes it even where
it misses most of a group's cases, so the groups' own error rates are compared too.
"""

from collections.abc import Iterator
from typing import NamedTuple

from auditfolio.findings import CROSS, RARE, Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Table, side_by_side
from auditfolio.site_builder.components.weights import CAVEAT, magnitude
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import PERCENT, capitalised, listed
from auditfolio.site_builder.text.summaries import audited
from auditfolio.site_builder.text.words import Words

# The fairness analysis's rates by group, which tell the two kinds of error apart.
BY_KIND = ("false_negative_rate", "false_positive_rate")
NAMES = {
    "false_negative_rate": "false negative rate",
    "false_positive_rate": "false positive rate",
    "group_error_rate": "error rate",
    "group_mae": "mean absolute error",
}
# A group does clearly worse than another if its error is this many times as large, and the intervals part.
CLEARLY_WORSE = 1.2
# A chart's axis stays on the first screen with up to this many points, in up to this many rows.
MOST_POINTS = 16
MOST_ROWS = 10
# A chart's title names up to this many groups that it leaves out, and counts any more.
MOST_NAMED = 4


class Contrast(NamedTuple):
    """One model's error in a group, and in the largest other group of the same attribute."""

    worse: Finding
    other: Finding

    @property
    def margin(self) -> float:
        """The distance between the two intervals, which is positive if they do not overlap."""
        return self.worse.interval[0] - self.other.interval[1]


def _by_kind(results: Results) -> list[Finding]:
    """Return the fairness analysis's false negative and false positive rates by group, for these models.

    Findings without a value are included. The list is empty unless the outcome is binary and that analysis
    has results.
    """
    fairness = results.siblings.get("fairness")
    if fairness is None or not results.words.has_binary_outcome:
        return []
    models = {card.name for card in results.models}
    return [finding for finding in fairness.find(*BY_KIND) if finding.model in models]


def _errors(results: Results) -> list[Finding]:
    """Return the groups' errors by kind if they are known, and else their overall errors."""
    return _by_kind(results) or results.find("group_error_rate", "group_mae")


def clear_contrasts(errors: list[Finding]) -> list[Contrast]:
    """Return the groups that do clearly worse than the largest other group, the widest margin first.

    Crossed groups and pooled small ones are left out, as are those with too few rows. Each model, metric and
    attribute is compared separately. Clearly worse means that the intervals do not overlap, and that the
    error is at least CLEARLY_WORSE times the other's.
    """
    usable = (
        item
        for item in errors
        if item.value is not None and not item.verdict and item.group != RARE
        if CROSS not in (item.feature or "")
    )
    found = []
    for groups in grouped(usable, lambda item: (item.model, item.metric, item.feature)).values():
        by_size = sorted(groups, key=lambda item: item.n or 0, reverse=True)
        if len(by_size) > 1:
            largest, second, *_ = by_size
            found += [Contrast(item, second if item is largest else largest) for item in by_size]
    clear = (
        each for each in found if each.margin > 0 and each.worse.figure >= CLEARLY_WORSE * each.other.figure
    )
    return sorted(clear, key=lambda each: each.margin, reverse=True)


@remembered
def contrasts(results: Results) -> list[Contrast]:
    """Return `clear_contrasts` of the groups' errors."""
    return clear_contrasts(_errors(results))


def where(finding: Finding, words: Words) -> str:
    """Return a phrase for the finding's group, such as "among female applicants"."""
    return f"among {words.members(finding.feature, finding.group)}"


def _when(finding: Finding, words: Words) -> str:
    """Return the finding's group as a condition, such as "when race is not recorded"."""
    group = words.group(finding.feature, finding.group)
    value = group if group == words.value(finding.feature, None) else f"“{group}”"
    return f"when {words.label(finding.feature)} is {value}"


def _not_drawn(findings: list[Finding], words: Words) -> str:
    """Return the end of a chart's title, which names these findings' groups, or "" without any."""
    names = list(dict.fromkeys(f"“{words.group(item.feature, item.group)}”" for item in findings))
    if not names:
        return ""
    groups = listed(names) if len(names) <= MOST_NAMED else f"{len(names)} more groups"
    return f". Not drawn: {groups} (see the numbers)"


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim on the clearest contrast for each kind of error, the clearest of all first.

    Nothing is yielded if no group does clearly worse than another. A claim covers every model for which its
    group does clearly worse. Its chart has the two groups compared, and then the worst others that fit.
    """
    words = results.words
    faults = {
        "false_negative_rate": f"miss {words.positive} cases more often",
        "false_positive_rate": "have a higher false positive rate",
        "group_error_rate": "are wrong more often",
        "group_mae": "make larger errors",
    }
    for metric, found in grouped(
        (each.worse for each in contrasts(results)), lambda item: item.metric
    ).items():
        top = next(each for each in contrasts(results) if each.worse is found[0])
        worse, other = top
        same = [item for item in found if (item.feature, item.group) == (worse.feature, worse.group)]
        name = NAMES[metric]
        order = {worse.group: 0, other.group: 1}
        peers = [item for item in _errors(results) if (item.metric, item.feature) == (metric, worse.feature)]
        rows = min(MOST_ROWS, max(len(order), MOST_POINTS // len(results.models)))
        peers.sort(key=lambda item: (order.get(item.group, len(order)), -(item.value or 0)))
        drawable = [item for item in peers if item.value is not None and item.verdict != "too_few"]
        drawn = list(grouped(drawable, lambda item: item.group))[:rows]
        style = words.error.common_to(item for item in drawable if item.group in drawn)
        rest = _not_drawn([item for item in peers if item.group not in drawn], words)
        chart = dots(
            results,
            peers,
            "group",
            style,
            f"{capitalised(name)} by {words.label(worse.feature)}{rest}",
            name + (f", in{style.unit}" if style.unit else "") + ", with 95% CI",
            most=rows,
        )
        yield Claim(
            audited(words, same).does(f"{faults[metric]} {_when(worse, words)}"),
            f"The {name} of {words.model(worse.model)} is {style.value(worse)}{style.unit} in that group, "
            f"against {style.value(other)} {_when(other, words)}.",
            same,
            {f"worst {name}": chart},
            CAVEAT + magnitude(top.margin / words.scale) / 3,
        )


def tables_by_kind(results: Results, feature: str) -> dict[str, Table]:
    """Return a table of each kind of error in this attribute's groups, by its heading.

    There are none unless the task is binary and the fairness analysis has results.
    """
    own = (finding for finding in _by_kind(results) if finding.feature == feature)
    return {
        capitalised(NAMES[metric]): side_by_side(results, found, "group", PERCENT)
        for metric, found in grouped(own, lambda finding: finding.metric).items()
    }
