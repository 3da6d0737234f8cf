"""Networks and pipelines with settings of their own, against their owners' calls."""

import collections
import sys

import numpy as np
import pytest
import torch
import transformers
from media import BLAME, PLAIN, PRAISE, artifact_of, blob_chance, blobs, media_audit, reviews
from media_files import stacked
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn

from auditfolio.errors import UserError
from auditfolio.experiments.models.supplied.environment import stop_hosts
from support import supplied

BLOBS = blobs(100)
REVIEWS = reviews(60).assign(y=lambda table: np.where(table["y"], "yes", "no"))
LONG_REVIEWS = REVIEWS.assign(
    text=[" ".join([text] * (1 + row % 5)) for row, text in enumerate(REVIEWS.text)]
)
LABELS = {"id2label": {0: "no", 1: "yes"}, "label2id": {"no": 0, "yes": 1}, "initializer_range": 0.5}
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
Outputs = collections.namedtuple("Outputs", "age finding")


class Heads(nn.Module):
    """Its second output is a good model of `blobs`."""

    def __init__(self, wrap):
        super().__init__()
        self.wrap = wrap
        self.middle = nn.Sequential(nn.Conv2d(1, 1, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten())
        nn.init.constant_(self.middle[0].weight, 60)
        nn.init.constant_(self.middle[0].bias, -60 * 0.475)

    def forward(self, images):
        return self.wrap(images[..., :4].mean((2, 3)), self.middle(images[..., 4:12, 4:12]))


def model_of(table, entry, **domain):
    return media_audit(table, {"name": "model"} | entry, **domain).models["model"]


@pytest.mark.parametrize(
    ("wrap", "head"),
    [
        (lambda *both: both, 1),
        (lambda age, finding: {"age": age, "finding": finding}, "finding"),
        (Outputs, 1),
    ],
    ids=["tuple", "dict", "named tuple"],
)
def test_several_outputs_need_head_which_the_gradients_follow(wrap, head):
    with pytest.raises(UserError, match=r"2 outputs.*under head"):
        model_of(BLOBS, supplied(Heads(wrap)))
    model = model_of(BLOBS, supplied(Heads(wrap), head=head))
    images = stacked(BLOBS["image"])
    assert model.scores == pytest.approx(blob_chance(images), abs=1e-4)
    probabilities = model.media.network().logits(torch.as_tensor(images)).softmax(1)[:, 1]
    assert probabilities.detach().numpy() == pytest.approx(blob_chance(images), abs=1e-4)


@pytest.mark.parametrize(
    "wrap", [lambda _, one: {"score": one}, lambda age, one: {"pooled": age, "logits": one}]
)
def test_a_lone_output_or_one_named_logits_needs_no_head(wrap):
    scores = model_of(BLOBS, supplied(Heads(wrap))).scores
    assert scores == pytest.approx(blob_chance(stacked(BLOBS["image"])), abs=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_16_bit_network_scores_in_16_bits_and_gets_the_gradient_methods(dtype):
    module = Heads(lambda _, finding: finding).to(dtype)
    audit = media_audit(BLOBS, supplied(module), effort={"rows": 30})
    with torch.no_grad():
        own = module(torch.as_tensor(stacked(BLOBS["image"])).to(dtype)).double().sigmoid().ravel()
    assert audit.models["model"].scores == pytest.approx(own.numpy(), abs=1e-6)
    for analysis in ("robustness", "saliency", "feature_visualisation"):
        assert artifact_of(audit, analysis).findings


def test_the_weights_of_a_module_have_a_digest():
    modules = [Heads(lambda _, finding: finding) for _ in range(3)]
    nn.init.constant_(modules[2].middle[0].weight, 60.001)
    first, same, other = (model_of(BLOBS, supplied(each)).card.digests["its weights"] for each in modules)
    assert first == same != other


def tokenizer(**settings):
    words = ["<s>", "<pad>", "</s>", "<unk>", *PLAIN, *PRAISE, *BLAME]
    made = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, unk_token="<unk>", **settings)


def bert(seed=0):
    torch.manual_seed(seed)
    config = transformers.BertConfig(vocab_size=30, pad_token_id=1, **SMALL, **LABELS)
    return transformers.BertForSequenceClassification(config).eval()


class Reversing(transformers.TextClassificationPipeline):
    def preprocess(self, inputs, **settings):
        return super().preprocess(" ".join(reversed(inputs.split())), **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"truncation": True, "max_length": 8},
        {"truncation": True, "max_length": 20, "padding": "max_length"},
        {"function_to_apply": "sigmoid"},
        {"function_to_apply": "none"},
        {"top_k": None, "batch_size": 4},
        {"pipeline_class": Reversing},
    ],
    ids=str,
)
def test_a_pipeline_is_judged_by_its_own_answers(settings):
    pipeline = transformers.pipeline(
        "text-classification", bert(), tokenizer=tokenizer(pad_token="<pad>"), **settings
    )
    answers = pipeline(LONG_REVIEWS["text"].tolist(), top_k=None)
    yes, no = (
        [item["score"] for each in answers for item in each if item["label"] == label]
        for label in ("yes", "no")
    )
    if settings.get("function_to_apply") == "none":
        yes = torch.tensor([no, yes]).softmax(0)[1].tolist()
    model = model_of(LONG_REVIEWS, supplied(pipeline))
    assert model.scores == pytest.approx(yes, abs=1e-5)
    assert model.decisions.tolist() == [each[0]["label"] == "yes" for each in answers]


def test_a_pipeline_that_was_patched_is_refused():
    pipeline = transformers.pipeline("text-classification", bert(), tokenizer=tokenizer(pad_token="<pad>"))
    preprocess = pipeline.preprocess
    pipeline.preprocess = lambda text, **settings: preprocess(text[:20], **settings)
    with pytest.raises(UserError, match="calling the pipeline gives other scores"):
        model_of(REVIEWS, supplied(pipeline))


TRANSFORMERS = {
    "RoBERTa": (
        lambda: transformers.RobertaConfig(vocab_size=30, max_position_embeddings=34, **SMALL, **LABELS),
        32,
    ),
    "XLNet": (
        lambda: transformers.XLNetConfig(
            vocab_size=30, d_model=16, n_layer=1, n_head=2, d_inner=16, pad_token_id=1, **LABELS
        ),
        999,
    ),
    "GPT-2": (
        lambda: transformers.GPT2Config(
            vocab_size=30, n_embd=8, n_layer=1, n_head=2, n_positions=32, **LABELS
        ),
        32,
    ),
}


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_a_transformer_whose_tokenizer_states_no_length(tmp_path, name):
    make_config, longest = TRANSFORMERS[name]
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(make_config()).eval()
    words = tokenizer() if name == "GPT-2" else tokenizer(pad_token="<pad>")
    for part in (network, words):
        part.save_pretrained(tmp_path)
    # The tokenizer as its owner would load it.
    words = transformers.AutoTokenizer.from_pretrained(tmp_path)
    with torch.no_grad():
        tokens = (
            words(text, truncation=True, max_length=longest, return_tensors="pt")
            for text in LONG_REVIEWS.text
        )
        own = torch.cat([network(**each).logits for each in tokens]).softmax(1)[:, 1]
    model = model_of(LONG_REVIEWS, {"huggingface": str(tmp_path)})
    assert model.scores == pytest.approx(own.numpy(), abs=1e-4)
    assert np.isfinite(model.media.judge(["", " ", "tea"]).chances).all()


def test_a_hugging_face_folder_has_a_digest_and_runs_in_an_environment(tmp_path):
    found = []
    for seed, environment in ((0, None), (0, sys.executable), (1, None)):
        for part in (bert(seed), tokenizer(pad_token="<pad>")):
            part.save_pretrained(tmp_path)
        found.append(model_of(REVIEWS, {"huggingface": str(tmp_path), "environment": environment}))
    stop_hosts()
    here, there, other = found
    assert there.scores == pytest.approx(here.scores, abs=1e-6)
    assert (
        here.card.digests["its weights"]
        == there.card.digests["its weights"]
        != other.card.digests["its weights"]
    )


def test_an_image_pipeline_in_an_environment_gets_the_methods_that_need_only_predictions(tmp_path):
    torch.manual_seed(0)
    vit = transformers.ViTForImageClassification(
        transformers.ViTConfig(image_size=8, patch_size=4, **SMALL, **LABELS)
    )
    for part in (vit, transformers.ViTImageProcessorPil(size={"height": 8, "width": 8})):
        part.save_pretrained(tmp_path)
    pipeline = transformers.pipeline("image-classification", str(tmp_path))
    torch.save(pipeline, tmp_path / "pipeline.pt")
    answers = pipeline([Image.fromarray(image) for image in BLOBS["image"]])
    own = [item["score"] for each in answers for item in each if item["label"] == "yes"]
    table = BLOBS.assign(y=np.where(BLOBS["y"], "yes", "no"))
    entry = {"name": "model", "file": str(tmp_path / "pipeline.pt"), "environment": sys.executable}
    audit = media_audit(table, entry, effort={"rows": 30})
    assert audit.models["model"].scores == pytest.approx(own, abs=1e-4)
    for analysis in ("robustness", "saliency", "shortcuts"):
        assert artifact_of(audit, analysis).findings
    assert "own environment" in artifact_of(audit, "feature_visualisation").reason
    stop_hosts()
