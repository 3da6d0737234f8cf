"""A small convolutional network."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.data.media.rendering import Rendering
from auditfolio.experiments.models.media.model import batches
from auditfolio.experiments.models.media.trained import MediaFit, class_count

# Unless the study sets a size, images are shrunk until their longer side is this.
LONGEST_SIDE = 64
# The training images are held in memory, so a sample of them is used beyond this many bytes.
MAX_BYTES = 2**28
WIDTHS = (12, 24, 48, 48, 48, 48)
HIDDEN = 48
# Each layer halves the sides, until the shorter is at most this.
SMALLEST_MAP = 4
BATCH = 64
EPOCHS = 12
RATE = 4e-3
# So that a small set is learnt too, and a large one does not take hours.
FEWEST_STEPS = 300
MOST_STEPS = 3000


@dataclass(frozen=True)
class Logits:
    module: nn.Module

    def __call__(self, images: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return self.module(torch.as_tensor(images, dtype=torch.float32)).double().numpy()


def fit(dataset: Dataset, seed: int) -> MediaFit:
    """Fit the network to the training images, or to a sample that fits in MAX_BYTES.

    Unless the study sets a size, images are shrunk to at most LONGEST_SIDE. The best validation epoch is
    kept.
    """
    images = dataset.media
    assert isinstance(images, Images)
    shape = images.shape if images.size else _shrunk(images.shape)
    max_images = MAX_BYTES // (4 * math.prod(shape))
    train = dataset.train.at_most(max_images, seed)
    validation = dataset.validation.at_most(max_images // 4, seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        module = _layers(shape, class_count(dataset))
        # Convolutions and pooling are twice as fast so.
        module.to(memory_format=torch.channels_last)
        _learn(module, _tensors(images, train, shape), _tensors(images, validation, shape), shape)
    depth = sum(isinstance(layer, nn.Conv2d) for layer in module)
    description = f"{depth} convolutional layers, fitted to images of {shape.width} × {shape.height} pixels"
    if images.rendering.window != Rendering().window:
        description += ", with {:,g} as black and {:,g} as white".format(*images.rendering.window)
    if images.rendering.background != "ignored":
        description += f", on a {images.rendering.background} background"
    if len(train) < len(dataset.train):
        description += f" (a sample of {len(train):,})"
    return MediaFit(Logits(module), description, shape, module)


def _shrunk(shape: Shape) -> Shape:
    """Return `shape` scaled down so that its longer side is at most LONGEST_SIDE."""
    factor = min(1, LONGEST_SIDE / max(shape.height, shape.width))
    return Shape(shape.channels, *(max(1, round(side * factor)) for side in (shape.height, shape.width)))


def _layers(shape: Shape, classes: int) -> nn.Sequential:
    """Return the untrained network. To suit LRP, no module is used twice and each has a propagation rule."""
    layers: list[nn.Module] = []
    channels, height, width = shape
    for depth, filters in enumerate(WIDTHS):
        if depth > 1 and min(height, width) <= SMALLEST_MAP:
            break
        layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU()]
        channels = filters
        if min(height, width) > SMALLEST_MAP:
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
            height = math.ceil(height / 2)
            width = math.ceil(width / 2)
    head = (
        nn.Linear(channels * height * width, HIDDEN),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(HIDDEN, classes),
    )
    return nn.Sequential(*layers, nn.Flatten(), *head)


def _tensors(images: Images, rows: Rows, shape: Shape) -> tuple[torch.Tensor, ...]:
    """Return the rows' images, class indices and weights."""
    parts = images.read(rows.places, shape), rows.y.astype(np.int64), rows.design.relative.astype(np.float32)
    return tuple(map(torch.as_tensor, parts))


def _learn(
    module: nn.Sequential, train: tuple[torch.Tensor, ...], validation: tuple[torch.Tensor, ...], shape: Shape
) -> None:
    """Rescale `module` by `_standardise`, and train it in place on the weighted cross-entropy.

    `train` and `validation` each hold images, classes and row weights. It draws on PyTorch's global
    generator. The module is left in evaluation mode, with the weights of its best validation epoch.
    """

    def loss(rows: tuple[torch.Tensor, ...], which: torch.Tensor) -> torch.Tensor:
        x, y, weights = (part[which] for part in rows)
        return nn.functional.cross_entropy(module(x), y, reduction="none") @ weights

    _standardise(module, train[0][:512])
    steps_per_epoch = math.ceil(len(train[0]) / BATCH)
    epochs = math.ceil(np.clip(EPOCHS * steps_per_epoch, FEWEST_STEPS, MOST_STEPS) / steps_per_epoch)
    optimiser = torch.optim.AdamW(module.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=epochs * steps_per_epoch)
    lowest_loss = math.inf
    best = module.state_dict()
    for _ in range(epochs):
        module.train()
        for batch in torch.randperm(len(train[0])).split(BATCH):
            optimiser.zero_grad()
            (loss(train, batch) / len(batch)).backward()
            optimiser.step()
            schedule.step()
        module.eval()
        with torch.no_grad():
            validation_loss = sum(
                loss(validation, part).item() for part in batches(torch.arange(len(validation[0])), shape)
            )
        if validation_loss < lowest_loss:
            lowest_loss = validation_loss
            best = copy.deepcopy(module.state_dict())
    module.load_state_dict(best)
    module.zero_grad()


def _standardise(module: nn.Sequential, images: torch.Tensor) -> None:
    """Rescale the hidden layers in place, to outputs of mean 0 and a mean spread of 1 on `images`.

    This follows LSUV initialisation (Mishkin and Matas, 2016), and works whatever the pixels' range.
    """
    with torch.no_grad():
        for layer in module[:-1]:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                assert layer.bias is not None
                outputs = layer(images).transpose(0, 1).flatten(1)
                spread = outputs.std(1).mean().clamp(min=1e-6)
                layer.weight /= spread
                layer.bias.copy_((layer.bias - outputs.mean(1)) / spread)
            images = layer(images)
