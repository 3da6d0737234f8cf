"""Does a feature cause false negatives or false positives, if the study's graph is right?"""

from typing import Any

import networkx as nx
import numpy as np
from dowhy.graph import check_valid_backdoor_set

from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import RESULT, backdoor_set, study_graph
from auditfolio.experiments.causal.refuters import refutations
from auditfolio.experiments.causal.regression import Regression, overlapping
from auditfolio.experiments.causal.treatments import treatment_of
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.findings import Finding
from auditfolio.study import ErrorQuestion

# Of errors, of correct decisions, and on each side of a yes-or-no treatment.
MIN_COUNT = 10
MAX_REFUTED = 20_000


def run(context: Context) -> Result:
    if not context.settings.graph:
        raise NotApplicable("The study has no causal graph, and without one there is no causal claim.")
    if not context.settings.errors:
        raise NotApplicable("The study asks no question under errors.")
    graph = study_graph(context.settings, [*context.model.inputs, context.dataset.target])
    findings, accounts = [], context.disclosure.accounts()
    for number, question in enumerate(context.settings.errors, 1):
        for finding in _answer(context, graph, question, accounts):
            finding.feature = question.treatment
            finding.detail |= treatment_of(context.dataset, question)[1] | {
                "question": number,
                "kind": question.kind,
            }
            findings.append(finding)
    return Result(findings)


def _answer(
    context: Context, graph: nx.DiGraph, question: ErrorQuestion, accounts: Accounts
) -> list[Finding]:
    name, metric = question.treatment, f"{question.kind}_effect"
    back_door = backdoor_set(graph, name, context.settings.unobserved)
    if back_door is None or not check_valid_backdoor_set(graph, [name], [RESULT], back_door)["is_dseparated"]:
        return [Finding(metric=metric + rows, verdict="not_identified") for rows in ("", "_all_rows")]
    # Keeping one outcome ties the treatment to its other causes, the model's inputs among them.
    inputs = set(context.model.inputs) - nx.descendants(graph, name) - {name}
    headline = sorted((inputs | set(back_door)) - {context.dataset.target})
    return [
        *_published(context, question, accounts, metric, headline, is_headline=True),
        *_published(context, question, accounts, f"{metric}_all_rows", back_door, is_headline=False),
    ]


def _published(
    context: Context,
    question: ErrorQuestion,
    accounts: Accounts,
    metric: str,
    adjusted: list[str],
    is_headline: bool,
) -> list[Finding]:
    """The estimate on the rows that may be published; without any, only its verdicts."""
    treatment, meaning = treatment_of(context.dataset, question)
    y, flagged = context.dataset.test.y, context.model.decisions
    can_err, erring = (y, ~flagged) if question.kind == "false_negative" else (~y, flagged)
    known, errs = ~np.isnan(treatment), can_err & erring
    # The n of a headline counts one outcome among the rows whose treatment is known.
    outcomes, decisions = [known] if is_headline else [], []
    arms = [known]
    if not adjusted and "per" not in meaning:
        # With nothing held fixed, the effect is the gap between the error rates of the two arms.
        arms = [treatment == 0, treatment == 1]
        outcomes = [arm & erring for arm in arms] + (arms if is_headline else [])
        decisions = [arm & can_err for arm in arms]
    accounts.distinguish(*arms)
    start = accounts.whole(np.flatnonzero(known))
    release = accounts.release(start, outcomes, decisions)
    rows = (release or start).rows
    rows = rows[can_err[rows]] if is_headline else rows
    findings, used = _estimate(context, question, metric, errs, rows, adjusted, refute=is_headline)
    if release is None:
        kept = ("adjusted", "inputs_unknown")
        return [
            withheld(item, **{name: item.detail[name] for name in kept if name in item.detail})
            for item in findings
        ]
    counted = np.setdiff1d(release.rows, np.setdiff1d(rows, used))
    accounts.distinguish(np.isin(np.arange(len(y)), counted))
    if accounts.offer(accounts.whole(counted), [erring], [can_err]):
        findings[0].detail["errors"] = int(errs[used].sum())
    findings[0].detail |= set_aside(release)
    return findings


def _estimate(
    context: Context,
    question: ErrorQuestion,
    metric: str,
    errs: np.ndarray,
    rows: np.ndarray,
    adjusted: list[str],
    refute: bool,
) -> tuple[list[Finding], np.ndarray]:
    """The effect and then its checks, and those of the rows that it rests on."""
    treatment, meaning = treatment_of(context.dataset, question)
    binary = "per" not in meaning
    detail: dict[str, Any] = {"adjusted": adjusted}

    def enough(rows: np.ndarray) -> bool:
        splits = [errs[rows], treatment[rows] == 1] if binary else [errs[rows]]
        return all(min(split.sum(), (~split).sum()) >= MIN_COUNT for split in splits)

    if refute and context.model.scorer is None:
        detail["inputs_unknown"] = True
    if not enough(rows):
        return [Finding(metric=metric, n=len(rows), verdict="too_few", detail=detail)], rows
    confounders = adjustment_matrix(context.dataset, adjusted, rows)
    if confounders.shape[1] > len(rows) / 2:
        return [Finding(metric=metric, n=len(rows), verdict="too_few", detail=detail)], rows
    kept = overlapping(confounders, treatment[rows], binary)
    if kept.mean() < 0.5 or not enough(rows[kept]):
        return [Finding(metric=metric, n=len(rows), verdict="no_overlap", detail=detail)], rows
    rows, confounders, people = rows[kept], confounders[kept], context.dataset.test.people
    regression = Regression(treatment[rows], errs[rows], confounders)
    estimate = regression.estimate(people[rows])
    estimate = estimate.clipped(-1, 1) if binary else estimate
    verdict: str | None = "raises" if estimate.low > 0 else "lowers" if estimate.high < 0 else "inconclusive"
    detail["without_overlap"] = int((~kept).sum())
    findings, used = [estimate.finding(metric, verdict=verdict, detail=detail)], rows
    if refute:
        findings.append(Finding(metric="robustness_value", value=regression.robustness, n=len(rows)))
        if len(rows) > MAX_REFUTED:
            # The checks fit the model 31 more times, so a large table lends them a sample.
            sample = context.rng().choice(len(rows), MAX_REFUTED, replace=False)
            rows, confounders = rows[sample], confounders[sample]
            estimate = Regression(treatment[rows], errs[rows], confounders).estimate(people[rows])
        for refuter, value in refutations(treatment[rows], errs[rows], confounders, context.seed).items():
            expected = 0 if refuter == "placebo_treatment" else estimate.value
            steady = abs(value - expected) <= (estimate.high - estimate.low) / 2
            # The simulated confounder shrinks any estimate, so it has no mark to pass.
            verdict = None if refuter == "unobserved_confounder" else "steady" if steady else "moved"
            findings.append(Finding(metric="refuter", at=refuter, value=value, n=len(rows), verdict=verdict))
    return findings, used
