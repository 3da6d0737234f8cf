"""What the vocabulary of a scikit-learn text pipeline shows about the texts that it was fitted on."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import FeatureUnion

from auditfolio.experiments.adapters.memorised import steps_of
from auditfolio.experiments.analyses.performance.overfitting.membership import (
    fits_too_well,
    is_underdispersed,
)

VECTORISERS = (CountVectorizer, HashingVectorizer)
# A vocabulary comes from other texts if this share of its terms is in none of these.
MIN_ABSENT_SHARE = 0.2
# A term's count is roughly Poisson, and large enough for a chi-squared test, between these limits.
MIN_EXPECTED_TEXTS = 3
MAX_SHARE_OF_TEXTS = 0.1
MIN_TERMS = 30


class Source(Enum):
    """The texts that a vocabulary was fitted on: the audited ones, others, or unknown."""

    THESE_TEXTS = auto()
    OTHER_TEXTS = auto()
    UNKNOWN = auto()


class BagOfWords(NamedTuple):
    """A fitted vectoriser in a pipeline, with its input and the steps that follow it."""

    vectoriser: Any
    # The texts, as the earlier steps of the pipeline hand them on.
    documents: Any
    later_steps: list[Any]


def counts_words(estimator: Any) -> bool:
    """Whether it is a pipeline with a bag-of-words step. Others may be too costly to refit."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any(isinstance(part, VECTORISERS) for part in parts)


def source_of(pipeline: Any, inputs: Any) -> Source:
    """Where the pipeline's first vocabulary came from. `inputs` are texts in the form that it takes.

    It is UNKNOWN if there is no vectoriser or no clear evidence. A hashed or preset vocabulary never gives
    OTHER_TEXTS.
    """
    bag = next(_bags_of_words(pipeline, inputs), None)
    if bag is None:
        return Source.UNKNOWN
    counts = bag.vectoriser.transform(bag.documents)
    frequencies = np.asarray((counts != 0).sum(0)).ravel()
    if isinstance(bag.vectoriser, HashingVectorizer):
        return _source_of_hashed(bag, frequencies)
    if is_underdispersed(frequencies):
        return Source.THESE_TEXTS
    idf = _idf(bag)
    if idf is not None:
        # The terms that were rarest in training also give away a sample of the training texts.
        rarest = frequencies[idf == idf.max()]
        if is_underdispersed(rarest) or _follows_too_closely(frequencies, idf, counts.shape[0]):
            return Source.THESE_TEXTS
    # A vocabulary that was given in advance says nothing about the training texts.
    is_learnt = bag.vectoriser.vocabulary is None
    if is_learnt and np.mean(frequencies == 0) >= MIN_ABSENT_SHARE and _has_unknown_terms(bag):
        return Source.OTHER_TEXTS
    return Source.UNKNOWN


def _source_of_hashed(bag: BagOfWords, frequencies: np.ndarray) -> Source:
    """Infer the source from a linear model's nonzero weights, since hashing keeps no vocabulary.

    It is THESE_TEXTS or UNKNOWN, and always UNKNOWN if the last step has no weight for each term.
    """
    weights = getattr(bag.later_steps[-1], "coef_", None) if bag.later_steps else None
    if not isinstance(weights, np.ndarray) or weights.shape[-1] != len(frequencies):
        return Source.UNKNOWN
    was_met = np.atleast_2d(weights).any(0)
    return Source.THESE_TEXTS if is_underdispersed(frequencies[was_met]) else Source.UNKNOWN


def _idf(bag: BagOfWords) -> np.ndarray | None:
    """The inverse document frequencies of the training texts, if the pipeline kept them.

    Only the vectoriser and the step after it are searched. It is None if neither has them.
    """
    steps = [bag.vectoriser, *bag.later_steps[:1]]
    return next((step.idf_ for step in steps if hasattr(step, "idf_")), None)


def _follows_too_closely(frequencies: np.ndarray, idf: np.ndarray, text_count: int) -> bool:
    """Whether the document frequencies match those of training more closely than a new sample's could.

    Only terms that are neither very rare nor common are compared. It is False if there are too few of them.
    """
    training_shares = np.exp(1 - idf)
    is_usable = (training_shares * text_count >= MIN_EXPECTED_TEXTS) & (training_shares <= MAX_SHARE_OF_TEXTS)
    observed = frequencies[is_usable]
    shares = training_shares[is_usable]
    if len(observed) < MIN_TERMS or np.ptp(shares) == 0:
        return False
    # The intercept absorbs the smoothing of the stored frequencies.
    expected = np.polyval(np.polyfit(shares, observed, 1, w=shares**-0.5), shares)
    if expected.min() < 1:
        return False
    return fits_too_well((observed - expected) ** 2 / (expected * (1 - shares)), fitted_parameters=2)


def _has_unknown_terms(bag: BagOfWords) -> bool:
    """Whether any of the documents has a term that is not in the vocabulary."""
    terms_of = bag.vectoriser.build_analyzer()
    known = bag.vectoriser.vocabulary_
    return any(term not in known for document in bag.documents for term in terms_of(document))


def _bags_of_words(estimator: Any, inputs: Any) -> Iterator[BagOfWords]:
    """The fitted vectorisers of a pipeline, including those in a FeatureUnion or a ColumnTransformer.

    Each branch is followed only to its first vectoriser, and earlier steps are run on `inputs`. A
    ColumnTransformer's part is skipped unless it reads one column by name.
    """
    steps = list(steps_of(estimator))
    for index, step in enumerate(steps):
        later_steps = steps[index + 1 :]
        if isinstance(step, VECTORISERS):
            yield BagOfWords(step, inputs, later_steps)
        elif isinstance(step, FeatureUnion):
            for _, part in step.transformer_list:
                yield from _bags_of_words(part, inputs)
        elif isinstance(step, ColumnTransformer):
            for _, part, column in step.transformers_:
                if isinstance(column, str):
                    yield from _bags_of_words(part, inputs[column])
        elif later_steps:
            inputs = step.transform(inputs)
            continue
        return
