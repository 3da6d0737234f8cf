"""Every method's maps for the same images. One that cannot run leaves its reason, and the rest go on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from auditfolio.experiments.analyses.saliency.regions import Regions, chunk_size
from auditfolio.experiments.analyses.saliency.trials import log_odds
from auditfolio.experiments.models.media.model import MediaModel
from auditfolio.experiments.user_code import USER_FAULTS

# From images and their decisions to N × H × W, positive where a pixel speaks for the decision.
Method = Callable[[np.ndarray, np.ndarray], np.ndarray]


class NoMap(Exception):
    """Its message says why, as a sentence for the site."""


def reason_of(error: BaseException) -> str:
    """An error's own message is left out: it could quote pixels or a path."""
    if isinstance(error, NoMap):
        return str(error)
    return f"The network raised {type(error).__name__} when it was copied, traced or given changed images."


@dataclass
class Mapper:
    methods: dict[str, Method]
    # By method, why it has no maps.
    refusals: dict[str, str] = field(default_factory=dict)

    def maps(self, images: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        found, size = {}, chunk_size(images)
        parts = [slice(start, start + size) for start in range(0, len(images), size)]
        for name, method in self.methods.items():
            if name in self.refusals:
                continue
            try:
                maps = np.concatenate([method(images[part], decisions[part]) for part in parts])
                if not np.isfinite(maps).all():
                    raise NoMap("On this model it gives values that are not numbers.")
                found[name] = maps
            except (NoMap, *USER_FAULTS) as error:
                self.refusals[name] = reason_of(error)
        return found


def shapley_of_answers(model: MediaModel, regions: Regions, baseline: np.ndarray) -> Method:
    def score(decisions: np.ndarray, images: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return log_odds(model, images, decisions[owners])

    return lambda images, decisions: regions.shapley(partial(score, decisions), images, baseline)
