"""Would a model that people can read do as well?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.models.classes import ClassChance
from auditfolio.experiments.models.fast.leaf_sets import LEAF
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.score_sums import offer_auc
from auditfolio.experiments.privacy.withholding import released_rate, set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import ACCURACY, AUC, Measure
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.baselines import Part
from auditfolio.specs.details import Condition
from auditfolio.specs.settings import Settings

# A leaf or a rule: the held-out rows that it covers, and its conditions.
Covered = tuple[np.ndarray, list[Condition]]


def run(context: Context[Settings]) -> Result:
    models, measure, model = _baselines(context), _measure(context), context.model
    if measure is AUC and not model.card.has_scores:
        raise NotApplicable("Only decisions were supplied, and models are compared by how their scores rank.")
    test, rows, everyone = context.dataset.test, context.disclosure.judged, context.disclosure.everyone
    released = _released(context, context.disclosure_for(None).accounts())
    findings = []
    for name, baseline in models.items():
        own, other = (_answers(each, measure)[rows] for each in (model, baseline))
        gain = measure.lead(test.y[rows], own, other, test.design[rows])
        verdict = "better" if gain.low > 0 else "worse" if gain.high < 0 else "inconclusive"
        if name != model.card.name or model.card.supplied:
            finding = gain.finding(f"{measure.name}_gain", group=name, verdict=verdict)
            # The gain and either model's figure would give the other.
            is_released = name in released and (everyone.auc if measure is AUC else everyone.by_score)
            findings.append(finding if is_released else withheld(finding))
    return Result(findings)


def run_on_table(context: Context[Settings]) -> Result:
    """The readable models themselves. Each is shown whole; with several classes, for each class."""
    models, accounts = _baselines(context), context.disclosure.accounts()
    released = _released(context, accounts)
    merits = (_merit(context, model).updated(group=name) for name, model in models.items())
    findings = [merit if merit.group in released else withheld(merit) for merit in merits]
    if context.dataset.task == "multiclass":
        return Result(findings)
    tree, leaves = _tree(context, _readable(models["tree"]))
    findings += [
        *_shapes(context, _readable(models["gam"])),
        *_covered(context, accounts, "leaf", models["tree"], leaves),
        *_covered(context, accounts, "rule", models["rules"], _rules(context, _readable(models["rules"]))),
    ]
    return Result(findings, {"tree": tree})


def _measure(context: Context[Settings]) -> Measure:
    return next(iter(context.task.measures), ACCURACY)


def _answers(model: Model, measure: Measure) -> np.ndarray:
    return model.decisions if measure is ACCURACY else model.scores


def _merit(context: Context[Settings], model: Model) -> Finding:
    test, rows, measure = context.dataset.test, context.disclosure.judged, _measure(context)
    y, answers, design = test.y[rows], _answers(model, measure)[rows], test.design[rows]
    if measure is ACCURACY:
        return intervals.rate(answers == y, design).finding(measure.name)
    return (intervals.auc if measure is AUC else measure.estimate)(y, answers, design).finding(measure.name)


def _readable(model: Model) -> Any:
    """For one class, its own model, before the chances of all are scaled to add up to 1."""
    return model.fast.own if isinstance(model.fast, ClassChance) else model.fast


def _released(context: Context[Settings], accounts: Accounts) -> set[str]:
    """The baselines whose measure may be published."""
    everyone, y = context.disclosure.everyone.outcomes, context.dataset.test.y
    return {
        name
        for name, model in context.baselines.items()
        if everyone and (_measure(context) is not AUC or offer_auc(accounts, everyone, model.scores, y))
    }


def _baselines(context: Context[Settings]) -> dict[str, Any]:
    if not context.baselines:
        raise NotApplicable(
            "There are no training rows to fit a readable model on. Give them as data, and the rows to "
            "audit as test_data."
        )
    return dict(context.baselines)


def _shapes(context: Context[Settings], gam: Any) -> Iterator[Finding]:
    design = context.dataset.test.design
    for column, shape, values in zip(
        context.dataset.features, gam.encode.shapes, context.dataset.test.x.T, strict=True
    ):
        terms = gam.slope * shape(values)
        points = np.append(shape.points, np.nan) if column.has_gaps else shape.points
        yield Finding(
            metric="spread", feature=column.name, value=design.variance(terms) ** 0.5, n=len(values)
        )
        for point, term in zip(points, gam.slope * shape(points) - design.mean(terms), strict=True):
            yield Finding(metric="shape", feature=column.name, at=column.cell(point), value=term)


def _covered(
    context: Context[Settings], accounts: Accounts, metric: str, model: Model, parts: list[Covered]
) -> list[Finding]:
    """The mean outcome in each leaf or rule."""
    test, everyone = context.dataset.test, [np.ones(len(context.dataset.test), bool)]
    # The study may audit this model too, and then its curves are sums over the same parts.
    ledgers = context.disclosure_for(model).accounts(), accounts
    for each in ledgers:
        each.distinguish(*(rows for rows, _ in parts))
    findings = {}
    # The small first, since the large can spare people.
    for number, (rows, asked) in sorted(enumerate(parts, 1), key=lambda part: part[1][0].sum()):
        members = np.flatnonzero(rows & test.labelled)
        attempts = accounts.attempts(accounts.whole(members), everyone)
        release = next(
            (kept for kept in attempts if all(each.offer(kept, everyone) for each in ledgers)), None
        )
        chance = float(_readable(model)(test.x[[rows.argmax()]])[0]) if rows.any() else None
        detail = Part(conditions=asked, support=test.design.mean(rows), chance=chance)
        findings[number] = _mean_outcome(context, metric, members, release).updated(at=number, detail=detail)
    return [findings[number] for number in sorted(findings)]


def _mean_outcome(
    context: Context[Settings], metric: str, members: np.ndarray, release: Release | None
) -> Finding:
    test, column = context.dataset.test, context.dataset.outcome
    if not context.dataset.is_amount:
        return released_rate(metric, test.y, test.design, members, release)
    blank = Finding(metric=metric, n=len(members), verdict="too_few" if len(members) < MIN_ROWS else None)
    if test.design[members].head_count < context.privacy.min_people:
        return blank.updated(verdict="too_few")
    if release is None:
        return blank.updated(withheld=True)
    mean = intervals.mean(column.moderated(test.y[release.rows], context.privacy), test.design[release.rows])
    return mean.finding(metric, verdict=blank.verdict, **set_aside(release))


def _tree(context: Context[Settings], tree: Any) -> tuple[dict[str, Any], list[Covered]]:
    nodes, x = tree.form.nodes, context.dataset.test.x
    leaves: list[Covered] = []

    def grow(node: int, rows: np.ndarray, path: list[Condition]) -> dict[str, Any]:
        if nodes.column[node] == LEAF:
            leaves.append((rows, path))
            return {"leaf": len(leaves)}
        condition = tree.encode.asked[nodes.column[node]]
        met, question = condition.holds(x), condition.describe()
        no = grow(nodes.left[node], rows & ~met, [*path, question.updated(negated=True)])
        return question.stored() | {
            "no": no,
            "yes": grow(nodes.left[node] + 1, rows & met, [*path, question]),
        }

    return grow(0, np.ones(len(x), bool), []), leaves


def _rules(context: Context[Settings], rules: Any) -> list[Covered]:
    met = rules.encode.first_met(context.dataset.test.x)
    return [
        (met == number, [condition.describe() for condition in pair])
        for number, pair in enumerate([*rules.encode.pairs, ()])
    ]
