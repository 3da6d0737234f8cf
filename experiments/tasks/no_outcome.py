"""Binary decisions without ground truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.task import Labels
from auditfolio.experiments.tasks.binary import Binary
from auditfolio.results.artifacts import Outcome


@dataclass(frozen=True)
class NoOutcome(Binary):
    """The `Task` for a study with no target column. Every row is unlabelled."""

    measures = ()

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Return labels that are all NaN, with words for the two decisions.

        Where scores are cut at their median, the words say so and the study's labels are ignored. Otherwise
        the default is "accepted" if `positive_is` is good, "refused" if it is bad, and "flagged" if it is
        unset. The other decision defaults to "not" and that word.
        """
        domain = cells.domain
        target = self.target
        if domain.cuts_at_median:
            # No decision was made, so the study's word for one would claim too much.
            side = "below" if domain.models[0].higher_is == "negative" else "above"
            positive = f"scored {side} the median"
            negative = f"not scored {side} the median"
        else:
            positive = (
                target.label or {"good": "accepted", "bad": "refused", None: "flagged"}[target.positive_is]
            )
            negative = target.negative_label or f"not {positive}"
        outcome = Outcome(
            task=target.kind,
            positive=positive,
            negative=negative,
            definition=positive,
            positive_is=target.positive_is,
        )
        return Labels(pd.Series(np.nan, cells.table.index), outcome, Column("", "number"), [], {})

    def shortage(self, y: np.ndarray, outcome: Outcome, is_held_out: bool) -> str | None:
        return None
