"""Read the hand-written method pages (docs/methods) and split them into the parts that the site shows."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markupsafe import Markup

from auditfolio import docs, templates
from auditfolio.results.artifacts import DomainCard
from auditfolio.site_builder.text.glossary import Term, parse_terms
from auditfolio.site_builder.text.markup import with_formulas
from auditfolio.specs.spec import EVERY_TASK
from auditfolio.specs.tasks import TASK_SPECS

TEMPLATES = Path(templates.__path__[0])
METHODS = Path(docs.__path__[0], "methods")
# Lines between `<!-- for regression multiclass -->` and `<!-- end -->`, which names families of task. The
# pages that every site has may also name what `kinds_of_model` gives.
FOR_TASKS = re.compile(r"^<!-- for ([a-z_ ]+) -->\n(.*?)^<!-- end -->\n", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Method:
    """The parts of a method page, in the order in which they appear. `details` holds its sections."""

    name: str
    title: str
    question: str
    summary: Markup
    details: Markup
    references: list[str]
    # From its section `## Terms`.
    terms: tuple[Term, ...] = ()


def kinds_of_model(domain: DomainCard) -> set[str]:
    """Return the tags that select the `<!-- for ... -->` blocks that apply to this domain.

    They are its medium, the names of its trained models, and kinds such as `supplied` or `table_binary`.
    """
    trained = {card.name for card in domain.models if not card.supplied}
    kinds = {
        "supplied": any(card.supplied for card in domain.models),
        "trained": bool(trained),
        "trained_classifier": bool(trained) and not domain.outcome.is_amount,
        "censored": domain.outcome.horizon is not None,
        "media": domain.medium != "table",
        "trained_table": bool(trained) and domain.medium == "table",
        "table_outcome": domain.medium == "table" and bool(domain.outcome.column),
        "table_binary": domain.medium == "table" and domain.outcome.has_binary_outcome,
    }
    return {domain.medium, *trained} | {kind for kind, is_there in kinds.items() if is_there}


def families_of(tags: frozenset[str]) -> set[str]:
    """Return the tags with each task's name replaced by its family. Other tags stay as they are."""
    families: dict[str, str] = {name: spec.family for name, spec in TASK_SPECS.items()}
    return {families.get(tag, tag) for tag in tags}


def read_method(name: str, folder: Path | None, tags: frozenset[str] = EVERY_TASK) -> Method:
    """Parse `folder/NAME.md`, keeping only the `<!-- for ... -->` blocks that `tags` select.

    A tag is a task's name, which selects its family's blocks, or one of `kinds_of_model`. A missing file
    counts as empty. The title defaults to the name, and the question to the title.
    """
    selected = families_of(tags)
    path = folder / f"{name}.md" if folder else None
    page = path.read_text(encoding="utf-8") if path and path.is_file() else ""
    page = FOR_TASKS.sub(lambda part: part[2] if selected & set(part[1].split()) else "", page)
    page, _, references = page.partition("\n## References\n")
    page, _, terms = page.partition("\n## Terms\n")
    opening = re.match(r"\s*(?:# (.+)\n*)?(?:\*([^*]+)\*(?:\n\n|\n?$))?", page)
    assert opening, "every part is optional"
    title = opening[1] or name.replace("_", " ").capitalize()
    question = opening[2] or title
    rest = page[opening.end() :]
    summary, mark, details = rest.partition("\n## ")
    # The details are collapsed, so their headings become bold text, which the table of contents skips.
    details = re.sub(r"^## (.+)$", r"**\1**\n", mark + details, flags=re.MULTILINE)
    cited = [" ".join(item.split()) for item in re.split(r"^- ", references, flags=re.MULTILINE)[1:]]
    return Method(name, title, question, Markup(summary), with_formulas(details), cited, parse_terms(terms))


@cache
def built_in_terms() -> tuple[Term, ...]:
    """Return the terms that any built-in method page defines, sorted."""
    sections = (
        path.read_text(encoding="utf-8").partition("\n## Terms\n")[2] for path in METHODS.glob("*.md")
    )
    return tuple(sorted(term for section in sections for term in parse_terms(section.partition("\n## ")[0])))
