"""A row of the scorecard, and the kinds of cell that several views use."""

from collections.abc import Callable
from dataclasses import dataclass

from auditfolio.findings import Finding
from auditfolio.results.artifacts import DomainCard, ModelCard
from auditfolio.site_builder.components.badges import badge, gravest
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import PERCENT
from auditfolio.specs.spec import EVERY_TASK
from auditfolio.specs.tasks import TaskName


@dataclass(frozen=True)
class Question:
    """A row of the scorecard. `cell(results, model)` is called for each model that has a result.

    With `of_table`, the analysis is of the data alone, and it is called for every model if that has a result.
    """

    text: str
    cell: Callable[[Results, str], Entry]
    of_table: bool = False
    # It is asked only in domains with these tasks.
    tasks: frozenset[TaskName] = EVERY_TASK
    # Whether it can be asked of a model. If not, a missing result leaves no question open.
    applies_to: Callable[[DomainCard, ModelCard], bool] = lambda domain, card: True


def can_be_called(_: DomainCard, card: ModelCard) -> bool:
    """Whether the model can score changed rows, which a column of scores or decisions cannot."""
    return bool(card.inputs or card.reads)


def search_cell(found: list[Finding], search: Finding | None, *, nothing: str = "None found") -> Entry:
    """Return the cell for a search: how many were `found`, with their gravest badge, or else `nothing`.

    `search` is the finding that records the search. If nothing was found, None gives "not tested", and a
    search with a verdict shows only its badge. A search's power is stated on its own page.
    """
    if found:
        return Entry("", (f"{len(found)} found",), gravest(found))
    if search is None:
        return NOT_TESTED
    return Entry("", (), badge(search)) if search.verdict else Entry(nothing)


def share_cell(finding: Finding | None) -> Entry:
    """Return a cell with a percentage, its interval and its badge, or "not tested" for None."""
    if finding is None:
        return NOT_TESTED
    return Entry(
        PERCENT.value(finding),
        tuple(filter(None, [PERCENT.interval(finding)])),
        badge(finding),
        finding=finding,
    )
