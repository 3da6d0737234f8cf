"""Every quantifier and superlative is true of the findings that it summarises."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.components.leaders import leader_of
from auditfolio.site_builder.text.numbers import PERCENT, singular
from auditfolio.site_builder.text.quantifiers import largest_first, other_models, subject
from auditfolio.site_builder.text.words import Words

STORED = read_manifest(Path(__file__).parents[1] / "format_1/artifacts/manifest.json").domains[0]
NAMES = ["m0", "m1", "m2", "m3"]
CARDS = [STORED.models[0].model_copy(update={"name": name, "label": name}) for name in NAMES]
WORDS = Words(STORED.model_copy(update={"models": CARDS}))


@given(st.lists(st.sampled_from(NAMES), min_size=1))
def test_a_subject_names_or_counts_exactly_the_models_of_its_findings(models):
    sentence = subject(WORDS, [Finding(metric="x", model=model) for model in models]).does("use race")
    distinct = sorted(set(models))
    expected = {
        1: f"The model “{distinct[0]}” uses race.",
        2: f"The model “{distinct[0]}” and the model “{distinct[-1]}” use race.",
        3: "Three of the four models use race.",
        4: "All four models use race.",
    }
    assert sentence == expected[len(distinct)]


@given(st.lists(st.none() | st.integers(1, 99), min_size=4, max_size=4))
def test_the_other_models_span_all_but_the_largest(percents):
    findings = largest_first(
        Finding(metric="x", model=model, value=percent and percent / 100)
        for model, percent in zip(NAMES, percents, strict=True)
    )
    others = sorted(filter(None, percents))[:-1]
    sentence = other_models(WORDS, PERCENT, findings)
    assert bool(sentence) == bool(others) and ("the other three" in sentence) == (len(others) == 3)
    assert all(f"{end}.0%" in sentence for end in others[:1] + others[-1:])


@given(st.lists(st.permutations([0.1, 0.2, 0.3]), min_size=4, max_size=4))
def test_the_leading_feature_is_first_for_the_models_that_are_named_and_for_no_other(importances):
    findings = [
        Finding(metric="x", model=model, feature=feature, value=value, low=value - 0.01, high=value + 0.01)
        for model, values in zip(NAMES, importances, strict=True)
        for feature, value in zip("abc", values, strict=True)
    ]
    firsts = {model: "abc"[values.index(0.3)] for model, values in zip(NAMES, importances, strict=True)}
    leader = leader_of(findings)
    assert {item.model for item in leader.findings} == {
        name for name in NAMES if firsts[name] == leader.feature
    }
    assert len(leader.findings) == max(map(list(firsts.values()).count, "abc"))
    assert bool(leader.exceptions(WORDS)) == (len(set(firsts.values())) > 1)


@pytest.mark.parametrize(
    ("unit", "expected"), [("inches", "inch"), ("years", "year"), ("lbs", "lbs"), ("Celsius", "Celsius")]
)
def test_one_of_a_unit_is_singular(unit, expected):
    assert singular(unit) == expected


def test_an_unclear_lead_names_the_second_feature():
    findings = [
        Finding(metric="auc_drop", model=name, feature=feature, value=value, low=value - 2, high=value + 2)
        for name in NAMES
        for feature, value in (("a", 7), ("b", 4))
    ]
    assert leader_of(findings).exceptions(WORDS) == (
        "However, “a” is not clearly ahead of “b”, since the two confidence intervals overlap."
    )
    assert "appear to be led by" in leader_of(findings).title(WORDS, "are led by “a”")
    findings[-1] = findings[-1].updated(value=8, low=6, high=10)
    said = leader_of(findings).exceptions(WORDS)
    assert "“a” is not clearly ahead" in said and said.endswith("“b” comes first, but not by a clear margin.")


@pytest.mark.parametrize(
    ("column", "group", "expected"),
    [
        ("sex × race", "Female × black", "Black females"),
        ("sex × age", "F × 25 to 49", "people aged 25 to 49 with sex “F”"),
        ("marital status", "married", "married people"),
        ("race of the neighbours", "Black", "rows with race of the neighbours “Black”"),
        ("age of the house", "under 25", "rows with age of the house “under 25”"),
    ],
)
def test_a_group_loses_its_quotation_marks_only_where_its_meaning_is_clear(column, group, expected):
    assert WORDS.members(column, group) == expected


def test_rows_are_not_called_people_if_anyone_has_several():
    counts = STORED.counts.model_copy(update={"people": 10})
    assert (
        Words(STORED.model_copy(update={"counts": counts})).members("sex", "female")
        == "rows with sex “female”"
    )
    named = Words(STORED.model_copy(update={"rows_are": "applicants"}))
    assert named.members("sex", "female") == "female applicants"


def test_a_group_of_people_does_not_describe_rows_that_only_belong_to_them():
    stays = Words(STORED.model_copy(update={"rows_are": "hospital stays"}))
    assert stays.members("race", "Caucasian") == "hospital stays of Caucasian people"
    assert stays.other_members("sex", "male") == "those of males"
    assert stays.members("race", "Other") == "hospital stays with race “Other”"


@pytest.mark.parametrize(("is_supplied", "expected"), [(False, "The TF-IDF model"), (True, "TF-IDF")])
def test_a_trained_model_named_for_its_method_is_called_a_model(is_supplied, expected):
    card = STORED.models[0].model_copy(update={"label": "TF-IDF", "supplied": is_supplied})
    assert Words(STORED.model_copy(update={"models": [card]})).opening(card.name) == expected
