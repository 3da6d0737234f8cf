"""An author's pages hold the audit's own results, and long tables move to their downloads."""

import csv
import html
from pathlib import PurePosixPath

import pytest

from auditfolio.errors import UserError
from auditfolio.findings import Finding
from auditfolio.site_builder.components.exhibits import Exhibits, address_of
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.output.render import draft_site
from auditfolio.site_builder.text.numbers import CHANGE
from support import Found, command, loan_risk, loans, write_study


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embeds")
    models = [{"name": "vendor", "scores": "score"}]
    write_study(
        folder,
        loans().assign(score=loan_risk),
        {"site": {"pages": ["story.md"]}},
        models=models,
        sensitive=["job"],
        analyses=["performance", "fairness"],
    )

    def draft(markdown):
        (folder / "story.md").write_text(markdown, encoding="utf-8")
        assert command("run", folder, "--analysis", "performance") == 0
        made = draft_site(folder / "build/artifacts")
        return made, html.unescape(made.files["story/story.md"].decode())

    return draft


def test_sentences_charts_and_tables_are_embedded_and_code_is_not(drafted):
    names = ("performance/auc model=vendor", "performance/chart/roc", "scorecard", "fairness/answer")
    code = "`{{audit: a}}`\n\n```\n{{audit: b}}\n```\n\n{{ not ours }}"
    draft, page = drafted("\n\n".join([code, *(f"{{{{audit: d/{name}}}}}" for name in names)]))
    assert page.startswith(code) and Found(draft.findings).one("auc")["text"] in page
    assert "ROC curve" in page and "story/csv/story-story-roc.csv" in draft.files and "rank cases" in page
    assert (
        "not in this build" in page
        and "d/performance/chart/roc" in draft.files["embeds.txt"].decode().split()
    )


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("d/performance/chart/rock", "d/performance/chart/roc"),
        ("e/scorecard", "d/scorecard"),
        ("d/performance/auc model=vender", "'vendor'"),
        ("d/performance/auc modle=vendor", "'model'"),
        ("d/lime/answer", "no such name"),
        ("", "no such name"),
    ],
)
def test_an_unknown_name_stops_the_build(drafted, name, advice):
    with pytest.raises(UserError, match=f"story.md: cannot embed.*{advice}"):
        drafted(f"{{{{audit: {name}}}}}")


def test_a_long_table_keeps_its_problems_on_the_page_and_every_row_in_its_csv():
    def gap(number):
        verdict = "disparity" if number == 499 else "inconclusive"
        return Finding(
            analysis="fairness",
            metric="group_fairness",
            value=-number / 1000,
            low=-1,
            high=1,
            n=9,
            verdict=verdict,
        )

    page = Exhibits(PurePosixPath("results/d/fairness.md"), room=300, sought={address_of(gap(499))})
    exhibit = page.add_table(
        Table(["Group", "m"], [(f"={number}", [entry(gap(number), CHANGE)]) for number in range(500)])
    )
    assert exhibit.shown.rows[-1][0] == "=499" and exhibit.left_out > 450
    assert len(exhibit.anchors) + len(exhibit.cell_anchors) == 1
    rows = list(csv.DictReader(page.files[f"results/d/{exhibit.download}"].decode("utf-8-sig").splitlines()))
    assert [float(row["value"]) for row in rows] == [-number / 1000 for number in range(500)]
    assert rows[7]["label"] == "'=7"
    plain = page.add_table(Table(["Group", "x"], [("a", [Entry("−12.5%")]), ("b", [Entry("1,200")])]))
    assert page.files[f"results/d/{plain.download}"].decode("utf-8-sig").split() == [
        "domain,model,label,metric,unit,value",
        ",,a,x,percent,-12.5",
        ",,b,x,,1200",
    ]


def test_the_repository_is_linked_only_where_its_address_is_known(drafted, monkeypatch):
    monkeypatch.delenv("AUDITFOLIO_REPOSITORY", raising=False)
    assert drafted("In {{audit: repository}}.")[1] == "In the repository."
    monkeypatch.setenv("AUDITFOLIO_REPOSITORY", "https://example.org/a/b")
    assert '<a href="https://example.org/a/b">the repository</a>' in drafted("{{audit: repository}}")[1]
