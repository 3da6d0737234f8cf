"""The hand-written method pages, taken apart for the site."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markupsafe import Markup

from auditfolio import docs, templates
from auditfolio.site_builder.markup import with_formulas

TEMPLATES = Path(templates.__path__[0])
METHODS = Path(docs.__path__[0], "methods")


@dataclass(frozen=True)
class Method:
    """A page is a title, the question it answers, a summary, sections, and last its references."""

    name: str
    title: str
    question: str
    summary: Markup
    details: Markup
    references: list[str]


@cache
def method(name: str) -> Method:
    page = (METHODS / f"{name}.md").read_text(encoding="utf-8")
    page, _, references = page.partition("\n## References\n")
    title, question, rest = page.split("\n\n", 2)
    summary, mark, details = rest.partition("\n## ")
    # Folded away, its headings must stay out of the page's table of contents.
    details = re.sub(r"^## (.+)$", r"**\1**\n", mark + details, flags=re.MULTILINE)
    cited = [" ".join(item.split()) for item in re.split(r"^- ", references, flags=re.MULTILINE)[1:]]
    return Method(
        name, title.removeprefix("# "), question.strip("*"), Markup(summary), with_formulas(details), cited
    )
