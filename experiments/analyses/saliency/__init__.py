"""Saliency maps of the same images by several methods, with deletion and randomisation tests of each."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auditfolio.experiments.analyses.saliency import drawing, trials
from auditfolio.experiments.analyses.saliency.mapper import Mapper, NoMap, black_box_shapley, reason_of
from auditfolio.experiments.analyses.saliency.plan import CaseGroup, Plan, case_groups, plan_for
from auditfolio.experiments.analyses.saliency.regions import Regions
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.models.media.model import MediaModel, NoNetwork, batches
from auditfolio.experiments.privacy.pictures import png
from auditfolio.experiments.user_code import USER_FAULTS
from auditfolio.findings import Finding
from auditfolio.specs.analyses.saliency import (
    GRAD_CAM,
    INTEGRATED_GRADIENTS,
    LRP,
    METHODS,
    SHAPLEY,
    SaliencySettings,
)
from auditfolio.specs.plots.saliency import GradCamLayer, PicturedCase, SaliencyPlot
from auditfolio.specs.spec import NOT_APPLICABLE

# The baseline is the mean of this many images. A black one would hide every dark mark.
BASELINE_ROWS = 200
# How many times the weights are randomised.
DRAWS = 10
NO_WEIGHTS = "The model's weights cannot be reached, so they cannot be randomised."


class Maps(NamedTuple):
    """Post-processed maps, by method and then by held-out row, and the reason of each method that failed."""

    by_method: dict[str, dict[int, np.ndarray]]
    refusals: dict[str, str]

    @classmethod
    def joined(cls, parts: list["Maps"]) -> "Maps":
        """Return the maps of all the parts, without those of a method that failed in any."""
        refusals = dict(ChainMap(*(part.refusals for part in parts)))
        by_method = {
            name: dict(ChainMap(*(part.by_method[name] for part in parts)))
            for name in METHODS
            if name in parts[0].by_method and name not in refusals
        }
        return cls(by_method, refusals)

    def of(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return the method's maps for these held-out rows, as N × H × W."""
        return np.array([self.by_method[name][row] for row in rows.tolist()])


@dataclass(frozen=True)
class Methods:
    """The saliency methods for one model, applied to held-out rows."""

    context: Context[SaliencySettings]
    model: MediaModel
    plan: Plan
    mapper: Mapper
    # Takes a seed, and overwrites the weights of the mapper's copy of the network. None for a black box.
    randomise: Callable[[int], None] | None = None
    layer: GradCamLayer | None = None

    def read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the images of these held-out rows, and the model's decisions as integers."""
        indices = self.context.dataset.test.places[rows]
        decisions = self.context.model.decisions[rows]
        return self.model.read(indices), decisions.astype(int)

    def maps(self, rows: np.ndarray, refusals: Mapping[str, str] | None = None) -> Maps:
        """Return the maps of these rows under the current weights, by all methods but those in `refusals`."""
        mapper = Mapper(self.mapper.methods, {**self.mapper.refusals, **(refusals or {})})
        by_method = {
            name: dict(zip(rows.tolist(), drawing.finished(name, maps).astype(np.float32), strict=True))
            for name, maps in mapper.maps(*self.read(rows)).items()
        }
        return Maps(by_method, mapper.refusals)


def run(context: Context[SaliencySettings]) -> Result:
    """Return each method's results in the deletion and randomisation tests, and the pictures.

    The tests use one image per person. A method that fails gets `not_applicable` for both, with the reason.
    Raises NotApplicable if the model cannot be called, or no method gives a map.
    """
    test = context.dataset.test
    rng = context.rng()
    order = rng.permutation(len(test))
    one_row_each = order[np.sort(np.unique(test.people[order], return_index=True)[1])]
    methods = context.once("methods", lambda: _set_up(context, one_row_each[:BASELINE_ROWS]))
    plan = methods.plan
    deleted = one_row_each[: plan.deleted]
    randomised = one_row_each[: min(plan.randomised, plan.deleted)]
    cases = case_groups(context, order, plan)
    rows = np.unique(np.concatenate([deleted, *(case.composite.rows for case in cases if case.composite)]))
    maps = Maps.joined(context.step("drawing maps", methods.maps, batches(rows, methods.model.shape)))

    if not (names := list(maps.by_method)):
        raise NotApplicable(f"No method gives a map. {maps.refusals[SHAPLEY]}")
    wins = _deletion_wins(methods, maps, deleted)
    findings = [
        *(trials.deletion(name, wins[name], test.design[deleted]) for name in names),
        *_randomisations(methods, maps, randomised, rng),
        *(
            _refused(metric, name, maps.refusals[name])
            for metric in ("deletion", "randomisation")
            for name in METHODS
            if name in maps.refusals
        ),
    ]
    plot = SaliencyPlot(
        methods=names,
        cases=[_pictures(methods, maps, case, deleted, wins) for case in cases],
        layer=methods.layer if GRAD_CAM in names else None,
        plan=plan.stored(),
    )
    return Result(findings, plot)


def _set_up(context: Context[SaliencySettings], baseline_rows: np.ndarray) -> Methods:
    """Return the methods that the model allows: only Shapley values for a black box.

    A network that cannot be copied or traced counts as a black box, and the reason is recorded for the
    gradient methods. The baseline image is the mean of `baseline_rows`.
    """
    model = context.need_media()
    effort = context.settings.effort
    rng = np.random.default_rng([context.seed, 0])
    assert model.shape
    _, height, width = model.shape
    indices = context.dataset.test.places[baseline_rows]
    total = np.sum([model.read(batch).sum(0) for batch in batches(indices, model.shape)], axis=0)
    baseline = (total / len(indices)).astype(np.float32)
    try:
        network = model.network()
        # Only now, since they import PyTorch.
        from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
        from auditfolio.experiments.analyses.saliency.networks import mapper_of

        hooked = HookedNetwork(
            network, model.read(indices[:1]), model.fast_network() if model.screening_error else None
        )
        plan = plan_for(hooked.flops, height * width, effort)
    except (NoNetwork, NoMap, *USER_FAULTS) as error:
        reason = str(error) if isinstance(error, NoNetwork) else reason_of(error)
        plan = plan_for(0, height * width, effort)
        regions = Regions.grid(height, width, plan.side, plan.orders, rng)
        refusals = dict.fromkeys((GRAD_CAM, INTEGRATED_GRADIENTS, LRP), reason)
        mapper = Mapper({SHAPLEY: black_box_shapley(model, regions, baseline)}, refusals)
        return Methods(context, model, plan, mapper)
    regions = Regions.grid(height, width, plan.side, plan.orders, rng)
    mapper, layer = mapper_of(hooked, regions, baseline, plan.steps)
    return Methods(context, model, plan, mapper, hooked.randomise, layer.stored() if layer else None)


def _deletion_wins(methods: Methods, maps: Maps, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Return each method's result in the deletion test for each row: 1, 0 or 0.5 for a tie.

    A map wins if deleting its top pixels weakens the decision more than deleting the same shape at a random
    position.
    """
    context = methods.context

    def wins_of(batch: np.ndarray) -> list[np.ndarray]:
        images, decisions = methods.read(batch)
        # Every method meets the same random shifts.
        seed = [context.seed, 1, batch[0]]
        return [
            trials.deletion_wins(
                methods.model, images, decisions, maps.of(name, batch), np.random.default_rng(seed)
            )
            for name in maps.by_method
        ]

    parts = context.step("deleting pixels", wins_of, batches(rows, methods.model.shape))
    return dict(zip(maps.by_method, np.concatenate(parts, axis=1), strict=True))


def _randomisations(
    methods: Methods, maps: Maps, rows: np.ndarray, rng: np.random.Generator
) -> Iterator[Finding]:
    """Yield each method's result in the weight randomisation test.

    This destroys the copy's weights, so it must come after all other maps. Every method gets `not_applicable`
    if the weights cannot be randomised. So does one that gives no map under random weights.
    """
    draws = np.arange(len(rows)) * min(DRAWS, len(rows)) // len(rows)
    seeds = rng.integers(2**31, size=DRAWS).tolist()

    def similarities(draw: int) -> dict[str, np.ndarray] | str:
        """Return the similarities of one draw's maps by method, or the reason why there are none."""
        own = rows[draws == draw]
        try:
            if not methods.randomise:
                raise NoMap(NO_WEIGHTS)
            methods.randomise(seeds[draw])
        except (NoMap, *USER_FAULTS) as error:
            return reason_of(error)
        after = Maps.joined(
            [methods.maps(batch, maps.refusals) for batch in batches(own, methods.model.shape)]
        )
        return {name: trials.similarity(maps.of(name, own), after.of(name, own)) for name in after.by_method}

    results = methods.context.step("randomising the weights", similarities, np.unique(draws).tolist())
    reasons = [result for result in results if isinstance(result, str)]
    design = Design(draws, methods.context.dataset.test.design[rows].weights)
    for name in maps.by_method:
        found = [result[name] for result in results if isinstance(result, dict) and name in result]
        if reasons:
            yield _refused("randomisation", name, reasons[0])
        elif len(found) < len(results):
            yield _refused("randomisation", name, "With random weights, the method gives no map to compare.")
        else:
            yield trials.randomisation(name, np.concatenate(found), design)


def _refused(metric: str, name: str, reason: str) -> Finding:
    """Return a finding that the test `metric` does not apply to the method `name`."""
    return Finding(metric=metric, at=name, verdict=NOT_APPLICABLE.name, text=reason)


def _pictures(
    methods: Methods, maps: Maps, case: CaseGroup, deleted: np.ndarray, wins: dict[str, np.ndarray]
) -> PicturedCase:
    """Return one case group's decision and outcome, with its mean image and maps if it has enough people.

    It then also names the methods whose map is blank, and those that win the deletion test too rarely on
    images with this decision. `wins` holds each method's results for the rows `deleted`. A picture's maps are
    those of the methods in `wins`.
    """
    if not (composite := case.composite):
        return PicturedCase(decision=case.decision, outcome=case.outcome)
    image = composite.mean_image(methods.read(composite.rows)[0])
    means = {name: composite.mean_image(maps.of(name, composite.rows)) for name in wins}
    decisions = methods.context.model.decisions
    same_decision = decisions[deleted] == decisions[composite.rows[0]]
    return PicturedCase(
        decision=case.decision,
        outcome=case.outcome,
        people=len(composite.rows),
        image=png(image),
        maps={name: png(drawing.overlay(image, heat)) for name, heat in means.items()},
        weak=[name for name in wins if trials.is_weak(wins[name][same_decision])],
        blank=[name for name, heat in means.items() if not heat.any()],
    )
