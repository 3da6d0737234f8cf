"""The fast copy of a large network, which screens, and whose doubtful decisions the network confirms."""

import numpy as np
import pytest
import torch
from scipy.special import logit, softmax
from torch import nn

from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media import fast_copy
from auditfolio.experiments.models.media.model import Predictions
from auditfolio.experiments.models.media.network import Network
from auditfolio.experiments.models.media.screening import Screen

SHAPE = Shape(1, 8, 8)
IMAGES = np.random.default_rng(0).random((3000, *SHAPE), np.float32)
BFLOAT16 = fast_copy.Format(fast_copy.CPU, torch.bfloat16)


@pytest.fixture(autouse=True)
def any_network_is_large(monkeypatch):
    monkeypatch.setattr(fast_copy, "MIN_WEIGHTS", 10)
    monkeypatch.setattr(fast_copy, "formats", lambda: iter([BFLOAT16]))
    torch.manual_seed(0)


def normalisation(channels):
    layer = nn.BatchNorm2d(channels)
    layer.running_mean.normal_(std=0.2)
    layer.running_var.uniform_(0.5, 2)
    return layer


class Convolutional(nn.Module):
    """Its logits are centred on the images, so that many decisions are close."""

    def __init__(self, classes=2, has_skip=False):
        super().__init__()
        self.convolution = nn.Conv2d(1, 8, 3)
        self.norm = normalisation(8)
        self.head = nn.Linear(8 * 36, classes)
        self.has_skip = has_skip
        with torch.no_grad():
            self.head.weight *= 10
            self.head.bias -= self.eval()(torch.tensor(IMAGES)).mean(0)

    def forward(self, images):
        convolved = self.convolution(images)
        features = self.norm(convolved).relu()
        return self.head((features + convolved if self.has_skip else features).flatten(1))


class Cancelling(nn.Module):
    """Its logit is a small difference of large numbers, which bfloat16 cannot hold."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(64, 2)
        self.layer.weight.data = torch.stack([torch.full((64,), 1000.0), torch.full((64,), 1000.2)])

    def forward(self, images):
        both = self.layer(images.flatten(1))
        return both[:, 1] - both[:, 0]


def decode(logits):
    probabilities = softmax(logits, axis=1)
    return Predictions(probabilities, probabilities.argmax(1))


def screen_of(module, classes=2):
    """Return the screen, a function that calls the module itself, and a list of the sizes of those calls."""
    network = Network(module.eval(), lambda images: images, tuple(range(classes)))
    asked = []

    def judge(images):
        asked.append(len(images))
        with torch.no_grad():
            return decode(network.logits(torch.tensor(images)).double().numpy())

    screen = Screen.of(network, decode, SHAPE, IMAGES[:24], judge(IMAGES[:24]))
    asked.clear()
    return screen, judge, asked


def precision_of(screen):
    return next(screen.copy.network.module.parameters()).dtype


@pytest.mark.parametrize("classes", [2, 5])
def test_confirmed_decisions_are_the_networks_own_though_the_copys_are_not(classes):
    module = Convolutional(classes)
    screen, judge, asked = screen_of(module, classes)
    own = module(torch.tensor(IMAGES)).argmax(1).numpy()
    assert precision_of(screen) == torch.bfloat16
    assert (screen.predict(IMAGES, judge).decisions != own).any()
    confirmed = [screen.confirmed(batch, judge).decisions for batch in np.split(IMAGES, 30)]
    assert (np.concatenate(confirmed) == own).all()
    assert 0 < sum(asked) < len(IMAGES) / 4


def test_the_error_on_other_images_stays_within_the_bound():
    screen, judge, _ = screen_of(Convolutional())
    errors = logit(screen.predict(IMAGES, judge).chances[:, 1]) - logit(judge(IMAGES).chances[:, 1])
    assert 0 < np.abs(errors).max() < screen.copy.bound


def test_a_copy_that_exceeds_its_bound_is_not_trusted_for_any_input():
    module = Convolutional()
    screen, judge, _ = screen_of(module)
    screen.copy.network.module.head.bias[0] += 1
    assert (screen.confirmed(IMAGES, judge).decisions == module(torch.tensor(IMAGES)).argmax(1).numpy()).all()


def test_a_network_that_bfloat16_cannot_hold_is_not_copied():
    assert screen_of(Cancelling())[0] is None


def test_a_format_that_fails_is_passed_over(monkeypatch):
    # This device holds no data, so its output cannot be brought back.
    unusable = fast_copy.Format(torch.device("meta"), torch.float32)
    monkeypatch.setattr(fast_copy, "formats", lambda: iter([unusable, BFLOAT16]))
    screen, _, _ = screen_of(Convolutional())
    assert precision_of(screen) == torch.bfloat16


def test_a_module_that_gives_probabilities_is_not_rounded():
    network = Network(nn.Sequential(Convolutional(), nn.Softmax(1)).eval(), lambda x: x, (0, 1), True)
    assert fast_copy.fast_copy(network, torch.tensor(IMAGES[:2]), lambda _: [0.0], spread=1) is None


def test_the_model_itself_answers_if_the_copy_runs_out_of_memory():
    def exhaust(*_):
        raise torch.OutOfMemoryError

    screen, judge, _ = screen_of(Convolutional())
    screen.copy.network.module.register_forward_pre_hook(exhaust)
    for predict in (screen.predict, screen.confirmed):
        assert (predict(IMAGES, judge).chances == judge(IMAGES).chances).all()


def test_a_small_network_is_not_copied(monkeypatch):
    monkeypatch.setattr(fast_copy, "MIN_WEIGHTS", 10**6)
    assert screen_of(Convolutional())[0] is None


@pytest.mark.parametrize("has_skip", [False, True])
def test_batch_normalisation_is_folded_only_where_that_changes_nothing(has_skip, monkeypatch):
    monkeypatch.setattr(fast_copy, "formats", lambda: iter([fast_copy.Format(fast_copy.CPU, torch.float32)]))
    module = Convolutional(has_skip=has_skip)
    images = torch.tensor(IMAGES[:50])
    before = module(images)
    copy = screen_of(module)[0].copy.network
    assert isinstance(copy.module.norm, nn.BatchNorm2d if has_skip else nn.Identity)
    assert torch.allclose(copy.logits(images), before, atol=1e-4)
    assert isinstance(module.norm, nn.BatchNorm2d)
    assert torch.equal(module(images), before)
