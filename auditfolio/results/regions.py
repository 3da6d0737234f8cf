"""Match the image regions of two audits by their positions. Each audit numbers its own by rank."""

from itertools import product

from auditfolio.findings import Cell, FlatFinding
from auditfolio.specs.image_shortcuts import REGION, REGION_COST

# The fields of a region's detail that say where it is.
POSITION = ("box", "frame")
# Two boxes are the same region if their intersection over union is at least this.
MIN_OVERLAP = 0.1

# A region's domain, model, analysis and output, and its number.
Key = tuple[tuple[str | None, ...], Cell | None]
# Left, top, right and bottom, as shares of the image's width and height.
Box = tuple[float, float, float, float]


def with_new_region_numbers(old: list[FlatFinding], new: list[FlatFinding]) -> list[FlatFinding]:
    """Return the old findings, with each region and its costs numbered as the new region that it overlaps.

    Regions are paired one to one, best overlap first. An old region without a partner gets a label that no
    new one has, such as "1 (old)".
    """
    before = _boxes(old)
    after = _boxes(new)
    pairs = [(was, now) for was, now in product(before, after) if was[0] == now[0]]
    overlaps = {(was, now): _intersection_over_union(before[was], after[now]) for was, now in pairs}
    partners: dict[Key, Key] = {}
    for was, now in sorted(pairs, key=lambda pair: -overlaps[pair]):
        if overlaps[was, now] >= MIN_OVERLAP and was not in partners and now not in partners.values():
            partners[was] = now

    def renumbered(finding: FlatFinding) -> FlatFinding:
        if finding.metric not in (REGION.name, REGION_COST.name) or (key := _key(finding)) not in before:
            return finding
        return finding.updated(at=partners[key][1] if key in partners else f"{finding.at} (old)")

    return list(map(renumbered, old))


def _key(finding: FlatFinding) -> Key:
    return (finding.domain, finding.model, finding.analysis, finding.output), finding.at


def _boxes(findings: list[FlatFinding]) -> dict[Key, Box]:
    """Return the box of each region whose position is recorded."""
    boxes = {}
    for finding in findings:
        if finding.metric == REGION.name and all(map(finding.record.get, POSITION)):
            (left, top, right, bottom), (width, height) = (finding.record[name] for name in POSITION)
            boxes[_key(finding)] = left / width, top / height, right / width, bottom / height
    return boxes


def _intersection_over_union(one: Box, other: Box) -> float:
    common = _area(
        (max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3]))
    )
    return common / (_area(one) + _area(other) - common) if common else 0


def _area(box: Box) -> float:
    left, top, right, bottom = box
    return max(0, right - left) * max(0, bottom - top)
