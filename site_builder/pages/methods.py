"""The hand-written method pages, taken apart for the site."""

import re
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from auditfolio import docs, templates
from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder.text.markup import with_formulas
from auditfolio.specs.spec import EVERY_TASK

TEMPLATES = Path(templates.__path__[0])
METHODS = Path(docs.__path__[0], "methods")
# Lines between `<!-- for regression multiclass -->` and `<!-- end -->`. The pages that every site has may
# also name what `kinds_of_model` gives.
FOR_TASKS = re.compile(r"^<!-- for ([a-z_ ]+) -->\n(.*?)^<!-- end -->\n", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Method:
    """A page is a title, the question it answers, a summary, sections, and last its references."""

    name: str
    title: str
    question: str
    summary: Markup
    details: Markup
    references: list[str]


def kinds_of_model(domain: DomainCard) -> set[str]:
    """The names of its trained models, and which of `supplied`, `trained` and `trained_classifier` it has.
    Also what they read: `table`, or `media` with `image` or `text`."""
    trained = {card.name for card in domain.models if not card.supplied}
    kinds = {
        "supplied": any(card.supplied for card in domain.models),
        "trained": bool(trained),
        "trained_classifier": bool(trained) and domain.outcome.task != "regression",
        "media": domain.medium != "table",
        "trained_table": bool(trained) and domain.medium == "table",
        "table_outcome": domain.medium == "table" and bool(domain.outcome.column),
        "table_binary": domain.medium == "table" and domain.outcome.task == "binary",
    }
    return {domain.medium, *trained} | {kind for kind, is_there in kinds.items() if is_there}


def read_method(name: str, folder: Path | None, tasks: frozenset[str] = EVERY_TASK) -> Method:
    """From NAME.md in the folder, less the parts that are for other tasks. The name stands in for a missing
    title, and the title for a question."""
    path = folder / f"{name}.md" if folder else None
    page = path.read_text(encoding="utf-8") if path and path.is_file() else ""
    page = FOR_TASKS.sub(lambda part: part[2] if tasks & set(part[1].split()) else "", page)
    page, _, references = page.partition("\n## References\n")
    opening = re.match(r"\s*(?:# (.+)\n*)?(?:\*([^*]+)\*(?:\n\n|\n?$))?", page)
    assert opening, "every part is optional"
    title = opening[1] or name.replace("_", " ").capitalize()
    question, rest = opening[2] or title, page[opening.end() :]
    summary, mark, details = rest.partition("\n## ")
    # Folded away, its headings must stay out of the page's table of contents.
    details = re.sub(r"^## (.+)$", r"**\1**\n", mark + details, flags=re.MULTILINE)
    cited = [" ".join(item.split()) for item in re.split(r"^- ", references, flags=re.MULTILINE)[1:]]
    return Method(name, title, question, Markup(summary), with_formulas(details), cited)
