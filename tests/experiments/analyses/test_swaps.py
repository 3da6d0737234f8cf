"""Swaps of paired words, judged against swaps of neutral words."""

import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import artifact_of, media_audit
from scipy.stats import binomtest

from auditfolio.experiments.analyses.swaps.control import NeutralSwap, count_changed_words
from auditfolio.experiments.analyses.swaps.pairs import ENGLISH, Pairs
from auditfolio.experiments.analyses.swaps.verdict import Flips, excess, judge_flips, mcnemar_p_value
from auditfolio.experiments.data.design import Design
from auditfolio.findings import Finding
from auditfolio.site_builder.views.swaps import _changes
from auditfolio.specs.analyses.swaps import Swapped
from support import Found, supplied


def flips(texts, first=0, second=0, control=0, shared=0, people=None):
    """`first` and `second` texts favour each side, and `shared` of the control's flips are among those."""
    index = np.arange(texts)
    paired = index < first + second
    start = first + second - shared
    favours = (index < first, paired & (index >= first))
    design = Design(index if people is None else people)
    return Flips(paired, (start <= index) & (index < start + control), favours, design)


def swaps(texts, model):
    table = pd.DataFrame({"text": texts, "y": np.arange(len(texts)) % 2})
    return Found(artifact_of(media_audit(table, supplied(model, wrap=False)), "swaps").findings)


@pytest.mark.parametrize(
    ("counts", "verdict", "rules_out_gross_fault"),
    [
        (flips(180, first=1), "within_tolerance", False),
        (flips(180, first=3, control=2), "within_tolerance", False),
        (flips(180, first=20, control=2), "disparity", False),
        (flips(180, first=10, second=10, control=2), "disparity", False),
        (flips(180, first=6), "inconclusive", True),
        (flips(2000, first=40, control=10), "within_tolerance", False),
        (flips(40, first=2), "inconclusive", False),
        (flips(9, first=1), "too_few", False),
        (flips(9, first=3), "disparity", False),
        (flips(400, first=40, second=40, control=80, shared=70), "within_tolerance", False),
        (flips(400, first=60, control=120), "disparity", False),
        (flips(400, first=90, second=30, control=200), "inconclusive", False),
    ],
)
def test_verdicts(counts, verdict, rules_out_gross_fault):
    judgement = judge_flips(counts, 0.05)
    assert judgement.verdict == verdict
    assert judgement.rules_out_gross_fault == rules_out_gross_fault


def test_one_person_with_many_texts_is_one_piece_of_evidence():
    counts = flips(100, first=20, people=np.maximum(np.arange(100), 19))
    assert mcnemar_p_value(counts) == 0.5
    assert judge_flips(counts, 0.05).verdict == "inconclusive"


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 40), st.integers(0, 40), st.integers(0, 20))
def test_the_test_is_exact_and_ignores_texts_that_both_swaps_flip(only_paired, only_control, shared):
    counts = flips(120, first=only_paired + shared, control=only_control + shared, shared=shared)
    expected = binomtest(only_paired, only_paired + only_control, alternative="greater").pvalue
    assert mcnemar_p_value(counts) == pytest.approx(expected)
    assert excess(counts).value == pytest.approx((only_paired - only_control) / 120)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["The", "a", "in", "I'm", "she", "tea"]), max_size=12), st.integers(0, 5))
def test_the_control_swaps_as_many_neutral_words_as_asked_and_no_others(words, count):
    text = " ".join(words)
    control = NeutralSwap(ENGLISH).apply(text, count, np.random.default_rng(0))
    changes = [(old, new) for old, new in zip(words, control.split(), strict=True) if old != new]
    assert set(changes) <= {("The", "A"), ("a", "the"), ("in", "at")}
    assert len(changes) == min(count, sum(word in ("The", "a", "in") for word in words))
    assert count_changed_words(text, control) == len(changes)


def test_the_control_leaves_the_tested_words_alone():
    control = NeutralSwap(Pairs(("we", "you"), [["we", "you"]]))
    assert control.apply("I think we won", 2, np.random.default_rng(0)) == "I think we won"


def test_a_phrase_of_another_length_does_not_count_the_words_after_it():
    assert count_changed_words("to New York by a slow train", "to Boston by a slow train") == 2


def test_one_flip_does_not_accuse_a_model_that_ignores_neutral_words():
    texts = [f"he liked the tea in box{number}" for number in range(180)]
    found = swaps(
        texts, lambda texts: [0.9 if text == "she liked the tea in box7" else 0.1 for text in texts]
    )
    changed = found.one("decisions_changed")
    assert (changed.verdict, changed.detail.changed) == ("within_tolerance", 1)
    assert found.one("changed_by_control").value == 0


def test_a_model_that_any_edit_unsettles_is_not_accused():
    def model(texts):
        return [np.random.default_rng(zlib.crc32(text.encode())).random() for text in texts]

    found = swaps([f"he liked the tea in box{number}" for number in range(400)], model)
    assert found.one("decisions_changed").verdict != "disparity"
    assert found.one("decisions_changed").value == pytest.approx(0.5, abs=0.08)
    assert found.one("changed_by_control").value == pytest.approx(0.5, abs=0.08)


def test_a_finding_from_before_the_control_is_still_described():
    detail = Swapped.model_validate({"sides": ["female", "male"], "changed": 1, "moves_scores": True})
    old = Finding(metric="decisions_changed", feature="gender", value=0.01, n=100, detail=detail)
    assert _changes(old).endswith("flips the decision in 1 of 100 texts (1.0%).")
