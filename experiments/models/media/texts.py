"""Ask a model about many changed texts: each only once, and no more of them than it can afford."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import logit

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.media.words import Split
from auditfolio.experiments.models.media.model import Judged, MediaModel, NoNetwork
from auditfolio.experiments.models.model import Model
from auditfolio.specs.text_shortcuts import NO, YES

# For each of `effort.rows`, an analysis may have this many words read; of a network, no more than come to
# this many multiplications by a parameter.
WORDS_A_ROW, WORK_A_ROW = 1000, 6e9
# In words: what any call costs, and the most that a transformer reads.
OVERHEAD, LONGEST_READ = 3, 400
# Words are screened in the openings of a few texts, which are chosen among this many.
OPENING, OPENINGS_TRIED, MOST_OPENINGS = 8, 60, 6
LEAST_CHANCE = 1e-12


def decision_name(dataset: Dataset, decision: int) -> str:
    """As findings give it. A model may know classes that the table lacks."""
    names = dataset.outcome.levels if dataset.task == "multiclass" else (NO, YES)
    return names[decision] if decision < len(names) else f"unlisted class {decision - len(names) + 1}"


def support(judged: Judged) -> np.ndarray:
    """For each text and decision, its log-odds, and 1 more if it is made: some models give no usable
    chance."""
    made = np.eye(judged.chances.shape[1])[judged.decisions]
    return np.asarray(logit(judged.chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)) + made)


def keeps_scores(model: Model) -> bool:
    """False for a score on a scale of its own that is too large to be read back from a Judged's chances."""
    return not model.card.spread or bool(np.abs(model.scores).max() < -logit(LEAST_CHANCE))


def scores_of(judged: Judged, model: Model) -> np.ndarray:
    """On the scale of the model's held-out scores, with a column for each decision."""
    return logit(judged.chances.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)) if model.card.spread else judged.chances


@dataclass
class TextJudge:
    model: MediaModel
    # The study's `effort.rows`.
    effort: int
    _known: dict[str, tuple[np.ndarray, int]] = field(default_factory=dict)

    def __call__(self, texts: list[str]) -> Judged:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, zip(*self.model.judge(new), strict=True), strict=True))
        return Judged(*map(np.array, zip(*(self._known[text] for text in texts), strict=True)))

    @cached_property
    def _parameters(self) -> int:
        """0 where they cannot be counted."""
        try:
            return sum(part.numel() for part in self.model.network().module.parameters())
        except NoNetwork:
            return 0

    def affords(self, share: float, length: float) -> int:
        """How many texts of this many words fit in this share of an analysis's work."""
        words = self.effort * min(WORDS_A_ROW, WORK_A_ROW / max(self._parameters, 1))
        return int(share * words / (OVERHEAD + (min(length, LONGEST_READ) if self._parameters else length)))

    def sway(self, words: list[str], texts: list[Split], share: float) -> np.ndarray:
        """A quick screen: how far each word raises the support for each decision.

        It is put into the openings that the model is surest of. Words beyond `share` get no row.
        """
        openings = [text.opening(OPENING) for text in texts[:OPENINGS_TRIED]]
        supports = support(self([text.keeping([True] * len(text)) for text in openings]))
        calls = self.affords(share, OPENING + 1)
        # Each decision's surest opening, and then each one's next.
        surest = list(dict.fromkeys(np.argsort(-supports, axis=0, kind="stable").ravel().tolist()))
        hosts = surest[: np.clip(calls // len(words) // 2 * 2, 2, MOST_OPENINGS)]
        words = words[: max(1, calls // len(hosts))]
        changed = [
            openings[host].inserting(word, len(openings[host]) // 2) for word in words for host in hosts
        ]
        after = support(self(changed)).reshape(len(words), len(hosts), -1)
        return np.asarray((after - supports[hosts]).mean(1))


def strongest(sway: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Pairs of a row and a column: each column's highest row, then each one's next, up to `count` pairs."""
    order = np.argsort(-sway, axis=0, kind="stable")[:count]
    pairs = [
        (int(rows[column]), int(column))
        for rows in order
        for column in np.argsort(-sway[rows, np.arange(len(rows))], kind="stable")
    ]
    return [pair for pair in pairs if sway[pair] > 0][:count]
