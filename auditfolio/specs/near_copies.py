"""The metric of `shortcuts` for near copies among images or texts."""

from auditfolio.findings import Detail
from auditfolio.specs.spec import Metric, Unit, Verdict

# Copies with different labels are suspect once they are this share of all the images or texts.
CONFLICTING_SHARE = 0.01


class Copies(Detail):
    """How many images or texts have an exact or near copy."""

    copied: int
    # Those whose copies do not all have one label.
    conflicting: int
    # The held-out ones that have a copy on the other side of a split that the study gave.
    across_split: int


NEAR_COPIES = Metric[Copies](
    "near_copies",
    Unit.SHARE,
    "images or texts that have an exact or near copy. It is the same for every model",
    (
        Verdict(
            "suspect",
            "problem",
            "copies cross the given split, or 1% of the rows are copies whose labels differ",
        ),
    ),
    Copies,
)
# The private file in which `shortcuts` lists the copies.
LISTING = "near_copies.json"
