"""The what-if gives Python's figures in regression and multiclass, and a picked class holds across pages."""

import numpy as np
import pytest

from auditfolio.experiments.engine.audit import open_audit
from auditfolio.experiments.engine.cache.keys import seed_for
from auditfolio.experiments.engine.execution import jobs
from auditfolio.study_file import load_study
from support import AMOUNT, CLASSES, command, grades, prices, write_study


def built(folder, table, **domain):
    """The domain's pages, and its model and first case in Python."""
    path = write_study(folder, table, models=["lightgbm"], explain=[1], effort={"rows": 30}, **domain)
    assert command("build", folder) == 0
    audit = open_audit(load_study(path), "d", None)
    model = jobs.train(audit.settings["lightgbm"], audit.dataset, seed_for(0, "lightgbm"))
    audit.models["lightgbm"] = model
    audit.choose_cases()
    return (folder / "build/site/results/d").as_uri(), audit, model


def rows_and_lines(page, audit):
    """The case with each job, and what the page then shows."""
    column, row = audit.dataset.column("job"), audit.cases[0].x.copy()
    for job in column.levels:
        row[audit.dataset.feature_names.index("job")] = column.levels.index(job)
        page.locator("select[name=job]").select_option(label=job)
        line = page.locator(".score[data-model=lightgbm]")
        yield row[None], float(line.locator("b").inner_text().rstrip("%").replace(",", "")), line.inner_text()


@pytest.mark.parametrize(("is_published", "aim"), [(False, None), (True, 12_000)])
def test_an_amount(page, tmp_path, is_published, aim):
    table, publish = prices().assign(y=lambda frame: 100 * frame.y), {"rows": True, "model": is_published}
    target = AMOUNT | {"unit": "euros", "aim": aim}
    folder, audit, model = built(tmp_path, table, target=target, analyses=["what_if"], publish=publish)
    page.goto(f"{folder}/what_if.html")
    for row, shown, line in rows_and_lines(page, audit):
        assert shown == pytest.approx(expected := model.predict(row)[0], abs=0.51)
        assert ("or more" in line, "under" in line) == (
            (expected >= aim, expected < aim) if aim else (False, False)
        )
    text = page.locator(".scores").inner_text()
    assert "in euros" in text and "%" not in text


@pytest.mark.parametrize("is_published", [False, True])
def test_classes(page, tmp_path, is_published):
    publish = {"rows": True, "model": is_published}
    folder, audit, model = built(
        tmp_path, grades(), target=CLASSES, analyses=["what_if", "ale"], publish=publish
    )
    page.goto(f"{folder}/what_if.html")
    for index, name in enumerate("ABC"):
        page.locator("nav.outputs").get_by_text(name, exact=True).click()
        page.locator("nav.outputs [aria-current]").get_by_text(name, exact=True).wait_for()
        page.wait_for_load_state()
        for row, shown, line in rows_and_lines(page, audit):
            probabilities = model.scorer.all(row)[0]
            assert shown == pytest.approx(100 * probabilities[index], abs=0.051)
            assert (f"y: {name}" in line) == (np.argmax(probabilities) == index)
    page.locator(".md-nav--primary li:has(> nav > ul > li > a[href='ale.html']) > label").click()
    page.wait_for_url("**/ale-3.html*")
    page.go_back()
    page.wait_for_url("**/what_if-3.html*")
    page.goto(f"{folder}/ale.html")
    assert page.locator("nav.outputs [aria-current]").inner_text() == "A"
