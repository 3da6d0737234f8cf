from auditfolio.artifacts import Person
from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import PERCENT, WHY_WITHHELD, is_withheld
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.sentences.leaders import leaders
from auditfolio.site_builder.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.words import IF_THE_GRAPH, Words

BOTH = "necessity_and_sufficiency"


def _states(finding: Finding, words: Words) -> tuple[str, str]:
    better, worse = (words.state(finding.feature, finding.detail[side]) for side in ("better", "worse"))
    return f"“{better}”", f"“{worse}”"


def describe(finding: Finding, words: Words) -> str:
    model, feature, detail = words.model(finding.model), words.quoted(finding.feature), finding.detail
    rows = words.members(detail["attribute"], finding.group) if finding.group else words.rows
    if finding.value is None:
        why = (
            "the graph has a hidden common cause"
            if finding.verdict == "not_identified"
            else f"it is {WHY_WITHHELD}"
            if is_withheld(finding)
            else "there are too few rows"
        )
        return (
            f"For {model}, the {finding.metric.replace('_', ' ')} of {feature} among {rows} has no "
            f"estimate: {why}."
        )
    places = PERCENT.places(finding)
    share = f"at least {PERCENT.value(finding)} and at most {PERCENT.number(detail['upper'], places)}"
    if finding.row:
        decision = words.unfavourable if finding.metric == "necessity" else words.favourable
        start, end = (words.value(finding.feature, detail[side]) for side in ("from", "to"))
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
        finding.model_copy(update={"high": 2 * finding.value - (finding.low or 0)})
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
        if "better" not in finding.detail:
            return Entry("–", verdict=finding.verdict)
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
            f"{words.label(finding.feature)}, among "
            f"“{words.group(finding.detail['attribute'], finding.group)}”"
        )

    return {
        words.label(attribute): side_by_side(results, group, label, PERCENT, "Feature and group")
        for attribute, group in grouped(found, lambda finding: finding.detail["attribute"]).items()
    }


def personal(results: Results, person: Person) -> Table:
    words = results.words

    def label(finding: Finding) -> str:
        return f"{words.label(finding.feature)}: {words.value(finding.feature, finding.detail['from'])}"

    def show(finding: Finding) -> Entry:
        decision = words.unfavourable if finding.metric == "necessity" else words.favourable
        change = f"if {words.value(finding.feature, finding.detail['to'])}"
        limits = entry(finding, PERCENT).notes if finding.low != finding.high else ()
        bounds = PERCENT.between([finding.value or 0, finding.detail["upper"]], 0)
        return Entry(bounds, (f"turns to {decision}", change, *limits))

    return side_by_side(
        results, ranked(results.find("necessity", "sufficiency", row=person.row)), label, show, "Feature now"
    )
