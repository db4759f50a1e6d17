"""From a camera's messages to positions, against the renderer's truth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.bags import image
from support.scenes import START

from fruitprom_ros.camera.feed import Feed
from fruitprom_ros.camera.frame import SECOND
from fruitprom_ros.camera.intrinsics import Intrinsics
from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.fruits import Fruits
from fruitprom_ros.inference.locating import locate
from fruitprom_ros.messages.sensors import info_message
from fruitprom_ros.recordings.writing import bag_types

INTRINSICS = Intrinsics(640, 480, 500, 500, 319.5, 239.5)
CENTRE, RADIUS = np.array([0.2, -0.12, 0.55]), 0.03


def picture_of(intrinsics, centre=CENTRE):
    """The depth of a ball in front of a wall, and its box."""
    x, y = np.meshgrid(np.arange(intrinsics.width) + 0.5, np.arange(intrinsics.height) + 0.5)
    pixels = np.dstack([x - 0.5, y - 0.5]).reshape(-1, 1, 2)
    matrix = np.array(
        [[intrinsics.fx, 0, intrinsics.cx], [0, intrinsics.fy, intrinsics.cy], [0, 0, 1]]
    )
    flat = cv2.undistortPoints(
        pixels, matrix, np.array(intrinsics.distortion or [0.0] * 5)
    ).reshape(*x.shape, 2)
    rays = np.dstack([flat, np.ones_like(x)])
    length, along = (rays**2).sum(axis=2), rays @ centre
    gap = along**2 - length * (centre @ centre - RADIUS**2)
    depth = np.where(gap > 0, (along - np.sqrt(gap.clip(0))) / length, 1.5).astype(np.float32)
    on = gap > 0
    return depth, np.array(
        [[x[on].min() - 0.5, y[on].min() - 0.5, x[on].max() + 0.5, y[on].max() + 0.5]]
    )


def located(
    depth, intrinsics=INTRINSICS, depth_intrinsics=None, depth_frame="camera", offset=None, delay=0
):
    colour = image(START, np.full((480, 640, 3), (200, 40, 30), np.uint8))
    depth = image(START - delay, depth, depth_frame)
    feed = Feed(TransformTree(), 5)
    feed.infos.add(info_message(bag_types, colour.header, intrinsics))
    if depth_intrinsics:
        feed.depth_infos.add(info_message(bag_types, depth.header, depth_intrinsics))
    if offset:
        feed.transforms.add("camera", depth_frame, None, [*offset, 0, 0, 0, 1])
    feed.add_depth(depth)
    frame, one = feed.with_depth(feed.frame(colour)), np.ones(1)
    return locate(
        Fruits.in_image(picture_of(intrinsics)[1], one, 50 * one, one, np.ones((1, 3))), frame
    ), frame


def assert_finds_the_ball(fruits, tolerance=0.003):
    assert fruits.positions[0] == pytest.approx(CENTRE, abs=tolerance)
    assert fruits.diameters[0] == pytest.approx(2 * RADIUS, abs=tolerance)
    error = fruits.positions[0] - CENTRE
    assert error @ np.linalg.solve(fruits.covariances[0], error) < 11.3  # chi-squared at 99%


def test_metres_and_millimetres_give_the_centre():
    depth, _ = picture_of(INTRINSICS)
    assert_finds_the_ball(located(depth)[0])
    assert_finds_the_ball(located((depth * 1000).round().astype(np.uint16))[0])


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 0.4])
def test_a_hole_or_a_leaf_at_the_middle_changes_nothing(value):
    depth, ((x0, y0, x1, y1),) = picture_of(INTRINSICS)
    depth[int(y0) : int(y1), int(x0) : int(x0 + 0.62 * (x1 - x0))] = value
    assert_finds_the_ball(located(depth)[0], tolerance=0.005)


@pytest.mark.parametrize("value", [0, np.nan])
def test_no_depth_on_the_fruit_gives_no_position(value):
    depth, _ = picture_of(INTRINSICS)
    assert not located(np.where(depth < 1, np.float32(value), depth))[0].located[0]


def test_smaller_depth_and_a_distorting_lens_give_the_centre():
    intrinsics = replace(INTRINSICS, distortion=(-0.25, 0.08, 0.001, -0.001, 0))
    assert_finds_the_ball(
        located(picture_of(intrinsics.resized(320, 240))[0], intrinsics)[0], tolerance=0.004
    )


def test_depth_from_another_lens_is_registered_or_refused():
    other, offset = Intrinsics(848, 480, 420, 420, 423.5, 239.5), [-0.05, 0.01, 0]
    depth, _ = picture_of(other, CENTRE - offset)
    assert_finds_the_ball(located(depth, INTRINSICS, other, "depth", offset)[0], tolerance=0.005)
    for depth_intrinsics, known_offset, cause in (
        (other, None, "no transform"),
        (None, offset, "no camera info"),
    ):
        fruits, frame = located(depth, INTRINSICS, depth_intrinsics, "depth", known_offset)
        assert not fruits.located[0]
        assert "not registered" in frame.depth_problem
        assert cause in frame.depth_problem


def test_depth_of_another_moment_is_not_used():
    fruits, frame = located(picture_of(INTRINSICS)[0], delay=SECOND // 5)
    assert not fruits.located[0]
    assert frame.has_depth
    assert "0.200 s older" in frame.depth_problem
