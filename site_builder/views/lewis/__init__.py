"""The view of LEWIS: how necessary and sufficient a feature's value is for the favourable decision."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.leaders import is_clear, leader_of
from auditfolio.site_builder.components.tables import entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.model_names import said_of
from auditfolio.site_builder.text.numbers import PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.words import IF_THE_GRAPH
from auditfolio.site_builder.views.lewis.exhibits import (
    WITHIN_GROUPS,
    by_group,
    contrasts,
    methods,
    overall,
    personal,
    scores,
)
from auditfolio.site_builder.views.lewis.knock_on import reversals
from auditfolio.site_builder.views.lewis.sentences import BOTH, contrasted_values, describe
from auditfolio.specs.analyses.lewis import Contrast

__all__ = ["WITHIN_GROUPS", "by_group", "claims", "contrasts", "describe", "methods", "personal", "scores"]

# A case should not open with changes that nobody can make, such as to their age.
ENDS_CASE_PAGE = True


def claims(results: Results) -> Iterator[Claim]:
    """Yield which feature flips the most decisions, or that none clearly does or has a score.

    A second claim follows if knock-on effects reverse the value that partial dependence favours.
    """
    yield _leading(results)
    if reversal := reversals(results):
        yield reversal


def _leading(results: Results) -> Claim:
    """Return the claim on the feature that leads for the most models, or that of `_without_leader` if none.

    The title is hedged unless its scores come from rescoring, are clearly above zero, and are clearly above
    every other feature's. A feature with no score therefore causes a hedge. The text gives the share of rows
    that flip between the worse and the better value, any models with another leader, and how far to trust the
    method.
    """
    words = results.words
    scored = [finding for finding in overall(results) if finding.value is not None]
    leader = leader_of(scored)
    if leader is None:
        return _without_leader(results, scored)
    quoted = leader.findings[0]
    floors = {finding.model: finding.interval[0] for finding in leader.findings}
    has_rival = any(
        finding.value is None or finding.interval[1] >= floors[finding.model]
        for finding in overall(results)
        if finding.model in floors and finding.feature != leader.feature
    )
    is_firm = not has_rival and all(is_clear(item) and item.detail.rescored for item in leader.findings)
    is_all = len(leader.findings) == len(words.domain.models)
    where = "" if is_all else f" in {subject(words, leader.findings)}"
    verb = "flips" if is_firm else "appears to flip"
    title = f"Of the features tested, {words.quoted(leader.feature)} {verb} the most decisions{where}."
    better, worse = contrasted_values(quoted, words)
    flips = (
        f"{entry(quoted, PERCENT).text} of {words.rows} would get {words.favourable} if "
        f"{words.quoted(leader.feature)} were “{better}”, but {words.unfavourable} if it were “{worse}”."
    )
    sentences = [
        said_of(words, quoted.model, flips),
        "This relies on the study's assumptions about how the features affect each other.",
        leader.exceptions(words) if leader.rivals else "",
        _trust(leader.findings),
    ]
    exhibits = {BOTH: scores(results, BOTH, leader.feature)}
    return Claim(title, " ".join(filter(None, sentences)), leader.findings, exhibits)


def _trust(found: list[Finding[Contrast]]) -> str:
    """Return a sentence on the weakest method that any of these scores used, and any doubt that it leaves.

    The evidence is tentative if any score compares similar rows, and else approximate if any simulates
    knock-on effects. Otherwise the sentence only says that each row was rescored.
    """
    if not all(finding.detail.rescored for finding in found):
        return "The evidence is tentative: it compares similar rows, which may differ in unrecorded ways."
    if any(finding.detail.redrawn for finding in found):
        return "The result is approximate, because knock-on effects on other features are simulated."
    return "Every row was tested with both values."


def _without_leader(results: Results, scored: list[Finding]) -> Claim:
    """Return the claim for when none of the `scored` findings is clearly above zero.

    It quotes the score with the highest upper limit. If `scored` is empty, it says why there is no score.
    """
    words = results.words
    if not scored:
        text = "Each has too few rows, or a hidden confounder."
        if results.find(BOTH, withheld=True):
            text = f"Some scores are {WHY_WITHHELD}."
        return Claim("No tested feature has a score to show.", text, exhibits={BOTH: scores(results, BOTH)})
    highest = max(scored, key=lambda finding: finding.interval[1])
    limit = PERCENT.number(highest.high, PERCENT.decimals(highest))
    unscored = " Some features have no score." if len(scored) < len(overall(results)) else ""
    text = (
        f"{IF_THE_GRAPH}, {words.quoted(highest.feature)} flips {entry(highest, PERCENT).text} of the "
        f"decisions of {words.model(highest.model)}. The share could be as high as {limit}.{unscored} "
        f"{_trust(scored)}"
    )
    exhibits = {BOTH: scores(results, BOTH, highest.feature)}
    return Claim("No tested feature clearly flips decisions.", text, [highest], exhibits)
