import numpy as np
import pytest
import timm
import torch
from support.commands import fruitprom
from support.scenes import wall

from fruitprom_ros.camera.photos import write_photo
from fruitprom_ros.inference.cut_outs import cut_out
from fruitprom_ros.inference.runtimes.graph import Graph
from fruitprom_ros.inference.runtimes.stored import StoredSecondOpinion
from fruitprom_ros.inference.second_opinion import SecondOpinion
from fruitprom_ros.models.backbone import ConvNext
from fruitprom_ros.models.card import find_model
from fruitprom_ros.models.second_opinion import SecondOpinionNetwork
from fruitprom_ros.models.storage import load_model, load_second_opinion, save_model
from fruitprom_ros.training import second_opinion_fitting
from fruitprom_ros.training import second_opinion_teaching as teaching
from fruitprom_ros.training.augment.hard_negatives import flat_picture


def opinion_digest(model):
    return StoredSecondOpinion(model).digest


def fine_tune(model, data, output, *options):
    command = ["train", "--from", model, "--data", data, "--output", output, *options]
    result = fruitprom(*command, "--set", "steps=1", "--set", "batch_size=2")
    return output / "model.safetensors", result.err


def test_a_run_with_negatives_learns_to_tell_them_from_fruit(tmp_path, labelled, monkeypatch):
    """With no network to fetch ImageNet's weights from, a fruit detector's stand in."""

    def create_model(name, pretrained):
        network = create(name)
        if pretrained:
            stages = load_model(find_model("tomato-dense"))[0].backbone.stages
            network.blocks[1:4].load_state_dict(
                {f"{int(k[0]) + 1}{k[1:]}": v for k, v in stages.state_dict().items()}
            )
        return network

    create, rng = timm.create_model, np.random.default_rng(0)
    monkeypatch.setattr(timm, "create_model", create_model)
    monkeypatch.setattr(second_opinion_fitting, "_HEAD_STEPS", 300)
    (negatives := tmp_path / "negatives").mkdir()
    for index in range(12):
        write_photo(negatives / f"{index}.png", flat_picture(320, rng))
    options = ["--no-fruit", negatives, "--set", "second_opinion_margin=-1"]
    options += ["--set", "second_opinion_size=48", "--set", "second_opinion_steps=20"]
    model, _ = fine_tune("tomato", labelled, tmp_path / "run", *options)
    opinion, view = SecondOpinion.of(model, "eager"), wall(640, 480, 12)[0]
    assert (opinion.side, opinion.margin) == (48, -1)
    fruit = opinion.log_odds([cut_out(view.rgb, box, 48) for box in view.boxes])
    posters = opinion.log_odds([flat_picture(48, rng) for _ in range(12)])
    assert np.median(posters) < 0 < np.median(fruit)


def test_a_second_opinion_learns_the_teachers_verdict_with_no_label_of_its_own(monkeypatch):
    """A ConvNeXt with random weights can already tell bright pictures from dark ones."""
    torch.manual_seed(0)
    monkeypatch.setattr(teaching, "ConvNext", lambda pretrained: ConvNext(pretrained=False))
    for name, value in {"_LABEL_WEIGHT": 0, "_BATCH": 16, "_EPOCHS": 20}.items():
        monkeypatch.setattr(teaching, name, value)
    pictures = torch.randint(128, (80, 32, 32, 3), dtype=torch.uint8)
    pictures[::2] += 127
    teaching.teach(network := SecondOpinionNetwork(32), [pictures[:64]])
    log_odds = Graph(network)(pictures[64:].flatten(0, 1)[None])
    assert log_odds[::2].median() > 2 and log_odds[1::2].median() < -2


@pytest.mark.parametrize(("crop", "is_kept"), [("tomato", True), ("strawberry", False)])
def test_a_second_opinion_is_inherited_only_if_it_knows_the_crop(tmp_path, labelled, crop, is_kept):
    own, parent = find_model(crop), tmp_path / "parent.safetensors"
    save_model(parent, *load_model(find_model("tomato-open")), load_second_opinion(own))
    model, said = fine_tune(parent, labelled, tmp_path / "run")
    if is_kept:
        assert opinion_digest(model) == opinion_digest(own)
    else:
        assert SecondOpinion.of(model) is None
    assert ("so it is left out" in said) != is_kept
