"""A mapping from the items of a regulation or standard to the report's evidence and the author's text."""

from pydantic import Field

from auditfolio.errors import suggest
from auditfolio.schema import Section, Text, Texts
from auditfolio.specs.registry import ANALYSES

# The parts of the report that an item can cite, apart from the analyses.
PARTS = ("criteria", "accepted", "intended_use", "data", "models", "limits", "provenance", "sign_off")


class Item(Section):
    """One item of the regulation, with the places in the report that bear on it."""

    item: Text
    asks: Text
    # Analyses and PARTS. Each is cited only if the report has it.
    evidence: Texts = []
    # Headings of the author's text. Each is cited only if the text has it.
    headings: Texts = []
    # What the evidence leaves out. It is shown as not covered, unless one of the headings is found.
    lacks: Text | None = None


class Mapping(Section):
    title: Text
    introduction: Text | None = None
    items: list[Item] = Field(min_length=1)

    @property
    def mistake(self) -> str | None:
        """A message on the first evidence that is neither an installed analysis nor one of PARTS, or None."""
        known = [*PARTS, *ANALYSES]
        for item in self.items:
            for name in item.evidence:
                if name not in known:
                    return f"item {item.item}: there is no evidence {name!r}. {suggest(name, known)}"
        return None
