"""Read the pages and findings of a run, without building its site."""

import html
import re

from auditfolio.site_builder.output.render import draft_site
from support import Found


def drafted(folder):
    draft = draft_site(folder / "build" / "artifacts")
    assert not draft.failed
    return draft


def published(folder):
    return Found(drafted(folder).findings)


def text(folder, *names):
    files = drafted(folder).files
    return [
        " ".join(html.unescape(re.sub(r"<[^>]+>", " ", files[f"{name}.md"].decode())).split())
        for name in names
    ]
