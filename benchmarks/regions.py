"""The time of the image search's swaps, beside the same flips from Captum. Needs the extra [torch]."""

import copy
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from captum.attr import FeatureAblation

from auditfolio.experiments.analyses.shortcuts_image.boxes import windows
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.models.media.trained import Trained
from auditfolio.experiments.models.trained.cnn import Logits
from benchmarks.validation.shortcuts_image import DECIDING, drawn, trained

REPEATS = 7


def timed(work: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """The least CPU time of several runs, and the result."""
    seconds = []
    for _ in range(REPEATS):
        start, result = time.process_time(), work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def main() -> None:
    torch.set_num_threads(1)
    audit = trained(drawn(DECIDING, False, 0)[0], 0)
    (scored,) = audit.models.values()
    model, rows = scored.media, np.arange(len(audit.dataset.test))
    assert model and model.shape
    audited = AuditedImages(model, model.shape, audit.dataset.test, scored.decisions.astype(int))
    donors = audited.donors(rows, rows, np.random.default_rng(0))
    masks = [cell.mask(model.shape) for cell in windows(model.shape, 1)]
    cells = torch.as_tensor(np.argmax(masks, axis=0))[None, None]
    assert isinstance(model, Trained)
    # Captum gets the network as PyTorch lays it out by default.
    module = copy.deepcopy(model.fit.module).to(memory_format=torch.contiguous_format)
    plain = replace(model, fit=replace(model.fit, logits=Logits(module)))
    ablation = FeatureAblation(lambda images: torch.as_tensor(plain.judge(images.numpy()).decisions).float())

    def captum(together: int) -> np.ndarray:
        images, others = (torch.as_tensor(audited.read(each)) for each in (rows, donors))
        changes = ablation.attribute(images, others, feature_mask=cells, perturbations_per_eval=together)
        return np.array([changes.numpy()[:, 0, mask][:, 0] != 0 for mask in masks])

    ours, flips = timed(lambda: np.array([each.flips for each in audited.swap("swaps", rows, donors, masks)]))
    stock, same = min((timed(partial(captum, n)) for n in (1, 4)), key=lambda run: run[0])
    print("| Swaps | Ours, s | Captum, s | Ratio | Flips that agree |\n|---|---|---|---|---|")
    print(
        f"| {flips.size:,} | {ours:.3f} | {stock:.3f} | {stock / ours:.1f}× | {(flips == same).mean():.2%} |"
    )


if __name__ == "__main__":
    main()
