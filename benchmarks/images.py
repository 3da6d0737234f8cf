"""How many times faster the heat maps are than the same maps from plain Captum calls, in CPU time.

Needs the extra [torch]. Run `python -m benchmarks.images`.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from captum import attr
from torch import nn

from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
from auditfolio.experiments.analyses.saliency.networks import mapper_of
from auditfolio.experiments.analyses.saliency.plan import plan_for
from auditfolio.experiments.analyses.saliency.regions import Regions
from auditfolio.experiments.models.media.network import Network
from auditfolio.specs.analyses.saliency import GRAD_CAM, INTEGRATED_GRADIENTS, LRP, SHAPLEY
from auditfolio.specs.settings import Effort

# The two sides' maps may differ by this share of their size.
TOLERANCE = 0.01
RUNS = 2


class Small(nn.Module):
    """Like the network that an audit trains, and of layers that Captum's LRP takes. It gives log-odds."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in ((channels, 12), (12, 24), (24, 48)):
            layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        self.features = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Linear(48 * (side // 8) ** 2, 48), nn.ReLU(), nn.Linear(48, 1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(images).flatten(1))


def captum_calls(
    module: nn.Module, layer: str, images: np.ndarray, baseline: np.ndarray, regions: Regions, steps: int
) -> dict[str, Callable[[], torch.Tensor]]:
    """Each gives N × 1 or C × H × W for a module with one output, and sums over channels to our map."""
    x, start = torch.tensor(images), torch.tensor(baseline[None])

    def grad_cam() -> torch.Tensor:
        coarse = attr.LayerGradCam(module, module.get_submodule(layer)).attribute(
            x, 0, relu_attributions=True
        )
        return attr.LayerAttribution.interpolate(coarse, x.shape[2:], "bilinear")

    def shapley() -> torch.Tensor:
        sampler, mask = attr.ShapleyValueSampling(module), torch.tensor(regions.labels)[None, None]
        # The same orders, or the two would agree only on average.
        sampler.permutation_generator = lambda *_: iter(regions.positions.argsort(1).tolist())
        return sampler.attribute(x, start, 0, feature_mask=mask, n_samples=len(regions.positions))[:, :1]

    return {
        GRAD_CAM: grad_cam,
        INTEGRATED_GRADIENTS: lambda: attr.IntegratedGradients(module).attribute(x, start, 0, n_steps=steps),
        LRP: lambda: attr.LRP(module).attribute(x.clone().requires_grad_(), 0),
        SHAPLEY: shapley,
    }


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The least of a few runs, which leaves out what the first one loads."""
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def saliency(channels: int, side: int, count: int) -> float:
    """Prints a row for each method and one for all, whose ratio it returns. Raises if the maps disagree."""
    torch.manual_seed(0)
    module, rng = Small(channels, side).eval(), np.random.default_rng(0)
    images, decisions = rng.random((count, channels, side, side), np.float32), np.ones(count, int)
    baseline, network = images.mean(0), Network(module, torch.as_tensor, (0, 1))
    plan = plan_for(HookedNetwork(network, images[:1]).flops, side**2, Effort())
    regions = Regions.grid(side, side, plan.side, plan.orders, rng)
    (mapper, layer), setting_up = _timed(
        lambda: mapper_of(HookedNetwork(network, images[:1]), regions, baseline, plan.steps)
    )
    assert layer
    methods, times = mapper.methods, {}
    for name, call in captum_calls(module, layer.name, images, baseline, regions, plan.steps).items():
        mapper.methods = {name: methods[name]}
        (ours, our_time), (stock, stock_time) = _timed(partial(mapper.maps, images, decisions)), _timed(call)
        stock = stock.detach().sum(1).numpy()
        if (gap := np.linalg.norm(ours[name] - stock) / np.linalg.norm(stock)) > TOLERANCE:
            raise AssertionError(f"{name} differs from Captum's by {gap:.1%}")
        times[name] = our_time, stock_time, gap
    our_times, stock_times, gaps = zip(*times.values(), strict=True)
    times["all, with setting up"] = sum(our_times) + setting_up, sum(stock_times), max(gaps)
    for name, (our_time, stock_time, gap) in times.items():
        print(
            f"| {count} of {channels} × {side} × {side} | {name} | {our_time:.2f} | {stock_time:.2f} | "
            f"{stock_time / our_time:.1f}× | {gap:.0e} |",
            flush=True,
        )
    return stock_time / our_time


def main() -> None:
    torch.set_num_threads(1)
    print("| Images | Method | Ours, s | Captum, s | Ratio | Difference |\n|---|---|---|---|---|---|")
    saliency(1, 28, 120)
    saliency(3, 64, 30)


if __name__ == "__main__":
    main()
