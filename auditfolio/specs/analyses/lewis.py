"""LEWIS scores: the probabilities that a feature's value is necessary or sufficient for acceptance."""

from pydantic import Field

from auditfolio.findings import Cell, Detail
from auditfolio.specs.details import State
from auditfolio.specs.settings import WithGraph
from auditfolio.specs.spec import EVERY_TASK, TABLES, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict


class Among(Detail):
    """The detail of a score over all rows, or within a sensitive group."""

    # For a score within a group, the sensitive column.
    attribute: str | None = None


class Contrast(Among):
    """The two states of a feature that a score compares, and how it was estimated."""

    better: State
    worse: State
    # The adjustment set, if the score was estimated from observed rows.
    adjusted: list[str]
    # The model rescored rows after an intervention, with these two values, and these columns resampled.
    rescored: bool = False
    set_to: list[Cell] = Field(default_factory=list)
    redrawn: list[str] = Field(default_factory=list)


class Personal(Detail):
    """The change of value that one row's score is about."""

    start: Cell = Field(alias="from")
    to: Cell


NOT_IDENTIFIED = Verdict("not_identified", "open", "the graph has a hidden confounder", is_judgement=False)


def _score(name: str, meaning: str) -> Metric[Among | Personal]:
    """Declare the metric of a probability of causation, which may only be bounded.

    A clause on those bounds is appended to `meaning`. Its only verdicts are NOT_IDENTIFIED and TOO_FEW.
    """
    meaning += "; `value` and `upper` bound it, and are equal where it is exact"
    return Metric(
        name, Unit.SHARE, meaning, (NOT_IDENTIFIED, TOO_FEW), Contrast | Personal | Among, keys=("attribute",)
    )


SPEC = Analysis(
    "lewis",
    (
        _score("necessity", "of those accepted with the favoured value, the share refused with the other"),
        _score("sufficiency", "of those refused with the other value, the share accepted with the favoured"),
        _score(
            "necessity_and_sufficiency", "of all rows, the share whose decision flips between the two values"
        ),
    ),
    WithGraph,
    order=160,
    is_slow=True,
    topic=Topic.COUNTERFACTUALS,
    needs=frozenset({"cases", "groups"}),
    tasks=EVERY_TASK,
    outputs=("positive",),
    media=TABLES,
    libraries=("networkx",),
)
