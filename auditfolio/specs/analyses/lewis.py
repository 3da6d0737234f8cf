"""How necessary and how sufficient a feature's value is for the favourable decision."""

from pydantic import Field

from auditfolio.findings import Cell, Detail
from auditfolio.specs.details import State
from auditfolio.specs.settings import WithGraph
from auditfolio.specs.spec import EVERY_TASK, TABLES, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict


class Among(Detail):
    # For a score within a group, the sensitive column.
    attribute: str | None = None


class Contrast(Among):
    better: State
    worse: State
    # The columns that were held fixed, where alike rows were compared.
    adjusted: list[str]
    # The model was asked about changed rows: with these values for the two states, and these columns redrawn.
    rescored: bool = False
    set_to: list[Cell] = Field(default_factory=list)
    redrawn: list[str] = Field(default_factory=list)


class Personal(Detail):
    start: Cell = Field(alias="from")
    to: Cell


NOT_IDENTIFIED = Verdict("not_identified", "open", "the graph has a hidden common cause", is_judgement=False)


def _score(name: str, meaning: str) -> Metric[Among | Personal]:
    meaning += "; `value` and `upper` bound it, and are equal where it is exact"
    return Metric(
        name, Unit.SHARE, meaning, (NOT_IDENTIFIED, TOO_FEW), Contrast | Personal | Among, keys=("attribute",)
    )


SPEC = Analysis(
    "lewis",
    (
        _score("necessity", "of those accepted with the better value, who would be refused with the worse"),
        _score("sufficiency", "of those refused with the worse value, who would be accepted with the better"),
        _score("necessity_and_sufficiency", "of all, those whose decision it turns"),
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
