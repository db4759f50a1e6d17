"""Input that misleads gives the right geometry, or none and its cause."""

from dataclasses import replace

import numpy as np
import pytest
from support.bags import image
from support.scenes import PERIOD, START, STILL

from fruitprom_ros.camera.feed import Feed
from fruitprom_ros.camera.intrinsics import Intrinsics
from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.messages.sensors import info_message
from fruitprom_ros.recordings.writing import bag_types

TRUE = Intrinsics(320, 240, 300, 300, 161, 118)
TWICE = TRUE.resized(640, 480)
OPTICAL = [0, 0, 0, -0.5, 0.5, -0.5, 0.5]
RGB, DEPTH = np.zeros((240, 320, 3), np.uint8), np.full((240, 320), 0.5, np.float32)


def info(intrinsics=TRUE, p=None, frame_id="camera", roi=(0, 0, 0, 0), **fields):
    header = image(START, DEPTH, frame_id).header
    message = info_message(bag_types, header, intrinsics)
    if p is not None:
        message.p = info_message(bag_types, header, p).p
    area = message.roi
    area.x_offset, area.y_offset, area.width, area.height = roi
    return replace(message, **fields)


def frame_of(camera_info=None, frame_id="camera", static=(), depth=DEPTH, stamps=((START, START),)):
    feed = Feed(TransformTree(), 5)
    feed.infos.add(camera_info or info(frame_id=frame_id))
    for parent, child, pose in static:
        feed.transforms.add(parent, child, None, pose)
    for stamp, depth_stamp in stamps:
        feed.add_depth(image(depth_stamp, depth, frame_id))
        frame = feed.with_depth(feed.frame(image(stamp, RGB, frame_id)))
    assert (frame.depth is None) == bool(frame.depth_problem)
    return frame


@pytest.mark.parametrize(("skew", "expected"), [(0, [300, 310, 320]), (10**11, [320, 320, 320])])
def test_an_image_that_waited_gets_its_own_camera_info_unless_that_has_another_clock(
    skew, expected
):
    feed, stamps = Feed(TransformTree(), 5), [START + index * 10**8 for index in range(3)]
    for stamp, focal in zip(stamps, (300, 310, 320), strict=True):
        header = image(stamp + skew, DEPTH, "camera").header
        feed.infos.add(info_message(bag_types, header, replace(TRUE, fx=focal)))
        feed.add_depth(image(stamp, DEPTH, "camera"))
    frames = [feed.with_depth(feed.frame(image(stamp, RGB, "camera"))) for stamp in stamps]
    assert [frame.intrinsics.fx for frame in frames] == expected


def beside(y):
    return [0, y, *OPTICAL[2:]]


@pytest.mark.parametrize(
    ("carried", "static", "optical"),
    [
        ("camera_link", [("camera_link", "eye", OPTICAL)], "eye"),
        ("cam", [("cam", "housing", STILL), ("housing", "eye", OPTICAL)], "eye"),
        ("cam", [("cam", "depth_optical", OPTICAL), ("cam", "rgb_eye", beside(0.015))], "rgb_eye"),
        ("camera_link", [("base_link", "camera_link", OPTICAL)], "camera_link"),
        (
            "camera_optical_frame",
            [("tool0", "camera_optical_frame", STILL)],
            "camera_optical_frame",
        ),
        ("rgb_camera_link", [], "rgb_camera_link"),
    ],
)
def test_a_body_frame_gives_way_to_its_optical_frame(carried, static, optical):
    frame = frame_of(None, carried, static)
    assert (frame.frame_id, frame.depth_problem) == (optical, "")


@pytest.mark.parametrize(
    ("carried", "static"),
    [
        ("camera_link", []),
        ("robot/base_link/camera", []),
        ("camera_link", [("base_link", "camera_link", STILL)]),
        ("camera_link", [("base_link", "camera_link", [0, 0, 1, 0, 0.7071, 0, 0.7071])]),
        ("zed_left_camera_frame", [("base_link", "zed_left_camera_frame", STILL)]),
        ("stereo", [("stereo", "left", beside(0.06)), ("stereo", "right", beside(-0.06))]),
    ],
)
def test_a_body_frame_with_no_one_optical_frame_is_named(carried, static):
    problem = frame_of(None, carried, static).depth_problem
    assert repr(carried) in problem
    assert "optical" in problem


PLACEHOLDER = replace(TRUE, fx=1, fy=1, cx=0, cy=0)
LARGE_K = replace(TWICE, width=320, height=240)


@pytest.mark.parametrize(
    "message",
    [
        info(TWICE),
        info(TWICE, binning_x=2, binning_y=2),
        info(binning_x=1),
        info(binning_x=2, binning_y=2),
        info(LARGE_K, binning_x=2, binning_y=2),
        info(width=0, height=0),
        info(width=1920, height=1080),
        info(PLACEHOLDER, p=TRUE),
        info(k=np.zeros(9)),
        info(LARGE_K, p=TRUE),
        info(Intrinsics(640, 480, 300, 300, 321, 238), roi=(160, 120, 320, 240)),
        info(roi=(0, 0, 320, 240)),
    ],
)
def test_the_right_intrinsics_are_used_if_the_message_holds_them(message):
    assert frame_of(message).intrinsics.matrix == pytest.approx(TRUE.matrix)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (info(k=np.zeros(9), p=PLACEHOLDER), "holds no calibration"),
        (info(PLACEHOLDER), "is a placeholder"),
        (info(LARGE_K), "principal point (322, 236) is far from the middle of 320x240"),
        (info(replace(TRUE, cx=80, cy=60)), "far from the middle"),
        (info(LARGE_K, p=TRUE, d=[-0.2, 0, 0, 0, 0]), "far from the middle"),
        (info(LARGE_K, binning_x=4, binning_y=4), "far from the middle"),
        (info(replace(TRUE, fy=400)), "300 and 400 px, disagree"),
        (info(p=replace(TRUE, fx=500, fy=500)), "300 px in K and 500 in P"),
        (info(Intrinsics(1280, 720, 900, 900, 640, 360)), "is for 1280x720, but the image is"),
        (info(roi=(40, 0, 320, 240)), "region of interest"),
        (info(distortion_model="omni", d=[0.1] * 5), "'omni' with 5 coefficients"),
        (info(frame_id="depth_optical"), "is for 'depth_optical', but the images are from"),
    ],
)
def test_a_camera_info_that_cannot_be_right_gives_no_depth(message, cause):
    static = [("camera", "depth_optical", [0.015, *STILL[1:]])]
    assert cause in frame_of(message, static=static).depth_problem


@pytest.mark.parametrize(
    "d",
    [[0.1, -0.02, 0, 0, 0.003, 0.004, 0, 0], [0.1, -0.02, 0.003, 0.004, 0]],
    ids=["Orbbec", "T265"],
)
def test_a_fisheye_with_spare_coefficients_follows_kannala_brandt(d):
    intrinsics = frame_of(info(distortion_model="equidistant", d=d)).intrinsics
    angle = 0.6
    radius = angle * np.polyval([0.004, 0.003, -0.02, 0.1, 1], angle**2)
    ray = intrinsics.rays(np.array([161.5 + 300 * radius, 118.5]))
    assert ray == pytest.approx([np.tan(angle), 0, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"depth": 1000 * DEPTH}, "seems to be in millimetres"),
        ({"depth": np.ones_like(DEPTH, np.uint16)}, "seems to be in metres"),
        ({"stamps": [(0, 0)] * 3}, "the images' stamps are zero"),
        ({"stamps": [(START, START)] * 3}, "the images' stamps do not advance"),
        ({"stamps": [(START + i * PERIOD, 0) for i in range(3)]}, "depth images' stamps are zero"),
    ],
)
def test_a_wrong_unit_or_stamp_is_named(changes, cause):
    assert cause in frame_of(**changes).depth_problem


def test_a_far_background_and_a_repeated_frame_are_no_faults():
    far = np.where(np.arange(320) < 60, DEPTH, 1000)
    assert frame_of(depth=far, stamps=[(0, 0), (START, START), (START, START)]).depth
