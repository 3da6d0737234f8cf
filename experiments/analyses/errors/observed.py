"""A treatment's effect on errors, from alike rows that differ in it. It needs no model, only its answers."""

from dataclasses import dataclass
from importlib.util import find_spec

import networkx as nx
import numpy as np

from auditfolio.experiments.analyses.errors.kinds import can_err, error_sizes
from auditfolio.experiments.analyses.errors.regression import Regression, overlapping
from auditfolio.experiments.analyses.errors.treatments import MIN_COUNT, Treatment, verdict_of
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import adjustment_set, backdoor_set
from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.findings import Finding
from auditfolio.specs.analyses.errors import NOT_RUN, OBSERVED, Asked, Effect, Kind, Questions


def has_dowhy() -> bool:
    """DoWhy is optional, and only its refuters need it."""
    return find_spec("dowhy") is not None


def identify(context: Context[Questions], graph: nx.DiGraph, name: str) -> list[str] | None:
    """The columns to adjust for, or None if no observed columns meet the back-door criterion."""
    back_door = backdoor_set(graph, name, context.settings.unobserved)
    if back_door is None:
        return None
    adjusted, dataset = adjustment_set(context, graph, name) or [], context.dataset
    # A yes-or-no outcome is held fixed by the choice of rows.
    return [*adjusted, dataset.target] if dataset.is_amount and dataset.target in back_door else adjusted


@dataclass(frozen=True)
class Comparison:
    """One question's treatment, and what is held fixed."""

    context: Context[Questions]
    treatment: Treatment
    asked: Asked
    adjusted: list[str]

    def findings(self, metric: str, kind: Kind, among_all: bool, accounts: Accounts) -> list[Finding]:
        """The effect on the rows that may be published, or else only its verdict. Then any checks on it."""
        treatment, binary, _ = self.treatment
        dataset, model, known = self.context.dataset, self.context.model, ~np.isnan(treatment)
        at_risk = can_err(kind, dataset.test)
        errs = at_risk * error_sizes(
            kind, model.scores if dataset.is_amount else model.decisions, dataset.test.y
        )
        if dataset.is_amount:
            erring = errs > 0
            accounts.distinguish(erring)
        else:
            erring = dataset.test.labelled & (model.decisions == (kind == "false_positive"))
        # Unless it is over all rows, n counts one outcome among the rows whose treatment is known.
        outcomes, decisions, arms = [] if among_all else [known], [], [known]
        if not self.adjusted and binary:
            # With nothing held fixed, the effect is the gap between the error rates of the two arms.
            arms = [treatment == 0, treatment == 1]
            outcomes = [arm & erring for arm in arms] + ([] if among_all else arms)
            decisions = [arm & at_risk for arm in arms]
        accounts.distinguish(*arms)
        start = accounts.whole(np.flatnonzero(known))
        release = accounts.release(start, outcomes, decisions)
        rows = (release or start).rows
        rows = rows if among_all else rows[at_risk[rows]]
        (effect, *checks), used = self._estimate(
            metric, errs, rows, kind == self.asked.kind and not among_all
        )
        if release is None:
            return [withheld(effect, self._detail), *(withheld(check, self.asked) for check in checks)]
        if dataset.is_amount:
            return [effect.updated(**set_aside(release)), *checks]
        counted = np.setdiff1d(release.rows, np.setdiff1d(rows, used))
        accounts.distinguish(np.isin(np.arange(len(known)), counted))
        if accounts.offer(accounts.whole(counted), [erring], [at_risk]):
            effect.detail = effect.detail.updated(errors=int(errs[used].sum()))
        return [effect.updated(**set_aside(release)), *checks]

    @property
    def _detail(self) -> Effect:
        detail = Effect(**self.asked.stored(), adjusted=self.adjusted)
        return detail if self.context.model.scorer else detail.updated(inputs_unknown=True)

    def _estimate(
        self, metric: str, errs: np.ndarray, rows: np.ndarray, refute: bool
    ) -> tuple[list[Finding], np.ndarray]:
        """The effect and then its checks, and those of the rows that it rests on."""
        (treatment, binary, _), dataset = self.treatment, self.context.dataset

        def enough(rows: np.ndarray) -> bool:
            # Amounts that are all too high still differ in how far.
            parts = [errs[rows] > 0] if dataset.is_amount else [errs[rows] > 0, errs[rows] == 0]
            parts += [treatment[rows] == side for side in (0, 1) if binary]
            return all(part.sum() >= MIN_COUNT for part in parts)

        unjudged = Finding(metric=metric, n=len(rows), verdict="too_few", detail=self._detail)
        if not enough(rows):
            return [unjudged], rows
        confounders = adjustment_matrix(dataset, self.adjusted, rows)
        if confounders.shape[1] > len(rows) / 2:
            return [unjudged], rows
        design = dataset.test.design[rows]
        kept = overlapping(confounders, treatment[rows], binary, design.relative)
        if design.mean(kept) < 0.5 or not enough(rows[kept]):
            return [unjudged.updated(verdict="no_overlap")], rows
        rows = rows[kept]
        regression = Regression(treatment[rows], errs[rows], confounders[kept], design[kept].relative)
        estimate = regression.estimate(design[kept])
        estimate = estimate.clipped(-1, 1) if binary and not dataset.is_amount else estimate
        detail = self._detail.updated(without_overlap=int((~kept).sum()))
        # Beside a rescored figure it has no verdict, so that no gate can act on the worse of the two.
        verdict = None if metric == OBSERVED.name else verdict_of(estimate)
        effect = estimate.finding(metric, verdict=verdict, detail=detail)
        return [effect, *(self._checks(regression) if refute else [])], rows

    def _checks(self, regression: Regression) -> list[Finding]:
        check = Finding(metric="refuter", n=len(regression.outcome), detail=self.asked)
        robustness = check.updated(metric="robustness_value", value=regression.robustness)
        if not has_dowhy():
            return [robustness, check.updated(verdict=NOT_RUN.name)]
        from auditfolio.experiments.analyses.errors.refuters import refutations

        refuted = refutations(regression, self.context.seed)
        return [robustness, *(check.updated(at=refuter, value=value) for refuter, value in refuted.items())]
