import numpy as np
import pytest
from support.scenes import wall

from fruitprom_ros.camera.photos import write_photo
from fruitprom_ros.datasets import Dataset, LabelledImage, Labels, read_dataset
from fruitprom_ros.maturity import TOMATO_SCALE
from fruitprom_ros.training.augment.crops import Crops
from fruitprom_ros.training.augment.sources import Sources
from fruitprom_ros.training.colour_labels import hue_of, labelled_by_colour
from fruitprom_ros.training.recipe import Recipe

PLAIN = {"paste_share": 0, "clutter_share": 0, "cast_share": 0, "mosaic_share": 0}


def dataset_of(path, rgb, boxes, intervals):
    write_photo(path, rgb)
    image = LabelledImage(path, *rgb.shape[1::-1], Labels(boxes, np.array(intervals, float)))
    return Dataset(path.stem, TOMATO_SCALE, [image], {})


@pytest.fixture
def disc(tmp_path):
    """One red disc on black, 160 px across."""
    y, x = np.ogrid[:480, :640]
    rgb = (np.hypot(x - 299.5, y - 249.5) < 80)[..., None] * np.array([200, 0, 0], np.uint8)
    return dataset_of(tmp_path / "disc.png", rgb, np.array([[220.0, 170, 380, 330]]), [[0.9, 1]])


def test_a_crop_keeps_its_boxes_on_the_fruit_and_its_hue(labelled):
    recipe = Recipe(paste_share=0, cast_share=0)
    crops = Crops(recipe, Sources(recipe, [read_dataset(labelled, recipe.scale)]))
    redness = {0: [], 1: []}
    for rgb, labels in map(crops.__getitem__, range(30)):
        for box, maturity in zip(
            labels.boxes.astype(int), labels.intervals.mean(axis=1), strict=True
        ):
            red, green, _ = np.median(rgb[box[1] : box[3], box[0] : box[2]], axis=(0, 1))
            redness.get(round(maturity, 1), []).append(red > 1.2 * green)
    assert np.mean(redness[0]) < 0.05
    assert np.mean(redness[1]) > 0.6  # leaves hide some


def test_boxes_stay_tight_through_tilts_and_close_ups_that_overflow_the_frame(disc):
    recipe = Recipe(**PLAIN, tilt_share=1, close_up_every=1)
    crops, errors, sides = Crops(recipe, Sources(recipe, [disc])), [], []
    for rgb, labels in map(crops.__getitem__, range(60)):
        redness = rgb[..., 0].astype(int) - rgb[..., 2]
        y, x = np.nonzero(redness > 0.3 * redness.max())
        (box,) = labels.boxes
        errors.append(np.abs(box - [x.min(), y.min(), x.max() + 1, y.max() + 1]).max())
        sides.append((box[2:] - box[:2]).max())
    assert np.quantile(errors, 0.9) < 4
    assert min(sides) < 100 < 600 < max(sides)


def test_negatives_come_in_their_share_with_no_labels(disc):
    recipe = Recipe(**PLAIN, crop_size=640, max_zoom=1, negative_share=0.3)
    crops = Crops(recipe, Sources(recipe, [disc], negatives=[disc]))
    counts = [len(crops[index][1]) for index in range(150)]
    assert counts.count(0) / 150 == pytest.approx(0.3, abs=0.08)


def test_a_label_remembers_its_dataset_when_it_is_pasted_into_another(disc, tmp_path):
    view, _, _ = wall(640, 480, 6)
    green = dataset_of(tmp_path / "wall.png", view.rgb, view.boxes, [[0, 0.3]] * 6)
    recipe = Recipe(paste_share=1, mosaic_share=0.5)
    crops = Crops(recipe, Sources(recipe, [disc, green]))
    labels = [crops[index][1] for index in range(20)]
    assert any(len(set(each.datasets)) == 2 for each in labels)
    assert all(((each.intervals[:, 0] == 0) == each.datasets).all() for each in labels)


def test_colour_labels_only_what_has_no_ripeness(tmp_path):
    colours = [(200, 30, 25), (225, 140, 30), (110, 160, 60), (90, 90, 90), (200, 30, 25)]
    rgb = np.array([colours], np.uint8).repeat(20, axis=0).repeat(20, axis=1)
    boxes = np.array([[20.0 * n, 0, 20 * n + 20, 20] for n in range(5)])
    dataset = dataset_of(tmp_path / "a.png", rgb, boxes, [[0, 1]] * 4 + [[0.3, 0.9]])
    red, orange, green, grey, given = (
        labelled_by_colour(dataset).images[0].labels.intervals.tolist()
    )
    assert (red, green, grey, given) == ([0.9, 1], [0, 0.3], [0, 1], [0.3, 0.9])
    assert 0.3 < orange[0] < orange[1] < 0.9


def test_the_hue_is_cielabs_and_a_highlight_does_not_move_it():
    rgb = np.full((20, 20, 3), (255, 0, 0), np.uint8)
    rgb[:9] = (240, 250, 235)
    assert hue_of(rgb, np.array([0.0, 0, 20, 20])) == pytest.approx(40, abs=0.2)


def test_distant_fruit_is_a_few_pixels_across_and_still_in_its_box(disc):
    recipe = Recipe(**PLAIN, max_zoom=2.2, distant_share=1)
    crops, errors, sides = Crops(recipe, Sources(recipe, [disc])), [], []
    for rgb, labels in map(crops.__getitem__, range(60)):
        redness = rgb[..., 0].astype(int) - rgb[..., 2]
        y, x = np.nonzero(redness > 0.5 * redness.max())
        (box,) = labels.boxes
        errors.append(np.abs(box - [x.min(), y.min(), x.max() + 1, y.max() + 1]).max())
        sides.append((box[2:] - box[:2]).max())
    assert np.quantile(errors, 0.9) < 1.5
    assert min(sides) < 20 and np.median(sides) < 50
