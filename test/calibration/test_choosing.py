"""Which fruit `grade` asks about, on rendered rows whose fruit is known."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from scipy import special
from support.bags import write_bag
from support.commands import fruitprom, read_json
from support.scenes import PERIOD, START, fruits_at

from fruitprom_ros.calibration.grading.choosing import choose
from fruitprom_ros.calibration.grading.grades import Grades
from fruitprom_ros.calibration.grading.readings import read_again
from fruitprom_ros.calibration.grading.shots import Shot
from fruitprom_ros.calibration.grading.survey import Candidate, Survey
from fruitprom_ros.camera.frame import Depth, Frame
from fruitprom_ros.camera.photos import write_photo
from fruitprom_ros.camera.transforms import pose_of
from fruitprom_ros.maturity import TOMATO_SCALE
from fruitprom_ros.recordings.writing import VideoWriter
from fruitprom_ros.rendering.renderer import Light, camera_pose, render
from fruitprom_ros.rendering.row import FRUIT_HEIGHT, RowPlan, grow_row
from fruitprom_ros.rendering.stills import INTRINSICS

ROW = grow_row(np.random.default_rng(3), RowPlan(length=2))


def shots_from(places, distance):
    poses = [camera_pose(np.array([x, -distance, FRUIT_HEIGHT])) for x in places]
    return [(pose, render(ROW, INTRINSICS, pose, Light())) for pose in poses]


@pytest.fixture(scope="module")
def drive():
    return shots_from(np.arange(0.3, 1.8, 0.05), 0.65)


def grade(source, folder):
    fruitprom("grade", source, "--output", folder)
    return read_json(folder / "grades.json")["fruits"]


def identities(fruits, poses):
    """The row's fruit that each box shows, where it plainly shows one."""
    found = []
    for fruit, pose in zip(fruits, poses, strict=True):
        centres, box = (ROW.centres - pose[:3, 3]) @ pose[:3, :3], np.array(fruit["box"])
        pixels = INTRINSICS.fx * centres[:, :2] / centres[:, 2:] + [INTRINSICS.cx, INTRINSICS.cy]
        radii = (INTRINSICS.fx * ROW.radii / centres[:, 2])[:, None]
        errors = np.abs(np.hstack([pixels - radii, pixels + radii]) - box).mean(axis=1)
        if errors.min() < 0.5 * radii[errors.argmin()]:
            found.append(errors.argmin())
    return found


def test_a_video_of_a_row_offers_no_fruit_twice(drive, tmp_path):
    with closing(VideoWriter(tmp_path / "row.mp4", 10)) as video:
        for _, view in drive:
            video.write(view.rgb)
    fruits = grade(tmp_path / "row.mp4", tmp_path / "out")
    found = identities(fruits, [drive[round(int(each["stamp"]) / PERIOD)][0] for each in fruits])
    assert len(found) == len(set(found)) > 20


def test_a_bag_that_comes_back_closer_offers_no_fruit_twice(drive, tmp_path, detector):
    shots, steps = [*drive, *shots_from([1.5, 0.4, 1.1, 0.7], 0.45)], []
    for index, (pose, view) in enumerate(shots):
        stamp, depth = START + index * PERIOD, Depth(view.depth)
        frame = Frame(view.rgb, stamp, intrinsics=INTRINSICS, depth=depth, has_depth=True)
        steps.append((frame, [("odom", "camera", stamp, pose_of(pose))]))
    fruits = grade(write_bag(tmp_path / "bag", steps), tmp_path / "out")
    frames = [(int(each["stamp"]) - START) // PERIOD for each in fruits]
    found = identities(fruits, [shots[index][0] for index in frames])
    assert len(found) == len(set(found)) > 20
    assert min(frames) < len(drive) <= max(frames)

    grades = Grades.read(tmp_path / "out/grades.json")
    for fruit in grades.fruits:
        vars(fruit)["stage"] = "ripe"
    readings, _ = read_again(grades, detector)
    assert readings == pytest.approx(np.array([each["reading"] for each in fruits]), rel=0.1)


def test_photos_of_one_truss_from_several_sides_seldom_offer_a_fruit_twice(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    poses = {}
    for yaw, distance in zip(np.linspace(-0.3, 0.3, 6), [0.45, 0.6] * 3, strict=True):
        place = [1 + distance * np.sin(yaw), -distance * np.cos(yaw), FRUIT_HEIGHT]
        poses[path := photos / f"{len(poses)}.png"] = camera_pose(np.array(place), yaw)
        write_photo(path, render(ROW, INTRINSICS, poses[path], Light()).rgb)
    fruits = grade(photos, tmp_path / "out")
    found = identities(fruits, [poses[Path(each["source"])] for each in fruits])
    assert len(set(found)) > 15
    assert len(found) - len(set(found)) <= 2


def test_a_photo_that_is_there_twice_adds_no_fruit(drive, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    write_photo(photos / "a.png", drive[0][1].rgb)
    once = grade(photos, tmp_path / "once")
    write_photo(photos / "b.jpg", drive[0][1].rgb)
    shutil.copy(photos / "a.png", photos / "c.png")
    (photos / "broken.jpg").write_text("no photo")
    result = fruitprom("grade", photos, "--output", tmp_path / "thrice")
    assert "broken.jpg" in result.err
    assert len(read_json(tmp_path / "thrice/grades.json")["fruits"]) <= len(once) + 1
    assert {Path(each["source"]) for each in once} == {photos / "a.png"}


def test_a_source_with_no_fruit_is_refused(tmp_path):
    write_photo(tmp_path / "a.png", np.zeros((99, 99, 3), np.uint8))
    result = fruitprom("grade", tmp_path / "a.png", "--output", tmp_path / "out", status=1)
    assert "shows no fruit" in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("count", [10, 20, 40])
def test_any_first_few_span_the_scale_crowd_its_edges_and_are_clear(count):
    rng = np.random.default_rng(0)
    log_odds = np.append(rng.normal(-4, 0.5, 1500), rng.uniform(-4, 4.5, 500))  # mostly green
    looks = b"", np.full((1, 4), np.nan)
    candidates = [
        Candidate("", None, fruits_at([row, 0, 1], (np.exp(x), 1)), rng.uniform(0.05, 1), *looks)
        for row, x in enumerate(log_odds)
    ]
    chosen = choose(candidates, TOMATO_SCALE, 120)[:count]
    asked = np.log([each.fruit.alpha[0] for each in chosen])
    assert asked.min() < -2 and asked.max() > 3
    for edge in special.logit(TOMATO_SCALE.edges):
        assert (np.abs(asked - edge) < 1).mean() >= 0.25  # an even spread would give 0.2
    assert np.mean([each.clarity for each in chosen]) > 0.8


def test_large_bright_whole_fruit_is_the_clearest_and_memory_is_flat():
    rgb = np.full((480, 640, 3), (200, 40, 30), np.uint8)
    rgb[240:] //= 6
    rgb[:240, 400:] = (255, 255, 200)  # burnt out
    boxes = [[99, 50, 189, 140], [300, 50, 325, 75], [99, 300, 189, 390], [0, 50, 45, 140]]
    boxes.insert(1, [450, 50, 549, 149])
    fruits, survey = fruits_at([[0, 0, 1]] * 5).replace(boxes=np.array(boxes, float)), Survey()
    for _ in range(50):
        survey.add(Shot(Frame(rgb, 0)), fruits)
    assert [each.fruit.boxes[0].tolist() for each in survey.candidates] == [boxes[0]] * 30
