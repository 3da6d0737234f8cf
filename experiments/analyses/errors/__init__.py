"""Does a feature cause false negatives or false positives, if the study's graph is right?"""

import networkx as nx
import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.analyses.errors.regression import Regression, overlapping
from auditfolio.experiments.analyses.errors.treatments import treatment_of
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.causal.graph import RESULT, backdoor_set, study_graph
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.findings import Finding
from auditfolio.specs.analyses.errors import Asked, Effect, ErrorQuestion, Questions
from auditfolio.study import Domain

# Of errors, of correct decisions, and on each side of a yes-or-no treatment.
MIN_COUNT = 10
MAX_REFUTED = 20_000


def check(dataset: Dataset, settings: Questions, domain: Domain) -> None:
    for question in settings.errors:
        treatment_of(dataset, question)
        if settings.graph and question.treatment not in settings.observed_nodes:
            raise UserError(f"errors: {question.treatment!r} is not in the graph. Add its arrows.")


def run(context: Context[Questions]) -> Result:
    if not context.settings.graph:
        raise NotApplicable("The study has no causal graph, and without one there is no causal claim.")
    if not context.settings.errors:
        raise NotApplicable("The study asks no question under errors.")
    graph = study_graph(context.settings, [*context.model.inputs, context.dataset.target])
    findings, accounts = [], context.disclosure.accounts()
    for number, question in enumerate(context.settings.errors, 1):
        asked = Asked(question=number, kind=question.kind, **treatment_of(context.dataset, question).meaning)
        findings += [
            finding.updated(feature=question.treatment)
            for finding in _answer(context, graph, question, asked, accounts)
        ]
    return Result(findings)


def _answer(
    context: Context[Questions], graph: nx.DiGraph, question: ErrorQuestion, asked: Asked, accounts: Accounts
) -> list[Finding]:
    # DoWhy takes seconds to import, which `check` need not wait for.
    from dowhy.graph import check_valid_backdoor_set

    name, metric = question.treatment, f"{question.kind}_effect"
    back_door = backdoor_set(graph, name, context.settings.unobserved)
    if back_door is None or not check_valid_backdoor_set(graph, [name], [RESULT], back_door)["is_dseparated"]:
        return [
            Finding(metric=metric + rows, verdict="not_identified", detail=asked)
            for rows in ("", "_all_rows")
        ]
    # Keeping one outcome ties the treatment to its other causes, the model's inputs among them.
    inputs = set(context.model.inputs) - nx.descendants(graph, name) - {name}
    headline = sorted((inputs | set(back_door)) - {context.dataset.target})
    return [
        *_published(context, question, asked, accounts, metric, headline, is_headline=True),
        *_published(context, question, asked, accounts, f"{metric}_all_rows", back_door, is_headline=False),
    ]


def _published(
    context: Context[Questions],
    question: ErrorQuestion,
    asked: Asked,
    accounts: Accounts,
    metric: str,
    adjusted: list[str],
    is_headline: bool,
) -> list[Finding]:
    """The estimate on the rows that may be published; without any, only its verdicts."""
    treatment, binary, _ = treatment_of(context.dataset, question)
    y, flagged = context.dataset.test.y, context.model.decisions
    can_err, erring = (y, ~flagged) if question.kind == "false_negative" else (~y, flagged)
    known, errs = ~np.isnan(treatment), can_err & erring
    # The n of a headline counts one outcome among the rows whose treatment is known.
    outcomes, decisions = [known] if is_headline else [], []
    arms = [known]
    if not adjusted and binary:
        # With nothing held fixed, the effect is the gap between the error rates of the two arms.
        arms = [treatment == 0, treatment == 1]
        outcomes = [arm & erring for arm in arms] + (arms if is_headline else [])
        decisions = [arm & can_err for arm in arms]
    accounts.distinguish(*arms)
    start = accounts.whole(np.flatnonzero(known))
    release = accounts.release(start, outcomes, decisions)
    rows = (release or start).rows
    rows = rows[can_err[rows]] if is_headline else rows
    findings, used = _estimate(context, question, asked, metric, errs, rows, adjusted, refute=is_headline)
    if release is None:
        effect = Effect.model_validate(
            findings[0].detail.model_dump(exclude_unset=True, exclude={"without_overlap"})
        )
        return [withheld(findings[0], effect), *(withheld(finding, asked) for finding in findings[1:])]
    counted = np.setdiff1d(release.rows, np.setdiff1d(rows, used))
    accounts.distinguish(np.isin(np.arange(len(y)), counted))
    if accounts.offer(accounts.whole(counted), [erring], [can_err]):
        findings[0].detail = findings[0].detail.updated(errors=int(errs[used].sum()))
    return [findings[0].updated(**set_aside(release)), *findings[1:]]


def _estimate(
    context: Context[Questions],
    question: ErrorQuestion,
    asked: Asked,
    metric: str,
    errs: np.ndarray,
    rows: np.ndarray,
    adjusted: list[str],
    refute: bool,
) -> tuple[list[Finding], np.ndarray]:
    """The effect and then its checks, and those of the rows that it rests on."""
    treatment, binary, _ = treatment_of(context.dataset, question)
    detail = Effect(**asked.stored(), adjusted=adjusted)

    def enough(rows: np.ndarray) -> bool:
        splits = [errs[rows], treatment[rows] == 1] if binary else [errs[rows]]
        return all(min(split.sum(), (~split).sum()) >= MIN_COUNT for split in splits)

    if refute and context.model.scorer is None:
        detail = detail.updated(inputs_unknown=True)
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
    detail = detail.updated(without_overlap=int((~kept).sum()))
    findings, used = [estimate.finding(metric, verdict=verdict, detail=detail)], rows
    if refute:
        from auditfolio.experiments.analyses.errors.refuters import refutations

        findings.append(
            Finding(metric="robustness_value", value=regression.robustness, n=len(rows), detail=asked)
        )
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
            findings.append(
                Finding(metric="refuter", at=refuter, value=value, n=len(rows), verdict=verdict, detail=asked)
            )
    return findings, used
