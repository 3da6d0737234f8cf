"""The field's standard terms. A page defines each one that it uses, once, and the glossary lists them all."""

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

# A line of a method page's section `## Terms`: - **sensitivity** (recall, true positive rate): the share …
_ENTRY = re.compile(r"\*\*(.+?)\*\*(?: \((.+?)\))?: (.+)")
_NOT_PROSE = re.compile(r"<script.*?</script>|<[^>]*>", re.DOTALL)


class Term(NamedTuple):
    """A standard term, its other names (or ""), and a definition that can follow a colon."""

    name: str
    synonyms: str
    definition: str

    def is_in(self, text: str, lowered: str) -> bool:
        """Whether the text has the term or its plural. An acronym must be in capitals.

        Only whole words match, and not those next to a curly quotation mark. `lowered` is the text in lower
        case.
        """
        name, text = (self.name, text) if self.name.isupper() else (self.name.lower(), lowered)
        return name in text and re.search(rf"(?<![\w“]){re.escape(name)}s?(?![\w”])", text) is not None


def parse_terms(section: str) -> tuple[Term, ...]:
    """Return the terms of a section `## Terms`. Raises ValueError for an item that is not in their form."""
    terms = []
    for item in re.split(r"^- ", section, flags=re.MULTILINE)[1:]:
        entry = _ENTRY.fullmatch(" ".join(item.split()))
        if not entry:
            raise ValueError(f"a term must read “- **name** (other names): definition”, not {item!r}")
        terms.append(Term(entry[1], entry[2] or "", entry[3]))
    return tuple(terms)


def terms_in(markup: str, known: Iterable[Term]) -> list[Term]:
    """Return the known terms that occur in this text or HTML, outside its tags and scripts.

    They keep the order of `known`. A term is matched by `Term.is_in`, so its synonyms do not count.
    """
    text = html.unescape(_NOT_PROSE.sub(" ", markup))
    lowered = text.lower()
    return [term for term in known if term.is_in(text, lowered)]
