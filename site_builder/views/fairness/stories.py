"""The page's claims: for each attribute, its leading difference and its use by the models."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.weights import CAVEAT, HARM, SUMMARY, strength
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.views.fairness import within_strata
from auditfolio.site_builder.views.fairness.concerns import (
    LISTED,
    Concern,
    attributes,
    concerns,
    find_tests,
    gap,
    is_bias_audit,
    is_favoured,
    is_named,
    unproven_lowest,
)
from auditfolio.site_builder.views.fairness.evidence import exhibits_of
from auditfolio.site_builder.views.fairness.other_groups import other_groups, other_tests
from auditfolio.site_builder.views.fairness.phrases import USE
from auditfolio.site_builder.views.fairness.statements import Statement, of_difference, of_lowest
from auditfolio.site_builder.views.fairness.summary import hint, standing, without_disparity
from auditfolio.site_builder.views.fairness.tables import overview
from auditfolio.site_builder.views.fairness.uses import of_use, use_chart
from auditfolio.specs.analyses.fairness import MEAN_OF, RATIO_OF

# That no disparity was found is read just after how good the models are.
NONE_FOUND_WEIGHT = SUMMARY - 0.05
# The upper half of its tier: the use of a sensitive column, and a disparity between named groups.
GRAVE_HARM = HARM + 0.5
# Enough to order the problems of one card, and too little to reorder the cards.
NUDGE = 1e-6


def state(results: Results, concern: Concern) -> Statement:
    """Return the statement of any concern."""
    return of_use(results, concern) if concern[0].metric == USE else of_difference(results, concern)


@remembered
def claims(results: Results) -> list[Claim]:
    """Return the claims: the problems, attribute by attribute, and then the rest.

    An attribute gets a claim on its leading difference, and one if models use it. It gets more where other
    models have a disparity that those leave out, and in a bias audit for a low but unproven impact ratio.
    Intersections follow if they add something. If no claim is a problem, a summary of whether the tests
    passed or are undecided stands between the differences and the uses. Last come the comparisons within any
    strata.
    """
    singles = [name for name in attributes(results) if name in results.words.columns]
    adjusted = list(filter(None, (within_strata.claim(results, name) for name in singles)))
    stories = [_of_attribute(results, name) for name in singles]
    stories.sort(key=lambda story: max(map(_rank, story), default=(False, 0)), reverse=True)
    found = [claim for story in stories for claim in story]
    found += _of_intersections(results, found)
    found.sort(key=lambda claim: not claim.is_problem)
    if found and found[0].is_problem:
        return found + adjusted
    differences = [claim for claim in found if claim.findings[0].metric != USE]
    uses = [claim for claim in found if claim not in differences]
    return [*differences, _summary(results, stands_alone=not differences), *uses, *adjusted]


def _rank(claim: Claim) -> tuple[bool, float]:
    """Return a sort key by which a disparity between named groups outranks the mere use of an attribute."""
    quoted = claim.findings[0]
    return claim.is_problem and quoted.metric != USE and is_named(quoted), claim.weight or 0


def _of_attribute(results: Results, feature: str) -> list[Claim]:
    """Return an attribute's claims on differences and on its use, the heaviest first.

    A leading disparity between named groups is weighted to come before the use of the column, on its card
    too.
    """
    found = concerns(results, feature=feature)
    uses = [_use_claim(results, use) for use in _covering([each for each in found if each[0].metric == USE])]
    differences = _differences(results, feature)
    heaviest = max((claim.weight or 0 for claim in differences + uses), default=0)
    if differences and _rank(differences[0])[0]:
        differences[0] = replace(differences[0], weight=heaviest + NUDGE)
    return sorted(differences + uses, key=lambda claim: -(claim.weight or 0))


def _of_intersections(results: Results, singles: list[Claim]) -> Iterator[Claim]:
    """Yield the claims about intersections that add to `singles`, the claims about single attributes.

    A bias audit has them all. Otherwise a claim must be of a graver tier than every difference so far,
    whether in `singles` or already yielded, or be the first disparity of one of its models. If an attribute
    that it crosses has a disparity, the claim joins that one's card and weighs less than it.
    """
    words = results.words
    differences = [claim for claim in singles if claim.findings[0].metric != USE]
    gravest_tier = max((_tier(claim.findings[0]) for claim in differences), default=0)
    problems = [claim for claim in differences if claim.is_problem]
    failing = {test.model for claim in problems for test in claim.findings}
    for feature in (name for name in attributes(results) if name not in words.columns):
        host = next((claim for claim in problems if claim.findings[0].feature in words.parts(feature)), None)
        for claim in _differences(results, feature):
            models = {test.model for test in claim.findings} if claim.is_problem else set()
            tier = _tier(claim.findings[0])
            if not (is_bias_audit(words) or tier > gravest_tier or models - failing):
                continue
            gravest_tier = max(gravest_tier, tier)
            failing |= models
            if host is None:
                yield claim
            else:
                yield replace(
                    claim, story=host.story, weight=min(claim.weight or 0, (host.weight or 0) - NUDGE)
                )


def _covering(found: list[Concern]) -> list[Concern]:
    """Return the first concern, and each later disparity in a model that has none among those before it."""
    chosen = found[:1]
    for concern in found[1:]:
        covered = {test.model for earlier in chosen for test in earlier}
        if concern[0].verdict == "disparity" and any(test.model not in covered for test in concern):
            chosen.append(concern)
    return chosen


def _differences(results: Results, feature: str) -> list[Claim]:
    """Return a claim for each difference between the attribute's groups that `_covering` keeps.

    In a bias audit, a last claim states any low but unproven impact ratio (see `unproven_lowest`). It
    replaces the claims that concern only its models, if they are no disparity or are a demographic parity
    disparity in a group's favour. It then takes over those disparities as findings.
    """
    words = results.words
    chosen = _covering([each for each in concerns(results, feature=feature) if each[0].metric != USE])
    lowest = unproven_lowest(results, feature) if is_bias_audit(words) else []
    if not lowest:
        return [_difference_claim(results, concern) for concern in chosen]
    models = {ratio.model for ratio in lowest}

    def is_absorbed(concern: Concern) -> bool:
        test = concern[0]
        is_advantage = test.metric == "group_fairness" and is_favoured(test, words)
        return (is_advantage or test.verdict != "disparity") and all(item.model in models for item in concern)

    failed = [test for each in filter(is_absorbed, chosen) for test in each if test.verdict == "disparity"]
    label = words.label(feature)
    claim = Claim(
        *of_lowest(results, lowest, groups_differ=bool(failed)),
        lowest + failed,
        exhibits_of(results, lowest[0]),
        _weight(results, failed) if failed else SUMMARY,
        f"group {feature}",
        _action(results, feature)
        if failed
        else f"Test the difference by {label} again on more {words.rows}.",
    )
    return [*(_difference_claim(results, each) for each in chosen if not is_absorbed(each)), claim]


def _difference_claim(results: Results, concern: Concern) -> Claim:
    """Return the claim of a difference, which also names other groups that fare badly in the same test.

    Its findings end with the same models' disparities by this attribute in every other test but the flip
    test. It advises more rows unless it is a disparity.
    """
    test = concern[0]
    words = results.words
    models = {item.model for item in concern}
    failed = find_tests(results, feature=test.feature, verdict="disparity")
    others = [item for item in failed if item.model in models and item.metric not in (USE, test.metric)]
    action = f"Test the difference by {words.label(test.feature)} again on more {words.rows}."
    title, text = of_difference(results, concern)
    return Claim(
        within_strata.qualified(results, concern, title),
        f"{text} {other_groups(results, concern)}".strip(),
        concern + others,
        exhibits_of(results, test, other_tests(results, concern)),
        _weight(results, concern),
        f"group {test.feature}",
        _action(results, test.feature) if test.verdict == "disparity" else action,
    )


def _action(results: Results, feature: str | None) -> str:
    """Return what to do about a disparity by this attribute.

    Recorded decisions are to be reviewed. A model's difference is to be justified or reduced.
    """
    label = results.words.label(feature)
    if results.words.is_recorded:
        return f"Review how these decisions are made, and whether the difference by {label} is justified."
    return f"Justify the difference between {label} groups, or reduce it before use."


def _use_claim(results: Results, concern: Concern) -> Claim:
    """Return the claim that these models use an attribute. It advises retraining unless that is permitted."""
    use = concern[0]
    action = f"Retrain without {results.words.label(use.feature)}, unless its use is lawful and needed."
    return Claim(
        *of_use(results, concern),
        concern,
        {f"{use.feature} flip test": use_chart(results, use)},
        _weight(results, concern),
        f"group {use.feature}",
        "" if use.verdict == "permitted" else action,
    )


def _summary(results: Results, stands_alone: bool) -> Claim:
    """Return the claim that no disparity was found. The home page has it only if it `stands_alone`.

    Its badge is the worst verdict of all the tests. It quotes the finding of `hint`, if there is one. If the
    verdict is open, it advises testing on more rows.
    """
    verdict = standing(results)
    clue = hint(results)
    is_open = verdict is not None and verdict.tone == "open"
    return Claim(
        *without_disparity(results),
        [clue] if clue else [],
        (exhibits_of(results, clue) if clue else {}) | {"attribute": overview(results)},
        NONE_FOUND_WEIGHT if stands_alone else None,
        action="Test on more rows before you conclude that there is no disparity." if is_open else "",
        status=verdict,
    )


def further(results: Results, feature: str) -> list[Concern]:
    """Return the attribute's first LISTED concerns that no claim quotes, leaving out flip tests.

    Named groups lead every list, so one more may be added: the largest difference in demographic parity or,
    in regression, in mean predictions, if its group is unnamed and no claim quotes it. Of these, one that
    `_repeats` a claim or an earlier concern is left out.
    """
    quoted = [claim.finding for claim in claims(results)]
    found = [each for each in concerns(results, feature=feature) if each[0].metric != USE]
    metric = "prediction_gap" if results.words.is_amount else "group_fairness"
    of_decisions = [concern for concern in found if concern[0].metric == metric]
    largest = max(of_decisions, key=lambda concern: abs(gap(concern[0])), default=None)
    rest = [concern for concern in found if concern[0] not in quoted]
    chosen = rest[:LISTED] + [each for each in rest[LISTED:] if each is largest and not is_named(each[0])]
    stated = [concern for concern in found if concern[0] in quoted]
    return [
        concern
        for index, concern in enumerate(chosen)
        if not any(_repeats(results, concern, earlier) for earlier in stated + chosen[:index])
    ]


def _repeats(results: Results, concern: Concern, earlier: Concern) -> bool:
    """Whether two concerns about one attribute both say that the same group gets worse decisions.

    One must be of demographic parity and the other of disparate impact. They must have the same verdict, and
    `earlier` must cover every model of `concern`.
    """
    tests = concern[0], earlier[0]
    return (
        {test.metric for test in tests} == {"group_fairness", "impact_ratio"}
        and len({(test.group, test.verdict) for test in tests}) == 1
        and not any(is_favoured(test, results.words) for test in tests)
        and {test.model for test in concern} <= {test.model for test in earlier}
    )


def _weight(results: Results, concern: Concern) -> float:
    """Return the concern's tier plus half its `strength`, with means rescaled to be like rates."""
    scale = results.words.scale if concern[0].metric in MEAN_OF else 1
    null_value = 1 if concern[0].metric in RATIO_OF else 0
    return _tier(concern[0]) + strength(concern, results, null_value, scale) / 2


def _tier(finding: Finding) -> float:
    """Return a claim's base weight, from the verdict and whether the group is a named one.

    A disparity is GRAVE_HARM in a named group, and otherwise HARM. An inconclusive test of a named group is
    SUMMARY, and anything else is CAVEAT.
    """
    if finding.verdict == "disparity":
        return GRAVE_HARM if is_named(finding) else HARM
    return SUMMARY if finding.verdict == "inconclusive" and is_named(finding) else CAVEAT
