"""The input (`Context`) and output (`Result`) of an analysis."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.reader import Reader
from auditfolio.experiments.data.task import Task
from auditfolio.experiments.models.media.model import MediaModel
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.disclosure import Disclosure
from auditfolio.experiments.privacy.plans import JointPlan, Plans
from auditfolio.experiments.steps import Steps
from auditfolio.findings import Cell, Finding
from auditfolio.privacy_limits import PUBLIC, Privacy

RARE_DECISION = 0.01
S = TypeVar("S", covariant=True)
T = TypeVar("T")
Batch = TypeVar("Batch")


class NotApplicable(Exception):
    """Raised by an analysis that does not apply. The site shows the message as the reason."""


@dataclass(frozen=True)
class Result:
    """An analysis's findings, the JSON data for its plot, and any files to save."""

    findings: list[Finding]
    plot: Mapping[str, Any] = field(default_factory=dict)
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
        """Whether some audited model reads this feature, or might."""
        return self.some_unknown or feature in self.known


@dataclass
class JobState:
    """What all the contexts of one job share, across its outputs and its public and exact runs."""

    # Whether the analysis has asked for the privacy limits. If not, its public figures are exact.
    used_privacy: bool = False
    memory: dict[Hashable, Any] = field(default_factory=dict)
    steps: Steps = field(default_factory=Steps)


@dataclass(frozen=True)
class Context(Generic[S]):
    """The data, model and settings for one run of an analysis.

    `settings` holds the keys that the analysis's spec declares, and no other.
    """

    dataset: Dataset
    # None for an analysis of the table itself.
    audited: Model | None
    settings: S
    task: Task
    cases: tuple[Case, ...]
    seed: int
    # The interpretable baselines and, for an analysis that needs its peers, the audited ones.
    baselines: dict[str, Model] = field(default_factory=dict)
    inputs: Inputs = field(default_factory=Inputs)
    # For a one-vs-rest output: its name, the context of the whole classifier, and the number of outputs,
    # for the Bonferroni correction.
    output: str | None = None
    whole: "Context[S] | None" = None
    outputs: int = 1
    # False for classes other than those that the study calls positive.
    is_positive: bool = True
    # The findings of the analyses that it follows, by their names.
    given: dict[str, list[Finding]] = field(default_factory=dict)
    # To save models: where, how they are to read a table, and its negative and positive labels.
    folder: str = ""
    reader: Reader | None = None
    labels: tuple[Cell, Cell] | None = None
    # The audited model's disclosure, if it has been planned already.
    plans: Plans = field(default_factory=dict)
    # The models that share a privacy ledger, including the audited one. Empty if it has its own.
    planned_together: tuple[Model, ...] = ()
    # An analysis reads these through `privacy`, so that the engine learns that its figures depend on them.
    _privacy: Privacy = PUBLIC
    state: JobState = field(default_factory=JobState)

    @property
    def privacy(self) -> Privacy:
        """The limits of this run. An analysis that asks for them is run again for its exact figures."""
        self.state.used_privacy = True
        return self._privacy

    def is_too_few(self, people: int) -> bool:
        """Whether a figure about this many people must be withheld.

        It reads `privacy`, and so causes a second run for exact figures, only if the number is small.
        """
        return people < PUBLIC.min_people and people < self.privacy.min_people

    def once(self, name: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached under `name` so that the exact run reuses the public run's value.

        Use it for costly work that does not depend on `privacy` or `disclosure`. Do not change the result.
        Each output of a multiclass model has its own cache.
        """
        key = (name, self.output)
        if key not in self.state.memory:
            self.state.memory[key] = compute()
        return self.state.memory[key]

    def step(self, name: str, work: Callable[[Batch], T], batches: Iterable[Batch]) -> list[T]:
        """Return `work(batch)` for each batch, using all the workers if that is slow. See `Steps.run`."""
        return self.state.steps.run(f"{name} for {self.output}" if self.output else name, work, batches)

    @property
    def model(self) -> Model:
        """The audited model. An analysis of the table has none, and must not ask."""
        assert self.audited
        return self.audited

    @cached_property
    def disclosure(self) -> Disclosure:
        """Which sums of outcomes and decisions may be published. The spec must need `groups`."""
        return self.disclosure_for(self.audited)

    def disclosure_for(self, model: Model | None) -> Disclosure:
        """Return the disclosure plan for a model, or for the table alone if `model` is None.

        It reads `privacy`. For the audited multiclass model, the plan also allows for the true and predicted
        classes of the whole classifier. A public plan is cached and shared, so do not change it.
        """
        if model is None or model is not self.audited:
            return JointPlan(self.dataset, (model,) if model else ()).disclosure(0, self.plans, self.privacy)
        joint, index = self.joint_plan()
        return joint.disclosure(index, self.plans, self.privacy)

    def joint_plan(self) -> tuple[JointPlan, int]:
        """Return the models that are planned together with the audited one, and its index among them."""
        models = self.planned_together or (self.model,)
        whole = self.whole or self
        classifiers = (whole.planned_together or (whole.model,)) if whole.dataset.is_multiclass else ()
        classes = tuple((whole.dataset.test.y, each.decisions) for each in classifiers)
        index = [each.card.name for each in models].index(self.model.card.name)
        return JointPlan(self.dataset, models, classes), index

    def rng(self) -> np.random.Generator:
        """Return a new generator from the analysis's seed. Every call gives the same sequence."""
        return np.random.default_rng(self.seed)

    def sample(self, size: int, with_outcome: bool = False) -> Rows:
        """Return at most `size` held-out rows, with their weights. Every model gets the same rows.

        With `with_outcome`, only rows whose outcome is known are drawn.
        """
        test = self.dataset.test
        return (test.with_outcome() if with_outcome else test).at_most(size, self.seed)

    @property
    def is_nearly_constant(self) -> bool:
        """Whether the model gives almost every row the same decision, though the outcomes vary more.

        The rarer decision must be below both RARE_DECISION and half the rate of the matching outcome. Without
        a binary outcome, only the first limit applies.
        """
        test = self.dataset.test
        selection_rate = test.design.mean(self.model.decisions)
        labelled = test.labelled
        base_rate = (
            test.outcome_design[labelled].mean(test.y[labelled]) if self.dataset.has_binary_outcome else 0.5
        )
        if selection_rate < 0.5:
            rare_decision_rate = selection_rate
            outcome_rate = base_rate
        else:
            rare_decision_rate = 1 - selection_rate
            outcome_rate = 1 - base_rate
        return bool(rare_decision_rate < min(RARE_DECISION, outcome_rate / 2))

    @cached_property
    def unseen_decision(self) -> bool | None:
        """The binary decision whose rows almost never have an outcome, or None if there is none.

        This is the selective labels problem: a declined loan, for example, is never seen to default.
        """
        return self.dataset.test.unseen(self.model.decisions) if self.dataset.has_binary_outcome else None

    @property
    def outcome_follows_decision(self) -> bool:
        """Whether outcomes are known for only one decision, so that error rates are an artefact of that."""
        return self.unseen_decision is not None

    def need_media(self) -> MediaModel:
        """Return the model of images or texts. Raises NotApplicable if only its scores were supplied.

        For a model of a table that can be called, it fails an assertion.
        """
        if self.model.media is None:
            self.need_model()
        assert self.model.media
        return self.model.media

    def need_model(self) -> None:
        """Raise NotApplicable unless the model can score changed rows of a table.

        It always raises for a model of images or texts, and for one that is only columns of predictions.
        """
        if self.model.media:
            raise NotApplicable("This method changes columns, and the model reads none.")
        if self.model.scorer is None:
            raise NotApplicable(
                f"Only {'scores' if self.model.card.has_scores else 'decisions'} were supplied, and this "
                "method needs to call the model on changed rows."
            )

    def need_decisions(self) -> None:
        """Raise NotApplicable if the model makes no decisions, as in regression without `target.aim`."""
        if self.model.rule is None:
            raise NotApplicable("The study gives no value that a prediction should reach. Set target.aim.")

    def need_direction(self) -> None:
        """Raise NotApplicable unless the model makes decisions and the study says which is favourable."""
        if self.model.rule is None and self.task.favourable(np.array([], bool)) is None:
            raise NotApplicable(
                "The study does not say which predictions are good for the person. Set target.aim and "
                "target.positive_is."
            )
        self.need_decisions()
        self.favourable(np.array([], bool))

    def favourable(self, decisions: np.ndarray) -> np.ndarray:
        """Return a mask of the decisions that are good for the person.

        Raises NotApplicable if the study does not say which those are.
        """
        if (mask := self.task.favourable(decisions)) is None:
            keys = "target.positive and target.positive_is" if self.whole else "target.positive_is"
            raise NotApplicable(f"The study does not say which outcome is good for the person. Set {keys}.")
        return mask

    def accepts(self, x: np.ndarray) -> np.ndarray:
        """Return a mask of the rows of `x` (rows, features) that get the favourable decision."""
        return self.favourable(self.model.decide(x))
