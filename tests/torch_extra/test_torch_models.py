"""The audit's scores and decisions are those of the network, called directly."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from media import BLAME, PLAIN, PRAISE, blobs, media_audit, reviews
from media_files import planes, shades, stacked
from PIL import Image
from sklearn.metrics import roc_auc_score
from torch import nn

import auditfolio
from auditfolio.errors import UserError
from auditfolio.experiments.adapters.huggingface import from_hub
from auditfolio.experiments.engine.execution.processes import in_own_process
from auditfolio.experiments.models.media.model import NoNetwork
from support import CLASSES, NO_OUTCOME, command, published, supplied, write_study

BLOBS, SHADES, REVIEWS = blobs(100), shades(120), reviews(60)
GREY, COLOUR = torch.as_tensor(stacked(BLOBS["image"])), torch.as_tensor(planes(SHADES["image"]))


def net(outputs, *last):
    """A good model of `blobs`, in training mode."""
    linear = nn.Linear(256, outputs)
    with torch.no_grad():
        linear.weight.zero_()[-1].view(16, 16)[4:12, 4:12] = 60 / 64
        linear.bias.zero_()[-1] = -60 * 0.475
    return nn.Sequential(nn.BatchNorm2d(1), nn.Flatten(), nn.Dropout(), linear, *last)


def audited(table, entry, **domain):
    audit = media_audit(table, {"name": "model"} | entry, **domain)
    model = audit.models["model"]
    return model, model.media.predict_rows(audit.dataset.test.places)


with torch.no_grad():
    CHANCES = net(1).eval()(GREY).sigmoid().ravel().numpy()


@pytest.mark.parametrize(
    "module",
    [net(1), net(2), net(1, nn.Sigmoid()), net(2, nn.Softmax(1)), net(2, nn.LogSoftmax(1)), net(1).double()],
)
def test_however_a_module_ends(module):
    model, judged = audited(BLOBS, supplied(module))
    assert np.allclose(model.scores, CHANCES, atol=1e-5) and (judged.decisions == (CHANCES > 0.5)).all()
    logits = model.media.network().logits(GREY.clone().requires_grad_())
    assert logits.requires_grad and np.allclose(logits.softmax(1)[:, 1].detach(), CHANCES, atol=1e-5)


def test_a_module_with_no_outcome_and_one_of_colour_for_grey_images():
    colour = nn.Sequential(nn.Conv2d(3, 1, 1, bias=False), net(2))
    nn.init.constant_(colour[0].weight, 1 / 3)
    model, _ = audited(BLOBS, supplied(colour, pixels="0-1"), target=NO_OUTCOME)
    assert np.allclose(model.scores, CHANCES, atol=1e-4)


class Flattening(nn.Module):
    def __init__(self, flatten):
        super().__init__()
        torch.manual_seed(0)
        self.flatten, self.head = flatten, nn.Linear(COLOUR[0].numel(), 3)

    def forward(self, images):
        return self.head(self.flatten(images))


@pytest.mark.parametrize(
    "flatten",
    [
        lambda x: x.reshape(len(x), -1),
        lambda x: x.view(len(x), -1),
        lambda x: x.as_strided((len(x), x[0].numel()), (x[0].numel(), 1)),
    ],
)
def test_a_module_that_depends_on_the_layout_in_memory_keeps_its_answers(flatten):
    module = Flattening(flatten)
    model, _ = audited(SHADES, supplied(module, pixels="0-1", classes=list("012")), target=CLASSES)
    with torch.no_grad():
        assert np.allclose(model.held_out[:, :3], module(COLOUR.contiguous()).softmax(1), atol=1e-5)


def test_classes_with_a_preprocess_or_a_scale():
    module = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

    def normalise(images):
        return (images - mean) / spread

    own = module(normalise(COLOUR)).softmax(1).numpy()
    for setting in ({"preprocess": supplied(normalise, wrap=False)["python"]}, {"pixels": "imagenet"}):
        model, judged = audited(SHADES, supplied(module, **setting), target=CLASSES)
        assert (
            np.allclose(model.held_out[:, :3], own, atol=1e-6) and (judged.decisions == own.argmax(1)).all()
        )


def exported(path, **options):
    torch.export.save(torch.export.export(net(2).eval(), (GREY[:3],), **options), path)


SAVED = {
    "whole.pt": lambda path: torch.save(net(2), path),
    "script.pt": lambda path: torch.jit.script(net(2)).save(path),
    "fixed.pt2": exported,
    "any.pt2": lambda path: exported(path, dynamic_shapes=[{0: torch.export.Dim.AUTO}]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_module(tmp_path, name):
    SAVED[name](tmp_path / name)
    model, _ = audited(BLOBS, {"file": str(tmp_path / name)})
    assert np.allclose(model.scores, CHANCES, atol=1e-5)
    if name == "fixed.pt2":
        with pytest.raises(NoNetwork, match="any number of inputs"):
            model.media.network()
    else:
        assert model.media.network().logits(GREY[:1]).shape == (1, 2)


def test_bare_weights_are_refused(tmp_path):
    torch.save(net(2).state_dict(), tmp_path / "weights.pth")
    with pytest.raises(UserError, match="only weights"):
        audited(BLOBS, {"file": str(tmp_path / "weights.pth")})


def test_the_api_takes_pil_images_and_leaves_the_module_as_it_was(tmp_path):
    module, pictures = net(1), pd.Series(map(Image.fromarray, BLOBS["image"]), dtype=object)
    report = auditfolio.audit(
        BLOBS.assign(image=pictures),
        "y",
        image="image",
        models={"net": module},
        analyses=["performance"],
        out=tmp_path,
        jobs=1,
    )
    auc = report.findings.query("metric == 'auc'")["value"].item()
    assert auc == pytest.approx(roc_auc_score(BLOBS["y"], CHANCES), abs=1e-4) and module.training


def test_the_trained_network_learns_and_is_the_same_in_two_processes(tmp_path, capsys):
    table, found = blobs(200), []
    x, y = np.stack(table["image"]), table["y"]
    np.savez(tmp_path / "old.npz", x=x[:120], y=y[:120])
    np.savez(tmp_path / "new.npz", x=x[120:], y=y[120:])
    SAVED["script.pt"](tmp_path / "net.pt")
    write_study(
        tmp_path,
        "",
        data="old.npz",
        test_data="new.npz",
        image="image",
        target="label",
        models=["cnn", {"name": "net", "file": "net.pt"}],
        analyses=["performance"],
    )
    for jobs in "12":
        (tmp_path / jobs).mkdir()
        assert command("build", tmp_path, "--jobs", jobs, "--out", str(tmp_path / jobs / "build")) == 0
        found.append(published(tmp_path / jobs))
    assert found[0] == found[1] and found[0].one("auc", model="cnn")["value"] > 0.85
    capsys.readouterr()
    assert command("run", tmp_path, "--out", str(tmp_path / "2/build")) == 0
    assert not re.search("Fitting|Analysing", str(capsys.readouterr()))


SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
NAMES = {"id2label": {0: "yes", 1: "no"}, "initializer_range": 0.5}
FORMS = {
    "folder": lambda folder, _: {"huggingface": str(folder)},
    "object": lambda folder, kind: supplied(kind.from_pretrained(folder)),
    "pipeline": lambda folder, kind: supplied(
        transformers.pipeline(
            f"{'image' if 'Image' in kind.__name__ else 'text'}-classification", str(folder)
        )
    ),
}


def in_words(table):
    return table.assign(y=np.where(table["y"], "yes", "no"))


def save_bert(folder, kind=transformers.BertForSequenceClassification):
    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *PLAIN, *PRAISE, *BLAME]
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=24, **SMALL, **NAMES)
    (model := kind(config).eval()).save_pretrained(folder)
    return model, transformers.BertTokenizer({word: place for place, word in enumerate(words)})


@pytest.mark.parametrize("form", FORMS)
def test_a_transformer_of_texts(tmp_path, form):
    bert, tokenizer = save_bert(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    texts = [text * (1 + row % 3) for row, text in enumerate(REVIEWS["text"])]
    with torch.no_grad():
        tokens = (tokenizer(text, truncation=True, max_length=24, return_tensors="pt") for text in texts)
        own = torch.cat([bert(**each).logits for each in tokens]).softmax(1)[:, 0].numpy()
    model, judged = audited(in_words(REVIEWS).assign(text=texts), FORMS[form](tmp_path, type(bert)))
    assert np.allclose(model.scores, own, atol=1e-5) and (judged.decisions == (own > 0.5)).all()
    assert model.media.network().classes == (1, 0)


def test_a_worker_that_outlives_a_change_to_a_models_folder_loads_the_new_weights(tmp_path):
    bert, tokenizer = save_bert(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    def bias_of(adapter):
        return adapter.module.classifier.bias.tolist()

    # A worker gets only a pickle of the adapter, and has its own caches.
    assert in_own_process(bias_of, from_hub(str(tmp_path), tmp_path, "text")) == [0, 0]
    bert.classifier.bias.data += 1
    bert.save_pretrained(tmp_path)
    assert in_own_process(bias_of, from_hub(str(tmp_path), tmp_path, "text")) == [1, 1]


def test_a_transformer_that_lacks_its_words_or_its_head_is_refused(tmp_path):
    save_bert(tmp_path)
    with pytest.raises(UserError, match="tokenizer cannot be opened"):
        audited(in_words(REVIEWS), {"huggingface": str(tmp_path)})
    save_bert(tmp_path, transformers.BertModel)
    with pytest.raises(UserError, match="no trained classifier"):
        audited(in_words(REVIEWS), {"huggingface": str(tmp_path)})


PROCESSORS = {
    "ViTImageProcessorPil": {"size": {"height": 8, "width": 8}},
    "ConvNextImageProcessorPil": {"size": {"shortest_edge": 8}, "image_mean": [0.2, 0.4, 0.6]},
    "MobileViTImageProcessorPil": {"size": {"shortest_edge": 10}, "crop_size": {"height": 8, "width": 8}},
}


@pytest.mark.parametrize(("form", "kind"), list(zip(FORMS, PROCESSORS, strict=True)))
def test_a_transformer_of_images(tmp_path, form, kind):
    torch.manual_seed(0)
    config = transformers.ViTConfig(image_size=8, patch_size=4, **SMALL, **NAMES)
    vit, processor = (
        transformers.ViTForImageClassification(config),
        getattr(transformers, kind)(**PROCESSORS[kind]),
    )
    for part in (vit, processor):
        part.save_pretrained(tmp_path)
    pictures = [Image.fromarray(image[: 9 + row % 3]) for row, image in enumerate(SHADES["image"][:60])]
    with torch.no_grad():
        own = vit.eval()(**processor(pictures, return_tensors="pt")).logits.softmax(1)[:, 0].numpy()
    table = in_words(SHADES[:60]).assign(image=pd.Series(pictures, dtype=object))
    model, judged = audited(table, FORMS[form](tmp_path, type(vit)))
    assert np.allclose(model.scores, own, atol=1e-4) and (judged.decisions == (own > 0.5)).all()
