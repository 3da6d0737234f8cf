"""One finding in words."""

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import CHANGE, PERCENT, RATIO, WHY_WITHHELD, plain, rows_behind
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.fairness import RATE_OF, Comparison, Gap, NotSwitched, Rates, Switched

TESTS = {
    "group_fairness": "Group fairness",
    "impact_ratio": "Impact ratio",
    "equal_opportunity": "Equal opportunity",
    "predictive_equality": "Predictive equality",
    "predictive_parity": "Predictive parity",
    "conditional_frequencies": "Conditional frequencies",
}
JUDGED = (*TESTS, "causal_discrimination")
VERDICTS = {
    "disparity": "a disparity",
    "inconclusive": "inconclusive",
    "too_few": "too few rows for a verdict",
    "permitted": "a use that the study permits",
    "within_tolerance": "within tolerance",
}
WHY_NOT = {
    "scores_only": "only scores were supplied",
    "no_input": (
        "that column is not an input; that is no evidence of fairness, since other features can be proxies "
        "for it"
    ),
    "one_group": "the held-out rows have only one named group",
}
# Beyond this, the number says only that no study will have the rows.
MOST_TIMES = 100


def measure(metric: str, words: Words) -> str:
    positive = words.positive
    return {
        "selection_rate": f"the share predicted {positive}",
        "precision": f"the share of {positive} predictions that are right",
        "true_positive_rate": f"the share of real {positive} cases that are found",
        "false_positive_rate": f"the share of real {words.negative} cases wrongly predicted {positive}",
        "base_rate": f"the share whose outcome was {positive}",
        "conditional_frequencies": f"the real rate of {positive} at equal scores",
        "impact_ratio": f"the share predicted {words.favourable}",
    }[RATE_OF.get(metric, metric)]


def tolerances(results: Results) -> str:
    points, ratio = plain(results.plot["difference"] * 100), plain(results.plot["ratio"])
    return (
        f"A gap is beyond tolerance if it is over {points} points, or if one rate is under {ratio} of "
        "the other"
    )


def times(count: int) -> str:
    return f"over {MOST_TIMES} times" if count > MOST_TIMES else f"about {count} times"


def against(finding: Finding, words: Words) -> str:
    return f"“{words.group(finding.feature, finding.detail.reference)}”"


def compared(finding: Finding[Comparison], words: Words) -> str:
    band = f" (in score band {finding.at} of {finding.detail.bands})" if finding.at else ""
    return measure(finding.metric, words) + band


def direction(finding: Finding[Comparison], words: Words) -> str:
    """All that may be said of a real gap whose figures are withheld."""
    return (
        f"{compared(finding, words)} is {finding.direction or finding.detail.open_gap} among "
        f"{words.members(finding.feature, finding.group)} than among {against(finding, words)}"
    )


def describe(finding: Finding, words: Words) -> str:
    if finding.metric in ("causal_discrimination", "decisions_switched", "score_shift"):
        return _switch(finding, words)
    if finding.value is None:
        return _without_figures(finding, words)
    model, detail = words.model(finding.model), finding.detail
    members, verdict = words.members(finding.feature, finding.group), _verdict(finding)
    if finding.metric == "outcome_rate":
        return (
            f"In score band {finding.at} of {model}, {PERCENT.full(finding)} of {members} had the outcome "
            f"{words.positive}."
        )
    if not isinstance(detail, Rates):
        return (
            f"For {model}, among {members}, {measure(finding.metric, words)} is "
            f"{PERCENT.full(finding)}{verdict}."
        )
    if not isinstance(detail, Gap):
        share = f"{model} predicts {words.favourable} for {PERCENT.number(detail.rate, 0)} of {members}"
        if finding.group == detail.reference:
            return f"{share}. They are the yardstick, so their impact ratio is 1."
        return (
            f"{share} and {PERCENT.number(detail.reference_rate, 0)} of {against(finding, words)}, an impact "
            f"ratio of {RATIO.full(finding)}{verdict}."
        )
    places = CHANGE.places(finding)
    ratio = "" if detail.ratio is None else f" and a ratio of {detail.ratio:.2f}"
    ratio += " between the remainders" if ratio and detail.ratio_of_complements else ""
    return (
        f"For {model}, {compared(finding, words)} is {PERCENT.number(detail.rate, places)} among {members} "
        f"and {PERCENT.number(detail.reference_rate, places)} among {against(finding, words)}, a gap of "
        f"{CHANGE.full(finding)}{ratio}{verdict}."
    )


def _verdict(finding: Finding) -> str:
    """To end a sentence: the verdict, with what is known of why."""
    if finding.verdict not in VERDICTS:
        return ""
    text, detail = f": {VERDICTS[finding.verdict]}", finding.detail
    if isinstance(detail, Comparison | Switched) and detail.one_decision:
        return f"{text}, because nearly all get one decision"
    if isinstance(detail, Switched) and detail.moves_scores and finding.verdict == "inconclusive":
        return f"{text}, because it does change their scores"
    if not isinstance(detail, Comparison):
        return text
    if detail.wholly_beyond:
        return f"{text}, with the whole interval beyond the tolerance"
    if detail.bands_differ:
        return f"{text}, because a band of scores tells against a pass"
    text += f". The rate is really {detail.open_gap}, perhaps beyond the tolerance" if detail.open_gap else ""
    return (
        f"{text}. To settle it would take {times(detail.times_the_rows)} the rows"
        if detail.times_the_rows
        else text
    )


def _without_figures(finding: Finding, words: Words) -> str:
    model, members = words.model(finding.model), words.members(finding.feature, finding.group)
    name, verdict = finding.metric.replace("_", " "), _verdict(finding)
    if finding.direction:
        return f"For {model}, {direction(finding, words)}{verdict}. The figures are {WHY_WITHHELD}."
    if finding.withheld and finding.metric in TESTS:
        result = f" The result{verdict}." if verdict else ""
        return f"For {model}, the figures of the {name} test for {members} are {WHY_WITHHELD}.{result}"
    if finding.withheld:
        return f"For {model}, the {name} of {members} is {WHY_WITHHELD}."
    if finding.metric == "impact_ratio" and finding.verdict != "too_few":
        return (
            f"{model} never predicts {words.favourable} for the yardstick, so {members} have no impact ratio."
        )
    return f"For {model}, there are too few rows to give the {name} of {members}{rows_behind(finding)}."


def _switch(finding: Finding, words: Words) -> str:
    model, attribute = words.model(finding.model), words.label(finding.feature)
    if isinstance(finding.detail, NotSwitched):
        return f"The {attribute} cannot be changed to test {model}, because {WHY_NOT[finding.detail.why]}."
    turns = f"changes the decision of {model} for {PERCENT.full(finding)} of {words.rows}"
    if finding.metric == "causal_discrimination":
        return f"Changing only the {attribute}, to at least one other group, {turns}{_verdict(finding)}."
    change = (
        f"Changing only the {attribute} from {against(finding, words)} to "
        f"“{words.group(finding.feature, finding.group)}”"
    )
    if finding.metric == "score_shift":
        return (
            f"{change} moves the chance of {words.positive} from {model} by "
            f"{CHANGE.full(finding)} on average."
        )
    return f"{change} {turns}; {PERCENT.number(finding.detail.to_positive)} of all turn to {words.positive}."
