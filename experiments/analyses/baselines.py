"""Would a model that people can read do as well?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from auditfolio.artifacts import Finding
from auditfolio.experiments import intervals
from auditfolio.experiments.analyses.case import Case, NotApplicable, Result
from auditfolio.experiments.fast.leaf_sets import LEAF
from auditfolio.experiments.verdicts import rate_among


def run(case: Case) -> Result:
    test = case.dataset.test
    findings = []
    for name, baseline in _baselines(case).items():
        gain = intervals.auc_difference(test.y, case.model.scores, baseline.scores, test.people)
        verdict = "better" if gain.low > 0 else "worse" if gain.high < 0 else "inconclusive"
        if name != case.model.card.name or case.model.card.supplied:
            findings.append(gain.finding("auc_gain", group=name, verdict=verdict))
    return Result(findings)


def run_on_data(case: Case) -> Result:
    """The readable models themselves, each shown whole."""
    test, models = case.dataset.test, _baselines(case)
    findings = [
        intervals.auc(test.y, model.scores, test.people).finding("auc", group=name)
        for name, model in models.items()
    ]
    tree, leaves = _tree(case, models["tree"].fast)
    findings += [*_shapes(case, models["gam"].fast), *leaves, *_rules(case, models["rules"].fast)]
    return Result(findings, {"tree": tree})


def _baselines(case: Case) -> dict[str, Any]:
    if not case.baselines:
        raise NotApplicable(
            "There are no training rows to fit a readable model on. Give them as data, and the rows to "
            "audit as test_data."
        )
    return dict(case.baselines)


def _shapes(case: Case, gam: Any) -> Iterator[Finding]:
    for column, shape, values in zip(
        case.dataset.features, gam.encode.shapes, case.dataset.test.x.T, strict=True
    ):
        terms = gam.slope * shape(values)
        points = np.append(shape.points, np.nan) if column.has_gaps else shape.points
        yield Finding(metric="spread", feature=column.name, value=terms.std(), n=len(values))
        for point, term in zip(points, gam.slope * shape(points) - terms.mean(), strict=True):
            yield Finding(metric="shape", feature=column.name, at=column.cell(point), value=term)


def _covered(
    case: Case, metric: str, number: int, rows: np.ndarray, asked: list[dict[str, Any]], scorer: Any
) -> Finding:
    test = case.dataset.test
    detail = {
        "conditions": asked,
        "support": float(rows.mean()),
        "chance": float(scorer(test.x[rows][:1])[0]) if rows.any() else None,
    }
    return rate_among(metric, test.y[rows], test.people[rows], at=number, detail=detail)


def _tree(case: Case, tree: Any) -> tuple[dict[str, Any], list[Finding]]:
    nodes, x = tree.form.nodes, case.dataset.test.x
    leaves: list[Finding] = []

    def grow(node: int, rows: np.ndarray, path: list[dict[str, Any]]) -> dict[str, Any]:
        if nodes.column[node] == LEAF:
            leaves.append(_covered(case, "leaf", len(leaves) + 1, rows, path, tree))
            return {"leaf": len(leaves)}
        condition = tree.encode.asked[nodes.column[node]]
        met, question = condition.holds(x), condition.describe()
        no = grow(nodes.left[node], rows & ~met, [*path, question | {"negated": True}])
        return question | {"no": no, "yes": grow(nodes.left[node] + 1, rows & met, [*path, question])}

    return grow(0, np.ones(len(x), bool), []), leaves


def _rules(case: Case, rules: Any) -> Iterator[Finding]:
    met = rules.encode.first_met(case.dataset.test.x)
    for number, pair in enumerate([*rules.encode.pairs, ()]):
        yield _covered(
            case, "rule", number + 1, met == number, [condition.describe() for condition in pair], rules
        )
