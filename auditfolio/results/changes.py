"""What changed between two audits, and which changes matter. `diff` and the site's history both ask here."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

from auditfolio.findings import ADDRESS, CROSS, FlatFinding
from auditfolio.specs.registry import REPORTERS, metric_of, verdict_of
from auditfolio.specs.spec import DATA, Lead

Kind = Literal["reset", "moved", "appeared", "gone", "cleared"]

ALPHA = 0.05
# A move of less than this part of a large one is not worth a reader's first minute, however sure.
NOTABLE = 0.1
# On the same rows, a move of this part of a large one is judged as a paired change: 0.02 of AUC.
SIZEABLE = 0.13
# The noise of a paired change as a share of that between separate samples, at a correlation of one half. The
# findings do not hold the true correlation, which is usually higher.
PAIRED_NOISE = 0.5**0.5
# A setting with no more digits than this was chosen by someone. One with more was fitted, and may wobble by
# this part of itself.
CHOSEN_DIGITS, WOBBLE = 4, 0.1
# A sure move weighs from 1 to 3 by its size. These place the other kinds among them.
MOOT, RESET, APPEARED, GONE = 5.0, 4.0, 2.0, 0.5
# What holds for everyone goes before what holds for a group, and that before its crossings, which repeat it.
OVERALL, CROSSED = 0.5, -1.0


@dataclass(frozen=True)
class Change:
    """A setting was `reset`, or a leading figure has `moved`. Or a problem has `appeared`, is `cleared` by a
    pass, or is `gone` without one."""

    kind: Kind
    # Of a problem, the other side is what stands in its place, if anything does.
    old: FlatFinding | None
    new: FlatFinding | None
    weight: float
    # Further changes on the same subject: of other models, groups or measures.
    similar: int = 0
    on_same_rows: bool = False

    @property
    def finding(self) -> FlatFinding:
        found = self.new or self.old
        assert found
        return found


def by_address(findings: Iterable[FlatFinding]) -> dict[tuple[str, int], FlatFinding]:
    seen: Counter[str] = Counter()
    found = {}
    for finding in findings:
        metric = metric_of(finding.get("analysis"), finding["metric"])
        names = [name for name in ADDRESS if name != "at" or not (metric and metric.at_moves)]
        names += metric.keys if metric else ()
        address = repr([finding.get(name) for name in names])
        seen[address] += 1
        found[address, seen[address]] = {name: value for name, value in finding.items() if value is not None}
    return found


def times_the_noise(old: FlatFinding, new: FlatFinding) -> float | None:
    """Over 1 where the two differ at the level of their intervals. None without intervals."""
    if not all(end in side for side in (old, new) for end in ("value", "low", "high")):
        return None
    lower, upper = sorted((old, new), key=lambda side: side["value"])
    noise = math.hypot(lower["high"] - lower["value"], upper["value"] - upper["low"])
    change = float(upper["value"] - lower["value"])
    return change / noise if noise else math.inf if change else 0


def tone_of(finding: FlatFinding) -> str | None:
    verdict = verdict_of(finding.get("analysis"), finding["metric"], finding.get("verdict"))
    return verdict.tone if verdict else None


def lead_of(finding: FlatFinding) -> Lead | None:
    """None also for a point on a curve, or a single case."""
    spec = REPORTERS.get(finding.get("analysis", ""))
    if not spec or finding.get("at") is not None or finding.get("row"):
        return None
    return next((lead for lead in spec.leads if lead.metric == finding["metric"]), None)


def as_told(finding: FlatFinding) -> FlatFinding:
    """With the figure that its lead names."""
    if not ((lead := lead_of(finding)) and lead.is_complement):
        return finding
    opposite = {"value": "value", "low": "high", "high": "low"}
    rest = {name: value for name, value in finding.items() if name not in opposite}
    return rest | {opposite[name]: 1 - finding[name] for name in opposite if finding.get(name) is not None}


def with_same_rows(old: list[FlatFinding], new: list[FlatFinding]) -> set[str]:
    """The domains whose two audits seem to rest on the same rows: as many, with the very same outcome rate
    or, with no outcome, groups of the same sizes."""

    def marks(findings: list[FlatFinding]) -> dict[str, dict[object, object]]:
        totals: dict[str, dict[object, object]] = {}
        groups: dict[str, dict[object, object]] = {}
        for item in filter(lead_of, findings):
            domain = item.get("domain", "")
            if item["analysis"] == DATA.name:
                totals.setdefault(domain, {})[item["metric"], item.get("output")] = item.get("value")
            elif item.get("group") and item.get("n"):
                groups.setdefault(domain, {})[item["metric"], item["feature"], item["group"]] = item["n"]
        return {name: own if len(own) > 1 else own | groups.get(name, {}) for name, own in totals.items()}

    before = marks(old)
    return {domain for domain, own in marks(new).items() if len(own) > 1 and own == before.get(domain)}


def is_problem(finding: FlatFinding) -> bool:
    """Of a model or a table, and not of one case."""
    return tone_of(finding) == "problem" and not finding.get("row")


def are_comparable(old: FlatFinding, new: FlatFinding) -> bool:
    """A gap from another reference is another figure."""
    return "value" in old and "value" in new and old.get("reference") == new.get("reference")


def succeeded(old: list[FlatFinding], models: dict[str, list[str]]) -> list[FlatFinding]:
    """Where a domain had one model and now has one, the old findings go under the new name. `was` has
    theirs."""
    had = models_in(old)
    heirs = {name: now[0] for name, now in models.items() if len(now) == len(had.get(name, ())) == 1}
    return [
        finding | {"model": heir, "was": model}
        if (model := finding.get("model")) and (heir := heirs.get(finding.get("domain", ""), model)) != model
        else finding
        for finding in old
    ]


def models_in(findings: list[FlatFinding]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for domain, model in dict.fromkeys((item.get("domain", ""), item.get("model")) for item in findings):
        found.setdefault(domain, []).extend([model] if model else [])
    return found


def leading(old: list[FlatFinding], new: list[FlatFinding]) -> list[Change]:
    """The changes that matter, the weightiest first, with one for each subject. Of `old`, only the leading
    figures and the problems are read."""
    subjects: dict[tuple[object, ...], list[Change]] = {}
    same = with_same_rows(old, new)
    for change in sorted(_changes(old, new, same), key=lambda change: -change.weight):
        finding = change.finding
        topic = finding.get("domain"), finding.get("analysis")
        # The gaps of one column are one subject, and a crossing joins that of a column that it crosses.
        column = finding.get("feature", "") if finding.get("group") else ""
        own = column or (finding["metric"] if change.kind in ("reset", "moved") else "")
        subject = next((part for part in column.split(CROSS) if part and (topic, part) in subjects), own)
        subjects.setdefault((topic, subject), []).append(change)
    leaders = []
    for changes in subjects.values():
        # A subject is called cleared only if none of its problems has appeared or is in doubt.
        unsolved = [change for change in changes if change.kind in ("appeared", "gone")]
        first = unsolved[0] if unsolved and changes[0].kind == "cleared" else changes[0]
        leaders.append(
            replace(first, similar=len(changes) - 1, on_same_rows=first.finding.get("domain") in same)
        )
    return leaders


def _problem_subject(finding: FlatFinding) -> tuple[object, ...]:
    return tuple(finding.get(name) for name in ("domain", "model", "analysis", "feature"))


def _changes(old: list[FlatFinding], new: list[FlatFinding], same: set[str]) -> Iterator[Change]:
    before, after = by_address(filter(lead_of, old)), by_address(new)
    had, has = (by_address(filter(is_problem, side)) for side in (old, new))
    pairs = {
        at: (then, after[at])
        for at, then in before.items()
        if at in after and are_comparable(then, after[at])
    }
    moves = dict(_moves(pairs, same))
    yield from _resets(pairs.values(), moves.values())
    for address, finding in has.items():
        if address not in had:
            metric = metric_of(finding.get("analysis"), finding["metric"])
            weight = MOOT if metric and metric.comes_first else APPEARED + _scope(finding)
            move = moves.pop(address, None)
            yield Change("appeared", before.get(address), finding, max(weight, move.weight if move else 0))
    standing = set(map(_problem_subject, has.values()))
    for address, finding in had.items():
        # While the model has another problem with the same feature, the loss of one is no news.
        if address not in has and _problem_subject(finding) not in standing:
            move, now = moves.pop(address, None), after.get(address)
            weight = move.weight if move else GONE + _scope(finding)
            yield Change("cleared" if now and tone_of(now) == "pass" else "gone", finding, now, weight)
    yield from moves.values()


def _resets(pairs: Iterable[tuple[FlatFinding, FlatFinding]], moves: Iterable[Change]) -> Iterator[Change]:
    """A fitted setting is news only if it went far, and some figure of its model moved with it."""
    moved = {(move.finding.get("domain"), move.finding.get("model")) for move in moves}
    for old, new in pairs:
        lead, values = lead_of(new), (old["value"], new["value"])
        if not (lead and lead.is_setting) or math.isclose(*values):
            continue
        is_far = not math.isclose(*values, rel_tol=WOBBLE)
        if all(map(is_chosen, values)) or (is_far and (new.get("domain"), new.get("model")) in moved):
            yield Change("reset", old, new, RESET)


def is_chosen(setting: float) -> bool:
    return math.isclose(setting, float(f"{setting:.{CHOSEN_DIGITS}g}"))


def _moves(
    pairs: dict[tuple[str, int], tuple[FlatFinding, FlatFinding]], same: set[str]
) -> Iterator[tuple[tuple[str, int], Change]]:
    """Among hundreds of gaps some pass their noise by chance, so an analysis's figures share one level.

    That noise is of separate samples, and far too wide in the domains that have the `same` rows. There a
    sizeable move must pass the noise of a paired change. A group's figure, which a few decisions can swing,
    must pass its own noise.
    """
    compared, normal = Counter(new["analysis"] for _, new in pairs.values()), NormalDist()
    for address, (old, new) in pairs.items():
        lead, level = lead_of(new), ALPHA / compared[new["analysis"]]
        assert lead
        needed = normal.inv_cdf(level / 2) / normal.inv_cdf(ALPHA / 2)
        large = lead.large * (max(abs(old["value"]), abs(new["value"])) if lead.is_relative else 1)
        size = min(1, abs(new["value"] - old["value"]) / large) if large else 0
        if new.get("domain") in same and size >= SIZEABLE:
            needed = 1 if new.get("group") else PAIRED_NOISE
        if (times_the_noise(old, new) or 0) > needed and size >= NOTABLE:
            yield address, Change("moved", old, new, 1 + 2 * size + _scope(new))


def _scope(finding: FlatFinding) -> float:
    return CROSSED if CROSS in finding.get("feature", "") else 0 if finding.get("feature") else OVERALL
