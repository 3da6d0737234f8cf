"""A model is accused of overfitting only where an honest one could not have had its lead."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from media import artifact_of, media_audit
from reading import text
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from auditfolio.experiments.adapters.base import Adapter
from auditfolio.experiments.analyses.performance.overfitting.control import match_by_score, mix_rows
from auditfolio.experiments.analyses.performance.overfitting.membership import is_underdispersed, stores_rows
from support import (
    AMOUNT,
    CLASSES,
    Found,
    analyse,
    build_findings,
    command,
    published,
    supplied,
    write_study,
)

INPUTS = list("abcdef")
SCORES = [{"name": "vendor", "scores": "p"}]


def easy(frame):
    return frame["a"] + frame["b"] / 2


def hard(frame):
    """A function that no learner finds in a few hundred rows."""
    return 3 * np.sin(3 * frame[INPUTS].sum(axis=1))


def sample(rows, log_odds=easy, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, len(INPUTS))).round(4), columns=INPUTS)
    return table.assign(y=(rng.random(rows) < expit(log_odds(table))).astype(int))


def three_classes(log_odds, seed=0):
    table = sample(600, log_odds, seed)
    return table.assign(y=np.where(table.f > 1, "c", table.y.map({0: "a", 1: "b"})))


def outcome(findings):
    lead = Found(findings).one("auc_lead")
    return lead.verdict, lead.detail.basis


def as_black_box(model):
    return lambda frame: model.predict_proba(frame[INPUTS])[:, 1]


@pytest.mark.parametrize(
    ("strength", "verdict"), [(2, "not_applicable"), (3.5, "inconclusive"), (12, "inconclusive")]
)
def test_scores_from_inputs_that_the_table_lacks_are_never_accused(strength, verdict):
    table = sample(800, lambda frame: strength * frame["a"])
    table["p"] = expit(strength * table.pop("a"))
    assert outcome(analyse("performance", table, models=SCORES)) == (verdict, "unknown_inputs")


@pytest.mark.parametrize(("listed", "verdict"), [({"features": INPUTS}, "suspect"), ({}, "inconclusive")])
def test_a_column_of_in_sample_scores_is_accused_only_if_its_features_are_listed(listed, verdict):
    table = sample(600)
    forest = RandomForestClassifier(30, random_state=0).fit(table[INPUTS][:500], table.y[:500])
    table["p"] = as_black_box(forest)(table)
    assert outcome(analyse("performance", table, models=SCORES, **listed))[0] == verdict


def test_nearly_perfect_scores_are_doubted_in_a_table_with_no_other_column():
    table = sample(600, lambda frame: 12 * frame["a"])
    found = analyse("performance", table[["y"]].assign(p=expit(12 * table.a)), models=SCORES)
    assert outcome(found) == ("inconclusive", "unknown_inputs")


@pytest.mark.parametrize(("rows", "basis"), [(90, "few_rows"), (600, "free_text")])
def test_a_memorising_model_does_not_pass_where_its_rival_has_a_handicap(rows, basis):
    table = sample(rows, lambda frame: frame["a"] / 2)
    forest = RandomForestClassifier(30, random_state=0).fit(table[INPUTS], table.y)
    table["note"] = [f"seen on ward {number % 300} today" for number in range(rows)]

    def model(frame):
        return 0.99 * as_black_box(forest)(frame) + 0.01 * frame["note"].str.contains("1")

    assert outcome(analyse("performance", table, model, features=[*INPUTS, "note"])) == (
        "inconclusive",
        basis,
    )


def test_the_page_and_the_gate_say_that_a_model_was_not_tested(tmp_path):
    table = sample(95).assign(p=lambda frame: expit(easy(frame)))
    gates = [{"analysis": "performance", "verdict": "suspect"}]
    write_study(tmp_path, table, {"gates": gates}, models=SCORES, analyses=["performance"])
    (result,) = build_findings(tmp_path).gates
    assert result.status == "passed" and result.summary.endswith("could not be tested: auc_lead")
    home, page = text(tmp_path, "index", "results/d/performance")
    assert "could not test whether vendor saw the test data" in home.partition("Open questions")[2]
    assert "saw the test data in training. There are too few rows to fit a fair rival." in page


def test_a_calibrated_column_of_a_hard_function_is_not_accused():
    table = sample(600, hard)
    table["p"] = expit(hard(table))
    found = analyse("performance", table, models=SCORES, features=INPUTS)
    assert outcome(found) == ("inconclusive", "calibrated_scores")


@pytest.mark.parametrize(
    ("sharpness", "expected"), [(1, (None, "matches_control")), (50, ("inconclusive", "unclear_control"))]
)
def test_the_true_function_is_not_accused_however_hard_it_is(sharpness, expected):
    table = sample(600, lambda frame: sharpness * hard(frame))
    assert outcome(analyse("performance", table, lambda frame: expit(sharpness * hard(frame)))) == expected


def test_an_honest_regression_of_a_hard_function_is_not_accused():
    table = sample(500)
    table["y"] = hard(table) + np.random.default_rng(1).normal(0, 2, 500)
    found = analyse("performance", table, target=AMOUNT, models=[supplied(hard, wrap=False)])
    assert outcome(found) == (None, "matches_control")


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=0),
        RandomForestClassifier(20, random_state=0),
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
        GradientBoostingClassifier(n_estimators=3, max_depth=6, random_state=0),
        LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=3, n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_training_rows_are_recognised_among_a_fifth_more_and_new_rows_are_not(model):
    table = sample(1800)
    model.fit(table[INPUTS][:1500], table.y[:1500])
    assert stores_rows(Adapter(model), table[INPUTS])
    for seed, rows in enumerate([150, 600, 1500, 5000], start=1):
        assert not stores_rows(Adapter(model), sample(rows, seed=seed)[INPUTS])


def test_a_full_tree_is_accused_by_its_leaves_and_never_passes_as_a_black_box():
    table = sample(900)
    tree = DecisionTreeClassifier(random_state=0).fit(table[INPUTS][:750], table.y[:750])
    assert outcome(analyse("performance", table, tree)) == ("suspect", "stored_rows")
    assert outcome(analyse("performance", table, as_black_box(tree)))[0] == "inconclusive"


def test_a_black_box_forest_is_accused_by_the_control():
    table = sample(600)
    forest = RandomForestClassifier(30, random_state=0).fit(table[INPUTS][:500], table.y[:500])
    assert outcome(analyse("performance", table, as_black_box(forest))) == ("suspect", "exceeds_control")


def test_a_multiclass_model_is_accused_by_its_leaves():
    table = sample(900)
    table["y"] = np.where(table.y == 1, "high", np.where(table.index % 2, "low", "middle"))
    tree = DecisionTreeClassifier(random_state=0).fit(table[INPUTS], table.y)
    assert outcome(analyse("performance", table, tree, target=CLASSES)) == ("suspect", "stored_rows")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 12), min_size=1, max_size=4), st.integers(1, 5000), st.integers(0, 1000))
def test_no_mixture_of_poisson_counts_is_underdispersed(means, size, seed):
    rng = np.random.default_rng(seed)
    assert not is_underdispersed(rng.poisson(rng.choice(means, size)))


def test_synthetic_rows_mix_two_real_rows_and_get_the_outcomes_of_similar_scores():
    rng = np.random.default_rng(0)
    x = np.repeat(np.arange(1000.0)[:, None], 5, axis=1)
    mixed = mix_rows(x, [0, 1, 2, 3], rng)
    assert set((mixed != x).sum(1)) <= {0, 2}
    assert np.array_equal(mixed[:, 4], x[:, 4])
    assert np.abs(match_by_score(x[:, 0], x[:, 0], rng) - x[:, 0]).max() == 3


def documents(count, classes=("no", "yes"), seed=0):
    """Words follow Zipf's law, and each leans towards one class, so more texts make a better model."""
    rng = np.random.default_rng(seed)
    weights = np.exp(0.35 * rng.normal(size=(len(classes), 20_000))) / np.arange(20, 20_020)
    y = rng.integers(len(classes), size=count)
    drawn = np.array([rng.choice(20_000, (count, 25), p=each / each.sum()) for each in weights])
    texts = [" ".join(f"w{word}" for word in words) for words in drawn[y, np.arange(count)]]
    return pd.DataFrame({"text": texts, "y": np.array(classes)[y]})


def audit_texts(table, model, **domain):
    artifact = artifact_of(media_audit(table, supplied(model, wrap=False), **domain), "performance")
    assert artifact.status == "ok", artifact.reason
    return Found(artifact.findings)


PIPELINES = [
    make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight={"no": 1, "yes": 2})),
    make_pipeline(TfidfVectorizer(max_features=500), LogisticRegression(C=10)),
    make_pipeline(CountVectorizer(min_df=2), MultinomialNB()),
    make_pipeline(HashingVectorizer(n_features=2**14), LogisticRegression(C=10)),
]


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_text_pipeline_is_accused_on_its_training_texts_and_a_fifth_more(pipeline):
    table = documents(600)
    pipeline.fit(table.text[:500], table.y[:500])
    assert outcome(audit_texts(table, pipeline)) == ("suspect", "stored_vocabulary")


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_a_text_pipeline_with_ten_times_the_texts_passes(pipeline):
    table = documents(4400)
    found = audit_texts(table[:400], pipeline.fit(table.text[400:], table.y[400:]))
    assert found.one("auc").value > 0.65
    assert not any(lead.verdict for lead in found.where("auc_lead"))


def test_a_multiclass_text_pipeline_that_takes_a_frame_is_accused():
    table = documents(600, classes=("a", "b", "c"))
    pipeline = make_pipeline(make_column_transformer((TfidfVectorizer(), "text")), LogisticRegression())
    pipeline.fit(table[["text"]][:500], table.y[:500])
    assert outcome(audit_texts(table, pipeline, target=CLASSES)) == ("suspect", "stored_vocabulary")


def test_a_pipeline_without_a_vocabulary_is_accused_by_its_refit():
    table = documents(500)
    pipeline = make_pipeline(HashingVectorizer(n_features=256), LogisticRegression(C=10))
    assert outcome(audit_texts(table, pipeline.fit(table.text, table.y))) == ("suspect", "matches_refit")


def test_a_vocabulary_that_was_fitted_before_the_split_is_no_accusation():
    table = documents(4400)
    vectoriser = TfidfVectorizer().fit(table.text)
    classifier = LogisticRegression().fit(vectoriser.transform(table.text[400:]), table.y[400:])
    assert not audit_texts(table[:400], make_pipeline(vectoriser, classifier)).where(verdict="suspect")


def test_a_pipeline_that_cannot_be_refitted_does_not_pass_on_its_own_vocabulary():
    table = documents(400)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(table.text, table.y)
    pipeline[-1].solver = "removed"
    assert outcome(audit_texts(table, pipeline)) == ("inconclusive", "refit_failed")


def test_a_perfect_text_model_that_cannot_be_tested_is_not_accused():
    table = documents(400)
    truth = dict(zip(table.text, np.where(table.y == "yes", 0.9, 0.1), strict=True))
    found = audit_texts(table, lambda texts: [truth[text] for text in texts])
    assert outcome(found) == ("not_applicable", "cannot_refit")


def test_the_site_says_why_a_lead_is_inconclusive_and_listing_features_decides_it(tmp_path):
    table = sample(600)
    forest = RandomForestClassifier(30, random_state=0).fit(table[INPUTS][:500], table.y[:500])
    table["p"] = as_black_box(forest)(table)
    write_study(tmp_path, table, models=SCORES, analyses=["performance"])
    assert command("build", tmp_path) == 0
    assert "may come from inputs that this table lacks" in (tmp_path / "build/site/index.html").read_text(
        "utf-8"
    )
    write_study(tmp_path, table, models=SCORES, analyses=["performance"], features=INPUTS)
    assert command("build", tmp_path) == 0
    assert published(tmp_path).one("auc_lead")["verdict"] == "suspect"


@pytest.mark.parametrize(
    ("log_odds", "is_seen", "expected"),
    [
        (easy, True, ("inconclusive", "accurate_decisions")),
        (easy, False, ("not_applicable", "no_scores")),
        (lambda frame: 30 * frame["a"], False, ("not_applicable", "no_scores")),
    ],
    ids=["memorised", "ordinary", "nearly perfect"],
)
def test_a_multiclass_model_of_only_decisions_is_doubted_if_it_is_too_good(log_odds, is_seen, expected):
    table = three_classes(log_odds)
    training = table if is_seen else three_classes(log_odds, seed=1)
    tree = DecisionTreeClassifier(random_state=0).fit(training[INPUTS], training.y)
    model = supplied(SimpleNamespace(predict=lambda frame: tree.predict(frame[INPUTS])))
    assert outcome(analyse("performance", table, models=[model], target=CLASSES)) == expected


@pytest.mark.parametrize(
    ("training", "expected"),
    [(slice(90), ("inconclusive", "stored_vocabulary")), (slice(90, None), ("not_applicable", "few_rows"))],
    ids=["seen", "unseen"],
)
def test_too_few_texts_for_a_refit_are_still_compared_with_the_vocabulary(training, expected):
    table = documents(1000)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    pipeline.fit(table.text[training], table.y[training])
    assert outcome(audit_texts(table[:90], pipeline)) == expected


def test_memorised_classes_without_scores_leave_the_gate_undecided(tmp_path):
    table = three_classes(easy)
    tree = DecisionTreeClassifier(random_state=0).fit(table[INPUTS], table.y)
    model = supplied(SimpleNamespace(predict=lambda frame: tree.predict(frame[INPUTS])))
    gates = [{"analysis": "performance", "verdict": "suspect"}]
    write_study(tmp_path, table, {"gates": gates}, models=[model], analyses=["performance"], target=CLASSES)
    (result,) = build_findings(tmp_path).gates
    assert result.status == "undecided"
    assert "Its decisions are far more accurate than cross-validation" in text(tmp_path, "index")[0]
