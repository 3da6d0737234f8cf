"""The report's numbered sections, and its appendix that maps a regulation's items to them."""

from dataclasses import dataclass
from functools import cache

import yaml
from markupsafe import Markup

from auditfolio.results.mapping import Item, Mapping
from auditfolio.site_builder.pages.methods import TEMPLATES
from auditfolio.site_builder.pages.overview import by_topic
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.markup import literal
from auditfolio.specs.spec import Topic

SIGNATURES = ("Prepared by", "Reviewed by", "Approved by")
# A validator reads these before the explanations.
FIRST_TOPICS = (Topic.PERFORMANCE, Topic.FAIRNESS, Topic.FLAWS)


@dataclass(frozen=True)
class Section:
    """A numbered heading. `number` is such as "4" or "4.2"."""

    number: str
    title: str

    @property
    def anchor(self) -> Markup:
        return Markup(f"section-{self.number.replace('.', '-')}")

    @property
    def level(self) -> int:
        return self.number.count(".") + 1


@dataclass(frozen=True)
class Coverage:
    """What the report has for one item of the mapping."""

    item: Item
    evidence: list[Section]
    # The author's headings that the item names, each with the section that holds it.
    texts: list[tuple[str, Section]]


class Outline:
    """Numbers the report's headings as they are rendered, and remembers what each section holds."""

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self._counts = [0, 0]
        self._evidence: dict[str, list[Section]] = {}
        self._texts: dict[str, list[tuple[str, Section]]] = {}

    def heading(self, level: int, title: str, evidence: str | None = None) -> Markup:
        """Start a section of level 1 or 2, and return its heading. A mapping cites it as `evidence`."""
        chapter, part = self._counts
        self._counts = [chapter + 1, 0] if level == 1 else [chapter, part + 1]
        section = Section(".".join(map(str, self._counts[:level])), title)
        self.sections.append(section)
        if evidence:
            self._evidence.setdefault(evidence, []).append(section)
        tag = f"h{level + 1}"
        return Markup(f'<{tag} id="{section.anchor}">{section.number} {literal(title)}</{tag}>')

    def add_headings(self, headings: list[str]) -> None:
        """Record that the current section holds these headings of the author's."""
        for heading in dict.fromkeys(headings):
            self._texts.setdefault(heading.casefold(), []).append((heading, self.sections[-1]))

    def coverage(self, mapping: Mapping) -> list[Coverage]:
        """Return each item with the sections so far that bear on it, in the report's order."""
        return [
            Coverage(
                item,
                sorted(
                    (section for name in item.evidence for section in self._evidence.get(name, [])),
                    key=self.sections.index,
                ),
                [text for heading in item.headings for text in self._texts.get(heading.casefold(), [])],
            )
            for item in mapping.items
        ]


@cache
def default_mapping() -> Mapping:
    return Mapping.model_validate(yaml.safe_load((TEMPLATES / "annex_iv.yml").read_text(encoding="utf-8")))


def in_report_order(analyses: dict[str, Results]) -> list[Results]:
    """Return the results that have a page: those of FIRST_TOPICS, and then the rest in the site's order."""
    listed = by_topic(analyses)
    topics = dict.fromkeys([*FIRST_TOPICS, *listed])
    return [results for topic in topics for results in listed.get(topic, [])]
