"""Shapley values of words: their means over many people's texts, and their values in single texts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.word_attributions import values
from auditfolio.experiments.analyses.word_attributions.attention import attention
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.texts import (
    TextJudge,
    decision_name,
    keeps_scores,
    scores_of,
    strongest,
)
from auditfolio.experiments.privacy.words import shared_words
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.word_attributions import Examples

# The shares of the work that go to screening the words, to their means, and to single texts.
SCREENING, MEANS, SINGLE = 0.2, 0.4, 0.4
# The words whose means are taken, over all decisions; and the fewest and the most draws for each.
WORDS, DRAWS = 32, (20, 300)
MOST_TEXTS = 20_000
# Real cases are shown for the commonest decisions, and are no longer than this where there is a choice.
MOST_DECISIONS, READABLE = 4, 60


def run(context: Context[Examples]) -> Result:
    judge, rng = TextJudge(context.need_media(), context.settings.effort.rows), context.rng()
    if not keeps_scores(context.model):
        raise NotApplicable("The model's scores are neither chances nor log-odds. Have it give a chance.")
    findings = list(_means(context, judge, rng))
    shown: list[tuple[str, dict[str, Any]]] = [
        (text, {"kind": "example"}) for text in context.settings.examples
    ]
    if context.settings.publish.rows:
        shown += _cases(context, judge)
    attended = attention(judge.model, [text for text, _ in shown])
    texts = [
        about
        | _explained(context, judge, text, SINGLE / len(shown), rng)
        | {"attention": attended[number].tolist() if attended else None}
        for number, (text, about) in enumerate(shown)
    ]
    return Result(findings, {"texts": texts})


def _score(context: Context[Examples], judge: TextJudge, decision: int) -> tuple[values.Score, str]:
    """The score that is explained, and its decision's name: a class's own, and else that for “yes”."""
    column = decision if context.dataset.task == "multiclass" else 1
    name = decision_name(context.dataset, column)
    return lambda texts: scores_of(judge(texts), context.model)[:, column], name


def _means(context: Context[Examples], judge: TextJudge, rng: np.random.Generator) -> Iterator[Finding]:
    rows = context.dataset.test.at_most(MOST_TEXTS, rng)
    texts = judge.model.read(rows.places)
    vocabulary = shared_words(rows, texts)
    if not (words := list(vocabulary.holders)):
        return
    split = list(map(Split.of, texts))
    shuffled = [split[place] for place in rng.permutation(len(split))]
    sway = judge.sway(list(vocabulary.spellings.values()), shuffled, SCREENING)
    for word, decision in strongest(sway, max(WORDS, 2 * sway.shape[1])):
        holders = rng.permutation(vocabulary.holders[words[word]])
        length = float(np.mean([len(split[place]) for place in holders]))
        draws = int(np.clip(judge.affords(MEANS / WORDS, length), *DRAWS))
        holders, (score, name) = holders[:draws], _score(context, judge, decision)
        drawn = values.of_word(
            score, [split[place] for place in holders] * (draws // len(holders)), words[word], rng
        )
        mean = intervals.mean(drawn.reshape(-1, len(holders)).mean(0), rows.design[holders])
        yield mean.finding("mean_value", group=words[word], at=name)


def _cases(context: Context[Examples], judge: TextJudge) -> Iterator[tuple[str, dict[str, Any]]]:
    """For each decision, a right and a wrong text whose score is typical of its kind."""
    test = context.dataset.test
    decided, texts = context.model.decisions.astype(int), judge.model.read(test.places)
    lengths = np.array([len(text.split()) for text in texts])
    is_right = test.labelled & (test.y == decided)
    kinds = [is_right, test.labelled & ~is_right] if test.labelled.any() else [~test.labelled]
    for decision in np.argsort(-np.bincount(decided), kind="stable")[:MOST_DECISIONS]:
        for kind in kinds:
            if len(rows := np.flatnonzero(kind & (decided == decision))):
                rows = rows[lengths[rows] <= max(READABLE, lengths[rows].min())]
                row = rows[np.argsort(context.model.scores[rows], kind="stable")[len(rows) // 2]]
                outcome = decision_name(context.dataset, int(test.y[row])) if test.labelled[row] else None
                yield texts[row], {"kind": "case", "outcome": outcome}


def _explained(
    context: Context[Examples], judge: TextJudge, text: str, work: float, rng: np.random.Generator
) -> dict[str, Any]:
    split, decision = Split.of(text), int(judge([text]).decisions[0])
    score, name = _score(context, judge, decision)
    found = values.of_text(score, split, judge.affords(work, len(split) / 2), rng)
    about = {"decision": decision_name(context.dataset, decision), "scored": name}
    return (
        about | found._asdict() | {"values": found.values.tolist(), "words": split.words, "gaps": split.gaps}
    )
