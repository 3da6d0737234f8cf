"""The view of LEWIS: how necessary and sufficient a feature's value is for the favourable decision."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Person
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.leaders import is_clear, some_models
from auditfolio.site_builder.components.tables import Entry, Table, side_by_side
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.text.deciding import deciding, first_that_fits, in_models
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.lewis import Contrast, Personal

BOTH = "necessity_and_sufficiency"
# A probability whose interval is wider than this is too uncertain to report.
UNINFORMATIVE = 0.9
# The features shown within groups. All of them would make a page too long to read.
WITHIN_GROUPS = 3


def _contrasted_values(finding: Finding[Contrast], words: Words) -> tuple[str, str]:
    """Return the better and the worse value of the contrast, each in quotation marks."""
    better, worse = (
        words.state(finding.feature, state) for state in (finding.detail.better, finding.detail.worse)
    )
    return f"“{better}”", f"“{worse}”"


def _is_vague(finding: Finding[Personal]) -> bool:
    """Whether the probability's interval is too wide to say anything."""
    low, high = finding.interval
    return high - low > UNINFORMATIVE


def _effect_on_case(finding: Finding[Personal], words: Words) -> str:
    """Return a predicate that says whether the change flips one case's prediction, or how probably."""
    now = words.favourable
    then = words.unfavourable
    if finding.metric == "sufficiency":
        now, then = then, now
    if finding.low == finding.high:
        return f"becomes {then}" if finding.value else f"stays {now}"
    if _is_vague(finding):
        return "may or may not change: it is too uncertain to say"
    probability = PERCENT.between((end for end in (finding.value, finding.upper) if end is not None), 0)
    if finding.interval[1] < 0.5:
        return f"most likely stays {now}: the estimated chance that it turns is {probability}"
    return f"has an estimated chance of {probability} to become {then}"


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    feature = words.quoted(finding.feature)
    detail = finding.detail
    verb = deciding(words)
    rows = words.members(detail.attribute, finding.group) if finding.group else words.rows
    if finding.value is None:
        if finding.verdict == "not_identified":
            why = "the graph has a hidden common cause"
        elif finding.withheld:
            why = f"it is {WHY_WITHHELD}"
        else:
            why = "there are too few rows"
        return (
            f"For {model}, the {finding.metric.replace('_', ' ')} of {feature} among {rows} has no "
            f"estimate: {why}."
        )
    if isinstance(detail, Personal):
        start, end = (words.value(finding.feature, cell) for cell in (detail.start, detail.to))
        return (
            f"If the graph is right, for cases like {words.name(finding.row)}, with {feature} changed from "
            f"{start} to {end}, the {verb.noun} of {model} {_effect_on_case(finding, words)}."
        )
    share = PERCENT.value(finding)
    if finding.upper != finding.value:
        most = PERCENT.number(finding.upper, PERCENT.decimals(finding))
        share = f"an estimated share of at least {share} and at most {most}"
    share += f" (95% limits {PERCENT.interval(finding)}; n = {finding.n:,})"
    better, worse = _contrasted_values(finding, words)
    if finding.metric == BOTH:
        return (
            f"If the graph is right, of all {rows}, {share} would be {verb.done} {words.favourable} by "
            f"{model} with {feature} at {better} and {words.unfavourable} with it at {worse}."
        )
    now = words.favourable
    then = words.unfavourable
    if finding.metric == "sufficiency":
        better, worse = worse, better
        now, then = then, now
    return (
        f"If the graph is right, of the {rows} with {feature} at {better} that {model} {verb.does} {now}, "
        f"{share} would be {verb.done} {then} with it at {worse}."
    )


def overall(results: Results, metric: str = BOTH) -> list[Finding]:
    """Return the metric's scores over all rows, with the highest-scoring feature first."""
    return ranked(results.find(metric, group=None, row=None))


def _flip_sentences(group: list[Finding[Contrast]], words: Words) -> list[str]:
    """Return ever shorter sentences on the share of decisions that one feature flips.

    The share is the smallest among the models in `group`, so it holds for them all.
    """
    least = min(group, key=lambda finding: finding.figure)
    is_lower_bound = least.upper != least.value or any(
        PERCENT.value(item) != PERCENT.value(least) for item in group
    )
    at_least = "at least " if is_lower_bound else ""
    flips = f"turns {at_least}{PERCENT.value(least)} of {words.rows}"
    changes = ["Going from its worst value to its best"]
    if len(pairs := {_contrasted_values(finding, words) for finding in group}) == 1:
        changes.insert(0, "Going from {1} to {0}".format(*min(pairs)))
    return [f"{change} {flips}{end}." for change in changes for end in (f" to {words.favourable}", "")]


def _where_models_differ(charted: list[Finding], others: list[Finding], words: Words) -> str:
    """Return an answer that names the leading feature, and the models in which another leads."""
    floor = "at least " if any(finding.upper != finding.value for finding in charted) else ""
    lead = (
        f"If the causal graph is right, {words.quoted(charted[0].feature)} seems to turn the most decisions "
        f"over all models: {floor}{words.across(PERCENT, charted)}"
    )
    rival = words.quoted(others[0].feature) if len({item.feature for item in others}) == 1 else "another"
    rest = f"For {some_models(words, (item.model for item in others))}, {rival} comes first."
    return first_that_fits(f"{lead} of {words.rows}. {rest}", f"{lead}. The models differ.")


def _strength_of_claim(firsts: list[Finding], scored: list[Finding]) -> str:
    """Return a predicate on the leading feature, hedged by how close the same models' other features come.

    `firsts` holds its finding for each model in which it leads.
    """
    rivals = [
        (first, rival)
        for first in firsts
        for rival in scored
        if rival.model == first.model and rival is not first
    ]
    if any(rival.figure > first.figure for first, rival in rivals):
        return "most clearly turns decisions"
    # A rival's lower bound is given the same margin above as it has below, since its limit is the upper
    # bound's.
    if any(2 * rival.figure - rival.interval[0] >= first.interval[0] for first, rival in rivals):
        return "seems to turn the most decisions"
    return "turns the most decisions"


def _without_leader(results: Results, scored: list[Finding]) -> str:
    """Return the answer for when none of the `scored` findings, which may be none, is clearly above zero."""
    if scored:
        most = PERCENT.number(max(finding.interval[1] for finding in scored))
        unscored = ", and some have no score" if len(scored) < len(overall(results)) else ""
        return f"It is open whether any feature turns decisions: one could turn up to {most}{unscored}."
    if results.find(BOTH, withheld=True):
        return f"No feature of the graph has a score that can be shown: some are {WHY_WITHHELD}."
    return "No feature of the graph has a score: each has too few rows, or a hidden common cause."


def answer(results: Results) -> str:
    words = results.words
    scored = [finding for finding in overall(results) if finding.value is not None]
    clear = grouped(filter(is_clear, scored), lambda finding: finding.model)
    firsts = [max(group, key=lambda finding: finding.figure) for group in clear.values()]
    if not firsts:
        return _without_leader(results, scored)
    charted = [finding for finding in scored if finding.feature == scored[0].feature]
    others = [first for first in firsts if first.feature != scored[0].feature]
    if others and any(map(is_clear, charted)):
        return _where_models_differ(charted, others, words)
    main = max(grouped(firsts, lambda finding: finding.feature).values(), key=len)
    claim = _strength_of_claim(main, scored)
    where = in_models(words, [finding.model for finding in main])
    lead = f"If the causal graph is right, {words.quoted(main[0].feature)} {claim}{where}."
    return first_that_fits(*(f"{lead} {flips}" for flips in _flip_sentences(main, words)))


def highest(found: list[Finding], words: Words) -> str:
    """Return a chart title that names the leading feature. `found` must already be ranked."""
    first = [finding for finding in found if finding.feature == found[0].feature]
    together = ", taking the models together" if len(first) > 1 else ""
    doubt = "" if any(is_clear(item) for item in first if item.value is not None) else ", but it may be zero"
    return f"{words.quoted(found[0].feature)} has the highest score or lower bound{together}{doubt}"


def contrasts(results: Results) -> Table:
    """Return a table of the two values compared for each feature, and how its score was estimated."""

    def show(finding: Finding) -> Entry:
        if not isinstance(finding.detail, Contrast):
            return Entry("–", verdict=badge(finding))
        better, worse = _contrasted_values(finding, results.words)
        detail = finding.detail
        if not detail.rescored:
            how = "from alike rows"
        elif detail.redrawn:
            how = "descendants drawn"
        else:
            how = "exact"
        notes = [f"against {worse}", how]
        if detail.set_to and (detail.better.value is None or detail.worse.value is None):
            notes.append(
                f"set to {listed(results.words.value(finding.feature, cell) for cell in detail.set_to)}"
            )
        return Entry(better, tuple(notes))

    return side_by_side(results, overall(results), "feature", show)


def by_group(results: Results) -> dict[str, Table]:
    """Return a table of the leading features' scores by group, keyed by each sensitive attribute's label."""
    words = results.words
    scored = [item for item in results.find(BOTH, row=None) if item.group and item.value is not None]
    leading = [finding.feature for finding in overall(results)]

    def shown(group: list[Finding]) -> list[Finding]:
        by_feature = grouped(group, lambda finding: finding.feature)
        return [
            item
            for name in sorted(by_feature, key=leading.index)[:WITHIN_GROUPS]
            for item in by_feature[name]
        ]

    def label(finding: Finding) -> str:
        return (
            f"{words.label(finding.feature)}, among “{words.group(finding.detail.attribute, finding.group)}”"
        )

    return {
        words.label(attribute): side_by_side(results, shown(group), label, PERCENT, "Feature and group")
        for attribute, group in grouped(scored, lambda finding: finding.detail.attribute).items()
    }


def personal(results: Results, person: Person) -> Table:
    """Return a table of what changing each feature would do to this person's prediction."""
    words = results.words

    def label(finding: Finding) -> str:
        return f"{words.label(finding.feature)}: {words.value(finding.feature, finding.detail.start)}"

    def show(finding: Finding) -> Entry:
        change = f"Changed to {words.value(finding.feature, finding.detail.to)}"
        is_exact = finding.low == finding.high
        limits = (
            () if is_exact or _is_vague(finding) else (f"allowing for sampling, {PERCENT.interval(finding)}",)
        )
        return Entry(f"{change}, the {deciding(words).noun} {_effect_on_case(finding, words)}", limits)

    return side_by_side(
        results, ranked(results.find("necessity", "sufficiency", row=person.row)), label, show, "Feature now"
    )
