import csv
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from auditfolio.experiments.analyses.what_if.export import export, numbers
from auditfolio.experiments.engine.execution import jobs
from auditfolio.specs.registry import models_for
from auditfolio.study import ModelSettings
from support import (
    LOAN_QUESTIONS,
    MARKUP,
    Found,
    command,
    loans,
    marked_up_study,
    opened,
    supplied,
    write_study,
)


def findings(site):
    return Found(json.loads((site / "findings.json").read_text(encoding="utf-8"))["findings"])


def probability(page, model):
    return float(page.locator(f".score[data-model={model}] b").inner_text().rstrip("%")) / 100


@pytest.mark.parametrize("kind", models_for("table"))
def test_the_browser_agrees_with_python_on_1000_rows(page, site, kind):
    table = loans(4000)
    table.loc[::13, "job"] = np.nan
    dataset = opened(table, publish={"model": True}).dataset
    model, rows = jobs.train(ModelSettings(name=kind), dataset, 0), dataset.test.x
    assert len(rows) == 1000 and np.isnan(rows).any(0).sum() == 2
    page.add_script_tag(path=site / "assets/models.js")
    given = json.dumps([export(model.fast), numbers(rows)])
    scores = page.evaluate(
        "(given) => { const [model, rows] = JSON.parse(given); return rows.map((row) => scoreRow(model, "
        "row).score) }",
        given,
    )
    assert scores == pytest.approx(model.scores, abs=1e-5) and np.ptp(scores) > 0.3


def test_the_what_if_follows_the_keyboard_and_applies_a_plan(page, site):
    page.goto((site / "results/finance/what_if.html").as_uri() + "#case-5")
    found = findings(site).where(domain="finance", model="xgboost", row="composite-borderline")
    start = found.one("prediction", analysis="shapley")["value"]
    assert page.locator(".score b").count() == 7
    assert probability(page, "xgboost") == pytest.approx(start, abs=6e-4)
    page.locator("input[name=Seniority]").press("End")
    assert probability(page, "xgboost") < start - 0.02
    page.locator(".plans button").first.click()
    assert probability(page, "xgboost") == pytest.approx(found.where("plan")[0]["after"], abs=6e-4)
    assert "good risk" in page.locator(".score[data-model=xgboost]").inner_text()
    page.get_by_text("Reset").click()
    assert probability(page, "xgboost") == pytest.approx(start, abs=6e-4)


def test_the_what_if_offers_the_chosen_models_plans(page, site):
    page.goto((site / "results/finance/what_if.html").as_uri() + "#case-2")

    def models():
        return {label.partition(":")[0] for label in page.locator(".plans button").all_inner_texts()}

    offered = models()
    assert len(offered) > 1
    page.locator("#model-choice").select_option("XGBoost")
    assert models() == {"XGBoost"}
    page.go_back()
    expect(page.locator("#model-choice")).to_have_value("")
    assert models() == offered


def test_the_what_if_does_not_score_an_emptied_box(page, site):
    page.goto((site / "results/finance/what_if.html").as_uri())
    start = probability(page, "xgboost")
    box = page.get_by_role("spinbutton", name="time in job")
    own = box.input_value()
    box.fill("35")
    box.press("Backspace")
    box.press("Backspace")
    assert not page.locator(".score b").count() and "Enter a number" in page.locator(".scores").inner_text()
    box.blur()
    assert box.input_value() == own and probability(page, "xgboost") == start


def test_the_what_if_warns_of_a_value_outside_the_data(page, site):
    page.goto((site / "results/finance/what_if.html").as_uri())
    box = page.get_by_role("spinbutton", name=re.compile("^age"))
    warning = page.locator(".scores .out-of-range")
    for age, count in (("-5", 1), ("40", 0), ("400", 1)):
        box.fill(age)
        assert warning.count() == count
    page.reload()
    assert "“age” is outside the range" in warning.inner_text()


def test_skipping_to_the_content_keeps_the_what_ifs_edits(page, site):
    page.goto((site / "results/finance/what_if.html").as_uri() + "#case-2")
    box = page.get_by_role("spinbutton", name="time in job")
    box.fill("17")
    # Playwright's own `page.url` can lag behind the page.
    edited = page.evaluate("location.href")
    assert "17" in edited
    page.get_by_text("Skip to content").press("Enter")
    page.wait_for_function("(edited) => location.href === edited", arg=edited)
    assert box.input_value() == "17"
    page.reload()
    assert box.input_value() == "17"


@pytest.mark.parametrize("path", ["case-1", "shapley", "lime"])
def test_the_menu_the_tabs_and_back_agree_on_a_cases_model(page, site, path):
    def assert_shows(model):
        expect(page.locator("#model-choice")).to_have_value(model)
        titles = page.locator(".tabbed-block figcaption:visible").all_inner_texts()
        plans = page.locator("tr[data-model]:visible th").all_inner_texts()
        assert titles and all(model in text for text in titles + plans)
        assert bool(plans) == (path == "case-1")

    page.goto((site / f"results/finance/{path}.html").as_uri() + "?model=SVM")
    assert_shows("SVM")
    page.locator(".tabbed-labels > label:visible", has_text="TabNet").last.click()
    assert_shows("TabNet")
    page.locator("#model-choice").select_option("LightGBM")
    assert_shows("LightGBM")
    for model in ("TabNet", "SVM"):
        page.go_back()
        assert_shows(model)


def test_without_a_published_model_curves_stand_in(page, tmp_path):
    model = supplied(lambda frame: 0.1 + 0.5 * (frame.job == "none"), "own")
    write_study(tmp_path, loans(), models=[model], analyses=["what_if"], **LOAN_QUESTIONS)
    assert command("build", tmp_path) == 0
    page.goto((tmp_path / "build/site/results/d/what_if.html").as_uri())
    for job, expected in (("employed", 0.1), ("none", 0.6)):
        page.locator("select[name=job]").select_option(label=job)
        assert probability(page, "own") == pytest.approx(expected)


def test_the_slider_moves_the_confusion_table_and_the_groups(page, site):
    page.goto((site / "results/finance/thresholds.html").as_uri())
    found = findings(site).where(domain="finance", model="xgboost", analysis="performance")

    def cells():
        return [
            int(text.replace(",", ""))
            for text in page.locator("#thresholds table").first.locator("td").all_inner_texts()
        ]

    exact = [
        found.one(cell)["value"]
        for cell in ("true_positives", "false_negatives", "false_positives", "true_negatives")
    ]
    before, groups = cells(), page.locator("#thresholds table").last.inner_text()
    assert before == pytest.approx(exact, abs=10) and not any(count % 10 for count in before)
    page.locator("#thresholds input").press("Home")
    assert cells()[0] > before[0] and sum(cells()) == sum(before)
    assert page.locator("#thresholds table").last.inner_text() != groups


def test_the_sliders_rates_hold_the_exact_ones(page, site):
    page.goto((site / "results/finance/thresholds.html").as_uri())
    exact = findings(site).where("selection_rate", domain="finance", model="xgboost", feature="Marital")
    rows = page.locator("#thresholds table").nth(1).locator("tbody tr").all()
    for row in rows:
        low, high = map(int, re.findall(r"\d+", row.locator("td").first.inner_text()))
        assert low <= 100 * exact.one(group=row.locator("th").inner_text())["value"] <= high
    assert len(rows) > 1


@pytest.mark.parametrize("tool", ["thresholds", "what_if"])
def test_a_tool_survives_back_and_reload(page, site, tool):
    def state():
        controls = "[...document.querySelectorAll('.tool :is(input, select)')].map((input) => input.value)"
        return page.evaluate(controls), page.locator(".tool").inner_text()

    page.goto((site / f"results/finance/{tool}.html").as_uri())
    start = state()
    page.locator(".tool select").first.select_option(index=2)
    page.locator(".tool input[type=range]").first.press("End")
    if tool == "what_if":
        page.locator(".tool input[type=number]").nth(2).fill("41.5")
        page.locator(".tool input[type=checkbox]").first.check()
    changed = state()
    assert changed[0] != start[0] and changed[1] != start[1]
    page.goto((site / "index.html").as_uri())
    page.go_back()
    assert state() == changed
    page.reload()
    assert state() == changed


def test_markup_shows_as_typed_everywhere(page, tmp_path, serve):
    marked_up_study(tmp_path)
    assert command("build", tmp_path) == 0
    built = tmp_path / "build/site"
    folder = f"{serve(built)}/results/{next((built / 'results').iterdir()).name}"
    for name in ("index", "what_if", "thresholds", "permutation_importance"):
        page.goto(f"{folder}/{name}.html")
        assert MARKUP in page.title() and MARKUP in page.locator(".md-nav--primary").text_content()
        assert MARKUP in page.locator("article").text_content() and not page.locator("img[src=x]").count()
    page.locator(".plot[data-drawn]").first.wait_for()
    assert any(re.match("=<img src=x", label) for label in page.locator(".ytick text").all_text_contents())
    with page.expect_download() as download:
        page.get_by_text("Download CSV").last.click()
    cells = [
        cell
        for row in csv.reader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
        for cell in row
    ]
    assert f"'{MARKUP}" in cells and not any(cell.startswith("=") for cell in cells)
    page.locator(".md-search__input").press_sequentially("onerror", delay=50)
    page.locator(".md-search-result__link").first.wait_for()
    assert (
        "<img src=x" in page.locator(".md-search-result").text_content()
        and not page.locator("img[src=x]").count()
    )
