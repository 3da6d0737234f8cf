"""The labels that show a verdict. Each repeats a finding, a status or a gate, and decides nothing."""

from collections.abc import Iterable
from typing import Any, Self

from auditfolio.findings import Finding
from auditfolio.gates import GateResult
from auditfolio.specs.registry import REPORTERS, verdict_of
from auditfolio.specs.spec import STATUS

GRAVEST_FIRST = ("problem", "open", "notice", "pass")
# What no installed spec explains must not look like a pass.
UNKNOWN_TONE = "open"
ACRONYMS = {"auc", "ks", "mae", "psi", "rmse"}


def metric_in_words(metric: str) -> str:
    return " ".join(word.upper() if word in ACRONYMS else word for word in metric.split("_"))


class Badge(str):
    """A verdict's name, with its tone, and the fields that say whose verdict it is."""

    tone: str
    source: dict[str, str]
    finding: Finding[Any] | None = None

    def __new__(cls, verdict: str, tone: str, **source: str | None) -> Self:
        self = super().__new__(cls, verdict)
        self.tone, self.source = tone, {name: value for name, value in source.items() if value}
        return self

    @property
    def about(self) -> str:
        return metric_in_words(self.source["metric"])


def badge(finding: Finding[Any]) -> Badge | None:
    """None for a finding without a verdict."""
    if finding.verdict is None:
        return None
    verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
    source = {name: getattr(finding, name) for name in ("domain", "model", "analysis", "metric")}
    made = Badge(finding.verdict, verdict.tone if verdict else UNKNOWN_TONE, **source)
    made.finding = finding
    return made


def is_problem(finding: Finding[Any]) -> bool:
    verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
    return verdict is not None and verdict.tone == "problem"


def gravest(findings: Iterable[Finding[Any]]) -> Badge | None:
    """Among verdicts of one tone, a judgement comes before one that says that none could be made."""

    def rank(finding: Finding[Any]) -> tuple[int, bool]:
        verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
        tone = verdict.tone if verdict else UNKNOWN_TONE
        return GRAVEST_FIRST.index(tone), not (verdict and verdict.is_judgement)

    judged = [finding for finding in findings if finding.verdict]
    return badge(min(judged, key=rank)) if judged else None


def problem_badges(findings: Iterable[Finding[Any]]) -> tuple[Badge, ...]:
    """One for each metric that has a problem."""
    by_metric = {finding.metric: badge(finding) for finding in findings if is_problem(finding)}
    return tuple(filter(None, by_metric.values()))


def status_badge(status: str, domain: str | None = None, analysis: str | None = None) -> Badge:
    """Why there is no result."""
    verdict = STATUS.verdict(status)
    tone = verdict.tone if verdict else UNKNOWN_TONE
    return Badge(status, tone, domain=domain, analysis=analysis, metric=STATUS.name)


def gate_badge(result: GateResult) -> Badge:
    tone = {"passed": "pass", "undecided": "open"}.get(result.status, "problem")
    return Badge(result.status, tone, gate=str(result.gate))


def as_badge(verdict: str) -> Badge:
    """A template override may give a bare word. It takes the tone that the specs give that word."""
    if isinstance(verdict, Badge):
        return verdict
    metrics = (metric for spec in REPORTERS.values() for metric in spec.by_name.values())
    known = next(filter(None, (metric.verdict(verdict) for metric in metrics)), None)
    return Badge(verdict, known.tone if known else UNKNOWN_TONE)
