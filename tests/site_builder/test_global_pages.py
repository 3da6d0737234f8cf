"""The pages on feature effects, robustness and shortcuts say only what their findings support."""

from pathlib import Path
from statistics import fmean

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import faults_of, text

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.components.effects import course
from auditfolio.site_builder.results import Results, load_results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import attention, interactions
from auditfolio.site_builder.views.robustness import noise
from auditfolio.site_builder.views.shortcuts import proxies, reliance
from auditfolio.specs.analyses.robustness import Moved
from auditfolio.specs.analyses.shortcuts import BetweenGroups, OfAttribute
from support import command, write_study

STORED = Path(__file__).parents[1] / "format_1/artifacts"
DOMAIN = read_manifest(STORED / "manifest.json").domains[0]
ARTIFACT = next(iter(load_results(STORED, DOMAIN)["ale"].artifacts.values()))
QUICK = settings(max_examples=25, derandomize=True, deadline=None)


def results_of(analysis, findings):
    """Results that hold these findings, in a domain of just their models."""
    names = list(dict.fromkeys(item.model for item in findings))
    cards = [
        DOMAIN.models[0].model_copy(update={"name": name, "label": name, "supplied": False})
        for name in filter(None, names)
    ]
    own = [item.updated(analysis=analysis) for item in findings]
    artifacts = {
        name: ARTIFACT.model_copy(update={"findings": [item for item in own if item.model == name]})
        for name in names
    }
    return Results(analysis, Words(DOMAIN.model_copy(update={"models": cards})), artifacts, {})


def estimate(metric, value, model="m", **fields):
    return Finding(metric=metric, model=model, value=value, low=value - 1e-4, high=value + 1e-4, **fields)


@QUICK
@given(st.lists(st.permutations([0.05, 0.15, 0.38, 0.42]), min_size=3, max_size=3))
def test_the_most_attention_goes_to_the_feature_with_the_highest_mean(steps):
    masks = [
        estimate("mask", share, feature=feature, at=at)
        for at, step in enumerate(steps, 1)
        for feature, share in zip("abcd", step, strict=True)
    ]
    results = results_of("attention", masks)
    [claim] = attention.claims(results)
    means = {name: fmean(item.value for item in masks if item.feature == name) for name in "abcd"}
    named = claim.finding.feature
    assert means[named] == max(means.values()) and f"“{named}”" in claim.title
    assert claim.shown["masks"].table.rows[-1][0] == named and not faults_of(results, claim)


@QUICK
@given(
    st.lists(
        st.lists(st.sampled_from([0, 0.002, 0.02, 0.05]), min_size=2, max_size=2), min_size=3, max_size=3
    )
)
def test_a_strongest_pair_is_named_only_for_models_that_have_it(strengths):
    by_model = dict(zip(("gam", "one", "two"), strengths, strict=True))
    findings = [
        estimate("strength", value, model, feature="a", group=group)
        for model, values in by_model.items()
        for group, value in zip("bc", values, strict=True)
    ]
    claims = list(interactions.claims(results_of("interactions", findings)))
    interacting = {model for model in ("one", "two") if max(by_model[model]) >= 0.02}
    assert "The model “gam” has no interactions, by design." in [claim.title for claim in claims]
    assert ("the strongest interaction" in claims[0].title) == bool(interacting)
    if interacting:
        assert "gam" not in claims[0].sentences and "all three" not in claims[0].title
        assert all(item.model in interacting for item in claims[0].findings)
        assert all(item.value == max(by_model[item.model]) for item in claims[0].findings)


@QUICK
@given(st.lists(st.sampled_from([0, 0.02, 0.08, 0.3]), min_size=2, max_size=2))
def test_noise_in_whole_numbers_has_one_figure_on_the_page_and_the_scorecard(shares):
    findings = [
        estimate(metric, share, model, at=0.2, detail=Moved(moved=1, features=3))
        for model, share in zip(("one", "two"), shares, strict=True)
        for metric in ("noise_flips", "worst_flips")
    ]
    results = results_of("robustness", findings)
    [claim] = noise.claims(results)
    assert {0: "no", 0.02: "few", 0.08: "some", 0.3: "many"}[max(shares)] + " decision" in claim.title
    assert noise.cell(results, claim.model).finding is claim.finding and not faults_of(results, claim)


@QUICK
@given(st.permutations([-0.04, 0.01, 0.03]), st.sampled_from([-0.05, 0, 0.05]))
def test_the_largest_contribution_is_that_of_the_model_that_is_named(values, difference):
    fields = {"group": "F", "detail": BetweenGroups(attribute="sex", reference="M")}
    parts = [
        estimate("carries", value, feature=name, **fields) for name, value in zip("abc", values, strict=True)
    ]
    parts.append(estimate("carries", 10 * difference, "other", feature="d", **fields))
    total = estimate("score_gap", difference, **fields)
    _, named = reliance.difference_title(total, parts, results_of("shortcuts", parts).words)
    assert named == ("abc"[values.index(0.03 if difference > 0 else -0.04)] if difference else None)


@QUICK
@given(st.permutations([0.1, 0.2, 0.3]))
def test_a_curve_is_told_from_the_smaller_value_to_the_larger(values):
    feature = next(column.name for column in Words(DOMAIN).columns.values() if column.kind == "number")
    curve = [estimate("mean_prediction", value, feature=feature, at=at) for at, value in enumerate(values, 5)]
    first, last = sorted((values.index(0.1), values.index(0.3)))
    told = course(Words(DOMAIN), curve, lambda point: str(point.value))
    assert told.startswith("rises from 0.1 to 0.3" if values[first] == 0.1 else "falls from 0.3 to 0.1")
    assert f"goes from {first + 5} to {last + 5}" in told


def test_a_close_second_pair_is_noted_for_the_models_that_have_one():
    findings = [
        estimate("strength", value, model, feature="a", group=group)
        for model, values in {"one": (0.05, 0.0499), "two": (0.05, 0.02)}.items()
        for group, value in zip("bc", values, strict=True)
    ]
    [claim] = interactions.claims(results_of("interactions", findings))
    assert claim.text.endswith("In one, another pair is close behind.")


def test_noise_names_every_model_that_ties_for_the_most():
    findings = [
        estimate(metric, share, model, at=0.2, detail=Moved(moved=1, features=3))
        for model, share in {"one": 0.02, "two": 0.02, "three": 0.01}.items()
        for metric in ("noise_flips", "worst_flips")
    ]
    [claim] = noise.claims(results_of("robustness", findings))
    assert claim.text.count("up to 2.00% of decisions (one and two)") == 2


def test_a_proxy_joins_the_story_of_its_sensitive_column():
    fields = {"group": "F", "verdict": "suspect", "detail": OfAttribute(attribute="sex")}
    findings = [
        estimate("proxy", auc, None, feature=name, **fields) for name, auc in (("a", 0.8), ("b", 0.9))
    ]
    [claim] = proxies.claims(results_of("shortcuts", findings))
    assert claim.story == "group sex" and claim.title == "The column named “b” is a proxy for sex."


def test_recorded_decisions_leave_no_question_open_about_noise_or_training(tmp_path):
    table = pd.DataFrame({"sex": ["F", "M"] * 200, "status": ["offer", "offer", "no", "no"] * 100})
    models = [{"name": "m", "decisions": "status", "positive_class": "offer"}]
    write_study(tmp_path, table, target={"positive_is": "good"}, models=models, sensitive=["sex"])
    assert command("run", tmp_path) == 0
    [home] = text(tmp_path, "index")
    assert "Scorecard" in home
    assert not any(phrase in home for phrase in ("slight noise", "since training", "expected trends"))
