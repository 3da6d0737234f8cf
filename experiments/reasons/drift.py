"""Two-sample tests of each input's distribution in new rows against the audited rows.

They notice a changed unit or a swapped column whose values still lie within the audited range.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from auditfolio.errors import quote_cells
from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.parsing.spelling import column_for
from auditfolio.experiments.progress import say
from auditfolio.experiments.reasons.anomalies import unlike_error
from auditfolio.experiments.reasons.new_rows import NewRows

# Numbers may grow or shrink by this factor before any distance counts. Otherwise mild inflation would give a
# large distance in a column that is narrow, or whose values are heaped on round amounts.
TOLERATED_FACTOR = 1.15
# A normal distribution that moves by half its standard deviation has this Kolmogorov-Smirnov distance.
LARGE_KS_DISTANCE = 0.2
LARGE_TOTAL_VARIATION = 0.5
# Significance levels for the whole file. The Bonferroni correction divides them among its columns.
ALPHA_TO_STOP = 0.001
ALPHA_TO_WARN = 0.05
MIN_SAMPLE_SIZE = 10
# Rarer categories are pooled, since sampling noise alone gives many small categories a large distance.
MIN_CATEGORY_SHARE = 0.02
# A file in which the model refuses this share is taken for a list of refused applicants.
MIN_SHARE_REFUSED = 0.9
MIN_REFUSED_ROWS = 20


@dataclass(frozen=True)
class Sample:
    """One column's values. `people` holds a code for each row, which is equal for one person's rows."""

    values: np.ndarray
    people: np.ndarray

    def where(self, mask: np.ndarray) -> "Sample":
        return Sample(self.values[mask], self.people[mask])

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size, which counts a person's repeated rows as one observation."""
        rows_per_person = np.bincount(self.people).astype(float)
        return float(len(self.people) ** 2 / max((rows_per_person**2).sum(), 1))


@dataclass(frozen=True)
class Shift:
    """A large distance between two samples, with its p-value and a sentence that describes it."""

    p_value: float
    description: str


def check_drift(
    new: NewRows,
    names: Sequence[str],
    allowed: Sequence[str],
    person_columns: Sequence[str],
    audited_refused: np.ndarray,
    share_refused: Callable[[], float],
) -> None:
    """Raise UserError if a column among `names` has clearly shifted, unless it is `allowed`.

    Allowed and doubtful shifts give a warning, and p-values get a Bonferroni correction. If the model refuses
    nearly all new rows, a column must also differ from the held-out rows in the mask `audited_refused`.
    `share_refused` returns that share, and is called only if a column has shifted. `person_columns` tell one
    person's rows from another's.
    """
    people = _people(new, person_columns)
    references = _references(new.dataset)
    shifts = _shifts(new, names, people, references)
    if shifts and audited_refused.sum() >= MIN_REFUSED_ROWS and share_refused() >= MIN_SHARE_REFUSED:
        references.append(new.dataset.test.take(audited_refused))
        shifts = _shifts(new, list(shifts), people, references)

    allowed_names = {column_for(name, names) for name in allowed}
    faults = []
    for name, shift in shifts.items():
        adjusted_p_value = shift.p_value * len(names)
        if adjusted_p_value < ALPHA_TO_STOP and name not in allowed_names:
            faults.append((name, shift.description))
        elif adjusted_p_value < ALPHA_TO_WARN:
            say(f"Warning: {shift.description}")
    if faults:
        raise unlike_error(new, faults)


def find_shift(column: Column, new: Sample, audited: Sample) -> Shift | None:
    """Return the shift of `new` from `audited`, or None if it is small or a sample is too small.

    Dates and private columns always give None, and missing values are ignored. A column with at most two
    values is compared as a category. Numbers that show no shift are compared again without their zeros.
    """
    new = new.where(~np.isnan(new.values))
    audited = audited.where(~np.isnan(audited.values))
    if column.kind == "date" or column.is_private:
        return None
    is_flag = len(np.union1d(new.values, audited.values)) <= 2
    if column.is_category or is_flag:
        return _category_shift(column, new, audited)
    # A change of unit leaves zeros as they are, so in a column of mostly zeros it shows only in the rest.
    return _number_shift(column, new, audited, "values") or _number_shift(
        column, new.where(new.values != 0), audited.where(audited.values != 0), "non-zero values"
    )


def _people(new: NewRows, person_columns: Sequence[str]) -> np.ndarray:
    """Return a code for each new row's person: by id, or else by `person_columns` if the table has them all.

    Otherwise each row is one person.
    """
    if (ids := new.ids()) is not None:
        return np.asarray(pd.factorize(ids)[0])
    if person_columns and all(name in new.cells.table for name in person_columns):
        return np.asarray(new.cells.table.groupby(list(person_columns), dropna=False).ngroup())
    return np.arange(len(new))


def _references(dataset: Dataset) -> list[Rows]:
    """Return the audited rows and, if they have weights, a resample that stands for their population.

    The first item joins the training, validation and held-out rows. The resample is as large, and has a fixed
    seed.
    """
    rows = Rows.joined(dataset.train, dataset.validation, dataset.test)
    if rows.weights is None:
        return [rows]
    drawn = np.random.default_rng(0).choice(len(rows), len(rows), p=rows.weights / rows.weights.sum())
    return [rows, rows.take(drawn)]


def _shifts(
    new: NewRows, names: Sequence[str], people: np.ndarray, references: list[Rows]
) -> dict[str, Shift]:
    """Return the shift of each column that is far from every one of the `references`.

    It has the largest of their p-values, and describes the comparison with the first. New rows with an unseen
    category are left out.
    """
    dataset = new.dataset
    shifts = {}
    for name in names:
        sample = Sample(new.values(name), people).where(~new.unseen(name))
        found = [
            find_shift(dataset.column(name), sample, Sample(dataset.values(name, rows), rows.people))
            for rows in references
        ]
        if found[0] and all(found):
            p_value = max(shift.p_value for shift in found if shift)
            shifts[name] = Shift(p_value, found[0].description)
    return shifts


def _two_sample_size(new: Sample, audited: Sample) -> float | None:
    """Return the size nm / (n + m) on which both tests depend, or None if either sample is too small.

    n and m are the samples' effective sizes, and each must be at least MIN_SAMPLE_SIZE.
    """
    n = new.effective_size
    m = audited.effective_size
    return n * m / (n + m) if min(n, m) >= MIN_SAMPLE_SIZE else None


def _number_shift(column: Column, new: Sample, audited: Sample, subject: str) -> Shift | None:
    """Return the shift if the Kolmogorov-Smirnov distance is large even after allowing for TOLERATED_FACTOR.

    It is None if the distance is smaller, or if either sample is too small. `subject` names the values in its
    description.
    """
    if (size := _two_sample_size(new, audited)) is None:
        return None
    grown = audited.values * TOLERATED_FACTOR
    shrunk = audited.values / TOLERATED_FACTOR
    # SciPy's alternatives refer to the distribution function, which is less where the values are higher.
    higher = scipy.stats.ks_2samp(
        new.values, np.maximum(grown, shrunk), alternative="less", method="asymp"
    ).statistic
    lower = scipy.stats.ks_2samp(
        new.values, np.minimum(grown, shrunk), alternative="greater", method="asymp"
    ).statistic
    distance = max(higher, lower)
    if distance < LARGE_KS_DISTANCE:
        return None
    medians = quote_cells(f"{np.median(new.values):,.6g} against {np.median(audited.values):,.6g}")
    return Shift(
        float(scipy.stats.kstwo.sf(distance, round(size))),
        f"{column.name!r} has much {'higher' if higher > lower else 'lower'} {subject} than in the audited "
        f"rows (Kolmogorov-Smirnov distance {distance:.2f}; medians: {medians}). Is it the same column, in "
        "the same unit?",
    )


def _category_shift(column: Column, new: Sample, audited: Sample) -> Shift | None:
    """Return the shift if the total variation distance is large, with rare categories pooled.

    It is None if the distance is smaller, or if either sample is too small.
    """
    if (size := _two_sample_size(new, audited)) is None:
        return None
    levels = np.union1d(new.values, audited.values)
    new_shares, audited_shares = (
        np.bincount(np.searchsorted(levels, sample.values), minlength=len(levels)) / len(sample.values)
        for sample in (new, audited)
    )
    differences = new_shares - audited_shares
    is_rare = audited_shares < MIN_CATEGORY_SHARE
    pooled = np.append(differences[~is_rare], differences[is_rare].sum())
    distance = np.abs(pooled).sum() / 2
    if distance < LARGE_TOTAL_VARIATION:
        return None
    # Hoeffding's bound for each subset of the categories. Unlike a chi-squared test, it holds for few rows.
    p_value = min(1.0, 2.0 ** np.count_nonzero(pooled) * np.exp(-2 * size * distance**2))
    index = np.abs(differences).argmax()
    return Shift(
        float(p_value),
        f"{column.name!r} has {quote_cells(column.cell(levels[index]))} in {new_shares[index]:.0%} of its "
        f"values, against {audited_shares[index]:.0%} in the audited rows (total variation distance "
        f"{distance:.2f}). Is it the same column, with the same codes?",
    )
