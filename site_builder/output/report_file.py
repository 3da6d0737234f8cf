"""The report as one HTML file that needs no other file and no network."""

import hashlib
import html
import re
from collections.abc import Mapping

from auditfolio.site_builder.output.plots import plotly_source
from auditfolio.site_builder.output.render import Draft
from auditfolio.site_builder.pages.authors_text import FRONT_MATTER, to_html, without_site_links
from auditfolio.site_builder.pages.methods import TEMPLATES

# The browser refuses any request, even one that the author's text asks for.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{styles}</style>
<body data-md-color-primary="custom" data-paper>
<article class="md-typeset">
{content}
</article>
<script>{plotly}</script>
<script>{charts}</script>
</body>
</html>
"""
# What only works on the site: the script of Plotly, downloads, and advice on how to get this file.
SITE_ONLY = re.compile(
    r'<script src="assets/plotly.min.js"></script>'
    r'|<p class="(tools" data-search-exclude|screen-only site-only")>.*?</p>'
)
PAGE_NUMBER = re.compile(r'(<span data-page-of="([\w-]+)">)')
# A comment, in PDF or HTML, that holds the SHA-256 of the rest of the file.
CHECKSUM = re.compile(rb"(?:%|<!--) auditfolio checksum [0-9a-f]{64}(?: -->)?\n")


def report_html(draft: Draft) -> str:
    """Return the draft's report as a whole HTML document. The study's own assets replace ours."""
    own = {file.name: file.content for file in draft.manifest.site.templates}

    def asset(name: str) -> str:
        path = f"assets/{name}"
        return (own.get(path) or (TEMPLATES / path).read_bytes()).decode("utf-8-sig")

    source = FRONT_MATTER.sub("", draft.files["report.md"].decode())
    return PAGE.format(
        policy=POLICY,
        title=html.escape(draft.manifest.title),
        styles=(TEMPLATES / "report.css").read_text(encoding="utf-8") + asset("site.css"),
        content=without_site_links(SITE_ONLY.sub("", to_html(source))),
        plotly=plotly_source().decode(),
        charts=asset("charts.js"),
    )


def with_page_numbers(report: str, pages: Mapping[str, int]) -> str:
    """Return the report with a page number beside each entry of its contents. `pages` is by anchor."""
    return PAGE_NUMBER.sub(lambda entry: f"{entry[1]}{pages.get(entry[2], '')}", report)


def with_checksum(report: bytes) -> bytes:
    """Return the PDF or HTML with a comment by which `is_unmodified_report` recognises it."""
    comment = b" auditfolio checksum " + hashlib.sha256(report).hexdigest().encode()
    if not report.startswith(b"%PDF"):
        return report + b"<!--" + comment + b" -->\n"
    # Here it moves no object, and the file still ends as the format requires.
    body, keyword, ending = report.rpartition(b"startxref")
    return body + b"%" + comment + b"\n" + keyword + ending


def is_unmodified_report(content: bytes) -> bool:
    """Whether `with_checksum` returned exactly this content, so that nobody has signed or edited it."""
    return any(
        with_checksum(content[: comment.start()] + content[comment.end() :]) == content
        for comment in CHECKSUM.finditer(content)
    )
