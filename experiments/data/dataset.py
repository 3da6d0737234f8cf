"""The typed, split table that models and analyses work on."""

from dataclasses import dataclass, field

import numpy as np

from auditfolio.experiments.data.column import Column
from auditfolio.findings import is_named_group


@dataclass(frozen=True)
class Rows:
    """`x` has a column for each feature; `people` is equal for one person's rows; `places` is their order."""

    x: np.ndarray
    y: np.ndarray
    people: np.ndarray
    places: np.ndarray
    others: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, which: np.ndarray) -> "Rows":
        others = {name: values[which] for name, values in self.others.items()}
        return Rows(self.x[which], self.y[which], self.people[which], self.places[which], others)

    def at_most(self, count: int, seed: int | np.random.Generator) -> "Rows":
        """A sample, in the rows' own order."""
        if len(self) <= count:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False)))


@dataclass(frozen=True)
class Grouping:
    """The groups of a sensitive column, or of two crossed. `codes` places each held-out row in one."""

    name: str
    columns: tuple[str, ...]
    labels: tuple[str, ...]
    codes: np.ndarray
    reference: int
    # The label of the group that the study names for impact ratios.
    yardstick: str | None = None
    # The study lets a model read the column.
    may_use: bool = False

    @property
    def named(self) -> dict[int, str]:
        """The real groups, without those of unknown or pooled membership."""
        return {code: label for code, label in enumerate(self.labels) if is_named_group(label)}


@dataclass(frozen=True)
class Dataset:
    features: tuple[Column, ...]
    # Columns that no model is trained on, but that the study asks about.
    others: tuple[Column, ...]
    target: str
    train: Rows
    validation: Rows
    test: Rows
    groupings: tuple[Grouping, ...] = ()
    # Models fitted on it will be published, so they may hold none of its rows.
    for_publication: bool = False

    @property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.features]

    @property
    def single_groupings(self) -> list[Grouping]:
        return [grouping for grouping in self.groupings if len(grouping.columns) == 1]

    def sample_of_all(self, most: int, rng: np.random.Generator) -> Rows:
        """Training, validation and held-out rows together, for questions about the table itself."""
        parts = [self.train, self.validation, self.test]
        share = most / sum(map(len, parts))
        parts = [part.take(np.flatnonzero(rng.random(len(part)) < share)) for part in parts]
        x, y, people, places = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("x", "y", "people", "places")
        )
        return Rows(x, y, people, places)

    def column(self, name: str) -> Column:
        if name == self.target:
            return Column(name, "number", low=0, high=1, whole=True)
        return next(column for column in self.features + self.others if column.name == name)

    def values(self, name: str) -> np.ndarray:
        """A column's held-out values."""
        if name == self.target:
            return self.test.y.astype(float)
        if name in self.test.others:
            return self.test.others[name]
        return self.test.x[:, self.feature_names.index(name)]
