"""Less usual ways of saving and calling a model, each against the model's own library."""

import os

import lightgbm
import numpy as np
import onnx
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from media import blob_chance, blobs, media_audit
from media_files import stacked
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from auditfolio.errors import UserError
from support import CLASSES, command, loan_risk, loans, opened, supplied, write_study

pytestmark = pytest.mark.xdist_group("libraries")
TABLE = loans(600).fillna(30).assign(term=lambda table: np.resize([12, 36, 60], len(table)))
WEIGHTS = np.array([[-0.03], [0.0005]], "float32")
INPUTS = ["income", "amount"]


def from_file(path, table=TABLE, settings=None, **domain):
    return opened(table, models=[{"name": "m", "file": str(path)} | (settings or {})], **domain).models["m"]


@pytest.mark.parametrize(
    "formula",
    [
        "income + job",
        "0 + job + np.log(amount):sex + I(age ** 2)",
        "C(term) * income + C(job, Treatment('none')) + I(age > 40) + Q('amount')",
    ],
)
def test_a_statsmodels_fit_on_a_patsy_design_matrix(tmp_path, formula):
    y, design = patsy.dmatrices(f"y ~ {formula}", TABLE, return_type="dataframe")
    model = sm.Logit(y, design).fit(disp=0)
    model.save(tmp_path / "m.pkl")
    assert from_file(tmp_path / "m.pkl").scores == pytest.approx(model.predict())


@pytest.mark.parametrize("formula", ["center(income)", "C(job, Sum)", "I(income - np.mean(income))"])
def test_a_design_matrix_that_its_names_do_not_define_is_refused(tmp_path, formula):
    sm.Logit(*patsy.dmatrices(f"y ~ {formula}", TABLE, return_type="dataframe")).fit(disp=0).save(
        tmp_path / "m"
    )
    with pytest.raises(UserError, match="needs a column"):
        from_file(tmp_path / "m")


def test_levels_that_a_design_matrix_lacks_are_not_taken_for_its_reference(tmp_path):
    sm.Logit(*patsy.dmatrices("y ~ job", TABLE, return_type="dataframe")).fit(disp=0).save(tmp_path / "m")
    with pytest.raises(UserError, match="'job' has several levels"):
        from_file(tmp_path / "m", TABLE.replace({"job": {"none": "jobless"}}))


@pytest.mark.parametrize("prepend", [True, False])
def test_a_statsmodels_fit_without_its_data(tmp_path, prepend):
    model = sm.Logit(TABLE.y, sm.add_constant(TABLE[INPUTS], prepend=prepend)).fit(disp=0)
    own = model.predict()
    model.save(tmp_path / "m.pkl", remove_data=True)
    assert from_file(tmp_path / "m.pkl", features=INPUTS).scores == pytest.approx(own)
    with pytest.raises(UserError, match="in order, under features"):
        from_file(tmp_path / "m.pkl")


def save_onnx(path, batch="n", outputs=("risk",), weights=WEIGHTS, **options):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["s"]), helper.make_node("Sigmoid", ["s"], ["risk"])]
    nodes.append(helper.make_node("Neg", ["s"], ["other"]))
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, 2])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, 1]) for name in outputs],
        [numpy_helper.from_array(weights, "w")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path, **options
    )
    return expit(TABLE[INPUTS].to_numpy() @ weights).ravel()


@pytest.mark.parametrize("batch", [1, 7])
def test_onnx_with_a_fixed_batch(tmp_path, batch):
    own = save_onnx(tmp_path / "m.onnx", batch)
    assert from_file(tmp_path / "m.onnx", features=INPUTS).scores == pytest.approx(own, abs=1e-6)


def test_the_external_weights_of_onnx_are_used_and_have_a_digest(tmp_path):
    digests = []
    for name, weights in (("first", WEIGHTS), ("second", 2 * WEIGHTS)):
        (tmp_path / name).mkdir()
        external = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
        own = save_onnx(tmp_path / name / "m.onnx", weights=weights, **external)
        model = from_file(tmp_path / name / "m.onnx", features=INPUTS)
        assert model.scores == pytest.approx(own, abs=1e-6)
        digests.append(model.card.digests)
    assert (
        digests[0]["m.onnx"] == digests[1]["m.onnx"]
        and digests[0]["weights.bin"] != digests[1]["weights.bin"]
    )


def test_onnx_with_two_outputs_needs_head(tmp_path):
    own = save_onnx(tmp_path / "m.onnx", outputs=("risk", "other"))
    with pytest.raises(UserError, match=r"2 outputs \(risk, other\).*head"):
        from_file(tmp_path / "m.onnx", features=INPUTS)
    for head in ("risk", 0):
        assert from_file(
            tmp_path / "m.onnx", settings={"head": head}, features=INPUTS
        ).scores == pytest.approx(own, abs=1e-6)


@pytest.mark.parametrize("wrap", [tuple, list, lambda pair: dict(enumerate(pair))])
def test_a_function_with_two_outputs_needs_head(wrap):
    def model(rows):
        return wrap([np.full(len(rows), 0.5), loan_risk(rows).to_numpy()])

    with pytest.raises(UserError, match="under head"):
        opened(TABLE, models=[supplied(model, wrap=False)])
    with pytest.raises(UserError, match=r"no such output\. Its outputs are 0, 1"):
        opened(TABLE, models=[supplied(model, wrap=False, head=2)])
    found = opened(TABLE, models=[supplied(model, wrap=False, head=1)]).models["model"]
    assert found.scores == pytest.approx(loan_risk(TABLE))


@pytest.mark.parametrize("file", ["table.csv", "table.parquet"])
def test_lightgbm_with_ordered_categories_of_numbers_and_of_words(file):
    jobs = pd.CategoricalDtype(["none", "self-employed", "employed"], ordered=True)
    table = TABLE.astype({"term": pd.CategoricalDtype([60, 36, 12], ordered=True), "job": jobs})
    table["y"] |= (table["term"] == 36) & (table["age"] > 50)
    x = table[["age", "term", "amount", "job"]]
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(x, table.y)
    written = table.to_parquet if file.endswith("parquet") else table
    found = opened(written, model, data=file).models["model"]
    assert found.scores == pytest.approx(model.predict_proba(x)[:, 1])


def test_an_mlflow_signature_of_32_bit_columns(tmp_path):
    import mlflow.pyfunc

    class Scorecard(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            assert model_input.dtypes.tolist() == ["float32", "int32"]
            return expit(model_input["amount"] / 2000 - model_input["income"] / 25).to_numpy()

    x = TABLE[INPUTS].astype({"income": "float32", "amount": "int32"})
    signature = mlflow.models.infer_signature(x)
    mlflow.pyfunc.save_model(
        tmp_path / "m", python_model=Scorecard(), signature=signature, pip_requirements=[]
    )
    assert from_file(tmp_path / "m").scores == pytest.approx(Scorecard().predict(None, x), abs=1e-6)


def test_fairlearns_threshold_optimizer_is_refused_for_deciding_at_random():
    from fairlearn.postprocessing import ThresholdOptimizer

    model = ThresholdOptimizer(estimator=LogisticRegression())
    model.fit(TABLE[["age"]], TABLE.y, sensitive_features=TABLE.sex)
    with pytest.raises(UserError, match=r"at random.*under decisions"):
        opened(TABLE, model)


def test_rows_without_a_score_are_named():
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index.isin([3, 40]), -1))
    with pytest.raises(UserError, match=r"NaN or an infinity for 2 of 600 held-out rows: rows 5, 42\."):
        opened(table, lambda rows: loan_risk(rows).where(rows.age > 0))


def test_new_rows_for_a_model_of_one_column(tmp_path):
    write_study(tmp_path, TABLE, models=[supplied(lambda rows: rows.amount / 6000)], features=["amount"])
    TABLE[["amount"]][:100].to_csv(tmp_path / "new.csv", index=False)
    assert (
        command("explain", tmp_path, "--rows", str(tmp_path / "new.csv"), "--to", str(tmp_path / "r.csv"))
        == 0
    )
    assert len(pd.read_csv(tmp_path / "r.csv")) == (TABLE.amount[:100] >= 3000).sum()


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_keras_file_gets_its_channels_last_and_needs_head_for_two_outputs(tmp_path, suffix):
    os.environ.setdefault("KERAS_BACKEND", "jax")
    import keras

    table = blobs(100)
    images = stacked(table["image"])
    inputs = keras.Input((16, 16, 1))
    middle = keras.layers.GlobalAveragePooling2D()(keras.layers.Cropping2D(4)(inputs))
    layer = keras.layers.Dense(1, "sigmoid", name="finding")
    model = keras.Model(inputs, [keras.layers.Dense(1, name="age")(middle), layer(middle)])
    layer.set_weights([np.array([[60.0]]), np.array([-60 * 0.475])])
    model.save(path := tmp_path / f"m{suffix}")
    with pytest.raises(UserError, match=r"2 outputs \(age, finding\)"):
        media_audit(table, {"name": "m", "file": str(path)})
    audit = media_audit(table, {"name": "m", "file": str(path), "head": "finding"})
    assert audit.models["m"].scores == pytest.approx(blob_chance(images), abs=1e-4)


def numbered_images(noise):
    """Eleven classes of images, whose shade is the class plus this much noise."""
    rng = np.random.default_rng(0)
    y = np.arange(550) % 11
    shades = ((y + rng.normal(0, noise, len(y))) * 15 + 50).clip(0, 250)
    images = (shades[:, None, None] + rng.integers(0, 3, (len(y), 4, 4))).astype(np.uint8)
    return pd.DataFrame({"image": list(images), "y": y})


def shade_model(order):
    def model(images):
        shade = (images.mean((1, 2, 3)) * 255 - 51) / 15
        return softmax(-((shade[:, None] - np.array(order)) ** 2), axis=1)

    return model


@pytest.mark.parametrize("order", [list(range(11)), sorted(range(11), key=str)], ids=["numbers", "text"])
@pytest.mark.parametrize("noise", [0.2, 0.6])
def test_classes_0_to_10_may_be_sorted_as_numbers_or_as_text(order, noise):
    table = numbered_images(noise)
    audit = media_audit(table, supplied(shade_model(order), wrap=False, pixels="0-1"), target=CLASSES)
    own = np.array(order)[shade_model(order)(stacked(table["image"])).argmax(1)]
    picked = np.array(audit.dataset.outcome.levels)[audit.models["model"].decisions]
    assert (picked.astype(int) == own).all()


def test_a_model_too_weak_to_show_the_order_of_its_classes_must_state_it():
    order = sorted(range(11), key=str)
    with pytest.raises(UserError, match=r"as ImageFolder sorts folders.*under its classes"):
        media_audit(
            numbered_images(30), supplied(shade_model(order), wrap=False, pixels="0-1"), target=CLASSES
        )
