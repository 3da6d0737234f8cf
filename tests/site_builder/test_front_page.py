import html
import re

from auditfolio.site_builder.output.render import draft_site
from support import command, loan_risk, loans, supplied, write_study


def test_the_gravest_finding_leads_once(tmp_path):
    table = loans(3000).assign(one=loan_risk, two=loan_risk, fee=lambda table: table.y * 50 + table.age % 7)
    models = [{"name": name, "scores": name} for name in ("one", "two")]
    write_study(tmp_path, table, models=models, sensitive=["job"], intended_use="Triage only.")
    assert command("run", tmp_path) == 0
    files = draft_site(tmp_path / "build/artifacts").files

    def read(name):
        return html.unescape(files[name].decode())

    first, second, *rest = re.findall(
        r"<li>(.*?)</li>", re.search(r'<ol class="problems">.*?</ol>', read("index.md"))[0]
    )
    assert (
        "“fee” alone predicts the outcome almost perfectly" in first and "results/d/shortcuts.html" in first
    )
    assert "fails the test of demographic parity" in second and "job “none”" in second
    assert not any("job “none”" in item for item in rest)
    # Recourse cannot be asked of a column of scores.
    assert "(recourse)" not in read("index.md")
    assert "Triage only." in read("results/d/model-one.md") and "Triage only." in read("report.md")


def test_a_question_that_applies_but_was_not_tested_says_so(tmp_path):
    write_study(tmp_path, loans(600), models=[supplied(loan_risk)], analyses=["performance"])
    assert command("run", tmp_path) == 0
    home = html.unescape(draft_site(tmp_path / "build/artifacts").files["index.md"].decode())
    assert re.search(r'\(recourse\)\?</th><td> <span class="verdict not_tested" data-tone="open"', home)
