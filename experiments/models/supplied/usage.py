"""Which of the columns that a model is handed it uses, and how. All is learnt from its answers."""

from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError
from auditfolio.experiments.data.parsing.spelling import cell_codes
from auditfolio.experiments.data.selection.features import Need
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.supplied.carrier import Supplied, differing
from auditfolio.experiments.models.supplied.frames import commonest_rows
from auditfolio.experiments.models.supplied.intake import Intake
from auditfolio.experiments.models.supplied.reading import OutputDecoder

# Each column is tried on the first number of rows; those that seem unused, together on the second.
PROBE_ROWS, CONFIRMING_ROWS = 2000, 50_000
# An unused column is set to each of its commonest values: up to the second number, if it is sensitive.
VALUES, SENSITIVE_VALUES = 2, 12
# A column with more whole numbers than this is not taken for codes on its answers alone.
MAX_CODES = 100
# Threads may add in another order.
NOISE = 1e-9


class Probe:
    """Some held-out rows, and whether the model answers otherwise when they are changed."""

    def __init__(self, supplied: Supplied, reading: OutputDecoder, frame: pd.DataFrame) -> None:
        self.supplied, self.frame = supplied, frame
        # A library's `predict` follows from its scores. The user's own may add rules.
        self.asks_labels = reading.decides and bool(supplied.foreign_code)
        self.answers = self._answers(frame)

    def _answers(self, frame: pd.DataFrame) -> list[np.ndarray]:
        return [self.supplied.scores(frame), *([self.supplied.labels(frame)] if self.asks_labels else [])]

    def changed(self, changes: dict[object, pd.Series]) -> pd.DataFrame:
        frame = self.frame.copy(deep=False)
        for name, values in changes.items():
            frame[name] = values.set_axis(frame.index)
        return frame

    def notices(self, changes: dict[object, pd.Series]) -> bool:
        """Whether its answer differs in any row. Failing on the changes is noticing them too."""
        try:
            answers = self._answers(self.changed(changes))
        except UserError:
            return True
        return any(differing(*pair, NOISE).any() for pair in zip(answers, self.answers, strict=True))


def needs_of(supplied: Supplied, reading: OutputDecoder, intake: Intake, table: Table) -> dict[str, Need]:
    """By the table's name for each column that the model uses; a one-hot set counts as one."""
    rng = np.random.default_rng(0)
    held_out = rng.permutation(np.flatnonzero(table.rows.held_out))
    small = Probe(supplied, reading, intake.frame(held_out[:PROBE_ROWS]))
    order = rng.permutation(len(small.frame))
    used = {name for name, own in intake.names.items() if small.notices({own: small.frame[own].iloc[order]})}
    if unused := [name for name in intake.names if name not in used]:
        large = (
            small
            if len(held_out) <= PROBE_ROWS
            else Probe(supplied, reading, intake.frame(held_out[:CONFIRMING_ROWS]))
        )
        used |= _rarely_used(unused, large, intake, table)
    sets = {
        member: name for name, settings in table.cells.domain.columns.items() for member in settings.one_hot
    }
    needs = {sets[name]: Need(supplied.settings.name) for name in used & sets.keys()}
    for name in (name for name in intake.names if name in used - sets.keys()):
        is_category = name in intake.categories or _takes_codes(small, intake.names[name], order)
        is_category &= table.cells.settings(name).type != "number"
        try:
            tidy = table.cells.category(name) if is_category else table.cells.typed(name)
        except UserError:
            # It takes cells that we cannot read, such as words among numbers.
            tidy, is_category = table.cells.category(name), True
        literal = _tells_apart(name, tidy, supplied, reading, intake)
        needs[name] = Need(supplied.settings.name, is_category, intake.values[name] if literal else None)
    return needs


def _rarely_used(unused: list[str], probe: Probe, intake: Intake, table: Table) -> set[str]:
    commonest = {name: commonest_rows(intake.values[name], SENSITIVE_VALUES) for name in unused}
    lines = max([VALUES, *(len(commonest[name]) for name in unused if name in table.cells.domain.sensitive)])
    found: set[str] = set()
    for line in range(lines):
        changes = {
            name: intake.values[name].iloc[np.full(len(probe.frame), rows[line % len(rows)])]
            for name, rows in commonest.items()
            if name not in found
        }
        if changes and probe.notices({intake.names[name]: values for name, values in changes.items()}):
            alone = {name for name, values in changes.items() if probe.notices({intake.names[name]: values})}
            found |= alone or set(changes)
    return found


def _takes_codes(probe: Probe, name: object, order: np.ndarray) -> bool:
    """Whether all numbers between the whole ones are alike to the model, or too much for it."""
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
    name: str, tidy: pd.Series, supplied: Supplied, reading: OutputDecoder, intake: Intake
) -> bool:
    """Whether the model answers otherwise when each value is written in its commonest way."""
    values = intake.values[name]
    if types.is_numeric_dtype(values) and types.is_float_dtype(tidy):
        return False
    keys, codes = cell_codes(tidy), cell_codes(values)
    usual = commonest_rows(values, within=keys)[keys]
    if not len(odd := np.flatnonzero(codes != codes[usual])):
        return False
    # A few rows of every spelling, and enough others to fill a call of the usual size.
    firsts = odd[pd.Series(codes[odd]).groupby(codes[odd]).cumcount().to_numpy() < PROBE_ROWS // 10]
    rows = np.resize(
        firsts[:CONFIRMING_ROWS], max(min(len(firsts), CONFIRMING_ROWS), min(len(values), PROBE_ROWS))
    )
    return Probe(supplied, reading, intake.frame(rows)).notices(
        {intake.names[name]: values.iloc[usual[rows]]}
    )
