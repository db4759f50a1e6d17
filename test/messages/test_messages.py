"""Through rclpy's own serialisation, which is where wrong types turn silently into zeros."""

import json
import sys
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from fruitprom_ros.msg import FruitArray, HarvestPlan, HarvestTarget
from fruitprom_ros.srv import ReportPick
from geometry_msgs.msg import PoseArray
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from support.scenes import GREEN, PERIOD, RIPE, START, UNSURE, detections_of, fruits_at
from support.stage import IdealLink, Stage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from fruitprom_ros.camera.transforms import TransformTree
from fruitprom_ros.errors import InputError
from fruitprom_ros.maturity import Thresholds
from fruitprom_ros.messages.fruits import fruit_array, read_fruit_array
from fruitprom_ros.messages.markers import markers
from fruitprom_ros.messages.plan import harvest_plan, read_targets
from fruitprom_ros.messages.standard import pick_poses, target_array
from fruitprom_ros.nodes.running import ros_types
from fruitprom_ros.planning import Outcome, Planner, PlannerSettings, Reason, Status
from fruitprom_ros.recordings.bag import typestore
from fruitprom_ros.recordings.writing import bag_types

FRUITS = fruits_at([[0, 0, 0.5], [0.1, 0, 0.5]], [RIPE, GREEN])


def as_rclpy_receives(build, value, kind, source):
    if source == "a node":
        return deserialize_message(serialize_message(build(ros_types, value)), kind)
    message = build(bag_types, value)
    return deserialize_message(bytes(typestore().serialize_cdr(message, message.__msgtype__)), kind)


def assert_same_rows(first, second):
    for name, column in vars(first).items():
        np.testing.assert_array_equal(vars(second)[name], column, name)


@pytest.mark.parametrize("source", ["a node", "a bag"])
@pytest.mark.parametrize("count", [0, 2])
def test_detections_survive_the_wire(source, count):
    sent = detections_of(FRUITS[:count], thresholds=(Thresholds((0.9, 1), 1, 0.5),))
    received = read_fruit_array(as_rclpy_receives(fruit_array, sent, FruitArray, source))
    assert_same_rows(sent.fruits, received.fruits)
    assert vars(received) | {"fruits": None} == vars(sent) | {"fruits": None}


@pytest.mark.parametrize("source", ["a node", "a bag"])
def test_a_plan_survives_the_wire(source):
    planner = Planner(PlannerSettings(), TransformTree(), first_id=2**60)
    for step in range(3):
        plan = planner.step(detections_of(FRUITS, START + step * PERIOD))
    received = as_rclpy_receives(harvest_plan, plan, HarvestPlan, source)
    assert_same_rows(plan.targets, read_targets(received))
    assert [(t.action, t.reason_name) for t in received.targets] == [
        (HarvestTarget.PICK, "none"),
        (HarvestTarget.SKIP, "unripe"),
    ]


@pytest.mark.parametrize(
    ("enum", "message", "prefix"),
    [
        (Reason, HarvestTarget, "REASON_"),
        (Status, HarvestPlan, "STATUS_"),
        (Outcome, ReportPick.Request, ""),
    ],
)
def test_the_enums_have_the_messages_numbers(enum, message, prefix):
    assert [getattr(message, prefix + each.name) for each in enum] == list(enum)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
    ],
)
def test_our_stand_in_for_vision_msgs_has_the_real_type_hash(name, expected):
    description = json.loads(Path(sys.prefix, f"share/vision_msgs/msg/{name}.json").read_text())
    assert description["type_hashes"][0]["hash_string"] == f"RIHS01_{expected}"


@pytest.fixture(scope="module", params=[True, False], ids=["map", "camera"])
def staged(request):
    """A plan with two picks and a fruit that is uncertain, and the detections that it rests on."""
    stage, seen = Stage(IdealLink(request.param)), []
    for name, x in (("left", -0.1), ("middle", 0), ("right", 0.12)):
        stage.hang(name, (x, 0.5, 0))

    def blur_the_middle(detections):
        detections.fruits.alpha[1], detections.fruits.beta[1] = UNSURE
        seen.append(detections)
        return detections

    stage.link.edit = blur_the_middle
    return stage.show(3), seen[-1]


@pytest.mark.parametrize("source", ["a node", "a bag"])
def test_depth_approaches_and_viewpoints_survive_the_wire(staged, source):
    plan, sent = staged
    sent = replace(sent, diameters=(0.01, 0.06), depth_problem="none", is_blank=True)
    received = read_fruit_array(as_rclpy_receives(fruit_array, sent, FruitArray, source))
    assert_same_rows(sent.depth, received.depth)
    others = {"fruits": None, "depth": None}
    assert vars(received) | others == vars(sent) | others
    assert plan.targets.has_viewpoint.tolist() == [False, False, True]
    message = as_rclpy_receives(harvest_plan, plan, HarvestPlan, source)
    assert_same_rows(plan.targets, read_targets(message))


@pytest.mark.parametrize("spare_count", [1, 3, 6])
def test_spare_messages_keep_nothing_of_their_earlier_plan(staged, spare_count):
    plan, _ = staged
    earlier = replace(plan, targets=plan.targets[np.resize([2, 0, 1], spare_count)])
    message = harvest_plan(ros_types, plan, spare=harvest_plan(ros_types, earlier).targets)
    assert repr(message) == repr(harvest_plan(ros_types, plan))


@pytest.mark.parametrize(("field", "value"), [("width", 7), ("fx", 0.0), ("cy", np.nan)])
def test_a_malformed_depth_grid_is_refused(staged, field, value):
    message = fruit_array(ros_types, staged[1])
    setattr(message.depth, field, value)
    with pytest.raises(InputError, match="depth grid"):
        read_fruit_array(message)


def test_pick_poses_point_along_the_approach_and_stand_upright(staged):
    plan, _ = staged
    poses = as_rclpy_receives(pick_poses, plan, PoseArray, "a node").poses
    axes = Rotation.from_quat([attrgetter(*"xyzw")(pose.orientation) for pose in poses]).as_matrix()
    assert [pose.position.x for pose in poses] == plan.targets.positions[:2, 0].tolist()
    assert axes[:, :, 2] == pytest.approx(plan.targets.approaches[:2], abs=1e-6)
    down = [0, 0, -1] if plan.frame_id == "odom" else [0, 1, 0]
    assert axes[:, :, 0] @ down == pytest.approx(0, abs=1e-6)
    assert (axes[:, :, 1] @ down > 0.7).all()


def test_targets_are_standard_3d_detections(staged):
    plan, _ = staged
    found = as_rclpy_receives(target_array, plan, Detection3DArray, "a node").detections
    assert [int(each.id) for each in found] == plan.targets.ids.tolist()
    assert [each.bbox.center.position.x for each in found] == plan.targets.positions[:, 0].tolist()
    assert [each.bbox.size.z for each in found] == plan.targets.diameters.tolist()
    best = found[0].results[0].hypothesis
    assert (best.class_id, best.score) == (
        "ripe",
        pytest.approx(plan.targets.window_probabilities[0]),
    )


def test_markers_show_approaches_and_viewpoints(staged):
    plan, _ = staged
    drawn = as_rclpy_receives(markers, plan, MarkerArray, "a node").markers
    arrows = {
        name: np.array([[attrgetter(*"xyz")(p) for p in m.points] for m in drawn if m.ns == name])
        for name in ("approaches", "viewpoints")
    }
    tails, tips = arrows["approaches"].transpose(1, 0, 2)
    assert (tips - tails) / 0.12 == pytest.approx(plan.targets.approaches[:2], abs=1e-6)
    assert arrows["viewpoints"][:, 0] == pytest.approx(plan.targets.viewpoints[2:, :3])
