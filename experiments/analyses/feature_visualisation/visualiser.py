"""Makes the picture of each decision and unit, and compares its activation with those of real images."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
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
from auditfolio.specs.plots.feature_visualisation import FeatureVisualisationPlot, OptimisedPicture

# Compute budgets: for all the steps of one picture, and for one pass over the real images.
MAX_OPERATIONS = 4e11
MAX_REAL_OPERATIONS = 1e11
FEWEST_STEPS = 48
MOST_STEPS = 160
MIN_IMAGES = 40
MAX_IMAGES = 500
# How many (units per layer, decisions) to show: if the budget allows the most steps, and if it does not.
SHOWN = (6, 12)
SHOWN_IF_COSTLY = (3, 3)
# A picture that beats a smaller share of the real images is weak.
STRONG = 0.9

# A finding, and its picture as an encoded PNG.
Pictured = tuple[Finding[Any], str]


def visualise(context: Context[VisualisationSettings], model: MediaModel, network: Network) -> Result:
    """Return a finding and a picture for the commonest decisions and the most important units.

    A costly network gets fewer pictures, steps and real images. A decision whose class has few people is not
    pictured, unless rows may be published. Raises NotApplicable if there is nothing to picture.
    """
    media = context.dataset.media
    shape = model.shape
    assert shape and isinstance(media, Images)
    cost = operations(network, shape)
    steps = int(np.clip(MAX_OPERATIONS / cost, FEWEST_STEPS, MOST_STEPS))
    count = int(np.clip(MAX_REAL_OPERATIONS / cost, MIN_IMAGES, MAX_IMAGES))
    most_units, most_decisions = SHOWN if steps == MOST_STEPS else SHOWN_IF_COSTLY
    rows = context.sample(min(count, context.settings.effort.rows))
    names = context.dataset.outcome.levels if context.dataset.is_multiclass else ("no", "yes")
    all_decisions = _commonest_first(context, network, len(names))
    decisions = sorted([each for each in all_decisions if _may_show(context, each)][:most_decisions])

    def leading_units(_: None) -> list[tuple[Layer, list[Unit]]]:
        tallies = tally(network, choose_layers(network, shape), all_decisions[: SHOWN[1]], _real(model, rows))
        return [(layer, units) for layer, sums in tallies.items() if (units := sums.leading(most_units))]

    (layers,) = context.step("choosing units", leading_units, [None])

    def pictures_of(index: int) -> list[Pictured]:
        """Return the pictures of the decisions for the index 0, and otherwise those of a layer."""
        rng = np.random.default_rng([context.seed, index])
        maximiser = ActivationMaximiser(shape, media.shape.channels == 1, steps, rng)
        visualiser = FeatureVisualiser(model, network, rows, maximiser)
        if index == 0:
            return list(visualiser.of_decisions(decisions, names)) if decisions else []
        return list(visualiser.of_units(*layers[index - 1], names))

    pictured = list(chain(*context.step("optimising pictures", pictures_of, range(1 + len(layers)))))
    if not pictured:
        raise NotApplicable("No layer can be read, and no class has enough people to be pictured.")
    findings = [finding for finding, _ in pictured]
    plot = FeatureVisualisationPlot(
        pictures=[OptimisedPicture(group=item.group, at=item.at, png=picture) for item, picture in pictured],
        steps=steps,
        not_shown=len(all_decisions) - len(decisions),
    )
    return Result(findings, plot)


def _real(model: MediaModel, rows: Rows) -> Iterator[np.ndarray]:
    """Yield the images of these rows in batches."""
    return (model.read(indices) for indices in batches(rows.places, model.shape))


def _commonest_first(context: Context[VisualisationSettings], network: Network, count: int) -> list[int]:
    """Return those of the task's `count` decisions that the network can give, the most often given first."""
    given = np.bincount(context.model.decisions.astype(int), minlength=count)
    return sorted(set(network.classes) & set(range(count)), key=lambda each: (-given[each], each))


def _may_show(context: Context[VisualisationSettings], decision: int) -> bool:
    """Whether a decision's picture may be published, since that of a small class can resemble one person.

    It may if `publish.rows` is set, or if at least COMPOSITE_OF people have that outcome in all the splits
    together. With no outcome column, the held-out people who get that decision are counted instead.
    """
    dataset = context.dataset
    if context.settings.publish.rows:
        return True
    if not dataset.has_outcome:
        return dataset.test.design[context.model.decisions == decision].head_count >= COMPOSITE_OF
    rows = Rows.joined(dataset.train, dataset.validation, dataset.test)
    return len(np.unique(rows.people[rows.labelled & (rows.y == decision)])) >= COMPOSITE_OF


@dataclass(frozen=True)
class FeatureVisualiser:
    """Optimises pictures on any fast copy of a network, and measures them on the network itself.

    They are compared with the real images in `rows`.
    """

    model: MediaModel
    network: Network
    rows: Rows
    maximiser: ActivationMaximiser

    def of_decisions(self, decisions: list[int], names: tuple[str, ...]) -> Iterator[Pictured]:
        """Yield a finding and a picture that maximises the log-odds, for each decision.

        The finding is the share of real images that the picture beats. It is `weak` if that is under STRONG,
        or if the model gives the picture another decision.
        """

        def objective(network: Network, images: torch.Tensor) -> torch.Tensor:
            return log_odds(network, network.logits(images), np.array(decisions))

        shape = self.maximiser.shape
        boxes = [(0, 0, shape.width, shape.height)] * len(decisions)
        pictures = self.maximiser.maximise(partial(objective, self.model.fast_network()), boxes)
        with torch.no_grad():
            logits = torch.cat(
                [self.network.logits(torch.tensor(batch)) for batch in _real(self.model, self.rows)]
            )
            reached = objective(self.network, pictures).tolist()
        given = self.model.judge(pictures.numpy()).decisions
        for decision, picture, value, decided in zip(decisions, pictures, reached, given, strict=True):
            real = log_odds(self.network, logits, np.full(len(logits), decision)).numpy()
            detail = OfDecision(deviations=self._deviations(value, real), is_given=bool(decided == decision))
            finding = self._compared("decision_activation", value, real, at=names[decision], detail=detail)
            yield finding if detail.is_given else finding.updated(verdict=WEAK.name), png(picture.numpy())

    def of_units(self, layer: Layer, units: list[Unit], names: tuple[str, ...]) -> Iterator[Pictured]:
        """Yield a finding and a picture that maximises each unit's activation, within its receptive field.

        The finding is the share of real images that the picture beats, and is `weak` under STRONG. An early
        layer's pictures have more contrast, and are cropped to the field.
        """
        read = partial(activations, self.network, layer)
        unit_indices = torch.arange(len(units))
        channels, positions = torch.tensor([(unit.channel, unit.position) for unit in units]).T
        boxes = self.maximiser.receptive_fields(
            lambda images: read(images)[unit_indices, :, positions], len(units)
        )
        maximiser = replace(self.maximiser, is_bold=layer.depth == "early")
        read_fast = partial(activations, self.model.fast_network(), layer)
        pictures = maximiser.maximise(
            lambda images: read_fast(images)[unit_indices, channels, positions], boxes
        )
        with torch.no_grad():
            real = torch.cat(
                [read(torch.tensor(batch))[:, channels, positions] for batch in _real(self.model, self.rows)]
            )
            reached = read(pictures)[unit_indices, channels, positions].tolist()
        for unit, box, picture, value, real_values in zip(
            units, boxes, pictures.numpy(), reached, real.numpy().T, strict=True
        ):
            detail = OfUnit(
                deviations=self._deviations(value, real_values),
                layer=layer.site.name,
                towards=None if unit.towards is None else names[unit.towards],
                box=box,
                size=(self.maximiser.shape.width, self.maximiser.shape.height),
            )
            finding = self._compared(
                "unit_activation", value, real_values, group=layer.depth, at=unit.channel, detail=detail
            )
            left, top, right, bottom = box
            yield finding, png(picture[:, top:bottom, left:right] if maximiser.is_bold else picture)

    def _compared(self, metric: str, value: float, real: np.ndarray, **fields: Any) -> Finding[Any]:
        """Return the share of the `real` activations that are below `value`, marked weak if under STRONG."""
        beaten = intervals.rate(real < value, self.rows.design)
        return beaten.finding(metric, verdict=WEAK.name if beaten.value < STRONG else None, **fields)

    def _deviations(self, value: float, real: np.ndarray) -> float | None:
        """Return the z-score of `value` among the `real` activations, or None if they do not vary.

        It is weighted, and rounded to one decimal.
        """
        design = self.rows.design
        real = real.astype(float)
        spread = np.sqrt(design.variance(real))
        return round(float((value - design.mean(real)) / spread), 1) if spread > 0 else None
