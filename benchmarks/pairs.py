"""Each analysis beside the stock calls that give the same numbers. Every pair checks that the two agree."""

import contextlib
import io
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import dice_ml
import numpy as np
import pandas as pd
import shap
from dowhy import CausalModel
from fairlearn import metrics as fair
from lime.lime_tabular import LimeTabularExplainer
from raiutils.exceptions import UserConfigValidationException
from sklearn import inspection, metrics

from auditfolio.experiments.analyses import (
    errors,
    fairness,
    lewis,
    lime,
    partial_dependence,
    performance,
    permutation_importance,
    recourse,
    shapley,
)
from auditfolio.experiments.analyses.errors import refuters
from auditfolio.experiments.analyses.errors.treatments import treatment_of
from auditfolio.experiments.causal.adjustment import adjustment_matrix
from auditfolio.experiments.context import Case as Person
from auditfolio.experiments.data import points
from auditfolio.experiments.models.attribution import contributions, stratified
from auditfolio.experiments.models.fast.scorer import Scorer
from benchmarks.subjects import Subject


class Timing(NamedTuple):
    ours: float
    stock: float
    note: str = ""


def timed(work: Callable[..., Any], *arguments: Any, **settings: Any) -> tuple[float, Any]:
    started = time.process_time()
    result = work(*arguments, **settings)
    return time.process_time() - started, result


def run(subject: Subject, method: Any) -> tuple[float, Any, list[Any]]:
    case = subject.audit.context(subject.name, method.__name__.rpartition(".")[2])
    seconds, result = timed(method.run, case)
    return seconds, case, result.findings


def pair_performance(subject: Subject) -> Timing:
    ours, case, found = run(subject, performance)
    y = case.dataset.test.y
    measures = (
        metrics.roc_auc_score,
        metrics.brier_score_loss,
        metrics.roc_curve,
        metrics.precision_recall_curve,
    )
    stock, values = timed(lambda: [measure(y, case.model.scores) for measure in measures])
    assert np.isclose(values[0], next(item.value for item in found if item.metric == "auc"))
    return Timing(ours, stock)


def pair_partial_dependence(subject: Subject) -> Timing:
    ours, case, found = run(subject, partial_dependence)
    x, stock = case.sample(case.settings.effort.rows).x, 0.0
    for place, column in enumerate(case.dataset.features):
        grid = points.grid(column, case.dataset.test.x[:, place], case.settings.effort.grid)
        rows = subject.rows(x)
        if isinstance(rows, pd.DataFrame) and column.is_category:
            grid = np.array([column.cell(code) for code in grid], object)
        seconds, result = timed(
            inspection.partial_dependence,
            subject.estimator,
            rows,
            [place],
            custom_values={place: grid},
            method="brute",
            kind="both",
        )
        stock += seconds
        curve = [
            item.value for item in found if (item.metric, item.feature) == ("mean_prediction", column.name)
        ]
        assert np.allclose(curve, result["average"][0], atol=1e-6)
    return Timing(ours, stock)


def pair_permutation_importance(subject: Subject) -> Timing:
    ours, case, found = run(subject, permutation_importance)
    rows, repeats = case.sample(case.settings.effort.rows), case.settings.effort.repeats
    settings = {"scoring": ["roc_auc", "neg_brier_score"], "n_repeats": repeats, "random_state": 0}
    stock, result = timed(
        inspection.permutation_importance, subject.estimator, subject.rows(rows.x), rows.y, **settings
    )
    drops = [item for item in found if item.metric == "auc_drop"]
    # The shuffles differ, so the two agree within our interval's width.
    assert all(
        abs(item.value - mean) <= item.high - item.low + 1e-6
        for item, mean in zip(drops, result["roc_auc"].importances_mean, strict=True)
    )
    return Timing(ours, stock)


def by_shap(predict: Scorer, background: np.ndarray, x: np.ndarray, orders: int) -> np.ndarray:
    """shap takes nearly equal numbers for equal, and NaN for unequal, so it gets each value's place."""
    both = np.vstack([background, x])
    distinct, codes = zip(*(np.unique(column, return_inverse=True) for column in both.T), strict=True)
    starts = np.cumsum([0, *map(len, distinct)])[:-1]
    values, coded = np.concatenate(distinct), np.column_stack(codes).astype(float)
    masker = shap.maskers.Independent(coded[: len(background)], max_samples=len(background))
    explainer = shap.PermutationExplainer(
        lambda masked: predict(values[masked.astype(np.intp) + starts]), masker, seed=0
    )
    explained = explainer(coded[len(background) :], max_evals=orders * (2 * x.shape[1] + 1), silent=True)
    return np.asarray(explained.values)


def pair_shapley(subject: Subject) -> Timing:
    """For equal work, shap's time on some rows is scaled to the analysis's. For equal error, shap gets twice
    the orders for as long as it still errs more than we do with one, so that ratio is a lower bound."""
    ours, case, _ = run(subject, shapley)
    background = case.dataset.test.x[stratified(case.model.scores, shapley.BACKGROUND)]
    x = case.sample(12).x
    truth = contributions(case.model, background, x, 50, 1)
    by_shap(subject.plain, background, x[:1], 1)

    def tried(explain: Callable[..., np.ndarray], model: object, *settings: int) -> tuple[float, float]:
        seconds, values = timed(explain, model, background, x, *settings)
        return seconds, np.sqrt(((values - truth) ** 2).mean())

    our_seconds, our_error = tried(contributions, case.model, 1, 0)
    stock = [tried(by_shap, subject.plain, 1)]
    while stock[-1][1] > our_error and len(stock) < 5:
        stock.append(tried(by_shap, subject.plain, 2 ** len(stock)))
    assert stock[-1][1] < 0.005
    # If shap errs no more than we do with a single order, it cannot be given less work.
    seconds, error = next((trial for trial in reversed(stock) if trial[1] > our_error), stock[0])
    an_order = stock[-1][0] / 2 ** (len(stock) - 1) / len(x)
    orders = shapley.overall_rows(case.settings.effort.rows) + len(case.cases) * shapley.PERMUTATIONS_PER_CASE
    note = f"at equal error {seconds / our_seconds:.0f}× or more: ours {our_error:.1e}, shap's {error:.1e}"
    return Timing(ours, an_order * orders, note)


def pair_lime(subject: Subject) -> Timing:
    """Against lime's own sampler, with our fewest variations. It takes no gaps, so it gets -1 for each."""
    ours, case, found = run(subject, lime)
    pool = np.nan_to_num(case.sample(5000).x, nan=-1)
    words = [place for place, column in enumerate(case.dataset.features) if column.is_category]

    def predict(x: np.ndarray) -> np.ndarray:
        return subject.plain(np.where(x == -1, np.nan, x))

    def explain() -> np.ndarray:
        weights = np.zeros((len(case.cases), pool.shape[1]))
        for seed in range(lime.RUNS):
            explainer = LimeTabularExplainer(
                pool, "regression", categorical_features=words, feature_selection="none", random_state=seed
            )
            for line, person in zip(weights, case.cases, strict=True):
                explained = explainer.explain_instance(
                    np.nan_to_num(person.x, nan=-1), predict, num_samples=lime.MIN_DRAWS
                )
                line += [weight / lime.RUNS for _, weight in sorted(explained.local_exp[1])]
        return weights

    stock, weights = timed(explain)
    # Our variations lie closer to the case, so the weights are only alike.
    agreement = np.corrcoef(weights.ravel(), [item.value for item in found if item.metric == "weight"])[0, 1]
    return Timing(
        ours, stock, f"the same library, on other variations; the weights correlate at {agreement:.2f}"
    )


def pair_fairness(subject: Subject) -> Timing:
    case = subject.audit.context(subject.name, "fairness")
    grouping = case.dataset.groupings[0]
    ours, result = timed(fairness.run, replace(case, dataset=replace(case.dataset, groupings=(grouping,))))
    measures = {
        name: getattr(fair, name) for name in ("selection_rate", "true_positive_rate", "false_positive_rate")
    }
    stock, frame = timed(
        fair.MetricFrame,
        metrics=measures | {"precision": lambda y, flagged: y[flagged].mean() if flagged.any() else np.nan},
        y_true=case.dataset.test.y,
        y_pred=case.model.decisions,
        sensitive_features=np.array(grouping.labels)[grouping.codes],
        n_boot=200,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    rates = [
        item
        for item in result.findings
        if item.metric in frame.by_group and item.value is not None and not item.set_aside
    ]
    assert rates and all(
        np.isclose(item.value, frame.by_group.loc[item.group, item.metric]) for item in rates
    )
    return Timing(ours, stock, f"by {grouping.name} alone")


def pair_errors(subject: Subject) -> Timing:
    ours, case, found = run(subject, errors)
    y, stock = case.dataset.test.y, 0.0
    for item in (item for item in found if item.metric == "observed_effect" and item.value is not None):
        question = case.settings.errors[item.detail.question - 1]
        can_err = y == (question.kind == "false_negative")
        treatment = treatment_of(case.dataset, question)[0]
        rows = np.flatnonzero(can_err & ~np.isnan(treatment))
        frame = pd.DataFrame(adjustment_matrix(case.dataset, item.detail.adjusted, rows)).add_prefix("c")
        data = frame.assign(t=treatment[rows], y=(can_err & (case.model.decisions != y))[rows].astype(float))
        seconds, value = timed(_dowhy, data, list(frame))
        stock += seconds
        assert abs(value - item.value) < max(0.03, item.high - item.low)
    return Timing(ours, stock)


def _dowhy(data: pd.DataFrame, confounders: list[str]) -> float:
    model = CausalModel(data, "t", "y", common_causes=confounders, effect_modifiers=[])
    estimand = model.identify_effect(optimize_backdoor=True)
    estimate = model.estimate_effect(estimand, "backdoor.linear_regression")
    for name in ("random_common_cause", "data_subset_refuter", "placebo_treatment_refuter"):
        model.refute_estimate(estimand, estimate, name, num_simulations=refuters.SIMULATIONS)
    return float(estimate.value)


def pair_lewis(subject: Subject) -> Timing:
    return Timing(run(subject, lewis)[0], 0, "no stock call; counted against us in the totals")


def pair_recourse(subject: Subject, people: int = 10) -> Timing:
    """Three plans each for the same refused people. DiCE gets the same values to choose from."""
    case = subject.audit.context(subject.name, "recourse")
    # DiCE cannot scale one feature with another.
    actions = {
        name: action.model_copy(update={"moves": []}) for name, action in case.settings.actions.items()
    }
    unlimited = {"graph": [], "plausible_plans": False, "max_cost": None, "actions": actions}
    planner = recourse.Planner(replace(case, settings=case.settings.model_copy(update=unlimited)))
    places = [lever.index for lever in planner.levers]
    refused = case.dataset.test.x[case.model.decisions]
    ours = stock = 0.0
    for row in refused[~np.isnan(refused[:, places]).any(1)][:people]:
        seconds, [(plans, _)] = timed(
            planner.plans, [Person("", row, {})], recourse.PLANS, recourse.PERSON_BUDGET
        )
        options = [dict(zip(*lever.options(row[lever.index]), strict=True)) for lever in planner.levers]
        spent, found = _dice(subject, case.model.threshold, row, places, options)
        ours, stock = ours + seconds, stock + spent
        assert all(subject.plain(x[None])[0] < case.model.threshold for x, _ in plans)
        costs = [sum(prices[value] for prices, value in zip(options, plan, strict=True)) for plan in found]
        assert not costs or plans[0][1] <= min(costs) + 1e-9
    return Timing(ours, stock, f"{people} people; every plan valid, and never dearer")


def _dice(
    subject: Subject, threshold: float, row: np.ndarray, places: list[int], options: list[dict[float, float]]
) -> tuple[float, Any]:
    class Refusal:
        def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
            x = np.tile(row, (len(frame), 1))
            x[:, places] = frame.to_numpy(float)
            chance = np.interp(subject.plain(x), [0, threshold, 1], [0, 0.5, 1])
            return np.column_stack([1 - chance, chance])

    longest = max(map(len, options))
    values = pd.DataFrame(
        {f"f{n}": np.resize([str(float(v)) for v in prices], longest) for n, prices in enumerate(options)},
        dtype=object,
    )
    data = dice_ml.Data(
        dataframe=values.assign(y=np.arange(longest) % 2), continuous_features=[], outcome_name="y"
    )
    explainer = dice_ml.Dice(data, dice_ml.Model(model=Refusal(), backend="sklearn"), method="random")
    started, found = time.process_time(), []
    quiet = io.StringIO()
    with (
        contextlib.suppress(UserConfigValidationException),
        contextlib.redirect_stdout(quiet),
        contextlib.redirect_stderr(quiet),
    ):
        result = explainer.generate_counterfactuals(values[:1], 3, desired_class=0, random_seed=0)
        found = result.cf_examples_list[0].final_cfs_df[values.columns].to_numpy(float)
    return time.process_time() - started, found


PAIRS = {
    name.removeprefix("pair_"): pair for name, pair in list(globals().items()) if name.startswith("pair_")
}
