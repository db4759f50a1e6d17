import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from support.commands import fruitprom
from support.scenes import wall

from fruitprom_ros.errors import InputError
from fruitprom_ros.fruits import ScoreCalibration
from fruitprom_ros.inference import Detector, DetectorSettings
from fruitprom_ros.inference.cut_outs import cut_out
from fruitprom_ros.inference.detector import DEFAULT_MIN_SCORE
from fruitprom_ros.inference.second_opinion import SecondOpinion, lowered
from fruitprom_ros.models.card import BUNDLED, ModelCard, find_model, read_second_opinion_settings
from fruitprom_ros.models.storage import load_second_opinion
from fruitprom_ros.planning import PlannerSettings
from fruitprom_ros.rendering import textures
from fruitprom_ros.training.augment.sprites import paste

TOMATO = find_model("tomato")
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
    checking = fooled(detector, boxes, np.linspace(0.9, 0.7, 6))
    checking.second_opinion = SecondOpinion(lambda *_: np.c_[[-3.0, 3, 3, 3, 3, 3]], 64, margin=0)
    fruits = checking(rgb)
    assert fruits.boxes[-1] == pytest.approx(boxes[0], abs=0.01)
    assert fruits.scores[-1] == pytest.approx(1 / (1 + np.exp(3) / 9))


def test_the_margin_stops_a_pick_and_only_evidence_against_a_fruit_hides_it():
    sure, wary, unsure, against = lowered(np.full(4, 0.9), np.array([5, 4.5, 3, -3.5]), margin=5)
    assert sure == 0.9 and wary == pytest.approx(1 / (1 + np.e / 9))
    assert 0.4 < unsure < 0.5
    assert against == pytest.approx(1 / (1 + np.exp(6) / 9))


@pytest.mark.parametrize("model", MODELS)
def test_no_score_outweighs_evidence_against_a_fruit(model):
    _, margin = read_second_opinion_settings(find_model(model))
    scores = np.array([0.6, 0.9, 0.989, 0.9999, 1])
    assert lowered(scores, np.full(5, margin / 2), margin).max() < PlannerSettings.confirm_score


@pytest.mark.parametrize(("count", "are_checked"), [(1, True), (2, True), (3, False)])
def test_sure_detections_are_passed_over_only_in_a_crowd(count, are_checked):
    rgb, boxes = with_a_road_sign()
    against = SecondOpinion(lambda *_: np.full((8, 1), -9.0), 64, margin=0)
    assert (against(rgb, boxes[:count], np.full(count, 0.999)) < 0.1).tolist() == [
        are_checked
    ] * count


@pytest.mark.parametrize("score", [0.7, 0.999])
def test_a_fruit_too_small_to_check_is_published_and_not_picked(score):
    sides = np.array([[12, 12], [17.9, 17], [18, 9], [9, 18], [40, 40]])
    convinced = SecondOpinion(lambda *_: np.full((8, 1), 20.0), 64, margin=6)
    scores = convinced(with_a_road_sign()[0], np.c_[0 * sides, sides] + 50, np.full(5, score))
    assert (scores[:2] > DEFAULT_MIN_SCORE).all() and scores[:2].max() < 0.5
    assert scores[2:].tolist() == [score] * 3


@pytest.mark.parametrize("margin", [-2, 0, 3.5])
def test_less_evidence_never_gives_a_higher_score(margin):
    scores, evidence = np.meshgrid(np.linspace(0.5, 0.989, 50), np.linspace(-15, 15, 301))
    result = lowered(scores, evidence, margin)
    assert (result <= scores).all()
    assert np.diff(result, axis=0).min() > -1e-12 and np.diff(result, axis=1).min() > 0


@pytest.mark.parametrize(("reduced", "tolerance"), [(False, 0.01), (True, 2.5)])
def test_any_number_of_pictures_gets_the_answers_that_torch_gives_one_by_one(reduced, tolerance):
    ours, (rgb, boxes) = SecondOpinion.of(TOMATO, "cpu", reduced), with_a_road_sign()
    pictures = [cut_out(rgb, box, ours.side) for box in [*boxes, *boxes / 2, *boxes / 3]]
    network, images = load_second_opinion(TOMATO), torch.tensor(np.float32(pictures))
    expected = [network(image.permute(2, 0, 1)[None]).item() for image in images]
    assert not ours.runtime.warnings and np.ptp(expected) > 10
    for count in (1, 3, 8, 9, 18):
        assert ours.log_odds(pictures[:count]) == pytest.approx(expected[:count], abs=tolerance)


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


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("head.2.weight", None, "do not fit a second opinion"),
        ("head.5.bias", np.float32([np.nan]), "NaN"),
        ("margin", np.array(np.nan), "NaN"),
        ("size", None, "its second opinion"),
        ("size", np.array(10**6), "its second opinion"),
    ],
)
def test_a_damaged_second_opinion_is_refused_by_name(tmp_path, name, value, cause):
    tensors = load_file(TOMATO) | {f"second_opinion.{name}": value}
    tensors = {name: value for name, value in tensors.items() if value is not None}
    save_file(tensors, path := tmp_path / "model.safetensors", ModelCard.read(TOMATO).to_metadata())
    with pytest.raises(InputError, match=f"model.safetensors.*{cause}"):
        Detector.load(path)


def test_a_calibrated_model_keeps_its_second_opinion(tmp_path, labelled):
    output = tmp_path / "model.safetensors"
    fruitprom("calibrate", "--data", labelled, "--empirical", "--output", output)
    kept, original = (load_second_opinion(path).state_dict() for path in (output, TOMATO))
    torch.testing.assert_close(kept, original, rtol=0, atol=0)
