"""The demo's report as one file, in a browser and as a PDF."""

import re

from pypdf import PdfReader

from auditfolio.cli import main


def written(site, path):
    assert main(["report", "--out", str(site.parent), "--to", str(path)]) == 0
    return path


def test_the_html_file_draws_every_chart_with_no_label_under_nine_points(page, site, tmp_path):
    page.goto(written(site, tmp_path / "report.html").as_uri())
    page.wait_for_selector("#charts-drawn", state="attached")
    assert page.locator(".plot").count() == page.locator(".plot:has(.main-svg)").count() > 10
    sizes = page.locator(".plot text").evaluate_all(
        "(labels) => labels.map((label) => parseFloat(getComputedStyle(label).fontSize))"
    )
    assert min(sizes) >= 12


def test_the_pdf_has_the_audit_id_on_each_page_and_right_numbers_in_its_contents(site, tmp_path):
    pages = [
        " ".join(page.extract_text().split()) for page in PdfReader(written(site, tmp_path / "r.pdf")).pages
    ]
    audit_id = re.search(r"Audit id ([0-9a-f]{16})", pages[0])[1]
    assert all(audit_id in page for page in pages)
    assert not any("had not loaded" in page for page in pages)
    contents = " ".join(pages[:3])
    entries = re.findall(r"(\d+(?:\.\d+)? (?:Performance|Fairness|Sign-off|Provenance)) (\d+)", contents)
    assert len(entries) >= 4
    assert all(heading in pages[int(number) - 1] for heading, number in entries)
