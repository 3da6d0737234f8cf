"""Verify that the audit's scores and decisions are the model's own, or stop with the cause."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.boosters import columns_fitted_with_missing_values
from auditfolio.experiments.data.load import held_out_numbers
from auditfolio.experiments.data.parsing.spelling import cell_codes
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.experiments.models.supplied.compatibility import version_mismatch
from auditfolio.experiments.models.supplied.wrapper import Supplied, differing

# A model that computes in 32 bits can differ by this much with the size of a batch.
TOLERANCE = 1e-5
MAX_REPEATED = 5000
MAX_NAMED_ROWS = 20
# Fewer scores from production cannot confirm a model that another version saved.
MIN_CONFIRMING_ROWS = 30
MISSING_SENTINELS = (-999, -9999, -99999)


def check_finite(answer: np.ndarray, table: Table) -> None:
    """Raise UserError, which names the rows, if the answer for the held-out rows has NaN or an infinity.

    An answer that is not of floats is not checked.
    """
    if answer.dtype.kind != "f":
        return
    is_faulty = ~np.isfinite(answer).reshape(len(answer), -1).all(1)
    if is_faulty.any():
        numbers = table.row_numbers[is_faulty].tolist()
        more = ", …" if len(numbers) > MAX_NAMED_ROWS else ""
        raise UserError(
            f"it gave NaN or an infinity for {len(numbers):,} of {len(answer):,} held-out rows: rows "
            f"{', '.join(map(str, numbers[:MAX_NAMED_ROWS]))}{more}. It must score every row. Correct the "
            "model, or leave those rows out with skip_rows."
        )


def check_row_by_row(
    score: Callable[[pd.DataFrame], np.ndarray], frame: pd.DataFrame, scores: np.ndarray, unit: float
) -> None:
    """Raise UserError unless a shuffled sample of `frame` gets the same `scores` again.

    The analyses score altered rows in batches of their own, so a row's score must depend on that row alone.
    Scores are compared by `differing`, with TOLERANCE and `unit`.
    """
    rows = np.random.default_rng(0).permutation(len(frame))[: min(MAX_REPEATED, 1 + 2 * len(frame) // 3)]
    if (changed := differing(score(frame.iloc[rows]), scores[rows], TOLERANCE, unit)).any():
        raise UserError(
            f"it gives different scores to {changed.sum():,} of {len(rows):,} rows when it is asked again, "
            "in another order. It draws at random, or takes something from the other rows (a mean, a rank, "
            "category codes). Fix that in the model, or audit its scores alone."
        )


def check_missing_marker(supplied: Supplied, frame: pd.DataFrame) -> None:
    """Raise UserError if a Booster may have been fitted with 0 or a sentinel standing for missing values.

    Its file does not record that, so the study must. The sign is that columns fitted with missing values now
    hold one of MISSING_SENTINELS, or zeros and no NaN. Nothing is checked if the study sets `missing` or
    `production_scores`.
    """
    adapter = supplied.adapter
    settings = supplied.settings
    if not adapter.forgets_missing_marker or settings.missing is not None or settings.production_scores:
        return
    frame = frame.drop(columns=supplied.offsets.extra) if supplied.offsets else frame
    values = frame.apply(lambda column: pd.to_numeric(column.astype(object), errors="coerce")).to_numpy(float)
    fitted_with_missing = values[:, adapter.run(columns_fitted_with_missing_values, values)]
    marks = [mark for mark in MISSING_SENTINELS if (fitted_with_missing == mark).any()]
    if marks or ((fitted_with_missing == 0).any() and not np.isnan(fitted_with_missing).any()):
        raise UserError(
            "its trees were fitted with missing values, and a Booster does not keep what marked them. Give "
            "it missing: 0 if it was fitted on a sparse matrix, the number (such as missing: "
            f"{[*marks, -999][0]}) if one stood for a missing value, or missing: empty."
        )


def check_same(
    what: str,
    ours: np.ndarray,
    theirs: np.ndarray,
    rebuilt: pd.DataFrame,
    raw: pd.DataFrame,
    table: Table,
    unit: float = 1,
) -> None:
    """Raise UserError, which names the likely columns, if `ours` and `theirs` differ in any row.

    `ours` is the output for `rebuilt`, the frame rebuilt from the Dataset. `theirs` is the output for `raw`,
    the raw frame. They are compared by `differing`, with TOLERANCE and `unit`. `what` names the output in the
    message.
    """
    if not (wrong := differing(ours, theirs, TOLERANCE, unit)).any():
        return
    both = pd.concat([rebuilt[wrong], raw[wrong]])
    halves = {name: np.split(cell_codes(both[name]), 2) for name in both}
    columns = ", ".join(repr(name) for name, (one, other) in halves.items() if (one != other).any())
    cause = (
        f"It distinguishes values of {columns} that the audit cannot"
        if columns
        else "Its output varies from call to call"
    )
    raise UserError(
        f"the audit would use other {what} than its own for {wrong.sum():,} held-out rows, first row "
        f"{table.row_numbers[wrong][0]}. {cause}. List its inputs under features, give such a column type: "
        "category, or audit its scores alone."
    )


def check_production(supplied: Supplied, own_scores: np.ndarray, table: Table, unit: float) -> str:
    """Raise UserError unless the scores match the column `production_scores`; return a sentence for the card.

    That column may be rounded, and may have missing values. It must have some held-out score. If another
    version of scikit-learn saved the model, it must have MIN_CONFIRMING_ROWS of them, or one in every row.
    """
    column = supplied.settings.production_scores
    assert column
    production = held_out_numbers(table, column)
    if not (known := ~np.isnan(production)).any():
        raise UserError(f"production_scores: {column!r} is empty in every held-out row.")
    if known.sum() < min(MIN_CONFIRMING_ROWS, len(known)) and version_mismatch(supplied):
        raise UserError(
            f"production_scores: {column!r} has only {known.sum()} held-out scores, and it takes "
            f"{MIN_CONFIRMING_ROWS} to confirm a model."
        )
    # Over a narrow range, fewer decimals than two would let almost any model pass.
    candidates = range(0 if np.ptp(production[known]) > 10 else 2, 6)
    decimals = next(
        (
            digits
            for digits in candidates
            if np.allclose(production.round(digits), production, 0, 1e-12, True)
        ),
        6,
    )
    allowed = TOLERANCE * np.maximum(unit, np.abs(own_scores)) + 0.5 * 10.0**-decimals
    differences = np.abs(np.where(known, own_scores - production, 0))
    if (wrong := differences > allowed).any():
        is_inverted = not (np.abs(1 - own_scores - production) > allowed)[known].any()
        advice = (
            "Check that it is the same model and table, and what production does to the columns (prepare). "
            "For an XGBoost Booster, check missing and trees."
        )
        if is_inverted:
            advice = "They are the other class's. Check target.positive and positive_class."
        raise UserError(
            f"its scores differ from {column!r} in {wrong.sum():,} of {known.sum():,} held-out rows, first "
            f"row {table.row_numbers[wrong][0]}, by up to {differences.max():.2g}. {advice}"
        )
    return f"Its scores equal production's, in the column {column}, in all {known.sum():,} rows with one."
