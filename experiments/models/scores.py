"""A column of scores, with no model behind it."""

import numpy as np

from auditfolio.artifacts import ModelCard
from auditfolio.errors import UserError
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.models.decision import Threshold
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.output import CHANCE, SCORE
from auditfolio.study import ModelSettings


def from_scores(settings: ModelSettings, loaded: Loaded) -> Model:
    assert settings.scores
    scores = loaded.scores[settings.scores]
    is_probability = bool(np.all((scores >= 0) & (scores <= 1)))
    if settings.threshold is None and not is_probability:
        raise UserError(
            f"The scores in {settings.scores!r} lie outside 0 to 1, so the model {settings.name!r} needs a "
            "threshold. If a higher score means the negative outcome, also set higher_is: negative."
        )
    threshold = 0.5 if settings.threshold is None else settings.threshold
    card = ModelCard(
        name=settings.name,
        label=settings.name,
        description=f"the scores in the column {settings.scores}",
        supplied=True,
        threshold=threshold,
        is_probability=is_probability,
        is_reversed=settings.higher_is == "negative",
    )
    if card.is_reversed:
        top = 1.0 if is_probability else 0.0
        scores, threshold = top - scores, top - threshold
    # Its inputs are unknown, so the study's features stand in for them.
    return Model(
        card,
        None,
        Threshold(threshold),
        tuple(loaded.dataset.feature_names),
        scores,
        output=CHANCE if is_probability else SCORE,
    )
