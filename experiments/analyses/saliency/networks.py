"""The saliency methods for a PyTorch module."""

from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

from auditfolio.experiments.analyses.saliency import grad_cam, lrp, rollout
from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
from auditfolio.experiments.analyses.saliency.mapper import Mapper, NoMap, reason_of
from auditfolio.experiments.analyses.saliency.regions import Regions, chunk_size
from auditfolio.experiments.user_code import USER_FAULTS
from auditfolio.specs.analyses.saliency import ATTENTION, GRAD_CAM, INTEGRATED_GRADIENTS, LRP, SHAPLEY


def mapper_of(
    hooked: HookedNetwork, regions: Regions, baseline: np.ndarray, steps: int
) -> tuple[Mapper, grad_cam.Layer | None]:
    """Return the network's methods, and Grad-CAM's layer or None if none is suitable.

    Without a layer, Grad-CAM is among the mapper's refusals. Attention rollout is included only if attention
    is found in the network, and is otherwise left out with no refusal. The methods always include integrated
    gradients, LRP and Shapley values.
    """
    mapper = Mapper(
        {
            INTEGRATED_GRADIENTS: partial(integrated_gradients, hooked, baseline, steps),
            LRP: partial(lrp.lrp, hooked),
            SHAPLEY: partial(shapley, hooked, regions, baseline),
        }
    )
    with suppress(*USER_FAULTS):
        if rollout.attention_of(hooked, hooked.inputs(hooked.example)):
            mapper.methods[ATTENTION] = partial(rollout.rollout, hooked)
    try:
        layer = grad_cam.choose_layer(hooked)
    except (NoMap, *USER_FAULTS) as error:
        mapper.refusals[GRAD_CAM] = reason_of(error)
        return mapper, None
    mapper.methods[GRAD_CAM] = partial(grad_cam.grad_cam, hooked, layer)
    return mapper, layer


def integrated_gradients(
    hooked: HookedNetwork, baseline: np.ndarray, steps: int, images: np.ndarray, decisions: np.ndarray
) -> np.ndarray:
    """Return N × H × W integrated gradients of the decisions' log-odds. Raises NoMap without Captum.

    They are signed, and follow `steps` steps from the single image `baseline`. NoMap is also raised if the
    network gives no gradient, or the map cannot be laid on the image.
    """
    if not find_spec("captum"):
        raise NoMap("It needs Captum, which comes with the extra [torch].")
    from captum.attr import IntegratedGradients

    def log_odds(inputs: torch.Tensor, contrasts: torch.Tensor) -> torch.Tensor:
        return (hooked.with_gradient(hooked.fast_logits(inputs)) * contrasts).sum(1)

    inputs = hooked.inputs(images)
    attributions = IntegratedGradients(log_odds).attribute(
        inputs,
        hooked.inputs(baseline[None]),
        additional_forward_args=hooked.contrasts(inputs, decisions),
        n_steps=steps,
        internal_batch_size=max(len(images), chunk_size(images)),
    )
    return hooked.on_image(attributions.to(inputs.dtype))


def shapley(
    hooked: HookedNetwork, regions: Regions, baseline: np.ndarray, images: np.ndarray, decisions: np.ndarray
) -> np.ndarray:
    """Return N × H × W Shapley values of the regions for the decisions' log-odds."""
    contrasts = hooked.contrasts(hooked.inputs(images), decisions)

    def log_odds(changed: np.ndarray, image_indices: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return np.asarray((hooked.fast_logits(hooked.inputs(changed)) * contrasts[image_indices]).sum(1))

    return regions.shapley(log_odds, images, baseline)
