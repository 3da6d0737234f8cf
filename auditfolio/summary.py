"""What `check` and `diff` print, as plain text or as Markdown for a job summary."""

import re
from dataclasses import dataclass, field

MAX_LINES = 40


@dataclass
class Summary:
    """A report with a title, and sections that each have a heading and a list of lines."""

    title: str
    sections: list[tuple[str, list[str]]] = field(default_factory=list)

    def add(self, heading: str, lines: list[str], limit: int = MAX_LINES) -> None:
        """Append a section with the first `limit` lines, and a count of the rest."""
        rest = [f"and {len(lines) - limit:,} more"] if len(lines) > limit else []
        self.sections.append((heading, lines[:limit] + rest))

    def format(self, markdown: bool) -> str:
        """Return the report as Markdown or plain text: the title, then each section's heading and bullets.

        Each of those is put on one line, with its control characters made inert. Markup is escaped only in
        Markdown. There is no final newline.
        """
        clean = _as_markdown_text if markdown else _one_line
        title_prefix = "## " if markdown else ""
        heading_prefix = "### " if markdown else ""
        bullet = "- " if markdown else "  - "
        blocks = [title_prefix + clean(self.title)]
        blocks += [
            "\n".join([heading_prefix + clean(name), *(bullet + clean(line) for line in lines)])
            for name, lines in self.sections
        ]
        return "\n\n".join(blocks)


def _one_line(text: str) -> str:
    """Replace each run of white space and control characters with one space."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def _as_markdown_text(text: str) -> str:
    """Return the text on one line, escaped so that GitHub shows no markup, link or mention in it."""
    return re.sub(
        r"[\\`*\[\]<>|#&~$@]|(?<!\w)_|_(?!\w)|:(?=//)", lambda mark: f"&#{ord(mark[0])};", _one_line(text)
    )
