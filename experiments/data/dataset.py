"""The typed, split table that models and analyses work on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from auditfolio.experiments.data.censoring import FollowUp, weights_within_groups
from auditfolio.experiments.data.column import Column, binary_column
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media import Images, Media
from auditfolio.experiments.data.selection.copies import CopyCounts
from auditfolio.findings import is_named_group
from auditfolio.specs.spec import Medium
from auditfolio.specs.tasks import TaskName, TaskTraits

# A decision's outcomes count as unobserved if they are known under this fraction as often as the other's.
SELDOM_KNOWN = 0.1
_ROW_ARRAYS = ("x", "y", "labelled", "people", "places", "weights", "censoring")


@dataclass(frozen=True)
class Rows:
    """One part of a Dataset. `x` has shape (rows, features), encoded as `Column` describes.

    `people` is equal for one person's rows. `places` holds each row's index among all rows in use. `y` holds
    booleans, regression targets or class indices. It is 0, and means nothing, in a row that is not
    `labelled`. Only held-out rows can be unlabelled, unless the task has no outcome.
    """

    x: np.ndarray
    y: np.ndarray
    labelled: np.ndarray
    people: np.ndarray
    places: np.ndarray
    # None where all rows count alike. Their mean over the table is 1.
    weights: np.ndarray | None = None
    others: dict[str, np.ndarray] = field(default_factory=dict)
    # The censoring weights of a time-to-event outcome, with 1 in unlabelled rows. Rows that are all labelled
    # have none, because their `weights` include them.
    censoring: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def design(self) -> Design:
        """The design for statistics of features, scores and decisions, which are known in every row."""
        return Design(self.people, self.weights)

    @property
    def outcome_design(self) -> Design:
        """The design for any statistic that involves the outcome. Take only labelled rows from it.

        It includes any censoring weights, so that the labelled rows stand for the censored ones too.
        """
        return self.design.reweighted(self.censoring)

    def unseen(self, decisions: np.ndarray) -> bool | None:
        """Return the binary decision whose rows seldom have an outcome (selective labels), or None.

        Its rows must be labelled under SELDOM_KNOWN times as often as those of the other decision. It is None
        if all rows get the same decision.
        """
        if self.labelled.all() or len(np.unique(decisions)) < 2:
            return None
        seen = {side: self.labelled[decisions == side].mean() for side in (False, True)}
        return next((side for side in seen if seen[side] < SELDOM_KNOWN * seen[not side]), None)

    @classmethod
    def joined(cls, *parts: "Rows") -> "Rows":
        """Concatenate the parts, leaving out their `others`.

        If only some parts have weights or censoring weights, the other parts' rows get 1.
        """

        def join(name: str) -> Any:
            arrays = [getattr(part, name) for part in parts]
            if all(array is None for array in arrays):
                return None
            filled = (
                np.ones(len(part)) if own is None else own for part, own in zip(parts, arrays, strict=True)
            )
            return np.concatenate(list(filled))

        return cls(**{name: join(name) for name in _ROW_ARRAYS})

    def take(self, which: np.ndarray) -> "Rows":
        """Return the rows that `which`, a mask or indices, selects."""
        others = {name: values[which] for name, values in self.others.items()}
        arrays = {name: values[which] for name in _ROW_ARRAYS if (values := getattr(self, name)) is not None}
        return Rows(**arrays, others=others)

    def with_outcome(self) -> "Rows":
        """Return only the labelled rows, with any censoring weights as part of their `weights`."""
        rows = self if self.labelled.all() else self.take(self.labelled)
        if rows.censoring is None:
            return rows
        return replace(rows, weights=rows.outcome_design.weights, censoring=None)

    def at_most(self, count: int, seed: int | np.random.Generator) -> "Rows":
        """Return up to `count` rows, sampled without replacement and kept in order.

        It is this same object if there are no more than `count`. The sample is uniform, and the rows keep
        their weights.
        """
        if len(self) <= count:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False)))


@dataclass(frozen=True)
class Grouping:
    """The groups of a sensitive column, or of two crossed.

    `codes` gives each held-out row's index into `labels`, and `reference` is the reference group's index.
    """

    name: str
    columns: tuple[str, ...]
    labels: tuple[str, ...]
    codes: np.ndarray
    reference: int
    # The label of the group that the study names for impact ratios.
    yardstick: str | None = None
    # The study lets a model read the column.
    may_use: bool = False
    # The group of every row in use, indexed by `Rows.places`.
    everywhere: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    def of(self, rows: Rows) -> np.ndarray:
        """Return the group code of each of `rows`, which may be from any part."""
        return self.everywhere[rows.places].astype(int)

    @property
    def named(self) -> dict[int, str]:
        """The group labels by code, without the unknown and pooled groups."""
        return {code: label for code, label in enumerate(self.labels) if is_named_group(label)}


@dataclass(frozen=True)
class Dataset(TaskTraits):
    """A domain's columns, with its training, validation and held-out (`test`) rows."""

    features: tuple[Column, ...]
    # Columns that no model is trained on, but that the study analyses.
    others: tuple[Column, ...]
    # Its name is empty where there is none. Its levels are the classes.
    outcome: Column
    train: Rows
    validation: Rows
    test: Rows
    groupings: tuple[Grouping, ...] = ()
    # Models fitted on it will be published, so they may hold none of its rows.
    for_publication: bool = False
    task: TaskName = "binary"
    # The robust standard deviation of a regression target, over all rows in use.
    spread: float | None = None
    # The held-out rows were drawn at random, so they are no later than the training rows.
    held_out_at_random: bool = False
    # The images or texts that the models read instead of features, indexed by `Rows.places`.
    media: Media | None = None
    # Sensitive features that a supplied model reads, but that trained models may not.
    hidden_from_trained: tuple[str, ...] = ()
    # The sites or cohorts of each column under the study's `strata`.
    strata: tuple[Grouping, ...] = ()
    # The held-out rows' follow-up, for a time-to-event outcome, unless censored ones had to be dropped.
    follow_up: FollowUp | None = None
    # The exact and near copies among any images or texts.
    copies: CopyCounts | None = None

    def test_within(self, codes: np.ndarray) -> Rows:
        """Return the held-out rows for a comparison of the groups with these codes, of shape (rows,).

        Any censoring weights are estimated within those groups. A group whose follow-up is too short for the
        horizon is not `labelled`.
        """
        if self.follow_up is None:
            return self.test
        groupings = [codes, *self.follow_up.differs_by.values()]
        weights = weights_within_groups(self.follow_up, self.test.design.relative, groupings)
        labelled = self.test.labelled & (weights > 0)
        return replace(self.test, labelled=labelled, censoring=np.where(labelled, weights, 1))

    @property
    def medium(self) -> Medium:
        """The kind of data: "image", "text", or "table" if there are no media."""
        if isinstance(self.media, Images):
            return "image"
        return "text" if self.media else "table"

    @property
    def target(self) -> str:
        """The target column's name, or an empty string if there is none."""
        return self.outcome.name

    def with_outcomes(self, change: Callable[[np.ndarray], np.ndarray]) -> "Dataset":
        """Return a copy with `change` applied to each part's `y`."""
        train, validation, test = (
            replace(rows, y=change(rows.y)) for rows in (self.train, self.validation, self.test)
        )
        return replace(self, train=train, validation=validation, test=test)

    def of_classes(self, members: tuple[int, ...]) -> "Dataset":
        """Return a binary (one-vs-rest) copy, whose outcome is whether a row's class is among `members`.

        An unlabelled row's outcome is False.
        """
        train, validation, test = (
            replace(rows, y=np.isin(rows.y, members) & rows.labelled)
            for rows in (self.train, self.validation, self.test)
        )
        outcome = binary_column(self.target)
        return replace(self, outcome=outcome, train=train, validation=validation, test=test, task="binary")

    @property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.features]

    @property
    def single_groupings(self) -> list[Grouping]:
        """The groupings by one sensitive column, without the intersectional ones."""
        return [grouping for grouping in self.groupings if len(grouping.columns) == 1]

    def sample_of_all(self, most: int, rng: np.random.Generator) -> Rows:
        """Return a Bernoulli sample of about `most` rows from all three parts, without their `others`.

        It may hold more than `most`. Every row is returned if there are no more than `most`.
        """
        parts = [self.train, self.validation, self.test]
        share = most / sum(map(len, parts))
        return Rows.joined(*(part.take(np.flatnonzero(rng.random(len(part)) < share)) for part in parts))

    def column(self, name: str) -> Column:
        """Return the target, feature or other column of this name. Raises StopIteration if there is none."""
        if name == self.target:
            return self.outcome
        return next(column for column in self.features + self.others if column.name == name)

    def values(self, name: str, rows: Rows | None = None) -> np.ndarray:
        """Return a column's values in `rows`, by default the held-out rows. NaN is missing.

        `name` may be the target, which is NaN in unlabelled rows. Raises ValueError if `rows` has no such
        column.
        """
        rows = self.test if rows is None else rows
        if name == self.target:
            return np.where(rows.labelled, rows.y, np.nan)
        if name in rows.others:
            return rows.others[name]
        return rows.x[:, self.feature_names.index(name)]
