"""The pages on alternatives, the causes of errors and LEWIS say no more than their findings."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import every_claim, exhibit_text, faults_of, text

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder import view
from auditfolio.site_builder.charts.graph import MOST_IN_A_LAYER, graph
from auditfolio.site_builder.results import Results, load_results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import alternatives, errors
from auditfolio.site_builder.views.errors.trust import Level, trust_in
from benchmarks.validation.alternatives import Lender, people
from support import command, supplied, write_study

STORED = Path(__file__).parents[1] / "format_2/artifacts"
DOMAIN = read_manifest(STORED / "manifest.json").domains[0]
AUDIT = load_results(STORED, DOMAIN)
NAMES = ["m0", "m1", "m2"]
# An estimate in hundredths, whose interval reaches 2.5 hundredths to either side.
ESTIMATES = st.integers(-8, 8)


def estimated(finding, hundredths):
    value = hundredths / 100
    return finding.updated(value=value, low=value - 0.025, high=value + 0.025, withheld=None)


def with_findings(analysis, by_model, edges=DOMAIN.edges):
    """The stored results of the analysis, with these models and their findings instead."""
    cards = [DOMAIN.models[0].model_copy(update={"name": name, "label": name}) for name in by_model]
    words = Words(DOMAIN.model_copy(update={"models": cards, "edges": edges}))
    stored = AUDIT[analysis].artifacts["lightgbm"]
    artifacts = {
        name: stored.model_copy(update={"findings": [finding.updated(model=name) for finding in findings]})
        for name, findings in by_model.items()
    }
    return Results.of(analysis, words, artifacts, {})


def error_claim(pairs, edges=DOMAIN.edges):
    """The claim for models with these (main, second) estimates of the effect on false negatives."""
    stored = AUDIT["errors"].one("false_negative_effect")

    def findings(main, second):
        verdict = "raises" if main > 2 else "lowers" if main < -2 else "inconclusive"
        return [
            estimated(stored, main).updated(verdict=verdict),
            estimated(stored, second).updated(metric="observed_effect", verdict=None),
        ]

    by_model = {name: findings(*pair) for name, pair in zip(NAMES, pairs, strict=False)}
    (claim,) = errors.claims(with_findings("errors", by_model, edges))
    return claim


@given(st.lists(st.tuples(ESTIMATES, ESTIMATES), min_size=3, max_size=3))
def test_a_question_has_one_verdict_and_its_title_is_no_firmer(pairs):
    claim = error_claim(pairs)
    assert claim.text.count("The evidence is") == 1
    largest = max((main for main, _ in pairs), key=abs)
    if abs(largest) <= 2:
        assert claim.title.startswith("It is unclear") and "is inconclusive" in claim.text
        return
    sign = np.sign(largest)
    seconds = {name: sign * pair[1] for name, pair in zip(NAMES, pairs, strict=True) if sign * pair[0] > 2}
    weakest = min(seconds.values())
    expected = "consistent" if weakest > 2 else "conflicting" if weakest < -2 else "tentative"
    assert f"The evidence is {expected}" in claim.text
    assert (" may " in claim.title) == (expected != "consistent")
    assert {finding.model for finding in claim.findings} == set(seconds)
    assert {name for name in NAMES if name in claim.title} == (set(seconds) if len(seconds) < 3 else set())


@pytest.mark.parametrize(
    ("refuter", "value", "level"),
    [
        ("placebo_treatment", 0.01, Level.CONSISTENT),
        ("placebo_treatment", -0.06, Level.TENTATIVE),
        ("unobserved_confounder", 0.02, Level.CONSISTENT),
        ("unobserved_confounder", -0.01, Level.TENTATIVE),
    ],
)
def test_a_refuter_that_fails_weakens_the_verdict(refuter, value, level):
    effect = estimated(Finding(metric="false_negative_effect", verdict="raises"), 10)
    refuters = [Finding(metric="refuter", at=refuter, value=value)]
    assert trust_in(effect, effect, refuters, "false negatives").level is level


def test_a_cause_of_the_outcome_is_not_said_to_make_the_model_wrong():
    treatment = AUDIT["errors"].one("false_negative_effect").feature
    outcome = DOMAIN.outcome.column
    for edges in ([(treatment, "other"), ("other", outcome)], [(treatment, "other")]):
        claim = error_claim([(8, 8)], edges)
        assert "leads to fewer “y is 1” predictions." in claim.title and "may be reasonable" in claim.text
    unrelated = error_claim([(8, 8)], [("other", treatment), ("other", outcome)])
    assert unrelated.title.endswith("raises false negatives.") and "reasonable" not in unrelated.text


@given(st.lists(st.sampled_from([None, "refit", "corrected"]), min_size=3, max_size=3))
def test_an_alternative_is_claimed_only_for_the_models_that_have_one_of_its_kind(kinds):
    stored = AUDIT["alternatives"]
    best = stored.one("gap_change", is_best=True, model="lightgbm")
    gap = stored.one("gap", feature=best.feature, model="lightgbm")
    cost = stored.one("accuracy_change", feature=best.feature, at=best.at, model="lightgbm")
    by_model = {
        name: [gap, best.updated(detail=best.detail.updated(kind=kind)), cost] if kind else [gap]
        for name, kind in zip(NAMES, kinds, strict=True)
    }
    (claim,) = alternatives.claims(with_findings("alternatives", by_model))
    if not any(kinds):
        assert claim.title.startswith("No alternative model was shown")
        return
    quoted = kinds[NAMES.index(claim.model)]
    alike = {name for name, kind in zip(NAMES, kinds, strict=True) if kind == quoted}
    assert {name for name in NAMES if name in claim.title} == (alike if len(alike) < 3 else set())
    assert ("infers" in claim.title) == (quoted == "corrected")
    assert ("No remedy was shown to work" in claim.text) == (None in kinds)


def claims_of(folder, page):
    assert command("run", folder) == 0
    found = [pair for pair in every_claim(folder / "build/artifacts") if pair[0].page == page]
    assert [fault for pair in found for fault in faults_of(*pair)] == []
    return found[0][0], [claim for _, claim in found]


def test_each_remedy_opens_on_its_own_alternative_with_its_cost_in_auc(tmp_path):
    write_study(
        tmp_path,
        people(6000, 2, 1.2, 1),
        target={"column": "y", "positive_is": "bad"},
        models=[supplied(Lender(True), threshold=0.4)],
        sensitive=["group"],
        analyses=["fairness", "alternatives"],
    )
    results, (narrowing, leaving_out) = claims_of(tmp_path, "alternatives")
    for problem in results.siblings["fairness"].problems:
        expected = leaving_out if problem.metric == "causal_discrimination" else narrowing
        assert view.remedy(results, problem) is expected
    assert (
        narrowing.title
        == "Switching to an alternative model would narrow the difference between group groups."
    )
    assert narrowing.finding.detail.is_best and leaving_out.finding.at == "blind"
    for claim in (narrowing, leaving_out):
        auc = results.one("auc_change", at=claim.finding.at)
        (table,) = claim.shown.values()
        assert "AUC" in claim.text and auc in [cell.finding for cell in table.rows[0][1]]
    (frontier,) = alternatives.frontiers(results)["group"]
    assert alternatives.chart(frontier).figure["layout"]["yaxis"]["title"]["text"] == "change in AUC"
    assert "The runner-up infers group." in text(tmp_path, "results/d/alternatives")[0]


@pytest.mark.parametrize("direct", [1, -1])
def test_lewis_explains_a_better_value_only_where_it_reverses_partial_dependence(tmp_path, direct):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"price": rng.integers(2, size=2000), "y": rng.integers(2, size=2000)})
    table["loan"] = np.where(rng.random(2000) < 0.9, table.price, 1 - table.price)
    write_study(
        tmp_path,
        table,
        models=[supplied(lambda frame: 0.7 + 0.1 * direct * frame.price - 0.5 * frame.loan)],
        graph=["price -> loan"],
        analyses=["partial_dependence", "lewis"],
    )
    _, (lead, *reversals) = claims_of(tmp_path, "lewis")
    assert lead.text.startswith("100") and "“0”. This relies on the study's assumptions" in lead.text
    assert lead.text.endswith("Every row was tested with both values.")
    assert "evidence" not in lead.text and "approximate" not in lead.text
    assert len(reversals) == (direct == 1)
    for claim in reversals:
        assert "“price”" in claim.title and "lets “loan” respond" in claim.text
        assert "through “loan”" in exhibit_text(claim.shown["knock-on effects"])


@given(st.sets(st.tuples(st.integers(0, 11), st.integers(1, 6)), min_size=1))
def test_a_graph_is_narrow_enough_for_a_phone_and_its_arrows_point_down(steps):
    edges = [(f"n{start}", f"n{start + step}") for start, step in sorted(steps)]
    layout = graph(Words(DOMAIN.model_copy(update={"edges": edges})), "", []).figure["layout"]
    layers = {box["text"]: box["y"] for box in layout["annotations"]}
    assert "meta" not in layout and max(Counter(layers.values()).values()) <= MOST_IN_A_LAYER
    assert all(layers[cause] < layers[effect] for cause, effect in edges)
