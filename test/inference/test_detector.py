import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support.scenes import wall, wall_frame

from fruitprom_ros.errors import InputError
from fruitprom_ros.evaluation.metrics.matching import match_boxes
from fruitprom_ros.fruits import box_iou
from fruitprom_ros.inference import Detector
from fruitprom_ros.models.card import METADATA_KEY, ModelCard, find_model, read_metadata
from fruitprom_ros.models.storage import load_model, save_model, save_tensors


def firm(fruits):
    return fruits[fruits.scores > 0.5]


def assert_agree(expected, found, least_iou, maturity):
    rows, columns = match_boxes(firm(expected).boxes, found.boxes)
    assert len(rows) == len(firm(expected)) > 0
    assert box_iou(firm(expected).boxes[rows], found.boxes[columns]).diagonal().min() > least_iou
    assert found.mean[columns] == pytest.approx(firm(expected).mean[rows], abs=maturity)


@pytest.mark.parametrize("size", [(640, 480), (1280, 720), (480, 854), (333, 517), (3840, 2160)])
def test_each_fruit_gets_one_box_in_the_images_own_pixels(detector, size):
    view, _, _ = wall(*size, 6)
    fruits = firm(detector(view.rgb))
    ious = box_iou(view.boxes, fruits.boxes)
    assert ((ious > 0.3).sum(axis=1) == 1).all()
    assert ious.max(axis=1).min() > 0.8
    ripe, green, half = fruits.mean[ious.argmax(axis=1)].reshape(2, 3).mean(axis=0)
    assert green < 0.2 < half < 0.85 < ripe
    assert fruits.stage_probabilities.sum(axis=1) == pytest.approx(1)


def test_three_hundred_fruit_are_all_found(detector):
    view, _, _ = wall(1280, 960, 300)
    fruits = detector.with_min_score(0.01)(view.rgb)  # so regular a grid scores low in its middle
    assert len(match_boxes(view.boxes, fruits.boxes)[0]) >= 295


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("shape", [(480, 640, 3), (1, 1, 3), (3, 2000, 3)])
def test_a_blank_frame_has_no_fruit(detector, level, shape):
    assert len(detector(np.full(shape, level, np.uint8))) == 0


def test_grey_in_three_channels_is_refused(detector):
    grey = cv2.cvtColor(wall_frame().rgb, cv2.COLOR_RGB2GRAY)
    with pytest.raises(InputError, match="needs colour"):
        detector(np.dstack([grey] * 3))


@pytest.mark.parametrize("image", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), "a.jpg"])
def test_what_is_no_rgb_array_is_refused(detector, image):
    with pytest.raises(InputError, match="uint8 RGB"):
        detector(image)


def test_a_view_with_negative_strides_gives_the_same_fruit(detector):
    rgb = wall_frame().rgb
    assert (detector(rgb[..., ::-1].copy()[..., ::-1]).boxes == detector(rgb).boxes).all()


def test_the_networks_output_can_be_decoded_after_it_has_run_again(detector):
    rgb = wall_frame().rgb
    outputs = detector.infer(rgb)
    detector.infer(np.zeros_like(rgb))
    assert_agree(detector(rgb), detector.decode(rgb, outputs), 0.9999, 0)


def test_the_compiled_runtimes_agree_with_eager_torch(detector):
    rgb = wall_frame(count=20).rgb
    expected = Detector.load(device="eager")(rgb)
    assert_agree(expected, Detector.load(device="cpu", precision="float32")(rgb), 0.999, 1e-3)
    assert detector.runtime.name.endswith("int8")
    assert_agree(expected, rounded := detector(rgb), 0.9, 0.1)
    rows, columns = match_boxes(expected.boxes, rounded.boxes)
    assert (np.abs(rounded.mean[columns] - expected.mean[rows]) < 0.6 * expected.std[rows]).all()


@pytest.mark.parametrize("size", [(640, 480), (300, 190)])
def test_the_bundled_rtdetr_finds_fruit_on_both_runtimes(size):
    view, _, _ = wall(*size, 6)
    eager, compiled = (
        Detector.load("tomato-rtdetr", device=each, input_size=size[0]) for each in ("eager", "cpu")
    )
    assert len(match_boxes(view.boxes, eager(view.rgb).boxes)[0]) == 6
    assert_agree(eager(view.rgb), compiled(view.rgb), 0.99, 0.01)
    assert len(compiled(np.zeros((3, 2000, 3), np.uint8))) == 0
    assert compiled.runtime.name == "OpenVINO CPU float32"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("model", ["tomato", "tomato-rtdetr"])
def test_the_gpu_agrees_with_eager_torch(model):
    rgb = wall_frame(1280, 720).rgb
    assert_agree(
        *(Detector.load(model, device=each)(rgb) for each in ("eager", "cuda")), 0.95, 0.02
    )


def test_another_input_size_works(detector):
    rgb = wall_frame().rgb
    assert_agree(detector(rgb), Detector.load(device="cpu", input_size=450)(rgb), 0.8, 0.15)


def test_tiles_find_fruit_that_is_too_small_for_the_whole_image(detector):
    view, _, _ = wall(640, 480, 40)
    photo = np.tile(wall(640, 480, 0)[0].rgb, (8, 8, 1))
    photo[1500:1980, 2100:2740] = view.rgb
    boxes = view.boxes + np.array([2100, 1500] * 2)
    tiled = firm(Detector.load(device="cpu", tile_size=1280)(photo))
    assert len(match_boxes(boxes, detector(photo).boxes)[0]) < 20
    assert ((box_iou(boxes, tiled.boxes) > 0.4).sum(axis=1) == 1).sum() >= 39


def test_min_score_only_leaves_fruit_out(detector):
    rgb = wall_frame(count=20).rgb
    assert firm(detector.with_min_score(0.02)(rgb)).boxes == pytest.approx(
        firm(detector(rgb)).boxes
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (
            lambda data: data.replace(b'format_version\\": 2', b'format_version\\": 9'),
            "format 9 is newer",
        ),
        (lambda data: b"\x80\x04cos\nsystem\n.", "not a safetensors file"),
    ],
)
def test_a_damaged_model_names_its_fault(tmp_path, damage, cause):
    (path := tmp_path / "model.safetensors").write_bytes(damage(find_model("tomato").read_bytes()))
    with pytest.raises(InputError, match=cause):
        Detector.load(path)


def test_a_model_keeps_its_card_and_refuses_nan(tmp_path):
    network, card = load_model(find_model("tomato"))
    save_model(path := tmp_path / "model.safetensors", network, replace(card, credit="Łódź"))
    assert load_model(path)[1] == replace(card, credit="Łódź")
    network.box.bias.data[0] = np.nan
    save_model(path, network, card)
    with pytest.raises(InputError, match="NaN"):
        load_model(path)


def test_a_model_with_no_score_calibration_gives_the_networks_own_scores(tmp_path, detector):
    """Release 0.1.0 wrote them so."""
    card = json.loads(read_metadata(find_model("tomato")))
    del card["score_calibration"]
    path, rgb = tmp_path / "model.safetensors", wall_frame().rgb
    save_tensors(path, load_file(find_model("tomato")), {METADATA_KEY: json.dumps(card)})
    own, calibrated = (
        Detector(detector.runtime, each, detector.settings)(rgb)[:6]  # with no second opinion
        for each in (ModelCard.read(path), detector.card)
    )
    assert detector.card.score_calibration(own.scores) == pytest.approx(calibrated.scores)
    assert (own.scores < calibrated.scores).all()
