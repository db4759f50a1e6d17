"""Approaches and viewpoints, on depth that the renderer makes of scenes with a known shape."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.rows import CENTRE, RADIUS, leaf_at, scene, stem_at

from fruitprom_ros.camera.frame import SECOND, Depth
from fruitprom_ros.depth_grid import DepthView
from fruitprom_ros.errors import InputError
from fruitprom_ros.inference.perception import coarsen
from fruitprom_ros.planning.approach import choose_approaches, pick_order
from fruitprom_ros.planning.arm import ArmSettings
from fruitprom_ros.planning.surroundings import Surroundings, survey
from fruitprom_ros.planning.viewpoints import allow_looks, choose_viewpoints
from fruitprom_ros.rendering import Light, camera_pose, render
from fruitprom_ros.rendering.stills import INTRINSICS
from fruitprom_ros.simulation.gripper import Gripper

SETTINGS, ARM, ONE = ArmSettings(gripper_radius=0.03), np.array([0, -0.6, 1]), np.array([1])
HOME, INTO_THE_ROW = camera_pose(ARM), np.array([0, 1, 0])


def look(row, known=None, pose=HOME, stamp=SECOND, settings=SETTINGS, spoil=lambda depth: None):
    depth = render(row, INTRINSICS, pose, Light()).depth
    spoil(depth)
    view = DepthView(coarsen(Depth(depth), INTRINSICS), pose)
    ids = np.arange(len(row.radii)) + 1
    known = known or Surroundings.empty()
    return survey(known, ids, row.centres, 2 * row.radii, view, ARM, stamp, settings, ids > 0)


def way_in(around, settings=SETTINGS):
    approaches, clearances = choose_approaches(around, ONE, CENTRE[None], ARM, settings)
    return approaches[0], clearances[0]


def contacts(row, approach):
    return Gripper(CENTRE, RADIUS, approach, SETTINGS).contacts(row, wanted=0)


def viewpoint(around, reach=1.0, settings=SETTINGS):
    (numbers,) = choose_viewpoints(
        around, ONE, CENTRE[None], settings.max_looks, ARM, reach, settings
    )
    if np.isnan(numbers).all():
        return None
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(numbers[3:]).as_matrix(), numbers[:3]
    return pose


def test_a_fruit_in_the_open_is_approached_directly_with_all_the_room_there_is():
    approach, clearance = way_in(look(scene()))
    assert np.linalg.norm(approach) == pytest.approx(1)
    assert approach @ INTO_THE_ROW > np.cos(np.radians(10))
    assert clearance == pytest.approx(SETTINGS.max_clearance)


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("obstacle", ["stem", "fruit", "leaf"])
def test_the_approach_goes_round_what_coming_straight_would_hit(obstacle, side):
    row = {
        "stem": scene(stem_at(0.022 * side, -0.1)),
        "fruit": scene(fruit=[(0.05 * side, -0.07, 0)]),
        "leaf": scene(leaf_at(0.07 * side, -0.12, size=0.1)),
    }[obstacle]
    approach, clearance = way_in(look(row))
    assert contacts(row, INTO_THE_ROW) == {obstacle}
    assert contacts(row, approach) == set()
    assert clearance >= SETTINGS.gripper_radius
    assert approach @ INTO_THE_ROW >= np.cos(SETTINGS.approach_cone)


@pytest.mark.parametrize("gap", [0.02, 0.035, 0.05])
def test_clearance_is_the_distance_to_the_nearest_thing(gap):
    narrow = replace(SETTINGS, approach_cone=0.2)
    bars = scene(*(leaf_at(side * (gap + 0.1), -0.1, size=0.2) for side in (-1, 1)))
    assert way_in(look(bars, settings=narrow), narrow)[1] == pytest.approx(gap, abs=0.008)


@pytest.mark.parametrize(
    ("changes", "is_free"),
    [({}, False), ({"gripper_radius": 0.01}, True), ({"gripper_length": 0.04}, True)],
)
def test_the_gripper_is_as_wide_and_as_long_as_it_is_set(changes, is_free):
    settings = replace(SETTINGS, **changes)
    slit = scene(*(leaf_at(side * 0.22, -0.12, size=0.4) for side in (-1, 1)))
    around = look(slit, look(scene(), settings=settings), settings=settings)
    assert (way_in(around, settings)[1] >= settings.gripper_radius) == is_free


def test_unseen_space_is_not_free():
    def hole(depth):
        depth[:380, 180:460] = 0

    def speckle(depth):
        depth[200:212, 350:362] = 0

    assert way_in(Surroundings.empty())[1] == 0
    assert way_in(look(scene(), spoil=hole))[1] == 0
    assert way_in(look(scene(leaf_at(0, -0.35, size=0.25))))[1] == 0  # in that leaf's shadow
    assert way_in(look(scene(), pose=camera_pose(ARM, yaw=np.pi)))[1] == 0
    assert way_in(look(scene(), spoil=speckle))[1] == pytest.approx(SETTINGS.max_clearance)


def test_a_fruit_that_depth_misses_is_still_an_obstacle():
    row = scene(fruit=[(0.03, -0.08, 0)])

    def miss_it(depth):
        depth[:] = render(scene(), INTRINSICS, HOME, Light()).depth

    assert contacts(row, way_in(look(row, spoil=miss_it))[0]) == set()


def test_what_was_seen_free_stays_free_until_something_is_seen_in_it():
    free = look(scene())
    assert way_in(look(scene(), free, camera_pose(ARM, yaw=1.2)))[1] == way_in(free)[1]
    assert way_in(look(scene(leaf_at(0, -0.35, size=0.25)), free))[1] == way_in(free)[1]
    covered = look(scene(leaf_at(0, -0.1, size=0.4)), free)
    assert way_in(covered)[1] < SETTINGS.gripper_radius
    assert way_in(free)[1] == way_in(look(scene(), covered))[1] > SETTINGS.gripper_radius


def test_a_fruit_that_has_moved_starts_again_and_one_long_unseen_is_forgotten():
    away, free = camera_pose(ARM, yaw=np.pi), look(scene())
    moved = replace(scene(), centres=CENTRE[None] + [0.04, 0, 0])
    assert way_in(look(moved, free, away))[1] == 0
    nothing = replace(scene(), centres=np.empty((0, 3)), radii=np.empty(0))
    assert len(look(nothing, free, stamp=100 * SECOND)) == 1
    assert len(look(nothing, free, stamp=200 * SECOND)) == 0


def test_a_long_row_is_remembered_only_near_the_arm():
    far = Surroundings.unseen(np.arange(2, 5002))
    far.positions[:, 0] = np.linspace(500, 0.5, len(far))
    kept = look(scene(), far)
    assert len(kept) < 500
    assert kept.ids[0] == 1 and kept.ids[1:].min() > 4500


def test_a_fruit_beside_anothers_path_is_picked_first():
    # The nearest to the first pick is the one behind, and the one in its way is a little farther.
    positions = np.array([[0.1, 0.0, 1], [-0.1, -0.05, 1], [0.03, 0.02, 1], [0.07, -0.06, 1.03]])
    arm, diameters = np.array([-0.4, -0.6, 1]), np.full(4, 0.05)
    order = pick_order(positions, diameters, np.tile(INTO_THE_ROW, (4, 1)), arm, SETTINGS)
    assert order == [1, 3, 2, 0]
    sideways = np.tile([0, 0, 1], (4, 1))
    assert pick_order(positions, diameters, sideways, arm, SETTINGS)[:2] == [1, 2]


def test_a_viewpoint_faces_its_fruit_upright_from_above_and_from_a_new_side_each_time():
    around, lines = look(scene()), [INTO_THE_ROW]
    for _ in range(SETTINGS.max_looks):
        pose = viewpoint(around)
        assert pose[:3, 3] + SETTINGS.look_distance * pose[:3, 2] == pytest.approx(CENTRE, abs=1e-6)
        assert pose[2, 0] == pytest.approx(0, abs=1e-6) and pose[2, 1] < 0
        assert pose[:3, 2] @ INTO_THE_ROW >= np.cos(SETTINGS.approach_cone)
        assert max(pose[:3, 2] @ line for line in lines) < np.cos(np.radians(30))
        lines.append(pose[:3, 2])
        for _ in range(3):  # many frames from one place are one look
            around = look(scene(), around, pose)
    assert lines[1][2] < -0.5
    assert viewpoint(around) is None


@pytest.mark.parametrize(("max_looks", "expected"), [(3, [3, 3, 1, 3, 3]), (0, [0] * 5)])
def test_a_fruit_far_from_both_verdicts_gets_only_one_look(max_looks, expected):
    probabilities = np.array([0.1, 0.55, 0.7, 0.85, 0.99])
    assert allow_looks(probabilities, 0.9, max_looks).tolist() == expected


def test_a_viewpoint_avoids_a_leaf_and_stays_in_reach():
    row = scene(leaf_at(0, -0.09, z=0.13, size=0.2))
    assert render(row, INTRINSICS, viewpoint(look(scene())), Light()).visible[0] < 0.5
    assert render(row, INTRINSICS, viewpoint(look(row)), Light()).visible[0] > 0.9
    assert np.linalg.norm(viewpoint(look(scene()), reach=0.3)[:3, 3] - ARM) <= 0.3
    assert viewpoint(look(scene()), reach=0.1) is None


@pytest.mark.parametrize("name", ["gripper_radius", "gripper_length", "approach_cone"])
def test_a_gripper_of_no_size_is_refused(name):
    with pytest.raises(InputError, match=f"{name}.*outside"):
        ArmSettings(**{name: 0})
