"""Every page of the demo site, from disk and under a sub-path. Axe checks one page of each kind."""

import csv
import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe

from support import Found

# Opens every fold-out and tab, scrolls each chart into view, and names those that are empty or clipped.
DRAW_ALL = """async () => {
  for (const fold of document.querySelectorAll("article details:not(.numbers)")) fold.open = true;
  for (const tab of document.querySelectorAll(".tabbed-block")) tab.style.display = "block";
  const faults = [];
  for (const plot of document.querySelectorAll(".plot")) {
    plot.scrollIntoView();
    for (let tries = 0; !plot.dataset.drawn && tries < 1500; tries++)
      await new Promise((go) => setTimeout(go, 10));
    const title = plot.closest(".chart").querySelector("figcaption").textContent;
    if (!plot.querySelector(".point, .js-line, .hm image")) faults.push(`empty: ${title}`);
    const frame = plot.getBoundingClientRect();
    // Slanted labels' boxes overlap though their letters do not.
    const ticks = [...plot.querySelectorAll(".xtick text, .ytick text, .legendtext")]
      .filter((label) => !/rotate\\((?!0[,)])/.test(label.getAttribute("transform") ?? ""))
      .map((label) => [label.textContent, label.getBoundingClientRect()]);
    ticks.forEach(([one, a], at) => ticks.slice(at + 1).forEach(([other, b]) => {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 2 && down > 4) faults.push(`overlap: ${one} and ${other} in ${title}`);
    }));
    const labels = ".xtick text, .ytick text, .xtitle, .ytitle, .annotation-text";
    for (const label of plot.querySelectorAll(labels)) {
      const box = label.getBoundingClientRect();
      const out = Math.max(
        frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
      if (box.width && out > 2) faults.push(`clipped: ${label.textContent} in ${title}`);
    }
  }
  return faults;
}"""
WORDS = """() => {
  const copy = document.querySelector("article").cloneNode(true);
  copy.querySelectorAll("script, .plot, math").forEach((part) => part.remove());
  return copy.innerHTML.replace(/<[^>]*>/g, " ").trim().split(/\\s+/).length;
}"""


def serious_violations(page):
    # The insides of a chart are many and are covered by its table.
    found = (
        Axe()
        .run(page, {"exclude": [[".plot"]]}, {"resultTypes": ["violations"], "preload": False})
        .response["violations"]
    )
    return [
        (item["id"], item["nodes"][0]["html"][:200])
        for item in found
        if item["impact"] in ("serious", "critical")
    ]


def test_from_disk_on_a_desktop_in_the_light_theme(page, site, name, stands_for_its_kind):
    page.goto((site / name).as_uri())
    assert (site / name).stat().st_size < 1_000_000
    if stands_for_its_kind:
        assert serious_violations(page) == []
    assert page.evaluate(DRAW_ALL) == []
    if name.startswith("results/"):
        assert page.evaluate(WORDS) < 5000
    for link in set(page.evaluate("[...document.links].map((link) => link.href)")):
        if link.startswith("file:"):
            assert Path(unquote(urlsplit(link).path)).is_file(), link


def test_under_a_sub_path_on_a_phone_in_the_dark_theme(page, site, serve, name, stands_for_its_kind):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{serve(site)}/{name}")
    if stands_for_its_kind:
        assert serious_violations(page) == []
    assert page.evaluate(DRAW_ALL) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    links = page.evaluate("[...document.links].map((link) => link.href)")
    assert all(link.startswith(serve(site)) for link in links if link.startswith("http://127.0.0.1"))


@pytest.mark.parametrize("from_disk", [False, True])
def test_search_finds_methods_by_the_fields_names(page, site, serve, from_disk):
    page.goto((site / "index.html").as_uri() if from_disk else f"{serve(site)}/index.html")
    pages = {
        "PDP": "partial_dependence",
        "FN": "errors",
        "ATE": "errors",
        "XAI": "methods",
        "counterfactual": "recourse",
        "SHAP": "shapley",
    }
    for word, name in pages.items():
        page.locator(".md-search__input").clear()
        page.locator(".md-search__input").press_sequentially(word, delay=20)
        found = page.locator(".md-search-result__item", has=page.locator("mark", has_text=word))
        found.locator(f"a[href*='{name}.html']").first.wait_for(state="attached")


@pytest.mark.parametrize(
    ("query", "heading"),
    [
        ("demographic parity", "demographic parity"),
        ("disparate impact", "disparate impact"),
        ("equalized odds", "equalized odds"),
        ("confusion matrix", "confusion matrix"),
        ("sensitivity", "sensitivity"),
        ("livingArea", "Housing: columns"),
    ],
)
def test_search_finds_a_standard_term_or_a_columns_own_name_under_its_heading(page, site, query, heading):
    page.goto((site / "index.html").as_uri())
    page.locator(".md-search__input").press_sequentially(query, delay=20)
    first = page.locator(".md-search-result__item").first
    first.locator("h2", has_text=heading).first.wait_for(state="attached", timeout=15_000)


def test_the_search_index_holds_no_controls(site):
    assert "Download CSV" not in (site / "search/search_index.json").read_text(encoding="utf-8")


def test_a_chart_draws_only_once_it_is_near(page, site):
    page.goto((site / "results/finance/partial_dependence.html").as_uri())
    page.locator(".plot[data-drawn]").first.wait_for()
    assert page.locator(".plot[data-drawn]").count() < 10 < page.locator(".plot").count()


def test_a_csv_holds_the_figures_of_findings_json(page, site):
    page.goto((site / "results/finance/performance.html").as_uri())
    with page.expect_download() as download:
        page.locator("div.exhibit").get_by_text("Download CSV").first.click()
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    row = next(row for row in rows if (row["metric"], row["model"]) == ("auc", "svm"))
    findings = Found(json.loads((site / "findings.json").read_text(encoding="utf-8"))["findings"])
    auc = findings.one("auc", domain="finance", model="svm")
    assert all(float(row[name]) == auc[name] for name in ("value", "low", "high", "n"))
    links = page.evaluate("[...document.querySelectorAll('a.download')].map((link) => link.href)")
    assert (
        download.value.suggested_filename.startswith("finance-performance-")
        and len(set(links)) == len(links) > 2
    )


def test_a_saved_chart_is_dark_on_light_from_the_dark_theme(page, site):
    page.emulate_media(color_scheme="dark")
    page.goto((site / "results/finance/performance.html").as_uri())
    with page.expect_download() as download:
        page.get_by_text("Download SVG").first.click()
    content = download.value.path().read_text(encoding="utf-8")
    assert (
        content.startswith("<svg")
        and "fill: rgb(34, 34, 34)" in content
        and "fill: rgb(255, 255, 255)" in content
    )


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("path", ["report.html", "results/finance/shapley.html"])
def test_pages_print_every_chart_in_dark_ink(page, site, scheme, path):
    page.emulate_media(color_scheme=scheme)
    page.goto((site / path).as_uri())
    page.wait_for_function("window.Plotly")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".plot").count() == page.locator(".plot:has(.main-svg)").count() > 2
    for part in (".md-typeset h1", ".md-typeset p a", ".figures small", ".plot .xtick text"):
        for element in page.locator(part).all()[:1]:
            colour = element.evaluate(
                "(part) => getComputedStyle(part)[part.tagName === 'text' ? 'fill' : 'color']"
            )
            assert max(map(int, re.findall(r"\d+", colour)[:3])) < 160, (part, colour)
    text = page.locator("body").inner_text()
    assert "Download CSV" not in text and "Seed: 0" in text
    if path == "report.html":
        assert all(
            words in text
            for words in ("Summary", "Contents", "definitions", "SHA-256", "Limits of this audit")
        )
        assert page.pdf().startswith(b"%PDF")


def test_the_choice_of_model_holds_across_pages(page, site):
    page.goto((site / "results/finance/performance.html").as_uri())
    page.locator("#model-choice").select_option("SVM")
    details = page.locator("article > .exhibit table.figures:has(th[data-model])").first
    assert details.locator("th[data-model]:visible").all_inner_texts() == ["SVM"]
    link = page.locator("a[href*='housing/permutation_importance.html']").first
    page.goto(link.get_attribute("href"))
    assert page.locator("#model-choice").input_value() == "SVM"
    opacities = "(plot) => plot.data.filter(({ opacity }) => !opacity).map(({ name }) => name)"
    assert page.locator(".claim .plot[data-drawn]").first.evaluate(opacities) == ["SVM"]
    page.locator("article > .chart").first.scroll_into_view_if_needed()
    names = "(plot) => plot.data.map(({ name }) => name)"
    assert page.locator("article > .chart .plot[data-drawn]").first.evaluate(names) == ["SVM"]


def test_a_plot_file_stands_alone(page, site):
    page.goto((site.parent / "plots/finance/performance/roc.html").as_uri())
    assert page.evaluate(DRAW_ALL) == []
