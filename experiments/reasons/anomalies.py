"""Check that new rows are coded like the audited ones, since their reasons would otherwise be false.

The checks are for missing values, unseen categories and numbers out of range.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from auditfolio.errors import UserError, quote_cells, suggest
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.parsing.spelling import column_for
from auditfolio.experiments.progress import say
from auditfolio.experiments.reasons.new_rows import NewRows

# The shares of a column that are too large. Renaming one level changes only a part of its column.
MAX_ANOMALOUS_SHARE = 0.5
MAX_UNSEEN_SHARE = 0.1
# Fewer anomalous rows than this, or a p-value above ALPHA, may just mean unusual people.
MIN_ANOMALOUS_ROWS = 10
ALPHA = 0.001
LEVELS_SHOWN = 12


@dataclass(frozen=True)
class Anomaly:
    """One kind of unusual value in a column.

    `is_unusual` marks the rows that have it, and the audited table predicts `usual_share` of them. `limit` is
    the share that is too large, and `description` is a sentence about it.
    """

    is_unusual: np.ndarray
    usual_share: float
    limit: float
    description: str

    @property
    def is_large(self) -> bool:
        """Whether the share of unusual rows exceeds the limit, and is well above the usual share."""
        max_share = max(self.limit, self.usual_share + self.limit / 2)
        return bool(self.is_unusual.any() and self.is_unusual.mean() > max_share)

    @property
    def is_significant(self) -> bool:
        """Whether enough rows are unusual, and their excess is significant by a one-sided binomial test."""
        count = self.is_unusual.sum()
        if count < MIN_ANOMALOUS_ROWS:
            return False
        return bool(scipy.stats.binom.sf(count - 1, len(self.is_unusual), self.usual_share) < ALPHA)


def check_anomalies(new: NewRows, names: Sequence[str], allowed: Sequence[str]) -> None:
    """Raise UserError if a column among `names` has a large, significant anomaly and is not `allowed`.

    Other large anomalies, and any unseen category, print a warning. It also raises if `allowed` has a column
    that is not among `names`.
    """
    for name in allowed:
        if column_for(name, names) is None:
            raise UserError(f"--allow: the model reads no column {name!r}. {suggest(name, names)}")
    allowed_names = {column_for(name, names) for name in allowed}
    faults: list[tuple[str, str]] = []
    for name in names:
        for anomaly, always_warn in _anomalies(new, new.dataset.column(name)):
            if anomaly.is_large and anomaly.is_significant and name not in allowed_names:
                faults.append((name, anomaly.description))
            elif anomaly.is_large or (always_warn and anomaly.is_unusual.any()):
                say(f"Warning: {anomaly.description}")
    if faults:
        raise unlike_error(new, faults)


def unlike_error(new: NewRows, faults: list[tuple[str, str]]) -> UserError:
    """Return the error that stops the command. Each fault is a column's name and a sentence about it.

    The message gives every sentence, and the `--allow` options that would let the command go on.
    """
    options = " ".join(f'--allow "{name}"' for name in dict(faults))
    return UserError(
        f"{new.name} differs from the audited table, so its reasons could be false. "
        f"{' '.join(sentence for _, sentence in faults)} Correct the table or, if it is right, add {options}."
    )


def _anomalies(new: NewRows, column: Column) -> Iterator[tuple[Anomaly, bool]]:
    """Yield each possible anomaly of a column, with whether a single such row deserves a warning.

    Every column has one for missing values. A category also has one for unseen values, which alone always
    warns, and a number one for values out of range. Dates, and numbers with no audited range, have no range
    check. The range check's mask leaves out missing values and in-range zeros, so it can be shorter than the
    table.
    """
    dataset = new.dataset
    name = column.name
    index = dataset.features.index(column)
    audited = np.concatenate([part.x[:, index] for part in (dataset.train, dataset.validation, dataset.test)])
    values = new.values(name)
    unseen = new.unseen(name)
    missing = np.isnan(values) & ~unseen
    usual_share = float(np.isnan(audited).mean())
    description = (
        f"{name!r} is blank in {_count(missing)} rows, against {usual_share:.0%} of the audited ones."
    )
    yield Anomaly(missing, usual_share, MAX_ANOMALOUS_SHARE, description), False
    if column.is_category:
        yield _unseen_anomaly(column, unseen, audited, new), True
    # Dates are not checked, since new rows should have later ones.
    elif column.kind == "number" and not np.isnan(column.low):
        outside = _outside(column, values)
        audited_outside = _outside(column, audited)
        span = quote_cells(f"{column.cell(column.low)} to {column.cell(column.high)}")
        description = (
            f"{name!r} is outside its audited range ({span}) in {_count(outside)} values. "
            "Is the unit the same?"
        )
        usual_outside = audited_outside.sum() / max(len(audited_outside), 1)
        yield Anomaly(outside, usual_outside, MAX_ANOMALOUS_SHARE, description), False


def _unseen_anomaly(column: Column, unseen: np.ndarray, audited: np.ndarray, new: NewRows) -> Anomaly:
    """Return the anomaly of categories that the audited table lacks.

    Its usual share is that of the audited rows whose category occurs once. Its description lists expected
    categories, and quotes the commonest unseen one unless the column is private.
    """
    # Good and Turing's estimate: new levels turn up about as often as levels were seen only once.
    singletons = (np.unique(audited[~np.isnan(audited)], return_counts=True)[1] == 1).sum()
    description = f"{column.name!r} has a value that the audited table lacks in {_count(unseen)} rows"
    if unseen.any() and not column.is_private:
        description += f", such as {quote_cells(new.cells.ids(column.name)[unseen].mode().iloc[0])}"
    if expected := [column.levels[code] for code in column.common[:LEVELS_SHOWN]]:
        description += f". Expected: {quote_cells(*expected)}"
        if len(expected) < len(column.levels):
            description += " and others"
    return Anomaly(unseen, singletons / len(audited), MAX_UNSEEN_SHARE, f"{description}.")


def _outside(column: Column, values: np.ndarray) -> np.ndarray:
    """Return whether each value is outside the audited range.

    Missing values and in-range zeros cannot show a change of unit, and are dropped from the result.
    """
    outside = (values < column.low) | (values > column.high)
    return np.asarray(outside[outside | (np.nan_to_num(values) != 0)])


def _count(marked: np.ndarray) -> str:
    """Format a mask as "3 of 1,000"."""
    return f"{marked.sum():,} of {len(marked):,}"
