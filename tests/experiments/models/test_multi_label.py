"""One label of a multi-label model, against the model called directly. None of these needs PyTorch."""

import os
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
import yaml
from media import blobs, media_audit, reviews
from media_files import stacked
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, log_softmax, softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from auditfolio.cli import main
from auditfolio.errors import UserError
from auditfolio.experiments.models.supplied.environment import stop_hosts
from auditfolio.study_file import load_study
from support import CLASSES, NO_OUTCOME, command, loans, opened, published, supplied

BLOBS = blobs(200)
IMAGES = stacked(BLOBS["image"])
NAMES = ["Edema", "Mass", "Pneumonia"]
# Three linear labels: of the top rows, of the bottom rows, and of the middle, which is the outcome's.
WEIGHTS = np.zeros((16, 16, 3), "float32")
WEIGHTS[:4, :, 0] = WEIGHTS[12:, :, 1] = 300 / 64
WEIGHTS[4:12, 4:12, 2] = 60 / 64
WEIGHTS = WEIGHTS.reshape(256, 3)
BIAS = np.array([-121, -121, -60 * 0.475], "float32")


def logits(images):
    return images.reshape(len(images), -1) @ WEIGHTS + BIAS


def two_logits(images):
    return logits(images)[:, 1:]


OWN = expit(logits(IMAGES)[:, 2])


def audited(model, table=BLOBS, target=None, **settings):
    if target is NO_OUTCOME:
        settings["pixels"] = "0-1"
    entry = supplied(model, wrap=False, **settings)
    return media_audit(table, entry, **({"target": target} if target else {})).models["model"]


def named(attribute, names, function=logits):
    def model(images):
        return function(images)

    setattr(model, attribute, names)
    return model


@pytest.mark.parametrize("target", [None, NO_OUTCOME])
@pytest.mark.parametrize(
    ("model", "settings", "reading"),
    [
        (logits, {}, "sigmoid of that one"),
        (lambda images: expit(logits(images)), {}, "as it stands"),
        (
            lambda images: {"age": images.mean((1, 2, 3)), "signs": logits(images)},
            {"head": "signs"},
            "sigmoid",
        ),
        (lambda images: logits(images) * [np.nan, 1, 1], {}, "sigmoid of that one"),
    ],
    ids=["logits", "probabilities", "head", "NaN in another label"],
)
def test_the_score_is_the_labels_own_probability(model, settings, reading, target):
    found = audited(model, target=target, label=2, threshold=0.3, **settings)
    assert found.scores == pytest.approx(OWN, abs=1e-4)
    judged = found.media.judge(IMAGES)
    assert judged.chances[:, 1] == pytest.approx(OWN, abs=1e-4)
    assert found.decisions.tolist() == judged.decisions.tolist() == (OWN >= 0.3).tolist()
    assert any("the one audited is 2." in check and reading in check for check in found.card.checks)


@pytest.mark.parametrize(
    "model",
    [
        named("pathologies", NAMES),
        named("classes_", np.array(NAMES)),
        named("id2label", {"2": "Pneumonia", "0": "Edema", "1": "Mass"}),
        lambda images: pd.DataFrame(logits(images), columns=NAMES),
    ],
    ids=["pathologies", "classes_", "id2label", "DataFrame"],
)
def test_a_label_by_name(model):
    found = audited(model, label="pneumonia")
    assert found.scores == pytest.approx(OWN, abs=1e-4)
    assert any("2 (Pneumonia)" in check for check in found.card.checks)


@pytest.mark.parametrize(
    ("model", "label", "message"),
    [
        (logits, 3, "no such output. Its outputs are numbered 0 to 2"),
        (logits, -1, "no such output"),
        (logits, "Mass", "does not name its outputs"),
        (named("pathologies", NAMES), "Hernia", r"0 \(Edema\), 1 \(Mass\), 2 \(Pneumonia\)"),
        (named("pathologies", NAMES[:2]), "Mass", "does not name its outputs"),
        (named("pathologies", ["Mass"] * 3), "Mass", "several outputs have that name"),
        (lambda images: logits(images)[:, 2], 1, "only output is 0"),
        (lambda images: np.full(len(images), "yes"), 0, "gives no numbers"),
        (lambda images: log_softmax(logits(images), axis=1), 2, "log-probabilities of a softmax"),
        (lambda images: np.c_[logits(images), expit(logits(images))], 5, "a probability or a logit"),
    ],
)
def test_a_wrong_label_is_refused(model, label, message):
    with pytest.raises(UserError, match=message):
        audited(model, label=label)


def test_a_label_that_runs_against_the_outcome_needs_positive_class():
    table = BLOBS.assign(y=np.where(BLOBS["y"], "sick", "well"))
    sick, well = ({"column": "y", "positive": value, "positive_is": "bad"} for value in ("sick", "well"))
    assert audited(logits, table, sick, label=2).scores == pytest.approx(OWN, abs=1e-4)
    with pytest.raises(UserError, match="positive_class"):
        audited(logits, table, well, label=2)
    assert audited(logits, table, well, label=2, positive_class=0).scores == pytest.approx(1 - OWN, abs=1e-4)


def test_label_is_refused_where_it_does_not_apply():
    with pytest.raises(UserError, match="for a model of images or texts"):
        opened(loans(100), models=[supplied(lambda rows: rows.age / 100, label=0)])
    with pytest.raises(UserError, match="label does not apply to a multiclass outcome"):
        audited(logits, target=CLASSES, label=0)
    with pytest.raises(UserError, match="label applies only to a model under file or python"):
        media_audit(BLOBS, {"name": "cnn", "label": 0})
    with pytest.raises(UserError, match="either label"):
        audited(logits, label=2, softmax=True)
    with pytest.raises(UserError, match="label already names the output"):
        audited(logits, label=2, positive_class="Pneumonia")


def save_onnx(path):
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w", "b"], ["z"]),
    ]
    graph = helper.make_graph(
        nodes,
        "labels",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 1, 16, 16])],
        [helper.make_tensor_value_info("z", TensorProto.FLOAT, [None, 3])],
        [numpy_helper.from_array(WEIGHTS, "w"), numpy_helper.from_array(BIAS, "b")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8), path)


@pytest.mark.parametrize("environment", [None, sys.executable], ids=["here", "own environment"])
def test_an_onnx_graph(tmp_path, environment):
    save_onnx(path := tmp_path / "m.onnx")
    entry = {"name": "m", "file": str(path), "label": 2, "environment": environment}
    assert media_audit(BLOBS, entry).models["m"].scores == pytest.approx(OWN, abs=1e-4)
    stop_hosts()


@pytest.mark.xdist_group("libraries")
@pytest.mark.parametrize("activation", [None, "sigmoid"])
def test_a_keras_model(activation):
    os.environ.setdefault("KERAS_BACKEND", "jax")
    import keras

    layer = keras.layers.Dense(3, activation)
    model = keras.Sequential([keras.Input((16, 16, 1)), keras.layers.Flatten(), layer])
    layer.set_weights([WEIGHTS, BIAS])
    assert audited(model, label=2).scores == pytest.approx(OWN, abs=1e-4)


@pytest.mark.parametrize("learner", [LogisticRegression, LinearSVC])
def test_a_one_vs_rest_pipeline_of_texts_keeps_its_own_decisions(learner):
    table = reviews(200)
    texts = table["text"].tolist()
    pipeline = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(learner()))
    pipeline.fit(texts, np.c_[table["y"], table["text"].str.contains("tea")])
    found = audited(pipeline, table, label=0)
    own = pipeline.predict(texts)[:, 0].tolist()
    assert found.decisions.tolist() == found.media.judge(texts).decisions.tolist() == own
    if learner is LogisticRegression:
        assert found.scores == pytest.approx(pipeline.predict_proba(texts)[:, 0])


def test_init_writes_label_and_the_build_reports_that_labels_auc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_onnx(tmp_path / "m.onnx")
    np.savez(tmp_path / "scans.npz", x=np.stack(BLOBS["image"]), y=BLOBS["y"])
    assert main(["init", "scans.npz", "--model", "m.onnx", "--label", "2"]) == 0
    (domain,) = yaml.safe_load((tmp_path / "audit.yml").read_text())["domains"].values()
    assert str(domain["models"][0]["label"]) == "2"
    assert command("build", tmp_path, "--analysis", "performance") == 0
    assert published(tmp_path).one("auc")["value"] == pytest.approx(roc_auc_score(BLOBS["y"], OWN), abs=1e-3)


def test_a_study_file_can_confirm_the_softmax(tmp_path):
    (path := tmp_path / "audit.yml").write_text(
        "domains: {d: {data: a.npz, image: image, target: y, models: [{name: m, file: m, softmax: true}]}}"
    )
    assert load_study(path).domains["d"].models[0].softmax


INDEPENDENT = {
    "two labels": (two_logits, {}),
    "the first of two": (lambda images: two_logits(images)[:, ::-1], {}),
    "three labels": (logits, {}),
    "positive_class": (named("classes_", NAMES[1:], two_logits), {"positive_class": "Pneumonia"}),
    "numbered classes": (named("classes_", [0, 1], two_logits), {}),
    "one rare label": (lambda images: two_logits(images) * [0.01, 1] - [5, 0], {}),
    "opposite labels": (lambda images: logits(images)[:, 2:] * [-1, 1] - [8, 0], {}),
}


@pytest.mark.parametrize("target", [None, NO_OUTCOME])
@pytest.mark.parametrize("case", INDEPENDENT)
def test_independent_logits_are_not_read_as_a_softmax(case, target):
    model, settings = INDEPENDENT[case]
    with pytest.raises(UserError, match=r"as in label: \d.*softmax: true"):
        audited(model, target=target, **settings)


def test_the_error_names_the_best_output_and_softmax_confirms():
    own = softmax(two_logits(IMAGES), axis=1)[:, 1]
    aucs = [roc_auc_score(BLOBS["y"], scores) for scores in (own, OWN)]
    with pytest.raises(UserError, match=f"AUC is {aucs[0]:.3f}, and that of output 1 alone is {aucs[1]:.3f}"):
        audited(two_logits)
    found = audited(two_logits, softmax=True)
    assert found.scores == pytest.approx(own, abs=1e-4)
    assert any("study states that they belong to a softmax" in check for check in found.card.checks)


def test_independent_probabilities_ask_for_label():
    with pytest.raises(UserError, match="under label"):
        audited(lambda images: expit(two_logits(images)))


@pytest.mark.parametrize(
    ("mix", "reason"),
    [
        ([[0.1, 0.1], [-0.5, 0.5]], "mirror each other"),
        ([[0.1, 0.1], [-5, 5]], "mirror each other"),
        ([[1, 1], [-0.5, 0.5]], "fits the held-out outcomes better"),
        ([[0, 0], [0, 1]], "same scores"),
    ],
    ids=["usual", "overconfident", "shared noise", "one logit fixed at 0"],
)
def test_a_softmax_needs_no_setting(mix, reason):
    found = audited(lambda images: two_logits(images) @ mix)
    assert found.scores == pytest.approx(softmax(two_logits(IMAGES) @ mix, axis=1)[:, 1], abs=1e-4)
    assert any("their softmax" in check and reason in check for check in found.card.checks)


def test_positive_class_can_number_any_class_of_a_softmax():
    def centred(images):
        return logits(images) - logits(images).mean(1, keepdims=True)

    own = softmax(logits(IMAGES), axis=1)[:, 2]
    assert audited(centred, target=NO_OUTCOME, positive_class=2).scores == pytest.approx(own, abs=1e-4)
