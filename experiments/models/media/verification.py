"""Show that a Hugging Face model gets the inputs, and gives the scores, that its own library would."""

import numpy as np

from auditfolio.errors import UserError, quote_error
from auditfolio.experiments.adapters.huggingface import processing_error
from auditfolio.experiments.adapters.pipelines import pipeline_scores
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.data.media.pixels import as_rgb_bytes
from auditfolio.experiments.models.media.wrapper import SuppliedMedia
from auditfolio.experiments.user_code import USER_FAULTS

# A pipeline scores one input at a time, which is slow, so it is asked about this many.
PIPELINE_ROWS = 24
MAX_PROCESSING_ERROR = 0.02


def check_processor(supplied: SuppliedMedia, indices: np.ndarray) -> None:
    """Raise UserError unless the image processor only resizes, crops and scales the images of these rows."""
    assert isinstance(supplied.media, Images)
    images = [as_rgb_bytes(supplied.media.decoded(index)) for index in indices]
    if supplied.adapter.run(processing_error, images) > MAX_PROCESSING_ERROR:
        raise UserError(
            "its image processor does more than resize, crop and scale. Set image.size, and give it a "
            "preprocess that does the rest."
        )


def check_pipeline(supplied: SuppliedMedia, indices: np.ndarray, answer: np.ndarray, tolerance: float) -> str:
    """Raise UserError unless calling the pipeline gives the audit's `answer` for a sample of these rows.

    For texts, the sample includes the longest. An error in the pipeline also becomes a UserError. Returns a
    sentence for the model card.
    """
    media = supplied.media
    sample = np.random.default_rng(0).permutation(len(indices))[:PIPELINE_ROWS]
    if isinstance(media, Images):
        inputs: list[object] = [as_rgb_bytes(media.decoded(index)) for index in indices[sample]]
    else:
        # Settings of the tokenizer show most in the longest texts.
        longest = np.argsort(list(map(len, media.read(indices))))[-PIPELINE_ROWS // 3 :]
        sample = np.union1d(sample, longest)
        inputs = list(media.read(indices[sample]))
    try:
        own = supplied.adapter.run(pipeline_scores, inputs)
    except USER_FAULTS as error:
        raise UserError(f"calling the pipeline raised {quote_error(error)}.") from None
    own = supplied.as_probabilities(own.ravel() if own.shape[1] == 1 else own)
    if (difference := np.abs(own - answer[sample]).max()) > tolerance:
        raise UserError(
            "calling the pipeline gives other scores than its model and settings do, by up to "
            f"{difference:.2g}. Wrap it in a function that returns its scores, and name that under python."
        )
    return f"Calling the pipeline itself gave the same scores for a sample of {len(sample)} rows."
