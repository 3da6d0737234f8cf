"""How many decisions on images flip under noise, blur and brightness, and under a gradient attack."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from auditfolio.experiments.analyses.robustness_image.corruptions import CORRUPTIONS, SLIGHT_NOISE, corrupted
from auditfolio.experiments.context import Context, Result
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.models.media.model import MediaModel, NoNetwork, batches
from auditfolio.experiments.privacy.pictures import png, rows_for_picture
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.robustness import MASKED, RobustnessSettings, noise_verdict
from auditfolio.specs.plots.robustness_image import ChangedPicture, RobustnessImagePlot
from auditfolio.specs.spec import NOT_APPLICABLE

if TYPE_CHECKING:
    from auditfolio.experiments.analyses.robustness_image.attack import Attack

MAX_IMAGES = 500
MIN_IMAGES = 40
# The total number of pixels in the images that are corrupted.
MAX_PIXELS = 6_000_000
# The total number of operations in one pass over the images that are attacked.
MAX_OPERATIONS = 2e10
STEPS = 20
STEPS_IF_COSTLY = 8
# The attack is inconclusive if the gradient was no guide for more than this share of the images.
MAX_MASKED_SHARE = 0.05


def run(context: Context[RobustnessSettings]) -> Result:
    """Return the flip rates and accuracies under each corruption and, for a network, under attack.

    A sample of the held-out images is used. The plot shows one image under each change, and is empty if there
    are too few people. If the model gives no gradients, the attack's findings are `not_applicable`. Raises
    NotApplicable if the model cannot be called.
    """
    model = context.need_media()
    test = context.dataset.test
    assert model.shape
    order = context.rng().permutation(len(test))
    affordable = max(MIN_IMAGES, MAX_PIXELS // (model.shape.height * model.shape.width))
    chosen = _take_first(order, min(affordable, MAX_IMAGES, context.settings.effort.rows), test)
    findings = list(_corruptions(context, model, chosen))
    attack: Attack | None
    try:
        attack, count = context.once("attack", lambda: _plan_attack(context, model))
        findings += _attacks(context, attack, _take_first(chosen, count, test))
    except NoNetwork as reason:
        attack = None
        text = f"No attack was tried. {reason}"
        metrics = ["attack_flips"]
        if test.labelled.any():
            metrics.append("attack_accuracy")
        findings += [Finding(metric=metric, verdict=NOT_APPLICABLE.name, text=text) for metric in metrics]
    return Result(findings, _pictures(context, model, attack, order) or {})


def _take_first(order: np.ndarray, count: int, test: Rows) -> np.ndarray:
    """Return the first `count` rows of `order`, or all of them if that would leave too few out.

    Too few means at least one person with an outcome, but under MIN_PEOPLE. Their errors could otherwise be
    found by subtraction.
    """
    rest = order[count:]
    leaves_too_few = 0 < len(np.unique(test.people[rest[test.labelled[rest]]])) < MIN_PEOPLE
    return order if leaves_too_few else order[:count]


def _is_grey(context: Context[RobustnessSettings]) -> bool:
    assert isinstance(context.dataset.media, Images)
    return context.dataset.media.shape.channels == 1


def _noise(context: Context[RobustnessSettings], images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return standard normal noise for `images`, with a single channel if the data set is grey."""
    count, channels, *sides = images.shape
    return rng.standard_normal((count, 1 if _is_grey(context) else channels, *sides), np.float32)


def _rng_for(context: Context[RobustnessSettings], batch: np.ndarray) -> np.random.Generator:
    """Return a generator of a batch's own, so that batches can run in any order."""
    return np.random.default_rng([context.seed, batch[0]])


def _accuracy(is_right: np.ndarray, rows: Rows, metric: str, **fields: Any) -> Iterator[Finding]:
    """Yield the accuracy on the rows with an outcome, or nothing if too few people have one."""
    known = rows.labelled
    if len(np.unique(rows.people[known])) >= MIN_PEOPLE:
        yield intervals.rate(is_right[known], rows.outcome_design[known]).finding(metric, **fields)


def _corruptions(
    context: Context[RobustnessSettings], model: MediaModel, chosen: np.ndarray
) -> Iterator[Finding]:
    """Yield the flip rate and the accuracy of the `chosen` held-out rows under each corruption.

    The accuracy on unchanged images comes first, with `at` 0. Accuracies are left out if too few people have
    an outcome. Only the flip rate under SLIGHT_NOISE can have a verdict.
    """
    rows = context.dataset.test.take(chosen)
    before = context.model.decisions[chosen]

    def decisions_after(indices: np.ndarray) -> np.ndarray:
        images = model.read(indices)
        noise = _noise(context, images, _rng_for(context, indices))
        changed = np.concatenate([corrupted(images, *change, noise) for change in CORRUPTIONS])
        return model.screen_and_confirm(changed).decisions.reshape(len(CORRUPTIONS), -1)

    parts = context.step("corrupting images", decisions_after, batches(rows.places, model.shape))
    yield from _accuracy(before == rows.y, rows, "corruption_accuracy", at=0)
    for (kind, size), after in zip(CORRUPTIONS, np.concatenate(parts, 1), strict=True):
        flips = intervals.rate(after != before, rows.design)
        verdict = noise_verdict(flips.value, flips.low) if (kind, size) == SLIGHT_NOISE else None
        yield flips.finding("corruption_flips", group=kind, at=size, verdict=verdict)
        yield from _accuracy(after == rows.y, rows, "corruption_accuracy", group=kind, at=size)


def _plan_attack(context: Context[RobustnessSettings], model: MediaModel) -> tuple["Attack", int]:
    """Return the attack and the number of images that it can afford, which is at least MIN_IMAGES.

    A network too costly for that many gets fewer steps. Raises NoNetwork if the model gives no gradients.
    """
    network = model.network()
    from auditfolio.experiments.analyses.robustness_image.attack import Attack
    from auditfolio.experiments.models.media.ascent import need_gradients, operations

    assert model.shape
    need_gradients(network, model.shape)
    count = int(MAX_OPERATIONS / operations(network, model.shape))
    steps = STEPS if count >= MIN_IMAGES else STEPS_IF_COSTLY
    return Attack(model, network, steps, _is_grey(context)), max(count, MIN_IMAGES)


def _attacks(context: Context[RobustnessSettings], attack: "Attack", chosen: np.ndarray) -> Iterator[Finding]:
    """Yield the flip rate and the accuracy of the `chosen` held-out rows at each budget of the attack.

    The accuracy before the attack comes first, with `at` 0. A wrong decision stays wrong, even if it flips.
    Accuracies are left out if too few people have an outcome. A budget's findings have the verdict MASKED if
    the gradient was no guide for more than MAX_MASKED_SHARE of the images.
    """
    from auditfolio.experiments.analyses.robustness_image.attack import BUDGETS

    test = context.dataset.test
    model = attack.model
    decisions = context.model.decisions.astype(int)

    def attacked(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rng = _rng_for(context, batch)
        images = model.read(test.places[batch])
        control_directions = [_noise(context, images, rng)]
        if len(np.unique(decisions)) > 1:
            other_rows = [rng.choice(np.flatnonzero(decisions != own)) for own in decisions[batch]]
            control_directions.append(model.read(test.places[other_rows]) - images)
        return attack.run(images, decisions[batch], control_directions)

    parts = context.step("attacking images", attacked, batches(chosen, model.shape))
    rows = test.take(chosen)
    is_right = decisions[chosen] == rows.y
    yield from _accuracy(is_right, rows, "attack_accuracy", at=0)
    for budget, flipped, is_masked in zip(BUDGETS, *np.concatenate(parts, 2), strict=True):
        verdict = MASKED.name if is_masked.mean() > MAX_MASKED_SHARE else None
        yield intervals.rate(flipped, rows.design).finding("attack_flips", at=budget, verdict=verdict)
        # An attacker leaves a wrong decision alone.
        yield from _accuracy(is_right & ~flipped, rows, "attack_accuracy", at=budget, verdict=verdict)


def _pictures(
    context: Context[RobustnessSettings], model: MediaModel, attack: "Attack | None", order: np.ndarray
) -> RobustnessImagePlot | None:
    """Return one image under each corruption and attack budget, or None if there are too few people.

    The image is a mean of several people's, unless rows may be published. The attack is pictured as a single
    gradient step. Every change is made to that one image, so together they disclose no more than it does.
    """
    test = context.dataset.test
    if not (shown := rows_for_picture(test, order, context.settings.publish.rows)):
        return None
    image = shown.mean_image(model.read(test.places[shown.rows]))[None]
    noise = _noise(context, image, context.rng())
    changed = [(*change, corrupted(image, *change, noise)) for change in CORRUPTIONS]
    if attack:
        from auditfolio.experiments.analyses.robustness_image.attack import BUDGETS

        downhill = attack.descent_step(image * 255, model.judge(image).decisions)[1]
        downhill = np.where(downhill == 0, np.sign(noise), downhill)
        changed += [("attack", budget, image + downhill * budget / 255) for budget in BUDGETS]
    return RobustnessImagePlot(
        people=len(shown.rows),
        unchanged=png(image[0]),
        changed=[ChangedPicture(kind=kind, size=size, png=png(each[0])) for kind, size, each in changed],
    )
