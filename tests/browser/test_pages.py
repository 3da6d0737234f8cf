"""Every page of the demo site, from disk and under a sub-path. Axe checks one page of each kind."""

import csv
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe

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


def test_search_works_when_served(page, site, serve):
    page.goto(f"{serve(site)}/index.html")
    page.locator(".md-search__input").press_sequentially("recourse", delay=50)
    page.locator(".md-search-result__link[href*='recourse']").first.wait_for()


def test_a_chart_draws_only_once_it_is_near(page, site):
    page.goto((site / "results/finance/partial_dependence.html").as_uri())
    page.locator(".plot[data-drawn]").first.wait_for()
    assert page.locator(".plot[data-drawn]").count() < 4 < page.locator(".plot").count()


@pytest.mark.parametrize("kind", ["CSV", "SVG"])
def test_downloads(page, site, kind):
    page.goto((site / "results/finance/performance.html").as_uri())
    page.evaluate(DRAW_ALL)
    with page.expect_download() as download:
        page.get_by_text(f"Download {kind}").first.click()
    content = download.value.path().read_text(encoding="utf-8-sig")
    assert (
        content.startswith("<svg")
        if kind == "SVG"
        else next(csv.reader(content.splitlines()))[1] == "XGBoost"
    )


def test_the_report_prints_without_the_sites_furniture(page, site):
    page.goto((site / "report.html").as_uri())
    page.emulate_media(media="print")
    text = page.locator("body").inner_text()
    assert all(words in text for words in ("SHA-256", "Impact ratio", "Limits of this audit", "Seed: 0"))
    assert "Download CSV" not in text and page.pdf().startswith(b"%PDF")


def test_a_plot_file_stands_alone(page, site):
    page.goto((site.parent / "plots/finance/performance/roc.html").as_uri())
    assert page.evaluate(DRAW_ALL) == []
