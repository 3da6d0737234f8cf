"""Badges: the labels that show the verdict of a finding, a status or a gate. They judge nothing."""

from collections.abc import Iterable
from typing import Any, Self

from auditfolio.findings import Finding
from auditfolio.gates import GateResult
from auditfolio.specs.registry import REPORTERS, verdict_of
from auditfolio.specs.spec import STATUS
from auditfolio.verdicts import VerdictName

GRAVEST_FIRST = ("problem", "open", "notice", "pass")
# A verdict that no installed spec defines must not look like a pass.
UNKNOWN_TONE = "open"
ACRONYMS = {"auc", "ks", "mae", "psi", "rmse"}
# The field's term for each metric whose name is not that term.
METRIC_NAMES = {
    "true_positive_rate": "sensitivity",
    "true_positive_rate_difference": "sensitivity difference",
    "precision": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "brier_difference": "Brier score difference",
    "new_stratum_auc": "AUC in a new stratum",
    "r2": "R²",
    "group_fairness": "demographic parity difference",
    "adjusted_difference": "conditional demographic parity difference",
    "conditional_frequencies": "calibration within groups",
    "causal_discrimination": "counterfactual flip rate",
    "auc_lead": "AUC lead over cross-validation",
}


def metric_term(metric: str) -> str:
    """Return the field's term for a metric, or else its name in words."""
    return METRIC_NAMES.get(metric) or metric_in_words(metric)


def metric_in_words(metric: str) -> str:
    """Return a metric's name with spaces for underscores, and acronyms in capitals."""
    return " ".join(word.upper() if word in ACRONYMS else word for word in metric.split("_"))


class Badge(str):
    """A verdict's name, as a string with a `tone` (see GRAVEST_FIRST) and the fields of its `source`."""

    tone: str
    source: dict[str, str]
    finding: Finding[Any] | None = None

    def __new__(cls, verdict: str, tone: str, **source: str | None) -> Self:
        """Return the verdict's name as a badge, whose `source` keeps only the fields that are not empty."""
        self = super().__new__(cls, verdict)
        self.tone = tone
        self.source = {name: value for name, value in source.items() if value}
        return self

    @property
    def about(self) -> str:
        """The name of the badge's metric, in words."""
        return metric_in_words(self.source["metric"])


def badge(finding: Finding[Any]) -> Badge | None:
    """Return the badge of the finding's verdict, or None if it has no verdict.

    The badge keeps the finding. A verdict that no installed spec declares has the tone UNKNOWN_TONE.
    """
    if finding.verdict is None:
        return None
    verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
    source = {name: getattr(finding, name) for name in ("domain", "model", "analysis", "metric")}
    made = Badge(finding.verdict, verdict.tone if verdict else UNKNOWN_TONE, **source)
    made.finding = finding
    return made


def verdict_name(shown: Badge | None) -> VerdictName | None:
    """Return the verdict of the badge's finding, or None without one. Unlike a Badge, mypy can check it."""
    return shown.finding.verdict if shown and shown.finding else None


def is_problem(finding: Finding[Any]) -> bool:
    """Whether its verdict has the tone `problem`. One that no installed spec declares does not."""
    verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
    return verdict is not None and verdict.tone == "problem"


def gravest(findings: Iterable[Finding[Any]]) -> Badge | None:
    """Return the badge of the most severe verdict, or None if no finding has one.

    Within a tone, a judgement outranks a verdict that says that none could be made.
    """

    def rank(finding: Finding[Any]) -> tuple[int, bool]:
        verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
        tone = verdict.tone if verdict else UNKNOWN_TONE
        return GRAVEST_FIRST.index(tone), not (verdict and verdict.is_judgement)

    with_verdict = [finding for finding in findings if finding.verdict]
    return badge(min(with_verdict, key=rank)) if with_verdict else None


def problem_badges(findings: Iterable[Finding[Any]]) -> tuple[Badge, ...]:
    """Return a badge for each metric that has a problem, from the last such finding."""
    by_metric = {finding.metric: badge(finding) for finding in findings if is_problem(finding)}
    return tuple(filter(None, by_metric.values()))


def status_badge(status: str, domain: str | None = None, analysis: str | None = None) -> Badge:
    """Return the badge that says why there is no result, such as "failed" or "not_tested".

    An unknown status has the tone UNKNOWN_TONE.
    """
    verdict = STATUS.verdict(status)
    tone = verdict.tone if verdict else UNKNOWN_TONE
    return Badge(status, tone, domain=domain, analysis=analysis, metric=STATUS.name)


def gate_badge(result: GateResult) -> Badge:
    """Return the badge of a gate's status. Any status but passed or undecided shows as a problem."""
    tone = {"passed": "pass", "undecided": "open"}.get(result.status, "problem")
    return Badge(result.status, tone, gate=str(result.gate))


def as_badge(verdict: str) -> Badge:
    """Return a Badge as it is. A bare verdict name, as from a template override, takes the specs' tone.

    That is the tone in the first metric that declares it, or UNKNOWN_TONE if none does.
    """
    if isinstance(verdict, Badge):
        return verdict
    metrics = (metric for spec in REPORTERS.values() for metric in spec.by_name.values())
    known = next(filter(None, (metric.verdict(verdict) for metric in metrics)), None)
    return Badge(verdict, known.tone if known else UNKNOWN_TONE)
