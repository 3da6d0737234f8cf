"""Each CSV stands alone: an observation in a row, with its model, its groups and a true unit."""

import csv
import re
from pathlib import Path

import pytest
from reading import every_claim, faults_of

from auditfolio.site_builder.output.render import draft_site
from support import Found

ARTIFACTS = Path(__file__).parents[1] / "format_2/artifacts"
NUMBER = re.compile(r"-?\d[\d.e-]*")


@pytest.fixture(scope="module")
def draft():
    return draft_site(ARTIFACTS)


def rows_of(draft, pattern):
    for name, content in draft.files.items():
        if name.endswith(".csv") and re.search(pattern, name):
            yield from ((name, row) for row in csv.DictReader(content.decode("utf-8-sig").splitlines()))


def test_a_fairness_test_is_one_row_with_its_model_groups_and_unrounded_figures(draft):
    expected = Found(draft.findings).one("group_fairness", domain="loans", model="lightgbm", group="M")
    rows = [
        row for _, row in rows_of(draft, "loans-fairness-sex-lightgbm") if row["metric"] == "group_fairness"
    ]
    (row,) = rows
    assert (row["domain"], row["model"], row["group"], row["reference_group"]) == (
        "loans",
        "lightgbm",
        "M",
        "F",
    )
    assert row["unit"] == "difference of proportions"
    assert [float(row[name]) for name in ("value", "low", "high")] == [
        expected[name] for name in ("value", "low", "high")
    ]


def test_every_figure_has_a_unit_that_suits_it(draft):
    # A case's own values are in the units of their columns, which a study need not state.
    figures = [
        (name, row)
        for name, row in rows_of(draft, "^results/")
        if NUMBER.fullmatch(row.get("value", "")) and row["metric"] != "Value"
    ]
    assert len(figures) > 500
    assert {name for name, row in figures if not (row["unit"] and row["domain"] and row["metric"])} == set()
    proportions = [row for _, row in figures if "proportion" in row["unit"]]
    assert all(abs(float(row["value"])) <= 1 and "points" not in row["label"] for row in proportions)


def test_a_models_figures_name_it(draft):
    pages = "-(fairness|shapley|lime|interactions|partial_dependence|recourse-coverage|performance|slices)"
    figures = [(name, row) for name, row in rows_of(draft, pages) if NUMBER.fullmatch(row.get("value", ""))]
    assert figures and {name for name, row in figures if not row["model"]} == set()


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
def test_every_claim_is_borne_out_by_its_exhibits(stored):
    claims = list(every_claim(ARTIFACTS.parents[1] / stored / "artifacts"))
    assert len(claims) > 10
    assert [
        (claim.sentences, fault) for results, claim in claims for fault in faults_of(results, claim)
    ] == []
