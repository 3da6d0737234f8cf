"""Every link from Home, the overviews and the model cards opens the model and the figures that it quoted."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from auditfolio.site_builder.components.claims import FIGURE

# Each link to evidence, with the sentence or the scorecard cell that it stands in.
LINKS = """() => [...document.querySelectorAll("article :is(a.to-evidence, td > a)")].map((link) => {
  const cell = link.closest("td");
  const head = cell?.closest("table").rows[0].cells[cell.cellIndex];
  const quote = (cell ? link : link.closest(".quote")).textContent;
  return { address: link.href, quote, column: head?.textContent };
})"""
# The text of the evidence that is in the window, and all of its text. The claim's own sentences do not count.
EVIDENCE = """async () => {
  const sought = document.querySelector(".sought") ?? document.querySelector("article");
  const isInWindow = ({ top, bottom, width }) => width > 0 && bottom > 48 && top < innerHeight;
  for (const plot of sought.querySelectorAll(".plot")) {
    if (!isInWindow(plot.getBoundingClientRect())) continue;
    for (let tries = 0; !plot.dataset.drawn && tries < 1500; tries++)
      await new Promise((go) => setTimeout(go, 10));
  }
  const [visible, all] = [[], []];
  const texts = document.createTreeWalker(sought, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const parent = texts.currentNode.parentElement;
    if (parent.closest("script, .answer, .statements, .terms")) continue;
    all.push(texts.currentNode.data);
    const isVisible = parent.checkVisibility() && isInWindow(parent.getBoundingClientRect());
    if (isVisible) visible.push(texts.currentNode.data);
  }
  return { visible: visible.join(" "), all: all.join(" "), model: window.chosenModel ?? "" };
}"""


def pytest_generate_tests(metafunc):
    if "summary" in metafunc.fixturenames:
        site = Path(os.environ.get("SITE", "build/site")).resolve()
        overviews = sorted(site.glob("results/*/index.html"))
        cards = [max(page.parent.glob("model-*.html")) for page in overviews]
        names = ["index.html", *(page.relative_to(site).as_posix() for page in overviews + cards)]
        metafunc.parametrize("summary", names)


def numbers_in(text):
    return {number.rstrip(",") for number in re.findall(r"\d[\d,]*(?:\.\d+)?", text)}


def faults_of(link, page, is_from_model_card):
    quote = re.sub("“[^”]*”|95% CI", "", link["quote"])
    figures = [figure.rstrip("%") for figure in FIGURE.findall(quote)]
    (model,) = parse_qs(urlsplit(link["address"]).query).get("model", [""])
    page.goto("about:blank")
    page.goto(link["address"])
    shown = page.evaluate(EVIDENCE)
    if shown["model"] != model or (model and link["column"] not in (None, model)):
        yield f"opens {shown['model']!r}"
    if figures and figures[0] not in numbers_in(shown["visible"]):
        yield f"{figures[0]} is not on screen"
    if figures and model and not link["column"] and model not in shown["visible"]:
        yield f"{model} is not on screen"
    # A model card adds that model's own test statistics, which stand further down the page.
    evidence = page.locator("article").text_content() if is_from_model_card else shown["all"]
    if not link["column"] and (missing := set(figures) - numbers_in(evidence)):
        yield f"the evidence lacks {missing}"


def test_each_link_opens_what_it_quotes(page, site, summary):
    page.goto((site / summary).as_uri())
    links = page.evaluate(LINKS)
    if summary != "index.html" and summary.endswith("index.html"):
        # Home has the same scorecard.
        links = [link for link in links if not link["column"]]
    assert links
    distinct = {(link["address"], link["quote"]): link for link in links}.values()
    is_model_card = "/model-" in summary
    faults = [(link["quote"], fault) for link in distinct for fault in faults_of(link, page, is_model_card)]
    assert faults == []


@pytest.fixture
def tabbed(page, site):
    """A page that has a tab for each model."""
    path = next(
        path
        for path in sorted(site.glob("results/finance/*.html"))
        if re.search(r'<label for="__tabbed[^>]*>SVM<', path.read_text(encoding="utf-8"))
    )
    page.goto(path.as_uri())
    return page


def test_the_menu_the_tabs_the_address_and_back_follow_one_choice(tabbed):
    def choices():
        checked = tabbed.locator(".tabbed-set > input:checked")
        labels = checked.evaluate_all("(tabs) => tabs.map((tab) => tab.labels[0].textContent.trim())")
        tabs = set(labels) & {"XGBoost", "LightGBM", "SVM", "TabNet"}
        in_address = parse_qs(urlsplit(tabbed.evaluate("location.href")).query)["model"]
        return tabs | {tabbed.locator("#model-choice").input_value(), *in_address}

    tabbed.locator("#model-choice").select_option("SVM")
    assert choices() == {"SVM"}
    tabbed.locator(".tabbed-labels > label:visible", has_text="TabNet").first.click()
    assert choices() == {"TabNet"}
    tabbed.go_back()
    tabbed.wait_for_function("window.chosenModel === 'SVM'")
    assert choices() == {"SVM"}
    tabbed.reload()
    assert choices() == {"SVM"}
