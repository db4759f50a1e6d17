from dataclasses import replace

import numpy as np
import pytest
import timm
from support.commands import fruitprom
from support.scenes import wall

from fruitprom_ros.camera.photos import write_photo
from fruitprom_ros.inference.second_opinion import SecondOpinion, cut_out
from fruitprom_ros.models.card import find_model, read_second_opinion
from fruitprom_ros.models.storage import load_model, save_model
from fruitprom_ros.training import second_opinion
from fruitprom_ros.training.augment.hard_negatives import flat_picture


def fine_tune(model, data, output, *options):
    command = ["train", "--from", model, "--data", data, "--output", output, *options]
    result = fruitprom(*command, "--set", "steps=1", "--set", "batch_size=2")
    return read_second_opinion(output / "model.safetensors"), result.err


def test_a_run_with_negatives_learns_to_tell_them_from_fruit(tmp_path, labelled, monkeypatch):
    """With no network to fetch ImageNet's weights from, a fruit detector's stand in."""

    def create_model(name, pretrained):
        network = create(name)
        if pretrained:
            stages = load_model(find_model("tomato-open"))[0].backbone.stages
            network.blocks[1:4].load_state_dict(
                {f"{int(k[0]) + 1}{k[1:]}": v for k, v in stages.state_dict().items()}
            )
        return network

    create, rng = timm.create_model, np.random.default_rng(0)
    monkeypatch.setattr(timm, "create_model", create_model)
    monkeypatch.setattr(second_opinion, "_STEPS", 300)
    (negatives := tmp_path / "negatives").mkdir()
    for index in range(12):
        write_photo(negatives / f"{index}.png", flat_picture(320, rng))
    options = ["--no-fruit", negatives, "--set", "second_opinion_margin=-1"]
    options += ["--set", "second_opinion_size=48"]
    graph, _ = fine_tune("tomato", labelled, tmp_path / "run", *options)
    assert not np.array_equal(graph, read_second_opinion(find_model("tomato")))

    opinion, view = SecondOpinion.of(tmp_path / "run/model.safetensors"), wall(640, 480, 12)[0]
    fruit = opinion.log_odds([cut_out(view.rgb, box, 48) for box in view.boxes])
    posters = opinion.log_odds([flat_picture(48, rng) for _ in range(12)])
    assert np.median(posters) < 0 < np.median(fruit)


@pytest.mark.parametrize(("crop", "is_kept"), [("tomato", True), ("strawberry", False)])
def test_a_second_opinion_is_inherited_only_if_it_knows_the_crop(tmp_path, labelled, crop, is_kept):
    own = SecondOpinion.of(find_model(crop))
    network, card = load_model(find_model("tomato-open"))
    card = replace(card, second_opinion_size=own.side)
    save_model(parent := tmp_path / "parent.safetensors", network, card, own.graph)
    graph, said = fine_tune(parent, labelled, tmp_path / "run")
    assert np.array_equal(graph, own.graph) if is_kept else graph is None
    assert ("so it is left out" in said) != is_kept
