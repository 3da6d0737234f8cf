"""Find which input columns a supplied model uses, and how, by perturbing them and watching its output."""

from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.spelling import cell_codes
from auditfolio.experiments.data.selection.features import Need
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.supplied.alignment import AlignedInput
from auditfolio.experiments.models.supplied.decoding import OutputDecoder
from auditfolio.experiments.models.supplied.frames import commonest_rows
from auditfolio.experiments.models.supplied.wrapper import Supplied, differing

# Each column is shuffled in this many rows.
PROBE_ROWS = 2000
# The columns that seem unused are then changed together in this many.
CONFIRMING_ROWS = 50_000
# A column that seems unused is set to this many of its commonest values, or to more if it is sensitive.
VALUES = 2
SENSITIVE_VALUES = 12
# A column with more whole numbers than this is not taken for codes on its answers alone.
MAX_CODES = 100
# Threads may add in another order.
NOISE = 1e-9


class Probe:
    """A sample of rows with the model's output for them, to test whether a change to the rows alters it."""

    def __init__(self, supplied: Supplied, decoder: OutputDecoder, frame: pd.DataFrame) -> None:
        """Call the model on `frame`, and keep its output as the baseline. Raises UserError if it fails.

        Its labels are compared as well as its scores only if it decides, and has code of its own.
        """
        self.supplied = supplied
        self.frame = frame
        # A library's `predict` follows from its scores. The user's own may add rules.
        self.asks_labels = decoder.decides and bool(supplied.foreign_code)
        self.answers = self._answers(frame)

    def _answers(self, frame: pd.DataFrame) -> list[np.ndarray]:
        return [self.supplied.scores(frame), *([self.supplied.labels(frame)] if self.asks_labels else [])]

    def changed(self, changes: dict[object, pd.Series]) -> pd.DataFrame:
        """Return a shallow copy of the rows with the columns in `changes` replaced, by position."""
        frame = self.frame.copy(deep=False)
        for name, values in changes.items():
            frame[name] = values.set_axis(frame.index)
        return frame

    def notices(self, changes: dict[object, pd.Series]) -> bool:
        """Whether `changes` alter the model's output in any row by more than NOISE, or make it fail."""
        try:
            answers = self._answers(self.changed(changes))
        except UserError:
            return True
        return any(differing(*pair, NOISE).any() for pair in zip(answers, self.answers, strict=True))


def needs_of(
    supplied: Supplied, decoder: OutputDecoder, aligned: AlignedInput, table: Table
) -> dict[str, Need]:
    """Return how the model needs each column that it uses, by the table's name.

    A column is used if shuffling it, or setting it to a common value, changes the output or makes the model
    fail. A one-hot set counts as one, under its own name. A column is needed as a category if the model takes
    it as one and the study does not call it a number, or if it cannot be parsed. A Need holds the raw values
    only if the model tells apart spellings that the audit would merge.
    """
    rng = np.random.default_rng(0)
    held_out = rng.permutation(np.flatnonzero(table.rows.held_out))
    small = Probe(supplied, decoder, aligned.frame(held_out[:PROBE_ROWS]))
    order = rng.permutation(len(small.frame))
    used = {
        name
        for name, model_name in aligned.names.items()
        if small.notices({model_name: small.frame[model_name].iloc[order]})
    }
    if unused := [name for name in aligned.names if name not in used]:
        large = (
            small
            if len(held_out) <= PROBE_ROWS
            else Probe(supplied, decoder, aligned.frame(held_out[:CONFIRMING_ROWS]))
        )
        used |= _rarely_used(unused, large, aligned, table)
    one_hot_sets = {
        member: name for name, settings in table.cells.domain.columns.items() for member in settings.one_hot
    }
    needs = {one_hot_sets[name]: Need(supplied.settings.name) for name in used & one_hot_sets.keys()}
    for name in (name for name in aligned.names if name in used - one_hot_sets.keys()):
        is_category = name in aligned.categories or _takes_codes(small, aligned.names[name], order)
        is_category &= table.cells.settings(name).type != "number"
        try:
            tidy = table.cells.category(name) if is_category else table.cells.typed(name)
        except UserError:
            # It takes cells that we cannot read, such as words among numbers.
            tidy = table.cells.category(name)
            is_category = True
        keeps_spelling = _tells_apart(name, tidy, supplied, decoder, aligned)
        needs[name] = Need(
            supplied.settings.name, is_category, aligned.values[name] if keeps_spelling else None
        )
    return needs


def _rarely_used(unused: list[str], probe: Probe, aligned: AlignedInput, table: Table) -> set[str]:
    """Return the `unused` columns that do move the output when all rows are given one of their common values.

    If only the joint change moves it, all the changed columns count as used.
    """
    commonest = {name: commonest_rows(aligned.values[name], SENSITIVE_VALUES) for name in unused}
    trials = max([VALUES, *(len(commonest[name]) for name in unused if name in table.cells.domain.sensitive)])
    found: set[str] = set()
    for trial in range(trials):
        changes = {
            name: aligned.values[name].iloc[np.full(len(probe.frame), rows[trial % len(rows)])]
            for name, rows in commonest.items()
            if name not in found
        }
        if changes and probe.notices({aligned.names[name]: values for name, values in changes.items()}):
            alone = {name for name, values in changes.items() if probe.notices({aligned.names[name]: values})}
            found |= alone or set(changes)
    return found


def _takes_codes(probe: Probe, name: object, order: np.ndarray) -> bool:
    """Whether the model treats a column of integers as category codes.

    It does if the column matters, and fractional values either make it fail or are all treated as one unknown
    category. `order` is a permutation of the rows. Only a column of 3 to MAX_CODES distinct whole numbers can
    count, and not if a mere cast to float changes the output.
    """
    values = probe.frame[name]
    if (
        not types.is_numeric_dtype(values)
        or not 2 < values.nunique() <= MAX_CODES
        or (values.dropna() % 1).any()
    ):
        return False
    between = values.astype(float) + 0.01
    others = between.fillna(0.01).iloc[order].set_axis(values.index).where(values.notna())
    # First, since it settles most columns.
    with suppress(UserError):
        first, second = (probe.supplied.scores(probe.changed({name: new})) for new in (between, others))
        if differing(first, second, NOISE).any() or not probe.notices({name: between}):
            return False
    return not probe.notices({name: values.astype(float)}) and probe.notices({name: values.iloc[order]})


def _tells_apart(
    name: str, tidy: pd.Series, supplied: Supplied, decoder: OutputDecoder, aligned: AlignedInput
) -> bool:
    """Whether the model distinguishes raw spellings that are one value in `tidy`, the cleaned column.

    Rarer spellings are replaced by the commonest, and a change or failure of the output counts. A numeric
    column that is cleaned to floats is never tested, and gives False.
    """
    values = aligned.values[name]
    if types.is_numeric_dtype(values) and types.is_float_dtype(tidy):
        return False
    keys = cell_codes(tidy)
    codes = cell_codes(values)
    commonest = commonest_rows(values, within=keys)[keys]
    if not len(variants := np.flatnonzero(codes != codes[commonest])):
        return False
    # A few rows of every spelling, and enough others to fill a call of the usual size.
    firsts = variants[
        pd.Series(codes[variants]).groupby(codes[variants]).cumcount().to_numpy() < PROBE_ROWS // 10
    ]
    rows = np.resize(
        firsts[:CONFIRMING_ROWS], max(min(len(firsts), CONFIRMING_ROWS), min(len(values), PROBE_ROWS))
    )
    return Probe(supplied, decoder, aligned.frame(rows)).notices(
        {aligned.names[name]: values.iloc[commonest[rows]]}
    )
