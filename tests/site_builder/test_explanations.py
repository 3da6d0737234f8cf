"""Waterfalls add up as printed, and titles say which way a curve runs."""

import html
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.charts.bars import waterfall
from auditfolio.site_builder.components.effects import curve_shape, direction
from auditfolio.site_builder.output.render import draft_site
from auditfolio.site_builder.results import load_results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import attention, partial_dependence, shapley

STORED = Path(__file__).parents[1] / "format_1/artifacts"
WORDS = Words(read_manifest(STORED / "manifest.json").domains[0])


@pytest.fixture
def stored():
    return load_results(STORED, read_manifest(STORED / "manifest.json").domains[0])


def printed(chart):
    return [Decimal(cells[0].text.rstrip("%").replace("−", "-")) for _, cells in chart.table.rows]


@given(st.lists(st.floats(-0.05, 0.05), max_size=7), st.floats(0.4, 0.6), st.integers(1, 4))
def test_a_waterfall_adds_up_as_printed(sizes, base, decimals):
    steps = [("step", size) for size in sizes]
    *parts, total = printed(
        waterfall(WORDS, "", "", ("", base), steps, "", ("", base + sum(sizes)), None, decimals)
    )
    assert sum(parts) == total


def test_a_waterfall_holds_every_principal_reason_and_tells_a_near_threshold_apart(stored):
    results = stored["shapley"]
    card = results.models[0]
    for person in results.words.domain.people:
        card.threshold = results.one("prediction", row=person.row, model=card.name).value + 0.00002
        chart = shapley.waterfall(results, person, card)
        *parts, total, threshold = printed(chart)
        assert sum(parts) == total < threshold
        _, reasons = shapley.reasons(results, person, card.name)
        for reason, (label, _) in zip(reasons, chart.table.rows[1:], strict=False):
            assert reason.startswith(f"“{label.split(':')[0]}”")


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ([0.2, 0.21, 0.04], "falls"),
        ([0.1, 0.2, 0.3], "rises"),
        ([0.1, 0.3, 0.12], "rises then falls"),
        ([0.3, 0.1, 0.25], "falls then rises"),
        ([0.2, 0.3, 0.1, 0.2], "fluctuates"),
        ([0.1, 0.101, 0.1], "barely changes"),
    ],
)
def test_the_way_of_a_curve(curve, expected):
    assert curve_shape(curve) == expected


def test_a_falling_curve_is_said_to_fall(stored):
    points = [
        Finding(metric="effect", feature="income", at=at, value=value)
        for at, value in [(1, 0.061), (2, 0), (3, -0.063)]
    ]
    assert direction(stored["ale"].words, points).endswith("falls by 12 points")


def test_only_a_feature_with_an_ale_curve_is_sent_there(stored):
    results = stored["partial_dependence"]
    for item in results.find("importance"):
        item.detail = partial_dependence.Correlated(correlated_with="income", correlation=0.9)
        is_number = results.words.columns[item.feature].kind != "category"
        assert ("ALE" in partial_dependence.caution(results, item.feature)) == is_number


def test_the_masks_show_each_steps_first_feature(stored):
    steps = [{f"common {n}": 0.08 for n in range(11)} | {f"first {step}": 0.12} for step in range(3)]
    masks = [
        Finding(metric="mask", feature=name, at=at, value=step.get(name, 0))
        for at, step in enumerate(steps)
        for name in sorted(set().union(*steps))
    ]
    shown = dict(attention.masks(stored["attention"], masks, "").table.rows)
    assert {"first 0", "first 1", "first 2"} <= shown.keys()


def test_weights_of_stock_sampling_are_not_called_the_variant():
    page = html.unescape(draft_site(STORED).files["results/d/lime.md"].decode())
    assert "come from LIME's standard sampling" in page
