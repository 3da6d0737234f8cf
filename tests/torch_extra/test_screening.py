"""Reduced precision, in which a search may screen but not confirm."""

import torch
from torch import nn

from auditfolio.experiments.models.media import precision
from auditfolio.experiments.models.media.network import Network

IMAGES = torch.rand(4, 1, 8, 8, generator=torch.Generator().manual_seed(0))


class Cancelling(nn.Module):
    """Its logit is a small difference of large numbers, which bfloat16 cannot hold."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(64, 2)
        self.layer.weight.data = torch.stack([torch.full((64,), 1000.0), torch.full((64,), 1000.5)])

    def forward(self, images):
        both = self.layer(images.flatten(1))
        return both[:, 1] - both[:, 0]


def screened_type(module):
    network = Network(module.eval(), lambda images: images, (0, 1))
    with precision.screening_precision(network, IMAGES):
        return network.logits(IMAGES).dtype


def test_only_a_large_network_that_tolerates_it_is_screened_in_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    plain = nn.Sequential(nn.Flatten(), nn.Linear(64, 2))
    assert screened_type(plain) == torch.float32
    monkeypatch.setattr(precision, "MIN_WEIGHTS", 10)
    assert screened_type(plain) == torch.bfloat16
    assert screened_type(Cancelling()) == torch.float32
    assert plain(IMAGES).dtype == torch.float32
