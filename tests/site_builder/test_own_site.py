"""A user's site is about their study, and their text stays text."""

import csv
import html
import json
import re

import pytest

from support import MARKUP, command, loan_risk, loans, marked_up_study, write_study

VENDOR = {"models": [{"name": "vendor", "scores": "score"}]}


def read(folder, name):
    return (folder / "build" / "site" / name).read_text(encoding="utf-8")


def test_it_has_their_pages_templates_and_settings_and_none_of_ours(tmp_path):
    (tmp_path / "look" / "assets").mkdir(parents=True)
    (tmp_path / "look" / "assets" / "bank.css").write_text("h1 { color: red }")
    (tmp_path / "look" / "index.md.j2").write_text(
        '{% include "default/index.md.j2" %}\n\nSigned off by Risk.'
    )
    (tmp_path / "policy.md").write_text("# Lending policy\n\nOur **own** words.")
    settings = {"copyright": "The Bank", "extra_css": ["assets/bank.css"], "extra": {"generator": False}}
    site = {"pages": ["policy.md"], "templates": "look", "mkdocs": settings}
    write_study(tmp_path, loans().assign(score=loan_risk), {"title": "Bank audit", "site": site}, **VENDOR)
    assert command("build", tmp_path) == 0
    home = read(tmp_path, "index.html")
    assert all(
        text in home for text in ("Bank audit", "Signed off by Risk", "The Bank", "bank.css", "site.css")
    )
    assert "Made with" not in home and "<strong>own</strong>" in read(tmp_path, "policy/policy.html")
    assert not re.search("DSC180B|make site", read(tmp_path, "search/search_index.json"))
    assert not (tmp_path / "build/site/results/d/shapley.html").exists()
    assert "Only scores were supplied" in read(tmp_path, "results/d/index.html")


def test_their_hook_sees_whole_pages_and_the_site_is_the_same(tmp_path):
    hook = tmp_path / "hook.py"
    hook.write_text("def on_page_markdown(markdown, **_):\n    assert '>held back' not in markdown\n")
    built = []
    for settings in ({}, {"hooks": [str(hook)]}):
        write_study(tmp_path, loans().assign(score=loan_risk), {"site": {"mkdocs": settings}}, **VENDOR)
        assert command("build", tmp_path) == 0
        names = ("results/d/performance.html", "report.html", "search/search_index.json", "findings.csv")
        # The study differs, and so do its digest and the audit id.
        built.append([re.sub(r"\b[0-9a-f]{16,64}\b", "", read(tmp_path, name)) for name in names])
    assert built[0] == built[1]


def test_a_broken_link_in_their_page_is_named(tmp_path, capsys):
    (tmp_path / "page.md").write_text("[gone](gone.md)")
    write_study(tmp_path, loans().assign(score=loan_risk), {"site": {"pages": ["page.md"]}}, **VENDOR)
    assert command("build", tmp_path) == 2
    assert "gone.md" in capsys.readouterr().err


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("markup")
    marked_up_study(folder)
    assert command("build", folder) == 0
    return folder


@pytest.mark.xdist_group("built")
def test_markup_is_never_live(marked_up):
    for path in [*(marked_up / "build/site").rglob("*.html"), *(marked_up / "build/plots").rglob("*.html")]:
        page = path.read_text(encoding="utf-8")
        assert not re.search(r'<img src=x|href="javascript|<em>x</em>|onclick="', page), path
        for figure in re.findall(r'<script type="application/json">(\{"data".*?)</script>', page):
            assert "<img" not in json.dumps(json.loads(figure)), path
    assert "<img src=x" not in json.dumps(json.loads(read(marked_up, "search/search_index.json")))
    assert MARKUP in html.unescape(read(marked_up, "datasets.html"))


@pytest.mark.xdist_group("built")
def test_no_cell_of_the_csv_starts_a_formula(marked_up):
    cells = [cell for row in csv.reader(read(marked_up, "findings.csv").splitlines()) for cell in row]
    assert f"'{MARKUP}" in cells
    assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]
