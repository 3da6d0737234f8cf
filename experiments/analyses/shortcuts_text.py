"""Words that decide on their own: screen them all, then insert and remove the strongest in fresh texts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.texts import TextJudge, decision_name, strongest, support
from auditfolio.experiments.privacy.words import Vocabulary, shared_words
from auditfolio.experiments.stats import intervals, power
from auditfolio.experiments.stats.intervals import ALPHA, Estimate, Rate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE, ROUNDING
from auditfolio.specs.settings import WithEffort
from auditfolio.specs.text_shortcuts import Searched, Tried

# The shares of the work that go to screening, to the shortlist, to inserting and to removing.
SCREENING, SHORTLISTING, INSERTING, REMOVING = 0.35, 0.15, 0.3, 0.2
# The words on the shortlist, the whole texts that each is tried in, and the words that go on from there.
SHORTLIST, TRIAL_TEXTS, FINALISTS = 36, 10, 8
# The fewest and the most texts that a finalist is inserted into, and removed from, where there are so many.
HOSTS, HOLDERS = (50, 300), (15, 100)
# The vocabulary is taken from this many texts of each part of the table.
MOST_TEXTS = 20_000
# A word goes in among the first so many, since a model may read no further.
REACH = 200
# A word overrides the text if it surely turns over this share of the decisions. An honest model has many
# strong
# words, so the lower share will do for one that stands out from them.
OVERRIDES, IF_IT_STANDS_OUT = 0.5, 0.2
# It must then shift the log-odds so many times as far as the median finalist, and as that for its own
# decision.
TIMES_ALL, TIMES_ALIKE = 2, 1.5
# A search that could miss a word that turns this share is inconclusive.
LARGE = 0.8


class Host(NamedTuple):
    """A held-out text, where a word is to go into it, and an ordinary word to go there as the control."""

    row: int
    text: Split
    place: int
    ordinary: str

    def given(self, word: str) -> str:
        return self.text.inserting(word, self.place)


class Insertion(NamedTuple):
    word: str
    decision: int
    turned: Estimate
    control: float
    # The share that it turns and the control does not, with an interval that allows for the search.
    own: Estimate
    # The mean gain in log-odds over the control.
    shift: float


@dataclass(frozen=True)
class Search:
    context: Context[WithEffort]
    judge: TextJudge
    # Of the whole table, since a word that the model learnt may be rare among the held-out rows.
    rows: Rows
    texts: list[str]
    vocabulary: Vocabulary
    # The mean number of words in a text.
    length: float

    def open_to(self, hosts: list[Host], decision: int, word: str = "") -> list[Host]:
        """Those that have neither the decision nor the word."""
        decided = self.context.model.decisions
        return [host for host in hosts if decided[host.row] != decision and word not in host.text.keys]

    def confirming(self, hosts: list[Host], decision: int, word: str = "") -> list[Host]:
        """A round number of them: the exact one would tell the decisions of the few who have the word."""
        found = self.open_to(hosts, decision, word)
        most = np.clip(self.judge.affords(INSERTING / (FINALISTS + 2), self.length), *HOSTS)
        return found[: min(most, len(found)) // ROUNDING * ROUNDING]

    def design(self, hosts: list[Host]) -> Design:
        return self.context.dataset.test.design[np.array([host.row for host in hosts], int)]

    def finalists(self, words: list[str], sway: np.ndarray, hosts: list[Host]) -> list[tuple[str, int]]:
        """The words, each with its decision, that turn the most whole texts."""
        listed = np.clip(self.judge.affords(SHORTLISTING / TRIAL_TEXTS, self.length), FINALISTS, SHORTLIST)
        turned = np.zeros_like(sway)
        for word, decision in strongest(sway, listed):
            if tried := self.open_to(hosts, decision, words[word])[:TRIAL_TEXTS]:
                judged = self.judge([host.given(self.vocabulary.spellings[words[word]]) for host in tried])
                turned[word, decision] = np.mean((judged.decisions == decision) + judged.chances[:, decision])
        return [(words[word], decision) for word, decision in strongest(turned, FINALISTS)]

    def insert(self, word: str, decision: int, hosts: list[Host]) -> Insertion:
        design = self.design(hosts)
        given = self.judge([host.given(self.vocabulary.spellings[word]) for host in hosts])
        plain = self.judge([host.given(host.ordinary) for host in hosts])
        turned, control = given.decisions == decision, plain.decisions == decision
        own = Rate.of(turned & ~control, design).estimate(ALPHA / FINALISTS)
        shift = design.mean((support(given) - support(plain))[:, decision])
        return Insertion(word, decision, intervals.rate(turned, design), design.mean(control), own, shift)

    def judged(self, tried: Insertion, limit: float, rng: np.random.Generator) -> Finding:
        is_missed, removal = self.remove(tried.word, tried.decision, rng)
        is_sure = tried.own.low > limit and is_missed
        return tried.turned.finding(
            "word",
            group=tried.word,
            at=decision_name(self.context.dataset, tried.decision),
            verdict="suspect" if is_sure else "inconclusive" if tried.own.value > limit else None,
            detail=Tried.model_validate({"control": tried.control, "limit": limit} | removal),
        )

    def remove(self, word: str, decision: int, rng: np.random.Generator) -> tuple[bool, dict[str, float]]:
        """Whether the texts that have the word surely miss it more than another of their words, by a sign
        test;
        and the figures."""
        most = np.clip(self.judge.affords(REMOVING / FINALISTS / 3, self.length), *HOLDERS)
        places = rng.permutation(self.vocabulary.holders[word])[:most]
        design, whole = self.rows.design[places], [self.texts[place] for place in places]
        texts = list(map(Split.of, whole))
        others = [rng.choice([key for key in text.keys if key != word] or [""]) for text in texts]
        had = self.judge(whole).decisions == decision
        without = self.judge([text.without(word) for text in texts])
        control = self.judge([text.without(other) for text, other in zip(texts, others, strict=True)])
        loss = (support(control) - support(without))[:, decision]
        is_missed = intervals.rate(loss[loss != 0] > 0, design[loss != 0]).low > 0.5
        return bool(is_missed), {
            "holders": len(places),
            "removed": design.mean(had & (without.decisions != decision)),
            "removed_control": design.mean(had & (control.decisions != decision)),
        }


def run(context: Context[WithEffort]) -> Result:
    model, dataset, rng = context.need_media(), context.dataset, context.rng()
    parts = dataset.test, dataset.validation, dataset.train
    rows = Rows.joined(*(part.at_most(MOST_TEXTS, rng) for part in parts if len(part)))
    texts = model.read(rows.places)
    vocabulary = shared_words(rows, texts)
    words = list(vocabulary.holders)
    if not words or dataset.test.design.head_count < MIN_ROWS:
        searched = Searched(tried=0, shared=len(words), rare=vocabulary.rare)
        return Result([Finding(metric="detectable_word", verdict="too_few", detail=searched)])

    order = rng.permutation(len(dataset.test))[:MOST_TEXTS]
    held_out = list(map(Split.of, model.read(dataset.test.places[order])))
    judge = TextJudge(model, context.settings.effort.rows)
    search = Search(context, judge, rows, texts, vocabulary, float(np.mean(list(map(len, held_out)))))
    sway = judge.sway(list(vocabulary.spellings.values()), held_out, SCREENING)
    # The half of the words that sway the model least.
    ordinary = np.argsort(np.abs(sway).max(1), kind="stable")[: (len(sway) + 1) // 2]
    hosts = [
        Host(row, text, int(rng.integers(min(len(text), REACH) + 1)), vocabulary.spellings[words[control]])
        for row, text, control in zip(order.tolist(), held_out, rng.choice(ordinary, len(order)), strict=True)
    ]
    trial, fresh = _parted(search, hosts, sway.shape[1])

    insertions = []
    for word, decision in search.finalists(words, sway, trial):
        tried = search.confirming(fresh, decision, word)
        if search.design(tried).head_count >= MIN_PEOPLE:
            insertions.append(search.insert(word, decision, tried))
    insertions.sort(key=lambda each: -each.turned.value)
    findings = [search.judged(each, _limit(each, insertions), rng) for each in insertions]
    designs = [search.design(search.confirming(fresh, each)) for each in range(sway.shape[1])]
    searched = Searched(tried=len(sway), shared=len(words), rare=vocabulary.rare)
    return Result([*findings, _reach(min(design.effective_rows for design in designs), searched)])


def _parted(search: Search, hosts: list[Host], decisions: int) -> tuple[list[Host], list[Host]]:
    """A few for choosing the finalists; and those of other people, on which the choice cannot flatter
    them."""
    people, chosen = search.context.dataset.test.people, set[int]()
    for decision in range(decisions):
        found = search.open_to(hosts, decision)
        chosen.update(people[host.row] for host in found[: min(2 * TRIAL_TEXTS, (len(found) + 4) // 5)])
    return (
        [host for host in hosts if people[host.row] in chosen],
        [host for host in hosts if people[host.row] not in chosen],
    )


def _limit(tried: Insertion, finalists: list[Insertion]) -> float:
    """Words are compared in log-odds, since a model with a shortcut is surer of itself, and so harder to
    turn."""
    others = [each for each in finalists if each is not tried]
    alike = [each for each in others if each.decision == tried.decision]
    stands_out = all(
        tried.shift > times * np.median([each.shift for each in peers] or [0])
        for times, peers in ((TIMES_ALL, others), (TIMES_ALIKE, alike))
    )
    return IF_IT_STANDS_OUT if stands_out else OVERRIDES


def _reach(texts: float, searched: Searched) -> Finding:
    """The least share that a word must turn, of so many independent texts, to be confirmed reliably."""
    n, shares = int(texts), np.arange(51, 101) / 100
    sure = (
        k for k in range(1, n + 1) if intervals.clopper_pearson(k / n, n, ALPHA / FINALISTS)[0] > OVERRIDES
    )
    needed = next(sure, None)
    if needed is None:
        return Finding(metric="detectable_word", verdict="too_few", detail=searched)
    size = power.least_found(shares, special.bdtrc(needed - 1, n, shares))
    # Any word that was not tried could be one.
    return power.detectable(
        "detectable_word", size, LARGE if searched.tried == searched.shared else 0, detail=searched
    )
