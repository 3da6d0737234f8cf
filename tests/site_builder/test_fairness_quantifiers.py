"""The superlatives of the fairness and thresholds pages are true of every model that they speak for."""

from pathlib import Path

import numpy as np
from hypothesis import given, seed
from hypothesis import strategies as st

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.carriers import leading_parts
from auditfolio.site_builder.views.thresholds import Point, parity_verdict
from support import artifact, loan_risk, loans

STORED = read_manifest(Path(__file__).parents[1] / "format_1/artifacts/manifest.json").domains[0]
NAMES = ["m0", "m1", "m2"]
CARDS = [STORED.models[0].model_copy(update={"name": name, "label": name}) for name in NAMES]
WORDS = Words(STORED.model_copy(update={"models": CARDS}))
# For each model, three different figures.
FIGURES = st.lists(st.lists(st.integers(0, 9), min_size=3, max_size=3, unique=True), min_size=3, max_size=3)


def figure(model, value, **fields):
    """A finding whose interval excludes zero from 3 up."""
    return Finding(metric="x", model=model, value=value, low=value - 2.5, high=value + 2.5, **fields)


@seed(0)
@given(FIGURES)
def test_a_feature_contributes_most_only_where_it_is_the_largest_and_is_significant(values):
    by_model = dict(zip(NAMES, values, strict=True))
    parts = [
        figure(model, value, feature=feature)
        for model, own in by_model.items()
        for feature, value in zip("abc", own, strict=True)
    ]
    leading = leading_parts([figure(model, 20) for model in NAMES], parts)
    firsts = ["abc"[own.index(max(own))] for own in values if max(own) >= 3]
    assert len(leading) == max(map(firsts.count, "abc")) and len({part.feature for part in leading}) <= 1
    assert all(part.value == max(by_model[part.model]) >= 3 for part in leading)


@seed(0)
@given(FIGURES)
def test_the_smallest_difference_is_each_models_own(values):
    lines = [
        [Point(figure(model, value, feature="sex"), 0.5, index == 1) for index, value in enumerate(own)]
        for model, own in zip(NAMES, values, strict=True)
    ]
    title, findings = parity_verdict(WORDS, lines)
    smallest = dict(zip(NAMES, map(min, values), strict=True))
    lasting = {model for model, value in smallest.items() if value >= 3}
    assert all(finding.value == smallest[finding.model] for finding in findings)
    assert title.endswith("remains at every nearby threshold.") == bool(lasting)
    if lasting:
        assert {finding.model for finding in findings} == lasting
        assert {name for name in NAMES if name in title} == (lasting if len(lasting) < 3 else set())


def test_the_slider_has_steps_on_both_sides_of_a_rare_decision():
    table = loans(8000)
    table["score"] = loan_risk(table) + np.random.default_rng(0).random(len(table)) / 100
    models = [{"name": "m", "scores": "score", "threshold": float(table.score.quantile(0.93))}]
    plot = artifact("thresholds", table, models=models, sensitive=["sex"]).plot
    slider = plot["slider"]
    assert set(plot["cuts"]) < set(slider["cuts"])
    assert slider["cuts"][slider["current"]] == plot["cuts"][plot["current"]]
    assert min(slider["current"], len(slider["cuts"]) - 1 - slider["current"]) >= 8
    groups = [slider["all"], *slider["attributes"][0]["groups"].values()]
    assert not any(count % 10 for group in groups for side in group.values() for count in side["flagged"])
