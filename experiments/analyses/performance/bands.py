"""The bands of scores (calibration bins) in which predictions are compared with outcomes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.disclosure import CALIBRATION_BANDS
from auditfolio.experiments.privacy.withholding import set_aside
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.specs.settings import Settings


def bands(context: Context[Settings]) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """Yield the indices of each band's publishable rows, and the fields for a finding about them.

    Bands run from the lowest scores up, and none is empty. The field `at` is their mean score, and any other
    counts the rows set aside. Nothing is yielded if figures by score are withheld.
    """
    if not (release := context.disclosure.everyone.by_score):
        return
    test = context.dataset.test
    band = context.disclosure.bands(min(CALIBRATION_BANDS, test.labelled.sum() // MIN_ROWS))[release.rows]
    for rows in (release.rows[band == number] for number in np.unique(band)):
        yield rows, {"at": test.outcome_design[rows].mean(context.model.scores[rows])} | set_aside(release)
