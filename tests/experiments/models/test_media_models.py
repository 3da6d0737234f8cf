"""The audit's scores and decisions are those of the model, called directly."""

import numpy as np
import pytest
from media import blob_chance, blobs, media_audit, review_chance, reviews
from media_files import planes, shades, stacked
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, softmax
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from auditfolio.errors import UserError
from auditfolio.experiments.models.media.model import NoNetwork
from support import CLASSES, NO_OUTCOME, supplied

BLOBS, SHADES, REVIEWS = blobs(150), shades(150), reviews(200)
TEXTS = REVIEWS["text"].tolist()


def audited(table, model, target=None, **settings):
    """The model, and what it makes of the same inputs when an analysis asks."""
    audit = media_audit(
        table, supplied(model, wrap=False, **settings), **({"target": target} if target else {})
    )
    found = audit.models["model"]
    return found, found.media.predict_rows(audit.dataset.test.places)


@pytest.mark.parametrize("target", [None, NO_OUTCOME])
@pytest.mark.parametrize("threshold", [None, 0.95])
def test_a_function_of_images(target, threshold):
    model, judged = audited(BLOBS, blob_chance, target, threshold=threshold, pixels="0-1")
    own = blob_chance(stacked(BLOBS["image"]))
    assert np.allclose(model.scores, own) and np.allclose(judged.chances[:, 1], own)
    assert (model.decisions == (own >= (threshold or 0.5))).all() and (
        judged.decisions == model.decisions
    ).all()
    with pytest.raises(NoNetwork, match="PyTorch"):
        model.media.network()


def test_a_function_may_give_labels_or_a_score_on_any_scale():
    own = review_chance(TEXTS) > 0.5
    words = REVIEWS.assign(y=np.where(REVIEWS["y"], "yes", "no"))
    for table, function, settings in (
        (words, lambda texts: np.where(review_chance(texts) > 0.5, "yes", "no"), {}),
        (REVIEWS, lambda texts: -100 * review_chance(texts), {"threshold": -50, "higher_is": "negative"}),
    ):
        model, judged = audited(table, function, **settings)
        assert (model.decisions == own).all() and (judged.decisions == own).all()


def test_classes_in_another_order_than_the_table_has():
    def logits(images):
        return 40 * images.mean((2, 3))[:, ::-1]

    model, judged = audited(SHADES, logits, CLASSES, classes=[2, 1, 0])
    own = softmax(logits(planes(SHADES["image"])), axis=1)[:, ::-1]
    assert np.allclose(model.held_out[:, :3], own, atol=1e-6) and (judged.decisions == own.argmax(1)).all()
    with pytest.raises(UserError, match="only numbered"):
        audited(SHADES, logits, CLASSES)


def test_chances_of_several_labels_are_not_taken_for_logits():
    with pytest.raises(UserError, match="several labels"):
        audited(SHADES, lambda images: images.mean((2, 3)), CLASSES)


@pytest.mark.parametrize("learner", [LogisticRegression, LinearSVC])
@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_pipeline_of_texts(learner, by_name, classes):
    tea = REVIEWS["text"].str.contains("tea") & (classes == 3)
    table = REVIEWS.assign(y=np.where(tea, "tea", np.where(REVIEWS["y"], "yes", "no")))
    encode = make_column_transformer((TfidfVectorizer(), "body")) if by_name else TfidfVectorizer()
    x = table[["text"]].set_axis(["body"], axis=1) if by_name else TEXTS
    pipeline = make_pipeline(encode, learner()).fit(x, table["y"])
    model, judged = audited(table, pipeline, CLASSES if classes == 3 else None)
    assert (pipeline.classes_[judged.decisions] == pipeline.predict(x)).all()
    if classes == 2:
        assert (model.decisions == judged.decisions).all()
    if learner is LogisticRegression:
        assert np.allclose(judged.chances[:, :classes], pipeline.predict_proba(x))


def test_a_model_of_flat_pixels_from_0_to_255():
    x = np.stack(BLOBS["image"]).reshape(150, -1)
    fitted = LogisticRegression(C=1e-4, solver="newton-cholesky").fit(x, BLOBS["y"])
    with pytest.raises(UserError, match="Give it pixels: 0-255"):
        audited(BLOBS, fitted)
    model, _ = audited(BLOBS, fitted, pixels="0-255")
    assert np.allclose(model.scores, fitted.predict_proba(x)[:, 1], atol=1e-6)


def test_the_scale_of_pixels_is_guarded():
    def of_signed(images):
        return blob_chance((images + 1) / 2)

    def strict(images):
        assert 0 <= images.min() <= images.max() <= 1
        return blob_chance(images)

    with pytest.raises(UserError, match="Give it pixels: signed"):
        audited(BLOBS, of_signed)
    own = blob_chance(stacked(BLOBS["image"]))
    assert np.allclose(audited(BLOBS, of_signed, pixels="signed")[0].scores, own, atol=1e-5)
    assert np.allclose(audited(BLOBS, strict)[0].scores, own)
    assert audited(BLOBS, of_signed, pixels="0-1", threshold=0.5)[0].decisions.all()


def test_with_no_outcome_the_scale_of_pixels_must_be_stated_or_confirmed():
    def of_signed(images):
        return blob_chance((images + 1) / 2)

    own = blob_chance(stacked(BLOBS["image"]))
    with pytest.raises(UserError, match=r"Set pixels \(init: --pixels\)"):
        audited(BLOBS, of_signed, NO_OUTCOME)
    assert np.allclose(audited(BLOBS, of_signed, NO_OUTCOME, pixels="signed")[0].scores, own, atol=1e-5)
    table = BLOBS.assign(live=own)
    assert np.allclose(audited(table, blob_chance, NO_OUTCOME, production_scores="live")[0].scores, own)
    with pytest.raises(UserError, match="its scores differ from 'live'"):
        audited(table, of_signed, NO_OUTCOME, production_scores="live")


def graph(sizes, weights, bias, kind=TensorProto.FLOAT):
    """A linear model of the flattened input, whose first output is not its scores."""
    nodes = [
        helper.make_node("Cast", ["x"], ["numbers"], to=TensorProto.FLOAT),
        helper.make_node("Flatten", ["numbers"], ["features"]),
        helper.make_node("Gemm", ["features", "w", "b"], ["logits"]),
    ]
    terms = [numpy_helper.from_array(np.float32(each), name) for name, each in (("w", weights), ("b", bias))]
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("logits", "features")
    ]
    made = helper.make_graph(nodes, "g", [helper.make_tensor_value_info("x", kind, sizes)], outputs, terms)
    return helper.make_model(made, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


@pytest.mark.parametrize(
    ("sizes", "kind"),
    [
        (["n", 3, 12, 16], TensorProto.FLOAT),
        ([1, 3, 12, 16], TensorProto.FLOAT),
        ([7, 12, 16, 3], TensorProto.FLOAT),
        (["n", "h", "w", 3], TensorProto.FLOAT),
        (["n", 12, 16, 3], TensorProto.UINT8),
    ],
)
def test_onnx_gets_the_layout_that_it_states(sizes, kind):
    x = np.stack(SHADES["image"]) / (1 if kind == TensorProto.UINT8 else 255)
    x = (x if sizes[3] == 3 else x.transpose(0, 3, 1, 2)).reshape(150, -1)
    fitted = LogisticRegression(C=0.1 / x.var()).fit(x, SHADES["y"])
    model, judged = audited(SHADES, graph(sizes, fitted.coef_.T, fitted.intercept_, kind), CLASSES)
    assert np.allclose(model.held_out[:, :3], fitted.predict_proba(x), atol=1e-4)
    assert (judged.decisions == fitted.predict(x)).all()


def test_onnx_with_one_logit_and_no_channels():
    x, weights = stacked(BLOBS["image"]).reshape(150, -1), np.full((256, 1), 0.5)
    model, _ = audited(BLOBS, graph(["n", 16, 16], weights, [-53.5]))
    assert np.allclose(model.scores, expit(x @ weights - 53.5).ravel(), atol=1e-4)


def test_onnx_of_texts():
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType

    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, REVIEWS["y"])
    exported = to_onnx(
        pipeline,
        initial_types=[("text", StringTensorType([None, 1]))],
        options={TfidfVectorizer: {"locale": "C", "tokenexp": r"\b\w\w+\b"}},
    )
    model, judged = audited(REVIEWS, exported)
    assert np.allclose(model.scores, pipeline.predict_proba(TEXTS)[:, 1], atol=1e-5)
    assert (judged.decisions == pipeline.predict(TEXTS)).all()


def test_a_column_of_scores_needs_no_model():
    scores = review_chance(TEXTS)
    audit = media_audit(REVIEWS.assign(score=scores), {"name": "vendor", "scores": "score"})
    assert (audit.models["vendor"].scores == scores).all() and audit.models["vendor"].media is None


def test_a_model_that_looks_at_the_rest_of_its_batch_is_refused():
    with pytest.raises(UserError, match="asked again"):
        audited(BLOBS, lambda images: blob_chance(images - images.mean() + 0.42))


def test_the_trained_model_learns_classes():
    table = reviews().assign(y=lambda rows: np.where(rows["text"].str.contains("(?i)tea"), 2, rows["y"]))
    audit = media_audit(table, target=CLASSES)
    judged = audit.models["tfidf"].media.predict_rows(audit.dataset.test.places)
    assert (judged.decisions == audit.dataset.test.y).mean() > 0.8
