"""What differs between training a binary classifier and a regressor. Multiclass models are one-vs-rest."""

from typing import Protocol

import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.models.decision import Threshold, aimed_at, matching_threshold
from auditfolio.experiments.models.fast.scorer import LOGISTIC, FastScorer, Link, Scorer, in_batches
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.output import regression_output
from auditfolio.experiments.stats.measures import AUC
from auditfolio.experiments.stats.scaling import least_squares_scaling, platt_scaling
from auditfolio.results.artifacts import ModelCard
from auditfolio.study import ModelSettings


class Objective(Protocol):
    """How a model of one output is fitted, compared with others, and calibrated."""

    def for_fitting(self, dataset: Dataset) -> Dataset:
        """Return the Dataset with the target on the scale that the learner is to fit."""

    def performance(self, margins: np.ndarray, rows: Rows) -> float:
        """Return a figure that is higher for better margins, whatever constant is added to them."""

    def scaling(self, standard_margins: np.ndarray, rows: Rows) -> tuple[float, float]:
        """Return the slope and intercept that calibrate the margins, before the link."""

    def link(self, dataset: Dataset) -> Link:
        """Return the inverse link, from a calibrated margin to a score."""

    def model(
        self, card: ModelCard, scorer: Scorer, dataset: Dataset, settings: ModelSettings, aim: float | None
    ) -> Model:
        """Return the Model of a calibrated scorer, and record its threshold in `card`."""


class Classification:
    """The Objective of a binary outcome: the best AUC, and Platt scaling."""

    def for_fitting(self, dataset: Dataset) -> Dataset:
        return dataset

    def performance(self, margins: np.ndarray, rows: Rows) -> float:
        return AUC.performance(rows.y, margins, rows.design)

    def scaling(self, standard_margins: np.ndarray, rows: Rows) -> tuple[float, float]:
        return platt_scaling(standard_margins, rows.y, rows.design.relative)

    def link(self, dataset: Dataset) -> Link:
        return LOGISTIC

    def model(
        self, card: ModelCard, scorer: Scorer, dataset: Dataset, settings: ModelSettings, aim: float | None
    ) -> Model:
        """Return the Model, and record its threshold in `card`. `aim` is ignored.

        Without a threshold in the study, it takes the one that matches the validation rows' base rate.
        """
        scores = in_batches(scorer, dataset.test.x)
        card.threshold = settings.threshold
        if card.threshold is None:
            rows = dataset.validation
            card.threshold = matching_threshold(in_batches(scorer, rows.x), rows.y, rows.design)
        return Model(card, scorer, Threshold(card.threshold), tuple(card.inputs), scores, _if_fast(scorer))


class Regression:
    """The Objective of a numeric target: the least variance of residuals, and a least-squares line."""

    def for_fitting(self, dataset: Dataset) -> Dataset:
        """Return a copy of the Dataset with its target, less the training mean, divided by `spread`."""
        centre = dataset.train.design.mean(dataset.train.y)
        return dataset.with_outcomes(lambda y: (y - centre) / dataset.spread)

    def performance(self, margins: np.ndarray, rows: Rows) -> float:
        return -rows.design.variance(margins - rows.y)

    def scaling(self, standard_margins: np.ndarray, rows: Rows) -> tuple[float, float]:
        return least_squares_scaling(standard_margins, rows.y, rows.design.relative)

    def link(self, dataset: Dataset) -> Link:
        """Return the identity, clipped at 0 if no training or validation target is negative."""
        lowest = min(dataset.train.y.min(), dataset.validation.y.min())
        return Link(0.0 if lowest >= 0 else -np.inf)

    def model(
        self, card: ModelCard, scorer: Scorer, dataset: Dataset, settings: ModelSettings, aim: float | None
    ) -> Model:
        """Return the Model, and record `aim` as the threshold in `card`.

        It also clears `card.is_probability`. Without an aim, the model makes no decisions.
        """
        scores = in_batches(scorer, dataset.test.x)
        card.threshold = aim
        card.is_probability = False
        output = regression_output(dataset)
        rule = aimed_at(aim, output)
        return Model(card, scorer, rule, tuple(card.inputs), scores, _if_fast(scorer), output)


def objective_of(dataset: Dataset) -> Objective:
    return Regression() if dataset.is_amount else Classification()


def _if_fast(scorer: Scorer) -> FastScorer | None:
    return scorer if isinstance(scorer, FastScorer) else None
