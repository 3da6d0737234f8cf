"""Words' Shapley values against Captum, and attention against the transformer called directly."""

import numpy as np
import pytest
import torch
from captum.attr import ShapleyValues
from media import BLAME, PLAIN, PRAISE, artifact_of, media_audit, reviews
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertForSequenceClassification, PreTrainedTokenizerFast

from auditfolio.experiments.analyses.word_attributions import values
from auditfolio.experiments.data.media.words import Split

WORDS = ["lovely", "tea", "and", "stale", "teabox"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A BERT with random weights, its tokenizer, and what the audit shows of one example."""
    folder, names = (
        tmp_path_factory.mktemp("bert"),
        ["[PAD]", "[UNK]", "[CLS]", "##box", *PLAIN, *PRAISE, *BLAME],
    )
    inner = Tokenizer(models.WordPiece({name: place for place, name in enumerate(names)}, unk_token="[UNK]"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()
    inner.post_processor = processors.TemplateProcessing(single="[CLS] $A", special_tokens=[("[CLS]", 2)])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, pad_token="[PAD]", cls_token="[CLS]")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = BertConfig(vocab_size=len(names), initializer_range=0.4, attn_implementation="eager", **sizes)
    model = BertForSequenceClassification(config).eval()
    for part in (model, tokenizer):
        part.save_pretrained(folder)

    def chance(texts):
        with torch.no_grad():
            return model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.softmax(1)[:, 1]

    table = reviews(120)
    table["y"] = (chance(table.text.tolist()) > chance(table.text.tolist()).median()).int().numpy()
    entry = {"name": "bert", "huggingface": str(folder), "softmax": True}
    audit = media_audit(table, entry, examples=[" ".join(WORDS)], effort={"rows": 30})
    return model, tokenizer, chance, artifact_of(audit, "word_attributions").plot["texts"][0]


def by_captum(chance):
    def masked(masks):
        return chance(
            [" ".join(word for word, kept in zip(WORDS, mask, strict=True) if kept) for mask in masks]
        )

    return ShapleyValues(masked).attribute(torch.ones(1, len(WORDS)), perturbations_per_eval=5)[0].numpy()


def test_shapley_values_agree_with_captum(tiny):
    *_, chance, shown = tiny
    expected = by_captum(chance)
    assert np.abs(expected).max() > 0.01
    assert shown["values"] == pytest.approx(expected, abs=1e-5)
    # So few calls that orders are drawn.
    drawn = values.of_text(
        lambda texts: chance(texts).numpy(), Split.of(" ".join(WORDS)), 30, np.random.default_rng(0)
    )
    assert drawn.error > 0 and drawn.values == pytest.approx(expected, abs=3 * drawn.error)


def test_attention_is_the_last_layers_with_a_words_pieces_summed(tiny):
    model, tokenizer, _, shown = tiny
    with torch.no_grad():
        answer = model(**tokenizer(" ".join(WORDS), return_tensors="pt"), output_attentions=True)
    _, *whole, tea, box = answer.attentions[-1][0, :, 0].mean(0).tolist()
    assert shown["attention"] == pytest.approx([*whole, tea + box], abs=1e-5)
