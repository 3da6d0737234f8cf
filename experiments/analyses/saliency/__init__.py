"""Heat maps of the same images by several methods, and each method's tests on this model."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.saliency import drawing, trials
from auditfolio.experiments.analyses.saliency.mapper import Mapper, NoMap, reason_of, shapley_of_answers
from auditfolio.experiments.analyses.saliency.plan import Plan, Sitting, plan_for, sittings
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
from auditfolio.specs.spec import NOT_APPLICABLE

# The baseline is the mean of this many images. A black one would hide every dark mark.
BASELINE_ROWS = 200
# Of random weights.
DRAWS = 10
NO_WEIGHTS = "The model's weights cannot be reached, so they cannot be randomised."


@dataclass
class Bench:
    """The methods for one model, and the maps so far, by method and held-out row."""

    context: Context[SaliencySettings]
    model: MediaModel
    plan: Plan
    mapper: Mapper
    # From a seed. It spoils the network that the mapper uses, which is a copy.
    randomise: Callable[[int], None] | None = None
    layer: dict[str, Any] | None = None
    kept: dict[str, dict[int, np.ndarray]] = field(default_factory=lambda: defaultdict(dict))

    def read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, decisions = self.context.dataset.test.places[rows], self.context.model.decisions[rows]
        return self.model.read(places), decisions.astype(int)

    def fresh_maps(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """As they are both drawn and tested."""
        found = self.mapper.maps(*self.read(rows))
        return {name: drawing.finished(name, maps) for name, maps in found.items()}

    def make(self, rows: np.ndarray) -> None:
        for batch in batches(rows, self.model.shape):
            for name, maps in self.fresh_maps(batch).items():
                self.kept[name] |= dict(zip(batch.tolist(), maps.astype(np.float32), strict=True))

    def maps(self, name: str, rows: np.ndarray) -> np.ndarray:
        return np.array([self.kept[name][row] for row in rows.tolist()])


def run(context: Context[SaliencySettings]) -> Result:
    test, rng = context.dataset.test, context.rng()
    order = rng.permutation(len(test))
    people = order[np.sort(np.unique(test.people[order], return_index=True)[1])]
    bench = _bench(context, people[:BASELINE_ROWS], rng)
    plan = bench.plan
    deleted, randomised = people[: plan.deleted], people[: min(plan.randomised, plan.deleted)]
    cases = sittings(context, order, plan)
    bench.make(np.unique(np.concatenate([deleted, *(case.sitters.rows for case in cases if case.sitters)])))

    refusals = dict(bench.mapper.refusals)
    names = [name for name in METHODS if name in bench.mapper.methods and name not in refusals]
    if not names:
        raise NotApplicable(f"No method gives a map. {refusals[SHAPLEY]}")
    wins = {name: _wins(bench, name, deleted) for name in names}
    findings = [
        *(trials.deletion(name, wins[name], test.design[deleted]) for name in names),
        *_randomisations(bench, names, randomised, rng),
        *(
            _refused(metric, name, refusals[name])
            for metric in ("deletion", "randomisation")
            for name in METHODS
            if name in refusals
        ),
    ]
    plot = {
        "methods": names,
        "cases": [_pictures(bench, case, deleted, wins) for case in cases],
        "layer": bench.layer if GRAD_CAM in names else None,
        "plan": asdict(plan),
    }
    return Result(findings, plot)


def _bench(context: Context[SaliencySettings], usual: np.ndarray, rng: np.random.Generator) -> Bench:
    model, effort = context.need_media(), context.settings.effort
    assert model.shape
    _, height, width = model.shape
    places = context.dataset.test.places[usual]
    total = np.sum([model.read(batch).sum(0) for batch in batches(places, model.shape)], axis=0)
    baseline = (total / len(places)).astype(np.float32)
    try:
        network = model.network()
        # Only now, since they import PyTorch.
        from auditfolio.experiments.analyses.saliency.hooked_network import HookedNetwork
        from auditfolio.experiments.analyses.saliency.networks import mapper_of

        specimen = HookedNetwork(network, model.read(places[:1]))
        plan = plan_for(specimen.flops, height * width, effort)
    except (NoNetwork, NoMap, *USER_FAULTS) as error:
        reason = str(error) if isinstance(error, NoNetwork) else reason_of(error)
        plan = plan_for(0, height * width, effort)
        regions = Regions.grid(height, width, plan.side, plan.orders, rng)
        refusals = dict.fromkeys((GRAD_CAM, INTEGRATED_GRADIENTS, LRP), reason)
        mapper = Mapper({SHAPLEY: shapley_of_answers(model, regions, baseline)}, refusals)
        return Bench(context, model, plan, mapper)
    regions = Regions.grid(height, width, plan.side, plan.orders, rng)
    mapper, layer = mapper_of(specimen, regions, baseline, plan.steps)
    return Bench(context, model, plan, mapper, specimen.randomise, asdict(layer) if layer else None)


def _wins(bench: Bench, name: str, rows: np.ndarray) -> np.ndarray:
    # Every method meets the same random places.
    rng = np.random.default_rng([bench.context.seed, 1])
    wins = [
        trials.deletion_wins(bench.model, *bench.read(batch), bench.maps(name, batch), rng)
        for batch in batches(rows, bench.model.shape)
    ]
    return np.concatenate(wins)


def _randomisations(
    bench: Bench, names: list[str], rows: np.ndarray, rng: np.random.Generator
) -> Iterator[Finding]:
    alike: dict[str, list[float]] = defaultdict(list)
    draws = np.arange(len(rows)) * min(DRAWS, len(rows)) // len(rows)
    try:
        if not bench.randomise:
            raise NoMap(NO_WEIGHTS)
        for draw in np.unique(draws):
            bench.randomise(int(rng.integers(2**31)))
            for batch in batches(rows[draws == draw], bench.model.shape):
                for name, maps in bench.fresh_maps(batch).items():
                    alike[name] += list(trials.likeness(bench.maps(name, batch), maps))
    except (NoMap, *USER_FAULTS) as error:
        yield from (_refused("randomisation", name, reason_of(error)) for name in names)
        return
    design = Design(draws, bench.context.dataset.test.design[rows].weights)
    for name in names:
        if name in bench.mapper.refusals:
            yield _refused("randomisation", name, "With random weights, the method gives no map to compare.")
        else:
            yield trials.randomisation(name, np.array(alike[name]), design)


def _refused(metric: str, name: str, reason: str) -> Finding:
    return Finding(metric=metric, at=name, verdict=NOT_APPLICABLE.name, text=reason)


def _pictures(
    bench: Bench, case: Sitting, deleted: np.ndarray, wins: dict[str, np.ndarray]
) -> dict[str, Any]:
    if not (sitters := case.sitters):
        return case.about
    image = sitters.portrait(bench.read(sitters.rows)[0])
    maps = {name: sitters.portrait(bench.maps(name, sitters.rows)) for name in wins}
    decisions = bench.context.model.decisions
    is_alike = decisions[deleted] == decisions[sitters.rows[0]]
    return case.about | {
        "people": len(sitters.rows),
        "image": png(image),
        "maps": {name: png(drawing.overlay(image, heat)) for name, heat in maps.items()},
        "weak": [name for name in wins if trials.is_weak(wins[name][is_alike])],
        "blank": [name for name, heat in maps.items() if not heat.any()],
    }
