"""The view of paired comparisons: whether each model is better than the first, and whom it reclassifies."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Entry, Table, side_by_side
from auditfolio.site_builder.components.weights import CAVEAT, SUMMARY
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    SCORE_CHANGE,
    WHY_WITHHELD,
    Style,
    capitalised,
    listed,
    the_difference,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance.operating_point import rate_cell

NAMES = {
    "auc_difference": "AUC",
    "true_positive_rate_difference": "sensitivity",
    "specificity_difference": "specificity",
    "brier_difference": "Brier score",
    "rmse_difference": "RMSE",
    "mae_difference": "mean absolute error",
}
PRINT_IN_FULL = True
LOWER_IS_BETTER = ("brier_difference", "rmse_difference", "mae_difference")
RECLASSIFIED = {"newly_flagged": "Newly flagged", "no_longer_flagged": "No longer flagged"}
APPROXIMATE = "approximate (see the note below)"
WHY_APPROXIMATE = (
    "Note on privacy: if two models disagree on only a few people, an exact comparison would reveal "
    "those people's outcomes. To prevent that, the figures marked “approximate” are either rounded or "
    "measured on a random sample. The verdicts use all the rows."
)
SCORE = Style(fewest=3, usual=3, most=4)


def _styles(metric: str, words: Words) -> tuple[Style, Style]:
    """Return the number formats of a difference, and of the two figures that it compares."""
    if metric in ("auc_difference", "brier_difference"):
        return SCORE_CHANGE, SCORE
    return (words.change, words.size) if metric in LOWER_IS_BETTER else (CHANGE, PERCENT)


def first(words: Words) -> str:
    """Return the label of the model that the others are compared with."""
    return words.domain.models[0].label


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence with a paired difference and its verdict, or with a share of reclassified rows."""
    model = words.model(finding.model)
    if finding.metric in RECLASSIFIED:
        only, other = (model, first(words)) if finding.metric == "newly_flagged" else (first(words), model)
        what = f"Among {_whom(finding, words)}, the share that {only} flags and {other} does not"
        style = PERCENT
    else:
        what = f"The {NAMES[finding.metric]} of {model} minus that of {first(words)}"
        style = _styles(finding.metric, words)[0]
    verdict = f": {finding.verdict}" if finding.verdict not in (None, "too_few") else ""
    if finding.withheld:
        return f"{what} is {WHY_WITHHELD}{verdict}."
    if finding.value is None:
        return f"{what} cannot be estimated from so few rows."
    return f"{what} is {style.full(finding)}{verdict}."


def _whom(share: Finding, words: Words) -> str:
    """Return the rows among which a share of reclassified rows is taken."""
    if share.feature:
        return words.members(share.feature, share.group)
    by_outcome = {"positives": words.positive, "negatives": words.negative}
    return f"actual {by_outcome[str(share.at)]} cases" if share.at in by_outcome else f"all {words.rows}"


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim on each model's differences from the first, and then one on its changed decisions.

    The home page has only the former, and only for a supplied model.
    """
    differences = _differences(results)
    for card in results.models:
        if found := results.find(*NAMES, model=card.name):
            title, text = _verdicts(results.words, found), _figures(results.words, found)
            decided = [finding for finding in found if finding.verdict in ("better", "worse")]
            weight = (SUMMARY - 0.02 if decided else CAVEAT) if card.supplied else None
            yield Claim(title, text, decided or found, {"differences": differences}, weight)
    reclassified = _reclassified(results)
    for card in results.models:
        if shares := results.find(*RECLASSIFIED, model=card.name, at="all", feature=None):
            yield Claim(*_changes(results, shares), shares, {"reclassified": reclassified})


def _verdicts(words: Words, found: list[Finding]) -> str:
    """Return the sentence that says in which metrics one model is better or worse than the first."""
    model = words.opening(found[0].model)
    better, worse = (
        listed(NAMES[finding.metric] for finding in found if finding.verdict == verdict)
        for verdict in ("better", "worse")
    )
    if better and worse:
        return f"{model} is better than {first(words)} in {better}, and worse in {worse}."
    if better or worse:
        return f"{model} is {'better' if better else 'worse'} than {first(words)} in {better or worse}."
    if all(finding.verdict == "too_few" for finding in found):
        return f"There are too few rows to compare {words.model(found[0].model)} with {first(words)}."
    return f"{model} is not clearly better or worse than {first(words)}."


def _figures(words: Words, found: list[Finding]) -> str:
    """Return sentences with the first published difference, and one that names those that are unclear.

    A clear difference is preferred, since the title is about those.
    """
    sentences = []
    published = [finding for finding in found if finding.value is not None]
    published.sort(key=lambda finding: finding.verdict not in ("better", "worse"))
    for finding in published[:1]:
        change, level = _styles(finding.metric, words)
        sides = (finding.detail.own, finding.detail.first)
        own, other = (level.between([side]) for side in sides)
        sentences.append(
            f"Its {NAMES[finding.metric]} is {own}, against {other} for {first(words)}. "
            f"{the_difference(finding, change, sides, level)} is {change.span([finding])} "
            f"(95% CI {change.interval(finding)})."
        )
    unclear = [NAMES[finding.metric] for finding in found if finding.verdict == "inconclusive"]
    if 0 < len(unclear) < len(found):
        sentences.append(f"There is no clear difference in {listed(unclear, 'or')}.")
    elif unclear:
        sentences.append("A real difference either way is still possible.")
    return " ".join(sentences)


def _changes(results: Results, shares: list[Finding]) -> tuple[str, str]:
    """Return the title and text on how many of the first model's decisions one model changes."""
    words = results.words
    model = words.model(shares[0].model)
    if any(share.value is None for share in shares):
        return f"The share of decisions that {model} changes is not given.", "Too few people are concerned."
    gained, lost = map(PERCENT.value, shares)
    return (
        f"Compared with {first(words)}, {model} newly flags {gained} of all {words.rows} as "
        f"{words.positive}, and no longer flags {lost}.",
        "The two models agree on the rest.",
    )


def _differences(results: Results) -> Table:
    """Return a table of the paired differences, with a row for each metric and a column for each model."""
    words = results.words

    def label(finding: Finding) -> str:
        return capitalised(NAMES[finding.metric]) + (
            " (lower is better)" if finding.metric in LOWER_IS_BETTER else ""
        )

    def cell(finding: Finding) -> Entry:
        change, level = _styles(finding.metric, words)
        if finding.value is None:
            sides = _published_sides(results, finding) if finding.withheld else []
            if not sides:
                return Entry(change.value(finding), (), badge(finding), finding=finding)
            return _from_rounded_sides(finding, sides, change, level)
        own, other = (level.number(side) for side in (finding.detail.own, finding.detail.first))
        notes = [f"95% CI {change.interval(finding)}", f"{own} against {other}"]
        if finding.set_aside:
            # The two rates would differ from those that the other cells and pages give.
            notes[1] = APPROXIMATE
        return Entry(change.span([finding]), tuple(notes), badge(finding), finding=finding)

    table = side_by_side(results, results.find(*NAMES), label, cell, f"Difference from {first(words)}")
    has_approximate = any(APPROXIMATE in entry.notes for _, entries in table.rows for entry in entries)
    return replace(table, note=WHY_APPROXIMATE) if has_approximate else table


def _from_rounded_sides(difference: Finding, sides: list[Finding], change: Style, level: Style) -> Entry:
    """Return a cell for a withheld difference, with that of the two published figures as they are printed."""
    decimals = min(map(level.decimals, sides))
    own, other = (round(side.figure * level.scale, decimals) / level.scale for side in sides)
    rough = replace(change, common=decimals).span([Finding(metric=difference.metric, value=own - other)])
    both = f"{level.number(own, decimals)} against {level.number(other, decimals)}"
    return Entry(f"about {rough}", (both, APPROXIMATE), badge(difference), finding=difference)


def _published_sides(results: Results, difference: Finding) -> list[Finding]:
    """Return the two figures that a difference compares, if `performance` publishes both, and else []."""
    performance = results.siblings.get("performance")
    if performance is None or performance.output != results.output:
        return []
    metric = difference.metric.removesuffix("_difference")
    models = (difference.model, difference.group)
    sides = [side for model in models for side in performance.find(metric, model=model, value=ANY)[:1]]
    return sides if len(sides) == 2 else []


def _reclassified(results: Results) -> Chart | Table:
    """Return a chart of the reclassified shares, overall and by outcome, or a table if none is known."""
    words = results.words
    by_rows = grouped(results.find(*RECLASSIFIED, feature=None), lambda share: share.at)
    shares = [share for together in by_rows.values() for share in together]

    def label(share: Finding) -> str:
        return f"{RECLASSIFIED[share.metric]}, of {_whom(share, words)}"

    table = side_by_side(results, shares, label, rate_cell, f"Change from {first(words)}, with 95% CI")
    title = f"Who is reclassified, compared with {first(words)}"
    chart = dots(results, shares, label, PERCENT, title, "share, with 95% CI", quoted=by_rows.get("all", ()))
    return replace(chart, table=table) if chart else table


def by_group(results: Results, model: str) -> Table:
    """Return a table of the shares that one model reclassifies, with a row for each sensitive group."""
    words = results.words
    shares = results.find(*RECLASSIFIED, feature=ANY, model=model)
    rows = [
        (capitalised(whom), [rate_cell(share) for share in pair])
        for whom, pair in grouped(shares, lambda share: _whom(share, words)).items()
    ]
    header = [f"From {first(words)} to {words.model(model)}, with 95% CI", *RECLASSIFIED.values()]
    return Table(header, rows, name="reclassified by group")
