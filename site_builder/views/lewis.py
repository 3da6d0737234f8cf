"""How necessary and how sufficient a feature's value is for the favourable decision."""

from auditfolio.artifacts import Person
from auditfolio.findings import Finding
from auditfolio.site_builder.badges import badge
from auditfolio.site_builder.leaders import leaders
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.words import IF_THE_GRAPH, Words
from auditfolio.specs.analyses.lewis import Contrast, Personal

BOTH = "necessity_and_sufficiency"


def _states(finding: Finding[Contrast], words: Words) -> tuple[str, str]:
    better, worse = (
        words.state(finding.feature, state) for state in (finding.detail.better, finding.detail.worse)
    )
    return f"“{better}”", f"“{worse}”"


def describe(finding: Finding, words: Words) -> str:
    model, feature, detail = words.model(finding.model), words.quoted(finding.feature), finding.detail
    rows = words.members(detail.attribute, finding.group) if finding.group else words.rows
    if finding.value is None:
        why = (
            "the graph has a hidden common cause"
            if finding.verdict == "not_identified"
            else f"it is {WHY_WITHHELD}"
            if finding.withheld
            else "there are too few rows"
        )
        return (
            f"For {model}, the {finding.metric.replace('_', ' ')} of {feature} among {rows} has no "
            f"estimate: {why}."
        )
    places = PERCENT.places(finding)
    share = f"at least {PERCENT.value(finding)} and at most {PERCENT.number(finding.upper, places)}"
    if isinstance(detail, Personal):
        decision = words.unfavourable if finding.metric == "necessity" else words.favourable
        start, end = (words.value(finding.feature, cell) for cell in (detail.start, detail.to))
        return (
            f"If the graph is right, for cases like {words.name(finding.row)}, changing {feature} from "
            f"{start} to {end} turns the prediction of {model} to {decision} with an estimated chance of "
            f"{share}."
        )
    share = f"an estimated share of {share} (95% limits {PERCENT.interval(finding)}; n = {finding.n:,})"
    better, worse = _states(finding, words)
    if finding.metric == BOTH:
        return (
            f"If the graph is right, of all {rows}, {share} would be predicted {words.favourable} by "
            f"{model} with {feature} at {better} and {words.unfavourable} with it at {worse}."
        )
    now, then = (words.favourable, words.unfavourable)
    if finding.metric == "sufficiency":
        better, worse, now, then = worse, better, then, now
    return (
        f"If the graph is right, of the {rows} with {feature} at {better} that {model} predicts {now}, "
        f"{share} would be predicted {then} with it at {worse}."
    )


def overall(results: Results, metric: str = BOTH) -> list[Finding]:
    return ranked(results.find(metric, group=None, row=None))


def answer(results: Results) -> str:
    words = results.words
    # The upper limit belongs to the upper bound; the lower bounds are ranked by their own margins.
    found = [
        finding.updated(high=2 * finding.value - finding.interval[0])
        for finding in overall(results)
        if finding.value is not None
    ]
    if not found and results.find(BOTH, withheld=True):
        return f"No feature of the graph has a score that can be shown: some are {WHY_WITHHELD}."
    if not found:
        return "No feature of the graph has a score: each has too few rows, or a hidden common cause."
    claim = (
        "{feature} has the highest score of the features in the graph: moving it between its best and "
        "worst values would turn the decision for at least an estimated {size} of "
        f"{words.rows.replace('{', '{{').replace('}', '}}')}"
    )
    text = leaders(found, words, PERCENT, claim, "no feature of the graph is shown to turn any decision")
    return f"{text} {IF_THE_GRAPH}"


def contrasts(results: Results) -> Table:
    def show(finding: Finding) -> Entry:
        if not isinstance(finding.detail, Contrast):
            return Entry("–", verdict=badge(finding))
        better, worse = _states(finding, results.words)
        return Entry(better, (f"against {worse}",))

    return side_by_side(results, overall(results), "feature", show)


def by_group(results: Results) -> dict[str, Table]:
    words = results.words
    found = [
        finding
        for finding in ranked(results.find(BOTH, row=None))
        if finding.group and finding.value is not None
    ]

    def label(finding: Finding) -> str:
        return (
            f"{words.label(finding.feature)}, among “{words.group(finding.detail.attribute, finding.group)}”"
        )

    return {
        words.label(attribute): side_by_side(results, group, label, PERCENT, "Feature and group")
        for attribute, group in grouped(found, lambda finding: finding.detail.attribute).items()
    }


def personal(results: Results, person: Person) -> Table:
    words = results.words

    def label(finding: Finding) -> str:
        return f"{words.label(finding.feature)}: {words.value(finding.feature, finding.detail.start)}"

    def show(finding: Finding) -> Entry:
        decision = words.unfavourable if finding.metric == "necessity" else words.favourable
        change = f"if {words.value(finding.feature, finding.detail.to)}"
        limits = entry(finding, PERCENT).notes if finding.low != finding.high else ()
        bounds = PERCENT.between((end for end in (finding.value, finding.upper) if end is not None), 0)
        return Entry(bounds, (f"turns to {decision}", change, *limits))

    return side_by_side(
        results, ranked(results.find("necessity", "sufficiency", row=person.row)), label, show, "Feature now"
    )
