"""Saliency maps of the same images by several methods, with deletion and randomisation tests of each."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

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


@dataclass
class MapStore:
    """The saliency methods for one model, and the maps computed so far, by method and held-out row."""

    context: Context[SaliencySettings]
    model: MediaModel
    plan: Plan
    mapper: Mapper
    # Takes a seed, and overwrites the weights of the mapper's copy of the network. None for a black box.
    randomise: Callable[[int], None] | None = None
    layer: GradCamLayer | None = None
    kept: dict[str, dict[int, np.ndarray]] = field(default_factory=lambda: defaultdict(dict))

    def read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the images of these held-out rows, and the model's decisions as integers."""
        indices = self.context.dataset.test.places[rows]
        decisions = self.context.model.decisions[rows]
        return self.model.read(indices), decisions.astype(int)

    def fresh_maps(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return each method's post-processed maps under the current weights, without storing them.

        A method that fails, or has failed before, is left out. The mapper records why.
        """
        found = self.mapper.maps(*self.read(rows))
        return {name: drawing.finished(name, maps) for name, maps in found.items()}

    def make(self, rows: np.ndarray) -> None:
        """Compute and store each method's maps for these held-out rows.

        They are added to `kept`. A method that fails gets no further maps, and the mapper records why.
        """
        for batch in batches(rows, self.model.shape):
            for name, maps in self.fresh_maps(batch).items():
                self.kept[name] |= dict(zip(batch.tolist(), maps.astype(np.float32), strict=True))

    def maps(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return the method's stored maps for these held-out rows, as N × H × W."""
        return np.array([self.kept[name][row] for row in rows.tolist()])


def run(context: Context[SaliencySettings]) -> Result:
    """Return each method's results in the deletion and randomisation tests, and the pictures.

    The tests use one image per person. A method that fails gets `not_applicable` for both, with the reason.
    Raises NotApplicable if the model cannot be called, or no method gives a map.
    """
    test = context.dataset.test
    rng = context.rng()
    order = rng.permutation(len(test))
    one_row_each = order[np.sort(np.unique(test.people[order], return_index=True)[1])]
    store = _set_up(context, one_row_each[:BASELINE_ROWS], rng)
    plan = store.plan
    deleted = one_row_each[: plan.deleted]
    randomised = one_row_each[: min(plan.randomised, plan.deleted)]
    cases = case_groups(context, order, plan)
    store.make(
        np.unique(np.concatenate([deleted, *(case.composite.rows for case in cases if case.composite)]))
    )

    refusals = dict(store.mapper.refusals)
    names = [name for name in METHODS if name in store.mapper.methods and name not in refusals]
    if not names:
        raise NotApplicable(f"No method gives a map. {refusals[SHAPLEY]}")
    wins = {name: _deletion_wins(store, name, deleted) for name in names}
    findings = [
        *(trials.deletion(name, wins[name], test.design[deleted]) for name in names),
        *_randomisations(store, names, randomised, rng),
        *(
            _refused(metric, name, refusals[name])
            for metric in ("deletion", "randomisation")
            for name in METHODS
            if name in refusals
        ),
    ]
    plot = SaliencyPlot(
        methods=names,
        cases=[_pictures(store, case, deleted, wins) for case in cases],
        layer=store.layer if GRAD_CAM in names else None,
        plan=plan.stored(),
    )
    return Result(findings, plot)


def _set_up(
    context: Context[SaliencySettings], baseline_rows: np.ndarray, rng: np.random.Generator
) -> MapStore:
    """Return an empty store with the methods that the model allows: only Shapley values for a black box.

    A network that cannot be copied or traced counts as a black box, and the reason is recorded for the
    gradient methods. The baseline image is the mean of `baseline_rows`.
    """
    model = context.need_media()
    effort = context.settings.effort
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

        hooked = HookedNetwork(network, model.read(indices[:1]))
        plan = plan_for(hooked.flops, height * width, effort)
    except (NoNetwork, NoMap, *USER_FAULTS) as error:
        reason = str(error) if isinstance(error, NoNetwork) else reason_of(error)
        plan = plan_for(0, height * width, effort)
        regions = Regions.grid(height, width, plan.side, plan.orders, rng)
        refusals = dict.fromkeys((GRAD_CAM, INTEGRATED_GRADIENTS, LRP), reason)
        mapper = Mapper({SHAPLEY: black_box_shapley(model, regions, baseline)}, refusals)
        return MapStore(context, model, plan, mapper)
    regions = Regions.grid(height, width, plan.side, plan.orders, rng)
    mapper, layer = mapper_of(hooked, regions, baseline, plan.steps)
    return MapStore(context, model, plan, mapper, hooked.randomise, layer.stored() if layer else None)


def _deletion_wins(store: MapStore, name: str, rows: np.ndarray) -> np.ndarray:
    """Return the method's result in the deletion test for each row: 1, 0 or 0.5 for a tie.

    A map wins if deleting its top pixels weakens the decision more than deleting the same shape at a random
    position. The rows' maps must be in `store` already.
    """
    # Every method meets the same random shifts.
    rng = np.random.default_rng([store.context.seed, 1])
    wins = [
        trials.deletion_wins(store.model, *store.read(batch), store.maps(name, batch), rng)
        for batch in batches(rows, store.model.shape)
    ]
    return np.concatenate(wins)


def _randomisations(
    store: MapStore, names: list[str], rows: np.ndarray, rng: np.random.Generator
) -> Iterator[Finding]:
    """Yield each method's result in the weight randomisation test.

    This destroys the copy's weights, so it must come after all other maps. Every method gets `not_applicable`
    if the weights cannot be randomised. So does one that gives no map under random weights.
    """
    similarities: dict[str, list[float]] = defaultdict(list)
    draws = np.arange(len(rows)) * min(DRAWS, len(rows)) // len(rows)
    try:
        if not store.randomise:
            raise NoMap(NO_WEIGHTS)
        for draw in np.unique(draws):
            store.randomise(int(rng.integers(2**31)))
            for batch in batches(rows[draws == draw], store.model.shape):
                for name, maps in store.fresh_maps(batch).items():
                    similarities[name] += list(trials.similarity(store.maps(name, batch), maps))
    except (NoMap, *USER_FAULTS) as error:
        yield from (_refused("randomisation", name, reason_of(error)) for name in names)
        return
    design = Design(draws, store.context.dataset.test.design[rows].weights)
    for name in names:
        if name in store.mapper.refusals:
            yield _refused("randomisation", name, "With random weights, the method gives no map to compare.")
        else:
            yield trials.randomisation(name, np.array(similarities[name]), design)


def _refused(metric: str, name: str, reason: str) -> Finding:
    """Return a finding that the test `metric` does not apply to the method `name`."""
    return Finding(metric=metric, at=name, verdict=NOT_APPLICABLE.name, text=reason)


def _pictures(
    store: MapStore, case: CaseGroup, deleted: np.ndarray, wins: dict[str, np.ndarray]
) -> PicturedCase:
    """Return one case group's decision and outcome, with its mean image and maps if it has enough people.

    It then also names the methods whose map is blank, and those that win the deletion test too rarely on
    images with this decision. `wins` holds each method's results for the rows `deleted`. A picture's maps are
    those of the methods in `wins`.
    """
    if not (composite := case.composite):
        return PicturedCase(decision=case.decision, outcome=case.outcome)
    image = composite.mean_image(store.read(composite.rows)[0])
    maps = {name: composite.mean_image(store.maps(name, composite.rows)) for name in wins}
    decisions = store.context.model.decisions
    same_decision = decisions[deleted] == decisions[composite.rows[0]]
    return PicturedCase(
        decision=case.decision,
        outcome=case.outcome,
        people=len(composite.rows),
        image=png(image),
        maps={name: png(drawing.overlay(image, heat)) for name, heat in maps.items()},
        weak=[name for name in wins if trials.is_weak(wins[name][same_decision])],
        blank=[name for name, heat in maps.items() if not heat.any()],
    )
