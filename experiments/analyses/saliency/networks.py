"""The methods for a PyTorch module."""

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
    specimen: HookedNetwork, regions: Regions, baseline: np.ndarray, steps: int
) -> tuple[Mapper, grad_cam.Layer | None]:
    """With the layer of Grad-CAM. Only a network that attends has an attention map."""
    mapper = Mapper(
        {
            INTEGRATED_GRADIENTS: partial(integrated_gradients, specimen, baseline, steps),
            LRP: partial(lrp.lrp, specimen),
            SHAPLEY: partial(shapley, specimen, regions, baseline),
        }
    )
    with suppress(*USER_FAULTS):
        if rollout.attention_of(specimen, specimen.inputs(specimen.example)):
            mapper.methods[ATTENTION] = partial(rollout.rollout, specimen)
    try:
        layer = grad_cam.choose_layer(specimen)
    except (NoMap, *USER_FAULTS) as error:
        mapper.refusals[GRAD_CAM] = reason_of(error)
        return mapper, None
    mapper.methods[GRAD_CAM] = partial(grad_cam.grad_cam, specimen, layer)
    return mapper, layer


def integrated_gradients(
    specimen: HookedNetwork, baseline: np.ndarray, steps: int, images: np.ndarray, decisions: np.ndarray
) -> np.ndarray:
    if not find_spec("captum"):
        raise NoMap("It needs Captum, which comes with the extra [torch].")
    from captum.attr import IntegratedGradients

    def log_odds(inputs: torch.Tensor, contrasts: torch.Tensor) -> torch.Tensor:
        return (specimen.with_gradient(specimen.logits(inputs)) * contrasts).sum(1)

    inputs = specimen.inputs(images)
    credit = IntegratedGradients(log_odds).attribute(
        inputs,
        specimen.inputs(baseline[None]),
        additional_forward_args=specimen.contrasts(inputs, decisions),
        n_steps=steps,
        internal_batch_size=max(len(images), chunk_size(images)),
    )
    return specimen.on_image(credit.to(inputs.dtype))


def shapley(
    specimen: HookedNetwork, regions: Regions, baseline: np.ndarray, images: np.ndarray, decisions: np.ndarray
) -> np.ndarray:
    contrasts = specimen.contrasts(specimen.inputs(images), decisions)

    def log_odds(changed: np.ndarray, owners: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return np.asarray((specimen.logits(specimen.inputs(changed)) * contrasts[owners]).sum(1))

    return regions.shapley(log_odds, images, baseline)
