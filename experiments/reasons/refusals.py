"""Build the table of adverse action reasons for every refused row, in batches."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.engine.audit import Audit
from auditfolio.experiments.models.fast.scorer import in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import ClassProbability
from auditfolio.experiments.models.supplied.decoding import Caller, probe
from auditfolio.experiments.models.supplied.model import blaming
from auditfolio.experiments.models.supplied.rebinding import rebound
from auditfolio.experiments.progress import say
from auditfolio.experiments.reasons.additive_copy import additive_unit
from auditfolio.experiments.reasons.anomalies import check_anomalies
from auditfolio.experiments.reasons.drift import check_drift
from auditfolio.experiments.reasons.input_alignment import InputAlignment
from auditfolio.experiments.reasons.new_rows import NewRows, display_values
from auditfolio.experiments.reasons.shapley_values import (
    ROUNDING,
    background_rows,
    deciding,
    has_exact_form,
    shapley_values_of,
)

REASONS = 4
# A column with less than this share of a row's contributions to refusal is not a principal reason.
MIN_SHARE = 0.01
# A part has about this many cells, which bounds the memory. Where each row is slow, it has this many rows.
PART_CELLS = 1_000_000
SLOW_PART = 2000
SECONDS_BETWEEN_REPORTS = 5
Line = list[object]


@dataclass
class LineCounts:
    """The lines written so far, and those among them whose values are exact or that have no reason."""

    lines: int = 0
    exact: int = 0
    without_reason: int = 0


class Refusals:
    """The table of reasons. Iterating yields batches of lines under `header`, and updates the counts."""

    def __init__(
        self,
        audit: Audit,
        context: Context[Any],
        rows: Path | None,
        against: str,
        with_plans: bool,
        allowed: Sequence[str],
    ) -> None:
        """Prepare to explain the table at `rows`, or the held-out rows if that is None.

        `against` chooses the background. Raises UserError if a column is unlike the audited one and not
        `allowed`. It also raises if the table cannot be read or lacks a needed column, or if the background
        would be empty.
        """
        self.audit = audit
        self.context = context
        self.model = context.model
        self.against = against
        self.caller = _caller_of(self.model)
        # The study's label for each column that has one.
        self.labels = {name: column.label for name, column in audit.domain.columns.items() if column.label}
        self.planner = None
        if with_plans:
            # The search imports scikit-learn and networkx, which takes longer than explaining a small table.
            from auditfolio.experiments.reasons.plans import Plans

            self.planner = Plans(context, self.labels)
        # 1 where a higher score is better for the person, and else -1.
        self.sign = 1 if context.favourable(np.array([True]))[0] else -1
        test = context.dataset.test
        accepted = context.favourable(self.model.decisions)
        self.audited_rate = float(test.design.mean(~accepted))
        favourability = self.sign * self.model.scores
        self.background = test.x[background_rows(favourability, accepted, test.design, against)]
        self.least_accepted = favourability[accepted].min(initial=np.inf)
        self.others = _other_columns(context) if with_plans else []
        self.new: NewRows | None = None
        self.alignment: InputAlignment | None = None
        # The columns that can be reasons.
        self.names = context.dataset.feature_names
        if rows:
            self._read_new_rows(rows, allowed, ~accepted)
        ids = audit.loaded.ids if self.new is None else self.new.ids()
        self.id_name = audit.domain.id if audit.domain.id and ids is not None else "row"
        self.ids = np.arange(1, len(self.new or ()) + 1) if ids is None else ids
        self.counts = LineCounts()
        # `named` counts the lines that give each column as a reason.
        self.named = Counter[str]()

    def _read_new_rows(self, path: Path, allowed: Sequence[str], audited_refused: np.ndarray) -> None:
        """Set `new`, and for a supplied model `alignment` and `names`.

        Raises UserError if a column is unlike the audited one and not `allowed`. It also raises if the table
        cannot be read or lacks a needed column. With plans, every feature is needed. Progress and any
        warnings are printed.
        """
        audit = self.audit
        inputs = self.model.inputs
        say(f"Reading {path}")
        needed = [*self.names, *self.others] if self.planner else list(inputs)
        self.new = NewRows(path, audit.domain, audit.study.folder, self.context.dataset, needed)
        check_anomalies(self.new, inputs, allowed)
        if self.caller:
            self.alignment = InputAlignment(self.caller, self.new, audit.loaded.rows, self.background)
            self.names = self.alignment.names
        person_columns = audit.loaded.rows.person_columns
        check_drift(self.new, inputs, allowed, person_columns, audited_refused, self._share_refused)

    @cached_property
    def _additive_unit(self) -> str | None:
        return additive_unit(self.model, probe(self.context.dataset))

    @property
    def header(self) -> Line:
        """The CSV file's column names. The id's is "id" if its own would clash with another.

        They are the id, the score, all the reasons, their sizes, their values, "method", "unit",
        "against" and the reasons' labels, and then any plan's columns.
        """
        ranks = range(1, REASONS + 1)
        names = ["score", *(f"{kind}_{rank}" for kind in ("reason", "size", "value") for rank in ranks)]
        names += ["method", "unit", "against", *(f"label_{rank}" for rank in ranks)]
        names += self.planner.COLUMNS if self.planner else []
        return ["id" if self.id_name in names else self.id_name, *names]

    def __iter__(self) -> Iterator[list[Line]]:
        """Yield a list of the refused rows' lines for each part, even an empty one, and print progress."""
        total = len(self.ids)
        reported = time.monotonic()
        is_quick = has_exact_form(self.model) and not self.planner
        size = max(SLOW_PART, PART_CELLS // len(self.names)) if is_quick else SLOW_PART
        for start in range(0, total, size):
            yield self._lines(slice(start, start + size))
            if start + size >= total or time.monotonic() - reported >= SECONDS_BETWEEN_REPORTS:
                say(f"Explaining [{min(start + size, total):,}/{total:,}]: {self.counts.lines:,} refused")
                reported = time.monotonic()

    def _share_refused(self) -> float:
        """Return the share of the new rows that the model refuses, from rows at even steps through them."""
        assert self.new
        step = max(1, len(self.new) // SLOW_PART)
        with blaming(self.model.card.name) if self.caller else nullcontext():
            model, _, _, x = self._inputs(slice(0, len(self.new), step))
            return float(np.mean(~self.context.favourable(deciding(model, x))))

    def _inputs(self, part: slice) -> tuple[Model, Caller | None, np.ndarray, np.ndarray]:
        """Return the model, its caller if it is supplied, the background and the rows of this part.

        For new rows and a supplied model, both arrays hold indices of raw values (see InputAlignment), and
        only the returned model and caller can score them.
        """
        if not self.alignment:
            return self.model, self.caller, self.background, self._x(part)
        whole = self.context.whole
        caller, background, x = self.alignment.part(part)
        return rebound(self.model, whole.model if whole else None, caller), caller, background, x

    def _lines(self, part: slice) -> list[Line]:
        """Return a line for each refused row of this part, and update `counts` and `named`.

        A row that is refused although others were accepted with its score is explained by its decision, and
        not its score, unless the task is multiclass. Unused places for reasons are left empty.
        """
        model, caller, background, x = self._inputs(part)
        assert model.scorer
        if self.new:
            scores = in_batches(model.scorer, x)
            decisions = deciding(model, x)
        else:
            scores = model.scores[part]
            decisions = model.decisions[part]
        refused = np.flatnonzero(~self.context.favourable(decisions))
        if not len(refused):
            return []
        x = x[refused]
        scores = scores[refused]
        # Others were accepted with such a score, so a rule in the model's `predict` refused these. Among
        # several classes that is usual, as the most probable is predicted.
        overruled = (self.sign * scores >= self.least_accepted) & (self.context.whole is None)
        shapley = shapley_values_of(model, background, x, scores, overruled, self._additive_unit)
        shown = self._shown_scores(caller, x, scores)
        floors = ROUNDING * np.where(overruled, 1, model.output.scale)
        indices, sizes = principal_reasons(-self.sign * shapley.values, floors)
        reasons = np.array([*self.names, ""], object)[indices]
        labels = np.array([*(self.labels.get(name, name) for name in self.names), ""], object)[indices]
        self.counts.lines += len(x)
        self.counts.exact += int(shapley.is_exact.sum())
        self.counts.without_reason += int((indices[:, 0] < 0).sum())
        self.named.update(reasons.ravel().tolist())
        # In the order of `header`.
        columns = [self.ids[part][refused], shown, *reasons.T, *np.where(indices < 0, None, sizes).T]  # type: ignore[call-overload]
        columns += [self._values(names, part.start + refused) for names in reasons.T]
        columns += [
            np.where(shapley.is_exact, "exact", "sampled"),
            shapley.units,
            np.full(len(x), self.against),
            *labels.T,
        ]
        lines = [list(line) for line in zip(*(column.tolist() for column in columns), strict=True)]
        for line, cells in zip(lines, self._plans(part, refused, scores), strict=False):
            line += cells
        return lines

    def _values(self, names: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return each row's display value in the column at the same position of `names`.

        An empty name gives "". Rare categories are named, so the result is private.
        """
        dataset = self.context.dataset
        cells = np.full(len(rows), "", object)
        for name in set(names) - {""}:
            selected = rows[names == name]
            if self.new:
                cells[names == name] = self.new.cells_of(name, selected)
            else:
                cells[names == name] = display_values(dataset.column(name), dataset.values(name)[selected])
        return cells

    def _x(self, part: slice) -> np.ndarray:
        """Return this part's rows as the Dataset codes them, with shape (rows, features)."""
        if not self.new:
            return self.context.dataset.test.x[part]
        return np.column_stack([self.new.values(name)[part] for name in self.context.dataset.feature_names])

    def _shown_scores(self, caller: Caller | None, x: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the scores to show: a supplied model's own, if the audit has inverted or rescaled them.

        The model is called again if its `higher_is` is "negative" or it gives no probabilities. `scores` is
        returned instead for a multiclass task, or if the answer is not one number for each row.
        """
        if caller and (
            caller.supplied.settings.higher_is == "negative" or not self.model.card.is_probability
        ):
            answer = caller.supplied.scores(caller.frames(x))
            if answer.ndim == 1 and answer.dtype.kind in "fiu" and self.context.whole is None:
                return answer
        return scores

    def _plans(self, part: slice, refused: np.ndarray, scores: np.ndarray) -> list[Line]:
        """Return the plan's cells for each refused row, or an empty list if plans were not requested.

        `refused` holds indices within `part`, and `scores` those rows' scores. For a supplied model, a new
        row gets NOT_SOUGHT if an input has an unseen category, or if coding the row changes its score.
        """
        if not self.planner:
            return []
        x = self._x(part)[refused]
        sought = np.ones(len(refused), bool)
        if self.new and self.alignment:
            # The search changes coded rows, so it is run only where these score the same as the raw rows.
            sought = ~np.any([self.new.unseen(name)[part][refused] for name in self.model.inputs], axis=0)
            score_difference = np.abs(self.model.predict(x[sought]) - scores[sought])
            sought[sought] = score_difference <= ROUNDING * self.model.output.scale
        values = self.new.values if self.new else self.context.dataset.values
        others = {name: values(name)[part][refused][sought] for name in self.others}
        found = iter(self.planner.cells(x[sought], others))
        return [next(found) if is_sought else list(self.planner.NOT_SOUGHT) for is_sought in sought]


def _caller_of(model: Model) -> Caller | None:
    """Return the Caller that scores a supplied model, or None for a trained one."""
    scorer = model.scorer.probabilities if isinstance(model.scorer, ClassProbability) else model.scorer
    return scorer if isinstance(scorer, Caller) else None


def _other_columns(context: Context[Any]) -> list[str]:
    """Return the held-out columns besides features that the settings name; none without `min_sufficiency`."""
    if not context.settings.min_sufficiency:
        return []
    return [name for name in context.dataset.test.others if name in context.settings.named_columns()]


def principal_reasons(towards_refusal: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the column indices of each row's REASONS largest Shapley values, and those values.

    `towards_refusal` has shape (rows, features), and both results (rows, REASONS). An index is -1 where the
    value is below the row's entry in `floors`, or below MIN_SHARE of the sum of its positive values. The
    largest comes first. A value is returned even where its index is -1. Too few features are padded with
    zeros.
    """
    values = np.pad(towards_refusal, ((0, 0), (0, REASONS)))
    indices = np.argsort(-values, axis=1, kind="stable")[:, :REASONS]
    sizes = np.take_along_axis(values, indices, axis=1)
    minimum = np.maximum(floors, MIN_SHARE * values.clip(0).sum(1))
    return np.where(sizes >= minimum[:, None], indices, -1), sizes
