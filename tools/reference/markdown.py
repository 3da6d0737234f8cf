"""The pieces of Markdown that the generated pages share."""

from collections.abc import Iterable, Sequence


class Undescribed(Exception):
    """Something that a reference page lists has no description in the code."""


def described(name: str, description: str | None) -> str:
    """Return the description. Raises Undescribed if there is none."""
    if not description:
        raise Undescribed(f"{name} has no description. Write one beside it in the code.")
    return description


def document(title: str, source: str, blocks: Iterable[str]) -> str:
    """Return a page with this title and these blocks, and a hidden note that names their `source`."""
    note = f"<!-- `make docs` writes this page from {source}. Do not edit it. -->"
    return "\n\n".join([f"# {title}", note, *(block.strip() for block in blocks if block)]) + "\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table, or "" if there are no rows."""
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines]) if lines else ""


def either(choices: Sequence[str]) -> str:
    """Return the choices as "a, b or c"."""
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last
