import numpy as np
import pytest
import torch
from support.commands import fruitprom
from support.scenes import wall

from fruitprom_ros.evaluation.metrics.matching import match_boxes
from fruitprom_ros.inference import Detector
from fruitprom_ros.models.card import find_model
from fruitprom_ros.models.narrowing import narrow_all
from fruitprom_ros.models.storage import load_model
from fruitprom_ros.training.pruning import prune
from fruitprom_ros.training.recipe import Recipe
from fruitprom_ros.training.starting import starting_point


def pixels(fruit):
    return torch.tensor(wall(320, 256, fruit)[0].rgb[None]).permute(0, 3, 1, 2).float()


@torch.no_grad()
def test_a_whole_network_that_starts_from_a_pruned_one_answers_as_that_does():
    whole, light = (
        starting_point(Recipe(start_from="tomato"))[0],
        load_model(find_model("tomato"))[0],
    )
    assert whole.fine[0].out_channels > light.fine[0].out_channels
    torch.testing.assert_close(whole.eval()(pixels(6)), light(pixels(6)), atol=0.02, rtol=1e-3)


@torch.no_grad()
def test_pruning_changes_the_answers_far_less_than_cutting_the_last_channels_off():
    torch.manual_seed(0)
    whole, pruned, cut = (load_model(find_model("tomato-dense"))[0] for _ in range(3))
    walls = torch.cat([pixels(count) for count in (3, 4, 8, 12)])
    prune(pruned, [torch.cat([walls, walls.flip(3)])])
    narrow_all(cut)
    assert {name: each.shape for name, each in pruned.state_dict().items()} == {
        name: each.shape for name, each in cut.state_dict().items()
    }
    expected = whole(unseen := pixels(6))
    on_fruit = expected.logits[..., 0] > 0
    assert on_fruit.sum() >= 6
    for wanted, ours, naive in zip(expected, pruned(unseen), cut(unseen), strict=True):
        assert (ours - wanted)[on_fruit].abs().mean() < (naive - wanted)[on_fruit].abs().mean() / 3


@pytest.mark.slow
def test_a_run_prunes_a_dense_model_that_still_finds_fruit_and_resumes(tmp_path, labelled):
    command = ["train", "--from", "tomato-dense", "--data", labelled, "--output", tmp_path]
    command += ["--set", "network=dense-light", "--set", "steps=2", "--set", "batch_size=4"]
    assert "Pruning" in fruitprom(*command).err
    detector, view = Detector.load(tmp_path / "model.safetensors"), wall(640, 480, 6)[0]
    assert detector.card.architecture.network == "dense-light"
    assert np.size(match_boxes(view.boxes, detector(view.rgb).boxes)[0]) == 6
    again = fruitprom(*command).err
    assert "Resuming" in again and "Pruning" not in again
