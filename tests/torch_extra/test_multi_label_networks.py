"""One label of a multi-label network, against the network called directly and one with only that output."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from media import BLAME, PLAIN, PRAISE, artifact_of, blobs, media_audit, reviews
from media_files import stacked
from PIL import Image
from sklearn.datasets import load_digits
from torch import nn

from auditfolio.errors import UserError
from support import CLASSES, NO_OUTCOME, supplied

BLOBS = blobs(100)
IMAGES = torch.as_tensor(stacked(BLOBS["image"]))
REVIEWS = reviews(60)
NAMES = ["rude", "spam", "praise"]
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
MULTI_LABEL = {
    "id2label": dict(enumerate(NAMES)),
    "problem_type": "multi_label_classification",
    "initializer_range": 0.5,
}


class Chest(nn.Module):
    """It returns features and three labels, of which the last is a good model of `blobs`."""

    pathologies = ("Edema", "Mass", "Pneumonia")

    def __init__(self, labels=slice(None), last=None):
        super().__init__()
        torch.manual_seed(0)
        self.body = nn.Sequential(nn.Conv2d(1, 2, 1), nn.ReLU(), nn.Flatten())
        nn.init.ones_(self.body[0].weight)
        nn.init.zeros_(self.body[0].bias)
        weight = torch.randn(3, 512)
        weight[2] = 0
        weight[2].view(2, 16, 16)[:, 4:12, 4:12] = 30 / 64
        bias = torch.cat([-0.45 * weight[:2].sum(1), torch.tensor([-60 * 0.475])])
        self.linear = nn.Linear(512, len(bias[labels]))
        self.linear.load_state_dict({"weight": weight[labels], "bias": bias[labels]})
        self.last = last or nn.Identity()

    def forward(self, images):
        features = self.body(images)
        return features, self.last(self.linear(features))


def model_of(table, entry, **domain):
    return media_audit(table, {"name": "model"} | entry, **domain).models["model"]


@pytest.mark.parametrize("last", [None, nn.Sigmoid()], ids=["logits", "probabilities"])
@pytest.mark.parametrize("label", [2, "Pneumonia"])
def test_scores_and_gradients_are_those_of_the_label(label, last):
    model = model_of(BLOBS, supplied(Chest(last=last), head=1, label=label))
    images = IMAGES.clone().requires_grad_()
    own = Chest()(images)[1][:, 2]
    assert model.scores == pytest.approx(own.sigmoid().detach().numpy(), abs=1e-5)
    log_odds = model.media.network().logits(images).diff()
    ours, theirs = (torch.autograd.grad(each.sum(), images)[0] for each in (log_odds, own))
    assert torch.allclose(ours, theirs, atol=1e-2)


@pytest.mark.parametrize("analysis", ["saliency", "robustness", "feature_visualisation"])
def test_gradient_analyses_match_those_of_a_network_with_only_that_output(analysis):
    def figures(entry):
        findings = artifact_of(media_audit(BLOBS, entry, effort={"rows": 30}), analysis).findings
        # This check draws new weights, whose number differs between the networks.
        return [finding.value for finding in findings if "random" not in finding.metric]

    alone = figures(supplied(Chest(slice(2, 3)), head=1))
    assert alone
    assert figures(supplied(Chest(), head=1, label=2)) == pytest.approx(alone, abs=0.02, nan_ok=True)


def save_bert(folder, **settings):
    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *PLAIN, *PRAISE, *BLAME]
    config = transformers.BertConfig(vocab_size=len(words), **SMALL, **(MULTI_LABEL | settings))
    bert = transformers.BertForSequenceClassification(config).eval()
    tokenizer = transformers.BertTokenizer({word: index for index, word in enumerate(words)})
    for part in (bert, tokenizer):
        part.save_pretrained(folder)

    def probabilities(texts):
        with torch.no_grad():
            return bert(**tokenizer(texts, padding=True, return_tensors="pt")).logits.sigmoid().numpy()

    return probabilities


class Subclass(transformers.TextClassificationPipeline):
    pass


def pipeline(folder, **settings):
    return supplied(transformers.pipeline("text-classification", str(folder), **settings))


def with_preprocess(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    preprocess = supplied(lambda texts: tokenizer(texts, padding=True, return_tensors="pt"), wrap=False)
    bert = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    return supplied(bert, preprocess=preprocess["python"])


FORMS = {
    "folder": lambda folder: {"huggingface": str(folder)},
    "preprocess": with_preprocess,
    "pipeline": pipeline,
    "pipeline of logits": lambda folder: pipeline(folder, function_to_apply="none"),
    "subclass": lambda folder: pipeline(folder, pipeline_class=Subclass),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_multi_label_transformer_needs_label(tmp_path, form):
    own = save_bert(tmp_path)(REVIEWS["text"].tolist())[:, 2]
    entry = FORMS[form](tmp_path)
    with pytest.raises(UserError, match=r"multi-label.*0 \(rude\), 1 \(spam\), 2 \(praise\)"):
        model_of(REVIEWS, entry | {"positive_class": "praise"})
    model = model_of(REVIEWS, entry | {"label": "praise"}, target=NO_OUTCOME)
    assert model.scores == pytest.approx(own, abs=1e-5)
    assert model.decisions.tolist() == (own >= 0.5).tolist()
    if form != "subclass":
        logits = model.media.network().logits(REVIEWS["text"].tolist())
        assert logits.softmax(1)[:, 1].detach().numpy() == pytest.approx(own, abs=1e-5)


def test_word_attributions_add_up_to_the_labels_probability(tmp_path):
    text = "lovely tea and stale coffee"
    whole, empty = save_bert(tmp_path)([text, ""])[:, 1]
    entry = {"name": "model", "huggingface": str(tmp_path), "label": "spam"}
    audit = media_audit(REVIEWS, entry, target=NO_OUTCOME, examples=[text], effort={"rows": 30})
    shown = artifact_of(audit, "word_attributions").plot["texts"][0]
    assert abs(whole - empty) > 0.01
    assert sum(shown["values"]) == pytest.approx(whole - empty, abs=1e-4)


def test_what_a_transformer_states_is_not_overruled(tmp_path):
    save_bert(tmp_path)
    with pytest.raises(UserError, match="a study with a binary outcome"):
        model_of(REVIEWS.assign(y=np.resize(NAMES, 60)), {"huggingface": str(tmp_path)}, target=CLASSES)
    save_bert(tmp_path, problem_type="single_label_classification")
    with pytest.raises(UserError, match="Remove label"):
        model_of(REVIEWS, {"huggingface": str(tmp_path), "label": 2})
    save_bert(tmp_path, problem_type=None)
    with pytest.raises(UserError, match="Remove label"):
        model_of(REVIEWS, pipeline(tmp_path) | {"label": 2})


def test_a_multi_label_pipeline_of_images(tmp_path):
    torch.manual_seed(0)
    config = transformers.ViTConfig(image_size=8, patch_size=4, **SMALL, **MULTI_LABEL)
    processor = transformers.ViTImageProcessorPil(size={"height": 8, "width": 8})
    for part in (transformers.ViTForImageClassification(config), processor):
        part.save_pretrained(tmp_path)
    own = transformers.pipeline("image-classification", str(tmp_path))
    answers = own([Image.fromarray(image) for image in BLOBS["image"]])
    spam = [item["score"] for each in answers for item in each if item["label"] == "spam"]
    model = model_of(BLOBS, supplied(own, label="spam"), target=NO_OUTCOME)
    assert model.scores == pytest.approx(spam, abs=1e-4)


def fine_tuned(seed, is_multi_label):
    """Return a linear head on frozen random features of digits, and a held-out table of which are odd."""
    torch.manual_seed(seed)
    digits = load_digits()
    pixels = (digits.images * 15).astype(np.uint8)
    images = torch.as_tensor(pixels[:1500, None] / 255).float()
    labels = torch.as_tensor(np.c_[digits.target > 4, digits.target % 2])[:1500]
    body = nn.Sequential(nn.Flatten(), nn.Linear(64, 256), nn.ReLU()).requires_grad_(False)
    network = nn.Sequential(body, nn.Linear(256, 2))
    optimiser = torch.optim.Adam(network[1].parameters(), 3e-3)
    for batch in torch.randint(1500, (200, 32)):
        logits = network(images[batch])
        if is_multi_label:
            loss = nn.functional.binary_cross_entropy_with_logits(logits, labels[batch].float())
        else:
            loss = nn.functional.cross_entropy(logits, labels[batch, 1])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return network, pd.DataFrame({"image": list(pixels[1500:]), "y": digits.target[1500:] % 2})


@pytest.mark.parametrize("target", [{}, {"target": NO_OUTCOME}], ids=["outcome", "no outcome"])
@pytest.mark.parametrize("seed", range(3))
def test_a_fine_tuned_head_is_read_as_a_softmax_only_if_it_is_one(seed, target):
    network, table = fine_tuned(seed, is_multi_label=False)
    with torch.no_grad():
        own = network(torch.as_tensor(stacked(table["image"]))).softmax(1)[:, 1].numpy()
    assert model_of(table, supplied(network, pixels="0-1"), **target).scores == pytest.approx(own, abs=1e-5)
    network, table = fine_tuned(seed, is_multi_label=True)
    with pytest.raises(UserError, match="as in label: 1"):
        model_of(table, supplied(network, pixels="0-1"), **target)
