"""Escape users' text for Markdown and scripts, and turn formulas into MathML."""

import html
import json
import re
import string
from functools import lru_cache

from latex2mathml.converter import convert
from markupsafe import Markup

# Escaping only HTML would leave links, attribute lists and table bars alive.
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in string.punctuation}


def literal(value: object) -> Markup:
    """Escape a value so that Markdown shows it as plain text. Markup is kept, and None becomes empty.

    Line breaks and runs of white space become one space. Every value that a template prints passes through
    here.
    """
    if isinstance(value, Markup):
        return value
    return _escaped("" if value is None else str(value))


# Labels and figures recur from cell to cell.
@lru_cache(maxsize=10_000)
def _escaped(text: str) -> Markup:
    """Collapse white space and control characters, and replace ASCII punctuation by HTML entities."""
    return Markup(re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).translate(_ENTITIES))


def front_matter(title: str, hidden: list[str], search_boost: int = 1) -> str:
    """Return a page's YAML front matter. `hidden` names the theme's side bars to leave out.

    `search_boost` raises the page in search results, and 0 leaves it out. The title is escaped, because
    the theme prints it as raw HTML.
    """
    shown = json.dumps(html.escape(" ".join(title.split())), ensure_ascii=False)
    search = {0: "search: {exclude: true}\n", 1: ""}.get(search_boost, f"search: {{boost: {search_boost}}}\n")
    return f"---\ntitle: {shown}\nhide: {json.dumps(hidden)}\n{search}---\n\n"


def script_json(value: object) -> Markup:
    """Return compact JSON that is safe inside a `<script>` element. Raises ValueError for NaN or infinity."""
    encoded = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return Markup(encoded.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026"))


def with_formulas(markdown: str) -> Markup:
    """Replace each `$$` formula by MathML, so that a page needs no script. The rest is not escaped.

    A formula must start at the start of a line and end at the end of one. Inline formulas are left alone.
    """

    def render(match: re.Match[str]) -> str:
        return f'<div class="formula" tabindex="0">{convert(match[1].strip(), display="block")}</div>'

    return Markup(re.sub(r"^\$\$(.+?)\$\$$", render, markdown, flags=re.DOTALL | re.MULTILINE))
