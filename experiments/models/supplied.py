"""A user's fitted model: any object with predict_proba(DataFrame)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.artifacts import ModelCard
from auditfolio.errors import UserError
from auditfolio.experiments import intervals
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.data.spelling import NO, YES, find, fold
from auditfolio.experiments.fast.pipelines import fast_form
from auditfolio.experiments.fast.scorer import in_batches
from auditfolio.experiments.models.estimator import Supplied
from auditfolio.experiments.models.fitted import input_names, known_categories
from auditfolio.experiments.models.frames import Input, inputs_for
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.user_code import USER_FAULTS
from auditfolio.study import Domain, ModelSettings

WITNESS_ROWS = 100


@dataclass(frozen=True)
class Probability:
    supplied: Supplied
    inputs: tuple[Input, ...]
    positive: list[int]
    wants_array: bool

    def frame(self, x: np.ndarray) -> Any:
        frame = pd.DataFrame({column.name: column.values(x) for column in self.inputs})
        return frame.to_numpy() if self.wants_array else frame

    def __call__(self, x: np.ndarray) -> np.ndarray:
        try:
            answer = np.asarray(self.supplied.estimator.predict_proba(self.frame(x)), float)
        except USER_FAULTS as error:
            raise UserError(
                f"it raised {error!r:.400}. Is it fitted, and do the study's features match its inputs?"
            ) from error
        if answer.shape in ((len(x),), (len(x), 1)):
            answer = np.column_stack([1 - answer.ravel(), answer.ravel()])
        if answer.ndim != 2 or len(answer) != len(x) or answer.shape[1] <= max(self.positive):
            raise UserError(
                f"it gave the shape {answer.shape} for {len(x)} rows. It must give ({len(x)}, 2)."
            )
        if not ((answer >= -1e-6) & (answer <= 1 + 1e-6)).all():
            raise UserError("it gave NaN, or a number outside 0 to 1. It must give probabilities.")
        if np.abs(answer.sum(1) - 1).max() > 0.02:
            raise UserError("its columns do not add up to 1. It must give a probability for each class.")
        return answer[:, self.positive].sum(1).clip(0, 1)


def from_estimator(supplied: Supplied, loaded: Loaded, domain: Domain) -> Model:
    settings, estimator, test = supplied.settings, supplied.estimator, loaded.dataset.test
    names = input_names(estimator)
    wants_array = not names and hasattr(estimator, "n_features_in_")
    try:
        if wants_array and not domain.features:
            raise UserError("it was fitted without column names. List its columns, in order, under features.")
        positive, assumed = _positive_columns(estimator, settings, loaded)
        inputs = inputs_for(names, known_categories(estimator), loaded, domain)
        scorer = Probability(supplied, inputs, positive, wants_array)
        scores = in_batches(scorer, test.x)
        supplied.remember(scorer.frame(test.x[:WITNESS_ROWS]))
        fast = fast_form(estimator, scorer.frame, scorer, 1 if positive == [1] else -1, probe(loaded.dataset))
        if assumed and intervals.auc(test.y, scores, test.people).high < 0.45:
            raise UserError(
                "its classes are not the table's labels, and the class taken for positive does worse than "
                f"guessing at “{loaded.outcome.definition}”. Say which class that is, as in positive_class: "
                "0."
            )
    except UserError as error:
        raise UserError(f"The model {settings.name!r}: {error}") from None
    threshold = 0.5 if settings.threshold is None else settings.threshold
    description = f"a supplied {type(estimator).__name__}"
    card = ModelCard(
        name=settings.name, label=settings.name, description=description, supplied=True, threshold=threshold
    )
    read = tuple(dict.fromkeys(column.column.name for column in inputs))
    return Model(card, scorer, threshold, read, scores, fast)


def probe(dataset: Dataset) -> np.ndarray:
    """Held-out rows with each column shuffled, as the analyses will make them."""
    return np.random.default_rng(0).permuted(dataset.test.x[:5000], axis=0)


def _positive_columns(estimator: Any, settings: ModelSettings, loaded: Loaded) -> tuple[list[int], bool]:
    """Which columns of predict_proba are the positive outcome, and whether that had to be assumed."""
    classes = [fold(label) for label in getattr(estimator, "classes_", (0, 1))]
    chosen = (
        [find(settings.positive_class, classes, "positive_class")]
        if settings.positive_class
        else loaded.positives
    )
    wanted = {fold(value) for value in chosen}
    if named := [place for place, label in enumerate(classes) if label in wanted]:
        # Labels 1 and 2 are often encoded as 0 and 1, so one class of the same name is no proof.
        return named, not (settings.positive_class or set(classes) <= set(map(fold, loaded.labels)))
    side = NO if wanted and wanted <= NO else YES
    if len(classes) == 2 and set(classes) <= YES | NO:
        return [place for place, label in enumerate(classes) if label in side], not (
            wanted and wanted <= side
        )
    raise UserError(
        f"none of its classes ({', '.join(classes[:8])}) is the positive label. Set positive_class to one."
    )
