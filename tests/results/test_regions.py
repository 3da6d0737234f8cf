"""Two audits' image regions are matched by position, and not by rank."""

from auditfolio.commands.diff import diff
from auditfolio.experiments.engine.history import _trimmed
from auditfolio.findings import FlatFinding
from auditfolio.results.changes import leading_changes
from auditfolio.results.regions import with_new_region_numbers

SUBJECT = {"domain": "d", "model": "m", "analysis": "shortcuts"}
CORNER = [0, 0, 8, 8]
CENTRE = [24, 24, 40, 40]


def region(at, box, verdict="suspect", side=64):
    position = {"box": box, "frame": [side, side]}
    return FlatFinding(SUBJECT | position | {"metric": "region", "at": at, "value": 0.5, "verdict": verdict})


def cost(at, value):
    return FlatFinding(SUBJECT | {"metric": "region_cost", "at": at, "measure": "recall", "value": value})


def test_a_mark_that_was_removed_is_not_paired_with_the_lesion():
    mark = region(1, CORNER)
    for old in (mark, _trimmed(mark, keeps_text=True)):
        (change,) = leading_changes([old], [region(1, CENTRE, "inconclusive")])
        assert change.kind == "gone" and change.new is None


def test_another_region_of_the_same_rank_is_a_new_problem():
    (change,) = leading_changes([region(1, CORNER)], [region(1, CENTRE)])
    assert change.kind == "appeared" and change.finding.record["box"] == CENTRE


def test_regions_that_only_swap_ranks_have_not_changed():
    old = [region(1, CORNER), cost(1, 0.6), region(2, CENTRE, "inconclusive"), cost(2, 0.1)]
    new = [region(1, CENTRE, "inconclusive"), cost(1, 0.1), region(2, CORNER), cost(2, 0.6)]
    assert diff(old, new).title == "Nothing changed"


def test_a_region_has_one_partner_of_the_same_model_at_any_image_size():
    old = [region(1, [0, 0, 16, 16]), region(2, CORNER), region(3, CENTRE)]
    new = [region(1, [0, 0, 16, 18], side=128), region(3, CENTRE).updated(model="other")]
    assert [finding.at for finding in with_new_region_numbers(old, new)] == ["1 (old)", 1, "3 (old)"]
