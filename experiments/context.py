"""What an analysis is given, and what it gives back."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.reader import Reader
from auditfolio.experiments.data.task import Task
from auditfolio.experiments.models.media.model import MediaModel
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.disclosure import Disclosure, Plans, disclosure_of
from auditfolio.findings import Cell, Finding
from auditfolio.privacy_limits import PUBLIC, Privacy

RARE_DECISION = 0.01
S = TypeVar("S", covariant=True)
T = TypeVar("T")


class NotApplicable(Exception):
    """Its message is the reason, as a sentence for the site."""


@dataclass(frozen=True)
class Result:
    findings: list[Finding]
    plot: dict[str, Any] = field(default_factory=dict)
    # Private files, by their paths from the output folder. Each starts with `Context.folder`.
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """A person to explain: `x` holds the features, `others` the remaining columns."""

    row: str
    x: np.ndarray
    others: dict[str, float]


@dataclass(frozen=True)
class Inputs:
    """The features that the audited models read. A model that is only a column of scores may read any."""

    known: tuple[str, ...] = ()
    some_unknown: bool = True

    def may_include(self, feature: str) -> bool:
        return self.some_unknown or feature in self.known


@dataclass
class JobState:
    """What all the contexts of one job share, across its outputs and its public and exact runs."""

    # Whether the analysis has asked for the privacy limits. If not, its public figures are exact.
    used_privacy: bool = False
    memory: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Context(Generic[S]):
    """`settings` holds the keys that the analysis's spec declares, and no other."""

    dataset: Dataset
    # None for a question about the table.
    audited: Model | None
    settings: S
    task: Task
    cases: tuple[Case, ...]
    seed: int
    # The readable models and, for an analysis that needs its peers, the audited ones.
    baselines: dict[str, Model] = field(default_factory=dict)
    inputs: Inputs = field(default_factory=Inputs)
    # For some classes against the rest: their name, the context of the whole classifier, and how many such
    # questions the analysis is putting, which share its chance of a false alarm.
    output: str | None = None
    whole: "Context[S] | None" = None
    outputs: int = 1
    # False for classes other than those that the study calls positive.
    is_positive: bool = True
    # The findings of the analyses that it follows.
    given: dict[str, list[Finding]] = field(default_factory=dict)
    # To save models: where, how they are to read a table, and its labels for no and yes.
    folder: str = ""
    reader: Reader | None = None
    labels: tuple[Cell, Cell] | None = None
    # The audited model's disclosure, if it has been planned already.
    plans: Plans = field(default_factory=dict)
    # An analysis reads these through `privacy`, so that the engine learns that its figures depend on them.
    _privacy: Privacy = PUBLIC
    state: JobState = field(default_factory=JobState)

    @property
    def privacy(self) -> Privacy:
        """The limits of this run. An analysis that asks for them is run again for its exact figures."""
        self.state.used_privacy = True
        return self._privacy

    def is_too_few(self, people: int) -> bool:
        """Whether a figure of so many people must be withheld. Only a small number costs an exact run."""
        return people < PUBLIC.min_people and people < self.privacy.min_people

    def once(self, name: Hashable, compute: Callable[[], T]) -> T:
        """The result of `compute`, which the exact run takes over from the public one.

        Use it for costly work that does not depend on `privacy` or `disclosure`. Do not change the result.
        """
        key = (name, self.output)
        if key not in self.state.memory:
            self.state.memory[key] = compute()
        return self.state.memory[key]

    @property
    def model(self) -> Model:
        assert self.audited
        return self.audited

    @cached_property
    def disclosure(self) -> Disclosure:
        """Which sums of outcomes and decisions may be published. The spec must need `groups`."""
        return self.disclosure_for(self.audited)

    def disclosure_for(self, model: Model | None) -> Disclosure:
        whole = self.whole or self
        picks = whole.dataset.task == "multiclass" and model is not None and model is self.audited
        classes = (whole.dataset.test.y, whole.model.decisions) if picks else None
        return disclosure_of(self.dataset, model, classes, self.plans, self.privacy)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def sample(self, size: int, with_outcome: bool = False) -> Rows:
        """Held-out rows, the same for every model. They keep their weights."""
        test = self.dataset.test
        return (test.with_outcome() if with_outcome else test).at_most(size, self.seed)

    @property
    def decides_alike(self) -> bool:
        """A decision that is about as rare as its outcome is no fault."""
        test = self.dataset.test
        flagged, known = test.design.mean(self.model.decisions), test.labelled
        positive = test.design[known].mean(test.y[known]) if self.dataset.task == "binary" else 0.5
        given, due = (flagged, positive) if flagged < 0.5 else (1 - flagged, 1 - positive)
        return bool(given < min(RARE_DECISION, due / 2))

    @cached_property
    def unseen_decision(self) -> bool | None:
        """The yes-or-no decision, if any, whose rows all but never have an outcome, as the declined do."""
        return self.dataset.test.unseen(self.model.decisions) if self.dataset.task == "binary" else None

    @property
    def outcome_follows_decision(self) -> bool:
        """Error rates are then true by construction."""
        return self.unseen_decision is not None

    def need_media(self) -> MediaModel:
        """The model of images or texts."""
        if self.model.media is None:
            self.need_model()
        assert self.model.media
        return self.model.media

    def need_model(self) -> None:
        if self.model.media:
            raise NotApplicable("This method changes columns, and the model reads none.")
        if self.model.scorer is None:
            raise NotApplicable(
                f"Only {'scores' if self.model.card.has_scores else 'decisions'} were supplied, and this "
                "method must score changed rows."
            )

    def need_decisions(self) -> None:
        if self.model.rule is None:
            raise NotApplicable("The study gives no value that a prediction should reach. Set target.aim.")

    def need_direction(self) -> None:
        if self.model.rule is None and self.task.favourable(np.array([], bool)) is None:
            raise NotApplicable(
                "The study does not say which predictions are good for the person. Set target.aim and "
                "target.positive_is."
            )
        self.need_decisions()
        self.favourable(np.array([], bool))

    def favourable(self, decisions: np.ndarray) -> np.ndarray:
        if (marked := self.task.favourable(decisions)) is None:
            keys = "target.positive and " * bool(self.whole) + "target.positive_is"
            raise NotApplicable(f"The study does not say which outcome is good for the person. Set {keys}.")
        return marked

    def accepts(self, x: np.ndarray) -> np.ndarray:
        return self.favourable(self.model.decide(x))
