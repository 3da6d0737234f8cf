"""What may be said of a gate in public: on the site, in findings.json and in a log.

A gate is judged on exact figures, but is reported only with the sentences of the published findings.
"""

import json
from collections.abc import Iterable
from datetime import date

from auditfolio.findings import ADDRESS, FlatFinding, known_fields
from auditfolio.gates.acceptance import AcceptanceResult
from auditfolio.gates.evaluation import GateResult, Waiver, evaluate
from auditfolio.gates.matching import PlannedRuns
from auditfolio.specs.registry import REPORTERS, verdict_of
from auditfolio.specs.spec import FAILED, STATUS

# These fields of an address come from the study and the specs, and never from the table.
SAFE_FIELDS = ("domain", "model", "analysis", "metric")
# How many undecided findings are quoted. The rest are only counted.
MAX_UNDECIDED = 5
NO_FIGURE_TO_JUDGE = "To pass, each figure that the gate selects needs a value that is based on enough rows."


class Published:
    """The published findings, by their addresses."""

    def __init__(self, findings: Iterable[FlatFinding]) -> None:
        """Index the findings. Of several with one address, the first is kept."""
        self._by_address: dict[tuple[object, ...], FlatFinding] = {}
        for finding in findings:
            self._by_address.setdefault(finding.address, finding)

    def counterpart(self, finding: FlatFinding) -> FlatFinding | None:
        """Return the published finding at this address, or None if none is or this one is `unpublished`."""
        return None if finding.unpublished else self._by_address.get(finding.address)


def redacted(result: GateResult, published: Published) -> GateResult:
    """Return the result with each finding cut down to its address, so that it may be published.

    If an accepted breach is hidden, so are the undecided small groups, as it could be found by elimination.
    """

    def addresses(findings: list[FlatFinding], hides_small: bool) -> list[FlatFinding]:
        return [_address_only(finding, published, hides_small) for finding in findings]

    waived = addresses([finding for waiver in result.waivers for finding in waiver.breaches], True)
    has_hidden = any(finding.unpublished for finding in waived)

    def redacted_lists(holder: GateResult | Waiver) -> dict[str, object]:
        return {
            "breaches": addresses(holder.breaches, True),
            "undecided": addresses(holder.undecided, has_hidden),
        }

    waivers = [waiver.model_copy(update=redacted_lists(waiver)) for waiver in result.waivers]
    passes_with = True if has_hidden and result.passes_with else result.passes_with
    return result.model_copy(update=redacted_lists(result) | {"waivers": waivers, "passes_with": passes_with})


def redacted_acceptance(result: AcceptanceResult, published: Published) -> AcceptanceResult:
    """Return the result with each finding cut down to its address, so that it may be published."""
    return AcceptanceResult(
        acceptance=result.acceptance,
        covered=[_address_only(finding, published, hides_small=True) for finding in result.covered],
        exceeded=[_address_only(finding, published, hides_small=True) for finding in result.exceeded],
    )


def _address_only(finding: FlatFinding, published: Published, hides_small: bool) -> FlatFinding:
    """Return the finding's address, or only its SAFE_FIELDS, marked `unpublished`, if that must stay private.

    It must if the finding has no published counterpart, or if `hides_small` and its group is too small for
    its value to be published.
    """
    shown = published.counterpart(finding)
    # To say that a few people breach a limit would tell of their outcomes.
    is_of_few_people = shown is not None and shown.value is None and not shown.withheld
    hides_group = hides_small and is_of_few_people and finding.value is not None
    if shown is None or hides_group:
        return FlatFinding(known_fields(finding, SAFE_FIELDS)).updated(unpublished=True)
    return FlatFinding(known_fields(finding, ADDRESS))


def summary_of(result: GateResult) -> str:
    """Return the result's summary, with the number of findings that are accepted, if there are any."""
    count = sum(len(waiver.breaches) + len(waiver.undecided) for waiver in result.waivers)
    return f"{result.summary}; accepted findings: {count:,}" if count else result.summary


def acceptance_status(result: AcceptanceResult, today: date) -> str:
    """Return a sentence on whether the acceptance counts on this day, and if not, why."""
    until = result.acceptance.until
    return {
        "in force": f"It counts until {until}.",
        "expired": f"It expired after {until}, and no longer counts.",
        "exceeded": "It does not count for the findings that are beyond its limits.",
        "unmatched": "It matches no finding that needs accepting. Correct it or remove it.",
    }[result.state(today)]


def acceptance_lines(result: AcceptanceResult, published: Published) -> list[str]:
    """Return the distinct sentences of the findings that the acceptance matches, any exceeded ones first.

    The open questions that it covers are only counted, in a last sentence.
    """

    def sentence(finding: FlatFinding) -> str:
        shown = published.counterpart(finding)
        return str(shown.text) if shown else f"{_unpublished(finding)} is not published."

    def is_open_question(finding: FlatFinding) -> bool:
        shown = published.counterpart(finding)
        verdict = shown and verdict_of(shown.analysis, shown.metric, shown.verdict)
        return bool(verdict and verdict.tone == "open")

    lines = [f"Beyond its limits: {sentence(finding)}" for finding in result.exceeded]
    lines += [sentence(finding) for finding in result.covered if not is_open_question(finding)]
    if open_questions := sum(map(is_open_question, result.covered)):
        lines.append(f"Tests that it covers and that could not be decided: {open_questions:,}.")
    return list(dict.fromkeys(lines))


def _unpublished(finding: FlatFinding) -> str:
    return f"A figure of {finding.metric} for {finding.model or 'the table'}"


def with_failed_pages(result: GateResult, findings: list[FlatFinding], due: PlannedRuns) -> GateResult:
    """Return the result, or a breach if a page of the gate's analysis failed after the gate was judged.

    A result that is already breached is returned unchanged.
    """
    failures = [item for item in findings if item.metric == STATUS.name and item.verdict == FAILED.name]
    on_failures = evaluate(result.gate, failures, due)
    return on_failures if on_failures.status == "breached" and result.status != "breached" else result


def finding_lines(result: GateResult, published: Published) -> list[tuple[str | None, str]]:
    """Return the domain and a sentence for each breach or, with none, for the undecided findings.

    Only the first MAX_UNDECIDED of those are used. Repeated lines are dropped.
    """
    findings = result.breaches or result.undecided[:MAX_UNDECIDED]
    lines = ((finding.domain, _sentence(result, finding, published)) for finding in findings)
    return list(dict.fromkeys(lines))


def advice(result: GateResult) -> list[str]:
    """Return two sentences: what evidence is missing, and the `allow_undecided` that accepts its absence.

    The list is empty unless that setting would make the gate pass.
    """
    if result.passes_with is None:
        return []
    gate = result.gate
    needed = REPORTERS[gate.analysis].evidence_needed if gate.verdict else NO_FIGURE_TO_JUDGE
    setting = json.dumps(result.passes_with, ensure_ascii=False)
    return [needed, f"To let the gate pass without that evidence, add to it: allow_undecided: {setting}"]


def _sentence(result: GateResult, finding: FlatFinding, published: Published) -> str:
    """Return the published sentence for a finding behind the result, or one without figures if none is.

    If a limit is breached and the published figure is withheld or inexact, it adds that the exact one is
    beyond the limit. It also explains a breach that the rounded estimate does not show.
    """
    shown = published.counterpart(finding)
    is_breach = result.status == "breached"
    if shown is None:
        outcome = "breaches the gate" if is_breach else "cannot be tested"
        return f"{_unpublished(finding)} {outcome}. It is not published; see the private folder."
    text = str(shown.text)
    is_inexact = shown.withheld or shown.set_aside or shown.reference_set_aside
    if is_breach and is_inexact and not result.gate.verdict:
        return f"{text} The exact figure, which is in the private folder, is beyond the limit."
    if not is_breach or result.gate.verdict or shown.value is None:
        return text
    if result.gate.interval and result.gate.admits(shown.value):
        return f"{text} Its interval reaches beyond the limit."
    if result.gate.admits(round(shown.value, 2)):
        return f"{text} Before rounding, it is {shown.value:.4f}."
    return text
