"""A lead, its chart and its table show the same things, and a gate claims only what it checked."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import every_claim, text

from auditfolio.findings import Finding
from auditfolio.site_builder.components.sketches import against, on_one_scale
from auditfolio.site_builder.text.numbers import CHANCE_AUC, DECIMAL, PERCENT
from auditfolio.site_builder.text.words import in_band_order
from support import NO_OUTCOME, command, write_study

SCORES = [{"name": "m", "scores": "score"}]
BANDS = ["under 9", "9 to 24", "25 to under 100", "100 and over"]


def scored(rows=3000):
    rng = np.random.default_rng(0)
    score = rng.random(rows)
    return pd.DataFrame({"score": score, "x": rng.normal(size=rows), "y": rng.random(rows) < score})


def claims_of(folder, table, analysis, study=None, **domain):
    write_study(folder, table, study, analyses=[analysis], **{"models": SCORES} | domain)
    assert command("run", folder) == 0
    return [claim for _, claim in every_claim(folder / "build/artifacts")]


def test_the_lead_on_a_proxy_names_the_group_of_the_row_that_follows_the_proxies(tmp_path):
    table = scored()
    table["group"] = np.random.default_rng(1).choice(list("ABC"), len(table), p=[0.5, 0.3, 0.2])
    table["hint"] = table.x + 2.5 * (table.group == "C")
    claims = claims_of(tmp_path, table, "shortcuts", sensitive=["group"])
    (claim,) = (claim for claim in claims if "is a proxy for" in claim.title)
    (shown,) = claim.shown.values()
    label, (group, auc) = shown.rows[len(claim.findings)]
    assert label == "All features together"
    assert f"Using all features together, the AUC for “{group.text}” is {auc.text}." in claim.text


def test_the_chart_of_thresholds_marks_the_threshold_that_its_table_gives(tmp_path):
    models = [{"name": "m", "scores": "score", "threshold": 0.3}]
    (claim,) = claims_of(tmp_path, scored(), "thresholds", models=models)
    figure = claim.exhibits["accuracy"].figure
    (line,) = figure["data"]
    marked = [x for x, size in zip(line["x"], line["marker"]["size"], strict=True) if size]
    assert figure["layout"]["xaxis"]["title"]["text"] == "threshold" and marked == [pytest.approx(30)]
    assert claim.exhibits["best accuracy"].rows[0][1][0].notes == ("threshold 30.0%",)


@pytest.mark.parametrize("target", [{}, {"target": NO_OUTCOME}], ids=["outcome", "no outcome"])
def test_a_gate_on_performance_rules_out_a_fault_only_given_an_outcome(tmp_path, target):
    gates = {"gates": [{"analysis": "performance", "verdict": "suspect"}]}
    table = scored().assign(flagged=lambda frame: frame.score > 0.5)
    claims_of(tmp_path, table, "performance", gates, models=[{"name": "m", "decisions": "flagged"}], **target)
    (home,) = text(tmp_path, "index")
    assert ("rules out a large fault" in home) == (not target)
    assert ("accuracy was not tested" in home) == bool(target)
    assert ("limited pass" in home) == ("passed. However, accuracy" in home) == bool(target)


def test_an_impact_ratio_is_told_by_the_decision_that_the_other_tests_count(tmp_path):
    table = scored().assign(sex=np.tile(["female", "male", "other", "other"], 750))
    table["score"] += table.sex.map({"female": -0.2, "male": 0.2, "other": 0})
    table["score"] = table.score.clip(0, 1)
    table["y"] = table.score >= 0.5
    target = {"column": "y", "label": "default", "negative_label": "repaid", "positive_is": "bad"}
    lead, *_ = claims_of(tmp_path, table, "fairness", sensitive=["sex"], target=target)
    flagged = (table.score >= 0.5).groupby(table.sex).mean()
    assert lead.finding.metric == "impact_ratio"
    assert lead.title == "Males are predicted “default” more often than females."
    assert f"“default” for {flagged.male:.1%} of males and {flagged.female:.1%} of females" in lead.text
    repaid = 1 - flagged
    assert (
        f"So {repaid.male:.1%} of males are predicted “repaid”, against {repaid.female:.1%} of" in lead.text
    )
    (drawn,) = next(iter(lead.shown.values())).figure["data"]
    assert drawn["x"][:2] == pytest.approx([100 * flagged.male, 100 * flagged.female], abs=0.05)


@given(st.permutations([*BANDS, "unknown"]), st.permutations(["b", "2", "a", "1"]))
def test_only_bands_are_put_in_order(bands, categories):
    assert in_band_order(bands) == [*BANDS, "unknown"]
    assert in_band_order(categories) == categories


def test_the_chart_of_fairness_has_its_ages_in_order_and_marks_the_worst(tmp_path):
    table = scored().assign(age=np.tile([20, 35, 60], 1000))
    table["score"] = np.where(table.age == 60, 0.4 + 0.6 * table.score, table.score)
    lead, *_ = claims_of(tmp_path, table, "fairness", sensitive={"age": {"bands": [25, 50]}})
    chart = next(iter(lead.shown.values()))
    labels = chart.figure["layout"]["yaxis"]["ticktext"]
    starts = ["under 25", "25 to 49", "<b>50 and over"]
    assert all(label.startswith(start) for label, start in zip(labels, starts, strict=True))
    assert chart.figure["data"][0]["marker"]["symbol"].index("diamond") == 2


@given(st.floats(0.6, 0.9), st.floats(0.0005, 0.09))
def test_a_sketch_prints_its_figures_as_the_sentence_does(value, margin):
    auc = Finding(metric="auc", value=value, low=value - margin, high=value + margin)
    sketch = against("AUC", DECIMAL, ("own", value), ("guessing", CHANCE_AUC), finding=auc)
    assert [bar.text for bar in sketch.bars] == [DECIMAL.value(auc), "0.5"]


def test_the_sketches_of_a_page_share_a_scale_unless_their_units_differ():
    values = [("a", 0.4), ("b", 0.8), ("a", 30), ("a", 60), ("b", 5)]
    sketches = [(domain, against("", PERCENT, ("own", value), ("other", 0))) for domain, value in values]
    *scaled, missing = on_one_scale([*sketches, ("a", None)])
    assert [sketch.width(sketch.bars[0]) for sketch in scaled] == [50, 100, 50, 100, 100]
    assert missing is None
