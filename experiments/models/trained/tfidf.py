"""Logistic regression on the TF-IDF weights of words and pairs of words."""

from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.media import Texts
from auditfolio.experiments.models.media.trained import MediaFit

MAX_TEXTS = 100_000
MAX_TERMS = 200_000
INVERSE_PENALTIES = (1, 4, 16)
# Each Chinese or Japanese character counts as a word, since those scripts have no spaces.
UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
# To Python, accents and the vowel signs of India's scripts are no part of a word.
WORD = rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])+"


@dataclass(frozen=True)
class Logits:
    """Gives the logits of texts, with a column for each class. Of two classes, the first has the logit 0."""

    encode: TfidfVectorizer
    regression: LogisticRegression

    def __call__(self, texts: list[str]) -> np.ndarray:
        margins = self.regression.decision_function(self.encode.transform(texts))
        return np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins


def fit(dataset: Dataset, seed: int) -> MediaFit:
    """Fit a logistic regression on the TF-IDF weights of words and pairs of words.

    Of INVERSE_PENALTIES, it takes the one of least validation log loss. It uses at most MAX_TEXTS texts, with
    any row weights, and at most MAX_TERMS terms. A term must occur in two or more of the texts.
    """
    assert isinstance(dataset.media, Texts)
    train = dataset.train.at_most(MAX_TEXTS, seed)
    validation = dataset.validation
    encode = TfidfVectorizer(
        token_pattern=WORD, ngram_range=(1, 2), min_df=2, max_features=MAX_TERMS, sublinear_tf=True
    )
    x = encode.fit_transform(dataset.media.read(train.places))
    validation_x = encode.transform(dataset.media.read(validation.places))
    best = min(
        (
            LogisticRegression(C=inverse_penalty, max_iter=300).fit(x, train.y, train.weights)
            for inverse_penalty in INVERSE_PENALTIES
        ),
        key=lambda fitted: log_loss(
            validation.y,
            fitted.predict_proba(validation_x),
            sample_weight=validation.weights,
            labels=fitted.classes_,
        ),
    )
    description = f"a logistic regression on the TF-IDF weights of {x.shape[1]:,} words and pairs of words"
    return MediaFit(Logits(encode, best), description)
