"""A treatment's effect on errors, by back-door adjustment. It needs the predictions, but not the model."""

from dataclasses import dataclass
from importlib.util import find_spec

import networkx as nx
import numpy as np

from auditfolio.experiments.analyses.errors.families import ErrorFamily, family_of
from auditfolio.experiments.analyses.errors.kinds import can_err, error_sizes
from auditfolio.experiments.analyses.errors.regression import Regression, overlapping
from auditfolio.experiments.analyses.errors.treatments import MIN_COUNT, Treatment, verdict_of
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import adjustment_set, backdoor_set
from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.findings import Finding
from auditfolio.specs.analyses.errors import NOT_RUN, OBSERVED, CausalQuestion, Effect, Kind, Questions


def has_dowhy() -> bool:
    """Whether DoWhy is installed. It is optional, and only the refuters need it."""
    return find_spec("dowhy") is not None


def identify(context: Context[Questions], graph: nx.DiGraph, name: str) -> list[str] | None:
    """Return the columns to adjust for, or None if no observed columns meet the back-door criterion.

    They include the model's inputs that the treatment does not cause. The target is included only in a
    regression, and only if it is in the back-door set.
    """
    back_door = backdoor_set(graph, name, context.settings.unobserved)
    if back_door is None:
        return None
    adjusted = adjustment_set(context, graph, name) or []
    dataset = context.dataset
    if dataset.target in back_door and not family_of(dataset).fixes_outcome:
        return [*adjusted, dataset.target]
    return adjusted


@dataclass(frozen=True)
class Comparison:
    """Compares treated and untreated rows for one question, adjusting for the columns in `adjusted`."""

    context: Context[Questions]
    treatment: Treatment
    question_detail: CausalQuestion
    adjusted: list[str]

    def findings(self, metric: str, kind: Kind, among_all: bool, accounts: Accounts) -> list[Finding]:
        """Return the effect on this kind of error, followed by any sensitivity checks.

        Rows with no outcome or no treatment value are left out. It is averaged over all rows if `among_all`,
        and otherwise over those that can have the error. Only the latter gets checks, and only for the
        question's own kind. What is published is entered in `accounts`. If that allows no release, the
        figures are withheld. The effect's detail gains a count of `errors` if that may be published.
        """
        treatment, binary, _ = self.treatment
        dataset = self.context.dataset
        known = ~np.isnan(treatment)
        at_risk = can_err(kind, dataset.test)
        predictions = self._family.predictions(self.context.model)
        errors = at_risk * error_sizes(kind, predictions, dataset.test.y)
        summed = self._family.summed_rows(kind, predictions, dataset.test, errors, accounts)
        # Unless it is over all rows, n counts one outcome among the rows whose treatment is known.
        outcomes = [] if among_all else [known]
        decisions = []
        arms = [known]
        if not self.adjusted and binary:
            # With nothing held fixed, the effect is the difference between the error rates of the two arms.
            arms = [treatment == 0, treatment == 1]
            outcomes = [arm & summed for arm in arms] + ([] if among_all else arms)
            decisions = [arm & at_risk for arm in arms]
        accounts.distinguish(*arms)
        start = accounts.whole(np.flatnonzero(known))
        release = accounts.release(start, outcomes, decisions)
        rows = (release or start).rows
        rows = rows if among_all else rows[at_risk[rows]]
        refute = kind == self.question_detail.kind and not among_all
        (effect, *checks), used = self._estimate(metric, errors, rows, refute)
        if release is None:
            return [
                withheld(effect, self._detail),
                *(withheld(check, self.question_detail) for check in checks),
            ]
        counted = np.setdiff1d(release.rows, np.setdiff1d(rows, used))
        if self._family.offer_count(accounts, counted, summed, at_risk):
            effect.detail = effect.detail.updated(errors=int(errors[used].sum()))
        return [effect.updated(**set_aside(release)), *checks]

    @property
    def _family(self) -> ErrorFamily:
        return family_of(self.context.dataset)

    @property
    def _detail(self) -> Effect:
        """The question with its adjustment set, marked if the model's real inputs are unknown."""
        detail = Effect(**self.question_detail.stored(), adjusted=self.adjusted)
        return detail if self.context.model.scorer else detail.updated(inputs_unknown=True)

    def _estimate(
        self, metric: str, errors: np.ndarray, rows: np.ndarray, refute: bool
    ) -> tuple[list[Finding], np.ndarray]:
        """Return the findings (the effect, then its checks if `refute`), and the indices of the rows used.

        Rows without overlap are dropped. With too few rows or too many terms, there is only a `too_few`
        finding. If under half of the rows, or too few, have overlap, there is only a `no_overlap` one. An
        estimate of the metric OBSERVED has no verdict.
        """
        treatment, binary, _ = self.treatment
        dataset = self.context.dataset

        def has_enough(rows: np.ndarray) -> bool:
            """Whether these rows have MIN_COUNT of each needed kind, and of any arm of the treatment."""
            parts = self._family.needed_rows(errors[rows])
            if binary:
                parts += [treatment[rows] == arm for arm in (0, 1)]
            return all(part.sum() >= MIN_COUNT for part in parts)

        no_estimate = Finding(metric=metric, n=len(rows), verdict="too_few", detail=self._detail)
        if not has_enough(rows):
            return [no_estimate], rows
        confounders = adjustment_matrix(dataset, self.adjusted, rows)
        if confounders.shape[1] > len(rows) / 2:
            return [no_estimate], rows
        design = dataset.test.outcome_design[rows]
        kept = overlapping(confounders, treatment[rows], binary, design.relative)
        if design.mean(kept) < 0.5 or not has_enough(rows[kept]):
            return [no_estimate.updated(verdict="no_overlap")], rows
        rows = rows[kept]
        regression = Regression(treatment[rows], errors[rows], confounders[kept], design[kept].relative)
        estimate = regression.estimate(design[kept])
        if binary:
            estimate = self._family.clipped(estimate)
        detail = self._detail.updated(without_overlap=int((~kept).sum()))
        # Beside a rescored figure it has no verdict, so that no gate can act on the worse of the two.
        verdict = None if metric == OBSERVED.name else verdict_of(estimate)
        effect = estimate.finding(metric, verdict=verdict, detail=detail)
        return [effect, *(self._checks(regression) if refute else [])], rows

    def _checks(self, regression: Regression) -> list[Finding]:
        """Return the robustness value, followed by each refuter's estimate with its name in `at`.

        Without DoWhy, the robustness value is followed by one `not_run` refuter instead. Running the refuters
        seeds NumPy's global generator.
        """
        check = Finding(metric="refuter", n=len(regression.outcome), detail=self.question_detail)
        robustness = check.updated(metric="robustness_value", value=regression.robustness)
        if not has_dowhy():
            return [robustness, check.updated(verdict=NOT_RUN.name)]
        from auditfolio.experiments.analyses.errors.refuters import refutations

        refuted = refutations(regression, self.context.seed)
        return [robustness, *(check.updated(at=refuter, value=value) for refuter, value in refuted.items())]
