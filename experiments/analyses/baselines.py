"""Compares a model with interpretable baselines: an additive model (GAM), a small tree and a rule list."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.fast.leaf_sets import LEAF
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import ClassProbability
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.counts import Released
from auditfolio.experiments.privacy.score_sums import offer_auc
from auditfolio.experiments.privacy.withholding import released_rate, set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.measures import ACCURACY, AUC, RMSE, Measure
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.baselines import Part
from auditfolio.specs.details import Condition
from auditfolio.specs.plots.baselines import BaselinesPlot, Leaf, Split
from auditfolio.specs.settings import Settings
from auditfolio.specs.tasks import Family
from auditfolio.verdicts import VerdictName

# A leaf or a rule: a mask of the held-out rows that it covers, and its conditions.
Covered = tuple[np.ndarray, list[Condition]]


class Comparison:
    """How models are compared in one family of tasks. By default their scores are, by `measure`."""

    measure: Measure
    # Whether a model that gave only decisions cannot be compared.
    needs_scores = False

    def predictions(self, model: Model) -> np.ndarray:
        """Return the model's held-out output that `measure` takes."""
        return model.scores

    def estimate(self, y: np.ndarray, predictions: np.ndarray, design: Design) -> Estimate:
        """Return the performance with its interval."""
        return self.measure.estimate(y, predictions, design)

    def audited_release(self, everyone: Released) -> Release | None:
        """Return the release of the audited model's own performance, or None if that is withheld."""
        return everyone.by_score

    def offer(self, accounts: Accounts, release: Release, baseline: Model, y: np.ndarray) -> bool:
        """Return whether a baseline's performance may be published, and enter any sum that it needs."""
        return True


class ByAuc(Comparison):
    measure = AUC
    needs_scores = True

    def estimate(self, y: np.ndarray, predictions: np.ndarray, design: Design) -> Estimate:
        return intervals.auc(y, predictions, design)

    def audited_release(self, everyone: Released) -> Release | None:
        return everyone.auc

    def offer(self, accounts: Accounts, release: Release, baseline: Model, y: np.ndarray) -> bool:
        return offer_auc(accounts, release, baseline.scores, y)


class ByAccuracy(Comparison):
    measure = ACCURACY

    def predictions(self, model: Model) -> np.ndarray:
        return model.decisions

    def estimate(self, y: np.ndarray, predictions: np.ndarray, design: Design) -> Estimate:
        return intervals.rate(predictions == y, design)


class ByRmse(Comparison):
    measure = RMSE


COMPARISONS: dict[Family, Comparison] = {
    "binary": ByAuc(),
    "multiclass": ByAccuracy(),
    "regression": ByRmse(),
}


def run(context: Context[Settings]) -> Result:
    """Return the model's paired gain in performance over each baseline, on the held-out rows.

    Each gain is `better`, `worse` or `inconclusive`. A trained model is not compared with the baseline of its
    own name. A gain is withheld if either model's figure is. Raises NotApplicable if there are no baselines,
    or if a binary model has no scores.
    """
    models = _baselines(context)
    comparison = COMPARISONS[context.dataset.task_spec.family]
    measure = comparison.measure
    model = context.model
    if comparison.needs_scores and not model.card.has_scores:
        raise NotApplicable("Only decisions were supplied, and comparing AUCs needs scores.")
    test = context.dataset.test
    rows = context.disclosure.outcome_rows
    everyone = context.disclosure.everyone
    released = _released(context, comparison, context.disclosure_for(None).accounts())
    findings = []
    for name, baseline in models.items():
        model_predictions, baseline_predictions = (
            comparison.predictions(each)[rows] for each in (model, baseline)
        )
        gain = measure.lead(test.y[rows], model_predictions, baseline_predictions, test.outcome_design[rows])
        if name != model.card.name or model.card.supplied:
            finding = gain.finding(f"{measure.name}_gain", group=name, verdict=_gain_verdict(gain))
            # The gain and either model's figure would give the other.
            is_released = name in released and comparison.audited_release(everyone)
            findings.append(finding if is_released else withheld(finding))
    return Result(findings)


def run_on_table(context: Context[Settings]) -> Result:
    """Return each baseline's performance and its structure: shape functions, leaves and rules.

    In a multiclass task, the structure is given only in the run for each class. A figure that may not be
    published is withheld. Raises NotApplicable if there are no baselines.
    """
    models = _baselines(context)
    accounts = context.disclosure.accounts()
    comparison = COMPARISONS[context.dataset.task_spec.family]
    released = _released(context, comparison, accounts)
    performances = (
        _performance(context, comparison, model).updated(group=name) for name, model in models.items()
    )
    findings = [
        performance if performance.group in released else withheld(performance)
        for performance in performances
    ]
    if context.dataset.is_multiclass:
        return Result(findings)
    tree, leaves = _tree(context, _own_scorer(models["tree"]))
    findings += [
        *_shapes(context, _own_scorer(models["gam"])),
        *_outcomes_by_part(context, accounts, "leaf", models["tree"], leaves),
        *_outcomes_by_part(
            context, accounts, "rule", models["rules"], _rules(context, _own_scorer(models["rules"]))
        ),
    ]
    return Result(findings, BaselinesPlot(tree=tree))


def _gain_verdict(gain: Estimate) -> VerdictName:
    """Return `better` or `worse` if the gain's interval excludes zero, and otherwise `inconclusive`."""
    if gain.low > 0:
        return "better"
    return "worse" if gain.high < 0 else "inconclusive"


def _performance(context: Context[Settings], comparison: Comparison, model: Model) -> Finding:
    """Return a model's held-out performance, with its interval.

    It uses the rows in `disclosure.outcome_rows`. The caller must withhold it if it may not be published.
    """
    test = context.dataset.test
    rows = context.disclosure.outcome_rows
    estimate = comparison.estimate(
        test.y[rows], comparison.predictions(model)[rows], test.outcome_design[rows]
    )
    return estimate.finding(comparison.measure.name)


def _own_scorer(model: Model) -> Any:
    """Return a baseline's scorer. For one class it is that class's own, before normalising over classes."""
    return model.fast.own if isinstance(model.fast, ClassProbability) else model.fast


def _released(context: Context[Settings], comparison: Comparison, accounts: Accounts) -> set[str]:
    """Return the names of the baselines whose performance may be published, and record it in `accounts`.

    The set is empty if the outcomes of all the rows together are withheld.
    """
    everyone = context.disclosure.everyone.outcomes
    y = context.dataset.test.y
    return {
        name
        for name, model in context.baselines.items()
        if everyone and comparison.offer(accounts, everyone, model, y)
    }


def _baselines(context: Context[Settings]) -> dict[str, Any]:
    """Return the fitted baselines by name. Raises NotApplicable if there are none."""
    if not context.baselines:
        raise NotApplicable(
            "There are no training rows to fit an interpretable model on. Give them as data, and the rows to "
            "audit as test_data."
        )
    return dict(context.baselines)


def _shapes(context: Context[Settings], gam: Any) -> Iterator[Finding]:
    """Yield the standard deviation and the centred shape function of each feature's term in the GAM.

    The shape has a finding for each point, and a last one for a missing value if the column has any.
    """
    design = context.dataset.test.design
    for column, shape, values in zip(
        context.dataset.features, gam.encode.shapes, context.dataset.test.x.T, strict=True
    ):
        terms = gam.slope * shape(values)
        points = np.append(shape.points, np.nan) if column.has_missing else shape.points
        yield Finding(
            metric="spread", feature=column.name, value=design.variance(terms) ** 0.5, n=len(values)
        )
        for point, term in zip(points, gam.slope * shape(points) - design.mean(terms), strict=True):
            yield Finding(metric="shape", feature=column.name, at=column.cell(point), value=term)


def _outcomes_by_part(
    context: Context[Settings], accounts: Accounts, metric: str, model: Model, parts: list[Covered]
) -> list[Finding]:
    """Return the mean outcome in each leaf or rule, in order, and enter what is published in `accounts`.

    A figure must also pass the accounts of `model` itself. Parts are numbered from 1 in `at`. One that is too
    small or may not be published has no figure, but still has its conditions, support and prediction. A part
    without rows has no prediction.
    """
    test = context.dataset.test
    everyone = [np.ones(len(context.dataset.test), bool)]
    # The study may audit this model too, and then its curves are sums over the same parts.
    ledgers = context.disclosure_for(model).accounts(), accounts
    for ledger in ledgers:
        ledger.distinguish(*(rows for rows, _ in parts))
    findings = {}
    # The smallest parts are released first, since large ones can afford to set people aside.
    for number, (rows, conditions) in sorted(enumerate(parts, 1), key=lambda part: part[1][0].sum()):
        members = np.flatnonzero(rows & test.labelled)
        attempts = accounts.attempts(accounts.whole(members), everyone)
        release = next(
            (kept for kept in attempts if all(ledger.offer(kept, everyone) for ledger in ledgers)), None
        )
        prediction = float(_own_scorer(model)(test.x[[rows.argmax()]])[0]) if rows.any() else None
        detail = Part(conditions=conditions, support=test.design.mean(rows), chance=prediction)
        findings[number] = _mean_outcome(context, metric, members, release).updated(at=number, detail=detail)
    return [findings[number] for number in sorted(findings)]


def _mean_outcome(
    context: Context[Settings], metric: str, members: np.ndarray, release: Release | None
) -> Finding:
    """Return the outcome rate or mean of the rows at `members`, without a figure if `release` is None.

    A small group is `too_few`, and has no figure if it has too few people. The figure is of the released rows
    only. In a regression, their outcomes are clipped for privacy if their mean lies outside the published
    range.
    """
    test = context.dataset.test
    column = context.dataset.outcome
    if not context.dataset.is_amount:
        return released_rate(metric, test.y, test.outcome_design, members, release)
    blank = Finding(metric=metric, n=len(members), verdict="too_few" if len(members) < MIN_ROWS else None)
    if test.design[members].head_count < context.privacy.min_people:
        return blank.updated(verdict="too_few")
    if release is None:
        return blank.updated(withheld=True)
    mean = intervals.mean(column.moderated(test.y[release.rows], context.privacy), test.design[release.rows])
    return mean.finding(metric, verdict=blank.verdict, **set_aside(release))


def _tree(context: Context[Settings], tree: Any) -> tuple[Split | Leaf, list[Covered]]:
    """Return the root of the tree for drawing, and its leaves in the order of their numbers.

    Leaves count from 1, with each split's "no" branch first. Each comes with a mask of its held-out rows, and
    the conditions on the path to it.
    """
    nodes = tree.form.nodes
    x = context.dataset.test.x
    leaves: list[Covered] = []

    def grow(node: int, rows: np.ndarray, path: list[Condition]) -> Split | Leaf:
        """Return the subtree at `node`, which the mask `rows` reaches, and append its leaves to `leaves`."""
        if nodes.column[node] == LEAF:
            leaves.append((rows, path))
            return Leaf(leaf=len(leaves))
        condition = tree.encode.conditions[nodes.column[node]]
        met = condition.holds(x)
        question = condition.describe()
        no = grow(nodes.left[node], rows & ~met, [*path, question.updated(negated=True)])
        yes = grow(nodes.left[node] + 1, rows & met, [*path, question])
        return Split(state=question.state.stored(), feature=question.feature, no=no, yes=yes)

    return grow(0, np.ones(len(x), bool), []), leaves


def _rules(context: Context[Settings], rules: Any) -> list[Covered]:
    """Return, for each rule in order, a mask of the held-out rows that meet it first, and its conditions.

    The last is the default rule, with no conditions.
    """
    met = rules.encode.first_met(context.dataset.test.x)
    return [
        (met == number, [condition.describe() for condition in pair])
        for number, pair in enumerate([*rules.encode.pairs, ()])
    ]
