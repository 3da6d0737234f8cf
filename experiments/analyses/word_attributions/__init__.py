"""Shapley values of words: their means over many people's texts, and their values in single texts."""

from collections.abc import Callable, Iterator

import numpy as np

from auditfolio.experiments.analyses.word_attributions import values
from auditfolio.experiments.analyses.word_attributions.attention import attention
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.model import Predictions
from auditfolio.experiments.models.media.texts import (
    TextPredictor,
    decision_name,
    keeps_scores,
    scores_of,
    strongest,
)
from auditfolio.experiments.privacy.words import shared_words
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.word_attributions import Examples
from auditfolio.specs.plots.word_attributions import ExplainedText, TextOrigin, WordAttributionsPlot

# The shares of the work that go to screening the words, to their means, and to single texts.
SCREENING = 0.2
MEANS = 0.4
SINGLE = 0.4
# The words whose means are taken, over all decisions; and the fewest and the most draws for each.
WORDS = 32
DRAWS = (20, 300)
MAX_TEXTS = 20_000
# Real cases are shown for the commonest decisions, and are no longer than this where there is a choice.
MAX_DECISIONS = 4
READABLE_WORDS = 60


def run(context: Context[Examples]) -> Result:
    """Return the mean Shapley values of the strongest words, and each word's value in the shown texts.

    The study's examples are shown, and real cases too if rows may be published. A transformer's attention is
    added where it can be read. Raises NotApplicable if the model cannot be called, or its raw scores are too
    large to be log-odds.
    """
    predictor = TextPredictor(context.need_media(), context.settings.effort.rows, context.step)
    rng = context.rng()
    if not keeps_scores(context.model):
        raise NotApplicable("The model's scores are not probabilities or log-odds. Have it return one.")
    findings = list(_mean_values(context, predictor, rng))
    shown = [(text, TextOrigin(kind="example")) for text in context.settings.examples]
    if context.settings.publish.rows:
        shown += _cases(context, predictor)
    attentions = attention(predictor.model, [text for text, _ in shown])
    texts = []
    for number, (text, origin) in enumerate(shown):
        explained = _explained(context, predictor, text, origin, SINGLE / len(shown), rng)
        if attentions:
            explained["attention"] = attentions[number].tolist()
        texts.append(explained)
    return Result(findings, WordAttributionsPlot(texts=texts))


def _score(
    context: Context[Examples], predict: Callable[[list[str]], Predictions], decision: int
) -> tuple[values.Score, str]:
    """Return the scoring function to explain and its class's name.

    The class is `decision` for multiclass, and otherwise the positive one.
    """
    column = decision if context.dataset.is_multiclass else 1
    name = decision_name(context.dataset, column)
    return lambda texts: scores_of(predict(texts), context.model)[:, column], name


def _mean_values(
    context: Context[Examples], predictor: TextPredictor, rng: np.random.Generator
) -> Iterator[Finding]:
    """Yield the mean Shapley value of each of the strongest words, over held-out texts that contain it.

    Only words that enough people share are tried, so there may be none. In a binary task, every value is for
    the positive class. The strongest are up to WORDS (word, decision) pairs from a screening, or twice the
    number of decisions if that is more.
    """
    rows = context.dataset.test.at_most(MAX_TEXTS, rng)
    texts = predictor.model.read(rows.places)
    vocabulary = context.once("vocabulary", lambda: shared_words(rows, texts))
    if not (words := list(vocabulary.holders)):
        return
    split = list(map(Split.of, texts))
    shuffled = [split[index] for index in rng.permutation(len(split))]
    screened = predictor.screening_scores(list(vocabulary.spellings.values()), shuffled, SCREENING)
    chosen = strongest(screened, max(WORDS, 2 * screened.shape[1]))

    def mean_value(word_and_decision: tuple[int, int]) -> Finding:
        word, decision = word_and_decision
        own_rng = np.random.default_rng([context.seed, word, decision])
        holders = own_rng.permutation(vocabulary.holders[words[word]])
        length = float(np.mean([len(split[index]) for index in holders]))
        draws = int(np.clip(predictor.affords(MEANS / WORDS, length), *DRAWS))
        holders = holders[:draws]
        # Screening's error is far smaller than that of sampling the coalitions.
        score, name = _score(context, predictor.model.screen, decision)
        repeated = [split[index] for index in holders] * (draws // len(holders))
        drawn = values.of_word(score, repeated, words[word], own_rng)
        mean = intervals.mean(drawn.reshape(-1, len(holders)).mean(0), rows.design[holders])
        return mean.finding("mean_value", group=words[word], at=name)

    yield from context.step("averaging the words' Shapley values", mean_value, chosen)


def _cases(context: Context[Examples], predictor: TextPredictor) -> Iterator[tuple[str, TextOrigin]]:
    """Yield the text and the origin of a correct and a wrong case of each of the commonest decisions.

    Each is the one with the median score among the short texts, or among the shortest if none is short. A
    kind with no rows is skipped. If no row has an outcome, each decision gets one case.
    """
    test = context.dataset.test
    decided = context.model.decisions.astype(int)
    texts = predictor.model.read(test.places)
    lengths = np.array([len(text.split()) for text in texts])
    is_right = test.labelled & (test.y == decided)
    kinds = [is_right, test.labelled & ~is_right] if test.labelled.any() else [~test.labelled]
    for decision in np.argsort(-np.bincount(decided), kind="stable")[:MAX_DECISIONS]:
        for kind in kinds:
            if len(rows := np.flatnonzero(kind & (decided == decision))):
                rows = rows[lengths[rows] <= max(READABLE_WORDS, lengths[rows].min())]
                row = rows[np.argsort(context.model.scores[rows], kind="stable")[len(rows) // 2]]
                outcome = decision_name(context.dataset, int(test.y[row])) if test.labelled[row] else None
                yield texts[row], TextOrigin(kind="case", outcome=outcome)


def _explained(
    context: Context[Examples],
    predictor: TextPredictor,
    text: str,
    origin: TextOrigin,
    work: float,
    rng: np.random.Generator,
) -> ExplainedText:
    """Return one text's Shapley values, without its attention, using the share `work` of the budget.

    They explain the score of the decided class in a multiclass task, and otherwise that of the positive
    class. The `attention` key is None. The result also has the fields of `origin`, the decision, and the
    text's words and gaps.
    """
    split = Split.of(text)
    decision = int(predictor([text]).decisions[0])
    score, name = _score(context, predictor, decision)
    found = values.of_text(score, split, predictor.affords(work, len(split) / 2), rng)
    return {
        **origin,
        "decision": decision_name(context.dataset, decision),
        "scored": name,
        "values": found.values.tolist(),
        "base": found.base,
        "score": found.score,
        "error": found.error,
        "words": split.words,
        "gaps": split.gaps,
        "attention": None,
    }
