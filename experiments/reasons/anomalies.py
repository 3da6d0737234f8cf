"""Whether new rows are written as the audited ones were. If not, their reasons would be false."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from auditfolio.errors import UserError, quote_cells, suggest
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.parsing.spelling import column_for
from auditfolio.experiments.progress import say
from auditfolio.experiments.reasons.new_rows import NewRows

# The shares of a column that are too large. Renaming one level changes only a part of its column.
MOSTLY, MANY_UNSEEN = 0.5, 0.1
# Fewer odd rows than this, or as many as chance gives this often, may just be unusual people.
ENOUGH_ROWS, BY_CHANCE = 10, 0.001
LEVELS_SHOWN = 12


@dataclass(frozen=True)
class Anomaly:
    """`odd` marks rows, of which the audited table leads us to expect the share `usual`."""

    odd: np.ndarray
    usual: float
    limit: float
    words: str

    @property
    def is_large(self) -> bool:
        return bool(self.odd.any() and self.odd.mean() > max(self.limit, self.usual + self.limit / 2))

    @property
    def is_sure(self) -> bool:
        count = self.odd.sum()
        return bool(count >= ENOUGH_ROWS and binom.sf(count - 1, len(self.odd), self.usual) < BY_CHANCE)


def check_likeness(new: NewRows, names: Sequence[str], allowed: Sequence[str]) -> None:
    """Raises UserError for the columns among `names` that are surely unlike the audited ones, unless they are
    `allowed`. Warns of those, of doubtful ones, and of any unseen level."""
    for name in (name for name in allowed if column_for(name, names) is None):
        raise UserError(f"--allow: the model reads no column {name!r}. {suggest(name, names)}")
    meant, faults = {column_for(name, names) for name in allowed}, list[tuple[str, str]]()
    for name in names:
        for oddity, always in _oddities(new, new.dataset.column(name)):
            if oddity.is_large and oddity.is_sure and name not in meant:
                faults.append((name, oddity.words))
            elif oddity.is_large or (always and oddity.odd.any()):
                say(f"Warning: {oddity.words}")
    if faults:
        raise unlike_error(new, faults)


def unlike_error(new: NewRows, faults: list[tuple[str, str]]) -> UserError:
    """Return the error that stops the command. Each fault is a column's name and a sentence about it."""
    options = " ".join(f'--allow "{name}"' for name in dict(faults))
    return UserError(
        f"{new.name} is unlike the audited table, so its reasons could be false. "
        f"{' '.join(words for _, words in faults)} Correct the table or, if it is right, add {options}."
    )


def _oddities(new: NewRows, column: Column) -> Iterator[tuple[Anomaly, bool]]:
    """Each with whether even one row of it deserves a warning."""
    dataset, name = new.dataset, column.name
    place = dataset.features.index(column)
    audited = np.concatenate([part.x[:, place] for part in (dataset.train, dataset.validation, dataset.test)])
    values, unseen = new.values(name), new.unseen(name)
    blank, usual = np.isnan(values) & ~unseen, float(np.isnan(audited).mean())
    words = f"{name!r} is blank in {_count(blank)} rows, against {usual:.0%} of the audited ones."
    yield Anomaly(blank, usual, MOSTLY, words), False
    if column.is_category:
        yield _unseen(column, unseen, audited, new), True
    # Later dates are what new rows should have.
    elif column.kind == "number" and not np.isnan(column.low):
        odd, before = _outside(column, values), _outside(column, audited)
        span = quote_cells(f"{column.cell(column.low)} to {column.cell(column.high)}")
        words = (
            f"{name!r} is outside its audited range ({span}) in {_count(odd)} values. Is the unit the same?"
        )
        yield Anomaly(odd, before.sum() / max(len(before), 1), MOSTLY, words), False


def _unseen(column: Column, unseen: np.ndarray, audited: np.ndarray, new: NewRows) -> Anomaly:
    # Good and Turing's estimate: new levels turn up about as often as levels were seen only once.
    once = (np.unique(audited[~np.isnan(audited)], return_counts=True)[1] == 1).sum()
    words = f"{column.name!r} has a value that the audited table lacks in {_count(unseen)} rows"
    if unseen.any() and not column.is_private:
        words += f", such as {quote_cells(new.cells.ids(column.name)[unseen].mode().iloc[0])}"
    if expected := [column.levels[code] for code in column.common[:LEVELS_SHOWN]]:
        words += f". Expected: {quote_cells(*expected)}{' and others' * (len(expected) < len(column.levels))}"
    return Anomaly(unseen, once / len(audited), MANY_UNSEEN, f"{words}.")


def _outside(column: Column, values: np.ndarray) -> np.ndarray:
    """Of the values that can show a change of unit, which a gap or an ordinary zero cannot."""
    outside = (values < column.low) | (values > column.high)
    return np.asarray(outside[outside | (np.nan_to_num(values) != 0)])


def _count(marked: np.ndarray) -> str:
    return f"{marked.sum():,} of {len(marked):,}"
