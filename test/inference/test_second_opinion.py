import itertools
import sys
from dataclasses import replace

import cv2
import numpy as np
import onnxruntime
import pytest
from support.commands import fruitprom
from support.scenes import wall

from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import ScoreCalibration
from fruitprom_ros.inference import Detector, DetectorSettings
from fruitprom_ros.inference.second_opinion import SecondOpinion, cut_out
from fruitprom_ros.models.card import BUNDLED, find_model, read_second_opinion
from fruitprom_ros.models.storage import load_model, save_model
from fruitprom_ros.planning import PlannerSettings
from fruitprom_ros.rendering import textures
from fruitprom_ros.training.augment.sprites import paste

MODELS = sorted(file.stem for file in BUNDLED.glob("*.safetensors"))


def with_a_road_sign():
    """Six fruit, of which the first is painted over."""
    view = wall(640, 480, 6)[0]
    rgb, (x0, y0, x1, y1) = view.rgb.copy(), view.boxes[0].astype(int).tolist()
    rgb[y0 - 9 : y1 + 9, x0 - 9 : x1 + 9] = (150, 190, 230)
    x, y, radius = (x0 + x1) // 2, (y0 + y1) // 2, (x1 - x0) // 2
    cv2.circle(rgb, (x, y), radius, (210, 30, 30), cv2.FILLED)
    rgb[y - radius // 5 : y + radius // 5, x0 + radius // 4 : x1 - radius // 4] = 245
    return rgb, view.boxes


class Fooled:
    """A runtime that takes each box for a ripe fruit."""

    name = "fooled"

    def __init__(self, boxes, scores):
        self.candidates = np.column_stack([boxes, scores, np.tile([80, 1], (len(boxes), 1))])

    def __call__(self, rgb, letterbox):
        return self.candidates.astype(np.float32)


def fooled(detector, boxes, scores, **settings):
    card = replace(detector.card, score_calibration=ScoreCalibration())
    runtime, settings = Fooled(boxes, scores), DetectorSettings(**settings)
    return Detector(runtime, card, settings, second_opinion=detector.second_opinion)


def test_a_road_sign_that_fools_the_network_is_left_out_and_fruit_keeps_its_score(detector):
    rgb, boxes = with_a_road_sign()
    scores = np.linspace(0.9, 0.7, 6)
    fruits = fooled(detector, boxes, scores)(rgb)
    assert fruits.boxes == pytest.approx(boxes[1:], abs=0.01)
    assert fruits.scores == pytest.approx(scores[1:])


def test_a_lowered_score_goes_to_the_end(detector):
    rgb, boxes = with_a_road_sign()
    sign = SecondOpinion.of(find_model("tomato"))
    sign.log_odds = lambda pictures: np.array([-2.0, 3, 3, 3, 3, 3])
    checking = fooled(detector, boxes, np.linspace(0.9, 0.7, 6))
    checking.second_opinion = sign
    fruits = checking(rgb)
    assert fruits.boxes[-1] == pytest.approx(boxes[0], abs=0.01)
    assert fruits.scores[-1] == pytest.approx(1 / (1 + np.exp(2) / 9))


@pytest.mark.parametrize("has_openvino", [True, False])
@pytest.mark.parametrize("model", MODELS)
def test_each_bundled_second_opinion_answers_as_in_onnx_runtime(model, has_openvino, monkeypatch):
    if not has_openvino:
        monkeypatch.setitem(sys.modules, "fruitprom_ros.inference.runtimes.cpu", None)
    ours, (rgb, boxes) = SecondOpinion.of(find_model(model)), with_a_road_sign()
    reference = onnxruntime.InferenceSession(ours.graph.tobytes())
    for count in (6, 1, 3):
        pictures = [cut_out(rgb, box, ours.side) for box in boxes[:count]]
        images = np.float32(pictures).transpose(0, 3, 1, 2)
        expected = reference.run(None, {"image": images})[0][:, 0]
        assert ours.log_odds(pictures) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("model", MODELS)
def test_no_bundled_model_is_sure_of_a_clip_a_hand_or_a_dead_leaf(model):
    detector, rng = Detector.load(model, device="eager"), np.random.default_rng(1)
    for _ in range(3):
        rgb = wall(640, 480, 1)[0].rgb[:160].repeat(3, axis=0)  # the part with no fruit
        for centre in itertools.product(range(80, 640, 160), range(80, 480, 160)):
            sprite = textures.distractor(rng, unseen=True)
            paste(rgb, sprite, np.array(centre), rng.uniform(30, 80), rng.uniform(0, 360))
        assert detector(rgb).scores.max(initial=0) < PlannerSettings.confirm_score


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (3999, 2, 4000, 3), (0, 0, 4000, 3), (5, 0, 900, 1)])
def test_any_box_inside_the_image_can_be_cut_out(box):
    rgb = np.full((3, 4000, 3), 7, np.uint8)
    assert np.array_equal(cut_out(rgb, np.array(box, float), 64), np.full((64, 64, 3), 7))


def test_a_damaged_second_opinion_is_refused_by_name(tmp_path):
    graph = read_second_opinion(model := find_model("tomato"))
    save_model(path := tmp_path / "model.safetensors", *load_model(model), graph[:100_000])
    with pytest.raises(InputError, match=r"model.safetensors.*cannot run its second opinion"):
        Detector.load(path)


def test_a_second_opinion_of_another_size_than_its_card_says_is_refused_by_name(tmp_path):
    (network, card), graph = load_model(model := find_model("tomato")), read_second_opinion(model)
    card = replace(card, second_opinion_size=2 * card.second_opinion_size)
    save_model(path := tmp_path / "model.safetensors", network, card, graph)
    with pytest.raises(InputError, match=r"model.safetensors.*cannot run its second opinion"):
        Detector.load(path)


def test_a_calibrated_model_keeps_its_second_opinion(tmp_path, labelled):
    output = tmp_path / "model.safetensors"
    fruitprom("calibrate", "--data", labelled, "--empirical", "--output", output)
    assert np.array_equal(read_second_opinion(output), read_second_opinion(find_model("tomato")))
