"""Make each picture, and hold it against real images."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from auditfolio.experiments.analyses.feature_visualisation.layers import Layer, activations, choose_layers
from auditfolio.experiments.analyses.feature_visualisation.optimise import ActivationMaximiser
from auditfolio.experiments.analyses.feature_visualisation.units import Unit, tally
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.models.media.ascent import log_odds, operations
from auditfolio.experiments.models.media.model import MediaModel, batches
from auditfolio.experiments.models.media.network import Network
from auditfolio.experiments.privacy.pictures import png
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.specs.analyses.feature_visualisation import (
    WEAK,
    OfDecision,
    OfUnit,
    VisualisationSettings,
)

# Of all the steps for one picture, and of one pass over the real images.
MAX_OPERATIONS, MAX_REAL_OPERATIONS = 4e11, 1e11
FEWEST_STEPS, MOST_STEPS = 48, 160
FEWEST_IMAGES, MOST_IMAGES = 40, 500
# Units of a layer, and decisions: of a network that affords the most steps, and of a costlier one.
SHOWN, SHOWN_IF_COSTLY = (6, 12), (3, 3)
# A picture that beats a smaller share of the real images is weak.
STRONG = 0.9

Pictured = tuple[Finding[Any], str]


def visualise(context: Context[VisualisationSettings], model: MediaModel, network: Network) -> Result:
    media, shape = context.dataset.media, model.shape
    assert shape and isinstance(media, Images)
    cost = operations(network, shape)
    steps = int(np.clip(MAX_OPERATIONS / cost, FEWEST_STEPS, MOST_STEPS))
    count = int(np.clip(MAX_REAL_OPERATIONS / cost, FEWEST_IMAGES, MOST_IMAGES))
    most_units, most_decisions = SHOWN if steps == MOST_STEPS else SHOWN_IF_COSTLY
    rows = context.sample(min(count, context.settings.effort.rows))
    studio = FeatureVisualiser(
        model, network, rows, ActivationMaximiser(shape, media.shape.channels == 1, steps, context.rng())
    )
    every = _commonest_first(context, network)
    decisions = sorted([each for each in every if _may_show(context, each)][:most_decisions])
    names = context.dataset.outcome.levels if context.dataset.task == "multiclass" else ("no", "yes")
    made = list(studio.of_decisions(decisions, names)) if decisions else []
    weighed = every[: SHOWN[1]]
    for layer, sums in tally(network, choose_layers(network, shape), weighed, studio.real()).items():
        if units := sums.leading(most_units):
            made += studio.of_units(layer, units, names)
    if not made:
        raise NotApplicable("No layer can be read, and no class has enough people to be pictured.")
    findings = [finding for finding, _ in made]
    pictures = [{"group": item.group, "at": item.at, "png": picture} for item, picture in made]
    return Result(findings, {"pictures": pictures, "steps": steps, "not_shown": len(every) - len(decisions)})


def _commonest_first(context: Context[VisualisationSettings], network: Network) -> list[int]:
    count = len(context.dataset.outcome.levels) if context.dataset.task == "multiclass" else 2
    given = np.bincount(context.model.decisions.astype(int), minlength=count)
    return sorted(set(network.classes) & set(range(count)), key=lambda each: (-given[each], each))


def _may_show(context: Context[VisualisationSettings], decision: int) -> bool:
    """The picture of a class of few people can resemble one of them."""
    dataset = context.dataset
    if context.settings.publish.rows:
        return True
    if dataset.task == "no_outcome":
        return dataset.test.design[context.model.decisions == decision].head_count >= COMPOSITE_OF
    rows = Rows.joined(dataset.train, dataset.validation, dataset.test)
    return len(np.unique(rows.people[rows.labelled & (rows.y == decision)])) >= COMPOSITE_OF


@dataclass(frozen=True)
class FeatureVisualiser:
    model: MediaModel
    network: Network
    rows: Rows
    painter: ActivationMaximiser

    def real(self) -> Iterator[np.ndarray]:
        return (self.model.read(places) for places in batches(self.rows.places, self.model.shape))

    def of_decisions(self, decisions: list[int], names: tuple[str, ...]) -> Iterator[Pictured]:
        def lead(images: torch.Tensor) -> torch.Tensor:
            return log_odds(self.network, self.network.logits(images), np.array(decisions))

        shape = self.painter.shape
        pictures = self.painter.paint(lead, [(0, 0, shape.width, shape.height)] * len(decisions))
        with torch.no_grad():
            logits = torch.cat([self.network.logits(torch.tensor(batch)) for batch in self.real()])
            reached = lead(pictures).tolist()
        given = self.model.judge(pictures.numpy()).decisions
        for decision, picture, value, decided in zip(decisions, pictures, reached, given, strict=True):
            real = log_odds(self.network, logits, np.full(len(logits), decision)).numpy()
            detail = OfDecision(deviations=self._deviations(value, real), is_given=bool(decided == decision))
            finding = self._compared("decision_activation", value, real, at=names[decision], detail=detail)
            yield finding if detail.is_given else finding.updated(verdict=WEAK.name), png(picture.numpy())

    def of_units(self, layer: Layer, units: list[Unit], names: tuple[str, ...]) -> Iterator[Pictured]:
        read, each = partial(activations, self.network, layer), torch.arange(len(units))
        channels, places = torch.tensor([(unit.channel, unit.place) for unit in units]).T
        boxes = self.painter.field(lambda images: read(images)[each, :, places], len(units))
        painter = replace(self.painter, is_bold=layer.depth == "early")
        pictures = painter.paint(lambda images: read(images)[each, channels, places], boxes)
        with torch.no_grad():
            real = torch.cat([read(torch.tensor(batch))[:, channels, places] for batch in self.real()])
            reached = read(pictures)[each, channels, places].tolist()
        for unit, box, picture, value, usual in zip(
            units, boxes, pictures.numpy(), reached, real.numpy().T, strict=True
        ):
            detail = OfUnit(
                deviations=self._deviations(value, usual),
                layer=layer.site.name,
                towards=None if unit.towards is None else names[unit.towards],
                box=box,
                size=(self.painter.shape.width, self.painter.shape.height),
            )
            finding = self._compared(
                "unit_activation", value, usual, group=layer.depth, at=unit.channel, detail=detail
            )
            left, top, right, bottom = box
            yield finding, png(picture[:, top:bottom, left:right] if painter.is_bold else picture)

    def _compared(self, metric: str, value: float, real: np.ndarray, **fields: Any) -> Finding[Any]:
        beaten = intervals.rate(real < value, self.rows.design)
        return beaten.finding(metric, verdict=WEAK.name if beaten.value < STRONG else None, **fields)

    def _deviations(self, value: float, real: np.ndarray) -> float | None:
        design, real = self.rows.design, real.astype(float)
        spread = np.sqrt(design.variance(real))
        return round(float((value - design.mean(real)) / spread), 1) if spread > 0 else None
