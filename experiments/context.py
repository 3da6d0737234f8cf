"""What an analysis is given, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.task import Task
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.disclosure import Disclosure, disclosure_of
from auditfolio.findings import Finding

RARE_DECISION = 0.01
S = TypeVar("S", covariant=True)


class NotApplicable(Exception):
    """Its message is the reason, as a sentence for the site."""


@dataclass(frozen=True)
class Result:
    findings: list[Finding]
    plot: dict[str, Any] = field(default_factory=dict)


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
    baselines: dict[str, Model] = field(default_factory=dict)
    inputs: Inputs = field(default_factory=Inputs)

    @property
    def model(self) -> Model:
        assert self.audited
        return self.audited

    @cached_property
    def disclosure(self) -> Disclosure:
        """Which sums of outcomes and decisions may be published. The spec must need `groups`."""
        return disclosure_of(self.dataset, self.audited)

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def sample(self, size: int) -> Rows:
        """Held-out rows, the same for every model."""
        return self.dataset.test.at_most(size, self.seed)

    @property
    def decides_alike(self) -> bool:
        """A decision that is about as rare as its outcome is no fault."""
        flagged, positive = self.model.decisions.mean(), self.dataset.test.y.mean()
        given, due = (flagged, positive) if flagged < 0.5 else (1 - flagged, 1 - positive)
        return bool(given < min(RARE_DECISION, due / 2))

    def need_model(self) -> None:
        if self.model.scorer is None:
            raise NotApplicable("Only scores were supplied, and this method must score changed rows.")

    def need_direction(self) -> None:
        self.favourable(np.array([], bool))

    def favourable(self, decisions: np.ndarray) -> np.ndarray:
        if (marked := self.task.favourable(decisions)) is None:
            raise NotApplicable(
                "The study does not say which outcome is good for the person. Set target.positive_is."
            )
        return marked

    def accepts(self, x: np.ndarray) -> np.ndarray:
        return self.favourable(self.model.decide(x))
