"""Judge a gate on findings: it is passed, breached, undecided or unmatched."""

from collections.abc import Sequence
from typing import Literal

from auditfolio.findings import CROSS, FlatFinding, Stored, StoredFlatFinding, is_named_group
from auditfolio.gates import matching
from auditfolio.gates.acceptance import Acceptance
from auditfolio.gates.gate import Gate
from auditfolio.gates.matching import NOT_RUN, PlannedRuns
from auditfolio.gates.undecided import (
    is_beyond_unstated_minimum,
    is_blocking,
    is_open,
    lacks_interval,
    names_to_allow,
    undecided_findings,
)
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import NOT_APPLICABLE, STATUS

Status = Literal["passed", "breached", "undecided", "unmatched"]
# A domain, and one of its models or None for its table.
Subject = tuple[str | None, str | None]


class Waiver(Stored):
    """The findings that would keep a gate from passing, were it not for this acceptance."""

    acceptance: Acceptance
    breaches: list[StoredFlatFinding] = []
    undecided: list[StoredFlatFinding] = []


class GateResult(Stored):
    """The outcome of judging one gate. `unmatched` means that the gate selects nothing that was computed."""

    gate: Gate
    status: Status
    summary: str
    # The findings behind a status other than passed. Once stored, they hold only their addresses.
    breaches: list[StoredFlatFinding] = []
    undecided: list[StoredFlatFinding] = []
    # The value of `allow_undecided` with which an undecided gate would pass.
    passes_with: bool | list[str] | None = None
    waivers: list[Waiver] = []
    # The metrics that a gate that passed could not test.
    untested: list[str] = []


def evaluate(
    gate: Gate, findings: list[FlatFinding], due: PlannedRuns, accepted: Sequence[Acceptance] = ()
) -> GateResult:
    """Judge the gate on the findings. Those that an acceptance covers do not count against it.

    The acceptances' dates are not considered here: `without_lapsed` applies them to the result.
    """
    waivers = _Waivers(accepted)
    result = _judge(gate, findings, due, waivers)
    return result.model_copy(update={"waivers": waivers.used()})


def without_lapsed(result: GateResult, in_force: Sequence[Acceptance]) -> GateResult:
    """Return the result in which only these acceptances count, so that other waived findings count again."""
    lapsed = [waiver for waiver in result.waivers if waiver.acceptance not in in_force]
    if not lapsed:
        return result
    breaches = result.breaches + [finding for waiver in lapsed for finding in waiver.breaches]
    undecided = result.undecided + [finding for waiver in lapsed for finding in waiver.undecided]
    if breaches:
        result_now = _breached(result.gate, breaches)
    elif result.status == "unmatched":
        result_now = result
    else:
        result_now = _undecided(result.gate, undecided)
    kept = [waiver for waiver in result.waivers if waiver not in lapsed]
    return result_now.model_copy(update={"waivers": kept})


class _Waivers:
    """Sets aside the findings that acceptances cover, each under the acceptance that lasts longest."""

    def __init__(self, accepted: Sequence[Acceptance]) -> None:
        longest_first = sorted(accepted, key=lambda acceptance: acceptance.until, reverse=True)
        self._waivers = [Waiver(acceptance=acceptance) for acceptance in longest_first]

    def remaining(
        self, findings: list[FlatFinding], kind: Literal["breaches", "undecided"]
    ) -> list[FlatFinding]:
        """Return the findings that no acceptance covers, and record the others as waived."""
        remaining: list[FlatFinding] = []
        for finding in findings:
            waiver = next((waiver for waiver in self._waivers if waiver.acceptance.covers(finding)), None)
            (getattr(waiver, kind) if waiver else remaining).append(finding)
        return remaining

    def used(self) -> list[Waiver]:
        return [waiver for waiver in self._waivers if waiver.breaches or waiver.undecided]


def _judge(gate: Gate, findings: list[FlatFinding], due: PlannedRuns, waivers: _Waivers) -> GateResult:
    """Return the gate's result, apart from its waivers.

    Any breach makes it breached. It is unmatched if it is malformed, covers nothing in `due`, or has neither
    evidence nor an open finding for a model or table that it covers. It is undecided if `allow_undecided`
    does not accept an open finding, or, whatever that allows, if a difference meets a lone `max` only by
    being negative. Otherwise it passes. A malformed gate is unmatched even if a finding would breach it.
    """
    if gate.mistake:
        return GateResult(gate=gate, status="unmatched", summary=gate.mistake)
    of_analysis = [finding for finding in findings if finding.analysis == gate.analysis]
    breaches = sorted(filter(gate.is_breached_by, of_analysis), key=_clearest_first)
    if unaccepted := waivers.remaining(breaches, "breaches"):
        return _breached(gate, unaccepted)

    subjects = list(dict.fromkeys(matching.covered(gate, due)))
    if not subjects:
        return _unmatched(gate, "", matching.why_uncovered(gate, due))
    evidence = list(matching.evidence(gate, of_analysis))
    with_evidence = _subjects_with_evidence(gate, evidence, of_analysis)
    undecided = []
    for subject in subjects:
        of_subject = [finding for finding in of_analysis if _subject_of(finding) == subject]
        open_findings = undecided_findings(gate, of_subject)
        if subject not in with_evidence and not open_findings:
            domain, model = subject
            where = f" for {model or 'the table'} in {domain}"
            return _unmatched(gate, where, matching.why_no_evidence(gate, of_subject))
        undecided += [finding for finding in open_findings if not gate.is_breached_by(finding)]

    blocking = waivers.remaining([each for each in undecided if is_blocking(gate, each)], "undecided")
    if negative := [finding for finding in blocking if is_beyond_unstated_minimum(gate, finding)]:
        summary = (
            "a difference is larger than max, but negative. To limit its size, add min with the opposite "
            "value. To limit only one side, add a very low min"
        )
        return GateResult(gate=gate, status="undecided", summary=summary, undecided=negative)
    if blocking and all(lacks_interval(gate, item) and item.value is not None for item in blocking):
        summary = f"{gate.metric} has no confidence interval here. To judge the estimate, remove interval"
        return GateResult(gate=gate, status="undecided", summary=summary, undecided=blocking)
    if blocking:
        return _undecided(gate, blocking)
    allowed = [finding for finding in undecided if not is_blocking(gate, finding)]
    return _passed(gate, of_analysis, evidence, allowed)


def _breached(gate: Gate, breaches: list[FlatFinding]) -> GateResult:
    summary = f"findings that breach it: {len(breaches):,}"
    return GateResult(gate=gate, status="breached", summary=summary, breaches=breaches)


def _subject_of(finding: FlatFinding) -> Subject:
    return finding.domain, finding.model


def _subjects_with_evidence(
    gate: Gate, evidence: list[FlatFinding], findings: list[FlatFinding]
) -> set[Subject]:
    """Return the models and tables for which the gate has evidence.

    For a gate on a verdict, a model with a status finding also counts if its domain's table has evidence.
    """
    subjects = set(map(_subject_of, evidence))
    if gate.verdict:
        # Where nothing more can be asked of a model, the evidence on the table holds for it.
        statuses = [finding for finding in findings if finding.metric == STATUS.name]
        subjects |= {_subject_of(status) for status in statuses if (status.domain, None) in subjects}
    return subjects


def _passed(
    gate: Gate, findings: list[FlatFinding], evidence: list[FlatFinding], allowed: list[FlatFinding]
) -> GateResult:
    """Return the result of a gate that passes. `allowed` are those of `findings` that may be undecided.

    Its summary counts the evidence, the allowed findings and the other open secondary tests, omitting zeros.
    It ends with the metrics of any tests that could not be made.
    """
    metrics = [metric.name for metric in gate.metrics]
    tests = [finding for finding in findings if finding.metric in metrics and gate.selects(finding)]
    allowed_ids = set(map(id, allowed))
    open_secondary = [finding for finding in tests if finding.is_secondary and is_open(finding)]
    counts = {
        "findings checked": len(evidence),
        "undecided but allowed": len(allowed),
        "secondary tests that are inconclusive": sum(id(each) not in allowed_ids for each in open_secondary),
    }
    summary = "; ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
    if untested := dict.fromkeys(test.metric for test in tests if test.verdict == NOT_APPLICABLE.name):
        summary += f"; could not be tested: {', '.join(untested)}"
    return GateResult(gate=gate, status="passed", summary=summary, untested=list(untested))


def _unmatched(gate: Gate, where: str, reason: str) -> GateResult:
    """Return the result of a gate that selects nothing. `where` is "" or a phrase that names the model.

    Advice to correct the gate follows the `reason`, unless that is NOT_RUN.
    """
    summary = f"it matches no computed finding{where}. {reason}"
    if reason != NOT_RUN:
        summary += " Correct the gate, narrow it with domain or model, or remove it."
    return GateResult(gate=gate, status="unmatched", summary=summary)


def _undecided(gate: Gate, blocking: list[FlatFinding]) -> GateResult:
    """Return the result of a gate that these findings leave undecided.

    Its `passes_with` is the gate's own list plus the names that cover them, or True if no list would.
    """
    names = names_to_allow(blocking)
    allowed_already = gate.allow_undecided if isinstance(gate.allow_undecided, list) else []
    return GateResult(
        gate=gate,
        status="undecided",
        summary=f"findings that cannot rule out a gross fault: {len(blocking):,}",
        undecided=blocking,
        passes_with=True if names is None else [*allowed_already, *names],
    )


def _clearest_first(finding: FlatFinding) -> tuple[float, ...]:
    """Return a sort key for breaches, which puts shortfall metrics with a value first and ties the rest.

    Among those, named groups come first, then groups of one attribute, and then the lowest value.
    """
    metric = metric_of(finding.analysis, finding.metric)
    if not (metric and metric.is_shortfall and finding.value is not None):
        return (1,)
    is_unnamed = not is_named_group(finding.group or "")
    is_crossed = CROSS in (finding.feature or "")
    return 0, is_unnamed, is_crossed, finding.value
