"""Does a feature cause false negatives or false positives, if the study's graph is right?"""

from typing import Any

import networkx as nx
import numpy as np
from dowhy.graph import check_valid_backdoor_set

from auditfolio.artifacts import Finding
from auditfolio.experiments.analyses.case import Case, NotApplicable, Result
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import RESULT, backdoor_set, study_graph
from auditfolio.experiments.causal.refuters import refutations
from auditfolio.experiments.causal.regression import Regression, overlapping
from auditfolio.experiments.causal.treatments import treatment_of
from auditfolio.study import ErrorQuestion

# Of errors, of correct decisions, and on each side of a yes-or-no treatment.
MIN_COUNT = 10
MAX_REFUTED = 20_000


def run(case: Case) -> Result:
    if not case.settings.graph:
        raise NotApplicable("The study has no causal graph, and without one there is no causal claim.")
    if not case.settings.errors:
        raise NotApplicable("The study asks no question under errors.")
    graph = study_graph(case.settings, [*case.model.inputs, case.dataset.target])
    findings = []
    for number, question in enumerate(case.settings.errors, 1):
        for finding in _answer(case, graph, question):
            finding.feature = question.treatment
            finding.detail |= treatment_of(case.dataset, question)[1] | {
                "question": number,
                "kind": question.kind,
            }
            findings.append(finding)
    return Result(findings)


def _answer(case: Case, graph: nx.DiGraph, question: ErrorQuestion) -> list[Finding]:
    name, metric = question.treatment, f"{question.kind}_effect"
    back_door = backdoor_set(graph, name, case.settings.unobserved)
    if back_door is None or not check_valid_backdoor_set(graph, [name], [RESULT], back_door)["is_dseparated"]:
        return [Finding(metric=metric + rows, verdict="not_identified") for rows in ("", "_all_rows")]
    y = case.dataset.test.y
    can_err = y if question.kind == "false_negative" else ~y
    errs = can_err & (case.model.decisions != y)
    # Keeping one outcome ties the treatment to its other causes, the model's inputs among them.
    inputs = set(case.model.inputs) - nx.descendants(graph, name) - {name}
    headline = sorted((inputs | set(back_door)) - {case.dataset.target})
    return [
        *_estimate(case, question, metric, errs, can_err, headline, refute=True),
        *_estimate(
            case, question, f"{metric}_all_rows", errs, np.ones(len(y), bool), back_door, refute=False
        ),
    ]


def _estimate(
    case: Case,
    question: ErrorQuestion,
    metric: str,
    errs: np.ndarray,
    among: np.ndarray,
    adjusted: list[str],
    refute: bool,
) -> list[Finding]:
    treatment, meaning = treatment_of(case.dataset, question)
    binary = "per" not in meaning
    rows = np.flatnonzero(among & ~np.isnan(treatment))
    detail: dict[str, Any] = {"adjusted": adjusted, "errors": int(errs[rows].sum())}

    def enough(rows: np.ndarray) -> bool:
        splits = [errs[rows], treatment[rows] == 1] if binary else [errs[rows]]
        return all(min(split.sum(), (~split).sum()) >= MIN_COUNT for split in splits)

    if refute and case.model.scorer is None:
        detail["inputs_unknown"] = True
    if not enough(rows):
        return [Finding(metric=metric, n=len(rows), verdict="too_few", detail=detail)]
    confounders = adjustment_matrix(case.dataset, adjusted, rows)
    if confounders.shape[1] > len(rows) / 2:
        return [Finding(metric=metric, n=len(rows), verdict="too_few", detail=detail)]
    kept = overlapping(confounders, treatment[rows], binary)
    if kept.mean() < 0.5 or not enough(rows[kept]):
        return [Finding(metric=metric, n=len(rows), verdict="no_overlap", detail=detail)]
    rows, confounders, people = rows[kept], confounders[kept], case.dataset.test.people
    regression = Regression(treatment[rows], errs[rows], confounders)
    estimate = regression.estimate(people[rows])
    estimate = estimate.clipped(-1, 1) if binary else estimate
    verdict: str | None = "raises" if estimate.low > 0 else "lowers" if estimate.high < 0 else "inconclusive"
    detail |= {"errors": int(errs[rows].sum()), "without_overlap": int((~kept).sum())}
    findings = [estimate.finding(metric, verdict=verdict, detail=detail)]
    if refute:
        findings.append(Finding(metric="robustness_value", value=regression.robustness, n=len(rows)))
        if len(rows) > MAX_REFUTED:
            # The checks fit the model 31 more times, so a large table lends them a sample.
            sample = case.rng().choice(len(rows), MAX_REFUTED, replace=False)
            rows, confounders = rows[sample], confounders[sample]
            estimate = Regression(treatment[rows], errs[rows], confounders).estimate(people[rows])
        for refuter, value in refutations(treatment[rows], errs[rows], confounders, case.seed).items():
            expected = 0 if refuter == "placebo_treatment" else estimate.value
            steady = abs(value - expected) <= (estimate.high - estimate.low) / 2
            # The simulated confounder shrinks any estimate, so it has no mark to pass.
            verdict = None if refuter == "unobserved_confounder" else "steady" if steady else "moved"
            findings.append(Finding(metric="refuter", at=refuter, value=value, n=len(rows), verdict=verdict))
    return findings
