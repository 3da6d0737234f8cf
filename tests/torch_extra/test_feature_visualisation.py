import base64
import copy
import io

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from media import artifact_of, blob_chance, blobs, media_audit
from PIL import Image
from torch import nn

from auditfolio.experiments.analyses.feature_visualisation import visualiser as studio
from auditfolio.experiments.analyses.feature_visualisation.layers import activations, choose_layers
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.models.media.network import Network
from support import supplied

CROSS = np.where(np.eye(5) + np.eye(5)[::-1], 1.0, -9 / 16)


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(studio, "MOST_STEPS", studio.FEWEST_STEPS)


def planted():
    """Channel 1 finds a cross, and says yes at one place. Channel 2 says no, less strongly; 0 is unused."""
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 3, 5), nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(432, 2))
    with torch.no_grad():
        module[0].weight[1, 0], module[0].bias[:] = torch.tensor(CROSS), 1
        module[3].weight.zero_()
        module[3].weight.view(2, 3, 12, 12)[1, 1, 2, 9] = 3
        module[3].weight.view(2, 3, 12, 12)[0, 2, 6, 6] = 1
    return module


def visualised(module, table=None, softmax=True, **domain):
    entry = supplied(module, wrap=False, softmax=softmax, pixels="0-1")
    audit = media_audit(blobs() if table is None else table, entry, **domain)
    artifact = artifact_of(audit, "feature_visualisation")
    pictures = {
        (item["group"], item["at"]): np.asarray(Image.open(io.BytesIO(base64.b64decode(item["png"])))) / 255
        for item in artifact.plot.get("pictures", [])
    }
    return audit, artifact, pictures


def test_a_known_filter_is_recovered_with_its_place_and_its_push():
    module = planted()
    audit, artifact, pictures = visualised(module)
    cross, other = (item for item in artifact.findings if item.metric == "unit_activation")
    assert (cross.at, cross.detail.towards, cross.detail.box) == (1, "yes", (9, 2, 14, 7))
    assert (other.at, other.detail.towards) == (2, "no")
    assert np.corrcoef(pictures["early", 1].ravel(), CROSS.ravel())[0, 1] > 0.95
    images = audit.models["model"].media.read(audit.dataset.test.places)
    real, made = (images[:, 0, 2:7, 9:14] * CROSS).sum((1, 2)), (pictures["early", 1] * CROSS).sum()
    assert cross.value == 1
    assert cross.detail.deviations == pytest.approx((made - real.mean()) / real.std(), rel=0.01)
    for column, name in enumerate(("no", "yes")):
        assert module(torch.tensor(pictures[None, name]).float()[None, None]).argmax() == column


def test_pictures_owe_nothing_to_real_images():
    first, second = (visualised(planted(), blobs(seed=seed))[2] for seed in (0, 1))
    assert first.keys() == second.keys()
    assert all((first[key] == second[key]).all() for key in first)


def test_the_module_is_left_as_it_was_even_if_it_raises():
    module = planted()
    before = copy.deepcopy(module.state_dict())
    visualised(module)
    network = Network(module, torch.as_tensor, (0, 1))
    with pytest.raises(RuntimeError):
        activations(network, choose_layers(network, Shape(1, 16, 16))[0], torch.zeros(1, 2, 16, 16))
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in module.modules())
    assert all(part.grad is None and part.requires_grad for part in module.parameters())
    assert all(torch.equal(before[name], value) for name, value in module.state_dict().items())


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (nn.Conv2d(4, 4, 3, padding=1) for _ in range(2))
        self.relu, self.shortcut = nn.ReLU(inplace=True), nn.Identity()

    def forward(self, x):
        out = self.second(self.relu(self.first(x)))
        out += self.shortcut(x)
        return self.relu(out)


def test_layers_of_a_residual_network_are_its_sums():
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)
    module = nn.Sequential(nn.Conv2d(1, 4, 3), Block(), Block(), *head)
    network, x = Network(module, torch.as_tensor, (0, 1)), torch.rand(2, 1, 16, 16)
    due = [module[0](x)]
    for depth in (1, 2):
        into, block = module[:depth](x), module[depth]
        due.append(into + block.second(block.first(into).relu()))
    for layer, values in zip(choose_layers(network, Shape(1, 16, 16)), due, strict=True):
        assert torch.allclose(activations(network, layer, x), values.flatten(2))


def test_a_transformer_of_three_classes_has_three_layers_and_hides_a_small_class():
    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "intermediate_size": 12, "num_attention_heads": 2, "num_hidden_layers": 3}
    config = transformers.ViTConfig(image_size=16, patch_size=4, num_channels=1, num_labels=3, **sizes)
    module, table = nn.Sequential(transformers.ViTForImageClassification(config)), blobs()
    table.loc[:24, "y"] = 2
    _, _, pictures = visualised(module, table, softmax=None, target={"column": "y", "task": "multiclass"})
    assert {group for group, _ in pictures} == {None, "early", "middle", "late"}
    assert [at for group, at in pictures if group is None] == ["0", "1"]
    assert {each.shape for (group, _), each in pictures.items() if group == "early"} == {(4, 4)}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torchscript_gets_pictures_of_its_decisions_only():
    assert list(visualised(torch.jit.script(planted()))[2]) == [(None, "no"), (None, "yes")]


def test_a_function_is_not_applicable():
    artifact = visualised(blob_chance)[1]
    assert artifact.status == "not_applicable"
    assert "PyTorch" in artifact.reason


def test_with_no_outcome_a_decision_that_few_get_has_no_picture():
    table = blobs()
    few = pd.concat([table[table.y == 0], table[table.y == 1][:15]]).drop(columns="y")
    pictures = visualised(planted(), few, target={"positive_is": "good"})[2]
    assert len([at for group, at in pictures if group is None]) == 1
