"""The claims of every view, ranked and merged for the home page, the overviews and the model cards."""

from collections.abc import Iterator
from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder import view
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.sketches import Sketch, on_one_scale
from auditfolio.site_builder.components.weights import BROKEN, HARM
from auditfolio.site_builder.pages.scorecard import scorecard
from auditfolio.site_builder.results import Audit, Results
from auditfolio.specs.registry import ANALYSES
from auditfolio.specs.spec import FAILED, Topic


@dataclass(frozen=True)
class Placed:
    """A claim, with the results whose page shows it."""

    results: Results
    claim: Claim

    @property
    def domain(self) -> DomainCard:
        return self.results.words.domain

    @property
    def weight(self) -> float:
        """The claim's weight. A problem without one ranks as a harm."""
        return HARM if self.claim.weight is None else self.claim.weight

    @property
    def sketch(self) -> Sketch | None:
        return view.sketch(self.results, self.claim.finding) if self.claim.finding else None

    @property
    def remedies(self) -> list["Placed"]:
        """The claims of the domain's analyses that offer a remedy for this problem.

        Each analysis offers at most one. The list is empty if the claim quotes no finding.
        """
        finding = self.claim.finding
        if not finding:
            return []
        offers = ((sibling, view.remedy(sibling, finding)) for sibling in self.results.siblings.values())
        return [Placed(sibling, claim) for sibling, claim in offers if claim]


@dataclass(frozen=True)
class Card:
    """The problems that tell one story, the most severe first."""

    problems: list[Placed]

    @property
    def first(self) -> Placed:
        return self.problems[0]

    @property
    def remedies(self) -> list[Placed]:
        """The distinct remedies for its problems."""
        by_claim = {remedy.claim: remedy for problem in self.problems for remedy in problem.remedies}
        return list(by_claim.values())

    @property
    def actions(self) -> list[str]:
        """The distinct pieces of advice that its problems give, in order.

        Problems that are each about a group call for much the same advice, so only the first one's is kept.
        """
        by_kind: dict[str | None, str] = {}
        for claim in (problem.claim for problem in self.problems if problem.claim.action):
            is_about_group = bool(claim.finding and claim.finding.group)
            by_kind.setdefault(None if is_about_group else claim.action, claim.action)
        return list(dict.fromkeys(by_kind.values()))

    @property
    def action(self) -> str:
        """The first advice that its problems give, or ""."""
        return next(iter(self.actions), "")


def sketches_of(cards: list[Card]) -> list[Sketch | None]:
    """Return each card's sketch, on a scale that they share."""
    return on_one_scale([(card.first.domain.name, card.first.sketch) for card in cards])


@dataclass(frozen=True)
class Digest:
    """The claims of some domains, split by kind, each list in order of decreasing weight."""

    problems: list[Card]
    open_questions: list[Placed]
    # How well the models work, and whatever else describes them without finding a fault.
    performance: list[Placed]
    context: list[Placed]
    # The number of scorecard questions, and of those where no model has a problem but some has no answer.
    questions: int
    unanswered: int
    domains: list[DomainCard]

    @property
    def performance_sentences(self) -> str:
        """The text of each domain's first claim on performance, which its summary quotes."""
        by_domain: dict[str, str] = {}
        for placed in self.performance:
            by_domain.setdefault(placed.domain.name, placed.claim.sentences)
        return " ".join(by_domain.values())

    @property
    def sentences(self) -> str:
        """The text of the claims on performance and of the problems."""
        problems = [problem for card in self.problems for problem in card.problems]
        return " ".join(placed.claim.sentences for placed in self.performance + problems)


def digest(audits: list[Audit]) -> Digest:
    """Sort these domains' claims into problems, open questions, performance and context.

    A domain's problems with the same story share a card. Another claim is an open question if its badge is
    open or it weighs at least HARM. One without a weight is dropped, unless it is on performance. A claim on
    performance can also be a problem or an open question. Every list has the heaviest first. The digest also
    counts the scorecards' questions, and those with an open cell but no problem.
    """
    rows = [cells for audit in audits for _, cells in scorecard(*audit).rows]
    tones = [{cell.verdict.tone for cell in cells if cell.verdict} for cells in rows]
    unanswered = sum("open" in row and "problem" not in row for row in tones)
    found = Digest([], [], [], [], len(rows), unanswered, [domain for domain, _ in audits])
    cards: dict[object, Card] = {}
    for placed in sorted(_placed(audits), key=lambda placed: -placed.weight):
        claim = placed.claim
        if claim.is_performance:
            found.performance.append(placed)
        if claim.is_problem:
            story = (placed.domain.name, claim.story) if claim.story else claim
            cards.setdefault(story, Card([])).problems.append(placed)
        elif claim.weight is None:
            continue
        elif (claim.badge and claim.badge.tone == "open") or claim.weight >= HARM:
            found.open_questions.append(placed)
        elif not claim.is_performance:
            found.context.append(placed)
    found.problems.extend(cards.values())
    return found


def problems_of(model: str, audit: Audit) -> list[tuple[Placed, Finding]]:
    """Return each problem that a model or its table has, with the first finding that shows it for either.

    A problem without such a finding, such as a failed analysis, is left out. The problems keep the order of
    `digest`.
    """
    found = []
    for placed in (problem for card in digest([audit]).problems for problem in card.problems):
        own = [item for item in placed.claim.findings if item.model in (model, None) and is_problem(item)]
        if own:
            found.append((placed, own[0]))
    return found


def by_topic(analyses: dict[str, Results]) -> dict[Topic, list[Results]]:
    """Group the analyses that have a page by topic, leaving out empty topics.

    The topics come in the order of `Topic`, and each keeps the order of `analyses`.
    """
    found: dict[Topic, list[Results]] = {topic: [] for topic in Topic}
    for results in (results for results in analyses.values() if results.has_page):
        found[topic_of(results.analysis)].append(results)
    return {topic: listed for topic, listed in found.items() if listed}


def topic_of(analysis: str) -> Topic:
    """Return the analysis's topic, or OTHER if it is no longer installed."""
    return ANALYSES[analysis].topic if analysis in ANALYSES else Topic.OTHER


def _placed(audits: list[Audit]) -> Iterator[Placed]:
    """Yield the claims of these domains' analyses, and one for each reason why an analysis failed.

    Outputs after an analysis's first add only their problems.
    """
    for _, analyses in audits:
        for first in analyses.values():
            yield from (Placed(first, claim) for claim in (*_failures(first), *view.claims(first)))
            # The other classes add only their problems. Anything else would repeat for every class.
            for results in list(first.by_output.values())[1:]:
                yield from (Placed(results, claim) for claim in view.claims(results) if claim.is_problem)


def _failures(results: Results) -> Iterator[Claim]:
    """Yield a claim for each reason why the analysis failed for some models.

    Each has the weight BROKEN and the reason as its text, and no findings. Models that were skipped or not
    run give none.
    """
    title = view.method_of(results).title
    for (status, reason), models in results.gaps.items():
        if status == FAILED.name:
            yield Claim(
                f"{title} has no result for {results.words.models(models)}.",
                reason,
                weight=BROKEN,
                action="Fix the analysis that failed, and build the audit again.",
                status=status,
            )
