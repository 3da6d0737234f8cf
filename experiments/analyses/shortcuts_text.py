"""Shortcut words in texts: screen the vocabulary, then insert and remove the strongest in fresh texts."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import special

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.model import Predictions
from auditfolio.experiments.models.media.texts import TextPredictor, decision_name, strongest, support
from auditfolio.experiments.privacy.words import Vocabulary, shared_words
from auditfolio.experiments.stats import intervals, power
from auditfolio.experiments.stats.intervals import ALPHA, Estimate, Rate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE, ROUNDING
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.text_shortcuts import Searched, Tried
from auditfolio.verdicts import VerdictName

# The shares of the work that go to screening, to the shortlist, to inserting and to removing.
SCREENING = 0.35
SHORTLISTING = 0.15
INSERTING = 0.3
REMOVING = 0.2
# The words on the shortlist, the whole texts that each is tried in, and the words that go on from there.
SHORTLIST = 36
TRIAL_TEXTS = 10
FINALISTS = 8
# The fewest and the most texts that a finalist is inserted into, and removed from, where there are so many.
HOSTS = (50, 300)
HOLDERS = (15, 100)
# The vocabulary is taken from this many texts of each part of the table.
MAX_TEXTS = 20_000
# A word goes in among the first so many, since a model may read no further.
MAX_POSITION = 200
# A word overrides the text if it flips significantly more than this share of the decisions. An honest model
# has many strong words, so the lower share is enough only for one that stands out from them.
OVERRIDES = 0.5
IF_IT_STANDS_OUT = 0.2
# To stand out, it must shift the log-odds this many times as far as the median of the other finalists, and
# as the median of those for its own decision.
TIMES_ALL = 2
TIMES_ALIKE = 1.5
# A search that could miss a word that flips this share is inconclusive.
LARGE = 0.8


class Host(NamedTuple):
    """A held-out text, the word position at which to insert, and an ordinary word as the control."""

    row: int
    text: Split
    position: int
    ordinary: str

    def with_word(self, word: str) -> str:
        """Return the text with `word` inserted."""
        return self.text.inserting(word, self.position)


class Insertion(NamedTuple):
    """The effect of inserting a word.

    `flip_rate` and `control` are the shares of texts that flip to `decision` with the word and with the
    control word.
    """

    word: str
    decision: int
    flip_rate: Estimate
    control: float
    # The share that the word flips and the control does not, with a Bonferroni-corrected interval.
    excess: Estimate
    # The mean gain in log-odds over the control.
    shift: float


class Removal(NamedTuple):
    """Texts that have a word: as written, without it, and without a random other word as the control."""

    design: Design
    whole: list[str]
    without: list[str]
    control: list[str]

    def test(
        self, decision: int, predict: Callable[[list[str]], Predictions]
    ) -> tuple[bool, dict[str, float]]:
        """Return whether removing the word matters, and the fields of `Tried` that describe the removal.

        It matters if, by a sign test, it weakens the decision more than the control does.
        """
        whole, without, control = map(predict, (self.whole, self.without, self.control))
        had_decision = whole.decisions == decision
        loss = (support(control) - support(without))[:, decision]
        removal_matters = intervals.rate(loss[loss != 0] > 0, self.design[loss != 0]).low > 0.5
        return bool(removal_matters), {
            "holders": len(self.whole),
            "removed": self.design.mean(had_decision & (without.decisions != decision)),
            "removed_control": self.design.mean(had_decision & (control.decisions != decision)),
        }


@dataclass(frozen=True)
class Search:
    """The texts, vocabulary and model with which words are tested."""

    context: Context[WithEffort]
    predictor: TextPredictor
    # Of the whole table, since a word that the model learnt may be rare among the held-out rows.
    rows: Rows
    texts: list[str]
    vocabulary: Vocabulary
    # The mean number of words in a text.
    length: float

    def eligible(self, hosts: list[Host], decision: int, word: str = "") -> list[Host]:
        """Return the hosts that have neither the decision nor the word."""
        decided = self.context.model.decisions
        return [host for host in hosts if decided[host.row] != decision and word not in host.text.keys]

    def confirming(self, hosts: list[Host], decision: int, word: str = "") -> list[Host]:
        """Return the first eligible hosts that the budget allows, rounded down to a multiple of ROUNDING.

        Eligible hosts have neither the decision nor the word. Rounding may leave none. The exact number would
        disclose the decisions of the few who have the word.
        """
        found = self.eligible(hosts, decision, word)
        max_hosts = np.clip(self.predictor.affords(INSERTING / (FINALISTS + 2), self.length), *HOSTS)
        return found[: min(max_hosts, len(found)) // ROUNDING * ROUNDING]

    def design(self, hosts: list[Host]) -> Design:
        """Return the sampling design of the hosts' rows."""
        return self.context.dataset.test.design[np.array([host.row for host in hosts], int)]

    def finalists(self, words: list[str], screened: np.ndarray, hosts: list[Host]) -> list[tuple[str, int]]:
        """Return up to FINALISTS (word, decision) pairs that have the largest effect in whole texts.

        The effect is the flip rate plus the decision's mean probability, with the word inserted into a few
        hosts. Only the pairs with the largest effects in `screened`, of shape (words, decisions), are tried.
        A pair with no eligible host is dropped. The decisions take turns, so the list is not sorted by
        effect.
        """
        shortlist_size = np.clip(
            self.predictor.affords(SHORTLISTING / TRIAL_TEXTS, self.length), FINALISTS, SHORTLIST
        )
        trials = {
            (word, decision): [
                host.with_word(self.vocabulary.spellings[words[word]])
                for host in self.eligible(hosts, decision, words[word])[:TRIAL_TEXTS]
            ]
            for word, decision in strongest(screened, shortlist_size)
        }
        # Scored together, so that the workers can share them.
        if texts := list(chain.from_iterable(trials.values())):
            self.predictor.screen(texts)
        effects = np.zeros_like(screened)
        for (word, decision), tried in trials.items():
            if tried:
                predictions = self.predictor.screen(tried)
                effects[word, decision] = np.mean(
                    (predictions.decisions == decision) + predictions.chances[:, decision]
                )
        return [(words[word], decision) for word, decision in strongest(effects, FINALISTS)]

    def versions(self, word: str, hosts: list[Host]) -> tuple[list[str], list[str]]:
        """Return the hosts' texts with the word inserted, and with their control words."""
        spelling = self.vocabulary.spellings[word]
        return [host.with_word(spelling) for host in hosts], [host.with_word(host.ordinary) for host in hosts]

    def insert(self, word: str, decision: int, hosts: list[Host]) -> Insertion:
        """Return the effect of inserting the word into the hosts, against that of their control words.

        A flip is a host that then gets `decision`. The excess is the rate of hosts that flip with the word
        but not with the control, and its interval has a Bonferroni correction for FINALISTS words.
        """
        design = self.design(hosts)
        with_word, with_control = map(self.predictor.screen_and_confirm, self.versions(word, hosts))
        flipped = with_word.decisions == decision
        control = with_control.decisions == decision
        beyond_control = Rate.of(flipped & ~control, design).estimate(ALPHA / FINALISTS)
        shift = design.mean((support(with_word) - support(with_control))[:, decision])
        return Insertion(
            word, decision, intervals.rate(flipped, design), design.mean(control), beyond_control, shift
        )

    def finding_for(self, insertion: Insertion, limit: float, removal: Removal) -> Finding:
        """Run the removal test on a word, and return a finding with its flip rate on insertion.

        It is `suspect` if it flips significantly more than `limit` beyond the control, and its removal
        matters too. Otherwise it is `inconclusive` if the estimate is over `limit`, and has no verdict if
        not.
        """
        overrides = insertion.excess.low > limit
        # Only such a word's verdict depends on the small differences in the removal test.
        predict = self.predictor if overrides else self.predictor.screen_and_confirm
        removal_matters, figures = removal.test(insertion.decision, predict)
        verdict: VerdictName | None
        if overrides and removal_matters:
            verdict = "suspect"
        elif insertion.excess.value > limit:
            verdict = "inconclusive"
        else:
            verdict = None
        return insertion.flip_rate.finding(
            "word",
            group=insertion.word,
            at=decision_name(self.context.dataset, insertion.decision),
            verdict=verdict,
            detail=Tried.model_validate({"control": insertion.control, "limit": limit} | figures),
        )

    def removal_of(self, word: str, rng: np.random.Generator) -> Removal:
        """Return a sample of the texts that have the word, including training and validation texts."""
        max_texts = np.clip(self.predictor.affords(REMOVING / FINALISTS / 3, self.length), *HOLDERS)
        indices = rng.permutation(self.vocabulary.holders[word])[:max_texts]
        whole = [self.texts[index] for index in indices]
        texts = list(map(Split.of, whole))
        others = [rng.choice([key for key in text.keys if key != word] or [""]) for text in texts]
        control = [text.without(other) for text, other in zip(texts, others, strict=True)]
        return Removal(self.rows.design[indices], whole, [text.without(word) for text in texts], control)


def run(context: Context[WithEffort]) -> Result:
    """Return the findings on words, and the one on near copies.

    If the model cannot be called, that raises NotApplicable unless the copies are suspect. The search for
    words is then reported as inconclusive, so that it cannot pass for done.
    """
    assert context.dataset.copies
    copies = context.dataset.copies.finding()
    try:
        words = _search(context).findings
    except NotApplicable as reason:
        if copies.verdict != "suspect":
            raise
        detail = Searched(tried=0, shared=0, rare=0)
        words = [Finding(metric="detectable_word", verdict="inconclusive", text=str(reason), detail=detail)]
    return Result([*words, copies], files=context.dataset.copies.files(context.folder))


def _search(context: Context[WithEffort]) -> Result:
    """Return a finding for each finalist word, highest flip rate first, and the minimum detectable flip rate.

    A finalist that can be confirmed on too few people is left out. With no shared words or too few held-out
    people, there is only a `too_few` finding. Raises NotApplicable if the model cannot be called.
    """
    model = context.need_media()
    dataset = context.dataset
    rng = context.rng()
    parts = dataset.test, dataset.validation, dataset.train
    rows = Rows.joined(*(part.at_most(MAX_TEXTS, rng) for part in parts if len(part)))
    texts = model.read(rows.places)
    vocabulary = context.once("vocabulary", lambda: shared_words(rows, texts))
    words = list(vocabulary.holders)
    if not words or dataset.test.design.head_count < MIN_ROWS:
        searched = Searched(tried=0, shared=len(words), rare=vocabulary.rare)
        return Result([Finding(metric="detectable_word", verdict="too_few", detail=searched)])

    order = rng.permutation(len(dataset.test))[:MAX_TEXTS]
    held_out = list(map(Split.of, model.read(dataset.test.places[order])))
    predictor = TextPredictor(model, context.settings.effort.rows, context.step)
    search = Search(context, predictor, rows, texts, vocabulary, float(np.mean(list(map(len, held_out)))))
    screened = predictor.screening_scores(list(vocabulary.spellings.values()), held_out, SCREENING)
    # The half of the words that sway the model least.
    ordinary = np.argsort(np.abs(screened).max(1), kind="stable")[: (len(screened) + 1) // 2]
    hosts = [
        Host(
            row,
            text,
            int(rng.integers(min(len(text), MAX_POSITION) + 1)),
            vocabulary.spellings[words[control]],
        )
        for row, text, control in zip(order.tolist(), held_out, rng.choice(ordinary, len(order)), strict=True)
    ]
    trial, fresh = _split_hosts(search, hosts, screened.shape[1])

    finalists = [
        (word, decision, tried)
        for word, decision in search.finalists(words, screened, trial)
        if search.design(tried := search.confirming(fresh, decision, word)).head_count >= MIN_PEOPLE
    ]
    # Scored together, so that the workers can share them.
    if texts := [text for word, _, tried in finalists for text in chain(*search.versions(word, tried))]:
        predictor.screen_and_confirm(texts)
    insertions = [search.insert(*finalist) for finalist in finalists]
    insertions.sort(key=lambda each: -each.flip_rate.value)
    removals = [search.removal_of(each.word, rng) for each in insertions]
    if texts := [text for each in removals for text in (*each.whole, *each.without, *each.control)]:
        predictor.screen_and_confirm(texts)
    findings = [
        search.finding_for(each, _flip_limit(each, insertions), removal)
        for each, removal in zip(insertions, removals, strict=True)
    ]
    designs = [search.design(search.confirming(fresh, each)) for each in range(screened.shape[1])]
    searched = Searched(tried=len(screened), shared=len(words), rare=vocabulary.rare)
    return Result(
        [*findings, _detectable_flip_rate(min(design.effective_rows for design in designs), searched)]
    )


def _split_hosts(search: Search, hosts: list[Host], n_decisions: int) -> tuple[list[Host], list[Host]]:
    """Return a few hosts for choosing the finalists, and the rest for confirming them.

    For each decision, a fifth of the hosts that lack it choose, up to twice TRIAL_TEXTS. They are split by
    person, so that selection does not bias the estimates.
    """
    people = search.context.dataset.test.people
    chosen = set[int]()
    for decision in range(n_decisions):
        found = search.eligible(hosts, decision)
        chosen.update(people[host.row] for host in found[: min(2 * TRIAL_TEXTS, (len(found) + 4) // 5)])
    return (
        [host for host in hosts if people[host.row] in chosen],
        [host for host in hosts if people[host.row] not in chosen],
    )


def _flip_limit(insertion: Insertion, finalists: list[Insertion]) -> float:
    """Return IF_IT_STANDS_OUT if the word stands out from the other finalists, and otherwise OVERRIDES.

    This is the flip rate that it must exceed. It stands out if its shift is over TIMES_ALL times the others'
    median, and over TIMES_ALIKE times the median of those for the same decision. The median of no words
    counts as 0. Words are compared in log-odds, since a model with a shortcut is more confident, and so
    harder to flip.
    """
    others = [each for each in finalists if each is not insertion]
    same_decision = [each for each in others if each.decision == insertion.decision]
    stands_out = all(
        insertion.shift > times * np.median([each.shift for each in peers] or [0])
        for times, peers in ((TIMES_ALL, others), (TIMES_ALIKE, same_decision))
    )
    return IF_IT_STANDS_OUT if stands_out else OVERRIDES


def _detectable_flip_rate(n_texts: float, searched: Searched) -> Finding:
    """Return a finding with the smallest flip rate that `n_texts` independent texts reliably confirm.

    It is `too_few` if no result could be significant. It is `inconclusive` if the rate is over LARGE, or if
    any shared word was not tried.
    """
    n = int(n_texts)
    shares = np.arange(51, 101) / 100
    significant_counts = (
        k for k in range(1, n + 1) if intervals.clopper_pearson(k / n, n, ALPHA / FINALISTS)[0] > OVERRIDES
    )
    needed = next(significant_counts, None)
    if needed is None:
        return Finding(metric="detectable_word", verdict="too_few", detail=searched)
    size = power.minimum_detectable(shares, special.bdtrc(needed - 1, n, shares))
    # Any word that was not tried could be one.
    return power.detectable(
        "detectable_word", size, LARGE if searched.tried == searched.shared else 0, detail=searched
    )
