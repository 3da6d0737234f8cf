"""A transformer's attention to each word."""

from copy import deepcopy

import numpy as np

from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.model import MediaModel, NoNetwork


def attention(model: MediaModel, texts: list[str]) -> list[np.ndarray] | None:
    """Return, for each text, each word's share of the last layer's attention, averaged over heads.

    The attention is from the class token, or else the last token. Punctuation and special tokens get the
    rest, and words that the tokenizer cuts off get 0. Returns None if there are no texts, if the model is not
    a transformer with a fast tokenizer, or if it gives no full attention matrix for some text.
    """
    try:
        network = model.network()
    except NoNetwork:
        return None
    tokenizer = network.tokenizer
    if not texts or not getattr(tokenizer, "is_fast", False):
        return None
    import torch

    # The fast kernels never form the weights.
    module = deepcopy(network.module)
    module.set_attn_implementation("eager")
    results = []
    for text in texts:
        tokens = network.prepare([text])
        with torch.inference_mode():
            layers = getattr(module(**tokens, output_attentions=True), "attentions", None)
        count = tokens["input_ids"].shape[1]
        if not layers or layers[-1].shape[-2:] != (count, count):
            return None
        # An encoder is read at its class token, and a decoder at its last.
        ids = tokens["input_ids"][0].tolist()
        read_token = ids.index(tokenizer.cls_token_id) if tokenizer.cls_token_id in ids else -1
        weights = layers[-1][0, :, read_token].mean(0).double().numpy()
        starts, ends = np.array(tokens.encodings[0].offsets).T
        spans = Split.of(text).spans
        results.append(np.array([weights[(starts < end) & (ends > start)].sum() for start, end in spans]))
    return results
