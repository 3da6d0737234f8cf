"""Multiclass models, and their binary one-vs-rest views."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Self

import numpy as np

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.parsing.spelling import column_for, fold
from auditfolio.experiments.models.decision import OwnPredict
from auditfolio.experiments.models.fast.scorer import FastScorer, RowWalk, Scorer
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.output import PROBABILITY, SCORE
from auditfolio.findings import RARE
from auditfolio.results.artifacts import ModelCard
from auditfolio.study import Domain, ModelSettings

# Every class is explained with the same perturbed rows, so this many bytes of predictions are cached.
MAX_REMEMBERED_BYTES = 2**30


@dataclass(frozen=True)
class Normalised:
    """Combines one-vs-rest scorers into class probabilities that add up to 1 on the last axis."""

    parts: tuple[Scorer, ...]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return normalise([part(x) for part in self.parts])

    @property
    def fast(self) -> list[FastScorer]:
        """The parts, if every one is a FastScorer; otherwise an empty list."""
        fast = [part for part in self.parts if isinstance(part, FastScorer)]
        return fast if len(fast) == len(self.parts) else []


def normalise(probabilities: list[np.ndarray]) -> np.ndarray:
    """Stack one array per class on a new last axis, and scale them to add up to 1 along it.

    Where every class has 0, all get an equal share.
    """
    stacked = np.stack(probabilities, axis=-1) + np.finfo(float).tiny
    return np.asarray(stacked / stacked.sum(-1, keepdims=True))


@dataclass
class Memory:
    """A cache of predictions, keyed by a hash of the inputs. It never evicts: when full, it stops storing."""

    # The bytes still free.
    room: int = 0
    _answers: dict[bytes, np.ndarray] = field(default_factory=dict)

    def recall(self, work: Callable[[], np.ndarray], *inputs: np.ndarray | bytes | int | str) -> np.ndarray:
        """Return the result cached for `inputs`, or else call `work` and cache its result if it fits.

        The cached array is returned itself, so do not change it.
        """
        if not self.room and not self._answers:
            return work()
        key = _digest(*inputs)
        if key in self._answers:
            return self._answers[key]
        answer = work()
        if answer.nbytes <= self.room:
            self._answers[key] = answer
            self.room -= answer.nbytes
        return answer


def _digest(*parts: np.ndarray | bytes | int | str) -> bytes:
    """Return the SHA-256 of the shape and bytes of each part, in order. The dtypes are not hashed."""
    digest = hashlib.sha256()
    for part in map(np.asarray, parts):
        digest.update(str(part.shape).encode() + part.tobytes())
    return digest.digest()


@dataclass(frozen=True)
class ClassProbability:
    """Scores rows by the summed probability of the classes `members`; with none, by the top probability."""

    probabilities: Scorer
    members: tuple[int, ...]
    memory: Memory = field(default_factory=Memory)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._of(self.all(x))

    def all(self, x: np.ndarray) -> np.ndarray:
        """Return the probability of every class, rows by classes."""
        return self.memory.recall(partial(self.probabilities, x), "rows", x)

    @property
    def parts(self) -> list[FastScorer]:
        """The fast one-vs-rest scorer of each class; empty if the model has none."""
        return self.probabilities.fast if isinstance(self.probabilities, Normalised) else []

    @property
    def own(self) -> FastScorer:
        """The one-vs-rest scorer of the only member, before probabilities are normalised."""
        (member,) = self.members
        return self.parts[member]

    def replaced(self, x: np.ndarray, feature: int, values: np.ndarray) -> np.ndarray:
        """Like `FastScorer.replaced`, with caching."""

        def work() -> np.ndarray:
            return normalise([part.replaced(x, feature, values) for part in self.parts])

        return self._of(self.memory.recall(work, "replaced", x, feature, values))

    def walks(self, x: np.ndarray, pool: np.ndarray) -> Callable[[np.ndarray], RowWalk]:
        """Like `FastScorer.walks`, with caching."""
        # Nothing is prepared for walks that another class has taken.
        starts = cache(lambda: [part.walks(x, pool) for part in self.parts])
        inputs_digest = _digest(x, pool)

        def starting_at(background: np.ndarray) -> RowWalk:
            walks = cache(lambda: [start(background) for start in starts()])

            def walk(row: int, orders: np.ndarray) -> np.ndarray:
                def work() -> np.ndarray:
                    return normalise([each(row, orders) for each in walks()])

                return self._of(self.memory.recall(work, inputs_digest, background, row, orders))

            return walk

        return starting_at

    def _of(self, probabilities: np.ndarray) -> np.ndarray:
        """Reduce the last axis, of classes, to the summed probability of `members`, clipped to 0 to 1.

        With no `members`, returns the highest probability.
        """
        return np.asarray(
            probabilities[..., self.members].sum(-1).clip(0, 1) if self.members else probabilities.max(-1)
        )


@dataclass(frozen=True, kw_only=True)
class Classifier(Model):
    """A multiclass model. Its decision is the predicted class's index; its score, that class's probability.

    Columns and indices beyond the Dataset's classes stand for classes that the table lacks.
    """

    # Each held-out row's probability of each class.
    held_out: np.ndarray
    # Gives the model's own predicted class for any rows. None means the most probable class.
    pick: Scorer | None = None

    def without_code(self) -> Self:
        return replace(super().without_code(), pick=None)

    def outputs(self, sets: list[tuple[int, ...]]) -> list[Model]:
        """Return a binary one-vs-rest model for each set of class indices.

        They share this model's card. If there are several, they also share a new cache.
        """
        memory = Memory(MAX_REMEMBERED_BYTES if len(sets) > 1 else 0)
        return [self._of_classes(members, memory) for members in sets]

    def _of_classes(self, members: tuple[int, ...], memory: Memory) -> Model:
        """Return the binary Model of whether the predicted class is among `members`.

        Its score is their summed probability. Its decisions follow the predicted class and not the score, so
        its threshold is only the quantile with the same selection rate.
        """
        scores = self.held_out[:, members].sum(1).clip(0, 1)
        decisions = np.isin(self.decisions, members)
        scorer = None
        if isinstance(self.scorer, ClassProbability):
            scorer = replace(self.scorer, members=members, memory=memory)

        def decide(x: np.ndarray) -> np.ndarray:
            assert scorer
            picked = memory.recall(partial(self.pick, x), "pick", x) if self.pick else scorer.all(x).argmax(1)
            return np.isin(picked, members)

        approximate_threshold = float(np.quantile(scores, 1 - decisions.mean()))
        return Model(
            self.card,
            scorer,
            OwnPredict(approximate_threshold, decide, decisions, follows_scores=False),
            self.inputs,
            scores,
            scorer if self.fast else None,
            self.output,
            order=self.decisions + self.scores / 2,
        )


def classifier(
    card: ModelCard,
    inputs: tuple[str, ...],
    held_out: np.ndarray,
    probabilities: Scorer | None = None,
    picked: np.ndarray | None = None,
    pick: Scorer | None = None,
) -> Classifier:
    """Return a Classifier with the probabilities `held_out` and the predicted classes `picked`.

    `probabilities` and `pick` give the same two things for any rows. Without `picked` or `pick`, the most
    probable class is predicted. Without `probabilities`, new rows cannot be scored. A held-out row's score is
    the probability of its predicted class, and a new row's is its highest probability.
    """
    picked = held_out.argmax(1) if picked is None else picked
    scorer = ClassProbability(probabilities, ()) if probabilities else None

    def likeliest(x: np.ndarray) -> np.ndarray:
        assert probabilities
        return probabilities(x).argmax(1)

    return Classifier(
        card,
        scorer,
        OwnPredict(0.0, pick or likeliest, picked, follows_scores=False),
        inputs,
        held_out[np.arange(len(picked)), picked],
        scorer if scorer and scorer.parts else None,
        PROBABILITY if card.is_probability else SCORE,
        held_out=held_out,
        pick=pick,
    )


def renamed_classes(labels: list[str], settings: ModelSettings, domain: Domain) -> list[str]:
    """Return a model's normalised labels, renamed by its `classes` setting and the target's `merge`.

    The order is kept, and merged classes repeat a name. Raises UserError if `classes` is a list of another
    length.
    """
    stated = settings.classes or {}
    names = [fold(label) for label in labels]
    if isinstance(stated, list):
        if len(stated) != len(names):
            raise UserError(f"classes lists {len(stated)} classes, and the model has {len(names)}.")
        stated = dict(zip(names, stated, strict=True))
    merges = (each.merge for name, each in domain.columns.items() if column_for(name, [domain.key_column]))
    merged = {old: new for merge in merges for new, olds in merge.items() for old in olds}
    for renaming in (stated, merged):
        new = {fold(old): fold(new) for old, new in renaming.items()}
        names = [new.get(name, name) for name in names]
    return names


def class_indices(outcome: Column, labels: list[str]) -> np.ndarray:
    """Return the index of each of a model's labels among the Dataset's classes.

    An unknown label gets the index of the pooled rare class, or else the one after the last. Raises UserError
    if fewer than two labels match (or none, of a single label).
    """
    classes = [fold(level) for level in outcome.levels]
    if sum(fold(label) in classes for label in labels) < min(2, len(labels)):
        raise UserError(
            f"its classes ({quote_cells(*labels[:8])}) are not those of "
            f"{outcome.name!r} ({quote_cells(*outcome.levels[:8])}). Give it classes: "
            f"{{ITS NAME: THE TABLE'S NAME}}."
        )
    other = classes.index(RARE) if RARE in classes else len(classes)
    return np.array([classes.index(fold(label)) if fold(label) in classes else other for label in labels])
