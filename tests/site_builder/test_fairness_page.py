import html
import re

import numpy as np
import pandas as pd
import pytest

from auditfolio.findings import Finding
from auditfolio.site_builder.render import draft_site
from auditfolio.site_builder.views.fairness.chart import tolerated
from auditfolio.specs.analyses.fairness import Gap
from support import command, write_study


def pages(folder, groups, **domain):
    """For groups of (rows, share flagged): the home page, the result and the model card."""
    table = pd.concat(
        pd.DataFrame(
            {"s": name, "score": 0.2 + 0.6 * (np.arange(rows) < rows * share), "y": np.arange(rows) % 2}
        )
        for name, (rows, share) in groups.items()
    )
    models = [{"name": "m", "scores": "score"}]
    write_study(folder, table, models=models, sensitive=["s"], analyses=["fairness"], **domain)
    assert command("run", folder) == 0
    draft = draft_site(folder / "build/artifacts")
    assert not draft.failed
    names = "index.md", "results/d/fairness.md", "results/d/model-m.md"
    return [html.unescape(draft.files[name].decode()) for name in names]


def lead(page):
    return re.search(r'class="answer">(.*?)</p>', page)[1]


def test_open_tests_do_not_read_as_clean_and_the_tolerance_is_exact(tmp_path):
    _, page, _ = pages(tmp_path, {"a": (300, 0.3), "b": (200, 0.33)}, tolerance={"difference": 0.025})
    assert lead(page).startswith("Undecided") and "times the rows" in lead(page)
    assert "2.5 points" in page.replace("\\", "")


def test_a_real_gap_that_is_open_is_in_every_summary(tmp_path):
    home, page, card = pages(tmp_path, {"a": (6000, 0.4), "b": (5000, 0.36)})
    assert all("a real gap" in text for text in (home, lead(page), card))


def test_a_harmed_group_is_never_green_and_comes_before_those_not_recorded(tmp_path):
    groups = {"a": (5000, 0.1), "b": (3000, 0.16), "": (500, 0.5)}
    _, page, card = pages(tmp_path, groups, target={"column": "y", "positive_is": "bad"})
    assert "“b”" in lead(page) and "not recorded" not in lead(page) and "not recorded" in page
    row = re.search(r'<th scope="row">b</th>.*?</tr>', card)[0]
    assert 'data-tone="problem"' in row and 'data-tone="pass"' not in row


@pytest.mark.parametrize(
    ("base", "allowed"), [(0.1, (0.08, 0.125)), (0.4, (0.35, 0.45)), (0.9, (0.875, 0.92))]
)
def test_the_grey_range_is_within_both_tolerances(base, allowed):
    ratios = dict.fromkeys(("ratio", "ratio_low", "ratio_high"))
    detail = Gap(reference="a", rate=base, reference_rate=base, ratio_of_complements=base > 0.5, **ratios)
    assert tolerated(Finding(metric="group_fairness", detail=detail), 0.05, 0.8) == pytest.approx(allowed)
