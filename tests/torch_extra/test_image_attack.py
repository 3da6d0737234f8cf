import numpy as np
import pytest
import torch
from captum.robust import PGD
from media import artifact_of, blobs, media_audit
from torch import nn

from auditfolio.experiments.analyses.robustness_image.attack import BUDGETS, Attack
from support import supplied


class Linear(nn.Module):
    """A fair model of `blobs`, with weights of both signs."""

    def __init__(self, before=lambda images: images, after=lambda logits: logits):
        super().__init__()
        weight = 0.15 * torch.randn(16, 16, generator=torch.Generator().manual_seed(0))
        weight[4:12, 4:12] += 0.6
        self.weight, self.before, self.after = nn.Parameter(weight), before, after

    def forward(self, images):
        centred = self.before(images)[:, 0] - 0.4
        return self.after((centred * self.weight).sum((1, 2)) - 2.9)


def audited(module, threshold=0.5, table=None):
    audit = media_audit(blobs() if table is None else table, supplied(module, threshold=threshold))
    return audit, torch.tensor(audit.models["model"].media.read(audit.dataset.test.places))


def attacks(audit, metric="attack_flips"):
    return {item.at: item for item in artifact_of(audit, "robustness").findings if item.metric == metric}


@pytest.mark.parametrize("threshold", [0.5, 0.9])
def test_a_linear_model_gets_its_exact_worst_case(threshold):
    module, table = Linear(), blobs()
    for image in table.image:
        # These can move only one way.
        image[:2], image[-2:] = 0, 204
    audit, images = audited(module, threshold, table)
    flips, left = attacks(audit), attacks(audit, "attack_accuracy")
    before = module(images).sigmoid() >= threshold
    downhill = torch.where(before, -1, 1)[:, None, None, None] * module.weight.sign()
    for budget in BUDGETS:
        after = module((images + downhill * budget / 255).clamp(0, 1)).sigmoid() >= threshold
        y = torch.tensor(audit.dataset.test.y)
        assert flips[budget].value == pytest.approx((after != before).double().mean().item())
        assert left[budget].value == pytest.approx(((after == y) & (before == y)).double().mean().item())
        assert flips[budget].verdict is None
    assert 0 < flips[1].value < flips[8].value
    assert module.weight.grad is None


def test_it_agrees_with_captum():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 6, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(294, 2))
    table = blobs(seed=1)
    x, y = torch.tensor(np.stack(table.image))[:, None] / 255, torch.tensor(table.y)
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(60):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(x), y).backward()
        optimiser.step()
    audit, images = audited(module)
    flips, before = attacks(audit), module(images).argmax(1)
    theirs = PGD(module, nn.CrossEntropyLoss(reduction="none"), lower_bound=0, upper_bound=1)
    for budget in BUDGETS:
        changed = theirs.perturb(images.clone().requires_grad_(), budget / 255, budget / 255 / 4, 20, before)
        share = (module(changed).argmax(1) != before).double().mean().item()
        assert share - 1e-9 <= flips[budget].value <= share + 0.03
    assert 0.1 < share < 1


def test_the_model_judges_only_8_bit_images_within_the_budget():
    audit, images = audited(Linear())
    model, seen = audit.models["model"].media, []
    # Between the levels, as after resizing; and too bright to be flipped.
    image = images[:1].numpy() + 0.3 / 255
    image[..., 4:12, 4:12] = 1

    class Watched:
        def judge(self, inputs):
            seen.append(inputs * 255)
            return model.judge(inputs)

    Attack(Watched(), model.network(), 5, True).run(image, np.array([1]), [np.ones_like(image)])
    seen = np.concatenate(seen)
    assert np.abs(seen - seen.round()).max() < 1e-3
    assert seen.min() >= 0 and seen.max() <= 255
    assert 7 < np.abs(seen - image * 255).max() < 8.001


def test_huge_logits_do_not_hide_the_gradient():
    plain, sharp = (attacks(audited(Linear(after=lambda z, k=k: k * z))[0]) for k in (1, 1000))
    assert [item.value for item in sharp.values()] == [item.value for item in plain.values()]


@pytest.mark.parametrize(
    "module",
    [
        Linear(after=lambda logits: (1000 * logits).sigmoid()),
        Linear(before=lambda images: (images * 255).round() / 255),
        Linear(before=lambda images: 2 * images.detach() - images),
    ],
    ids=["saturated", "rounded", "reversed"],
)
def test_masked_gradients_do_not_read_as_robust(module):
    assert {item.verdict for item in attacks(audited(module)[0]).values()} == {"inconclusive"}


def test_a_step_outside_pytorch_is_given_as_the_reason():
    [found] = attacks(audited(Linear(before=lambda images: torch.tensor(images.numpy())))[0]).values()
    assert found.verdict == "not_applicable"
    assert "No gradient" in found.text
