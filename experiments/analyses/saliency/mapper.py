"""Run every saliency method on the same images. One that fails records its reason, and the rest go on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from auditfolio.experiments.analyses.saliency.regions import Regions, chunk_size
from auditfolio.experiments.models.media.model import MediaModel
from auditfolio.experiments.user_code import USER_FAULTS

# From images and their decisions to N × H × W, positive where a pixel speaks for the decision.
Method = Callable[[np.ndarray, np.ndarray], np.ndarray]


class NoMap(Exception):
    """Raised when a method cannot give a map. The message is a sentence for the site."""


def reason_of(error: BaseException) -> str:
    """Return a publishable sentence on why a method failed.

    Only NoMap's own message is quoted, since another error's could contain pixels or a path. Any other error
    is named by its type alone.
    """
    if isinstance(error, NoMap):
        return str(error)
    return f"The network raised {type(error).__name__} when it was copied, traced or given changed images."


@dataclass
class Mapper:
    """The saliency methods for one model, by name."""

    methods: dict[str, Method]
    # By method, why it has no maps.
    refusals: dict[str, str] = field(default_factory=dict)

    def maps(self, images: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        """Return each method's N × H × W maps.

        A method that fails, or gives a value that is not finite, is left out and added to `refusals`. It is
        skipped from then on.
        """
        results = {}
        size = chunk_size(images)
        parts = [slice(start, start + size) for start in range(0, len(images), size)]
        for name, method in self.methods.items():
            if name in self.refusals:
                continue
            try:
                maps = np.concatenate([method(images[part], decisions[part]) for part in parts])
                if not np.isfinite(maps).all():
                    raise NoMap("On this model it gives values that are not numbers.")
                results[name] = maps
            except (NoMap, *USER_FAULTS) as error:
                self.refusals[name] = reason_of(error)
        return results


def black_box_shapley(model: MediaModel, regions: Regions, baseline: np.ndarray) -> Method:
    """Return the Shapley method for a black-box model, which uses only its probabilities."""

    def score(decisions: np.ndarray, images: np.ndarray, image_indices: np.ndarray) -> np.ndarray:
        return model.judge(images).log_odds_of(decisions[image_indices])

    return lambda images, decisions: regions.shapley(partial(score, decisions), images, baseline)
