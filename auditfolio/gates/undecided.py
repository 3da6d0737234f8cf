"""The findings that leave a gate undecided, because they cannot rule out a gross fault.

The rule fails safe. Any open verdict, missing value or small sample counts against a pass, unless the
analysis has marked the finding as ruling out a gross fault, or as secondary.
"""

from collections.abc import Iterable

from auditfolio.findings import CROSS, FlatFinding, known_fields
from auditfolio.gates.gate import Gate
from auditfolio.gates.selector import SELECTORS
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.registry import metric_of, verdict_of
from auditfolio.specs.spec import MIN_ROWS, NOT_APPLICABLE, STATUS, Tone, Unit
from auditfolio.verdicts import VerdictName

DIFFERENCES = (Unit.SHARE_CHANGE, Unit.OUTPUT_CHANGE)


def undecided_findings(gate: Gate, findings: list[FlatFinding]) -> list[FlatFinding]:
    """Return the findings that keep the gate from passing, among its analysis's for one model or table.

    `allow_undecided` is not applied. For a limit, they include the classes that were too rare to analyse. A
    gate on an open verdict, such as inconclusive, has none.
    """
    if not gate.verdict:
        selected = [finding for finding in findings if gate.selects(finding)]
        open_findings = [finding for finding in selected if _leaves_limit_open(gate, finding)]
        return open_findings + _skipped_classes(gate, findings)
    if all(_tone(gate.analysis, metric.name, gate.verdict) == "open" for metric in gate.metrics):
        # Such a gate asks whether a question is open, which needs no further evidence.
        return []
    return list(filter(is_open, _required(_watched(gate, findings))))


def _required(watched: list[FlatFinding]) -> list[FlatFinding]:
    """Return the findings that must be decided: all that are not secondary, and some that are.

    A secondary test counts if its attribute has no primary test, so that one whose groups are all too small
    does not pass beside another. One of crossed attributes counts only if there is no primary test at all.
    """
    tested = {finding.feature for finding in watched if _is_primary_test(finding)}

    def is_required(finding: FlatFinding) -> bool:
        if not finding.is_secondary:
            return True
        if CROSS in (finding.feature or ""):
            return not tested
        return finding.feature not in tested

    return list(filter(is_required, watched))


def is_open(finding: FlatFinding) -> bool:
    """Whether the finding asks a question that applies, and cannot rule out a gross fault.

    `rules_out_gross_fault` decides if it is set. Otherwise an open or unknown verdict counts, except
    not_applicable. With no verdict, the finding is open if it has an interval and fewer than MIN_ROWS rows.
    """
    if finding.rules_out_gross_fault is not None:
        return not finding.rules_out_gross_fault
    if finding.verdict == NOT_APPLICABLE.name:
        return False
    if finding.verdict:
        return _tone(finding.analysis, finding.metric, finding.verdict) == "open"
    return finding.low is not None and finding.n is not None and finding.n < MIN_ROWS


def is_group_difference(finding: FlatFinding) -> bool:
    """Whether the finding's value is a signed difference between a group and its reference."""
    metric = metric_of(finding.analysis, finding.metric)
    return metric is not None and metric.unit in DIFFERENCES and finding.reference is not None


def is_blocking(gate: Gate, finding: FlatFinding) -> bool:
    """Whether one of the `undecided_findings` keeps the gate from passing, despite `allow_undecided`."""
    return is_beyond_unstated_minimum(gate, finding) or not is_allowed(gate, finding)


def is_beyond_unstated_minimum(gate: Gate, finding: FlatFinding) -> bool:
    """Whether a difference between groups is below `-max`, for a gate with a positive `max` and no `min`.

    Its sign depends on which group is the reference, and the gate's author may well have meant its size.
    """
    if not is_group_difference(finding) or gate.min is not None or gate.max is None or gate.max <= 0:
        return False
    return any(value < -gate.max for value in gate.judged_values(finding))


def lacks_interval(gate: Gate, finding: FlatFinding) -> bool:
    """Whether the gate limits an end of the confidence interval that the finding does not have."""
    lacks_low = gate.min is not None and finding.low is None
    lacks_high = gate.max is not None and finding.high is None
    return gate.interval and (lacks_low or lacks_high)


def names_of(finding: FlatFinding) -> list[str]:
    """Return the groups, class or period whose lack of data leaves the finding open. There may be none.

    They come from the first that is set of `groups_short_of_rows`, `group`, `output` and a textual `at`.
    """
    if finding.groups_short_of_rows:
        return list(finding.groups_short_of_rows)
    for name in (finding.group, finding.output):
        if name is not None:
            return [name]
    return [finding.at] if isinstance(finding.at, str) else []


def is_allowed(gate: Gate, finding: FlatFinding) -> bool:
    """Whether `allow_undecided` covers the finding. A boolean answers for every finding.

    A list must hold the finding's class, or all of its `names_of`, of which there must be some. Case is
    ignored, and to name a group also covers its crossings.
    """
    if isinstance(gate.allow_undecided, bool):
        return gate.allow_undecided
    allowed = {name.casefold() for name in gate.allow_undecided}

    def is_listed(name: str) -> bool:
        return not allowed.isdisjoint([name.casefold(), *name.casefold().split(CROSS)])

    names = names_of(finding)
    is_of_allowed_class = is_listed(finding.output) if finding.output else False
    return is_of_allowed_class or (bool(names) and all(map(is_listed, names)))


def names_to_allow(findings: Iterable[FlatFinding]) -> list[str] | None:
    """Return the list for `allow_undecided` that covers these findings, or None if only true would.

    A crossed group is left out if one of its parts is listed. The names are distinct, in order of first
    appearance. The result is None if any finding has no `names_of`.
    """
    names_by_finding = [names_of(finding) for finding in findings]
    if not all(names_by_finding):
        return None
    names = list(dict.fromkeys(name for group in names_by_finding for name in group))
    return [name for name in names if CROSS not in name or set(name.split(CROSS)).isdisjoint(names)]


def _tone(analysis: str | None, metric: str, verdict: VerdictName) -> Tone:
    """Return the verdict's tone, which is "open" if no installed spec declares the verdict."""
    known = verdict_of(analysis, metric, verdict)
    return known.tone if known else "open"


def _is_primary_test(finding: FlatFinding) -> bool:
    """Whether the finding is an applicable test that is not secondary.

    A finding about an attribute counts only if it compares one of its groups with another.
    """
    if finding.is_secondary or finding.verdict == NOT_APPLICABLE.name:
        return False
    return not finding.feature or finding.group not in (None, finding.reference)


def _watched(gate: Gate, findings: list[FlatFinding]) -> list[FlatFinding]:
    """Return the selected findings of the gate's metrics and of their witnesses.

    A witness tells what a search could have found. It need match only the selectors for which it has a value,
    apart from `metric`.
    """
    metrics = {metric.name for metric in gate.metrics}
    witnesses = {name for metric in gate.metrics for name in metric.witnesses}
    watched = []
    for finding in findings:
        if finding.metric in metrics and gate.selects(finding):
            watched.append(finding)
        elif finding.metric in witnesses:
            # A witness speaks for every feature or group, unless it names one.
            named = tuple(name for name in known_fields(finding, SELECTORS) if name != "metric")
            if gate.selects(finding, named):
                watched.append(finding)
    return watched


def _leaves_limit_open(gate: Gate, finding: FlatFinding) -> bool:
    """Whether a finding that does not breach the gate's `min` or `max` is too uncertain to pass it.

    A not_applicable finding is so only if `is_open`. Any other is so if it has no value, has rows set aside,
    lacks an end of the interval that the gate limits, or `is_beyond_unstated_minimum`.
    If its whole interval complies and its n is not below MIN_PEOPLE, only a `rules_out_gross_fault` of False
    leaves it open. Otherwise `is_open` decides.
    """
    if finding.verdict == NOT_APPLICABLE.name:
        return is_open(finding)
    is_inexact = finding.set_aside or finding.reference_set_aside
    if finding.value is None or is_inexact:
        return True
    if is_beyond_unstated_minimum(gate, finding) or lacks_interval(gate, finding):
        return True
    ends = [finding.low, finding.high]
    interval_complies = all(end is not None and gate.admits(end) for end in ends)
    has_enough_people = finding.n is None or finding.n >= MIN_PEOPLE
    if interval_complies and has_enough_people:
        return finding.rules_out_gross_fault is False
    return is_open(finding)


def _skipped_classes(gate: Gate, findings: list[FlatFinding]) -> list[FlatFinding]:
    """Return the status of each class that a limit selects, but that was too rare to be analysed.

    There are none unless the gate's metric is reported by class.
    """
    if not any(finding.output and finding.metric == gate.metric for finding in findings):
        return []
    fields = ("domain", "model", "output")
    statuses = (finding for finding in findings if finding.metric == STATUS.name)
    return [status for status in statuses if status.output and gate.selects(status, fields)]
