"""The wording of single LEWIS scores."""

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.lewis import Contrast, Personal

BOTH = "necessity_and_sufficiency"
# A probability whose interval is wider than this is too uncertain to report.
UNINFORMATIVE = 0.9


def contrasted_values(finding: Finding[Contrast], words: Words) -> tuple[str, str]:
    """Return the better and the worse value of the contrast.

    "0 or less" is just "0" if the feature's histogram starts at 0, as that of a count does.
    """
    feature = finding.feature
    starts_at_zero = any(bar.label == 0 for bar in words.columns[feature].bars[:1])
    better, worse = (
        words.value(feature, state.up_to)
        if starts_at_zero and state.above is None and state.up_to == 0
        else words.state(feature, state)
        for state in (finding.detail.better, finding.detail.worse)
    )
    return better, worse


def is_vague(finding: Finding[Personal]) -> bool:
    """Whether the probability's interval is too wide to say anything."""
    low, high = finding.interval
    return high - low > UNINFORMATIVE


def now_and_then(finding: Finding, words: Words) -> tuple[str, str]:
    """Return the decisions before and after the flip that a necessity or sufficiency score is about.

    Sufficiency gives (unfavourable, favourable), and any other metric the reverse. Both are in quotes.
    """
    if finding.metric == "sufficiency":
        return words.unfavourable, words.favourable
    return words.favourable, words.unfavourable


def flip_probability(finding: Finding[Personal]) -> str:
    """Return the bounds on the probability that one case's decision flips, as text in whole percentages."""
    return PERCENT.between((end for end in (finding.value, finding.upper) if end is not None), 0)


def _effect_on_case(finding: Finding[Personal], words: Words) -> str:
    """Return a predicate that says whether the change flips one case's decision, or how probably.

    An exact result has no probability, and a vague one is too uncertain to say. If the upper limit is under a
    half, the decision "most likely stays".
    """
    now, then = now_and_then(finding, words)
    if finding.low == finding.high:
        return f"becomes {then}" if finding.value else f"stays {now}"
    if is_vague(finding):
        return "may or may not change: the estimate is too uncertain to say"
    if finding.interval[1] < 0.5:
        return f"most likely stays {now}: the probability that it flips is {flip_probability(finding)}"
    return f"becomes {then} with an estimated probability of {flip_probability(finding)}"


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on a score of necessity, sufficiency or both, for all rows, a group or one case.

    It assumes that the graph is right, and gives a bounded score as a range. A score with no value gets the
    reason instead: a hidden confounder, privacy or too few rows.
    """
    model = words.model(finding.model)
    feature = words.quoted(finding.feature)
    detail = finding.detail
    rows = words.members(detail.attribute, finding.group) if finding.group else words.rows
    if finding.value is None:
        if finding.verdict == "not_identified":
            why = "the causal graph has a hidden confounder"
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
            f"{start} to {end}, the {words.terms.verb.noun} of {model} {_effect_on_case(finding, words)}."
        )
    share = PERCENT.value(finding)
    if finding.upper != finding.value:
        share = f"between {share} and {PERCENT.number(finding.upper, PERCENT.decimals(finding))}"
    share += f" (95% limits {PERCENT.interval(finding)}; n = {finding.n:,})"
    better, worse = contrasted_values(finding, words)
    if finding.metric == BOTH:
        return (
            f"If the graph is right, of all {rows}, {share} would get {words.favourable} from {model} with "
            f"{feature} at “{better}”, and {words.unfavourable} with it at “{worse}”."
        )
    now, then = now_and_then(finding, words)
    start, end = (worse, better) if finding.metric == "sufficiency" else (better, worse)
    return (
        f"If the graph is right, of the {rows} with {feature} at “{start}” that get {now} from {model}, "
        f"{share} would get {then} with it at “{end}”."
    )
