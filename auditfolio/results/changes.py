"""What changed between two audits, and which changes matter. `diff` and the site's history both ask here."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

from auditfolio.findings import CROSS, FlatFinding
from auditfolio.results.regions import with_new_region_numbers
from auditfolio.specs.registry import REPORTERS, metric_of, verdict_of
from auditfolio.specs.spec import DATA, Lead, Tone

Kind = Literal["reset", "moved", "appeared", "gone", "cleared"]
# What matches a finding across two audits: see `by_address`.
Key = tuple[str, int]

ALPHA = 0.05
# A change below this fraction of a large one (`Lead.large`) is not reported, however significant.
NOTABLE = 0.1
# On the same rows, a change of this fraction of a large one (0.02 of AUC) is tested as a paired difference.
SIZEABLE = 0.13
# The standard error of a paired difference over that of independent samples, at a correlation of one half.
# The findings do not hold the true correlation, which is usually higher.
PAIRED_NOISE = 0.5**0.5
# A setting with at most this many significant digits was chosen by a person. One with more was fitted.
HAND_PICKED_DIGITS = 4
# A fitted setting may vary by this fraction of itself without being reported.
FITTED_TOLERANCE = 0.1
# A significant move has a weight from 1 to 3, by its size. These weights rank the other kinds among them.
COMES_FIRST_WEIGHT = 5.0
RESET_WEIGHT = 4.0
APPEARED_WEIGHT = 2.0
GONE_WEIGHT = 0.5
# Added to a weight, so that overall figures rank above a group's, and those above the crossed groups'.
OVERALL_BONUS = 0.5
CROSSED_PENALTY = -1.0


@dataclass(frozen=True)
class Change:
    """One change between two audits. A higher `weight` is more important.

    A setting was `reset`, or a leading figure has `moved`. Or a problem has `appeared`, is `cleared` by a
    pass, or is `gone` without one.
    """

    kind: Kind
    # For a problem, the other audit's side is the finding at the same address, or None.
    old: FlatFinding | None
    new: FlatFinding | None
    weight: float
    # Further changes on the same subject: of other models, groups or measures.
    similar: int = 0
    on_same_rows: bool = False

    @property
    def finding(self) -> FlatFinding:
        """The new finding, or the old one if there is no new one."""
        finding = self.new or self.old
        assert finding
        return finding


def by_address(findings: Iterable[FlatFinding]) -> dict[Key, FlatFinding]:
    """Return the findings under keys that match across two audits.

    A key is the address with the metric's `keys`, and a count from 1 that tells repeats apart. If the
    metric's `at` moves with the scores, it is left out, so those findings match by their order.
    """
    seen: Counter[str] = Counter()
    found = {}
    for finding in findings:
        metric = metric_of(finding.analysis, finding.metric)
        comparable = finding.updated(at=None) if metric and metric.at_moves else finding
        details = [finding.record.get(name) for name in metric.keys] if metric else []
        address = repr([*comparable.address, *details])
        seen[address] += 1
        found[address, seen[address]] = finding
    return found


def difference_over_margin(old: FlatFinding, new: FlatFinding) -> float | None:
    """Return the absolute difference over its margin of error, or None if a value or interval is missing.

    The margin combines the facing halves of the two intervals in quadrature, as for independent samples, so a
    result over 1 is significant at their level. With no margin, it is infinite, or 0 for equal values.
    """
    if old.value is None or new.value is None or None in (old.low, old.high, new.low, new.high):
        return None
    lower, upper = (old, new) if old.value <= new.value else (new, old)
    assert lower.high is not None and upper.low is not None
    noise = math.hypot(lower.high - lower.figure, upper.figure - upper.low)
    change = upper.figure - lower.figure
    if noise:
        return change / noise
    return math.inf if change else 0


def tone_of(finding: FlatFinding) -> Tone | None:
    """Return the tone of the finding's verdict, or None if it has no known verdict."""
    verdict = verdict_of(finding.analysis, finding.metric, finding.verdict)
    return verdict.tone if verdict else None


def lead_of(finding: FlatFinding) -> Lead | None:
    """Return the Lead that tracks the finding's metric, if any. A curve's point or a row never has one."""
    spec = REPORTERS.get(finding.analysis or "")
    if not spec or finding.at is not None or finding.row:
        return None
    return next((lead for lead in spec.leads if lead.metric == finding.metric), None)


def as_reported(finding: FlatFinding) -> FlatFinding:
    """Return the finding itself or, for a complement lead, a copy with 1 minus its value and interval."""
    if not ((lead := lead_of(finding)) and lead.is_complement):
        return finding
    value, low, high = (
        None if end is None else 1 - end for end in (finding.value, finding.high, finding.low)
    )
    return finding.updated(value=value, low=low, high=high)


def with_same_rows(old: list[FlatFinding], new: list[FlatFinding]) -> set[str]:
    """Return the domains whose two audits seem to use the same rows.

    They have as many held-out rows and the same outcome rates or mean or, with no outcome, groups of the same
    sizes. An equal number of rows alone is not enough.
    """

    def row_counts(findings: list[FlatFinding]) -> dict[str, dict[object, object]]:
        """Return, for each domain, the counts and rates that identify its rows."""
        totals: dict[str, dict[object, object]] = {}
        groups: dict[str, dict[object, object]] = {}
        for item in filter(lead_of, findings):
            domain = item.domain or ""
            if item.analysis == DATA.name:
                totals.setdefault(domain, {})[item.metric, item.output] = item.value
            elif item.group and item.n:
                groups.setdefault(domain, {})[item.metric, item.feature, item.group] = item.n
        return {name: own if len(own) > 1 else own | groups.get(name, {}) for name, own in totals.items()}

    before = row_counts(old)
    return {domain for domain, own in row_counts(new).items() if len(own) > 1 and own == before.get(domain)}


def is_problem(finding: FlatFinding) -> bool:
    """Whether the finding's verdict is a problem of a model or table, and not of a single row."""
    return tone_of(finding) == "problem" and not finding.row


def are_comparable(old: FlatFinding, new: FlatFinding) -> bool:
    """Whether both findings have a value, and the same reference group."""
    return old.value is not None and new.value is not None and old.reference == new.reference


def with_new_model_names(old: list[FlatFinding], models: dict[str, list[str]]) -> list[FlatFinding]:
    """Return the old findings, renamed to the new model wherever a domain has one model in both audits.

    `models` lists the new audit's models by domain. A renamed finding keeps its old model under `was`.
    """
    old_models = models_in(old)
    successors = {
        name: now[0] for name, now in models.items() if len(now) == len(old_models.get(name, ())) == 1
    }
    renamed = []
    for finding in old:
        model = finding.model
        successor = successors.get(finding.domain or "", model)
        is_renamed = model and successor != model
        renamed.append(finding.updated(model=successor, was=model) if is_renamed else finding)
    return renamed


def models_in(findings: list[FlatFinding]) -> dict[str, list[str]]:
    """Return the names of each domain's models, in order of first appearance.

    A domain with only findings about its table has an empty list.
    """
    found: dict[str, list[str]] = {}
    for domain, model in dict.fromkeys(((item.domain or ""), item.model) for item in findings):
        models = found.setdefault(domain, [])
        if model:
            models.append(model)
    return found


def leading_changes(old: list[FlatFinding], new: list[FlatFinding]) -> list[Change]:
    """Return one change for each subject, ordered by the subjects' highest weights.

    A subject is a column's groups, a metric that moved, or else the remaining problems, within one domain and
    analysis. Its heaviest change stands for it and counts the rest in `similar`, but a cleared problem gives
    way to one that appeared or is gone. Of `old`, only the leading figures and the problems are read. The
    heaviest subject comes first. Each change also says, in `on_same_rows`, whether its domain seems to use
    the same rows in both audits.
    """
    subjects: dict[tuple[object, ...], list[Change]] = {}
    old = with_new_region_numbers(old, new)
    same_rows = with_same_rows(old, new)
    for change in sorted(_changes(old, new, same_rows), key=lambda change: -change.weight):
        finding = change.finding
        topic = finding.domain, finding.analysis
        # The group differences of one column are one subject. A crossed column joins one of its parts.
        column = (finding.feature or "") if finding.group else ""
        own_subject = column or (finding.metric if change.kind in ("reset", "moved") else "")
        subject = next(
            (part for part in column.split(CROSS) if part and (topic, part) in subjects), own_subject
        )
        subjects.setdefault((topic, subject), []).append(change)
    leaders = []
    for changes in subjects.values():
        # A subject is called cleared only if none of its problems has appeared or is in doubt.
        unsolved = [change for change in changes if change.kind in ("appeared", "gone")]
        first = unsolved[0] if unsolved and changes[0].kind == "cleared" else changes[0]
        leaders.append(
            replace(first, similar=len(changes) - 1, on_same_rows=first.finding.domain in same_rows)
        )
    return leaders


def _problem_subject(finding: FlatFinding) -> tuple[object, ...]:
    """Return what the problems of one model with one feature have in common."""
    return finding.domain, finding.model, finding.analysis, finding.feature


def _changes(old: list[FlatFinding], new: list[FlatFinding], same_rows: set[str]) -> Iterator[Change]:
    """Yield every reset setting, every problem that came or went, and every other significant move.

    A problem that went is "cleared" if it now passes, and else "gone". It is left out while the model has
    another problem of that analysis with the same feature. Only leading figures with the same reference group
    in both audits can be reset or move. They are yielded in that order, and a problem that came or went is
    not yielded again as a move.
    """
    before = by_address(filter(lead_of, old))
    after = by_address(new)
    old_problems = by_address(filter(is_problem, old))
    new_problems = by_address(filter(is_problem, new))
    pairs = {
        address: (earlier, after[address])
        for address, earlier in before.items()
        if address in after and are_comparable(earlier, after[address])
    }
    moves = dict(_moves(pairs, same_rows))
    yield from _resets(pairs.values(), moves.values())
    for address, finding in new_problems.items():
        if address not in old_problems:
            metric = metric_of(finding.analysis, finding.metric)
            weight = (
                COMES_FIRST_WEIGHT
                if metric and metric.comes_first
                else APPEARED_WEIGHT + _scope_bonus(finding)
            )
            move = moves.pop(address, None)
            yield Change("appeared", before.get(address), finding, max(weight, move.weight if move else 0))
    standing = set(map(_problem_subject, new_problems.values()))
    for address, finding in old_problems.items():
        # While the model has another problem with the same feature, the loss of one is no news.
        if address not in new_problems and _problem_subject(finding) not in standing:
            move = moves.pop(address, None)
            now = after.get(address)
            weight = move.weight if move else GONE_WEIGHT + _scope_bonus(finding)
            yield Change("cleared" if now and tone_of(now) == "pass" else "gone", finding, now, weight)
    yield from moves.values()


def _resets(pairs: Iterable[tuple[FlatFinding, FlatFinding]], moves: Iterable[Change]) -> Iterator[Change]:
    """Yield a "reset" Change for each pair that is a setting and whose value changed.

    Unless both values are hand-picked, the relative change must exceed FITTED_TOLERANCE, and the model must
    have one of `moves`.
    """
    moved = {(move.finding.domain, move.finding.model) for move in moves}
    for old, new in pairs:
        lead = lead_of(new)
        values = (old.figure, new.figure)
        if not (lead and lead.is_setting) or math.isclose(*values):
            continue
        is_far = not math.isclose(*values, rel_tol=FITTED_TOLERANCE)
        if all(map(is_hand_picked, values)) or (is_far and (new.domain, new.model) in moved):
            yield Change("reset", old, new, RESET_WEIGHT)


def is_hand_picked(setting: float) -> bool:
    """Whether the setting has so few significant digits that a person probably chose it."""
    return math.isclose(setting, float(f"{setting:.{HAND_PICKED_DIGITS}g}"))


def _moves(
    pairs: dict[Key, tuple[FlatFinding, FlatFinding]], same_rows: set[str]
) -> Iterator[tuple[Key, Change]]:
    """Yield the key and Change of each figure that moved significantly, and by a notable amount.

    The tests of one analysis share a Bonferroni correction. They assume independent samples, which is far too
    strict for the domains in `same_rows`. There, a sizeable move is tested without correction as a paired
    difference; a group's figure, which a few decisions can swing, must still exceed its unpaired margin. A
    move's weight grows with its size, up to the lead's `large`, plus `_scope_bonus`. A figure without an
    interval never moves.
    """
    n_comparisons = Counter(new.analysis for _, new in pairs.values())
    normal = NormalDist()
    for address, (old, new) in pairs.items():
        lead = lead_of(new)
        alpha = ALPHA / n_comparisons[new.analysis]
        assert lead
        critical_ratio = normal.inv_cdf(alpha / 2) / normal.inv_cdf(ALPHA / 2)
        large = lead.large * (max(abs(old.figure), abs(new.figure)) if lead.is_relative else 1)
        size = min(1, abs(new.figure - old.figure) / large) if large else 0
        if new.domain in same_rows and size >= SIZEABLE:
            critical_ratio = 1 if new.group else PAIRED_NOISE
        if (difference_over_margin(old, new) or 0) > critical_ratio and size >= NOTABLE:
            yield address, Change("moved", old, new, 1 + 2 * size + _scope_bonus(new))


def _scope_bonus(finding: FlatFinding) -> float:
    """Return what to add to a change's weight: most for an overall figure, and least for a crossed group."""
    if CROSS in (finding.feature or ""):
        return CROSSED_PENALTY
    return 0 if finding.feature else OVERALL_BONUS
