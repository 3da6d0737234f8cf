"""Would a model that people can read do as well?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.models.fast.leaf_sets import LEAF
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.privacy.score_sums import offer_auc
from auditfolio.experiments.privacy.withholding import released_rate, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.measures import AUC
from auditfolio.findings import Finding
from auditfolio.specs.analyses.baselines import Part
from auditfolio.specs.details import Condition
from auditfolio.specs.settings import Settings

# A leaf or a rule: the held-out rows that it covers, and its conditions.
Covered = tuple[np.ndarray, list[Condition]]


def run(context: Context[Settings]) -> Result:
    test, models = context.dataset.test, _baselines(context)
    with_auc = _with_auc(context, context.disclosure_for(None).accounts())
    findings = []
    for name, baseline in models.items():
        gain = AUC.lead(test.y, context.model.scores, baseline.scores, test.design)
        verdict = "better" if gain.low > 0 else "worse" if gain.high < 0 else "inconclusive"
        if name != context.model.card.name or context.model.card.supplied:
            finding = gain.finding("auc_gain", group=name, verdict=verdict)
            # The gain and either AUC would give the other.
            findings.append(
                finding if name in with_auc and context.disclosure.everyone.auc else withheld(finding)
            )
    return Result(findings)


def run_on_table(context: Context[Settings]) -> Result:
    """The readable models themselves, each shown whole."""
    test, models, accounts = context.dataset.test, _baselines(context), context.disclosure.accounts()
    with_auc = _with_auc(context, accounts)
    aucs = [
        intervals.auc(test.y, model.scores, test.design).finding("auc", group=name)
        for name, model in models.items()
    ]
    tree, leaves = _tree(context, models["tree"].fast)
    findings = [
        *(auc if auc.group in with_auc else withheld(auc) for auc in aucs),
        *_shapes(context, models["gam"].fast),
        *_covered(context, accounts, "leaf", models["tree"], leaves),
        *_covered(context, accounts, "rule", models["rules"], _rules(context, models["rules"].fast)),
    ]
    return Result(findings, {"tree": tree})


def _with_auc(context: Context[Settings], accounts: Accounts) -> set[str]:
    """The baselines whose AUC may be published."""
    everyone, y = accounts.whole(np.arange(len(context.dataset.test))), context.dataset.test.y
    return {
        name for name, model in context.baselines.items() if offer_auc(accounts, everyone, model.scores, y)
    }


def _baselines(context: Context[Settings]) -> dict[str, Any]:
    if not context.baselines:
        raise NotApplicable(
            "There are no training rows to fit a readable model on. Give them as data, and the rows to "
            "audit as test_data."
        )
    return dict(context.baselines)


def _shapes(context: Context[Settings], gam: Any) -> Iterator[Finding]:
    for column, shape, values in zip(
        context.dataset.features, gam.encode.shapes, context.dataset.test.x.T, strict=True
    ):
        terms = gam.slope * shape(values)
        points = np.append(shape.points, np.nan) if column.has_gaps else shape.points
        yield Finding(metric="spread", feature=column.name, value=terms.std(), n=len(values))
        for point, term in zip(points, gam.slope * shape(points) - terms.mean(), strict=True):
            yield Finding(metric="shape", feature=column.name, at=column.cell(point), value=term)


def _covered(
    context: Context[Settings], accounts: Accounts, metric: str, model: Model, parts: list[Covered]
) -> list[Finding]:
    """The outcome rate in each leaf or rule."""
    test, everyone = context.dataset.test, [np.ones(len(context.dataset.test), bool)]
    # The study may audit this model too, and then its curves are sums over the same parts.
    ledgers = context.disclosure_for(model).accounts(), accounts
    for each in ledgers:
        each.distinguish(*(rows for rows, _ in parts))
    findings = {}
    # The small first, since the large can spare people.
    for number, (rows, asked) in sorted(enumerate(parts, 1), key=lambda part: part[1][0].sum()):
        members = np.flatnonzero(rows)
        attempts = accounts.attempts(accounts.whole(members), everyone)
        release = next(
            (kept for kept in attempts if all(each.offer(kept, everyone) for each in ledgers)), None
        )
        chance = float(model.predict(test.x[members[:1]])[0]) if rows.any() else None
        detail = Part(conditions=asked, support=rows.mean(), chance=chance)
        findings[number] = released_rate(
            metric, test.y, test.design, members, release, at=number, detail=detail
        )
    return [findings[number] for number in sorted(findings)]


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
