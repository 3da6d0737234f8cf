"""Each method against a known answer and against Captum, and the networks that trip such methods."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from captum import attr
from media import artifact_of, blobs, media_audit
from torch import nn

from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
from auditfolio.experiments.analyses.saliency.networks import mapper_of
from auditfolio.experiments.analyses.saliency.regions import Regions
from auditfolio.experiments.models.media.network import Network
from benchmarks.images import Small, captum_calls
from support import supplied

IMAGES = np.random.default_rng(0).random((3, 3, 16, 16), np.float32)
# Near an even baseline, pooling is all but tied, and rounding would pick the winner.
BASELINE = np.random.default_rng(1).random((3, 16, 16), np.float32)
REGIONS = Regions.grid(16, 16, 4, 1, np.random.default_rng(0))
GRADIENTS = ("grad_cam", "integrated_gradients", "lrp")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def explained(module, images=IMAGES, prepare=torch.as_tensor, gives_probabilities=False):
    """The maps for the second class, the reasons for any that are missing, and Grad-CAM's layer."""
    hooked = HookedNetwork(Network(module.eval(), prepare, (0, 1), gives_probabilities), images[:1])
    mapper, layer = mapper_of(hooked, REGIONS, BASELINE, 32)
    return mapper.maps(images, np.ones(len(images), int)), mapper.refusals, layer


def assert_close(ours, expected):
    expected = expected.detach().numpy() if isinstance(expected, torch.Tensor) else expected
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(ours, expected, atol=2e-3 * np.abs(expected).max())


def corner_reader(side=16, sign=1.0):
    """Its log-odds are the sum of the top left 4 × 4 pixels, averaged over the channels."""
    module = nn.Sequential(nn.Conv2d(3, 1, 1), nn.ReLU(), nn.Flatten(), nn.Linear(side**2, 1, bias=False))
    with torch.no_grad():
        module[0].weight.fill_(sign / 3)
        module[0].bias.fill_(sign < 0)
        module[3].weight.zero_().view(side, side)[:4, :4] = 1
    return module


class Residual(nn.Module):
    """One ReLU, in place, serves twice. With no biases, relevance is conserved."""

    def __init__(self):
        super().__init__()
        self.first, self.second = (nn.Conv2d(inputs, 4, 3, padding=1, bias=False) for inputs in (3, 4))
        self.norm, self.relu, self.drop = nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout()
        self.last = nn.Linear(4 * 16 * 16, 1, bias=False)

    def forward(self, x):
        x = self.relu(self.first(x))
        y = self.norm(self.second(x))
        y += x
        return self.last(self.drop(self.relu(y).view(len(x), -1)))


def tiny_vit(attention="sdpa"):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.ViTConfig(
        image_size=16, patch_size=4, initializer_range=0.3, attn_implementation=attention, **sizes
    )
    return transformers.ViTForImageClassification(config).eval()


def test_each_method_gives_the_known_answer():
    maps, _, _ = explained(corner_reader())
    grey, corner = IMAGES.mean(1), np.pad(np.ones((4, 4)), (0, 12))
    assert_close(maps["grad_cam"], grey * corner.mean())
    assert_close(maps["integrated_gradients"], (grey - BASELINE.mean(0)) * corner)
    assert_close(maps["lrp"], grey * corner)
    assert_close(maps["shapley"], ((grey - BASELINE.mean(0)) * corner).sum((1, 2), keepdims=True) * corner)


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh])
def test_each_method_agrees_with_captum(activation):
    module = Small(3, 16)
    module.features[1] = activation()
    maps, _, layer = explained(module)
    assert layer.name == "features.7"
    for name, call in captum_calls(module, layer.name, IMAGES, BASELINE, REGIONS, 32).items():
        assert_close(maps[name], call().sum(1))


def test_a_residual_network_with_a_reused_relu_is_explained_and_left_as_it_was():
    module = Residual().eval()
    before = copy.deepcopy(module.state_dict())
    maps, refusals, _ = explained(module)
    HookedNetwork(Network(module, torch.as_tensor, (0, 1)), IMAGES[:1]).randomise(0)
    assert not refusals
    assert_close(maps["lrp"].sum((1, 2)), module(torch.tensor(IMAGES))[:, 0])
    assert all(torch.equal(value, before[name]) for name, value in module.state_dict().items())
    assert all(weight.requires_grad and weight.grad is None for weight in module.parameters())
    assert not any(part._forward_hooks or part._backward_hooks for part in module.modules())


def test_lrp_shares_a_skip_connection_by_what_each_branch_adds():
    class Skip(nn.Module):
        def forward(self, x):
            return x[:, 0, 0, 0] + 3 * x[:, 0, 5, 5].relu()

    expected = np.zeros((3, 16, 16))
    expected[:, 0, 0], expected[:, 5, 5] = IMAGES[:, 0, 0, 0], 3 * IMAGES[:, 0, 5, 5]
    assert_close(explained(Skip())[0]["lrp"], expected)


def test_lrp_refuses_a_gate_that_is_no_module():
    class Gated(Small):
        def forward(self, x):
            return super().forward(x * x.mean((2, 3), keepdim=True))

    maps, refusals, _ = explained(Gated(3, 16))
    assert list(refusals) == ["lrp"] and "product" in refusals["lrp"] and len(maps) == 3


def test_a_closing_sigmoid_changes_no_map():
    module = Small(3, 16)
    maps = explained(nn.Sequential(module, nn.Sigmoid()), gives_probabilities=True)[0]
    for name, call in captum_calls(module, "features.7", IMAGES, BASELINE, REGIONS, 32).items():
        assert_close(maps[name], call().sum(1))


def test_torchscript_loses_only_grad_cam():
    module = Small(3, 16).eval()
    maps, refusals, _ = explained(torch.jit.script(module))
    assert list(refusals) == ["grad_cam"] and "TorchScript" in refusals["grad_cam"]
    calls = captum_calls(module, "features.7", IMAGES, BASELINE, REGIONS, 32)
    for name in maps:
        assert_close(maps[name], calls[name]().sum(1))


def test_maps_are_laid_back_through_a_crop():
    maps, _, _ = explained(corner_reader(8), prepare=lambda x: (2 * x + 1)[..., 8:, 8:])
    expected = np.zeros((3, 16, 16))
    expected[:, 8:12, 8:12] = 2 * (IMAGES - BASELINE).mean(1)[:, 8:12, 8:12]
    assert_close(maps["integrated_gradients"], expected)
    assert not maps["grad_cam"][:, :8].any() and maps["grad_cam"][:, 8:, 8:].all()


def test_a_preprocess_with_no_gradient_serves_unless_it_moves_pixels():
    maps, _, _ = explained(corner_reader(), prepare=lambda x: torch.tensor(x.numpy() * 2))
    assert_close(maps["lrp"], 2 * IMAGES.mean(1) * np.pad(np.ones((4, 4)), (0, 12)))
    maps, refusals, _ = explained(corner_reader(8), prepare=lambda x: torch.tensor(x.numpy()[..., 8:, 8:]))
    assert list(maps) == ["shapley"] and all("preprocess" in refusals[name] for name in GRADIENTS)


def test_a_network_without_gradients_keeps_its_shapley_values():
    class Sealed(Small):
        forward = torch.no_grad()(Small.forward)

    maps, refusals, _ = explained(Sealed(3, 16))
    assert list(maps) == ["shapley"] and all("no gradient" in refusals[name] for name in GRADIENTS)


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_a_vision_transformer_has_grad_cam_and_rollout(attention):
    module, x = tiny_vit(attention), torch.tensor(IMAGES)
    maps, refusals, layer = explained(module)
    assert list(refusals) == ["lrp"] and layer.name.endswith("1.layernorm_before")

    def enlarged(patches):
        return nn.functional.interpolate(patches.reshape(3, 1, 4, 4), 16, mode="bilinear")[:, 0]

    def log_odds(x):
        return module(x).logits.diff()[:, 0]

    tokens = module.get_submodule(layer.name)
    values = attr.LayerActivation(log_odds, tokens).attribute(x)[:, 1:]
    slopes = attr.LayerGradientXActivation(log_odds, tokens, multiply_by_inputs=False).attribute(x)[:, 1:]
    assert_close(maps["grad_cam"], enlarged((values * slopes.mean(1, keepdim=True)).sum(2).relu()))
    module.set_attn_implementation("eager")
    first, second = (
        (each.mean(1) + torch.eye(17)) / 2 for each in module(x, output_attentions=True).attentions
    )
    assert_close(maps["attention"], enlarged((second @ first)[:, 0, 1:]))


def test_even_attention_in_pytorchs_own_transformer_gives_an_even_map():
    class Own(nn.Module):
        def __init__(self):
            super().__init__()
            self.patches, self.last = nn.Conv2d(3, 8, 4, 4), nn.Linear(8, 2)
            self.block = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
            nn.init.zeros_(self.block.self_attn.in_proj_weight)

        def forward(self, x):
            return self.last(self.block(self.patches(x).flatten(2).mT).mean(1))

    assert_close(explained(Own())[0]["attention"], np.full((3, 16, 16), 1 / 16))


def test_an_audit_credits_a_black_mark_and_marks_a_map_that_ignores_the_weights():
    table = blobs(120)
    images = np.array(list(table.image))
    images[table.y == 1, :4, :4] = 0
    module = nn.Sequential(corner_reader(sign=-1), nn.Linear(1, 1))
    with torch.no_grad():
        module[1].weight.fill_(1)
        module[1].bias.fill_(-13)
    table = pd.DataFrame({"image": list(images), "y": table.y})
    artifact = artifact_of(media_audit(table, supplied(module)), "saliency")
    found = {(finding.metric, finding.at): finding.verdict for finding in artifact.findings}
    assert found["deletion", "integrated_gradients"] == found["deletion", "shapley"] == "passed"
    assert found["randomisation", "integrated_gradients"] == "passed"
    # With one channel, Grad-CAM is that channel, whatever the weights after it.
    assert found["randomisation", "grad_cam"] != "passed"


def test_a_deep_network_does_not_overflow_when_it_is_randomised():
    blocks = [nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)) for _ in range(40)]
    for _, norm in blocks:
        norm.running_var.fill_(1e-4)
    module = nn.Sequential(*blocks, nn.Flatten(), nn.Linear(768, 2)).eval()
    hooked = HookedNetwork(Network(module, torch.as_tensor, (0, 1)), IMAGES[:1])
    hooked.randomise(0)
    assert hooked.logits(hooked.inputs(IMAGES)).abs().max() < 1e3
