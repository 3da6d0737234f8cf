"""Sensitivity checks on a treatment effect, with DoWhy's refuters."""

import logging
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from dowhy.causal_estimator import CausalEstimate, CausalEstimator
from dowhy.causal_identifier import EstimandType, IdentifiedEstimand
from dowhy.causal_refuters.add_unobserved_common_cause import sensitivity_simulation
from dowhy.causal_refuters.data_subset_refuter import refute_data_subset
from dowhy.causal_refuters.placebo_treatment_refuter import PlaceboType, refute_placebo_treatment
from dowhy.causal_refuters.random_common_cause import refute_random_common_cause

from auditfolio.experiments.analyses.errors.regression import Regression, is_binary

# DoWhy warns about its refuters' p-values, which are not used here.
logging.getLogger("dowhy").setLevel(logging.ERROR)

SIMULATIONS = 10
# The simulated hidden cause changes this share of the treatments, or this many standard deviations.
HIDDEN_STRENGTH = 0.1


class WeightedRegression(CausalEstimator):
    """Wraps `Regression` as a DoWhy estimator.

    DoWhy's own weighting keeps stale propensities in the frame.
    """

    def __init__(self, estimand: IdentifiedEstimand) -> None:
        super().__init__(estimand)
        self._effect_modifier_names: list[str] = []
        self._target_units = "ate"

    def get_new_estimator_object(self, identified_estimand: IdentifiedEstimand, **_: Any) -> Self:
        return type(self)(identified_estimand)

    def fit(self, data: pd.DataFrame, **_: Any) -> Self:
        return self

    def estimate_effect(self, data: pd.DataFrame, **_: Any) -> CausalEstimate:
        """Return the effect that `Regression` estimates with the estimand's back-door variables.

        `data` must have the row weights in a column named `weight`. Other arguments are ignored.
        """
        estimand = self._target_estimand
        names = estimand.treatment_variable, estimand.outcome_variable
        treatment, outcome = (data[name].to_numpy(float) for (name,) in names)
        confounders = data[estimand.get_backdoor_variables()].to_numpy(float)
        effect = Regression(treatment, outcome, confounders, data["weight"].to_numpy()).effect
        estimate = CausalEstimate(data, *names, effect, estimand, "weighted regression", 0, 1)
        estimate.add_estimator(self)
        return estimate


def refutations(regression: Regression, seed: int) -> dict[str, float]:
    """Return the effect as estimated again by each of four refuters, by name. Seeds NumPy's global generator.

    They are `random_common_cause`, `data_subset`, `placebo_treatment` and `unobserved_confounder`. The
    refuters fit 31 times, so they get the confounders' summary, for speed.
    """
    confounders = pd.DataFrame(regression.summary()).add_prefix("c")
    frame = confounders.assign(t=regression.treatment, y=regression.outcome, weight=regression.weights)
    estimand = IdentifiedEstimand(
        None,
        ["t"],
        ["y"],
        EstimandType.NONPARAMETRIC_ATE,
        backdoor_variables={"backdoor": list(confounders)},
        default_backdoor_id="backdoor",
        identifier_method="backdoor",
    )
    given = frame, estimand, WeightedRegression(estimand).estimate_effect(frame)
    # A shared generator: given an integer, each simulation would draw the same rows.
    draws = {"num_simulations": SIMULATIONS, "random_state": np.random.RandomState(seed % 2**32)}
    np.random.seed(seed % 2**32)
    binary = is_binary(regression.treatment)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        refuted = {
            "random_common_cause": refute_random_common_cause(*given, **draws),
            "data_subset": refute_data_subset(*given, **draws),
            "placebo_treatment": refute_placebo_treatment(
                *given, ["t"], placebo_type=PlaceboType.PERMUTE, **draws
            ),
            "unobserved_confounder": sensitivity_simulation(
                *given,
                ["t"],
                ["y"],
                kappa_t=HIDDEN_STRENGTH * (1 if binary else frame["t"].std()),
                kappa_y=HIDDEN_STRENGTH * frame["y"].std(),
                confounders_effect_on_treatment="binary_flip" if binary else "linear",
                plotmethod=None,
            ),
        }
    return {name: float(refutation.new_effect) for name, refutation in refuted.items()}
