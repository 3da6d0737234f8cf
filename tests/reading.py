"""Read the pages and findings of a run, without building its site."""

import html
import re

from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder import view
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.claims import FIGURE
from auditfolio.site_builder.components.passages import Passages
from auditfolio.site_builder.components.pictures import Gallery
from auditfolio.site_builder.output.render import draft_site
from auditfolio.site_builder.results import load_results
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


def every_claim(artifacts):
    """Each (results, claim) of a run."""
    for domain in read_manifest(artifacts / "manifest.json").domains:
        for first in load_results(artifacts, domain).values():
            for results in first.by_output.values():
                yield from ((results, claim) for claim in view.claims(results))


def exhibit_text(exhibit):
    """What a reader can read in an exhibit, apart from its title."""
    if isinstance(exhibit, Gallery):
        captions = [picture.caption for _, pictures in exhibit.rows for picture in pictures]
        return " ".join([*(label for label, _ in exhibit.rows), *captions, exhibit.note])
    if isinstance(exhibit, Passages):
        figures = [piece.figure for passage in exhibit.texts for piece in passage.pieces]
        return " ".join([*(passage.label for passage in exhibit.texts), *figures, exhibit.note])
    table = exhibit.table if isinstance(exhibit, Chart) else exhibit
    cells = [part for _, cells in table.rows for cell in cells for part in (cell.text, *cell.notes)]
    return " ".join([*table.header, *(label for label, _ in table.rows), *cells])


def faults_of(results, claim):
    """How a claim fails its contract, which asks for a title, and for exhibits that bear it out."""
    shown = " ".join(map(exhibit_text, claim.shown.values()))
    supported = {figure.rstrip("%") for figure in FIGURE.findall(shown)} | set(re.findall(r"\d[\d,]*", shown))
    faults = [f"{each} is in no exhibit" for each in claim.figures if each.rstrip("%") not in supported]
    if not claim.title.endswith("."):
        faults.append("its title is not a sentence")
    if claim.is_problem and not (claim.shown and claim.action):
        faults.append("a problem needs an exhibit and an action")
    models = results.words.domain.models
    if claim.model and claim.figures and len(models) > 1:
        titles = " ".join(getattr(exhibit, "title", "") for exhibit in claim.shown.values())
        if results.words.model(claim.model) not in shown + titles:
            faults.append("its exhibits do not name the model that it quotes")
    return faults
