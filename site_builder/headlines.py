"""The few findings that matter most, ranked by their kind, their size and how many models share them."""

from collections.abc import Iterator
from dataclasses import dataclass

from auditfolio.artifacts import DomainCard
from auditfolio.findings import Finding
from auditfolio.site_builder.methods import method
from auditfolio.site_builder.results import ANY, Results, grouped, size
from auditfolio.site_builder.sentences import (
    ale,
    baselines,
    errors,
    fairness,
    performance,
    permutation_importance,
    recourse,
    robustness,
    shortcuts,
    slices,
)

# A finding's weight starts here. What makes the rest moot comes first, and plain description last.
BROKEN, LEAK, HARM, DOUBT, CONTEXT = 4.0, 3.0, 2.0, 1.0, 0.0


@dataclass(frozen=True)
class Headline:
    weight: float
    kind: str
    text: str


@dataclass(frozen=True)
class Placed:
    domain: DomainCard
    analysis: str
    headline: Headline


def headlines(domain: DomainCard, analyses: dict[str, Results], most: int) -> list[Placed]:
    found = [Placed(domain, name, item) for name, results in analyses.items() for item in _of(results)]
    return sorted(found, key=lambda placed: -placed.headline.weight)[:most]


def across(audits: list[tuple[DomainCard, dict[str, Results]]], most: int) -> list[Placed]:
    """Each domain has its say, and no failure is left out."""
    each = [headlines(domain, analyses, 100) for domain, analyses in audits]
    share = max(1, most // len(audits)) if audits else 0
    found = [
        placed
        for own in each
        for rank, placed in enumerate(own)
        if rank < share or placed.headline.weight >= BROKEN
    ]
    return sorted(found, key=lambda placed: -placed.headline.weight)


def _certain(group: list[Finding], results: Results, against: float = 0) -> float:
    """From 0 to 1: how far the intervals keep from `against`, and the share of the models that show it."""
    gaps = [
        max(0, (item.low or 0) - against, against - (against if item.high is None else item.high))
        for item in group
    ]
    return min(1, 3 * sum(gaps) / len(gaps)) / 2 + len(group) / max(1, len(results.models)) * 0.49


def _of(results: Results) -> Iterator[Headline]:
    words, name = results.words, results.analysis
    for (status, reason), models in results.gaps.items():
        if status == "failed":
            yield Headline(
                BROKEN, "failed", f"{method(name).title} has no result for {words.models(models)}. {reason}"
            )
    if not results.has_findings:
        return
    match name:
        case "performance":
            for finding in performance.alarms(results):
                yield Headline(BROKEN + 1, "suspect", performance.describe(finding, words))
            poor = any((auc.low or 0) <= 0.5 for auc in results.find("auc", value=ANY))
            yield Headline(
                LEAK if poor else DOUBT + 0.5,
                "suspect" if poor else "",
                performance.ranking(results) + results.left_out,
            )
        case "fairness":
            yield from _disparities(results)
        case "shortcuts":
            for finding in results.find("leak")[:2]:
                yield Headline(LEAK, "suspect", shortcuts.describe(finding, words))
            for group in grouped(results.find("proxy"), lambda item: item.detail["attribute"]).values():
                strongest = max(group, key=size)
                yield Headline(
                    DOUBT + (strongest.low or 0) - 0.5, "proxy", shortcuts.describe(strongest, words)
                )
        case "slices":
            if excesses := [item.detail["overall_excess"] for item in slices.overconfident(results)]:
                yield Headline(DOUBT + 0.5 + min(1, 3 * max(excesses)), "weak", slices.overall(results))
            for group in slices.weak(results)[:1]:
                yield Headline(
                    HARM - 0.2 + _certain(group, results, group[0].detail["expected"]),
                    "weak",
                    slices.state(results, group),
                )
        case "ale":
            for group in ale.contradictions(results)[:1]:
                yield Headline(
                    (CONTEXT if ale.is_a_dip(group) else DOUBT) + _certain(group, results),
                    "contradicted",
                    ale.contradiction(results, group),
                )
        case "robustness":
            for finding in sorted(results.find("drift", verdict="drifted"), key=size)[-1:]:
                yield Headline(
                    DOUBT + _certain([finding], results, 0.5), "drifted", robustness.describe(finding, words)
                )
        case "baselines" if results.find("auc_gain"):
            yield Headline(DOUBT + 0.4, "", baselines.answer(results))
        case "errors":
            for asked in errors.questions(results):
                if clear := [finding for finding in asked if finding.verdict in ("raises", "lowers")]:
                    text = f"{errors.conclude(results, asked)} {errors.proviso(results)}"
                    yield Headline(CONTEXT + _certain(clear, results), "", text)
        case "permutation_importance":
            yield Headline(DOUBT, "", permutation_importance.answer(results))
        case "recourse":
            stuck = 1 - min((item.high or 1 for item in results.find("coverage", group=None)), default=1)
            yield Headline(CONTEXT + 1.5 * stuck, "", recourse.answer(results) + results.left_out)


def _disparities(results: Results) -> Iterator[Headline]:
    """One for each attribute. A crossing speaks only where no attribute does alone."""
    firsts = {group[0].feature: group for group in reversed(fairness.disparities(results))}
    single = {name: group for name, group in firsts.items() if name in results.words.columns}
    for group in (single or firsts).values():
        against = 1 if group[0].metric == "impact_ratio" else 0
        yield Headline(HARM + _certain(group, results, against), "disparity", fairness.state(results, group))
    if not firsts:
        yield Headline(DOUBT + 0.45, "", fairness.answer(results) + results.left_out)
