"""The methods for texts, on models whose rules are known."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from media import PLAIN, artifact_of, media_audit, review_chance, reviews
from scipy.special import expit

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.swaps.pairs import ENGLISH, Pairs
from auditfolio.experiments.analyses.word_attributions import values
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.privacy.words import shared_words
from auditfolio.gates import Gate, evaluate
from support import supplied

WEIGHTS = {f"good{n}": 1 for n in range(6)} | {f"bad{n}": -1 for n in range(6)}


def opinions(n=500, extra=None, share=0.2):
    """Five telling words a text, of one mind. `extra` ends some."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n)
    telling = [[f"{'good' if each else 'bad'}{word}" for word in rng.integers(6, size=5)] for each in y]
    texts = [" ".join(rng.permutation([*words, *rng.choice(PLAIN, 6)])) for words in telling]
    texts = [f"{text} {extra}" if extra and row < share * n else text for row, text in enumerate(texts)]
    return pd.DataFrame({"text": texts, "y": y})


def margins(texts, **weights):
    return np.array([sum((WEIGHTS | weights).get(word, 0) for word in text.split()) for text in texts])


def logistic(**weights):
    return lambda texts: expit(margins(texts, **weights) / 2)


def run(analysis, table, model, **domain):
    return artifact_of(media_audit(table, supplied(model, wrap=False), **domain), analysis)


def of(artifact, metric):
    return [finding for finding in artifact.findings if finding.metric == metric]


def gate(artifact, verdict):
    findings = [finding.flat() for finding in artifact.findings]
    due = {"d": {artifact.analysis: ["model"]}}
    return evaluate(Gate(analysis=artifact.analysis, verdict=verdict), findings, due).status


def test_words_are_split_removed_and_inserted():
    text = Split.of("Don’t buy it, it's stale! 好吃 हिन्दी")
    assert text.keys == ["don't", "buy", "it", "it's", "stale", "好", "吃", "हिन्दी"]
    assert text.without("it") == "Don’t buy, it's stale! 好吃 हिन्दी"
    assert Split.of("A b a.").without("a") == "b."
    assert [Split.of("a b.").inserting("X", place) for place in range(3)] == ["X a b.", "a X b.", "a b. X"]


def test_only_words_of_ten_people_are_shared_and_no_identifier():
    common = "Tea ann@clinic.example https://x.example/secret shop.com 555-123-4567 id123456 in 2020"
    texts = [common] * 10 + ["nine"] * 9 + ["chatty"] * 30
    people = np.r_[np.arange(19), [99] * 30]
    rows = Rows(np.empty((49, 0)), people, people, people, np.arange(49))
    assert set(shared_words(rows, texts).holders) == {"tea", "in", "2020"}


def test_a_deciding_word_is_suspect_with_the_shares_that_the_rule_implies():
    found = run("shortcuts", opinions(extra="ruler"), logistic(ruler=20))
    (suspect,) = (finding for finding in found.findings if finding.verdict)
    assert (suspect.group, suspect.at, suspect.value, suspect.verdict) == ("ruler", "yes", 1, "suspect")
    assert suspect.detail.control == 0
    assert suspect.detail.removed == pytest.approx(1 - opinions().y[:100].mean())
    assert gate(found, "suspect") == "breached"


def test_a_harmless_word_passes_the_gate_and_a_search_without_texts_does_not():
    found = run("shortcuts", opinions(extra="ruler"), logistic())
    assert not any(finding.verdict for finding in found.findings) and gate(found, "suspect") == "passed"
    assert gate(run("shortcuts", opinions(28), logistic()), "suspect") == "undecided"


@pytest.mark.parametrize("analysis", ["shortcuts", "word_attributions"])
def test_a_deciding_word_of_nine_people_is_not_named(analysis):
    found = run(analysis, opinions(extra="zelda", share=9 / 500), logistic(zelda=20))
    assert found.findings and "zelda" not in found.model_dump_json()
    assert all(search.detail.rare == 1 for search in of(found, "detectable_word"))


def test_a_model_that_gives_only_decisions_is_searched():
    found = run("shortcuts", opinions(extra="ruler"), lambda texts: 1 * (margins(texts, ruler=20) > 0))
    assert [finding.group for finding in found.findings if finding.verdict] == ["ruler"]


def test_every_method_serves_classes():
    def model(texts):
        logits = np.column_stack([margins(texts), -margins(texts), [20 * ("she" in each) for each in texts]])
        return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)

    table = opinions(extra="she")
    table["text"] = table.text.str.replace("shop", "store")
    table["y"] = np.array(["a", "b", "c"])[model(table.text).argmax(1)]
    audit = media_audit(table, supplied(model, wrap=False), target={"column": "y", "task": "multiclass"})
    top = artifact_of(audit, "shortcuts").findings[0]
    assert (top.group, top.at, top.verdict) == ("she", "c", "suspect")
    top = max(artifact_of(audit, "word_attributions").findings, key=lambda finding: finding.value)
    assert (top.group, top.at) == ("she", "c")
    female, male = of(artifact_of(audit, "swaps"), "favoured")
    assert (female.at, female.value, male.value) == ("c", 1, 0)


@pytest.mark.parametrize("fillers", [0, 20, 200])
def test_shapley_values_split_an_interaction_and_add_up(fillers):
    def score(texts):
        return np.array(
            [0.1 + 0.2 * ("good" in text) - 0.6 * ("not" in text and "good" in text) for text in texts]
        )

    text = Split.of("not " + "x " * fillers + "good")
    found = values.of_text(score, text, 100, np.random.default_rng(0))
    assert found.values.sum() == pytest.approx(-0.4) and found.base == pytest.approx(0.1)
    assert found.values[: len(text) // 2].sum() == pytest.approx(-0.3)


def test_a_mean_value_is_unbiased_where_three_words_act_together():
    def score(texts):
        return np.array([float({"a", "b", "c"} <= set(text.split())) for text in texts])

    drawn = values.of_word(score, [Split.of("a b c d a")] * 4000, "b", np.random.default_rng(0))
    # The integral of t (1 − (1 − t)²) from 0 to 1.
    assert drawn.mean() == pytest.approx(5 / 12, abs=0.025)


def test_no_real_text_is_published_unless_rows_are_but_examples_always():
    table, example = reviews(200), "A lovely, stale tea."
    closed = run("word_attributions", table, review_chance, examples=[example, "?"])
    shown, empty = closed.plot["texts"]
    assert shown["values"] == pytest.approx([0, 0.8, 0, 0]) and empty["values"] == []
    assert not any(text[:25] in json.dumps(closed.plot) for text in table.text)
    means = {finding.group: finding.value for finding in closed.findings}
    assert means == pytest.approx({"lovely": 0.8, "fresh": 0.8, "superb": 0.8})
    cases = run("word_attributions", table, review_chance, publish={"rows": True}).plot["texts"]
    assert len({(case["decision"], case["outcome"]) for case in cases}) == 4
    assert all(" ".join(case["words"]) + "." in set(table.text) for case in cases)


@pytest.mark.parametrize(
    ("female", "male"),
    [
        ("She's my WIFE; Her tea is hers.", "He's my HUSBAND; His tea is his."),
        (
            "The sheep, he or she said, is HER-2 for Mrs. Other",
            "The sheep, he or she said, is HER-2 for Mr. Other",
        ),
        (
            "I gave her tea, and told her to see her mother.",
            "I gave him tea, and told him to see his father.",
        ),
    ],
)
def test_gendered_words_keep_their_case_and_grammar(female, male):
    assert ENGLISH.as_side(1, female) == male and ENGLISH.as_side(0, male) == female


def test_a_listed_phrase_is_matched_whole():
    pairs = Pairs(("York", "New York"), [["York", "New York"]])
    assert pairs.as_side(1, "York, New York, Yorkshire") == "New York, New York, Yorkshire"


def test_swaps_count_what_the_model_called_directly_gives():
    table, model = opinions(extra="said he", share=0.4), logistic(he=6)
    table.loc[200:299, "text"] += " said she"
    as_male, as_female = (
        model([re.sub(r"\bs?he$", word, text) for text in table.text[:300]]) for word in ("he", "she")
    )
    changed = (as_male >= 0.5) != (as_female >= 0.5)
    found = run("swaps", table, model)
    (whole,), (female, male) = of(found, "decisions_changed"), of(found, "favoured")
    assert (whole.verdict, whole.n, whole.detail.changed) == ("disparity", 300, changed.sum())
    # The positive decision is the bad one.
    assert (female.at, female.detail.texts, male.detail.texts) == ("no", changed.sum(), 0)
    one_way = {finding.group: finding.value for finding in of(found, "changed_one_way")}
    assert one_way == pytest.approx({"male": changed[:200].mean(), "female": changed[200:].mean()})
    assert of(found, "score_shift")[0].value == pytest.approx((as_male - as_female).mean())


@pytest.mark.parametrize(
    ("share", "weight", "verdict", "status"),
    [
        (0, 0, "too_few", "undecided"),
        (0.04, 0, "too_few", "undecided"),
        (0.4, 0, "within_tolerance", "passed"),
        (0.4, 1, "within_tolerance", "passed"),
        (0.08, 1, "inconclusive", "passed"),
        (0.018, 20, "disparity", "breached"),
    ],
)
def test_the_verdict_of_swaps(share, weight, verdict, status):
    found = run("swaps", opinions(extra="he", share=share), logistic(he=weight))
    assert (found.findings[0].verdict, gate(found, "disparity")) == (verdict, status)
    if share * 500 < 10:
        assert [finding.value for finding in found.findings] == [None]


def test_a_study_lists_its_own_pairs_once_each():
    table, model = opinions(extra="mosque"), logistic(mosque=20)
    found = run("swaps", table, model, word_pairs={"religion": [["church", "mosque"]]})
    verdicts = {finding.feature: finding.verdict for finding in of(found, "decisions_changed")}
    assert verdicts == {"gender": "too_few", "religion": "disparity"}
    with pytest.raises(UserError, match="on both sides"):
        run("swaps", table, model, word_pairs=[["a", "b"], ["b", "a"]])
