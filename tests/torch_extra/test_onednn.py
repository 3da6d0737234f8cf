"""The rerouted layers, against the module called directly."""

import pytest
import torch
from torch import nn

from auditfolio.experiments.adapters.pytorch import forward

POINTWISE = [{}, {"stride": 2}, {"padding": 1}, {"padding": "same"}, {"groups": 2}, {"bias": False}]


def assert_same_as_direct(module, inputs):
    inputs.requires_grad_()
    ours, own = forward(module, inputs), module(inputs)
    assert torch.allclose(ours, own, atol=1e-5)
    gradients = (torch.autograd.grad(each.square().sum(), inputs)[0] for each in (ours, own))
    assert torch.allclose(*gradients, atol=1e-4)


@pytest.mark.parametrize("options", POINTWISE)
def test_a_pointwise_convolution_keeps_its_output_and_gradient(options):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.Conv2d(4, 6, 1, **options), nn.Flatten())
    assert_same_as_direct(module, torch.rand(5, 1, 8, 8))


@pytest.mark.parametrize("shape", [(3, 400), (100, 400), (2, 50, 400), (2, 8, 8, 400)])
@pytest.mark.parametrize("bias", [True, False])
def test_a_linear_layer_keeps_its_output_and_gradient(shape, bias):
    torch.manual_seed(0)
    assert_same_as_direct(nn.Sequential(nn.Linear(400, 300, bias), nn.Flatten()), torch.rand(shape))


def test_the_module_is_left_as_it_was_even_if_it_raises():
    module = nn.Sequential(nn.Conv2d(1, 4, 1), nn.Linear(400, 300))
    with pytest.raises(RuntimeError):
        forward(module, torch.rand(2, 1, 8, 8))
    assert module[0].dilation == (1, 1)
    assert "forward" not in vars(module[1])


# Each of these is deprecated in some version of PyTorch, and users still have such models.
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "convert",
    [
        lambda module, _: torch.jit.script(module),
        lambda module, inputs: torch.export.export(module, (inputs,)).module(),
        lambda module, _: torch.compile(module, backend="eager"),
        lambda module, _: nn.Sequential(nn.utils.parametrizations.weight_norm(module[0])),
    ],
)
def test_converted_modules_keep_their_output(convert):
    inputs = torch.rand(100, 400)
    module = convert(nn.Sequential(nn.Linear(400, 300)), inputs)
    for _ in range(2):
        assert torch.allclose(forward(module, inputs), module(inputs), atol=1e-5)
