import copy
import json
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support.commands import FRUITPROM, ROOT, fruitprom
from support.scenes import wall

from fruitprom_ros.camera.photos import write_photo
from fruitprom_ros.evaluation.metrics.matching import match_boxes
from fruitprom_ros.inference import Detector, DetectorSettings
from fruitprom_ros.inference.export import export_onnx
from fruitprom_ros.inference.runtimes.eager import EagerRuntime
from fruitprom_ros.models.card import ModelCard, find_model
from fruitprom_ros.models.quantisation import round_weights
from fruitprom_ros.models.storage import save_model
from fruitprom_ros.training.augment.sources import CropLabels
from fruitprom_ros.training.recipe import Recipe
from fruitprom_ros.training.starting import starting_point
from fruitprom_ros.training.trainer import Trainer, make_accelerator

NO_TUNING = "second_opinion_steps=0"  # which takes minutes
TINY = ["--set", "crop_size=96", "--set", "batch_size=4", "--set", "input_size=192"]


class TwoPictures:
    """Three fruit, one of each stage, as they are and mirrored."""

    def __getitem__(self, index):
        view, _, _ = wall(480, 480, 3)
        rgb, boxes = view.rgb[::3, ::3], view.boxes / 3
        if index % 2:
            rgb, boxes = rgb[:, ::-1], boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [160, 0, 160, 0]
        return rgb.copy(), CropLabels(
            boxes, np.array([[0.9, 1], [0, 0.3], [0.3, 0.9]]), np.zeros(3)
        )


def trained(recipe, pictures=TwoPictures):
    torch.manual_seed(0)
    network, card = starting_point(recipe)
    trainer = Trainer(network, recipe, make_accelerator("auto"))
    return trainer, card, [float(sum(losses)) for losses in trainer.steps(pictures())]


def assert_knows_both_pictures(trainer, card):
    detector = Detector(EagerRuntime(trainer.ema), card, DetectorSettings())
    for rgb, labels in (TwoPictures()[index] for index in range(2)):
        fruits = detector(rgb)[:3]
        rows, columns = match_boxes(labels.boxes, fruits.boxes)
        assert (rows.tolist(), fruits.stages[columns].tolist()) == ([0, 1, 2], [2, 0, 1])


@pytest.mark.parametrize("head", ["interval", "v1", "v2", "categorical"])
@pytest.mark.parametrize("network", ["dense", "rtdetr-small"])
@pytest.mark.slow
def test_each_head_overfits_on_each_detector(network, head):
    steps = {"steps": 250, "batch_size": 2, "learning_rate": 1e-3}
    recipe = Recipe(
        network, head, 160, start_from="tomato-rtdetr" if network != "dense" else "random", **steps
    )
    trainer, card, _ = trained(recipe)
    assert_knows_both_pictures(trainer, card)


@pytest.mark.slow
@pytest.mark.parametrize("size", ["r18", "r50"])
def test_a_paper_recipe_starts_from_a_coco_checkpoint_takes_a_step_and_exports(tmp_path, size):
    from transformers import RTDetrResNetConfig, RTDetrV2Config, RTDetrV2ForObjectDetection

    r18 = RTDetrResNetConfig(
        depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], layer_type="basic", out_indices=[2, 3, 4]
    )
    changes = {
        "backbone_config": r18,
        "encoder_in_channels": [128, 256, 512],
        "hidden_expansion": 0.5,
        "decoder_layers": 3,
    }
    published = RTDetrV2ForObjectDetection(
        RTDetrV2Config(num_labels=80, **changes if size == "r18" else {})
    )
    published.save_pretrained(tmp_path / "coco")
    recipe = Recipe.read(ROOT / "training/recipes/paper-v2.yaml").updated(
        {
            "network": f"rtdetr-{size}",
            "start_from": f"coco:{tmp_path}/coco",
            "steps": 1,
            "batch_size": 2,
            "input_size": 128,
        }
    )
    name = "decoder.layers.2.encoder_attn.value_proj.weight"
    assert torch.equal(
        starting_point(recipe)[0].get_parameter(name), published.model.get_parameter(name)
    )

    trainer, card, (loss,) = trained(recipe)
    assert np.isfinite(loss)
    assert not torch.equal(trainer.network.get_parameter(name), published.model.get_parameter(name))
    save_model(tmp_path / "model.safetensors", trainer.ema, card)
    assert export_onnx(tmp_path / "model.safetensors", tmp_path / "model.onnx", (640, 480))[0] == (
        128,
        96,
    )


def test_the_last_steps_hold_the_convolutions_on_the_int8_grid_while_the_rest_learns():
    recipe = Recipe("dense-light", start_from="random", steps=6, batch_size=2, int8_share=0.5)
    trainer = Trainer(starting_point(recipe)[0], recipe, make_accelerator("auto"))
    *_, before, after = (copy.deepcopy(trainer.ema) for _ in trainer.steps(TwoPictures()))
    assert not torch.equal(before.box.weight, after.box.weight)
    rounded = copy.deepcopy(after.fine[0])
    round_weights(rounded)
    # A channel at the very limit of overflow takes a coarser grid when it is rounded again.
    assert ((after.fine[0].weight - rounded.weight).abs() < 1e-6).float().mean() > 0.8
    torch.testing.assert_close(after.fine[0].weight, before.fine[0].weight, atol=1e-7, rtol=0)


def test_a_pretrained_first_layer_is_kept_even_when_the_rest_of_the_stem_learns():
    recipe = Recipe(start_from="tomato-dense", steps=2, batch_size=2, freeze_stem=False)
    before, after = (
        starting_point(recipe)[0].backbone.stem,
        trained(recipe)[0].network.backbone.stem,
    )
    first, second = "0.weight", "2.0.conv.weight"
    round_weights(before[0])
    assert torch.equal(after.get_parameter(first), before.get_parameter(first))
    assert not torch.equal(after.get_parameter(second), before.get_parameter(second))


def fine_tune(data, output, *changes):
    settings = [part for change in changes for part in ("--set", change)]
    return ["train", "--from", "tomato", "--data", data, "--output", output, *settings, *TINY]


def test_fine_tuning_says_what_it_does_and_inherits_the_licence(tmp_path, labelled):
    result = fruitprom(*fine_tune(labelled, tmp_path, "steps=3"))
    assert "half_ripe -> half_ripe" in result.err
    assert "does not allow commercial use" in result.err
    card = ModelCard.read(tmp_path / "model.safetensors")
    assert card.licence == "CC BY-NC-SA 4.0"
    assert "Laboro" in card.credit
    assert list(tmp_path.glob("tensorboard/events*"))
    assert "other steps" in fruitprom(*fine_tune(labelled, tmp_path), status=1).err


def test_a_run_that_does_harm_keeps_its_first_weights_though_no_label_names_a_stage(
    tmp_path, labelled
):
    data = shutil.copytree(labelled, tmp_path / "boxes")
    coco = json.loads((data / "labels.json").read_text())
    for annotation in coco["annotations"]:
        del annotation["attributes"]  # the measured maturity
    (data / "labels.json").write_text(json.dumps(coco))
    unstaged = [f"--map={each['name']}=unripe..ripe" for each in coco["categories"]]
    command = fine_tune(data, tmp_path / "run", "steps=8", "learning_rate=0.05")
    fruitprom(*command, *unstaged, "--set", "input_size=640")
    kept, first = load_file(tmp_path / "run/model.safetensors"), load_file(find_model("tomato"))
    assert torch.equal(kept["box.weight"], first["box.weight"])


def test_a_run_mines_the_negatives_that_fool_it(tmp_path, labelled):
    """One of these "fruitless" photographs is full of fruit."""
    (negatives := tmp_path / "negatives").mkdir()
    write_photo(negatives / "a.png", np.full((90, 120, 3), (40, 60, 200), np.uint8))
    write_photo(negatives / "b.png", wall(640, 480, 6)[0].rgb)
    result = fruitprom(
        *fine_tune(labelled, tmp_path / "run", "steps=3", NO_TUNING), "--no-fruit", negatives
    )
    assert "negatives: 2 images, as negatives" in result.err
    blank, fooled = json.loads((tmp_path / "run/mined.json").read_text())
    assert blank == []
    assert len(match_boxes(np.array(fooled)[:, :4], wall(640, 480, 6)[0].boxes)[0]) >= 5


def test_mining_can_be_turned_off(tmp_path, labelled):
    (negatives := tmp_path / "negatives").mkdir()
    write_photo(negatives / "a.png", wall(640, 480, 6)[0].rgb)
    command = fine_tune(labelled, tmp_path / "run", "steps=1", "mine_after=1", NO_TUNING)
    assert "Wrote" in fruitprom(*command, "--no-fruit", negatives).err
    assert not (tmp_path / "run/mined.json").exists()


def test_negatives_that_are_no_photographs_are_refused(tmp_path, labelled):
    command = [*fine_tune(labelled, tmp_path / "run"), "--no-fruit", tmp_path / "nothing"]
    assert "nothing: not a folder with photographs" in fruitprom(*command, status=1).err


@pytest.mark.slow
def test_a_student_learns_maturity_from_its_teacher_where_the_labels_do_not_tell():
    class Unstaged(TwoPictures):
        def __getitem__(self, index):
            rgb, labels = super().__getitem__(index)
            return rgb, labels.replace(intervals=np.tile([0.0, 1.0], (3, 1)))

    steps = {"steps": 250, "batch_size": 2, "learning_rate": 1e-3}
    recipe = Recipe(input_size=160, start_from="random", teachers=("tomato",), **steps)
    trainer, card, _ = trained(recipe, Unstaged)
    assert_knows_both_pictures(trainer, card)


@pytest.mark.slow
def test_the_own_data_recipe_owes_nothing_to_the_bundled_model(tmp_path, labelled, monkeypatch):
    """It downloads the ImageNet backbone."""
    monkeypatch.delenv("HF_HUB_OFFLINE")
    stages = ["--set", "stages=[unripe, half_ripe, ripe, rotten]", "--set", "edges=[0.3, 0.7, 0.9]"]
    train = ["train", ROOT / "training/recipes/own-data.yaml", "--data", labelled, *stages, *TINY]
    subprocess.run([*FRUITPROM, *train, "--set", "steps=3", "--output", tmp_path], check=True)
    card = ModelCard.read(tmp_path / "model.safetensors")
    assert (card.licence, card.credit) == ("", "")
    assert (len(card.seen_images), len(card.scale.stages)) == (12, 4)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, labelled):
    whole, killed = (
        [*FRUITPROM, *fine_tune(labelled, tmp_path / name, "steps=90", "validate_every=50")]
        for name in ("whole", "killed")
    )
    subprocess.run(whole, check=True)
    with subprocess.Popen(killed) as process:
        while not (tmp_path / "killed/checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "Resuming from step" in subprocess.run(killed, capture_output=True, text=True).stderr
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "checkpoint.safetensors") for name in ("whole", "killed"))
    )


@pytest.mark.slow
def test_two_processes_train_under_torchrun(tmp_path, labelled):
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *place]
    command = [*torchrun, "-m", "fruitprom_ros.cli", *fine_tune(labelled, tmp_path, "steps=5")]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr.count("step 5:") == 1
    assert ModelCard.read(tmp_path / "model.safetensors").architecture.input_size == 192
