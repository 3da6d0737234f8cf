"""The pages on performance, baselines and weak slices say how good a model is, and where it is worst."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import every_claim, faults_of, published, text

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.baselines.comparison import _conclusion
from auditfolio.site_builder.views.slices.groups import clear_contrasts
from support import NO_OUTCOME, command, write_study

STORED = read_manifest(Path(__file__).parents[1] / "format_1/artifacts/manifest.json").domains[0]
CARDS = [STORED.models[0].model_copy(update={"name": name, "label": name}) for name in ("a", "b")]
WORDS = Words(STORED.model_copy(update={"models": CARDS}))
SCORES = [{"name": "m", "scores": "score", "threshold": 0.5}]


def calibrated(rows=4000):
    """Group B's risks are all under the threshold, so every one of its cases is missed."""
    rng = np.random.default_rng(0)
    group = np.where(np.arange(rows) % 4, "A", "B")
    score = rng.random(rows) * np.where(group == "A", 1, 0.56)
    return pd.DataFrame(
        {"score": score, "group": group, "x": rng.normal(size=rows), "y": rng.random(rows) < score}
    )


def claims_of(folder, table, study=None, **domain):
    write_study(folder, table, study, **domain)
    assert command("run", folder) == 0
    found = [pair for pair in every_claim(folder / "build/artifacts") if pair[0].analysis != "fairness"]
    assert not [fault for pair in found for fault in faults_of(*pair)]
    return [claim for _, claim in found]


def test_home_says_how_good_a_model_is_and_the_slices_where_it_misses_most(tmp_path):
    table = calibrated()
    analyses = ["performance", "fairness", "slices"]
    claims = claims_of(tmp_path, table, models=SCORES, sensitive=["group"], analyses=analyses)
    (summary,) = (claim for claim in claims if claim.is_performance)
    missed = (table.score[table.y] < 0.5).mean()
    said = re.match(r"The model misses (\d+\.?(\d*))% of", summary.title)
    assert float(said[1]) == round(100 * missed, len(said[2]))
    assert len(summary.text.split()) <= 25
    home, performance, slices = text(tmp_path, "index", "results/d/performance", "results/d/slices")
    assert summary.title in home and "(calibration) Roughly" in home
    assert all(term in performance for term in ("Confusion matrix", "Sensitivity", "Specificity"))
    marker = summary.exhibits["roc"].figure["data"][-1]
    assert marker["y"] == [pytest.approx(100 * (1 - missed), abs=0.5)]
    assert "cases more often when group is “B”. The false negative rate of m is" in slices
    assert "higher false negative rate among rows with group “B”" in home


def test_squashed_probabilities_are_a_problem_but_pass_the_gate_on_suspect(tmp_path):
    table = calibrated().assign(score=lambda frame: 0.5 + (frame.score - 0.5) / 5)
    gates = {"gates": [{"analysis": "performance", "verdict": "suspect"}]}
    claims = claims_of(tmp_path, table, gates, models=SCORES, analyses=["performance"])
    assert [claim.title for claim in claims if claim.is_problem] == [
        "The model gives probabilities that are too cautious (poor calibration)."
    ]
    assert "(calibration) miscalibrated" in text(tmp_path, "index")[0]
    assert command("build", tmp_path) == 0 and command("check", tmp_path) == 0


@pytest.mark.parametrize("target", [{}, {"target": NO_OUTCOME}], ids=["outcome", "no outcome"])
def test_recorded_decisions_are_not_called_predictions(tmp_path, target):
    table = calibrated(1000).assign(flagged=lambda frame: frame.score > 0.5)
    models = [{"name": "m", "decisions": "flagged"}]
    (claim,) = claims_of(tmp_path, table, models=models, analyses=["performance"], **target)
    opening = r"[\d.]+% of the rows got the decision" if target else "The decisions"
    assert claim.is_performance and re.match(opening, claim.title)
    assert "predict" not in claim.sentences
    assert not any(
        question in text(tmp_path, "index")[0] for question in ("(AUC)", "(calibration)", "beat an")
    )


@pytest.mark.parametrize(
    ("score", "title"),
    [
        (lambda frame: 1 - frame.score, "The model does worse than guessing."),
        (lambda frame: frame.x.rank(pct=True), "The model is not clearly better than guessing."),
        (lambda frame: frame.score / 3, "The model is not clearly better than guessing."),
    ],
)
def test_a_useless_model_is_summed_up_as_useless(tmp_path, score, title):
    claims = claims_of(
        tmp_path, calibrated(1000).assign(score=score), models=SCORES, analyses=["performance"]
    )
    (summary,) = (claim for claim in claims if claim.is_performance)
    assert summary.title == title


@pytest.mark.parametrize(("outcome", "kind"), [(True, "false_negatives"), (False, "false_positives")])
def test_a_weak_slice_names_its_kind_of_error(tmp_path, outcome, kind):
    table = calibrated()
    table.loc[table.x > 0.7, "y"] = outcome
    claims = claims_of(tmp_path, table, models=SCORES, analyses=["slices"])
    assert published(tmp_path).where("error_rate")[0]["main_error"] == kind
    assert f"mostly {kind.replace('_', ' ')}" in claims[0].text


@given(st.lists(st.tuples(st.floats(-0.1, 0.1), st.floats(0.001, 0.1)), min_size=2, max_size=2))
def test_a_baseline_does_about_as_well_only_if_every_gain_is_small(estimates):
    gains = [
        Finding(
            metric="auc_gain",
            model=card.name,
            value=value,
            low=value - margin,
            high=value + margin,
            verdict="better" if value > margin else "worse" if value < -margin else "inconclusive",
        )
        for card, (value, margin) in zip(CARDS, estimates, strict=True)
    ]
    title, quoted = _conclusion(gains, Finding(metric="auc", group="gam", value=0.7), WORDS)
    if "about as well" in title:
        assert all(gain.value <= 0.01 and gain.high <= 0.03 for gain in gains)
    if "close behind" in title:
        assert all(gain.high <= 0.03 for gain in quoted)
    if "beat" in title or "close behind" in title:
        assert ("ahead of" in title or "which beats" in title) == any(gain.high < 0 for gain in gains)
        assert quoted == [gain for gain in gains if gain.low > 0]
    assert ("does better" in title) == all(gain.high < 0 for gain in gains)


@given(st.lists(st.floats(0.05, 0.9), min_size=2, max_size=5))
def test_a_group_does_worse_only_if_it_is_clearly_above_the_largest_other(rates):
    errors = [
        Finding(metric="x", feature="f", group=str(n), value=rate, low=rate - 0.03, high=rate + 0.03, n=n)
        for n, rate in enumerate(rates, 1)
    ]
    found = clear_contrasts(errors)
    for worse, other in found:
        assert worse.low > other.high and other.n == max(item.n for item in errors if item is not worse)
    assert not found or found[0].margin == max(each.margin for each in found)


def test_a_threshold_is_not_praised_for_an_accuracy_below_that_of_flagging_nobody(tmp_path):
    table = calibrated()
    table["y"] &= table.x > 1
    analyses = ["performance", "thresholds"]
    claims = claims_of(tmp_path, table, models=SCORES, analyses=analyses)
    (claim,) = (claim for claim in claims if "best accuracy" in claim.exhibits)
    assert claim.title.startswith("Always predicting “y is False” is at least as accurate as any")
    assert "cases are missed" in claim.text
    (page,) = text(tmp_path, "results/d/performance")
    assert "Measure, with 95% CI (n = 4,000 unless shown)" in page


def test_the_summary_of_two_models_gives_the_figures_of_both(tmp_path):
    # Of 400 cases, “old” finds 200 and “new” 300. Each also flags 100 of the 600 others.
    row = np.arange(1000)
    is_false_alarm = row >= 900
    table = pd.DataFrame({"y": row < 400, "x": row % 7})
    for name, found in (("old", 200), ("new", 300)):
        table[name] = np.where((row < found) | is_false_alarm, 0.7, 0.3)
    models = [{"name": name, "scores": name, "threshold": 0.5} for name in ("old", "new")]
    claims = claims_of(tmp_path, table, models=models, analyses=["performance"])
    (summary,) = (claim for claim in claims if claim.is_performance)
    assert summary.text == (
        "They find 50% (old) to 75% (new) of actual cases (sensitivity). When they flag a case, they are "
        "right 67% (old) to 75% (new) of the time (precision). Their AUC is 0.67 (old) to 0.79 (new)."
    )
