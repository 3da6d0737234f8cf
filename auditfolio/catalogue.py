"""The models that auditfolio trains and the analyses that it runs. Each has a file of the same name."""

from typing import NamedTuple

BLACK_BOXES = {"xgboost": "XGBoost", "lightgbm": "LightGBM", "svm": "SVM", "tabnet": "TabNet"}
READABLE = {"gam": "Additive model", "tree": "Decision tree", "rules": "Rule list"}
TRAINED = {**BLACK_BOXES, **READABLE}


class Analysis(NamedTuple):
    # It sees only these settings, so a change to another cannot leave it stale.
    settings: tuple[str, ...] = ()
    people: bool = False
    baselines: bool = False
    on_data: bool = False
    only_model: str | None = None
    # What a gate can watch for. A verdict that an analysis never gives would pass for ever.
    alarms: tuple[str, ...] = ()


GRAPH = ("graph", "unobserved")

ANALYSES = {
    "performance": Analysis(("sensitive",), alarms=("suspect",)),
    "thresholds": Analysis(("sensitive",)),
    "baselines": Analysis(("sensitive",), baselines=True, on_data=True, alarms=("worse", "inconclusive")),
    "partial_dependence": Analysis(("effort",)),
    "ale": Analysis(("effort", "expect"), alarms=("contradicted", "differs")),
    "interactions": Analysis(("effort",)),
    "permutation_importance": Analysis(("effort",)),
    "shapley": Analysis(("effort",), people=True),
    "lime": Analysis(people=True, alarms=("poor",)),
    "attention": Analysis(("effort",), people=True, only_model="tabnet"),
    "fairness": Analysis(("sensitive", "tolerance"), alarms=("disparity", "inconclusive", "too_few")),
    "shortcuts": Analysis(("sensitive", "effort"), on_data=True, alarms=("suspect",)),
    "slices": Analysis(("sensitive",), alarms=("weak",)),
    "robustness": Analysis(("effort",), on_data=True, alarms=("drifted",)),
    "errors": Analysis(
        (*GRAPH, "sensitive", "errors"),
        alarms=("raises", "lowers", "moved", "not_identified", "no_overlap", "too_few"),
    ),
    "lewis": Analysis((*GRAPH, "sensitive"), people=True, alarms=("not_identified", "too_few")),
    "recourse": Analysis(
        (*GRAPH, "sensitive", "actions", "min_sufficiency", "effort"), people=True, alarms=("none",)
    ),
    "what_if": Analysis(("publish",), people=True, baselines=True, on_data=True),
}
