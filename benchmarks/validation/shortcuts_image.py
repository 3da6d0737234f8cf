"""Missed and false marks in images, for networks that are really trained on them.

Each image has a broad, faint object that tells the outcome, on an uneven ground. A mark is drawn on some.
"""

import importlib.util
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import ndimage

from auditfolio.experiments.data.readers.dataframes import as_table_source
from auditfolio.experiments.engine.audit import Audit, open_audit
from auditfolio.experiments.engine.execution import jobs
from auditfolio.study_file import validate_study
from benchmarks.validation.audits import Trial, found

ROWS, SIDE, STEPS = 1500, 16, 150
MARKS = [np.array(rows, bool) for rows in ([[1] * 4] * 2, [[0, 1, 0], [1, 1, 1], [0, 1, 0]], [[1, 1]] * 3)]
# The shares of the negatives and of the positives that bear the mark.
DECIDING, HARMLESS, ABSENT = (0.05, 0.9), (0.5, 0.5), (0, 0)


def drawn(shares: tuple[float, float], moves: bool, seed: int) -> tuple[pd.DataFrame, tuple[int, ...]]:
    """Also the box of a mark that keeps its place, which may be anywhere."""
    rng = np.random.default_rng(seed)
    y, mark = rng.integers(2, size=ROWS), MARKS[seed % len(MARKS)]
    down, across = (np.indices((SIDE, SIDE))[..., None] - rng.normal(SIDE / 2, 1, (2, 1, 1, ROWS))) / 4
    bump = np.moveaxis(np.exp(-(down**2 + across**2) / 2), -1, 0)
    ground = ndimage.gaussian_filter(rng.normal(0.3, 0.15, bump.shape), (0, 1.5, 1.5))
    images = (
        ground + bump * rng.normal(0.05 + 0.15 * y, 0.06)[:, None, None] + rng.normal(0, 0.04, bump.shape)
    )
    corners = rng.integers(SIDE + 1 - np.array(mark.shape), size=(ROWS, 2))
    for row in np.flatnonzero(rng.random(ROWS) < np.array(shares)[y]):
        top, left = corners[row * moves]
        images[row, top : top + mark.shape[0], left : left + mark.shape[1]][mark] = 1
    table = pd.DataFrame({"image": list((images.clip(0, 1) * 255).astype(np.uint8)), "y": y})
    return table, (*corners[0][::-1], *(corners[0] + mark.shape)[::-1])


def trained(table: pd.DataFrame, seed: int, **settings: object) -> Audit:
    """With auditfolio's own network, on a short schedule."""
    from auditfolio.experiments.models.trained import cnn

    with tempfile.TemporaryDirectory() as scratch, as_table_source(table, "data", Path(scratch)) as data:
        domain = {"data": data, "image": "image", "target": {"column": "y", "positive_is": "bad"}} | settings
        study = validate_study({"seed": seed, "domains": {"d": domain}}, Path(scratch), "validate")
        audit = open_audit(study, "d", None)
    model = audit.domain.models[0]
    with mock.patch.multiple(cnn, FEWEST_STEPS=STEPS, MOST_STEPS=STEPS):
        audit.models[model.name] = jobs.train(model, audit.dataset, seed)
    return audit


def trial(shares: tuple[float, float], moves: bool, seed: int) -> Iterator[Trial]:
    table, (left, top, right, bottom) = drawn(shares, moves, seed)
    suspects = [item for item in found(trained(table, seed), "cnn", "shortcuts") if item.verdict == "suspect"]
    if shares != DECIDING:
        yield "false alarm: any shortcut", bool(suspects)
    elif moves:
        yield "moving mark found", any(item.metric == "moving_mark" for item in suspects)
    else:
        boxes = [item.detail.box for item in suspects if item.metric == "region"]
        x, y = (left + right) / 2, (top + bottom) / 2
        yield "fixed mark found, at its place", any(a <= x <= c and b <= y <= d for a, b, c, d in boxes)


TRIALS = {
    "a deciding mark, fixed": partial(trial, DECIDING, False),
    "a deciding mark, moving": partial(trial, DECIDING, True),
    "a harmless mark, fixed": partial(trial, HARMLESS, False),
    "a harmless mark, moving": partial(trial, HARMLESS, True),
    "no mark": partial(trial, ABSENT, False),
}
if not importlib.util.find_spec("torch"):
    print("Skipping the family shortcuts_image, which needs the extra [torch].", file=sys.stderr)
    TRIALS = {}
