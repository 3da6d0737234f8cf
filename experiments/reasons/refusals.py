"""The table of everyone refused, a part at a time."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.engine.audit import Audit
from auditfolio.experiments.models.classes import ClassChance
from auditfolio.experiments.models.fast.scorer import in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.supplied.model import blaming
from auditfolio.experiments.models.supplied.reading import Caller
from auditfolio.experiments.models.supplied.rebinding import rebound
from auditfolio.experiments.progress import say
from auditfolio.experiments.reasons import plans
from auditfolio.experiments.reasons.anomalies import check_likeness
from auditfolio.experiments.reasons.drift import check_drift
from auditfolio.experiments.reasons.input_alignment import InputAlignment
from auditfolio.experiments.reasons.new_rows import NewRows, own_cells
from auditfolio.experiments.reasons.shapley_values import (
    ROUNDING,
    background_rows,
    deciding,
    has_exact_form,
    pushes,
)

REASONS = 4
# A column with less than this share of all that pushes a row towards refusal is no principal reason.
MIN_SHARE = 0.01
# A part has about this many cells, which bounds the memory. Where each row is slow, it has this many rows.
PART_CELLS, SLOW_PART = 1_000_000, 2000
SECONDS_BETWEEN_REPORTS = 5
Line = list[object]


class Refusals:
    def __init__(
        self,
        audit: Audit,
        context: Context[Any],
        rows: Path | None,
        against: str,
        with_plans: bool,
        allowed: Sequence[str],
    ) -> None:
        """Of the table `rows`, or else of the held-out rows. `allowed` columns may be unlike the audited."""
        self.audit, self.context, self.model, self.against = audit, context, context.model, against
        scorer = (
            self.model.scorer.chances if isinstance(self.model.scorer, ClassChance) else self.model.scorer
        )
        self.caller = scorer if isinstance(scorer, Caller) else None
        self.planner = plans.Plans(context) if with_plans else None
        # 1 where a higher score is better for the person, and else -1.
        self.sign = 1 if context.favourable(np.array([True]))[0] else -1
        dataset, accepted = context.dataset, context.favourable(self.model.decisions)
        self.audited_rate = float(dataset.test.design.mean(~accepted))
        merit = self.sign * self.model.scores
        self.background = dataset.test.x[background_rows(merit, accepted, dataset.test.design, against)]
        self.least_accepted = merit[accepted].min(initial=np.inf)
        # Only a plan's sufficiency reads columns that are no features.
        simulated = with_plans and context.settings.min_sufficiency
        self.others = [
            name for name in dataset.test.others if simulated and name in context.settings.named_columns()
        ]
        self.new, self.handing, self.names = None, None, dataset.feature_names
        ids: np.ndarray | None = audit.loaded.ids
        if rows:
            say(f"Reading {rows}")
            needed = [*self.names, *self.others] if with_plans else list(self.model.inputs)
            self.new = NewRows(rows, audit.domain, audit.study.folder, dataset, needed)
            check_likeness(self.new, self.model.inputs, allowed)
            ids = self.new.ids()
            if self.caller:
                self.handing = InputAlignment(self.caller, self.new, audit.loaded.rows, self.background)
                self.names = self.handing.names
            person_columns = audit.loaded.rows.person_columns
            check_drift(self.new, self.model.inputs, allowed, person_columns, ~accepted, self._share_refused)
        self.id_name = audit.domain.id if audit.domain.id and ids is not None else "row"
        self.ids = np.arange(1, len(self.new or ()) + 1) if ids is None else ids
        # Of the lines so far: how many there are, are exact and have no reason; and how many name each
        # column.
        self.counts, self.named = Counter[str](), Counter[str]()

    @property
    def header(self) -> Line:
        ranks = range(1, REASONS + 1)
        names = ["score", *(f"{kind}_{rank}" for kind in ("reason", "size", "value") for rank in ranks)]
        names += ["method", "unit", "against", *(plans.COLUMNS if self.planner else ())]
        return ["id" if self.id_name in names else self.id_name, *names]

    def __iter__(self) -> Iterator[list[Line]]:
        total, reported = len(self.ids), time.monotonic()
        is_quick = has_exact_form(self.model) and not self.planner
        size = max(SLOW_PART, PART_CELLS // len(self.names)) if is_quick else SLOW_PART
        for start in range(0, total, size):
            yield self._lines(slice(start, start + size))
            if start + size >= total or time.monotonic() - reported >= SECONDS_BETWEEN_REPORTS:
                say(f"Explaining [{min(start + size, total):,}/{total:,}]: {self.counts['lines']:,} refused")
                reported = time.monotonic()

    def _share_refused(self) -> float:
        """Return the share of the new rows that the model refuses, from rows at even steps through them."""
        assert self.new
        step = max(1, len(self.new) // SLOW_PART)
        with blaming(self.model.card.name) if self.caller else nullcontext():
            model, _, _, x = self._inputs(slice(0, len(self.new), step))
            return float(np.mean(~self.context.favourable(deciding(model, x))))

    def _inputs(self, part: slice) -> tuple[Model, Caller | None, np.ndarray, np.ndarray]:
        """Return the model, its caller if it is supplied, the background and the rows of this part."""
        if not self.handing:
            return self.model, self.caller, self.background, self._x(part)
        whole = self.context.whole
        caller, background, x = self.handing.part(part)
        return rebound(self.model, whole.model if whole else None, caller), caller, background, x

    def _lines(self, part: slice) -> list[Line]:
        model, caller, background, x = self._inputs(part)
        assert model.scorer
        scores = in_batches(model.scorer, x) if self.new else model.scores[part]
        decisions = deciding(model, x) if self.new else model.decisions[part]
        if not len(refused := np.flatnonzero(~self.context.favourable(decisions))):
            return []
        x, scores = x[refused], scores[refused]
        # Others were accepted with such a score, so a rule in the model's `predict` refused these. Among
        # several classes that is usual, as the likeliest is picked.
        overruled = (self.sign * scores >= self.least_accepted) & (self.context.whole is None)
        found, shown = pushes(model, background, x, scores, overruled), self._own_scores(caller, x, scores)
        floors = ROUNDING * np.where(overruled, 1, model.output.scale)
        places, sizes = principal(-self.sign * found.values, floors)
        reasons = np.array([*self.names, ""], object)[places]
        self.counts.update(lines=len(x), exact=int(found.is_exact.sum()), bare=int((places[:, 0] < 0).sum()))
        self.named.update(reasons.ravel().tolist())
        columns = [self.ids[part][refused], shown, *reasons.T, *np.where(places < 0, None, sizes).T]  # type: ignore[call-overload]
        columns += [self._values(names, part.start + refused) for names in reasons.T]
        columns += [np.where(found.is_exact, "exact", "sampled"), found.units, np.full(len(x), self.against)]
        lines = [list(line) for line in zip(*(column.tolist() for column in columns), strict=True)]
        for line, cells in zip(lines, self._plans(part, refused, scores), strict=False):
            line += cells
        return lines

    def _values(self, names: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each row's own value in the column that is named for it, if one is."""
        dataset, cells = self.context.dataset, np.full(len(rows), "", object)
        for name in set(names) - {""}:
            own = rows[names == name]
            if self.new:
                cells[names == name] = self.new.cells_of(name, own)
            else:
                cells[names == name] = own_cells(dataset.column(name), dataset.values(name)[own])
        return cells

    def _x(self, part: slice) -> np.ndarray:
        if not self.new:
            return self.context.dataset.test.x[part]
        return np.column_stack([self.new.values(name)[part] for name in self.context.dataset.feature_names])

    def _own_scores(self, caller: Caller | None, x: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """A supplied model's one number as it gives it, where the audit has turned or rescaled that."""
        if caller and (
            caller.supplied.settings.higher_is == "negative" or not self.model.card.is_probability
        ):
            answer = caller.supplied.scores(caller.frames(x))
            if answer.ndim == 1 and answer.dtype.kind in "fiu" and self.context.whole is None:
                return answer
        return scores

    def _plans(self, part: slice, refused: np.ndarray, scores: np.ndarray) -> list[Line]:
        if not self.planner:
            return []
        x, sought = self._x(part)[refused], np.ones(len(refused), bool)
        if self.new and self.handing:
            # A search changes rows as the Dataset holds them, which must then be the owner's to the model.
            sought = ~np.any([self.new.unseen(name)[part][refused] for name in self.model.inputs], axis=0)
            apart = np.abs(self.model.predict(x[sought]) - scores[sought])
            sought[sought] = apart <= ROUNDING * self.model.output.scale
        values = self.new.values if self.new else self.context.dataset.values
        others = {name: values(name)[part][refused][sought] for name in self.others}
        found = iter(self.planner.cells(x[sought], others))
        return [next(found) if is_sought else plans.NOT_SOUGHT for is_sought in sought]


def principal(towards_refusal: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the places of its REASONS largest pushes (-1 where it has no more), and their sizes."""
    values = np.pad(towards_refusal, ((0, 0), (0, REASONS)))
    places = np.argsort(-values, axis=1, kind="stable")[:, :REASONS]
    sizes = np.take_along_axis(values, places, axis=1)
    least = np.maximum(floors, MIN_SHARE * values.clip(0).sum(1))
    return np.where(sizes >= least[:, None], places, -1), sizes
