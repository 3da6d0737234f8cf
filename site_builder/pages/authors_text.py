"""The author's Markdown as HTML that stands alone, for the report."""

import base64
import html
import mimetypes
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from markdown import markdown
from markupsafe import Markup

EXTENSIONS = (
    "admonition",
    "footnotes",
    "tables",
    "pymdownx.details",
    "pymdownx.superfences",
    "pymdownx.blocks.details",
    "pymdownx.blocks.tab",
)
LINK = re.compile(r"<a\b[^>]*?\bhref=([\"'])(?P<address>.*?)\1[^>]*>(?P<label>.*?)</a>", re.DOTALL)
IMAGE_SOURCE = re.compile(r"(<img\b[^>]*?\bsrc=)([\"'])(?P<address>.*?)\2", re.DOTALL)
HEADING = re.compile(r"<h(?P<level>[1-6])\b[^>]*>(?P<content>.*?)</h(?P=level)>", re.DOTALL)
PLACEHOLDER = re.compile(r"\W*(tb[acd]|to ?do|to be (done|written|decided))?\W*", re.IGNORECASE)
FRONT_MATTER = re.compile(r"\A---\s*\n.*?\n---\s*\n", re.DOTALL)


@dataclass(frozen=True)
class AuthorsText:
    """One of the author's pages. `headings` are those that have something under them, as plain text."""

    title: str
    content: Markup
    headings: list[str]


def authors_text(source: str, default_title: str, folder: str, files: Mapping[str, bytes]) -> AuthorsText:
    """Convert a page that lies in `folder` among the site's `files`.

    Its first top-level heading becomes the title, and the others become minor headings. Its images are
    embedded, and its links to other pages become plain text.
    """
    content = without_site_links(to_html(FRONT_MATTER.sub("", source)))

    def embedded(match: re.Match[str]) -> str:
        path = posixpath.normpath(posixpath.join(folder, unquote(html.unescape(match["address"]))))
        if path not in files:
            return match[0]
        encoded = base64.b64encode(files[path]).decode()
        return f'{match[1]}"data:{mimetypes.guess_type(path)[0]};base64,{encoded}"'

    content = IMAGE_SOURCE.sub(embedded, content)
    headings = list(HEADING.finditer(content))
    answered = [
        Markup(each["content"]).striptags() for each in headings if _has_text(each, headings, content)
    ]
    top = next((heading for heading in headings if heading["level"] == "1"), None)
    title = Markup(top["content"]).striptags() if top else default_title
    if top:
        content = content.replace(top[0], "", 1)
    content = HEADING.sub(lambda heading: f"<h4>{heading['content']}</h4>", content)
    return AuthorsText(title, Markup(content), answered)


def _has_text(heading: re.Match[str], headings: list[re.Match[str]], content: str) -> bool:
    """Whether the heading's section holds more than its subheadings and a placeholder such as "TBD"."""
    later = (
        each for each in headings if each.start() > heading.start() and each["level"] <= heading["level"]
    )
    section = content[heading.end() : next((each.start() for each in later), len(content))]
    return "<img" in section or not PLACEHOLDER.fullmatch(Markup(HEADING.sub("", section)).striptags())


def to_html(source: str) -> str:
    """Convert Markdown to HTML, with every folded part open."""
    return markdown(source, extensions=EXTENSIONS).replace("<details", "<details open")


def without_site_links(content: str) -> str:
    """Return the HTML with each relative link replaced by its label. Links within the page and URLs stay."""

    def unlinked(link: re.Match[str]) -> str:
        stands_alone = html.unescape(link["address"]).startswith(("#", "https://", "http://", "mailto:"))
        return link[0] if stands_alone else link["label"]

    return LINK.sub(unlinked, content)
